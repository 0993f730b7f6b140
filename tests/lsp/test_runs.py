import asyncio
import re
import threading

import pytest
from pygls.exceptions import JsonRpcException

from tests.lsp.clients import connected
from tests.scripted import Reply, fenced

DOUBLE = "Write double.py with double(n).\nassert double(2) == 4"
RIGHT, WRONG = (fenced("double.py", f"def double(n):\n    return n {sign} 2") for sign in "*-")


@pytest.fixture
async def client(server, tmp_path):
    async with connected(
        tmp_path, preferences={"model": "scripted", "base_url": server.url, "price": "2,10"}
    ) as client:
        yield client


async def test_a_run_is_shown_as_it_goes_and_written_only_when_accepted(client, server, tmp_path):
    server.script = [WRONG, RIGHT]
    view = await client.build(tmp_path, DOUBLE, tokens=5000)
    assert (await client.view("progress")).actions == ["cancel"]
    assert (view.gauges[0].spent, view.gauges[0].limit) == (f"{server.billed:,}", "5,000 tokens")
    assert [node.tone for node in view.chain.nodes] == ["plain", "bad", "good"]
    assert [candidate.move for candidate in view.steps[1].candidates if candidate.is_taken] == [view.steps[1].title]
    exchange = await client.ask("exchange", run=view.run, call=view.steps[1].calls[0].call)
    assert server.requests[1]["messages"][-1]["content"] in exchange.text
    assert RIGHT in exchange.text
    assert (await client.ask("overview")).proposals[0].children[0].label == "double.py"
    assert not list(tmp_path.iterdir())

    assert (await client.ask("accept", run=view.run)).actions == ["undo"]
    after = await client.ask("fileText", run=view.run, path="double.py", side="after")
    assert (tmp_path / "double.py").read_text() == after.text
    assert [file.state for file in (await client.ask("undo", run=view.run)).files] == ["undone"]
    assert not list(tmp_path.iterdir())


async def test_a_stalled_run_ticks_answers_other_requests_and_can_be_cancelled_and_resumed(client, server, tmp_path):
    server.script = [Reply(RIGHT, gate=threading.Event()), RIGHT]
    building = client.start_build(tmp_path, DOUBLE)
    first = await client.view("progress", "writing")
    assert (await client.view("progress", "writing")).gauges[1].share > first.gauges[1].share
    assert (await client.ask("overview")).history[0].tone == "busy"
    await client.ask("cancel")
    assert (await client.view("finished")).actions == ["resume"]
    await client.ask("resume", **await building)
    assert (await client.view("finished")).headline.text == "The checks pass"


async def test_more_budget_sets_the_limits_that_were_picked(client, server, store, tmp_path):
    server.script = [RIGHT]
    view = await client.build(tmp_path, DOUBLE, tokens=50)
    assert (view.actions, server.requests) == (["addBudget"], [])
    limits = (await client.ask("planMore", run=view.run)).budgets[0].limits
    await client.ask("resume", run=view.run, limits=limits.model_dump())
    assert store.load(view.run).limits == limits
    assert store.load(view.run).finished.status == "passed"


@pytest.mark.parametrize("ending", ["shutdown", "closed pipe"])
async def test_a_run_ends_in_order_when_the_editor_goes(client, server, store, tmp_path, ending):
    server.script = [Reply(RIGHT, gate=threading.Event())]
    building = client.start_build(tmp_path, DOUBLE)
    await client.view("progress", "writing")
    if ending == "shutdown":
        await client.shutdown_session()
    else:
        client._server.stdin.close()
    await client._server.wait()
    await asyncio.gather(building, return_exceptions=True)
    await client.stop()
    assert [row.status for row in store.runs()] == ["cancelled"]


