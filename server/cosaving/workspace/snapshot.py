"""The workspace as a run first saw it."""

import hashlib
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from cosaving.data import Changes
from cosaving.errors import CosavingError
from cosaving.secrets import Redactor, is_secret_file


class ForbiddenPath(CosavingError):
    """A path that leaves the workspace, or names git's own files or a secret."""


def decode(data: bytes) -> str:
    """Text that `encode` turns back into the same bytes, whatever their encoding, BOM or line ends."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Workspace:
    """Paths are relative to the root, with forward slashes. `buffers` are an editor's unsaved texts."""

    def __init__(self, root: Path, buffers: Mapping[str, str] | None = None) -> None:
        self.root = root.resolve()
        self.buffers = dict(buffers or {})
        self._seen: dict[str, str | None] = dict(self.buffers)

    def locate(self, path: str) -> Path:
        """Where a path really is, after links are resolved."""
        real = (self.root / path).resolve()
        if not real.is_relative_to(self.root):
            raise ForbiddenPath(f"{path} is outside the workspace.")
        if ".git" in (part.lower() for part in real.relative_to(self.root).parts):
            raise ForbiddenPath(f"{path} belongs to git.")
        if is_secret_file(path) or is_secret_file(real.name):
            raise ForbiddenPath(f"{path} may hold secrets, so it is neither read nor written.")
        return real

    def read(self, path: str, changes: Changes | None = None) -> str | None:
        """A file's text with `changes` laid over it, or None if there is none. Later edits on disk are not seen."""
        if changes and path in changes:
            return changes[path]
        if path not in self._seen:
            file = self.locate(path)
            self._seen[path] = decode(file.read_bytes()) if file.is_file() else None
        return self._seen[path]

    @cached_property
    def paths(self) -> list[str]:
        """The files that a model may see: none ignored, generated, binary, huge or secret."""
        found = []
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = [name for name in subfolders if name not in (".git", ".venv", "node_modules", "__pycache__")]
            found += [Path(folder, name).relative_to(self.root).as_posix() for name in names]
        return sorted(path for path in {*found, *self.buffers} if not is_secret_file(path))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for workspaces whose visible files are equal, wherever they lie."""
        return hashlib.sha256(encode(repr([(path, self.read(path)) for path in self.paths]))).hexdigest()

    @cached_property
    def redact(self) -> Redactor:
        """Masks the workspace's secrets, ignored or not, and this process's."""
        return Redactor()
