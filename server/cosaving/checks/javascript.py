"""JavaScript's syntax, by `node --check`, and its names and imports, from the syntax tree."""

from __future__ import annotations

import posixpath
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cosaving.checks.tools import run_tool
from cosaving.checks.trees import Parsed, syntax_errors, text_of, walk
from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.programs import installed
from cosaving.workspace.snapshot import ForbiddenPath, Workspace, encode
from cosaving.workspace.symbols import language

if TYPE_CHECKING:
    from tree_sitter import Node

_GLOBALS = re.compile(
    r"[A-Z]\w*[a-z]\w*|JSON|URL|CSS|__\w+|\$|globalThis|global|undefined|arguments|eval|is(Finite|NaN)|parse(Float|Int)"
    r"|(de|en)codeURI(Component)?|(un)?escape|require|module|exports|process|console|(set|clear)(Timeout|Interval|Immediate)"
    r"|queueMicrotask|structuredClone|fetch|atob|btoa|crypto|performance|gc|define|await|yield"
    r"|[fx]?(describe|it|test)|expect|jest|vi|suite|context|(before|after)(All|Each)?|fail|cy"
)
_OTHER_HOST = re.compile(
    r"\b(window|document|navigator|localStorage|self|chrome|browser|Deno|Bun)\.|\b(alert|requestAnimationFrame|eval)\("
    r"|/\* *(global|eslint-env)|\bglobal(This)?\.\w+ *=|@flow|import\.meta\.env|</\w*>|/>"
)
# A server's pages are text, and may well hold tags and a browser's names.
_NODE_ONLY = re.compile(
    r"""\A(?![\s\S]*["']react)[\s\S]*?(from |require\()["'](node:\w+|fs|https?|readline)\b[\w/]*["']"""
)
_IS_MODULE = re.compile(r"\brequire\(|^\s*(import|export)\b|\bprocess\.|\bmodule\.exports\b", re.MULTILINE)
_SCRIPT = re.compile(
    r"<!--.*?(?:-->|\Z)|<textarea\b.*?(?:</textarea|\Z)|<script(?P<attributes>(?:\s[^<>]*)?)>(?P<code>.*?)(?:</script|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_OTHER_SCRIPT = re.compile(r"""\s(src\s*=|type\s*=(?!\s*["']?(module|\w+/javascript)\b))""", re.IGNORECASE)
_TEMPLATE = re.compile(r"\{[{%#]|<[%?]|\[\[\$|<!--|[=(,:] *\$\{[\w.]+\} *[;,)]|%\(\w+\)[sd]")
_MOST_SCRIPTS = 20
_DECLARING_FIELDS = ("name", "parameter", "parameters", "alias")
_ENDINGS = ("", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".d.ts", ".json", ".node", ".vue")


def runs_on_node(path: str, text: str) -> bool:
    is_script = language(path) == "javascript" and not path.endswith(".jsx")
    return is_script and (not _OTHER_HOST.search(text) or bool(_NODE_ONLY.search(text)))


async def javascript_findings(workspace: Workspace, changes: Changes, texts: Mapping[str, str]) -> list[Finding]:
    found = []
    for path, text in texts.items():
        parsed = Parsed(path, text)
        if errors := await _syntax_errors(workspace.root, path, text, beyond_node=_is_beyond_node(path, text)):
            found += errors
        elif not parsed.root.has_error:
            found += _broken_imports(workspace, changes, parsed)
            # Plain scripts in a page share their names with one another.
            found += _undefined_names(parsed) if runs_on_node(path, text) and _IS_MODULE.search(text) else ()
    return found


async def page_findings(workspace: Workspace, changes: Changes, texts: Mapping[str, str]) -> list[Finding]:
    """The syntax of the scripts in HTML pages. One that a template fills in is no JavaScript yet."""
    found = []
    for path, text in texts.items():
        text = text.removeprefix("\ufeff")
        for tag in [tag for tag in _SCRIPT.finditer(text) if (tag["code"] or "").strip()][:_MOST_SCRIPTS]:
            if not _OTHER_SCRIPT.search(tag["attributes"]) and not _TEMPLATE.search(tag[0]):
                in_place = re.sub(r"[^\r\n]", " ", text[: tag.start("code")]) + tag["code"]
                name = "page.mjs" if re.search(r"=\W*module\b", tag["attributes"]) else "page.js"
                errors = await _syntax_errors(workspace.root, name, in_place, beyond_node=False)
                found += [error.model_copy(update={"path": path}) for error in errors]
    return found


def _is_beyond_node(path: str, text: str) -> bool:
    """Node reads neither JSX nor decorators."""
    return path.endswith(".jsx") or bool(re.search(r"</\w*>|/>|^\s*@\w", text, re.MULTILINE))


async def _syntax_errors(root: Path, path: str, text: str, *, beyond_node: bool) -> list[Finding]:
    if "@flow" in text:
        return []
    if beyond_node or not (node := installed("node", root)):
        return syntax_errors(path, text)
    is_module = path.endswith(".mjs") or re.search(r"^(import [\w{*'\"]|export )", text, re.MULTILINE)
    complaints = []
    with tempfile.TemporaryDirectory(prefix="cosaving-lint-") as folder:
        for name in ["a.mjs"] if is_module else ["a.cjs", "a.mjs"]:
            Path(folder, name).write_bytes(encode(text))
            result = await run_tool([node, "--check", name], Path(folder))
            if result.succeeded:
                return []
            complaints.append(result.stderr.replace("\r\n", "\n"))
    said = re.match(r".*:(\d+)\n(.*)\n([ \t]*)(\^*).*\n+SyntaxError: (.*)", complaints[0])
    if not said:
        return syntax_errors(path, text)
    units = said[2].encode("utf-16-le", "replace")  # Node counts columns in UTF-16.
    column, end = (len(units[: 2 * at].decode("utf-16-le", "replace")) for at in (len(said[3]), len(said[3] + said[4])))
    place = {"path": path, "line": int(said[1]), "column": column, "end_line": int(said[1]), "end_column": end}
    return [Finding.model_validate({"check": "syntax", "code": "SyntaxError", "message": said[5], **place})]


def _bound_in(pattern: Node | None) -> set[str]:
    kinds = ("identifier", "shorthand_property_identifier_pattern")
    return {text_of(node) for node in walk(pattern) if node.type in kinds} if pattern else set()


def _undefined_names(parsed: Parsed) -> Iterator[Finding]:
    """Scopes are not followed: a name counts as defined if anything in the file binds it."""
    bound: set[str] = set()
    used = []
    for node in walk(parsed.root):
        if node.type in ("identifier", "shorthand_property_identifier"):
            used.append(node)
        elif node.type in ("import_clause", "export_clause", "namespace_export"):
            bound |= _bound_in(node)
        elif node.type == "unary_expression" and text_of(node).startswith("typeof"):
            bound.add(text_of(node.child_by_field_name("argument")))
        elif node.type in ("for_in_statement", "assignment_expression"):
            left = node.child_by_field_name("left")
            bound |= _bound_in(left) if left and not left.type.endswith("_expression") else set()
        elif node.named_child_count:
            bound.update(*(_bound_in(node.child_by_field_name(field)) for field in _DECLARING_FIELDS))
    for node in used:
        if (name := text_of(node)) not in bound and not _GLOBALS.fullmatch(name):
            yield parsed.finding(node, "names", "ReferenceError", f"Undefined name `{name}`")


def _imports(root: Node) -> Iterator[tuple[Node, list[Node]]]:
    """The string that names each imported file, with the names taken from it."""
    for node in walk(root):
        if node.type in ("import_statement", "export_statement") and (source := node.child_by_field_name("source")):
            taken = (each.child_by_field_name("name") for each in walk(node) if each.type.endswith("port_specifier"))
            yield source, [name for name in taken if name]
        elif node.type == "variable_declarator" and re.fullmatch(
            r"""require\((['"])[^'"]*\1\)""", text_of(call := node.child_by_field_name("value"))
        ):
            statement, pattern = node.parent, node.child_by_field_name("name")
            if call and pattern and statement and statement.parent == root:  # Elsewhere it may be optional.
                plain = [
                    each for each in pattern.named_children if each.type == "shorthand_property_identifier_pattern"
                ]
                yield next(each for each in walk(call) if each.type == "string"), plain


def _broken_imports(workspace: Workspace, changes: Changes, parsed: Parsed) -> Iterator[Finding]:
    for source, names in _imports(parsed.root):
        written = text_of(source)[1:-1]
        stem = posixpath.normpath(posixpath.join(posixpath.dirname(parsed.path), written))
        if not written.startswith(("./", "../")) or re.search(r"[?#!]|(^|/)(dist|build|out)(/|$)", written):
            continue
        with suppress(ForbiddenPath):
            candidates = [stem + ending for ending in _ENDINGS] + [re.sub(r"\.js$", ".ts", stem)]
            target = next((path for path in candidates if workspace.read(path, changes) is not None), None)
            is_folder = (workspace.root / stem).is_dir() or any(path.startswith(f"{stem}/") for path in changes)
            if not target and not is_folder:
                yield parsed.finding(source, "imports", "missing-file", f"Cannot find `{written}`")
            elif target and names and language(target) == "javascript":
                exported = _exported(Parsed(target, workspace.read(target, changes) or ""))
                for name in names:
                    if exported is not None and text_of(name) not in exported:
                        message = f"`{written}` does not export `{text_of(name)}`"
                        yield parsed.finding(name, "imports", "missing-export", message)


def _exported(parsed: Parsed) -> set[str] | None:
    """Perhaps more names than a file exports, never fewer. None where that cannot be told."""
    text, names = text_of(parsed.root), {"default"}
    assigned = [
        node for node in walk(parsed.root) if node.type == "identifier" and text_of(node) in ("module", "exports")
    ]
    if parsed.root.has_error or re.search(r"\bexport\s*\*\s*from|\bthis\.\w+ *=.*\n\S", text):
        return None
    for node in parsed.root.named_children:
        whole, value = (
            text_of(node),
            node.named_children[0].child_by_field_name("right") if node.named_children else None,
        )
        if node.type == "export_statement" and not whole.startswith("export default"):
            declared = node.child_by_field_name("declaration")
            name = declared and declared.child_by_field_name("name")
            names |= _bound_in(name or node)
        elif re.match(r"module\.exports\s*=\s*\{", whole) and value and value.type == "object":
            keys = [
                each.child_by_field_name("key") or each.child_by_field_name("name") or each
                for each in value.named_children
            ]
            if any(key.type in ("spread_element", "computed_property_name") for key in keys):
                return None
            names |= {text_of(key).strip("'\"") for key in keys}
            assigned = assigned[1:]
    # What is left of `assigned` uses `module` or `exports` in some way that was not read above.
    return names if len(assigned) <= len(re.findall(r"require\.main *===? *module", text)) else None
