import json
import subprocess
import sys

import pytest


@pytest.fixture
def tasks(tmp_path):
    """Writes a task file. A number stands for the task of writing a function that adds it."""

    def write(*rows, name="tasks.jsonl"):
        def adding(n):
            return {
                "id": f"add-{n}",
                "family": "odd" if n % 2 else "even",
                "requirement": f"Write solution.py with add(x), which adds {n} to x.",
                "check": f"from solution import add\nassert add(1) == {n + 1}, 'HIDDEN-MARK'",
            }

        lines = [json.dumps(adding(row) if isinstance(row, int) else row) for row in rows]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def started(cosaving, tmp_path):
    """Starts a Python module in the background, with the scripted server as its model, and kills it at the end."""
    processes = []

    def start(*arguments, before=(), **options):
        command = [*before, sys.executable, "-m", *arguments]
        options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, **options}
        processes.append(subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()
