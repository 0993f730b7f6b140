"""How likely each piece of code is to be what a requirement changes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import exp, log, log1p, sqrt

from cosaving.workspace.candidates import Candidate, Signals, weigh
from cosaving.workspace.history import History
from cosaving.workspace.references import References
from cosaving.workspace.source import Piece, Source
from cosaving.workspace.weights import CHANGE, READ
from cosaving.workspace.words import Query, terms

_SEEDS, _MOST_CALLERS = 12, 12
_READING, _READING_IF_ADDING = 0.2, 0.7
_TRACED_FILES = 8


class Ranking:
    """Each piece is scored alone, and then again for its ties to the likeliest."""

    def __init__(
        self, query: Query, files: Sequence[Candidate], history: History, marks: Mapping[str, Mapping[Source, set[int]]]
    ) -> None:
        """`marks` gives the rows that carry a signal, such as "selected"."""
        self.query = query
        self.sources = [file.source for file in files]
        self.signals: dict[Piece, Signals] = {
            piece: dict(file.signals) for file in files for piece in file.source.pieces
        }
        self.references = References(self.sources)
        self.rarity = self._rarity()
        self.marked_rows: dict[Source, set[int]] = defaultdict(set)
        for signal, marked in marks.items():
            for source, rows in marked.items():
                self.marked_rows[source] |= rows
                for piece in source.pieces:
                    self.signals[piece][signal] = not rows.isdisjoint(piece.rows)
        self._score_words()
        self._score_names()
        self._score_history(history)
        self._score_ties(self._chances(CHANGE), history)
        reading = _READING_IF_ADDING if self.is_adding else _READING
        changing, to_read = self._chances(CHANGE), self._chances(READ)
        mixed = {piece: (1 - reading) * changing[piece] + reading * to_read[piece] for piece in changing}
        self.chances = dict(sorted(mixed.items(), key=lambda item: -item[1]))
        """That each piece is the one to change, or to read first. Greatest first; they add up to 1."""

    @cached_property
    def is_adding(self) -> bool:
        return self.query.asks_for_addition or any(f"`{name}" in self.query.text for name in self.new_names)

    @cached_property
    def new_names(self) -> list[str]:
        """What the requirement writes as code, and the code lacks."""
        keys = {name.encode() for name in self.query.names if "." not in name}
        return [key.decode() for key in keys.difference(*(piece.uses for piece in self.signals))]

    def _chances(self, weights: Mapping[str, float]) -> dict[Piece, float]:
        """Likeliest first. They add up to 1."""
        scores = {piece: weigh(signals, weights) for piece, signals in self.signals.items()}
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
        opening = set(terms(self.query.opening))
        new_terms = set(terms(" ".join(self.new_names)))
        for piece, signals in self.signals.items():
            symbol = piece.symbol
            name = Counter(terms(symbol.short_name) if not symbol.name.startswith("lines ") else ())
            signals["name_words"] = self._bm25(name, 3)
            signals["name_covered"] = (len(name.keys() & self.rarity.keys()) / len(name)) ** 2 if name else 0
            signals["code_words"] = self._bm25(piece.code_terms, 120)
            signals["doc_words"] = self._bm25(piece.doc_terms, 40)
            signals["owner_words"] = self._bm25(Counter(terms(piece.owner)), 2)
            signals["size"] = log(min(len(piece.code), 150) or 1)
            signals["in_opening"] = len(name.keys() & opening) / len(name) if name else 0
            signals["like_new_name"] = len(name.keys() & new_terms) / len(name) if name else 0
            signals["variable"] = symbol.kind == "variable"
            signals["overload"] = "overload" in piece.source.lines[symbol.start] and symbol.kind == "function"
            signals["container"] = piece.has_members
            signals["constructor"] = piece.is_constructor
            signals["section"] = symbol.kind == "section"
            if symbol.name.startswith("tests."):  # Rust keeps tests beside the code.
                signals["test"] = 1
        for signal in ("name_words", "code_words", "doc_words", "owner_words"):
            self._scale(signal, floor=3)

    def _score_names(self) -> None:
        names = self.query.names
        keys = {name.encode() for name in names if not name.endswith(("Error", "Exception"))}  # Raised all over.
        # In `job.pause()`, the receiver hints at the class.
        receivers = {term for name in names if "." in name and name.islower() for term in terms(name.split(".")[-2])}
        namesakes = Counter(piece.key for piece, signals in self.signals.items() if not signals.get("test"))
        users = Counter(key for piece in self.signals for key in keys & piece.uses)
        for piece, signals in self.signals.items():
            short = piece.symbol.short_name
            share = 1 / sqrt(namesakes[piece.key] or 1)
            signals["named"] = 1.3 if f"{piece.owner}.{short}" in names else share * (short in names)
            signals["named_in_prose"] = share * (short.lower() in self.query.words and short not in names)
            is_meant = piece.owner in names or not receivers.isdisjoint(terms(piece.owner)[-2:])
            signals["owner_named"] = 1 if is_meant else 0.5 * (piece.owner.lower() in self.query.words)
            signals["uses_named"] = sum(1 / sqrt(users[key]) for key in sorted(keys & piece.uses) if key != piece.key)
        self._scale("uses_named", floor=0.7)

    def _score_history(self, history: History) -> None:
        """A line that stands once in the best files, and that a commit added, ties its piece to that commit."""
        sources = self.sources[:_TRACED_FILES]
        holders: dict[str, Piece | None] = {}
        for piece in (piece for source in sources for piece in source.pieces):
            for line in {piece.source.lines[row].strip() for row in piece.code}:
                holders[line] = None if line in holders else piece
        for recency, likeness, lines in history.lines_added(self.query, {source.path for source in sources}):
            touched = {holder for line in lines if (holder := holders.get(line))}
            for piece in touched:
                signals = self.signals[piece]
                for signal, strength in (("edited_lately", recency), ("edited_alike", likeness)):
                    signals[signal] = sqrt(signals.get(signal, 0) ** 2 + strength / sqrt(len(touched)))

    def _scale(self, signal: str, floor: float) -> None:
        """To a share of the best in the product's own code, so that weights mean the same in every workspace."""
        own = (s[signal] for s in self.signals.values() if not (s.get("test") or s.get("prose") or s.get("settings")))
        best = max(floor, max(own, default=0))
        for signals in self.signals.values():
            signals[signal] = min(signals[signal] / best, 1.2)

    def _score_ties(self, chances: dict[Piece, float], history: History) -> None:
        ties: dict[Piece, Signals] = defaultdict(lambda: defaultdict(float))
        references = self.references
        for seed in [piece for piece in chances if self.signals[piece]["named"] > 0.5][:_SEEDS]:
            for piece, sureness in references.used_by(seed).items():
                ties[piece]["used_by_named"] += sureness / 2
                for further, also in references.used_by(piece).items():
                    ties[further]["used_by_named"] += sureness * also / 8
        for seed in list(chances)[:_SEEDS]:
            chance = chances[seed]
            for piece, sureness in references.used_by(seed).items():
                ties[piece]["used_by_likely"] += chance * sureness
            mentioning = [piece for piece in chances if seed.key in piece.uses][:_MOST_CALLERS]
            callers = {piece: references.used_by(piece).get(seed, 0) for piece in mentioning}
            for piece, sureness in callers.items():
                ties[piece]["uses_likely"] += chance * sureness / sqrt(max(sum(callers.values()), 1))
            namesakes = [piece for piece in self.references.defining[seed.key] if piece is not seed]
            for piece in namesakes:
                ties[piece]["namesake"] += chance / sqrt(len(namesakes))

        by_owner: dict[str, float] = defaultdict(float)
        by_file: dict[str, float] = defaultdict(float)
        for piece, chance in chances.items():
            by_owner[piece.family] += chance
            by_file[piece.source.path] += chance
        by_owner.pop("", None)
        by_base: dict[str, float] = defaultdict(float)
        by_subclass: dict[str, float] = defaultdict(float)
        for piece in chances:
            for base in sorted(references.ancestors(piece.family)) if piece.symbol.bases else ():
                by_base[base] += by_owner.get(piece.family, 0)
                by_subclass[piece.family] += by_owner.get(base, 0)
        companions = history.companions(by_file)

        for piece, signals in self.signals.items():
            tied = ties[piece]
            tied["sibling"] = by_owner[piece.family] - chances[piece] if piece.family else 0
            tied["sets_up_likely"] = tied["sibling"] * (piece.is_constructor or piece.symbol.kind == "type")
            tied["in_subclass"] = by_subclass.get(piece.family, 0)
            tied["in_base_class"] = by_base.get(piece.family, 0)
            tied["same_file"] = by_file[piece.source.path] - chances[piece]
            tied["changes_with"] = companions.get(piece.source.path, 0)
            signals |= {name: sqrt(min(max(value, 0), 1)) for name, value in tied.items()}
