import json
import os
import signal
import subprocess
import sys
from contextlib import aclosing

import pytest

from cosaving.engine import Engine
from cosaving.events import Request
from cosaving.memory.store import Store
from cosaving.models.choice import choose_model
from cosaving.settings import load_settings
from tests.scripted import ScriptedServer

# A suite that is started in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

COMMAND = [os.environ.get("INSTALLED_COSAVING", sys.executable), "-m", "cosaving"]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the developer's own store, model or key."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("COSAVING_HOME", str(folder))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "COSAVING_MODEL"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def store(home):
    store = Store(home)
    yield store
    store.close()


@pytest.fixture
def server():
    with ScriptedServer("") as server:
        yield server


@pytest.fixture
def build(store, server, tmp_path_factory):
    """Runs the real engine on the script given, in a new folder unless `root` names one."""

    async def build(requirement, *script, root=None, listen=None, fresh=False, **given):
        server.script = list(script) or server.script
        root = root or tmp_path_factory.mktemp("workspace")
        settings = load_settings(store.home, root, **{"model": "scripted", "base_url": server.url, **given})
        request = Request(
            requirement=requirement,
            root=str(root),
            policy=settings.policy,
            limits=settings.limits,
            test=settings.test,
            fresh=fresh,
        )
        async with aclosing(await choose_model(settings)) as model:
            return await Engine(store, model, settings, listen).build(request)

    return build


@pytest.fixture
def cosaving(server, tmp_path, monkeypatch):
    """Runs the command in `tmp_path`, with the scripted server as its model. `.json` is its parsed output."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("COSAVING_MODEL", "scripted")

    def run(*arguments, **options):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **{"cwd": tmp_path, "input": "", **options})
        assert "Traceback" not in done.stderr
        done.json = json.loads(done.stdout) if "--json" in arguments else None
        return done

    return run
