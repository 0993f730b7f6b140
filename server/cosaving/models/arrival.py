"""A reply as it arrives, and our own count of it."""

import re
import time
from collections import Counter

from cosaving.budget import tokens
from cosaving.budget.prices import Usage
from cosaving.models.interface import Chunk

_COUNTS = {"least": tokens.at_least, "likely": tokens.estimate, "most": tokens.at_most}
_BLOCK = 600  # Characters that are counted again as each chunk arrives, since a word may span chunks.
_LOOP = 3000  # A reply that has repeated itself for this many characters will not recover.
_NUMBERS = re.compile(r"[-\d., ]+|True|False")


class Arrival:
    def __init__(self) -> None:
        self.usage: Usage | None = None
        """The server's last word on it, and None again when more text follows that."""
        self.finish: str | None = None
        self.chunks = self._size = 0
        self.is_local = False
        self.window: int | None = None
        self._parts: list[str] = []
        self._counted: Counter[str] = Counter()
        self._tail = self._recent = ""
        self._first_at: float | None = None

    def add(self, chunk: Chunk) -> None:
        self.finish = chunk.finish or self.finish
        self.is_local, self.window = chunk.is_local or self.is_local, chunk.window or self.window
        if more := chunk.thinking + chunk.text:
            self._first_at = self._first_at or time.monotonic()
            self.chunks += 1
            self._size += tokens.size(more)
            self.usage = None
            self._parts.append(chunk.text)
            self._tail += more
            self._recent = (self._recent + more)[-_LOOP:]
            if len(self._tail) > _BLOCK:
                self._counted.update({name: count(self._tail) for name, count in _COUNTS.items()})
                self._tail = ""
        self.usage = chunk.usage or self.usage

    @property
    def text(self) -> str:
        # JSON can carry half a surrogate pair, which no file or terminal can hold.
        return "".join(self._parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @property
    def has_ended(self) -> bool:
        return self.finish not in (None, "error")

    def count(self, kind: str) -> int:
        return self._counted[kind] + _COUNTS[kind](self._tail)

    def has_passed(self, limit: int, strictly: bool) -> bool:
        """A server that keeps to limits is given the benefit of the doubt, or replies that fit would be cut."""
        if self.finish:
            return False
        if self.usage:
            return self.usage.reply > limit
        may_have = self._size > limit and self.count("most") > limit
        return may_have and (strictly or max(self.chunks, self.count("least")) > limit)

    @property
    def is_looping(self) -> bool:
        # What came in one burst is paid for already, and its usage is about to follow.
        is_slow = self._first_at is not None and time.monotonic() - self._first_at > 1
        is_long = is_slow and not self._tail and len(self._recent) == _LOOP
        return is_long and (_repeats(self._recent) or (self.is_local and _counts_on(self._recent)))


def _counts_on(text: str) -> bool:
    """A small model also counts upward without end. A table of numbers alone is left to grow."""
    words = _NUMBERS.sub("", text)
    return sum(map(str.isalpha, words)) > _LOOP / 5 and _repeats(words)


def _repeats(text: str) -> bool:
    return text.find(text[: len(text) * 2 // 3], 1) > 0
