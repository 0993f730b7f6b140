"""A run's tokens, time and money against its limits and its forecast."""

from collections.abc import Callable, Iterable
from typing import Literal

from cosaving.budget.limits import Spend, dollars
from cosaving.lsp.protocol import Band, Gauge
from cosaving.run import Run

_RUNNING_OUT, _TIME_MATTERS = 0.8, 0.5


def gauges(run: Run, seconds: float) -> list[Gauge]:
    spent, limits, forecast = run.spent_live.but(seconds=seconds), run.limits, run.started.forecast
    stopped = run.finished and run.finished.status == "budget"
    fullest = max(limits.shares(spent).values())

    def gauge(name: Literal["Tokens", "Time", "Money"], field: str, written: Callable[[float], str]) -> Gauge:
        used, limit = getattr(spent, field), getattr(limits, field)
        if used is None or limit is None:
            return Gauge(name=name, spent="unknown", limit="no price", share=None, tone="plain", forecast=None)
        band = None
        if forecast and getattr(forecast.high, field):
            low, likely, high = (getattr(end, field) for end in (forecast.low, forecast.likely, forecast.high))
            text = f"{written(low)} to {written(high)}"
            band = Band(low=low / limit, likely=likely / limit, high=high / limit, text=text)
        share = used / limit
        return Gauge(
            name=name,
            spent="~" * (spent.estimated and name != "Time" and used > 0) + written(used),
            limit=written(limit) + " tokens" * (name == "Tokens"),
            share=share,
            tone="warning" if share >= _RUNNING_OUT or (stopped and share == fullest) else "plain",
            forecast=band,
        )

    return [
        gauge("Tokens", "tokens", "{:,}".format),
        gauge("Time", "seconds", duration),
        gauge("Money", "usd", dollars),
    ]


def tightest(dials: list[Gauge]) -> int:
    """Time is the largest share of most runs, and says little until much of it is gone."""

    def urgency(gauge: Gauge) -> float:
        share = gauge.share or 0
        return 0 if gauge.name == "Time" and share < _TIME_MATTERS else share

    return dials.index(max(dials, key=urgency))


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{int(seconds < 10)}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:,} min{f' {rest} s' if rest else ''}"


def cost(spent: Spend) -> str:
    return f"{'~' * spent.estimated}{spent.tokens:,} tokens{f', {dollars(spent.usd)}' if spent.usd else ''}"


def arrived(charged: Spend, running: Iterable[Run]) -> Spend:
    """The store counts a call in flight at its worst case, which would show as a bill that nobody has run up."""
    for run in running:
        worst, live = run.spent, run.spent_live
        usd = charged.usd and max(charged.usd - (worst.usd or 0) + (live.usd or 0), 0)
        charged = charged.but(tokens=max(charged.tokens - worst.tokens + live.tokens, 0), usd=usd)
    return charged
