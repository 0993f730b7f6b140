"""Decides what a hunk means for its file, and does it."""

import re

from cosaving.edits.definitions import define, remove
from cosaving.edits.document import Document, Splice
from cosaving.edits.elision import is_gap
from cosaving.edits.hunks import Hunk, Step
from cosaving.edits.imports import join_imports
from cosaving.edits.intent import Intent
from cosaving.edits.lines import filled, first_filled, indent_of, key, keys, reindented, trimmed
from cosaving.edits.matching import match
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.rewriting import apply_block
from cosaving.edits.snippets import Piece, Snippet, read_snippet
from cosaving.edits.syntax import Syntax

_ATTRIBUTE = re.compile(r"\s*(self|this)\.#?\w+ *[:=]")


def in_order(document: Document, hunks: list[Hunk]) -> list[Hunk]:
    """New definitions go last, since their place depends on the code that uses them."""
    if any(hunk.searched is not None for hunk in hunks) or not document.lines:
        return hunks
    return sorted(hunks, key=lambda hunk: bool(hunk.target) and not document.syntax.find(hunk.target))


def apply_hunk(document: Document, hunk: Hunk, intent: Intent) -> None:
    steps = hunk.steps
    written = [step for step in steps if step.text.strip()]
    signs = {step.sign for step in written}
    if _removes_target(document, hunk, written):
        remove(document, hunk.target)
    elif hunk.searched is None and hunk.number is None and _is_plain(document, hunk):
        _add(document, hunk, hunk.lines, intent, signed=False)
    elif signs == {"+"}:
        added = [step.text for step in steps if step.sign == "+"]
        spaced = hunk.searched is None and written[0].text[:2].strip() and all(s.text[0] == " " for s in written)
        _add(document, hunk, [line[1:] for line in added] if spaced else added, intent, signed=True)
    elif not document.lines:
        raise UnusableReply(f"{document.path} is empty or does not exist, so no old line matches; send it whole.")
    elif signs - {"+"} and any(step.sign != " " for step in steps):
        imports, steps = _leading_imports(document, hunk, steps)
        document.apply(match(document, hunk, steps))
        document.apply(join_imports(document, imports))


def _removes_target(document: Document, hunk: Hunk, written: list[Step]) -> bool:
    """`DELETE`, or a minus on nothing but the signature."""
    if not hunk.target:
        return False
    if [line.strip().upper() for line in hunk.lines] in (["DELETE"], ["REMOVE"], ["-"]):
        return True
    removed = [key(step.text) for step in written if not is_gap(step.text)]
    return {step.sign for step in written} == {"-"} and any(
        symbol.kind != "section"
        and removed == [key(line) for line in document.syntax.lines[symbol.start : symbol.body]]
        for symbol in document.syntax.find(hunk.target)
    )


def _is_plain(document: Document, hunk: Hunk) -> bool:
    """No line has a sign, or those that seem to are a string's content or the bullets of a section."""
    signed = hunk.signed_rows
    if not signed or 0 in signed:
        return not signed
    if _old_lines_exist(document, hunk):
        return False
    if document.syntax.language:
        return signed <= Syntax(document.path, hunk.lines).string_rows
    has_heading = hunk.lines[0].startswith("#") and document.path.endswith(".md")
    return has_heading and all(hunk.lines[row].startswith("- ") for row in signed)


def _old_lines_exist(document: Document, hunk: Hunk) -> bool:
    return document.keys.issuperset(keys(step.text for step in hunk.steps if step.sign != "+"))


def as_hunk(document: Document, lines: list[str]) -> Hunk | None:
    """A block of -/+ lines that came without its `@@`."""
    hunk = Hunk(trimmed(lines))
    signed = hunk.signed_rows
    if document.syntax.language:
        written = Syntax(document.path, hunk.lines)
        if not signed or signed <= written.string_rows | written.note_rows or not (document.lines or 0 in signed):
            return None
        return hunk if not written.parses or _old_lines_exist(document, hunk) else None
    adds = any(line.startswith("+") for line in hunk.lines)
    pluses_are_text = any(line.shown.startswith("+") for line in document.lines)
    return hunk if adds and not pluses_are_text and document.lines and _old_lines_exist(document, hunk) else None


