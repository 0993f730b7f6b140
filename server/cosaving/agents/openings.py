"""How `lean` starts: from memory if it can, and with a similar run's help if that is expected to pay."""

import re
from dataclasses import replace
from functools import cached_property, partial
from pathlib import PurePosixPath

from cosaving.agents import prompts
from cosaving.agents.job import Job, Move
from cosaving.agents.programmer import Programmer, size_of
from cosaving.budget import tokens
from cosaving.budget.limits import Spend
from cosaving.data import Changes
from cosaving.events import Candidate, Message, Referred
from cosaving.memory.recall import same_task, similar_task
from cosaving.memory.store import scope_of
from cosaving.run import Run
from cosaving.shortcuts.mining import Shortcut

_DRAFT_PRIOR = 0.7
_NEARLY_THE_SAME = 0.75
_LARGEST_EXAMPLE = 1500


class Openings:
    def __init__(self, job: Job, programmer: Programmer) -> None:
        self._job, self._run, self._programmer = job, job.run, programmer

    def recall(self) -> Move | None:
        earlier = None if self._run.request.fresh else same_task(self._job.store, self._run.started.key)
        if not earlier or earlier.best is earlier.states[0]:
            return None
        if any(self._job.workspace.read(path) != earlier.before[path] for path in earlier.best.changes):
            return None
        return Move(Candidate(move="recall", value=1, expected=Spend()), 0, partial(self.free, earlier.best.changes))

    @staticmethod
    async def free(changes: Changes) -> Changes:
        return changes

    @cached_property
    def _reference(self) -> Run | None:
        job, run = self._job, self._run
        reference = similar_task(job.store, job.requirement, scope_of(run), run.started.key)
        if reference and reference != run.reference:
            job.emit(Referred(reference=reference))
        return job.store.load(reference.run) if reference else None

    def _shortcuts(self, kind: str) -> list[Shortcut]:
        lessons, model = self._job.lessons, self._run.started.model
        known = lessons.of_run(self._reference.id, self._job.workspace.root) if self._reference else []
        return [s for s in known if s.kind == kind and not lessons.record(s.id, model).is_retired]

    async def brief(self) -> list[Message]:
        return await self._programmer.brief(familiar=list(self._reference.best.changes) if self._reference else ())

    def example(self, brief: list[Message]) -> tuple[list[Message], Shortcut] | None:
        """The brief after the nearest solved task, shown as an earlier turn."""
        reference, solutions = self._reference, self._shortcuts("solution")
        if (
            not (reference and solutions)
            or reference.started.existing
            or size_of(reference.best.changes) > _LARGEST_EXAMPLE
        ):
            return None
        shown = prompts.conversation(brief[0].content, reference.request.requirement)
        return prompts.followed_by(
            shown, prompts.whole_files(reference.best.changes.items()), brief[1].content
        ), solutions[0]

    async def draft(self) -> Move:
        job, brief = self._job, await self.brief()
        forecast = self._run.started.forecast
        prompt = sum(tokens.estimate(message.content) for message in brief)
        reply = max(forecast.likely.tokens - prompt, 50) if forecast else 2 * tokens.estimate(job.requirement)
        if self._reference and not self._run.started.existing:
            reply = size_of(self._reference.best.changes)
        plain = self._move("draft", brief, self._run.states[0].changes, reply, _DRAFT_PRIOR)
        helped = [move for move in (self._warned(brief, plain, reply), self._adapted(plain)) if move]
        if not helped:
            return plain
        # A draft that is cut off can be resumed, so the door alone decides whether one fits.
        return job.choose([*helped, plain], gamma=0, within_budget=False) or plain

    def _warned(self, brief: list[Message], plain: Move, reply: int) -> Move | None:
        """Patches are left out, since they mend their fault for nothing when it comes."""
        if not (pitfalls := self._shortcuts("pitfall")[:2]) or not self._run.reference:
            return None
        warning = prompts.listed("A similar task first failed like this:", (pitfall.text for pitfall in pitfalls))
        messages = prompts.conversation(brief[0].content, brief[1].content, warning)
        chance = plain.candidate.value
        prior = chance + (1 - chance) * self._run.reference.similarity / 2
        move = self._move("draft with pitfalls", messages, self._run.states[0].changes, reply, prior, pitfalls[0])
        return _if_it_pays(move, plain, mending=pitfalls[0].tokens / plain.candidate.expected.tokens)

    def _adapted(self, plain: Move) -> Move | None:
        """Reading a solution takes as many tokens as writing one, so this pays only where reading is cheaper."""
        reference, solutions, near = self._reference, self._shortcuts("solution"), self._run.reference
        if not (reference and solutions and near) or reference.started.existing or near.similarity < _NEARLY_THE_SAME:
            return None
        solution = reference.best.changes
        messages = prompts.conversation(prompts.CHANGE, prompts.whole_files(solution.items()), self._job.requirement)
        reply = round(size_of(solution) * (1.2 - near.similarity))
        move = self._move("adapt", messages, solution, reply, plain.candidate.value, solutions[0])
        return _if_it_pays(replace(move, play=partial(self._adapt, messages, solution)), plain, mending=1)

    async def _adapt(self, messages: list[Message], solution: Changes) -> Changes:
        """The other task's files stay only where this task's code or requirement names them."""
        changes = await self._programmer.write(messages, solution)
        written = [text or "" for path, text in changes.items() if solution.get(path) != text]
        if not written or changes.keys() <= solution.keys():
            return changes
        words = set(re.findall(r"\w+", " ".join([self._job.requirement, *written])))
        return {
            path: text
            for path, text in changes.items()
            if solution.get(path) != text or PurePosixPath(path).stem in words
        }

    def _move(
        self,
        name: str,
        messages: list[Message],
        base: Changes,
        reply: int,
        prior: float,
        shortcut: Shortcut | None = None,
    ) -> Move:
        record = self._job.lessons.record(name, self._run.started.model)
        candidate = Candidate(
            move=name,
            shortcut=shortcut and shortcut.id,
            span=shortcut and shortcut.span,
            value=record.rate(prior),
            expected=self._job.expect(messages, reply),
            dropped="retired" if shortcut and record.is_retired else None,
        )
        return Move(candidate, 0, partial(self._programmer.write, messages, base), name)


def _if_it_pays(move: Move, plain: Move, mending: float) -> Move:
    """Compares the costs to the end, in money where it is known. `mending` is a failure's cost, in plain drafts."""

    def cost(candidate: Candidate) -> float:
        return candidate.expected.usd or candidate.expected.tokens

    def in_all(candidate: Candidate) -> float:
        return cost(candidate) + (1 - candidate.value) * mending * cost(plain.candidate)

    if move.candidate.dropped:
        return move
    gain = in_all(plain.candidate) / in_all(move.candidate)
    verdict = (
        {"value": plain.candidate.value * gain} if gain > 1 else {"dropped": "expected to cost more than it saves"}
    )
    return replace(move, candidate=move.candidate.but(**verdict))
