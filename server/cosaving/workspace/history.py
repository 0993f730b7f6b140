"""What git's log says about files: which change often, together, or for reasons like the present one."""

import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping
from math import log
from pathlib import Path
from typing import NamedTuple

from cosaving.workspace.ignore import repository_root
from cosaving.workspace.snapshot import decode
from cosaving.workspace.words import Query, terms

_COMMITS = 400
_LARGEST_COMMIT = 20
_SECONDS = 1.0
# A repository's own config can name programs to run: to check signatures, watch files, compare them or fetch them.
_LOG = (
    *("--no-pager", "-c", "core.fsmonitor=false", "log", "--no-show-signature", "--no-ext-diff", "--no-textconv"),
    *("--no-merges", "--no-renames", "--no-color", "--ignore-submodules", "--relative", "--name-only", "-z"),
    *("--format=%x01%s", f"--max-count={_COMMITS}"),
)
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


class Commit(NamedTuple):
    subject: str
    paths: list[str]


class History:
    """The latest commits, newest first. Empty without git."""

    def __init__(self, root: Path) -> None:
        entries = (entry.split("\0") for entry in decode(_log(root)).split("\1")[1:])
        commits = (Commit(subject, [path.lstrip("\n") for path in paths if path]) for subject, *paths in entries)
        self.commits = [commit for commit in commits if 0 < len(commit.paths) <= _LARGEST_COMMIT]

    def activity(self, half_life: float) -> dict[str, float]:
        """Each file's share of the changes, with those `half_life` commits ago counting half."""
        return self._shares([0.5 ** (age / half_life) for age in range(len(self.commits))])

    def like(self, query: Query) -> dict[str, float]:
        """Each file's share of the commits whose subjects resemble the query."""
        shared = [query.weights.keys() & terms(commit.subject) for commit in self.commits]
        counts = Counter(term for found in shared for term in found)
        rarity = {term: query.weights[term] * log(1 + len(shared) / count) for term, count in counts.items()}
        return self._shares([sum(rarity[term] for term in found) ** 3 for found in shared])

    def companions(self, seeds: Mapping[str, float]) -> dict[str, float]:
        """How likely each file is to change, given that the weighted seeds do."""
        counts = Counter(path for commit in self.commits for path in commit.paths)
        chances: dict[str, float] = {}
        for commit in self.commits:
            for seed in seeds.keys() & commit.paths:
                for path in commit.paths:
                    if path != seed:
                        chances[path] = chances.get(path, 0) + seeds[seed] / (counts[seed] + 2)
        return chances

    def _shares(self, weights: list[float]) -> dict[str, float]:
        total = sum(weights) or 1
        shares: dict[str, float] = {}
        for commit, weight in zip(self.commits, weights, strict=True):
            for path in commit.paths:
                shares[path] = shares.get(path, 0) + weight / total
        return shares


def _log(root: Path) -> bytes:
    git = shutil.which("git")
    if not git or not repository_root(root) or Path(git).resolve().is_relative_to(root):
        return b""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _OFFLINE
    try:
        return subprocess.run(
            [git, *_LOG], cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        ).stdout
    except subprocess.TimeoutExpired as late:
        return late.stdout or b""
    except OSError:
        return b""
