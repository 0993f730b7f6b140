"""Measures the reply reader: on recorded ChatDev runs, and on hostile input at one and ten times a size.

python benchmarks/replies.py [FOLDER_OF_RECORDED_RUNS] [--verbose]
"""

import argparse
import ast
import json
import re
import statistics
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from cosaving.checks.losses import find_losses
from cosaving.edits.reading import Asked, UnusableReply, read_reply
from cosaving.workspace.diff import unified_diff
from cosaving.workspace.snapshot import Workspace

CODE_PHASES = ("Coding", "CodeComplete", "CodeReviewModification", "CodeReviewHuman", "TestModification")
SIZE = 500


def functions(count: int, body: str = "return x") -> str:
    return "".join(f'def f{n}(x):\n    """Hidden {n}."""\n    {body}\n\n\n' for n in range(count))


def block(text: str) -> str:
    return f"a.py\n```\n{text}\n```\n"


def visible(text: str) -> str:
    return re.sub(r".*Hidden.*\n", "", text)


# For a size, a reply and the text of a.py.
HOSTILE: dict[str, Callable[[int], tuple[str, str]]] = {
    "fences": lambda n: ("```\n" * n, ""),
    "fences in a README": lambda n: ("README.md\n```\n" + "```\nx\n```\n" * n + "```", ""),
    "backticks": lambda n: ("`" * 20 * n + "x`", ""),
    "spaces": lambda n: (" " * 20 * n + "x\n" + block("x = 1" + " " * 20 * n + "#"), "x = 0\n"),
    "blank lines": lambda n: ("a.py" + "\n" * 10 * n + block("x = 1" + "\n" * 10 * n), "x = 0\n"),
    "one long word": lambda n: ("a" * 20 * n + "\n```python\n" + "a" * 20 * n + "\n```", ""),
    "think tags": lambda n: ("<think>\n</think>\n" * n + "<think>" * n, ""),
    "open SEARCH markers": lambda n: ("a.py\n" + "<<<<<<< SEARCH\n" * n, "x\n"),
    "diff headers": lambda n: (block("--- a/a.py\n+++ b/a.py\n" * n), "x\n"),
    "empty hunks": lambda n: (block("@@ a\n" * n), "x\n"),
    "commands": lambda n: ("SHOW a\n" * n, ""),
    "equal lines, nearly matching": lambda n: (block("@@\n" + " x\n" * n + "-y"), "x\n" * 2 * n),
    "equal lines, matching often": lambda n: (block("@@\n" + "-x\n" * n), "x\n" * 2 * n),
    "many gaps": lambda n: (block("@@\n" + "-x\n...\n" * n + "-y"), "x\n" * 2 * n),
    "many changes in a hunk": lambda n: (
        block("@@\n" + "".join(f"-a{k} = 1\n+a{k} = 2\n" for k in range(n))),
        "".join(f"a{k} = 1\nb()\n" for k in range(n)),
    ),
    "repetitive rewrite": lambda n: (block("a()\nb()\n" * n), "b()\nb()\na()\n" * n),
    "reversed rewrite": lambda n: (
        block("\n".join(f"f({k})" for k in range(n, 0, -1))),
        "".join(f"f({k})\n" for k in range(n)),
    ),
    "whole file, hidden docstrings": lambda n: (block(visible(functions(n // 2, "return 1"))), functions(n // 2)),
    "new definitions": lambda n: (
        block("@@\n" + "".join(f"def g{k}():\n    pass\n" for k in range(n // 2))),
        functions(n // 2),
    ),
    "new imports": lambda n: (
        block("@@\n" + "".join(f"+import a{k}\n" for k in range(n))),
        "".join(f"import b{k}\n" for k in range(n)),
    ),
    "new statements": lambda n: (
        block("@@\n" + "".join(f"+f({k})\n" for k in range(n))),
        "".join(f"f({k})\n" for k in range(n)),
    ),
    "namesakes": lambda n: (block("@@ f\n" + "def f():\n    pass\n" * (n // 2)), "def f():\n    return\n" * (n // 2)),
    "ten hunks in a big file": lambda n: (
        block("".join(f"@@ f{k}\ndef f{k}(x):\n    pass\n" for k in range(10))),
        functions(n // 2),
    ),
    "brackets": lambda n: (block("@@ f\ndef f():\n    " + "(" * 10 * n), "def f():\n    pass\n"),
    "broken syntax": lambda n: (block("def ) if [ : class\n" * n), "def f():\n    pass\n"),
    "comments": lambda n: (
        block("@@ f\n" + "# a\n" * n + "def f():\n    return"),
        "# Hidden\n" * n + "def f():\n    pass\n",
    ),
    "stubs": lambda n: (block("def f():\n" + "    ...\n" * n), "def f():\n    pass\n"),
}


def time_hostile(root: Path) -> None:
    print(f"{'CPU ms to read, diff and check':34}{'1x':>7}{'10x':>7}  outcome")
    for name, make in HOSTILE.items():
        seconds = []
        for size in (10, SIZE, 10 * SIZE):  # The first loads the grammar.
            reply, text = make(size)
            workspace, seen = Workspace(root, {"a.py": text}), visible(text)
            start = time.process_time()
            try:
                changes = read_reply(reply, workspace, {}, requirement="", seen=seen)
                if not isinstance(changes, Asked):
                    unified_diff({"a.py": text}, changes)
                    find_losses(workspace, changes, "")
                outcome = "read"
            except UnusableReply:
                outcome = "refused"
            seconds.append(time.process_time() - start)
        print(f"{name:34}{1000 * seconds[1]:7.0f}{1000 * seconds[2]:7.0f}  {outcome}", flush=True)


def definitions(text: str) -> set[str] | None:
    """By Python's own parser, which the reader does not use. None if the text does not parse."""
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return None
    return {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def read_corpus(folder: Path, root: Path, finished: bool | None, verbose: bool) -> None:
    """Each reply is read against the files that ChatDev had at the time, as if they were the user's."""
    counts: Counter[str] = Counter()
    seconds = []
    for file in sorted(folder.glob("*.json")):
        run = json.loads(file.read_text(encoding="utf-8"))
        task = run["task"] or ""
        for index, call in enumerate(run["calls"]):
            if call["phase"] not in CODE_PHASES or "```" not in (call["reply"] or ""):
                continue
            files = [state["files"] for state in run["states"] if state["after_call"] < index][-1]
            files = {path: text for path, text in files.items() if re.fullmatch(r"\w+\.\w+", path)}
            workspace, seen = Workspace(root, files), "\n".join(f"{path}\n{text}" for path, text in files.items())
            start = time.process_time()
            try:
                changes = read_reply(call["reply"], workspace, {}, requirement=task, seen=seen, finished=finished)
            except UnusableReply as error:
                outcomes = ["refused: " + re.sub(r"`.*?`|\S+\.\w+", "_", str(error).partition(";")[0])]
            else:
                seconds.append(time.process_time() - start)
                outcomes = ["read", *judge(workspace, {} if isinstance(changes, Asked) else dict(changes), task)]
            counts.update(["replies", *outcomes])
            if verbose and outcomes != ["read"]:
                print(file.stem, index, outcomes)
    for outcome, count in counts.most_common():
        print(f"{count:5} {outcome}")
    print(f"CPU ms a reply: median {1000 * statistics.median(seconds):.1f}, most {1000 * max(seconds):.0f}\n")


def judge(workspace: Workspace, changes: dict[str, str | None], task: str) -> set[str]:
    faults = set()
    flagged = {finding.path for finding in find_losses(workspace, changes, task)}
    now = {path: definitions(text or "") for path, text in changes.items() if path.endswith(".py")}
    for path, names in now.items():
        before = definitions(workspace.read(path) or "") or set()
        if names is None:
            faults.add("read, with a Python file that does not parse")
        elif before - {name for others in now.values() for name in others or ()}:
            faults.add(f"read, with definitions dropped, {'as' if path in flagged else 'but not'} a finding")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="recorded runs, one JSON file each")
    parser.add_argument("--verbose", action="store_true", help="list the replies that were not simply read")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as root:
        for finished in (True, None) if arguments.folder else ():  # The records do not say why a reply ended.
            print("If the server says that each reply ended by itself:" if finished else "If it cannot say:")
            read_corpus(arguments.folder, Path(root), finished, arguments.verbose)
        time_hostile(Path(root))


if __name__ == "__main__":
    main()
