"""Formats new files, which costs no tokens. Existing files keep every byte that was not edited."""

import asyncio
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from cosaving.checks.tools import run_tool
from cosaving.data import Changes
from cosaving.workspace.programs import installed
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import language

_FORMATTERS = {
    "go": ["gofmt"],
    "rust": ["rustfmt", "--edition=2021"],
    "javascript": ["prettier", "--no-config", "--no-editorconfig", "--parser=babel"],
    "typescript": ["prettier", "--no-config", "--no-editorconfig", "--parser=typescript"],
}


async def tidy(workspace: Workspace, changes: Changes) -> Changes:
    turn = asyncio.Semaphore(4)

    async def formatted(path: str, text: str | None) -> str | None:
        if not text or workspace.read(path) is not None or not (command := _formatter(workspace.root, path)):
            return text
        async with turn:  # Away from the workspace, whose files could choose a toolchain or a plugin.
            result = await run_tool(command, Path(workspace.root.anchor), text)
        return result.stdout if result.succeeded and result.stdout else text

    async with asyncio.TaskGroup() as group:
        tasks = {path: group.create_task(formatted(path, text)) for path, text in changes.items()}
    return {path: task.result() for path, task in tasks.items()}


def _formatter(root: Path, path: str) -> list[str] | None:
    if language(path) == "python":  # Ruff's settings are plain data, so the project's line length and quotes hold.
        return [find_ruff_bin(), "format", "--no-cache", f"--stdin-filename={root / path}"]
    name, *options = _FORMATTERS.get(language(path) or "", [""])
    program = name and installed(name, root)
    return [str(program), *options] if program else None
