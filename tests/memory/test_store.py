import json
import sqlite3
import subprocess
import sys
from datetime import date

import pytest

from cosaving.errors import CosavingError, UsageError
from cosaving.memory import database
from cosaving.memory.lessons import Lessons
from cosaving.memory.packs import Pack, read_pack
from cosaving.memory.store import Store
from cosaving.shortcuts.mining import Shortcut
from tests.scripted import fenced

HELLO = fenced("main.py", 'print("hello")')


def test_a_damaged_store_is_named_and_left_alone(home):
    (home / "store.sqlite3").write_bytes(b"not a database" * 100)
    with pytest.raises(CosavingError, match=r"damaged.*move it aside"):
        Store(home)
    assert (home / "store.sqlite3").read_bytes() == b"not a database" * 100


def test_a_store_from_a_later_release_is_refused(store):
    store.execute("PRAGMA user_version = 99")
    with pytest.raises(CosavingError, match="newer Co-Saving"):
        Store(store.home)


async def test_a_migration_keeps_the_runs_and_a_failed_one_changes_nothing(build, store, monkeypatch):
    run = await build("Greet.", HELLO)
    released = database.MIGRATIONS
    monkeypatch.setattr(database, "MIGRATIONS", [*released, "DELETE FROM events; NONSENSE"])
    with pytest.raises(CosavingError):
        Store(store.home)
    monkeypatch.setattr(database, "MIGRATIONS", [*released, "ALTER TABLE runs ADD COLUMN later"])
    assert Store(store.home).load(run.id) == run


def test_three_processes_share_a_new_store(cosaving, server, home, tmp_path):
    server.script = [HELLO]
    command = [sys.executable, "-m", "cosaving", "build", "--yes", "--dir"]
    started = [subprocess.Popen([*command, tmp_path / name, f"Greet {name}."]) for name in "abc"]
    assert [process.wait() for process in started] == [0, 0, 0]
    assert Store(home).spent_since(date.today()).tokens == server.billed
    assert sqlite3.connect(home / "store.sqlite3").execute("PRAGMA integrity_check").fetchone() == ("ok",)


async def test_the_oldest_runs_make_room_and_their_cost_still_counts(build, store, server):
    runs = [await build(f"Greet number {n}.", HELLO) for n in range(3)]
    store.prune(most_runs=2)
    assert [row.id for row in store.runs()] == [runs[2].id, runs[1].id]
    store.prune(most_bytes=1)
    assert [row.id for row in store.runs()] == [runs[2].id]
    assert store.spent_since(date.today()).tokens == server.billed


def test_a_pack_holds_no_secret_and_no_absolute_path(store, tmp_path):
    lessons = Lessons(store)
    texts = ["No such file: /home/ada/notes.txt", r"No C:\Users\ada\x", "Wrong token hunter2hunter2", "a / b fails"]
    lessons.add([Shortcut(kind="pitfall", signature="x", text=text) for text in texts], "")
    pack = lessons.export(tmp_path, lambda text: text.replace("hunter2hunter2", "[secret]"))
    assert [entry.text for entry in pack.shortcuts if not entry.patch] == ["a / b fails"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": "cosaving-pack", "version": 1, "short', "not a whole JSON"),
        ("[" * 100_000, "not a whole JSON"),
        ("[]", "not a Co-Saving pack"),
        ('{"format": "cosaving-pack", "version": 2, "shortcuts": []}', "newer"),
        ('{"format": "cosaving-pack", "version": 1, "shortcuts": [{"text": "x"}]}', "shortcuts.0.signature"),
        ('{"format": "cosaving-pack", "version": 1, "shortcuts": [], "base_url": "x"}', "base_url cannot be set"),
    ],
    ids=range(6),
)
def test_a_damaged_pack_names_its_fault(tmp_path, content, cause):
    (tmp_path / "pack.json").write_text(content)
    with pytest.raises(UsageError, match=cause):
        read_pack(tmp_path / "pack.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pack_saved_on_windows_reads_the_same(tmp_path, encoding):
    pack = Pack.of([Shortcut(kind="pitfall", signature="x", text="größe")])
    (tmp_path / "pack.json").write_text(json.dumps(pack.model_dump(), indent=1), encoding, newline="\r\n")
    assert read_pack(tmp_path / "pack.json") == pack


def test_exporting_never_overwrites_another_kind_of_file(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    with pytest.raises(UsageError, match="left as it is"):
        Pack.of([]).write(tmp_path / "package.json")
    assert (tmp_path / "package.json").read_text() == "{}"


def test_a_forgotten_starter_shortcut_stays_forgotten_after_an_upgrade(store, tmp_path):
    lessons = Lessons(store)
    (forgotten,) = lessons.search(tmp_path, "xrange")
    lessons.forget(forgotten.id)
    store.keep_fact("starter", "digest", "of an earlier release")
    assert lessons.search(tmp_path, "xrange") == []
