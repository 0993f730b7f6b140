"""Turns prose and code into the same search terms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise

_BREAKS = bytes(byte if chr(byte).isalnum() or byte == ord("_") or byte > 127 else ord(" ") for byte in range(256))
_WORD = re.compile(rb"[A-Z]+(?![a-z\x80-\xff])|[A-Z]?[a-z\x80-\xff]+|\d+")
_PLURABLE = ("ation", "ion", "ing", "er", "or", "able", "ment", "ate", "ator", "e")
_SUFFIXES = frozenset(
    (*_PLURABLE, *(f"{end}s" for end in _PLURABLE), "ated", "ating", "ed", "ies", "ied", "ly", "y", "s")
)
_LONGEST_IDENTIFIER = 60
_MOST_TERMS = 200
_COMMON = frozenset(
    """a about after all also an and any are as at be been before being but by can could did do does doesn don each
    for from had has have how if in instead into is isn it its just let may more must no not now of on once one only or
    other our should so some such than that the their them then there these they this those to too us was we were what
    when where whether which while who will with would you your self def return fix fixes fixed feat please""".split()  # noqa: SIM905
)
_NAME = re.compile(r"[^\W\d][\w$]*(?:(?:\.|::|#)[^\W\d][\w$]*)*")
_ADDITION = re.compile(r"\b(add|adds|implement|introduce|let|allow|give|support|provide|feat|new)\b", re.IGNORECASE)
_CODE_SPAN = re.compile(r"`[^`]+`")


def identifiers(text: str) -> list[bytes]:
    return text.encode("utf-8", "ignore").translate(_BREAKS).split()


@lru_cache(maxsize=100_000)
def _stem(word: bytes) -> str:
    text = word.lower().decode()
    return "" if text in _COMMON or len(text) < 2 else _without_suffix(text)


def _without_suffix(word: str) -> str:
    cut = next((cut for cut in range(max(len(word) - 6, 3), len(word)) if word[cut:] in _SUFFIXES), len(word))
    return word[: cut - 1] if cut > 3 and word[cut - 1] == word[cut - 2] else word[:cut]


def _compound(words: Iterable[bytes]) -> str:
    return b"_".join(words).lower().decode().removesuffix("s")


@lru_cache(maxsize=50_000)
def terms_of(identifier: bytes) -> tuple[str, ...]:
    """The stems of its words, and then the whole of it where it has several."""
    words = _WORD.findall(identifier) if len(identifier) <= _LONGEST_IDENTIFIER else []
    stems = filter(None, map(_stem, words))
    return (*stems, _compound(words)) if len(words) > 1 else tuple(stems)


def forms(term: str) -> list[str]:
    """The ways in which a term may be written."""
    if "_" in term:
        return [term, f"{term}s"]
    written = (stem + suffix for stem in (term, term + term[-1]) for suffix in ("", *_SUFFIXES))
    return [form for form in written if _without_suffix(form) == term]


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(terms_of, identifiers(text))))


@dataclass(frozen=True)
class Query:
    text: str
    opening: str
    """The first sentence."""
    weights: dict[str, float]
    """Each term, weighted up where it is repeated, written as code, or in the first sentence."""
    names: frozenset[str]
    """What is written as code, whole ("Job.run") and in parts."""
    words: frozenset[str]
    """Every word as it is written, in lower case."""

    @cached_property
    def is_about_docs(self) -> bool:
        return not self.words.isdisjoint(("doc", "docs", "docstring", "docstrings", "document", "documentation"))

    @cached_property
    def asks_for_addition(self) -> bool:
        return _ADDITION.search(self.opening) is not None

    @classmethod
    def of(cls, requirement: str) -> "Query":
        text = re.sub(r"https?://\S+", " ", requirement)
        written = [name for span in _CODE_SPAN.findall(text) for name in _NAME.findall(span)]
        for match in _NAME.finditer(text):
            if re.search(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w\w[.:#]+\w\w", match[0]) or text.startswith(
                "(", match.end()
            ):
                written.append(match[0])
        qualified = {re.sub("::|#", ".", name) for name in written}
        names = qualified | {part for name in qualified for part in name.split(".")}

        opening = re.split(r"\.\s|\n", text.strip(), maxsplit=1)[0]
        weights: dict[str, float] = {}
        for term in terms(text):
            weights[term] = min(weights.get(term, 0.7) + 0.3, 1.9)
        if re.search(r"command.line|\bCLI\b|(?<![\w-])--\w", text):
            weights = dict.fromkeys(terms("main cli argv args"), 1.5) | weights
        # "base url" in prose is `base_url` in code.
        for first, second in pairwise(identifiers(text)):
            if terms_of(first) or terms_of(second):
                weights.setdefault(_compound(_WORD.findall(first + b"_" + second)), 0.99)
        for boost, part in ((1.7, opening), (1.3, " ".join(names))):
            for term in set(terms(part)) & weights.keys():
                weights[term] *= boost
        weights.pop("", None)
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_TERMS]
        words = frozenset(re.findall(r"\w+", text.lower()))
        return cls(text, opening, {term: weights[term] for term in heaviest}, frozenset(names), words)
