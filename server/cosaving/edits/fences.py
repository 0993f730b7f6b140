"""Splits a reply into prose and blocks of code."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from cosaving.edits.lines import last_filled
from cosaving.edits.names import LONGEST_LABEL, file_alone, kind_of_file, kind_of_language, path_alone, paths_in

SEARCH = re.compile(r"\s*(<{4,}|-{5,}) ?SEARCH>?\s*")
DIVIDER = re.compile(r"\s*={5,9}\s*")
REPLACE = re.compile(r"\s*(>{4,}|\+{5,}) ?REPLACE\s*")
COMMAND = re.compile(r"[\s*`>-]*(SHOW|DELETE|RENAME)[*:]*\s+(\S.*)")
_FENCE = re.compile(r"(\s*)(`{3,}+|~{3,}+)([^`]*)")
_LATE_FENCE = re.compile(r"([^`]*(?:`[^`]+`[^`]*)?)(```[\w+#-]*)\s*")
_DIFF_LINE = re.compile(r"[-+ \\]|@@|$|diff |index |(new|deleted) file|rename |similarity |\.\.\.")


@dataclass(frozen=True)
class Block:
    lines: list[str]
    prose: list[str]
    """The lines between the block before and this one."""
    info: str
    """What follows the opening fence."""
    rows: range
    closed: bool

    @property
    def kind(self) -> str:
        word = re.split(r"[\s:,{]", self.info, maxsplit=1)[0]
        return kind_of_file(word) or kind_of_language(word)


def find_blocks(lines: list[str]) -> tuple[list[Block], list[str]]:
    """The blocks, and the prose after the last."""
    fences = _Fences(lines)
    blocks: list[Block] = []
    prose: list[str] = []
    row = 0
    while row < len(lines):
        line = lines[row]
        late = _LATE_FENCE.fullmatch(line) if "```" in line and len(line) <= LONGEST_LABEL else None
        if opener := _FENCE.fullmatch(line):
            block = fences.block(row, opener, prose)
        elif late and (late[2] != "```" or late[1].rstrip().endswith(":")) and (opener := _FENCE.fullmatch(late[2])):
            block = fences.block(row, opener, [*prose, late[1]])
        elif SEARCH.fullmatch(line):
            end = next((n + 1 for n in range(row, len(lines)) if REPLACE.fullmatch(lines[n])), None)
            block = Block(lines[row:end], prose, "", range(row, end or len(lines)), closed=end is not None)
        elif starts_diff(lines, row) or line.startswith("@@"):
            end = _end_of_bare_patch(lines, row)
            if end in fences.at and not any(lines[row + 1 : end]):  # The `@@` line stands above the fence.
                block = fences.block(end, fences.at[end], prose)
                block = replace(block, lines=[line, *block.lines])
            else:
                block = Block(lines[row:end], prose, "", range(row, end), closed=any(lines[end : end + 1]))
        else:
            prose.append(line)
            row += 1
            continue
        blocks.append(block)
        prose, row = [], block.rows.stop
    return blocks, prose


def starts_diff(lines: list[str], row: int) -> bool:
    following = lines[row + 1] if row + 1 < len(lines) else ""
    return lines[row].startswith("diff --git ") or (lines[row].startswith("--- ") and following.startswith("+++ "))


def _end_of_bare_patch(lines: list[str], start: int) -> int:
    """With no fence, a diff ends at the first line that cannot be part of one, and other hunks at the next path."""
    is_diff = not lines[start].startswith("@@") or lines[start].startswith("@@ -")
    for row in range(start + 1, len(lines)):
        line = lines[row]
        if _DIFF_LINE.match(line):
            continue
        is_sentence = not lines[row - 1] and re.fullmatch(r"[A-Z][a-z']* .*\w`?[.!]", line)
        if is_diff or is_sentence or _FENCE.fullmatch(line) or COMMAND.match(line) or file_alone(line):
            return row
    return len(lines)


class _Fences:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.at = {row: fence for row, line in enumerate(lines) if (fence := _FENCE.fullmatch(line))}
        self.following = dict(pairwise(self.at))

    def block(self, start: int, opener: re.Match[str], prose: list[str]) -> Block:
        indent, info = opener[1], opener[3].strip()[:LONGEST_LABEL]
        label = last_filled(prose)[-LONGEST_LABEL:]
        named = paths_in(f"{label} {info.replace(':', ' ')}")
        kind = kind_of_language(info.partition(" ")[0])
        if named and kind in ("", "txt", "diff"):
            kind = "md" if named[-1].startswith("README") else kind_of_file(named[-1])
        end, closed = self._end(start, opener, kind)
        lines = [line.removeprefix(indent) for line in self.lines[start + 1 : end]]
        if not closed and lines and lines[-1].rstrip().endswith("```") and end - 1 not in self.at:
            lines[-1], closed, end = lines[-1].rstrip().removesuffix("```"), True, end - 1
        while not closed and lines and not lines[-1].strip():
            lines.pop()
        if "@@" in info:
            info, lines = "", [info[info.index("@@") :], *lines]
        return Block(lines, prose, info, range(start, end + closed), closed)

    def _end(self, start: int, opener: re.Match[str], kind: str) -> tuple[int, bool]:
        """The row of the closing fence, or of whatever follows a block that was left open."""
        inner, quote, searching, patch = False, "", False, False
        for row in range(start + 1, len(self.lines)):
            line, fence = self.lines[row], self.at.get(row)
            if searching or SEARCH.fullmatch(line):
                searching, patch = not REPLACE.fullmatch(line), True
            elif not fence or not fence[2].startswith(opener[2]):
                patch = patch or line.startswith("@@")
                quote = _open_quote(line, quote) if kind == "py" and not patch else ""
            elif len(fence[1]) - len(opener[1]) >= (1 if patch or kind == "md" else 4):
                continue
            elif inner:
                inner = bool(fence[3].strip())
            elif fence[3].strip():
                if kind != "md" and not quote:
                    label = next((n for n in range(row - 1, start, -1) if self.lines[n].strip()), row)
                    return (label if file_alone(self.lines[label]) else row), False
                inner = True
            elif (kind == "md" or quote) and self._opens_inner(row):
                inner = True
            else:
                return row, True
        return len(self.lines), False

    def _opens_inner(self, row: int) -> bool:
        """A bare fence in a document either closes it or opens an example. Only what follows can tell."""
        other = self.following.get(row)
        if other is None or other not in self.following or self.at[other][3].strip() or not self.lines[row + 1].strip():
            return False
        label, first = self.lines[other - 1], self.lines[other + 1]
        return not ((path_alone(label) or label.endswith(":")) and first.strip() and other + 1 not in self.at)


def _open_quote(line: str, quote: str) -> str:
    """The triple quote that is open after a line of Python."""
    for mark in re.findall(r"\"\"\"|'''", line):
        quote = "" if mark == quote else quote or mark
    return quote
