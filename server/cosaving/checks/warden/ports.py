"""Without a network namespace, seccomp keeps a program to TCP on loopback ports that it opened itself.

Landlock cannot: it filters by port alone, and neither UDP nor the Unix sockets of Docker or D-Bus.
The kernel hands us each bind, listen and connect, and we make the call on the program's own socket.
Letting the call go on instead would let another thread change the address after we had read it.
"""
# pathlib takes longer to import than the rest of the warden.
# ruff: noqa: PTH123

import _socket
import _thread
import ctypes
import errno
import os
import struct
import sys

from cosaving.checks.warden.libc import call

assert sys.platform == "linux"

_NAMES = ("arch", "seccomp", "socket", "connect", "bind", "listen", "sendto", "sendmsg", "sendmmsg", "truncate")
_NUMBERS = {
    "x86_64": (0xC000003E, 317, 41, 42, 49, 50, 44, 46, 307, 76),
    "aarch64": (0xC00000B7, 277, 198, 203, 200, 201, 206, 211, 269, 45),
}
_IO_URING_SETUP, _PIDFD_OPEN, _PIDFD_GETFD = 425, 434, 438
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _ANSWER = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_ALLOW, _REFUSE, _ASK = ((_ANSWER, 0, 0, value) for value in (0x7FFF0000, 0x50000 | errno.EACCES, 0x7FC00000))
_SET_FILTER, _NEW_LISTENER, _RECEIVE, _SEND = 1, 8, 0xC0502100, 0xC0182101
_MSG_FASTOPEN = 0x20000000
_LOOPBACK = {_socket.AF_INET: (4, bytes([127, 0, 0, 1])), _socket.AF_INET6: (8, bytes(15) + b"\1")}
"""Where the host stands in an address of each family, and the loopback's."""

_Step = tuple[int, int, int, int]


