import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosaving.review.anchoring import anchor
from cosaving.review.claims import read_claims
from cosaving.review.pieces import Reading
from cosaving.review.places import lines_of
from cosaving.review.targets import Target
from tests.review.teaching import covered

CODE = """\
def mean(values):
    if not values:
        return 0
    return sum(values) / (len(values) - 1)


def label(kind):
    if kind == 'big':
        return 0
    return kind.upper
"""
DIVISION, WHY = "return sum(values) / (len(values) - 1)", "Divides by one too few."


def anchored(reply):
    reading = Reading(Target("stats.py"), CODE)
    spans = [(claim, anchor(claim, reading, reading.unread, lines_of(CODE))) for claim in read_claims(reply)]
    return [(span.start.row + 1, covered(CODE, span), claim.text) for claim, span in spans if span]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (f"`len(values) - 1`: {WHY}", "len(values) - 1"),
        (f"- `len( values )-1` — {WHY}", "len(values) - 1"),
        (f"1. **`len(values) - 1`** {WHY}\n   Fix: use `len(values)`.", "len(values) - 1"),
        (f"```\n`len(values) - 1`: {WHY}\n```", "len(values) - 1"),
        (f"Line 2: `len(values) - 1`: {WHY}", "len(values) - 1"),
        (f"4: {WHY}", DIVISION),
        (f"L4 - {WHY}", DIVISION),
        (f"stats.py:4: {WHY}", DIVISION),
        (f"stats.py:4:12: {WHY}", DIVISION),
        (f"Here are the bugs:\n\n- **Line 4:** {WHY}", DIVISION),
        (f"<think>`return 0` is odd</think>\nline 4: {WHY}", DIVISION),
        (f"### Bug 1\n**Line:** 4\n**Problem:** {WHY}\n**Fix:** drop the `- 1`", DIVISION),
        (f"```python\n{DIVISION}\n```\n{WHY} Here is the corrected code:\n```python\nreturn 0\n```", DIVISION),
        (json.dumps([{"line": 4, "message": WHY}]), DIVISION),
        (f"```json\n{json.dumps({'findings': [{'line': '4-5', 'issue': WHY}]}, indent=2)}\n```", DIVISION),
        (
            json.dumps([{"code": "len(values) - 1", "problem": WHY}, {"line": 9, "problem": "x"}])[:-9],
            "len(values) - 1",
        ),
    ],
)
def test_each_form_of_a_claim_is_read(reply, code):
    assert anchored(reply) == [(4, code, WHY)]


@pytest.mark.parametrize(
    ("reply", "places"),
    [
        ("`len(values) - 1`: too few.\n`kind.upper`: never called.", [(4, "len(values) - 1"), (10, "kind.upper")]),
        ("4: too few\n10: never called", [(4, DIVISION), (10, "return kind.upper")]),
        ("`mean` divides by `len(values) - 1`, one too few.", [(4, "len(values) - 1")]),
        ("`return 0` in label is not a string.", [(9, "return 0")]),
        ("Line 9: `return 0` is not a string.", [(9, "return 0")]),
        ('`kind == "big"` ignores case.', [(8, "kind == 'big'")]),
        ("`sum(values) / ...` is off by one.", [(4, "sum(values) /")]),
        ("The bugs are:\n\n1. In the `mean` function, one value divides by zero.", [(1, "mean")]),
        ("1. The mean function is off by one.\n2. label() returns a method.", [(1, "mean"), (7, "label")]),
        ("`sum(values)` does not have any check for text.", [(4, "sum(values)")]),
        ("Line 10 does not call the correct function.", [(10, "return kind.upper")]),
        ("`kind.upper` is not called, so it fails to give a string.", [(10, "kind.upper")]),
    ],
)
def test_a_claim_lands_on_the_code_it_means(reply, places):
    assert [(line, code) for line, code, _ in anchored(reply)] == places


@pytest.mark.parametrize(
    "reply",
    [
        "OK",
        "**OK.**",
        "[]",
        "No bugs found in `mean`.",
        "The `mean` function looks correct.",
        "The code is correct and free of real bugs. Here is an improved version of `mean`:\n```\nreturn 0\n```",
        f"```python\n{CODE}```",
        f"stats.py\n```python\n{CODE}```\nThis code computes an average.",
        "`values.pop()`: empties the list.",
        "Line 99: wrong.",
        "`line4 = 0`: wrong.",
    ],
)
def test_what_is_no_claim_on_this_code_is_left_out(reply):
    assert anchored(reply) == []


@given(st.lists(st.sampled_from([*"`\n \"'{}[]:-#*(\\", "```", "line 4", "0", "mean", "Fix:", '"line":', "..."])))
@settings(derandomize=True, max_examples=300, deadline=None)
def test_any_reply_gives_spans_with_code_under_them(parts):
    assert all(code.strip() for _, code, _ in anchored("".join(parts)))
