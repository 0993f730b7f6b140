"""The definitions in a file, with the lines that each one covers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Tree

_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), ("python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
    ".java": ("java", "language"),
}
_KINDS = {
    node_type: kind
    for kind, node_types in {
        "function": """function_definition function_declaration generator_function_declaration function_signature
            method_definition method_signature abstract_method_signature method_declaration constructor_declaration
            compact_constructor_declaration function_item function_signature_item macro_definition""",
        "class": """class_definition class_declaration abstract_class_declaration interface_declaration
            enum_declaration record_declaration annotation_type_declaration trait_item""",
        "type": "type_alias_declaration type_spec type_alias struct_item enum_item union_item type_item",
        "module": "mod_item internal_module module",
        "impl": "impl_item",
        "variable": """assignment assignment_expression variable_declarator field_definition public_field_definition
            const_spec var_spec const_item static_item type_alias_statement""",
    }.items()
    for node_type in node_types.split()
}
# These hold definitions, and lend their own first and last line to an only one.
_WRAPPERS = re.compile(
    "decorated_definition|(export|expression)_statement|var_spec_list"
    "|(ambient|lexical|variable|type|const|var|field|constant)_declaration"
)
# Definitions inside these belong to the scope around them.
_BRANCHES = re.compile("(if|try)_statement|(elif|else|except|finally)_clause|(statement_)?block|enum_body_declarations")
_ANONYMOUS = ("function_expression", "arrow_function", "generator_function")
_HERITAGE = ("argument_list", "class_heritage", "superclass", "super_interfaces", "extends_interfaces")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r"#{1,6} +(\S.*)|\[+([^\[\]]+)\]+")
_OTHER_CODE = frozenset(
    ".c .h .cc .cpp .cxx .hpp .cs .rb .php .swift .kt .kts .scala .sh .bash .ps1 .lua .dart .vue .svelte .r .pl "  # noqa: SIM905
    ".ex .exs .erl .hs .ml .clj .jl .m .zig .tf .sql".split()
)
_SECTION_LINES = 30
_DEEPEST = 40


@dataclass(frozen=True, slots=True)
class Symbol:
    """Lines count from 0, and `end` is exclusive. Names repeat where the language allows it, as for overloads."""

    name: str
    """Qualified, such as "Job.run". Go's methods and the members of a Rust `impl` are named after their type."""
    kind: str
    """One of function, class, type, module, impl, variable and section. A method is a function."""
    start: int
    """Decorators, attributes and `export` are included; comments above are not."""
    end: int
    body: int
    """The first line after the signature."""
    doc: range = range(0)
    """The lines of a docstring (from `body` on), or of the comments directly above (up to `start`)."""
    depth: int = 0
    """How many symbols lie around it."""
    bases: tuple[str, ...] = ()
    """What it extends or implements, unqualified."""

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


def split_lines(text: str) -> list[str]:
    """Keeps the ends. Unlike `str.splitlines`, it splits only where editors do."""
    return _LINE.findall(text)


def language(path: str) -> str | None:
    grammar = _grammar(path)
    return grammar[0] if grammar else None


def parse(path: str, text: str) -> Tree | None:
    """Rows in the tree match `split_lines`, and offsets match the text's bytes. None where there is no grammar."""
    grammar = _grammar(path)
    if grammar is None:
        return None
    from tree_sitter import Parser

    return Parser(_load(*grammar)).parse(re.sub(rb"\r(?!\n)", b"\n", text.encode("utf-8", "surrogateescape")))


def is_code(path: str) -> bool:
    """In any language, parsed here or not."""
    return bool(language(path)) or path[path.rfind(".") :].lower() in _OTHER_CODE


def symbols(path: str, text: str) -> list[Symbol]:
    """In the order of the file, each before its members. What is local to a named function is left out."""
    return symbols_in(parse(path, text), text)


def symbols_in(tree: Tree | None, text: str) -> list[Symbol]:
    return list(_members(tree.root_node, "", 0, 0) if tree else _sections(split_lines(text)))


def rows(node: Node) -> range:
    """The lines that a node covers."""
    first, (last, column) = node.start_point[0], node.end_point
    return range(first, last + 1 if column or last == first else last)


def _grammar(path: str) -> tuple[str, str] | None:
    return _GRAMMARS.get(path[path.rfind(".") :].lower())


@cache
def _load(name: str, function: str) -> Language:
    from tree_sitter import Language

    return Language(getattr(import_module(f"tree_sitter_{name}"), function)())


def _text(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "surrogateescape") if node else ""


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _members(scope: Node, prefix: str, depth: int, nesting: int) -> Iterator[Symbol]:
    if nesting > _DEEPEST:
        return
    for child in scope.named_children:
        if _BRANCHES.fullmatch(child.type):
            yield from _members(child, prefix, depth, nesting + 1)
            continue
        found = list(_definitions(child))
        for node in found:
            yield from _describe(node, child if len(found) == 1 else node, prefix, depth, nesting)
        if not found and child.type == "expression_statement" and (body := _callback_body(child)):
            yield from _members(body, prefix, depth, nesting + 1)


