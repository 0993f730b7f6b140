"""Each provider's own errors and ways. The errors are in the providers' words."""

import json
import time
from contextlib import aclosing

import pytest

from cosaving.budget.limits import Spend
from cosaving.engine import Engine
from cosaving.models.choice import choose_model, settings_of
from cosaving.settings import Settings
from tests.models.test_door import HELLO, refusal, usage
from tests.scripted import Reply, count, fenced

TASK = "Write note.txt, which says hello."
NOTE = fenced("note.txt", "hello")
"""Nothing is run to check it, so a run that gets it ends at once, as unverified."""
DETAILS = " Mind the details."
LLAMA_CPP_OVERFLOW = refusal(
    "request (1219 tokens) exceeds the available context size (512 tokens), try increasing it",
    type="exceed_context_size_error",
    code=400,
    n_prompt_tokens=1219,
    n_ctx=512,
)


def stream(*events, done=True, **headers):
    lines = [f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events]
    return Reply(body=": OPENROUTER PROCESSING\n\n" + "".join(lines) + "data: [DONE]\n\n" * done, headers=headers)


def said(text, finish=None, **more):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish}], **more}


def gemini(status, message, *details):
    body = [{"error": {"code": status, "message": message, "details": details}}]
    return Reply(status=status, body=json.dumps(body), headers={"Content-Type": "application/json"})


def ollama(server, prompt, reply=10):
    server.pages["/api/ps"] = {"models": [{"name": "scripted:latest", "context_length": 4096}]}
    return stream(said(NOTE, "stop", system_fingerprint="fp_ollama"), {"choices": [], "usage": usage(prompt, reply)})


@pytest.mark.parametrize(
    ("status", "message", "most"),
    [
        (400, "max_tokens=16384 cannot be greater than max_model_len=max_total_tokens=4096.", 4096),
        (
            400,
            "This model's maximum context length is 8192 tokens. However, you requested 8192 output tokens and your "
            "prompt contains at least 1 input tokens, for a total of at least 8193 tokens.",
            8192,
        ),
        (400, "This endpoint's maximum context length is 8192 tokens. However, you requested about 16450 tokens", 8192),
        (400, "input length and `max_tokens` exceed context limit: 70 + 16384 > 16000, decrease input length", 16000),
        (413, "Request too large for model `x` on tokens per minute (TPM): Limit 6000, Requested 16450, please", 6000),
        (429, "Request too large for gpt-4o on tokens per min (TPM): Limit 10000, Requested 16450. The input", 10000),
        (
            402,
            "This request requires more credits, or fewer max_tokens. "
            "You requested up to 16384 tokens, but can only afford 3919.",
            3919,
        ),
    ],
)
async def test_a_call_that_is_too_large_only_by_its_limit_is_made_smaller(build, server, status, message, most):
    run = await build(TASK, refusal(message, status), NOTE)
    assert (run.finished.status, run.notes) == ("unverified", [])
    assert 0.85 * most < server.requests[1]["max_tokens"] < most


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal("You have reached your specified API usage limits. You will regain access on"), "out of credit"),
        (refusal("Your credit balance is too low to access the Anthropic API."), "out of credit"),
        (refusal("You requested up to 16384 tokens, but can only afford 0.", 402), "out of credit"),
        (stream({"error": {"code": 402, "message": "This request requires more credits"}}), "out of credit"),
        (gemini(400, "API key not valid. Please pass a valid API key."), "API key"),
        (
            gemini(429, "You exceeded your current quota", {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}),
            "quota for today",
        ),
        (gemini(429, "You exceeded your current quota", {"retryDelay": "3600s"}), "3,600 s"),
        (
            gemini(400, "The input token count (1200293) exceeds the maximum number of tokens allowed (1048576)."),
            "1,200,293 tokens and its reply do not fit the model's context of 1,048,576",
        ),
        (refusal("prompt is too long: 215000 tokens > 200000 maximum"), "context of 200,000"),
        (refusal("Token rate limit of your current pricing tier. Please retry after 86400 seconds.", 429), "86,400 s"),
        (refusal("The API deployment for this resource does not exist.", 404, code="DeploymentNotFound"), "not found"),
        (refusal("The response was filtered due to the prompt", code="content_filter"), "Reword"),
        (refusal("model 'nope' not found", 404, type="not_found_error"), "was not found"),
        (Reply(status=404, body="404 page not found"), "ends in /v1"),
        (LLAMA_CPP_OVERFLOW, "1,219 tokens and its reply do not fit the model's context of 512"),
    ],
)
async def test_a_refusal_ends_at_once_with_its_cause(build, server, reply, cause):
    run = await build(TASK, reply)
    assert (run.finished.status, len(server.requests), run.spent.tokens) == ("error", 1, 0)
    assert cause in run.finished.reason


