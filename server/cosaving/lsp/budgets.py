"""The budgets that the user picks from, and one that they type."""

import math
import re

from cosaving import narration
from cosaving.budget.limits import Limits, dollars
from cosaving.errors import UsageError
from cosaving.events import Forecast
from cosaving.lsp.gauges import duration
from cosaving.lsp.protocol import Budget, Plan
from cosaving.run import Run
from cosaving.settings import validated

_AMOUNT = re.compile(
    r"(\$?)\s*(\d{1,3}(?:,\d{3})+(?!\d)|\d*\.?\d+)\s*(k\b)?\s*([a-z$]*)(?!(?<=\d)[,\d]\d)[\s,;]*", re.IGNORECASE
)
_UNITS = {
    **dict.fromkeys(("", "token", "tokens"), ("tokens", 1)),
    **dict.fromkeys(("s", "sec", "second", "seconds"), ("seconds", 1)),
    **dict.fromkeys(("min", "minute", "minutes"), ("seconds", 60)),
    **dict.fromkeys(("h", "hour", "hours"), ("seconds", 3600)),
    **dict.fromkeys(("$", "usd", "dollar", "dollars"), ("usd", 1)),
}
_LEAST_TOKENS, _LEAST_SECONDS, _LEAST_USD = 2000, 60, 0.01


def plan(model: str, limits: Limits, forecast: Forecast | None) -> Plan:
    budgets = [_budget("Your limits", limits)]
    if not forecast:
        return Plan(title=f"Budget for {model}", forecast="No forecast yet: too few runs like this.", budgets=budgets)
    # A call is reserved at its worst case, so a budget needs room above the likely bill.
    tokens = max(math.ceil(2 * forecast.high.tokens / 500) * 500, _LEAST_TOKENS)
    if tokens < limits.tokens:
        budgets.append(_budget("Tight", limits.but(tokens=tokens)))
    elif forecast.warning:
        budgets.append(_budget("Enough tokens for the forecast", limits.but(tokens=tokens)))
    text = f"Forecast: {narration.forecast(forecast)} {forecast.warning or ''}".strip()
    return Plan(title=f"Budget for {model}", forecast=text, budgets=budgets)


def plan_more(run: Run) -> Plan:
    first, now = run.request.limits, run.limits

    def raised(times: int) -> Limits:
        return Limits(
            tokens=now.tokens + times * max(first.tokens, _LEAST_TOKENS),
            seconds=now.seconds + times * max(first.seconds, _LEAST_SECONDS),
            usd=now.usd and now.usd + times * max(first.usd or 0, _LEAST_USD),
        )

    return Plan(
        title="New limits for the whole run",
        forecast=f"Spent so far: {run.spent}.",
        budgets=[_budget("Some more", raised(1)), _budget("Much more", raised(4))],
    )


def read(text: str, limits: Limits) -> Budget:
    amounts: dict[str, float] = {}
    text, position = text.strip(), 0
    while position < len(text) or not amounts:
        found = _AMOUNT.match(text, position)
        name, factor = _UNITS.get((found[1] + found[4]).lower(), ("", 0)) if found else ("", 0)
        if not found or not name or (name in amounts and name != "seconds"):
            raise UsageError("Give tokens, time or money, such as: 20k tokens, 2 min, $0.05")
        amount = float(found[2].replace(",", "")) * factor * (1000 if found[3] else 1)
        amounts[name] = round(amounts.get(name, 0) + amount, 9)
        position = found.end()
    return _budget("Typed", validated(Limits, limits.model_dump() | amounts))


def _budget(label: str, limits: Limits) -> Budget:
    parts = [f"{limits.tokens:,} tokens", duration(limits.seconds), *([dollars(limits.usd)] if limits.usd else [])]
    return Budget(label=label, description=", ".join(parts), limits=limits)
