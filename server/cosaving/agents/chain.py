"""The paper's baseline: a fixed chain of phases that sends whole files each round and is blind to cost."""

from collections.abc import Awaitable, Callable
from functools import partial

from cosaving.agents import prompts
from cosaving.agents.job import Halt, Job, Move, Policy
from cosaving.agents.programmer import Programmer, size_of
from cosaving.budget import tokens
from cosaving.data import Changes
from cosaving.edits.reading import PATCH_FORM, without_thinking
from cosaving.events import Candidate, Role, State

ROUNDS = {"coding": 3, "completion": 2, "review": 3, "testing": 3}
_WHOLE_FILES = "Give every file in full: its path, then one fenced block. Leave no placeholder."
_ANALYSIS = (
    "You are the product officer. Say in a few sentences what kind of product meets this demand, and what it must do."
)
_LANGUAGE = (
    "You are the technical officer. Name the programming language for this product, and nothing else. Prefer Python."
)
_CODING = "You are the programmer. Write the whole product, with a main file that starts it, and with comments."
_COMPLETION = "You are the programmer. Implement all that is still a placeholder in this code."
_REVIEW = (
    "You are the code reviewer. Check that the code imports what it uses, implements every method, has no bug, "
    "and does all that the task asks. Give the one most important comment, and how to mend it. "
    "If it is perfect, write only FINISHED."
)
_TESTING = "You are the test engineer. Find the bug behind this test report, and say how to mend it."
_MODIFICATION = "You are the programmer. Change the code as the comment says."
_SHORT_ANSWER, _COMMENT_TOKENS = 2048, 150


class Chain(Policy):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.programmer = Programmer(job)

    @property
    def current(self) -> State:
        return self.run.states[self.run.path[-1]]

    def best(self) -> int:
        """Of equals, the latest: a review improves what no check can see."""
        states = self.run.states
        return max(filter(None, reversed(self.run.path)), key=lambda n: states[n].report.merit, default=0)

    async def next_move(self) -> Move | None:
        return self.writing() or self.reviewing() or self.testing()

    def writing(self) -> Move | None:
        if len(self.run.states) == 1:
            if not self._has_rounds("coding"):
                raise Halt("The model gave no code.")
            return self.move("coding", self._code)
        is_unfinished = any(finding.check == "placeholders" for finding in self.current.report.findings)
        is_early = all(step.moved.move in ("coding", "completion") for step in self.run.steps)
        if is_unfinished and is_early and self._has_rounds("completion"):
            return self.move(
                "completion", partial(self._rewrite, _COMPLETION, prompts.failures(self.current.report.findings))
            )
        return None

    def reviewing(self) -> Move | None:
        return self.move("review", self.review) if self._has_rounds("review") and not self.is_reviewed else None

    @property
    def is_reviewed(self) -> bool:
        """A review that the programmer was not called for is one that found nothing."""
        return any(step.moved.move == "testing" or not step.has_programmer for step in self.run.steps)

    def testing(self) -> Move | None:
        is_needed = self.current.report.findings and self._has_rounds("testing")
        return self.move("testing", self._test) if is_needed else None

    def move(self, name: str, play: Callable[[], Awaitable[Changes]]) -> Move:
        code = min(size_of(self.current.changes), 10**9 if not self.run.started.existing else self.programmer.allowance)
        expected = self.job.expect_tokens(2 * (code + tokens.estimate(self.job.requirement)), code + _COMMENT_TOKENS)
        return Move(Candidate(move=name, value=1, expected=expected), self.run.path[-1], play)

    async def review(self, experience: str = "") -> Changes:
        comment = await self._ask("reviewer", _REVIEW, await self._shown(), experience)
        if comment.strip(" .*<>\n").upper().endswith("FINISHED") and len(comment) < 200:
            return self.current.changes
        return await self._rewrite(_MODIFICATION, f"Comment: {comment}")

    async def _code(self) -> Changes:
        product = await self._ask("analyst", _ANALYSIS)
        language = await self._ask("analyst", _LANGUAGE, f"Product: {product}")
        brief = await self.programmer.brief()
        messages = prompts.conversation(
            f"{_CODING} {self._form}", brief[1].content, f"Product: {product}", f"Language: {language}"
        )
        return await self.programmer.write(messages, self.current.changes, sample=len(self.run.steps) or None)

    async def _test(self) -> Changes:
        report = prompts.failures(self.current.report.findings)
        summary = await self._ask("tester", _TESTING, await self._shown(), report)
        return await self._rewrite(_MODIFICATION, f"{report}\nComment: {summary}")

    async def _rewrite(self, instruction: str, reason: str) -> Changes:
        messages = prompts.conversation(
            f"{instruction} {self._form}", self.programmer.task, await self._shown(), reason
        )
        return await self.programmer.write(messages, self.current.changes)

    async def _ask(self, role: Role, instruction: str, *parts: str) -> str:
        reply = await self.job.door.ask(
            role, prompts.conversation(instruction, self.programmer.task, *parts), _SHORT_ANSWER
        )
        return without_thinking(reply.text).strip()

    async def _shown(self) -> str:
        return await self.programmer.code(self.current.changes, self.current.report.findings, whole=True)

    @property
    def _form(self) -> str:
        return PATCH_FORM if self.run.started.existing else _WHOLE_FILES

    def _has_rounds(self, phase: str) -> bool:
        return sum(step.moved.move == phase for step in self.run.steps) < ROUNDS[phase]
