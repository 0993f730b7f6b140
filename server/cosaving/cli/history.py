"""`runs` and `memory`: what is stored, and what was learned from it."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from cosaving.cli import options
from cosaving.cli.output import show, table

if TYPE_CHECKING:
    from cosaving.memory.lessons import Lessons
    from cosaving.memory.store import Store

runs = Typer(help="List, show, search and forget past runs.", invoke_without_command=True)
memory = Typer(help="List, show, search, forget, export and import shortcuts.", invoke_without_command=True)
Everywhere = Annotated[bool, Option("--all", help="Those of every folder.")]
Words = Annotated[list[str], Argument(help="Words that must all occur.")]
Most = Annotated[int, Option("--most", min=1, max=10**6, metavar="N", help="How many to list.")]


def _store() -> "Store":
    from cosaving.memory.store import Store
    from cosaving.settings import default_home

    return Store(default_home())


def _lessons() -> "Lessons":
    from cosaving.memory.lessons import Lessons

    return Lessons(_store())


@runs.callback()
def runs_by_default(
    context: Context, folder: options.Dir = options.HERE, everywhere: Everywhere = False, as_json: options.Json = False
) -> None:
    if not context.invoked_subcommand:
        list_runs(folder, everywhere, as_json=as_json)


@runs.command("list")
def list_runs(
    folder: options.Dir = options.HERE, everywhere: Everywhere = False, most: Most = 50, as_json: options.Json = False
) -> None:
    """List the runs of a folder, the latest first."""
    _print_runs(None if everywhere else folder, "", most, as_json)


@runs.command("search")
def search_runs(words: Words, most: Most = 50, as_json: options.Json = False) -> None:
    """Find runs of any folder by their requirement."""
    _print_runs(None, " ".join(words), most, as_json)


def _print_runs(folder: Path | None, search: str, most: int, as_json: bool) -> None:
    from datetime import date

    from cosaving.budget.limits import dollars
    from cosaving.narration import title

    store = _store()
    rows, today = store.runs(folder, search, most), store.spent_since(date.today())
    if as_json:
        print(json.dumps([row.model_dump() for row in rows]))
        return
    cells = [
        (
            *(row.id, time.strftime("%Y-%m-%d %H:%M", time.localtime(row.started)), row.status),
            *("" if row.fate == "none" else row.fate, f"{'~' * row.spent.estimated}{row.spent.tokens:,}"),
            *("?" if row.spent.usd is None else dollars(row.spent.usd), title(row.requirement, 50)),
        )
        for row in rows
    ]
    nothing = f"No runs in {folder.resolve()}. --all lists those of every folder." if folder else "No runs found."
    show(table(("RUN", "STARTED", "STATUS", "PROPOSAL", "TOKENS", "COST", "REQUIREMENT"), cells) if rows else nothing)
    if today.tokens:
        show(f"\nToday, in all folders: {today.tokens:,} tokens, {dollars(today.usd)}.")


@runs.command("show")
def show_run(
    run_id: Annotated[str, Argument(metavar="RUN")],
    calls: Annotated[bool, Option("--calls", help="With each prompt and reply.")] = False,
    as_json: options.Json = False,
) -> None:
    """Tell a run step by step, with the moves that were weighed."""
    from cosaving import events, narration
    from cosaving.cli import summary
    from cosaving.run import Run

    history = _store().history(run_id)
    if as_json:
        print(json.dumps(summary.as_json(Run.of(history)) | {"events": [event.model_dump() for event in history]}))
        return
    run = Run.of(history[:1])
    show(f"{run.request.requirement}\n\nIn {run.request.root}, by the {run.request.policy} policy.")
    for number, event in enumerate(history):
        if number:
            run.absorb(event)
        if isinstance(event, events.Ranked):
            for c in event.candidates:
                figures = f"value {c.value:.2f}, cost {c.cost:.2f}, gamma {event.gamma:.2f}"
                show(f"     {c.move} ({figures}, {c.expected.tokens:,} tokens): {c.dropped or 'taken'}")
        elif calls and isinstance(event, events.Reserved):
            show("\n".join(f"--- {message.role}\n{message.content}" for message in event.messages))
        elif calls and isinstance(event, events.Settled):
            show(f"--- reply ({event.finish})\n{event.text}\n---")
        elif line := narration.line(run, event):
            show(line)
    show(f"\n{summary.in_words(run)}\n{summary.next_steps(run)}".rstrip())


@runs.command("forget")
def forget_runs(run_ids: Annotated[list[str], Argument(metavar="RUN...")]) -> None:
    """Remove runs and what they taught. They can no longer be undone."""
    store = _store()
    for run in [store.load(run_id) for run_id in run_ids]:
        store.forget(run.id)
        show(f"Forgot run {run.id}.")


@memory.callback()
def memory_by_default(context: Context, folder: options.Dir = options.HERE, as_json: options.Json = False) -> None:
    if not context.invoked_subcommand:
        list_shortcuts(folder, as_json=as_json)


@memory.command("list")
def list_shortcuts(folder: options.Dir = options.HERE, most: Most = 200, as_json: options.Json = False) -> None:
    """List the shortcuts that a folder can use, and each kind of move's track record."""
    search_shortcuts([], folder, most, as_json)
    if not as_json and (records := _lessons().move_records()):
        rows = [
            (model, move, record, f"{record.tokens // max(record.tries, 1):,}")
            for (model, move), record in records.items()
        ]
        show(f"\n{table(('MODEL', 'MOVE', 'PAID', 'TOKENS A TRY'), rows)}")


