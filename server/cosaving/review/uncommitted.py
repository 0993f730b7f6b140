"""The changes since the last commit.

`git diff` and `git status` run the filters that a repository's config names, so git only lists and prints objects,
and the files are compared here.
"""

import hashlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from cosaving.errors import CosavingError, UsageError
from cosaving.review.targets import Target
from cosaving.workspace.diff import LineMatcher
from cosaving.workspace.ignore import repository_root
from cosaving.workspace.programs import run_git
from cosaving.workspace.snapshot import Workspace, decode, encode
from cosaving.workspace.symbols import is_code, split_lines, symbols

_SECONDS = 30
_CONTEXT, _LONGEST_FUNCTION = 6, 80


def uncommitted(workspace: Workspace) -> list[Target]:
    """The code that is new or differs from the last commit, staged, unstaged or unsaved."""
    root = workspace.root
    if not repository_root(root):
        raise UsageError(f"{root} is not in a git repository, so it has no uncommitted changes. Name files to review.")
    listed = {*decode(_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")}
    committed = _committed(root)
    names, is_sha1 = set(committed.values()), all(len(name) == 40 for name in committed.values())
    changed = {}
    for path in workspace.paths:
        if is_code(path) and (path in listed or not (root / path).exists()):
            data = encode(workspace.peek(path))
            name = hashlib.new("sha1" if is_sha1 else "sha256", b"blob %d\0%s" % (len(data), data)).hexdigest()
            if name != committed[path] if path in committed else name not in names:  # A moved file is not new.
                changed[path] = committed.get(path)
    old = _blobs(root, [name for name in changed.values() if name])
    targets = (
        _target(path, old[name], workspace.peek(path)) if name else Target(path) for path, name in changed.items()
    )
    return [target for target in targets if target.rows != frozenset()]


def _target(path: str, old: str, new: str) -> Target:
    """The changed rows with their functions. Line ends do not count, since git may convert them."""
    if "\0" in old or old.startswith("version https://git-lfs"):  # Git keeps it in another form, encrypted perhaps.
        return Target(path, frozenset())
    before, after = ([line.rstrip() for line in split_lines(text.removeprefix("\ufeff"))] for text in (old, new))
    hunks = [(j1, j2) for tag, _, _, j1, j2 in LineMatcher(None, before, after).get_opcodes() if tag != "equal"]
    functions = {
        row: range(each.start, each.end)
        for each in (symbols(path, new) if hunks else ())
        if each.kind == "function" and each.end - each.start <= _LONGEST_FUNCTION
        for row in range(each.start, each.end)
    }
    rows: set[int] = set()
    for start, end in hunks:
        for row in range(start, end) or [max(start - 1, 0)]:
            is_blank = start < end and not after[row]
            rows.update(functions.get(row) or (() if is_blank else range(row - _CONTEXT, row + _CONTEXT + 1)))
    return Target(path, frozenset(rows.intersection(range(len(after)))))


def _committed(root: Path) -> dict[str, str]:
    """Each path's object in the last commit."""
    if not _git(root, "rev-parse", "--verify", "--quiet", "HEAD", may_fail=True):
        return {}
    entries = (entry.partition("\t") for entry in decode(_git(root, "ls-tree", "-r", "-z", "HEAD")).split("\0"))
    return {path: facts.split()[2] for facts, _, path in entries if " blob " in facts}


def _blobs(root: Path, names: list[str]) -> dict[str, str]:
    def texts(output: bytes) -> Iterator[str]:
        at = 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            at = start + int(size) + 1 if size.isdigit() else start
            yield decode(output[start : at - 1])

    output = _git(root, "cat-file", "--batch", given="".join(f"{name}\n" for name in names)) if names else b""
    return dict(zip(names, texts(output), strict=True))


def _git(root: Path, *arguments: str, given: str = "", may_fail: bool = False) -> bytes:
    try:
        done = run_git(root, *arguments, seconds=_SECONDS, given=given)
    except subprocess.TimeoutExpired:
        raise CosavingError(f"git did not answer in {_SECONDS} s. Name the files to review.") from None
    if not done:
        raise CosavingError(
            "git is not installed, so the changes cannot be found. Install it, or name files to review."
        )
    if done.returncode and not may_fail:
        cause = decode(done.stderr).strip().partition("\n")[0]
        raise CosavingError(f"git cannot read the repository ({cause}). Mend that, or name the files to review.")
    return done.stdout
