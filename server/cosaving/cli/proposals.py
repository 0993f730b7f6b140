"""`diff`, `apply`, `reject` and `undo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from cosaving.cli import options
from cosaving.cli.output import show

if TYPE_CHECKING:
    from cosaving.memory.store import Store
    from cosaving.run import Run

Files = Annotated[list[str] | None, Option("--file", metavar="PATH", help="Only this file. May be repeated.")]


def diff(run_id: options.RunId = None, folder: options.Dir = options.HERE) -> None:
    """Show a run's proposal as a diff."""
    from cosaving import proposals
    from cosaving.cli.session import print_diff

    print_diff(proposals.diff(_find(run_id, folder, "built")[1]))


def apply(run_id: options.RunId = None, folder: options.Dir = options.HERE, files: Files = None) -> None:
    """Write a proposal to the files, merged with your edits since."""
    from cosaving import proposals

    store, run = _find(run_id, folder, "kept")
    run = proposals.accept(store, run.id, files or ())
    show(f"Applied {', '.join(run.accepted[-1].proposed)}. `cosaving undo {run.id}` takes it back.")


def reject(run_id: options.RunId = None, folder: options.Dir = options.HERE, files: Files = None) -> None:
    """Turn a proposal down, so that it is never reused."""
    from cosaving import proposals

    store, run = _find(run_id, folder, "kept")
    proposals.reject(store, run.id, files or ())
    show(f"Rejected {', '.join(files or run.pending)}.")


def undo(run_id: options.RunId = None, folder: options.Dir = options.HERE) -> None:
    """Take back what a run changed, and keep your later work."""
    from cosaving import proposals

    store, run = _find(run_id, folder, "accepted")
    proposals.undo(store, run.id)
    show(f"Took back run {run.id}: {', '.join(sorted({path for done in run.accepted for path in done.proposed}))}.")


def _find(run_id: str | None, folder: Path, which: Literal["built", "kept", "accepted"]) -> tuple["Store", "Run"]:
    from cosaving.cli.session import find_run
    from cosaving.memory.store import Store
    from cosaving.settings import default_home

    store = Store(default_home())
    return store, find_run(store, run_id, folder, which)
