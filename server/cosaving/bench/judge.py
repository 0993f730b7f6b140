"""Judges a finished solution in the sandbox. Nothing here reaches a prompt, a policy or a store."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Literal

from cosaving.bench.starts import Files, lay
from cosaving.bench.tasks import Task
from cosaving.checks.launch import check_launch
from cosaving.checks.placeholders import placeholders
from cosaving.checks.runner import Runner
from cosaving.checks.sandbox import Limits, sandbox_name
from cosaving.checks.trial import Trial
from cosaving.data import Changes, Data
from cosaving.errors import CosavingError
from cosaving.workspace.snapshot import Workspace, decode
from cosaving.workspace.symbols import is_code, language

_CHECK = Limits(seconds=30)
# A solution that exits while it is imported would otherwise end its check with a status of 0.
_HARNESS = """
import os, sys, traceback
plan = os.path.join(os.path.dirname(os.environ["COSAVING_RECORDS"]), ".plan")
with open(plan) as file:
    check = compile(eval(file.read()), "<check>", "exec")
os.remove(plan)
project = os.getcwd() + os.sep
try:
    exec(check, {"__name__": "__main__"})
except SystemExit as ending:
    if any(frame.filename.startswith(project) for frame in traceback.extract_tb(ending.__traceback__)):
        sys.exit("The solution ended the check.")
    raise
"""


class Judgement(Data):
    passed: bool | None
    """Its hidden check, where it has one."""
    launch: Literal["passed", "failed", "skipped"]
    """Skipped where it could not be tried, as without a package or a display."""
    complete: bool
    lines: int
    said: str = ""
    """The end of what a failed check printed."""


def require_sandbox() -> None:
    if sandbox_name() is None:
        raise CosavingError("A benchmark runs the model's code, and there is no sandbox here. See `cosaving doctor`.")


def code_of(changes: Changes) -> dict[str, str]:
    return {
        path: text for path, text in changes.items() if text and (is_code(path) or path.endswith((".html", ".css")))
    }


async def judge(task: Task, start: Files, changes: Changes) -> Judgement:
    require_sandbox()
    with tempfile.TemporaryDirectory(prefix="cosaving-") as folder:
        lay(start, Path(folder))
        runner = Runner(Workspace(Path(folder)), confined=True)
        try:
            launch = await check_launch(Trial(runner, task.requirement, changes))
            command = ["python", "-c", _HARNESS]
            check = await runner.run(changes, command, _CHECK, ascii(task.check)) if task.check else None
        finally:
            await runner.close()
    pairs = [(path, decode(start.get(path, b"")), text) for path, text in code_of(changes).items()]
    return Judgement(
        passed=check.succeeded if check else None,
        launch=launch.outcome.status if launch else "skipped" if pairs else "failed",
        complete=bool(pairs)
        and all(len(placeholders(p, new)) <= len(placeholders(p, old)) for p, old, new in pairs if language(p)),
        lines=sum((_lines(new) - _lines(old)).total() for _, old, new in pairs),
        said=check.output[-300:] if check and not check.succeeded else "",
    )


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, text.splitlines())))
