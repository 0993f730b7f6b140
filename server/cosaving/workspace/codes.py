"""Hashes the words of a text with array operations, three times as fast as splitting it in Python.

Words are split as in words.py, but not stemmed: a search looks for each form of a stem instead.
"""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]

_OTHER, _UNDERSCORE, _DIGIT, _UPPER, _LOWER = range(5)
_KINDS = bytes(
    _LOWER if byte > 127 or chr(byte).islower()
    else _UPPER if chr(byte).isupper()
    else _DIGIT if chr(byte).isdigit()
    else _UNDERSCORE if chr(byte) == "_"
    else _OTHER
    for byte in range(256)
)  # fmt: skip
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def hash_words(text: bytes) -> tuple[Codes, NDArray[np.intp], Codes, NDArray[np.intp]]:
    """The code and offset of each word, and of each identifier. A word is known by its first eight bytes.

    An identifier's code is the sum of its words' codes, so `baseUrl` equals `base_url`.
    """
    padded = b" " + text + b" " * 8
    kinds = np.frombuffer(padded.translate(_KINDS), np.uint8)
    before, here = kinds[:-2], kinds[1:-1]
    capital = (kinds[:-1] == _UPPER) & (kinds[1:] == _LOWER)
    edges = np.flatnonzero(((here != before) & ~capital[:-1]) | capital[1:]) + 1
    runs = kinds[edges[:-1]]
    is_word = np.flatnonzero(runs >= _DIGIT)
    starts = edges[is_word]

    windows: NDArray[np.uint64] = np.ndarray((len(padded) - 7,), "<u8", padded.lower(), strides=(1,))
    mixed = (windows[starts] & _FIRST_BYTES.take(edges[is_word + 1] - starts, mode="clip")) * _ODD
    words = ((mixed ^ mixed >> 29) * _ODD >> 32).astype(np.uint32)

    identifier = np.cumsum(runs == _OTHER, dtype=np.int32)[is_word]
    firsts = np.flatnonzero(np.concatenate(([True], identifier[1:] != identifier[:-1]))[: len(words)])
    return words, starts - 1, np.add.reduceat(words, firsts, dtype=np.uint32), starts[firsts] - 1
