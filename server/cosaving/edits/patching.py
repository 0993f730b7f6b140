"""Decides what a hunk or a plain block means for its file, and does it."""

from collections.abc import Container

from cosaving.edits.definitions import define, remove
from cosaving.edits.document import Document, Splice
from cosaving.edits.elision import is_gap
from cosaving.edits.hunks import Hunk, Step, trimmed
from cosaving.edits.imports import join_imports
from cosaving.edits.intent import Intent
from cosaving.edits.matching import match
from cosaving.edits.placement import MAIN_GUARD
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.sight import key
from cosaving.edits.snippets import Piece, Snippet, read_snippet, statements
from cosaving.edits.syntax import Syntax


def in_order(document: Document, hunks: list[Hunk]) -> list[Hunk]:
    """New definitions go last, since their place depends on the code that uses them."""
    if any(hunk.searched is not None for hunk in hunks) or not document.lines:
        return hunks
    return sorted(hunks, key=lambda hunk: bool(hunk.target) and not document.syntax.find(hunk.target))


def apply_hunk(document: Document, hunk: Hunk, intent: Intent) -> None:
    steps = hunk.steps
    filled = [step for step in steps if step.text.strip()]
    signs = {step.sign for step in filled}
    if _removes_target(document, hunk, filled):
        remove(document, hunk.target)
    elif hunk.searched is None and hunk.number is None and _is_plain(document, hunk, signs):
        _add(document, hunk, hunk.lines, intent, signed=False)
    elif signs == {"+"}:
        added = [step.text for step in steps if step.sign == "+"]
        spaced = hunk.searched is None and filled[0].text[:2].strip() and all(s.text[0] == " " for s in filled)
        _add(document, hunk, [line[1:] for line in added] if spaced else added, intent, signed=True)
    elif not document.lines:
        raise UnusableReply(f"{document.path} is empty or does not exist, so no old line matches; send it whole.")
    elif signs and any(step.sign != " " for step in steps):
        imports, steps = _leading_imports(document, hunk, steps)
        document.apply(match(document, hunk, steps))
        document.apply(join_imports(document, imports))


def _removes_target(document: Document, hunk: Hunk, filled: list[Step]) -> bool:
    """`DELETE`, or a minus on nothing but the signature."""
    if not hunk.target:
        return False
    if [line.strip().upper() for line in hunk.lines] in (["DELETE"], ["REMOVE"], ["-"]):
        return True
    removed = [key(step.text) for step in filled if not is_gap(step.text)]
    return {step.sign for step in filled} == {"-"} and any(
        symbol.kind != "section"
        and removed == [key(line) for line in document.syntax.lines[symbol.start : symbol.body]]
        for symbol in document.syntax.find(hunk.target)
    )


def _is_plain(document: Document, hunk: Hunk, signs: set[str]) -> bool:
    """No line has a sign, or those that seem to are a string's content or a list's bullets."""
    signed = [row for row, line in enumerate(hunk.lines) if line[:1] in ("+", "-")]
    if not signed or signed[0] == 0:
        return not signed
    if document.syntax.language:
        present = {key(line.shown) for line in document.lines}
        is_context = all(key(step.text) in present for step in hunk.steps if step.sign != "+" and step.text.strip())
        return not is_context and set(signed) <= Syntax(document.path, hunk.lines).string_rows
    has_heading = hunk.lines[0].startswith("#") and document.path.endswith(".md")
    return (
        has_heading
        and "+" not in signs
        and not any(hunk.lines[row].startswith("--") for row in signed)
        and (not {key(hunk.lines[row][1:]) for row in signed} <= {key(line.shown) for line in document.lines})
    )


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
    elif (snippet := read_snippet(document.path, trimmed(lines))) and _is_placeable(snippet, hunk):
        define(document, hunk.target, snippet.pieces, intent)
    else:
        raise UnusableReply(
            f"The hunk from {quoted(trimmed(lines)[0])} on is no whole definition that parses; "
            "send all of one, or -/+ lines with context."
        )


def _is_placeable(snippet: Snippet, hunk: Hunk) -> bool:
    loose = [piece for piece in snippet.pieces if piece.role == "statement"]
    if hunk.number is not None:
        loose += [piece for piece in snippet.pieces if piece.symbol and piece.symbol.kind == "variable"]
    return bool(snippet.pieces) and not any(piece.code[0][:1].isspace() for piece in loose)


