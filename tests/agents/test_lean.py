import asyncio
import threading
from contextlib import aclosing

import pytest

from cosaving import events, narration, proposals
from cosaving.budget import tokens
from cosaving.budget.limits import Spend
from cosaving.engine import Engine
from cosaving.models.endpoint import Endpoint
from cosaving.settings import Settings
from tests.scripted import Reply, count, fenced

TASK = "Write double in solution.py.\nassert double(3) == 6"
SHOP = "".join(f"def price_{n}(amount):\n    return amount * {n} + {n * 7}\n\n\n" for n in range(40))


def solution(expression):
    return fenced("solution.py", f"def double(x):\n    return {expression}")


def moves(run):
    return [step.moved.move for step in run.steps]


async def resume(store, server, run, tokens=0):
    async with aclosing(Endpoint("scripted", server.url, None)) as model:
        return await Engine(store, model, Settings()).resume(run.id, Spend(tokens=tokens))


async def test_a_right_draft_costs_one_short_call_and_writes_nothing(build, server, tmp_path):
    run = await build(TASK, solution("x * 2"), root=tmp_path)
    assert (run.finished.status, moves(run), list(run.pending)) == ("passed", ["draft"], ["solution.py"])
    assert tokens.at_most(server.prompts[0].replace(TASK, "")) < 120
    assert list(tmp_path.iterdir()) == []


async def test_the_stored_events_give_the_same_run(build, store):
    run = await build(TASK, solution("x + 2"), solution("x * 2"))
    assert store.load(run.id) == run


async def test_a_repair_is_told_what_failed(build, server):
    run = await build(TASK, solution("x + 2"), solution("x * 2"))
    assert (run.finished.status, moves(run)) == ("passed", ["draft", "repair"])
    assert "x + 2" in server.prompts[1]
    assert "5" in server.prompts[1].partition("It fails:")[2]


async def test_a_repair_that_changes_only_comments_gives_way_to_a_sampled_redraft(build, server):
    run = await build(TASK, solution("x + 2"), solution("x+2  # Mended."), solution("x * 2"))
    assert moves(run) == ["draft", "repair", "redraft"]
    assert [request.get("temperature") for request in server.requests] == [None, None, 0.8]


async def test_a_see_saw_stops_at_the_second_repeat(build):
    run = await build(TASK, *[solution("5"), solution("7")] * 4)
    assert (run.finished.status, run.path, run.finished.best) == ("failed", [0, 1, 2, 1, 2], 1)
    assert moves(run)[2] != moves(run)[3]


async def test_the_best_state_is_handed_over_and_not_the_last(build):
    task = f"{TASK}\nassert double(2) == 4"
    run = await build(task, solution("x + 2"), solution("x +"), solution("0"))
    assert "x + 2" in run.best.changes["solution.py"]


async def test_endless_new_failures_end_long_before_the_budget(build):
    run = await build(TASK, *(solution(n) for n in range(10, 99)))
    assert run.finished.status == "failed"
    assert len(run.calls) < 25


@pytest.mark.parametrize("finish", ["length", None])
async def test_a_cut_off_reply_changes_nothing_and_is_charged(build, server, tmp_path, finish):
    (tmp_path / "shop.py").write_text(SHOP)
    run = await build("Round prices in shop.py.", Reply(f"shop.py\n```\n{SHOP[:150]}", finish=finish), root=tmp_path)
    assert run.pending == {}
    assert run.spent.tokens >= server.billed > 0


@pytest.mark.parametrize("reopening", ["", "```python\n", "shop.py\n```python\n"])
async def test_resuming_buys_only_the_rest_of_a_reply(build, store, server, reopening):
    whole = fenced("shop.py", SHOP)

    def rest(request):
        return reopening + whole.removeprefix(request["messages"][-2]["content"])

    stopped = await build("Write shop.py.", whole, rest, max_tokens=700)
    assert (stopped.finished.status, stopped.pending) == ("budget", {})
    run = await resume(store, server, stopped, tokens=3000)
    assert (run.finished.status, moves(run)[-1]) == ("passed", "continue")
    assert run.best.changes["shop.py"].strip() == SHOP.strip()
    assert sum(reply for _, reply in server.bill) < count(whole) + 40
    assert run.spent.tokens == server.billed


async def test_a_model_that_starts_over_when_asked_to_go_on_gives_one_copy(build):
    whole = fenced("shop.py", SHOP)
    run = await build("Write shop.py.", Reply(whole[:900], finish="length"), whole)
    assert run.best.changes["shop.py"].strip() == SHOP.strip()


@pytest.mark.parametrize("moment", [events.Settled, events.Moved])
async def test_cancelling_loses_nothing_that_was_paid_for(build, store, server, moment):
    def cancel(_, event):
        if isinstance(event, moment):
            task.cancel()

    task = asyncio.create_task(build(TASK, solution("x * 2"), listen=cancel))
    stopped = await task
    assert stopped.finished.status == "cancelled"
    assert not proposals.is_safe_unseen(stopped)
    assert ((await resume(store, server, stopped)).finished.status, len(server.requests)) == ("passed", 1)


