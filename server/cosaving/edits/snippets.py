"""Takes loose code apart into imports, definitions and other statements."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cosaving.edits.elision import is_excuse, is_gap
from cosaving.edits.lines import indent_of, reindented
from cosaving.edits.syntax import Syntax
from cosaving.workspace.symbols import Symbol, rows

if TYPE_CHECKING:
    from tree_sitter import Node

CONTAINERS = ("class", "impl", "module")
_IMPORT = re.compile(r"(future_)?import_(from_)?(statement|declaration)|use_declaration")
_REQUIRE = re.compile(r"(const|let|var) [^=]+= *require\(")
_RECEIVER = re.compile(r"\(\s*(&?(mut )?self|cls)\b|@(static|class)method")
_ONE_LINE_IMPORT = re.compile(rf"""import .*[;'"]\s*$|{_REQUIRE.pattern}""")
_LONGEST_IMPORT = 400
_SHELLS = ("class _ {", "_ = {")


@dataclass(frozen=True)
class Piece:
    role: Literal["import", "definition", "statement"]
    source: Syntax
    rows: range
    """With the comments above it."""
    start: int
    symbol: Symbol | None = None
    node: Node | None = None
    in_shell: bool = False
    """It parses only within a class."""

    @property
    def name(self) -> str:
        """Relative to what lies around it."""
        if not self.symbol:
            return ""
        return self.symbol.short_name if self.symbol.depth else self.symbol.name

    @property
    def code(self) -> list[str]:
        return list(self.source.lines[self.start : self.rows.stop])

    @property
    def is_variable(self) -> bool:
        return self.symbol is not None and self.symbol.kind == "variable"

    @property
    def is_member(self) -> bool:
        if not self.symbol or self.source.language == "go":
            return False
        is_field = self.is_variable and (self.in_shell or self.source.language == "java")
        return is_field or self.is_method or self.is_indented

    @property
    def is_indented(self) -> bool:
        """A single space is what a diff puts before context."""
        return indent_of(self.source.lines[self.start]) not in ("", " ")

    @property
    def is_method(self) -> bool:
        if not self.symbol or self.symbol.kind != "function":
            return False
        signature = " ".join(self.source.lines[self.symbol.start : self.symbol.body])
        return self.in_shell or self.source.language == "java" or _RECEIVER.search(signature) is not None

    def at(self, indent: str, unit: str) -> list[str]:
        """Its lines at another indentation. Strings keep their value."""
        source = self.source
        fixed = {n for n, row in enumerate(self.rows) if row in source.string_rows and row not in source.note_rows}
        lines = source.lines[self.rows.start : self.rows.stop]
        old = indent_of(source.lines[self.start])
        opens = self.start == self.rows.start and len(lines) > 1 and lines[0].rstrip().endswith((":", "{"))
        if opens and indent and not old and indent_of(lines[1]) == indent + unit:
            return [indent + lines[0], *lines[1:]]  # Only the first line had lost its indentation.
        return reindented(lines, old, indent, unit, fixed)

    def members(self) -> list[Piece]:
        node = self.node
        while node and not node.child_by_field_name("body"):
            node = node.named_children[-1] if node.named_children else None
        body = node.child_by_field_name("body") if node else None
        return list(_pieces(self.source, body, self.symbol.depth + 1, False)) if body and self.symbol else []


@dataclass(frozen=True)
class Snippet:
    pieces: list[Piece]
    has_gaps: bool
    """Between definitions, as opposed to within a function."""


def read_snippet(path: str, lines: list[str]) -> Snippet | None:
    """None if the lines do not parse, or the language has no grammar."""
    written = Syntax(path, lines)
    if not written.language:
        return None
    gaps = {row for row, line in enumerate(lines) if is_gap(line) or is_excuse(line)}
    gaps -= written.string_rows if gaps else set()
    if (snippet := _parsed(written, gaps, None)) or written.language in ("python", "go", "rust"):
        return snippet
    # Members parse only within a class or an object, and their imports only outside.
    head = 0
    while head < len(lines) and (not lines[head].strip() or _ONE_LINE_IMPORT.match(lines[head][:_LONGEST_IMPORT])):
        head += 1
    imports, members = Syntax(path, lines[:head]), Syntax(path, lines[head:])
    for shell in _SHELLS:
        if snippet := _parsed(members, {row - head for row in gaps}, shell):
            return Snippet([*statements(imports), *snippet.pieces], snippet.has_gaps)
    return None


def _parsed(written: Syntax, gaps: set[int], shell: str | None) -> Snippet | None:
    lines, shift = ([shell, *written.lines, "}"], 1) if shell else (list(written.lines), 0)
    filler = "..." if written.language == "python" else ""
    parsable = [indent_of(line) + filler if row - shift in gaps else line for row, line in enumerate(lines)]
    source = Syntax(written.path, lines, "".join(line + "\n" for line in parsable))
    if not source.tree or not source.parses:
        return None
    scope: Node | None = source.tree.root_node
    while shell and scope and scope.type not in ("class_body", "object"):
        scope = scope.named_children[-1] if scope.named_children else None
    pieces = list(_pieces(source, scope, shift, bool(shell))) if scope else []
    owners = (source.owners[row + shift] for row in gaps)
    has_gaps = any(not owner or owner.kind != "function" for owner in owners)
    return Snippet(pieces, has_gaps) if shell or not _misread(pieces) else None


def _misread(pieces: list[Piece]) -> bool:
    """Outside a class, a JavaScript method reads as a call and a block, or as a label."""
    return any(piece.node and piece.node.type in ("statement_block", "labeled_statement") for piece in pieces)


def statements(syntax: Syntax) -> list[Piece]:
    """Those at the top of a whole file."""
    return list(_pieces(syntax, syntax.tree.root_node, 0, False)) if syntax.tree else []


def _pieces(source: Syntax, scope: Node, depth: int, in_shell: bool) -> Iterator[Piece]:
    done = lead = -1
    for node in scope.named_children:
        span = rows(node)
        if span.start < done or span.start >= len(source.lines):
            continue
        line = source.lines[span.start]
        if is_gap(line) or is_excuse(line) or line.strip() == "pass":
            lead = -1
            continue
        if node.type.endswith("comment"):
            lead = span.start if lead < 0 else lead
            continue
        symbol = source.starts.get((depth, span.start))
        symbol = None if symbol and symbol.name.startswith(("self.", "this.")) else symbol
        done = max(span.stop, symbol.end if symbol else 0)
        covered = range(span.start if lead < 0 else lead, done)
        lead = -1
        if _IMPORT.fullmatch(node.type) or _REQUIRE.match(line[:_LONGEST_IMPORT]):
            yield Piece("import", source, range(span.start, done), span.start, node=node)
        else:
            yield Piece("definition" if symbol else "statement", source, covered, span.start, symbol, node, in_shell)
