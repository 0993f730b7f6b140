"""Finds the same task, or the nearest one, among past runs."""

import math
import re
from collections import Counter
from pathlib import Path

from cosaving.events import Reference
from cosaving.memory.database import marks
from cosaving.memory.store import Store, storable
from cosaving.run import Run
from cosaving.shortcuts.mining import PHASED_POLICIES

SIMILAR = 0.35
_QUERY_WORDS, _MOST_WORDS, _SHORTLIST = 10, 60, 5
_COMMON = frozenset(
    "a an and are as at be by for from has if in is it its of on or that the this to when which with write".split()  # noqa: SIM905
)


def same_task(store: Store, key: str) -> Run | None:
    rows = store.execute(
        "SELECT id FROM runs WHERE key = ? AND status IN ('passed', 'unverified') AND NOT disowned "
        "ORDER BY number DESC LIMIT 1",
        key,
    )
    return store.load(rows[0]["id"]) if rows else None


def similar_task(store: Store, requirement: str, scope: str, key: str = "") -> Reference | None:
    """BM25 makes a shortlist. Its scores have no scale, so the words' cosine decides what is near enough."""
    words = _words(requirement)
    wanted = [word for word, _ in words.most_common(_MOST_WORDS)]
    spread = dict(map(tuple, store.execute(f"SELECT term, doc FROM words WHERE term IN ({marks(wanted)})", *wanted)))
    rarest = sorted(spread, key=spread.__getitem__)[:_QUERY_WORDS]
    if not rarest:
        return None
    rows = store.execute(
        "SELECT id, runs.requirement FROM requirements JOIN runs ON number = requirements.rowid "
        "WHERE requirements MATCH ? AND exemplary AND scope = ? AND key != ? "
        f"AND policy NOT IN ({marks(PHASED_POLICIES)}) ORDER BY rank LIMIT ?",
        *(" OR ".join(f'"{word}"' for word in rarest), storable(scope), key, *PHASED_POLICIES, _SHORTLIST),
    )
    similarity, run = max(((_cosine(words, _words(row["requirement"])), row["id"]) for row in rows), default=(0, ""))
    return reference_to(store.load(run), similarity) if similarity >= SIMILAR else None


def phased_runs(store: Store, root: Path, most: int = 2000) -> dict[str, str]:
    """The requirement of each run that the `paper` policy can take as its reference."""
    rows = store.execute(
        "SELECT id, requirement FROM runs WHERE exemplary AND scope IN ('', ?) "
        f"AND policy IN ({marks(PHASED_POLICIES)}) ORDER BY number DESC LIMIT ?",
        *(storable(str(root)), *PHASED_POLICIES, most),
    )
    return {row["id"]: row["requirement"] for row in rows}


def reference_to(run: Run, similarity: float) -> Reference:
    return Reference(run=run.id, requirement=run.request.requirement, similarity=similarity, path=tuple(run.path))


def _words(text: str) -> Counter[str]:
    return Counter(word for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if word not in _COMMON)


def _cosine(a: Counter[str], b: Counter[str]) -> float:
    return len(a.keys() & b.keys()) / math.sqrt(len(a) * len(b)) if a and b else 0.0
