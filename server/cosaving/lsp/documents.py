"""An editor's unsaved texts, in the form that their files have on disk."""

import re
from collections.abc import Iterable
from pathlib import Path

from pygls.workspace import TextDocument

from cosaving.lsp.wire import file_of
from cosaving.workspace.diff import LineMatcher
from cosaving.workspace.listing import LARGEST_FILE
from cosaving.workspace.snapshot import decode
from cosaving.workspace.symbols import split_lines

_BOM = "\ufeff"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def unsaved(documents: Iterable[TextDocument], root: Path, with_new: bool) -> dict[str, str]:
    texts, root = {}, root.resolve()
    for document in documents:
        file = file_of(document.uri)
        if not file or not file.is_relative_to(root) or len(document.source) > LARGEST_FILE:
            continue
        try:
            saved = decode(file.read_bytes())
        except FileNotFoundError:
            saved = None
        except OSError:
            continue
        if (saved is None and not with_new) or "\0" in (saved or ""):
            continue
        if (text := as_on_disk(document.source, saved or "")) != saved:
            texts[file.relative_to(root).as_posix()] = text
    return texts


def as_on_disk(shown: str, saved: str) -> str:
    """An editor drops the BOM, unifies line ends and decodes as it sees fit. Lines not edited get their bytes back."""
    if shown == saved or not saved:
        return shown
    old, new = split_lines(saved.removeprefix(_BOM)), split_lines(shown.removeprefix(_BOM))
    ending = "\r\n" if 2 * saved.count("\r\n") > saved.count("\n") else "\n"
    is_utf8 = not _NOT_UTF8.search(saved)

    def ended(line: str) -> str:
        body = line.rstrip("\r\n")
        return line if body == line else body + ending

    def gist(line: str) -> str:
        return ended(line if is_utf8 else _NOT_ASCII.sub("", line))

    lines = list(map(ended, new))
    for i, j, size in LineMatcher(None, list(map(gist, old)), list(map(gist, new))).get_matching_blocks():
        lines[j : j + size] = old[i : i + size]
    return _BOM * saved.startswith(_BOM) + "".join(lines)
