"""Chosen lines of several files, kept within an allowance of tokens."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from cosaving.budget.tokens import estimate
from cosaving.workspace.source import Piece, Source
from cosaving.workspace.symbols import split_lines

GAP = "..."
_GAP_TOKENS = 2
_LONG_COMMENT = 3


@lru_cache(maxsize=20_000)
def _line_tokens(line: str) -> int:
    return estimate("\n" + line)


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def without_long_comments(source: Source, rows: Iterable[int]) -> list[int]:
    kept: list[int] = []
    comment: list[int] = []
    for row in rows:
        if source.is_comment(row):
            comment.append(row)
            continue
        kept += [*(comment if len(comment) < _LONG_COMMENT else ()), row]
        comment = []
    return kept


def frame(piece: Piece) -> list[int]:
    """The opening lines of the classes around a piece."""
    return [*frame(piece.parent), *piece.parent.signature] if piece.parent else []


def body(piece: Piece) -> list[int]:
    return frame(piece) + without_long_comments(piece.source, piece.code)


class Excerpt:
    def __init__(self, allowance: int, redact: Callable[[str], str]) -> None:
        self.room = allowance
        self.rows: dict[Source, set[int]] = {}
        self._allowance = allowance
        self._redact = redact
        self._notes: list[str] = []
        self._added: list[tuple[Source, set[int]] | None] = []
        self._masked: dict[Source, list[str]] = {}

    def has(self, source: Source, rows: Iterable[int]) -> bool:
        return self.rows.get(source, set()).issuperset(rows)

    def cost(self, source: Source, rows: Iterable[int]) -> int:
        shown = self.rows.get(source)
        new = set(rows) - (shown or set())
        if not new:
            return 0
        gaps = sum(row + 1 not in new and row + 1 not in (shown or ()) for row in new)
        heading = 0 if shown else _line_tokens(f"\n{source.path}")
        return (
            heading + min(gaps, 1 + len(new) // 4) * _GAP_TOKENS + sum(_line_tokens(source.lines[row]) for row in new)
        )

    def add(self, source: Source, rows: Iterable[int], limit: float = float("inf")) -> bool:
        """Adds all of the rows, or none if they cost more than the room left or the limit."""
        new = set(rows) - self.rows.get(source, set())
        cost = self.cost(source, new)
        if new and cost > min(self.room, limit):
            return False
        if new:
            self.room -= cost
            self.rows.setdefault(source, set()).update(new)
            self._added.append((source, new))
        return True

    def fitting(self, source: Source, rows: Sequence[int], limit: int) -> int:
        """How many of the first rows fit, short of all."""
        return max(bisect_right(range(len(rows)), limit, key=lambda count: self.cost(source, rows[:count])) - 1, 0)

    def note(self, text: str) -> bool:
        """Adds a line of our own, below the code."""
        if (cost := _line_tokens(text)) > self.room:
            return False
        self.room -= cost
        self._notes.append(text)
        self._added.append(None)
        return True

    def settle(self) -> None:
        """Replaces the running sum, which is rough, with a true count."""
        self.room = self._allowance - estimate(self._text())

    def render(self) -> str:
        while estimate(text := self._text()) > self._allowance and self._added:
            if latest := self._added.pop():
                self.rows[latest[0]] -= latest[1]
            else:
                self._notes.pop()
        return text

    def _text(self) -> str:
        blocks = ["\n".join([source.path, *self._lines(source, rows)]) for source, rows in self.rows.items() if rows]
        text = "\n\n".join([*blocks, self._redact("\n".join(self._notes))]).strip("\n")
        return re.sub("[\ud800-\udfff]", "\ufffd", text)  # Bytes that are not UTF-8 cannot be sent.

    def _lines(self, source: Source, rows: set[int]) -> Iterator[str]:
        if source not in self._masked:  # As a whole, since part of a key block is not recognisable.
            self._masked[source] = [line.rstrip("\r\n") for line in split_lines(self._redact(source.text))]
        lines = self._masked[source]
        done = 0
        for row in (*sorted(rows), len(lines)):
            code = next((skipped for skipped in range(done, row) if not source.is_silent(skipped)), None)
            if code is not None:
                yield indent(lines[code]) + GAP
            elif done and row < len(lines) and done < row and not lines[done].strip():
                yield ""
            if row < len(lines):
                yield lines[row]
            done = row + 1
