"""The one place where the user's files are written: all or nothing, merged with their own edits, and undoable."""

import stat
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from cosaving.data import Changes, Data
from cosaving.errors import CosavingError
from cosaving.workspace.diff import merge
from cosaving.workspace.journal import Write, commit, locked, recover, remove_empty, stamp_of
from cosaving.workspace.snapshot import Workspace, encode
from cosaving.workspace.symbols import split_lines

__all__ = ["Applied", "Conflict", "apply", "recover", "undo"]


class Conflict(CosavingError):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            f"Nothing was written, because later edits conflict with this change in {', '.join(paths)}. "
            "Take those edits back, or make the change again on the files as they are now."
        )
        self.paths = paths


class Applied(Data):
    before: dict[str, str | None]
    """What really was there, for each path that was written."""
    after: dict[str, str | None]
    modes: dict[str, int] = Field(default_factory=dict)
    """Those of the files that were deleted or renamed."""
    folders: tuple[str, ...] = ()
    """Those that were made."""


def apply(
    root: Path,
    before: Changes,
    after: Changes,
    journal: Path,
    buffers: Mapping[str, str] | None = None,
    receipt: str | None = None,
) -> Applied:
    """Carries the step from `before` to `after` over to the files as they are now, or as `buffers` has them."""
    return _write(Workspace(root, buffers), before, after, journal, {}, receipt)


def undo(
    root: Path, applied: Applied, journal: Path, buffers: Mapping[str, str] | None = None, receipt: str | None = None
) -> Applied:
    """Takes back just what was applied. Later work is kept, or reported as a conflict."""
    workspace = Workspace(root, buffers)
    undone = _write(workspace, applied.after, applied.before, journal, applied.modes, receipt)
    remove_empty([workspace.root / folder for folder in applied.folders])
    return undone


def _write(
    workspace: Workspace, before: Changes, after: Changes, journal: Path, modes: Mapping[str, int], receipt: str | None
) -> Applied:
    try:
        with locked(journal):
            files = {path: workspace.locate(path) for path in after if after[path] != before.get(path)}
            _refuse_aliases(files)
            stamps = {path: stamp_of(file) for path, file in files.items()}
            new = _merge_all(workspace, files, before, after)
            old = {path: workspace.read(path) for path in new}
            deleted = {p: stat.S_IMODE(files[p].stat().st_mode) for p in new if new[p] is None and files[p].exists()}
            modes = {**{p: deleted[origin] for p, origin in _renames(old, new).items() if origin in deleted}, **modes}
            folders = sorted({f for p in new if new[p] is not None for f in files[p].parents if not f.exists()})
            writes = [
                Write(files[path], None if text is None else encode(text), modes.get(path), stamps[path])
                for path, text in new.items()
                if text is not None or path in deleted
            ]
            made = tuple(f.relative_to(workspace.root).as_posix() for f in folders if f.is_relative_to(workspace.root))
            applied = Applied(before=old, after=new, modes=deleted, folders=made)
            commit(journal, writes, folders, receipt, applied.model_dump())
    except OSError as error:
        raise CosavingError(
            f"The change was not written: {error}. Free some space or mend the permissions, then try again."
        ) from error
    return applied


def _refuse_aliases(files: Mapping[str, Path]) -> None:
    """Through a link, or on a disk that ignores case, one write would undo the other."""
    names: dict[str, str] = {}
    for path, file in files.items():
        other = names.setdefault(str(file).casefold(), path)
        if other != path:
            raise CosavingError(f"{other} and {path} may be the same file, so nothing was written. Change one of them.")


def _merge_all(
    workspace: Workspace, files: Mapping[str, Path], before: Changes, after: Changes
) -> dict[str, str | None]:
    """The texts to write, without those that are there already."""
    merged, conflicts = {}, []
    for path, file in files.items():
        base, ours, current = before.get(path), after[path], workspace.read(path)
        if current == ours:
            continue
        if _is_blocked(file) or (ours is None and (workspace.root / path).is_symlink()):
            conflicts.append(path)
        elif current == base:
            merged[path] = ours
        elif base is None or ours is None or current is None or (text := merge(base, ours, current)) is None:
            conflicts.append(path)
        elif text != current:
            merged[path] = text
    if conflicts:
        raise Conflict(sorted(conflicts))
    return merged


def _is_blocked(file: Path) -> bool:
    """A folder has taken the file's place, or a file that of its folder."""
    nearest = next(place for place in (file, *file.parents) if place.exists())
    return not (file.is_file() if nearest == file else nearest.is_dir())


def _renames(old: Changes, new: Changes) -> dict[str, str]:
    """For each new file that is mostly a deleted one, that file's path."""
    gone = {path: text for path, text in old.items() if text is not None and new[path] is None}
    same = {text: path for path, text in gone.items()}
    lines = {path: set(split_lines(text)) for path, text in gone.items()}
    renames = {}
    for path, text in new.items():
        if text is None or old[path] is not None or not gone:
            continue
        kept = set(split_lines(text))
        origin = same.get(text) or max(gone, key=lambda candidate: len(kept & lines[candidate]))
        if 2 * len(kept & lines[origin]) >= len(lines[origin]):
            renames[path] = origin
    return renames
