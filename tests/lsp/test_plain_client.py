"""An editor that speaks standard LSP and nothing of ours."""

import threading

import pytest
from lsprotocol import types

from tests.lsp.clients import connected
from tests.scripted import Reply

SAVED = "def area(r):\n    return 3 * r\n\n\nA = 1\n"
EDIT = "area.py\n<<<<<<< SEARCH\n    return 3 * r\n=======\n    return 3 * r * r\n>>>>>>> REPLACE\n"
QUESTION = types.WINDOW_SHOW_MESSAGE_REQUEST


@pytest.fixture
async def client(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    (tmp_path / "area.py").write_text(SAVED)
    able = types.ClientCapabilities(
        window=types.WindowClientCapabilities(True, show_document=types.ShowDocumentClientCapabilities(True)),
        workspace=types.WorkspaceClientCapabilities(apply_edit=True),
    )
    async with connected(tmp_path, capabilities=able) as client:
        for method in (
            QUESTION,
            types.PROGRESS,
            types.WINDOW_WORK_DONE_PROGRESS_CREATE,
            types.WINDOW_SHOW_DOCUMENT,
            types.WINDOW_SHOW_MESSAGE,
            types.WORKSPACE_APPLY_EDIT,
        ):
            client.hear(method)
        client.open(tmp_path / "area.py", SAVED.replace("A = 1", "A = 2"))
        yield client


def fix(client, root):
    line = {"start": {"line": 1, "character": 4}, "end": {"line": 1, "character": 16}}
    arguments = [(root / "area.py").as_uri(), {"range": line, "message": "The radius is not squared"}]
    return client.workspace_execute_command(types.ExecuteCommandParams("cosaving.fix", arguments))


async def test_a_proposal_is_shown_then_applied_over_unsaved_edits(client, server, store, tmp_path):
    server.script, answers = [EDIT], ["Show the diff", "Apply"]
    client.answers[QUESTION] = lambda _: types.MessageActionItem(answers.pop(0))
    client.answers[types.WINDOW_SHOW_DOCUMENT] = lambda _: types.ShowDocumentResult(True)
    client.answers[types.WORKSPACE_APPLY_EDIT] = lambda _: types.ApplyWorkspaceEditResult(True)
    fix(client, tmp_path)
    ((edit,),) = (await client.heard[types.WORKSPACE_APPLY_EDIT].get()).edit.changes.values()
    assert edit.new_text == (tmp_path / "area.py").read_text() == "def area(r):\n    return 3 * r * r\n\n\nA = 2\n"
    assert "+    return 3 * r * r" in (store.home / "proposal.diff").read_text()
    assert not client.heard["progress"].qsize()


async def test_cancelling_the_progress_cancels_the_run(client, server, store, tmp_path):
    server.script = [Reply(EDIT, gate=threading.Event())]
    fix(client, tmp_path)
    while "writing" not in (report := await client.heard[types.PROGRESS].get()).value.get("message", ""):
        pass
    client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(report.token))
    while (await client.heard[types.PROGRESS].get()).value["kind"] != "end":
        pass
    assert [row.status for row in store.runs()] == ["cancelled"]
    assert (tmp_path / "area.py").read_text() == SAVED
