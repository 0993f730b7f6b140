"""Failures that are shown to the user as they are, without a traceback."""

import traceback
from contextlib import suppress
from pathlib import Path

FAULT = "Co-Saving has a fault of its own"


class CosavingError(Exception):
    """Its message names the cause and the remedy."""


class UsageError(CosavingError):
    """The request itself is wrong, and nothing was spent."""


def log_fault(home: Path, error: BaseException) -> str:
    """Keeps the traceback for a bug report, and returns what to tell the user."""
    log = home / "fault.log"
    with suppress(OSError):
        log.write_text("".join(traceback.format_tb(error.__traceback__)) + type(error).__name__, encoding="utf-8")
    return f"{FAULT} ({type(error).__name__}). Please report it, with {log}."
