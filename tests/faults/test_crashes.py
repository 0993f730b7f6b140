import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cosaving import events, proposals
from cosaving.errors import CosavingError
from cosaving.memory.store import Store
from tests.scripted import fenced

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="fork, subreapers and mount namespaces")


def crash(trial, times, *wrapper):
    command = [*wrapper, sys.executable, "-m", "tests.faults.crashes", trial, str(times)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    return done.stdout


@on_linux
def test_kills_leave_all_whole_and_resumable():
    assert "6  kills" in crash("kills", 6)


@on_linux
def test_a_full_disk_leaves_all_whole_and_resumable():
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode:
        pytest.skip("this user may not mount a small disk")
    assert "told an error" in crash("full-disk", 15, "unshare", "-Urm")


@on_linux
def test_period_limits_hold_across_processes_and_a_kill():
    assert "2  interrupted" in crash("race", 2)


def fail_once(monkeypatch, kind):
    def append(store, run, event):
        if isinstance(event, kind):
            monkeypatch.setattr(Store, "append", real)
            raise CosavingError("The disk is full.")
        real(store, run, event)

    real = Store.append
    monkeypatch.setattr(Store, "append", append)


async def test_files_that_were_written_but_not_recorded_can_be_undone(build, store, tmp_path, monkeypatch):
    run = await build("Write note.txt.", fenced("note.txt", "one\ntwo"), root=tmp_path)
    fail_once(monkeypatch, events.Accepted)
    with pytest.raises(CosavingError, match="files were written"):
        proposals.accept(store, run.id)
    assert (tmp_path / "note.txt").exists()
    assert proposals.undo(store, run.id).fate == "undone"
    assert list(tmp_path.iterdir()) == []


async def test_an_undo_that_was_stopped_before_its_folders_is_finished(build, store, tmp_path, monkeypatch):
    run = await build("Write docs/note.txt.", fenced("docs/note.txt", "one\ntwo"), root=tmp_path)
    proposals.accept(store, run.id)
    monkeypatch.setattr("cosaving.workspace.apply.remove_empty", lambda _: sys.exit())
    with pytest.raises(SystemExit):
        proposals.undo(store, run.id)
    proposals.recover(store)
    assert (store.load(run.id).fate, list(tmp_path.iterdir())) == ("undone", [])


async def test_no_event_is_stored_after_one_that_was_lost(build, store, monkeypatch):
    fail_once(monkeypatch, events.Moved)
    with pytest.raises(CosavingError, match="cosaving resume"):
        await build("Write note.txt.", fenced("note.txt", "one\ntwo"))
    [row] = store.runs()
    assert (row.status, store.history(row.id)[-1].kind) == ("interrupted", "settled")
