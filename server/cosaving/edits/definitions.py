"""Adds and replaces whole definitions, which need none of their old text."""

import re
from dataclasses import dataclass, field

from cosaving.edits.document import Document, Splice
from cosaving.edits.elision import is_excuse, is_gap, is_stub
from cosaving.edits.imports import join_imports
from cosaving.edits.intent import Intent
from cosaving.edits.lines import indent_of, key
from cosaving.edits.placement import Layout
from cosaving.edits.refusal import UnusableReply
from cosaving.edits.snippets import CONTAINERS, Piece
from cosaving.edits.syntax import Syntax
from cosaving.workspace.symbols import Symbol

_ROLE = re.compile(r"@\w+\.(setter|deleter|register\b.*)|@(?:\w+\.)?(overload)|^\s*(?:static )?([gs]et) [\w#$]", re.M)
_EXPORT = re.compile(r"\s*export (default )?")
_DEEPEST = 20


def define(document: Document, target: str, pieces: list[Piece], intent: Intent) -> None:
    """`target` is what the hunk names: the definition itself, its class, a neighbour, or nothing."""
    plan = _Plan(document, Layout(document), intent)
    code = [piece for piece in pieces if piece.role != "import"]
    named = document.syntax.find(target) if target else []
    if named and named[0].kind == "function" and code and not any(map(_stands_alone, code)):
        raise UnusableReply(f"The hunk for {target} is no whole definition; send all of it, or -/+ lines with context.")
    if len(named) == len(code) == 1 and intent.renames(named[0].short_name, code[0].name.rpartition(".")[2]):
        plan.replace(code[0], named[0])
    else:
        # Beside a class or a plain function, or less indented than a method, a variable is the file's.
        has_fields = all(p.is_variable or (p.is_method and not p.is_indented) or not p.symbol for p in code)
        scopes = [_scope(plan.layout, piece, target, named, has_fields) for piece in code]
        plan.place(list(zip(code, scopes, strict=True)), named[-1] if named else None)
    document.apply([*join_imports(document, [piece for piece in pieces if piece.role == "import"]), *plan.splices])


def remove(document: Document, target: str) -> None:
    named = document.syntax.find(target)
    if len({symbol.name for symbol in named}) != 1:
        raise UnusableReply(f"{document.path} has {len(named)} symbols named {target}; give the full name of one.")
    splices: list[Splice] = []
    for symbol in named:
        start, end = document.syntax.top(symbol), symbol.end
        while start > (splices[-1].end if splices else 0) and not document.lines[start - 1].text.strip():
            start -= 1
        while start == 0 and end < len(document.lines) and not document.lines[end].text.strip() and len(named) == 1:
            end += 1
        document.unseen.difference_update(document.lines[start:end])
        splices.append(Splice(start, end, []))
    document.apply(splices)


def _stands_alone(piece: Piece) -> bool:
    """Not a statement out of some function's body."""
    if piece.is_variable:
        return not piece.is_indented and (piece.name.isupper() or piece.name[0] == "_")
    return piece.symbol is not None


def _scope(layout: Layout, piece: Piece, target: str, named: list[Symbol], has_fields: bool) -> Symbol | None:
    """The class that a piece belongs to, or None for the file itself."""
    syntax, name = layout.syntax, piece.name
    if not piece.symbol or syntax.language == "go":
        return None
    outer, _, last = target.rpartition(".")
    if last == name and named:
        if piece.is_method and not outer:
            named = [symbol for symbol in syntax.by_short_name[name] if symbol.depth] or named
        if len({symbol.name for symbol in named}) > 1:
            raise UnusableReply(f"{syntax.path} has several symbols named {name}; give its class after `@@`.")
        return layout.parent(named[0])
    owner = layout.container(target) or (layout.parent(named[0]) if named else layout.container(outer))
    if owner:
        if piece.is_variable and len(indent_of(piece.code[0])) > len(layout.inner_indent(owner)) + 1:
            raise UnusableReply(f"It is unclear where in {owner.name} to put {name}; use -/+ lines with context.")
        is_own = last == name or (layout.members(owner, name) and not layout.members(None, name))
        is_field = piece.is_variable and has_fields and owner in named and not layout.members(None, name)
        return owner if piece.is_member or is_own or is_field else None
    if outer and not named and (piece.is_method or syntax.find(outer)):
        raise UnusableReply(f"{syntax.path} has no class {outer}; send all of {outer}, or -/+ lines with context.")
    return _only_home(layout, piece) if piece.is_member else None


def _only_home(layout: Layout, piece: Piece) -> Symbol | None:
    """For a member that came without the name of its class."""
    syntax, name = layout.syntax, piece.name
    homes = {layout.parent(symbol) for symbol in syntax.by_short_name.get(name, [])}
    if piece.is_method:
        homes = homes - {None} or homes or {*layout.containers}
    elif not homes and piece.is_variable and not piece.is_indented:
        homes = {*layout.containers}
    elif not homes and not piece.is_variable and layout.inner_indent(None) == indent_of(piece.code[0]):
        return None  # The whole module lies within a function.
    if len(homes) != 1:
        raise UnusableReply(f"It is unclear which class of {syntax.path} gets {name}; start with `@@ Class.{name}`.")
    return homes.pop()


