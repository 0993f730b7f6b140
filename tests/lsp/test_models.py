import asyncio
import sys
from functools import partial
from types import SimpleNamespace

import platformdirs
import pytest
from pygls.exceptions import JsonRpcException

from cosaving.lsp.choosing import model_for, settings_for
from cosaving.lsp.protocol import Trial
from cosaving.lsp.requests import examine_model
from cosaving.models.embedded import FALLBACK, stored_file
from tests.lsp.clients import connected
from tests.lsp.keys import keys_sent_to
from tests.scripted import ScriptedServer, fenced

CODE = fenced("one.py", "ONE = 1")


async def test_a_key_goes_only_to_the_endpoint_that_it_was_given_for(tmp_path, monkeypatch):
    with ScriptedServer(CODE) as of_environment, ScriptedServer(CODE) as stored, ScriptedServer(CODE) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", of_environment.url)
        monkeypatch.setenv("OPENAI_API_KEY", "from-environment")
        seen = {server: keys_sent_to(server) for server in (of_environment, stored, other)}
        async with connected(tmp_path, preferences={}) as client:
            client.answers["key"] = lambda params: {"text": "from-editor" * (params["base_url"] == stored.url)}
            for number, server in enumerate(seen):
                await client.ask("configure", model="scripted", base_url=f"{server.url}/")
                await client.build(tmp_path, f"Write one.py, {number}")
                assert (await client.ask("listModels", base_url=server.url)).names == ["scripted"]
                assert (await client.ask("examineModel", base_url=server.url, model="scripted")).is_usable
    assert list(seen.values()) == [{"from-environment"}, {"from-editor"}, {"none"}]


async def test_with_no_model_the_user_is_asked_for_one(server, tmp_path):
    async def choose(_):
        await client.ask("configure", model="scripted", base_url=server.url, model_file=None)
        return {"agreed": True}

    async with connected(tmp_path, preferences={"model_file": str(tmp_path / "gone.gguf")}) as client:
        client.answers["chooseModel"] = lambda _: {"agreed": False}
        with pytest.raises(JsonRpcException, match="No model was chosen"):
            await client.ask("plan", folder=tmp_path.as_uri(), requirement="Write one.py")
        client.answers["chooseModel"] = choose
        assert "scripted" in (await client.ask("plan", folder=tmp_path.as_uri(), requirement="Write one.py")).title


@pytest.fixture
async def lender(tmp_path):
    async with connected(tmp_path, preferences={"model": "editor:tests/lent"}) as client:
        client.answers["countTokens"] = lambda _: {"tokens": 100}
        yield client


async def test_the_editors_model_is_billed_by_estimate_and_its_refusal_is_free(lender, store, tmp_path):
    async def complete(params):
        for line in CODE.splitlines(keepends=True):
            await lender.ask("piece", id=params["id"], text=line)
        return {"failure": None, "message": ""}

    lender.answers["complete"] = complete
    view = await lender.build(tmp_path, "Write one.py")
    assert store.load(view.run).pending == {"one.py": "ONE = 1\n"}
    assert view.gauges[0].spent.startswith("~1")
    assert view.gauges[2].share is None

    lender.answers["complete"] = lambda _: {"failure": "refused", "message": "No consent."}
    view = await lender.build(tmp_path, "Write two.py")
    assert (view.gauges[0].spent, view.reason) == ("0", "editor:tests/lent: No consent.")


async def test_an_editors_model_that_never_stops_is_hung_up_on(lender, store, tmp_path):
    hung_up = asyncio.Event()

    async def babble(params):
        try:
            for number in range(10**6):
                await lender.ask("piece", id=params["id"], text=f"word{number} ")
        finally:
            hung_up.set()

    lender.answers["complete"] = babble
    run = store.load((await lender.build(tmp_path, "Write one.py", tokens=400)).run)
    await hung_up.wait()
    assert (run.finished.status, run.calls[0].settled.finish) == ("budget", "overrun")
    assert run.spent.tokens <= 400


@pytest.mark.parametrize(("project", "expected"), [(10**6, 200_000), (100_000, 100_000), (500, 500)])
def test_a_project_only_lowers_the_editors_limit(tmp_path, project, expected):
    (tmp_path / ".cosaving.toml").write_text(f"max_tokens = {project}")
    assert settings_for({"max_tokens": 200_000.0}, tmp_path).max_tokens == expected


async def test_the_paper_policy_has_its_embeddings_installed_first(server, monkeypatch):
    class Extension:
        async def request(self, method, params, result):
            asked.append((method, getattr(params, "name", None)))
            return SimpleNamespace(text="")

    monkeypatch.setitem(sys.modules, "fastembed", None)
    for policy, installs in (("lean", []), ("paper", [("install", "paper")])):
        asked, settings = [], settings_for({"model": "scripted", "base_url": server.url, "policy": policy}, None)
        await (await model_for(SimpleNamespace(extension=Extension()), settings)).aclose()
        assert asked == [*installs, ("key", None)]


async def test_a_model_that_is_here_is_not_offered_for_download(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    examine = partial(examine_model, SimpleNamespace(extension=None), Trial(model="embedded"))
    assert "huggingface.co" in (await examine()).download
    stored_file(FALLBACK).parent.mkdir()
    stored_file(FALLBACK).touch()
    assert "on this machine already" in (await examine()).download
