import asyncio
import subprocess
import threading

import pytest

from tests.review.teaching import TICKS, teach
from tests.scripted import Reply, fenced

MEAN = "def mean(values):\n    return sum(values) / (len(values) - 1)\n"
CLAIM = "`len(values) - 1`: divides by one too few."


async def test_open_and_save_show_known_faults_and_a_check_shows_all(editor, store, server, tmp_path):
    teach(store, tmp_path, TICKS)
    editor.open("a.py", "import time\ntime.ticks()\nprint(totl, math.pi)\n")
    (known,) = await editor.shows("a.py", "time.ticks")
    assert (known.source, known.code) == ("Co-Saving shortcut", TICKS.shortcut.id)
    editor.type("a.py", editor.texts["a.py"] + "x = time.ticks\n")
    editor.save("a.py")
    await editor.shows("a.py", "time.ticks", "time.ticks")
    await editor.run("cosaving.check", editor.uri("a.py"))
    found = await editor.shows("a.py", "time.ticks", "totl", "math", "time.ticks")
    assert (found[1].source, found[1].code, server.requests) == ("Co-Saving check", "F821", [])


async def test_a_shortcuts_finding_links_to_the_run_that_taught_it(unstarted, build):
    code = "import time\nprint(time.ticks())\n"
    run = await build("Write t.py", fenced("t.py", code), fenced("t.py", code.replace("ticks", "monotonic")))
    editor = await unstarted.start(options={"preferences": {}})
    editor.open("a.py", code)
    (known,) = await editor.shows("a.py", "time.ticks")
    assert known.code == f"run {run.id}"
    assert run.id in known.code_description.href


async def test_findings_move_with_edits_and_vanish_when_stale(editor, server):
    server.script = [CLAIM]
    editor.open("a.py", f"{MEAN}print(totl)\n")
    await editor.run("cosaving.review", editor.uri("a.py"))
    await editor.shows("a.py", "len(values) - 1", "totl")
    editor.type("a.py", f"# \f\nx = (\n{MEAN}print('🧾', totl)\n")
    await editor.shows("a.py", "len(values) - 1", "totl")
    await editor.shows("a.py", "len(values) - 1", "totl")  # Checked again, while it does not parse.
    editor.type("a.py", f"totl = 1\n{MEAN}print('🧾', totl)\n")
    await editor.shows("a.py", "len(values) - 1")
    editor.close("a.py")
    await editor.shows("a.py")
    editor.open("a.py", MEAN)
    await editor.shows("a.py", "len(values) - 1")
    editor.type("a.py", MEAN.replace("- 1)", "- 1 + 1)"))
    await editor.shows("a.py")
    assert len(server.requests) == 1


async def test_a_claim_lands_right_when_the_file_is_edited_during_the_review(editor, server):
    server.script = [Reply(CLAIM, gate=(gate := threading.Event()))]
    editor.open("a.py", MEAN)
    review = asyncio.ensure_future(editor.run("cosaving.review", editor.uri("a.py")))
    await asyncio.to_thread(server.asked.acquire)
    editor.type("a.py", f"import os\n\n\n{MEAN}")
    await editor.run("cosaving.check", editor.uri("a.py"))
    gate.set()
    assert (await review)["findings"] == 1
    await editor.shows("a.py", "len(values) - 1")
    server.script = ["OK"]
    await editor.run("cosaving.review", editor.uri("a.py"), {"fresh": True})
    await editor.shows("a.py")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8"])
async def test_columns_are_right_after_emoji_and_form_feeds(unstarted, server, store, tmp_path, encoding):
    teach(store, tmp_path, TICKS)
    server.script = ["`totl`: a misspelling."]
    editor = await unstarted.start(encoding)
    text = 'import time  # \f \u2028\r\nlabel = "🧾🧾"; totl = 1\r\nx = "🧾\f"; time.ticks(); nope\r\n'
    editor.open("a.py", text)
    await editor.run("cosaving.review", editor.uri("a.py"))
    found = await editor.shows("a.py", "totl", "time.ticks", "nope")
    assert [each.range.start.line for each in found] == [1, 2, 2]
    await editor.choose((await editor.actions("a.py", found[1]))[0])
    assert editor.texts["a.py"] == text.replace("ticks", "perf_counter")
    await editor.shows("a.py", "totl", "nope")


async def test_a_file_that_is_not_open_is_checked_and_follows_the_file_it_needs(editor, tmp_path):
    (tmp_path / "a b.py").write_bytes(b"\xef\xbb\xbffrom lib import gone\r\n")
    editor.open("lib.py", "x = 1\n")
    await editor.run("cosaving.check", editor.uri("a b.py"))
    await editor.shows("a b.py", "gone")
    editor.type("lib.py", "gone = 1\n")
    editor.save("lib.py")
    await editor.shows("a b.py")


async def test_a_selection_and_the_uncommitted_changes_are_reviewed(editor, server, tmp_path):
    server.script = [CLAIM]
    editor.open("a.py", f"{MEAN}print(totl)\n")
    selection = {"start": {"line": 1, "character": 0}, "end": {"line": 2, "character": 0}}
    await editor.run("cosaving.review", editor.uri("a.py"), {"range": selection})
    await editor.shows("a.py", "len(values) - 1")
    assert "totl" not in server.prompts[0]
    assert (await editor.run("cosaving.review"))["status"] == "error"
    assert "not in a git repository" in editor.messages[-1]
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    await editor.run("cosaving.review")
    await editor.shows("a.py", "len(values) - 1", "totl")


async def test_bad_arguments_and_places_outside_the_workspace_are_refused(editor, server, tmp_path_factory, tmp_path):
    (outside := tmp_path_factory.mktemp("beside") / "far.py").write_text(MEAN)
    (tmp_path / "link.py").symlink_to(outside)
    editor.open("a.py", MEAN)
    for arguments, cause in (
        ([outside.as_uri()], "outside the workspace"),
        ([editor.uri("link.py")], "outside the workspace"),
        ([editor.uri("none.py")], "There is no file"),
        (["untitled:Untitled-1"], "files on disk"),
        ([editor.uri("a.py"), {"range": {"start": 1}}], "A range has"),
        ([7], "file URIs"),
    ):
        assert (await editor.run("cosaving.review", *arguments))["status"] == "error"
        assert cause in editor.messages[-1]
    assert server.requests == []


async def test_with_no_folder_open_a_file_is_reviewed_unless_its_folder_holds_secrets(unstarted, server, tmp_path):
    server.script = [CLAIM]
    (tmp_path / ".aws").mkdir()
    editor = await unstarted.start(has_folder=False)
    for name, status in ((".aws/config", "error"), ("a.py", "failed")):
        editor.open(name, MEAN)
        assert (await editor.run("cosaving.review", editor.uri(name)))["status"] == status
    assert len(server.requests) == 1
