"""Places in a text, how they move when it is edited, and the least edits between two texts."""

import re
from itertools import takewhile
from typing import NamedTuple, Self

from cosaving.workspace.diff import LineMatcher
from cosaving.workspace.symbols import split_lines

_PIECE = re.compile(r"\w+|\r\n|[\s\S]")


class Place(NamedTuple):
    """Both count from 0: rows as editors split them, and columns in code points."""

    row: int
    column: int


class Span(NamedTuple):
    start: Place
    end: Place

    @classmethod
    def on(cls, row: int, start: int, end: int) -> Self:
        return cls(Place(row, start), Place(row, end))

    @classmethod
    def of_line(cls, row: int, line: str) -> Self:
        """Without the space around it."""
        end = len(line.rstrip())
        return cls.on(row, min(len(line) - len(line.lstrip()), end), end)

    @property
    def rows(self) -> range:
        """A span that ends at the start of a line has nothing of that line."""
        last = self.end.row - (self.end.column == 0)
        return range(self.start.row, max(last, self.start.row) + 1)


class Edit(NamedTuple):
    span: Span
    text: str


def lines_of(text: str) -> list[str]:
    """With the empty line that an editor shows after the last line end."""
    lines = split_lines(text)
    return lines if lines and not lines[-1].endswith(("\n", "\r")) else [*lines, ""]


def edits_between(old: str, new: str) -> list[Edit]:
    """In the order of the text. Each changes whole words, and only those that differ."""
    before, after, edits = split_lines(old), split_lines(new), []
    for tag, i1, i2, j1, j2 in LineMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            gone, come = "".join(before[i1:i2]), "".join(after[j1:j2])
            head, tail = _shared_ends(gone, come)
            span = Span(_place(i1, gone[:head]), _place(i1, gone[: len(gone) - tail]))
            edits.append(Edit(span, come[head : len(come) - tail]))
    return edits


class Movement:
    """Where the spans of a text are after it was edited."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = lines_of(old), lines_of(new)
        self._rows: dict[int, int] = {}
        self._retyped: dict[int, int] = {}
        for tag, i1, i2, j1, j2 in LineMatcher(None, *map(_stripped, (self._old, self._new))).get_opcodes():
            if tag == "equal" or i2 - i1 == j2 - j1:
                (self._rows if tag == "equal" else self._retyped).update(zip(range(i1, i2), range(j1, j2), strict=True))

    def carry(self, span: Span, whole_lines: bool) -> Span | None:
        """None if its text changed or, with `whole_lines`, anything on its lines but the space around them."""
        (first, start), (last, end) = span
        if (row := self._rows.get(first)) is not None:
            if any(self._rows.get(each) != row + each - first for each in range(first, last + 1)):
                return None
            return Span(self._indented(span.start), self._indented(span.end))
        if whole_lines or first != last or (row := self._retyped.get(first)) is None:
            return None
        old, new = self._old[first], self._new[row]
        head, tail = _shared_ends(old, new)
        shift = 0 if end <= head else len(new) - len(old) if start >= len(old) - tail else None
        return None if shift is None else Span.on(row, start + shift, end + shift)

    def _indented(self, place: Place) -> Place:
        row = self._rows[place.row]
        old, new = (len(line) - len(line.lstrip()) for line in (self._old[place.row], self._new[row]))
        return Place(row, min(max(place.column + new - old, 0), len(self._new[row].rstrip("\r\n"))))


def _stripped(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines]


def _shared_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters, in whole words, both start and end with."""
    a, b = _PIECE.findall(old), _PIECE.findall(new)
    head = _shared_start(a, b)
    tail = _shared_start(a[len(head) :][::-1], b[len(head) :][::-1])
    return sum(map(len, head)), sum(map(len, tail))


def _shared_start(a: list[str], b: list[str]) -> list[str]:
    return [piece for piece, _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))]


def _place(row: int, text: str) -> Place:
    """Where `text` ends, if it starts the row."""
    lines = lines_of(text)
    return Place(row + len(lines) - 1, len(lines[-1]))
