"""The workspace as a run first saw it."""

import hashlib
from array import array
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from cosaving.data import Changes
from cosaving.errors import CosavingError
from cosaving.secrets import Redactor, is_secret_file, secret_values
from cosaving.workspace.ignore import is_ignored
from cosaving.workspace.listing import LARGEST_FILE, Listing, is_generated, list_files

_LARGEST_READ = 50_000_000
_HASHED_FILES, _HASHED_BYTES = 1_000, 20_000_000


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
        self._seen: dict[str, str | None] = {}

    def locate(self, path: str) -> Path:
        """Where a path really is, after links are resolved."""
        try:
            real = (self.root / path).resolve()
        except (OSError, RuntimeError, ValueError) as error:
            raise ForbiddenPath(f"{path} is not a usable path, or is a loop of links.") from error
        if not real.is_relative_to(self.root):
            raise ForbiddenPath(f"{path} is outside the workspace.")
        inside = real.relative_to(self.root)
        # Windows drops the dots and spaces that end a name, and has short names.
        if any(part.lower().rstrip(". ") in (".git", "git~1") for part in inside.parts):
            raise ForbiddenPath(f"{path} belongs to git.")
        if is_secret_file(path.rstrip(". ")) or is_secret_file(inside.as_posix()) or self._is_linked_secret(real):
            raise ForbiddenPath(f"{path} may hold secrets, so it is neither read nor written.")
        return real

    def read(self, path: str, changes: Changes | None = None) -> str | None:
        """A file's text with `changes` laid over it, or None if there is none. Later edits on disk are not seen."""
        if changes and path in changes:
            return changes[path]
        if path not in self._seen:
            self._seen[path] = self._first_read(path)
        return self._seen[path]

    def rewind(self, texts: Changes) -> None:
        """Reads these paths as an earlier run saw them, so that going on from it cannot undo later edits."""
        self._seen.update(texts)

    @cached_property
    def listing(self) -> Listing:
        return list_files(self.root)

    @cached_property
    def paths(self) -> list[str]:
        """The files that a model may see: none ignored, generated, binary, huge or secret."""
        unsaved = (path for path, text in self.buffers.items() if len(text) <= LARGEST_FILE and self.may_show(path))
        return sorted({*self.listing.visible, *unsaved})

    def may_show(self, path: str) -> bool:
        """Whether a model may see this file, which may be yet to be made."""
        try:
            file = self.locate(path)
            real = file.relative_to(self.root).as_posix()
            if real in self.listing.visible:
                return True
            return not (file.exists() or is_generated(real) or is_ignored(self.root, real))
        except (ForbiddenPath, OSError):
            return False

    @cached_property
    def fingerprint(self) -> str:
        """Equal only where the visible files are. A small workspace has the same one wherever it lies.

        A large one is not read for this: sizes and times of change stand for the contents.
        """
        stamps = self.listing.visible
        is_small = len(stamps) <= _HASHED_FILES and sum(size for size, _ in stamps.values()) <= _HASHED_BYTES
        read = self.paths if is_small else sorted(self.buffers.keys() & self.paths)
        digest = hashlib.sha256()
        if not is_small:
            digest.update(encode("\0".join(self.paths)))
            digest.update(array("q", chain.from_iterable(stamps.get(path, ()) for path in self.paths)))
        for path in read:
            data = encode(self.peek(path))
            digest.update(b"%s\0%d\0%s" % (encode(path), len(data), data))
        return digest.hexdigest()

    @cached_property
    def redact(self) -> Redactor:
        """Masks the workspace's secrets, ignored or not, and this process's."""
        values: list[str] = []
        for path in (*self.listing.secret_files, *self.listing.templates):
            with suppress(OSError), (self.root / path).open("rb") as file:
                data = file.read(LARGEST_FILE)
                text = data.decode("utf-16", "replace") if data.startswith(b"\xff\xfe") else decode(data)
                values += secret_values(text.removeprefix("\ufeff"), template=path in self.listing.templates)
        for path in filter(is_secret_file, self.buffers):
            values += secret_values(self.buffers[path])
        return Redactor(values)

    def peek(self, path: str) -> str:
        """The text of one of `paths`, without remembering it. Empty if it is gone."""
        return (self.read(path) or "") if path in self._seen or path in self.buffers else self.on_disk(path)

    def on_disk(self, path: str) -> str:
        """The present, saved text of one of `paths`. Empty if it is gone."""
        try:
            with open(f"{self.root}/{path}", "rb") as file:  # noqa: PTH123  # A Path for each file slows indexing.
                return decode(file.read())
        except OSError:
            return ""

    def _first_read(self, path: str) -> str | None:
        file = self.locate(path)
        if path in self.buffers:
            return self.buffers[path]
        try:
            if not file.is_file():
                return None
            if file.stat().st_size > _LARGEST_READ:
                raise ForbiddenPath(f"{path} is over {_LARGEST_READ // 1_000_000} MB, too large to read or change.")
            return decode(file.read_bytes())
        except OSError as error:
            raise ForbiddenPath(f"{path} cannot be read: {error.strerror}.") from error

    def _is_linked_secret(self, file: Path) -> bool:
        try:
            status = file.stat()
        except OSError:
            return False
        return bool(status.st_ino) and (status.st_dev, status.st_ino) in self.listing.secret_inodes
