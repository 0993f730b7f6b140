"""What is to be reviewed."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cosaving.errors import UsageError
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import is_code


class Target(NamedTuple):
    path: str
    rows: frozenset[int] | None = None
    """The rows that the reviewer reads, or None for all."""
    is_selection: bool = False
    """Whether the free checks, too, speak only of those rows."""


def path_in(root: Path, file: Path) -> str | None:
    """As the workspace names it, after links are resolved. None if it lies outside."""
    real = file.resolve()
    return real.relative_to(root).as_posix() if real.is_relative_to(root) else None


def targets_at(workspace: Workspace, places: Iterable[Path]) -> list[Target]:
    """The files named, and the code in the folders named."""
    paths: list[str] = []
    for place in places:
        if (path := path_in(workspace.root, place)) is None:
            raise UsageError(f"{place} is outside {workspace.root}. Review it from its own project's folder.")
        if place.is_dir():
            prefix = "" if path == "." else f"{path}/"
            paths += [each for each in workspace.paths if each.startswith(prefix) and is_code(each)]
        elif place.is_file() or path in workspace.buffers:
            paths.append(path)
        else:
            raise UsageError(f"There is no file or folder {place}. Check the path.")
    return [Target(path) for path in dict.fromkeys(paths)]
