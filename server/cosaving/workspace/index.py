"""An incremental full-text index of a workspace, which picks the few files worth parsing."""

import hashlib
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import chain, compress
from pathlib import Path

from cosaving.workspace.snapshot import Workspace, encode
from cosaving.workspace.words import Query, identifiers, terms, terms_of

_VERSION = 1
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, size INTEGER, modified INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(path, defined, used, tokenize = ascii);
"""
_DEFINERS = frozenset(b"def class function func fn struct enum trait interface type impl void".split())
_GENERATED = re.compile(
    r"^\W*(?:.{0,200}generated.{0,200}do not (?:edit|modify)|@generated)", re.IGNORECASE | re.MULTILINE
)
_MOST_HITS = 300


def is_machine_written(text: str) -> bool:
    """For the generated, minified and binary files that their names do not give away."""
    head = text[:1000]
    is_minified = len(text) > 5000 and len(text) > 500 * (text.count("\n") or text.count("\r"))
    return is_minified or "\0" in head or ("generated" in head.lower() and _GENERATED.search(head) is not None)


def search(workspace: Workspace, cache: Path, query: Query) -> dict[str, float]:
    """The files that best match, with their BM25 scores, once the index is brought up to date."""
    file = cache / f"index-{_VERSION}-{hashlib.sha256(encode(str(workspace.root))).hexdigest()[:16]}.db"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        return _search(file, workspace, query)
    except (sqlite3.OperationalError, OSError):  # Locked, full or read-only.
        return _search(":memory:", workspace, query)
    except sqlite3.DatabaseError:
        file.unlink()
        return _search(file, workspace, query)


def _search(file: Path | str, workspace: Workspace, query: Query) -> dict[str, float]:
    with closing(sqlite3.connect(file, timeout=10)) as database:
        database.executescript(_SCHEMA)
        with database:
            _refresh(database, workspace)
        # FTS5 has no weights for terms, but adds up the scores of repeated ones.
        match = " OR ".join(f'"{term}"' for term, weight in query.weights.items() for _ in range(round(weight)))
        hits = database.execute(
            "SELECT files.path, score FROM (SELECT rowid, -bm25(words, 8, 4, 1) AS score FROM words WHERE words MATCH ?"
            " ORDER BY score DESC LIMIT ?) AS hit JOIN files ON files.id = hit.rowid",
            (match or '""', _MOST_HITS),
        )
        return {path.decode("utf-8", "surrogateescape"): score for path, score in hits}


def _refresh(database: sqlite3.Connection, workspace: Workspace) -> None:
    database.execute("BEGIN IMMEDIATE")
    wanted = {(encode(path), *stamp): path for path, stamp in workspace.listing.visible.items()}
    for row in database.execute("SELECT id, path, size, modified FROM files").fetchall():
        if wanted.pop(row[1:], None) is None:
            database.execute("DELETE FROM files WHERE id = ?", row[:1])
            database.execute("DELETE FROM words WHERE rowid = ?", row[:1])
    for (key, size, modified), path in wanted.items():
        # An unsaved text may be thrown away, so its entry is made to look out of date.
        entry = (key, size, -1 if path in workspace.buffers else modified)
        number = database.execute("INSERT INTO files VALUES (NULL, ?, ?, ?)", entry).lastrowid
        text = workspace.peek(path)
        if not is_machine_written(text):
            used = identifiers(text)
            defined = compress(used[1:], map(_DEFINERS.__contains__, used))
            columns = (number, " ".join(terms(path)), _joined(defined), _joined(used))
            database.execute("INSERT INTO words (rowid, path, defined, used) VALUES (?, ?, ?, ?)", columns)


def _joined(names: Iterable[bytes]) -> str:
    return " ".join(chain.from_iterable(map(terms_of, set(names))))
