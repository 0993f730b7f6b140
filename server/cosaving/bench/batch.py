"""Many requirements at once, each in a folder of its own, learning into the user's memory."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cosaving import proposals
from cosaving.bench.crew import Crew, Stop, status_of
from cosaving.bench.purse import Charged
from cosaving.bench.starts import lay, starting_files
from cosaving.bench.tasks import Task
from cosaving.budget.limits import Spend
from cosaving.errors import CosavingError, UsageError
from cosaving.events import Request
from cosaving.memory.store import Store
from cosaving.run import Run
from cosaving.settings import load_settings


@dataclass
class Order:
    """A task, and what has become of it."""

    task: Task
    request: Request
    run: Run | None = None
    problem: str | None = None

    @property
    def status(self) -> str:
        return "error" if self.problem else status_of(self.run) if self.run else "skipped"


def orders_for(tasks: Sequence[Task], folder: Path, home: Path, given: dict[str, Any]) -> list[Order]:
    """All that is wrong with the tasks is said here, before anything is spent."""
    orders = []
    for task in tasks:
        root = Path(task.dir) if task.dir else folder / task.slug
        if (task.dir or root.exists()) and not root.is_dir():
            raise UsageError(f"{root}, for the task {task.id}, is not a folder. Give the project's folder.")
        settings = load_settings(home, root, **given | {"test": task.test or given.get("test")})
        request = Request(
            requirement=task.requirement,
            root=str(root.resolve()),
            policy=settings.policy,
            limits=settings.limits,
            test=settings.test,
            follow_up=False,
        )
        orders.append(Order(task, request))
    return orders


async def run_batch(crew: Crew, orders: Sequence[Order], yes: bool, tell: Callable[[Order], None]) -> None:
    """The tasks of one folder take turns, so that each starts from what the last one applied."""
    by_folder: dict[str, list[Order]] = {}
    for order in orders:
        by_folder.setdefault(order.request.root, []).append(order)

    async def fill_in_turn(queue: list[Order]) -> None:
        for order in queue:
            if crew.stop:
                return
            try:
                await _fill(crew, store, order, yes)
            except (CosavingError, OSError) as error:
                order.problem = str(error)
            tell(order)

    with closing(Charged(crew.purse.books[0].home, crew.purse)) as store:
        await crew.each(by_folder.values(), fill_in_turn)


async def _fill(crew: Crew, store: Store, order: Order, yes: bool) -> None:
    root = Path(order.request.root)
    if not (root.is_dir() and any(root.iterdir())):
        lay(await asyncio.to_thread(starting_files, order.task), root)
    run = order.run = await crew.run(store, order.request, _earlier(store, order.request))
    assert run.finished
    if yes and run.pending and proposals.is_safe_unseen(run):
        order.run = proposals.accept(store, run.id)
    is_starved = run.finished.status == "budget" and not run.served
    if is_starved and crew.purse.short_of(Spend(tokens=run.limits.tokens, usd=run.limits.usd)):
        crew.stop = crew.stop or Stop("budget", run.finished.reason)


def _earlier(store: Store, request: Request) -> Run | None:
    """The run that an earlier batch made for the same task, unless its result has since been turned down or removed."""
    for row in store.runs(Path(request.root), most=-1):
        if (row.purpose, row.policy, row.requirement) == ("build", request.policy, request.requirement):
            run = store.load(row.id)
            applied = [path for done in run.accepted for path, text in done.proposed.items() if text is not None]
            is_there = all(Path(request.root, path).exists() for path in applied)
            return run if is_there and not run.disowned and run.request.test == request.test else None
    return None
