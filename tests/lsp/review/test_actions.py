import re

from lsprotocol import types

from cosaving.memory.lessons import Lessons
from cosaving.workspace.focus import Focus
from tests.review.teaching import SHOVE, TICKS, teach


def of_another_tool(line, start, end, message):
    span = types.Range(types.Position(line, start), types.Position(line, end))
    return types.Diagnostic(span, message, source="Pyright")


async def test_a_known_fault_has_a_free_fix_a_paid_one_and_a_dismissal(editor, store, server, tmp_path):
    teach(store, tmp_path, TICKS)
    editor.open("a.py", "import time\ntime.ticks()\n")
    (known,) = await editor.shows("a.py", "time.ticks")
    free, paid, dismissal = await editor.actions("a.py", known)
    assert free.title == "Write `time.perf_counter`, not `time.ticks` (Co-Saving, free)"
    assert [edit.new_text for edit in free.edit.document_changes[0].edits] == ["perf_counter"]
    assert re.fullmatch(r"Fix with Co-Saving \(about [\d,]+ tokens\)", paid.title)
    await editor.choose(dismissal)
    await editor.shows("a.py")
    assert (await editor.run("cosaving.check", editor.uri("a.py")))["findings"] == 0
    assert (Lessons(store).record(TICKS.shortcut.id).tries, server.requests, store.runs()) == (1, [], [])
    await editor.run("cosaving.check", editor.uri("a.py"), {"restore": True})
    await editor.shows("a.py", "time.ticks")


async def test_another_tools_diagnostic_gets_the_free_fix_too(editor, store, tmp_path):
    teach(store, tmp_path, SHOVE)
    editor.open("a.py", "def add(items):\n    items.shove(1)\n")
    free, paid = await editor.actions("a.py", of_another_tool(1, 10, 15, 'Cannot access attribute "shove"'))
    await editor.choose(free)
    assert (editor.texts["a.py"], paid.command.command) == ("def add(items):\n    items.append(1)\n", "cosaving.fix")


async def test_a_paid_fix_is_a_build_whose_result_reaches_a_standard_client(editor, server, store, tmp_path):
    editor.open("a.py", "")
    editor.type("a.py", "def half(n):\n    return n / 2\n")
    server.script = ["a.py\n<<<<<<< SEARCH\n    return n / 2\n=======\n    return n // 2\n>>>>>>> REPLACE\n"]
    (paid,) = await editor.actions("a.py", of_another_tool(1, 11, 16, "Returns a float, not an int"))
    run = store.load((await editor.choose(paid))["run"])
    assert (run.request.purpose, run.request.focus) == ("build", Focus(path="a.py", first_line=2, last_line=2))
    assert "Returns a float, not an int" in server.prompts[0]
    (edit,) = (await editor.edits.get()).changes[editor.uri("a.py")]
    assert edit.new_text == (tmp_path / "a.py").read_text() == "def half(n):\n    return n // 2\n"


async def test_a_claim_goes_once_its_fix_is_taken_though_its_line_stays(editor, server):
    code = "def mean(values):\n    return sum(values) / len(values)\n"
    mended = code.replace("    return", "    if not values:\n        return 0\n    return")
    server.script = ["`len(values)`: may be zero.", f"a.py\n```\n{mended}```\n"]
    editor.open("a.py", code)
    await editor.run("cosaving.review", editor.uri("a.py"))
    (claim,) = await editor.shows("a.py", "len(values)")
    await editor.choose((await editor.actions("a.py", claim))[0])
    editor.type("a.py", (await editor.edits.get()).changes[editor.uri("a.py")][0].new_text)
    await editor.shows("a.py")


async def test_no_fix_sends_a_secret_or_ignored_file(editor, server, tmp_path):
    (tmp_path / ".gitignore").write_text("local.py\n")
    editor.open(".env", "A=1\n")
    editor.open("local.py", "x = 1\n")
    assert list(await editor.actions(".env", of_another_tool(0, 0, 1, "Odd"))) == []
    (paid,) = await editor.actions("local.py", of_another_tool(0, 0, 1, "Unused"))
    assert ((await editor.choose(paid))["status"], server.requests) == ("error", [])
    assert "local.py is ignored" in editor.messages[-1]
