"""Where in a file a new definition goes."""

import re
from functools import cached_property

from cosaving.edits.document import Document, Splice
from cosaving.edits.elision import is_excuse, is_gap
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.sight import key
from cosaving.edits.snippets import CONTAINERS, Piece, statements
from cosaving.edits.syntax import indent_of, top
from cosaving.workspace.symbols import Symbol

_NAME = re.compile(r"""(?<![\w$."'])[A-Za-z_$][\w$]*""")
MAIN_GUARD = re.compile(r"if \(?(__name__ *==|require\.main *==)")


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
            self._members.setdefault(parent, {}).setdefault(symbol.short_name if parent else symbol.name, []).append(
                symbol
            )
            around.append(symbol)
        self._new: dict[Symbol | None, tuple[int, bool]] = {}

    def parent(self, symbol: Symbol) -> Symbol | None:
        return self._parents[symbol]

    def members(self, scope: Symbol | None, name: str) -> list[Symbol]:
        return self._members.get(scope, {}).get(name, [])

    def names(self, scope: Symbol | None) -> list[str]:
        return list(self._members.get(scope, {}))

    def container(self, name: str) -> Symbol | None:
        found = self.syntax.find(f"impl {name}") + self.syntax.find(name) if name else []
        return next((symbol for symbol in found if symbol.kind in CONTAINERS or symbol in self._children), None)

    def has_own_lines(self, symbol: Symbol) -> bool:
        parent = self.parent(symbol)
        sharing = self.syntax.starts[symbol.depth, symbol.start], self.syntax.owners[symbol.end - 1]
        return (not parent or parent.body <= symbol.start) and all(
            other == symbol or (other and other.depth > symbol.depth) for other in sharing
        )

    def inner_indent(self, scope: Symbol | None) -> str:
        if children := self._children.get(scope):
            return (
                min((indent_of(self.syntax.lines[child.start]) for child in (children[0], children[-1])), key=len)
                if scope or self.syntax.language != "python"
                else ""
            )
        return indent_of(self.syntax.lines[scope.start]) + self.syntax.unit if scope else ""

    def insertion(
        self, piece: Piece, scope: Symbol | None, after: Symbol | None, before: Symbol | None
    ) -> Splice | None:
        """`after` and `before` are known symbols that it was sent with. None if the piece is there already."""
        syntax = self.syntax
        lines = piece.at(self.inner_indent(scope), syntax.unit)
        if excuse := next(
            (line for line in lines if is_excuse(line) or (is_gap(line) and syntax.language != "python")), None
        ):
            raise self.document.elided(excuse)
        if not piece.symbol and key(piece.code[0]) in self._keys:
            return self._known_statement(piece, lines)
        if scope and scope.body >= scope.end and syntax.lines[scope.end - 1].rstrip()[-1:] != ":":
            raise UnusableReply(f"{scope.name} is on one line in {syntax.path}; send it whole, with its new members.")
        is_small = not piece.symbol or piece.symbol.kind == "variable"
        row, is_above = self._row(piece, scope, after, before, is_small)
        self._new[scope] = row, is_above
        spacing = [""] * (1 if scope or syntax.language != "python" else self._spacing)
        if scope and scope.kind == "variable":  # An object literal.
            lines[-1] = lines[-1].rstrip().removesuffix(",") + ","
            return Splice(scope.body, scope.body, lines)
        if is_above:
            return Splice(row, row, [*lines, *spacing])
        neighbour = syntax.owners[row - 1] if row else None
        joins = row == 0 or (scope and row == scope.body) or (is_small and neighbour and neighbour.kind == "variable")
        joins = joins and not MAIN_GUARD.match(lines[0])
        below = spacing * (
            not is_small and row < (scope.end - 1 if scope else len(syntax.lines)) and bool(syntax.lines[row].strip())
        )
        return Splice(
            row, row, [*([] if joins else spacing[: 1 if is_small and piece.symbol else None]), *lines, *below]
        )

    def _row(
        self, piece: Piece, scope: Symbol | None, after: Symbol | None, before: Symbol | None, is_small: bool
    ) -> tuple[int, bool]:
        """The row, and whether the piece goes above what stands there rather than below what comes before."""
        syntax = self.syntax
        if (
            not piece.symbol
            and not scope
            and (MAIN_GUARD.match(piece.code[0]) or not (after or before or scope in self._new))
        ):
            guard = next((p for p in self._statements if MAIN_GUARD.match(p.code[0])), None)
            return (guard.rows.start, True) if guard else (len(syntax.lines), False)
        if after and self._is_plain(after):
            place = after.end, False
        elif before and self._is_plain(before) and not (is_small and before.kind != "variable" and piece.symbol):
            place = top(before), True
        else:
            place = self._home(piece, scope, is_small)
            place = max(place, self._new.get(scope, place)) if not piece.symbol else place
        if scope or syntax.language not in ("python", "javascript", "typescript"):
            return place
        # What runs as the file loads must find the names it uses defined by then.
        runs = piece.code if is_small or not piece.symbol else piece.source.lines[piece.start : piece.symbol.body]
        needs = [self._defined[word] for word in _NAME.findall("\n".join(runs)) if word in self._defined]
        if (user := self._first_use.get(piece.name)) is not None and user < place[0]:
            place = user, True
        if needs and max(needs) > place:
            place = max(needs)
        if piece.name:
            self._defined.setdefault(piece.name, place)
        return place

    def _home(self, piece: Piece, scope: Symbol | None, is_small: bool) -> tuple[int, bool]:
        children = self._children.get(scope, [])
        first = next((child for child in children if child.kind != "variable"), None)
        if scope:
            if is_small and first:
                fields = children[: children.index(first)]
                return (fields[-1].end, False) if fields else (top(first), True)
            return scope.end - (self.syntax.language != "python"), False
        receiver = piece.name.rpartition(".")[0]
        if kin := [child for child in children if receiver and receiver in (child.name, child.name.rpartition(".")[0])]:
            return kin[-1].end, False
        pieces = [
            p
            for p in self._statements
            if p.role != "statement" and p.name not in ("tests", "module.exports", "default")
        ]
        if is_small:
            pieces = [p for p in pieces if not first or p.start < first.start]
        elif first:
            pieces = [p for p in pieces if p.symbol and p.symbol.kind != "variable"]
        if first and not pieces and self._is_plain(first):
            return top(first), True
        if not is_small and first and self.inner_indent(None):  # The whole module lies within a function.
            return next(child for child in reversed(children) if child.kind != "variable").end, False
        return (pieces[-1].rows.stop if pieces else len(self.syntax.lines)), False

    def _is_plain(self, symbol: Symbol) -> bool:
        """Not one that lies within an `if` or a `try`."""
        return indent_of(self.syntax.lines[symbol.start]) == self.inner_indent(self.parent(symbol))

    def _known_statement(self, piece: Piece, lines: list[str]) -> Splice | None:
        code = [key(line) for line in piece.code if line.strip()]
        if "\n".join(["", *code, ""]) in self._code:
            return None
        same = [old for old in self._statements if key(old.code[0]) == code[0]]
        if len(same) != 1 or not MAIN_GUARD.match(code[0]):
            raise UnusableReply(f"It is unclear where {quoted(code[0])} goes in {self.syntax.path}; use -/+ lines.")
        return self.document.rewrite(same[0].start, same[0].rows.stop, lines[piece.start - piece.rows.start :])

    @cached_property
    def _keys(self) -> set[str]:
        return {key(line) for line in self.syntax.lines}

    @cached_property
    def _code(self) -> str:
        return "\n".join(["", *(key(line) for line in self.syntax.lines if line.strip()), ""])

    @cached_property
    def _statements(self) -> list[Piece]:
        return statements(self.syntax)

    @cached_property
    def _defined(self) -> dict[str, tuple[int, bool]]:
        return {piece.name: (piece.rows.stop, False) for piece in reversed(self._statements) if piece.name}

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
        tops = [top(child) for child in self._children.get(None, []) if child.kind != "variable" and top(child) > 1]
        return 1 if tops and all(self.syntax.lines[row - 2].strip() for row in tops) else 2
