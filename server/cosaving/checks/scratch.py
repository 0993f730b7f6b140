"""A copy of the workspace to run code in. It is made once, and after that only what differs is put right."""

import os
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from cosaving.checks.interpreter import is_environment
from cosaving.checks.toolchains import without
from cosaving.data import Changes
from cosaving.secrets import is_secret_file
from cosaving.workspace.listing import is_junction
from cosaving.workspace.snapshot import Workspace, encode

_LEFT_OUT = {".git", ".hg", ".svn", ".jj", ".ssh", ".aws", ".gnupg", ".kube", ".secrets", "__pycache__", ".tox", ".nox"}
_LEFT_OUT |= {".pytest_cache", ".mypy_cache", ".ruff_cache"}
_MOST_COPIED_FILES = 2000
"""Of a folder that holds no source. A bigger one is linked, and can only be read."""
_MOST_COPIED_BYTES = 32 << 20
_FULL_COPY_BYTES, _ALWAYS_COPIED_BYTES = 512 << 20, 1 << 20


@dataclass(frozen=True)
class _Link:
    target: str


_Entry = Path | _Link | bytes | None
"""A file to copy, a link, a file's content, or a folder."""


class Scratch:
    """Its methods block, and are called from one thread at a time."""

    def __init__(self, workspace: Workspace, root: Path) -> None:
        self.root = root
        self.linked: list[Path] = []
        """What the copy only links to, which the sandbox must let it read."""
        self.abandoned = threading.Event()
        self._workspace = workspace
        self._copied_bytes = 0
        self._start: dict[str, _Entry] = {}
        self._laid: dict[str, tuple[_Entry, tuple[int, ...]]] = {}

    def survey(self) -> None:
        sources = {str(parent) for path in self._workspace.paths for parent in PurePosixPath(path).parents}
        self.root.mkdir()
        self._add_folder(self._workspace.root, "", sources)

    def lay(self, changes: Changes) -> None:
        """Makes the copy the starting state with `changes`, whatever earlier runs did to it."""
        wanted = dict(self._start)
        for path, text in {**self._workspace.buffers, **changes}.items():
            real = self._workspace.locate(path).relative_to(self._workspace.root).as_posix()
            self._open_up(wanted, real)
            if text is None:
                wanted.pop(path, None)
            else:
                wanted[real] = encode(text)
        intact = set(self._sweep(str(self.root), "", wanted))
        for path in sorted(wanted.keys() - intact):
            if self.abandoned.is_set():
                return
            self._write(path, wanted[path])

    def _add_folder(self, folder: Path, prefix: str, sources: set[str] | None) -> None:
        """`sources` are the folders with source in them, and None below one that is known to be small."""
        secrets = {inode for _, inode in self._workspace.listing.secret_inodes}
        for entry in _entries(folder):
            path, real = prefix + entry.name, Path(entry.path)
            if entry.name in _LEFT_OUT or self.abandoned.is_set():
                continue
            if _is_folder(entry):
                self._add_subfolder(real, path, sources)
            elif is_secret_file(path) or entry.inode() in secrets:
                continue
            elif _is_link(entry):
                self._start[path] = self._link_to(real)
            elif entry.is_file():
                self._add_file(real, path, entry.stat().st_size)

    def _add_file(self, file: Path, path: str, size: int) -> None:
        if size > (_MOST_COPIED_BYTES if self._copied_bytes < _FULL_COPY_BYTES else _ALWAYS_COPIED_BYTES):
            self._link(path, file, [])
        else:
            self._start[path] = file
            self._copied_bytes += size

    def _add_subfolder(self, folder: Path, path: str, sources: set[str] | None) -> None:
        if folder.name == "node_modules":
            self.linked.append(folder)
            self._add_packages(folder, path)
        elif is_environment(folder):
            self._link(path, folder, [])
        elif folder.name == "target" and any(folder.with_name(name).exists() for name in ("Cargo.toml", "pom.xml")):
            return
        elif sources is None or path in sources:
            self._start[path] = None
            self._add_folder(folder, f"{path}/", sources)
        else:
            small, private = _inspect(folder, self.abandoned)
            if small:
                self._add_subfolder(folder, path, None)
            else:
                self._link(path, folder, private)

    def _add_packages(self, folder: Path, path: str) -> None:
        """A link for each, so that tools can put caches beside them and a monorepo's own packages lead to the copy."""
        entries = _entries(folder)
        self._start[path] = None if len(entries) <= _MOST_COPIED_FILES else _Link(str(folder))
        for entry in entries if self._start[path] is None else ():
            if entry.name.startswith("@") and _is_folder(entry):
                self._add_packages(Path(entry.path), f"{path}/{entry.name}")
            elif entry.name not in (".cache", ".vite", ".vite-temp"):
                link = self._link_to(Path(entry.path)) if _is_link(entry) else _Link(entry.path)
                self._start[f"{path}/{entry.name}"] = link

    def _link(self, path: str, real: Path, private: list[Path]) -> None:
        self._start[path] = _Link(str(real))
        self.linked += without(real, private)

    def _link_to(self, link: Path) -> _Link:
        target, root = Path(os.path.realpath(link)), self._workspace.root
        return _Link(str(self.root / target.relative_to(root) if target.is_relative_to(root) else target))

    def _open_up(self, wanted: dict[str, _Entry], path: str) -> None:
        """Makes real folders of all above `path`, so that nothing is ever written through a link."""
        for parent in map(str, reversed(PurePosixPath(path).parents[:-1])):
            if isinstance(wanted.get(parent), _Link):
                wanted |= {
                    f"{parent}/{each.name}": _Link(each.path) for each in _entries(self._workspace.root / parent)
                }
            wanted[parent] = None

    def _sweep(self, folder: str, prefix: str, wanted: dict[str, _Entry]) -> Iterator[str]:
        """Removes all that is not as wanted, and yields the rest."""
        Path(folder).chmod(0o700)
        for entry in _entries(folder):
            path = prefix + entry.name
            if _is_folder(entry) and wanted.get(path, b"") is None:
                yield path
                yield from self._sweep(entry.path, f"{path}/", wanted)
            elif path in wanted and self._laid.get(path) == (wanted[path], _stamp(entry.path)):
                yield path
            else:
                remove(Path(entry.path))

    def _write(self, path: str, entry: _Entry) -> None:
        file = self.root / path
        if entry is None:
            file.mkdir(exist_ok=True)
            return
        if file.is_symlink():  # Two names that differ in case only, on a disk that ignores it.
            file.unlink()
        if isinstance(entry, bytes):
            file.write_bytes(entry)
            original = self._start.get(path)
            executable = os.access(original, os.X_OK) if isinstance(original, Path) else entry.startswith(b"#!")
            file.chmod(0o755 if executable else 0o644)
        elif isinstance(entry, _Link):
            link(entry.target, file)
        else:
            with suppress(FileNotFoundError, PermissionError):  # The user may have removed it since.
                shutil.copy(entry, file)
        with suppress(FileNotFoundError):
            self._laid[path] = (entry, _stamp(str(file)))


