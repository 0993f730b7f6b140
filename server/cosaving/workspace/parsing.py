"""Parses Python, safely on several threads."""

import ast
import gc
import threading
import warnings

_TURN = threading.Lock()


def parse_python(code: str) -> ast.Module | None:
    # Before Python 3.11.8, `ast.parse` fails if a collection lets another thread parse meanwhile (gh-106905).
    with _TURN, warnings.catch_warnings(action="ignore"):
        gc.disable()
        try:
            return ast.parse(code.removeprefix("\ufeff"))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        finally:
            gc.enable()
