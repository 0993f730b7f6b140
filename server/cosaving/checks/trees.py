"""Findings on the nodes of a syntax tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cosaving.findings import Finding
from cosaving.workspace.snapshot import decode, encode
from cosaving.workspace.symbols import parse, split_lines

if TYPE_CHECKING:
    from tree_sitter import Node


class Parsed:
    def __init__(self, path: str, text: str) -> None:
        text = text.removeprefix("\ufeff")
        tree = parse(path, text)
        assert tree
        self.path, self.root, self._lines = path, tree.root_node, [*split_lines(text), ""]

    def finding(self, node: Node, check: str, code: str, message: str) -> Finding:
        (line, column), (end_line, end_column) = (
            (row + 1, len(decode(encode(self._lines[row])[:offset])))
            for row, offset in (node.start_point, node.end_point)
        )
        place = {"line": line, "column": column, "end_line": end_line, "end_column": end_column}
        return Finding.model_validate({"check": check, "code": code, "message": message, "path": self.path, **place})


def walk(node: Node) -> Iterator[Node]:
    """In the order of the text, however deep the nesting."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def text_of(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def syntax_errors(path: str, text: str) -> list[Finding]:
    """The first one only, since those after it mostly follow from it."""
    parsed = Parsed(path, text)
    node = parsed.root
    if not node.has_error:
        return []
    while child := next((each for each in node.children if each.has_error), None):
        node = child
    message = f"Expected `{node.type}`" if node.is_missing else "Invalid syntax"
    return [parsed.finding(node, "syntax", "invalid-syntax", message)]