def link(target: str, file: Path) -> None:
    if os.name != "nt":
        file.symlink_to(target)
    elif Path(target).is_dir():  # Windows allows junctions to all, and symbolic links only to some.
        __import__("_winapi").CreateJunction(target, str(file))
    elif Path(target).is_file():
        shutil.copy(target, file)


def remove(path: Path) -> None:
    """Also what a program has made read-only. Links are never followed."""
    mode = path.lstat()
    if stat.S_ISDIR(mode.st_mode) and not getattr(mode, "st_reparse_tag", 0):
        path.chmod(0o700)
        for entry in _entries(path):
            remove(Path(entry.path))
        path.rmdir()
        return
    if os.name == "nt" and stat.S_ISREG(mode.st_mode):
        path.chmod(0o600)
    path.unlink()


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _is_link(entry: os.DirEntry[str]) -> bool:
    return is_junction(entry) or entry.is_symlink()


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and not _is_link(entry)


def _stamp(file: str) -> tuple[int, ...]:
    status = os.lstat(file)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _inspect(folder: Path, abandoned: threading.Event) -> tuple[bool, list[Path]]:
    """Whether a folder is small enough to copy, and what in it is private."""
    files, size, private, pending = 0, 0, [], [str(folder)]
    while pending and not abandoned.is_set():
        for entry in _entries(pending.pop()):
            if entry.name in _LEFT_OUT - {"__pycache__"} or is_secret_file(entry.path):
                private.append(Path(entry.path))
            elif _is_folder(entry):
                pending.append(entry.path)
            elif (files := files + 1) <= _MOST_COPIED_FILES:
                size += entry.stat(follow_symlinks=False).st_size
    return files <= _MOST_COPIED_FILES and size <= _MOST_COPIED_BYTES, private
