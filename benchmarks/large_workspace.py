"""How long a large workspace delays the first model call.

    python benchmarks/large_workspace.py [--files 10000] [--ignored 50000] [--corpus FOLDER]

Builds a git repository of real Python files, taken from FOLDER (by default, the standard library and the installed
packages) and repeated if there are too few. It then times all that precedes the first call: listing, fingerprint,
secrets and the slice. Cold has no index; the files are in the system's cache throughout.
"""

import argparse
import json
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

    git = [
        "git",
        "-C",
        str(root),
        "-c",
        "user.name=benchmark",
        "-c",
        "user.email=benchmark@example.org",
        "-c",
        "gc.auto=0",
    ]
    for step in (["init", "-q"], ["-c", "core.compression=0", "add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    return size


def prepare(root: Path, cache: Path, requirement: str) -> tuple[float, float]:
    """Wall and CPU seconds, with the imports if this is the first time."""
    wall, cpu = time.perf_counter(), time.process_time()
    from cosaving.workspace.context import gather
    from cosaving.workspace.snapshot import Workspace

    workspace = Workspace(root)
    assert workspace.paths
    assert workspace.fingerprint
    assert gather(workspace, workspace.redact(requirement), 1400, cache=cache)
    return time.perf_counter() - wall, time.process_time() - cpu


def in_new_process(root: Path, cache: Path, requirements: tuple[str, ...]) -> tuple[list[list[float]], float]:
    command = [sys.executable, __file__, "--child", str(root), str(cache), *requirements]
    times, megabytes = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return times, megabytes


def report(title: str, times: list[list[float]], megabytes: float) -> None:
    wall, cpu = zip(*times, strict=True)
    print(
        f"{title}: median {statistics.median(wall):.2f} s, worst {max(wall):.2f} s, "
        f"median CPU {statistics.median(cpu):.2f} s, peak {megabytes:.0f} MB ({len(wall)} runs)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--ignored", type=int, default=50_000)
    parser.add_argument(
        "--corpus", type=Path, nargs="+", default=[Path(sysconfig.get_path(n)) for n in ("stdlib", "purelib")]
    )
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        root, cache, *requirements = options.child
        times = [prepare(Path(root), Path(cache), requirement) for requirement in requirements]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(json.dumps([times, peak]))
        return

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace")
        size = build(root, options.files, options.ignored, options.corpus)
        print(f"{options.files:,} source files of {size / 1e6:.0f} MB, and {options.ignored:,} ignored files")
        for title, caches in (("cold", "abc"), ("warm, new process", "aaaaaa")):
            runs = [in_new_process(root, Path(scratch, c), (r,)) for c, r in zip(caches, REQUIREMENTS, strict=False)]
            report(title, [times[0] for times, _ in runs], max(peak for _, peak in runs))
        times, peak = in_new_process(root, Path(scratch, "a"), ("Start the server.", *REQUIREMENTS))
        report("warm, running process, a new requirement each time", times[1:], peak)


if __name__ == "__main__":
    main()
