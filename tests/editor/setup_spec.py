import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from http.server import BaseHTTPRequestHandler
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name
from playwright.sync_api import expect

from tests.editor.workbench import install
from tests.lsp.keys import keys_sent_to
from tests.scripted import ScriptedServer, fenced

ROOT = Path(__file__).parents[2]
NO_MODEL = {"cosaving.model": None, "cosaving.baseUrl": None}


def unshared(editor):
    """Gives the editor a global storage with no backend in it."""
    storage = editor.data / "User/globalStorage/cosaving.cosaving"
    storage.unlink()
    return storage / "backend"


def test_first_use_from_no_python_through_a_cancelled_set_up_to_pip(editor, server):
    backend, tools = unshared(editor), editor.data / "bin"
    tools.mkdir()
    (tools / "sh").symlink_to(shutil.which("sh"))
    (editor.folder / "cosaving.py").write_text("raise SystemExit('the workspace was on the path')")
    # Any login shell would bring the usual PATH back.
    environment = {"PATH": str(tools), "VSCODE_CLI": "1", "PYTHONPATH": str(editor.folder), "PIP_COMPILE": "0"}
    editor.open(environment=environment, ready=False)
    editor.notification("needs Python 3.11 or newer")
    (tools / "python3").symlink_to(os.path.realpath(sys.executable))
    editor.press("needs Python", "Try Again")
    editor.press("installing the backend", "Cancel")
    expect(editor.status.locator(".codicon-circle-slash")).to_be_visible()
    assert not list(backend.iterdir())

    editor.command("Welcome: Open Walkthrough")
    editor.pick("Get Started with Co-Saving")
    editor.page.get_by_text("Build something").first.click()
    editor.page.get_by_role("button", name="Build from Requirement").click()
    server.script = [fenced("first.py", "FIRST = 1")]
    editor.answer("What should be built", "Write first.py")
    editor.wait_until_ready()
    editor.pick("Your limits")
    editor.notification("Proposed: first.py")
    (environment,) = backend.iterdir()
    assert next(environment.glob("lib/*/site-packages/cosaving-*/INSTALLER")).read_text().strip() == "pip"
    installed = [*distributions(path=[str(next(environment.glob("lib/*/site-packages")))])]
    locked = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    pinned = {(each["name"], each["version"]) for each in locked}
    assert {each.name for each in installed if (canonicalize_name(each.name), each.version) not in pinned} <= {
        "pip",
        "setuptools",
    }


def test_a_workspace_must_be_trusted_and_cannot_choose_the_endpoint_or_raise_a_limit(editor, server):
    with ScriptedServer("") as other:
        wishes = {"baseUrl": other.url, "model": "dear", "python": "/no/python", "maxTokens": 10**6}
        (editor.folder / ".vscode").mkdir()
        (editor.folder / ".vscode/settings.json").write_text(
            json.dumps({f"cosaving.{k}": v for k, v in wishes.items()})
        )
        quiet = {"security.workspace.trust.startupPrompt": "never", "cosaving.maxTokens": 9000}
        editor.open(quiet, asks_for_trust=True, ready=False)
        editor.show_side_bar()
        expect(editor.page.locator(".welcome-view").first).to_contain_text("nothing runs until you trust")
        editor.command("Co-Saving: Build from Requirement")
        editor.press("nothing runs until you trust", "Manage Workspace Trust")
        editor.page.locator(".workspace-trust-editor .monaco-button", has_text="Trust").first.click()
        editor.wait_until_ready()
        editor.page.keyboard.press("Escape")

        server.script = [fenced("safe.py", "SAFE = 1")]
        editor.build("Write safe.py", budget="9,000 tokens")
        editor.notification("Proposed: safe.py")
        assert [request["model"] for request in server.requests] == ["scripted"]
        assert not other.requests


