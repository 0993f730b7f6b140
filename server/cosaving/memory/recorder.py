"""Stamps a run's events, stores them, and tells whoever is watching."""

import time
from collections.abc import Callable
from typing import TypeVar

from cosaving.budget.limits import Spend
from cosaving.events import Event, Streamed
from cosaving.memory.store import Store
from cosaving.run import Run

Listener = Callable[[Run, Event], None]
"""Gets each event after the run has absorbed it."""
_Event = TypeVar("_Event", bound=Event)


class Recorder:
    def __init__(self, run: Run, store: Store, listen: Listener | None = None) -> None:
        self.run, self.store = run, store
        self.listeners = [listen] if listen else []
        self._zero = time.monotonic() - run.seconds

    @property
    def spent(self) -> Spend:
        return self.run.spent.but(seconds=time.monotonic() - self._zero)

    @property
    def left(self) -> Spend:
        return self.run.limits.left(self.spent)

    def emit(self, event: Event) -> None:
        self.announce(self.record(event))

    def record(self, event: _Event) -> _Event:
        seconds = self.run.seconds if self.run.finished else time.monotonic() - self._zero
        stamped: _Event = event.but(at=time.time(), seconds=seconds)  # type: ignore[assignment]
        self.run.absorb(stamped)
        if not isinstance(stamped, Streamed):
            self.store.append(self.run, stamped)
        return stamped

    def announce(self, event: Event) -> None:
        for listen in self.listeners:
            listen(self.run, event)
