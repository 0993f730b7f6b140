"""VS Code, as code-server in Chromium, driven as a user would."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import platformdirs
import psutil
from playwright.sync_api import expect

PREFIX = Path(os.environ.get("CODE_SERVER_PREFIX") or platformdirs.user_cache_path("cosaving-ci") / "code-server")
CODE_SERVER = [PREFIX / "bin/node", PREFIX / "share/code-server/out/node/entry.js"]
PATIENCE_MS = 60_000
QUIET = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.tips.enabled": False,
    "workbench.welcomePage.walkthroughs.openOnInstall": False,
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "remote.autoForwardPorts": False,
    "files.autoSave": "off",
    "git.openRepositoryInParentFolders": "never",
}
expect.set_options(timeout=PATIENCE_MS)


def code_server(data, extensions, *arguments):
    folders = ["--config", data / "config.yaml", "--user-data-dir", data, "--extensions-dir", extensions]
    return [*CODE_SERVER, *folders, *arguments]


def install(vsix, data, extensions):
    command = code_server(data, extensions, "--install-extension", vsix)
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "EXTENSIONS_GALLERY": "{}"})


class Workbench:
    """Fill `folder`, then call `open`. `page` is Playwright's."""

    def __init__(self, browser, data, extensions, folder, settings):
        self.data, self.folder, self._extensions, self._settings = data, folder, extensions, settings
        self._context = browser.new_context(viewport={"width": 1440, "height": 900})
        self._context.set_default_timeout(PATIENCE_MS)
        self.page = self._context.new_page()
        self.process = None

    def own_extensions(self):
        """A copy of the installed extensions, which this editor alone uses."""
        self._extensions = shutil.copytree(self._extensions, self.data / "extensions")
        return self._extensions

    def open(self, settings=None, *, workspace=None, environment=None, asks_for_trust=False, ready=True):
        """`settings` are the user's, on top of those that choose the scripted model."""
        chosen = {
            name: value for name, value in (QUIET | self._settings | (settings or {})).items() if value is not None
        }
        for scope in ("User", "Machine"):
            (self.data / scope).mkdir(exist_ok=True)
            (self.data / scope / "settings.json").write_text(json.dumps(chosen))
        options = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"]
        options += ["--disable-workspace-trust"] * (not asks_for_trust)
        log = self.data / "code-server.log"
        self.process = subprocess.Popen(
            code_server(self.data, self._extensions, *options),
            env={**os.environ, "EXTENSIONS_GALLERY": "{}", **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log.open("w"),
            text=True,
            start_new_session=True,
        )
        address = next(found[0] for line in self.process.stdout if (found := re.search(r"http://127.0.0.1:\d+", line)))
        self.page.goto(f"{address}/?workspace={workspace}" if workspace else f"{address}/?folder={self.folder}")
        if ready:
            self.wait_until_ready()
        return self

    def close(self):
        self._context.close()
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()

    def processes(self, argument):
        """Those of this editor that were started with an argument."""
        children = psutil.Process(self.process.pid).children(recursive=True)
        return [child for child in children if argument in child.as_dict(["cmdline"], ad_value=[])["cmdline"]]

    def wait_until_ready(self):
        expect(self.status.locator(".codicon-dashboard")).to_be_visible(timeout=3 * PATIENCE_MS)

    @property
    def status(self):
        return self.page.locator('[id="cosaving.cosaving.budget"]')

    @property
    def quick_input(self):
        return self.page.locator(".quick-input-widget")

    @property
    def run_view(self):
        return self.page.frame_locator("iframe.webview").frame_locator("#active-frame")

    @property
    def text(self):
        """The lines shown in the active editor."""
        return self.page.locator(".editor-group-container.active .view-lines").last

    def command(self, title):
        self.page.keyboard.press("F1")
        self.pick(title, typed=f">{title}")

    def open_file(self, name):
        self.page.keyboard.press("Control+P")
        self.pick(name, typed=name)
        expect(self.page.locator(".editor-group-container.active .tab.active")).to_contain_text(name)
        expect(self.page.locator(".editor-group-container.active .monaco-editor.focused")).to_be_visible()

    def pick(self, label, typed=None):
        if typed:
            self.quick_input.locator(".quick-input-box input").fill(typed)
        self.quick_input.locator(".monaco-list-row", has_text=label).first.click()

    def answer(self, question, text):
        """Types into the input box that shows `question`."""
        expect(self.quick_input).to_be_visible()
        expect(self.quick_input).to_contain_text(question)
        self.quick_input.locator(".quick-input-box input").fill(text)
        self.page.keyboard.press("Enter")

    def notification(self, text):
        toast = self.page.locator(".notification-toast", has_text=text).first
        expect(toast).to_be_visible()
        return toast

    def press(self, notification, button):
        self.notification(notification).get_by_role("button", name=button, exact=True).click()

    def confirm(self, button):
        self.page.locator(".monaco-dialog-box").get_by_role("button", name=button).click()

    def build(self, requirement, budget="Your limits"):
        self.command("Co-Saving: Build from Requirement")
        self.answer("What should be built", requirement)
        self.pick(budget)

    def show_side_bar(self):
        self.page.locator(".activitybar").get_by_role("tab", name="Co-Saving").click()

    def row(self, view, text):
        """A row of one of our tree views."""
        pane = self.page.locator(".pane", has=self.page.locator(".pane-header", has_text=view))
        return pane.locator(".monaco-list-row", has_text=text).first

    def row_action(self, view, text, action):
        self.row(view, text).hover()
        self.row(view, text).get_by_role("button", name=action).click()
        self.look_away()

    def look_away(self):
        """Moves the mouse to where it brings up no tooltip."""
        self.page.mouse.move(200, 15)