@dataclass
class _Plan:
    document: Document
    layout: Layout
    intent: Intent
    splices: list[Splice] = field(default_factory=list)
    taken: set[Symbol] = field(default_factory=set)

    def place(self, pieces: list[tuple[Piece, Symbol | None]], neighbour: Symbol | None) -> None:
        """A new piece stays next to the one that it was sent with."""
        olds = [self._counterpart(piece, scope) for piece, scope in pieces]
        following: list[Symbol | None] = []
        nearest: dict[Symbol | None, Symbol] = {}
        for (_, scope), old in zip(reversed(pieces), reversed(olds), strict=True):
            following.append(nearest.get(scope))
            nearest |= {scope: old} if old else {}
        previous = {self.layout.parent(neighbour): neighbour} if neighbour and neighbour not in olds else {}
        for (piece, scope), old, later in zip(pieces, olds, reversed(following), strict=True):
            if old:
                self.replace(piece, old)
                previous[scope] = old
            elif splice := self.layout.insertion(piece, scope, previous.get(scope), later):
                self.splices.append(splice)

    def _counterpart(self, piece: Piece, scope: Symbol | None) -> Symbol | None:
        """Getters, setters and overloads share a name, and are told apart by how they start."""
        if not piece.symbol:
            return None
        syntax, signature = self.layout.syntax, _signature(piece.source, piece.symbol)
        same = [s for s in self.layout.members(scope, piece.name) if s not in self.taken]
        same = [s for s in same if _ROLE.findall(_signature(syntax, s)) == _ROLE.findall(signature)]
        if len(same) > 1 and piece.symbol.kind == "impl":
            names = {member.name for member in piece.members()}
            same = [s for s in same if any(self.layout.members(s, name) for name in names)][:1] or same[:1]
        if len(same) > 1:
            same = [s for s in same if _signature(syntax, s).split() == signature.split()]
            if len(same) != 1 and (same or syntax.language != "java"):
                raise UnusableReply(f"{syntax.path} defines {piece.name} more than once; change it with -/+ lines.")
        self.taken.update(same)
        return same[0] if same else None

    def replace(self, piece: Piece, old: Symbol) -> None:
        document, syntax = self.document, self.layout.syntax
        if not self.layout.has_own_lines(old):
            raise UnusableReply(f"{old.name} shares a line of {syntax.path} with other code; use -/+ lines.")
        lines = piece.at(indent_of(syntax.lines[old.start]), syntax.unit)
        if (
            is_stub(lines[-1])
            and len(piece.code) == 1 + _decorators(piece.code)
            and old.end - old.start > len(piece.code)
        ):
            return  # A signature, sent only to show where the other pieces go.
        if old.kind in CONTAINERS and old.depth < _DEEPEST and self._is_partial(piece, old):
            self._merge(piece, old, lines)
            return
        if syntax.lines[old.end - 1].rstrip().endswith(",") and not lines[-1].rstrip().endswith(","):
            lines[-1] += ","
        start, lines = self._with_lead(piece, old, lines)
        self.splices.append(document.rewrite(start, old.end, lines))

    def _with_lead(self, piece: Piece, old: Symbol, lines: list[str]) -> tuple[int, list[str]]:
        """A comment, decorators and `export` stay, unless the new definition has its own or changes nothing else."""
        known = list(self.layout.syntax.lines[old.start : old.end])
        decorators = known[: _decorators(known)]
        comment = piece.start - piece.rows.start
        words = re.findall(r"\w+", " ".join(line.partition("(")[0] for line in decorators))
        is_meant = lines[comment:] == known[len(decorators) :] or any(map(self.intent.drops, words))
        first = comment + _decorators(piece.code)
        export = _EXPORT.match(known[len(decorators)])
        if (
            export
            and not _EXPORT.match(lines[first])
            and [export[0] + lines[first].lstrip(), *lines[first + 1 :]] != known
        ):
            lines[first] = export[0] + lines[first].lstrip()
        if not _decorators(piece.code) and not is_meant:
            lines = [*lines[:comment], *decorators, *lines[comment:]]
        return self.layout.syntax.top(old) if comment else old.start, lines

    def _is_partial(self, piece: Piece, old: Symbol) -> bool:
        sent = {member.name for member in piece.members()}
        return (
            any(is_gap(line) or is_excuse(line) or is_stub(line) for line in piece.code)
            or not self.document.unseen.isdisjoint(self.document.lines[old.start : old.end])
            or any(name not in sent and not self.intent.drops(f"{old.name}.{name}") for name in self.layout.names(old))
        )

    def _merge(self, piece: Piece, old: Symbol, lines: list[str]) -> None:
        """Of a class that was sent in part, only the members that were sent change."""
        assert piece.symbol
        syntax = self.layout.syntax
        header = lines[: piece.symbol.body - piece.rows.start]
        says_more = re.search(r"[(\[<@]|\b(extends|implements)\b", _signature(piece.source, piece.symbol))
        if says_more and not is_stub(header[-1]) and "..." not in header[-1]:
            start, header = self._with_lead(piece, old, header)
            self.splices.append(self.document.rewrite(start, old.body, header))
        members = piece.members()
        if members and piece.symbol.doc and members[0].start == piece.symbol.doc.start:
            docstring = members.pop(0).at(self.layout.inner_indent(old), syntax.unit)
            place = old.doc if old.doc.start >= old.body else range(old.body, old.body)
            self.splices.append(self.document.rewrite(place.start, place.stop, docstring))
        self.place([(member, old) for member in members], None)


def _signature(syntax: Syntax, symbol: Symbol) -> str:
    return "\n".join(key(line) for line in syntax.lines[symbol.start : symbol.body])


def _decorators(lines: list[str]) -> int:
    """How many lines they take up."""
    depth = 0
    for row, line in enumerate(lines):
        if not depth and not re.fullmatch(r"@[\w.]+(\(.*)?(\s+#.*)?|#\[.*", line.strip()):
            return row
        depth = max(0, depth + line.count("(") - line.count(")"))
    return 0
