"""Makes parsing Python safe on several threads."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TURN = threading.Lock()


@contextmanager
def undisturbed() -> Iterator[None]:
    """Before Python 3.11.8, `ast.parse` fails if a collection lets another thread parse meanwhile (gh-106905)."""
    with _TURN:
        gc.disable()
        try:
            yield
        finally:
            gc.enable()
