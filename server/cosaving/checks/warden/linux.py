"""Confines a program on Linux. Where user namespaces are allowed, it has its own network, processes and file tree."""
# pathlib takes longer to import than the rest of the warden.
# ruff: noqa: PTH102, PTH103, PTH110, PTH112, PTH114, PTH115, PTH118, PTH120, PTH123, PTH211

import os
import struct
import sys

from cosaving.checks.warden import landlock, program
from cosaving.checks.warden.libc import call
from cosaving.checks.warden.watch import Job

assert sys.platform == "linux"

_PRIVATE_FOLDERS = ["/tmp", "/dev/shm"]
"""Inside the namespaces these are the program's own, and vanish with it."""

_NEW_USER_MOUNT_PID_NET_IPC = 0x10000000 | 0x20000 | 0x20000000 | 0x40000000 | 0x8000000
_MS_BIND, _MS_REC, _MS_PRIVATE, _MNT_DETACH = 0x1000, 0x4000, 0x40000, 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = 442, -100, 0x8000, 1
_SET_PDEATHSIG, _SET_SECUREBITS, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 28, 36, 38
_SIGKILL, _NOROOT_LOCKED, _SIOCSIFFLAGS, _IFF_UP = 9, 3, 0x8914, 1


def start(job: Job) -> int:
    """The id of a process that ends as the program does."""
    _prctl(_SET_CHILD_SUBREAPER, 1)
    if not job.confined:
        return program.spawn(job, _restrict)
    if isolated := _fork_isolated(job):
        return isolated
    from cosaving.checks.warden.ports import Gate

    def restrict(job: Job) -> None:
        _restrict(job)
        gate.enter(forbid_truncate=landlock.version() < 3)

    gate = Gate()
    child = program.spawn(job, restrict)
    gate.serve()
    return child


def _prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def _restrict(job: Job) -> None:
    _prctl(_SET_PDEATHSIG, _SIGKILL)
    _prctl(_SET_NO_NEW_PRIVS, 1)
    if os.geteuid() == 0:  # Only root keeps its capabilities across exec.
        try:  # noqa: SIM105  (contextlib is slow to import)
            _prctl(_SET_SECUREBITS, _NOROOT_LOCKED)
        except OSError:
            pass
    landlock.restrict([*job.readable, "/proc"], job.writable)


def _fork_isolated(job: Job) -> int | None:
    """None where namespaces are forbidden. Ubuntu refuses only the later steps, so all must be tried to tell."""
    ready, announce = os.pipe()
    if not (child := os.fork()):
        status = 1
        try:
            _enter_namespaces()
            if not (follower := os.fork()):  # Process 1: when it ends, the kernel ends all the others.
                _prctl(_SET_PDEATHSIG, _SIGKILL)
                _raise_loopback()
                _replace_root(job)
                os.write(announce, b"!")
                job.writable += _PRIVATE_FOLDERS
                follower = program.spawn(job, _restrict)
            os.close(announce)
            status = program.wait_for(follower)
        finally:
            os._exit(status)
    os.close(announce)
    if os.read(ready, 1):
        return child
    os.waitpid(child, 0)
    return None


def _enter_namespaces() -> None:
    maps = {
        "setgroups": "deny",
        "uid_map": f"{os.geteuid()} {os.geteuid()} 1",
        "gid_map": f"{os.getegid()} {os.getegid()} 1",
    }
    call("unshare", _NEW_USER_MOUNT_PID_NET_IPC)
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.encode())
    _prctl(_SET_PDEATHSIG, _SIGKILL)


def _raise_loopback() -> None:
    handle = call("socket", 2, 2, 0)
    call("ioctl", handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    os.close(handle)
    if os.access(lowest := "/proc/sys/net/ipv4/ip_unprivileged_port_start", os.W_OK):  # All its ports are its own.
        with open(lowest, "wb") as file:
            file.write(b"0")


def _replace_root(job: Job) -> None:
    """Leaves only what is granted in sight, which also hides the sockets of the user's services."""
    links: dict[str, str] = {}
    sources = {_follow(path, links): True for path in job.readable if os.path.exists(path)}
    sources |= {_follow(path, links): False for path in job.writable if os.path.exists(path)}
    call("mount", None, "/", None, _MS_REC | _MS_PRIVATE, None)
    call("mount", "tmpfs", "/tmp", "tmpfs", 0, None)
    for folder in ("/tmp/old", "/tmp/new"):
        os.mkdir(folder)
    call("mount", "tmpfs", "/tmp/new", "tmpfs", 0, None)
    call("pivot_root", "/tmp", "/tmp/old")
    for folder in _PRIVATE_FOLDERS:
        os.makedirs(f"/new{folder}")
        call("mount", "tmpfs", f"/new{folder}", "tmpfs", 0, "size=512m")
    for path, read_only in sorted(sources.items()):
        _bind(f"/old{path}", f"/new{path}", read_only)
    streams = {f"/dev/{name}": f"/proc/self/fd/{number}" for number, name in enumerate(["stdin", "stdout", "stderr"])}
    for link, target in {**links, **streams, "/dev/fd": "/proc/self/fd"}.items():
        if not os.path.lexists(f"/new{link}"):
            os.makedirs(os.path.dirname(f"/new{link}"), exist_ok=True)
            os.symlink(target, f"/new{link}")
    os.mkdir("/new/proc")
    call("mount", "proc", "/new/proc", "proc", 0, None)
    os.chdir("/new")
    call("pivot_root", ".", ".")
    call("umount2", ".", _MNT_DETACH)


def _follow(path: str, links: dict[str, str]) -> str:
    """The real path. The links on the way there are added to `links`."""
    real = "/"
    for name in path.split("/"):
        step = os.path.normpath(os.path.join(real, name))
        if os.path.islink(step):
            links[step] = os.readlink(step)
            step = _follow(os.path.join(real, links[step]), links)
        real = step
    return real


def _bind(source: str, target: str, read_only: bool) -> None:
    if not os.path.exists(target):
        os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
        os.close(os.open(target, os.O_RDONLY if os.path.isdir(source) else os.O_CREAT))
    call("mount", source, target, None, _MS_BIND | _MS_REC, None)
    if read_only:
        attributes = struct.pack("4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0)
        call("syscall", _MOUNT_SETATTR, _AT_FDCWD, target, _AT_RECURSIVE, attributes, len(attributes))
