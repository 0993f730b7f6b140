"""The default policy: a model is called only where its track record says that the call will pay."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial

from cosaving.agents import prompts
from cosaving.agents.job import Halt, Job, Move, Policy
from cosaving.agents.odds import Odds, fault_in, repeats
from cosaving.agents.openings import Openings
from cosaving.agents.programmer import SMALL_PROGRAM, Programmer, size_of
from cosaving.budget.limits import Spend
from cosaving.checks.suites import asks_only_for_green
from cosaving.data import Changes
from cosaving.events import Candidate, Checked, Message, State
from cosaving.findings import Finding
from cosaving.models.door import LONGEST_REPLY
from cosaving.shortcuts.mining import Shortcut
from cosaving.shortcuts.slips import mend_slip
from cosaving.workspace.parsing import parse_python

_MOST_REPEATS, _MOST_UNUSABLE, _MOST_REPLAYS = 2, 3, 20
_PATCH_TOKENS = 200
_NOTHING_TO_DO = re.compile(r"\bno (code )?changes? (is |are )?(needed|required|necessary)", re.IGNORECASE)
_PROSE = re.compile(r"(?!.*(```|@@|<<<<<<<|SHOW ))\s*\S.{0,600}", re.DOTALL)


class Lean(Policy):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.programmer = Programmer(job)
        self.odds = Odds(job)
        self.openings = Openings(job, self.programmer)

    def identity(self, path: str, text: str) -> str:
        module = parse_python(text) if path.endswith(".py") else None
        return ast.dump(module) if module else "\n".join(filter(None, map(str.rstrip, text.splitlines())))

    async def next_move(self) -> Move | None:
        run = self.run
        if run.best.report.verdict != "failed":
            return None
        if not run.steps and (recall := self.openings.recall()):
            return recall
        if not run.calls and await self._is_done_already():
            return None
        if not any(step.calls for step in run.steps) and not self._cut_short():
            return await self.openings.draft()
        if replay := self._replay():
            return replay
        steps = run.steps[run.resumed_after :]
        if repeats(steps) >= _MOST_REPEATS:
            raise Halt("The model keeps giving code that it gave before.")
        if answer := self._declined():
            raise Halt(f"The model made no change, and said: {answer}")
        if [step.moved.target for step in steps[-_MOST_UNUSABLE:]] == [None] * _MOST_UNUSABLE:
            raise Halt(f"{_MOST_UNUSABLE} replies in a row could not be used. {steps[-1].moved.problem}")
        moves = [*self._recoveries(), *await self._repairs(), *await self._redrafts()]
        if move := self.job.choose(moves, gamma=max(run.limits.shares(self.job.recorder.spent).values())):
            return move
        raise Halt("No further move is likely to pay with this model.")

    async def _is_done_already(self) -> bool:
        report = await self.programmer.tests_at_start() if asks_only_for_green(self.job.requirement) else None
        if report and report.verdict == "passed":
            self.job.emit(Checked(state=0, report=report))
        return self.run.states[0].report.verdict == "passed"

    def _declined(self) -> str | None:
        """What a model said in place of a change. Pressing it further would only make it invent one."""
        run = self.run
        replies = [step.calls[-1].settled for step in run.steps[run.resumed_after :] if step.calls]
        said = [reply.text.strip() for reply in replies if reply and reply.is_whole and _PROSE.fullmatch(reply.text)]
        if not (run.started.existing and said and len(said) == len(replies) and len(run.states) == 1):
            return None
        return said[-1] if len(said) > 1 or _NOTHING_TO_DO.search(said[0]) else None

    def _replay(self) -> Move | None:
        """A remembered patch costs nothing, so it comes before any call."""
        run = self.run
        tried = [(step.moved.origin, step.moved.shortcut) for step in run.steps if step.moved.move == "replay"]
        last = run.steps[-1].moved if run.steps else None
        # A fresh draft is worth mending too, though it may not be the best state yet.
        fresh = (
            [last.target]
            if last and last.state and last.target and not (last.move == "replay" and last.shortcut)
            else []
        )
        for origin in [*fresh, run.strongest] if len(tried) < _MOST_REPLAYS else ():
            for shortcut, changes in self._patched(run.states[origin]):
                if (origin, shortcut) not in tried:
                    candidate = Candidate(move="replay", shortcut=shortcut, value=1, expected=Spend())
                    return Move(candidate, origin, partial(self.openings.free, changes))
        return None

    def _patched(self, state: State) -> Iterator[tuple[str | None, Changes]]:
        """With the id of the shortcut, or None for a slip that a rule mends."""
        for finding in state.report.findings:
            if finding.path and (code := state.changes.get(finding.path)):
                for shortcut in self._shortcuts([finding]):
                    if shortcut.patch and (mended := shortcut.patch.apply(code, finding)):
                        yield shortcut.id, {**state.changes, finding.path: mended}
                if self.job.workspace.read(finding.path) is None and (
                    mended := mend_slip(code, finding, self.job.requirement)
                ):
                    yield None, {**state.changes, finding.path: mended}

    def _cut_short(self) -> list[Message] | None:
        run = self.run
        calls = run.open_calls or (run.steps[-1].calls if run.steps and not self._ran_away else [])
        served = [call for call in calls if call.settled and call.settled.text and call.reserved.role == "programmer"]
        return self.programmer.continuation(served[-1]) if served else None

    def _recoveries(self) -> list[Move]:
        """Moves that save a reply which could not be used."""
        run, programmer = self.run, self.programmer
        last = run.steps[-1] if run.steps else None
        if messages := self._cut_short():
            # Only a finished move says which state it was changing.
            origin = last.moved.origin if last and not run.open_calls else None if last else 0
            if origin is not None:
                play = partial(programmer.go_on, messages, run.states[origin].changes)
                return [self.odds.move("continue", origin, messages, _PATCH_TOKENS, play)]
        call = last.calls[-1] if last and last.moved.problem and last.calls else None
        if not (last and call and call.settled and call.settled.is_whole):
            return []
        if last.moved.move == "correct" and last.moved.problem == run.steps[-2].moved.problem:
            return []  # Telling it the same again would not help.
        messages = prompts.followed_by(call.reserved.messages, call.settled.text or "...", last.moved.problem or "")
        play = partial(programmer.write, messages, run.states[last.moved.origin].changes, self._longest_reply)
        return [self.odds.move("correct", last.moved.origin, messages, call.usage.reply, play)]

    async def _repairs(self) -> list[Move]:
        run, programmer = self.run, self.programmer
        origin = max(range(len(run.states)), key=lambda n: (n > 0, run.states[n].report.merit, n))
        if not origin:
            return []
        changes, report = run.states[origin].changes, run.states[origin].report
        reply = min(size_of(changes), SMALL_PROGRAM)
        messages = await programmer.repair_brief(changes, report.findings)
        play = partial(programmer.write, messages, changes, self._longest_reply)
        moves = [self.odds.move("repair", origin, messages, reply, play, fault=fault_in(report))]
        for shortcut in self._shortcuts(report.findings)[:1]:
            advised = await programmer.repair_brief(changes, report.findings, f"Seen before: {shortcut.text}")
            play = partial(programmer.write, advised, changes, self._longest_reply)
            moves.append(
                self.odds.move("repair with a shortcut", origin, advised, reply, play, shortcut, fault_in(report))
            )
        if reply == SMALL_PROGRAM:  # A short program leaves a reviewer nothing to point out.
            play = partial(self._review_and_repair, messages, changes)
            moves.append(self.odds.move("review and repair", origin, messages * 2, reply + _PATCH_TOKENS, play))
        return moves

    async def _review_and_repair(self, messages: list[Message], changes: Changes) -> Changes:
        system, task = messages
        diagnosis = await self.job.door.ask("reviewer", prompts.conversation(prompts.DIAGNOSIS, task.content))
        return await self.programmer.write(prompts.conversation(system.content, task.content, diagnosis.text), changes)

    async def _redrafts(self) -> list[Move]:
        start, brief = self.run.states[0].changes, await self.openings.brief()
        if brief[0].content == prompts.NEW:
            brief = prompts.conversation(prompts.PLAIN, brief[1].content)
        sample = 1 + sum(step.moved.move.startswith("redraft") for step in self.run.steps)
        briefs: list[tuple[str, list[Message], Shortcut | None]] = [("redraft", brief, None)]
        if example := self.openings.example(brief):
            briefs.append(("redraft from an example", *example))
        return [
            self.odds.move(
                name,
                0,
                messages,
                self._draft_reply,
                partial(self.programmer.write, messages, start, self._longest_reply, sample),
                shortcut,
            )
            for name, messages, shortcut in briefs
        ]

    @property
    def _draft_reply(self) -> int:
        drafts = [step.calls[-1].usage.reply for step in self.run.steps if step.calls and step.moved.origin == 0]
        return min(drafts, default=_PATCH_TOKENS)

    @property
    def _ran_away(self) -> bool:
        """A new draft that outgrew one which was whole is not worth finishing. A repair may just need more room."""
        steps = self.run.steps[self.run.resumed_after :]
        return len(self.run.states) > 1 and bool(steps) and steps[-1].moved.origin == 0

    @property
    def _longest_reply(self) -> int:
        """A reply several times as long as one that gave a whole draft has run away."""
        whole = [step.calls[-1].usage for step in self.run.steps if step.calls and step.moved.state]
        was_cut = any(call.settled and call.settled.finish == "length" for call in self.run.calls[-1:])
        if not whole or (was_cut and not self._ran_away) or any(usage.reasoning for usage in whole):
            return LONGEST_REPLY
        return max(4 * max(usage.reply for usage in whole), 1024 if self.run.started.existing else 256)

    def _shortcuts(self, findings: Sequence[Finding]) -> list[Shortcut]:
        job = self.job
        return [s for f in findings[:5] for s in job.lessons.for_finding(f, job.workspace.root, self.run.started.model)]
