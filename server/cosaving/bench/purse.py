"""One budget for many runs. The door sees it as one more limit beside the daily and the monthly one."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

from cosaving.budget import ledger
from cosaving.budget.limits import Amount, PeriodLimits, Spend, Tokens
from cosaving.budget.prices import Usage
from cosaving.data import Data
from cosaving.events import Event, Reserved, Settled
from cosaving.memory.store import Store
from cosaving.models.interface import Model
from cosaving.run import Run
from cosaving.settings import Settings

DEFAULT_TOTAL_TOKENS, DEFAULT_TOTAL_USD = 2_000_000, 5.0


class Total(Data):
    total_tokens: Tokens = DEFAULT_TOTAL_TOKENS
    total_cost: Amount | None = None

    def enforceable(self, model: Model, settings: Settings) -> "Total":
        settings.limits.enforceable(
            model.name, model.price, self.total_cost, settings.daily_cost, settings.monthly_cost
        )
        return self.but(total_cost=self.total_cost or DEFAULT_TOTAL_USD) if model.price else self


class Purse:
    """`books` are the stores that get every charge. The first is the user's own, which has the daily limits."""

    def __init__(self, total: Total, books: Sequence[Store], periods: PeriodLimits, before: Spend) -> None:
        self.total, self.books, self._periods = total, books, periods
        self._tokens, self._usd = before.tokens, before.usd or 0.0
        self._open: dict[str, Usage] = {}

    @property
    def held(self) -> Spend:
        """The worst case of the calls in flight."""
        return ledger.total(self._open.values(), 0, priced=True)

    @property
    def settled(self) -> Spend:
        usd = self._usd - (self.held.usd or 0) if self.total.total_cost else None
        return Spend(tokens=self._tokens - self.held.tokens, usd=usd)

    def left(self) -> dict[str, Spend]:
        usd = self.total.total_cost and self.total.total_cost - self._usd
        total = Spend(tokens=self.total.total_tokens - self._tokens, usd=usd)
        return {**self.books[0].left_of(self._periods), "total": total}

    def short_of(self, need: Spend) -> str | None:
        """The name of a limit that has less than this left."""
        for name, left in self.left().items():
            if left.tokens < need.tokens or (left.usd is not None and left.usd < (need.usd or 0)):
                return name
        return None

    def charge(self, run: str, event: Reserved | Settled) -> None:
        held = self._open.pop(run, Usage()) if isinstance(event, Settled) else Usage()
        self._tokens += event.usage.tokens - held.tokens
        self._usd += (event.usage.usd or 0) - (held.usd or 0)
        if isinstance(event, Reserved):
            self._open[run] = event.usage


class Queue:
    """Calls and runs cost far less than their worst case. Waiting for those ahead beats being cut short by them."""

    def __init__(self, purse: Purse) -> None:
        self._purse = purse
        self._ahead: list[Spend] = []
        self._moved = asyncio.Event()

    @asynccontextmanager
    async def turn(self, worst: Spend) -> AsyncIterator[str | None]:
        """Gives the name of a limit that does not cover `worst` even with nobody ahead, if there is one."""
        while (limit := self._short_of(worst)) and self._ahead:
            self._moved.clear()
            await self._moved.wait()
        self._ahead.append(worst)
        try:
            yield limit
        finally:
            self._ahead.remove(worst)
            self._moved.set()

    def _short_of(self, worst: Spend) -> str | None:
        held = self._purse.held  # This much of what those ahead may need is taken off already.
        tokens = max(0, sum(each.tokens for each in self._ahead) - held.tokens)
        usd = max(0, sum(each.usd or 0 for each in self._ahead) - (held.usd or 0))
        return self._purse.short_of(Spend(tokens=worst.tokens + tokens, usd=(worst.usd or 0) + usd))


class Charged(Store):
    """A store whose runs draw on a purse. It is the user's own for a batch, and a contestant's for a benchmark."""

    def __init__(self, home: Path, purse: Purse) -> None:
        super().__init__(home)
        self._purse = purse
        self._others = [book for book in purse.books if book.home != home]

    def left_of(self, limits: PeriodLimits) -> dict[str, Spend]:
        return self._purse.left()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes in the books, so that no other terminal spends what a call has just found to be left."""
        with ExitStack() as stack:
            for book in self._others:
                stack.enter_context(book.transaction())
            with super().transaction():
                yield

    def append(self, run: Run, event: Event) -> None:
        if isinstance(event, Reserved | Settled):
            self._purse.charge(run.id, event)
            for book in self._others:
                book.charge(run, event)
        super().append(run, event)

    def fact(self, topic: str, name: str) -> str | None:
        """What one run finds out about the server's ways keeps the next within its budget too."""
        return self._others[-1].fact(topic, name) if self._others and topic == "quirks" else super().fact(topic, name)

    def keep_fact(self, topic: str, name: str, value: str) -> None:
        keeper = self._others[-1].keep_fact if self._others and topic == "quirks" else super().keep_fact
        keeper(topic, name, value)