async def test_cancelling_a_repair_keeps_the_draft(build, server):
    task = asyncio.create_task(build(TASK, solution("x + 2"), Reply(solution("x * 2"), gate=threading.Event())))
    for _ in range(2):
        await asyncio.to_thread(server.asked.acquire)
    task.cancel()
    assert "x + 2" in (await task).pending["solution.py"]


async def test_the_deadline_cuts_a_stalled_check(build):
    run = await build(TASK, solution("x * 2"), test="sleep 600", max_seconds=5)
    assert (run.finished.status, list(run.pending)) == ("budget", ["solution.py"])


async def test_asking_for_more_code_keeps_the_prompt_as_a_prefix(build, server, tmp_path):
    (tmp_path / "shop.py").write_text("def total(prices):\n    return sum(prices)\n")
    for n in range(30):
        (tmp_path / f"other_{n}.py").write_text(SHOP.replace("price", f"tariff_{n}"))
    patch = "shop.py\n```\n@@ total\n-    return sum(prices)\n+    return round(sum(prices))\n```"
    run = await build("Round the `total`.", "SHOW tariff_7_3", patch, root=tmp_path)
    first, second = (request["messages"] for request in server.requests)
    assert second[: len(first)] == first
    assert "amount * 3 + 21" in second[-1]["content"]
    assert run.pending == {"shop.py": "def total(prices):\n    return round(sum(prices))\n"}


async def test_a_patch_that_does_not_apply_is_explained_to_the_model(build, server, tmp_path):
    (tmp_path / "box.py").write_text("def area():\n    return 0\n\n\ndef volume():\n    return 0\n")
    patch = "box.py\n<<<<<<< SEARCH\n{0}    return 0\n=======\n{0}    return 1\n>>>>>>> REPLACE\n"
    run = await build("Make the area 1.", patch.format(""), patch.format("def area():\n"), root=tmp_path)
    assert (run.finished.status, moves(run)) == ("passed", ["draft", "correct"])
    assert run.steps[0].moved.problem in server.prompts[1]


async def test_a_follow_up_builds_on_a_proposal_that_was_not_applied(build, store, server, tmp_path):
    await build(TASK, solution("x * 2"), root=tmp_path)
    patch = "solution.py\n```\n@@ triple\ndef triple(x):\n    return double(x) + x\n```"
    run = await build("Now also add triple.\nassert triple(2) == 6", patch, root=tmp_path)
    assert run.finished.status == "passed"
    assert "Write double" in server.prompts[1]
    proposals.accept(store, run.id)
    assert "return x * 2" in (tmp_path / "solution.py").read_text()


