"""Chooses among candidate moves, and says of each other one why it was dropped."""

import math
from collections.abc import Sequence

from cosaving.budget.limits import Spend
from cosaving.events import Candidate

TOO_DEAR = "does not fit the budget"


def rank(
    candidates: Sequence[Candidate], left: Spend | None, gamma: float, population: Sequence[Spend] = ()
) -> list[Candidate]:
    """The candidates in their order, scored. With no `left`, equation 3 is skipped."""
    ranked = [c.but(dropped="adds no value") if not c.dropped and c.value <= 0 else c for c in candidates]
    open_ones = [n for n, candidate in enumerate(ranked) if not candidate.dropped]
    if not open_ones:
        return ranked
    from cosaving.shortcuts import scoring

    if left:
        needs = [(c.expected.seconds, c.expected.tokens, c.expected.usd or 0) for c in ranked]
        fits = scoring.feasible(needs, (left.seconds, left.tokens, math.inf if left.usd is None else left.usd))
        ranked = [c if c.dropped or fit else c.but(dropped=TOO_DEAR) for c, fit in zip(ranked, fits, strict=True)]
        open_ones = [n for n in open_ones if fits[n]]
        if not open_ones:
            return ranked
    expected = [ranked[n].expected for n in open_ones]
    population = population or expected
    costs = scoring.costs(
        [e.seconds for e in expected],
        [e.tokens for e in expected],
        [e.seconds for e in population],
        [e.tokens for e in population],
    )
    scores = scoring.scores([ranked[n].value for n in open_ones], costs, gamma)
    winner = open_ones[int(scores.argmax())]
    for n, cost, score in zip(open_ones, costs.tolist(), scores.tolist(), strict=True):
        ranked[n] = ranked[n].but(cost=cost, score=score, dropped=None if n == winner else "scores lower")
    return ranked
