"""The one door to a model. Each call is reserved at its worst case before it is made, and settled after."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import TypeVar

from cosaving.budget import ledger, tokens
from cosaving.budget.limits import PeriodLimits
from cosaving.budget.prices import LARGEST_PROMPT, Price, Usage
from cosaving.errors import CosavingError
from cosaving.events import Message, Noted, Reserved, Role, Settled, Streamed
from cosaving.memory.recorder import Recorder
from cosaving.models.arrival import Arrival
from cosaving.models.interface import Adjust, Broken, Busy, Call, Model, Refused
from cosaving.models.quirks import Quirks

LONGEST_REPLY = 16_384
SHORTEST_REPLY = 32
_TEMPLATE_TOKENS, _MESSAGE_TOKENS = 40, 8  # What a chat template adds.
_LONGEST_WAIT = 120
_RETRIES = {Adjust: 6, Busy: 4, Broken: 1}
_SMALLEST_WINDOW = 1000
_Result = TypeVar("_Result")


class Door:
    def __init__(self, model: Model, recorder: Recorder, periods: PeriodLimits, redact: Callable[[str], str]) -> None:
        self.model, self._recorder, self._periods, self._redact = model, recorder, periods, redact
        self._run, self._store = recorder.run, recorder.store
        self._server = f"{model.endpoint} {model.name}"
        self.quirks = Quirks.model_validate_json(self._store.fact("quirks", self._server) or "{}")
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
                usage = _priced(billed, price) if billed else usage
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
                return await attempt()
            except (Adjust, Busy, Broken) as failure:
                tries[type(failure)] += 1
                if isinstance(failure, Adjust):
                    if failure.quirks == self.quirks or tries[Adjust] > _RETRIES[Adjust]:
                        raise
                    self._learn(failure.quirks)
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
        worst = self._reserve(
            role, Call(call.messages, most, seed=call.seed), prompt, min(least, most), self.model.price
        )
        arrival, finish = Arrival(), "cancelled"
        try:
            finish = await self._listen(Call(call.messages, worst.reply, call.temperature, call.seed), arrival)
        except CosavingError as failure:
            finish = "broken" if arrival.chunks or isinstance(failure, Broken) else "refused"
            if not arrival.text:
                raise
        finally:
            settled = Settled(usage=self._bill(arrival, finish, worst), text=arrival.text, finish=finish)
            self._recorder.emit(settled)
        self._inspect(settled, call, bound, worst)
        return settled

    async def _listen(self, call: Call, arrival: Arrival) -> str:
        prompt, shown_at = sum(tokens.estimate(message.content) for message in call.messages), 0.0
        async with aclosing(self.model.stream(call, self.quirks)) as stream:
            async for chunk in stream:
                arrival.add(chunk)
                if arrival.has_passed(call.limit, strictly=self.quirks.ignores_limit or not self.model.obeys_limit):
                    return "overrun"
                if arrival.is_looping:
                    return "repeating"
                if time.monotonic() - shown_at > 0.1:
                    so_far = Usage(prompt=prompt, reply=min(arrival.count("likely"), call.limit), estimated=True)
                    self._recorder.emit(Streamed(usage=_priced(so_far, self.model.price)))
                    shown_at = time.monotonic()
        if arrival.finish in (None, "error"):
            raise Broken(f"The reply from {self.model.endpoint or self.model.name} broke off.")
        return arrival.finish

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
        if not (window := self.quirks.window):
            return 10**9
        room = window - prompt if window - prompt >= SHORTEST_REPLY else window - likely
        if room < SHORTEST_REPLY:
            self._learn(self.quirks.but(window=None))  # The user is about to raise it.
            raise Refused(
                f"The prompt of about {likely:,} tokens does not fit the model's context of {window:,}. "
                "Raise the server's context size, shorten the requirement, or choose a model with a larger one."
            )
        return room

    def _reserve(self, role: Role, call: Call, prompt: int, least: int, price: Price | None) -> Usage:
        with self._store.transaction():  # Other windows and terminals share the daily and monthly limits.
            worst = ledger.reserve(self._recorder.left, price, prompt, least, call.limit)
            for name, left in self._store.left_of(self._periods).items():
                worst = ledger.reserve(left, price, prompt, least, worst.reply, f"The {name} limit")
            reserved = self._recorder.record(
                Reserved(role=role, messages=tuple(call.messages), seed=call.seed, usage=worst)
            )
        self._recorder.announce(reserved)
        return worst

    def _bill(self, arrival: Arrival, finish: str, worst: Usage) -> Usage:
        if finish == "refused":
            return Usage()
        ended = arrival.finish not in (None, "error")
        if arrival.usage and ended:
            return _priced(arrival.usage, self.model.price)
        if finish == "overrun" and self.model.obeys_limit:
            reply = max(worst.reply, arrival.usage.reply if arrival.usage else arrival.count("likely"))
        elif finish == "length" or (self.model.bills_unseen and not ended):
            reply = worst.reply
        else:
            reply = min(worst.reply, arrival.count("most"))
        usd = self.model.price.at_most(worst.prompt, reply) if self.model.price else None
        return worst.but(reply=reply, usd=usd)

    def _inspect(self, settled: Settled, call: Call, bound: int, worst: Usage) -> None:
        """Learns from the bill, and stops where going on would pay twice for the same fault."""
        usage, quirks = settled.usage, self.quirks
        if not usage.estimated:
            quirks = quirks.after_prompt(bound, usage.prompt)
            quirks = quirks.but(thinking=min(quirks.thinking, usage.reply)) if settled.is_whole else quirks
        if settled.finish == "overrun" or usage.reply > worst.reply:
            quirks = quirks.but(ignores_limit=True)
        thought_only = settled.finish == "length" and not settled.text.strip()
        self._learn(quirks.but(thinking=usage.reply) if thought_only else quirks)
        if thought_only:
            raise ledger.OutOfBudget(
                f"The model spent all {usage.reply:,} tokens of its reply on reasoning. "
                "Give it a larger budget, or set a lower reasoning_effort."
            )
        sent = sum(tokens.at_least(message.content) for message in call.messages)
        if not usage.estimated and _SMALLEST_WINDOW <= usage.prompt < sent * 0.9:
            raise Refused(
                f"The server read only {usage.prompt:,} tokens of a prompt of more than {sent:,}, so the reply is not "
                "used. Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the requirement."
            )
        if settled.finish == "content_filter":
            raise Refused("The provider's content filter stopped the reply. Reword the requirement.")

    def _learn(self, quirks: Quirks) -> None:
        if quirks != self.quirks:
            self.quirks = quirks
            self._store.keep_fact("quirks", self._server, quirks.model_dump_json())


def _priced(usage: Usage, price: Price | None) -> Usage:
    return usage.but(usd=price.of(usage)) if price and usage.usd is None else usage


def _as_text(content: str) -> str:
    """Bytes that are not UTF-8 cannot be sent."""
    return content.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
