import re
import subprocess
from contextlib import suppress

from playwright.sync_api import expect

from tests.scripted import fenced

SHOP = """\
import time


def mean(prices):
    print("🧾🧾", time.ticks())
    print("🧾", totl)
    return sum(prices) / (len(prices) - 1)
"""
CLAIMS = "`len(prices) - 1`: Divides by one too few. <b>[x](command:evil)</b>\n`sum(prices)`: sum is not imported."


def problems(editor):
    return editor.page.locator(".markers-panel .monaco-list-row .marker-message-details-container")


def go_to(editor, message):
    """A click on a problem selects the code that it marks."""
    problems(editor).filter(has_text=message).locator(".marker-message-line").first.dblclick(position={"x": 5, "y": 5})
    expect(editor.page.locator(".monaco-editor.focused")).to_be_visible()


def quick_fix(editor, message, title):
    go_to(editor, message)
    rows = editor.page.locator(".action-widget .monaco-list-row")
    for _ in range(10):  # VS Code drops the request when its own, for the new selection, overtakes it.
        editor.page.keyboard.press("Control+.")
        with suppress(AssertionError):
            expect(rows.first).to_be_visible(timeout=3000)
            break
    expect(rows.filter(has_text=title)).to_be_visible()
    for _ in range(rows.count()):
        if title in editor.page.locator(".action-widget .monaco-list-row.focused").inner_text():
            break
        editor.page.keyboard.press("ArrowDown")
    editor.page.keyboard.press("Enter")


def test_code_is_reviewed_and_each_finding_is_fixed_or_dismissed(editor, server, cosaving):
    taught = "import time\nprint(time.ticks())\n"
    server.script = [fenced("t.py", taught), fenced("t.py", taught.replace("ticks", "monotonic"))]
    server.script += ["OK", CLAIMS, CLAIMS, fenced("rates.json", '{"a": 1, "b": 2}')]
    run = cosaving("build", "Write a clock in t.py", "--json").json["run"]
    (editor.folder / "shop.py").write_text(SHOP, encoding="utf-8")
    (editor.folder / "rates.json").write_text('{"a": 1 "b": 2}\n')
    subprocess.run(["git", "init", "-q"], cwd=editor.folder, check=True)
    editor.open().open_file("shop.py")
    expect(editor.page.locator(".squiggly-warning")).to_have_count(1)
    assert len(server.requests) == 2

    editor.page.keyboard.press("Shift+End")
    editor.command("Co-Saving: Review Selection")
    editor.notification("No findings in 1 file")
    assert "prices" not in server.prompts[2]
    editor.command("Co-Saving: Review Uncommitted Changes")
    expect(editor.notification("3 findings in 1 file")).to_contain_text("1 claim dropped")
    editor.press("3 findings in 1 file", "Show Findings")
    expect(problems(editor).filter(has_text="'ticks'")).to_have_text(re.compile(f"Co-Saving shortcut.*run {run}"))
    expect(problems(editor).filter(has_text="Co-Saving reviewer")).to_contain_text("<b>[x](command:evil)</b>")
    go_to(editor, "totl")
    editor.page.keyboard.type("prices")
    expect(problems(editor)).to_have_count(2)

    problems(editor).locator(".monaco-link", has_text=run).click()
    expect(editor.run_view.locator("h1")).to_contain_text("Write a clock")
    quick_fix(editor, "Divides", "Dismiss")
    expect(problems(editor)).to_have_count(1)
    quick_fix(editor, "ticks", "time.monotonic")
    expect(problems(editor)).to_have_count(0)
    editor.page.keyboard.press("Control+S")
    expect(editor.page.locator(".tab.dirty")).to_have_count(0)
    mended = SHOP.replace("ticks", "monotonic").replace("totl", "prices")
    assert ((editor.folder / "shop.py").read_text(encoding="utf-8"), len(server.requests)) == (mended, 4)
    editor.command("Co-Saving: Review This File")
    editor.press("1 dismissed earlier", "Restore Dismissed")
    expect(problems(editor)).to_contain_text(["Divides"])
    expect(editor.run_view.locator("h1")).to_have_text("Review shop.py")

    editor.open_file("rates.json")
    quick_fix(editor, "Expected comma", "Fix with Co-Saving (about")
    editor.press("Proposed: rates.json", "Accept All")
    expect(problems(editor)).to_have_count(1)
    assert (editor.folder / "rates.json").read_text() == '{"a": 1, "b": 2}\n'
