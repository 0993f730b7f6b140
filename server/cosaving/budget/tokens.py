"""Token counts for text whose tokenizer is unknown."""


def estimate(text: str) -> int:
    """The likely count, for planning."""
    return len(text) // 3
