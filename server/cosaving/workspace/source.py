"""A file, divided into the pieces that are ranked and shown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from cosaving.workspace.symbols import Symbol, language, parse, split_lines, symbols_in
from cosaving.workspace.words import identifiers, terms, terms_of

_IMPORT = re.compile(
    r"(?:import[ ({]|from \S+ import |(?:pub(?:\(\w+\))? )?use \w|package [\w.]+;?$|#include"
    r"|export (?:\*|\{|type \{)|(?:const|let|var) .{1,200}= require\()"
)
_SHORT_FILE = 40  # Lines. In a longer one, a statement of a word or two is a scrap that nobody asks about.
_CONSTRUCTORS = ("__init__", "constructor", "new")


@dataclass(eq=False)
class Piece:
    """A symbol without its members, which are pieces of their own."""

    source: Source
    symbol: Symbol
    parent: Piece | None
    rows: list[int]
    has_members: bool = False

    @cached_property
    def code(self) -> list[int]:
        """Its rows but for the docstring."""
        return [row for row in self.rows if row not in self.symbol.doc]

    @cached_property
    def identifiers(self) -> list[bytes]:
        return identifiers(self.source.joined(self.code))

    @cached_property
    def uses(self) -> frozenset[bytes]:
        return frozenset(self.identifiers)

    @cached_property
    def code_terms(self) -> Counter[str]:
        return Counter(chain.from_iterable(map(terms_of, self.identifiers)))

    @cached_property
    def doc_terms(self) -> Counter[str]:
        return Counter(terms(self.source.joined(self.symbol.doc)))

    @cached_property
    def key(self) -> bytes:
        """Its own name, as it stands among the `uses` of others."""
        return self.symbol.short_name.encode("utf-8", "ignore")

    @cached_property
    def owner(self) -> str:
        """The name of the class or type that it belongs to, if any."""
        return self.symbol.name.rpartition(".")[0].rpartition(".")[2]

    @cached_property
    def family(self) -> str:
        """The name of the class or type that it is, or belongs to."""
        is_type = self.symbol.kind in ("class", "type", "impl")
        return self.symbol.short_name.rpartition(" ")[2] if is_type else self.owner

    @property
    def is_constructor(self) -> bool:
        return bool(self.owner) and self.symbol.short_name in (*_CONSTRUCTORS, self.owner)

    @property
    def signature(self) -> range:
        return range(self.symbol.start, self.symbol.body)


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text.removeprefix("\ufeff")
        self.language = language(path)
        self.lines = [line.rstrip("\r\n") for line in split_lines(self.text)]
        self._tree = parse(path, self.text)
        defined, loose = self._divide()
        self.imports = self._imports(loose)
        self.pieces = sorted([*defined, *self._statements(loose)], key=lambda piece: piece.symbol.start)

    def _divide(self) -> tuple[list[Piece], list[int]]:
        """The symbols, and the rows outside them all."""
        pieces: list[Piece] = []
        around: list[Piece] = []
        holders: list[Piece | None] = [None] * len(self.lines)
        for symbol in symbols_in(self._tree, self.text):
            del around[symbol.depth :]
            piece = Piece(self, symbol, around[-1] if around else None, [])
            if piece.parent:
                piece.parent.has_members = True
            start, end = (
                min(symbol.start, symbol.doc.start) if symbol.doc else symbol.start,
                min(symbol.end, len(holders)),
            )
            holders[start:end] = [piece] * (end - start)
            around.append(piece)
            pieces.append(piece)
        loose = []
        for row, holder in enumerate(holders):
            if holder:
                holder.rows.append(row)
            elif self.lines[row].strip():
                loose.append(row)
        for piece in pieces:
            if piece.has_members or not piece.rows:
                piece.rows = sorted({*piece.signature, *(row for row in piece.rows if self.lines[row].strip())})
        return pieces, loose

    def _imports(self, loose: list[int]) -> list[range]:
        """Each import statement, and each export that names another file."""
        found: list[range] = []
        for row in loose:
            if _IMPORT.match(self.lines[row]) and not (found and row in found[-1]) and row not in self.preamble:
                end, depth = row, 0
                while end < len(self.lines) and (end == row or depth > 0):
                    line = self.lines[end]
                    depth += line.count("(") + line.count("{") - line.count(")") - line.count("}")
                    end += 1
                found.append(range(row, end))
        return found

    @cached_property
    def preamble(self) -> range:
        """The licence and docstring that open a file."""
        opening = re.match(r"""(?:\s++|#[^\r\n]*+|//[^\r\n]*+|/\*.*?\*/|r?(\"{3}|'{3}).*?\1)*+""", self.text, re.DOTALL)
        head = opening[0] if opening and self.language else ""
        return range(len(re.findall(r"\r\n?|\n", head)))

    def joined(self, rows: Iterable[int]) -> str:
        return "\n".join([self.lines[row] for row in rows])

    def is_comment(self, row: int) -> bool:
        line = self.lines[row]
        code = line.lstrip()
        if not self._tree or not code.startswith(("#", "//", "/*", "*")):
            return False
        start, end = (row, len(line) - len(code)), (row, len(line.rstrip().encode("utf-8", "surrogateescape")))
        node = self._tree.root_node.descendant_for_point_range(start, end)
        return node is not None and node.type.endswith("comment")

    def is_silent(self, row: int) -> bool:
        """Whether a line is blank, a comment or a docstring, and so may be left out without a mark."""
        return not self.lines[row].strip() or row in self._documentation or self.is_comment(row)

    @cached_property
    def _documentation(self) -> set[int]:
        return {*self.preamble, *(row for piece in self.pieces for row in piece.symbol.doc)}

    def piece_at(self, row: int) -> Piece | None:
        return next((piece for piece in reversed(self.pieces) if piece.symbol.start <= row < piece.symbol.end), None)

    def _statements(self, loose: list[int]) -> list[Piece]:
        """Code outside any symbol, as in a script, in sections."""
        imported = {row for statement in self.imports for row in statement}
        runs: list[list[int]] = []
        for row in loose:
            if row in imported or row in self.preamble or self.is_comment(row):
                continue
            if runs and row - runs[-1][-1] <= 2 and len(runs[-1]) < 30:
                runs[-1] += range(runs[-1][-1] + 1, row + 1)
            else:
                runs.append([row])
        return [
            Piece(
                self, Symbol(f"lines {run[0] + 1}-{run[-1] + 1}", "section", run[0], run[-1] + 1, run[0] + 1), None, run
            )
            for run in runs
            if len(self.lines) <= _SHORT_FILE or len(identifiers(self.joined(run))) > 2
        ]
