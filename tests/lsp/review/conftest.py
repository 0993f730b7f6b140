import asyncio
import sys
from collections import defaultdict

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.protocol import default_converter

from cosaving.review.places import lines_of

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


def _converter():
    """lsprotocol reads any action that has a command as a bare command."""
    converter = default_converter()
    converter.register_structure_hook(
        types.Command | types.CodeAction, lambda value, _: converter.structure(value, types.CodeAction)
    )
    return converter


class Editor:
    """A standard client of the real server. It counts columns on its own, in the units that it asked for."""

    def __init__(self, root):
        self.root, self.texts, self.versions = root, {}, defaultdict(int)
        self.published, self.messages, self.questions = defaultdict(asyncio.Queue), [], []
        self.edits = asyncio.Queue()
        self.client = client = LanguageClient("editor", "1", converter_factory=_converter)
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: self.published[p.uri].put_nowait(p))
        client.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: self.messages.append(params.message))

        @client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
        def agree(params):
            self.questions.append(params.message)
            return params.actions[0]

        @client.feature(types.WORKSPACE_APPLY_EDIT)
        def apply(params):
            self.edits.put_nowait(params.edit)
            return types.ApplyWorkspaceEditResult(True)

    async def start(self, encoding="utf-16", options=None, has_folder=True):
        self.encoding = encoding
        await self.client.start_io(sys.executable, "-m", "cosaving", "lsp")
        edits = types.WorkspaceEditClientCapabilities(document_changes=True)
        able = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            workspace=types.WorkspaceClientCapabilities(apply_edit=True, workspace_edit=edits),
        )
        root = self.root.as_uri() if has_folder else None
        params = types.InitializeParams(able, root_uri=root, initialization_options=options)
        await self.client.initialize_async(params)
        self.client.initialized(types.InitializedParams())
        return self

    async def stop(self):
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    def uri(self, name):
        return (self.root / name).as_uri()

    def open(self, name, text):
        (self.root / name).write_bytes(text.encode())
        self.texts[name] = text
        item = types.TextDocumentItem(self.uri(name), "python", self.versions[name], text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, name, text):
        self.texts[name] = text
        self.versions[name] += 1
        document = types.VersionedTextDocumentIdentifier(uri=self.uri(name), version=self.versions[name])
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, name):
        (self.root / name).write_bytes(self.texts[name].encode())
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self._named(name)))

    def close(self, name):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._named(name)))

    async def run(self, command, *arguments):
        return await self.client.workspace_execute_command_async(types.ExecuteCommandParams(command, list(arguments)))

    async def choose(self, action):
        if action.command:
            return await self.run(action.command.command, *action.command.arguments)
        (change,) = action.edit.document_changes
        name = change.text_document.uri.rpartition("/")[2]
        assert change.text_document.version == self.versions[name]
        text = self.texts[name]
        for edit in reversed(change.edits):
            start, end = self._offsets(text, edit.range)
            text = text[:start] + edit.new_text + text[end:]
        return self.type(name, text)

    async def actions(self, name, diagnostic):
        context = types.CodeActionContext([diagnostic])
        params = types.CodeActionParams(self._named(name), diagnostic.range, context)
        return await self.client.text_document_code_action_async(params)

    async def shows(self, name, *squiggles):
        """Waits until exactly this code is marked in the file's present text, and returns the diagnostics."""
        seen = None
        try:
            async with asyncio.timeout(30):
                while seen != list(squiggles):
                    params = await self.published[self.uri(name)].get()
                    text = self.texts.get(name) or (self.root / name).read_text("utf-8-sig")
                    if params.version in (None, self.versions[name]):
                        seen = [text[slice(*self._offsets(text, each.range))] for each in params.diagnostics]
        except TimeoutError:
            pytest.fail(f"{name} shows {seen}, not {squiggles}")
        return params.diagnostics

    def _named(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def _offsets(self, text, span):
        (codec, width), lines = _CODECS[self.encoding], lines_of(text)
        return [
            len("".join(lines[: at.line]) + lines[at.line].encode(codec)[: at.character * width].decode(codec))
            for at in (span.start, span.end)
        ]


@pytest.fixture
async def unstarted(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("COSAVING_MODEL", "scripted")
    yield (editor := Editor(tmp_path))
    await editor.stop()


@pytest.fixture
async def editor(unstarted):
    return await unstarted.start()
