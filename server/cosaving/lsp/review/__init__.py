"""Inline review and code actions, in standard LSP. Registering them imports none of the engine."""

import asyncio
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsprotocol import types

if TYPE_CHECKING:
    from cosaving.lsp.review.desk import Desk
    from cosaving.lsp.server import CosavingServer


def register(server: "CosavingServer") -> None:
    @cache
    def loading() -> "asyncio.Task[Desk]":
        async def load() -> "Desk":
            await server.ready()
            await asyncio.to_thread(import_module, "cosaving.lsp.review.commands")
            from cosaving.lsp.review.desk import Desk

            return Desk(server)

        return asyncio.create_task(load())

    async def desk() -> "Desk":
        return await asyncio.shield(loading())

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    async def did_open(params: types.DidOpenTextDocumentParams) -> None:
        (await desk()).opened(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    async def did_change(params: types.DidChangeTextDocumentParams) -> None:
        (await desk()).changed(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    async def did_save(params: types.DidSaveTextDocumentParams) -> None:
        (await desk()).saved(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    async def did_close(params: types.DidCloseTextDocumentParams) -> None:
        (await desk()).closed(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
    async def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
        ready = await desk()
        from cosaving.lsp.review.actions import actions

        return actions(ready, params)

    def add_command(name: str) -> None:
        @server.command(name)
        async def execute(*arguments: Any) -> Any:
            ready = await desk()
            from cosaving.lsp.review.commands import execute

            return await execute(ready, name, list(arguments))

    for name in ("cosaving.check", "cosaving.review", "cosaving.fix", "cosaving.dismiss"):
        add_command(name)
