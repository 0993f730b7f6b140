"""Docstrings and comments that the model was not shown are taken out before patching, and put back after."""

from bisect import bisect_left
from dataclasses import dataclass, replace

from cosaving.edits.lines import first_filled, indent_of, key, reindented
from cosaving.edits.sight import Line, Sight
from cosaving.edits.syntax import Syntax
from cosaving.workspace.symbols import Symbol

_NONE = range(0)


@dataclass(frozen=True)
class Note:
    lines: list[Line]
    row: int
    """How many visible lines come before it."""
    owner: str
    """The symbol that it describes or lies in, if any."""
    describes: bool
    is_docstring: bool


class Notes:
    def __init__(self, path: str, lines: list[Line], sight: Sight) -> None:
        self._path = path
        self._notes: list[Note] = []
        self.visible: list[Line] = []
        syntax = self._before = Syntax(path, [line.text for line in lines])
        done = 0
        for span in [] if all(map(sight.shows, lines)) else syntax.notes:
            note = lines[span.start : span.stop]
            is_quoted = any(key(line.shown) in sight.quoted and not sight.shows(line) for line in note)
            if is_quoted or all(map(sight.knows, note)):
                continue
            self.visible += lines[done : span.start]
            done = span.stop
            owner = syntax.owners[span.start]
            describes = owner is not None and span.stop in (owner.start, owner.doc.stop)
            is_docstring = syntax.language == "python" and not note[0].text.lstrip().startswith("#")
            self._notes.append(Note(note, len(self.visible), owner.name if owner else "", describes, is_docstring))
            if done < len(lines):
                lines[done].below_note = True
        self.visible += lines[done:]
        self.documented = {note.owner for note in self._notes if note.is_docstring}
        self.texts = {key(line.shown) for note in self._notes for line in note.lines}

    def restored(self, lines: list[Line]) -> list[Line]:
        """`lines` is what became of the visible ones. A note goes only with the symbol that it belongs to."""
        if not self._notes:
            return lines
        rows = {line: row for row, line in enumerate(lines)}
        kept = [old for old, line in enumerate(self.visible) if line in rows]
        after = Syntax(self._path, [line.text for line in lines])
        above: dict[int, list[Line]] = {}
        rivals: set[int] = set()
        for note in self._notes:
            # Between the nearest lines that are still there lies what was written in the note's surroundings.
            index = bisect_left(kept, note.row)
            old_start, old_end = kept[index - 1] if index else -1, kept[index] if index < len(kept) else None
            start = rows[self.visible[old_start]] + 1 if index else 0
            end = len(lines) if old_end is None else rows[self.visible[old_end]]
            next_stays = note.row == (len(self.visible) if old_end is None else old_end)
            if start == end and next_stays and old_start == note.row - 1:
                above.setdefault(start, []).extend(note.lines)
            elif (place := self._place(note, after, range(start, end), next_stays)) is not None:
                row, indent, rival = place
                above.setdefault(row, []).extend(_moved(note.lines, indent, after.unit))
                rivals.update(n for n in rival if lines[n].number is None)
        merged = []
        for row, line in enumerate(lines):
            merged += above.get(row, []) + [line] * (row not in rivals)
        return merged + above.get(len(lines), [])

    def _place(self, note: Note, after: Syntax, around: range, next_stays: bool) -> tuple[int, str, range] | None:
        """A row, an indentation, and the lines of a description that the model wrote, unaware of this one."""
        own = indent_of(note.lines[0].text)
        # A comment stays with the line below it, and a docstring or the head of the file with what is above.
        row = around.stop if next_stays and note.row and not note.is_docstring else around.start
        if not note.owner:
            is_rival = note.is_docstring and "".join(after.lines[row : row + 1]).startswith(('"""', "'''"))
            return row, own, next((span for span in after.notes if span.start == row), _NONE) if is_rival else _NONE
        owner = self._heir(note.owner, after, around)
        if owner is None:
            return None
        outer = indent_of(after.lines[owner.start])
        has_block = owner.body < owner.end or after.lines[owner.end - 1].rstrip().endswith(":")
        if note.describes and note.is_docstring and has_block:
            inner = indent_of(first_filled(after.lines[owner.body : owner.end]))
            return owner.body, inner or outer + after.unit, owner.doc if owner.doc.start >= owner.body else _NONE
        if note.describes:
            row = after.top(owner)
            return row, outer, owner.doc if after.lines[row].lstrip().startswith("/**") else _NONE
        if not owner.body <= row <= owner.end:
            row = max(owner.body, owner.doc.stop)
        following = after.lines[row] if row < owner.end else ""
        return row, indent_of(following) if following.strip() and note.is_docstring else own, _NONE

    def _heir(self, name: str, after: Syntax, around: range) -> Symbol | None:
        """The symbol of that name, or else a new one that took its place."""
        if same := after.named.get(name):
            index = bisect_left(same, around.start, key=lambda symbol: symbol.end)
            return same[min(index, len(same) - 1)]
        for row in (around.stop, around.start - 1, around.start):
            owner = after.owners[row] if row >= 0 else None
            if owner and owner.name not in self._before.named:
                is_renamed = owner.kind == self._before.named[name][0].kind
                return owner if is_renamed and (owner.start < around.start or owner.end > around.stop) else None
        return None


def _moved(lines: list[Line], indent: str, unit: str) -> list[Line]:
    old = indent_of(lines[0].text)
    if old == indent:
        return lines
    texts = reindented([line.text for line in lines], old, indent, unit)
    return [replace(line, text=text) for line, text in zip(lines, texts, strict=True)]
