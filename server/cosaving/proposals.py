"""What the user does with a run's result: look at it, accept it, reject it, or take it back."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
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
        applied = apply.apply(Path(run.request.root), run.base, proposed, store.home / "journal", buffers)
        try:
            recorder.emit(Accepted(proposed=dict(proposed), applied=applied))
        except CosavingError:  # A change that is not on record could never be undone.
            apply.undo(Path(run.request.root), applied, store.home / "journal")
            raise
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
        apply.undo(Path(run.request.root), _as_one(run.accepted), store.home / "journal", buffers)
        recorder.emit(Undone())
        return _relearned(store, run)


@contextmanager
def _deciding(store: Store, run_id: str) -> Iterator[Recorder]:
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
