"""Plots as inline SVG."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from markupsafe import Markup

from cosaving.bench.report import Row

# Paul Tol's "vibrant" and "muted" colours, which stay apart for colour-blind readers.
COLOURS = ("#0077bb", "#ee7733", "#009988", "#aa4499", "#999933", "#33bbee", "#cc3311", "#332288", "#ee3377", "#777777")
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 480, 280, 56, 18, 12, 44
_MOST_DOTS = 150
_Colours = Mapping[str, str]


@dataclass(frozen=True)
class _Axis:
    ticks: Sequence[float]
    start: float
    end: float
    is_log: bool = False

    def at(self, value: float) -> float:
        scale: Callable[[float], float] = math.log if self.is_log else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        share = (scale(min(max(value, self.ticks[0]), self.ticks[-1])) - low) / (high - low)
        return round(self.start + share * (self.end - self.start), 1)


def distributions(rows: Sequence[Row], colours: _Colours) -> Markup:
    return (
        _boxes({row.contestant: [t.edges for t in row.tests] for row in rows}, colours, "path length")
        + _boxes({row.contestant: [t.spent.seconds for t in row.tests] for row in rows}, colours, "seconds")
        + _boxes({row.contestant: [t.spent.tokens for t in row.tests] for row in rows}, colours, "tokens")
    )


def _boxes(samples: Mapping[str, Sequence[float]], colours: _Colours, label: str) -> Markup:
    """A box from the first quartile to the third, and a dot for each task."""
    width, left, band = 330, 14 + 6 * min(max(map(len, samples)), 18), 36
    bottom = _TOP + band * len(samples)
    x = _Axis(
        _linear_ticks(max(max(values) for values in samples.values()), label != "seconds", 4), left, width - _RIGHT
    )
    marks = _upright_grid(x, bottom, label)
    for number, (name, values) in enumerate(samples.items()):
        y, colour = _TOP + band * (number + 0.5), colours[name]
        first, median, third = (x.at(float(value)) for value in np.percentile(values, (25, 50, 75)))
        marks += [
            _text(left - 8, y + 4, name if len(name) < 19 else f"{name[:17]}…", "end"),
            f'<rect x="{first}" y="{y - 10}" width="{third - first:.1f}" height="20" fill="{colour}" opacity=".2"/>',
            f'<path d="M{median} {y - 11}v22" stroke="{colour}" stroke-width="2.5"/>',
        ]
        for n, value in enumerate(sorted(values)[:: math.ceil(len(values) / _MOST_DOTS)]):
            offset = (n * 0.618 % 1 - 0.5) * 15
            marks.append(f'<circle cx="{x.at(value)}" cy="{y + offset:.1f}" r="2.2" fill="{colour}" opacity=".65"/>')
    return _svg(marks, width, bottom + _BOTTOM, f"Distribution of {label}")


def passes_by_budget(rows: Sequence[Row], colours: _Colours, limit: int) -> Markup:
    spent = [max(trial.spent.tokens, 1) for row in rows for trial in row.tests]
    powers = range(math.floor(math.log10(min([*spent, limit]) * 0.99)), math.ceil(math.log10(limit)) + 1)
    x = _Axis([10**power for power in powers], _LEFT, _WIDTH - _RIGHT, is_log=True)
    y = _Axis([0, 25, 50, 75, 100], _HEIGHT - _BOTTOM, _TOP)
    marks = _upright_grid(x, _HEIGHT - _BOTTOM, "tokens allowed a task") + _level_grid(y, "passed, %")
    for number, row in enumerate(rows):
        passes = sorted(trial.spent.tokens for trial in row.tests if trial.outcome == "passed")
        steps = "".join(f"H{x.at(tokens)}V{y.at(100 * n / row.tasks)}" for n, tokens in enumerate(passes, 1))
        line = _line(f"M{x.start} {y.start}{steps}H{x.at(limit)}", colours[row.contestant])
        nudge = (number - (len(rows) - 1) / 2) * min(1.6, 8 / len(rows))  # Equal rates would hide each other.
        marks.append(f'<g transform="translate(0 {nudge:.1f})">{line}</g>')
    return _svg(marks, _WIDTH, _HEIGHT, "Pass rate against budget")


def learning_curves(rows: Sequence[Row], colours: _Colours) -> Markup:
    points = [point for row in rows for point in row.curve]
    x = _Axis(_linear_ticks(max(point.learned for point in points), whole=True), _LEFT + 10, _WIDTH - _RIGHT)
    y = _Axis(_linear_ticks(max(p.tokens.high or p.tokens.value for p in points), whole=True), _HEIGHT - _BOTTOM, _TOP)
    marks = _upright_grid(x, _HEIGHT - _BOTTOM, "runs learned") + _level_grid(y, "tokens a task")
    for row in rows:
        curve, colour = row.curve, colours[row.contestant]
        path = "M" + "L".join(f"{x.at(point.learned)} {y.at(point.tokens.value)}" for point in curve)
        marks.append(_line(path, colour, dashes="none" if curve[0].is_test else "2 5"))
        for point in curve:
            across, tokens, fill = x.at(point.learned), point.tokens, colour if point.is_test else "var(--page)"
            if tokens.low is not None and tokens.high is not None:
                marks.append(f'<path d="M{across} {y.at(tokens.low)}V{y.at(tokens.high)}" stroke="{colour}"/>')
            marks.append(f'<circle cx="{across}" cy="{y.at(tokens.value)}" r="3.5" fill="{fill}" stroke="{colour}"/>')
    return _svg(marks, _WIDTH, _HEIGHT, "Cost against the number of runs learned")


def _linear_ticks(top: float, whole: bool, most: int = 5) -> list[float]:
    rough = max(top / most, 1 if whole else 0.01)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * n for n in range(max(1, math.ceil(top / step)) + 1)]


def _upright_grid(x: _Axis, bottom: float, label: str) -> list[str]:
    lines = [f'<path class="grid" d="M{x.at(tick)} {_TOP}V{bottom}"/>' for tick in x.ticks]
    numbers = [_text(x.at(tick), bottom + 16, _short(tick)) for tick in x.ticks]
    return [*lines, *numbers, _text((x.start + x.end) / 2, bottom + 35, label)]


def _level_grid(y: _Axis, label: str) -> list[str]:
    lines = [f'<path class="grid" d="M{_LEFT} {y.at(tick)}H{_WIDTH - _RIGHT}"/>' for tick in y.ticks]
    numbers = [_text(_LEFT - 6, y.at(tick) + 4, _short(tick), "end") for tick in y.ticks]
    return [*lines, *numbers, f'<g transform="rotate(-90)">{_text(-(y.start + y.end) / 2, 13, label)}</g>']


def _short(number: float) -> str:
    return f"{number / 1e6:g}M" if number >= 1e6 else f"{number / 1e3:g}k" if number >= 1e3 else f"{number:g}"


def _line(path: str, colour: str, dashes: str = "none") -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}" opacity=".85"/>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(marks: Iterable[str], width: float, height: float, title: str) -> Markup:
    return Markup(f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{title}">{"".join(marks)}</svg>')
