"""New imports join those of the file."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from cosaving.edits.document import Document, Splice
from cosaving.edits.refusal import UnusableReply
from cosaving.edits.snippets import Piece, statements

_WIDEST = 100
_MOST = 50


class _Import(NamedTuple):
    """`from a import b, c`, `import {b} from "a"` and `use a::b` are a head, names and a tail. Others are all head."""

    head: str
    names: tuple[str, ...] = ()
    tail: str = ""

    @property
    def source(self) -> str:
        return re.sub(r"""[\s;'"]|node:""", "", self.head + self.tail)

    def __str__(self) -> str:
        return re.sub(r"::\{(?!self\b)(\w+)\}", r"::\1", self.head + ", ".join(self.names) + self.tail)


def join_imports(document: Document, new: list[Piece]) -> list[Splice]:
    if not new:
        return []
    everything = statements(document.syntax)
    old = [piece for piece in everything if piece.role == "import"]
    present: dict[str, set[str]] = {}
    homes: dict[str, Piece] = {}
    for piece in old:
        for each in _read(piece):
            present.setdefault(each.source, set()).update(each.names)
            homes.setdefault(each.source, piece)
    missing: dict[str, _Import] = {}
    for each in (each for piece in new for each in _read(piece)):
        earlier = missing[each.source].names if each.source in missing else ()
        names = tuple(name for name in dict.fromkeys(earlier + each.names) if name not in present.get(each.source, ()))
        if names or each.source not in present:
            missing[each.source] = each._replace(names=names)
    if len(missing) > _MOST:
        raise UnusableReply(f"A hunk adds more than {_MOST} imports to {document.path}; use -/+ lines with context.")
    if not old:
        return _first_imports(document, everything, [str(each) for each in missing.values()])
    first_code = next((p.start for p in everything if p.role == "definition" and p.start > old[0].start), None)
    leading = [piece for piece in old if first_code is None or piece.start < first_code]
    return [_join(document, each, homes.get(source), leading) for source, each in missing.items()]


def _read(piece: Piece) -> Iterator[_Import]:
    """Each name in one spelling, since JavaScript and Rust refuse a name that is imported twice."""
    language = piece.source.language
    text = " ".join(re.split(r"(?:^|\s)(?:#|//)", line, maxsplit=1)[0].strip() for line in piece.code).strip()
    if language == "rust" and "{" not in text:
        text = re.sub(r"::(\w+(?: as \w+)?);$", r"::{\1};", text)
    elif both := re.fullmatch(r"import ([\w$]+), *(\{.*\})(.*)", text):
        yield _Import(f"import {both[1]}{both[3]}")
        text = f"import {both[2]}{both[3]}"
    if language == "go":
        yield from (_Import(f"import {spec}") for spec in re.findall(r'(?:(?<![\w.])[\w.]+ )?"[^"]*"', text[6:]))
    elif language == "python" and text.startswith("from") and " import " in text and "*" not in text:
        head, _, names = text.partition(" import ")
        yield _Import(f"{head} import ", _names(names.strip("() ")))
    elif language == "python" and text.startswith("import "):
        yield from (_Import(f"import {name}") for name in _names(text.removeprefix("import ")))
    elif language != "python" and text.count("{") == text.count("}") == 1:
        head, _, rest = text.partition("{")
        names, _, tail = rest.partition("}")
        space = " " * names.startswith(" ")
        yield _Import(f"{head}{{{space}", _names(names), f"{space}}}{tail}")
    else:
        yield _Import(text)


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def _join(document: Document, new: _Import, home: Piece | None, old: list[Piece]) -> Splice:
    if home and len(home.code) == 1 and str(known := next(_read(home))) == home.code[0]:
        longer = str(known._replace(names=known.names + new.names))
        if len(longer) <= _WIDEST:
            return Splice(home.start, home.rows.stop, [longer])
    row, line = (home or old[-1]).rows.stop, str(new)
    if document.syntax.language == "go" and old[-1].code[-1].strip() == ")":
        row, line = row - 1, "\t" + line.removeprefix("import ")
    elif document.syntax.language == "python" and not home:
        rank = _rank(line)
        earlier = [piece for piece in old if _rank(piece.code[0]) <= rank]
        peer = next((piece for piece in old if _rank(piece.code[0])[0] == rank[0]), None)
        if peer and (not earlier or _rank(earlier[-1].code[0])[0] != rank[0]):
            row = peer.start
        else:
            row = earlier[-1].rows.stop if earlier else old[0].start
    return Splice(row, row, [line])


def _rank(line: str) -> tuple[int, bool, str]:
    """The order that isort keeps."""
    module = [*line.split(), ""][1]
    root = module.partition(".")[0]
    group = 0 if root == "__future__" else 1 if root in sys.stdlib_module_names else 2 if root else 3
    return group, line.startswith("from"), module


def _first_imports(document: Document, everything: list[Piece], lines: list[str]) -> list[Splice]:
    """They go below a licence, a docstring, a package line or "use strict"."""
    code = next((p for p in everything if not re.match(r"""package |#!|r?["']""", p.code[0])), None)
    row = len(document.lines) if code is None else document.syntax.top(code.symbol) if code.symbol else code.start
    row += row == 0 and bool(document.lines) and document.lines[0].text.startswith("#!")
    is_function = code and code.symbol and code.symbol.kind != "variable" and document.syntax.language == "python"
    above = [""] * (row > 0 and bool(document.lines[row - 1].text.strip()))
    return [Splice(row, row, [*above, *lines, *[""] * (2 if is_function else code is not None)])]
