"""What a server can do to a call, and what the bill and the user then see."""

import asyncio
import threading

import pytest

from cosaving import events
from cosaving.errors import UsageError
from tests.scripted import Reply, count, fenced

TASK = "Write main.py, which prints hello."
HELLO = fenced("main.py", 'print("hello")')
LONG = fenced("main.py", "\n".join(f"def step_{n}():\n    return {n}\n" for n in range(120)))


def usage(prompt, completion, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion, **more}


def refusal(message, status=400, **fields):
    return Reply(status=status, error={"message": message, **fields})


async def test_a_prompt_that_does_not_fit_is_not_sent(build, server):
    run = await build(TASK + " Mind the details." * 200, HELLO, max_tokens=400)
    assert (run.finished.status, server.requests) == ("budget", [])


@pytest.mark.parametrize("padding", ["", "3141592653 " * 80, "写一个函数并返回结果。" * 30])
async def test_twice_the_budget_needed_is_enough_and_less_than_needed_is_kept_to(build, server, padding):
    needed = (await build(TASK + padding, HELLO)).spent.tokens
    assert (await build(TASK + padding, HELLO, max_tokens=2 * needed, fresh=True)).finished.status == "passed"
    server.bill.clear()
    run = await build(TASK + padding, LONG, max_tokens=needed + 300, fresh=True)
    assert run.finished.status == "budget"
    assert run.spent.tokens == server.billed <= needed + 300


async def test_a_server_that_ignores_the_limit_is_hung_up_on(build, server):
    run = await build(TASK, Reply(" ".join(f"x{n}" for n in range(900)), endless=True), max_tokens=1500)
    assert server.requests[0]["max_tokens"] < 1500
    assert (run.finished.status, run.calls[0].settled.finish) == ("budget", "overrun")
    assert count(run.calls[0].settled.text) < 1500
    assert run.spent.tokens <= 1500


async def test_money_limits_the_reply(build, server):
    run = await build(TASK, LONG, price="10,100", max_cost=0.02)
    (prompt, reply), *_ = server.bill
    assert run.finished.status == "budget"
    assert run.spent.usd == pytest.approx((prompt * 10 + reply * 100) / 1e6)
    assert run.spent.usd <= 0.02


@pytest.mark.parametrize("cap", ["max_cost", "daily_cost"])
async def test_a_money_cap_needs_a_price(build, server, cap):
    with pytest.raises(UsageError, match=r"house-blend is unknown.*--price"):
        await build(TASK, HELLO, model="house-blend", **{cap: 0.05})
    assert server.requests == []


async def test_unusable_replies_are_on_the_bill(build):
    run = await build(TASK, Reply("I would be glad to help.", usage=usage(100, 400)))
    assert (run.finished.status, run.spent.tokens, run.spent.usd) == ("failed", 1500, None)


@pytest.mark.parametrize(
    ("reported", "reply", "usd"),
    [
        (usage(10_000, 100, prompt_tokens_details={"cached_tokens": 8000}), 100, 0.0064),
        (usage(50, 400, completion_tokens_details={"reasoning_tokens": 300}), 400, 0.0033),
        ({"prompt_tokens": 50, "completion_tokens": 100, "total_tokens": 450}, 400, 0.0033),
        (usage(1000, 0, prompt_tokens_details={"cache_write_tokens": 1000}), 0, 0.0025),
        (usage(50, 20, cost=0.125), 20, 0.125),
    ],
)
async def test_totals_match_the_bill(build, reported, reply, usd):
    run = await build(TASK, Reply(HELLO, usage=reported), price="2,8,0.2,2.5")
    assert (run.calls[0].usage.reply, run.spent.estimated) == (reply, False)
    assert run.spent.usd == pytest.approx(usd)


async def test_running_totals_are_not_added_up(build):
    pieces = [{"choices": [{"delta": {"content": c}}], "usage": usage(1000, n + 1)} for n, c in enumerate(HELLO)]
    ending = {"choices": [{"delta": {"content": None}, "finish_reason": "stop"}]}
    run = await build(TASK, Reply(chunks=[{"choices": []}, *pieces, ending, {"choices": []}]))
    assert (run.finished.status, run.spent.tokens) == ("passed", 1000 + len(HELLO))


async def test_missing_usage_is_estimated_from_above(build, server):
    run = await build(TASK, Reply(HELLO, usage=False))
    assert run.spent.estimated
    assert server.billed <= run.spent.tokens < 3 * server.billed


async def test_a_prompt_billed_above_its_bound_raises_the_next_bound(build):
    await build(TASK, Reply(HELLO, usage=usage(900, 10)))
    assert (await build(TASK, HELLO, fresh=True)).calls[0].reserved.usage.prompt >= 900


