import asyncio
import socket
import subprocess
import sys
import tempfile
import uuid
import venv
from pathlib import Path

import psutil
import pytest

from cosaving.checks import sandbox
from cosaving.checks.runner import Runner
from cosaving.checks.sandbox import Limits, sandbox_name
from cosaving.workspace.snapshot import Workspace

pytestmark = pytest.mark.skipif(not sandbox_name(), reason="needs a sandbox")

# As on Ubuntu 24.04, where unshare succeeds and the steps after it are refused.
REFUSE_NAMESPACES = "import cosaving.checks.warden.linux as linux; linux._replace_root = lambda job: 1 / 0; main()"
ESCAPING_CHILD = """
import os, subprocess, sys
subprocess.Popen([sys.executable, "-c", "import os, time; os.fork() and os._exit(0); time.sleep(600)", sys.argv[1]],
                 start_new_session=True).wait()
open("started", "w").close()
while sys.argv[2:]: pass
"""


@pytest.fixture(params=["default", "no namespaces"] if sys.platform == "linux" else ["default"])
def kind(request, monkeypatch):
    if request.param == "no namespaces":
        monkeypatch.setattr(sandbox, "_WARDEN", sandbox._WARDEN.replace("main()", REFUSE_NAMESPACES))
    return request.param


@pytest.fixture
async def runner(root, lay, kind):
    lay({"a.py": "", ".env": "PLAIN=made-up-marker\n", ".git/config": "[core]\n", "node_modules/left/pad.js": "x"})
    made = Runner(Workspace(root), confined=True)
    yield made
    await made.close()


async def python(runner, code, *arguments, **limits):
    return await runner.run({}, ["python", "-c", code, *map(str, arguments)], Limits(**{"seconds": 30, **limits}))


async def succeeds(runner, *statements):
    attempt = "import sys, os, socket\nfor code in sys.argv[1:]:\n try: exec(code); print(1)\n except OSError: print(0)"
    result = await python(runner, attempt, *statements)
    assert result.succeeded, result.output
    return [line == "1" for line in result.stdout.split()]


def running(token):
    return [each for each in psutil.process_iter(["cmdline"]) if token in (each.info["cmdline"] or ())]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_reads_the_copy_and_packages_but_no_other_file_of_the_user(runner, root):
    beside = root.with_name("diary.txt")
    beside.write_text("private")
    allowed = ["a.py", "node_modules/left/pad.js"]
    denied = [beside, root / ".env", root / ".git/config", root / "a.py", ".env", ".git/config"]
    seen = await succeeds(runner, *(f"open({str(path)!r}).read()" for path in allowed + denied))
    assert seen == [True] * len(allowed) + [False] * len(denied)


async def test_writes_only_in_the_copy(runner, root):
    outside = [root / "a.py", root / "new.py", "node_modules/left/pad.js"]
    writes = [f"open({str(path)!r}, 'w').write('changed')" for path in ["a.py", "new.py", *outside]]
    assert (await succeeds(runner, *writes, f"os.remove({str(root / 'a.py')!r})"))[:2] == [True, True]
    assert (root / "a.py").read_text() == "" and (root / "node_modules/left/pad.js").read_text() == "x"
    assert not (root / "new.py").exists()


async def test_what_can_be_read_cannot_be_changed_in_any_way(runner, root):
    ways = ["os.truncate('%/pad.js', 0)", "os.remove('%/pad.js')", "os.rename('%/pad.js', '%/moved')"]
    ways += ["os.mkdir('%/new')", "os.rmdir('%/empty')", "os.symlink('x', '%/new')", "os.mkfifo('%/new')"]
    ways += ["os.open('%/new', os.O_CREAT)", "os.open('%/pad.js', os.O_TRUNC)", "os.link('%/pad.js', 'mine')"]
    (root / "node_modules/left/empty").mkdir()
    assert await succeeds(runner, *(way.replace("%", "node_modules/left") for way in ways)) == [False] * len(ways)


async def test_files_can_be_moved_and_run_within_the_copy(runner):
    steps = ["os.mkdir('d')", "open('run', 'w').write('#!/bin/sh')", "os.chmod('run', 0o700)"]
    steps += ["os.rename('run', 'd/run')", "assert os.system('d/run') == 0", "open('/dev/null', 'w').write('x')"]
    assert await succeeds(runner, *steps) == [True] * len(steps)


async def test_signals_no_process_of_the_user(runner, kind):
    if kind == "no namespaces":
        from cosaving.checks.warden import landlock

        if landlock.version() < 6:
            pytest.skip("needs Linux 6.12")
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as other:
        assert await succeeds(runner, f"os.kill({other.pid}, 0)", "os.kill(os.getpid(), 0)") == [False, True]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock")