def _leading_imports(document: Document, hunk: Hunk, steps: list[Step]) -> tuple[list[Piece], list[Step]]:
    """Imports at the head of a hunk about some symbol belong at the head of the file."""
    count = next(n for n, step in enumerate(steps) if step.sign != "+" and step.text.strip())
    if not count or not hunk.target or not document.syntax.find(hunk.target):
        return [], steps
    snippet = read_snippet(document.path, [step.text for step in steps[:count]])
    if snippet and snippet.pieces and all(p.role == "import" and p.code[0][0] not in " \t" for p in snippet.pieces):
        return snippet.pieces, steps[count:]
    return [], steps


def _add(document: Document, hunk: Hunk, lines: list[str], intent: Intent, *, signed: bool) -> None:
    """Lines that come with no old text to place them by."""
    if not document.lines:
        document.apply([Splice(0, 0, lines)])
    elif not signed and not hunk.target:
        apply_block(document, lines, intent, in_hunk=True)
    elif not document.syntax.language:
        _add_text(document, hunk, lines, signed)
    elif signed and (splice := _at_the_end(document, hunk, trimmed(lines))):
        document.apply([splice])
    elif (snippet := read_snippet(document.path, trimmed(lines))) and _is_placeable(snippet, hunk):
        define(document, hunk.target, snippet.pieces, intent)
    else:
        raise UnusableReply(
            f"The hunk from {quoted(first_filled(lines))} on is no whole definition that parses; "
            "send all of one, or -/+ lines with context."
        )


def _at_the_end(document: Document, hunk: Hunk, lines: list[str]) -> Splice | None:
    """New attributes go at the end of a constructor, and new entries at the end of a table."""
    syntax = document.syntax
    if len(named := syntax.find(hunk.target)) != 1 or named[0].body >= named[0].end:
        return None
    symbol, row = named[0], named[0].end - (syntax.language != "python")
    body = filled(syntax.lines[symbol.body : symbol.end])
    if symbol.short_name in ("__init__", "constructor"):
        sets = all(_ATTRIBUTE.match(line) or line.lstrip().startswith(("#", "//")) for line in filled(lines))
        is_clear = sets and not any(line.split()[0].rstrip(";") == "return" for line in body)
    else:
        row = symbol.end - 1
        is_table = symbol.kind == "variable" and len(body) > 1 and body[-1].strip()[0] in ")]}"
        is_clear = is_table and body[-2].rstrip().endswith(",") and lines[-1].rstrip().endswith(",")
    if not is_clear or not body:
        return None
    return Splice(row, row, reindented(lines, indent_of(lines[0]), indent_of(body[0]), syntax.unit))


def _is_placeable(snippet: Snippet, hunk: Hunk) -> bool:
    loose = [piece for piece in snippet.pieces if piece.role == "statement"]
    if hunk.number is not None:
        loose += [piece for piece in snippet.pieces if piece.is_variable]
    lies_within = any(piece.code[0][:1].isspace() or piece.code[-1].rstrip().endswith(",") for piece in loose)
    return bool(snippet.pieces) and not lies_within


def _add_text(document: Document, hunk: Hunk, lines: list[str], signed: bool) -> None:
    """Where there is no grammar, the symbols are sections under their headings."""
    named = document.syntax.find(hunk.target) if hunk.target else []
    first = first_filled(lines)
    is_section = first.startswith(("#", "[")) and document.path.endswith((".md", ".toml", ".ini", ".cfg"))
    is_vague = len(named) > 1 or (not is_section and (not signed or (hunk.target and not named)))
    if is_vague or 0 < (hunk.number or 0) < len(document.lines):
        raise UnusableReply(f"It is unclear where {quoted(first)} goes in {document.path}; use -/+ lines with context.")
    end = named[0].end if named else len(document.lines)
    while end and not document.lines[end - 1].text.strip():
        end -= 1
    if named and not signed and key(first) == key(document.lines[named[0].start].shown):
        document.apply([document.rewrite(named[0].start, end, lines)])
    elif hunk.number == 0:
        raise UnusableReply(f"{document.path} exists already; change it with -/+ lines and context.")
    else:
        document.apply([Splice(end, end, [""] * (is_section and bool(lines[0].strip())) + lines)])
