"""How quickly the language server starts, how small it idles, and how it answers each action and during a run.

python -m benchmarks.language_server [STORED_RUNS [FILES]]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable
from pathlib import Path

import psutil
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from cosaving.events import Finished, Request, Started
from cosaving.memory.recorder import Recorder
from cosaving.memory.store import Store
from cosaving.run import Run
from tests.lsp.clients import Client, connected
from tests.scripted import Reply, ScriptedServer, fenced

STARTS, ROUNDS = 7, 3
SERVERS = {
    "an empty pygls server": ("-c", "from pygls.lsp.server import LanguageServer as S; S('empty', '1').start_io()"),
    "cosaving lsp": ("-m", "cosaving", "lsp"),
}
CODE = "".join(f"def step_{n}(total):\n    return total + {n}\n\n\n" for n in range(150))


async def milliseconds(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - start)


async def start_up(*arguments: str) -> tuple[float, float]:
    """From the start of the process to the answer: wall time, and the server's CPU time."""
    client, start = LanguageClient("benchmark", "1"), time.perf_counter()
    await client.start_io(sys.executable, "-I", *arguments)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    wall, cpu = time.perf_counter() - start, sum(psutil.Process().children()[0].cpu_times()[:2])
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return 1000 * wall, 1000 * cpu


def fill(store: Store, root: Path, runs: int, files: int) -> None:
    for number in range(runs):
        request = Request(requirement=f"Earlier task {number}", root=str(root))
        started = Started(
            at=time.time(),
            run=f"{number:08x}",
            request=request,
            model="earlier",
            endpoint="",
            price=None,
            existing=True,
            key=str(number),
        )
        store.append(run := Run(started), started)
        Recorder(run, store).emit(Finished(status="failed", best=0))
    for number in range(files):
        (root / f"module_{number}.py").write_text(f"def value_{number}():\n    return {number}\n")


async def session(root: Path, server: ScriptedServer) -> None:
    gate = threading.Event()
    server.script = [Reply(fenced("steps.py", CODE), gate=gate)]
    async with connected(root, preferences={"model": "scripted", "base_url": server.url}) as client:
        process = psutil.Process().children()[0]
        client.open(root / "module_0.py", (root / "module_0.py").read_text())
        await client.ask("overview")
        overviews = [await milliseconds(client.ask("overview")) for _ in range(10)]
        print(f"tree views: {statistics.median(overviews):.0f} ms")
        await asyncio.sleep(2)
        print(f"idle, with a file open and the views filled: {process.memory_info().rss / 2**20:.0f} MB")

        building, waits = client.start_build(root, "Write steps.py"), []
        asyncio.get_running_loop().call_later(5, gate.set)
        while not building.done():
            waits.append(await milliseconds(client.ask("readBudget", text="5k", limits={})))
            await asyncio.sleep(0.01)
        view, shares = await client.view("finished"), statistics.quantiles(waits, n=100)
        print(f"a request during a run ({view.headline.text.lower()}), of {len(waits)}: ", end="")
        print(f"median {shares[49]:.0f} ms, 99th percentile {shares[98]:.0f} ms, worst {max(waits):.0f} ms")
        print(f"after the run: {process.memory_info().rss / 2**20:.0f} MB")
        await actions(client, root, server)


async def actions(client: Client, root: Path, server: ScriptedServer) -> None:
    times, folder = defaultdict(list), root.as_uri()
    pack = str(Path(os.environ["COSAVING_HOME"], "pack.json"))

    async def timed(method: str, **params: object) -> None:
        times[method].append(await milliseconds(client.send(method, **params)))

    for number in range(ROUNDS):
        server.script = [fenced("module_1.py", f"def value_1():\n    return {number + 2}\n")]
        task = {"folder": folder, "requirement": f"Have value_1 return {number + 2}"}
        await timed("plan", **task)
        await timed("build", task=task, limits={})
        run = (await client.view("finished")).run
        await timed("fileText", run=run, path="module_1.py", side="after")
        for method in ("view", "accept", "undo", "forgetRun"):
            await timed(method, run=run)
        for method in ("exportPack", "importPack"):
            await timed(method, folder=folder, file=pack)
    medians = (f"{method} {statistics.median(waits):.0f} ms" for method, waits in times.items())
    print(f"actions, median of {ROUNDS}: {', '.join(medians)}")


async def main(runs: int = 200, files: int = 500) -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as root, ScriptedServer("") as server:
        os.environ["COSAVING_HOME"] = home
        for name, arguments in SERVERS.items():
            starts = [await start_up(*arguments) for _ in range(STARTS)]
            wall, cpu = map(statistics.median, zip(*starts, strict=True))
            print(f"initialize of {name}, median of {STARTS}: {wall:.0f} ms, CPU {cpu:.0f} ms")
        fill(Store(Path(home)), Path(root).resolve(), runs, files)
        await session(Path(root).resolve(), server)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
