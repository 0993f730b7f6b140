"""The sandbox of macOS. In its profile, the last rule that matches decides."""

import ctypes
import os

from cosaving.checks.warden.libc import call
from cosaving.checks.warden.watch import Job

# Services act outside the sandbox: one opens applications, another holds the clipboard. So few can be looked up.
_RULES = """
(version 1) (deny default)
(allow process-exec* process-fork sysctl-read system-info system-fsctl pseudo-tty ipc-posix-sem* ipc-posix-shm*)
(allow process-info* signal (target self) (target same-sandbox))
(allow mach-per-user-lookup mach-task-name) (deny mach-priv*)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.bsd.dirhelper"))
(allow file-read-metadata) (allow file-read* (literal "/")) (allow file-read* file-write* (subpath "/dev/fd"))
(deny network*) (allow network-bind network-inbound (local tcp "localhost:*"))
(allow system-socket (socket-domain AF_UNIX) (socket-domain AF_INET) (socket-domain AF_INET6))
"""


def profile(readable: list[str], writable: list[str]) -> str:
    rules = [_RULES]
    for paths, rights in (
        (readable + writable, "file-read* file-map-executable file-ioctl"),
        (writable, "file-write*"),
    ):
        for path in map(os.path.realpath, filter(os.path.exists, paths)):
            quoted = path.replace("\\", "\\\\").replace('"', '\\"')
            rules.append(f'(allow {rights} (subpath "{quoted}"))')
    return "\n".join(rules)


def restrict(job: Job) -> None:
    call("sandbox_init", profile(job.readable, job.writable), 0, ctypes.byref(ctypes.c_char_p()))
