"""The code that a model is shown. Each call blocks, and returns text within its allowance of tokens."""

from collections.abc import Sequence
from pathlib import Path

from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.candidates import candidates, file_signals
from cosaving.workspace.excerpt import Excerpt
from cosaving.workspace.focus import Focus
from cosaving.workspace.guidance import add_guidance
from cosaving.workspace.history import History
from cosaving.workspace.lookup import Lookup
from cosaving.workspace.packing import pack
from cosaving.workspace.ranking import Ranking
from cosaving.workspace.repair import changed_rows, pack_repair, show_failing
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.words import Query


def gather(
    workspace: Workspace,
    requirement: str,
    allowance: int,
    *,
    cache: Path,
    focus: Focus | None = None,
    familiar: Sequence[str] = (),
    changes: Changes | None = None,
    failing: Sequence[Finding] = (),
) -> Excerpt:
    """The slice for the first prompt. `cache` is a folder for the index; `familiar` files changed in like runs."""
    excerpt = Excerpt(allowance, workspace.redact)
    changes = changes or {}
    if failing:
        requirement = show_failing(excerpt, workspace, changes, failing, requirement)
    query, history = Query.of(requirement), History(workspace.root)
    files = candidates(workspace, file_signals(workspace, query, history, cache, focus, familiar, changes), changes)
    sources = [file.source for file in files]
    selected = {source: focus.rows(len(source.lines)) for source in sources if focus and source.path == focus.path}
    edited = {source: set(changed_rows(workspace, source)) for source in sources if source.path in changes}
    ranking = Ranking(query, files, history, {"selected": selected, "edited_in_run": edited})
    add_guidance(excerpt, workspace, changes, ranking)
    for source, rows in selected.items():
        excerpt.add(source, rows, limit=allowance / 2)
    pack(excerpt, ranking)
    for file in files:  # A named file of imports or comments alone has nothing to rank.
        if not file.source.pieces and file.signals.keys() & {"named_file", "open_file"}:
            excerpt.add(file.source, range(len(file.source.lines)))
    return excerpt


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
