"""Reads a model's reply into a new state of the code, whole or not at all."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePosixPath

from cosaving.data import Changes
from cosaving.edits.document import Document
from cosaving.edits.fences import Block, find_blocks
from cosaving.edits.hunks import PATCH_FORM, Command, Patch, read_command, read_patches
from cosaving.edits.intent import Intent
from cosaving.edits.labels import Labels, Text
from cosaving.edits.lines import filled, first_filled, key, keys, last_filled, lines_of, trimmed
from cosaving.edits.names import PROGRAMS, canonical, file_alone, kind_of_file, looks_like_path, path_alone, paths_in
from cosaving.edits.patching import apply_hunk, as_hunk, in_order
from cosaving.edits.refusal import UnusableReply
from cosaving.edits.rewriting import apply_block, stops_short
from cosaving.edits.sight import Sight
from cosaving.edits.syntax import Syntax
from cosaving.edits.thinking import without_thinking
from cosaving.workspace.snapshot import Workspace

__all__ = ["PATCH_FORM", "Asked", "UnusableReply", "read_reply", "without_thinking"]

LONGEST_REPLY = 1_000_000
LONGEST_FILE = 2_000_000
MOST_EDITS = 500
MOST_WORK = 20_000_000
"""Each edit counts the characters of its file, which it may have to parse again."""
_CUT_OFF = "The reply was cut off; send a shorter one, with only what changes."

Edit = Text | Patch | Command


@dataclass(frozen=True)
class Asked:
    """The reply holds no edit, only `SHOW name-or-path` lines."""

    names: tuple[str, ...]


def read_reply(
    text: str, workspace: Workspace, base: Changes, *, requirement: str, seen: str, finished: bool | None = True
) -> Changes | Asked:
    """`base` with the reply applied, less what equals the workspace.

    `seen` is all that the model was shown. `finished` is None if the server cannot say that the reply ended by itself.
    """
    if len(text) > LONGEST_REPLY:
        raise UnusableReply(f"The reply is longer than {LONGEST_REPLY:,} characters; send only what changes.")
    if re.search("[\x00\ud800-\udc7f\udd00-\udfff]", text):
        raise UnusableReply("The reply holds characters that are no text; send it again as plain text.")
    reply = without_thinking(text.removeprefix("\ufeff"))
    edits = _edits(reply, Labels(workspace, base, requirement, seen, reply), finished)
    asked = [word for edit in edits if isinstance(edit, Command) and edit.verb == "SHOW" for word in edit.words]
    edits = [edit for edit in edits if not (isinstance(edit, Command) and edit.verb == "SHOW")]
    if asked and all(map(_is_guess, edits)):
        return Asked(tuple(dict.fromkeys(asked)))
    state = _State(workspace, base, Sight(workspace, seen, reply, requirement), Intent(requirement))
    if not state.apply(edits):
        held = "only thinking" if text.strip() and not reply.strip() else "no code for a file"
        raise UnusableReply(f"The reply holds {held}; give each file as its path, then one fenced block.")
    return state.changes()


def _edits(reply: str, labels: Labels, finished: bool | None) -> list[Edit]:
    """What the reply means, each with its file, and without its examples."""
    blocks, rest = _blocks(lines_of(reply))
    last = last_filled(rest)
    dangles = (blocks and not blocks[-1].closed) or file_alone(last) or last.strip() in ("`", "``")
    if finished is False or (dangles and not finished):
        raise UnusableReply(_CUT_OFF)
    _limit(len(blocks))
    edits: list[Edit] = []
    previous: str | None = None
    name: str | None = None
    for block in blocks:
        edits += filter(None, map(read_command, block.prose))
        label, name = labels.label(block) or (name if block.lines else None), None
        if len(lines := trimmed(block.lines)) == 1 and block.kind in PROGRAMS and lines == paths_in(lines[0]):
            name = lines[0]  # A block that holds only the name of the next.
            continue
        own = kind_of_file(label or "")
        kind = "diff" if block.kind == "diff" else own or block.kind
        if commands := _commands(block, label):
            edits += commands
        elif own != "diff" and (parts := read_patches(block.lines, kind)) is not None:
            for patch in (part for part in parts if isinstance(part, Patch)):
                patch.path = patch.path or label or labels.mentioned(block, "") or previous or labels.of_patch(patch)
                previous = patch.path
            edits += parts
        elif found := labels.text(block, label):
            edits.append(replace(found, is_open=block is blocks[-1] and not block.closed))
            previous = found.path or previous
    edits += filter(None, map(read_command, rest))
    _limit(sum(len(edit.hunks) if isinstance(edit, Patch) else 1 for edit in edits))
    guesses = [edit for edit in edits if isinstance(edit, Text) and edit.is_guess]
    sure = [edit for edit in edits if not _is_guess(edit)]
    edits = [*sure, *labels.settle(guesses, [edit for edit in sure if not isinstance(edit, Command)])]
    return [labels.corrected(edits[0])] if len(edits) == 1 and isinstance(edits[0], Text) else edits


def _is_guess(edit: Edit) -> bool:
    return isinstance(edit, Text) and edit.is_guess


def _commands(block: Block, label: str | None) -> list[Command]:
    """Those of a block that holds nothing else, unless it is SQL or the like."""
    lines = filled(block.lines)
    if label and keys(lines) == ["DELETE"]:
        return [Command("DELETE", (label,))]
    commands = list(filter(None, map(read_command, lines)))
    is_ours = block.kind != "sql" and (not label or kind_of_file(label) in (*PROGRAMS, "md"))
    names_label = any(label in command.words for command in commands)
    return commands if len(commands) == len(lines) and (is_ours or names_label) else []


def _limit(count: int) -> None:
    if count > MOST_EDITS:
        raise UnusableReply(f"The reply holds more than {MOST_EDITS} edits; send fewer and larger ones.")


def _blocks(lines: list[str]) -> tuple[list[Block], list[str]]:
    blocks, rest = find_blocks(lines)
    if len(blocks) == 1 and blocks[0].kind == "md" and not any(map(path_alone, blocks[0].prose)):
        inner, after = find_blocks(blocks[0].lines)  # The whole answer, wrapped in a fence of its own.
        if inner and kind_of_file(path_alone(first_filled(inner[0].prose)) or "") not in ("", "md"):
            return inner, after
    if len(blocks) == 1 and not (blocks[0].closed or blocks[0].info or trimmed(blocks[0].lines)):
        lines, blocks, rest = blocks[0].prose, [], blocks[0].prose  # A small model may write only the closing fence.
    if blocks or not (code := trimmed(lines)) or any(map(read_command, code)):
        return blocks, rest
    label = code[:1] if path_alone(code[0]) else []
    bare = Syntax("_.py", code[len(label) :])
    defines = any(symbol.kind != "variable" or "= lambda" in bare.lines[symbol.start] for symbol in bare.symbols)
    if (defines or (bare.symbols and bare.lines[0].startswith(("import ", "from ")))) and bare.parses:
        return [Block(list(bare.lines), label, "python", range(len(lines)), closed=False)], []
    return blocks, rest


class _State:
    """The code while the edits are made to it, one after another."""

    def __init__(self, workspace: Workspace, base: Changes, sight: Sight, intent: Intent) -> None:
        self.workspace, self.sight, self.intent = workspace, sight, intent
        self.texts = dict(base)
        self.open: dict[str, Document] = {}
        self.origins: dict[str, str] = {}
        """For a renamed file, its path in the workspace."""
        self.work = 0

    def apply(self, edits: list[Edit]) -> bool:
        """Whether any of them was an edit."""
        hunks = [hunk for edit in edits if isinstance(edit, Patch) for hunk in edit.hunks]
        signed = (hunk for hunk in hunks if any(step.sign != " " for step in hunk.steps))
        self.sight.quoted = {key(step.text) for hunk in signed for step in hunk.steps if step.sign != "+"}
        texts = [edit for edit in edits if isinstance(edit, Text)] if len(edits) > 1 else []
        homes = cache(lambda: {name: text.path for text in texts for name in text.defines})
        done = False
        for edit in edits:
            if isinstance(edit, Command):
                done |= self._command(edit)
                continue
            document, done = self._document(canonical(edit.path or "", self.workspace)), True
            if isinstance(edit, Text) and (unmarked := as_hunk(document, edit.lines)):
                edit = Patch(edit.path, [unmarked])
            if isinstance(edit, Patch):
                for hunk in in_order(document, edit.hunks):
                    self._count(document)
                    apply_hunk(document, hunk, self.intent)
            else:
                self._count(document)
                if edit.is_open and not document.is_draft and stops_short(document, edit.lines):
                    raise UnusableReply(_CUT_OFF)
                names = document.syntax.named if document.lines else ()
                moved = {name for name in names if homes().get(name, edit.path) != edit.path}
                apply_block(document, edit.lines, self.intent, moved, is_guess=edit.is_guess)
        return done

    def changes(self) -> Changes:
        for path in list(self.open):
            self._close(path)
        changes = {path: text for path, text in self.texts.items() if text != self._read(path, {})}
        self._refuse_collisions([p for p, text in changes.items() if text is not None and self._read(p, {}) is None])
        return changes

    def _count(self, document: Document) -> None:
        self.work += len(document.syntax.text)
        if self.work > MOST_WORK:
            raise UnusableReply(f"The reply holds too many edits for a file as big as {document.path}; send fewer.")

    def _read(self, path: str, changes: Changes) -> str | None:
        try:
            file = self.workspace.locate(path)
            if path not in changes and file.is_file() and file.stat().st_size > LONGEST_FILE:
                raise UnusableReply(f"{path} is bigger than {LONGEST_FILE:,} bytes; leave it as it is.")
            return self.workspace.read(path, changes)
        except OSError as error:
            raise UnusableReply(f"{path} cannot be read ({error.strerror}); leave it as it is.") from None

    def _document(self, path: str) -> Document:
        if path not in self.open:
            text = self._read(path, self.texts)
            if text and "\x00" in text:
                raise UnusableReply(f"{path} is binary or UTF-16, which cannot be edited; leave it as it is.")
            users = None if text is None else self._read(self.origins.get(path, path), {})
            self.open[path] = Document(path, text or "", users, self.sight)
        return self.open[path]

    def _close(self, path: str) -> str | None:
        if document := self.open.pop(path, None):
            self.texts[path] = document.text()
        return self._read(path, self.texts)

    def _command(self, command: Command) -> bool:
        """False for prose that only looks like one, such as `DELETE /items/1`."""
        words = command.words
        is_route = bool(words) and words[0].startswith("/") and not kind_of_file(words[0])
        is_path = [looks_like_path(word) or word in self.workspace.paths for word in words]
        if is_route or not any(is_path[:1]):
            if len(words) == 1 and command.verb == "DELETE" and not is_route:
                raise UnusableReply(f"{words[0]} is no file; to remove a symbol, put `DELETE` below its `@@` line.")
            return False
        if not all(is_path) or (command.verb == "RENAME" and len(words) != 2):
            raise UnusableReply(f"The {command.verb} line is unclear; send `DELETE path` or `RENAME old new` alone.")
        paths = [canonical(word, self.workspace, follow=False) for word in words]
        for path in paths[:1] if command.verb == "RENAME" else paths:
            if (text := self._close(path)) is None:
                raise UnusableReply(
                    f"There is no file {path} to {command.verb.lower()}; give the path of one that exists."
                )
            self.texts[path] = None
        if command.verb == "RENAME":
            if self._close(paths[1]) is not None:
                raise UnusableReply(f"{paths[1]} exists already; DELETE it first, or choose another name.")
            self.texts[paths[1]], self.origins[paths[1]] = text, self.origins.get(paths[0], paths[0])
        return True

    def _refuse_collisions(self, new: list[str]) -> None:
        """Case does not count, since on macOS and Windows it does not."""
        if not new:
            return
        files = {path.casefold(): path for path in self.workspace.paths}
        for path in new:
            if (other := files.setdefault(path.casefold(), path)) != path:
                raise UnusableReply(f"{path} differs from {other} only in case; use that path, or another name.")
        for path in new:
            for folder in PurePosixPath(path).parents[:-1]:
                if str(folder).casefold() in files or (self.workspace.root / folder).is_file():
                    raise UnusableReply(f"{folder} is a file, so it cannot hold {path}; choose another path.")
