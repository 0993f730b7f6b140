"""Spends an allowance on the ranked code: bodies for what will change, signatures for neighbours, then names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from cosaving.workspace.excerpt import Excerpt, body, frame, short_comments
from cosaving.workspace.exports import export_sites
from cosaving.workspace.passages import in_place, passages
from cosaving.workspace.ranking import Ranking
from cosaving.workspace.source import Piece, Source
from cosaving.workspace.words import identifiers, terms

_CONSIDERED, _SEEDS = 120, 8
_FLATTENING = 0.7
_SUPPORT, _FIELDS = 0.17, 0.7
_LONG_BODY, _DOC_TOKENS = 330, 70
_NAMES_SHARE = 0.05
_BAR, _USUAL_ALLOWANCE = 1 / 12_000, 1400
# What each is worth, as a share of the need for the piece or file that it belongs to.
_PASSAGE, _SIGNATURE, _NAME, _COMMENTS, _SUMMARY, _IMPORTS, _REST_OF_FILE = 1.0, 0.25, 0.025, 0.05, 0.03, 0.12, 0.1
# Tokens added to each price, which keep scraps from crowding out what has substance.
_BODY_OVERHEAD, _PASSAGE_OVERHEAD, _LINE_OVERHEAD = 80, 50, 15
_LEADING = 0.1


class Offer(NamedTuple):
    worth: float
    """For each token."""
    source: Source
    rows: list[int]


def pack(excerpt: Excerpt, ranking: Ranking) -> None:
    needed = _needs(ranking)
    if not needed:
        return
    files: dict[Source, float] = defaultdict(float)
    for piece, chance in ranking.chances.items():
        files[piece.source] += chance
    # The bar is lower where nothing stands out, and for those who allow more tokens because they would rather not miss.
    least_worth = min(_BAR, max(needed.values()) / 1500) * (_USUAL_ALLOWANCE / max(excerpt.room, _USUAL_ALLOWANCE)) ** 3
    hopeful = ((piece, need) for piece, need in needed.items() if need >= least_worth * _BODY_OVERHEAD)
    offers = [offer for piece, need in hopeful for offer in _offers(excerpt, ranking, piece, need, least_worth)]
    offers += (offer for source, chance in files.items() for offer in _imports(excerpt, source, chance, needed))
    offers += (_offer(excerpt, need, source, rows) for source, rows, need in export_sites(ranking))
    offers.sort(key=lambda offer: -offer.worth)

    for_names = int(excerpt.room * _NAMES_SHARE)
    for held_back in (for_names, for_names * 2 // 3):
        for worth, source, rows in offers:
            if worth * (1 if source in excerpt.rows else 0.7) >= least_worth:
                excerpt.add(source, rows, limit=excerpt.room - held_back)
        excerpt.settle()
    for source, chance in files.items():
        if source in excerpt.rows and len(source.lines) < 200:
            rest = [row for row in range(len(source.lines)) if not source.is_silent(row)]
            excerpt.add(source, rest, limit=min(chance * _REST_OF_FILE / least_worth, excerpt.room - for_names // 2))
    _name_the_rest(excerpt, needed, min(for_names, excerpt.room), least_worth)


def _needs(ranking: Ranking) -> dict[Piece, float]:
    """Greatest first. A change takes several pieces, so the runners-up count for more than their chances say."""
    likeliest = dict(islice(ranking.chances.items(), _CONSIDERED))
    total = sum(chance**_FLATTENING for chance in likeliest.values())
    needs = defaultdict(float, {piece: chance**_FLATTENING / total for piece, chance in likeliest.items()})
    families: dict[str, float] = defaultdict(float)
    for piece, chance in likeliest.items():
        families[piece.family] += chance
    support = _SUPPORT if ranking.is_adding else _SUPPORT / 3
    for seed, chance in islice(likeliest.items(), _SEEDS):
        used = ranking.references.used_by(seed)
        for piece, sureness in used.items():
            need = support * chance * sureness / max(sum(used.values()) / 3, 1)
            needs[piece] += need
            for further, also in ranking.references.used_by(piece).items():
                needs[further] += need * also * (0.7 if piece.symbol.kind == "variable" else 0.15)
    for piece in likeliest:
        if piece.family and (piece.is_constructor or piece.symbol.kind == "type"):
            needs[piece] += support * _FIELDS * families[piece.family]
    return dict(sorted(needs.items(), key=lambda item: -item[1]))


def _offer(excerpt: Excerpt, value: float, source: Source, rows: list[int], overhead: int = _LINE_OVERHEAD) -> Offer:
    return Offer(value / (excerpt.tokens(source, rows) + overhead), source, rows)


def _offers(excerpt: Excerpt, ranking: Ranking, piece: Piece, need: float, least_worth: float) -> Iterator[Offer]:
    source, whole = piece.source, body(piece)
    signature = [*frame(piece), *piece.signature]
    if piece.symbol.kind not in ("variable", "section"):
        yield _offer(excerpt, need * _SIGNATURE, source, signature)
    is_leading = ranking.chances.get(piece, 0) > _LEADING
    # Part of what will surely change is of little use, so it is bought whole even where that is dear.
    yield _offer(excerpt, need * (2 if is_leading else 1), source, whole, _BODY_OVERHEAD)
    yield _offer(excerpt, need * _COMMENTS, source, whole + short_comments(piece))
    if excerpt.tokens(source, whole) > _LONG_BODY:
        parts = passages(piece)
        is_aside = ranking.is_adding and not is_leading
        part_need = need * (_PASSAGE / 2.5 if is_aside else _PASSAGE)
        for passage, share in zip(parts, _shares(ranking, piece, parts), strict=True):
            worth = part_need * share / (excerpt.tokens(source, passage) + _PASSAGE_OVERHEAD)
            if worth >= least_worth:
                yield Offer(worth, source, in_place(piece, passage))
    signals = ranking.signals[piece]
    if piece.symbol.doc and (signals["named"] or signals.get("selected")):
        summary = _summary(excerpt, piece)
        yield _offer(excerpt, need * _SUMMARY, source, summary)._replace(rows=signature + summary)
    if piece.symbol.doc and ranking.query.is_about_docs:
        yield _offer(excerpt, need * 0.7, source, [*signature, *piece.symbol.doc], _BODY_OVERHEAD)


def _shares(ranking: Ranking, piece: Piece, parts: list[list[int]]) -> list[float]:
    """How the need for a piece falls on its passages: mostly on those with words that the others lack."""
    found = [ranking.rarity.keys() & terms(piece.source.joined(range(part[0], part[-1] + 1))) for part in parts]
    spread = {term: sum(term in others for others in found) for term in ranking.rarity}
    scores = [sum(ranking.rarity[term] / spread[term] ** 0.5 for term in sorted(shared)) ** 2 for shared in found]
    total = sum(scores) or 1
    shares = [0.9 * score / total + 0.5 / len(parts) for score in scores]
    for index, part in enumerate(parts):
        shares[index] += 0.1 * (index in (0, len(parts) - 1))
        shares[index] += not ranking.marked_rows.get(piece.source, set()).isdisjoint(part)
    return shares


def _summary(excerpt: Excerpt, piece: Piece) -> list[int]:
    """A short doc whole, else its first paragraph and its closing line."""
    doc, source = piece.symbol.doc, piece.source
    if excerpt.tokens(source, doc) <= _DOC_TOKENS:
        return list(doc)
    end = next((row for row in doc[1:] if not source.lines[row].strip(" \t*/#")), doc[-1])
    return [*range(doc.start, min(end, doc.start + 3)), doc[-1]]


def _imports(excerpt: Excerpt, source: Source, chance: float, needed: Iterable[Piece]) -> Iterator[Offer]:
    """All of them tell the model what it lacks. Where they are many, those that the likeliest code uses."""
    if not source.imports or chance < 0.05:
        return
    everything = [row for statement in source.imports for row in statement if not source.is_silent(row)]
    yield _offer(excerpt, chance * _IMPORTS, source, everything)
    likeliest = islice((piece for piece in needed if piece.source is source), 3)
    used = {name for piece in likeliest for name in piece.uses}
    for statement in source.imports:
        if used.intersection(identifiers(source.joined(statement))[-1:]):
            yield _offer(excerpt, chance * _IMPORTS / 2 / len(source.imports), source, list(statement))


def _name_the_rest(excerpt: Excerpt, needs: dict[Piece, float], limit: int, least_worth: float) -> None:
    groups: dict[str, dict[str, None]] = {}
    limit -= excerpt.note_tokens(_listed(groups))
    for piece, need in needs.items():
        if piece.symbol.kind in ("section", "impl") or excerpt.has(piece.source, piece.signature):
            continue
        place = piece.owner if piece.source in excerpt.rows and piece.owner else piece.source.path
        name = piece.symbol.short_name if place == piece.owner else piece.symbol.name
        cost = excerpt.note_tokens(name if place in groups else f"{place}: {name}") - (2 if place in groups else 0)
        if cost <= limit and need * _NAME / max(cost, 1) >= least_worth:
            groups.setdefault(place, {})[name] = None
            limit -= cost
    if groups:
        excerpt.note(_listed(groups))


def _listed(groups: dict[str, dict[str, None]]) -> str:
    return "Not shown: " + "; ".join(f"{place}: {' '.join(names)}" for place, names in groups.items())
