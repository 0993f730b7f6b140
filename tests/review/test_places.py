import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosaving.review.places import Edit, Movement, Span, edits_between
from tests.review.teaching import covered, edited

texts = st.lists(st.sampled_from(["a", "bc", " ", "\n", "\r\n", "\r", "\f", "\u2028", "🧾", "("])).map("".join)


@given(texts, texts)
@settings(derandomize=True, max_examples=300, deadline=None)
def test_edits_turn_one_text_into_the_other(old, new):
    assert edited(old, edits_between(old, new)) == new


def test_an_edit_covers_just_the_word_that_changed():
    old = 'x = "\f"\nlabel = "🧾🧾"; totl = 1\n'
    assert edits_between(old, old.replace("totl", "total")) == [Edit(Span.on(1, 14, 18), "total")]


OLD = "def f():\n    return totl + 1\n"


@pytest.mark.parametrize(
    ("new", "as_a_word", "as_a_line"),
    [
        ("# \f\n\n" + OLD, True, True),
        ("class A:\n    def f():\n        return totl + 1\n", True, True),
        (OLD.replace("\n", "\r\n"), True, True),
        (OLD.replace("return", "return 2 *"), True, False),
        (OLD.replace("+ 1", "+ 2"), True, False),
        (OLD.replace("totl", "totl2"), False, False),
        ("def f():\n", False, False),
    ],
)
def test_a_span_moves_with_its_text_or_goes(new, as_a_word, as_a_line):
    for whole_lines, stays in ((False, as_a_word), (True, as_a_line)):
        span = Movement(OLD, new).carry(Span.on(1, 11, 15), whole_lines)
        assert (span and covered(new, span)) == ("totl" if stays else None)
