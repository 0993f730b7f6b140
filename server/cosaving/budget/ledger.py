"""How much a call may be allowed, so that even its worst case stays within what is left."""

import math
from bisect import bisect_right
from collections.abc import Iterable

from cosaving.budget.limits import Spend
from cosaving.budget.prices import Price, Usage
from cosaving.errors import CosavingError


class OutOfBudget(CosavingError):
    """The next step does not fit what is left."""


def reserve(left: Spend, price: Price | None, prompt: int, least: int, most: int, budget: str = "The budget") -> Usage:
    """The worst case of a call whose reply gets between `least` and `most` tokens."""
    reply = min(most, left.tokens - prompt)
    if reply < least:
        raise OutOfBudget(
            f"{budget} has {max(left.tokens, 0):,} tokens left, and the next call needs at least {prompt + least:,}."
        )
    if price is None:
        return Usage(prompt=prompt, reply=reply, estimated=True)
    if left.usd is not None:
        # The sliver keeps a sum of floats from passing the cap by its rounding.
        spare = max(left.usd, 0) * (1 - 1e-9)
        reply = bisect_right(range(reply + 1), spare, key=lambda tokens: price.at_most(prompt, tokens)) - 1
        if reply < least:
            needed = price.at_most(prompt, least)
            raise OutOfBudget(f"{budget} has ${max(left.usd, 0):.4f} left, and the next call may cost ${needed:.4f}.")
    return Usage(prompt=prompt, reply=reply, usd=price.at_most(prompt, reply), estimated=True)


def total(usages: Iterable[Usage], seconds: float, priced: bool) -> Spend:
    usages = list(usages)
    return Spend(
        tokens=sum(usage.tokens for usage in usages),
        seconds=seconds,
        usd=math.fsum(usage.usd or 0 for usage in usages) if priced or any(u.usd for u in usages) else None,
        estimated=any(usage.estimated for usage in usages),
    )
