"""A block with no markers is the whole file, unless it is plainly some of the file's definitions."""

from collections.abc import Container, Iterable
from functools import cached_property

from cosaving.edits.definitions import define
from cosaving.edits.document import Document
from cosaving.edits.intent import Intent
from cosaving.edits.lines import filled, first_filled, key, keys, words_in
from cosaving.edits.names import PROGRAMS, kind_of_file
from cosaving.edits.placement import MAIN_GUARD
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.snippets import Piece, Snippet, read_snippet, statements
from cosaving.edits.syntax import Syntax


def apply_block(
    document: Document,
    lines: list[str],
    intent: Intent,
    moved: Container[str] = (),
    *,
    in_hunk: bool = False,
    is_guess: bool = False,
) -> None:
    """`moved` holds the names that the reply defines in other files. `is_guess` says that no label named this one."""
    path = document.path
    if any(line.text.strip() for line in document.lines):
        if not filled(lines):
            raise UnusableReply(f"The block for {path} is empty; to remove the file, send `DELETE {path}`.")
        block = _Comparison(document, Syntax(path, lines), intent, moved)
        if not in_hunk:
            document.refuse_excuses(lines, drops_lines=not block.before <= block.after)
        snippet = read_snippet(path, lines)
        if snippet and ((in_hunk and not snippet.pieces) or block.is_excerpt(snippet, in_hunk)):
            define(document, "", snippet.pieces, intent)
            return
        if block.is_fragment(is_doubtful=in_hunk or is_guess):
            raise UnusableReply(
                f"The block from {quoted(first_filled(lines))} on seems to be only a part of {path}; "
                "give the path, then the whole file or -/+ lines with context."
            )
    document.apply([document.rewrite(0, len(document.lines), lines)])


def stops_short(document: Document, lines: list[str]) -> bool:
    """Whether a block that no fence closes looks cut off, whatever the server says about it."""
    old, new = keys(document.syntax.lines), keys(lines)
    if not new or Syntax(document.path, lines).is_broken:
        return True
    return new[-1:] != old[-1:] and any(line.startswith(new[-1]) for line in old)


class _Comparison:
    """A block beside the file that it is for."""

    def __init__(self, document: Document, new: Syntax, intent: Intent, moved: Container[str]) -> None:
        self.document, self.old, self.new, self.intent, self.moved = document, document.syntax, new, intent, moved
        self.before, self.after = document.keys, set(keys(new.lines))
        self.is_rewrite = intent.sweeping or intent.drops_file(document.path)

    @cached_property
    def definitions(self) -> list[str]:
        return [symbol.name for symbol in self.old.symbols if symbol.kind in ("function", "class", "type")]

    @cached_property
    def left_out(self) -> set[str]:
        """Definitions that the block lacks, for no reason that the requirement or the reply gives."""
        imported = _words([line for piece in statements(self.new) if piece.role == "import" for line in piece.code])
        missing = [name for name in self.definitions if name not in self.new.named]
        excused = {name for name in missing if name in self.moved or name in imported or self.intent.drops(name)}
        return {name for name in missing if name not in excused and name.partition(".")[0] not in excused}

    def is_excerpt(self, snippet: Snippet, in_hunk: bool) -> bool:
        old = statements(self.old)
        known = {key(piece.code[0]) for piece in old}
        loose = [piece.code[0] for piece in snippet.pieces if piece.role == "statement"]
        sent = [piece for piece in snippet.pieces if piece.symbol]
        if not snippet.pieces or any(key(line) not in known and not MAIN_GUARD.match(line) for line in loose):
            return False
        if any(piece.is_member and piece.is_variable for piece in sent):
            return False  # Lines out of some function's body.
        if self.document.unseen or snippet.has_gaps or not (sent or loose) or any(piece.is_member for piece in sent):
            return True
        if not sent and not any(MAIN_GUARD.match(line) for line in loose):
            return False
        if in_hunk or self.is_rewrite:
            return in_hunk
        names = {piece.name for piece in sent}
        if self.document.is_draft and names and names.isdisjoint(_words(self.old.lines)):
            return False  # Another go at the same file, under other names.
        return not self._repeats_most() and (bool(self.left_out) or self._lacks_setting(old, snippet.pieces))

    def _repeats_most(self) -> bool:
        """Nobody sends a definition that stays the same, unless as part of the whole."""
        unchanged = _bodies(self.old) & _bodies(self.new)
        return bool(unchanged) and 2 * len(self.before & self.after) > len(self.before)

    def _lacks_setting(self, old: list[Piece], new: list[Piece]) -> bool:
        """Whether imports, constants or statements are missing. A draft may shed those that it does not use."""
        sent = {piece.name or key(piece.code[0]) for piece in new}
        words = _words(self.new.lines)
        for piece in old:
            is_setting = not piece.symbol or piece.is_variable
            if not is_setting or (piece.name or key(piece.code[0])) in sent or self.intent.drops(piece.name):
                continue
            if piece.role == "import":
                is_needed = not any(other.role == "import" for other in new[:1]) and bool(_words(piece.code) & words)
            else:
                is_needed = not self.document.is_draft or piece.name in words or bool(MAIN_GUARD.match(piece.code[0]))
            if is_needed:
                return True
        return False

    def is_fragment(self, is_doubtful: bool) -> bool:
        if self.old.language and first_filled(self.new.lines)[0].isspace() and not self.new.named:
            return True
        if self.is_rewrite:
            return False
        is_small = 2 * len(self.after) < len(self.before)
        loses_all = bool(self.definitions) and self.left_out == set(self.definitions)
        loses_much = 2 * len(self.before - self.after) > len(self.before) and not self.document.is_draft
        is_program = kind_of_file(self.document.path) in PROGRAMS
        if self.document.is_draft and self.definitions and not self.left_out:
            return False  # The model's own file with all its definitions, written shorter.
        if is_doubtful:
            return is_small or (loses_much and (bool(self.left_out) or not is_program))
        return loses_all and (is_small or not (self.new.named or self.document.is_draft))


def _words(lines: Iterable[str]) -> set[str]:
    return words_in(lines) - {"import", "from", "as", "const"}


def _bodies(syntax: Syntax) -> set[str]:
    functions = (symbol for symbol in syntax.symbols if symbol.kind == "function")
    return {"\n".join(keys(syntax.lines[symbol.start : symbol.end])) for symbol in functions}
