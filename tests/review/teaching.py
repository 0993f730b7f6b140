"""Lessons for memory, and ways to read a review."""

from cosaving.memory.lessons import Lessons
from cosaving.memory.packs import Entry, Pack
from cosaving.review.places import lines_of
from cosaving.shortcuts.patches import Patch


def lesson(message, signature, suffix=".py", **patch):
    patch = Patch(suffix=suffix, **patch)
    return Entry(text=f"{message}: {patch}", signature=signature, patch=patch)


TICKS = lesson(
    "AttributeError: module 'time' has no attribute 'ticks'", "ticks", find="time.ticks", put="time.perf_counter"
)
SHOVE = lesson("AttributeError: 'list' object has no attribute 'shove'", "shove", find="$1.shove", put="$1.append")
ROOT = lesson("Undefined name `isqrt`", "isqrt", add_imports=("from math import isqrt",))


def teach(store, root, *entries):
    Lessons(store).adopt(Pack(format="cosaving-pack", version=1, shortcuts=entries), root)


def covered(text, span):
    lines = lines_of(text)
    start, end = (sum(map(len, lines[: place.row])) + place.column for place in span)
    return text[start:end]


def marked(review):
    """The source of each remark, and the code under it."""
    return [(each.source, covered(review.texts[each.path], each.span)) for each in review.remarks]


def edited(text, edits):
    for span, put in reversed(edits):
        lines = lines_of(text)
        start, end = (sum(map(len, lines[: place.row])) + place.column for place in span)
        text = text[:start] + put + text[end:]
    return text
