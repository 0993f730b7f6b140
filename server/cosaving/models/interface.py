"""What the door needs of a model, and the ways a call can fail."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass

from cosaving.budget.prices import Price, Usage
from cosaving.errors import CosavingError
from cosaving.events import Message
from cosaving.models.quirks import Quirks


@dataclass(frozen=True)
class Call:
    messages: Sequence[Message]
    limit: int
    temperature: float | None = None
    seed: int | None = None


@dataclass(frozen=True)
class Chunk:
    text: str = ""
    thinking: str = ""
    usage: Usage | None = None
    """The call's total so far."""
    finish: str | None = None
    """Why the reply ended: "stop", "length", "unknown" where the model cannot say, or the server's own word."""
    is_local: bool = False
    """It is from llama.cpp or Ollama on this machine, which stream all that they make and stop when we hang up."""
    window: int | None = None
    """The context that the server says it has, where it would cut a longer prompt in silence."""


class Refused(CosavingError):
    """The call was not served or billed, and trying again would not help."""


class Busy(CosavingError):
    """The call was not served or billed, and waiting may help."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Adjust(CosavingError):
    """The call was not served or billed, and the refusal showed how to make it."""

    def __init__(self, message: str, quirks: Quirks, is_final: bool = False) -> None:
        """`is_final` says that the lesson is for later calls, since this prompt can never be served."""
        super().__init__(message)
        self.quirks, self.is_final = quirks, is_final


class Broken(CosavingError):
    """The call was lost on the way, and may be billed in full."""


class Exhausted(CosavingError):
    """The reply reached its limit, which the server told as an error."""


class Model(ABC):
    name: str
    endpoint: str = ""
    """Where it is served, without credentials."""
    price: Price | None = None
    flat_until: int | None = None
    """The longest prompt that the price holds for."""
    effort: str | None = None
    obeys_limit: bool = True
    """False where only hanging up ends a reply, so that the stream is counted from above."""
    bills_unseen: bool = True
    """Whether hidden reasoning, or text made after we hang up, can be on the bill."""

    @abstractmethod
    def stream(self, call: Call, quirks: Quirks) -> AsyncGenerator[Chunk, None]:
        """Makes one attempt. Closing the generator hangs up."""

    async def prepare(self) -> None:  # noqa: B027
        """Does the slow things that precede a call, so that nothing is reserved while they last."""

    async def count(self, messages: Sequence[Message]) -> int | None:
        """The prompt's tokens, where the tokenizer is at hand."""
        return None

    async def embed(self, name: str, texts: Sequence[str]) -> tuple[list[list[float]], Usage | None]:
        raise Refused(f"{self.name} offers no embeddings. Unset embeddings_model to use the local one.")

    async def aclose(self) -> None:  # noqa: B027
        """Ends its connections and processes."""