@memory.command("search")
def search_shortcuts(
    words: Words, folder: options.Dir = options.HERE, most: Most = 200, as_json: options.Json = False
) -> None:
    """Find shortcuts by their text."""
    from cosaving.narration import title

    lessons = _lessons()
    found = [(s, lessons.record(s.id)) for s in lessons.search(folder, " ".join(words), most)]
    if as_json:
        print(json.dumps([{"id": s.id, **s.model_dump(), "record": record._asdict()} for s, record in found]))
        return
    rows = [(s.id, s.kind, s.run or "a pack", record, title(str(s.patch or s.text), 80)) for s, record in found]
    show(table(("SHORTCUT", "KIND", "FROM", "PAID", "TEXT"), rows) if rows else "No shortcuts found.")


@memory.command("show")
def show_shortcut(
    shortcut_id: Annotated[str, Argument(metavar="SHORTCUT")], folder: options.Dir = options.HERE
) -> None:
    """Show a shortcut whole."""
    lessons = _lessons()
    shortcut = lessons.get(shortcut_id, folder)
    source = f"run {shortcut.run}, states {shortcut.span}" if shortcut.run else "a pack"
    show(f"{shortcut.kind} {shortcut.id}, from {source}. Paid: {lessons.record(shortcut.id)}.\n\n{shortcut.text}")


@memory.command("forget")
def forget_shortcuts(
    shortcut_ids: Annotated[list[str], Argument(metavar="SHORTCUT...")], folder: options.Dir = options.HERE
) -> None:
    """Remove shortcuts."""
    lessons = _lessons()
    for shortcut in [lessons.get(shortcut_id, folder) for shortcut_id in shortcut_ids]:
        lessons.forget(shortcut.id)
        show(f"Forgot {shortcut.kind} {shortcut.id}.")


@memory.command("export")
def export_pack(file: Path, folder: options.Dir = options.HERE) -> None:
    """Write the patches and pitfalls that a folder can use to a pack."""
    from cosaving.narration import counted
    from cosaving.workspace.snapshot import Workspace

    pack = _lessons().export(folder, Workspace(folder).redact)
    pack.write(file)
    show(f"Wrote {counted(len(pack.shortcuts), 'shortcut')} to {file}.")


@memory.command("import")
def import_pack(file: Path, folder: options.Dir = options.HERE) -> None:
    """Add a pack's shortcuts."""
    from cosaving.memory.packs import read_pack
    from cosaving.narration import counted

    pack = read_pack(file)
    show(f"{file} has {counted(len(pack.shortcuts), 'shortcut')}, {_lessons().adopt(pack, folder):,} of them new.")
