"""Offers a proposal with standard LSP alone, for editors that have no review of ours."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types

from cosaving import narration, proposals
from cosaving.lsp.wire import file_of
from cosaving.run import Run
from cosaving.workspace.snapshot import encode
from cosaving.workspace.symbols import split_lines

if TYPE_CHECKING:
    from cosaving.lsp.server import CosavingServer


async def offer(server: "CosavingServer", run: Run) -> None:
    assert run.finished
    window, root = server.client_capabilities.window, Path(run.request.root)
    can_show = window and window.show_document and window.show_document.support
    question = f"{narration.HEADLINES[run.finished.status]} ({run.spent}). Apply {', '.join(run.pending)}?"
    answers = ["Apply", *["Show the diff"] * bool(can_show), "Keep for later", "Reject"]
    while (answer := await server.ask(question, *answers)) == "Show the diff":
        file = server.store.home / "proposal.diff"
        file.write_bytes(encode(proposals.diff(run)))
        await server.window_show_document_async(types.ShowDocumentParams(file.as_uri(), take_focus=True))
    if answer == "Apply":
        run = await asyncio.to_thread(proposals.accept, server.store, run.id, (), server.buffers(root))
        await _refresh(server, {root / path: text for path, text in run.accepted[-1].applied.after.items()})
    elif answer == "Reject":
        await asyncio.to_thread(proposals.reject, server.store, run.id)
    else:
        server.tell(f"Kept for review. `cosaving apply {run.id}` takes it.")


async def _refresh(server: "CosavingServer", written: dict[Path, str | None]) -> None:
    """Not every editor reloads a file that changed on disk, and none does over unsaved edits."""
    changes = {}
    for document in server.workspace.text_documents.values():
        if (file := file_of(document.uri)) and (text := written.get(file)) is not None:
            whole = types.Range(types.Position(0, 0), types.Position(len(split_lines(document.source)), 0))
            changes[document.uri] = [types.TextEdit(whole, encode(text).decode("utf-8-sig", "replace"))]
    workspace = server.client_capabilities.workspace
    if changes and workspace and workspace.apply_edit:
        await server.workspace_apply_edit_async(
            types.ApplyWorkspaceEditParams(types.WorkspaceEdit(changes), "Co-Saving")
        )
