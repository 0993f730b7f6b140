import subprocess

import pytest

from cosaving.errors import UsageError
from cosaving.review.targets import Target
from cosaving.review.uncommitted import uncommitted
from cosaving.workspace.snapshot import Workspace

TWO = "def one():\n    return 1\n\n\ndef two():\n    x = 1\n    return 2\n"


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True)

    run("init")
    return run


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_bytes(text.encode())


def test_the_changes_are_staged_unstaged_unsaved_and_new_code(git, tmp_path):
    names = ("staged", "edited", "unsaved", "same", "crlf", "cut", "gone")
    write(tmp_path, {**{f"{name}.py": TWO for name in names}, "moved.py": "x = 1\n", ".gitignore": "local.py\n"})
    git("add", ".")
    git("commit", "-m", "First")
    write(tmp_path, {"staged.py": TWO.replace("return 1", "return 0")})
    git("add", ".")
    git("mv", "moved.py", "there.py")
    git("rm", "gone.py")
    changed = {"edited.py": TWO.replace("2\n", "3\n"), "crlf.py": TWO.replace("\n", "\r\n")}
    write(
        tmp_path,
        {**changed, "cut.py": TWO.replace("    x = 1\n", ""), "né w.py": "y\n", "local.py": "z\n", "a.md": "A"},
    )
    assert uncommitted(Workspace(tmp_path, {"unsaved.py": TWO.replace("x =", "y =")})) == [
        Target("cut.py", frozenset({4, 5})),
        Target("edited.py", frozenset({4, 5, 6})),
        Target("né w.py"),
        Target("staged.py", frozenset({0, 1})),
        Target("unsaved.py", frozenset({4, 5, 6})),
    ]


def test_a_folder_inside_a_repository_has_its_own_changes(git, tmp_path):
    write(tmp_path, {"app/a.py": TWO, "app/b.py": TWO, "top.py": TWO})
    assert uncommitted(Workspace(tmp_path / "app")) == [Target("a.py"), Target("b.py")]
    git("add", ".")
    git("commit", "-m", "First")
    write(tmp_path, {"app/a.py": TWO.replace("return 1", "return 0"), "top.py": ""})
    assert uncommitted(Workspace(tmp_path / "app")) == [Target("a.py", frozenset({0, 1}))]


def test_nothing_from_the_repositorys_config_runs_and_its_index_is_untouched(git, tmp_path):
    write(tmp_path, {"a.py": TWO, ".gitattributes": "*.py filter=own diff=own\n"})
    git("add", ".")
    git("commit", "-m", "First")
    for setting in ("core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "filter.own.clean"):
        git("config", setting, "touch ran; true")
    write(tmp_path, {"a.py": TWO.replace("return 1", "return 0")})
    index = (tmp_path / ".git/index").read_bytes()
    assert [target.path for target in uncommitted(Workspace(tmp_path))] == ["a.py"]
    assert (not (tmp_path / "ran").exists(), (tmp_path / ".git/index").read_bytes()) == (True, index)
    git("diff")
    assert (tmp_path / "ran").exists()


def test_without_a_repository_the_remedy_is_named(tmp_path):
    with pytest.raises(UsageError, match="Name files"):
        uncommitted(Workspace(tmp_path))
