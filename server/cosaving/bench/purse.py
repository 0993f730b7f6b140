"""One budget for many runs. The door sees it as one more limit beside the daily and the monthly one."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cosaving.budget import ledger, tokens
from cosaving.budget.limits import Amount, Limits, PeriodLimits, Spend, Tokens
from cosaving.budget.prices import Usage
from cosaving.data import Data
from cosaving.errors import UsageError
from cosaving.events import Event, Message, Reserved, Settled
from cosaving.memory.store import Store
from cosaving.models.door import LONGEST_REPLY
from cosaving.models.interface import Call, Chunk, Model
from cosaving.models.quirks import Quirks
from cosaving.run import Run
from cosaving.settings import Settings

DEFAULT_TOTAL_TOKENS, DEFAULT_TOTAL_USD = 2_000_000, 5.0
_FRAMING_TOKENS = 200


class Total(Data):
    total_tokens: Tokens = DEFAULT_TOTAL_TOKENS
    total_cost: Amount | None = None

    def enforceable(self, model: Model, settings: Settings) -> "Total":
        if model.price:
            return self.but(total_cost=self.total_cost or DEFAULT_TOTAL_USD)
        if self.total_cost or settings.max_cost or settings.daily_cost or settings.monthly_cost:
            raise UsageError(
                f"The price of {model.name} is unknown, so a limit in money could not be kept. "
                "Give --price INPUT,OUTPUT in dollars per million tokens, or limit tokens instead."
            )
        return self


class Purse:
    """`books` are the stores that get every charge. The first is the user's own, which has the daily limits."""

    def __init__(self, total: Total, books: Sequence[Store], periods: PeriodLimits, before: Spend) -> None:
        self.total, self.books, self._periods = total, books, periods
        self._tokens, self._usd = before.tokens, before.usd or 0.0
        self._open: dict[str, Usage] = {}
        self._settled = asyncio.Event()

    @property
    def settled(self) -> Spend:
        held = ledger.total(self._open.values(), 0, priced=True)
        usd = self._usd - (held.usd or 0) if self.total.total_cost else None
        return Spend(tokens=self._tokens - held.tokens, usd=usd)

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

    async def room_for(self, need: Spend) -> None:
        """Calls in flight hold far more than they will cost. Waiting for them beats a reply that is cut short."""
        while self._open and self.short_of(need):
            self._settled.clear()
            await self._settled.wait()

    def charge(self, run: str, event: Reserved | Settled) -> None:
        held = self._open.pop(run, Usage()) if isinstance(event, Settled) else Usage()
        self._tokens += event.usage.tokens - held.tokens
        self._usd += (event.usage.usd or 0) - (held.usd or 0)
        if isinstance(event, Reserved):
            self._open[run] = event.usage
        else:
            self._settled.set()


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


class Queued(Model):
    """A model whose calls wait until the purse has room for them."""

    def __init__(self, model: Model, purse: Purse, limits: Limits) -> None:
        self._model, self._purse, self._limits = model, purse, limits
        self.name, self.endpoint, self.price = model.name, model.endpoint, model.price
        self.obeys_limit, self.bills_unseen = model.obeys_limit, model.bills_unseen
        self.flat_until, self.effort = model.flat_until, model.effort

    async def count(self, messages: Sequence[Message]) -> int | None:
        """The door's last wait before it reserves, so no other run can take the room in between."""
        counted = await self._model.count(messages)
        prompt = _FRAMING_TOKENS + (counted or sum(tokens.at_most(message.content) for message in messages))
        reply = max(0, min(LONGEST_REPLY, self._limits.tokens - prompt))
        usd = self.price.at_most(prompt, reply) if self.price else 0
        await self._purse.room_for(Spend(tokens=prompt + reply, usd=min(usd, self._limits.usd or usd)))
        return counted

    def stream(self, call: Call, quirks: Quirks) -> AsyncGenerator[Chunk, None]:
        return self._model.stream(call, quirks)

    async def embed(self, name: str, texts: Sequence[str]) -> tuple[list[list[float]], Usage | None]:
        return await self._model.embed(name, texts)
