"""The programmer: the only role whose replies become code."""

import asyncio
from collections.abc import Sequence

from cosaving.agents import prompts
from cosaving.agents.job import Job
from cosaving.budget import tokens
from cosaving.checks.suites import is_about_failing_tests
from cosaving.data import Changes
from cosaving.edits.lines import filled
from cosaving.edits.reading import Asked, UnusableReply, read_reply
from cosaving.events import Message, Noted, Settled
from cosaving.findings import Finding, Report
from cosaving.models.door import LONGEST_REPLY
from cosaving.run import Exchange

SLICE_TOKENS, _LARGEST_SLICE = 1400, 8000
SMALL_PROGRAM = 250
"""Tokens up to which writing a program again costs less than teaching the patch form."""
_MOST_REQUESTS = 3
_WORTH_CONTINUING = 100
_CUT_OFF = {
    "length": "The reply was cut off at its limit.",
    "overrun": "The server passed the reply's limit, so the call was ended.",
    "repeating": "The reply kept repeating itself, so the call was ended.",
}


class Programmer:
    def __init__(self, job: Job) -> None:
        self._job, self._run = job, job.run
        self._slice: str | None = None
        self._at_start: Report | None = None

    @property
    def task(self) -> str:
        earlier = self._run.started.earlier
        return f"Done before: {earlier}\n\n{self._job.requirement}" if earlier else self._job.requirement

    @property
    def allowance(self) -> int:
        """Tokens of code to show. A long requirement touches more code, and a tight budget or context allows less."""
        asked = tokens.estimate(self.task)
        room = min(self._job.recorder.left.tokens, self._job.door.quirks.window or 10**9)
        return max(min(SLICE_TOKENS + 3 * max(asked - 200, 0), _LARGEST_SLICE, room * 2 // 5 - asked), 150)

    async def brief(self, familiar: Sequence[str] = ()) -> list[Message]:
        """The first prompt."""
        job, start = self._job, self._run.states[0].changes
        if not self._run.started.existing:
            return prompts.conversation(prompts.NEW, prompts.spelled_out(self.task))
        failing = report.findings if (report := await self.tests_at_start()) else ()
        if self._slice is None:
            from cosaving.workspace.context import gather

            excerpt = await asyncio.to_thread(
                gather,
                job.workspace,
                job.requirement,
                self.allowance,
                cache=job.index_cache,
                focus=self._run.request.focus,
                familiar=familiar,
                changes=start,
                failing=failing,
            )
            self._slice = await asyncio.to_thread(excerpt.render)
        instruction = prompts.NEW if not self._slice else prompts.PATCH if failing else prompts.CHANGE
        return prompts.conversation(instruction, self._slice, self.task, prompts.failures(failing))

    async def tests_at_start(self) -> Report | None:
        """Where the task is to make tests pass, running them is free and tells the model what it could only guess."""
        job = self._job
        if self._at_start is None and self._run.started.existing and is_about_failing_tests(job.requirement):
            self._at_start = report = await job.checker.check_tests(self._run.states[0].changes)
            if report.findings and not self._run.calls:
                job.emit(Noted(text=f"Before any change: {report.findings[0]}"))
        return self._at_start

    async def code(self, changes: Changes, findings: Sequence[Finding] = (), whole: bool = False) -> str:
        """A state as a model is shown it. Files that the user had are never shown whole."""
        if whole and not self._run.started.existing:
            return prompts.whole_files(changes.items())
        from cosaving.workspace.context import around

        return await asyncio.to_thread(around, self._job.workspace, changes, findings, 2 * self.allowance)

    async def repair_brief(self, changes: Changes, findings: Sequence[Finding], *advice: str) -> list[Message]:
        is_small = not self._run.started.existing and size_of(changes) <= SMALL_PROGRAM
        code = await self.code(changes, findings, whole=is_small)
        return prompts.conversation(
            prompts.REWRITE if is_small else prompts.PATCH, self.task, code, prompts.failures(findings), *advice
        )

    async def write(
        self, messages: Sequence[Message], base: Changes, most: int = LONGEST_REPLY, sample: int | None = None
    ) -> Changes:
        """`sample` numbers a try that should differ from the others."""
        for _ in range(_MOST_REQUESTS + 1):
            temperature = None if sample is None else 0.8
            reply = await self._job.door.ask("programmer", messages, most, temperature, seed=sample)
            answer = await self._read(_whole(reply), messages, base, sure=reply.finish != "unknown")
            if not isinstance(answer, Asked):
                return answer
            from cosaving.workspace.context import show

            job = self._job
            shown = await asyncio.to_thread(
                show, job.workspace, base, answer.names, 2 * self.allowance, cache=job.index_cache
            )
            if any(shown == message.content for message in messages):
                break
            messages = prompts.followed_by(messages, reply.text, shown)
        raise UnusableReply("The reply only asks to see more; make the change with what is shown.")

    def continuation(self, call: Exchange) -> list[Message] | None:
        """The prompt that takes up a reply which was cut off in the middle of its code."""
        if not call.settled or call.settled.finish not in ("length", "broken", "cancelled"):
            return None
        messages, text = call.reserved.messages, call.settled.text
        if messages[-1].content == prompts.CONTINUE:
            messages, text = messages[:-2], _joined(messages[-2].content, text)
        written = text[: text.rfind("\n") + 1]
        lines = filled(written.splitlines())
        is_looping = len(set(lines)) < len(lines) / 3
        if "```" not in written or is_looping or tokens.estimate(written) < _WORTH_CONTINUING:
            return None
        return prompts.followed_by(messages, written, prompts.CONTINUE)

    async def go_on(self, messages: Sequence[Message], base: Changes) -> Changes:
        rest = _whole(await self._job.door.ask("programmer", messages))
        answer = await self._read(_joined(messages[-2].content, rest), messages[:-2], base, sure=False)
        if isinstance(answer, Asked):
            raise UnusableReply("The reply holds no code.")
        return answer

    async def _read(self, text: str, messages: Sequence[Message], base: Changes, sure: bool) -> Changes | Asked:
        seen = "\n".join(message.content for message in messages)
        job = self._job
        return await asyncio.to_thread(
            read_reply, text, job.workspace, base, requirement=job.requirement, seen=seen, finished=sure or None
        )


def size_of(changes: Changes) -> int:
    return sum(tokens.estimate(text or "") for text in changes.values())


def _whole(reply: Settled) -> str:
    if not reply.is_whole:
        raise UnusableReply(_CUT_OFF.get(reply.finish, "The reply broke off."))
    return reply.text


def _joined(written: str, rest: str) -> str:
    """Asked to go on, a model may open its block again, repeat its last lines, or start over."""
    old, new = written.splitlines(keepends=True), rest.lstrip("\n").splitlines(keepends=True)
    fences = [n for n, line in enumerate(old) if line.startswith("```")]
    opening = next((n for n, line in enumerate(new[:2]) if line.startswith("```")), None)
    if len(fences) % 2 == 0 or opening is None:
        return written + "".join(new)
    header, body = new[: opening + 1], new[opening + 1 :]
    is_path_again = opening == 0 or (header[0].strip(" *`#:\n") or "\0") in "".join(old[: fences[-1]][-2:])
    if not is_path_again or not any(line.startswith("```") for line in body):
        return written + "".join(new)  # That fence closes the open block.
    if body[:1] == old[fences[-1] + 1 : fences[-1] + 2]:
        return "".join(old[: fences[-1] + 1] + body)
    overlap = next(n for n in range(min(len(body), len(old)), -1, -1) if not n or old[-n:] == body[:n])
    return written + "".join(body[overlap:])
