"""Finds the one place that a hunk's old lines mean, and changes it."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby

from cosaving.edits.document import Document, Splice
from cosaving.edits.elision import is_excuse, is_gap
from cosaving.edits.hunks import Hunk, Step
from cosaving.edits.lines import filled, first_filled, indent_of, key, readable, reindented
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.sight import Line
from cosaving.edits.syntax import Syntax

Rows = list[int]
"""For each old line of a stretch that is not blank, where it is in the file."""


class _View:
    """Some lines of a file as one string, in which a run of lines is found in linear time."""

    def __init__(self, document: Document, rows: Sequence[int], spell: Callable[[str], str] = key) -> None:
        self.rows, self.spell = rows, spell
        keys = [spell(document.lines[row].shown) for row in rows]
        self.text = "\n" + "".join(line + "\n" for line in keys)
        self.index = {offset: n for n, offset in enumerate(accumulate((len(line) + 1 for line in keys), initial=0))}

    def needle(self, steps: list[Step]) -> str:
        return "\n" + "".join(self.spell(line) + "\n" for line in _old(steps))

    def rows_at(self, offset: int, steps: list[Step]) -> Rows:
        return list(self.rows[self.index[offset] : self.index[offset] + len(_old(steps))])

    def find(self, stretches: list[list[Step]]) -> list[list[Rows]]:
        """No way to place the stretches in order, the only way, or the first and the last."""
        first, last = [], []
        start, end = 0, len(self.text)
        for early, late in zip(stretches, reversed(stretches), strict=True):
            start, end = self.text.find(self.needle(early), start), self.text.rfind(self.needle(late), 0, end)
            if start < 0 or end < 0:
                return []
            first.append(self.rows_at(start, early))
            last.append(self.rows_at(end, late))
            start, end = start + len(self.needle(early)) - 1, end + 1
        last.reverse()
        agree = all(a == b or not _changes(steps) for a, b, steps in zip(first, last, stretches, strict=True))
        return [first] if agree else [first, last]


def match(document: Document, hunk: Hunk, steps: list[Step]) -> list[Splice]:
    everywhere = range(len(document.lines))
    named = document.syntax.find(hunk.target) if hunk.target else []
    within = sorted({row for symbol in named for row in range(document.syntax.top(symbol), symbol.end)})
    for rows in [within, everywhere] if named else [everywhere]:
        for stretches in _readings(document, hunk, steps):
            if found := _locate(document, hunk, stretches, rows):
                if named and rows is everywhere and _strays(document.syntax, found, within):
                    break
                return [_splice(document, *pair) for pair in zip(stretches, found, strict=True) if _changes(pair[0])]
        if (splice := _within_a_line(document, steps, rows)) and (rows is within or not named):
            return [splice]
    present = {key(document.lines[row].shown) for row in within or everywhere}
    place = f"{hunk.target} in {document.path}" if named else document.path
    if missing := next((line for line in _old(steps) if key(line) not in present and not is_gap(line)), None):
        raise UnusableReply(f"{quoted(missing)} is not in {place}; copy the old lines exactly, or ask with SHOW.")
    raise UnusableReply(f"The lines from {quoted(_old(steps)[0])} on are not together in {place}; copy them exactly.")


def _old(steps: list[Step]) -> list[str]:
    return filled(step.text for step in steps if step.sign != "+")


def _changes(steps: list[Step]) -> bool:
    return any(step.sign != " " for step in steps)


def _readings(document: Document, hunk: Hunk, steps: list[Step]) -> list[list[list[Step]]]:
    """Ways to cut a hunk into stretches that each stand together in the file, the most literal first."""

    def skips(step: Step) -> bool:
        return step.sign == " " and (
            is_gap(step.text) or is_excuse(step.text) or key(step.text) in document.notes.texts
        )

    readings = [[steps]]
    apart = [list(stretch) for skip, stretch in groupby(steps, skips) if not skip]
    apart = [stretch for stretch in apart if any(step.text.strip() for step in stretch)]
    if apart != [steps]:
        joined = [step for stretch in apart for step in stretch]
        # A gap next to new lines leaves their place open, unless it only stands for a hidden note.
        readings += [[joined], apart]
    if hunk.searched is None:
        readings.append([part for stretch in apart for part in _around_removals(stretch)])
    return [r for n, r in enumerate(readings) if r and all(map(_old, r)) and r not in readings[:n]]


def _around_removals(steps: list[Step]) -> list[list[Step]]:
    """Lines to remove need no neighbours, and models leave out the context between two changes."""
    parts: list[list[Step]] = [[]]
    for is_context, group in groupby(steps, lambda step: step.sign == " "):
        run = list(group)
        if is_context or not _old(run):
            parts[-1] += run
            continue
        parts.append([])
        for step in run:
            if step.sign == "-" and parts[-1] and parts[-1][-1].sign == "+" and parts[-1][0].sign == "-":
                parts.append([])
            parts[-1].append(step)
        parts.append([])
    return [part for part in parts if _old(part) or _changes(part)]


def _locate(document: Document, hunk: Hunk, stretches: list[list[Step]], rows: Sequence[int]) -> list[Rows] | None:
    written = [row for row in rows if document.lines[row].text.strip()]
    view = _View(document, written)
    found = view.find(stretches)
    if not found:
        wanted = {key(line) for steps in stretches for line in _old(steps)}
        unquoted = {
            row
            for note in document.syntax.notes
            if not all(key(document.lines[row].shown) in wanted for row in note)
            for row in note
        }
        view = _View(document, [row for row in written if row not in unquoted])
        found = view.find(stretches)
    if len(found) < 2:
        return found[0] if found else None
    narrower = [_View(document, view.rows, lambda line: readable(line).rstrip())]
    if found[0][0] == found[1][0] and (owner := document.syntax.owners[found[0][0][0]]):
        narrower.append(_View(document, [row for row in view.rows if document.syntax.top(owner) <= row < owner.end]))
    for candidate in narrower:
        if len(fewer := candidate.find(stretches)) == 1:
            return fewer[0]
    if hunk.number and len(stretches) == 1 and (numbered := _at_number(document, view, hunk.number, stretches[0])):
        return [numbered]
    steps = next(steps for steps, a, b in zip(stretches, *found, strict=True) if a != b and _changes(steps))
    count = max(2, view.text.replace("\n", "\n\n").count(view.needle(steps).replace("\n", "\n\n")[1:-1]))
    raise UnusableReply(
        f"{quoted(_old(steps)[0])} has {count} matches in {document.path}; add context, or name its symbol after `@@`."
    )


def _at_number(document: Document, view: _View, number: int, steps: list[Step]) -> Rows | None:
    """A line number is believed only where it is exactly right."""
    number += next(n for n, step in enumerate(s for s in steps if s.sign != "+") if step.text.strip())
    for offset, n in view.index.items():
        if n < len(view.rows) and document.lines[view.rows[n]].number == number:
            return view.rows_at(offset, steps) if view.text.startswith(view.needle(steps), offset) else None
    return None


def _strays(syntax: Syntax, found: list[Rows], within: list[int]) -> bool:
    """Whether the match lies in a function other than the one that was named."""
    rows = {row for stretch in found for row in stretch}
    return rows.isdisjoint(within) and any((owner := syntax.owners[row]) and owner.kind == "function" for row in rows)


def _splice(document: Document, steps: list[Step], rows: Rows) -> Splice:
    lines, places, quoted_rows = document.lines, iter(rows), set(rows)
    steps = _indented(document, steps, rows)
    leading = steps[: next(n for n, step in enumerate(steps) if _old([step]))]
    start = rows[0]
    for _ in (step for step in leading if step.sign != "+"):
        start -= start > 0 and not lines[start - 1].text.strip()
    new: list[Line | str] = []
    row = start
    for _, group in groupby(steps, lambda step: step.sign == " "):
        run = list(group)
        added = [step.text for step in run if step.sign == "+"]
        written = 0
        docstring = _docstring_at(document.syntax, row) if added and new and not _old(run) else None
        if docstring and quoted_rows.isdisjoint(docstring):  # New lines go below it, or it would no longer be one.
            new += lines[row : docstring.stop]
            row = docstring.stop
        for removed, step in enumerate(step for step in run if step.sign != "+"):
            if step.text.strip():
                place = next(places)
                skipped = lines[row:place]
                if step.sign == " " or not removed or any(line.text.strip() for line in skipped):
                    # A note within the lines that go stays as far down as it was.
                    new += [*added[written:removed], *skipped]
                    written = max(written, removed)
            elif row < len(lines) and not lines[row].text.strip():
                place = row
            else:
                continue
            new += [lines[place]] * (step.sign == " ")
            row = place + 1
        new += added[written:]
    _refuse_gaps(document, steps)
    return Splice(start, row, new)


def _docstring_at(syntax: Syntax, row: int) -> range | None:
    if syntax.language != "python" or not "".join(syntax.lines[row : row + 1]).lstrip().startswith(('"', "'", 'r"')):
        return None
    owner = syntax.owners[row]
    return owner.doc if owner and row == owner.doc.start >= owner.body else None


def _refuse_gaps(document: Document, steps: list[Step]) -> None:
    """`...` in the place of lines that go is a model saving effort, unless it fills a block that it opens."""
    removed, previous = 0, Step(" ", "")
    for step in steps:
        removed = 0 if step.sign == " " else removed + (step.sign == "-" and step.text.strip() not in ("", "pass"))
        opens = previous.sign == "+" and previous.text.rstrip().endswith(":")
        if step.sign == "+" and is_gap(step.text) and removed > 1 and not opens and document.syntax.language:
            raise document.elided(step.text)
        previous = step


def _indented(document: Document, steps: list[Step], rows: Rows) -> list[Step]:
    """Shifts new lines by as much as the hunk's old lines differ from the file's."""
    old = [step for step in steps if _old([step])]
    pairs = [
        (step.sign, indent_of(step.text), indent_of(document.lines[r].text)) for step, r in zip(old, rows, strict=True)
    ]
    added = [step.text for step in steps if step.sign == "+"]
    first = first_filled(added)
    if all(written == real for _, written, real in pairs) and (
        any(sign == "-" for sign, _, _ in pairs) or not document.syntax.language
    ):
        return steps
    removed = [pair for pair in pairs if pair[0] == "-"]
    _, written, real = (removed or pairs)[0]
    unit = "\t" if any("\t" in real for _, _, real in pairs) else document.syntax.unit
    moved = added if written == real else reindented(added, written, real, unit)
    # A space after the sign, or none before context, puts new lines one column off.
    column = len(indent_of(first_filled(moved)))
    columns = {len(real) for _, _, real in pairs}
    if not removed and len(unit) > 2 and column not in columns and not first.lstrip().startswith("*"):
        if column % len(unit) == 1 and all(line[0] == " " for line in filled(moved)):
            moved = [line[1:] for line in moved]
        elif column % len(unit) == len(unit) - 1:
            moved = [line and " " + line for line in moved]
    texts = iter(moved)
    return [Step("+", next(texts)) if step.sign == "+" else step for step in steps]


def _within_a_line(document: Document, steps: list[Step], rows: Sequence[int]) -> Splice | None:
    """One piece of a line for another, such as a statement without the comment that follows it."""
    if [step.sign for step in steps] != ["-", "+"] or not steps[0].text.strip():
        return None
    old, new = (key(step.text) for step in steps)
    piece = re.compile(r"(?<![\w.])" * old[0].isalnum() + re.escape(old) + r"(?![\w.])" * old[-1].isalnum())
    lines = document.lines
    found = [(row, place) for row in rows if old in lines[row].shown for place in piece.finditer(lines[row].shown)]
    if len(found) != 1:
        return None
    row, place = found[0]
    shown = lines[row].shown
    if shown[place.end() :].strip() and new.endswith(shown[place.end() :].strip()):
        return None
    return Splice(row, row + 1, [shown[: place.start()] + new + shown[place.end() :]])
