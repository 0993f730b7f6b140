"""What the model was shown, and how a file's lines looked to it."""

import re
from dataclasses import dataclass

from cosaving.edits.lines import RAW_BYTE, key, keys, readable
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.secrets import MASK
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import split_lines


@dataclass(eq=False, slots=True)
class Line:
    text: str
    end: str
    shown: str
    """With secrets masked, and U+FFFD for bytes that are not UTF-8."""
    number: int | None = None
    """Counted from 1, in the file as it was. None for a new line."""
    below_note: bool = False
    """A hidden docstring or comment lies directly above."""


class Sight:
    def __init__(self, workspace: Workspace, seen: str, reply: str, requirement: str) -> None:
        self._workspace = workspace
        self._seen = _spelled(seen)
        self._repeated = _spelled(reply)
        self.masks = MASK in seen and MASK not in requirement
        self.quoted: set[str] = set()
        """The lines that the reply's hunks look for."""

    def lines(self, text: str) -> list[Line]:
        raw = split_lines(text)
        masked = split_lines(self._workspace.redact(text)) if self.masks else raw
        if len(masked) != len(raw):
            masked = [self._workspace.redact(line) for line in raw]
        lines = []
        for number, (line, shown) in enumerate(zip(raw, masked, strict=True), 1):
            bare = line.rstrip("\r\n")
            lines.append(Line(bare, line[len(bare) :], readable(shown.rstrip("\r\n")), number))
        return lines

    def shows(self, line: Line) -> bool:
        return not line.text.strip() or key(line.shown) in self._seen or key(line.text) in self._seen

    def knows(self, line: Line) -> bool:
        """A line that the reply spells out is not lost by mistake."""
        return self.shows(line) or key(line.shown) in self._repeated


def _spelled(text: str) -> set[str]:
    """The conversation holds earlier patches too, whose lines carry a sign."""
    lines = set(keys(split_lines(text)))
    return lines | {line[1:].strip() for line in lines if line[0] in "+-"}


class Originals:
    """Puts back into new lines what the model could not see in the old: secrets and bytes that are not UTF-8."""

    def __init__(self, path: str, lines: list[Line], sight: Sight) -> None:
        self._path = path
        self._lines: dict[str, set[str]] = {}
        self._words: dict[str, set[str]] = {}
        for line in (line for line in lines if line.shown != line.text):
            self._lines.setdefault(key(line.shown), set()).add(line.text.strip())
            for word in re.findall(r"[\w\udc80-\udcff]+", line.text):
                self._words.setdefault(readable(word), set()).add(word)
        text = "".join(line.text for line in lines)
        self._marks = ["\ufffd"] * ("\ufffd" not in text or bool(RAW_BYTE.search(text)))
        self._marks += [MASK] * (sight.masks and (MASK not in text or any(MASK in line for line in self._lines)))
        self._legacy = not text.isascii() and RAW_BYTE.sub("", text).isascii()

    def restore(self, line: str) -> str:
        if len(originals := self._lines.get(key(line), ())) == 1:
            return line.replace(line.strip(), next(iter(originals)), 1)
        if "\ufffd" in line:
            line = re.sub(r"[\w\ufffd]+", self._word, line)
        if MASK in line and MASK in self._marks:
            raise UnusableReply(f"{quoted(line)} would write {MASK} into {self._path}; leave such lines as they are.")
        if self._legacy and not RAW_BYTE.sub("", line).isascii():
            raise UnusableReply(f"{self._path} is not UTF-8; use only ASCII in new lines such as {quoted(line)}.")
        if "\ufffd" in line and "\ufffd" in self._marks and self._lines:
            raise UnusableReply(f"{quoted(line)} has bytes that were not shown; leave that line of {self._path} alone.")
        return line

    def _word(self, found: re.Match[str]) -> str:
        originals = self._words.get(readable(found[0]), set()) if "\ufffd" in found[0] else set()
        return next(iter(originals)) if len(originals) == 1 else found[0]
