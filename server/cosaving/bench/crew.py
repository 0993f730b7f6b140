"""Many runs of the engine at once, on one event loop, under one purse. Batches and benchmarks both stand on this."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cosaving.agents.job import Job
from cosaving.bench.purse import Purse, Queue
from cosaving.bench.sites import Site, SiteChecker
from cosaving.budget import tokens
from cosaving.budget.limits import Spend
from cosaving.checks.checker import Checker
from cosaving.engine import Engine, Work
from cosaving.errors import CosavingError
from cosaving.events import Message, Request, Role, Settled, Status
from cosaving.memory.recorder import Recorder
from cosaving.memory.store import Store
from cosaving.models.door import LONGEST_REPLY, Door
from cosaving.models.interface import Model
from cosaving.run import Run
from cosaving.settings import Settings
from cosaving.workspace.snapshot import Workspace

_MOST_ERRORS_IN_A_ROW = 3
_FRAMING_TOKENS = 200
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Stop:
    """Why the rest was not started."""

    status: Status
    reason: str


class Crew:
    def __init__(self, model: Model, settings: Settings, purse: Purse, site: Site, jobs: int) -> None:
        self.model, self.settings, self.purse, self.site = model, settings, purse, site
        self.calls = Queue(purse)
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
        engine = _CrewEngine(store, self)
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


class _CrewEngine(Engine):
    """Its calls take turns at the purse, and its checks run on the site."""

    def __init__(self, store: Store, crew: Crew) -> None:
        super().__init__(store, crew.model, crew.settings)
        self._crew = crew

    def new_job(self, recorder: Recorder, door: Door, workspace: Workspace, checker: Checker) -> Job:
        checker = SiteChecker(checker, workspace, recorder.run.request, self._crew.site)
        return super().new_job(recorder, _QueuedDoor(self._crew, recorder, workspace), workspace, checker)


class _QueuedDoor(Door):
    def __init__(self, crew: Crew, recorder: Recorder, workspace: Workspace) -> None:
        super().__init__(crew.model, recorder, crew.settings, workspace.redact)
        self._queue, self._limits = crew.calls, recorder.run.limits

    async def ask(
        self,
        role: Role,
        messages: Sequence[Message],
        most: int = LONGEST_REPLY,
        temperature: float | None = None,
        seed: int | None = None,
    ) -> Settled:
        prompt = _FRAMING_TOKENS + sum(tokens.at_most(message.content) for message in messages)
        reply = max(0, min(LONGEST_REPLY, self._limits.tokens - prompt))
        usd = self.model.price.at_most(prompt, reply) if self.model.price else 0
        async with self._queue.turn(Spend(tokens=prompt + reply, usd=min(usd, self._limits.usd or usd))):
            return await super().ask(role, messages, most, temperature, seed)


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
