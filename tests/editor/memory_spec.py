"""Set COSAVING_SCREENSHOTS to a folder to keep this scene in a dark and a light theme."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect

from tests.scripted import fenced

SLUG = "Turn a title into a URL slug, in slug.py. Example: assert slugify('Hi, World') == 'hi-world'"
TAGS = "Make hashtags from the words of a title, in tags.py. Example: assert tags('Hi there') == ['#hi', '#there']"
MODULE = 'import re\n\n\ndef {}(title):\n    words = re.{}(r"\\w+", title.lower())\n    return {}'


def test_a_shortcut_is_learned_drawn_shared_and_forgotten(editor, server, cosaving):
    def build_in_terminal(requirement, path, *drafts):
        server.script = [fenced(path, code) for code in drafts]
        done = cosaving("build", requirement, "--dir", editor.folder, "--price", "2,10", "--json")
        assert (done.json["status"], done.json["calls"]) == ("passed", len(drafts))

    build_in_terminal("Write mean.py", "mean.py", "def mean(values):\n    return sum(values) / len(values)")
    build_in_terminal("Write clamp.py", "clamp.py", "def clamp(n, low, high):\n    return max(low, min(n, high))")
    drafts = [("matchall", '"_".join(words)'), ("findall", '"_".join(words)'), ("findall", '"-".join(words)')]
    build_in_terminal(SLUG, "slug.py", *(MODULE.format("slugify", *draft) for draft in drafts))
    server.script = [fenced("tags.py", MODULE.format("tags", "matchall", '[f"#{word}" for word in words]'))]
    editor.open(
        {
            "cosaving.price": "2,10",
            "cosaving.maxTokens": 2000,
            "cosaving.maxSeconds": 60,
            "cosaving.maxCost": 0.02,
            "workbench.colorTheme": "Dark Modern",
        }
    )
    editor.show_side_bar()
    editor.command("Co-Saving: Build from Requirement")
    editor.answer("What should be built", TAGS)
    expect(editor.quick_input).to_contain_text("Forecast: ")
    editor.pick("Your limits")
    view = editor.run_view
    expect(view.get_by_role("status")).to_contain_text("The checks pass")
    expect(view.locator(".gauge .forecast")).to_have_count(3)
    expect(view.locator(".current .edge.shortcut").last).to_contain_text("replay")
    assert view.locator(".arc.taken").count()
    editor.row("Proposals", "tags.py").wait_for()
    editor.press("Proposed: tags.py", "Review")
    expect(editor.page.locator(".monaco-diff-editor")).to_contain_text("re.findall")
    if folder := os.environ.get("COSAVING_SCREENSHOTS"):
        photograph(editor, Path(folder))

    view.get_by_role("button", name="Reference").click()
    expect(view.locator("h1")).to_contain_text("slug.py")
    expect(view.locator("table").last).to_contain_text("γ = ")
    expect(editor.row("Spending", "This month")).to_contain_text(f"{server.billed:,} tokens")
    editor.row_action("Proposals", "Write clamp.py", "Accept All Files")
    editor.row_action("History", "clamp.py", "Undo the Run")
    expect(editor.row("History", "clamp.py")).to_contain_text("undone")
    editor.row("History", "mean.py").click()
    expect(view.locator("h1")).to_contain_text("mean.py")
    editor.row("History", "mean.py").click(button="right")
    editor.page.get_by_role("menuitem", name="Forget the Run").hover()
    editor.page.keyboard.press("Enter")
    editor.confirm("Forget")
    expect(editor.row("History", "mean.py")).to_have_count(0)

    pack = editor.folder / "cosaving-pack.json"
    editor.command("Co-Saving: Export Shortcuts")
    expect(editor.quick_input.locator(".quick-input-box input")).to_have_value(str(pack))
    editor.page.keyboard.press("Enter")
    editor.notification("Wrote")
    assert "matchall" in json.dumps(json.loads(pack.read_text())["shortcuts"])
    expect(editor.row("Shortcuts", "re.findall")).to_contain_text("paid 1 of 1")
    editor.row("Shortcuts", "re.findall").click()
    expect(editor.text).to_contain_text("A patch from run")
    editor.row_action("Shortcuts", "paid 1 of 1", "Forget the Shortcut")
    editor.confirm("Forget")
    expect(editor.row("Shortcuts", "paid 1 of 1")).to_have_count(0)
    editor.command("Co-Saving: Import Shortcuts")
    editor.pick(pack.name)
    editor.notification("1 of them new")


def photograph(editor, folder):
    editor.look_away()
    editor.page.screenshot(path=folder / "editor.png")
    editor.command("Preferences: Color Theme")
    editor.pick("Light Modern", typed="Light Modern")
    expect(editor.run_view.locator("body.vscode-light")).to_be_visible()
    editor.look_away()
    editor.page.screenshot(path=folder / "editor-light.png")
