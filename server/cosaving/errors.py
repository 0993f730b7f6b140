"""Failures that are shown to the user as they are, without a traceback."""


class CosavingError(Exception):
    """Its message names the cause and the remedy."""


class UsageError(CosavingError):
    """The request itself is wrong, and nothing was spent."""
