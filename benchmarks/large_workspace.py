"""How long a large workspace delays the first model call, from the terminal and from a running language server.

    python -m benchmarks.large_workspace [--files 10000] [--ignored 50000] [--corpus FOLDER]

Builds a git repository of real Python files, taken from FOLDER (by default, the standard library and the installed
packages) and repeated if there are too few. The time runs until a server on loopback has the request. Cold has no index
and no store; the files are in the system's cache throughout.
"""

import argparse
import asyncio
import os
import random
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from itertools import cycle
from pathlib import Path

import psutil

from tests.lsp.clients import connected
from tests.scripted import Reply, ScriptedServer

REQUIREMENTS = (
    "Retry a request that times out, with exponential backoff, and give up after `max_attempts`. Log each retry.",
    "Add a `strict` option to the JSON decoder so that duplicate keys in an object raise ValueError.",
    "The progress bar shows a wrong remaining time after it is paused. Leave paused time out of the estimate.",
    "Let the argument parser read defaults from environment variables, and list them in the help text.",
    "Fix the cache so that an entry whose file was deleted is dropped instead of being returned.",
    "Support comments at the end of a line in config files, unless the `#` is inside quotes.",
)
IGNORE_RULES = ["out/", "node_modules/", ".env", *(f"*.tmp{n}\n/local{n}/\n**/logs{n}/*.txt" for n in range(40))]


def build(root: Path, files: int, ignored: int, corpus: list[Path]) -> int:
    sources = sorted(
        {file for folder in corpus for file in folder.rglob("*.py") if 200 < file.stat().st_size < 100_000}
    )
    random.Random(0).shuffle(sources)
    size = 0
    for number, source in zip(range(files), cycle(sources), strict=False):
        folder = root / "src" / f"part{number // 400}" / f"unit{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        size += (folder / f"{source.stem}_{number}.py").write_bytes(source.read_bytes())
    for number in range(ignored):
        folder = root / ("node_modules", "out")[number % 2] / f"package{number // 100}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.js").write_text("module.exports = 1;\n")
    (root / ".gitignore").write_text("\n".join(IGNORE_RULES))
    (root / ".env").write_text("".join(f"KEY_{number}=made-up-value-{number:08}\n" for number in range(30)))

    git = ["git", "-C", str(root), *("-c", "user.name=benchmark", "-c", "user.email=", "-c", "gc.auto=0")]
    for step in (["init", "-q"], ["-c", "core.compression=0", "add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    return size


class Stopwatch(ScriptedServer):
    """Notes when a request comes, and refuses it, which ends the run."""

    def next_reply(self, request: dict) -> Reply:
        self.asked_at = time.perf_counter()
        assert "def " in request["messages"][-1]["content"]
        return Reply(status=401)


def from_terminal(server: Stopwatch, root: Path, requirement: str) -> tuple[float, float]:
    """Seconds, and the peak of memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "cosaving", "build", requirement, "--model", "scripted", "--base-url", server.url]
    process = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage: resource.struct_rusage = os.wait4(process.pid, 0)[2]
    assert server.asked_at > start
    return server.asked_at - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


async def from_language_server(server: Stopwatch, root: Path) -> list[tuple[float, float]]:
    samples = []
    async with connected(root, preferences={"model": "scripted", "base_url": server.url}) as client:
        for requirement in ("Start the server.", *REQUIREMENTS):
            start = time.perf_counter()
            await client.start_build(root, requirement)
            assert server.asked_at > start
            samples.append((server.asked_at - start, psutil.Process().children()[0].memory_info().rss / 2**20))
    return samples


def report(title: str, samples: list[tuple[float, float]]) -> None:
    times, megabytes = zip(*samples, strict=True)
    print(f"{title}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s, {max(megabytes):.0f} MB")


def measure(root: Path, homes: Path) -> None:
    with Stopwatch() as server:
        cold = []
        for number, requirement in enumerate(REQUIREMENTS[:3]):
            os.environ["COSAVING_HOME"] = str(homes / str(number))
            cold.append(from_terminal(server, root, requirement))
        report("terminal, cold", cold)
        report("terminal, warm", [from_terminal(server, root, requirement) for requirement in REQUIREMENTS])
        first, *later = asyncio.run(from_language_server(server, root))
        report("language server, its first run", [first])
        report("language server, a new requirement each time", later)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--ignored", type=int, default=50_000)
    parser.add_argument(
        "--corpus", type=Path, nargs="+", default=[Path(sysconfig.get_path(n)) for n in ("stdlib", "purelib")]
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace").resolve()
        size = build(root, options.files, options.ignored, options.corpus)
        print(f"{options.files:,} source files of {size / 1e6:.0f} MB, and {options.ignored:,} ignored files")
        measure(root, Path(scratch))


if __name__ == "__main__":
    main()
