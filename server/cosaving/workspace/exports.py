"""Where a new name has to be exported."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from cosaving.workspace.candidates import is_export_file
from cosaving.workspace.ranking import Ranking
from cosaving.workspace.source import Source
from cosaving.workspace.words import identifiers

_SEEDS = 10
_LEAST_CHANCE = 0.2
_LONG_LIST = 8
_EXPORT_LISTS = ("__all__", "module.exports")
_ASKS_FOR_EXPORT = re.compile(r"\b(export|importable|public|top.level|expose)|__all__", re.IGNORECASE)


def export_sites(ranking: Ranking) -> Iterator[tuple[Source, list[int], float]]:
    """Where a new name must be listed, which is wherever the code that it will stand beside is."""
    is_asked = _ASKS_FOR_EXPORT.search(ranking.query.text) is not None
    if not (ranking.new_names or is_asked):
        return
    adds_class = any(name[:1].isupper() for name in ranking.new_names)
    neighbours: dict[bytes, float] = defaultdict(float)
    for piece, chance in islice(ranking.chances.items(), _SEEDS):
        if piece.symbol.short_name not in _EXPORT_LISTS and (not piece.owner or adds_class or is_asked):
            neighbours[piece.symbol.name.partition(".")[0].encode("utf-8", "ignore")] += chance
    for source in ranking.sources:
        lists = [piece.code for piece in source.pieces if piece.symbol.name in _EXPORT_LISTS]
        for rows in (*lists, *(source.imports if is_export_file(source.path) else ())):
            beside = [row for row in rows if not neighbours.keys().isdisjoint(identifiers(source.lines[row]))]
            chance = sum(neighbours.get(name, 0) for name in dict.fromkeys(identifiers(source.joined(beside))))
            if chance >= _LEAST_CHANCE:
                shown = [rows[0], *beside, *rows[-2:]] if len(rows) > _LONG_LIST else list(rows)
                yield source, shown, chance * (0.5 if is_asked else 0.15)
