"""Token counts for text whose tokenizer is unknown: a bound from above, a likely figure, and a bound from below."""

import math
import re

# fmt: off
_COMMON_FOLLOWERS = {
    "a": "bcdgilmnprstuvy", "b": "aeiloruy", "c": "acehiklortu", "d": "adeiosu", "e": "acdefglmnpqrstvwxy",
    "f": "aefiloru", "g": "aehinrsu", "h": "aeiot", "i": "abcdefglmnoprstvz", "j": "esou", "k": "eis",
    "l": "adefilostuy", "m": "abeimopu", "n": "acdefgiostuv", "o": "bcdfgklmnoprstuvw", "p": "aeiloprtuy", "q": "u",
    "r": "acdegimnorstuy", "s": "acehiopstuy", "t": "aehioprstuy", "u": "abceilmnprst", "v": "aei", "w": "aehior",
    "x": "cpt", "y": "ps",
}
# fmt: on
_RARE_PAIR = re.compile("|".join(f"{first}(?![{rest}])(?=[a-z])" for first, rest in _COMMON_FOLLOWERS.items()) + "|z")
_WORD_PART = re.compile(r"[A-Z]?[a-z]{1,4}|[A-Z]{1,2}")
_SIGN = re.compile(r"[^A-Za-z \x80-\U0010ffff]")
_SPACES = re.compile(r" {2,8}| (?![A-Za-z])")
_LIKELY_PIECE = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|[!-/:-@\[-`{-~]{1,2}|\n[ \t]*|\S")
_SURE_PIECE = re.compile(r"[A-Za-z]{1,16}|\d{1,4}|(?:[^\w\s]{1,80}\s*){1,2}(?![A-Za-z])|[^\W\x00-\x7f]{1,8}")
_MARGIN = 1.05


def size(text: str) -> int:
    """No tokenizer makes more tokens than the text has bytes."""
    return len(text.encode("utf-8", "replace"))


def at_most(text: str) -> int:
    """A token for each digit, sign and non-ASCII byte. Letters cost more the less they look like words."""
    non_ascii_bytes = size(text) - len(text.encode("ascii", "ignore"))
    pieces = sum(len(pattern.findall(text)) for pattern in (_WORD_PART, _SIGN, _SPACES))
    return min(size(text), math.ceil((pieces + len(_RARE_PAIR.findall(text.lower()))) * _MARGIN) + non_ascii_bytes)


def estimate(text: str) -> int:
    """The likely count, for planning."""
    return len(_LIKELY_PIECE.findall(text))


def at_least(text: str) -> int:
    """Fewer than any common tokenizer makes, so a server that streams more has really passed its limit."""
    return len(_SURE_PIECE.findall(text)) * 9 // 10
