"""Starts a program under Landlock or Seatbelt, on Linux inside namespaces too where they are allowed."""

from __future__ import annotations

import os
import resource
import signal
import sys
import warnings  # noqa: F401  (execvpe imports it, and by then our own Python may be out of sight)
from importlib.machinery import PathFinder

from cosaving.checks.warden.watch import Job, notify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from cosaving.checks.warden.ports import Gate

DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
_LARGEST_FILE = 1 << 30
_SEATBELT_RULES = [
    "(allow file-read-metadata)",
    '(allow file-read* file-write* (subpath "/dev/fd"))',
    "(allow ipc-posix-sem*)",
    "(allow ipc-posix-shm*)",
    # Services act outside the sandbox: one opens applications, another holds the clipboard.
    "(deny mach-lookup)",
    '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.logd")'
    ' (global-name "com.apple.system.notification_center") (global-name "com.apple.bsd.dirhelper"))',
    "(allow system-socket (socket-domain AF_INET))",
    "(allow system-socket (socket-domain AF_INET6))",
    '(allow network-bind network-inbound (local tcp "localhost:*"))',
]


def load_nono() -> Any:
    """nono's native module alone: its package also builds pydantic models, which takes a hundred times as long."""
    package = PathFinder.find_spec("nono_py")
    spec = package and PathFinder.find_spec("nono_py._nono_py", package.submodule_search_locations)
    if not spec or not spec.loader:
        return None
    module = spec.loader.create_module(spec)
    assert module
    spec.loader.exec_module(module)
    return module


def start(job: Job) -> Callable[[], int]:
    """Returns a function that waits for the program's exit status."""
    nono = load_nono() if job.confined else None
    gate = None
    if sys.platform == "linux":
        from cosaving.checks.warden import linux

        linux.adopt_orphans()
        if job.confined:
            if isolated := linux.fork_isolated(job, lambda: _become(job, nono, None)):
                return lambda: wait_for(isolated)
            from cosaving.checks.warden.ports import Gate

            gate = Gate()
    if not (child := os.fork()):
        _become(job, nono, gate)
    if gate:
        gate.serve()
    return lambda: wait_for(child)


def wait_for(child: int) -> int:
    """Its status as a shell gives it. Adopted orphans that end meanwhile are reaped."""
    try:
        while (ended := os.wait())[0] != child:
            pass
    except ChildProcessError:  # Another thread is ending everything.
        return 1
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


def _become(job: Job, nono: Any, gate: Gate | None) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and programs would inherit that.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.chdir(job.folder)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
        if job.confined:
            _restrict(job, nono, gate)
        os.execvpe(job.command[0], job.command, job.environment)
    except BaseException as error:
        notify(f"{job.command[0]} could not start: {error}")
    os._exit(127)


def _restrict(job: Job, nono: Any, gate: Gate | None) -> None:
    readable, writable = list(job.readable), [*job.writable, *DEVICES]
    granted = nono.CapabilitySet()
    if sys.platform == "linux":
        from cosaving.checks.warden import linux

        linux.drop_privileges()
        readable.append("/proc")
        if gate:
            gate.enter(forbid_truncate=not nono.detect_abi().has_truncate)
        else:
            writable += linux.PRIVATE_FOLDERS
    else:
        granted.block_network()
        for rule in _SEATBELT_RULES:
            granted.platform_rule(rule)
    for paths, mode in ((readable, nono.AccessMode.READ), (writable, nono.AccessMode.READ_WRITE)):
        for path in filter(os.path.exists, paths):
            (granted.allow_path if os.path.isdir(path) else granted.allow_file)(path, mode)  # noqa: PTH112
    nono.apply(granted)
