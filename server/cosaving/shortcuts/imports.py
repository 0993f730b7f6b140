"""A Python file's imports, one name at a time."""

import ast
from collections.abc import Collection, Iterator

from cosaving.workspace.parsing import parse_python
from cosaving.workspace.symbols import split_lines

_Import = ast.Import | ast.ImportFrom


def imports_of(code: str) -> dict[str, str]:
    """Each import as a statement of its own, with the name that it binds."""
    module = parse_python(code)
    return {
        _statement(node, [alias]): alias.asname or alias.name.partition(".")[0]
        for node in _imports_in(module)
        for alias in node.names
    }


def change_imports(code: str, add: Collection[str], drop: Collection[str]) -> str:
    module, lines = parse_python(code), split_lines(code.removeprefix("\ufeff"))
    if not module or not module.body or not (add or drop):
        return code
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    added = [statement + newline for statement in add if statement not in imports_of(code)]
    for node in sorted(_imports_in(module), key=lambda node: -node.lineno):
        kept = [alias for alias in node.names if _statement(node, [alias]) not in drop]
        indent, last = lines[node.lineno - 1][: node.col_offset], lines[(node.end_lineno or 1) - 1]
        if len(kept) < len(node.names) and not indent.strip() and ";" not in last:
            remaining = [_statement(node, kept) + newline] if kept else []
            lines[node.lineno - 1 : node.end_lineno] = [indent + line for line in (*remaining, *added)]
            added = [] if not indent else added
    if added:
        first = next((node for node in module.body if not _must_come_first(node, module)), module.body[-1])
        place = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
        lines[place:place] = added if isinstance(first, _Import) else [*added, newline, newline]
    return ("\ufeff" if code.startswith("\ufeff") else "") + "".join(lines)


def _must_come_first(node: ast.stmt, module: ast.Module) -> bool:
    is_docstring = node is module.body[0] and ast.get_docstring(module) is not None
    return is_docstring or (isinstance(node, ast.ImportFrom) and node.module == "__future__")


def _imports_in(module: ast.Module | None) -> Iterator[_Import]:
    return (node for node in (ast.walk(module) if module else ()) if isinstance(node, _Import))


def _statement(node: _Import, names: list[ast.alias]) -> str:
    return ast.unparse(
        ast.Import(names) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, names, node.level)
    )
