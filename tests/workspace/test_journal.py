"""Real kills and real write failures in the middle of applying."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

from cosaving.errors import CosavingError
from cosaving.workspace.apply import apply, recover

pytestmark = pytest.mark.skipif(os.name == "nt", reason="fork and resource limits")
OLD = {"a": "old a\n", "d/b": "old b\n", "gone": "old\n"}
AFTER = {"a": "new a\n", "x/y/c": "new c\n", "gone": None, "d/b": "new b\n"}
OLD_TREE = {**OLD, "d": None}
NEW_TREE = {"a": "new a\n", "x": None, "x/y": None, "x/y/c": "new c\n", "d": None, "d/b": "new b\n"}

# Each line of stdin is a job, run in a forked child that is killed before its nth operation on a file.
KILLER = f"""
import itertools, os, signal, sys, filelock
from pathlib import Path
from cosaving.workspace.apply import apply, recover
root, journal = map(Path, sys.argv[1:])
for job in sys.stdin:
    verb, fatal = job.split()
    if not os.fork():
        count = itertools.count()
        def hook(event, args):
            if event.startswith(("open", "os.", "shutil.")) and str(args[0]).startswith(str(root.parent)):
                if next(count) == int(fatal):
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(hook)
        apply(root, {OLD}, {AFTER}, journal) if verb == "apply" else recover(journal)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def tree(root):
    return {path.relative_to(root).as_posix(): path.read_text() if path.is_file() else None for path in root.rglob("*")}


def reset(root):
    shutil.rmtree(root, ignore_errors=True)
    (root / "d").mkdir(parents=True)
    for path, text in OLD.items():
        (root / path).write_text(text)


@pytest.fixture
def root(tmp_path):
    reset(tmp_path / "ws")
    return tmp_path / "ws"


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


@pytest.fixture
def killed(root, journal):
    command = [sys.executable, "-c", KILLER, root, journal]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def killed(verb, step):
            print(verb, step, file=process.stdin, flush=True)
            status = int(process.stdout.readline())
            assert status in (0, -signal.SIGKILL)
            return status != 0

        yield killed


def kill_halfway(killed, root, journal):
    step = 0
    while killed("apply", step) and (root / "gone").exists():
        recover(journal)
        step += 1
    assert ((root / "a").read_text(), (root / "d/b").read_text()) == (AFTER["a"], OLD["d/b"])
    return step


def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(killed, root, journal):
    states = []
    for step in itertools.takewhile(lambda step: killed("apply", step), itertools.count()):
        recover(journal)
        assert tree(root) in (OLD_TREE, NEW_TREE), step
        states.append(tree(root))
        reset(root)
    assert tree(root) == NEW_TREE
    assert states.count(OLD_TREE) > 20 and NEW_TREE in states


def test_a_kill_at_any_step_of_recovering(killed, root, journal):
    halfway = kill_halfway(killed, root, journal)
    for step in itertools.takewhile(lambda step: killed("recover", step), itertools.count()):
        recover(journal)
        assert tree(root) == OLD_TREE, step
        killed("apply", halfway)
    assert step > 5


def test_recovering_keeps_what_the_user_wrote_after_the_kill(killed, root, journal):
    kill_halfway(killed, root, journal)
    (root / "a").write_text("mine\n")
    recover(journal)
    assert tree(root) == OLD_TREE | {"a": "mine\n"}


def test_applying_first_recovers(killed, root, journal):
    kill_halfway(killed, root, journal)
    assert apply(root, OLD, AFTER, journal).before == OLD | {"x/y/c": None}
    assert tree(root) == NEW_TREE


def test_nothing_to_recover_makes_nothing(journal):
    recover(journal)
    assert not journal.exists()


def test_processes_that_apply_and_recover_at_once(root, journal):
    (root / "a").write_text(old := "".join(f"{n}\n\n\n" for n in range(20)))
    script = f"""
import sys
from pathlib import Path
from cosaving.workspace.apply import apply, recover
root, journal = map(Path, sys.argv[1:3])
print(flush=True), input()
for n in range(int(sys.argv[3]), 20, 2):
    lines = {old!r}.split("\\n")
    apply(root, {{"a": {old!r}}}, {{"a": "\\n".join(line + "!" * (line == str(n)) for line in lines)}}, journal)
    recover(journal)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script, root, journal, first], **pipes) for first in "01"]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        os.write(process.stdin.fileno(), b"\n")
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0]
    assert tree(root) == OLD_TREE | {"a": old.replace("\n\n\n", "!\n\n\n")}


def test_a_save_in_the_middle_of_applying_is_not_overwritten(root, journal, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: (root / "d/b").write_text("saved just now\n"))
    with pytest.raises(CosavingError, match="saved just now"):
        apply(root, OLD, AFTER, journal)
    assert tree(root) == OLD_TREE | {"d/b": "saved just now\n"}


@pytest.mark.parametrize("size", [10, 5000])
def test_a_write_that_fails(root, journal, size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with pytest.raises(CosavingError, match="not written"):
            apply(root, OLD, AFTER | {"d/b": "x" * 10_000}, journal)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert tree(root) == OLD_TREE


def test_a_full_disk(tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs a small file system of its own")
    script = """
import sys
from pathlib import Path
from cosaving.errors import CosavingError
from cosaving.workspace.apply import apply
root = Path(sys.argv[1], "ws")
old = {name: "old" for name in "abc"}
apply(root, {}, old, root.with_name("journal"))
try:
    apply(root, old, {"a": None, "b": "new", "x/big": "x" * 100_000}, root.with_name("journal"))
except CosavingError as error:
    print(error, {path.name: path.read_text() for path in root.iterdir()} == old)
"""
    output = subprocess.run([*mounted, sys.executable, "-c", script, tmp_path], capture_output=True, text=True).stdout
    assert "No space left" in output and output.endswith("True\n")
