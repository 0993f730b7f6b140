import json
import os

import pytest

from cosaving.errors import CosavingError
from cosaving.workspace.apply import Applied, Conflict, apply, undo
from cosaving.workspace.snapshot import ForbiddenPath, decode, encode

OLD = "one\ntwo\nthree\nfour\nfive\n"
NEW = OLD.replace("one", "1")
posix = pytest.mark.skipif(os.name == "nt", reason="modes and links")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "ws").mkdir()
    (tmp_path / "ws/a.txt").write_bytes(OLD.encode())
    return tmp_path / "ws"


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


def tree(root):
    return {
        path.relative_to(root).as_posix(): decode(path.read_bytes()) if path.is_file() else None
        for path in root.rglob("*")
    }


def test_changing_creating_and_deleting_and_undoing(root, journal):
    odd = "\ufeffa\r\nf\udcfcr\nb"
    (root / "gone").write_bytes(encode(odd))
    start = tree(root)
    applied = apply(root, {"a.txt": OLD, "gone": odd}, {"a.txt": NEW, "gone": None, "x/y/new": odd}, journal)
    assert tree(root) == {"a.txt": NEW, "x": None, "x/y": None, "x/y/new": odd}
    stored = Applied.model_validate(json.loads(json.dumps(applied.model_dump())))
    assert stored == applied == Applied.model_validate(json.loads(json.dumps(applied.model_dump())))
    undo(root, stored, journal)
    assert tree(root) == start
    assert [file.name for file in journal.iterdir() if file.name != "lock"] == []


@posix
def test_modes_are_kept_and_restored(root, journal):
    for name, mode in (("a.txt", 0o755), ("private", 0o600), ("run", 0o750)):
        (root / name).write_text(OLD if name == "a.txt" else f"{name}\n1\n2\n")
        (root / name).chmod(mode)
    before = tree(root)
    applied = apply(root, before, {"a.txt": NEW, "private": None, "run": None, "bin/go": "run\n1\n3\n"}, journal)
    assert [(root / name).stat().st_mode & 0o777 for name in ("a.txt", "bin/go")] == [0o755, 0o750]
    undo(root, applied, journal)
    assert [(root / name).stat().st_mode & 0o777 for name in ("a.txt", "private", "run")] == [0o755, 0o600, 0o750]


def test_edits_made_meanwhile_are_merged_and_survive_undo(root, journal):
    (root / "a.txt").write_bytes(OLD.replace("five", "5").encode())
    applied = apply(root, {"a.txt": OLD}, {"a.txt": NEW}, journal)
    assert applied.before == {"a.txt": OLD.replace("five", "5")}
    assert applied.after == tree(root) == {"a.txt": NEW.replace("five", "5")}
    (root / "a.txt").write_bytes(b"1\ntwo\n3\nfour\n5\n")
    undo(root, applied, journal)
    assert tree(root) == {"a.txt": "one\ntwo\n3\nfour\n5\n"}


def test_unsaved_text_counts_as_the_file(root, journal):
    at_start, at_accept = OLD + "unsaved\n", OLD + "unsaved\ntyped\n"
    apply(root, {"a.txt": at_start}, {"a.txt": NEW + "unsaved\n"}, journal, buffers={"a.txt": at_accept})
    assert tree(root) == {"a.txt": NEW + "unsaved\ntyped\n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a.txt": "uno\n" + OLD[4:]}, {"a.txt": NEW}),
        ({"a.txt": NEW}, {"a.txt": None}),
        ({"a.txt": None}, {"a.txt": NEW}),
        ({"b.txt": OLD}, {"b.txt": NEW}),
        ({}, {"a.txt/b": NEW}),
        ({}, {"folder": NEW}),
    ],
)
def test_a_conflict_writes_nothing(root, journal, before, after):
    (root / "folder").mkdir()
    with pytest.raises(Conflict, match=next(iter(after))) as caught:
        apply(root, before, {"0/fine": "x", **after}, journal)
    assert caught.value.paths == list(after)
    assert tree(root) == {"a.txt": OLD, "folder": None}


def test_what_is_there_already_is_not_ours_to_undo(root, journal):
    undo(root, apply(root, {"a.txt": None}, {"a.txt": OLD}, journal), journal)
    assert tree(root) == {"a.txt": OLD}


def test_undo_never_deletes_later_work(root, journal):
    applied = apply(root, {"a.txt": OLD}, {"a.txt": NEW, "x/new": "ours\n"}, journal)
    (root / "x/new").write_bytes(b"ours\ntheirs\n")
    with pytest.raises(Conflict, match="x/new"):
        undo(root, applied, journal)
    assert tree(root) == {"a.txt": NEW, "x": None, "x/new": "ours\ntheirs\n"}


@posix
def test_undo_touches_only_what_we_changed(root, journal):
    for name in (".git/HEAD", "nested/.git/HEAD", "node_modules/m/index.js", "sparse"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")
    os.truncate(root / "sparse", 2**30)
    (root / "loop").symlink_to("loop")
    (root / "empty").mkdir()

    def others():
        paths = (path for path in root.rglob("*") if path.relative_to(root).parts[0] not in ("a.txt", "x", "empty"))
        return {path: (path.lstat().st_ino, path.lstat().st_ctime_ns) for path in paths}

    start = others()
    applied = apply(root, {"a.txt": OLD}, {"a.txt": NEW, "x/new": "", "empty/new": ""}, journal)
    (root / "x/mine").write_text("mine")
    undo(root, applied, journal)
    assert others() == start
    assert (tree(root / "x"), tree(root / "empty"), (root / "a.txt").read_text()) == ({"mine": "mine"}, {}, OLD)


@posix
def test_links(root, journal, tmp_path):
    (root / "link").symlink_to("a.txt")
    (root / "out").symlink_to(tmp_path)
    apply(root, {"link": OLD}, {"link": NEW}, journal)
    assert (root / "link").is_symlink()
    with pytest.raises(Conflict):
        apply(root, {"link": NEW}, {"link": None}, journal)
    with pytest.raises(CosavingError, match="same file"):
        apply(root, {"link": NEW, "a.txt": NEW}, {"link": "x", "a.txt": "y"}, journal)
    for path in ("out/x", "../x", ".git/config", ".env"):
        with pytest.raises(ForbiddenPath):
            apply(root, {"a.txt": NEW}, {"a.txt": "y", path: "x"}, journal)
    assert (root / "a.txt").read_text() == NEW


def test_a_workspace_that_does_not_exist_yet(tmp_path, journal):
    apply(tmp_path / "fresh/ws", {}, {"a": "x"}, journal)
    assert tree(tmp_path / "fresh") == {"ws": None, "ws/a": "x"}
