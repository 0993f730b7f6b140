"""Runs get cheaper with use."""

import json

import pytest

from cosaving import proposals
from cosaving.memory.lessons import Lessons
from tests.scripted import fenced

TASK = "Write double in solution.py.\nassert double(3) == 6"
RIGHT = fenced("solution.py", "def double(x):\n    return x * 2")


def moves(run):
    return [step.moved.move for step in run.steps]


def shouter(name, method):
    return fenced("solution.py", f"def {name}(text):\n    return text.{method}()")


async def teach_patch(build, **options):
    run = await build(
        "Write loud.\nassert loud('a') == 'A'", shouter("loud", "shout"), shouter("loud", "upper"), **options
    )
    assert moves(run) == ["draft", "repair"]
    return run


async def use_patch(build, **options):
    task = "Make yell.\nassert yell('b') == 'B'"
    return await build(task, fenced("solution.py", "def yell(word):\n    return word.strip().shout()"), **options)


async def test_the_same_task_is_recalled_and_checked_again(build, server):
    first, second = await build(TASK, RIGHT), await build(f"\ufeff{TASK}\n".replace("\n", "\r\n"))
    assert (second.recalled, second.spent.tokens, len(server.requests)) == (True, 0, 1)
    assert second.best == first.best


@pytest.mark.parametrize(
    "difference",
    [{"fresh": True}, {"model": "other"}, {"policy": "thorough"}, {"test": "true"}, {"word": "twice"}, {"file": 1}],
)
async def test_any_difference_is_another_task(build, tmp_path, difference):
    await build(TASK, RIGHT)
    if difference.pop("file", None):
        (tmp_path / "other.py").write_text("x = 1\n")
    assert not (
        await build(TASK.replace("Write", difference.pop("word", "Write")), root=tmp_path, **difference)
    ).recalled


@pytest.mark.parametrize("undo", [False, True])
async def test_a_result_that_was_turned_down_is_never_reused(build, store, undo):
    first, recalled = await build(TASK, RIGHT), await build(TASK)
    if undo:
        proposals.accept(store, recalled.id)
    (proposals.undo if undo else proposals.reject)(store, recalled.id)
    assert Lessons(store).of_run(first.id, store.home) == []
    assert not (await build(TASK)).recalled


async def test_a_repair_is_paid_for_once(build):
    await teach_patch(build)
    run = await use_patch(build)
    assert (run.finished.status, moves(run), len(run.calls)) == ("passed", ["draft", "replay"], 1)


async def test_a_replay_that_does_not_help_is_not_kept(build):
    await teach_patch(build)
    draft = fenced("solution.py", "def yell(n):\n    return n.shout()")
    run = await build("Make yell.\nassert yell(1) == 1", draft)
    assert "replay" in moves(run)
    assert "shout" in run.best.changes["solution.py"]


async def test_a_rejected_run_teaches_no_patch(build, store):
    proposals.reject(store, (await teach_patch(build)).id)
    assert "replay" not in moves(await use_patch(build))


async def test_what_was_learned_from_existing_code_stays_with_it(build, tmp_path):
    (tmp_path / "private.py").write_text("x = 1\n")
    await teach_patch(build, root=tmp_path)
    assert "replay" not in moves(await use_patch(build))
    assert "replay" in moves(await use_patch(build, root=tmp_path))


async def test_each_model_gets_the_moves_that_pay_with_it(build):
    def never_repairs(request):
        return RIGHT if "temperature" in request else fenced("solution.py", "def double(x):\n    return x")

    runs = [await build(TASK, never_repairs, fresh=True) for _ in range(4)]
    assert moves(runs[0]) == ["draft", "repair", "redraft"]
    assert moves(runs[-1]) == ["draft", "redraft"]
    assert moves(await build(TASK, model="another"))[1] == "repair"


async def test_a_run_of_hard_tasks_does_not_make_it_give_up_on_the_next(build, store):
    for _ in range(30):
        store.execute("INSERT INTO trials VALUES (NULL, unixepoch(), 'scripted', 'redraft', 0, 0)")
    run = await build(TASK, *[fenced("solution.py", "def double(x):\n    return x")] * 2, RIGHT)
    assert moves(run) == ["draft", "repair", "redraft"]


async def test_a_shortcut_that_does_not_pay_is_retired(build, store):
    lessons = Lessons(store)
    patch = next(s for s in lessons.of_run((await teach_patch(build)).id, store.home) if s.patch)
    for _ in range(8):
        lessons.dismiss(patch.id)
    assert "replay" not in moves(await use_patch(build))


async def test_a_similar_task_is_warned_of_a_costly_pitfall(build, server):
    def report(total):
        padding = "".join(f"def column_{n}(row):\n    return row[{n}]\n\n\n" for n in range(12))
        return fenced("solution.py", f"{padding}def total(rows):\n    return {total}")

    task = "Write a sales report with a total of all rows, in solution.py.\nassert total([]) == 0"
    await build(task, report("max(rows)"), report("sum(rows)"))
    run = await build(task.replace("sales", "monthly sales"), report("sum(rows)"))
    assert moves(run) == ["draft with pitfalls"]
    assert "sum(rows)" in server.prompts[-1]


@pytest.mark.parametrize(("price", "opening"), [("1,10", "adapt"), (None, "draft")])
async def test_a_solution_is_started_from_only_where_reading_is_cheaper(build, price, opening):
    code = "".join(f"def step_{n}(amount):\n    return amount * {n}\n\n\n" for n in range(40)) + "RATE = 1"
    task = "Write a table of price steps for the shop's weekly sale in main.py, with a rate of"
    await build(f"{task} one.", fenced("main.py", code), price=price)
    reply = "main.py\n```\n@@\n-RATE = 1\n+RATE = 2\n```" if price else fenced("main.py", code[:-1] + "2")
    run = await build(f"{task} two.", reply, price=price)
    assert (moves(run), run.pending) == ([opening], {"main.py": code[:-1] + "2\n"})


async def test_starting_from_a_solution_leaves_none_of_its_files_behind(build):
    code = "".join(f"def step_{n}(amount):\n    return amount * {n}\n\n\n" for n in range(40))
    task = "Write a table of price steps for the shop's weekly sale, and name it"
    await build(f"{task} old.py.", fenced("old.py", code), price="1,10")
    run = await build(f"{task} new.py.", fenced("new.py", code), price="1,10")
    assert (moves(run), list(run.pending)) == (["adapt"], ["new.py"])


async def test_the_forecast_follows_the_user_s_history_and_warns(build):
    spent = [(await build(TASK, RIGHT, fresh=True, price="1,2")).spent for _ in range(9)][-1]
    forecast = (await build(TASK, fresh=True, price="1,2", max_tokens=spent.tokens - 1)).started.forecast
    assert (forecast.runs, forecast.low.tokens, forecast.high.tokens) == (9, spent.tokens, spent.tokens)
    assert forecast.likely.usd == pytest.approx(spent.usd)
    assert "unlikely to be enough" in forecast.warning


async def test_a_pack_carries_a_patch_to_another_store(build, cosaving, tmp_path):
    await teach_patch(build)
    cosaving("memory", "export", "team.json")
    elsewhere = {"env": {"COSAVING_HOME": str(tmp_path / "elsewhere")}}
    assert "1 of them new" in cosaving("memory", "import", "team.json", **elsewhere).stdout
    (found,) = cosaving("memory", "search", "shout", "--json", **elsewhere).json
    assert found["patch"]["put"] == "$1.upper"
    assert json.loads((tmp_path / "team.json").read_text())["version"] == 1
