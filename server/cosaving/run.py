"""A run as its events tell it: the graph of states and moves, the calls, the bill and the proposal."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Self

from cosaving import events
from cosaving.budget import ledger
from cosaving.budget.limits import Spend
from cosaving.budget.prices import Usage
from cosaving.data import Changes

Fate = Literal["none", "kept", "applied", "rejected", "undone"]


@dataclass
class Exchange:
    """One call."""

    reserved: events.Reserved
    settled: events.Settled | None = None

    @property
    def usage(self) -> Usage:
        return (self.settled or self.reserved).usage


@dataclass
class Step:
    """A move with the decision and the calls that led to it."""

    moved: events.Moved
    ranked: events.Ranked | None
    calls: list[Exchange]
    spent: Spend

    @property
    def has_programmer(self) -> bool:
        return any(call.reserved.role == "programmer" for call in self.calls)


@dataclass
class Run:
    started: events.Started
    states: list[events.State] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    calls: list[Exchange] = field(default_factory=list)
    open_calls: list[Exchange] = field(default_factory=list)
    """The calls made since the last move."""
    ranked: events.Ranked | None = None
    """The decision made since the last move."""
    reference: events.Reference | None = None
    notes: list[str] = field(default_factory=list)
    finished: events.Finished | None = None
    accepted: list[events.Accepted] = field(default_factory=list)
    rejected: set[str] = field(default_factory=set)
    undone: bool = False
    streamed: Usage | None = None
    seconds: float = 0.0
    resumed_after: int = 0
    """How many steps it had made when it was last resumed."""
    length: int = 1
    """How many of its events are stored."""

    def __post_init__(self) -> None:
        self.id = self.started.run
        self.request = self.started.request
        self.limits, self.seconds = self.request.limits, self.started.seconds
        self.before = dict(self.started.before)
        self.states.append(events.State(key="start", changes=self.started.start))

    @classmethod
    def of(cls, history: Iterable[events.Event]) -> Self:
        started, *rest = history
        assert isinstance(started, events.Started)
        run = cls(started)
        for event in rest:
            run.absorb(event)
        return run

    def absorb(self, event: events.Event) -> None:
        self.seconds = max(self.seconds, event.seconds)
        self.streamed = event.usage if isinstance(event, events.Streamed) else None
        self.length += not isinstance(event, events.Streamed)
        match event:
            case events.Resumed():
                self.limits, self.finished, self.resumed_after = event.limits, None, len(self.steps)
            case events.Referred():
                self.reference = event.reference
            case events.Ranked():
                self.ranked = event
            case events.Reserved():
                self.calls.append(Exchange(event))
                self.open_calls.append(self.calls[-1])
            case events.Settled():
                self.calls[-1].settled = event
            case events.Noted():
                self.notes.append(event.text)
            case events.Moved():
                since = self.steps[-1].moved.seconds if self.steps else 0.0
                spent = self._total((call.usage for call in self.open_calls), event.seconds - since)
                self.steps.append(Step(event, self.ranked, self.open_calls, spent))
                self.states += [event.state] if event.state else []
                self.before = {**event.before, **self.before}
                self.open_calls, self.ranked = [], None
            case events.Checked():
                self.states[event.state] = self.states[event.state].but(report=event.report)
            case events.Finished():
                self.finished = event
            case events.Accepted():
                self.accepted.append(event)
                self.undone = False
            case events.Rejected():
                self.rejected.update(event.paths)
            case events.Undone():
                self.accepted.clear()
                self.undone = True

    def _total(self, usages: Iterable[Usage], seconds: float) -> Spend:
        return ledger.total(usages, seconds, priced=self.started.price is not None)

    @property
    def spent(self) -> Spend:
        """The bill. A call that is not settled counts at its worst case."""
        return self._total((call.usage for call in self.calls), self.seconds)

    @property
    def spent_live(self) -> Spend:
        """For gauges: the call in flight counts at what has arrived of it."""
        if self.finished or not self.calls or self.calls[-1].settled:
            return self.spent
        return self._total([*(call.usage for call in self.calls[:-1]), self.streamed or Usage()], self.seconds)

    @property
    def served(self) -> list[Exchange]:
        """The calls that the server did not turn away."""
        return [call for call in self.calls if not call.settled or call.settled.finish != "refused"]

    @property
    def path(self) -> list[int]:
        """The states in the order visited. Each step along it is an edge of equation 1."""
        return [0, *(step.moved.target for step in self.steps if step.moved.target is not None)]

    @property
    def strongest(self) -> int:
        """The earliest of the states that did best in the checks, or 0 if none was reached."""
        return max(range(1, len(self.states)), key=lambda n: self.states[n].report.merit, default=0)

    @property
    def best(self) -> events.State:
        return self.states[self.finished.best if self.finished else self.strongest]

    @property
    def recalled(self) -> bool:
        return [step.moved.move for step in self.steps] == ["recall"]

    @property
    def base(self) -> Changes:
        """The text that the proposal is a change to, which moves on as parts of it are accepted."""
        return {**self.before, **{path: text for done in self.accepted for path, text in done.proposed.items()}}

    @property
    def pending(self) -> Changes:
        """The part of the proposal that is neither accepted nor rejected."""
        if self.undone or self.best is self.states[0]:
            return {}
        wanted = {**self.before, **self.best.changes}
        return {
            path: wanted[path] for path, text in self.base.items() if wanted[path] != text and path not in self.rejected
        }

    @property
    def fate(self) -> Fate:
        if self.undone:
            return "undone"
        if self.pending:
            return "kept"
        return "applied" if self.accepted else "rejected" if self.rejected else "none"

    @property
    def disowned(self) -> bool:
        """The user turned down some of it, so none of it is reused."""
        return self.undone or bool(self.rejected)
