"""The checks that run none of the project's code."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence

from cosaving.checks.javascript import javascript_findings, page_findings
from cosaving.checks.placeholders import placeholders
from cosaving.checks.python import python_findings
from cosaving.checks.trees import syntax_errors
from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import language, symbols

_CHECKS = {"python": python_findings, "javascript": javascript_findings, "page": page_findings}
_MOST_USERS = 50
_ASKS_FOR_STUBS = re.compile(r"\b(stubs?|stubbed|skeleton|scaffold\w*|placeholders?|TODO comments?)\b", re.IGNORECASE)


async def static_findings(workspace: Workspace, changes: Changes, paths: Sequence[str]) -> list[Finding]:
    """All that is wrong with `paths` once `changes` are made. Of a file that does not parse, only that is said."""
    texts = {path: text for path in paths if _kind(path) and (text := workspace.read(path, changes)) is not None}
    async with asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(check(workspace, changes, own))
            for kind, check in _CHECKS.items()
            if (own := {path: text for path, text in texts.items() if _kind(path) == kind})
        ]
    found = [finding for task in tasks for finding in task.result()]
    for path, text in texts.items():
        found += placeholders(path, text) if language(path) else []
        found += [] if _kind(path) in _CHECKS else syntax_errors(path, text)
    found.sort(key=lambda finding: (finding.path, finding.line, finding.column))
    first_errors = {finding.path: finding for finding in reversed(found) if finding.check == "syntax"}
    return [
        finding.model_copy(update={"message": workspace.redact(finding.message)})
        for finding in found
        if first_errors.get(finding.path, finding) is finding
    ]


async def new_static_findings(workspace: Workspace, changes: Changes, requirement: str) -> list[Finding]:
    """Those that the starting state did not have or that the requirement quotes, each said once for a file."""
    paths = [*changes, *await asyncio.to_thread(_users_of_removed, workspace, changes)]
    found = await static_findings(workspace, changes, paths)
    known = Counter((old.code, old.message) for old in (await static_findings(workspace, {}, paths) if found else ()))
    new: dict[tuple[str | None, str], Finding] = {}
    for finding in found:
        # One more use of a name that already seemed undefined is no news: the project may well inject it.
        known[finding.code, finding.message] -= finding.check != "names" or known[finding.code, finding.message] <= 0
        is_new = known[finding.code, finding.message] < 0 or finding.message in requirement
        if is_new and not (finding.check == "placeholders" and _ASKS_FOR_STUBS.search(requirement)):
            new.setdefault((finding.path, finding.message), finding)
    return list(new.values())


def _kind(path: str) -> str | None:
    return "page" if path.lower().endswith((".html", ".htm")) else language(path)


def _users_of_removed(workspace: Workspace, changes: Changes) -> list[str]:
    """The unchanged files that mention a module or a definition that is gone."""
    removed: set[str] = set()
    for path, text in changes.items():
        if language(path) and (before := workspace.read(path)):
            old, new = ({each.short_name for each in symbols(path, state)} for state in (before, text or ""))
            removed |= old - new if text is not None else {path.rpartition("/")[2].partition(".")[0]}
    if not removed:
        return []
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, removed))})\b")
    others = (path for path in workspace.paths if path not in changes and language(path) in ("python", "javascript"))
    return [path for path in others if mention.search(workspace.peek(path))][:_MOST_USERS]
