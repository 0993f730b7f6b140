"""Takes a reasoning model's thoughts, drafts included, out of its reply."""

import re
from collections.abc import Iterator

from cosaving.edits.fences import find_blocks
from cosaving.edits.lines import lines_of
from cosaving.workspace.symbols import split_lines

_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>|\[(/?)THINK\]")


def without_thinking(text: str) -> str:
    """Tags in code or in quotes are text. A thought that is never closed takes the rest of the reply with it."""
    if not _TAG.search(text):
        return text
    kept: list[str] = []
    start: int | None = 0
    for begin, end, closes in _tags(text):
        if closes:
            # Some templates open the thought in the prompt, so that only its end arrives.
            kept, start = kept if start is None else [], end
        elif start is not None:
            kept.append(text[start:begin])
            start = None
    if start == 0:
        return text
    return "".join([*kept, "" if start is None else text[start:]]).lstrip("\r\n")


def _tags(text: str) -> Iterator[tuple[int, int, bool]]:
    blocks, _ = find_blocks(lines_of(text))
    block_at = {row: block for block in blocks for row in block.rows[1:]}
    offset, thinking = 0, False
    for row, line in enumerate(split_lines(text)):
        block = block_at.get(row)
        first, last = len(line) - len(line.lstrip()), len(line.rstrip())
        for tag in _TAG.finditer(line):
            closes = bool(tag[1] or tag[2])
            if block:  # A draft that was broken off leaves its block open.
                counts = closes and not block.closed and tag.start() == 0 and tag.end() == last
            elif closes:
                in_quotes = tag.start() > 0 and line[tag.start() - 1] in "`'\"" and tag.end() < last
                counts = not in_quotes and (thinking or tag.start() == first or tag.end() == last)
            else:
                counts = tag.start() == first
            if counts:
                thinking = not closes
                yield offset + tag.start(), offset + tag.end(), closes
        offset += len(line)
