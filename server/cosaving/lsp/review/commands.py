"""The commands of `workspace/executeCommand`."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from lsprotocol import types

from cosaving import narration
from cosaving.engine import Engine
from cosaving.errors import CosavingError, UsageError
from cosaving.lsp.choosing import Declined
from cosaving.lsp.review import actions  # noqa: F401  (loaded off the event loop, with this module)
from cosaving.lsp.review.desk import Desk
from cosaving.lsp.review.ruler import Ruler
from cosaving.lsp.wire import file_of
from cosaving.review.fixes import fix_request
from cosaving.review.free import check
from cosaving.review.remarks import Remark, Review, dismiss, restore
from cosaving.review.reviewer import Reviewer
from cosaving.review.targets import Target, targets_at
from cosaving.review.uncommitted import uncommitted
from cosaving.run import Run
from cosaving.settings import Settings
from cosaving.workspace.ignore import repository_root
from cosaving.workspace.snapshot import Workspace

Answer = dict[str, Any]
_LONGEST_NOTICE = 600


async def execute(desk: Desk, name: str, arguments: list[Any]) -> Answer:
    """A failure is told to the user, and answered as a status, so that no client shows it twice."""
    try:
        return await _COMMANDS[name](desk, arguments)
    except Declined:
        return {"status": "cancelled"}
    except (CosavingError, OSError) as error:
        desk.server.tell(str(error), "bad")
        return {"status": "error", "reason": str(error)}


async def _review(desk: Desk, arguments: list[Any], with_model: bool = True) -> Answer:
    uris = [each for each in arguments if isinstance(each, str)]
    options = {name: value for each in arguments if isinstance(each, dict) for name, value in each.items()}
    if options.keys() - {"range", "fresh", "restore"} or not all(isinstance(each, str | dict) for each in arguments):
        raise UsageError('A review takes file URIs, and then perhaps {"range": Range, "fresh": true, "restore": true}.')
    if "range" in options and len(uris) != 1:
        raise UsageError("A range needs exactly one file.")
    reviews = []
    for root, own in _by_root(desk, uris).items():
        workspace = desk.workspace(root)
        if files := [file for uri in own if (file := file_of(uri))]:
            targets = await asyncio.to_thread(targets_at, workspace, files)
        else:  # Git compares bytes, so it gets the unsaved texts in their form on disk.
            targets = await asyncio.to_thread(uncommitted, Workspace(root, desk.server.buffers(root)))
        if "range" in options:
            targets = [await _selection(desk, workspace, target, options["range"]) for target in targets[:1]]
        for target in (target for target in targets if not target.is_selection):
            desk.sheet(root, target.path).cancel_refresh()  # The check does all that it would.
        if options.get("restore"):
            restore(desk.server.store, root, {target.path for target in targets})
        reviews.append(review := await check(desk.server.store, workspace, targets))
        _show_free(desk, root, review, targets)
        if with_model:
            await _ask_reviewer(desk, workspace, review, targets, bool(options.get("fresh")))
        if targets:
            _announce(desk, review, [*uris, options | {"restore": True, "fresh": False}])
        else:
            desk.server.tell(f"There is no code to review in {root.name}.")
        if review.stopped:
            break
    return {
        "status": next((each.status for each in reversed(reviews) if each.status != "passed"), "passed"),
        "findings": sum(len(each.remarks) for each in reviews),
        "gaps": [gap for each in reviews for gap in each.gaps],
        "runs": [each.run.id for each in reviews if each.run],
    }


def _announce(desk: Desk, review: Review, to_restore: list[Any]) -> None:
    # A notification may show only its start, so what was left out comes first.
    notice = f"{narration.title(' '.join(review.gaps), _LONGEST_NOTICE)} {review.summary}".strip()
    buttons = {"Show Findings": "cosaving.showFindings"} if review.remarks else {}
    buttons |= {"Restore Dismissed": "cosaving.review"} if review.dismissed else {}
    desk.server.tell(notice, "warning" if review.gaps else "plain", buttons, *to_restore)


def _by_root(desk: Desk, uris: list[str]) -> dict[Path, list[str]]:
    if not uris:
        if not (roots := desk.server.roots):
            raise UsageError("No folder is open, so there are no uncommitted changes. Review a file instead.")
        return {root: [] for root in list(filter(repository_root, roots)) or roots}
    found = defaultdict(list)
    for uri in uris:
        found[root := desk.root_of(uri)].append(uri)
        if (file := file_of(uri)) and not file.is_dir():
            desk.sheet(root, file.relative_to(root).as_posix(), uri)
    return found


async def _selection(desk: Desk, workspace: Workspace, target: Target, given: Any) -> Target:
    text = await asyncio.to_thread(workspace.read, target.path)
    span = Ruler(text or "", desk.server.workspace.position_codec).span(_range(given))
    return Target(target.path, frozenset(span.rows), is_selection=True)


def _show_free(desk: Desk, root: Path, review: Review, targets: list[Target]) -> None:
    by_path = _by_path(review.remarks)
    for path, _, is_selection in (target for target in targets if target.path in review.texts):
        replaces: Callable[[Remark], bool] = (lambda _: False) if is_selection else lambda r: r.source != "reviewer"
        desk.show(desk.sheet(root, path), review.texts[path], by_path[path], replaces)


async def _ask_reviewer(desk: Desk, workspace: Workspace, review: Review, targets: list[Target], fresh: bool) -> None:
    def show(path: str, lines: set[str], claims: list[Remark]) -> None:
        def is_read_again(remark: Remark) -> bool:
            return remark.source == "reviewer" and remark.line.strip() in lines

        desk.show(desk.sheet(workspace.root, path), review.texts[path], claims, is_read_again)

    reviewer = await asyncio.to_thread(Reviewer, review, workspace, targets, fresh, show)
    if reviewer.has_work:
        await desk.server.conduct(workspace.root, reviewer.run)


def _by_path(remarks: list[Remark]) -> dict[str, list[Remark]]:
    found = defaultdict(list)
    for remark in remarks:
        found[remark.path].append(remark)
    return found


async def _fix(desk: Desk, arguments: list[Any]) -> Answer:
    match arguments:
        case [str(uri), {"range": given, "message": str(message)}]:
            root, sheet = desk.root_of(uri), desk.open_sheet(uri)
        case _:
            raise UsageError("A fix takes a file's URI and a diagnostic.")
    if not sheet:
        raise UsageError("Open the file, and choose the fix again.")
    if not await asyncio.to_thread(desk.workspace(root).may_show, sheet.path):
        raise UsageError(f"{sheet.path} is ignored, generated, too large or secret, so no model may read it.")
    text, span = sheet.ruler.text, sheet.ruler.span(_range(given))
    keys = [remark.key for remark in sheet.remarks if (remark.span, remark.message) == (span, message)]
    unsandboxed = await desk.server.may_run_unsandboxed()

    def start(engine: Engine, settings: Settings) -> Awaitable[Run]:
        return engine.build(fix_request(root, sheet.path, text, span, message, settings).but(unsandboxed=unsandboxed))

    run = await desk.server.conduct(root, start)
    assert run.finished
    if cure := run.pending.get(sheet.path):
        sheet.cures.update(dict.fromkeys(keys, cure.removeprefix("\ufeff").split()))
    if not run.pending and not desk.server.extension:
        desk.server.tell(f"No fix was found ({run.spent}). {run.finished.reason}", "warning")
    return {"status": run.finished.status, "run": run.id}


async def _dismiss(desk: Desk, arguments: list[Any]) -> Answer:
    match arguments:
        case [str(uri), str(key)]:
            sheet = desk.open_sheet(uri)
        case _:
            raise UsageError("Dismissing takes the arguments that its code action gives.")
    if sheet:
        for remark in (remark for remark in sheet.remarks if remark.key == key):
            dismiss(desk.server.store, sheet.root, remark)
        sheet.remarks = [remark for remark in sheet.remarks if remark.key != key]
        desk.publish(sheet)
    return {"status": "passed"}


def _range(given: Any) -> types.Range:
    try:
        return types.Range(
            *(types.Position(int(given[e]["line"]), int(given[e]["character"])) for e in ("start", "end"))
        )
    except (KeyError, TypeError, ValueError):
        raise UsageError("A range has a start and an end, each with a line and a character from 0.") from None


_COMMANDS: dict[str, Callable[[Desk, list[Any]], Awaitable[Answer]]] = {
    "cosaving.check": lambda desk, arguments: _review(desk, arguments, with_model=False),
    "cosaving.review": _review,
    "cosaving.fix": _fix,
    "cosaving.dismiss": _dismiss,
}
