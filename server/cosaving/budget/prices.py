"""What tokens cost."""

from typing import Annotated, Any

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


FREE = Price(input=0, output=0)
LARGEST_PROMPT = 128_000
"""Providers raise their rates for longer prompts, so none is sent."""


def listed_price(model: str, base_url: str) -> Price | None:
    """The list price at that provider, or else at the model's maker."""
    import genai_prices
    from genai_prices.types import TieredPrices

    for provider_url in (base_url, None):
        try:
            listed = genai_prices.calc_price(genai_prices.Usage(), model, provider_api_url=provider_url).model_price
        except LookupError:
            continue
        rates = {name: getattr(listed, f"{name}_mtok", None) for name in Price.model_fields}
        if rates["input"] is not None:
            base_rates = {name: rate.base if isinstance(rate, TieredPrices) else rate for name, rate in rates.items()}
            return Price.model_validate({**base_rates, "output": base_rates["output"] or 0})
    return None
