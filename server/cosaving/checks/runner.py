"""Runs commands on a state of the code, in the scratch copy and the sandbox."""

import ast
import asyncio
import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cosaving.checks import toolchains
from cosaving.checks.interpreter import import_roots, project_python
from cosaving.checks.sandbox import Limits, Result, Sandbox
from cosaving.checks.scratch import Scratch, remove
from cosaving.data import Changes
from cosaving.workspace.snapshot import Workspace

Record = dict[str, Any]
"""One event that a probe wrote down."""
_PREFIX = "cosaving-scratch-"
_MOST_RECORDED_BYTES = 64 << 20


class Runner:
    """Making one starts the copying in the background. It runs one command at a time."""

    def __init__(self, workspace: Workspace, *, confined: bool, programs: Sequence[str] = ()) -> None:
        self.workspace = workspace
        self._base = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-")).resolve()
        self.root = self._base / "project"
        self._own = self._base / "home"
        self._scratch = Scratch(workspace, self.root)
        # One thread does all the file work in order, so that a cancelled step never overlaps the next.
        self._thread = ThreadPoolExecutor(1)
        self._prepared = self._thread.submit(self._prepare, confined, programs)

    async def close(self) -> None:
        """Removing a big copy goes on in the background, so that the result is not kept waiting."""
        self._scratch.abandoned.set()
        removal = self._thread.submit(remove, self._base)
        self._thread.submit(_remove_abandoned, self._base.parent)
        self._thread.shutdown(wait=False)
        with suppress(OSError, TimeoutError):
            await asyncio.to_thread(removal.result, timeout=1)

    async def run(self, changes: Changes | None, command: Sequence[str], limits: Limits, plan: str = "") -> Result:
        """On a clean copy with `changes`, or with None on what the last command left. Output is masked and portable."""
        sandbox, python = await asyncio.shield(asyncio.wrap_future(self._prepared))
        if changes is not None:
            await asyncio.wrap_future(self._thread.submit(self._reset, changes, plan))
        result = await sandbox.run([str(python), *command[1:]] if command[0] == "python" else command, limits)
        return replace(result, stdout=self.clean(result.stdout), stderr=self.clean(result.stderr))

    async def shell(self, changes: Changes | None, line: str, limits: Limits) -> Result:
        line = re.sub(rf"{re.escape(str(self.workspace.root))}(?![\w.-])", lambda _: str(self.root), line)
        return await self.run(
            changes, ["cmd", "/d", "/c", line] if os.name == "nt" else ["/bin/sh", "-c", line], limits
        )

    async def probe(
        self, changes: Changes, command: Sequence[str], limits: Limits, plan: str = ""
    ) -> tuple[Result, list[Record]]:
        result = await self.run(changes, command, limits, plan)
        file, records = self._own / ".records", []
        # No process is left by now, so the file cannot turn into a link between looking and reading.
        with suppress(OSError):
            if file.is_file() and not file.is_symlink() and file.stat().st_size <= _MOST_RECORDED_BYTES:
                for line in file.read_bytes().decode(errors="replace").split("\n"):
                    with suppress(ValueError, SyntaxError):
                        records.append(json.loads(line) if line.startswith('{"') else ast.literal_eval(line))
        return result, [record for record in records if isinstance(record, dict) and "event" in record]

    async def python_probe(
        self, changes: Changes, call: Sequence[object], limits: Limits
    ) -> tuple[Result, list[Record]]:
        """`call` is a function of the probes and its arguments. They go by file, being too long for a command line."""
        command = ["python", str(toolchains.PROBES / "python_probe.py"), str(self._own / ".plan")]
        return await self.probe(changes, command, limits, ascii(call))

    def clean(self, text: str) -> str:
        """Without secrets, colours, and the paths and addresses that differ from run to run."""
        text = self.workspace.redact(re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text.encode(errors="replace").decode()))
        for prefix in (f"{self.root.as_uri()}/", f"{self.root}{os.sep}"):
            text = text.replace(prefix, "")
        return re.sub(r" at 0x[0-9a-fA-F]+", "", text.replace(str(self.root), ".").replace(str(self._own), "~"))

    def _prepare(self, confined: bool, programs: Sequence[str]) -> tuple[Sandbox, Path]:
        root, kept, launchers = self.workspace.root, self._base / "cache", self._base / "bin"
        python = project_python(root)
        self._scratch.survey()
        for folder in (kept, launchers, self._own):
            folder.mkdir()
        (launchers / "python").write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(python))} "$@"\n'))
        (launchers / "python").chmod(0o755)
        imports = [self.root / folder for folder in import_roots(python, root)]
        variables = toolchains.environment(python, imports, self._own, kept)
        first = [python.parent, launchers, self.root / "node_modules/.bin"]
        variables["PATH"] = os.pathsep.join([*map(str, first), variables["PATH"]])
        variables["COSAVING_RECORDS"] = str(self._own / ".records")
        readable = [*toolchains.readable(root, python, programs), *self._scratch.linked, launchers]
        self._scratch.lay({})
        return Sandbox(self.root, variables, readable, [self.root, self._own, kept], confined), python

    def _reset(self, changes: Changes, plan: str) -> None:
        remove(self._own)
        self._own.mkdir()
        (self._own / ".plan").write_text(plan)
        self._scratch.lay(changes)


def _remove_abandoned(folder: Path) -> None:
    """The copies that killed processes left. Ids mean little across containers, so young copies stay."""
    for copy in folder.glob(f"{_PREFIX}*-*"):
        with suppress(OSError, ValueError):
            if time.time() - copy.lstat().st_mtime > 3600:
                import psutil

                if not psutil.pid_exists(int(copy.name.split("-")[2])):
                    shutil.rmtree(copy)
