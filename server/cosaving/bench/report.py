"""The figures of one or more results folders."""

import math
from collections.abc import Sequence

from pydantic import Field

from cosaving.bench.estimates import Estimate, mean, product_of_means, ratio, share
from cosaving.bench.results import Results, Setup, Slot, Trial, teacher_of
from cosaving.budget.limits import Spend
from cosaving.data import Data

FULL_LINES = 200
"""The lines of code that make a granularity of 1. The paper does not say how it normalises."""
_CURVE_POINTS = 6
_BROKEN = "Runs that broke down, and are judged on what they had"
_UNTRIED = "Programs that count as not launching, since they need a browser, a package or a display"


class Point(Data):
    learned: float
    tokens: Estimate
    is_test: bool


class Row(Data):
    """One contestant, after all its learning."""

    contestant: str
    tasks: int
    errors: int
    unlaunched: int
    """Programs that could not be tried here. They count as not executable."""
    passed: Estimate | None
    calls: Estimate | None
    tokens: Estimate | None
    tokens_per_pass: Estimate | None
    usd_per_pass: Estimate | None
    seconds_per_pass: Estimate | None
    is_estimated: bool
    completeness: Estimate | None
    executability: Estimate | None
    consistency: Estimate | None
    granularity: Estimate | None
    lines: Estimate | None
    quality: Estimate | None
    bcr: Estimate | None
    learned: int
    learning: Spend | None
    curve: list[Point]
    tests: list[Trial] = Field(exclude=True)


class Section(Data):
    setup: Setup
    has_checks: bool
    """Without hidden checks, to pass is to be complete and to launch."""
    is_even: bool
    """Whether all contestants had the same tasks."""
    rows: list[Row]
    trials: list[Trial]

    @property
    def heading(self) -> str:
        return f"{self.setup.model} on {self.setup.tasks}"

    @property
    def caveats(self) -> list[str]:
        said = [] if self.is_even else ["The contestants did not all have the same tasks, so compare with care."]
        if any(trial.judgement and trial.judgement.passed is None for row in self.rows for trial in row.tests):
            said.append("A task without a hidden check is passed by any complete program that launches.")
        for problem, counts in (
            (_BROKEN, {row.contestant: row.errors for row in self.rows}),
            (_UNTRIED, {row.contestant: row.unlaunched for row in self.rows}),
        ):
            if any(counts.values()):
                said.append(f"{problem}: {', '.join(f'{name} {n}' for name, n in counts.items() if n)}.")
        if estimated := [row.contestant for row in self.rows if row.is_estimated]:
            said.append(f"The server did not count all tokens of {', '.join(estimated)}, so upper bounds stand in.")
        return said


class Report(Data):
    sections: list[Section]
    pooled: list[Section]
    """Sections that differ only in their task sets, as one. Their trials stay with the sections."""


def report_of(folders: Sequence[Results]) -> Report:
    """Folders that were set up alike are merged. Of a trial made twice, the later folder's counts."""
    merged: dict[Setup, dict[Slot, Trial]] = {}
    for results in folders:
        merged.setdefault(results.setup().but(stages=1), {}).update(results.trials())
    pools: dict[Setup, list[Setup]] = {}
    for setup in merged:
        pools.setdefault(setup.but(tasks="", digest="", learning=()), []).append(setup)
    trials = {setup: list(own.values()) for setup, own in merged.items()}
    return Report(
        sections=[_section(setup, {setup: own}).but(trials=own) for setup, own in trials.items()],
        pooled=[
            _section(common.but(tasks=f"{len(pool)} task sets together"), {setup: trials[setup] for setup in pool})
            for common, pool in pools.items()
            if 1 < len(pool) == len({setup.digest for setup in pool})  # Two splits of one set share their tasks.
        ],
    )


class _Entrant:
    """What one contestant did on one task set."""

    def __init__(self, name: str, setup: Setup, trials: list[Trial]) -> None:
        tests = [trial for trial in trials if trial.slot.contestant == name and trial.slot.phase == "test"]
        self.stages: dict[int, list[Trial]] = {}
        for trial in sorted(tests, key=lambda trial: (trial.slot.stage, trial.slot.task)):
            self.stages.setdefault(trial.slot.stage, []).append(trial)
        self.learned = max(self.stages, default=0)
        self.tests = self.stages.get(self.learned, [])
        taught = set(setup.learning[: self.learned])
        own = (trial for trial in trials if trial.slot.contestant == teacher_of(name) and trial.slot.phase != "test")
        self.lessons = [trial for trial in own if trial.slot.task in taught]