class Gate:
    """Made before the fork. The program's side calls `enter`, and the warden's `serve`."""

    def __init__(self) -> None:
        self._numbers = dict(zip(_NAMES, _NUMBERS[os.uname().machine], strict=True))
        self._inner, self._outer = _socket.socketpair()
        self._own_ports: set[bytes] = set()

    def enter(self, *, forbid_truncate: bool) -> None:
        try:
            listener = self._install(self._filter(_ASK, forbid_truncate), _NEW_LISTENER)
        except OSError:  # There can be only one listener, and WSL has taken it.
            self._install(self._filter(_REFUSE, forbid_truncate), 0)
        else:
            self._inner.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
            os.close(listener)

    def serve(self) -> None:
        self._inner.close()
        for *_, handle in self._outer.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
            _thread.start_new_thread(self._answer_all, struct.unpack("i", handle))

    def _filter(self, on_address: _Step, forbid_truncate: bool) -> list[_Step]:
        def argument(number: int) -> _Step:
            return _LOAD, 0, 0, 16 + 8 * number

        def one_of(*values: int) -> list[_Step]:
            return [*((_IF_EQUAL, len(values) - at, 0, value) for at, value in enumerate(values)), _REFUSE]

        def unless_fast_open(flags: int) -> list[_Step]:  # That flag connects without connect().
            return [argument(flags), (_IF_ANY_BIT, 0, 1, _MSG_FASTOPEN), _REFUSE, _ALLOW]

        tcp = [argument(0), *one_of(*_LOOPBACK), argument(1), (_AND, 0, 0, 0xF), *one_of(_socket.SOCK_STREAM)]
        rules = {name: [on_address] for name in ("connect", "bind", "listen")}
        rules |= {"socket": [*tcp, argument(2), *one_of(0, _socket.IPPROTO_TCP), _ALLOW]}
        rules |= {"sendto": unless_fast_open(3), "sendmsg": unless_fast_open(2), "sendmmsg": unless_fast_open(3)}
        rules |= {"truncate": [_REFUSE]} if forbid_truncate else {}
        steps = [(_LOAD, 0, 0, 4), *one_of(self._numbers["arch"]), (_LOAD, 0, 0, 0)]
        steps += [(_IF_AT_LEAST, 0, 1, 1 << 30), _REFUSE, (_IF_EQUAL, 0, 1, _IO_URING_SETUP), _REFUSE]
        for name, rule in rules.items():
            steps += [(_IF_EQUAL, 0, len(rule), self._numbers[name]), *rule]
        return [*steps, _ALLOW]

    def _install(self, steps: list[_Step], flags: int) -> int:
        program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        header = struct.pack("HP", len(steps), ctypes.addressof(program))
        return call("syscall", self._numbers["seccomp"], _SET_FILTER, flags, header)

    def _answer_all(self, listener: int) -> None:
        while True:
            request = ctypes.create_string_buffer(80)
            try:
                call("ioctl", listener, _RECEIVE, request)
                key, thread, number, handle, pointer, size = struct.unpack_from("QI4xi12xi4xQI", request.raw)
                error = self._perform(thread, number, handle, pointer, size)
                call("ioctl", listener, _SEND, ctypes.create_string_buffer(struct.pack("QqiI", key, 0, -error, 0)))
            except OSError:  # The caller has ended.
                continue

    def _perform(self, thread: int, number: int, handle: int, pointer: int, size: int) -> int:
        """The call's errno, or 0."""
        opened: list[int] = []
        try:
            with open(f"/proc/{thread}/status", "rb") as status:
                process = int(status.read().partition(b"\nTgid:")[2].split()[0])
            opened.append(call("syscall", _PIDFD_OPEN, process, 0))
            opened.append(socket := call("syscall", _PIDFD_GETFD, opened[0], handle, 0))
            if number == self._numbers["listen"]:
                return self._listen(socket, pointer & 0xFFFF)
            opened.append(memory := os.open(f"/proc/{thread}/mem", os.O_RDONLY))
            address = os.pread(memory, min(size, 28), pointer)
            return self._attach(socket, address, binds=number == self._numbers["bind"])
        except OSError as error:
            return error.errno or errno.EACCES
        except (OverflowError, IndexError):
            return errno.EACCES
        finally:
            for each in opened:
                os.close(each)

    def _listen(self, socket: int, backlog: int) -> int:
        address = ctypes.create_string_buffer(128)
        call("getsockname", socket, address, ctypes.byref(ctypes.c_int(128)))
        if _family(address.raw) not in _LOOPBACK or not any(port := address.raw[2:4]):
            return errno.EACCES  # Unbound, it would listen on every interface.
        call("listen", socket, backlog)
        self._own_ports.add(port)
        return 0

    def _attach(self, socket: int, address: bytes, *, binds: bool) -> int:
        if _family(address) not in _LOOPBACK:
            return errno.EACCES
        start, loopback = _LOOPBACK[_family(address)]
        host = address[start : start + len(loopback)]
        if any(host) and host != loopback and host[-4:] != _LOOPBACK[_socket.AF_INET][1]:
            return errno.EACCES
        if not binds and address[2:4] not in self._own_ports:
            return errno.ECONNREFUSED
        if len(host) == 16 and host != loopback and not _is_ipv6_only(socket):
            loopback = bytes(10) + b"\xff\xff" + _LOOPBACK[_socket.AF_INET][1]  # Clients mostly come by IPv4.
        local = address[:start] + loopback + address[start + len(loopback) :]
        call("bind" if binds else "connect", socket, local, len(local))
        return 0


def _family(address: bytes) -> int:
    return int.from_bytes(address[:2], sys.byteorder)


def _is_ipv6_only(socket: int) -> bool:
    value, size = ctypes.c_int(), ctypes.c_int(4)
    call("getsockopt", socket, _socket.IPPROTO_IPV6, _socket.IPV6_V6ONLY, ctypes.byref(value), ctypes.byref(size))
    return bool(value.value)
