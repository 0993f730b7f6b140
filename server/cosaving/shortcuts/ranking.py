"""Chooses among candidate moves, and says of each other one why it was dropped."""

from collections.abc import Sequence

from cosaving.budget.limits import Spend
from cosaving.events import Candidate
from cosaving.shortcuts import scoring

TOO_DEAR = "does not fit the budget"


def rank(
    candidates: Sequence[Candidate], left: Spend | None, gamma: float, population: Sequence[Spend] = ()
) -> list[Candidate]:
    """The candidates in their order, scored. With no `left`, equation 3 is skipped."""
    ranked = [c.but(dropped="adds no value") if not c.dropped and c.value <= 0 else c for c in candidates]
    if left:
        ranked = [c if c.dropped or scoring.feasible(c.expected, left) else c.but(dropped=TOO_DEAR) for c in ranked]
    if not (open_ones := [n for n, candidate in enumerate(ranked) if not candidate.dropped]):
        return ranked
    expected = [ranked[n].expected for n in open_ones]
    costs = scoring.costs(expected, population or expected)
    scores = scoring.scores([ranked[n].value for n in open_ones], costs, gamma)
    winner = open_ones[scores.index(max(scores))]
    for n, cost, score in zip(open_ones, costs, scores, strict=True):
        ranked[n] = ranked[n].but(cost=cost, score=score, dropped=None if n == winner else "scores lower")
    return ranked
