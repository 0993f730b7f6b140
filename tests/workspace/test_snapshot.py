import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosaving.workspace import listing, snapshot
from cosaving.workspace.ignore import is_ignored
from cosaving.workspace.snapshot import ForbiddenPath, Workspace

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and FIFOs")


def lay(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    return root


@posix_only
@pytest.mark.parametrize(
    "path", ["../beside/a.txt", "{beside}/a.txt", "link.txt", "door/a.txt", ".git/config", "loop", "a\0b"]
)
def test_reading_stays_inside(tmp_path, path):
    lay(tmp_path, {"beside/a.txt": "private", "ws/.git/config": "private"})
    root = tmp_path / "ws"
    (root / "link.txt").symlink_to("../beside/a.txt")
    (root / "door").symlink_to("../beside")
    (root / "loop").symlink_to("loop")
    workspace = Workspace(root)
    assert workspace.paths == []
    if path != "loop":  # Newer Pythons resolve a loop to itself, which is then no file.
        with pytest.raises(ForbiddenPath):
            workspace.read(path.format(beside=tmp_path / "beside"))
    assert not workspace.may_show("link.txt")


@posix_only
def test_secret_files_are_out_of_reach_by_any_name(tmp_path):
    lay(tmp_path, {".env.staging": "A=made-up-marker", "real.txt": "B=second-marker", ".env.example": "A="})
    (tmp_path / "soft.py").symlink_to(".env.staging")
    (tmp_path / "hard.py").hardlink_to(tmp_path / ".env.staging")
    (tmp_path / ".env").symlink_to("real.txt")
    workspace = Workspace(tmp_path, {".env.local": "C=unsaved-marker"})
    assert workspace.paths == [".env.example"]
    for path in (".env.staging", "soft.py", "hard.py", "real.txt", ".env.local"):
        with pytest.raises(ForbiddenPath):
            workspace.read(path)
    assert "marker" not in workspace.redact("made-up-marker second-marker unsaved-marker")


def test_ignored_secrets_are_masked(tmp_path):
    lay(
        tmp_path,
        {".gitignore": ".env*\nkeys/", "app/.env": "\ufeffA=first-marker\r\n", "keys/api.key": "second-marker"},
    )
    (tmp_path / ".env.win").write_bytes(b"\xff\xfe" + "A=third-marker".encode("utf-16-le"))
    assert "marker" not in Workspace(tmp_path).redact("first-marker second-marker third-marker")


@posix_only
def test_listing_skips_what_would_stall_it(tmp_path, monkeypatch):
    lay(tmp_path, {
        ".gitignore": "out/\n", "a.py": "", "out/b.py": "", "node_modules/x/c.js": "", "env/pyvenv.cfg": "",
        "env/lib/d.py": "", "inner/.git/HEAD": "", "inner/e.py": "", "app.min.js": "", "uv.lock": "", "blob": "\0\1",
    })  # fmt: skip
    with (tmp_path / "huge.py").open("wb") as file:
        file.truncate(2**30)
    (tmp_path / "loop").symlink_to(".")
    for name in ("pipe.py", ".env", "inner/.gitignore"):
        os.mkfifo(tmp_path / name)
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: entered.append(Path(folder).name) or scandir(folder))

    workspace = Workspace(tmp_path)
    assert workspace.paths == [".gitignore", "a.py", "inner/e.py"]
    assert sorted(entered) == sorted([tmp_path.name, "env", "inner"])
    assert workspace.read("pipe.py") is None
    assert workspace.redact("text") == "text"
    with pytest.raises(ForbiddenPath, match="too large"):
        workspace.read("huge.py")


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MOST_FILES", 1)
    with pytest.raises(listing.UsageError, match="smaller folder"):
        _ = Workspace(lay(tmp_path, {"a.py": "", "b.py": ""})).paths


