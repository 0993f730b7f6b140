"""What a server has shown of itself through its answers."""

import math
import time
from typing import Literal, Self

from cosaving.data import Data

_MEMORY_SECONDS = 3600


class Quirks(Data):
    limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """Tried in this order because a server refuses the first loudly, while Ollama ignores the second silently."""
    refused: tuple[str, ...] = ()
    """Optional fields that it does not take."""
    window: int | None = None
    longest_reply: int | None = None
    ignores_limit: bool = False
    thinking: int = 0
    """A reply limit that its reasoning has used up entirely."""
    extra_tokens: int = 0
    scale: float = 1.0
    markup: float = 1.0
    """How many times the price its reported costs have been."""
    hides_reasoning: bool = False
    is_local: bool = False
    effort: str | None = None
    learned_at: float = 0.0

    def recalled(self, effort: str | None) -> Self:
        """For a new run. Servers are set up anew and accounts are topped up, so what holds a call back is let go."""
        quirks = self.but(longest_reply=None, effort=effort)
        if effort != self.effort:
            quirks = quirks.but(thinking=0, refused=())
        if time.time() - self.learned_at > _MEMORY_SECONDS:
            quirks = quirks.but(thinking=0, refused=(), window=None, markup=1.0)
        return quirks

    def calibrated(self, bound: int, size: int) -> int:
        """A prompt that passed its bound may owe that to hidden text or to the tokenizer, so both are allowed for."""
        return max(bound + self.extra_tokens, min(size, math.ceil(bound * self.scale)))

    def after_prompt(self, bound: int, billed: int) -> Self:
        if billed <= bound:
            return self
        billed += billed // 20
        return self.but(extra_tokens=max(self.extra_tokens, billed - bound), scale=max(self.scale, billed / bound))
