"""The figures of one or more results folders."""

from collections.abc import Sequence

from cosaving.bench.estimates import Estimate, mean, product_of_means, ratio, share
from cosaving.bench.results import Results, Setup, Slot, Trial, teacher_of
from cosaving.budget.limits import Spend
from cosaving.data import Data

FULL_LINES = 200
"""The lines of code that make a granularity of 1. The paper does not say how it normalises."""
_CURVE_POINTS = 6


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


class Section(Data):
    setup: Setup
    has_checks: bool
    """Without hidden checks, to pass is to be complete and to launch."""
    is_even: bool
    """Whether all contestants had the same tasks."""
    rows: list[Row]
    trials: list[Trial]

    def tests_of(self, row: Row) -> list[Trial]:
        return _tests(self.trials, row.contestant, row.learned)


class Report(Data):
    sections: list[Section]


def report_of(folders: Sequence[Results]) -> Report:
    """Folders that were set up alike are merged. Of a trial made twice, the later folder's counts."""
    groups: dict[Setup, dict[Slot, Trial]] = {}
    for results in folders:
        groups.setdefault(results.setup().but(stages=1), {}).update(results.trials())
    return Report(sections=[_section(setup, list(trials.values())) for setup, trials in groups.items()])


def has_passed(trial: Trial) -> bool:
    if not (judged := trial.judgement):
        return False
    return judged.complete and judged.launch == "passed" if judged.passed is None else judged.passed


def _section(setup: Setup, trials: list[Trial]) -> Section:
    stages: dict[str, set[int]] = {}
    for trial in trials:
        if trial.slot.phase == "test":
            stages.setdefault(trial.slot.contestant, set()).add(trial.slot.stage)
    rows = [_row(name, sorted(own), trials, setup) for name, own in stages.items()]
    tasks = {frozenset(trial.slot.task for trial in _tests(trials, row.contestant, row.learned)) for row in rows}
    return Section(
        setup=setup,
        has_checks=any(trial.judgement and trial.judgement.passed is not None for trial in trials),
        is_even=len(tasks) <= 1,
        rows=sorted(rows, key=lambda row: (row.tokens_per_pass.value if row.tokens_per_pass else 1e99, row.contestant)),
        trials=trials,
    )


def _tests(trials: list[Trial], contestant: str, stage: int) -> list[Trial]:
    tests = (t for t in trials if (t.slot.contestant, t.slot.phase, t.slot.stage) == (contestant, "test", stage))
    return sorted(tests, key=lambda trial: trial.slot.task)


def _row(name: str, stages: list[int], trials: list[Trial], setup: Setup) -> Row:
    tests, learned = _tests(trials, name, stages[-1]), set(setup.learning[: stages[-1]])
    lessons = [t for t in trials if t.slot.contestant == teacher_of(name) and t.slot.phase != "test"]
    lessons = [trial for trial in lessons if trial.slot.task in learned]
    judged = [trial.judgement for trial in tests if trial.judgement]
    passes, tokens = [has_passed(trial) for trial in tests], [trial.spent.tokens for trial in tests]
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
        learned=stages[-1],
        learning=_sum(lessons, setup) if lessons else None,
        curve=_curve(name, stages, trials) if learned else [],
    )


def _sum(trials: list[Trial], setup: Setup) -> Spend:
    return Spend(
        tokens=sum(trial.spent.tokens for trial in trials),
        seconds=sum(trial.spent.seconds for trial in trials),
        usd=sum(trial.spent.usd or 0 for trial in trials) if setup.price else None,
        estimated=any(trial.spent.estimated for trial in trials),
    )


def _curve(name: str, stages: list[int], trials: list[Trial]) -> list[Point]:
    """The tests at each stage. With only one stage, the runs that it learned from lead up to it, in their order."""
    groups = [(float(stage), _tests(trials, name, stage), True) for stage in stages]
    if len(stages) == 1:
        own = [t for t in trials if (t.slot.contestant, t.slot.phase) == (teacher_of(name), "learn")][: stages[0]]
        size = max(1, -(-len(own) // _CURVE_POINTS))
        parts = [(at, own[at : at + size]) for at in range(0, len(own), size)]
        groups = [(at + (len(part) - 1) / 2, part, False) for at, part in parts] + groups
    return [
        Point(learned=learned, tokens=tokens, is_test=is_test)
        for learned, part, is_test in groups
        if (tokens := mean([trial.spent.tokens for trial in part]))
    ]
