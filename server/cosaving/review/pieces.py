"""Cuts a file into the pieces that a reviewer reads, between definitions where it can."""

from collections.abc import Sequence
from zlib import crc32

from cosaving.agents import prompts
from cosaving.budget import tokens
from cosaving.review.targets import Target
from cosaving.workspace.snapshot import encode
from cosaving.workspace.symbols import split_lines, symbols

_LONGEST_LINE = 400


class Reading:
    """A file on its way through the reviewer. `text` has its secrets masked."""

    def __init__(self, target: Target, text: str) -> None:
        self.path = target.path
        self.lines = [line.rstrip()[:_LONGEST_LINE] for line in split_lines(text)]
        self.symbols = symbols(target.path, text)
        self.unread = [
            row for row, line in enumerate(self.lines) if line and (target.rows is None or row in target.rows)
        ]
        self._depths = {
            min(each.start, each.doc.start if each.doc else each.start): each.depth for each in self.symbols
        }

    def next_piece(self, room: int) -> list[int]:
        """The rows that come next and fit `room` tokens, and one at least."""
        count = 0
        for row in self.unread:
            room -= tokens.estimate(self.lines[row]) + 1
            if room < 0:
                break
            count += 1
        if count < len(self.unread):
            cuts = [at for at in range(max(count // 2, 1), count + 1) if self.unread[at] in self._depths]
            count = min(cuts, key=lambda at: self._cost_of_cut(self.unread[at]), default=max(count, 1))
        return self.unread[:count]

    def _cost_of_cut(self, row: int) -> tuple[int, int]:
        """The text decides among equals, so that an edit shifts few cuts and the other pieces need no new call."""
        return self._depths[row], crc32(encode(self.lines[row]))

    def shown(self, rows: Sequence[int]) -> str:
        """Without line numbers, which would cost a fifth more, and under the signatures that the rows stand in."""
        firsts = [first for first, _ in self.stretches(rows)]
        heads = {
            row
            for each in self.symbols
            if each.kind != "section" and any(each.start <= first < each.end for first in firsts)
            for row in range(each.start, each.body)
        }
        stretches = self.stretches(sorted(row for row in heads.union(rows) if self.lines[row]))
        code = "\n⋮\n".join("\n".join(self.lines[first : last + 1]) for first, last in stretches)
        is_whole = not any(self.lines[: stretches[0][0]] + self.lines[stretches[0][1] + 1 :])
        return prompts.whole_files([(self.path if is_whole else f"Part of {self.path}", code)])

    def stretches(self, rows: Sequence[int]) -> list[tuple[int, int]]:
        """The first and last of each run of rows that only blank lines interrupt."""
        found: list[tuple[int, int]] = []
        for row in rows:
            goes_on = found and not any(self.lines[found[-1][1] + 1 : row])
            found.append((found.pop()[0] if goes_on else row, row))
        return found
