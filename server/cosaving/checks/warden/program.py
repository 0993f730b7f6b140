"""Starts a program in a session of its own and waits for it, on Linux and macOS."""

from __future__ import annotations

import os
import resource
import signal
import sys
import warnings  # noqa: F401  (execvpe imports it, and by then our own Python may be out of sight)

from cosaving.checks.warden.watch import Job, notify

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LARGEST_FILE = 1 << 30


def spawn(job: Job, restrict: Callable[[Job], None]) -> int:
    """The program's process id. It does not start unless `restrict` succeeds, where the job is confined."""
    if child := os.fork():
        return child
    try:
        os.setsid()
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and programs would inherit that.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.chdir(job.folder)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
        if job.confined:
            restrict(job)
        os.execvpe(job.command[0], job.command, job.environment)
    except BaseException as error:
        notify(f"{job.command[0]} could not start: {error}")
    os._exit(127)


def wait_for(child: int) -> int:
    """Its status as a shell gives it. Adopted orphans that end meanwhile are reaped."""
    try:
        while (ended := os.wait())[0] != child:
            pass
    except ChildProcessError:  # Another thread is ending everything.
        return 1
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status
