"""Saying no to a reply."""


class UnusableReply(Exception):
    """One short sentence for the model and the user: what was wrong, and what to send instead."""


def quoted(line: str) -> str:
    """A piece of a reply or a file, short and printable."""
    line = "".join(char if char.isprintable() else "?" for char in line.strip()[:61])
    return f"`{line[:57]}...`" if len(line) > 60 else f"`{line}`"
