"""Text for a terminal."""

import re
import sys
from collections.abc import Iterable, Sequence

EXIT_CODES = {"passed": 0, "failed": 1, "error": 1, "usage": 2, "budget": 3, "unverified": 4, "cancelled": 130}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """A model's text must not move the cursor, or hide what it is about to write."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    print(harmless(text), flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str, choices: str) -> str:
    """One of `choices`, such as "y/n": the first for an empty answer. Ctrl-C and Ctrl-D give none."""
    letters = choices.split("/")
    while True:
        print(f"{question} [{choices[0].upper()}{choices[1:]}] ", end="", file=sys.stderr, flush=True)
        try:
            answer = input().strip().lower()[:1] or letters[0]
        except (EOFError, KeyboardInterrupt):
            say("")
            return ""
        if answer in letters:
            return answer
