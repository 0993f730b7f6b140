"""How quickly the language server finds faults and lists fixes in a long file, as a client sees it.

python benchmarks/review.py [LINES]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil
from lsprotocol import types
from pygls.lsp.client import LanguageClient

ROUNDS = 20
FUNCTION = '''def step_{n}(rows, limit={n}):
    """Adds up the prices that are within the limit."""
    total = 0
    for row in rows:
        if row.get("price", 0) <= limit:
            total += row["price"] * row.get("count", 1)
    return json.dumps({{"step": {n}, "total": round(total, 2)}})


'''
HEAD = "import json\nimport time\nfrom collections import Mapping\n\n\n"
FAULTS = "def late():\n    return time.clock(), math.pi\n"
TARGETS = {"free findings": 300, "code actions": 30}


async def main(lines: int, root: Path) -> None:
    text = HEAD + "".join(FUNCTION.format(n=n) for n in range(lines // FUNCTION.count("\n"))) + FAULTS
    (file := root / "long.py").write_text(text)
    uri, published, version = file.as_uri(), asyncio.Queue(), 0
    client, named = LanguageClient("benchmark", "1"), types.TextDocumentIdentifier(uri)
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params.diagnostics))
    client.feature(types.WINDOW_SHOW_MESSAGE)(lambda _: None)
    await client.start_io(sys.executable, "-m", "cosaving", "lsp")
    (server,) = psutil.Process().children()
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=root.as_uri()))
    client.initialized(types.InitializedParams())
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 0, text)))
    known = await published.get()
    print(f"{text.count(chr(10)):,} lines; the server holds {server.memory_info().rss / 1e6:.0f} MB with it open")

    async def edit() -> list[types.Diagnostic]:
        """A new text each round, so that no cache answers."""
        nonlocal version
        version += 1
        change = types.TextDocumentContentChangeWholeDocument(f"{text}# {version}\n")
        document = types.VersionedTextDocumentIdentifier(uri=uri, version=version)
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        return await published.get()

    async def save() -> None:
        client.text_document_did_save(types.DidSaveTextDocumentParams(named))
        assert len(await published.get()) == len(known)

    async def check() -> None:
        await client.workspace_execute_command_async(types.ExecuteCommandParams("cosaving.check", [uri]))
        assert len(await published.get()) == 3

    def listing(diagnostic: types.Diagnostic) -> Callable[[], Awaitable[None]]:
        async def actions() -> None:
            params = types.CodeActionParams(named, diagnostic.range, types.CodeActionContext([diagnostic]))
            assert (await client.text_document_code_action_async(params))[0].edit

        return actions

    async def measure(kind: str, name: str, work: Callable[[], Awaitable[None]], rounds: int = ROUNDS) -> None:
        walls, cpu = [], 0.0
        for _ in range(rounds):
            await edit()
            used, begun = sum(server.cpu_times()[:4]), time.perf_counter()
            await work()
            walls.append(1000 * (time.perf_counter() - begun))
            cpu += 1000 * (sum(server.cpu_times()[:4]) - used) / rounds
            if kind == "code actions":
                await published.get()  # The check that follows an edit.
        times = f"median {statistics.median(walls):.0f} ms, worst {max(walls):.0f} ms, CPU {cpu:.0f} ms"
        print(f"{kind}, {name}: {times} (target {TARGETS[kind]} ms)")

    await measure("free findings", "known faults on save", save)
    await measure("free findings", "cosaving.check", check)
    for diagnostic in await edit():
        await measure("code actions", diagnostic.message, listing(diagnostic), ROUNDS // 2)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        os.environ["COSAVING_HOME"] = home
        asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 2000, Path(folder).resolve()))
