"""Mends two slips that a failed example shows outright: a function's name, and the kind of collection it returns."""

import ast
import re

from cosaving.findings import Finding
from cosaving.workspace.parsing import parse_python
from cosaving.workspace.symbols import split_lines

_UNDEFINED = re.compile(r"NameError: name '(\w+)' is not defined")
_EXAMPLE = re.compile(r"assert (\w+)\(.*\) *== *(.+)\ngot (.+)")
_COLLECTIONS = (list, tuple, set)

Splice = tuple[int, int, int, str]
"""A line, the bytes of it to replace, and their new text."""


def mend_slip(code: str, finding: Finding, requirement: str) -> str | None:
    is_of_example = finding.check == "examples" and finding.line is None and (finding.path or "").endswith(".py")
    if not (is_of_example and (module := parse_python(code))):
        return None
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    edits: list[Splice] = []
    if (wanted := _UNDEFINED.match(finding.message)) and len(functions) == 1:
        (only,) = functions.values()
        is_asked_for = re.search(rf"`{only.name}\b|\b{only.name}\(", requirement)
        edits = [] if is_asked_for else _renaming(module, only, wanted[1])
    elif (example := _EXAMPLE.fullmatch(finding.detail)) and example[1] in functions:
        edits = _converting(functions[example[1]], example[2], example[3])
    lines = [line.encode() for line in split_lines(code)]
    for number, start, end, text in sorted(edits, reverse=True):
        lines[number - 1] = lines[number - 1][:start] + text.encode() + lines[number - 1][end:]
    return b"".join(lines).decode() if edits else None


def _renaming(module: ast.Module, function: ast.FunctionDef, name: str) -> list[Splice]:
    """New files are formatted, so one space follows `def`."""
    uses = (node for node in ast.walk(module) if isinstance(node, ast.Name) and node.id == function.name)
    places = [(function.lineno, len("def ")), *((use.lineno, use.col_offset) for use in uses)]
    return [(line, start, start + len(function.name.encode()), name) for line, start in places]


def _converting(function: ast.FunctionDef, expected: str, got: str) -> list[Splice]:
    try:
        wanted, found = ast.literal_eval(expected), ast.literal_eval(got)
        if not (type(wanted) in _COLLECTIONS and type(found) in _COLLECTIONS and type(wanted)(found) == wanted):
            return []
    except (ValueError, SyntaxError, TypeError):
        return []
    last = function.body[-1]
    is_only_exit = sum(isinstance(node, ast.Return) for node in ast.walk(function)) == 1
    # A set's order is right only by chance, and a tuple written out has no brackets to put a call around.
    if type(found) is set or not (is_only_exit and isinstance(last, ast.Return) and (value := last.value)):
        return []
    if isinstance(value, ast.Tuple) or value.end_lineno is None or value.end_col_offset is None:
        return []
    return [
        (value.lineno, value.col_offset, value.col_offset, f"{type(wanted).__name__}("),
        (value.end_lineno, value.end_col_offset, value.end_col_offset, ")"),
    ]
