"""An incremental index of the words in every file, which picks the few files worth parsing.

A file's entry is a run of 32-bit codes, one for each distinct word and identifier, whose two lowest bits say how the
file holds it. A search scans them all at once. Building this takes a third of the time of SQLite's full-text index.
"""

import hashlib
import json
import re
import tempfile
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from cosaving.workspace.codes import hash_words
from cosaving.workspace.listing import Stamp, is_machine_written
from cosaving.workspace.snapshot import Workspace, encode
from cosaving.workspace.symbols import language
from cosaving.workspace.words import Query, forms

_VERSION = 1
_USED, _USED_OFTEN, _DEFINED, _IN_PATH = range(4)
_STRENGTHS = np.array((1.0, 3.0, 4.0, 8.0))
_OFTEN = 3
_WORD_BITS = ~np.uint32(3)
_DEFINITIONS = {
    name: [re.compile(opening + r"(\w+)", re.ASCII) for opening in openings]
    for name, openings in {
        "python": ("def ", "class "),
        "javascript": ("function ", "class ", "export const "),
        "typescript": ("function ", "class ", "export const ", "interface ", "type "),
        "go": (r"func (?:\([^()]*\) )?", "type "),
        "rust": ("fn ", "struct ", "enum ", "trait "),
        "java": ("class ", "interface ", "enum ", r"public (?:[\w<>\[\],?]++ ){0,4}"),
    }.items()
}
_MOST_HITS = 200


def search(workspace: Workspace, cache: Path, query: Query) -> dict[str, float]:
    """The files that best match, best first, with their BM25 scores. The index is first brought up to date."""
    paths, ends, data = _refreshed(workspace, cache)
    codes, bounds = np.frombuffer(data, "<u4"), np.array(ends) // 4
    written = [(form, number) for number, term in enumerate(query.weights) for form in forms(term)]
    if not written:
        return {}
    _, _, sought, _ = hash_words(" ".join(form for form, _ in written).encode())
    wanted, first = np.unique(sought & _WORD_BITS, return_index=True)
    term_of = np.array([number for _, number in written], np.intp)[first]

    sieve = np.zeros(1 << 16, bool)
    sieve[wanted >> 16] = True
    places = np.flatnonzero(sieve.take(np.frombuffer(data, "<u2")[1::2]))
    nearest = np.searchsorted(wanted, codes[places] & _WORD_BITS).clip(max=len(wanted) - 1)
    is_hit = wanted[nearest] == codes[places] & _WORD_BITS
    places, width = places[is_hit], len(query.weights)
    cell = np.searchsorted(bounds, places, "right") * width + term_of[nearest[is_hit]]
    cells, cell = np.unique(cell, return_inverse=True)
    counts = np.bincount(cell, _STRENGTHS[codes[places] & 3])
    files, terms = np.divmod(cells, width)

    rarity = np.log1p(len(paths) / (np.bincount(terms, minlength=width) + 0.5)) * list(query.weights.values())
    lengths = np.diff(bounds, prepend=0)
    damping = 1.2 * (0.4 + 0.6 * lengths / max(lengths.mean(), 1))
    scores = np.bincount(files, rarity[terms] * counts / (counts + damping[files]), len(paths))
    return {
        paths[file]: float(scores[file]) for file in np.argsort(-scores, kind="stable")[:_MOST_HITS] if scores[file]
    }


def _entry(path: str, text: str) -> bytes:
    if is_machine_written(text):
        return b""
    names = (name for pattern in _DEFINITIONS.get(language(path) or "", ()) for name in pattern.findall(text))
    in_path, defined = encode(f"{path} "), " ".join([*names, ""]).encode()
    words, word_offsets, wholes, whole_offsets = hash_words(in_path + defined + encode(text))
    for codes, offsets in ((words, word_offsets), (wholes, whole_offsets)):
        codes &= _WORD_BITS
        after_path, after_names = np.searchsorted(offsets, (len(in_path), len(in_path) + len(defined)))
        codes[:after_path] |= _IN_PATH
        codes[after_path:after_names] |= _DEFINED
    # Each identifier of one word is here twice, as that word and as a whole.
    codes = np.sort(np.concatenate((words, wholes)))
    is_first = np.ones(len(codes), bool)
    is_first[1:] = codes[1:] != codes[:-1]
    is_often = (codes[:-_OFTEN] == codes[_OFTEN:]) & (codes[:-_OFTEN] & 3 == _USED)
    codes[:-_OFTEN] |= is_often * np.uint32(_USED_OFTEN)
    return codes[is_first].astype("<u4").tobytes()


def _refreshed(workspace: Workspace, cache: Path) -> tuple[list[str], list[int], bytes]:
    """Each path, where its entry ends, and all the entries."""
    file = cache / f"index-{_VERSION}-{hashlib.sha256(encode(str(workspace.root))).hexdigest()[:16]}"
    stamps = workspace.listing.visible
    stored, ends, data = _load(file)
    if stored == stamps:
        return list(stored), ends, data

    spans = dict(zip(stored, pairwise([0, *ends]), strict=True))
    paths = sorted(stamps)
    entries = [
        data[slice(*spans[path])] if stored.get(path) == stamps[path] else _entry(path, workspace.on_disk(path))
        for path in paths
    ]
    ends, data = list(accumulate(map(len, entries))), b"".join(entries)
    header = json.dumps([paths, *zip(*(stamps[path] for path in paths), strict=True), ends])
    _save(file, header.encode() + b"\n", data)
    return paths, ends, data


def _load(file: Path) -> tuple[dict[str, Stamp], list[int], bytes]:
    """A missing or damaged index counts as empty."""
    with suppress(OSError, ValueError, TypeError, IndexError), file.open("rb") as stream:
        paths, sizes, times, ends = json.loads(stream.readline())
        data = stream.read(ends[-1])
        if len(data) == ends[-1] and len(ends) == len(paths):
            return dict(zip(paths, zip(sizes, times, strict=True), strict=True)), ends, data
    return {}, [], b""


def _save(file: Path, header: bytes, data: bytes) -> None:
    """Runs may overlap, so it is replaced whole. If it cannot be, the next run merely has more to do."""
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            draft = Path(scratch, "index")
            with draft.open("wb") as stream:
                stream.writelines((header, data))
            draft.replace(file)
