"""Runs a command in the operating system's sandbox, with bounded time, memory and output."""

import asyncio
import marshal
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from cosaving.checks.warden.watch import NOTICE, TOO_BIG

Ending = Literal["exit", "time", "output", "memory", "unstarted"]
_KEPT_BYTES = 128 << 10
_GRACE_SECONDS = 5
_WARDEN = "import sys; sys.path[:] = sys.argv[1:]; from cosaving.checks.warden.watch import main; main()"


@cache
def sandbox_name() -> str | None:
    """The sandbox of this machine in words, or None where there is none."""
    if sys.platform == "linux":
        from cosaving.checks.warden import landlock

        return "Landlock" if landlock.version() else None
    return "Seatbelt" if sys.platform == "darwin" else None


@dataclass(frozen=True)
class Limits:
    seconds: float
    output_bytes: int = 32 << 20
    memory_bytes: int = 4 << 30


@dataclass(frozen=True)
class Result:
    ending: Ending
    status: int
    stdout: str
    stderr: str

    @property
    def succeeded(self) -> bool:
        return self.ending == "exit" and self.status == 0

    @property
    def output(self) -> str:
        return f"{self.stdout}\n{self.stderr}".strip("\n")


@dataclass(frozen=True)
class Sandbox:
    folder: Path
    environment: Mapping[str, str]
    readable: Sequence[Path]
    writable: Sequence[Path]
    confined: bool = True
    """False where the user agreed to go without a sandbox. The limits hold even then."""

    async def run(self, command: Sequence[str], limits: Limits) -> Result:
        """When this returns or is cancelled, no process of the command is left."""
        job = {
            "command": list(command),
            "folder": str(self.folder),
            "environment": dict(self.environment),
            "confined": self.confined,
            "readable": [str(path) for path in self.readable],
            "writable": [str(path) for path in self.writable],
            "memory": limits.memory_bytes,
        }
        warden = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", "-c", _WARDEN, *_import_path()),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ},
            start_new_session=True,  # Ctrl-C must reach us alone, so that the warden lives to clean up.
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert warden.stdin and warden.stdout and warden.stderr
        lifeline = warden.stdin
        lifeline.write(marshal.dumps(job))
        endings: list[Ending] = []

        def stop(ending: Ending) -> None:
            endings.append(ending)
            lifeline.close()

        async def collect(stream: asyncio.StreamReader) -> str:
            head, tail, size = b"", b"", 0
            while chunk := await stream.read(1 << 16):
                room = _KEPT_BYTES - len(head)
                head, tail, size = head + chunk[:room], (tail + chunk[room:])[-_KEPT_BYTES:], size + len(chunk)
                if size > limits.output_bytes:
                    stop("output")
            if size > 2 * _KEPT_BYTES:  # Whole lines only: half a secret would not be masked.
                head, tail = head.rpartition(b"\n")[0], b"\n...\n" + tail.partition(b"\n")[2]
            return (head + tail).decode(errors="replace").replace("\r\n", "\n")

        timer = asyncio.get_running_loop().call_later(limits.seconds, stop, "time")
        finished = asyncio.gather(collect(warden.stdout), collect(warden.stderr), warden.wait())
        try:
            stdout, stderr, status = await asyncio.wait_for(asyncio.shield(finished), limits.seconds + _GRACE_SECONDS)
        except TimeoutError:
            return Result("time", 1, "", "")
        finally:
            timer.cancel()
            lifeline.close()
            await asyncio.wait([finished], timeout=_GRACE_SECONDS)
            if finished.cancel():  # The warden is stuck, which is no reason for us to be.
                with suppress(ProcessLookupError):
                    warden.kill()
        stderr, noticed, notice = stderr.partition(NOTICE)
        if noticed:
            endings.append("memory" if TOO_BIG in notice else "unstarted")
        return Result(endings[0] if endings else "exit", status, stdout, stderr + notice)


def _import_path() -> list[str]:
    """Ours without the current folder, which may be the workspace, and with this package however it was installed."""
    return [*(entry for entry in sys.path if entry not in ("", str(Path.cwd()))), str(Path(__file__).parents[2])]
