"""Starts one program, watches its memory, and ends all that it started when it ends or our stdin closes.

Stdin closes however the parent dies, so even SIGKILL leaves nothing behind.
"""

from __future__ import annotations

import _thread
import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

NOTICE = "\0warden: "
"""Starts a line on stderr that says why the warden ended the program or could not start it."""
TOO_BIG = "used too much memory or too many processes"
_MARK = "COSAVING_WARDEN"
_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
_MOST_PROCESSES = 512
_ending = _thread.allocate_lock()


class Job:
    command: list[str]
    folder: str
    environment: dict[str, str]
    confined: bool
    readable: list[str]
    writable: list[str]
    memory: int


def main() -> None:
    job = Job()
    vars(job).update(marshal.load(sys.stdin.buffer))
    job.environment[_MARK] = str(os.getpid())
    try:
        wait = _start(job)
    except Exception as error:
        notify(f"{job.command[0]} could not start: {error!r}")
        os._exit(127)
    _thread.start_new_thread(_watch_parent, ())
    _thread.start_new_thread(_watch_memory, (job.memory,))
    _end(wait())


def _start(job: Job) -> Callable[[], int]:
    """Returns a function that waits for the program's exit status."""
    if sys.platform == "win32":
        import subprocess

        os.environ["PATH"] = job.environment["PATH"]  # Windows looks a program up on the caller's.
        line = job.command[0] == "cmd" and job.command[-1]  # A list would be quoted in a way that cmd misreads.
        return subprocess.Popen(
            line or job.command, shell=bool(line), cwd=job.folder, env=job.environment, stdin=subprocess.DEVNULL
        ).wait
    from cosaving.checks.warden import program

    job.writable += _DEVICES
    if sys.platform == "linux":
        from cosaving.checks.warden import linux

        child = linux.start(job)
    else:
        from cosaving.checks.warden import seatbelt

        child = program.spawn(job, seatbelt.restrict)
    return lambda: program.wait_for(child)


def notify(message: str) -> None:
    os.write(2, f"\n{NOTICE}{message}\n".encode(errors="replace"))


def _watch_parent() -> None:
    os.read(0, 1)
    _end(1)


def _watch_memory(limit: int) -> None:
    while True:
        time.sleep(0.1)
        from cosaving.checks.warden.family import descendants, memory_of

        family = descendants()
        if len(family) > _MOST_PROCESSES or memory_of(family) > limit:
            _end(1, TOO_BIG)


def _end(status: int, reason: str = "") -> None:
    _ending.acquire()
    try:
        if _may_have_descendants():
            from cosaving.checks.warden.family import end_all

            end_all(_MARK)
        if reason:
            notify(reason)
    finally:
        os._exit(min(status, 255))  # A crash on Windows has a status too large to exit with.


def _may_have_descendants() -> bool:
    if sys.platform == "linux":  # Orphans become our children there, so having no child means that none is left.
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
    return True
