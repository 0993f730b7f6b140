"""Real kills, a real full disk, and processes that race for one daily limit. For Linux.

python -m tests.faults.crashes {kills,race} TIMES, or unshare -Urm python -m tests.faults.crashes full-disk TIMES.
Each victim is forked, which saves its imports.
"""

import asyncio
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import aclosing, closing, suppress
from datetime import date
from functools import partial
from pathlib import Path
from random import Random

import psutil

from cosaving import proposals
from cosaving.budget.limits import Spend
from cosaving.engine import Engine
from cosaving.errors import FAULT, CosavingError
from cosaving.memory.store import Store
from cosaving.models.endpoint import Endpoint
from cosaving.settings import Settings
from tests.faults import project
from tests.scripted import Reply, ScriptedServer

PHASES = ("build", "accept", "undo")
_SUBREAPER = 36
_SPAWNING = "import subprocess\n\nsubprocess.run(['sleep', '600'], start_new_session=True)\n"


class Scene:
    """One project and store, and a model that gets the change right at its second try."""

    def __init__(self, folder, server, is_python=False, **settings):
        self.folder, self.server, self.is_python = folder, server, is_python
        self.root, self.settings = folder / "project", Settings(**settings)
        self.files = project.change(7, is_python) | ({"cart.py": _SPAWNING + project.python(7)} if is_python else {})
        project.lay(self.root, is_python)
        self.before, self.old = project.tree(self.root), project.texts(self.root)
        good = project.as_reply(self.files)
        server.script, server.bill = [good.replace("return", "return )", 1), good], []

    def do(self, phase, listen=None):
        with closing(Store(self.folder / "home")) as store:
            run_id = next((row.id for row in store.runs()), None)
            if phase in ("accept", "undo"):
                return getattr(proposals, phase)(store, run_id)
            return asyncio.run(self._conduct(store, run_id if phase == "resume" else None, listen))

    async def _conduct(self, store, run_id, listen):
        async with aclosing(Endpoint("scripted", self.server.url, None)) as model:
            engine = Engine(store, model, self.settings, listen)
            request = project.request(self.root, self.settings, self.is_python)
            return await (engine.resume(run_id, Spend()) if run_id else engine.build(request))

    def verify(self):
        """All is whole, and the work can be finished and taken back. Returns what the crash had left."""
        with closing(Store(self.folder / "home")) as store:
            proposals.recover(store)
            assert store.execute("PRAGMA integrity_check")[0][0] == "ok"
            run = next((store.load(row.id) for row in store.runs()), None)
            assert self.server.billed <= store.spent_since(date.today()).tokens == (run.spent.tokens if run else 0)
        assert project.texts(self.root) == self.old | (self.files if run and run.accepted else {})
        left = "no run" if not run else run.fate if run.finished else "unfinished"
        if not run or not run.finished or run.finished.status not in ("passed", "unverified"):
            run = self.do("resume")
        if run.pending:
            assert self.do("accept").fate == "applied"
            assert project.texts(self.root) == self.old | self.files
        if not run.undone:
            self.do("undo")
        assert project.tree(self.root) == self.before, (left, project.tree(self.root))
        return left


def _fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _wait(pid):
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status


def _do_until_killed(scene, phase, fatal_call):
    """Python's calls of built-in functions are the clock, so that a busy machine does not bunch the kills."""
    calls = 0

    def count(_frame, event, _arg):
        nonlocal calls
        calls += event == "c_call"
        if calls == fatal_call:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)
    try:
        scene.do(phase)
    finally:
        sys.setprofile(None)
    return calls


def _do_until_the_program_runs(scene):
    def watch():
        while True:
            with suppress(psutil.Error):
                if any(child.name() == "sleep" for child in psutil.Process().children(recursive=True)):
                    os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    run = scene.do("build")
    raise AssertionError(f"The program did not run: {run.best}")


def kills(folder, server, times):
    ctypes.CDLL(None).prctl(_SUBREAPER, 1)  # An orphan becomes our child, however it detached itself.
    random, seen = Random(0), Counter()
    Scene(folder / "cold", server).verify()
    warm = Scene(folder / "warm", server)
    lengths = {phase: _do_until_killed(warm, phase, -1) for phase in PHASES}
    while seen["kills"] < times:
        is_python = seen["kills"] % 20 == 0
        scene = Scene(Path(tempfile.mkdtemp(dir=folder)), server, is_python)
        phase = "build" if is_python else random.choice(PHASES)
        for earlier in PHASES[: PHASES.index(phase)]:
            scene.do(earlier)
        at_random = partial(_do_until_killed, scene, phase, random.randint(1, lengths[phase]))
        if _wait(_fork(partial(_do_until_the_program_runs, scene) if is_python else at_random)):
            left_running = psutil.Process().children(recursive=True)
            assert not psutil.wait_procs(left_running, timeout=20)[1]
            seen.update(["kills", f"in {phase}, left {scene.verify()}"])
            seen["with processes running"] += bool(left_running)
            print(f"\r{seen['kills']} kills", end="", file=sys.stderr)
        shutil.rmtree(scene.folder)
    return seen


def full_disk(folder, server, times):
    """To be run in a mount namespace of its own."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", folder], check=True)
    random, seen, ballast = Random(0), Counter(), folder / "ballast"

    def fill(*_):
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))
        os.truncate(ballast, ballast.stat().st_size - 4096 * random.randint(0, 14))

    def listen(run, _event):
        if run.length == fatal_event:
            fill()
        elif run.length > fatal_event and random.random() < 0.3:
            ballast.unlink(missing_ok=True)

    for number in range(times):
        scene, phase, fatal_event = Scene(folder / str(number), server), PHASES[number % 3], random.randint(1, 9)
        for earlier in PHASES[: PHASES.index(phase)]:
            scene.do(earlier)
        if phase != "build":
            fill()
        try:
            ending = scene.do(phase, listen).finished
            assert FAULT not in ending.reason
            told = "an error" if ending.status == "error" else "no error"
        except CosavingError as error:
            assert "space" in str(error), error
            told = "an error"
        ballast.unlink(missing_ok=True)
        seen[f"in {phase}, told {told}, left {scene.verify()}"] += 1
        shutil.rmtree(scene.folder)
    subprocess.run(["umount", "--lazy", folder], check=True)
    return seen


def race(folder, server, times):
    """One process dies between reserving and settling. Then eight at once ask for more than is left."""
    seen = Counter()
    for number in range(times):
        limit = "monthly_tokens" if number % 2 else "daily_tokens"
        scene = Scene(folder / str(number), server, max_tokens=1500, **{limit: 5000})
        scene.do("build")
        server.script = [Reply(" ".join(map(str, range(900))), gate=(gate := threading.Event()))]
        while server.asked.acquire(blocking=False):
            pass
        victim = _fork(partial(scene.do, "build"))
        server.asked.acquire()
        os.kill(victim, signal.SIGKILL)
        _wait(victim)
        gate.set()
        for pid in [_fork(partial(scene.do, "build")) for _ in range(8)]:
            _wait(pid)
        with closing(Store(scene.folder / "home")) as store:
            assert 4000 < server.billed <= store.spent_since(date.today()).tokens <= 5000
            seen.update(row.status for row in store.runs())
    return seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top, ScriptedServer("") as scripted:
        tempfile.tempdir = top  # What the victims leave there goes with it.
        trial = {"kills": kills, "full-disk": full_disk, "race": race}[sys.argv[1]]
        for name, number in sorted(trial(Path(tempfile.mkdtemp()), scripted, int(sys.argv[2])).items()):
            print(f"{number:>5}  {name}")
