import json

import pytest

from cosaving.review.places import Edit, Place, Span
from tests.review.teaching import TICKS, covered, edited, teach

CODE = 'import time\n\n\ndef f(xs):\n    print("🧾", totl, time.ticks())\n    return xs[len(xs)]\n'


@pytest.fixture
def project(store, server, tmp_path):
    teach(store, tmp_path, TICKS)
    (tmp_path / "a b.py").write_text(CODE, encoding="utf-8")
    server.script = ["`xs[len(xs)]`: \x1b[2Jpast the end, see [here](https://example.com)."]


def test_each_finding_is_a_line_that_names_its_source(cosaving, project):
    done = cosaving("review", ".", encoding="utf-8")
    assert done.stdout.splitlines() == [
        "a b.py:5:16: error: Undefined name `totl` [check F821]",
        f"a b.py:5:22: warning: module 'time' has no attribute 'ticks' [shortcut {TICKS.shortcut.id}]",
        "  Free fix: write `time.perf_counter`, not `time.ticks`",
        "a b.py:6:12: warning: \ufffd[2Jpast the end, see [here](https://example.com). [reviewer]",
    ]
    assert done.returncode == 1


def test_sarif_has_the_exact_regions_and_the_fixes(cosaving, project):
    def span(region):
        return Span(*(Place(region[f"{edge}Line"] - 1, region[f"{edge}Column"] - 1) for edge in ("start", "end")))

    (run,) = json.loads(cosaving("review", "a b.py", "--sarif").stdout)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [covered(CODE, span(place["region"])) for place in places] == ["totl", "time.ticks", "xs[len(xs)]"]
    assert (run["columnKind"], places[0]["artifactLocation"]["uri"]) == ("unicodeCodePoints", "a%20b.py")
    assert [result["ruleId"] for result in run["results"]] == [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert "](" not in run["results"][2]["message"]["text"]
    (change,) = run["results"][1]["fixes"][0]["artifactChanges"]
    edits = [Edit(span(each["deletedRegion"]), each["insertedContent"]["text"]) for each in change["replacements"]]
    assert edited(CODE, edits) == CODE.replace("ticks", "perf_counter")


def test_free_calls_no_model_and_json_has_the_bill(cosaving, project, server):
    free = cosaving("review", "a b.py", "--free", "--json").json
    assert ([each["source"] for each in free["findings"]], free["run"], server.requests) == (
        ["check", "shortcut"],
        None,
        [],
    )
    paid = cosaving("review", "a b.py", "--json").json
    assert (len(paid["findings"]), paid["calls"], paid["spent"]["tokens"]) == (3, 1, server.billed)


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["ok.py"], 0, "No findings in 1 file"),
        (["ok.py", "--max-tokens", "50"], 3, "did not get to: ok.py"),
        (["ok.py", "--max-cost", "1"], 2, "price"),
        ([".env"], 4, "may hold secrets"),
        (["none.py"], 2, "There is no file"),
        ([".."], 2, "outside"),
        ([], 2, "not in a git repository"),
        (["ok.py", "--json", "--sarif"], 2, "Choose one"),
    ],
)
def test_the_exit_code_says_how_it_went(cosaving, server, tmp_path, arguments, code, said):
    (tmp_path / "ok.py").write_text("x = 1\n")
    (tmp_path / ".env").write_text("A=1\n")
    server.script = ["OK"]
    done = cosaving("review", *arguments)
    assert (done.returncode, said in done.stderr) == (code, True)
