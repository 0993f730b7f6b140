"""Finds, without running anything, the uses of names that memory knows not to exist.

A lesson about a value, such as a wrong argument, may not hold of other code, so it is never raised on its own.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from cosaving.checks.interpreter import import_roots, prefixes, project_python
from cosaving.checks.trees import Parsed, text_of, walk
from cosaving.memory.lessons import Lessons
from cosaving.review.places import Span
from cosaving.shortcuts.mining import Shortcut
from cosaving.workspace.parsing import parse_python
from cosaving.workspace.snapshot import decode, encode
from cosaving.workspace.symbols import language, split_lines

_ABSENCES = {
    "has no attribute": r"(?:(?:module|type object) )?'(?P<owner>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'",
    "cannot import name": r"cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'",
    "No module named": r"No module named '(?P<owner>)(?P<name>[\w.]+)'",
    "is not a function": r"\b(?P<owner>Array|Date|JSON|Math|Number|Object|String)\.(?P<name>\w+) is not a function",
}
_LITERALS = {ast.List: "list", ast.ListComp: "list", ast.Dict: "dict", ast.DictComp: "dict", ast.Set: "set"}
_BUILT_IN = ("list", "dict", "set", "str", "tuple", "int", "float", "bytes")
_GUARD = re.compile(r"hasattr|version|platform|TYPE_CHECKING|ImportError|ModuleNotFound|AttributeError")

_ATTRIBUTE_OR_IMPORT = re.compile(r"\.\s*\w+|\b(?:import|from) +(?:\([^()]*\)|.*)")
_Branch = ast.If | ast.IfExp | ast.Try


class Absence(NamedTuple):
    message: str
    shortcut: Shortcut


class KnownFaults:
    def __init__(self, lessons: Lessons, root: Path, model: str) -> None:
        self._root = root
        self.unparsable: set[str] = set()
        self._absent: dict[str, dict[str, list[Absence]]] = defaultdict(dict)
        """By the missing name's last part, and then by the whole of it."""
        for phrase, pattern in _ABSENCES.items():
            for shortcut in lessons.search(root, phrase, most=-1):
                said = re.search(pattern, shortcut.text.partition("\n")[0]) if shortcut.signature else None
                if said and not lessons.record(shortcut.id, model).is_retired:
                    dotted = f"{said['owner']}.{said['name']}".lstrip(".")
                    self._absent[dotted.rpartition(".")[2]].setdefault(dotted, []).append(Absence(said[0], shortcut))

    def in_text(self, path: str, text: str) -> Iterator[tuple[Span, Absence]]:
        mentioned = re.findall(r"\w+", " ".join(_ATTRIBUTE_OR_IMPORT.findall(text)))
        if self._absent.keys().isdisjoint(mentioned):  # Most files end here, before they are parsed.
            return
        if language(path) == "python":
            yield from self._in_python(path, text)
        elif language(path) in ("javascript", "typescript"):
            yield from self._in_javascript(path, text)

    def _absence(self, dotted: str, wording: str) -> Absence | None:
        """Only a lesson worded for this kind of use: a module may lack as an attribute what can be imported from it."""
        known = self._absent.get(dotted.rpartition(".")[2], {}).get(dotted, ())
        return next((absence for absence in known if wording in absence.message), None)

    def _in_python(self, path: str, text: str) -> Iterator[tuple[Span, Absence]]:
        text = re.sub("[\ud800-\udfff]", "x", text)
        module = parse_python(text)
        if not module:
            self.unparsable.add(path)
            return
        names, lines = _Names(module), split_lines(text)
        for node, dotted in names.uses():
            absence = self._absence(dotted, " name" if isinstance(node, ast.alias) else " attribute ")
            if not absence or names.is_provided(node, dotted):
                continue
            top = dotted.partition(".")[0]
            own = [self._root, self._root / "src", (self._root / path).parent]
            if not _is_importable(top, own + (self._installed if top == dotted else [])):
                row = (node.end_lineno or node.lineno) - 1
                ends = (node.col_offset if node.lineno == row + 1 else 0, node.end_col_offset)
                start, end = (len(decode(encode(lines[row])[:offset])) for offset in ends)
                yield Span.on(row, start, end), absence

    def _in_javascript(self, path: str, text: str) -> Iterator[tuple[Span, Absence]]:
        suspects = {
            dotted: absence
            for dotted in set(re.findall(r"\b(\w+\.\w+)\(", text))
            if (absence := self._absence(dotted, " function")) and not re.search(rf"\b{dotted} *(=|\|\||&&)", text)
        }
        if not suspects:
            return
        parsed = Parsed(path, text)
        for node in walk(parsed.root):
            if node.type == "member_expression" and (absence := suspects.get(text_of(node))):
                place = parsed.finding(node, "", "", "")
                yield Span.on(node.start_point.row, place.column or 0, place.end_column or 0), absence

    @cached_property
    def _installed(self) -> list[Path]:
        """A module that one program lacked may be installed for this one."""
        python = project_python(self._root)
        layouts = ("lib*/python3*", "lib*/python3*/*-packages", "lib*/python3*/lib-dynload", "Lib", "Lib/site-packages")
        folders = [folder for prefix in prefixes(python) for layout in layouts for folder in prefix.glob(layout)]
        return folders + [self._root / folder for folder in import_roots(python, self._root)]


