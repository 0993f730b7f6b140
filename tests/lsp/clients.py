"""The real server under pytest-lsp, with a client that plays our extension or a plain editor."""

import asyncio
import sys
from collections import defaultdict
from contextlib import asynccontextmanager

from lsprotocol import types
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage, default_converter
from pytest_lsp import ClientServerConfig, LanguageClient

from cosaving.lsp import protocol
from cosaving.lsp.wire import PREFIX


class Client(LanguageClient):
    def __init__(self):
        super().__init__(converter_factory=plain_json)
        self.heard = defaultdict(asyncio.Queue)
        self.answers = {"key": lambda params: {"text": ""}}
        """By method. `hear` adds standard ones."""
        for method in protocol.TO_CLIENT:
            self.hear(PREFIX + method)

    def hear(self, method):
        name = method.removeprefix(PREFIX)

        @self.feature(method)
        async def answer(params):
            self.heard[name].put_nowait(params)
            result = self.answers[name](params) if name in self.answers else None
            return await result if asyncio.iscoroutine(result) else result

    def send(self, method, **params):
        return asyncio.wrap_future(self.protocol.send_request(PREFIX + method, params))

    async def ask(self, method, **params):
        return protocol.TO_SERVER[method][1].model_validate(await self.send(method, **params))

    def start_build(self, root, requirement, **limits):
        return self.send("build", task={"folder": root.as_uri(), "requirement": requirement}, limits=limits)

    async def build(self, root, requirement, **limits):
        await self.start_build(root, requirement, **limits)
        return await self.view("finished")

    async def view(self, method, saying=""):
        while saying not in (view := protocol.RunView.model_validate(await self.heard[method].get())).headline.text:
            pass
        return view

    def open(self, file, text):
        item = types.TextDocumentItem(file.as_uri(), "python", 1, text)
        self.text_document_did_open(types.DidOpenTextDocumentParams(item))


def plain_json():
    converter = default_converter()
    for kind in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
        converter.register_structure_hook(kind, lambda data, kind: kind(**data))
    return converter


@asynccontextmanager
async def connected(*roots, preferences=None, capabilities=None):
    client = await ClientServerConfig([sys.executable, "-m", "cosaving", "lsp"], client_factory=Client).start()
    client.hear(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    params = types.InitializeParams(
        capabilities or types.ClientCapabilities(),
        workspace_folders=[types.WorkspaceFolder(root.as_uri(), root.name) for root in roots],
        initialization_options=None if preferences is None else {"preferences": preferences},
    )
    await client.initialize_session(params)
    try:
        yield client
    finally:
        if not client.stopped:
            await client.shutdown_session()
        await client.stop()