SEGMENT = st.sampled_from(["a", "b", "*", "**", "*.py", "x.py", "?.txt", "[ab]", "y*"])
PATTERN = st.builds(
    lambda start, segments, end: start + "/".join(segments) + end,
    st.sampled_from(["", "", "/", "!", "!/"]),
    st.lists(SEGMENT, min_size=1, max_size=3),
    st.sampled_from(["", "", "/", " "]),
)
TREE = [f"{folder}{name}" for folder in ("", "a/", "b/", "a/b/", "a/b/a/") for name in ("x.py", "y.txt")]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_ignore_rules_agree_with_git(tmp_path):
    subprocess.run(["git", "init", "-q", lay(tmp_path, dict.fromkeys(TREE, ""))], check=True)

    @settings(derandomize=True, max_examples=200, deadline=None, database=None)
    @given(st.lists(PATTERN, max_size=4), st.lists(PATTERN, max_size=2))
    def agree(outer, inner):
        lay(tmp_path, {".gitignore": "\n".join(outer), "a/.gitignore": "\r\n".join(inner)})
        command = ["git", "ls-files", "--others", "--exclude-standard"]
        expected = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split()
        assert Workspace(tmp_path).paths == sorted(expected)
        assert {path for path in TREE if not is_ignored(tmp_path, path)} == set(TREE) & set(expected)

    agree()


def test_rules_of_the_repository_around_apply_unless_they_hide_the_whole_workspace(tmp_path):
    lay(tmp_path, {".git/HEAD": "", ".gitignore": "/app/local.py\nscratch/\n"})
    lay(tmp_path, dict.fromkeys(["app/local.py", "app/a.py", "scratch/b.py"], ""))
    assert Workspace(tmp_path / "app").paths == ["a.py"]
    assert Workspace(tmp_path / "scratch").paths == ["b.py"]


def test_the_user_s_own_ignore_file_applies(tmp_path, monkeypatch):
    lay(
        tmp_path,
        {".gitconfig": "[core]\n\texcludesFile = ~/mine\n", "mine": "notes.md", "ws/notes.md": "", "ws/a.py": ""},
    )
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    assert Workspace(tmp_path / "ws").paths == ["a.py"]


def test_buffers_are_listed_unless_ignored(tmp_path):
    lay(tmp_path, {".gitignore": "local*", "a.py": "saved"})
    workspace = Workspace(tmp_path, {"a.py": "typed", "new.py": "", "local.py": ""})
    assert workspace.paths == [".gitignore", "a.py", "new.py"]
    assert workspace.read("a.py") == "typed"


def test_the_first_sight_is_kept(tmp_path):
    workspace = Workspace(lay(tmp_path, {"a.py": "first"}))
    assert (workspace.read("a.py"), workspace.read("b.py")) == ("first", None)
    lay(tmp_path, {"a.py": "second", "b.py": "new"})
    assert (workspace.read("a.py"), workspace.read("b.py")) == ("first", None)
    assert workspace.read("a.py", {"a.py": None}) is None


def test_a_small_workspace_has_one_fingerprint_wherever_it_lies(tmp_path):
    one = lay(tmp_path / "one", {"a.py": "x = 1"})
    two = lay(tmp_path / "two", {"a.py": "x = 1", ".env": "A=1"})
    assert Workspace(one).fingerprint == Workspace(two).fingerprint


@pytest.mark.parametrize("hashed_files", [1000, 0])
def test_the_fingerprint_follows_edits(tmp_path, monkeypatch, hashed_files):
    monkeypatch.setattr(snapshot, "_HASHED_FILES", hashed_files)
    before = Workspace(lay(tmp_path, {"a.py": "x = 1"})).fingerprint
    assert Workspace(tmp_path).fingerprint == before
    assert Workspace(tmp_path, {"a.py": "x = 3"}).fingerprint != before
    os.utime(lay(tmp_path, {"a.py": "x = 2"}) / "a.py", (1, 1))
    assert Workspace(tmp_path).fingerprint != before
