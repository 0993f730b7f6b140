"""Which files a workspace has, found without entering ignored folders."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cosaving.errors import UsageError
from cosaving.secrets import is_secret_file, is_template
from cosaving.workspace.ignore import Rules, inherited_rules
from cosaving.workspace.symbols import language

LARGEST_FILE = 1_000_000
MOST_FILES = 200_000

_TOOL_FOLDER = re.compile(
    r"\.(git|hg|svn|venv|tox|nox|gradle|next|nuxt|svelte-kit|terraform|hypothesis|eggs|(\w+[_-])?cache)"
    r"|node_modules|bower_components|__pycache__|site-packages|.*\.(egg|dist)-info",
    re.IGNORECASE,
)
_TOOL_MARKERS = frozenset(("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"))
_KEY_FOLDER = re.compile(r"\.?(secrets?|keys|certs?|credentials|config|instance|envs?|ssh|aws)", re.IGNORECASE)
_GENERATED = re.compile(
    r"([.-]min\.(js|css)|\.(bundle|chunk)\.js|\.(js|css|ts)\.map|\.lock|-lock\.(json|yaml)|\.pb(\.gw)?\.go"
    r"|_pb2(_grpc)?\.pyi?|[._]generated\.\w+|\.snap|\.log|^go\.sum|^PKG-INFO|^\.DS_Store|^\.git)$"
)
_BINARY = re.compile(
    r"\.(png|jpe?g|gif|webp|ico|bmp|svg|pdf|zip|gz|bz2|xz|zst|tar|jar|whl|class|pyc|so|dll|dylib|exe|o|a|wasm|bin"
    r"|woff2?|ttf|otf|eot|mp[34]|wav|ogg|mov|db|sqlite3?|npy|npz|pkl|parquet|onnx|gguf|safetensors|mo|docx|xlsx)$",
    re.IGNORECASE,
)


class Stamp(NamedTuple):
    size: int
    modified: int


@dataclass
class Listing:
    visible: dict[str, Stamp] = field(default_factory=dict)
    secret_files: list[str] = field(default_factory=list)
    templates: list[str] = field(default_factory=list)
    secret_inodes: set[tuple[int, int]] = field(default_factory=set)
    """What the secret files really are, so that a link to one, or from one, is known too."""


def is_generated(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(_GENERATED.search(name) or _BINARY.search(name))


def list_files(root: Path) -> Listing:
    """Links are not listed: what they lead to is, if it lies in the workspace."""
    listing = Listing()
    inodes: dict[str, tuple[int, int]] = {}
    pending: list[tuple[str, Rules | None]] = [("", inherited_rules(root))]
    while pending:
        prefix, rules = pending.pop()
        entries = _entries(f"{root}/{prefix}")
        if prefix and not _TOOL_MARKERS.isdisjoint(entries):
            continue
        if rules and ".gitignore" in entries:
            rules = rules.plus(root / prefix / ".gitignore")
        for name, entry in entries.items():
            path = prefix + name
            try:
                if entry.is_dir(follow_symlinks=False):
                    if rules is None or _TOOL_FOLDER.fullmatch(name) or _is_junction(entry):
                        continue
                    if not rules.ignores(f"{name}/"):
                        pending.append((f"{path}/", rules.inside(name)))
                    elif _KEY_FOLDER.fullmatch(name):  # Only to learn what to mask, and only one level.
                        pending.append((f"{path}/", None))
                elif is_secret_file(path):
                    if entry.is_file():
                        listing.secret_files.append(path)
                        status = (root / path).stat()
                        listing.secret_inodes.add((status.st_dev, status.st_ino))
                elif rules and entry.is_file(follow_symlinks=False) and not (rules.ignores(name) or is_generated(name)):
                    status = entry.stat()
                    if status.st_size <= LARGEST_FILE and (language(name) or _is_text(entry)):
                        listing.visible[path] = Stamp(status.st_size, status.st_mtime_ns)
                        inodes[path] = (status.st_dev, entry.inode())
            except OSError:  # It went away, or may not be read.
                continue
        if len(listing.visible) > MOST_FILES:
            raise UsageError(f"{root} has over {MOST_FILES:,} files. Open a smaller folder, or extend .gitignore.")
    for path, inode in inodes.items():
        if inode[1] and inode in listing.secret_inodes:
            del listing.visible[path]
    listing.templates = [path for path in listing.visible if is_template(path.rpartition("/")[2])]
    return listing


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return {entry.name: entry for entry in entries}
    return {}


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows has links to folders that do not count as symbolic, and can form loops."""
    return os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == 0xA0000003


def _is_text(entry: os.DirEntry[str]) -> bool:
    with Path(entry).open("rb", buffering=0) as file:
        return b"\0" not in file.read(1024)
