"""A results folder: what was set up, and one line for each finished trial."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from cosaving.bench.judge import Judgement
from cosaving.budget.limits import Limits, Spend
from cosaving.budget.prices import Price
from cosaving.data import Data
from cosaving.errors import CosavingError, UsageError
from cosaving.events import Status
from cosaving.shortcuts.mining import PHASED_POLICIES

Phase = Literal["learn", "distil", "test"]


class Setup(Data):
    """Trials can be compared only where all of this but `stages` is equal."""

    tasks: str
    digest: str
    model: str
    price: Price | None
    limits: Limits
    learning: tuple[str, ...]
    stages: int


class Slot(Data):
    contestant: str
    """In the phases of learning, the policy that does it."""
    phase: Phase
    task: str
    stage: int = 0
    """For a test, how many tasks were learned before it."""


class Trial(Data):
    slot: Slot
    family: str
    requirement: str
    status: Status
    reason: str
    within_budget: bool
    """It ended by itself, and no reply was cut by a limit."""
    spent: Spend
    calls: int
    edges: int
    """The length of its path. For an outside command, its calls."""
    judgement: Judgement | None = None
    consistency: float | None = None

    @property
    def outcome(self) -> Literal["passed", "failed", "untried"]:
        """Without a hidden check, to pass is to be complete and to launch."""
        judged = self.judgement
        if judged and judged.passed is None and judged.complete:
            return "untried" if judged.launch == "skipped" else judged.launch
        return "passed" if judged and judged.passed else "failed"


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stores, self.runs = folder / "stores", folder / "runs"
        self._setup, self._trials = folder / "setup.json", folder / "trials.jsonl"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Two benchmarks in one folder would each spend the whole total."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock", timeout=0).acquire()
        except Timeout:
            raise CosavingError(
                f"Another benchmark is running in {self.folder}. Wait, or give another --out."
            ) from None
        with lock:
            yield

    def start_over(self) -> None:
        """For a folder whose ledger shows that nothing was spent, as after a mistyped model."""
        if not self._setup.exists():
            return
        self.setup()  # Only files of ours are removed.
        if any(trial.spent.tokens for trial in self.trials().values()):
            raise UsageError(
                f"{self.folder} holds results, but not the stores that they were made with, so it cannot go on. "
                "Read it with --report, and give another --out."
            )
        shutil.rmtree(self.stores / "memory", ignore_errors=True)
        self._trials.unlink(missing_ok=True)
        self._setup.unlink()

    def begin(self, setup: Setup) -> None:
        if not self._setup.exists():
            self._setup.write_text(setup.model_dump_json(indent=1), encoding="utf-8")
        earlier = self.setup()
        if other := [name for name in Setup.model_fields if getattr(setup, name) != getattr(earlier, name)]:
            what = {"digest": "tasks", "learning": "tasks to learn from"}.get(other[0], other[0])
            raise UsageError(
                f"{self.folder} holds a benchmark that differs in its {what}. "
                "Repeat its command to go on with it, or give another --out."
            )
        if self._trials.exists():  # A line that a crash cut short must not run into the next.
            os.truncate(self._trials, self._trials.read_bytes().rfind(b"\n") + 1)

    def setup(self) -> Setup:
        try:
            return Setup.model_validate_json(self._setup.read_bytes())
        except (OSError, ValueError):
            raise UsageError(f"{self.folder} has no readable setup.json. Give the --out of a benchmark.") from None

    def trials(self) -> dict[Slot, Trial]:
        """A trial that was made again stands in place of the earlier one."""
        trials = {}
        lines = self._trials.read_bytes().split(b"\n")[:-1] if self._trials.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                trial = Trial.model_validate_json(line)
            except ValueError:
                raise CosavingError(f"{self._trials}, line {number}: this is no trial. Remove the line.") from None
            trials[trial.slot] = trial
        return trials

    def add(self, trial: Trial) -> None:
        with self._trials.open("ab") as file:
            file.write(json.dumps(trial.model_dump()).encode() + b"\n")


def teacher_of(contestant: str) -> str | None:
    """The policy whose runs it learns from, if it learns."""
    if contestant in ("lean", "thorough"):
        return contestant
    return "chain" if contestant in PHASED_POLICIES and contestant != "chain" else None
