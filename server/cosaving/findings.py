"""What checking a state of the code found."""

from typing import Literal

from cosaving.data import Data

Verdict = Literal["passed", "failed", "unverified"]


class Finding(Data):
    check: str
    """The check that found it, such as "syntax", "names", "launch", "examples" or "tests"."""
    code: str
    """The rule or exception, such as "F821" or "AttributeError"."""
    message: str
    """One line, free of scratch paths and addresses, so that the same fault always reads the same."""
    path: str | None = None
    line: int | None = None
    """Counted from 1, with only LF, CRLF and CR as line ends."""
    column: int | None = None
    """Counted from 0, in code points."""
    end_line: int | None = None
    end_column: int | None = None
    detail: str = ""
    """The least output that a model needs to mend it."""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class Outcome(Data):
    check: str
    status: Literal["passed", "failed", "skipped"]
    note: str = ""
    """Why it was skipped, or what was seen that is no fault, such as "waits for input"."""


class Report(Data):
    verdict: Verdict
    score: float
    """The share of the checks passed, from 0 to 1. A state that gets further scores higher."""
    outcomes: tuple[Outcome, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Only those that the starting state did not have, or that the user asked to have mended."""

    @property
    def merit(self) -> tuple[bool, float, int]:
        """Higher for the better of two states."""
        return self.verdict != "failed", self.score, -len(self.findings)
