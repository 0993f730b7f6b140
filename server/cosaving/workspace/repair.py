"""Chooses the code that a model needs to mend its own change."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.candidates import load
from cosaving.workspace.excerpt import Excerpt, body, frame
from cosaving.workspace.passages import in_place, passages
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.source import Source
from cosaving.workspace.symbols import split_lines

_SMALL_FILE = 900
_LONG_BODY = 500
_MOST_FINDINGS = 12
_FRAME = re.compile(r'(?<![\w./-])([\w./-]++)(?:", line |:)(\d{1,9})')
_OF_TESTING = re.compile(r"(?<![a-z])(tests?_?|assert\w*|expect|fail\w*)(?![a-z])", re.IGNORECASE)


def changed_rows(workspace: Workspace, source: Source) -> list[int]:
    """The lines that differ from the workspace, and those beside a deletion."""
    old = [line.rstrip("\r\n") for line in split_lines((workspace.read(source.path) or "").removeprefix("\ufeff"))]
    new = source.lines
    same = next(
        (row for row, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    edits = SequenceMatcher(None, old[same:], new[same:]).get_opcodes()
    spans = (range(start, end) or range(start - 1, start) for kind, _, _, start, end in edits if kind != "equal")
    return [same + row for span in spans for row in span if same + row >= 0 and new[same + row].strip()]


def pack_repair(excerpt: Excerpt, workspace: Workspace, changes: Changes, findings: Sequence[Finding]) -> None:
    places = [(finding.path, finding.line) for finding in findings[:_MOST_FINDINGS] if finding.path and finding.line]
    for finding in findings[:_MOST_FINDINGS]:
        places += [(path, int(line)) for path, line in _FRAME.findall(finding.detail)[-3:]]
    paths = dict.fromkeys([*changes, *(path for path, _ in places)])
    sources = {path: source for path in paths if (source := load(workspace, path, changes))}
    blamed = [
        (sources[path], line - 1) for path, line in places if path in sources and 0 < line <= len(sources[path].lines)
    ]
    changed = [source for path, source in sources.items() if path in changes]
    changed.sort(key=lambda source: all(finding.path != source.path for finding in findings))

    for source, row in blamed:  # Every finding gets a few lines before any gets many.
        piece = source.piece_at(row)
        near = range(max(row - 2, 0), min(row + 3, len(source.lines)))
        excerpt.add(source, [*near, *([*frame(piece), *piece.signature] if piece else ())])
    for source in changed:
        if workspace.read(source.path) is None:
            excerpt.add(source, range(len(source.lines)), limit=_SMALL_FILE)
    for source, row in blamed:
        if source in changed:
            _add_around(excerpt, source, [row])
    for source in changed:
        _add_around(excerpt, source, changed_rows(workspace, source))
    for source in changed:
        if any(finding.check == "names" and finding.path == source.path for finding in findings):
            excerpt.add(source, [row for statement in source.imports for row in statement], limit=150)
    for source, row in blamed:
        _add_around(excerpt, source, [row])


def show_failing(
    excerpt: Excerpt, workspace: Workspace, changes: Changes, failing: Sequence[Finding], asked: str
) -> str:
    """Adds the tests that fail, and returns the words by which to find the code that they test."""
    excerpt.room -= (held_back := excerpt.room * 2 // 3)
    pack_repair(excerpt, workspace, changes, failing)
    excerpt.room += held_back
    names = " ".join(f"{PurePosixPath(each.path or '').stem} {each.message}" for each in failing)
    code = "\n".join(source.joined(sorted(rows)) for source, rows in excerpt.rows.items())
    # What is to change is the code, so the tests must not rank as if they had been asked for.
    return _OF_TESTING.sub(" ", f"{names}\n{asked}\n`{code.replace('`', '')}`")


def _add_around(excerpt: Excerpt, source: Source, rows: list[int]) -> None:
    marked = set(rows)
    for piece in source.pieces:
        whole = [*body(piece), *marked.intersection(piece.rows)] if not marked.isdisjoint(piece.rows) else []
        if whole and not excerpt.add(source, whole, limit=_LONG_BODY):
            for passage in passages(piece):
                if not marked.isdisjoint(passage):
                    excerpt.add(source, in_place(piece, passage))
    excerpt.add(source, marked.difference(*(piece.rows for piece in source.pieces)))
