"""What tokens cost."""

from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from cosaving.data import Data

Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Usage(Data):
    """What one call is billed for. Cached reads and writes are part of `prompt`, and reasoning is part of `reply`."""

    prompt: int = 0
    reply: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    usd: float | None = None
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.prompt + self.reply


class Price(Data):
    """Dollars per million tokens. As text it is `INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]]`."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        rates = [rate.strip().removeprefix("$") for rate in value.split(",")]
        if not 2 <= len(rates) <= len(cls.model_fields):
            raise ValueError("give dollars per million tokens as INPUT,OUTPUT, such as 2.50,10")
        return dict(zip(cls.model_fields, rates, strict=False))

    def of(self, usage: Usage) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        plain = max(0, usage.prompt - usage.cache_read - usage.cache_write)
        prompt = plain * self.input + usage.cache_read * read + usage.cache_write * write
        return (prompt + usage.reply * self.output) / 1e6

    def at_most(self, prompt: int, reply: int) -> float:
        dearest_input = max(self.input, self.cache_read or 0, self.cache_write or 0)
        return (prompt * dearest_input + reply * self.output) / 1e6

    def times(self, factor: float) -> Self:
        return self.but(**{name: rate * factor for name, rate in self if rate})


FREE = Price(input=0, output=0)
_FEES = ("requests_kcount", "output_reasoning_mtok", "output_citation_mtok")


class Listing(NamedTuple):
    price: Price
    flat_until: int | None
    """The longest prompt that the price holds for."""


def listed_price(model: str, base_url: str) -> Price | None:
    return listed.price if (listed := listing(model, base_url)) else None


def listing(model: str, base_url: str) -> Listing | None:
    """The list price at that provider, or else at the model's maker, at the dearest hour of the day."""
    import genai_prices
    from genai_prices.types import TieredPrices

    name = model.removeprefix("models/")  # As Gemini lists them.
    for provider_url in (base_url, None):
        try:
            known = genai_prices.calc_price(genai_prices.Usage(), name, provider_api_url=provider_url).model
        except LookupError:
            continue
        hours = (known.get_prices(datetime.now(UTC).replace(hour=hour)) for hour in range(24))
        listed = max(hours, key=lambda prices: _base(prices.output_mtok) or 0)
        if any(getattr(listed, fee, None) for fee in _FEES):
            return None  # Four rates would not bound its bill.
        rates = {name: getattr(listed, f"{name}_mtok", None) for name in Price.model_fields}
        if rates["input"] is not None:
            base = {name: _base(rate) for name, rate in rates.items()}
            tiers = [tier.start for rate in rates.values() if isinstance(rate, TieredPrices) for tier in rate.tiers]
            return Listing(Price.model_validate({**base, "output": base["output"] or 0}), min(tiers, default=None))
    return None


def _base(rate: Any) -> Any:
    return getattr(rate, "base", rate)