async def test_nothing_runs_where_the_kernel_refuses_the_rules(runner, monkeypatch):
    refuse = "import cosaving.checks.warden.landlock as landlock; landlock._PATH_BENEATH = 99; main()"
    monkeypatch.setattr(sandbox, "_WARDEN", sandbox._WARDEN.replace("main()", refuse))
    result = await python(runner, "print('ran')")
    assert (result.ending, result.stdout) == ("unstarted", "")


def test_a_folders_name_adds_no_rule_to_seatbelt(root):
    from cosaving.checks.warden import seatbelt

    (folder := root / r"a\")) (allow default) ;").mkdir()
    root.joinpath("link").symlink_to(folder)
    rule = seatbelt.profile([], [str(root / "link"), str(root / "missing")]).splitlines()[-1]
    assert rule == rf'(allow file-write* (subpath "{root}/a\\\")) (allow default) ;"))'


async def test_a_link_in_the_projects_environment_grants_nothing(root, kind):
    venv.create(root / ".venv", symlinks=True)
    root.with_name("private").mkdir()
    root.with_name("private").joinpath("diary.txt").write_text("private")
    (root / ".venv/share").symlink_to(root.with_name("private"))
    made = Runner(Workspace(root), confined=True)
    assert await succeeds(made, "open('.venv/pyvenv.cfg')", "open('.venv/share/diary.txt')") == [True, False]
    await made.close()


async def test_reaches_no_service_of_the_user(runner):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as local,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(f"{folder}/service")
        local.listen()
        connected = await succeeds(
            runner,
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({local.getsockname()!r})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
        )
        assert connected[:2] == [False, False]
        with pytest.raises(BlockingIOError):
            udp.recv(1, socket.MSG_DONTWAIT)


@pytest.mark.skipif(sys.platform != "linux", reason="Seatbelt cannot tell a program's ports from the user's")
async def test_a_program_can_talk_to_its_own_server(runner):
    code = """
import http.server as h, threading, urllib.request
server = h.HTTPServer(("", 0), h.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f"http://localhost:{server.server_port}/a.py", timeout=9).status)
"""
    result = await python(runner, code)
    assert result.stdout == "200\n", result.output


async def test_inherits_no_key_and_no_input(runner, monkeypatch):
    monkeypatch.setenv("UNREMARKABLE", "made-up-value")
    result = await python(runner, "import os, sys; print(repr(sys.stdin.read()), 'UNREMARKABLE' in os.environ)")
    assert result.stdout == "'' False\n"


async def test_time_output_and_memory_are_bounded(runner):
    assert (await python(runner, "while True: pass", seconds=0.2)).ending == "time"
    flood = await python(runner, "while True: print('y' * 999)", output_bytes=1 << 20)
    assert flood.ending == "output" and len(flood.output) < 300_000
    hog = await python(runner, "import time; kept = b'x' * (200 << 20); time.sleep(20)", memory_bytes=100 << 20)
    assert hog.ending == "memory"


async def test_a_missing_program_is_told_apart_from_a_failing_one(runner):
    assert (await runner.run({}, ["no-such-program"], Limits(9))).ending == "unstarted"
    failing = await python(runner, "raise SystemExit(127)")
    assert (failing.ending, failing.status) == ("exit", 127)


async def test_no_orphan_after_the_program_ends(runner):
    token = uuid.uuid4().hex
    assert (await python(runner, ESCAPING_CHILD, token)).succeeded
    assert not running(token)


async def test_no_orphan_after_cancelling(runner):
    token = uuid.uuid4().hex
    task = asyncio.create_task(python(runner, ESCAPING_CHILD, token, "loop"))
    await until((runner.root / "started").exists)
    assert len(running(token)) == 2
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not running(token)


async def test_no_orphan_after_our_own_process_is_killed(root, kind, tmp_path, monkeypatch):
    token = uuid.uuid4().hex
    code = f"""
import asyncio, pathlib
from cosaving.checks import runner, sandbox
from cosaving.workspace.snapshot import Workspace
sandbox._WARDEN = {sandbox._WARDEN!r}
made = runner.Runner(Workspace(pathlib.Path({str(root)!r})), confined=True)
print(made.root, flush=True)
asyncio.run(made.run({{}}, ["python", "-c", {ESCAPING_CHILD!r}, {token!r}, "loop"], sandbox.Limits(60)))
"""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    ours = await asyncio.create_subprocess_exec(sys.executable, "-c", code, stdout=asyncio.subprocess.PIPE)
    await until(Path((await ours.stdout.readline()).decode().strip(), "started").exists)
    assert len(running(token)) == 2
    ours.kill()
    await ours.wait()
    await until(lambda: not running(token))
