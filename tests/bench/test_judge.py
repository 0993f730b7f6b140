import tomllib
from pathlib import Path

import pytest

from cosaving.bench.judge import judge
from cosaving.bench.starts import starting_files
from cosaving.bench.tasks import OWN_SET, Task, read_tasks

SOLUTIONS = tomllib.loads(Path(__file__).with_name("solutions.toml").read_text())


@pytest.mark.parametrize("task", read_tasks(OWN_SET), ids=lambda task: task.id)
async def test_our_checks_tell_a_right_solution_from_one_with_a_slip(task):
    solution, start = SOLUTIONS[task.id], starting_files(task)
    right = await judge(task, start, {solution["path"]: solution["code"]})
    assert (right.passed, right.complete) == (True, True), right.said
    wrong = await judge(task, start, {solution["path"]: solution["code"].replace(*solution["slip"])})
    assert (wrong.passed, "AssertionError" in wrong.said) == (False, True)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def one():\n    return 1\n\n", (True, "passed", True, 2)),
        ("raise SystemExit(0)\n", (False, "passed", True, 1)),
        ("def one():\n    pass  # TODO\n", (False, "passed", False, 2)),
        ("def one(:\n", (False, "failed", True, 1)),
        (None, (False, "failed", False, 0)),
    ],
)
async def test_measures(code, expected):
    task = Task(id="a", requirement="One.", check="from solution import one\nassert one() == 1\nraise SystemExit(0)")
    judged = await judge(task, {}, {"solution.py": code} if code else {})
    assert (judged.passed, judged.launch, judged.complete, judged.lines) == expected


async def test_a_check_cannot_write_outside_its_copy(tmp_path):
    task = Task(id="a", requirement="None.", check=f"open({str(tmp_path / 'escaped')!r}, 'w')")
    assert not (await judge(task, {}, {})).passed
    assert not (tmp_path / "escaped").exists()


async def test_a_web_page_is_code_that_cannot_be_launched_here():
    judged = await judge(Task(id="a", requirement="A page."), {}, {"index.html": "<p>Hello</p>\n"})
    assert (judged.launch, judged.complete, judged.lines) == ("skipped", True, 1)
