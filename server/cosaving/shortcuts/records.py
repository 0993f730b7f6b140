"""Track records: how often a move or a shortcut has paid with one model."""

from collections.abc import Iterator
from typing import NamedTuple

from cosaving.events import UNCHECKED
from cosaving.run import Run

_PRIOR_TRIES = 3
_RETIRED_AFTER, _RETIRED_BELOW = 8, 0.05


class TrackRecord(NamedTuple):
    tries: int = 0
    wins: int = 0
    tokens: int = 0

    def __str__(self) -> str:
        return f"{self.wins} of {self.tries}{', retired' * self.is_retired}" if self.tries else "not tried"

    def rate(self, prior: float) -> float:
        """The chance that the next try pays. A few tries outweigh the prior."""
        return (self.wins + prior * _PRIOR_TRIES) / (self.tries + _PRIOR_TRIES)

    @property
    def is_retired(self) -> bool:
        return self.tries >= _RETIRED_AFTER and self.wins < _RETIRED_BELOW * self.tries


class Trial(NamedTuple):
    subject: str
    won: bool
    tokens: int


def trials(run: Run) -> Iterator[Trial]:
    """A first draft wins by passing, and a later move by beating every state before it. A disowned run wins nothing."""
    best = None
    for step in run.steps:
        moved = step.moved
        report = run.states[moved.target].report if moved.target else None
        if report == UNCHECKED or (report is None and step is run.steps[-1] and _was_cut_short(run)):
            continue
        won = report is not None and (report.merit > best if best else report.verdict != "failed")
        if report:
            best = max(best or report.merit, report.merit)
        for subject in filter(None, (moved.record, moved.shortcut)):
            yield Trial(subject, won and not run.disowned, step.spent.tokens)


def _was_cut_short(run: Run) -> bool:
    return run.finished is None or run.finished.status in ("budget", "cancelled", "error")
