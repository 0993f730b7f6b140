"""How likely each piece of code is to be what a requirement changes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import exp, log, log1p, sqrt

from cosaving.workspace.candidates import Candidate, Signals, weigh
from cosaving.workspace.focus import Focus
from cosaving.workspace.history import History
from cosaving.workspace.source import Piece
from cosaving.workspace.words import Query, terms

WEIGHTS = {
    "file_words": 1.5,
    "file_name": 0.7,
    "named_file": 3.0,
    "open_file": 2.0,
    "familiar": 1.0,
    "changed_in_run": 2.0,
    "active": 0.7,
    "recent": 1.0,
    "like_commits": 1.0,
    "test": -4.0,
    "aside": -2.0,
    "prose": -4.5,
    "settings": -2.5,
    "selected": 9.0,
    "edited_in_run": 2.5,
    "name_words": 1.0,
    "name_covered": 0.5,
    "code_words": 2.5,
    "doc_words": 1.0,
    "owner_words": 0.5,
    "named": 2.0,
    "named_in_prose": 0.5,
    "owner_named": 1.0,
    "uses_named": 1.0,
    "size": 0.4,
    "variable": -0.5,
    "container": -1.0,
    "constructor": 0.3,
    "section": -0.5,
    "used_by_likely": 1.0,
    "uses_likely": 1.0,
    "namesake": 1.0,
    "sibling": 0.5,
    "kin": 0.5,
    "same_file": 0.5,
    "changes_with": 0.5,
}
_SEEDS = 12


class Ranking:
    """Each piece is scored alone, and then again for its ties to the likeliest."""

    def __init__(
        self, query: Query, files: Sequence[Candidate], history: History, marked: dict[str, set[Piece]]
    ) -> None:
        self.query = query
        self.signals: dict[Piece, Signals] = {
            piece: dict(file.signals) for file in files for piece in file.source.pieces
        }
        self.defining: dict[bytes, list[Piece]] = defaultdict(list)
        for piece in self.signals:
            self.defining[piece.key].append(piece)
        self.rarity = self._rarity()
        for signal, pieces in marked.items():
            for piece in pieces:
                self.signals[piece][signal] = 1
        self._score_words()
        self._score_names()
        self._score_ties(self._chances(), history)
        self.chances = self._chances()

    def _chances(self) -> dict[Piece, float]:
        """Likeliest first. They add up to 1."""
        scores = {piece: weigh(signals, WEIGHTS) for piece, signals in self.signals.items()}
        top = max(scores.values(), default=0)
        total = sum(exp(score - top) for score in scores.values())
        return {piece: exp(scores[piece] - top) / total for piece in sorted(scores, key=lambda piece: -scores[piece])}

    def _rarity(self) -> dict[str, float]:
        wanted = self.query.weights.keys()
        counts = Counter(
            term
            for piece in self.signals
            for term in (wanted & piece.code_terms.keys()) | (wanted & piece.doc_terms.keys())
        )
        total = len(self.signals)
        return {term: weight * log1p(total / (counts[term] + 1)) for term, weight in self.query.weights.items()}

    def _bm25(self, counts: Counter[str], usual_length: int) -> float:
        damping = 1.2 * (0.4 + 0.6 * counts.total() / usual_length)
        shared = sorted(self.rarity.keys() & counts.keys())
        return sum(self.rarity[term] * counts[term] / (counts[term] + damping) for term in shared)

    def _score_words(self) -> None:
        for piece, signals in self.signals.items():
            symbol = piece.symbol
            name = Counter(terms(symbol.short_name) if not symbol.name.startswith("lines ") else ())
            signals["name_words"] = self._bm25(name, 3)
            signals["name_covered"] = (len(name.keys() & self.rarity.keys()) / len(name)) ** 2 if name else 0
            signals["code_words"] = self._bm25(piece.code_terms, 120)
            signals["doc_words"] = self._bm25(piece.doc_terms, 40)
            signals["owner_words"] = self._bm25(Counter(terms(piece.owner)), 2)
            signals["size"] = log(min(len(piece.code), 150) or 1)
            signals["variable"] = symbol.kind == "variable"
            signals["container"] = piece.has_members
            signals["constructor"] = piece.is_constructor
            signals["section"] = symbol.kind == "section"
            if symbol.name.startswith("tests."):  # Rust keeps tests beside the code.
                signals["test"] = 1
        for signal in ("name_words", "code_words", "doc_words", "owner_words"):
            self._scale(signal, floor=3)

    def _score_names(self) -> None:
        names = self.query.names
        keys = {name.encode() for name in names}
        users = Counter(key for piece in self.signals for key in keys & piece.uses)
        for piece, signals in self.signals.items():
            short = piece.symbol.short_name
            share = 1 / sqrt(sum(not self.signals[other].get("test") for other in self.defining[piece.key]) or 1)
            signals["named"] = 1.3 if f"{piece.owner}.{short}" in names else share * (short in names)
            signals["named_in_prose"] = share * (short.lower() in self.query.words and short not in names)
            signals["owner_named"] = 1 if piece.owner in names else 0.5 * (piece.owner.lower() in self.query.words)
            signals["uses_named"] = sum(1 / sqrt(users[key]) for key in sorted(keys & piece.uses) if key != piece.key)
        self._scale("uses_named", floor=0.7)

    def _scale(self, signal: str, floor: float) -> None:
        """To a share of the best in the product's own code, so that weights mean the same in every workspace."""
        own = (s[signal] for s in self.signals.values() if not (s.get("test") or s.get("prose") or s.get("settings")))
        best = max(floor, max(own, default=0))
        for signals in self.signals.values():
            signals[signal] = min(signals[signal] / best, 1.2)

    def _score_ties(self, chances: dict[Piece, float], history: History) -> None:
        ties: dict[Piece, Signals] = defaultdict(lambda: defaultdict(float))
        for seed in list(chances)[:_SEEDS]:
            chance = chances[seed]
            for piece, strength in self.used_by(seed):
                ties[piece]["used_by_likely"] += chance * strength
            callers = [piece for piece in self.signals if seed.key in piece.uses and piece.key != seed.key]
            for piece in callers:
                ties[piece]["uses_likely"] += chance / sqrt(len(callers) * len(self.defining[seed.key]))
            namesakes = [piece for piece in self.defining[seed.key] if piece is not seed]
            for piece in namesakes:
                ties[piece]["namesake"] += chance / sqrt(len(namesakes))

        by_owner: dict[str, float] = defaultdict(float)
        by_file: dict[str, float] = defaultdict(float)
        for piece, chance in chances.items():
            by_owner[_family(piece)] += chance
            by_file[piece.source.path] += chance
        by_owner.pop("", None)
        by_kin: dict[str, float] = defaultdict(float)
        for piece in chances:
            for base in piece.symbol.bases:
                by_kin[base] += by_owner.get(_family(piece), 0)
                by_kin[_family(piece)] += by_owner.get(base, 0)
        companions = history.companions(by_file)

        for piece, signals in self.signals.items():
            tied = ties[piece]
            tied["sibling"] = by_owner[_family(piece)] - chances[piece] if _family(piece) else 0
            tied["kin"] = by_kin.get(_family(piece), 0)
            tied["same_file"] = by_file[piece.source.path] - chances[piece]
            tied["changes_with"] = companions.get(piece.source.path, 0)
            signals |= {name: sqrt(max(value, 0)) for name, value in tied.items()}

    def used_by(self, user: Piece) -> Iterable[tuple[Piece, float]]:
        """The definitions that a piece refers to. Of several with one name, the nearest are meant."""
        for key in sorted(user.uses & self.defining.keys() - {user.key}):
            found = self.defining[key]
            in_file = [piece for piece in found if piece.source is user.source]
            meant = [piece for piece in in_file if piece.owner == user.owner] or in_file or found
            yield from ((piece, (1 if in_file else 0.5) / len(meant)) for piece in meant)


def selected(files: Sequence[Candidate], focus: Focus | None) -> set[Piece]:
    rows = focus.rows if focus else range(0)
    pieces = (piece for file in files if focus and file.source.path == focus.path for piece in file.source.pieces)
    return {piece for piece in pieces if any(row in rows for row in piece.rows)}


def _family(piece: Piece) -> str:
    return piece.symbol.short_name.rpartition(" ")[2] if piece.symbol.kind in ("class", "type", "impl") else piece.owner