def _add_text(document: Document, hunk: Hunk, lines: list[str], signed: bool) -> None:
    """Where there is no grammar, the symbols are sections under their headings."""
    named = document.syntax.find(hunk.target) if hunk.target else []
    first = trimmed(lines)[0]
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


def apply_block(
    document: Document,
    lines: list[str],
    intent: Intent,
    moved: Container[str] = (),
    *,
    in_hunk: bool = False,
    is_guess: bool = False,
) -> None:
    """A block with no markers is the whole file, unless it is plainly some of its definitions.

    `moved` holds the names that the reply defines in other files. `is_guess` says that no label named this file.
    """
    if not any(line.text.strip() for line in document.lines):
        document.apply([document.rewrite(0, len(document.lines), lines)])
        return
    if not in_hunk:
        document.refuse_excuses(lines)
    snippet = read_snippet(document.path, lines)
    sent = {symbol.name for symbol in Syntax(document.path, lines).symbols}
    imported = {w for p in (snippet.pieces if snippet else []) if p.role == "import" for w in _words(p.code)}
    old = [symbol for symbol in document.syntax.symbols if symbol.kind in ("function", "class", "type")]
    left_out = {
        symbol.name
        for symbol in old
        if symbol.name not in sent
        and not any(name in moved or name in imported or intent.drops(name) for name in symbol.name.split("."))
    }
    if snippet and _is_excerpt(document, snippet, left_out, intent, in_hunk):
        define(document, "", snippet.pieces, intent)
        return
    before = {key(line.shown) for line in document.lines if line.text.strip()}
    after = {key(line) for line in lines if line.strip()}
    if not after:
        raise UnusableReply(
            f"The block for {document.path} is empty; to remove the file, send `DELETE {document.path}`."
        )
    is_small = 2 * len(after) < len(before) and not (intent.sweeping or intent.drops(document.path.rpartition("/")[2]))
    loses_much = 2 * len(before - after) > len(before) and not document.is_draft
    is_fragment = is_small and (is_guess or in_hunk or len(left_out) == len(old) > 0)
    if (
        is_fragment
        or (document.syntax.language and trimmed(lines)[0][0].isspace())
        or (is_guess and left_out and loses_much)
    ):
        raise UnusableReply(
            f"The block from {quoted(trimmed(lines)[0])} on seems to be only a part of {document.path}; "
            "give the path, then the whole file or -/+ lines with context."
        )
    document.apply([document.rewrite(0, len(document.lines), lines)])


def _words(lines: list[str]) -> list[str]:
    return " ".join(lines).translate(str.maketrans("(){},;", "      ")).split()


def _is_excerpt(document: Document, snippet: Snippet, left_out: set[str], intent: Intent, in_hunk: bool) -> bool:
    old = statements(document.syntax)
    known = {key(piece.code[0]) for piece in old}
    loose = [piece for piece in snippet.pieces if piece.role == "statement" and key(piece.code[0]) not in known]
    if not snippet.pieces or any(not MAIN_GUARD.match(piece.code[0]) for piece in loose):
        return False
    definitions = [piece for piece in snippet.pieces if piece.symbol]
    if any(piece.is_member and piece.symbol and piece.symbol.kind == "variable" for piece in definitions):
        return False
    if document.unseen or any(piece.is_member for piece in definitions):
        return True
    if snippet.has_gaps or not definitions:
        return True
    names = {piece.name for piece in definitions}
    shared = [piece for piece in old if piece.name in names]
    if intent.sweeping and not in_hunk:
        return False
    if document.is_draft and not shared and names.isdisjoint(_words([document.syntax.text])):
        return in_hunk  # Another go at the same file, under other names.
    sent = {key(piece.code[0]) for piece in snippet.pieces}
    missing = [p for p in old if p.name not in names and key(p.code[0]) not in sent and not intent.drops(p.name)]
    drops_code = any(
        MAIN_GUARD.match(p.code[0]) or (not document.is_draft and not (p.symbol and p.symbol.kind != "variable"))
        for p in missing
    )
    repeats = {"\n".join(map(key, piece.code)) for piece in snippet.pieces} & {"\n".join(map(key, p.code)) for p in old}
    is_whole = bool(repeats) and 2 * len(missing) <= len(old) and not in_hunk
    drops_methods = any(name.rpartition(".")[0] in names for name in left_out)
    return drops_methods or (not is_whole and (bool(left_out) or drops_code))