def _is_importable(name: str, folders: list[Path]) -> bool:
    PathFinder.invalidate_caches()
    return PathFinder.find_spec(name, [str(folder) for folder in folders]) is not None


class _Names:
    """What a file's names stand for, where that is certain. Scopes are not followed: every binding must agree."""

    def __init__(self, module: ast.Module) -> None:
        self._meanings: dict[str, set[str | None]] = defaultdict(set)
        self._imports: list[tuple[ast.alias, str]] = []
        self._attributes: list[ast.Attribute] = []
        self._branches: list[_Branch] = []
        values: dict[ast.expr, str | None] = {}
        for node in ast.walk(module):
            match node:
                case ast.Name(ctx=ast.Store()):
                    self._meanings[node.id].add(values.get(node))
                case ast.Attribute():
                    self._attributes.append(node)
                case ast.Assign():
                    values.update(dict.fromkeys(node.targets, _type_of(node.value)))
                case ast.AnnAssign():
                    values[node.target] = _type_named(node.annotation)
                case ast.arg():
                    self._meanings[node.arg].add(_type_named(node.annotation))
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    self._meanings[node.name].add(None)
                case ast.Import() | ast.ImportFrom():
                    self._note_import(node)
                case ast.If() | ast.IfExp() | ast.Try():
                    self._branches.append(node)

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                self._meanings[alias.asname or top].add(alias.name if alias.asname else top)
                self._imports.append((alias, alias.name))
            else:
                dotted = f"{'.' * node.level}{node.module}.{alias.name}"
                self._meanings[alias.asname or alias.name].add(dotted)
                self._imports += [(alias, dotted), (alias, dotted.rpartition(".")[0])]

    def uses(self) -> Iterator[tuple[ast.alias | ast.Attribute, str]]:
        yield from self._imports
        yield from ((node, dotted) for node in self._attributes if (dotted := self._dotted(node)))

    def is_provided(self, use: ast.alias | ast.Attribute, dotted: str) -> bool:
        """Whether the file sets the name, imports it as a submodule, or is ready for it to be missing."""
        name = dotted.rpartition(".")[2]
        return (
            any(each.lineno <= use.lineno <= (each.end_lineno or 0) and _is_guard(each) for each in self._branches)
            or any(each.attr == name and isinstance(each.ctx, ast.Store) for each in self._attributes)
            or (
                isinstance(use, ast.Attribute) and any(f"{each}.".startswith(f"{dotted}.") for _, each in self._imports)
            )
        )

    def _dotted(self, node: ast.expr) -> str | None:
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        meanings = self._meanings.get(node.id, set()) if isinstance(node, ast.Name) else {_type_of(node)}
        base = next(iter(meanings)) if len(meanings) == 1 else None
        return base and ".".join([base, *reversed(attributes)])


def _is_guard(branch: _Branch) -> bool:
    tests = [each.type for each in branch.handlers] if isinstance(branch, ast.Try) else [branch.test]
    return any(test is None or _GUARD.search(ast.dump(test)) for test in tests)


def _type_of(value: ast.expr) -> str | None:
    if isinstance(value, ast.JoinedStr) or (isinstance(value, ast.Constant) and isinstance(value.value, str)):
        return "str"
    return _type_named(value.func) if isinstance(value, ast.Call) else _LITERALS.get(type(value))


def _type_named(annotation: ast.expr | None) -> str | None:
    named = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return named.id if isinstance(named, ast.Name) and named.id in _BUILT_IN else None
