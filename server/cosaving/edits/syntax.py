"""A text as its grammar sees it: symbols, notes and strings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from cosaving.edits.lines import indent_of, indent_unit
from cosaving.workspace.symbols import Symbol, language, parse, rows, symbols_in

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query, Tree

_COMMENTS = "[(line_comment) (block_comment)] @note"
_FILE_HEAD = re.compile(r"^#!|coding[:=]|copyright|licen[cs]e", re.IGNORECASE)
_QUERIES = {
    "python": "(comment) @note (expression_statement . (string) .) @note (string) @string",
    "javascript": "(comment) @note (template_string) @string",
    "typescript": "(comment) @note (template_string) @string",
    "go": "(comment) @note (raw_string_literal) @string",
    "rust": _COMMENTS + " [(string_literal) (raw_string_literal)] @string",
    "java": _COMMENTS + " (string_literal) @string",
}


class Syntax:
    """Each part is worked out on first use."""

    def __init__(self, path: str, lines: Sequence[str], text: str | None = None) -> None:
        """`text` is parsed in place of the lines, and has as many."""
        self.path, self.lines, self._text = path, lines, text
        self.language = language(path)

    @cached_property
    def text(self) -> str:
        return self._text or "".join(line + "\n" for line in self.lines)

    @cached_property
    def tree(self) -> Tree | None:
        return parse(self.path, self.text)

    @property
    def parses(self) -> bool:
        return self.tree is not None and not self.tree.root_node.has_error

    @property
    def is_broken(self) -> bool:
        """A text with no grammar neither parses nor is broken."""
        return self.tree is not None and not self.parses

    @cached_property
    def symbols(self) -> list[Symbol]:
        return symbols_in(self.tree, self.text)

    @cached_property
    def named(self) -> dict[str, list[Symbol]]:
        named: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            named.setdefault(symbol.name, []).append(symbol)
        return named

    @cached_property
    def owners(self) -> list[Symbol | None]:
        """For each line, the innermost symbol that it or its comment belongs to."""
        owners: list[Symbol | None] = [None] * (len(self.lines) + 1)
        for symbol in self.symbols:
            start = self.top(symbol)
            owners[start : symbol.end] = [symbol] * (symbol.end - start)
        return owners

    @cached_property
    def starts(self) -> dict[tuple[int, int], Symbol]:
        """By depth and first line."""
        return {(symbol.depth, symbol.start): symbol for symbol in reversed(self.symbols)}

    def top(self, symbol: Symbol) -> int:
        """Where a symbol starts once the comment above it counts, unless that is the head of the file."""
        row = min(symbol.start, symbol.doc.start) if symbol.doc else symbol.start
        comment = indent_of(self.lines[symbol.start]) + "#"
        while self.language == "python" and row and self.lines[row - 1].startswith(comment):
            row -= 1
        is_head = row == 0 and any(_FILE_HEAD.search(line) for line in self.lines[: symbol.start])
        return symbol.start if is_head else row

    @cached_property
    def by_short_name(self) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            found.setdefault(symbol.short_name, []).append(symbol)
        return found

    def find(self, name: str) -> list[Symbol]:
        """By qualified name, which may lack its class or start with its module."""
        namesakes = self.by_short_name.get(name.rpartition(".")[2], [])
        if found := self.named.get(name) or [symbol for symbol in namesakes if symbol.name.endswith(f".{name}")]:
            return found
        module, _, rest = name.partition(".")
        return self.find(rest) if rest and module in re.split(r"[/.]", self.path) and module not in self.named else []

    @cached_property
    def notes(self) -> list[range]:
        """Docstrings and runs of comments that have their lines to themselves."""
        notes: list[range] = []
        comment_end = -1
        for node in sorted(self._captures.get("note", []), key=lambda node: node.start_byte):
            span, is_comment = rows(node), node.type.endswith("comment")
            first, last = self.lines[span.start], self.lines[min(span.stop, len(self.lines)) - 1]
            if node.start_point[1] != len(indent_of(first)):
                continue
            if 0 < node.end_point[1] < len(last.rstrip().encode(errors="surrogateescape")):
                continue
            joins = is_comment and span.start == comment_end
            notes.append(range(notes.pop().start, span.stop) if joins else span)
            comment_end = span.stop if is_comment else -1
        return notes

    @cached_property
    def note_rows(self) -> set[int]:
        return {row for note in self.notes for row in note}

    @cached_property
    def string_rows(self) -> set[int]:
        """Lines that begin inside a string, docstrings included."""
        return {row for node in self._captures.get("string", []) for row in rows(node)[1:]}

    @cached_property
    def _captures(self) -> dict[str, list[Node]]:
        if not self.tree or not self.language:
            return {}
        from tree_sitter import QueryCursor

        return QueryCursor(_query(self.tree.language, self.language)).captures(self.tree.root_node)

    @cached_property
    def unit(self) -> str:
        code = [line for row, line in enumerate(self.lines) if row not in self.string_rows]
        return indent_unit(code) or ("\t" if self.language == "go" else "    ")


@cache
def _query(grammar: Language, name: str) -> Query:
    from tree_sitter import Query

    return Query(grammar, _QUERIES[name])
