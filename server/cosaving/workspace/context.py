"""The code that a model is shown. Each call blocks, and returns text within its allowance of tokens."""

from collections.abc import Sequence
from pathlib import Path

from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.candidates import candidates
from cosaving.workspace.excerpt import Excerpt
from cosaving.workspace.focus import Focus
from cosaving.workspace.history import History
from cosaving.workspace.lookup import Lookup
from cosaving.workspace.packing import pack
from cosaving.workspace.ranking import Ranking, selected
from cosaving.workspace.repair import pack_repair
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.words import Query


def rank(
    workspace: Workspace, requirement: str, cache: Path, focus: Focus | None, familiar: Sequence[str], changes: Changes
) -> Ranking:
    query, history = Query.of(requirement), History(workspace.root)
    files = candidates(workspace, query, history, cache, focus, familiar, changes)
    return Ranking(query, files, history, {"selected": selected(files, focus)})


def gather(
    workspace: Workspace,
    requirement: str,
    allowance: int,
    *,
    cache: Path,
    focus: Focus | None = None,
    familiar: Sequence[str] = (),
    changes: Changes | None = None,
) -> str:
    """The slice for the first prompt."""
    excerpt = Excerpt(allowance, workspace.redact)
    pack(excerpt, rank(workspace, requirement, cache, focus, familiar, changes or {}))
    return excerpt.render()


def show(workspace: Workspace, changes: Changes, names: Sequence[str], allowance: int, *, cache: Path) -> str:
    """What the model asked for by name or path, or why it cannot have it."""
    excerpt = Excerpt(allowance, workspace.redact)
    lookup = Lookup(workspace, changes, cache, excerpt)
    requests = list(dict.fromkeys(names))
    for index, request in enumerate(requests):
        later = len(requests) - index - 1
        lookup.answer(request, max(excerpt.room - later * 150, excerpt.room // (later + 1)))
        excerpt.settle()
    return excerpt.render()


def around(workspace: Workspace, changes: Changes, findings: Sequence[Finding], allowance: int) -> str:
    """The current code for a repair: small new files whole, else what changed and what the findings point at."""
    excerpt = Excerpt(allowance, workspace.redact)
    pack_repair(excerpt, workspace, changes, findings)
    return excerpt.render()
