"""Times the commands with an instant model: `python -m benchmarks.commands [AIDER]`.

A build is timed beside one bare call and, if its program is given, beside Aider, in turns. The other commands are
timed with 100 and with 1,000 runs stored.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.memory import add_run
from cosaving.memory.store import Store
from tests.scripted import ScriptedServer, fenced

ROUNDS = 5
TASK = "Write main.py, which prints the ten first squares."
COSAVING = [str(Path(sys.executable).with_name("cosaving"))]
BARE_CALL = """
import json, os, sys, urllib.request as http
body = {"messages": [{"role": "user", "content": sys.argv[1]}], "stream": True, "max_tokens": 999}
http.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode()).read()
"""
AIDER_OPTIONS = (
    "--no-analytics --no-check-update --no-show-release-notes --no-show-model-warnings --yes-always --no-git "
    "--no-pretty --model openai/gpt-4.1 --edit-format whole main.py -m"
)


def seconds(command: Sequence[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.perf_counter() - start


def race(contestants: dict[str, list[str]]) -> None:
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(ROUNDS):
        for name, command in contestants.items():
            with tempfile.TemporaryDirectory() as folder:
                times[name].append(seconds(command, folder))
                assert name == "one bare call" or "range" in Path(folder, "main.py").read_text()
    for name, samples in times.items():
        print(f"{name}: {statistics.median(samples):.2f} s")


def time_the_rest() -> None:
    commands = ["--help", "diff", "apply", "undo", "runs --all", "runs search program", "memory", "doctor"]
    times: dict[str, list[float]] = {command: [] for command in commands}
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            seconds([*COSAVING, "build", TASK], folder)
            for command in commands:
                times[command].append(seconds([*COSAVING, *command.split()], folder))
    print(", ".join(f"{command} {statistics.median(samples) * 1000:.0f} ms" for command, samples in times.items()))


def main(aider: str | None) -> None:
    reply = fenced("main.py", "for n in range(10):\n    print(n * n)")
    with ScriptedServer(reply) as server, tempfile.TemporaryDirectory() as home:
        os.environ.update(COSAVING_HOME=home, COSAVING_MODEL="scripted", OPENAI_API_KEY="none")
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_BASE=server.url, LITELLM_LOCAL_MODEL_COST_MAP="True")
        contestants = {
            "one bare call": [sys.executable, "-c", BARE_CALL, TASK],
            "cosaving build": [*COSAVING, "build", TASK, "--yes", "--fresh"],
            "cosaving build, recalled": [*COSAVING, "build", TASK, "--yes"],
        }
        race(contestants | ({"aider": [aider, *AIDER_OPTIONS.split(), TASK]} if aider else {}))
        store = Store(Path(home))
        for first, last in ((0, 100), (100, 1000)):
            for number in range(first, last):
                add_run(store, number, f"Write program number {number}.")
            print(f"With {last:,} runs: ", end="")
            time_the_rest()


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
