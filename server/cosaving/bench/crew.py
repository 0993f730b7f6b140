"""Many runs of the engine at once, on one event loop, under one purse. Batches and benchmarks both stand on this."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from cosaving.agents.job import Job
from cosaving.bench.purse import Purse, Queued
from cosaving.bench.sites import Site, SiteChecker
from cosaving.budget.limits import Spend
from cosaving.checks.checker import Checker
from cosaving.engine import Engine, Work
from cosaving.errors import CosavingError
from cosaving.events import Request, Status
from cosaving.memory.recorder import Recorder
from cosaving.memory.store import Store
from cosaving.models.door import Door
from cosaving.models.interface import Model
from cosaving.run import Run
from cosaving.settings import Settings
from cosaving.workspace.snapshot import Workspace

_MOST_ERRORS_IN_A_ROW = 3
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Stop:
    """Why the rest was not started."""

    status: Status
    reason: str


class _SiteEngine(Engine):
    site: Site

    def new_job(self, recorder: Recorder, door: Door, workspace: Workspace, checker: Checker) -> Job:
        job = super().new_job(recorder, door, workspace, checker)
        job.checker = SiteChecker(job, self.site)
        return job


class Crew:
    def __init__(self, model: Model, settings: Settings, purse: Purse, site: Site, jobs: int) -> None:
        self.model, self.settings, self.purse, self.site = model, settings, purse, site
        self.stop: Stop | None = None
        self._jobs, self._errors = jobs, 0

    async def each(self, items: Iterable[_Item], do: Callable[[_Item], Awaitable[None]]) -> None:
        """In order, several at once, until something stops it. Being cancelled is one such stop."""
        waiting = iter(items)

        async def work_through() -> None:
            for item in waiting:
                if self.stop:
                    return
                await do(item)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self._jobs):
                    group.create_task(work_through())
        except asyncio.CancelledError:
            self.stop = Stop("cancelled", "It was cancelled.")
            if task := asyncio.current_task():
                task.uncancel()
        except ExceptionGroup as failures:
            if not isinstance(first := failures.exceptions[0], CosavingError | OSError):
                raise first from None
            self.stop = Stop("error", str(first))

    async def run(self, store: Store, request: Request, earlier: Run | None = None, work: Work | None = None) -> Run:
        """Goes on from `earlier` where it was stopped short, and returns it as it is where it came to its end."""
        engine = _SiteEngine(store, Queued(self.model, self.purse, request.limits), self.settings)
        engine.site = self.site
        if earlier and status_of(earlier) in ("passed", "unverified", "failed"):
            return earlier
        if earlier and (earlier.started.model, earlier.started.price) == (self.model.name, self.model.price):
            run = await engine.resume(earlier.id, _raise_to(request, earlier))
        else:
            run = await engine.build(request, work)
        self._heed(run)
        return run

    def _heed(self, run: Run) -> None:
        assert run.finished
        self._errors = self._errors + 1 if run.finished.status == "error" else 0
        if run.finished.status == "cancelled":
            self.stop = Stop("cancelled", "It was cancelled.")
        elif self._errors >= _MOST_ERRORS_IN_A_ROW:
            self.stop = self.stop or Stop("error", f"{self._errors} runs in a row broke down. {run.finished.reason}")


def status_of(run: Run) -> Status:
    return run.finished.status if run.finished else "cancelled"


def _raise_to(request: Request, earlier: Run) -> Spend:
    """What brings a stopped run's limits up to those asked for now."""
    now, then = request.limits, earlier.limits
    return Spend(
        tokens=max(0, now.tokens - then.tokens),
        seconds=max(0, now.seconds - then.seconds),
        usd=max(0, (now.usd or 0) - (then.usd or 0)),
    )
