"""What git's log says about files: which change often, together, or for reasons like the present one."""

import re
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from math import log
from pathlib import Path
from typing import NamedTuple

from cosaving.workspace.ignore import repository_root
from cosaving.workspace.programs import run_git
from cosaving.workspace.snapshot import decode
from cosaving.workspace.words import Query, terms

_COMMIT_NAME = re.compile("[0-9a-f]{40,64}")
_COMMITS = 400
_LARGEST_COMMIT = 20
_SECONDS = 1.0
_LATEST, _LIKEST = 12, 8
# A repository's own config can name programs to run: to check signatures, watch files, compare them or fetch them.
_LOG = (
    *("--literal-pathspecs", "-c", "log.showRoot=false", "log"),
    *("--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-merges", "--no-renames", "--no-color"),
    *("--ignore-submodules", "--no-follow", "--relative"),
)


class Commit(NamedTuple):
    name: str
    subject: str
    paths: list[str]


class History:
    """The latest commits, newest first. Empty without git."""

    def __init__(self, root: Path) -> None:
        self._root = root
        head = _log(root, "--format=%H", "--max-count=1").strip()
        self.commits = _commits(root, head) if _COMMIT_NAME.fullmatch(head) else []

    def activity(self, half_life: float) -> dict[str, float]:
        """Each file's share of the changes, with those `half_life` commits ago counting half."""
        return self._shares([0.5 ** (age / half_life) for age in range(len(self.commits))])

    def like(self, query: Query) -> dict[str, float]:
        """Each file's share of the commits whose subjects resemble the query."""
        return self._shares(self._likeness(query))

    def lines_added(self, query: Query, paths: Collection[str]) -> Iterator[tuple[float, float, set[str]]]:
        """For the latest and the likest commits to these files: how recent, how alike, and the lines they added."""
        likeness = self._likeness(query)
        ages = [age for age, commit in enumerate(self.commits) if any(path in paths for path in commit.paths)]
        likest = sorted((age for age in ages if likeness[age]), key=lambda age: -likeness[age])[:_LIKEST]
        chosen = {self.commits[age].name: age for age in (*ages[:_LATEST], *likest)}
        patches = _log(self._root, "--no-walk", "-U0", "--format=%x01%H", *chosen, "--", *paths) if chosen else ""
        for name, *lines in (patch.split("\n") for patch in patches.split("\1")):
            if name in chosen:
                added = {line[1:].strip() for line in lines if line.startswith("+")}
                yield 0.5 ** (chosen[name] / 6), likeness[chosen[name]] / (sum(likeness) or 1), added

    def _likeness(self, query: Query) -> list[float]:
        shared = [query.weights.keys() & terms(commit.subject) for commit in self.commits]
        counts = Counter(term for found in shared for term in found)
        rarity = {term: query.weights[term] * log(1 + len(shared) / count) for term, count in counts.items()}
        return [sum(rarity[term] for term in sorted(found)) ** 3 for found in shared]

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


@lru_cache(maxsize=4)
def _commits(root: Path, head: str) -> list[Commit]:
    listed = _log(root, "--name-only", "-z", "--format=%x01%H %s", f"--max-count={_COMMITS}", head, "--")
    commits = []
    for title, *paths in (entry.rstrip("\0").split("\0") for entry in listed.split("\1")):
        name, _, subject = title.partition(" ")
        if 0 < len(paths) <= _LARGEST_COMMIT and _COMMIT_NAME.fullmatch(name):
            commits.append(Commit(name, subject, [path.lstrip("\n") for path in paths]))
    return commits


def _log(root: Path, *options: str) -> str:
    try:
        done = run_git(root, *_LOG, *options, seconds=_SECONDS) if repository_root(root) else None
    except subprocess.TimeoutExpired as late:
        return decode(late.stdout or b"")
    except OSError:
        return ""
    return decode(done.stdout) if done else ""
