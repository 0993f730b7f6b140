"""The part of a review that costs nothing: the static checks, and what memory knows."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from cosaving.checks.static import static_findings
from cosaving.findings import Finding
from cosaving.memory.lessons import Lessons
from cosaving.memory.packs import starter_pack
from cosaving.memory.store import Store
from cosaving.review.fixes import free_fixes, latest_model
from cosaving.review.known import KnownFaults
from cosaving.review.places import Place, Span, lines_of
from cosaving.review.remarks import MOST_REMARKS, Remark, Review
from cosaving.review.targets import Target
from cosaving.workspace.listing import LARGEST_FILE
from cosaving.workspace.snapshot import ForbiddenPath, Workspace
from cosaving.workspace.symbols import language

_BATCH = 100  # Files for one run of the linters, whose command line has a limit.


async def check(store: Store, workspace: Workspace, targets: Sequence[Target]) -> Review:
    """All that the free checks and memory find."""
    review = Review()
    await asyncio.to_thread(_read, workspace, targets, review)
    found = await _remarks(store, workspace, review, with_checks=True)
    for target in targets:
        rows = target.rows if target.is_selection else None
        own = [each for each in found.get(target.path, ()) if rows is None or not rows.isdisjoint(each.span.rows)]
        if len(own) > MOST_REMARKS:
            review.gaps.append(f"{target.path}: only the first {MOST_REMARKS} findings are shown.")
        review.add(own[:MOST_REMARKS], store, workspace.root)
    return review


async def known_faults(store: Store, workspace: Workspace, path: str, text: str) -> Review:
    """What memory alone adds to the user's own linter, for an open file."""
    review = Review({path: text.removeprefix("\ufeff")})
    if language(path) and len(text) <= LARGEST_FILE:
        found = await _remarks(store, workspace, review, with_checks=bool(_own_patches(store)))
        review.add([each for each in found[path] if each.source == "shortcut"][:MOST_REMARKS], store, workspace.root)
    return review


def _read(workspace: Workspace, targets: Sequence[Target], review: Review) -> None:
    for path, *_ in targets:
        try:
            text = workspace.read(path)
        except ForbiddenPath as refusal:
            review.gaps.append(str(refusal))
            continue
        if text is None or "\0" in text or len(text) > LARGEST_FILE:
            review.gaps.append(f"{path} is not a text file in UTF-8 of at most {LARGEST_FILE:,} characters.")
        else:
            review.texts[path] = text.removeprefix("\ufeff")


async def _remarks(store: Store, workspace: Workspace, review: Review, with_checks: bool) -> dict[str, list[Remark]]:
    texts = review.texts

    async def checks() -> dict[str, list[Finding]]:
        found: dict[str, list[Finding]] = {path: [] for path in texts}
        paths = list(texts) if with_checks else []
        for at in range(0, len(paths), _BATCH):
            await asyncio.to_thread(lambda: workspace.redact)  # Lists the workspace, which must not stall an editor.
            for finding in await static_findings(workspace, {}, paths[at : at + _BATCH]):
                found[finding.path or ""].append(finding)
        review.unparsable.update(path for path in paths if any(each.check == "syntax" for each in found[path]))
        return found

    def recall() -> dict[str, list[Remark]]:
        known = KnownFaults(Lessons(store), workspace.root, latest_model(store))
        found = {path: list(_recalled(known, path, text)) for path, text in texts.items()}
        review.unparsable.update(() if with_checks else known.unparsable)
        return found

    def combine(checked: dict[str, list[Finding]], recalled: dict[str, list[Remark]]) -> dict[str, list[Remark]]:
        own = _own_patches(store)
        for path, text in texts.items():
            lines = lines_of(text)
            remarks = {remark.span: remark for remark in recalled[path]}
            for finding in checked[path][: MOST_REMARKS + 1]:
                remark = _checked(finding, lines)
                fixes = free_fixes(store, workspace.root, text, remark.finding) if own else ()
                if taught := next((fix.shortcut for fix in fixes if fix.shortcut.id in own), None):
                    remark = replace(remark, source="shortcut", shortcut=taught.id, run=taught.run)
                remarks.setdefault(remark.span, remark)
            recalled[path] = [remarks[span] for span in sorted(remarks)]
        return recalled

    return await asyncio.to_thread(combine, *await asyncio.gather(checks(), asyncio.to_thread(recall)))


def _own_patches(store: Store) -> set[str]:
    """Those that this user's runs or packs taught. Where another mends a static finding, any linter shows that too."""
    patches = {row[0] for row in store.execute("SELECT id FROM shortcuts WHERE kind = 'patch'")}
    return patches - {entry.shortcut.id for entry in starter_pack()[1].shortcuts}


def _recalled(known: KnownFaults, path: str, text: str) -> Iterator[Remark]:
    lines = lines_of(text)
    for span, (message, shortcut) in islice(known.in_text(path, text), MOST_REMARKS + 1):
        line = lines[span.start.row]
        yield Remark(path, span, "shortcut", "known-fault", message, "warning", line, shortcut.id, shortcut.run)


def _checked(finding: Finding, lines: list[str]) -> Remark:
    def place(line: int | None, column: int | None) -> Place:
        row = min((line or 1) - 1, len(lines) - 1)
        return Place(row, min(column or 0, len(lines[row].rstrip("\r\n"))))

    span = Span(place(finding.line, finding.column), place(finding.end_line or finding.line, finding.end_column))
    line = lines[span.start.row]
    return Remark(
        finding.path or "",
        span if span.start < span.end else Span.of_line(span.start.row, line),
        "check",
        "syntax" if finding.check == "syntax" else finding.code,
        finding.message,
        "warning" if finding.check == "placeholders" else "error",
        line,
    )
