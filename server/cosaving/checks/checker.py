"""All the free checks of a state of the code, from the cheapest to the dearest."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from functools import cached_property
from typing import Self

from cosaving.checks.commands import CommandSuites, check_own_command, find_suites, outermost_manifests
from cosaving.checks.examples import check_examples
from cosaving.checks.launch import can_launch, check_launch
from cosaving.checks.losses import find_losses
from cosaving.checks.runner import Runner
from cosaving.checks.sandbox import sandbox_name
from cosaving.checks.static import new_static_findings
from cosaving.checks.suites import PythonSuite, run_written_tests
from cosaving.checks.tidy import tidy
from cosaving.checks.trial import Checked, Trial, skipped
from cosaving.data import Changes
from cosaving.findings import Finding, Report
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import is_code, language

_READ_ONLY = ("names", "imports", "placeholders", "losses")
_WEIGHTS = {"syntax": 2, **dict.fromkeys(_READ_ONLY, 1), "launch": 2, "examples": 6, "tests": 6}
_SENDING_SECONDS = 0.05


class Checker:
    """One for a run. `unsandboxed` says that the user agreed to run code where there is no sandbox."""

    def __init__(
        self, workspace: Workspace, requirement: str, *, test_command: str | None = None, unsandboxed: bool = False
    ) -> None:
        self._workspace, self._requirement = workspace, requirement
        self._test_command, self._unsandboxed = test_command, unsandboxed
        self._warming: asyncio.TimerHandle | None = None
        self._python_suite, self._command_suites = PythonSuite(), CommandSuites()
        self._turn = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._warming:
            self._warming.cancel()
        if runner := vars(self).get("_runner"):
            await runner.close()

    @cached_property
    def _runner(self) -> Runner | None:
        if not ((confined := sandbox_name() is not None) or self._unsandboxed):
            return None
        words = (self._test_command or "").split()
        return Runner(self._workspace, confined=confined, programs=[word for word in words if "/" not in word])

    def warm_up(self) -> None:
        """Copies the workspace while a model writes. Any sooner, the copying would hold up the request."""
        self._warming = self._warming or asyncio.get_running_loop().call_later(_SENDING_SECONDS, lambda: self._runner)

    async def check(self, changes: Changes) -> Report:
        try:
            report = await self._check(changes)
        except* OSError as errors:  # A full disk, say. What was paid for is still worth handing over.
            outcome = skipped("launch", f"the checks could not be run: {errors.exceptions[0]}").outcome
            report = Report(verdict="unverified", score=0, outcomes=(outcome,))
        return report

    async def _check(self, changes: Changes) -> Report:
        found = await new_static_findings(self._workspace, changes, self._requirement)
        if errors := [finding for finding in found if finding.check == "syntax"]:
            return Report(
                verdict="failed", score=0, outcomes=(Checked("syntax", errors).outcome,), findings=tuple(errors)
            )
        found += await asyncio.to_thread(find_losses, self._workspace, changes, self._requirement)
        languages = {language(path) for path in changes} - {None}
        done = [Checked("syntax")] if languages else []
        for check in _READ_ONLY:
            own = [finding for finding in found if finding.check == check]
            if own or (languages & {"python", "javascript"} if check in ("names", "imports") else languages):
                done.append(Checked(check, own, share=1 / (1 + len(own))))
        if self._runner:
            async with self._turn:
                done += [each async for each in self._run(Trial(self._runner, self._requirement, changes))]
        else:
            done.append(skipped("launch", "there is no sandbox on this machine, so the code was not run"))
        return _report(done, has_command=bool(self._test_command))

    async def check_tests(self, changes: Changes) -> Report:
        """The project's tests alone, for the state that a run starts from."""
        done = []
        if self._runner:
            async with self._turn:
                trial = Trial(self._runner, self._requirement, changes)
                done = [each async for each in self._run_suites(trial, outermost_manifests(trial), has_python=True)]
        return _report(done or [skipped("tests", "there are none to run")], has_command=bool(self._test_command))

    async def tidy(self, changes: Changes) -> Changes:
        """With the new files formatted."""
        return await tidy(self._workspace, changes)

    async def run_tests(self, changes: Changes, path: str) -> dict[str, Finding | None]:
        """The failure of each test in one file, or None where it passes. Empty where code may not be run.

        A file that cannot be loaded stands under its path.
        """
        if not self._runner:
            return {}
        async with self._turn:
            return await run_written_tests(Trial(self._runner, self._requirement, changes), path)

    async def _run(self, trial: Trial) -> AsyncIterator[Checked]:
        """Examples are run even after a crash, since they tell a right function in a faulty script from a wrong one."""
        first = [checked for step in (check_launch, check_examples) if (checked := await step(trial))]
        for each in first:
            yield each
        if any(each.findings for each in first):
            return
        touches_python = any(language(path) in ("python", None) for path in trial.changes)
        suites = [each async for each in self._run_suites(trial, trial.changes, touches_python)]
        for each in suites:
            yield each
        if self._test_command or any(each.findings for each in suites):
            return
        covered = {path for path, text in trial.written.items() if can_launch(path, text)}
        covered = covered.union(*find_suites(trial, trial.changes).values())
        code = [path for path in trial.written if is_code(path) and not path.endswith(".sql")]
        if unrun := [path for path in code if path not in covered and not path.endswith(".pyi")]:
            yield skipped("tests", f"nothing here runs {unrun[0]}: give a command with --test")
        elif not (first or suites):
            yield skipped("tests", "there is no program to launch and no test to run")

    async def _run_suites(self, trial: Trial, around: Iterable[str], has_python: bool) -> AsyncIterator[Checked]:
        """The user's command, or else the suites that cover these paths, up to the first that fails."""
        if self._test_command:
            yield await check_own_command(trial, self._test_command)
            return
        if has_python and (checked := await self._python_suite.check(trial)):
            yield checked
            if checked.findings:
                return
        for folder, command in find_suites(trial, around):
            yield (checked := await self._command_suites.check(trial, folder, command))
            if checked.findings:
                return


def _report(done: list[Checked], *, has_command: bool) -> Report:
    findings = _distinct([finding for each in done for finding in each.findings])
    return Report(
        verdict="failed" if findings else "passed" if _is_verified(done, has_command) else "unverified",
        score=_score(done),
        outcomes=tuple(each.outcome for each in done),
        findings=findings,
    )


def _distinct(findings: list[Finding]) -> tuple[Finding, ...]:
    """A fault that one check has found is not told again as what it causes in a later one."""
    first = {(each.path, each.line): each.check for each in reversed(findings)}
    return tuple(each for each in findings if not each.line or each.check in (*_READ_ONLY, first[each.path, each.line]))


def _is_verified(done: list[Checked], has_command: bool) -> bool:
    """The user's own command makes up for any check that was skipped, and tests or examples for a bare launch."""
    passed, gaps = {each.check for each in done if not each.skipped}, [each for each in done if each.skipped]
    if has_command and "tests" in passed:
        return True
    return all(
        gap.check == "launch" and passed & {"tests", "examples"} and "not installed" not in gap.note for gap in gaps
    )


def _score(done: list[Checked]) -> float:
    """A check with nothing to do counts as passed, unless a failure came before it."""
    total, reached = 0.0, 1.0
    for check, weight in _WEIGHTS.items():
        own = [each for each in done if each.check == check]
        shares = (each.share if each.findings else 0.9 * reached if each.skipped else 1.0 for each in own)
        total += weight * min(shares, default=reached)
        if check not in _READ_ONLY and any(each.findings for each in own):
            reached = 0.0
    return total / sum(_WEIGHTS.values())
