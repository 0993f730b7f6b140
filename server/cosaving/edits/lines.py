"""Lines of text: how they are compared, trimmed and indented."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

from cosaving.workspace.symbols import split_lines

RAW_BYTE = re.compile("[\udc80-\udcff]")
_UNREADABLE = re.compile("[\udc80-\udcff\ufffd]+")


def lines_of(text: str) -> list[str]:
    """Without their ends."""
    return [line.rstrip("\r\n") for line in split_lines(text)]


def readable(text: str) -> str:
    """With one U+FFFD for each run of bytes that are not UTF-8."""
    return text if text.isascii() else _UNREADABLE.sub("\ufffd", text)


def key(line: str) -> str:
    """What a line is recognised by, however a model indents it."""
    return readable(line).strip().lstrip("\ufeff")


def keys(lines: Iterable[str]) -> list[str]:
    """Of those that are not blank."""
    return list(filter(None, map(key, lines)))


def words_in(lines: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(lines)))


def filled(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def first_filled(lines: Iterable[str]) -> str:
    return next((line for line in lines if line.strip()), "")


def last_filled(lines: Sequence[str]) -> str:
    return first_filled(reversed(lines))


def trimmed(lines: list[str]) -> list[str]:
    rows = [row for row, line in enumerate(lines) if line.strip()]
    return lines[rows[0] : rows[-1] + 1] if rows else []


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def indent_unit(lines: Sequence[str]) -> str:
    """What a block is usually indented by, or the empty string if none is."""
    steps = Counter(
        indent_of(inner)[len(indent_of(outer)) :]
        for outer, inner in pairwise(filled(lines))
        if outer.rstrip().endswith((":", "{")) and len(indent_of(inner)) > len(indent_of(outer))
    )
    return steps.most_common(1)[0][0] if steps else ""


def reindented(lines: Sequence[str], old: str, new: str, unit: str, fixed: Container[int] = ()) -> list[str]:
    """Moves lines from indentation `old` to `new`, in the file's kind of white space. Rows in `fixed` stay."""
    tabs = "\t" in unit
    width = len(indent_unit(lines).strip("\t")) or 4 if tabs else len(unit)
    moved = []
    for row, line in enumerate(lines):
        indent = indent_of(line)
        if row in fixed or not line.strip() or (old == new and ("\t" in indent) == tabs):
            moved.append(line)
            continue
        columns = max(0, sum(sign * len(i.expandtabs(width)) for sign, i in ((1, indent), (-1, old), (1, new))))
        indent = "\t" * (columns // width) + " " * (columns % width) if tabs else " " * columns
        moved.append(indent + line.lstrip(" \t"))
    return moved
