"""The SQLite file: its schema, its versions, and its errors in plain words."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from cosaving.errors import CosavingError

# Each entry takes the store from one version to the next. Released entries never change.
MIGRATIONS = [
    """
    CREATE TABLE events (run TEXT NOT NULL, number INTEGER NOT NULL, event TEXT NOT NULL, PRIMARY KEY (run, number));
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, started REAL, root TEXT, scope TEXT,
        model TEXT, policy TEXT, purpose TEXT, requirement TEXT, key TEXT, result TEXT, status TEXT, fate TEXT,
        accepted REAL, disowned INTEGER, exemplary INTEGER, calls INTEGER, asked INTEGER, prompt INTEGER,
        tokens INTEGER, seconds REAL, usd REAL, estimated INTEGER
    );
    CREATE INDEX runs_by_key ON runs (key);
    CREATE INDEX runs_by_root ON runs (root);
    CREATE INDEX runs_by_model ON runs (model, policy);
    CREATE VIRTUAL TABLE requirements USING fts5 (requirement, content = runs, content_rowid = number);
    CREATE VIRTUAL TABLE words USING fts5vocab (requirements, row);
    CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
        INSERT INTO requirements (rowid, requirement) VALUES (new.number, new.requirement);
    END;
    CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
        INSERT INTO requirements (requirements, rowid, requirement) VALUES ('delete', old.number, old.requirement);
    END;
    CREATE TABLE charges (run TEXT, call INTEGER, at REAL, tokens INTEGER, usd REAL, PRIMARY KEY (run, call));
    CREATE INDEX charges_by_time ON charges (at, tokens, usd);
    CREATE TABLE shortcuts (
        id TEXT, scope TEXT, kind TEXT, signature TEXT, run TEXT, shortcut TEXT, PRIMARY KEY (id, scope)
    );
    CREATE INDEX shortcuts_by_signature ON shortcuts (signature);
    CREATE INDEX shortcuts_by_run ON shortcuts (run);
    CREATE TABLE trials (run TEXT, at REAL, model TEXT, subject TEXT, won INTEGER, tokens INTEGER);
    CREATE INDEX trials_by_subject ON trials (subject, model, at);
    CREATE INDEX trials_by_run ON trials (run);
    CREATE TABLE vectors (key TEXT PRIMARY KEY, vector BLOB);
    CREATE TABLE facts (topic TEXT, name TEXT, value TEXT, PRIMARY KEY (topic, name));
    """
]
_WAIT_SECONDS = 20


class Database:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.RLock()
        with self._explained():
            file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            file.touch(mode=0o600)
            self._connection = sqlite3.connect(
                file, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            if self._version() != len(MIGRATIONS):
                with FileLock(file.with_suffix(".lock")):
                    self._migrate()
            self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")

    def _version(self) -> int:
        return int(self.execute("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        if self._version() > len(MIGRATIONS):
            raise CosavingError(f"{self.file} was written by a newer Co-Saving. Upgrade this one; nothing was changed.")
        self.execute("PRAGMA journal_mode = WAL")
        for version in range(self._version(), len(MIGRATIONS)):
            with self._connection:  # One that fails is rolled back, which lets go of the file.
                self._connection.executescript(
                    f"BEGIN; {MIGRATIONS[version]}; PRAGMA user_version = {version + 1}; COMMIT"
                )

    def execute(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock, self._explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keeps other writers out. One inside another is part of it."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    @contextmanager
    def durably(self) -> Iterator[None]:
        """Any commit survives a kill. One that is made in here survives a power cut too."""
        with self._lock:
            self.execute("PRAGMA synchronous = FULL")
            try:
                yield
            finally:
                self.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._connection.close()

    def damaged(self, cause: object) -> CosavingError:
        return CosavingError(
            f"The store {self.file} is damaged ({cause}), and was left as it is. "
            "Restore it from a backup, or move it aside to start with an empty one."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise CosavingError(
                f"The store {self.file} cannot be used: {error}. "
                "Check the free space and its permissions, or set COSAVING_HOME to another folder."
            ) from error
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from error


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