async def test_secrets_reach_neither_the_model_nor_the_store(build, store, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-5551212")
    (tmp_path / ".env.staging").write_text("DB_PASSWORD=marker-8f3k2j9d\n")
    (tmp_path / "app.py").write_text("LIMIT = 5\n")
    patch = "app.py\n```\n@@\n-LIMIT = 5\n+LIMIT = 6\n```"
    task = "Raise LIMIT; see .env.staging, which has marker-8f3k2j9d."
    run = await build(
        task, "SHOW .env.staging", patch, root=tmp_path, test="env | grep KEY; grep -rh marker .; echo no; exit 1"
    )
    assert run.best.report.findings
    everything = "".join(server.prompts).encode() + b"".join(
        f.read_bytes() for f in store.home.rglob("*") if f.is_file()
    )
    assert b"marker-8f3k2j9d" not in everything
    assert b"made-up-key" not in everything


async def test_a_model_that_finds_nothing_to_change_is_not_pressed(build, tmp_path):
    (tmp_path / "app.py").write_text("LIMIT = 6\n")
    run = await build("Raise LIMIT to 6.", "No change needed: it is 6 already.", root=tmp_path)
    assert (len(run.calls), run.pending) == (1, {})
    assert "it is 6 already" in run.finished.reason


async def test_code_with_only_a_closing_fence_is_read(build):
    assert (await build(TASK, "def double(x):\n    return x * 2\n```")).finished.status == "passed"


async def test_a_redraft_that_runs_away_is_cut_short_and_not_continued(build, server):
    run = await build(TASK, solution("x"), solution("x"), fenced("solution.py", SHOP), solution("x * 2"))
    assert moves(run) == ["draft", "repair", "redraft", "redraft"]
    assert max(reply for _, reply in server.bill) <= 256


async def test_a_reply_that_loops_is_not_continued(build):
    run = await build(TASK, Reply("```\n" + "x = 1\n" * 200, finish="length"), solution("x * 2"))
    assert moves(run) == ["draft", "redraft"]


async def test_a_repair_may_write_the_model_s_own_file_much_shorter(build):
    long_way = solution("sum(\n" + "".join(f"        x + {n},\n" for n in range(8)) + "    )")
    run = await build(TASK, long_way, "```python\ndef double(x):\n    return x * 2\n```")
    assert (run.finished.status, moves(run)) == ("passed", ["draft", "repair"])


async def test_sampling_that_gives_new_code_may_repeat_itself_once(build):
    run = await build(TASK, solution("5"), solution("5"), solution("7"), solution("7"), "double = lambda x: x * 2")
    assert (run.finished.status, moves(run)) == ("passed", ["draft", "repair", "redraft", "redraft", "redraft"])


async def test_a_correction_that_is_not_heeded_is_not_repeated(build):
    run = await build(TASK, "Sure.", "Certainly.", solution("x * 2"))
    assert moves(run) == ["draft", "correct", "redraft"]


@pytest.mark.parametrize(
    ("draft", "mended"),
    [
        (
            "def twice(x):\n    return [x, x] if x else twice(1)",
            "def pair(x):\n    return tuple([x, x] if x else pair(1))",
        ),
        ("def twice(é):\n    return (é,) * 2", "def pair(é):\n    return (é,) * 2"),
        ("def pair(x):\n    return sorted([x, x])", "def pair(x):\n    return tuple(sorted([x, x]))"),
    ],
)
async def test_a_wrong_name_or_kind_of_collection_is_mended_with_no_call(build, draft, mended):
    run = await build("Write it in solution.py.\nassert pair(3) == (3, 3)", fenced("solution.py", draft))
    assert (run.finished.status, len(run.calls), run.pending) == ("passed", 1, {"solution.py": f"{mended}\n"})


async def test_a_set_is_not_passed_off_as_an_ordered_result(build):
    task = "Write it in solution.py.\nassert both(1, 2) == [1, 2]"
    drafts = (fenced("solution.py", f"def both(a, b):\n    return {value}") for value in ("{a, b}", "[a, b]"))
    assert moves(await build(task, *drafts)) == ["draft", "repair"]


async def test_a_model_that_twice_answers_in_words_is_quoted(build, tmp_path):
    (tmp_path / "app.py").write_text("LIMIT = 6\n")
    run = await build("Make it better.", "What should be better?", "Which limit do you mean?", root=tmp_path)
    assert (len(run.calls), narration.headline(run)) == (2, "No change was made")
    assert run.finished.reason.endswith("Which limit do you mean?")


@pytest.fixture
def stock(tmp_path):
    for n in range(30):
        (tmp_path / f"other_{n}.py").write_text(SHOP.replace("price", f"tariff_{n}"))
    (tmp_path / "stock.py").write_text("def reorder_level(weekly):\n    return weekly + 2\n")
    test = "from stock import reorder_level\n\n\ndef test_two_weeks():\n    assert reorder_level(5) == 10\n"
    (tmp_path / "test_depot.py").write_text(test)
    return tmp_path


@pytest.mark.parametrize("task", ["Fix the failing tests.", "test_two_weeks fails", "Make `test_two_weeks` pass"])
async def test_failing_tests_are_run_first_and_lead_to_the_code(build, server, stock, task):
    patch = "stock.py\n```\n@@ reorder_level\n-    return weekly + 2\n+    return weekly * 2\n```"
    run = await build(task, patch, root=stock)
    assert (run.finished.status, len(run.calls)) == ("passed", 1)
    assert all(text in server.prompts[0] for text in ("weekly + 2", "reorder_level(5) == 10", "test_two_weeks fails"))


@pytest.mark.parametrize(("task", "calls"), [("Please fix the tests!", 0), ("Add a cap; make the tests pass.", 1)])
async def test_tests_that_pass_already_cost_nothing(build, stock, task, calls):
    (stock / "stock.py").write_text("def reorder_level(weekly):\n    return weekly * 2\n")
    run = await build(task, fenced("cap.py", "CAP = 9"), root=stock)
    assert (run.finished.status, len(run.calls)) == ("passed", calls)
    assert (await build(task, root=stock)).recalled == bool(calls)


@pytest.mark.parametrize(
    ("task", "is_told"),
    [(TASK, True), ("Write a function.\nassert double(3) == 6", False), ("Print 6. assert len('ab') == 2", False)],
)
async def test_a_terse_task_is_told_to_define_what_its_example_calls(build, server, task, is_told):
    await build(task, solution("x * 2"))
    assert ("Define the Python function" in server.prompts[0]) == is_told


async def test_a_block_is_not_filed_under_a_standard_module_that_it_imports_from(build):
    run = await build(
        "assert mean([2]) == 2", "```python\nfrom statistics import mean\n\ndef mean(xs):\n    return xs[0]\n```"
    )
    assert list(run.pending) == ["main.py"]


async def test_a_finding_does_not_say_where_python_is_installed(build):
    run = await build(TASK, fenced("solution.py", "from json import double"), "import operator\ndouble = (2).__mul__")
    assert run.states[1].report.findings[0].message == "ImportError: cannot import name 'double' from 'json'"
    assert run.finished.status == "passed"
