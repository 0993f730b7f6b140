"""One state of the code under check, and what one check made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cosaving.checks.runner import Runner
from cosaving.data import Changes
from cosaving.findings import Finding, Outcome
from cosaving.workspace.snapshot import ForbiddenPath, Workspace
from cosaving.workspace.symbols import language


@dataclass
class Trial:
    runner: Runner
    requirement: str
    changes: Changes

    @property
    def workspace(self) -> Workspace:
        return self.runner.workspace

    @cached_property
    def written(self) -> dict[str, str]:
        return {path: text for path, text in self.changes.items() if text is not None}

    @cached_property
    def paths(self) -> list[str]:
        return sorted(path for path in {*self.workspace.paths, *self.changes} if self.changes.get(path, "") is not None)

    @cached_property
    def is_from_nothing(self) -> bool:
        return not any(map(language, self.workspace.paths))

    @cached_property
    def start(self) -> "Trial":
        """The state before the changes, with the changed files as the run first saw them."""
        return Trial(self.runner, self.requirement, {path: self.workspace.read(path) for path in self.changes})

    def read(self, path: str) -> str | None:
        try:
            return self.workspace.read(path, self.changes)
        except ForbiddenPath:
            return None


@dataclass(frozen=True)
class Checked:
    check: str
    findings: Sequence[Finding] = ()
    share: float = 0
    """How much of the check passed, where there are findings."""
    note: str = ""
    skipped: bool = False

    @property
    def outcome(self) -> Outcome:
        if self.findings:
            return Outcome(check=self.check, status="failed", note=self.note)
        return Outcome(check=self.check, status="skipped" if self.skipped else "passed", note=self.note)


def skipped(check: str, reason: str) -> Checked:
    return Checked(check, note=reason, skipped=True)
