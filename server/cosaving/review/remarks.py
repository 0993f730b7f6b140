"""What a review says about a place in a file, and the user's dismissal of it."""

import hashlib
import json
from bisect import insort
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cosaving.events import Status
from cosaving.findings import Finding
from cosaving.memory.lessons import Lessons
from cosaving.memory.store import Store, storable
from cosaving.narration import HEADLINES, counted
from cosaving.review.places import Span
from cosaving.run import Run

MOST_REMARKS = 200
"""For one file."""
MOST_DISMISSALS = 10_000


@dataclass(frozen=True)
class Remark:
    path: str
    span: Span
    source: Literal["check", "shortcut", "reviewer"]
    code: str
    message: str
    severity: Literal["error", "warning"]
    line: str
    """The text of the line that it starts on."""
    shortcut: str | None = None
    run: str | None = None
    """The run that taught its shortcut, or in which the reviewer said it."""

    @property
    def key(self) -> str:
        """The same wherever its line moves to. A reviewer words a claim anew each time, so its words do not count."""
        identity = (self.path, self.line.split(), None if self.source == "reviewer" else self.message)
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]

    @property
    def finding(self) -> Finding:
        return finding_at(self.path, self.span, self.message)


@dataclass
class Review:
    texts: dict[str, str] = field(default_factory=dict)
    """Each file that was read, as the spans count it: without its byte order mark."""
    remarks: list[Remark] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What was asked for and not reviewed, each with the reason."""
    unparsable: set[str] = field(default_factory=set)
    dismissed: int = 0
    dropped: int = 0
    """The reviewer's claims that a free check settles, or that point at no code."""
    run: Run | None = None
    stopped: Status | None = None

    def stop(self, status: Status, reason: str) -> None:
        self.stopped = status
        self.gaps.append(reason or f"{HEADLINES[status]}.")

    @property
    def status(self) -> Status:
        """A review that left something out never counts as clean."""
        return self.stopped or ("failed" if self.remarks else "unverified" if self.gaps else "passed")

    @property
    def summary(self) -> str:
        """One sentence."""
        found = counted(len(self.remarks), "finding") if self.remarks else "No findings"
        parts = [f"{found} in {counted(len(self.texts), 'file')}"]
        parts += [f"spent {self.run.spent}"] if self.run else []
        parts += [f"{self.dismissed} dismissed earlier"] * bool(self.dismissed)
        parts += [f"{counted(self.dropped, 'claim')} dropped as unfounded or already shown"] * bool(self.dropped)
        return f"{'; '.join(parts)}."

    def add(self, remarks: Iterable[Remark], store: Store, root: Path) -> None:
        for remark in remarks:
            if is_dismissed(store, root, remark):
                self.dismissed += 1
            else:
                insort(self.remarks, remark, key=lambda each: (each.path, each.span))


def finding_at(path: str, span: Span, message: str) -> Finding:
    """What memory is asked about, and a patch is applied to."""
    return Finding(check="review", code="", message=message, path=path, line=span.start.row + 1)


def dismiss(store: Store, root: Path, remark: Remark) -> None:
    with store.transaction():
        if remark.shortcut and not is_dismissed(store, root, remark):
            Lessons(store).dismiss(remark.shortcut)
        store.keep_fact("dismissed", f"{root} {remark.key}", json.dumps([remark.path, remark.shortcut]))
        oldest = "SELECT rowid FROM facts WHERE topic = 'dismissed' ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        store.execute(f"DELETE FROM facts WHERE rowid IN ({oldest})", MOST_DISMISSALS)


def restore(store: Store, root: Path, paths: Collection[str]) -> None:
    """Takes back the dismissals in these files, and what they counted against their shortcuts."""
    with store.transaction():
        for row, name, value in store.execute("SELECT rowid, name, value FROM facts WHERE topic = 'dismissed'"):
            path, shortcut = json.loads(value or "[null, null]")  # Version 0.1 did not keep them.
            if name.rpartition(" ")[0] == storable(str(root)) and (path is None or path in paths):
                store.execute("DELETE FROM facts WHERE rowid = ?", row)
                if shortcut:
                    Lessons(store).undismiss(shortcut)


def is_dismissed(store: Store, root: Path, remark: Remark) -> bool:
    return store.fact("dismissed", f"{root} {remark.key}") is not None
