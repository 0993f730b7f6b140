"""What a run is likely to cost, from the runs most like it."""

import math
from collections.abc import Sequence

from cosaving.budget import tokens
from cosaving.budget.limits import Limits, Spend
from cosaving.budget.prices import Price, Usage
from cosaving.events import Forecast, Request
from cosaving.memory.packs import Cost, starter_pack
from cosaving.memory.store import Store

_HISTORY, _NEIGHBOURS, _ENOUGH = 300, 60, 9
_TAIL = 0.1
_FIXED_TOKENS = 100  # Instructions and the shortest reply, which do not grow with the requirement.


def forecast(store: Store, request: Request, model: str, price: Price | None, existing: bool) -> Forecast | None:
    if request.purpose != "build":
        return None
    rows = store.execute(
        "SELECT asked, prompt, tokens, seconds FROM runs WHERE model = ? AND policy = ? AND (scope != '') = ? "
        "AND purpose = 'build' AND calls AND status IN ('passed', 'failed', 'unverified', 'budget') "
        "ORDER BY number DESC LIMIT ?",
        *(model, request.policy, existing, _HISTORY),
    )
    asked = tokens.estimate(request.requirement)
    own = _nearest([Cost(policy=request.policy, existing=existing, **row) for row in rows], asked, _NEIGHBOURS)
    shipped = [cost for cost in starter_pack()[1].costs if (cost.policy, cost.existing) == (request.policy, existing)]
    samples = [_scaled(cost, asked, price) for cost in own + _nearest(shipped, asked, _ENOUGH - len(own))]
    if len(samples) < 3:
        return None
    low, likely, high = (_quantile(samples, share) for share in (_TAIL, 0.5, 1 - _TAIL))
    return Forecast(low=low, likely=likely, high=high, runs=len(own), warning=warning(likely, request.limits))


def warning(likely: Spend, limits: Limits) -> str | None:
    needs = likely.beyond(limits.left(Spend()))
    return f"The budget is unlikely to be enough: runs like this take about {needs}." if needs else None


def _nearest(costs: Sequence[Cost], asked: int, most: int) -> list[Cost]:
    return sorted(costs, key=lambda cost: abs(math.log((cost.asked + 1) / (asked + 1))))[: max(most, 0)]


def _scaled(cost: Cost, asked: int, price: Price | None) -> Spend:
    """A change's cost is mostly the code shown, so only its requirement is swapped. A new program grows with it."""
    factor = (asked + _FIXED_TOKENS) / (cost.asked + _FIXED_TOKENS)
    if cost.existing:
        factor = max(cost.tokens + asked - cost.asked, asked) / max(cost.tokens, 1)
    usage = Usage(prompt=round(cost.prompt * factor), reply=round((cost.tokens - cost.prompt) * factor))
    return Spend(tokens=usage.tokens, seconds=cost.seconds * factor, usd=price.of(usage) if price else None)


def _quantile(samples: Sequence[Spend], share: float) -> Spend:
    """A new run falls below the k-th of n earlier ones with chance k / (n + 1)."""
    rank = min(max(round(share * (len(samples) + 1)), 1), len(samples)) - 1
    return Spend(
        tokens=sorted(sample.tokens for sample in samples)[rank],
        seconds=sorted(sample.seconds for sample in samples)[rank],
        usd=None if samples[0].usd is None else sorted(sample.usd or 0 for sample in samples)[rank],
    )
