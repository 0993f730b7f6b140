"""Runs a linter or a formatter of ours or the user's, which reads code and runs none of it."""

import asyncio
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cosaving.checks.sandbox import Result
from cosaving.workspace.snapshot import decode, encode

_SECONDS = 20
_PASSED_ON = ("PATH", "HOME", "SYSTEMROOT", "USERPROFILE", "RUSTUP_HOME", "RUSTUP_AUTO_INSTALL", "LD_LIBRARY_PATH")


async def run_tool(command: Sequence[str | Path], folder: Path, text: str = "") -> Result:
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=folder,
            env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        return Result("unstarted", 127, "", str(error))
    try:
        stdout, stderr = await asyncio.wait_for(process.communicate(encode(text)), _SECONDS)
        return Result("exit", await process.wait(), decode(stdout), decode(stderr))
    except TimeoutError:
        return Result("time", 1, "", "")
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
