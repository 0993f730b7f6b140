"""The tree views: waiting proposals, past runs, spending, and shortcuts."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from pathlib import Path

from cosaving import narration, proposals
from cosaving.lsp.gauges import arrived, cost, duration
from cosaving.lsp.protocol import Item, Overview
from cosaving.lsp.run_view import STATUS_TONES, files
from cosaving.memory.lessons import Lessons
from cosaving.memory.store import RunRow, Store
from cosaving.run import Run
from cosaving.shortcuts.mining import Shortcut
from cosaving.shortcuts.records import TrackRecord

_MOST_RUNS, _MOST_PROPOSALS, _MOST_RUNNING, _DAYS, _BAR = 100, 10, 10, 30, 5
_LABEL = 20  # Leaves room for the cost in a side bar of the usual width.
_ICONS = {"good": "pass", "bad": "error", "warning": "warning", "plain": "circle-slash", "busy": "sync~spin"}
_FATES = {"none": "", "kept": "proposed", "applied": "accepted"}
_KINDS = {
    "patch": ("Patches", "replayed for free", "wrench"),
    "pitfall": ("Pitfalls", "told to the model", "warning"),
    "solution": ("Solutions", "as starting points", "file-code"),
    "instruction": ("Instructions", "for the paper policy", "note"),
    "unused": ("From packs", "not tried yet", "package"),
}


def overview(store: Store, roots: Sequence[Path]) -> Overview:
    proposals.recover(store)
    rows = sorted((row for root in roots for row in store.runs(root, most=_MOST_RUNS)), key=lambda row: -row.started)
    running = [store.load(row.id) for row in store.runs(most=_MOST_RUNNING) if row.status == "running"]
    waiting, revised = [], set()
    for row, run, is_revised in _undecided(store, rows):
        if is_revised:
            revised.add(row.id)
        else:
            waiting.append(_proposal(row, run))
        if len(waiting) == _MOST_PROPOSALS:
            break
    return Overview(
        proposals=waiting,
        history=[_run(row, with_folder=len(roots) > 1, is_revised=row.id in revised) for row in rows],
        spending=_spending(store, running),
        shortcuts=_shortcuts(Lessons(store), roots),
        today=cost(arrived(store.spent_since(date.today()), running)),
    )


def _undecided(store: Store, rows: Sequence[RunRow]) -> Iterator[tuple[RunRow, Run, bool]]:
    """The runs that propose something, the latest first, and whether a follow-up's result has taken that in."""
    load = cache(store.load)
    next_in: dict[str, str] = {}
    for row in (row for row in rows if row.fate in ("kept", "applied") and row.status != "running"):
        later, next_in[row.root] = next_in.get(row.root), row.id
        if row.fate == "kept":
            yield row, load(row.id), later is not None and load(later).started.start == load(row.id).pending


def shortcuts_by_id(lessons: Lessons, roots: Sequence[Path]) -> dict[str, Shortcut]:
    return {shortcut.id: shortcut for root in roots for shortcut in lessons.search(root)}


def shortcut_text(shortcut: Shortcut, record: TrackRecord) -> str:
    source = f"run {shortcut.run}" if shortcut.run else "a pack"
    heading = f"A {shortcut.kind} from {source}. Paid: {record}."
    return f"{heading}\n\n{shortcut.text}"


def _run(row: RunRow, with_folder: bool = False, is_revised: bool = False) -> Item:
    tone, fate = STATUS_TONES[row.status], "revised" if is_revised else _FATES.get(row.fate, row.fate)
    is_running = row.status == "running"
    bill = f" {cost(row.spent)}, {duration(row.spent.seconds)}, {narration.counted(row.calls, 'call')}."
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(row.started))
    status = narration.HEADLINES.get(row.status, row.status.capitalize())  # type: ignore[arg-type]
    can_go_on = row.purpose == "build" and row.fate not in ("rejected", "undone")
    contexts = {
        "run": not is_running,
        "built": row.purpose == "build" and not is_running,
        "proposed": row.fate == "kept" and not is_revised,
        "applied": row.fate == "applied",
        "stopped": can_go_on and row.status == "budget",
        "interrupted": can_go_on and row.status in ("interrupted", "cancelled", "error"),
    }
    return Item(
        id=row.id,
        label=narration.title(row.requirement, _LABEL),
        description=" · ".join(
            filter(None, ["running" if is_running else cost(row.spent), fate, Path(row.root).name * with_folder])
        ),
        tooltip=f"{narration.title(row.requirement, 400)}\n\n{status}.{'' if is_running else bill}\n"
        f"{row.model}, {when}, run {row.id}",
        icon=_ICONS[tone],
        tone=tone,
        context=" ".join(word for word, applies in contexts.items() if applies),
        run=row.id,
    )


def _proposal(row: RunRow, run: Run) -> Item:
    children = [
        Item(
            id=f"{row.id}/{file.path}", label=file.path, description=file.change, context="file", run=row.id, file=file
        )
        for file in files(run)
        if file.state == "proposed"
    ]
    return _run(row).but(label=narration.title(row.requirement), description="", children=children)


def _spending(store: Store, running: list[Run]) -> list[Item]:
    days = store.spent_by_day(_DAYS)
    if not days:
        return []
    latest = next(iter(days))
    days[latest] = arrived(days[latest], running)
    most = max(spent.tokens for spent in days.values()) or 1
    month = arrived(store.spent_since(date.today().replace(day=1)), running)
    rows = [Item(id="month", label="This month", description=cost(month), icon="graph")]
    for day, spent in days.items():
        filled = max(round(_BAR * spent.tokens / most), 1)
        rows.append(
            Item(
                id=day,
                label=f"{date.fromisoformat(day):%b %d}",
                description=f"{'▰' * filled}{'▱' * (_BAR - filled)} {cost(spent)}",
            )
        )
    return rows


def _shortcuts(lessons: Lessons, roots: Sequence[Path]) -> list[Item]:
    rows: dict[str, list[Item]] = defaultdict(list)
    for name, shortcut in shortcuts_by_id(lessons, roots).items():
        record = lessons.record(name)
        rows[shortcut.kind if shortcut.run or record.tries else "unused"].append(
            Item(
                id=name,
                label=narration.title(str(shortcut.patch or shortcut.text), _LABEL + 6),
                description=f"paid {record}" if record.tries else str(record),
                tooltip=shortcut_text(shortcut, record)[:600],
                context="shortcut taught" if shortcut.run else "shortcut",
                run=shortcut.run,
                shortcut=name,
            )
        )
    return [
        Item(
            id=kind,
            label=label,
            description=f"{len(rows[kind])}, {use}",
            icon=icon,
            is_folded=kind == "unused",
            children=rows[kind],
        )
        for kind, (label, use, icon) in _KINDS.items()
        if rows[kind]
    ]