async def test_agents_read_the_unsaved_text_of_their_own_root(server, tmp_path):
    inner = tmp_path / "inner"
    inner.mkdir()
    for root in (tmp_path, inner):
        (root / "rate.py").write_text("RATE = 1\n")
    async with connected(tmp_path, inner, preferences={"model": "scripted", "base_url": server.url}) as client:
        client.open(tmp_path / "rate.py", "RATE = 222\n")
        client.open(inner / "rate.py", "RATE = 333\n")
        client.open(inner / "deleted_rate.py", "RATE = 444\n")
        server.script = [fenced("rate.py", "RATE = 5")]
        view = await client.build(inner, "Set RATE to 5")
    assert [rate in server.prompts[0] for rate in ("222", "333", "444")] == [False, True, False]
    assert view.files[0].uri == (inner / "rate.py").as_uri()


async def test_bad_requests_get_their_cause(client, server, tmp_path):
    for method, params, cause in [
        ("plan", {"folder": tmp_path.as_uri(), "requirement": " "}, "requirement is empty"),
        ("plan", {"folder": "untitled:Untitled-1", "requirement": "x"}, "files on disk"),
        ("build", {"task": {"folder": tmp_path.as_uri(), "requirement": "x"}, "limits": {"tokens": 0}}, "tokens"),
        ("view", {"run": "nothing"}, "There is no run"),
        ("importPack", {"folder": tmp_path.as_uri(), "file": str(tmp_path)}, "path of a pack"),
        ("noSuchThing", {}, "Method Not Found"),
    ]:
        with pytest.raises(JsonRpcException, match=cause):
            await client.send(method, **params)
    assert not server.requests


async def test_a_call_in_flight_is_not_shown_as_spent(client, server, store, tmp_path):
    server.script = [Reply(RIGHT, gate=threading.Event())]
    building = client.start_build(tmp_path, DOUBLE)
    view, overview = await client.view("progress", "writing"), await client.ask("overview")
    assert store.runs()[0].spent.tokens > 10_000
    assert view.today.startswith(f"{view.gauges[0].spent.lstrip('~')} tokens")
    assert (overview.today, overview.spending[0].description) == ("0 tokens", "0 tokens")
    assert (overview.history[0].description, view.gauges[view.tightest].name == "Time") == ("running", False)
    await client.ask("cancel")
    await building


async def test_a_revision_takes_the_place_of_its_proposal_until_it_is_rejected(client, server, tmp_path):
    async def shown():
        overview = await client.ask("overview")
        return [row.run for row in overview.proposals], [row.description.split()[-1] for row in overview.history]

    server.script = [RIGHT, fenced("half.py", "def half(n):\n    return n / 2")]
    first = await client.build(tmp_path, DOUBLE)
    assert "revise" in first.actions
    await client.send(
        "build", task={"folder": first.folder, "requirement": "Add half.py", "follow_up": True}, limits={}
    )
    second = await client.view("finished")
    assert [file.path for file in second.files] == ["double.py", "half.py"]
    assert second.notes[0].startswith("It goes on from: Write double.py")
    assert "revise" not in (await client.ask("view", run=first.run)).actions
    assert await shown() == ([second.run], ["proposed", "revised"])
    await client.ask("reject", run=second.run)
    assert await shown() == ([first.run], ["rejected", "proposed"])


async def test_errors_name_the_editors_settings_and_commands(client, server, tmp_path):
    server.script = [Reply(status=401)]
    assert '"Co-Saving: Choose a Model"' in (await client.build(tmp_path, DOUBLE)).reason
    for preferences, said in [({"max_cost": 1}, r"\(the cosaving.price setting"), ({"price": "x"}, "^The cosaving.pr")]:
        await client.ask("configure", model="scripted", base_url=server.url, **preferences)
        with pytest.raises(JsonRpcException) as raised:
            await client.ask("plan", folder=tmp_path.as_uri(), requirement=DOUBLE)
        assert re.search(said, raised.value.message)


async def test_a_run_that_proposes_nothing_and_an_empty_pack_say_why(client, server, tmp_path):
    (tmp_path / "test_one.py").write_text("def test_one():\n    assert 1\n")
    view = await client.build(tmp_path, "Fix the failing tests")
    assert (view.reason, server.requests) == ("The tests pass already, so there is nothing to change.", [])
    written = await client.ask("exportPack", folder=tmp_path.as_uri(), file=str(tmp_path / "pack.json"))
    assert "only a run that needed a repair" in written.text
