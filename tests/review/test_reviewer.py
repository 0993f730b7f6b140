import re

import pytest

from cosaving.review.remarks import dismiss
from cosaving.review.targets import Target
from tests.review.teaching import TICKS, marked, teach
from tests.scripted import Reply

STATS = """\
import math


def spread(values, kind):
    if kind:
        scale = 2
    return math.sqrt(sum(values) / (len(values) - 1)) * scale
"""
CLAIM = "`len(values) - 1`: one value divides by zero."
LONG = "".join(f"def step_{n}(value):\n    doubled = value * 2\n    return doubled + {n}\n\n\n" for n in range(300))


async def test_a_review_is_a_run_in_the_history_that_proposes_nothing(reviewed, store, server):
    review = await reviewed({"stats.py": STATS}, CLAIM)
    assert marked(review) == [("reviewer", "len(values) - 1")]
    (row,) = store.runs()
    assert (row.id, row.purpose, row.fate, row.spent.tokens) == (review.run.id, "review", "none", server.billed)


@pytest.mark.parametrize(
    "claim",
    [
        "`math.sqrt`: the math module is not imported.",
        "`math.sqrt`: missing import of math.",
        "Line 7: you forgot to import `math`, which raises a NameError when called.",
        "`spread`: It's missing the necessary import for the `sum` function.",
        "`values`: undefined variable.",
        "`kind` is not defined.",
        "`if kind:` is a syntax error.",
        "`if kind`: missing colon.",
    ],
)
async def test_a_claim_that_a_free_check_disproves_is_dropped(reviewed, claim):
    review = await reviewed({"stats.py": STATS}, f"{claim}\n{CLAIM}")
    assert (marked(review), review.dropped) == ([("reviewer", "len(values) - 1")], 1)


@pytest.mark.parametrize(
    ("path", "code", "claim"),
    [
        ("a.py", STATS, "`* scale`: `scale` is not defined when kind is false."),
        ("a.py", STATS, "`scale = 2`: not important, but too large."),
        ("a.py", STATS, "`math.sqrt` is undefined for a negative sum."),
        ("a.py", "def f(self):\n    return self.size\n", "`self.size`: this attribute is never defined."),
        ("a.py", "def f(db):\n    db.run('SELEC 1')\n", "`'SELEC 1'`: an SQL syntax error."),
        ("a.js", "export const f = (a) => a.lenght;\n", "`a.lenght` is undefined."),
        ("a.go", "package a\n\nfunc f() { fmt.Println() }\n", "`fmt.Println`: fmt is not imported."),
    ],
)
async def test_a_claim_that_no_check_can_judge_stays(reviewed, path, code, claim):
    assert [source for source, _ in marked(await reviewed({path: code}, claim))] == ["reviewer"]


async def test_a_claim_that_a_check_confirms_is_shown_once(reviewed):
    review = await reviewed({"a.py": "print(math.pi)\n"}, "`math.pi`: math is not imported.")
    assert marked(review) == [("check", "math")]


async def test_a_claim_that_memory_has_made_is_shown_once(reviewed, store, tmp_path):
    teach(store, tmp_path, TICKS)
    review = await reviewed(
        {"a.py": "import time\ntime.ticks() / 0\n"}, "`time.ticks()`: gone.\n`time.ticks() / 0`: zero."
    )
    assert marked(review) == [("shortcut", "time.ticks"), ("reviewer", "time.ticks() / 0")]


async def test_a_big_file_is_read_once_in_pieces_cut_between_functions(reviewed, server):
    def claim(request):
        return "`doubled + 299`: off by one." if "step_299" in request["messages"][1]["content"] else "OK"

    review = await reviewed({"long.py": LONG}, claim)
    assert len(server.prompts) > 2
    assert re.findall(r"def step_(\d+)", "".join(server.prompts)) == [str(n) for n in range(300)]
    assert all(re.search(r"return doubled \+ \d+\n```$", prompt) for prompt in server.prompts)
    assert ([each.span.start.row for each in review.remarks], review.gaps) == ([1497], [])


