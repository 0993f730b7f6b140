"""Keeps a process and its children to the files that it was granted. See landlock(7)."""

import os
import struct
import sys

from cosaving.checks.warden.libc import call

assert sys.platform == "linux"

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _ASK_VERSION, _PATH_BENEATH = 444, 445, 446, 1, 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE, _IOCTL_DEV = (1 << bit for bit in (0, 1, 2, 3, 14, 15))
_READING = _EXECUTE | _READ_FILE | _READ_DIR
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16}
_ABSTRACT_SOCKETS_AND_SIGNALS = 3


def version() -> int:
    """0 where the kernel lacks Landlock or has it turned off."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(readable: list[str], writable: list[str]) -> None:
    """A right that the ruleset does not name stays allowed, so it names all that this kernel knows."""
    known = (1 << _RIGHTS_BY_VERSION[min(version(), 5)]) - 1
    denied = struct.pack("3Q", known, 0, _ABSTRACT_SOCKETS_AND_SIGNALS if version() >= 6 else 0)
    ruleset = call("syscall", _CREATE_RULESET, denied, len(denied), 0)
    for paths, rights in ((readable, _READING), (writable, known)):
        for path in filter(os.path.exists, paths):
            granted = rights & ~_IOCTL_DEV if os.path.isdir(path) else rights & _FOR_FILES  # noqa: PTH112
            handle = os.open(path, os.O_PATH)
            call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", granted, handle), 0)
            os.close(handle)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
