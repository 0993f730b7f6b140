"""A report as one HTML page that needs no script and no network. The terminal shows its first table too."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cosaving import narration
from cosaving.bench import charts
from cosaving.bench.estimates import Estimate
from cosaving.bench.report import FULL_LINES, Report, Row, Section
from cosaving.bench.results import Trial
from cosaving.budget.limits import dollars

_whole = "{:,.0f}".format


@dataclass(frozen=True)
class Column:
    title: str
    of: Callable[[Row], Estimate | None]
    form: Callable[[float], str] = "{:.3f}".format
    best: Callable[[Iterable[float]], float] | None = max

    def figure(self, row: Row) -> str:
        return self.form(estimate.value) if (estimate := self.of(row)) else "n/a"

    def interval(self, row: Row) -> str:
        if not (estimate := self.of(row)) or estimate.low is None:
            return ""
        low, high = self.form(estimate.low), "∞" if estimate.high is None else self.form(estimate.high)
        return "" if low == high else f"{low} to {high}"

    def is_best(self, row: Row, rows: Sequence[Row]) -> bool:
        """None is, where all are equal."""
        own, values = self.of(row), {estimate.value for estimate in map(self.of, rows) if estimate}
        return bool(own and self.best and len(values) > 1 and own.value == self.best(values))


_TOKENS = Column("Tokens a task", lambda row: row.tokens, _whole, None)
COSTS = (
    Column("Passed", lambda row: row.passed, "{:.0%}".format),
    Column("Calls a task", lambda row: row.calls, "{:.1f}".format, None),
    _TOKENS,
    Column("Tokens a pass", lambda row: row.tokens_per_pass, _whole, min),
    Column("Money a pass", lambda row: row.usd_per_pass, dollars, min),
    Column("Seconds a pass", lambda row: row.seconds_per_pass, "{:,.1f}".format, min),
)
_METRICS = (
    Column("Completeness", lambda row: row.completeness),
    Column("Executability", lambda row: row.executability),
    Column("Consistency", lambda row: row.consistency),
    Column("Granularity", lambda row: row.granularity),
    Column("Quality", lambda row: row.quality),
    Column("BCR", lambda row: row.bcr),
)


def measured(columns: Iterable[Column], rows: Sequence[Row]) -> list[Column]:
    return [column for column in columns if any(map(column.of, rows))]


def page_of(report: Report) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters |= {"whole": _whole, "dollars": dollars, "within": narration.within, "title": narration.title}
    names = sorted({row.contestant for section in report.sections for row in section.rows})
    return jinja.get_template("page.html").render(
        report=report,
        colours=dict(zip(names, cycle(charts.COLOURS))),
        charts=charts,
        measured=measured,
        by_task=_by_task,
        COSTS=COSTS,
        TABLE_1=(*_METRICS, Column("Lines", lambda row: row.lines, _whole, None)),
        TABLE_2=(*_METRICS, _TOKENS),
        ABLATIONS=("paper-no-selection", "paper-no-cost", "paper-no-gamma"),
        FULL_LINES=FULL_LINES,
        MOST_LISTED=500,
    )


def _by_task(section: Section) -> list[list[Trial | None]]:
    """For each task, the test of each row."""
    tests = [{trial.slot.task: trial for trial in row.tests} for row in section.rows]
    return [[own.get(task) for own in tests] for task in sorted(set().union(*tests))]
