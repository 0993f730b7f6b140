"""What the user does with a run's result: look at it, accept it, reject it, or take it back."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cosaving.data import Changes
from cosaving.errors import CosavingError, UsageError
from cosaving.events import Accepted, Finished, Rejected, Undone
from cosaving.memory.lessons import Lessons
from cosaving.memory.recorder import Recorder
from cosaving.memory.store import Store
from cosaving.run import Run
from cosaving.workspace import apply
from cosaving.workspace.diff import unified_diff
from cosaving.workspace.journal import remove_empty
from cosaving.workspace.snapshot import Workspace


def diff(run: Run) -> str:
    """What is still proposed or, once nothing is, all that the run changed."""
    return unified_diff(run.base, run.pending) if run.pending else unified_diff(run.before, run.best.changes)


def is_safe_unseen(run: Run) -> bool:
    """Whether a yes given beforehand covers it: code that fails its checks may not replace a file."""
    if not run.finished or run.finished.status == "cancelled":
        return False
    return run.best.report.verdict != "failed" or all(run.before[path] is None for path in run.pending)


def accept(store: Store, run_id: str, paths: Collection[str] = (), buffers: Mapping[str, str] | None = None) -> Run:
    """Writes the proposal, or only its `paths`. `buffers` are an editor's unsaved texts, which are merged and saved."""
    with _deciding(store, run_id) as recorder:
        run = recorder.run
        proposed = _chosen(run, paths)
        receipt = _receipt(store, run, "accepted")
        applied = apply.apply(Path(run.request.root), run.base, proposed, receipt.parent, buffers, receipt.name)
        _record(recorder, Accepted(proposed=dict(proposed), applied=applied), receipt)
        return run


def reject(store: Store, run_id: str, paths: Collection[str] = ()) -> Run:
    with _deciding(store, run_id) as recorder:
        recorder.emit(Rejected(paths=tuple(_chosen(recorder.run, paths))))
        return _relearned(store, recorder.run)


def undo(store: Store, run_id: str, buffers: Mapping[str, str] | None = None) -> Run:
    with _deciding(store, run_id) as recorder:
        run = recorder.run
        if not run.accepted:
            raise CosavingError(f"Nothing of run {run.id} is applied, so there is nothing to undo.")
        receipt = _receipt(store, run, "undone")
        apply.undo(Path(run.request.root), _as_one(run.accepted), receipt.parent, buffers, receipt.name)
        _record(recorder, Undone(), receipt)
        return _relearned(store, run)


def recover(store: Store) -> None:
    """After a kill or a full disk: takes back a change that is half written, and records one that is whole."""
    journal = store.home / "journal"
    apply.recover(journal)
    for receipt in [*journal.glob("*.accepted"), *journal.glob("*.undone")]:
        run_id = receipt.name.partition("-")[0]
        if not store.execute("SELECT 1 FROM runs WHERE id = ?", run_id):
            receipt.unlink(missing_ok=True)
        elif not store.is_held(run_id):  # Its holder is about to record it.
            with store.holding(run_id), suppress(FileNotFoundError):
                _redeem(Recorder(store.load(run_id), store), receipt)


def _receipt(store: Store, run: Run, kind: str) -> Path:
    """The journal leaves it once the files are written. It is named for the event that the run then lacks."""
    return store.home / "journal" / f"{run.id}-{run.length + 1}.{kind}"


def _redeem(recorder: Recorder, receipt: Path) -> None:
    run, store = recorder.run, recorder.store
    applied = apply.Applied(**json.loads(receipt.read_bytes())["note"])
    if receipt == _receipt(store, run, "accepted"):
        proposed = {path: text for path, text in run.pending.items() if path in applied.after}
        _record(recorder, Accepted(proposed=proposed, applied=applied), receipt)
    elif receipt == _receipt(store, run, "undone"):
        remove_empty([Path(run.request.root, folder) for folder in _as_one(run.accepted).folders])
        _record(recorder, Undone(), receipt)
        _relearned(store, run)
    else:
        receipt.unlink()


def _record(recorder: Recorder, event: Accepted | Undone, receipt: Path) -> None:
    try:
        with recorder.store.durably():
            recorder.emit(event)
    except CosavingError as error:
        raise CosavingError(f"The files were written, and the next command will put that on record. {error}") from error
    receipt.unlink(missing_ok=True)


@contextmanager
def _deciding(store: Store, run_id: str) -> Iterator[Recorder]:
    recover(store)
    run_id = store.load(run_id).id
    with store.holding(run_id):
        recorder = Recorder(store.load(run_id), store)
        if not recorder.run.finished:
            recorder.emit(Finished(status="cancelled", best=recorder.run.strongest, reason="The run was interrupted."))
        yield recorder


def _chosen(run: Run, paths: Collection[str]) -> Changes:
    if not run.pending:
        raise CosavingError(
            f"Run {run.id} proposes nothing{'' if run.fate == 'none' else f' more: it was {run.fate}'}."
        )
    if unknown := sorted(set(paths) - run.pending.keys()):
        raise UsageError(f"Run {run.id} proposes no change to {', '.join(unknown)}. It has: {', '.join(run.pending)}.")
    return {path: text for path, text in run.pending.items() if path in paths or not paths}


def _as_one(acceptances: list[Accepted]) -> apply.Applied:
    parts = [acceptance.applied for acceptance in acceptances]
    return apply.Applied(
        before={path: text for part in reversed(parts) for path, text in part.before.items()},
        after={path: text for part in parts for path, text in part.after.items()},
        modes={path: mode for part in reversed(parts) for path, mode in part.modes.items()},
        folders=tuple(sorted({folder for part in parts for folder in part.folders})),
    )


def _relearned(store: Store, run: Run) -> Run:
    Lessons(store).learn(run, Workspace(Path(run.request.root)).redact)
    return run
