import os
import pty
import signal
import subprocess
import threading

import pytest

from tests.conftest import COMMAND
from tests.scripted import Reply, fenced

TASK = "Write double in solution.py.\nassert double(3) == 6"
CODE = "def double(x):\n    return x * 2\n"
RIGHT, WRONG = fenced("solution.py", CODE), fenced("solution.py", CODE.replace("*", "-"))


def test_yes_applies_and_undo_takes_back(cosaving, server, tmp_path):
    server.script = [RIGHT]
    done = cosaving("build", TASK, "--dir", "new", "--yes", "--json")
    assert (done.returncode, done.json["status"], done.json["calls"], done.json["files"]) == (
        0,
        "passed",
        1,
        ["solution.py"],
    )
    assert (done.json["spent"]["tokens"], done.json["spent"]["usd"]) == (server.billed, None)
    assert (tmp_path / "new/solution.py").read_text() == CODE
    (tmp_path / "new/mine.txt").write_text("mine")
    assert cosaving("undo", "--dir", "new").returncode == 0
    assert [file.name for file in (tmp_path / "new").iterdir()] == ["mine.txt"]
    assert "nothing to undo" in cosaving("undo", "--dir", "new").stderr


def test_with_no_terminal_the_proposal_is_kept_until_it_is_applied(cosaving, server, tmp_path):
    server.script = [RIGHT]
    assert "cosaving apply" in cosaving("build", TASK).stdout
    assert list(tmp_path.iterdir()) == []
    assert "+    return x * 2" in cosaving("diff").stdout
    assert cosaving("apply").returncode == 0
    assert (tmp_path / "solution.py").read_text() == CODE


def test_a_rejected_proposal_cannot_be_applied(cosaving, server):
    server.script = [RIGHT]
    run = cosaving("build", TASK, "--json").json["run"]
    assert cosaving("reject").returncode == 0
    assert "it was rejected" in cosaving("apply", run[:5]).stderr


@pytest.mark.parametrize("exists", [False, True])
def test_failing_code_is_applied_only_if_it_replaces_nothing(cosaving, server, tmp_path, exists):
    server.script = [WRONG]
    if exists:
        (tmp_path / "solution.py").write_text("def double(x):\n    return x\n")
    done = cosaving("build", TASK, "--yes", "--json")
    assert (done.returncode, done.json["fate"]) == (1, "kept" if exists else "applied")
    assert ("x - 2" in (tmp_path / "solution.py").read_text()) != exists


def test_a_budget_too_small_for_one_call_is_told_to_add_tokens(cosaving):
    advice = cosaving("build", TASK, "--max-tokens", 20).stdout.splitlines()[-1]
    assert ("--max-tokens" in advice, "--max-seconds" in advice) == (True, False)


def test_a_run_stopped_by_the_budget_is_resumed_over_its_applied_draft(cosaving, server, tmp_path):
    server.script = [WRONG, RIGHT]
    stopped = cosaving("build", TASK, "--max-tokens", 220, "--yes")
    assert (stopped.returncode, len(server.requests)) == (3, 1)
    assert "cosaving resume" in stopped.stdout
    done = cosaving("resume", "--max-tokens", 1000, "--yes", "--json")
    assert (done.returncode, done.json["limits"]["tokens"], done.json["spent"]["tokens"]) == (0, 1220, server.billed)
    assert (tmp_path / "solution.py").read_text() == CODE
    cosaving("undo")
    assert list(tmp_path.iterdir()) == []


def test_code_that_cannot_be_run_is_unverified(cosaving, server):
    server.script = [fenced("main.lua", 'print("hi")')]
    done = cosaving("build", "Greet in main.lua.")
    assert done.returncode == 4
    assert "Not checked" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        *([TASK, flag, value] for flag, value in [("--max-tokens", 0), ("--max-seconds", -1), ("--max-cost", "nan")]),
        [TASK, "--max-cost", 0.05],
        [TASK, "--policy", "eager"],
        [TASK, "--base-url", "localhost:11434"],
        [TASK, "--no-such-flag"],
        [" "],
        ["@missing.md"],
    ],
)
def test_wrong_usage_spends_nothing(cosaving, server, arguments):
    done = cosaving("build", *arguments, "--json")
    assert (done.returncode, done.json["calls"], server.requests) == (2, 0, [])


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize(("ending", "code"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_an_interrupted_run_keeps_its_draft_and_resumes(cosaving, server, tmp_path, ending, code):
    server.script = [WRONG, Reply(RIGHT, gate=threading.Event()), RIGHT]
    process = subprocess.Popen([*COMMAND, "build", TASK, "--yes"], cwd=tmp_path)
    assert server.asked.acquire(timeout=60) and server.asked.acquire(timeout=60)
    process.send_signal(getattr(signal, ending))
    assert (process.wait(), list(tmp_path.iterdir())) == (code, [])
    assert "x - 2" in cosaving("diff").stdout
    done = cosaving("resume", "--yes", "--json")
    assert (done.returncode, len(server.requests), done.json["spent"]["estimated"]) == (0, 3, True)


def test_a_terminal_shows_gauges_and_asks(cosaving, server, tmp_path):
    gate = threading.Event()
    server.script = [Reply(RIGHT, gate=gate)]
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen([*COMMAND, "build", TASK], cwd=tmp_path, env={**os.environ, "TERM": "xterm"}, **streams)

    def read_until(text):
        seen = b""
        while text not in seen:
            seen += os.read(ours, 4096)

    read_until(b"of 60,000")
    gate.set()
    read_until(b"Apply 1 file?")
    os.write(ours, b"\n")
    assert process.wait() == 0
    assert (tmp_path / "solution.py").read_text() == CODE


def test_a_model_s_text_cannot_steer_the_terminal(cosaving, server):
    server.script = [fenced("main.py", 'raise ValueError("\\x1b]0;title\\x07\\x1b[2J")')]
    done = cosaving("build", "Write main.py.")
    assert "ValueError" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_runs_are_listed_shown_searched_and_forgotten(cosaving, server):
    server.script = [WRONG, RIGHT]
    run = cosaving("build", TASK, "--json").json["run"]
    assert [row["id"] for row in cosaving("runs", "search", "DOUBLE", "write", "--json").json] == [run]
    shown = cosaving("runs", "show", run, "--calls").stdout
    assert "It fails:" in shown
    assert "scores lower" in shown
    cosaving("runs", "forget", run)
    assert cosaving("runs", "--json").json == []


def test_doctor_names_what_is_wrong(cosaving, server):
    assert cosaving("doctor").returncode == 0
    server.__exit__()
    done = cosaving("doctor", "--json")
    assert [part["name"] for part in done.json if part["state"] == "problem"] == ["model"]
    assert done.returncode == 1


def test_lean_loads_no_embedding_model_and_help_no_engine(cosaving, server):
    server.script = [RIGHT]
    listing = {"env": {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}}
    built, helped = cosaving("build", TASK, **listing).stderr, cosaving("--help", **listing).stderr
    assert "cosaving.engine" in built
    assert not any(name in built for name in ("fastembed", "onnxruntime", "numpy"))
    assert "pydantic" not in helped
