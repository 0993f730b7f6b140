"""The language server. It answers `initialize` before any of the engine is imported."""

import asyncio
import importlib
import json
import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from cosaving.errors import CosavingError, UsageError
from cosaving.lsp import review
from cosaving.lsp.wire import Wire, file_of

if TYPE_CHECKING:
    from cosaving.engine import Engine
    from cosaving.lsp.extension import Extension
    from cosaving.lsp.protocol import Tone
    from cosaving.memory.store import Store
    from cosaving.run import Run
    from cosaving.settings import Settings

Start = Callable[["Engine", "Settings"], Awaitable["Run"]]
_MESSAGE_TYPES = {"bad": types.MessageType.Error, "warning": types.MessageType.Warning}


class CosavingServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__("cosaving", "", types.TextDocumentSyncKind.Full, protocol_cls=Wire)
        self.preferences: dict[str, Any] | None = None
        """The settings of our own extension, or None with any other client."""
        self.runs: set[asyncio.Task[Run]] = set()
        self._background: set[asyncio.Task[Any]] = set()

        @self.feature(types.INITIALIZE)
        def initialize(params: types.InitializeParams) -> None:
            if isinstance(options := params.initialization_options, dict):
                self.preferences = options.get("preferences")

        @self.feature(types.INITIALIZED)
        async def initialized(_: types.InitializedParams) -> None:
            await self.ready()

        @self.feature(types.SHUTDOWN)
        async def shutdown(_: None) -> None:
            await self.cancel_runs()

    async def ready(self) -> None:
        """Returns once the engine is imported, which happens off the event loop."""
        await asyncio.shield(self._loading)

    @cached_property
    def _loading(self) -> "asyncio.Task[Any]":
        return asyncio.create_task(asyncio.to_thread(importlib.import_module, "cosaving.lsp.requests"))

    @cached_property
    def store(self) -> "Store":
        from cosaving.memory.store import Store
        from cosaving.settings import default_home

        return Store(default_home())

    @cached_property
    def extension(self) -> "Extension | None":
        """Our own extension, which understands more than standard LSP."""
        from cosaving.lsp.extension import Extension

        return None if self.preferences is None else Extension(self.protocol)

    @property
    def roots(self) -> list[Path]:
        uris = list(self.workspace.folders) or filter(None, [self.workspace.root_uri])
        return list(filter(None, map(file_of, uris)))

    def root_of(self, uri: str) -> Path:
        """The innermost workspace folder that holds a file or folder, or else the file's own folder."""
        if not (place := file_of(uri)):
            raise UsageError("Co-Saving works on files on disk. Save this one in a folder first.")
        holders = [root for root in self.roots if place.is_relative_to(root)]
        return max(holders, key=lambda root: len(root.parts), default=place if place.is_dir() else place.parent)

    def buffers(self, root: Path) -> dict[str, str]:
        """The unsaved texts under `root` by relative path, with the BOM and line ends that they have on disk."""
        from cosaving.lsp.documents import unsaved

        # In VS Code a new buffer has no path, so an open file that is not on disk was deleted.
        return unsaved(list(self.workspace.text_documents.values()), root, with_new=self.preferences is None)

    def settings(self, root: Path | None) -> "Settings":
        from cosaving.lsp.choosing import settings_for

        return settings_for(self.preferences, root)

    async def conduct(self, root: Path, start: Start, resuming: "Run | None" = None) -> "Run":
        """Chooses the model, shows the run as it goes, and offers its proposal for review.

        A cancelled run is returned like any other. Where none could be started, CosavingError says why.
        """
        await self.ready()
        from cosaving.lsp.conducting import conduct

        return await conduct(self, root, start, resuming)

    async def cancel_runs(self) -> None:
        running = [task for task in self.runs if not task.done()]
        for task in running:
            if not task.cancelling():
                task.cancel()
        if running:
            await asyncio.wait(running)

    async def may_run_unsandboxed(self) -> bool:
        """The value for `Request.unsandboxed`. The user is asked only where there is no sandbox."""
        from cosaving.checks.sandbox import sandbox_name

        if await asyncio.to_thread(sandbox_name):
            return False
        question = "There is no sandbox on this machine. Run the model's code unconfined, to check it?"
        return await self.ask(question, "Only read it", "Run it unconfined") == "Run it unconfined"

    def run_link(self, run_id: str) -> str | None:
        """A link that opens the run view, where the client has one."""
        return None if self.preferences is None else f"command:cosaving.showRun?{quote(json.dumps([run_id]))}"

    def tell(
        self, message: str, tone: "Tone" = "plain", buttons: dict[str, str] | None = None, *arguments: Any
    ) -> None:
        """`buttons` name commands of our own extension, which are given `arguments`."""
        from cosaving.lsp import remedies
        from cosaving.lsp.protocol import Notice

        if self.extension:
            text = remedies.for_extension(message)
            self.extension.notify("notice", Notice(tone=tone, text=text, buttons=buttons or {}, arguments=[*arguments]))
        else:
            kind = _MESSAGE_TYPES.get(tone, types.MessageType.Info)
            self.window_show_message(types.ShowMessageParams(kind, inert(remedies.for_plain_client(message))))

    async def ask(self, question: str, *answers: str) -> str | None:
        actions = [types.MessageActionItem(answer) for answer in answers]
        params = types.ShowMessageRequestParams(types.MessageType.Info, inert(question), actions)
        chosen = await self.window_show_message_request_async(params)
        return chosen.title if chosen else None

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        async def told() -> None:
            try:
                await work
            except CosavingError as error:
                self.tell(str(error), "bad")

        task = asyncio.create_task(told())
        self._background.add(task)
        task.add_done_callback(self._background.discard)


def inert(message: str) -> str:
    """VS Code's notifications turn [label](command:...) into a link that runs a command."""
    return message.replace("](", "] (")


def serve() -> None:
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # It would log whole messages, and some hold a key.
    server = CosavingServer()
    review.register(server)
    server.start_io()
