"""A file while a reply changes it. Lines that no edit touches keep their bytes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cosaving.edits.elision import is_excuse, is_gap, is_heading, is_stub
from cosaving.edits.lines import first_filled, indent_of, key, keys, readable
from cosaving.edits.notes import Notes
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.sight import Line, Originals, Sight
from cosaving.edits.syntax import Syntax
from cosaving.workspace.diff import LineMatcher

BOM = "\ufeff"


class Splice(NamedTuple):
    start: int
    end: int
    lines: Sequence[Line | str]


class Document:
    """`lines` are those that the model could see: hidden docstrings and comments come back in `text`."""

    def __init__(self, path: str, text: str, users: str | None, sight: Sight) -> None:
        """`users` is the file as the workspace has it. The rest of `text` is the model's own work."""
        self.path, self.sight = path, sight
        self.is_draft = users is None
        self._bom = BOM if text.startswith(BOM) else ""
        self._all = sight.lines(text.removeprefix(BOM))
        self._newline = next(iter(Counter(line.end for line in self._all if line.end).most_common(1)), "\n")[0]
        self._ends_open = bool(self._all) and not self._all[-1].end
        if self._ends_open:
            self._all[-1].end = self._newline
        self._originals = Originals(path, self._all, sight)
        self._had = {key(line.shown) for line in self._all}
        self.notes = Notes(path, self._all, sight)
        self.lines = list(self.notes.visible)
        self.unseen = set() if self.is_draft else {line for line in self.lines if not sight.knows(line)}
        """Code that must still be there in the end."""
        self.syntax = Syntax(path, [line.text for line in self.lines])

    @property
    def keys(self) -> set[str]:
        return set(keys(line.shown for line in self.lines))

    def text(self) -> str:
        left = Counter(key(line.text) for line in self.lines if line.number is None)
        for line in sorted(self.unseen.difference(self.lines), key=lambda line: line.number or 0):
            if not left[key(line.text)]:
                raise UnusableReply(
                    f"That would drop code of {self.path} that you were not shown, from line {line.number}; "
                    "change it with -/+ lines, or ask for it with SHOW."
                )
        lines = self.notes.restored(self.lines)
        text = self._bom + "".join(line.text + line.end for line in lines)
        return text.removesuffix(lines[-1].end) if self._ends_open and lines else text

    def apply(self, splices: Iterable[Splice]) -> None:
        """All are in terms of the lines as they are now. Those at one place go in the order given."""
        lines: list[Line] = []
        done = 0
        for start, end, new in sorted(splices, key=lambda splice: (splice.start, splice.end)):
            if start < done:
                raise UnusableReply(f"Two edits change the same lines of {self.path}; send each change once.")
            lines += self.lines[done:start]
            if self._all:
                written = [item for item in new if isinstance(item, str)]
                self.refuse_excuses(written, drops_lines=len(new) - len(written) < end - start)
            replaced = start
            for item in new:
                if isinstance(item, str):
                    # A line ends as the one that it replaces did, or else as the one before it.
                    model = self.lines[replaced] if replaced < end else lines[-1] if lines else None
                    item = self._new_line(item, model.end if model else self._newline)
                lines.append(item)
                replaced += 1
            done = end
        self.lines = lines + self.lines[done:]
        self.syntax = Syntax(self.path, [line.text for line in self.lines])

    def _new_line(self, text: str, end: str) -> Line:
        text = text.removeprefix(BOM)
        return Line(self._originals.restore(text), end, readable(text))

    def refuse_excuses(self, lines: Iterable[str], *, drops_lines: bool) -> None:
        """Where no line goes, "Other helpers" is a heading."""
        for line in lines:
            if is_excuse(line) and key(line) not in self._had and (drops_lines or not is_heading(line)):
                raise self.elided(line)

    def elided(self, line: str) -> UnusableReply:
        return UnusableReply(
            f"{quoted(line)} leaves out code of {self.path}; send only whole definitions or -/+ lines, with no gaps."
        )

    def rewrite(self, start: int, end: int, new: Sequence[str]) -> Splice:
        """Replaces lines, but keeps those that come back the same, and those for which a `...` clearly stands."""
        old = self.lines[start:end]
        before, after = [line.shown.rstrip() for line in old], [readable(line).rstrip() for line in new]
        # Trailing white space and the number of blank lines in a row count only where nothing else changes.
        is_layout = list(filter(None, before)) == list(filter(None, after))
        if is_layout and any(line.shown != text for line, text in zip(old, before, strict=True)):
            before, after = [line.shown for line in old], [readable(line) for line in new]
        written, padded = Syntax(self.path, new), ["", *before, ""]
        lines: list[Line | str] = []
        for tag, i1, i2, j1, j2 in LineMatcher(None, before, after).get_opcodes():
            is_spacing = tag == "delete" and not any(before[i1:i2]) and not (padded[i1] and padded[i2 + 1])
            if tag == "equal" or (is_spacing and not is_layout):
                lines += old[i1:i2]
                continue
            dropped = [line for line in old[i1:i2] if line.text.strip()]
            gaps = {row for row in range(j1, j2) if is_gap(new[row]) and row not in written.string_rows}
            if dropped and gaps and all(row in gaps or not after[row].strip() for row in range(j1, j2)):
                lines += old[i1:i2]
                continue
            by_note = any(line.below_note for line in self.lines[start + i1 : start + i2 + 1])
            for row in range(j1, j2):
                if row in gaps and not self._is_body(written, row) and (dropped or written.language):
                    if by_note and not dropped:
                        continue
                    raise self.elided(new[row])
                if is_stub(new[row]) and len(dropped) > j2 - j1 and written.language:
                    raise self.elided(new[row])
                lines.append(new[row])
        return Splice(start, end, lines)

    def _is_body(self, written: Syntax, row: int) -> bool:
        """Whether a `...` is all there is to a Python block, and takes the place of no code."""
        if not self._all:
            return True
        above = next(
            (n for n in range(row - 1, -1, -1) if written.lines[n].strip() and n not in written.note_rows), None
        )
        below = first_filled(written.lines[n] for n in range(row + 1, len(written.lines)))
        if above is None or len(indent_of(below)) >= len(indent_of(written.lines[row])):
            return False
        if written.language != "python" or not written.lines[above].partition("#")[0].rstrip().endswith(":"):
            return False
        owner = written.owners[row]
        return not owner or not any(
            self.syntax.lines[old.end - 1].split()[-1:] not in (["..."], ["pass"]) and old.end > old.body
            for old in self.syntax.find(owner.name)[:1]
        )
