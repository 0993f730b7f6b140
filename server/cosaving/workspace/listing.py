"""Which files a workspace has, found without entering ignored folders."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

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
_GENERATED = (
    *(".min.js", "-min.js", ".min.css", ".bundle.js", ".chunk.js", ".js.map", ".css.map", ".ts.map", ".snap", ".log"),
    *(".lock", "-lock.json", "-lock.yaml", "go.sum", "pkg-info", ".ds_store", ".git"),
    *(".pb.go", ".pb.gw.go", "_pb2.py", "_pb2.pyi", "_pb2_grpc.py"),
)
_GENERATED_MARK = re.compile(
    r"^[ \t]*+[#/*<!;-]++(?:.{0,200}generated.{0,200}do not (?:edit|modify)| *@generated)", re.MULTILINE
)
_BINARY = frozenset(
    """png jpg jpeg gif webp ico bmp svg pdf zip gz bz2 xz zst tar jar whl class pyc so dll dylib exe o a wasm bin woff
    woff2 ttf otf eot mp3 mp4 wav ogg mov db sqlite sqlite3 npy npz pkl parquet onnx gguf safetensors mo docx
    xlsx""".split()  # noqa: SIM905
)

Stamp = tuple[int, int]
"""A file's size, and when it last changed."""


@dataclass
class Listing:
    visible: dict[str, Stamp] = field(default_factory=dict)
    secret_files: list[str] = field(default_factory=list)
    templates: list[str] = field(default_factory=list)
    secret_inodes: set[tuple[int, int]] = field(default_factory=set)
    """What the secret files really are, so that a link to one, or from one, is known too."""


def is_generated(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    stem, dot, extension = name.rpartition(".")
    return (
        name.endswith(_GENERATED) or bool(dot and extension in _BINARY) or stem.endswith((".generated", "_generated"))
    )


def is_machine_written(text: str) -> bool:
    """For the generated, minified and binary files that their names do not give away."""
    head = text[:1000].lower()
    is_minified = len(text) > 5000 and len(text) > 500 * (text.count("\n") or text.count("\r"))
    return is_minified or "\0" in head or ("generated" in head and _GENERATED_MARK.search(head) is not None)


def list_files(root: Path) -> Listing:
    """Links are not listed: what they lead to is, if it lies in the workspace."""
    listing = Listing()
    linked: dict[tuple[int, int], list[str]] = {}
    pending: list[tuple[str, Rules | None]] = [("", inherited_rules(root))]
    while pending:
        prefix, rules = pending.pop()
        entries = _entries(f"{root}/{prefix}")
        if prefix and not _TOOL_MARKERS.isdisjoint(entries):
            continue
        if rules and ".gitignore" in entries:
            rules = rules.plus(root / prefix / ".gitignore")
        for (name, entry), kind in zip(entries.items(), _kinds(prefix, tuple(entries), rules), strict=True):
            path = prefix + name
            try:
                if entry.is_dir(follow_symlinks=False):
                    if rules is None or _TOOL_FOLDER.fullmatch(name) or is_junction(entry):
                        continue
                    if not rules.ignores(f"{name}/"):
                        pending.append((f"{path}/", rules.inside(name)))
                    elif _KEY_FOLDER.fullmatch(name):  # Only to learn what to mask, and only one level.
                        pending.append((f"{path}/", None))
                elif kind == "secret" and entry.is_file():
                    listing.secret_files.append(path)
                    status = (root / path).stat()
                    listing.secret_inodes.add((status.st_dev, status.st_ino))
                elif kind in ("code", "other") and entry.is_file(follow_symlinks=False):
                    status = entry.stat()
                    if status.st_size <= LARGEST_FILE and (kind == "code" or _is_text(entry)):
                        listing.visible[path] = (status.st_size, status.st_mtime_ns)
                        if status.st_nlink > 1:
                            linked.setdefault((status.st_dev, status.st_ino), []).append(path)
                        if kind == "other" and is_template(name):
                            listing.templates.append(path)
            except OSError:  # It went away, or may not be read.
                continue
        if len(listing.visible) > MOST_FILES:
            raise UsageError(f"{root} has over {MOST_FILES:,} files. Open a smaller folder, or extend .gitignore.")

    aliases = [path for inode in listing.secret_inodes for path in linked.get(inode, ())]
    targets = ((root / path).resolve() for path in listing.secret_files)
    for path in (*aliases, *(file.relative_to(root).as_posix() for file in targets if file.is_relative_to(root))):
        listing.visible.pop(path, None)
    return listing


@lru_cache(maxsize=20_000)
def _kinds(prefix: str, names: tuple[str, ...], rules: Rules | None) -> list[str]:
    """What the names in a folder would be as files. A running server need not work it out again."""

    def kind(name: str) -> str:
        if is_secret_file(prefix + name):
            return "secret"
        if rules is None or rules.ignores(name) or is_generated(name):
            return "hidden"
        return "code" if language(name) else "other"

    return list(map(kind, names))


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return {entry.name: entry for entry in entries}
    return {}


def is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows has links to folders that do not count as symbolic, and can form loops."""
    return os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == 0xA0000003


def _is_text(entry: os.DirEntry[str]) -> bool:
    with Path(entry).open("rb", buffering=0) as file:
        return b"\0" not in file.read(1024)
