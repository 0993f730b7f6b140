"""How much faster a batch is with many runs at once, against a scripted server that takes 2 s a call.

Run it from the project's root: python -m benchmarks.batch [--tasks 64] [--jobs 16] [--serial-tasks N]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.scripted import ScriptedServer, fenced

CALL_SECONDS = 2


def answer(request: dict[str, Any]) -> str:
    time.sleep(CALL_SECONDS)
    number = re.findall(r"prints (\d+)", request["messages"][-1]["content"])[-1]
    return fenced("main.py", f"print({number})")


def seconds_a_task(tasks: int, jobs: int) -> float:
    """Of the whole command, its start-up included."""
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(answer) as server:
        Path(folder, "tasks.txt").write_text("".join(f"Write main.py, which prints {n}.\n" for n in range(tasks)))
        command = [sys.executable, "-m", "cosaving", "batch", "tasks.txt", "--dir", "out", "--yes", "--json"]
        command += ["--jobs", str(jobs), "--model", "scripted", "--base-url", server.url]
        environment = {**os.environ, "COSAVING_HOME": f"{folder}/home", "OPENAI_API_KEY": "none"}
        before, began = os.times(), time.monotonic()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
        wall, after = time.monotonic() - began, os.times()
    assert [task["status"] for task in json.loads(done.stdout)["tasks"]] == ["passed"] * tasks
    assert len(server.requests) == tasks
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{jobs:2} at once: {tasks} tasks in {wall:.1f} s; each {wall / tasks:.3f} s, {cpu / tasks:.3f} s of CPU")
    return wall / tasks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=64)
    parser.add_argument("--jobs", type=int, default=16)
    parser.add_argument("--serial-tasks", type=int, help="fewer tasks for the runs one at a time, to wait less")
    options = parser.parse_args()
    one = seconds_a_task(options.serial_tasks or options.tasks, 1)
    print(f"{one / seconds_a_task(options.tasks, options.jobs):.1f} times as fast")


if __name__ == "__main__":
    main()
