"""Finds the exact code that a claim is about."""

import re
from collections.abc import Iterator, Sequence

from cosaving.review.claims import Claim
from cosaving.review.pieces import Reading
from cosaving.review.places import Place, Span
from cosaving.secrets import MASK

_FUNCTION = re.compile(r"\b(\w+)(?:\(| function| method)|(?<=function )(\w+)|(?<=method )(\w+)")
_LONGEST_QUOTE, _MOST_QUOTES, _MOST_LINES = 2000, 8, 6


def anchor(claim: Claim, reading: Reading, rows: Sequence[int], lines: Sequence[str]) -> Span | None:
    """Among the `rows` that were read. `lines` are the file's own, with nothing masked.

    Quoted code counts before a line number, since models miscount.
    """
    first, read = rows[0], set(rows)
    text = "\n".join(lines[row].rstrip("\r\n") if row in read else "" for row in range(first, rows[-1] + 1))
    numbered = [row for row in ((claim.line - 1, first + claim.line - 1) if claim.line else ()) if row in read]
    words = set(re.findall(r"\w+", claim.text))
    named = [each for each in reading.symbols if each.short_name in words and each.kind == "function"]
    on_definitions = []
    # A small model repeats the whole code, which points at nothing.
    longest = max(min(_MOST_LINES, rows[-1] - first), 1)
    for quote in claim.quotes[:_MOST_QUOTES]:
        spans = [span for span in _occurrences(quote, text, first) if len(span.rows) <= longest]
        here = [span for span in spans if numbered and numbered[0] in span.rows]
        inside = [span for span in spans if any(each.start <= span.start.row < each.end for each in named)]
        if not spans or (numbered and not here and _is_name(spans[0], lines)):
            continue
        span = (here or sorted(inside or spans, key=lambda span: abs(span.start.row - (numbered or [0])[0])))[0]
        # "`mean` divides by `len(x) - 1`" is about the second quote.
        if not (_is_name(span, lines) and any(each.start <= span.start.row < each.body for each in named)):
            return span
        on_definitions.append(span)
    if numbered and not on_definitions:
        return Span.of_line(numbered[0], lines[numbered[0]])
    spoken_of = {"".join(groups) for groups in _FUNCTION.findall(claim.text)}
    for each in named:
        if each.short_name in spoken_of:
            on_definitions += _occurrences(each.short_name, text, first)
    return next((span for span in on_definitions if any(s.start <= span.start.row < s.body for s in named)), None)


def _is_name(span: Span, lines: Sequence[str]) -> bool:
    return len(span.rows) == 1 and lines[span.start.row][span.start.column : span.end.column].isidentifier()


def _occurrences(quote: str, text: str, first: int) -> Iterator[Span]:
    """Whole words only, however they are spaced and whichever quotation marks they have."""
    written = re.split(r"\.\.\.|…", quote[:_LONGEST_QUOTE])[0].removesuffix("()")
    before, mask, after = written.partition(MASK)
    if not before.strip():
        return
    pattern = _loosely(before) + (rf".+?{_loosely(after.partition(MASK)[0])}" if mask else "")
    pattern += r"(?:\(\))?" * quote.endswith("()")
    for match in re.finditer(pattern, text):
        start, end = (Place(first + text.count("\n", 0, at), at - text.rfind("\n", 0, at) - 1) for at in match.span())
        yield Span(start, end)


def _loosely(code: str) -> str:
    parts = re.findall(r"(\w+)|(['\"])|(\S)", code)
    return r"\s*".join(rf"\b{word}\b" if word else "['\"]" if mark else re.escape(sign) for word, mark, sign in parts)
