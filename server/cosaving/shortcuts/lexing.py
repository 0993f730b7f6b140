"""Just enough of a lexer to match code by its tokens, in Python and the C family."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#[^\n]*|(?<!\S)//\ [^\n]*|[rbfRBF]{0,2}(?:\"{3}[\s\S]*?(?:\"{3}|\Z)|'{3}[\s\S]*?(?:'{3}|\Z)"""
    r"""|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)|\d[\w.]*|[\w$]+|[-+*/%<>=!&|]+|\S"""
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    text: str
    start: int
    end: int


def lex(code: str) -> list[Token]:
    return [Token(match[0], *match.span()) for match in _TOKEN.finditer(code)]


def is_name(text: str) -> bool:
    return text.replace("$", "_").isidentifier()


def is_literal(text: str) -> bool:
    return text[0].isdigit() or text[-1] in "'\""


def after_group(texts: list[str], at: int) -> int | None:
    """The position after the bracket that closes the one at `at`."""
    depth = 0
    for position in range(at, len(texts)):
        depth += (texts[position] in _CLOSERS) - (texts[position] in _CLOSERS.values())
        if depth == 0:
            return position + 1
    return None


def operand_ends(texts: list[str], at: int) -> list[int]:
    """Where an operand that starts at `at` can end, shortest first: `a`, `a.b`, `a.b(c)`, `a.b(c)[0]`."""
    if at >= len(texts) or (at and texts[at - 1] == "."):
        return []
    if texts[at] in _CLOSERS:
        is_trailer = at > 0 and (texts[at - 1] in _CLOSERS.values() or _is_value(texts[at - 1]))
        end = None if is_trailer else after_group(texts, at)
    else:
        end = at + 1 if _is_value(texts[at]) else None
    ends = []
    while end:
        ends.append(end)
        following = texts[end : end + 2]
        if len(following) == 2 and following[0] == "." and is_name(following[1]):
            end += 2
        else:
            end = after_group(texts, end) if following and following[0] in "([" else None
    return ends


def _is_value(text: str) -> bool:
    return is_literal(text) or (is_name(text) and text not in KEYWORDS)


KEYWORDS = frozenset(
    "and as assert async await class const def del elif else except for from function if import in is lambda let new "  # noqa: SIM905
    "not of or raise return typeof var while with yield".split()
)
