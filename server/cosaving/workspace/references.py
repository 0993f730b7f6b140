"""Which definitions a piece of code refers to, judged by names and scopes alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import dirname

from cosaving.workspace.source import Piece, Source
from cosaving.workspace.words import identifiers

_TOKEN = re.compile(
    r""""(?:[^"\\\n]|\\.){0,200}+"|'(?:[^'\\\n]|\\.){0,200}+'|(?:\#\s|//)[^\n]*+|[)\]]|((?<!\.)\.|::)?(\w++)"""
)
_MOST_MEANINGS = 100
_ITSELF = ("self", "cls", "this", "Self")


class References:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.defining: dict[bytes, list[Piece]] = defaultdict(list)
        self._bases: dict[str, set[str]] = defaultdict(set)
        self._used: dict[Piece, dict[Piece, float]] = {}
        self._imported = {
            source: set(identifiers(source.joined(row for rows in source.imports for row in rows)))
            for source in sources
        }
        for piece in (piece for source in sources for piece in source.pieces):
            self.defining[piece.key].append(piece)
            self._bases[piece.family].update(piece.symbol.bases)

    def ancestors(self, family: str) -> set[str]:
        found: set[str] = set()
        pending = [family]
        while pending:
            new = self._bases[pending.pop()] - found
            found |= new
            pending += new
        return found

    def used_by(self, user: Piece) -> dict[Piece, float]:
        """Each with how sure it is, from 0 to 1. Using a class is using its constructor too."""
        if user not in self._used:
            used = self._used[user] = {}
            for receiver, name in dict.fromkeys(_mentions(user)):
                for piece, sureness in self._meanings(user, receiver, name):
                    constructors = (p for p in piece.source.pieces if p.parent is piece and p.is_constructor)
                    for each in (piece, *(constructors if piece.has_members and not user.has_members else ())):
                        used[each] = max(used.get(each, 0), sureness if each is piece else sureness / 2)
        return self._used[user]

    def _meanings(self, user: Piece, receiver: str, name: str) -> list[tuple[Piece, float]]:
        found = [piece for piece in self.defining.get(name.encode(), ()) if piece is not user]
        if len(found) > _MOST_MEANINGS:
            found = [piece for piece in found if piece.source is user.source and piece.owner == user.family]
        if not 0 < len(found) <= _MOST_MEANINGS:
            return []
        sureness = {piece: self._sureness(user, receiver, piece) for piece in found}
        best = max(sureness.values())
        meant = [piece for piece in found if sureness[piece] == best]
        return [(piece, best / len(meant)) for piece in meant if best]

    def _sureness(self, user: Piece, receiver: str, piece: Piece) -> float:
        here, there = user.source, piece.source
        shares_package = here.language in ("go", "java") and dirname(here.path) == dirname(there.path)
        is_visible = there is here or shares_package
        if not piece.owner:
            if receiver:
                return 0.8 if f"/{receiver}." in f"/{there.path}" else 0
            return 1 if there is here else 0.8 if is_visible or piece.key in self._imported[here] else 0
        if receiver in _ITSELF or (not receiver and here.language == "java"):
            if piece.owner == user.family:
                return 1
            is_kin = piece.owner in self.ancestors(user.family) or user.family in self.ancestors(piece.owner)
            return 0.8 if is_kin else 0
        if receiver.lower() == piece.owner.lower():
            return 1
        if not receiver:
            return 0
        return 0.6 if there is here else 0.4 if is_visible or piece.owner.encode() in self._imported[here] else 0


def _mentions(user: Piece) -> Iterator[tuple[str, str]]:
    """Each name outside strings and comments, after the name that it is a member of, if any."""
    previous = ""
    for dot, name in _TOKEN.findall(user.source.joined(user.code)):
        if name:
            yield ((previous or "?") if dot else ""), name
        previous = name
