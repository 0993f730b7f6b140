"""What a run may spend, and what it has spent."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from cosaving.budget.prices import Price
from cosaving.data import Data
from cosaving.errors import UsageError


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Tokens = Annotated[int, Field(gt=0, le=10**12), BeforeValidator(_not_a_switch)]
Amount = Annotated[float, Field(gt=0, le=10**9, allow_inf_nan=False), BeforeValidator(_not_a_switch)]

DEFAULT_TOKENS = 60_000
DEFAULT_SECONDS = 900.0
DEFAULT_USD = 1.0


class Spend(Data):
    tokens: int = 0
    seconds: float = 0.0
    usd: float | None = None
    """None where the price is unknown."""
    estimated: bool = False
    """Some of it is our own bound, for want of the server's count."""

    def __str__(self) -> str:
        about = "about " if self.estimated else ""
        return f"{about}{self.tokens:,} tokens, {self.seconds:.1f} s, {dollars(self.usd)}"

    def beyond(self, left: "Spend") -> str:
        """Those of its amounts that pass what is left, in words."""
        amounts = (
            (self.tokens > left.tokens, f"{self.tokens:,} tokens"),
            (self.seconds > left.seconds, f"{self.seconds:.0f} s"),
            (left.usd is not None and (self.usd or 0) > left.usd, dollars(self.usd)),
        )
        return " and ".join(text for is_over, text in amounts if is_over)


class Limits(Data):
    tokens: Tokens = DEFAULT_TOKENS
    seconds: Amount = DEFAULT_SECONDS
    usd: Amount | None = None
    """None leaves the cap to the engine: DEFAULT_USD where the price is known."""

    def enforceable(self, model: str, price: Price | None, *other_caps: float | None) -> Self:
        """With the default cap in money where the price is known. Any such cap is refused where it is not."""
        if price:
            return self.but(usd=self.usd or DEFAULT_USD)
        if self.usd or any(other_caps):
            raise UsageError(
                f"The price of {model} is unknown, so a limit in money could not be kept. Give the price in "
                "dollars per million tokens (--price INPUT,OUTPUT, or the price setting), or limit tokens instead."
            )
        return self

    def shares(self, spent: Spend) -> dict[str, float]:
        """How much of each limit is used."""
        shares = {"tokens": spent.tokens / self.tokens, "time": spent.seconds / self.seconds}
        if self.usd is not None and spent.usd is not None:
            shares["money"] = spent.usd / self.usd
        return shares

    def left(self, spent: Spend) -> Spend:
        usd = None if self.usd is None else self.usd - (spent.usd or 0.0)
        return Spend(tokens=self.tokens - spent.tokens, seconds=self.seconds - spent.seconds, usd=usd)


class PeriodLimits(Data):
    """Limits on all of a user's runs together, by the local calendar."""

    daily_tokens: Tokens | None = None
    daily_cost: Amount | None = None
    monthly_tokens: Tokens | None = None
    monthly_cost: Amount | None = None


def dollars(usd: float | None) -> str:
    if usd is None:
        return "price unknown"
    return f"${usd:.2f}" if usd == 0 or usd >= 0.1 else f"${usd:.4f}"
