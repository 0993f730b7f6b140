"""A run in a terminal: choosing the model, watching the run, and handing its result over."""

import asyncio
import json
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cosaving import narration, proposals
from cosaving.cli import summary
from cosaving.cli.output import EXIT_CODES, ask, can_ask, harmless, say, show
from cosaving.cli.progress import downloading, watching
from cosaving.errors import CosavingError
from cosaving.memory.store import Store
from cosaving.run import Run
from cosaving.settings import Settings
from cosaving.workspace.snapshot import encode

if TYPE_CHECKING:
    from cosaving.engine import Engine

_NOTHING = {
    "built": "No run has changed anything",
    "kept": "No proposal is waiting",
    "accepted": "There is nothing to undo",
    "unfinished": "There is no run to resume",
}


def find_run(
    store: Store, run_id: str | None, folder: Path, which: Literal["built", "kept", "accepted", "unfinished"]
) -> Run:
    proposals.recover(store)
    if run := store.load(run_id) if run_id else store.latest(folder.expanduser(), which):
        return run
    raise CosavingError(
        f"{_NOTHING[which]} in {folder.resolve()}. `cosaving runs --all` lists the runs of every folder."
    )


def conduct(store: Store, settings: Settings, yes: bool, start: Callable[["Engine"], Awaitable[Run]]) -> Run:
    from cosaving.engine import Engine
    from cosaving.models.choice import choose_model
    from cosaving.models.embedded import NotDownloaded

    async def run() -> Run:
        if (task := asyncio.current_task()) and sys.platform != "win32":
            for ending in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(ending, task.cancel)
        async with aclosing(await choose_model(settings)) as model:
            with watching() as listen:
                return await start(Engine(store, model, settings, listen))

    try:
        return asyncio.run(run())
    except NotDownloaded:
        if not (yes or (can_ask() and ask(f"No model is set up. {NotDownloaded.offer}?", "y/n") == "y")):
            raise
    from cosaving.models.download import download

    with downloading() as progress:
        download(progress)
    return asyncio.run(run())


def hand_over(store: Store, run: Run, yes: bool, as_json: bool) -> int:
    """Tells the result, applies it if the user agrees, and returns the exit code."""
    assert run.finished
    tell, status, problem = say if as_json else show, run.finished.status, None
    with suppress(OSError):  # The terminal may be gone, and the run is stored.
        tell(f"\n{summary.in_words(run)}")
    try:
        if run.pending and yes and proposals.is_safe_unseen(run):
            run = proposals.accept(store, run.id)
        elif run.pending and not yes and status != "cancelled" and can_ask():
            run = _review(store, run)
    except CosavingError as error:
        status, problem = "error", str(error)
        say(f"Error: {problem}")
    if steps := summary.next_steps(run):
        tell(steps)
    if as_json:
        print(json.dumps(summary.as_json(run) | ({"status": status, "reason": problem} if problem else {})))
    return EXIT_CODES[status]


def _review(store: Store, run: Run) -> Run:
    choices = "a/d/k/r" if proposals.is_safe_unseen(run) else "k/d/a/r"
    question = f"Apply {narration.counted(len(run.pending), 'file')}? (a)pply, (d)iff, (k)eep for later, (r)eject"
    while (answer := ask(question, choices)) == "d":
        say(proposals.diff(run))
    decide = {"a": proposals.accept, "r": proposals.reject}.get(answer)
    return decide(store, run.id) if decide else run


def print_diff(diff: str) -> None:
    """Exact bytes for a pipe, so that `git apply` takes it."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(encode(diff))
        return
    from rich.console import Console
    from rich.syntax import Syntax

    Console().print(Syntax(harmless(diff), "diff", theme="ansi_dark", word_wrap=True))
