"""Set COSAVING_SCREENSHOTS to a folder to keep this scene in a dark and a light theme."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect

from tests.scripted import fenced

SLUG = "Write slug.py with slugify(text), for URLs. slugify('Hello, World') == 'hello-world'"
ANCHOR = "Write anchor.py with anchor(text), for URLs. anchor('Hello, World') == '#hello-world'"


def slug(name, imports="", lower=".lower()", prefix=""):
    body = f'    words = re.findall(r"[a-z0-9]+", text{lower}, re.I)\n    return {prefix}"-".join(words)'
    return f"{imports}def {name}(text):\n{body}"


def test_a_shortcut_is_learned_drawn_shared_and_forgotten(editor, server, cosaving, store, tmp_path_factory):
    def build_elsewhere(requirement, *script):
        server.script = list(script)
        done = cosaving("build", requirement, "--dir", editor.folder, "--price", "2,10", "--json")
        assert done.json["status"] == "passed"

    build_elsewhere(
        "Write mean.py with mean(values). mean([1, 3]) == 2",
        fenced("mean.py", "def mean(values):\n    return sum(values) / len(values)"),
    )
    build_elsewhere(
        "Write clamp.py with clamp(n, low, high). clamp(9, 0, 5) == 5",
        fenced("clamp.py", "def clamp(n, low, high):\n    return max(low, min(n, high))"),
    )
    good = "import re\n\n\n"
    build_elsewhere(
        SLUG,
        *(
            fenced("slug.py", code)
            for code in (slug("slugify", good, ".lowercase()"), slug("slugify", good, ""), slug("slugify", good))
        ),
    )
    server.script = [fenced("anchor.py", slug("anchor", good, ".lowercase()", '"#" + '))]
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
    editor.answer("What should be built", ANCHOR)
    expect(editor.quick_input).to_contain_text("Forecast: ")
    editor.pick("Your limits")
    view = editor.run_view
    expect(view.get_by_role("status")).to_contain_text("The checks pass")
    expect(view.locator(".gauge .forecast")).to_have_count(3)
    expect(view.locator(".current .edge.shortcut").last).to_contain_text("replay")
    assert view.locator(".arc.taken").count()
    editor.row("Proposals", "anchor.py with").wait_for()
    editor.press("Proposed: anchor.py", "Review")
    expect(editor.page.locator(".monaco-diff-editor")).to_contain_text("text.lower()")
    if folder := os.environ.get("COSAVING_SCREENSHOTS"):
        photograph(editor, Path(folder))

    view.get_by_role("button", name="Reference").click()
    expect(view.locator("h1")).to_contain_text("slug.py")
    expect(view.locator("table").last).to_contain_text("γ = ")
    expect(editor.row("Spending", "This month")).to_contain_text(f"{server.billed:,} tokens")
    editor.row_action("Proposals", "clamp.py with", "Accept All Files")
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
    editor.answer("Export Shortcuts", str(pack))
    editor.notification("Wrote")
    assert "lowercase" in json.dumps(json.loads(pack.read_text())["shortcuts"])
    expect(editor.row("Shortcuts", "lowercase")).to_contain_text("paid 1 of 1")
    editor.row("Shortcuts", "lowercase").click()
    expect(editor.text).to_contain_text("A patch from run")
    editor.row_action("Shortcuts", "paid 1 of 1", "Forget the Shortcut")
    editor.confirm("Forget")
    expect(editor.row("Shortcuts", "paid 1 of 1")).to_have_count(0)
    editor.command("Co-Saving: Import Shortcuts")
    editor.answer("Import Shortcuts", str(pack))
    editor.notification("1 of them new")


def photograph(editor, folder):
    editor.page.mouse.move(700, 20)
    editor.page.screenshot(path=folder / "editor.png")
    editor.command("Preferences: Color Theme")
    editor.pick("Light Modern", typed="Light Modern")
    expect(editor.run_view.locator("body.vscode-light")).to_be_visible()
    editor.page.screenshot(path=folder / "editor-light.png")
