"""Writes several files as one step, which a failure or a kill leaves done or not done.

A record of the step goes to the journal first. New texts and copies of the old files are then laid beside their
targets and swapped in by renaming, so that going back needs no free space. Renaming the record marks the step done.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cosaving.errors import CosavingError

_LOCK_SECONDS = 60


class Write(NamedTuple):
    file: Path
    data: bytes | None
    """None deletes the file."""
    mode: int | None
    """For a file that does not exist yet."""
    stamp: tuple[int, int] | None
    """From before the file was read."""


def stamp_of(file: Path) -> tuple[int, int] | None:
    status = file.stat() if file.is_file() else None
    return status and (status.st_mtime_ns, status.st_size)


class _Swap(NamedTuple):
    file: Path
    existed: bool
    digest: str | None
    new: Path
    old: Path


@contextmanager
def locked(journal: Path) -> Iterator[None]:
    """Keeps other processes out, and first takes back what a killed one left half done."""
    from filelock import FileLock, Timeout

    journal.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(journal / "lock", timeout=_LOCK_SECONDS):
            for record in _records(journal):
                _settle(record)
            yield
    except Timeout:
        raise CosavingError("Another Co-Saving process is still writing files. Try again once it ends.") from None


def recover(journal: Path) -> None:
    """After a kill in the middle of writing, brings back the old state, or tidies up after the new."""
    try:
        if _records(journal):
            with locked(journal):
                pass
    except OSError as error:
        raise CosavingError(
            f"A change that was interrupted cannot be taken back: {error}. "
            f"Mend that, or delete {journal} to keep the files as they are."
        ) from error


def commit(
    journal: Path, writes: Sequence[Write], new_folders: Sequence[Path], receipt: str | None = None, note: object = None
) -> None:
    """To be called while `locked`. `new_folders` are made first, in the order given.

    If the step is done, and only then, its record stays in the journal under the name `receipt`, with the `note`.
    """
    record = journal / f"{uuid.uuid4().hex[:12]}.draft"
    files = [(str(write.file), write.file.exists(), _digest(write.data)) for write in writes]
    swaps = _swaps(record, files)
    try:
        step = {"files": files, "folders": list(map(str, new_folders)), "receipt": receipt, "note": receipt and note}
        _create(record, json.dumps(step).encode())
        record = record.replace(record.with_suffix(".begun"))
        _sync_folder(journal)
        for folder in new_folders:
            folder.mkdir()
        for write, swap in zip(writes, swaps, strict=True):
            _stage(write, swap)
        for write, swap in zip(writes, swaps, strict=True):
            if stamp_of(write.file) != write.stamp:
                raise CosavingError(f"{write.file.name} was saved just now, so nothing was written. Try again.")
            if swap.digest:
                swap.new.replace(swap.file)
            else:
                swap.file.replace(swap.old)
        for folder in {swap.file.parent for swap in swaps}:
            _sync_folder(folder)
        record = record.replace(record.with_suffix(".done"))
    except BaseException:
        for left in _records(journal):
            _settle(left)
        raise
    with suppress(OSError):  # The files are written, and the next process can do the tidying.
        _sync_folder(journal)
        _settle(record)


def _records(journal: Path) -> list[Path]:
    return [file for file in journal.glob("*.*") if file.suffix in (".draft", ".begun", ".done")]


def _swaps(record: Path, files: Sequence[tuple[str, bool, str | None]]) -> list[_Swap]:
    swaps = []
    for number, (file, existed, digest) in enumerate(files):
        new = Path(file).with_name(f".cosaving-{record.stem}-{number}.new")
        swaps.append(_Swap(Path(file), existed, digest, new, new.with_suffix(".old")))
    return swaps


def _stage(write: Write, swap: _Swap) -> None:
    if write.data is None:
        return
    if not swap.existed:
        _create(swap.new, write.data, write.mode)
        return
    status = write.file.stat()
    for copy, data in ((swap.old, write.file.read_bytes()), (swap.new, write.data)):
        _create(copy, data, status.st_mode)
        if hasattr(os, "chown"):
            with suppress(PermissionError):  # Only root may give a file away.
                os.chown(copy, status.st_uid, status.st_gid)
        shutil.copystat(write.file, copy)
    os.utime(swap.new)


def _create(file: Path, data: bytes, mode: int | None = None) -> None:
    with file.open("xb") as stream:
        if mode is not None:
            file.chmod(mode)  # Before the text, so that a private file is never readable by others.
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def _settle(record: Path) -> None:
    """Removes all traces of a step, and takes it back unless it is done. It can be killed and run again."""
    if record.suffix != ".draft":
        step = json.loads(record.read_bytes())
        for swap in _swaps(record, step["files"]):
            if record.suffix == ".begun":
                _take_back(swap)
            _remove(swap.new)
            _remove(swap.old)
        if record.suffix == ".begun":
            remove_empty([Path(folder) for folder in step["folders"]])
        elif step.get("receipt"):
            record.replace(record.with_name(step["receipt"]))
            return
    record.unlink()


def _take_back(swap: _Swap) -> None:
    """A file that holds anything but what we wrote was not swapped yet, or holds later work, and stays."""
    if _digest(swap.file.read_bytes() if swap.file.is_file() else None) != swap.digest or swap.new.exists():
        return
    if swap.old.exists():
        swap.old.replace(swap.file)
    elif not swap.existed:
        _remove(swap.file)


def _remove(file: Path) -> None:
    if file.exists():
        if os.name == "nt":  # Windows does not delete a read-only file.
            file.chmod(0o600)
        file.unlink()


def remove_empty(folders: Sequence[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()
