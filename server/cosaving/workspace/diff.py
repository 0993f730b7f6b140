"""Line differences, in time that grows with the files and not with their square."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from cosaving.data import Changes
from cosaving.workspace.symbols import split_lines

_SMALL = 10_000  # Pairs of lines that difflib, which is cubic at worst, may compare in one stretch.
_DEPTH = 4
_CONTEXT = 3
_GIT_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class LineMatcher(SequenceMatcher[str]):
    """Patience diff: lines that occur once on each side anchor the match, and difflib does the stretches between."""

    def __init__(self, isjunk: None, a: Sequence[str], b: Sequence[str]) -> None:
        super().__init__()
        self._sides = a, b

    def get_matching_blocks(self) -> list[Match]:
        a, b = self._sides
        runs: list[list[int]] = []
        for i, j in _equal_lines(a, b, 0, 0, _DEPTH):
            if runs and (runs[-1][0] + runs[-1][2], runs[-1][1] + runs[-1][2]) == (i, j):
                runs[-1][2] += 1
            else:
                runs.append([i, j, 1])
        return [*(Match(*run) for run in runs), Match(len(a), len(b), 0)]


def _equal_lines(a: Sequence[str], b: Sequence[str], i: int, j: int, depth: int) -> Iterator[tuple[int, int]]:
    """Pairs of equal lines in rising order, for stretches that start at lines `i` and `j` of their files."""
    shorter, head, tail = min(len(a), len(b)), 0, 0
    while head < shorter and a[head] == b[head]:
        yield i + head, j + head
        head += 1
    while tail < shorter - head and a[-1 - tail] == b[-1 - tail]:
        tail += 1
    a, b, i, j = a[head : len(a) - tail], b[head : len(b) - tail], i + head, j + head
    if a and b and depth and (anchors := _anchors(a, b)):
        x0 = y0 = 0
        for x, y in [*anchors, (len(a), len(b))]:
            if x > x0 and y > y0:
                yield from _equal_lines(a[x0:x], b[y0:y], i + x0, j + y0, depth - 1)
            if x < len(a):
                yield i + x, j + y
            x0, y0 = x + 1, y + 1
    elif 0 < len(a) * len(b) <= _SMALL:
        for x, y, size in SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks():
            yield from ((i + x + n, j + y + n) for n in range(size))
    elif len(a) == len(b):
        yield from ((i + n, j + n) for n in range(len(a)) if a[n] == b[n])
    yield from ((i + len(a) + n, j + len(b) + n) for n in range(tail))


def _anchors(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """The longest rising chain of lines that occur once on each side."""
    in_a, in_b = Counter(a), Counter(b)
    places = {line: y for y, line in enumerate(b) if in_a[line] == in_b[line] == 1 and line.strip()}
    tops: list[tuple[int, int]] = []
    previous = {}
    for pair in ((x, places[line]) for x, line in enumerate(a) if line in places):
        pile = bisect_left(tops, pair[1], key=lambda top: top[1])
        previous[pair] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [pair]
    chain = tops[-1:]
    while chain and (earlier := previous[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' edits, or None where they differ on the same or adjacent lines."""
    lines = split_lines(base)
    edits = {
        (i1, i2, "".join(side[j1:j2]))
        for side in map(split_lines, (ours, theirs))
        for tag, i1, i2, j1, j2 in LineMatcher(None, lines, side).get_opcodes()
        if tag != "equal"
    }
    pieces: list[str] = []
    done = -1
    for start, end, text in sorted(edits):
        if start <= done:
            return None
        pieces += [*lines[max(done, 0) : start], text]
        done = end
    return "".join(pieces + lines[max(done, 0) :])


def unified_diff(before: Changes, after: Changes) -> str:
    """What `git apply` takes, once passed through `snapshot.encode`. A path missing from `before` is a new file."""
    changed = sorted(path for path in after if before.get(path) != after[path])
    changed.sort(key=lambda path: not before.get(path) and not after[path])  # Git reads on after an empty file.
    return "".join(line for path in changed for line in _file_diff(path, before.get(path), after[path]))


def _file_diff(path: str, old: str | None, new: str | None) -> Iterator[str]:
    if not old and not new:  # A hunk cannot say that an empty file came or went.
        yield f"diff --git a/{path} b/{path}\n{'new' if old is None else 'deleted'} file mode 100644\n"
        return
    tab = "\t" * (" " in path)
    yield "--- /dev/null\n" if old is None else f"--- a/{path}{tab}\n"
    yield "+++ /dev/null\n" if new is None else f"+++ b/{path}{tab}\n"
    a, b = _GIT_LINE.findall(old or ""), _GIT_LINE.findall(new or "")
    for group in LineMatcher(None, a, b).get_grouped_opcodes(_CONTEXT):
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        for tag, i1, i2, j1, j2 in group:
            for sign, lines in [(" ", a[i1:i2])] if tag == "equal" else [("-", a[i1:i2]), ("+", b[j1:j2])]:
                for line in lines:
                    yield sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
