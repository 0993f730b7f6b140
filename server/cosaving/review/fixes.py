"""The ways to mend a finding: a remembered patch, for nothing, or a build."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cosaving.events import Request
from cosaving.findings import Finding
from cosaving.memory.forecast import forecast
from cosaving.memory.lessons import Lessons
from cosaving.memory.store import Store
from cosaving.review.places import Edit, Place, Span, edits_between
from cosaving.settings import Settings
from cosaving.shortcuts.mining import Shortcut
from cosaving.shortcuts.patches import Patch, wording
from cosaving.workspace.focus import Focus
from cosaving.workspace.parsing import parse_python
from cosaving.workspace.symbols import split_lines

_FIRST_DEFINITION = re.compile(r"^(?:@|(?:async +)?def |class )", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:import|from) ", re.MULTILINE)
_BLAMES_NAME = re.compile(
    r"undefined|not defined|unresolved|unknown|attribute|member|not exist|not a function|not callable"
    r"|cannot (find|import)|no (module|name|parameter)|not be resolved|deprecated|removed|unexpected keyword",
    re.IGNORECASE,
)
_LONGEST_MESSAGE, _LONGEST_LINE = 1000, 200
_FIRST_GUESS = 2000
"""Tokens, before there is any forecast: the instructions, a full slice of the project and a short patch."""


class Fix(NamedTuple):
    shortcut: Shortcut
    edits: tuple[Edit, ...]

    @property
    def title(self) -> str:
        told = str(self.shortcut.patch)
        return re.sub(r"\$\d+", "…", told) if "$module" not in told else f"add `{self.edits[0].text.strip()}`"


def latest_model(store: Store) -> str:
    """Whose track records and costs count while no model is chosen."""
    return next((str(row[0]) for row in store.execute("SELECT model FROM runs ORDER BY number DESC LIMIT 1")), "")


def free_fixes(store: Store, root: Path, text: str, finding: Finding) -> list[Fix]:
    """The most successful first, and each result once."""
    fixes: dict[tuple[Edit, ...], Fix] = {}
    for shortcut in Lessons(store).for_finding(finding, root, latest_model(store)):
        # A reviewer or another tool may mention the name for any reason.
        is_meant = _BLAMES_NAME.search(finding.message) or shortcut.signature == wording(finding)
        if shortcut.patch and is_meant and (edits := _edits(shortcut.patch, text, finding)):
            fixes.setdefault(edits, Fix(shortcut, edits))
    return list(fixes.values())


@lru_cache(maxsize=256)
def _edits(patch: Patch, text: str, finding: Finding) -> tuple[Edit, ...]:
    """Parsing a long file takes longer than listing actions may, so a patch is given only the parts that it changes."""
    if patch.drop_imports and (patch.find or _IMPORT.search(text, len(_head(text)))):
        return tuple(edits_between(text, patch.apply(text, finding) or text))
    lines, row = _lines(text), (finding.line or 1) - 1
    line, edits = "".join(lines[row : row + 1]), []
    if patch.find:
        mended = patch.but(add_imports=()).apply(line, finding.but(line=1))
        if not mended:
            return ()
        for span, put in edits_between(line, mended):
            edits.append(Edit(Span(*(Place(row + place.row, place.column) for place in span)), put))
    if patch.add_imports or patch.drop_imports:
        head = _head(text)
        sketch = head if head is text else f"{head}pass  # {line}"
        edits[:0] = edits_between(sketch, patch.but(find="").apply(sketch, finding) or sketch)
    return tuple(sorted(edits))


@lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    return split_lines(text)


@lru_cache(maxsize=4)
def _head(text: str) -> str:
    """A Python file up to its first definition."""
    definition = _FIRST_DEFINITION.search(text)
    return text[: definition.start()] if definition and parse_python(text[: definition.start()]) else text


def fix_request(root: Path, path: str, text: str, span: Span, message: str, settings: Settings) -> Request:
    """The message stays as it is, since the checks hold a build to the findings that its requirement quotes."""
    rows = span.rows
    line = "".join(_lines(text)[rows.start : rows.start + 1]).strip()[:_LONGEST_LINE]
    return Request(
        requirement=f"Fix this in {path}: {message[:_LONGEST_MESSAGE]}\nLine {rows.start + 1} is: {line}",
        root=str(root),
        policy=settings.policy,
        limits=settings.limits,
        test=settings.test,
        follow_up=False,
        focus=Focus(path=path, first_line=rows.start + 1, last_line=rows.stop),
    )


def likely_tokens(store: Store, request: Request) -> int:
    """To two figures."""
    expected = forecast(store, request, latest_model(store), None, existing=True)
    return int(float(f"{expected.likely.tokens if expected else _FIRST_GUESS:.2g}"))