def _definitions(node: Node) -> Iterator[Node]:
    if node.type in _KINDS:
        yield node
    elif node.type == "export_statement" and (value := _field(node, "value")):
        if _field(value, "body") or value.type in ("object", "call_expression"):
            yield node
    elif node.type == "pair" and (value := _field(node, "value")) and value.type in _ANONYMOUS:
        yield node
    elif _WRAPPERS.fullmatch(node.type):
        for child in node.named_children:
            yield from _definitions(child)


def _callback_body(statement: Node) -> Node | None:
    """The body of a function that wraps a whole JavaScript module, or a group of tests."""
    level = [statement]
    for _ in range(4):
        level = [child for node in level for child in node.named_children]
        if functions := [node for node in level if node.type in _ANONYMOUS]:
            return _field(max(functions, key=lambda node: node.end_byte - node.start_byte), "body")
    return None


def _describe(node: Node, outer: Node, prefix: str, depth: int, nesting: int) -> Iterator[Symbol]:
    kind = _KINDS.get(node.type, "variable")
    value = _field(node, "value", "right") if kind == "variable" else None
    if value and value.type in (*_ANONYMOUS, "class"):
        kind = "class" if value.type == "class" else "function"
    block = value if value and value.type == "object" else _field(value or node, "body")
    if kind == "variable" and block != value:
        block = None

    name = owner = _name(node)
    bases = _bases(value or node) if kind == "class" else ()
    if kind == "impl":
        owner, trait = _type_name(_field(node, "type")), _type_name(_field(node, "trait"))
        name, bases = (f"impl {trait} for {owner}", (trait,)) if trait else (f"impl {owner}", ())
    if not name:
        return

    start, comments = _lead(outer)
    end = rows(outer).stop
    body, docstring = _opening(block) if block else (rows(node).start + 1, range(0))
    yield Symbol(prefix + name, kind, start, end, min(body, end), docstring or comments, depth, bases)
    if block and kind != "function":
        yield from _members(block, f"{prefix}{owner}.", depth + 1, nesting + 1)


def _name(node: Node) -> str:
    if node.type == "export_statement":
        return "default"
    name = _text(_field(node, "name", "left", "property", "key")).replace(".prototype.", ".").strip("'\"")
    if receiver := _field(node, "receiver"):
        parameter = receiver.named_child(0) if receiver.named_child_count else None
        return f"{_type_name(_field(parameter, 'type') if parameter else None)}.{name}"
    is_import = re.match(r"require\(", _text(_field(node, "value"))[:8])
    return name if re.fullmatch(r"[\w$#.]+", name) and not is_import else ""


def _type_name(node: Node | None) -> str:
    """The last word before any type arguments: `*pkg.List[T]` gives `List`."""
    words = re.findall(r"\w+", re.split(r"[<\[]", _text(node))[0])
    return str(words[-1]) if words else ""


def _bases(node: Node) -> tuple[str, ...]:
    clauses = (child for child in node.children if child.type in _HERITAGE or child.type == "extends_type_clause")
    written = re.sub(r"\[[^\[\]]*\]|<[^<>]*>|\w+=[\w.]+", "", " ".join(map(_text, clauses)))
    return tuple(word for word in re.findall(r"\w+\b(?!\.)", written) if word not in ("extends", "implements"))


def _lead(node: Node) -> tuple[int, range]:
    """Where a definition starts once its attributes count, and the comments directly above that."""
    start = top = rows(node).start
    previous = node.prev_sibling or (node.parent.prev_sibling if node.parent else None)
    while previous:
        earlier = previous.prev_sibling
        if previous.type in ("attribute_item", "decorator"):
            start = top = rows(previous).start
        elif previous.type.endswith("comment") and rows(previous).stop == top:
            if earlier and rows(earlier).stop > rows(previous).start:
                break  # It trails the code before.
            top = rows(previous).start
        else:
            break
        previous = earlier
    return start, range(top, start)


def _opening(block: Node) -> tuple[int, range]:
    """The first line after the signature, and the lines of a docstring."""
    first = block.child(0) if block.child_count else None
    if block.type != "block" or (first and first.type == "{"):
        return rows(block).start + 1, range(0)
    colon = block.prev_sibling
    while colon and colon.type != ":":
        colon = colon.prev_sibling
    body = rows(colon or block).start + 1
    is_docstring = first and first.type == "expression_statement" and [c.type for c in first.children] == ["string"]
    return body, rows(first) if first and is_docstring and rows(first).start >= body else range(0)


def _sections(lines: list[str]) -> Iterator[Symbol]:
    """Breaks at headings, else at the start of a paragraph once a section is long."""
    start, title = 0, ""
    for number, line in enumerate(lines):
        heading = _HEADING.fullmatch(line.lstrip("\ufeff").rstrip())
        length = number - start
        paragraph = not line[0].isspace() and not lines[number - 1].strip()
        if length and (heading or (paragraph and length >= _SECTION_LINES // 2) or length >= _SECTION_LINES):
            yield Symbol(title or f"lines {start + 1}-{number}", "section", start, number, start + 1)
            start, title = number, ""
        if heading:
            title = heading[1] or heading[2]
    if lines:
        yield Symbol(title or f"lines {start + 1}-{len(lines)}", "section", start, len(lines), start + 1)
