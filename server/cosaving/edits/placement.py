"""Where in a file a new definition goes."""

import re
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from cosaving.edits.document import Document, Splice
from cosaving.edits.elision import is_gap
from cosaving.edits.lines import indent_of, key, keys
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.snippets import CONTAINERS, Piece, statements
from cosaving.workspace.symbols import Symbol

_NAME = re.compile(r"""(?<![\w$."'])[A-Za-z_$][\w$]*""")
_LAST = ("tests", "module.exports", "default")
MAIN_GUARD = re.compile(r"if \(?(__name__ *==|require\.main *==)")


class _Place(NamedTuple):
    row: int
    is_above: bool = False
    """It goes above what stands in that row, rather than below what comes before."""


class Layout:
    """A file's symbols as a tree, in which None stands for the file itself."""

    def __init__(self, document: Document) -> None:
        self.document, self.syntax = document, document.syntax
        self._parents: dict[Symbol, Symbol | None] = {}
        self._children: dict[Symbol | None, list[Symbol]] = {}
        self._members: dict[Symbol | None, dict[str, list[Symbol]]] = {}
        around: list[Symbol] = []
        for symbol in self.syntax.symbols:
            del around[symbol.depth :]
            parent = self._parents[symbol] = around[-1] if around else None
            self._children.setdefault(parent, []).append(symbol)
            name = symbol.short_name if parent else symbol.name
            self._members.setdefault(parent, {}).setdefault(name, []).append(symbol)
            around.append(symbol)
        self._latest: dict[Symbol | None, _Place] = {}
        self._home = cache(self._find_home)

    def parent(self, symbol: Symbol) -> Symbol | None:
        return self._parents[symbol]

    def members(self, scope: Symbol | None, name: str) -> list[Symbol]:
        return self._members.get(scope, {}).get(name, [])

    def names(self, scope: Symbol | None) -> list[str]:
        return list(self._members.get(scope, {}))

    @cached_property
    def containers(self) -> list[Symbol]:
        return [symbol for symbol in self.syntax.symbols if symbol.kind in CONTAINERS]

    def container(self, name: str) -> Symbol | None:
        found = self.syntax.find(f"impl {name}") + self.syntax.find(name) if name else []
        return next((symbol for symbol in found if symbol.kind in CONTAINERS or symbol in self._children), None)

    def has_own_lines(self, symbol: Symbol) -> bool:
        parent = self.parent(symbol)
        return symbol not in self._crowded and (not parent or parent.body <= symbol.start)

    @cached_property
    def _crowded(self) -> set[Symbol]:
        pairs = (pair for children in self._children.values() for pair in pairwise(children))
        return {symbol for first, second in pairs if first.end > second.start for symbol in (first, second)}

    def inner_indent(self, scope: Symbol | None) -> str:
        children = self._children.get(scope)
        if children and (scope or self.syntax.language != "python"):
            return min((indent_of(self.syntax.lines[child.start]) for child in (children[0], children[-1])), key=len)
        return indent_of(self.syntax.lines[scope.start]) + self.syntax.unit if scope else ""

    def insertion(
        self, piece: Piece, scope: Symbol | None, after: Symbol | None, before: Symbol | None
    ) -> Splice | None:
        """`after` and `before` are known symbols that it was sent with. None if the piece is there already."""
        syntax = self.syntax
        lines = piece.at(self.inner_indent(scope), syntax.unit)
        if syntax.language != "python" and (gap := next(filter(is_gap, lines), None)):
            raise self.document.elided(gap)
        if not piece.symbol and (key(piece.code[0]) in self._keys or (self._guard and MAIN_GUARD.match(lines[0]))):
            return self._known_statement(piece, lines)
        if scope and scope.body >= scope.end and not syntax.lines[scope.end - 1].rstrip().endswith(":"):
            raise UnusableReply(f"{scope.name} is on one line in {syntax.path}; send it whole, with its new members.")
        if scope and scope.kind == "variable":  # The head of an object literal needs no comma added above it.
            return Splice(scope.body, scope.body, [*lines[:-1], lines[-1].rstrip().removesuffix(",") + ","])
        place = self._latest[scope] = self._place(piece, scope, after, before)
        return Splice(place.row, place.row, self._spaced(piece, lines, scope, place))

    def _spaced(self, piece: Piece, lines: list[str], scope: Symbol | None, place: _Place) -> list[str]:
        syntax, row = self.syntax, place.row
        blank = [""] * (1 if scope or syntax.language != "python" else self._spacing)
        if place.is_above:
            return [*lines, *blank]
        above = syntax.owners[row - 1] if row else None
        is_first = row == (scope.body if scope else 0) and not (scope and scope.name in self.document.notes.documented)
        if piece.is_variable and not (above and (above.kind != "variable" or self.parent(above) != scope)):
            return lines if above or is_first else ["", *lines]
        is_last = row >= (scope.end - 1 if scope else len(syntax.lines))
        return [*([] if is_first else blank), *lines, *([] if is_last or not syntax.lines[row].strip() else blank)]

    def _place(self, piece: Piece, scope: Symbol | None, after: Symbol | None, before: Symbol | None) -> _Place:
        is_alone = not (after or before or scope in self._latest)
        if not piece.symbol and not scope and (is_alone or MAIN_GUARD.match(piece.code[0])):
            return _Place(self._guard.rows.start, is_above=True) if self._guard else _Place(len(self.syntax.lines))
        if after and self._is_plain(after):
            place = _Place(after.end)
        elif before and self._is_plain(before) and (before.kind == "variable" or not piece.is_variable):
            place = _Place(self.syntax.top(before), is_above=True)
        elif not piece.symbol and scope in self._latest:
            place = self._latest[scope]
        else:
            place = self._home(scope, not piece.symbol or piece.is_variable, piece.name.rpartition(".")[0])
        loads_in_order = not scope and self.syntax.language in ("python", "javascript", "typescript")
        return self._in_load_order(piece, place) if loads_in_order else place

    def _in_load_order(self, piece: Piece, place: _Place) -> _Place:
        """What runs as the file loads must find the names it uses defined by then."""
        if (user := self._first_use.get(piece.name)) is not None and user < place.row:
            place = _Place(user, is_above=True)
        end = piece.symbol.body if piece.symbol and not piece.is_variable else piece.rows.stop
        needs = _NAME.findall("\n".join(piece.source.lines[piece.start : end]))
        place = max([place, *(self._defined[name] for name in needs if name in self._defined)])
        if piece.name:
            self._defined.setdefault(piece.name, place)
        return place

    def _find_home(self, scope: Symbol | None, is_variable: bool, receiver: str) -> _Place:
        """Variables follow those at the top, a Go method the others of its type, and the rest their like."""
        children = self._children.get(scope, [])
        big = [child for child in children if child.kind != "variable" and child.name not in _LAST]
        if scope and is_variable and big:
            fields = children[: children.index(big[0])]
            return _Place(fields[-1].end) if fields else _Place(self.syntax.top(big[0]), is_above=True)
        if scope:
            return _Place(scope.end - (self.syntax.language != "python"))
        if kin := [child for child in children if receiver and receiver in (child.name, child.name.rpartition(".")[0])]:
            return _Place(kin[-1].end)
        plain = [child for child in big if self._is_plain(child)]
        if plain and not is_variable:
            return _Place(plain[-1].end)
        head = [p for p in self._statements if p.role != "statement" and p.name not in _LAST]
        if head := [piece for piece in head if not plain or piece.start < plain[0].start]:
            return _Place(head[-1].rows.stop)
        return _Place(self.syntax.top(plain[0]), is_above=True) if plain else _Place(len(self.syntax.lines))

    def _is_plain(self, symbol: Symbol) -> bool:
        """Not one that lies within an `if` or a `try`."""
        return indent_of(self.syntax.lines[symbol.start]) == self.inner_indent(self.parent(symbol))

    def _known_statement(self, piece: Piece, lines: list[str]) -> Splice | None:
        code = keys(piece.code)
        if (len(code) == 1 and code[0] in self._keys) or tuple(code) in self._known:
            return None
        if not self._guard or not MAIN_GUARD.match(code[0]):
            raise UnusableReply(f"It is unclear where {quoted(code[0])} goes in {self.syntax.path}; use -/+ lines.")
        return self.document.rewrite(self._guard.start, self._guard.rows.stop, lines[piece.start - piece.rows.start :])

    @cached_property
    def _guard(self) -> Piece | None:
        return next((piece for piece in self._statements if MAIN_GUARD.match(piece.code[0])), None)

    @cached_property
    def _keys(self) -> set[str]:
        return {key(line) for line in self.syntax.lines}

    @cached_property
    def _known(self) -> set[tuple[str, ...]]:
        return {tuple(keys(piece.code)) for piece in self._statements}

    @cached_property
    def _statements(self) -> list[Piece]:
        return statements(self.syntax)

    @cached_property
    def _defined(self) -> dict[str, _Place]:
        return {piece.name: _Place(piece.rows.stop) for piece in reversed(self._statements) if piece.name}

    @cached_property
    def _first_use(self) -> dict[str, int]:
        """For each name that code outside function bodies uses, the start of the first statement to do so."""
        first: dict[str, int] = {}
        for piece in self._statements:
            for row in range(piece.start, piece.rows.stop):
                owner = self.syntax.owners[row]
                if piece.role != "import" and not (owner and owner.kind == "function" and row >= owner.body):
                    for word in _NAME.findall(self.syntax.lines[row]):
                        first.setdefault(word, piece.rows.start)
        return first

    @cached_property
    def _spacing(self) -> int:
        """The blank lines that this Python file keeps between its definitions."""
        tops = [
            self.syntax.top(child)
            for child in self._children.get(None, [])
            if child.kind != "variable" and self.syntax.top(child) > 1
        ]
        return 1 if tops and all(self.syntax.lines[row - 2].strip() for row in tops) else 2
