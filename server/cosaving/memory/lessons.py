"""What runs have taught: shortcuts, and the track record of each move and shortcut."""

import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from cosaving.budget.limits import Spend
from cosaving.errors import UsageError
from cosaving.findings import Finding
from cosaving.memory.database import marks
from cosaving.memory.packs import Pack, starter_pack
from cosaving.memory.store import Store, scope_of, storable
from cosaving.run import Run
from cosaving.shortcuts.mining import Shortcut, mine
from cosaving.shortcuts.patches import signatures
from cosaving.shortcuts.records import TrackRecord, trials

# Only recent trials count, so a retired move gets another chance once its model may have changed.
_RECENT_TRIALS, _RECENT_SECONDS = 200, 60 * 86_400
_EVERY_MODEL = ""


class Lessons:
    """`root` is always the workspace asking: it sees its own lessons and the shared ones."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def learn(self, run: Run, redact: Callable[[str], str]) -> None:
        """Replaces whatever the run taught before, since it may since have been resumed, rejected or undone."""
        mined = [shortcut for shortcut in mine(run) if _is_free_of_secrets(shortcut, redact)]
        store = self._store
        with store.transaction():
            store.execute("DELETE FROM trials WHERE run = ?", run.id)
            for trial in trials(run):
                store.execute(
                    "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)", run.id, time.time(), run.started.model, *trial
                )
            store.execute("DELETE FROM shortcuts WHERE run = ? AND NOT json_extract(shortcut, '$.by_model')", run.id)
            self.add(mined, scope_of(run))
            if run.disowned:
                # A recalled result is the same result, whichever run it is shown under.
                twins = "SELECT id FROM runs WHERE (key, result) = (SELECT key, result FROM runs WHERE id = ?)"
                store.execute(f"DELETE FROM shortcuts WHERE run IN ({twins})", run.id)
                store.execute(f"UPDATE runs SET disowned = 1, exemplary = 0 WHERE id IN ({twins})", run.id)

    def add(self, shortcuts: Iterable[Shortcut], scope: str) -> int:
        """Returns how many were new."""
        with self._store.transaction():
            return sum(
                len(
                    self._store.execute(
                        "INSERT OR IGNORE INTO shortcuts VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                        *(s.id, scope, s.kind, storable(s.signature), s.run, json.dumps(s.model_dump())),
                    )
                )
                for s in shortcuts
            )

    def update(self, shortcut: Shortcut) -> None:
        self._store.execute(
            "UPDATE shortcuts SET shortcut = ? WHERE id = ?", json.dumps(shortcut.model_dump()), shortcut.id
        )

    def for_finding(self, finding: Finding, root: Path, model: str) -> list[Shortcut]:
        """The patches and pitfalls filed under it that are not retired, the most successful first."""
        wanted = [storable(signature) for signature in signatures(finding)]
        found = self._select(root, f"signature IN ({marks(wanted)})", *wanted, most=50)
        records = {shortcut.id: self.record(shortcut.id, model) for shortcut in found}
        return sorted((s for s in found if not records[s.id].is_retired), key=lambda s: -records[s.id].rate(0.5))

    def of_run(self, run: str, root: Path) -> list[Shortcut]:
        return self._select(root, "run = ?", run)[::-1]

    def search(self, root: Path, text: str = "", most: int = 200) -> list[Shortcut]:
        """The latest first, whose id starts with `text` or which hold all its words."""
        words = [storable(word) for word in text.split()]
        has_words = " AND ".join(["instr(lower(json_extract(shortcut, '$.text')), lower(?))"] * len(words)) or "1"
        return self._select(root, f"(instr(id, ?) = 1 OR {has_words})", storable(text), *words, most=most)

    def get(self, shortcut: str, root: Path) -> Shortcut:
        found = self._select(root, "instr(id, ?) = 1", storable(shortcut), most=2)
        if len(found) != 1:
            problem = "More than one shortcut starts with" if found else "There is no shortcut"
            raise UsageError(f"{problem} {shortcut!r}. `cosaving memory` lists them.")
        return found[0]

    def forget(self, shortcut: str) -> None:
        with self._store.transaction():
            self._store.execute("DELETE FROM shortcuts WHERE id = ?", shortcut)
            self._store.execute("DELETE FROM trials WHERE subject = ?", shortcut)
            self._store.keep_fact("forgotten", shortcut, "")

    def dismiss(self, shortcut: str) -> None:
        """The user did not want it, which counts against it with every model."""
        self._store.execute("INSERT INTO trials VALUES (NULL, ?, ?, ?, 0, 0)", time.time(), _EVERY_MODEL, shortcut)

    def undismiss(self, shortcut: str) -> None:
        latest = "SELECT max(rowid) FROM trials WHERE run IS NULL AND subject = ?"
        self._store.execute(f"DELETE FROM trials WHERE rowid = ({latest})", shortcut)

    def record(self, subject: str, model: str | None = None) -> TrackRecord:
        """Of a shortcut's id or a kind of move, with one model or with all."""
        row = self._store.execute(
            "SELECT count(*), total(won), total(tokens) FROM (SELECT won, tokens FROM trials WHERE subject = ?1 "
            "AND (?2 IS NULL OR model IN (?2, ?3)) AND at > ?4 ORDER BY at DESC LIMIT ?5)",
            *(subject, model, _EVERY_MODEL, time.time() - _RECENT_SECONDS, _RECENT_TRIALS),
        )[0]
        return TrackRecord(*map(int, row))

    def move_records(self) -> dict[tuple[str, str], TrackRecord]:
        """By model and kind of move."""
        moves = "SELECT DISTINCT model, subject FROM trials WHERE subject GLOB '*[^0-9a-f]*' ORDER BY model, subject"
        return {(model, move): self.record(move, model) for model, move in self._store.execute(moves)}

    def instruction_costs(self) -> list[Spend]:
        """The sets T and 𝒯 of equation 6."""  # noqa: RUF002
        rows = self._store.execute(
            "SELECT json_extract(shortcut, '$.tokens'), json_extract(shortcut, '$.seconds') FROM shortcuts "
            "WHERE kind = 'instruction' ORDER BY rowid DESC LIMIT 10000"
        )
        return [Spend(tokens=tokens, seconds=seconds) for tokens, seconds in rows]

    def export(self, root: Path, redact: Callable[[str], str]) -> Pack:
        """Without those of the starter pack, which every store has."""
        shipped = {entry.shortcut.id for entry in starter_pack()[1].shortcuts}

        def portable(scope: str) -> list[Shortcut]:
            found = self._select(root, "scope = ? AND kind IN ('patch', 'pitfall')", scope)
            return [each for each in found if each.id not in shipped and _is_free_of_secrets(each, redact)]

        return Pack.of(portable(""), portable(storable(str(root.resolve()))))

    def adopt(self, pack: Pack, root: Path) -> int:
        """Returns how many of its shortcuts were new."""
        self._seed()
        with self._store.transaction():
            shared = self.add((entry.shortcut for entry in pack.shortcuts if not entry.project), "")
            return shared + self.add((e.shortcut for e in pack.shortcuts if e.project), storable(str(root.resolve())))

    def _select(self, root: Path, condition: str, *values: object, most: int = -1) -> list[Shortcut]:
        self._seed()
        rows = self._store.execute(
            f"SELECT shortcut FROM shortcuts WHERE scope IN ('', ?) AND {condition} "
            "GROUP BY id ORDER BY max(rowid) DESC LIMIT ?",
            *(storable(str(root.resolve())), *values, most),
        )
        try:
            return [Shortcut.model_validate(json.loads(row[0])) for row in rows]
        except ValueError:
            raise self._store.damaged("a shortcut cannot be read") from None

    def _seed(self) -> None:
        digest, pack = starter_pack()
        if self._store.fact("starter", "digest") != digest:
            shortcuts = [entry.shortcut for entry in pack.shortcuts]
            with self._store.transaction():
                self.add((s for s in shortcuts if self._store.fact("forgotten", s.id) is None), "")
                self._store.keep_fact("starter", "digest", digest)


def _is_free_of_secrets(shortcut: Shortcut, redact: Callable[[str], str]) -> bool:
    text = f"{shortcut.text}\n{shortcut.signature}\n{shortcut.patch}"
    return redact(text) == text and storable(text) == text