def _section(setup: Setup, sets: dict[Setup, list[Trial]]) -> Section:
    tests = [trial for trials in sets.values() for trial in trials if trial.judgement]
    entrants = {name: [_Entrant(name, *each) for each in sets.items()] for name in {t.slot.contestant for t in tests}}
    rows = [_row(name, own, setup) for name, own in entrants.items()]
    tasks = {tuple(tuple(trial.slot.task for trial in each.tests) for each in own) for own in entrants.values()}
    return Section(
        setup=setup,
        has_checks=any(trial.judgement and trial.judgement.passed is not None for trial in tests),
        is_even=len(tasks) <= 1,
        rows=sorted(rows, key=lambda row: (row.tokens_per_pass.value if row.tokens_per_pass else 1e99, row.contestant)),
        trials=[],
    )


def _row(name: str, entrants: list[_Entrant], setup: Setup) -> Row:
    tests = [trial for each in entrants for trial in each.tests]
    lessons = [trial for each in entrants for trial in each.lessons]
    judged = [trial.judgement for trial in tests if trial.judgement]
    passes, tokens = [trial.outcome == "passed" for trial in tests], [trial.spent.tokens for trial in tests]
    complete, launches = [each.complete for each in judged], [each.launch == "passed" for each in judged]
    similar = [trial.consistency for trial in tests if trial.consistency is not None]
    granular = [min(1, each.lines / FULL_LINES) for each in judged]
    return Row(
        contestant=name,
        tasks=len(tests),
        errors=sum(trial.status == "error" for trial in tests),
        unlaunched=sum(each.launch == "skipped" for each in judged),
        passed=share(passes),
        calls=mean([trial.calls for trial in tests]),
        tokens=mean(tokens),
        tokens_per_pass=ratio(tokens, passes),
        usd_per_pass=ratio([trial.spent.usd or 0 for trial in tests], passes) if setup.price else None,
        seconds_per_pass=ratio([trial.spent.seconds for trial in tests], passes),
        is_estimated=any(trial.spent.estimated for trial in tests),
        completeness=share(complete),
        executability=share(launches),
        consistency=mean(similar),
        granularity=mean(granular),
        lines=mean([each.lines for each in judged]),
        quality=product_of_means([complete, launches, similar, granular]) if len(similar) == len(judged) else None,
        bcr=share([trial.within_budget for trial in tests]),
        learned=sum(each.learned for each in entrants),
        learning=_sum(lessons, setup) if lessons else None,
        curve=_curve(entrants) if lessons else [],
        tests=tests,
    )


def _sum(trials: list[Trial], setup: Setup) -> Spend:
    return Spend(
        tokens=sum(trial.spent.tokens for trial in trials),
        seconds=sum(trial.spent.seconds for trial in trials),
        usd=sum(trial.spent.usd or 0 for trial in trials) if setup.price else None,
        estimated=any(trial.spent.estimated for trial in trials),
    )


def _curve(entrants: list[_Entrant]) -> list[Point]:
    """The tests at each stage. With only one stage, the runs that it learned from lead up to it, in their order."""
    size = max(1, math.ceil(max(each.learned for each in entrants) / _CURVE_POINTS))
    groups: dict[tuple[float, bool], list[Trial]] = {}
    for each in entrants:
        runs = [trial for trial in each.lessons if trial.slot.phase == "learn" and len(each.stages) == 1]
        for at in range(0, len(runs), size):
            part = runs[at : at + size]
            groups.setdefault((at + (len(part) - 1) / 2, False), []).extend(part)
        for stage, tests in each.stages.items():
            groups.setdefault((stage, True), []).extend(tests)
    return [
        Point(learned=learned, tokens=tokens, is_test=is_test)
        for (learned, is_test), part in sorted(groups.items())
        if (tokens := mean([trial.spent.tokens for trial in part]))
    ]
