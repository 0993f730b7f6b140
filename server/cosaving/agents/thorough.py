"""`lean`, and then a tester writes acceptance tests and a reviewer reads the result against the requirement."""

import re
from functools import partial
from pathlib import PurePosixPath

from cosaving.agents import prompts
from cosaving.agents.job import Move
from cosaving.agents.lean import Lean
from cosaving.agents.programmer import size_of
from cosaving.data import Changes
from cosaving.edits.fences import find_blocks
from cosaving.edits.reading import without_thinking
from cosaving.events import Candidate, Noted
from cosaving.findings import Finding

_TEST_FILES = {".py": "test_cosaving_acceptance.py", ".js": "cosaving_acceptance.test.js"}
_QUOTE = re.compile(r'["“](.{8,}?)["”]')


class Thorough(Lean):
    async def next_move(self) -> Move | None:
        if move := await super().next_move():
            return move
        if self.run.recalled or not self.run.strongest or any(step.moved.move == "review" for step in self.run.steps):
            return None
        origin = self.run.strongest
        changes = self.run.states[origin].changes
        candidate = Candidate(move="review", value=1, expected=self.job.expect_tokens(size_of(changes), 0))
        return Move(candidate, origin, partial(self._review, changes))

    def best(self) -> int:
        strongest, states = self.run.strongest, self.run.states
        reviewed = next((step.moved.target for step in self.run.steps if step.moved.move == "review"), None)
        return reviewed if reviewed and states[reviewed].report.merit >= states[strongest].report.merit else strongest

    async def _review(self, changes: Changes) -> Changes:
        """A model's test may be wrong, so it changes the code only through a fault that quotes the requirement."""
        job, programmer = self.job, self.programmer
        tests = await self._write_tests(changes)
        results = await self._run_tests(tests, changes)
        failing = [finding for finding in results.values() if finding]
        if results:
            job.emit(Noted(text=f"{len(results) - len(failing)} of {len(results)} acceptance tests pass."))
        code = await programmer.code(changes)
        review = await job.door.ask(
            "reviewer", prompts.conversation(prompts.REVIEWER, programmer.task, code, prompts.failures(failing))
        )
        faults = [line for line in without_thinking(review.text).splitlines() if self._quotes_requirement(line)]
        if not faults:
            job.emit(Noted(text="The reviewer found nothing that goes against the requirement."))
            return changes
        brief = await programmer.repair_brief(changes, (), prompts.listed("The reviewer found:", faults))
        mended = await programmer.write(brief, changes)
        after = await self._run_tests(tests, mended)
        if any(finding is None and after.get(name, True) for name, finding in results.items()):
            job.emit(Noted(text="The reviewer's change broke an acceptance test, so it was dropped."))
            return changes
        return mended

    async def _write_tests(self, changes: Changes) -> dict[str, str]:
        files = [path for path, text in changes.items() if text]
        suffix = next((s for s in _TEST_FILES if any(PurePosixPath(path).suffix == s for path in files)), None)
        if not suffix:
            return {}
        instruction = prompts.TESTER.format(files=", ".join(files), form=prompts.TEST_FORMS[suffix])
        reply = await self.job.door.ask("tester", prompts.conversation(instruction, self.programmer.task))
        blocks, _ = find_blocks(without_thinking(reply.text).splitlines())
        return {_TEST_FILES[suffix]: "\n".join(blocks[0].lines) + "\n"} if blocks and reply.is_whole else {}

    async def _run_tests(self, tests: dict[str, str], changes: Changes) -> dict[str, Finding | None]:
        return await self.job.checker.run_tests({**changes, **tests}, *tests) if tests else {}

    def _quotes_requirement(self, line: str) -> bool:
        requirement = _plain(self.job.requirement)
        return any(len(words := _plain(quote)) > 5 and words in requirement for quote in _QUOTE.findall(line))


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