async def test_the_budget_ends_a_review_which_says_what_is_left_and_goes_on_next_time(reviewed, server):
    files = {"long.py": LONG, "stats.py": STATS}
    first = await reviewed(files, "`doubled + 0`: adds nothing.", "OK", max_tokens=5000)
    assert (first.status, marked(first)) == ("budget", [("reviewer", "doubled + 0")])
    assert 2500 < server.billed <= 5000
    last = int(re.findall(r"def step_(\d+)", server.prompts[-1])[-1])
    assert first.gaps[-1] == f"The reviewer did not get to: long.py, lines {5 * last + 6} to 1498; stats.py."
    calls = len(server.prompts)
    second = await reviewed(files, "OK")
    assert (second.gaps, marked(second)) == ([], marked(first))
    assert "step_0(" not in "".join(server.prompts[calls:])


async def test_unchanged_code_is_not_paid_for_twice(reviewed, server, store):
    first = await reviewed({"stats.py": STATS}, CLAIM)
    again = await reviewed({"stats.py": STATS}, "OK")
    assert (again.remarks, again.run.spent.tokens) == (first.remarks, 0)
    store.forget(first.run.id)
    assert (await reviewed({"stats.py": STATS}, "OK")).remarks == []
    assert len((await reviewed({"stats.py": STATS}, CLAIM, fresh=True)).remarks) == 1


async def test_what_a_forgotten_run_read_is_pruned(reviewed, store):
    kept = await reviewed({"a.py": "a = 1\n"}, "OK")
    store.forget((await reviewed({"b.py": "b = 1\n"}, "OK")).run.id)
    await reviewed({"a.py": "a = 1\n"}, "OK")
    assert [row[0] for row in store.execute("SELECT value FROM facts WHERE topic = 'reviewed'")] == [f"{kept.run.id} 0"]


async def test_an_edit_has_only_the_pieces_near_it_read_again(reviewed, server):
    await reviewed({"long.py": LONG}, "OK")
    calls = len(server.prompts)
    await reviewed(
        {"long.py": LONG.replace("def step_3(value):\n", "def step_3(value):\n" + "    value += 1\n" * 9)}, "OK"
    )
    assert 1 <= len(server.prompts) - calls <= 2 < calls


async def test_half_a_claim_is_not_shown(reviewed):
    review = await reviewed({"stats.py": STATS}, Reply(f"{CLAIM}\n`scale = 2`: this is not", finish="length"))
    assert (len(review.remarks), review.gaps) == (1, ["The reviewer's reply on stats.py was cut off."])


async def test_a_server_that_fails_leaves_the_free_findings(reviewed):
    review = await reviewed({"a.py": "nope\n"}, Reply(status=401))
    assert (review.status, marked(review)) == ("error", [("check", "nope")])


async def test_a_selection_is_shown_under_its_signature_and_limits_the_claims(reviewed, server):
    target = Target("stats.py", frozenset({6}), is_selection=True)
    review = await reviewed({"stats.py": STATS}, f"{CLAIM}\n`scale = 2`: too large.", targets=[target])
    assert "def spread(values, kind):\n⋮\n    return math" in server.prompts[0]
    assert marked(review) == [("reviewer", "len(values) - 1")]


async def test_no_secret_or_ignored_file_reaches_the_model(reviewed, server, tmp_path, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("beside") / "far.py").write_text("far = 'marker-outside'\n")
    (tmp_path / "link.py").symlink_to(outside)
    files = {
        ".gitignore": "local.py\n",
        ".env": "TOKEN=marker-of-env-1\n",
        "local.py": "x = 'marker-ignored'\n",
        "app.py": "key = 'marker-of-env-1'; size = -1\n",
    }
    targets = [Target(path) for path in (".env", "local.py", "link.py", "app.py")]
    review = await reviewed(files, "`size = -1`: negative.\n`key = '[secret]'`: in the source.", targets=targets)
    assert len(server.prompts) == 1
    assert "marker" not in server.prompts[0]
    assert (marked(review), len(review.gaps)) == (
        [("reviewer", "key = 'marker-of-env-1'"), ("reviewer", "size = -1")],
        3,
    )


async def test_a_dismissed_claim_stays_away_in_other_words(reviewed, store, tmp_path):
    dismiss(store, tmp_path.resolve(), (await reviewed({"stats.py": STATS}, CLAIM)).remarks[0])
    review = await reviewed({"stats.py": f"# Statistics\n{STATS}"}, "`(len(values) - 1)` may be zero.")
    assert (review.remarks, review.dismissed) == ([], 1)
