"""Stored runs. The events are the record; the other tables are indexes of them, written in the same transaction."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from cosaving import events
from cosaving.budget import tokens
from cosaving.budget.limits import PeriodLimits, Spend
from cosaving.data import Data
from cosaving.errors import CosavingError, UsageError
from cosaving.memory.database import Database, marks
from cosaving.run import Fate, Run
from cosaving.shortcuts.mining import is_exemplary

MOST_RUNS = 20_000
MOST_BYTES = 2**30
_CHARGE_SECONDS = 400 * 86_400
_INDEXED = (events.Started, events.Resumed, events.Reserved, events.Settled, events.Finished)
_DECISIONS = (events.Accepted, events.Rejected, events.Undone)


class RunRow(Data):
    """A run in a list."""

    id: str
    started: float
    root: str
    model: str
    policy: str
    purpose: str
    requirement: str
    status: events.Status | Literal["running", "interrupted"]
    fate: Fate
    calls: int
    spent: Spend


class Store(Database):
    def __init__(self, home: Path) -> None:
        super().__init__(home / "store.sqlite3")
        self.home = home

    def append(self, run: Run, event: events.Event) -> None:
        """Stores the event that `run` has just absorbed. Once one is lost, none that builds on it is taken."""
        with self.transaction():
            if (self.execute("SELECT max(number) FROM events WHERE run = ?", run.id)[0][0] or 0) != run.length - 1:
                raise CosavingError(
                    f"Run {run.id} could not be written to {self.file}, and stopped after {run.spent}. "
                    f"Check the free space and its permissions, then go on with `cosaving resume {run.id}`."
                )
            self.execute("INSERT INTO events VALUES (?, ?, ?)", run.id, run.length, json.dumps(event.model_dump()))
            if isinstance(event, events.Reserved | events.Settled):
                self.charge(run, event)
            if isinstance(event, _INDEXED + _DECISIONS):
                self._index(run)

    def charge(self, run: Run, event: events.Reserved | events.Settled) -> None:
        """Counts the run's latest call toward the daily and monthly limits. A settlement replaces its reservation."""
        charge = (run.id, len(run.calls), run.calls[-1].reserved.at, event.usage.tokens, event.usage.usd)
        self.execute("INSERT OR REPLACE INTO charges VALUES (?, ?, ?, ?, ?)", *charge)

    def _index(self, run: Run) -> None:
        started, request, spent = run.started, run.request, run.spent
        columns = {
            "id": run.id,
            "started": started.at,
            "root": storable(request.root),
            "scope": scope_of(run),
            "model": started.model,
            "policy": request.policy,
            "purpose": request.purpose,
            "requirement": request.requirement,
            "key": started.key,
            "result": hashlib.sha256(ascii(sorted(run.best.changes.items())).encode()).hexdigest(),
            "status": run.finished and run.finished.status,
            "fate": run.fate,
            "accepted": run.accepted[-1].at if run.accepted else None,
            "disowned": run.disowned,
            "exemplary": is_exemplary(run),
            "calls": len(run.served),
            "asked": tokens.estimate(request.requirement),
            "prompt": sum(call.usage.prompt for call in run.calls),
            **spent.model_dump(),
        }
        names = list(columns)
        self.execute(
            f"INSERT INTO runs ({', '.join(names)}) VALUES ({marks(names)}) "
            f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in names)}",
            *columns.values(),
        )

    def history(self, run: str) -> list[events.Event]:
        """The events of the run whose id starts so."""
        matches = self.execute("SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", storable(run))
        if len(matches) != 1:
            problem = "More than one run starts with" if matches else "There is no run"
            raise UsageError(f"{problem} {run!r}. `cosaving runs` lists them.")
        rows = self.execute("SELECT event FROM events WHERE run = ? ORDER BY number", matches[0]["id"])
        try:
            return [_event_reader().validate_python(json.loads(row["event"])) for row in rows]
        except ValueError:
            raise self.damaged(f"run {run} cannot be read") from None

    def load(self, run: str) -> Run:
        return Run.of(self.history(run))

    def runs(self, root: Path | None = None, search: str = "", most: int = 50) -> list[RunRow]:
        """The latest first, of one workspace or of all, whose requirement has every word of `search`."""
        conditions = ["root = ?"] * (root is not None) + ["instr(lower(requirement), lower(?))"] * len(search.split())
        values = [*([str(root.resolve())] if root else []), *search.split()]
        where = " AND ".join(conditions) or "1"
        rows = self.execute(
            f"SELECT * FROM runs WHERE {where} ORDER BY number DESC LIMIT ?", *map(storable, values), most
        )
        return [
            RunRow(
                **{name: row[name] for name in RunRow.model_fields if name not in ("status", "spent")},
                status=row["status"] or ("running" if self.is_held(row["id"]) else "interrupted"),
                spent=Spend(**{name: row[name] for name in Spend.model_fields}),
            )
            for row in rows
        ]

    def latest(self, root: Path, which: Literal["built", "kept", "accepted", "unfinished"]) -> Run | None:
        condition, order = {
            "built": ("fate IN ('kept', 'applied')", "number"),
            "kept": ("fate = 'kept'", "number"),
            "accepted": ("accepted IS NOT NULL", "accepted"),
            "unfinished": ("NOT disowned AND coalesce(status, '') NOT IN ('passed', 'unverified')", "number"),
        }[which]
        rows = self.execute(
            f"SELECT id FROM runs WHERE root = ? AND purpose = 'build' AND {condition} ORDER BY {order} DESC LIMIT 1",
            storable(str(root.resolve())),
        )
        return self.load(rows[0]["id"]) if rows else None

    @contextmanager
    def holding(self, run: str) -> Iterator[None]:
        """Keeps other processes from adding to a run. The system lets go of it if we are killed."""
        file = self.home / "locks" / f"{run}.lock"
        try:
            with self._explained():
                file.parent.mkdir(exist_ok=True)
            lock = FileLock(file, timeout=0.1).acquire()
        except Timeout:
            raise CosavingError(
                f"Run {run} is in use in another window or terminal. Wait for it, or cancel it."
            ) from None
        with lock:
            yield

    def is_held(self, run: str) -> bool:
        try:
            with self.holding(run):
                return False
        except CosavingError:
            return True

    def spent_since(self, day: date) -> Spend:
        """By all runs, forgotten ones too, with calls in flight at their worst case."""
        since = datetime(day.year, day.month, day.day).timestamp()
        row = self.execute("SELECT total(tokens), sum(usd) FROM charges WHERE at >= ?", since)[0]
        return Spend(tokens=int(row[0]), usd=row[1])

    def spent_by_day(self, days: int) -> dict[str, Spend]:
        rows = self.execute(
            "SELECT date(at, 'unixepoch', 'localtime') AS day, total(tokens), sum(usd) FROM charges "
            "GROUP BY day ORDER BY day DESC LIMIT ?",
            days,
        )
        return {row[0]: Spend(tokens=int(row[1]), usd=row[2]) for row in rows}

    def left_of(self, limits: PeriodLimits) -> dict[str, Spend]:
        today, left = date.today(), {}
        for name, start, most_tokens, most_usd in (
            ("daily", today, limits.daily_tokens, limits.daily_cost),
            ("monthly", today.replace(day=1), limits.monthly_tokens, limits.monthly_cost),
        ):
            if most_tokens or most_usd:
                spent = self.spent_since(start)
                usd = most_usd and most_usd - (spent.usd or 0)
                left[name] = Spend(tokens=(most_tokens or 10**15) - spent.tokens, usd=usd)
        return left

    def fact(self, topic: str, name: str) -> str | None:
        rows = self.execute("SELECT value FROM facts WHERE topic = ? AND name = ?", topic, storable(name))
        return str(rows[0][0]) if rows else None

    def keep_fact(self, topic: str, name: str, value: str) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", topic, storable(name), value)

    def forget(self, run: str) -> None:
        """Removes a run and what it taught. What it cost still counts toward the daily and monthly limits."""
        with self.holding(run), self.transaction():
            for table in ("events", "shortcuts", "trials"):
                self.execute(f"DELETE FROM {table} WHERE run = ?", run)
            self.execute("DELETE FROM runs WHERE id = ?", run)
        (self.home / "locks" / f"{run}.lock").unlink(missing_ok=True)

    def prune(self, most_runs: int = MOST_RUNS, most_bytes: int = MOST_BYTES) -> None:
        """Forgets the oldest runs while the store is over its bounds."""
        size = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        while (count := self.execute("SELECT count(*) FROM runs")[0][0]) > 1 and (
            count > most_runs or self.execute(size)[0][0] > most_bytes
        ):
            oldest = self.execute("SELECT id FROM runs ORDER BY number LIMIT 1")[0][0]
            if self.is_held(oldest):
                break
            self.forget(oldest)
        self.execute("DELETE FROM charges WHERE at < ?", time.time() - _CHARGE_SECONDS)
        self.execute("DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", 2 * most_runs)


def scope_of(run: Run) -> str:
    """What was learned from existing code stays with its workspace. The rest is shared, under the empty scope."""
    return storable(run.request.root) if run.started.existing else ""


def storable(text: str) -> str:
    """A path's bytes need not be UTF-8, which SQLite's text must be."""
    return text.encode("utf-8", "backslashreplace").decode()


@cache
def _event_reader() -> TypeAdapter[events.Event]:
    return TypeAdapter(events.Event)