async def test_refused_fields_are_learned_once(build, server):
    def picky(request):
        for name, code in (("max_tokens", "unsupported_parameter"), ("temperature", "unsupported_value")):
            if name in request:
                return refusal(f"Unsupported: '{name}' is not supported with this model.", code=code, param=name)
        return HELLO if "seed" in request else "No code."

    run = await build(TASK, picky, model="team-prod")
    assert run.finished.status == "passed"
    assert all(("max_tokens" in r) != ("max_completion_tokens" in r) for r in server.requests)
    assert len(server.requests) == len(run.served) + 2
    server.requests.clear()
    assert len((await build(TASK, picky, model="team-prod", fresh=True)).served) == len(server.requests)


@pytest.mark.parametrize(
    ("message", "most"),
    [
        ("max_tokens is too large: 16384. This model supports at most 4096 completion tokens.", 4096),
        ("max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens", 8192),
        ("This model's maximum context length is 4096 tokens. However, you requested 16484 tokens.", 4000),
    ],
)
async def test_a_reply_limit_that_is_too_large_is_lowered(build, server, message, most):
    run = await build(TASK, refusal(message), HELLO)
    assert run.finished.status == "passed"
    assert most - 100 < server.requests[1]["max_tokens"] <= most


async def test_a_short_wait_is_shown_and_counts_as_time(build):
    run = await build(TASK, Reply(status=429, headers={"Retry-After": "1"}), HELLO)
    assert (run.finished.status, len(run.served)) == ("passed", 1)
    assert "Waiting 1 s" in run.notes[0]
    assert run.spent.seconds >= 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=429, headers={"Retry-After": "9000"}), "9,000 s"),
        (refusal("You exceeded your current quota.", 429, code="insufficient_quota"), "out of credit"),
        (refusal("Insufficient credits", 402), "out of credit"),
        (refusal("Incorrect API key provided", 401), "API key"),
        (refusal('model "x" not found, try pulling it first', 404), "was not found"),
    ],
)
async def test_what_waiting_cannot_cure_ends_at_once(build, server, reply, cause):
    run = await build(TASK, reply)
    assert (run.finished.status, len(server.requests), run.spent.tokens) == ("error", 1, 0)
    assert cause in run.finished.reason


async def test_a_dead_server_ends_at_once(build, server):
    server.__exit__()
    run = await build(TASK)
    assert (run.finished.status, run.spent.tokens) == ("error", 0)
    assert "Cannot reach" in run.finished.reason


@pytest.mark.parametrize("status", [400, 500, 200])
async def test_a_prompt_over_the_context_is_not_sent_again(build, server, status):
    error = {"type": "exceed_context_size_error", "message": "too long", "n_ctx": 4096, "n_prompt_tokens": 9000}
    run = await build(TASK + " Mind the details." * 2000, Reply(status=status, error=error))
    assert (run.finished.status, len(server.requests), run.spent.tokens) == ("error", 1, 0)
    assert "context of 4,096" in run.finished.reason


async def test_a_silently_cut_prompt_is_noticed(build):
    run = await build(TASK + " Mind the details." * 2000, Reply(HELLO, usage=usage(2050, 10)))
    assert (run.finished.status, run.pending) == ("error", {})
    assert "OLLAMA_CONTEXT_LENGTH" in run.finished.reason


async def test_reasoning_that_eats_the_reply_is_not_paid_for_twice(build, server):
    def thinker(request):
        return Reply(finish="length", usage=usage(60, request["max_tokens"]))

    first, second = [await build(TASK, thinker, max_tokens=3000) for _ in range(2)]
    assert "on reasoning" in first.finished.reason
    assert (second.finished.status, len(server.requests)) == ("budget", 1)


async def test_the_deadline_cuts_a_stalled_call_which_is_booked_in_full(build, server):
    run = await build(TASK, Reply(HELLO, gate=threading.Event()), max_seconds=4)
    assert (run.finished.status, run.spent.estimated) == ("budget", True)
    assert run.spent.tokens > server.requests[0]["max_tokens"]


async def test_the_daily_limit_is_shared_with_a_call_in_flight(build, server):
    gate = threading.Event()
    first = asyncio.create_task(build(TASK, Reply(HELLO, gate=gate), daily_tokens=2000))
    await asyncio.to_thread(server.asked.acquire)
    second = await build(TASK, daily_tokens=2000)
    gate.set()
    assert "daily limit" in second.finished.reason
    assert ((await first).finished.status, len(server.requests)) == ("passed", 1)


async def test_a_reservation_is_stored_before_its_call(build, store):
    def reply(_):
        stored.extend(store.history(store.runs()[0].id))
        return HELLO

    stored = []
    await build(TASK, reply)
    assert isinstance(stored[-1], events.Reserved)


async def test_the_key_stays_out_of_errors(build, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-123456")
    run = await build(TASK, refusal("Incorrect API key provided: made-up-key-123456", 401))
    assert "made-up" not in run.finished.reason
