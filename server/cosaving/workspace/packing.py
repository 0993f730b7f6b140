"""Spends an allowance on the ranked code: bodies for what will change, signatures for neighbours, then names."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from cosaving.workspace.excerpt import Excerpt, body, frame, indent, without_long_comments
from cosaving.workspace.ranking import Ranking
from cosaving.workspace.source import Piece, Source
from cosaving.workspace.words import terms

_CONSIDERED = 80
_LONG_BODY = 450
_WINDOW = 4
_SIGNATURE_WORTH = 0.12
_LEAST_WORTH = 1 / 60_000


def pack(excerpt: Excerpt, ranking: Ranking) -> None:
    likely = dict(islice(ranking.chances.items(), _CONSIDERED))
    offers: list[tuple[float, Piece, list[int]]] = []
    for piece, chance in likely.items():
        source, whole = piece.source, body(piece)
        cost = excerpt.cost(source, whole)
        if cost > _LONG_BODY:
            part = passages(excerpt, piece, _scorer(source, ranking.rarity), _LONG_BODY * 2 // 3)
            offers.append((chance * 0.6 / (excerpt.cost(source, part) + 30), piece, part))
            offers.append((chance * 0.8 / (cost + 30), piece, whole))
        else:
            offers.append((chance / (cost + 30), piece, whole))
        signature = [*frame(piece), *piece.signature]
        offers.append((chance * _SIGNATURE_WORTH / (excerpt.cost(source, signature) + 10), piece, signature))
    for worth, piece, rows in sorted(offers, key=lambda offer: -offer[0]):
        if worth >= _LEAST_WORTH:
            excerpt.add(piece.source, rows)


def passages(excerpt: Excerpt, piece: Piece, score: Callable[[int], float], limit: float) -> list[int]:
    """The signature of a long piece and its best lines, each with those near it and the blocks that it lies in."""
    source = piece.source
    rows = without_long_comments(source, piece.code)
    chosen = {*frame(piece), *piece.signature}
    scores = [score(row) for row in rows]
    for index in sorted(range(len(rows)), key=lambda index: -scores[index])[:40]:
        near = rows[max(index - _WINDOW, 0) : index + _WINDOW + 1]
        more = chosen.union(near, _openers(source, reversed(rows[: index + 1])))
        if scores[index] and excerpt.cost(source, more) <= limit:
            chosen = more
    return sorted(chosen)


def _scorer(source: Source, rarity: Mapping[str, float]) -> Callable[[int], float]:
    return lambda row: sum(rarity.get(term, 0) for term in dict.fromkeys(terms(source.lines[row])))


def _openers(source: Source, upwards: Iterable[int]) -> list[int]:
    found: list[int] = []
    for row in upwards:
        line = source.lines[row]
        if line.strip() and (not found or len(indent(line)) < len(indent(source.lines[found[-1]]))):
            found.append(row)
    return found
