"""What a server has shown of itself through its answers."""

import math
from typing import Literal, Self

from cosaving.data import Data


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

    def calibrated(self, bound: int, size: int) -> int:
        """A prompt that passed its bound may owe that to hidden text or to the tokenizer, so both are allowed for."""
        return max(bound + self.extra_tokens, min(size, math.ceil(bound * self.scale)))

    def after_prompt(self, bound: int, billed: int) -> Self:
        if billed <= bound:
            return self
        billed += billed // 20
        return self.but(extra_tokens=max(self.extra_tokens, billed - bound), scale=max(self.scale, billed / bound))
