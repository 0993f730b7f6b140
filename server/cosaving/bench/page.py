"""A report as one HTML page that needs no script and no network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle
from pathlib import Path

from cosaving import narration
from cosaving.bench import charts
from cosaving.bench.estimates import Estimate
from cosaving.bench.report import FULL_LINES, Report, Row, Section, has_passed
from cosaving.bench.results import Trial
from cosaving.budget.limits import dollars

_ABLATIONS = ("paper", "paper-no-selection", "paper-no-cost", "paper-no-gamma")
_MOST_LISTED = 500
_Colours = Mapping[str, str]


@dataclass(frozen=True)
class Column:
    title: str
    field: str
    form: Callable[[float], str] = "{:.3f}".format
    best: Callable[[Iterable[float]], float] | None = max

    def of(self, row: Row) -> Estimate | None:
        estimate: Estimate | None = getattr(row, self.field)
        return estimate

    def words(self, row: Row) -> tuple[str, str]:
        """The figure, and its interval."""
        if not (estimate := self.of(row)):
            return "n/a", ""
        if estimate.low is None:
            return self.form(estimate.value), ""
        high = "∞" if estimate.high is None else self.form(estimate.high)
        return self.form(estimate.value), f"{self.form(estimate.low)} to {high}"


COSTS = (
    Column("Passed", "passed", "{:.0%}".format),
    Column("Calls a task", "calls", "{:.1f}".format, None),
    Column("Tokens a task", "tokens", "{:,.0f}".format, None),
    Column("Tokens a pass", "tokens_per_pass", "{:,.0f}".format, min),
    Column("Money a pass", "usd_per_pass", dollars, min),
    Column("Seconds a pass", "seconds_per_pass", "{:,.1f}".format, min),
)
_PAPER = (
    Column("Completeness", "completeness"),
    Column("Executability", "executability"),
    Column("Consistency", "consistency"),
    Column("Granularity", "granularity"),
    Column("Quality", "quality"),
    Column("BCR", "bcr"),
    Column("Lines", "lines", "{:,.0f}".format, None),
)


def page_of(report: Report) -> str:
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Co-Saving benchmark</title><style>{style}</style><h1>Co-Saving benchmark</h1>\n"
        + "\n".join(f"<section>{''.join(_section(section))}</section>" for section in report.sections)
        + "</html>\n"
    )


def heading(section: Section) -> str:
    return f"{section.setup.model} on {section.setup.tasks}"


def caveats(section: Section) -> list[str]:
    said = [] if section.is_even else ["The contestants did not all have the same tasks, so compare with care."]
    if unchecked := {t.slot.task for t in section.trials if t.judgement and t.judgement.passed is None}:
        said.append(
            f"Tasks without a hidden check: {len(unchecked)}. To pass one is only to be complete and to launch."
        )
    for problem, counts in (
        ("Runs that broke down, and are judged on what they had", {r.contestant: r.errors for r in section.rows}),
        ("Programs that could not be launched here", {r.contestant: r.unlaunched for r in section.rows}),
    ):
        if any(counts.values()):
            said.append(f"{problem}: {', '.join(f'{name} {n}' for name, n in counts.items() if n)}.")
    if estimated := [row.contestant for row in section.rows if row.is_estimated]:
        said.append(f"The server did not count all tokens of {', '.join(estimated)}, so upper bounds stand in.")
    return said


def _section(section: Section) -> Iterable[str]:
    rows = section.rows
    colours = dict(zip(sorted(row.contestant for row in rows), cycle(charts.COLOURS)))
    yield f"<h2>{escape(heading(section))}</h2>"
    yield _note(f"Each run was held to {narration.within(section.setup.limits)}.")
    if not rows:
        yield _note("No task has been tested yet.")
        return
    yield from (f'<p class="warning">{escape(caveat)}</p>' for caveat in caveats(section))
    yield f"<h3>{'Hidden checks passed' if section.has_checks else 'Passes'}, and what a pass costs</h3>"
    yield _figures(rows, [column for column in COSTS if any(map(column.of, rows))], colours)
    yield _note("Under each figure is its 95% confidence interval. A pass bears the cost of the failed tasks too.")
    if learners := [(row, row.learning) for row in rows if row.learning]:
        yield "<h3>The cost of learning</h3>"
        lines = [
            [_name(row, colours), str(row.learned), f"{spent.tokens:,}", dollars(spent.usd), f"{spent.seconds:,.0f}"]
            for row, spent in learners
        ]
        yield _table(["Contestant", "Runs learned", "Tokens", "Money", "Seconds"], lines)
        yield _note("Paid once, and no part of the figures above. The paper policy and its ablations share one bill.")
    yield "<h3>Table 1: the paper's metrics</h3>"
    yield _figures([row for row in rows if row.contestant not in _ABLATIONS[1:]], _PAPER, colours)
    yield _note(
        f"Granularity is the lines of code over {FULL_LINES}, at most 1. Quality is the product of the four means "
        "before it, so it rewards length. BCR is the share of runs that ended by themselves within the budget."
    )
    yield "<h3>Table 2: ablations</h3>"
    if any(row.contestant in _ABLATIONS[1:] for row in rows):
        ablations = [row for name in _ABLATIONS for row in rows if row.contestant == name]
        yield _figures(ablations, (*_PAPER[:-1], COSTS[2]), colours)
    else:
        yield _note(f"None was run. Add --policy {','.join(_ABLATIONS)}.")
    yield from _plots(section, colours)
    yield from _tasks(section)


def _plots(section: Section, colours: _Colours) -> Iterable[str]:
    tests = {row.contestant: section.tests_of(row) for row in section.rows}
    measures: dict[str, Callable[[Trial], float]] = {
        "path length": lambda trial: trial.edges,
        "seconds": lambda trial: trial.spent.seconds,
        "tokens": lambda trial: trial.spent.tokens,
    }
    yield '<h3>Figure 3: path length, time and tokens</h3><div class="plots">'
    for label, measure in measures.items():
        samples = {name: list(map(measure, trials)) for name, trials in tests.items()}
        yield charts.distributions(samples, colours, label, whole=label != "seconds")
    yield "</div>" + _note("A dot is a task. A box holds the middle half of them, and its bar is the median.")
    costs = {name: ([t.spent.tokens for t in trials if has_passed(t)], len(trials)) for name, trials in tests.items()}
    yield '<div class="plots"><div><h3>Pass rate against budget</h3>'
    yield charts.passes_by_budget(costs, colours, section.setup.limits.tokens) + _legend(section.rows, colours)
    yield _note("The tasks that passed within so many tokens. Under a lower limit, a policy might act differently.")
    yield "</div><div><h3>Cost against the number of runs learned</h3>"
    if learners := [row for row in section.rows if row.curve]:
        yield charts.learning_curves({r.contestant: r.curve for r in learners}, colours) + _legend(learners, colours)
        yield _note(
            "Filled points are the test tasks. Hollow ones are the runs learned from, which had other tasks; "
            "for the paper policy, those are runs of chain."
        )
    else:
        yield _note("No contestant learned anything here.")
    yield "</div></div>"


def _tasks(section: Section) -> Iterable[str]:
    by_task: dict[str, dict[str, Trial]] = {}
    for row in section.rows:
        for trial in section.tests_of(row):
            by_task.setdefault(trial.slot.task, {})[row.contestant] = trial
    lines = []
    for task, trials in sorted(by_task.items())[:_MOST_LISTED]:
        any_trial = next(iter(trials.values()))
        about = " · ".join(filter(None, (any_trial.family, narration.title(any_trial.requirement, 110))))
        cells = [_outcome(trials.get(row.contestant)) for row in section.rows]
        lines.append([f"{escape(task)}<small>{escape(about)}</small>", *cells])
    title = "Each task" if len(by_task) == len(lines) else f"The first {len(lines)} tasks"
    yield f"<details><summary>{title}</summary>"
    yield _table(["Task", *(row.contestant for row in section.rows)], lines) + "</details>"


def _outcome(trial: Trial | None) -> str:
    if not trial:
        return ""
    word = "passed" if has_passed(trial) else "failed"
    why = escape(f"{trial.reason}\n{trial.judgement.said if trial.judgement else ''}".strip())
    return f'<span class="{word}" title="{why}">{word}</span><small>{trial.spent.tokens:,} tokens</small>'


def _figures(rows: Sequence[Row], columns: Sequence[Column], colours: _Colours) -> str:
    """The best of a column is bold, unless all are equal."""

    def cell(row: Row, column: Column) -> str:
        (figure, interval), own = column.words(row), column.of(row)
        values = {estimate.value for each in rows if (estimate := column.of(each))}
        is_best = own and column.best and len(values) > 1 and own.value == column.best(values)
        return f"{f'<b>{figure}</b>' if is_best else figure}<small>{interval}</small>"

    lines = [[_name(row, colours), str(row.tasks), *(cell(row, column) for column in columns)] for row in rows]
    return _table(["Contestant", "Tasks", *(column.title for column in columns)], lines)


def _table(titles: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """Titles are text, and cells are HTML."""
    head = "".join(f"<th>{escape(title)}</th>" for title in titles)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>" for cells in lines)
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _name(row: Row, colours: _Colours) -> str:
    return f'<i style="background:{colours[row.contestant]}"></i>{escape(row.contestant)}'


def _legend(rows: Sequence[Row], colours: _Colours) -> str:
    return f'<p class="legend">{"".join(f"<span>{_name(row, colours)}</span>" for row in rows)}</p>'


def _note(text: str) -> str:
    return f"<p>{escape(text)}</p>"
