"""Exact prompt counts for OpenAI's own models."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from cosaving.events import Message

if TYPE_CHECKING:
    import tiktoken

_FRAMING = 8  # Tokens around each message, and before the reply.


class Vocabulary:
    """Loads in the background, because tiktoken may download it with no timeout. Until then there is no count."""

    def __init__(self, model: str) -> None:
        self._encoding: tiktoken.Encoding | None = None
        self.loading = threading.Thread(target=self._load, args=(model,), daemon=True)
        self.loading.start()

    def _load(self, model: str) -> None:
        import tiktoken

        with suppress(KeyError, OSError, ValueError):
            self._encoding = tiktoken.encoding_for_model(model)

    def count(self, messages: Sequence[Message]) -> int | None:
        if self._encoding is None:
            return None
        return sum(len(self._encoding.encode_ordinary(message.content)) + _FRAMING for message in messages) + _FRAMING
