"""What a call cost, and what its bill shows of the server."""

from dataclasses import dataclass

from cosaving.budget import tokens
from cosaving.budget.ledger import OutOfBudget
from cosaving.budget.prices import Price, Usage
from cosaving.events import Settled
from cosaving.models.arrival import Arrival
from cosaving.models.interface import Call, Model, Refused
from cosaving.models.quirks import Quirks

_SMALLEST_WINDOW = 1000


@dataclass(frozen=True)
class Attempt:
    model: Model
    quirks: Quirks
    call: Call
    bound: int
    """Our own bound on the prompt, before the quirks correct it."""
    worst: Usage
    arrival: Arrival

    def bill(self, finish: str, was_lost: bool) -> Usage:
        """The server's count where its last word arrived, and otherwise a bound from above."""
        model, arrival, worst = self.model, self.arrival, self.worst
        if finish == "refused":
            return Usage()
        if arrival.usage and arrival.has_ended:
            return priced(arrival.usage, model.price)
        is_local = arrival.is_local if arrival.chunks else self.quirks.is_local
        may_hide = was_lost or not arrival.has_ended or self.quirks.hides_reasoning
        if finish == "overrun" and model.obeys_limit:
            prompt = sum(tokens.estimate(message.content) for message in self.call.messages)
            seen = arrival.usage.tokens if arrival.usage else prompt + arrival.count("likely")
            reply = max(worst.reply, seen - worst.prompt)
        elif finish == "length" or (model.bills_unseen and may_hide and not is_local):
            reply = worst.reply
        else:
            reply = min(worst.reply, arrival.count("most"))
        price = model.price and model.price.times(self.quirks.markup)
        return worst.but(reply=reply, usd=price.at_most(worst.prompt, reply) if price else None)

    def lessons(self, settled: Settled) -> Quirks:
        usage, quirks, arrival = settled.usage, self.quirks, self.arrival
        if arrival.chunks:
            quirks = quirks.but(is_local=arrival.is_local)
        if not usage.estimated:
            quirks = quirks.after_prompt(self.bound, usage.prompt)
            if settled.is_whole:
                quirks = quirks.but(thinking=min(quirks.thinking, usage.reply))
            if usage.reasoning or usage.reply > 2 * arrival.count("most") + 32:
                quirks = quirks.but(hides_reasoning=True)
            if usage.tokens > (quirks.window or usage.tokens):
                quirks = quirks.but(window=None)
            if usage.usd and self.model.price and (listed := self.model.price.at_most(usage.prompt, usage.reply)):
                quirks = quirks.but(markup=max(quirks.markup, round(usage.usd / listed, 6)))
        if settled.finish == "overrun" or usage.reply > self.worst.reply:
            quirks = quirks.but(ignores_limit=True)
        if _is_all_reasoning(settled):
            quirks = quirks.but(thinking=usage.reply)
        return quirks.but(window=arrival.window or quirks.window)

    def vet(self, settled: Settled) -> None:
        """Stops the run where going on would pay twice for the same fault, or trust a reply to half a prompt."""
        usage, window = settled.usage, self.arrival.window
        remedy = "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the requirement."
        if not usage.estimated and self._was_cut(usage.prompt):
            raise Refused(
                f"The server read only {usage.prompt:,} tokens of the prompt, so the reply is not used. {remedy}"
            )
        if window and settled.is_whole and not usage.estimated and usage.tokens > window + 1:
            raise Refused(
                f"The prompt and its reply passed the server's context of {window:,} tokens, so the model lost part "
                f"of the prompt, and the reply is not used. {remedy}"
            )
        if _is_all_reasoning(settled):
            raise OutOfBudget(
                f"The model spent all {usage.reply:,} tokens of its reply on reasoning. "
                "Give it a larger budget, or set a lower reasoning_effort."
            )
        if settled.finish.startswith("content_filter"):
            raise Refused("The provider's content filter stopped the reply. Reword the requirement.")

    def _was_cut(self, read: int) -> bool:
        texts, window = [message.content for message in self.call.messages], self.arrival.window
        if window and self.bound >= window:
            # Ollama fills the window, or half of it, or leaves out whole messages.
            return read >= window - 1 or read < 0.75 * sum(map(tokens.estimate, texts))
        # A count below any window in use is more likely one that leaves out cached tokens.
        return _SMALLEST_WINDOW <= read < 0.9 * sum(map(tokens.at_least, texts))


def priced(usage: Usage, price: Price | None) -> Usage:
    return usage.but(usd=price.of(usage)) if price and usage.usd is None else usage


def _is_all_reasoning(settled: Settled) -> bool:
    text = settled.text.strip()
    return settled.finish == "length" and (not text or (text.startswith("<think>") and "</think>" not in text))
