"""Divides a piece that is too long to show whole."""

from collections.abc import Iterable

from cosaving.workspace.excerpt import frame, indent, without_comments
from cosaving.workspace.source import Piece, Source

_FEWEST_LINES, _MOST_LINES = 5, 14
_FARTHEST_OPENER = 300


def passages(piece: Piece) -> list[list[int]]:
    """Runs of lines after the signature, ending where a statement does if they can."""
    lines = piece.source.lines
    runs: list[list[int]] = []
    for row in without_comments(piece.source, (row for row in piece.code if row >= piece.symbol.body)):
        if not runs or (lines[row].strip() and _is_complete(piece.source, runs[-1], row)):
            runs.append([])
        runs[-1].append(row)
    return runs


def in_place(piece: Piece, passage: list[int]) -> list[int]:
    """A passage under its signature and the first lines of the blocks that it lies in."""
    above = range(passage[0], max(piece.symbol.body - 1, passage[0] - _FARTHEST_OPENER), -1)
    return [*frame(piece), *piece.signature, *_openers(piece.source, above), *passage]


def _is_complete(source: Source, run: list[int], row: int) -> bool:
    line = source.lines[row]
    continues = line.lstrip().startswith((")", "]", "}", ".", "else", "elif", "except", "finally"))
    is_led_into = source.lines[run[-1]].lstrip().startswith(("@", "#["))
    is_boundary = len(indent(line)) <= len(indent(source.lines[run[0]])) and not continues and not is_led_into
    return len(run) >= (_FEWEST_LINES if is_boundary else _MOST_LINES)


def _openers(source: Source, upwards: Iterable[int]) -> list[int]:
    found: list[int] = []
    depth = float("inf")
    for row in upwards:
        line = source.lines[row]
        if line.strip() and len(indent(line)) < depth and not source.is_silent(row):
            found.append(row)
            depth = len(indent(line))
    return found
