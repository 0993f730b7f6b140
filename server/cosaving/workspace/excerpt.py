"""Chosen lines of several files, kept within an allowance of tokens."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from cosaving.budget.tokens import estimate
from cosaving.workspace.source import Piece, Source
from cosaving.workspace.symbols import split_lines

GAP = "..."
_GAP_TOKENS = 3
_LONG_COMMENT = 3


@lru_cache(maxsize=20_000)
def _line_tokens(line: str) -> int:
    return estimate("\n" + line)


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def without_comments(source: Source, rows: Iterable[int]) -> list[int]:
    return [row for row in rows if not source.is_comment(row)]


def short_comments(piece: Piece) -> list[int]:
    runs = (list(run) for is_comment, run in groupby(piece.code, piece.source.is_comment) if is_comment)
    return [row for run in runs if len(run) < _LONG_COMMENT for row in run]


def frame(piece: Piece) -> list[int]:
    """The opening lines of the classes around a piece."""
    return [*frame(piece.parent), *piece.parent.signature] if piece.parent else []


def body(piece: Piece) -> list[int]:
    """A piece's code in its frame, less the blank line that set its docstring apart."""
    doc, lines = piece.symbol.doc, piece.source.lines
    code = (row for row in piece.code if not (doc and row == doc.stop and not lines[row].strip()))
    return frame(piece) + without_comments(piece.source, code)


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

    def tokens(self, source: Source, rows: Iterable[int]) -> int:
        return sum(_line_tokens(source.lines[row]) for row in rows)

    def note_tokens(self, text: str) -> int:
        return estimate(f"\n\n{text}")

    def cost(self, source: Source, rows: Iterable[int]) -> int:
        """Of adding these rows to what is there."""
        shown = self.rows.get(source, set())
        new = set(rows) - shown
        if not new:
            return 0
        ends = (row for row in new if row + 1 not in new and row + 1 not in shown)
        gaps = sum(row + 1 < len(source.lines) and not source.is_comment(row + 1) for row in ends)
        heading = 0 if shown else self.note_tokens(source.path)
        return heading + gaps * _GAP_TOKENS + self.tokens(source, new)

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
        if (cost := self.note_tokens(text)) > self.room:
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
            elif 0 < done < row < len(lines) and not lines[done].strip() and not source.is_silent(done - 1):
                yield ""
            if row < len(lines):
                yield lines[row]
            done = row + 1