async def test_azure_gets_its_version_and_key_also_on_resuming(build, server, store, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-123456")
    route = "/openai/deployments/team-prod/chat/completions?api-version=2024-10-21"
    url = server.url.removesuffix("/v1") + route
    run = await build(TASK, NOTE, base_url=url, model=None, max_tokens=10)
    async with aclosing(await choose_model(settings_of(run.started, Settings()))) as model:
        await Engine(store, model, Settings()).resume(run.id, Spend(tokens=2000))
    [(path, headers)] = server.routes
    assert (path, headers["api-key"], server.requests[0]["model"]) == (route, "made-up-key-123456", "team-prod")


async def test_a_server_on_this_machine_is_not_reached_through_a_proxy(build, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    await build(TASK, NOTE)
    assert server.routes[0][0] == "/v1/chat/completions"  # A proxy is sent the whole URL.


async def test_the_end_mark_stands_for_a_missing_finish_reason(build):
    run = await build(TASK, stream(said(fenced("note.txt", "a\u2028b"))))
    assert run.pending == {"note.txt": "a\u2028b\n"}


@pytest.mark.parametrize("ending", ["no mark", "open block", "at the limit", "text after the reason"])
async def test_without_a_finish_reason_a_cut_reply_is_still_not_used(build, ending):
    replies = {
        "text after the reason": stream(said(NOTE, "length"), said("\n")),
        "no mark": stream(said(NOTE), done=False),
        "open block": stream(said(HELLO.removesuffix("```\n"))),
        "at the limit": lambda request: stream(said(NOTE, usage=usage(50, request["max_tokens"]))),
    }
    assert (await build(TASK, replies[ending])).pending == {}


async def test_a_whole_reply_whose_bill_was_lost_is_used_and_booked_in_full(build, server):
    run = await build(TASK, stream(said(NOTE, "stop"), {"error": {"message": "Upstream error", "code": 502}}))
    assert (list(run.pending), run.calls[0].usage.reply) == (["note.txt"], server.requests[0]["max_tokens"])


async def test_missing_usage_is_booked_in_full_once_a_model_has_hidden_reasoning(build, server):
    await build(TASK, Reply(NOTE, usage=usage(50, 900)))
    run = await build(TASK, Reply(NOTE, usage=False), fresh=True)
    assert run.calls[0].usage.reply == server.requests[1]["max_tokens"]


@pytest.mark.parametrize(("software", "is_in_full"), [("llama.cpp", False), ("uvicorn", True)])
async def test_a_broken_call_to_llama_cpp_costs_what_arrived(build, software, is_in_full):
    run = await build(TASK, stream(said("note.txt\n```\nhel"), done=False, Server=software), NOTE)
    assert (run.calls[0].usage.reply > 100) == is_in_full


@pytest.mark.parametrize(("read", "reply"), [(4096, 10), (2050, 10), (40, 10), (4000, 200)])
async def test_ollama_losing_a_little_of_the_prompt_is_noticed(build, server, read, reply):
    run = await build(TASK + " 12 34" * 700, ollama(server, read, reply))
    assert (run.finished.status, run.pending) == ("error", {})
    assert "OLLAMA_CONTEXT_LENGTH" in run.finished.reason


async def test_a_prompt_that_just_fits_ollama_is_used(build, server):
    run = await build(TASK + DETAILS * 1000, ollama(server, 4060))
    assert run.finished.status == "unverified"


async def test_a_context_that_was_raised_is_used_at_once(build, server):
    await build(TASK + DETAILS * 300, LLAMA_CPP_OVERFLOW)
    assert (await build(TASK + DETAILS * 300, NOTE)).finished.status == "unverified"
    assert server.requests[1]["max_tokens"] == server.requests[0]["max_tokens"]


@pytest.mark.parametrize("remedy", ["a lower effort", "a later day"])
@pytest.mark.parametrize(
    "reply",
    [
        refusal("Could not finish the message because max_tokens or model output limit was reached."),
        Reply("<think>" + "Let me see. " * 2000),
    ],
    ids=["as an error", "in the text"],
)
async def test_reasoning_to_the_limit_is_booked_and_does_not_block_for_ever(build, monkeypatch, reply, remedy):
    first = await build(TASK, reply, max_tokens=1000)
    assert "on reasoning" in first.finished.reason
    assert (len(first.calls), first.spent.tokens > 900) == (1, True)
    later = time.time() + 86_400 * (remedy == "a later day")
    monkeypatch.setattr(time, "time", lambda: later)
    effort = "low" if remedy == "a lower effort" else None
    assert (await build(TASK, NOTE, max_tokens=1000, reasoning_effort=effort)).finished.status == "unverified"


async def test_ollama_refusing_an_effort_is_asked_without(build, server):
    run = await build(TASK, refusal('"smol" does not support thinking'), NOTE, reasoning_effort="low")
    assert (run.finished.status, "reasoning_effort" in server.requests[1]) == ("unverified", False)


async def test_an_account_that_may_not_stream_is_served_whole(build, server):
    whole = {"choices": [{"message": {"content": NOTE}, "finish_reason": "stop"}], "usage": usage(50, 9)}
    run = await build(
        TASK,
        refusal("Your organization must be verified to stream this model.", param="stream", code="unsupported_value"),
        Reply(body=json.dumps(whole), headers={"Content-Type": "application/json"}),
    )
    assert (run.finished.status, run.spent.tokens) == ("unverified", 59)
    assert not {"stream", "stream_options"} & server.requests[1].keys()


async def test_a_cost_above_the_price_is_reserved_for_from_then_on(build):
    def dearer(request):
        prompt, reply = count(str(request["messages"])) // 2, max(request["max_tokens"] * len(calls), 20)
        calls.append(reply)
        return Reply("No code.", usage=usage(prompt, reply, cost=3 * (prompt * 10 + reply * 100) / 1e6))

    calls = []
    run = await build(TASK, dearer, price="10,100", max_cost=0.1)
    assert len(calls) == 2
    assert 0.09 < run.spent.usd <= 0.1


async def test_a_prompt_that_a_higher_tier_may_apply_to_is_not_sent(build, server):
    run = await build(TASK + " 1 2" * 30_000, NOTE, model="claude-haiku-5-5", max_tokens=10**6)
    assert (run.finished.status, server.requests) == ("error", [])
    assert "costs more above 100,000" in run.finished.reason