def test_the_picker_opens_when_needed_keeps_a_key_and_lends_the_editors_models(editor, server, store, tmp_path):
    keys, vsix = keys_sent_to(server), tmp_path / "provider.vsix"
    vsce = ROOT / "node_modules/.bin/vsce"
    package = [
        vsce,
        "package",
        "--no-dependencies",
        "--allow-missing-repository",
        "--allow-star-activation",
        "--skip-license",
    ]
    subprocess.run([*package, "--out", vsix], cwd=Path(__file__).with_name("provider"), check=True, capture_output=True)
    install(vsix, editor.data, editor.own_extensions())
    server.script = [fenced("keyed.py", "KEYED = 1")]
    editor.open(NO_MODEL)
    editor.command("Co-Saving: Build from Requirement")
    editor.answer("What should be built", "Write keyed.py")
    editor.pick("Any URL")
    editor.answer("The base URL", server.url)
    editor.answer("The API key", "made-up-key")
    editor.pick("scripted")
    editor.pick("Your limits")
    editor.notification("Proposed: keyed.py")
    assert keys == {"made-up-key"}
    assert all("made-up-key" not in file.read_text() for file in editor.data.glob("*/settings.json"))
    editor.command("Co-Saving: Forget an API Key")
    editor.pick(server.url)

    editor.command("Co-Saving: Choose a Model")
    editor.pick("Lent model")
    editor.notification("Its spending is an estimate")
    editor.build("Write lent.py")
    editor.notification("Proposed: lent.py. Spent ~")
    assert store.load(store.runs()[0].id).pending == {"lent.py": "def lent():\n    return 1\n"}
    editor.command("Co-Saving: Forget an API Key")
    editor.notification("No API key is stored")
    editor.command("Notifications: Show Notifications")
    editor.page.locator(".notifications-center").get_by_role("button", name="Open the Setting").click()
    expect(editor.page.locator(".settings-editor")).to_contain_text("Dollars per million tokens")


class SlowHub(BaseHTTPRequestHandler):
    """Sends a quarter of any file, and stalls."""

    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"X-Repo-Commit": "0" * 40, "ETag": '"1"', "Content-Length": 48 * 2**20}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(bytes(12 * 2**20))
        self.server.stopped.wait()


def test_a_new_wheel_gets_a_new_backend_and_a_download_can_be_cancelled(editor, server, tmp_path):
    backend, extensions = unshared(editor), editor.own_extensions()
    server.RequestHandlerClass = SlowHub
    uv_cache = subprocess.run(["uv", "cache", "dir"], check=True, capture_output=True, text=True).stdout.strip()
    hub = {"HF_ENDPOINT": server.url.removesuffix("/v1"), "XDG_CACHE_HOME": str(tmp_path), "UV_CACHE_DIR": uv_cache}
    editor.open(NO_MODEL, environment=hub)
    with zipfile.ZipFile(next(extensions.rglob("*.whl")), "a") as wheel:
        wheel.comment = b"rebuilt"
    editor.command("Co-Saving: Restart the Backend")
    editor.notification("setting up")
    editor.wait_until_ready()
    assert len(list(backend.glob("*/ready"))) == 2

    editor.command("Co-Saving: Choose a Model")
    editor.pick("Embedded model")
    editor.confirm("Download")
    editor.notification("Downloading Qwen")
    (download,) = editor.processes("download")
    editor.press("Downloading Qwen", "Cancel")
    download.wait(timeout=30)
    assert "embedded" not in (editor.data / "Machine/settings.json").read_text()


@pytest.mark.real_model
@pytest.mark.timeout(1200)
def test_the_embedded_model_is_installed_on_demand_and_builds(editor):
    unshared(editor)
    editor.open(NO_MODEL)
    editor.command("Co-Saving: Choose a Model")
    editor.pick("Embedded model")
    editor.confirm("Download")
    expect(editor.page.locator(".notification-toast", has_text="embedded.")).to_be_visible(timeout=600_000)
    editor.build("Write a Python function add(a, b) that returns the sum. Example: assert add(2, 3) == 5")
    expect(editor.run_view.get_by_role("status")).to_contain_text("The checks pass", timeout=500_000)
    editor.run_view.get_by_role("button", name="Accept All").click()
    editor.notification("Accepted and saved")
    (file,) = editor.folder.glob("*.py")
    subprocess.run(
        [sys.executable, "-c", f"from {file.stem} import add; assert add(20, 22) == 42"], cwd=editor.folder, check=True
    )
