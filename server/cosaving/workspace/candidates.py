"""Picks the files worth parsing for a requirement."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log1p, sqrt
from pathlib import Path, PurePosixPath
from posixpath import splitext

from cosaving.data import Changes
from cosaving.workspace.focus import Focus
from cosaving.workspace.history import History
from cosaving.workspace.listing import is_machine_written
from cosaving.workspace.snapshot import ForbiddenPath, Workspace
from cosaving.workspace.source import Source
from cosaving.workspace.symbols import language
from cosaving.workspace.words import Query, terms

Signals = dict[str, float]

_WEIGHTS = {
    "file_words": 4.8,
    "file_name": 1.6,
    "named_file": 6.0,
    "open_file": 3.0,
    "familiar": 1.5,
    "changed_in_run": 4.0,
    "active": 0.5,
    "recent": 1.2,
    "like_commits": 2.7,
    "test": -4.0,
    "aside": -3.0,
    "prose": -5.0,
    "settings": -3.0,
}
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|fixtures)/|(^|/)(test_|conftest)|[._-](test|spec)s?[.-]|Tests?\.java$"
)
_ASIDE = re.compile(
    r"(^|/)(_?examples?|samples?|demos?|docs?|bench\w*|vendor\w*|third_party|dist|\.\w+)/|^build/|\.d\.[cm]?ts$"
)
_PROSE = re.compile(r"\.(md|mdx|rst|txt|adoc|po|pot|csv|tsv|ipynb)$|(^|/)[A-Z_-]+$")
_SETTINGS = re.compile(r"\.(jsonl?|ya?ml|toml|ini|cfg|xml|in|properties|mod)$|(^|/)\.[^/]*$")
_ASKS_FOR = {
    "test": re.compile(r"\b(add|write|fix|update|more|missing)\W+(\w+\W+){0,2}tests?\b", re.IGNORECASE),
    "prose": re.compile(r"\b(readme|changelog|documentation)\b", re.IGNORECASE),
}
_EXPORT_FILES = ("__init__.py", "index.js", "index.mjs", "index.ts", "index.tsx", "lib.rs", "mod.rs")
_UNMATCHED_FILES = 100
_MOST_FILES, _FEWEST_FILES = 30, 4
_PARSED_BYTES, _PARSED_BYTES_IF_LARGE, _LARGE = 600_000, 120_000, 2_000


@dataclass(frozen=True)
class Candidate:
    source: Source
    signals: Signals


def weigh(signals: Signals, weights: Mapping[str, float]) -> float:
    return sum(weights[name] * value for name, value in signals.items())


_parsed = lru_cache(maxsize=48)(Source)


def shown_paths(workspace: Workspace, changes: Changes) -> list[str]:
    """The files that a model may see, once the changes are made."""
    kept = [path for path in workspace.paths if path not in changes]
    return kept + [path for path, text in changes.items() if text is not None and workspace.may_show(path)]


def matches(workspace: Workspace, cache: Path, query: Query) -> dict[str, float]:
    if not workspace.listing.visible:  # Building from nothing does not wait for numpy to load.
        return {}
    from cosaving.workspace.index import search

    return search(workspace, cache, query)


def file_signals(
    workspace: Workspace,
    query: Query,
    history: History,
    cache: Path,
    focus: Focus | None,
    familiar: Sequence[str],
    changes: Changes,
) -> dict[str, Signals]:
    paths = shown_paths(workspace, changes)
    hits = matches(workspace, cache, query)
    best = max((score for path, score in hits.items() if not any(_role(path).values())), default=0) or 1
    evidence: dict[str, Mapping[str, float]] = {
        "file_words": {path: min(score / best, 1.2) for path, score in hits.items()},
        "named_file": _named(query, paths),
        "open_file": {focus.path: 1} if focus else {},
        "familiar": dict.fromkeys(familiar, 1 / sqrt(len(familiar) or 1)),
        "changed_in_run": dict.fromkeys(changes, 1 / sqrt(len(changes) or 1)),
        "active": {path: log1p(100 * share) / 3 for path, share in history.activity(200).items()},
        "recent": {path: sqrt(share) for path, share in history.activity(4).items()},
        "like_commits": {path: sqrt(share) for path, share in history.like(query).items()},
    }
    excused = {role for role, asks in _ASKS_FOR.items() if asks.search(query.text)}
    # An unsaved text is not in the index, so it is taken to match fairly well.
    evidence["file_words"] = {path: 0.6 for path in workspace.buffers if path not in hits} | dict(
        evidence["file_words"]
    )
    known = {path for values in evidence.values() for path in values}.union(paths[:_UNMATCHED_FILES])
    scored: dict[str, Signals] = {}
    for path in filter(known.__contains__, paths):
        signals = {name: values[path] for name, values in evidence.items() if path in values}
        words = set(terms(splitext(path)[0].rpartition("/")[2]))
        signals["file_name"] = len(words & query.weights.keys()) / len(words) if words else 0
        pointed_at = signals.get("named_file", 0) >= 1 or "open_file" in signals
        roles = {role: value * (0.5 if role in excused else 1) for role, value in _role(path).items()}
        scored[path] = signals | ({role: value / 4 for role, value in roles.items()} if pointed_at else roles)
    return scored


def candidates(workspace: Workspace, scored: Mapping[str, Signals], changes: Changes) -> list[Candidate]:
    """The best files, as many as there is time to parse."""
    chosen: list[Candidate] = []
    room = _PARSED_BYTES if len(workspace.paths) < _LARGE else _PARSED_BYTES_IF_LARGE
    for path in sorted(scored, key=lambda path: -weigh(scored[path], _WEIGHTS))[:_MOST_FILES]:
        if room <= 0 and len(chosen) >= _FEWEST_FILES:
            break
        if source := load(workspace, path, changes):
            chosen.append(Candidate(source, scored[path]))
            room -= len(source.text)
    folders = {folder for file in chosen[:2] for folder in PurePosixPath(file.source.path).parents}
    exporters = {str(folder / name) for folder in folders for name in _EXPORT_FILES}
    for path in sorted(exporters.intersection([*workspace.paths, *changes]) - {file.source.path for file in chosen}):
        if source := load(workspace, path, changes):
            chosen.append(Candidate(source, scored.get(path) or _role(path)))
    return chosen


def load(workspace: Workspace, path: str, changes: Changes) -> Source | None:
    """A file as a model may see it, or None if it may not."""
    try:
        text = workspace.read(path, changes) if workspace.may_show(path) else None
        if text is None or is_machine_written(workspace.read(path) or ""):
            return None
    except ForbiddenPath:
        return None
    return _parsed(path, text)


def is_export_file(path: str) -> bool:
    return path.rpartition("/")[2] in _EXPORT_FILES


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def _role(path: str) -> Signals:
    is_text = language(path) is None
    return {
        "test": float(is_test(path)),
        "aside": float(_ASIDE.search(path) is not None),
        "prose": float(is_text and _PROSE.search(path) is not None),
        "settings": float(is_text and _SETTINGS.search(path) is not None),
    }


def _named(query: Query, paths: Sequence[str]) -> dict[str, float]:
    """Files that the requirement names by the end of their path, or as a dotted module."""
    written = {word.strip(".").lstrip("/") for word in re.findall(r"[\w./-]+", query.text.replace("\\", "/"))}
    endings = {word for word in written if "." in word or "/" in word or (word[:1].isupper() and len(word) > 5)}
    endings |= {name.replace(".", "/") + ".py" for name in query.names if "." in name}
    names = {ending.rpartition("/")[2] for ending in endings}
    near = [path for path in paths if path.rpartition("/")[2] in names]
    found: dict[str, float] = {}
    for ending in sorted(endings):
        meant = [ending] if ending in near else [path for path in near if path.endswith(f"/{ending}")]
        found |= {path: max(found.get(path, 0), 1 / len(meant)) for path in meant}
    return found
