"""The one door to a model. Each call is reserved at its worst case before it is made, and settled after."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import TypeVar

from cosaving.budget import ledger, tokens
from cosaving.budget.limits import PeriodLimits
from cosaving.budget.prices import Price, Usage
from cosaving.errors import CosavingError
from cosaving.events import Message, Noted, Reserved, Role, Settled, Streamed
from cosaving.memory.recorder import Recorder
from cosaving.models.arrival import Arrival
from cosaving.models.billing import Attempt, priced
from cosaving.models.interface import Adjust, Broken, Busy, Call, Model, Refused
from cosaving.models.quirks import Quirks

LONGEST_REPLY = 16_384
SHORTEST_REPLY = 32
LARGEST_PROMPT = 128_000
_TEMPLATE_TOKENS, _MESSAGE_TOKENS = 40, 8  # What a chat template adds.
_LONGEST_WAIT = 120
_RETRIES = {Adjust: 6, Busy: 4, Broken: 1}
_Result = TypeVar("_Result")


class Door:
    def __init__(self, model: Model, recorder: Recorder, periods: PeriodLimits, redact: Callable[[str], str]) -> None:
        self.model, self._recorder, self._periods, self._redact = model, recorder, periods, redact
        self._run, self._store = recorder.run, recorder.store
        self._server = f"{model.endpoint} {model.name}"
        self.quirks = self._recall().recalled(model.effort)
        self._window: int | None = None
        """As a refusal in this run gave it. One that is only remembered guides planning, and stops no call."""
        self._turn = asyncio.Lock()  # A settlement belongs to the reservation before it.
        self._paid_for = {
            (call.reserved.messages, call.reserved.seed): call.settled
            for call in self._run.calls
            if call.settled and call.settled.is_whole
        }
        self._unused = {(call.reserved.messages, call.reserved.seed) for call in self._run.open_calls}

    async def ask(
        self,
        role: Role,
        messages: Sequence[Message],
        most: int = LONGEST_REPLY,
        temperature: float | None = None,
        seed: int | None = None,
    ) -> Settled:
        """The reply, whole or not. One that was paid for just before an interruption is not bought again."""
        sent = tuple(message.but(content=_as_text(self._redact(message.content))) for message in messages)
        if (sent, seed) in self._unused and (paid_for := self._paid_for.pop((sent, seed), None)):
            return paid_for
        await self.model.prepare()
        return await self._retrying(lambda: self._attempt(role, Call(sent, most, temperature, seed)))

    async def embed(self, name: str, price: Price | None, texts: Sequence[str]) -> list[list[float]]:
        async def attempt() -> list[list[float]]:
            sent = [_as_text(self._redact(text)) for text in texts]
            usage = self._reserve("embedder", Call((), 0), sum(tokens.at_most(text) + 2 for text in sent), 0, price)
            try:
                vectors, billed = await self.model.embed(name, sent)
                usage = priced(billed, price) if billed else usage
            except (Refused, Busy, Adjust):
                usage = Usage()
                raise
            finally:
                self._recorder.emit(Settled(usage=usage, finish="stop" if usage.tokens else "refused"))
            return vectors

        return await self._retrying(attempt)

    async def _retrying(self, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
        tries = dict.fromkeys(_RETRIES, 0)
        while True:
            try:
                async with self._turn:
                    return await attempt()
            except (Adjust, Busy, Broken) as failure:
                tries[type(failure)] += 1
                if isinstance(failure, Adjust):
                    is_news = failure.quirks != self.quirks.but(window=self._window)
                    self._window = failure.quirks.window
                    self._learn(failure.quirks.but(window=self._window or self.quirks.window))
                    if failure.is_final or not is_news or tries[Adjust] > _RETRIES[Adjust]:
                        raise
                elif tries[type(failure)] > _RETRIES[type(failure)]:
                    raise Refused(f"{failure} Trying again did not help. Try later, or choose another model.") from None
                elif isinstance(failure, Busy):
                    await self._wait(failure, 0.5 * 2 ** tries[Busy] if failure.wait is None else failure.wait)
                else:
                    self._recorder.emit(Noted(text=f"{failure} Trying again."))

    async def _wait(self, busy: Busy, seconds: float) -> None:
        if seconds > min(_LONGEST_WAIT, self._recorder.left.seconds):
            raise Refused(f"{busy} It needs a wait of {seconds:,.0f} s, which is too long for this run. Try later.")
        self._recorder.emit(Noted(text=f"{busy} Waiting {seconds:.0f} s."))
        await asyncio.sleep(seconds)

    async def _attempt(self, role: Role, call: Call) -> Settled:
        bound, prompt = await self._prompt_tokens(call.messages)
        least = max(SHORTEST_REPLY, self.quirks.thinking + 1)
        most = min(
            max(call.limit, 2 * self.quirks.thinking), self.quirks.longest_reply or 10**9, self._room(call, prompt)
        )
        price = self.model.price and self.model.price.times(self.quirks.markup)
        worst = self._reserve(role, Call(call.messages, most, seed=call.seed), prompt, min(least, most), price)
        arrival, finish, was_lost = Arrival(), "cancelled", True
        attempt = Attempt(self.model, self.quirks, call, bound, worst, arrival)
        try:
            finish = await self._listen(Call(call.messages, worst.reply, call.temperature, call.seed), arrival)
            was_lost = False
        except CosavingError as failure:
            finish = "broken" if arrival.chunks or isinstance(failure, Broken) else "refused"
            if not arrival.text:
                raise
        finally:
            if was_lost and arrival.text and arrival.has_ended:  # Only its bill was lost.
                finish = _finish_of(arrival, worst.reply)
            settled = Settled(usage=attempt.bill(finish, was_lost), text=arrival.text, finish=finish)
            self._recorder.emit(settled)
        self._learn(attempt.lessons(settled))
        attempt.vet(settled)
        return settled

    async def _listen(self, call: Call, arrival: Arrival) -> str:
        prompt, shown_at = sum(tokens.estimate(message.content) for message in call.messages), 0.0
        async with aclosing(self.model.stream(call, self.quirks.but(window=self._window))) as stream:
            async for chunk in stream:
                arrival.add(chunk)
                if arrival.has_passed(call.limit, strictly=self.quirks.ignores_limit or not self.model.obeys_limit):
                    return "overrun"
                if arrival.is_looping:
                    return "repeating"
                if time.monotonic() - shown_at > 0.1:
                    so_far = Usage(prompt=prompt, reply=min(arrival.count("likely"), call.limit), estimated=True)
                    self._recorder.emit(Streamed(usage=priced(so_far, self.model.price)))
                    shown_at = time.monotonic()
        if not arrival.has_ended:
            raise Broken(f"The reply from {self.model.endpoint or self.model.name} broke off.")
        return _finish_of(arrival, call.limit)

    async def _prompt_tokens(self, messages: Sequence[Message]) -> tuple[int, int]:
        """Our own bound, and that bound as this server's earlier bills correct it."""
        counted = await self.model.count(messages)
        framing = _TEMPLATE_TOKENS + _MESSAGE_TOKENS * len(messages)
        bound = counted or framing + sum(tokens.at_most(message.content) for message in messages)
        return bound, self.quirks.calibrated(bound, framing + sum(tokens.size(message.content) for message in messages))

    def _room(self, call: Call, prompt: int) -> int:
        """How long a reply the context has room for."""
        likely = sum(tokens.estimate(message.content) for message in call.messages)
        if likely > LARGEST_PROMPT:
            raise Refused(f"The prompt has about {likely:,} tokens, and the most is {LARGEST_PROMPT:,}. Ask for less.")
        if self.model.flat_until and prompt > self.model.flat_until:
            raise Refused(
                f"The prompt may have {prompt:,} tokens, and {self.model.name} costs more above "
                f"{self.model.flat_until:,}. Ask for less, or give the higher price with --price INPUT,OUTPUT."
            )
        if not (window := self._window):
            return 10**9
        room = window - prompt if window - prompt >= SHORTEST_REPLY else window - likely
        if room < SHORTEST_REPLY:
            raise Refused(
                f"The prompt of about {likely:,} tokens does not fit the model's context of {window:,}. "
                "Raise the server's context size, shorten the requirement, or choose a model with a larger one."
            )
        return room

    def _reserve(self, role: Role, call: Call, prompt: int, least: int, price: Price | None) -> Usage:
        # Other windows and terminals share the daily and monthly limits.
        with self._store.durably(), self._store.transaction():
            worst = ledger.reserve(self._recorder.left, price, prompt, least, call.limit)
            for name, left in self._store.left_of(self._periods).items():
                worst = ledger.reserve(left, price, prompt, least, worst.reply, f"The {name} limit")
            reserved = self._recorder.record(
                Reserved(role=role, messages=tuple(call.messages), seed=call.seed, usage=worst)
            )
        self._recorder.announce(reserved)
        return worst

    def _recall(self) -> Quirks:
        known = json.loads(self._store.fact("quirks", self._server) or "{}")
        return Quirks(**{name: known[name] for name in Quirks.model_fields if name in known})

    def _learn(self, quirks: Quirks) -> None:
        if quirks != self.quirks:
            self.quirks = quirks.but(learned_at=time.time())
            self._store.keep_fact("quirks", self._server, self.quirks.model_dump_json())


def _finish_of(arrival: Arrival, limit: int) -> str:
    """A server that gives no reason may still show by its count that the reply was cut."""
    is_full = arrival.usage and arrival.usage.reply >= limit
    return "length" if arrival.finish == "unknown" and is_full else str(arrival.finish)


def _as_text(content: str) -> str:
    """Bytes that are not UTF-8 cannot be sent."""
    return content.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
