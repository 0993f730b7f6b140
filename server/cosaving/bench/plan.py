"""What a benchmark does: the tasks that are learned from, those that are tested on, and their order."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import get_args

from cosaving.bench.outside import Outsider
from cosaving.bench.results import Slot, teacher_of
from cosaving.bench.tasks import Task
from cosaving.budget.limits import Limits
from cosaving.errors import UsageError
from cosaving.events import PolicyName

Entry = tuple[Slot, Task]


@dataclass(frozen=True)
class Plan:
    contestants: Sequence[str]
    outsiders: dict[str, Outsider]
    learning: Sequence[Task]
    testing: Sequence[Task]
    limits: Limits
    stages: int
    consistency: bool

    def rounds(self) -> Iterator[list[Entry]]:
        """Each needs the one before it. Tests go task by task, so that a benchmark that stops early is still fair."""
        teachers = [name for name in dict.fromkeys(map(teacher_of, self.contestants)) if name]
        total, taught = len(self.learning) if teachers else 0, 0
        for stage in sorted({total, *(total * n // (self.stages - 1) for n in range(self.stages - 1))}):
            lessons, taught = self.learning[taught:stage], stage
            yield [(Slot(contestant=n, phase="learn", task=task.id), task) for task in lessons for n in teachers]
            yield [(Slot(contestant="chain", phase="distil", task=t.id), t) for t in lessons if "chain" in teachers]
            yield [
                (Slot(contestant=name, phase="test", task=task.id, stage=stage if teacher_of(name) else 0), task)
                for task in self.testing
                for name in self.contestants
                if teacher_of(name) or stage == total
            ]


def contestants_of(policies: Sequence[str], commands: Sequence[str]) -> tuple[list[str], dict[str, Outsider]]:
    names = list(dict.fromkeys(name for each in policies for name in each.replace(",", " ").split()))
    known = get_args(PolicyName)
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"There is no policy {unknown[0]!r}. Choose from: {', '.join(known)}.")
    outsiders: dict[str, Outsider] = {}
    for outsider in map(Outsider.parse, commands):
        if outsider.name.lower() in (*known, *map(str.lower, outsiders)):
            raise UsageError(f"The name {outsider.name} is taken. Give that outside command another.")
        outsiders[outsider.name] = outsider
    if not (names or outsiders):
        raise UsageError("There is no contestant. Name one with --policy or --outside.")
    return [*names, *outsiders], outsiders


def split(
    tasks: Sequence[Task], lessons: Sequence[Task] | None, learn: int | None, test: int | None, seed: int
) -> tuple[list[Task], list[Task]]:
    """Both parts draw evenly on the categories, and no task is in both. A larger sample holds a smaller one."""
    ordered = _interleaved(tasks, seed)
    if lessons is None:
        learn = len(ordered) // 4 if learn is None else learn
        learning, ordered = ordered[:learn], ordered[learn:]
    else:
        learning = _interleaved(lessons, seed)[:learn]
    known = set(map(_identity, learning))
    unseen = [task for task in ordered if _identity(task) not in known]
    # The categories that were learned from come first, since only they can show what learning is worth.
    families = {task.family.casefold() for task in learning}
    testing = sorted(unseen, key=lambda task: task.family.casefold() not in families)[:test]
    if not testing:
        raise UsageError("No task is left to test on. Give a smaller --learn, or more tasks.")
    return learning, testing


def _interleaved(tasks: Sequence[Task], seed: int) -> list[Task]:
    families: dict[str, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: hashlib.sha256(ascii((seed, task.id)).encode()).digest()):
        families.setdefault(task.family.casefold(), []).append(task)
    rounds = zip_longest(*sorted(families.values(), key=len, reverse=True))
    return [task for each in rounds for task in each if task]


def _identity(task: Task) -> str:
    return ascii((task.requirement.casefold().split(), sorted(task.files.items()), task.sdist))
