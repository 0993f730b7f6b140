import os

import pytest

from cosaving.checks import scratch as module
from cosaving.checks.scratch import Scratch
from cosaving.checks.toolchains import without
from cosaving.workspace.snapshot import Workspace


@pytest.fixture
def copy(root):
    def make(buffers=None):
        scratch = Scratch(Workspace(root, buffers), root.with_name("copy"))
        scratch.survey()
        scratch.lay({})
        return scratch

    return make


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_holds_what_tests_need_and_nothing_secret(lay, copy):
    needed = {".gitignore": b"made/\n", "a.py": b"saved", "tests/photo.png": b"\x89\0", "made/version.py": b"1"}
    lay({**needed, ".env": "A=1", "made/key.pem": "x", ".git/HEAD": "x", "__pycache__/a.pyc": "x"})
    assert files(copy({"a.py": "unsaved"}).root) == {**needed, "a.py": b"unsaved"}


def test_a_round_leaves_nothing_to_the_next_and_copies_only_what_differs(lay, copy):
    lay({"a.py": "a", "b.py": "b", "c.py": "c", "d/e.py": "e", "same.py": "s"})
    scratch = copy()
    start, untouched = files(scratch.root), (scratch.root / "same.py").stat().st_ctime_ns
    scratch.lay({"a.py": "new", "b.py": None, "f/g.py": "g"})
    assert files(scratch.root) == {"a.py": b"new", "c.py": b"c", "d/e.py": b"e", "same.py": b"s", "f/g.py": b"g"}
    (scratch.root / "c.py").write_text("spoilt")
    (scratch.root / "d/e.py").unlink()
    (scratch.root / "d/data.json").write_text("{}")
    scratch.lay({})
    assert files(scratch.root) == start
    assert (scratch.root / "same.py").stat().st_ctime_ns == untouched


def test_never_writes_through_a_link_that_a_program_left(root, lay, copy):
    lay({"d/e.py": "mine"})
    scratch = copy()
    module.remove(scratch.root / "d")
    (scratch.root / "d").symlink_to(root / "d")
    scratch.lay({"d/e.py": "changed"})
    assert (root / "d/e.py").read_text() == "mine" and (scratch.root / "d/e.py").read_text() == "changed"


def test_a_big_ignored_folder_is_linked_without_its_secrets(root, lay, copy, monkeypatch):
    monkeypatch.setattr(module, "_MOST_COPIED_FILES", 2)
    lay({".gitignore": "data/\n", "data/.env": "A=1", **{f"data/rows/{n}.csv": "1" for n in range(3)}})
    scratch = copy()
    assert (scratch.root / "data").is_symlink() and scratch.linked == [root / "data/rows"]
    scratch.lay({"data/rows/0.csv": "2"})
    assert (root / "data/rows/0.csv").read_text() == "1"
    assert [(scratch.root / f"data/rows/{n}.csv").read_text() for n in range(2)] == ["2", "1"]


def test_a_monorepo_package_leads_to_the_copy(root, lay, copy):
    lay({"packages/core/index.js": "old", "node_modules/@us/.keep": ""})
    (root / "node_modules/@us/core").symlink_to("../../packages/core")
    scratch = copy()
    scratch.lay({"packages/core/index.js": "new"})
    assert (scratch.root / "node_modules/@us/core/index.js").read_text() == "new"


def test_a_changed_script_stays_executable(root, lay, copy):
    lay({"run": "old"})
    (root / "run").chmod(0o755)
    scratch = copy()
    scratch.lay({"run": "new"})
    assert os.access(scratch.root / "run", os.X_OK)


def test_a_grant_above_the_workspace_leaves_it_out(root, lay):
    lay({"lib/a": "", "src/app/.env": "", "src/other/b": ""})
    assert sorted(without(root, [root / "src/app"])) == [root / "lib", root / "src/other"]
