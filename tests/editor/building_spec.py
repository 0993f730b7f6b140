import re
import threading

from playwright.sync_api import expect

from tests.scripted import Reply, fenced

DOUBLE = "Write double.py with double(n).\nassert double(2) == 4"
RIGHT, WRONG = (fenced("double.py", f"def double(n):\n    return n {sign} 2") for sign in "*-")


def test_a_build_is_watched_reviewed_by_file_and_undone(editor, server):
    gate, markup = threading.Event(), "<img src=x> [x](command:evil)"
    server.script = [Reply(RIGHT, gate=gate), fenced("notes.py", "NOTE = 1")]
    editor.open({"cosaving.price": "2,10"})
    editor.build(f"Write double.py. {markup}")
    view = editor.run_view
    expect(view.get_by_role("status")).to_contain_text("The programmer is writing")
    expect(editor.status.locator(".codicon-sync")).to_be_visible()
    gate.set()
    expect(view.get_by_role("status")).to_contain_text("The checks pass")
    expect(view.get_by_role("meter", name="Tokens")).to_contain_text(f"{server.billed:,}")
    expect(view.locator("h1")).to_contain_text("<img src=x>")
    assert view.locator("img").count() == 0

    view.get_by_role("button", name="Revise").click()
    editor.answer("What should change", "Add notes.py")
    editor.pick("Your limits")
    editor.press("Proposed: double.py, notes.py", "Review")
    expect(editor.page.locator(".monaco-diff-editor")).to_contain_text("return n * 2")
    assert not list(editor.folder.iterdir())
    editor.page.get_by_role("button", name="Accept This File").click()
    expect(editor.page.locator(".monaco-diff-editor")).to_contain_text("NOTE = 1")
    editor.page.get_by_role("button", name="Reject This File").click()
    expect(view.locator("#files")).to_contain_text("new, rejected")
    assert {file.name: file.read_text() for file in editor.folder.iterdir()} == {
        "double.py": "def double(n):\n    return n * 2\n"
    }

    editor.status.hover()
    expect(editor.page.locator(".workbench-hover")).to_contain_text(
        re.compile(rf"Tokens.*Time.*Money.*Today: {server.billed:,} tokens, \$0\.0", re.DOTALL)
    )
    view.get_by_role("button", name="Prompt and reply of the programmer").press("Enter")
    expect(editor.text).to_contain_text("reply (stop)")
    editor.status.click()
    editor.pick("Undo")
    editor.notification("Took back")
    assert not list(editor.folder.iterdir())


def test_unsaved_edits_are_read_merged_and_saved(editor, server):
    gate, file = threading.Event(), editor.folder / "shop.py"
    file.write_bytes(b"\xef\xbb\xbfRATE = 1\r\n\r\n\r\ndef price(n):\r\n    return n * RATE\r\n\r\n\r\nLAST = 0\r\n")
    edit = "shop.py\n<<<<<<< SEARCH\n    return n * RATE\n=======\n    return n * RATE + 5\n>>>>>>> REPLACE\n"
    server.script = [Reply(edit, gate=gate)]
    editor.open().open_file("shop.py")
    editor.page.keyboard.press("End")
    editor.page.keyboard.type("7")
    editor.build("Add a fee of 5 in price")
    expect(editor.run_view.get_by_role("status")).to_contain_text("writing")
    assert "RATE = 17" in server.prompts[0]
    editor.page.get_by_text("LAST").click()
    editor.page.keyboard.press("End")
    editor.page.keyboard.type("  # typed meanwhile")
    gate.set()
    badge = editor.page.locator(".activitybar").get_by_role("tab", name="Co-Saving").locator(".badge")
    expect(badge).to_have_text("1")
    editor.press("Proposed: shop.py", "Accept All")
    expect(badge).to_be_hidden()
    expect(editor.text).to_contain_text("RATE + 5")
    expect(editor.page.locator(".tab.dirty")).to_have_count(0)
    assert file.read_bytes() == (
        b"\xef\xbb\xbfRATE = 17\r\n\r\n\r\ndef price(n):\r\n    return n * RATE + 5\r\n\r\n\r\n"
        b"LAST = 0  # typed meanwhile\r\n"
    )


def test_a_budget_runs_out_is_topped_up_and_the_result_is_recalled(editor, server, store):
    (editor.folder / "wish.md").write_text(DOUBLE)
    server.script = [Reply(WRONG, usage={"prompt_tokens": 120, "completion_tokens": 400}), RIGHT]
    editor.open().open_file("wish.md")
    editor.command("Co-Saving: Build from This File")
    editor.pick("Another budget")
    editor.answer("to confirm", "lots")
    expect(editor.quick_input).to_contain_text("Give tokens, time or money")
    editor.answer("Budget for", "600 tokens")
    editor.notification("Stopped by the budget")
    expect(editor.status).to_contain_text("520 / 600 tokens")
    expect(editor.status).to_have_class(re.compile("warning-kind"))
    editor.press("Stopped by the budget", "Add Budget")
    editor.pick("Some more")
    editor.notification("The checks pass")
    assert [(row.status, row.calls) for row in store.runs()] == [("passed", 2)]

    editor.page.get_by_text("assert double").first.click()
    editor.page.keyboard.press("Control+A")
    editor.command("Co-Saving: Build from Selection")
    editor.pick("Your limits")
    editor.notification("Recalled from memory")
    assert len(server.requests) == 2
    editor.run_view.get_by_role("button", name="Build Afresh").click()
    expect(editor.run_view.get_by_role("status")).to_have_text("✓The checks pass")
    assert len(server.requests) == 3


def test_a_run_survives_a_cancel_and_a_crash_and_closing_leaves_no_process(editor, server):
    stalled = Reply(RIGHT, gate=threading.Event())
    server.script = [stalled, stalled, RIGHT]
    second = editor.data / "second"
    second.mkdir()
    workspace = editor.data / "both.code-workspace"
    workspace.write_text('{"folders": [{"path": "project"}, {"path": "second"}]}')
    editor.open(workspace=workspace)
    editor.command("Co-Saving: Build from Requirement")
    editor.pick("second")
    editor.answer("What should be built", "Write double.py")
    editor.pick("Your limits")
    status = editor.run_view.get_by_role("status")
    expect(status).to_contain_text("writing")
    editor.run_view.get_by_role("button", name="Cancel").click()
    expect(status).to_contain_text("Cancelled")
    editor.command("Co-Saving: Add Budget and Go On")
    editor.notification("No run was stopped by its budget")
    editor.command("Co-Saving: Resume the Run")
    expect(status).to_contain_text("writing")

    editor.processes("lsp")[0].kill()
    editor.press("backend stopped during a run", "Resume")
    editor.press("The checks pass", "Accept All")
    editor.notification("Accepted and saved double.py")
    assert (second / "double.py").is_file()
    assert not list(editor.folder.iterdir())

    (backend,) = editor.processes("lsp")
    editor.page.goto("about:blank")
    backend.wait(timeout=30)
