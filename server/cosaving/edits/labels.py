"""Works out which file each block is for, and which blocks are only examples, output or commands."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from cosaving.data import Changes
from cosaving.edits.fences import Block
from cosaving.edits.hunks import Patch
from cosaving.edits.lines import filled, first_filled, key, keys, last_filled, lines_of, trimmed, words_in
from cosaving.edits.names import (
    LONGEST_LABEL,
    PROGRAMS,
    file_alone,
    kind_of_file,
    looks_like_path,
    paths_in,
    undecorated,
)
from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.edits.syntax import Syntax
from cosaving.secrets import is_secret_file
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import symbols

_SESSION = re.compile(r"\s*(\$ |>>> |Traceback |(pip3?|python3?|npm|npx|node|cargo|go|cd|pytest|sudo) +[\w./-])")
_SHOWS = re.compile(
    r"\b(examples?|samples?|outputs?|usage|looks? like|prints?|results?|run|running|will|would)\b", re.I
)
_GIVES = re.compile(r"\b(creat\w+|save|add|updated?|contents?|named?|here(.s| is)|put|write)\b", re.I)
_OLD_CODE = re.compile(r"\W*(before|(the )?(original|old|current|buggy)( code| version)?( is| was)?)\W*", re.I)
_PYTHON = re.compile(r"(def \w+\(|class \w+.*:|import \w[\w., ]*$|from [\w.]+ import |print\(.*\)$)")
_ORDERS = re.compile(r"\b(?:(?:put|save) (?:it|this|the code) (?:in|as|to)|write|create) `?(\w+\.\w+)", re.I)
_MOST_CANDIDATES = 30


@dataclass(frozen=True)
class Text:
    """A block that is no patch."""

    lines: list[str]
    kind: str
    path: str | None = None
    is_guess: bool = True
    """No label of its own names the file."""
    is_open: bool = False
    """The reply ends before a fence closes it."""

    @cached_property
    def defines(self) -> set[str]:
        path = self.path if self.path and kind_of_file(self.path) else f"_.{self.kind}"
        syntax = Syntax(path, self.lines)
        return {s.name for s in syntax.symbols if not s.depth and s.kind != "variable"} if syntax.language else set()

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.lines)


class Labels:
    def __init__(self, workspace: Workspace, base: Changes, requirement: str, seen: str, reply: str) -> None:
        self.workspace, self.base = workspace, base
        self.requirement, self.seen, self.reply = requirement, seen, reply
        self._defined_in = cache(self._find_names)

    @cached_property
    def existing(self) -> set[str]:
        return {path for path in (*self.workspace.paths, *self.base) if self.base.get(path, "") is not None}

    @cached_property
    def shown(self) -> list[str]:
        """The files whose path the model was told."""
        words = {word.rstrip(".") for word in re.findall(r"[\w./@+-]+", self.seen)}
        return sorted(self.existing & words)

    @cached_property
    def required(self) -> list[str]:
        return [path for path in paths_in(self.requirement) if not is_secret_file(path)]

    def label(self, block: Block) -> str | None:
        """The path on the fence, or alone on the line above it."""
        on_fence = [word for word in re.split(r"""[\s:="'{}]+""", block.info) if looks_like_path(word)]
        above = filled(block.prose)[-2:]
        if len(above) == 2 and re.fullmatch(r"\W*(code|language|python)?\W*", above[1][:LONGEST_LABEL], re.I):
            above.pop()
        for name in [*on_fence[-1:], *map(undecorated, above[-1:])]:
            is_symbol = not kind_of_file(name) and block.kind in PROGRAMS and re.fullmatch(r"\w+(\.\w+)+", name)
            if (looks_like_path(name) and not is_symbol) or (name and name in self.existing):
                return name
        return None

    def mentioned(self, block: Block, kind: str) -> str | None:
        """The one file of the right kind that the prose just above names."""
        for line in (line[-2 * LONGEST_LABEL :] for line in reversed(filled(block.prose)[-3:])):
            names = [name for name in paths_in(line) if not is_secret_file(name) and _fits(name, kind)]
            if names:
                is_given = kind in PROGRAMS or (_GIVES.search(line) and not _SHOWS.search(line))
                return _only(names) if is_given else None
        return None

    def text(self, block: Block, path: str | None) -> Text | None:
        """`path` is its label. None for a block that is surely no file."""
        lines, kind = block.lines, block.kind
        first = first_filled(lines)
        inside = file_alone(first)
        is_content = inside == first.strip() and kind not in PROGRAMS and len(trimmed(lines)) == 1
        if inside and not is_content and (inside == path or (not path and _fits(inside, kind))):
            is_kept = inside != first.strip() and (kind_of_file(inside) == "md" or self._starts_with(inside, first))
            lines, path = lines if is_kept else trimmed(lines[lines.index(first) + 1 :]), inside
            first = next(iter(lines), "")
        is_session = bool(_SESSION.match(first[:LONGEST_LABEL])) and "=" not in first
        if path:
            is_command = (kind == "sh" or is_session) and kind_of_file(path) in PROGRAMS
            return None if is_command else Text(lines, kind_of_file(path) or kind, path, is_guess=False)
        if not kind and not is_session and any(_PYTHON.match(line[:LONGEST_LABEL]) for line in lines):
            kind = "py"
        if not first or (is_session and kind != "sh") or _OLD_CODE.fullmatch(last_filled(block.prose)[:LONGEST_LABEL]):
            return None
        return Text(lines, kind, self.mentioned(block, kind))

    def _starts_with(self, path: str, line: str) -> bool:
        """A file that really starts with a comment giving its name keeps it."""
        return path in self.existing and key(self._read(path)[:LONGEST_LABEL].partition("\n")[0]) == key(line)

    def _read(self, path: str) -> str:
        return self.workspace.read(path, self.base) or ""

    def settle(self, texts: list[Text], labelled: list[Text | Patch]) -> list[Text]:
        """Of blocks without a label, those that are files or parts of one."""
        taken = {edit.path for edit in labelled if edit.path}
        has_program = any(text.kind in PROGRAMS for text in texts) or bool(taken)
        # An example makes up the name of the module that it imports, but a program means it.
        has_importer = bool(taken) or any(text.path or (text.defines and "from" in text.words) for text in texts)
        rivals: dict[str, list[Text]] = {}
        additions = []
        for text in texts:
            path = text.path or (has_importer and self._imported_as(text))
            path = path or self._infer(text, taken, has_program, len(texts))
            if path and path not in taken:
                rivals.setdefault(path, []).extend([] if _uses(text, path) else [replace(text, path=path)])
            elif path := self._continued(text, labelled):
                additions.append(replace(text, path=path))
        return additions + [text for path, group in rivals.items() if group for text in self._best(group, path)]

    def corrected(self, text: Text) -> Text:
        """The only file of a new program takes the name that the requirement orders, not one that the model made up."""
        ordered = _of_kind(_ORDERS.findall(self.requirement), text.kind)
        names = {*ordered, *_of_kind(self.required, text.kind)}
        is_made_up = text.kind in PROGRAMS and re.fullmatch(r"(path/to/)?\w+\.\w+", text.path or "")
        if not is_made_up or not ordered or len(names) > 1 or self.workspace.paths or text.path in self.base:
            return text
        return replace(text, path=names.pop())

    def _continued(self, text: Text, labelled: list[Text | Patch]) -> str | None:
        """The file that a block adds to: it has these definitions, or its own block calls for them."""
        blocks = [edit for edit in labelled if isinstance(edit, Text)]
        if not text.defines or any(text.defines & block.defines for block in blocks):
            return None
        paths = {block.path for block in blocks if text.defines & block.words}
        paths |= {edit.path for edit in labelled if text.defines & self._defined_in(edit.path or "")}
        return _only([path for path in _of_kind(filter(None, paths), text.kind) if not _uses(text, path)])

    def _imported_as(self, text: Text) -> str | None:
        if text.kind != "py" or _of_kind(self.required, "py"):
            return None
        module = _only({self._imports[name] for name in text.defines if name in self._imports})
        if not module or re.search("your|my_?module", module) or module.partition(".")[0] in sys.stdlib_module_names:
            return None
        return f"{module.replace('.', '/')}.py"

    @cached_property
    def _imports(self) -> dict[str, str]:
        found = re.findall(r"^from (\w[\w.]*) import ([\w, ]+)", self.reply, re.MULTILINE)
        return {name: module for module, names in found for name in re.findall(r"\w+", names)}

    def _infer(self, text: Text, taken: set[str], has_program: bool, count: int) -> str | None:
        if text.kind not in PROGRAMS:
            if has_program or (count > 1 and text.kind in ("", "txt")):
                return None
            wanted = [path for path in self.required if _fits(path, text.kind)]
            if not text.kind:
                wanted = [path for path in wanted if kind_of_file(path) in PROGRAMS] or wanted
            path = _only(list(map(self._full, wanted)))
            return "README.md" if path == "README" else path
        if _of_kind(taken, text.kind):
            return None
        wanted = list(map(self._full, _of_kind(self.required, text.kind)))
        if len(wanted) == 1:
            return wanted[0]
        shown, present = _of_kind(self.shown, text.kind), _of_kind(self.existing, text.kind)
        homes = [path for path in shown if len(shown) <= _MOST_CANDIDATES and text.defines & self._defined_in(path)]
        if path := _only(homes) or _only([p for p in wanted if p not in self.existing] if wanted else present):
            return path
        if wanted or present:
            if taken or (count > 1 and not text.defines):
                return None
            raise UnusableReply(
                f"No file is named for {quoted(first_filled(text.lines))}; put its path above the block."
            )
        if text.kind == "java" and len(text.defines) == 1:
            return f"{min(text.defines)}.java"
        return _only(_of_kind(self._linked, text.kind)) or (None if taken else PROGRAMS[text.kind])

    @cached_property
    def _linked(self) -> list[str]:
        """The scripts and styles that a page in the reply loads."""
        return list(dict.fromkeys(re.findall(r"""(?:src|href)=["']([\w./-]+)["']""", self.reply)))

    def _full(self, name: str) -> str:
        """A requirement often gives a file's name without its folder."""
        same = [path for path in self.existing if path.endswith(f"/{name}")] if name not in self.existing else []
        return _only(same) or name

    def _find_names(self, path: str) -> set[str]:
        found = symbols(path, self._read(path)) if path in self.shown[:_MOST_CANDIDATES] else []
        return {name for symbol in found for name in (symbol.name, symbol.short_name)}

    def _best(self, group: list[Text], path: str) -> list[Text]:
        """Models show a draft and then mend it, build a program in steps, and add examples of its use."""
        wanted = set(re.findall(r"(\w+)[(`]", re.sub(r"\w{100,}", "", self.requirement)))

        def merit(text: Text) -> tuple[int, int, int]:
            real = {name for name in text.defines if not name.lower().startswith("test")}
            return len(real & wanted), len(real), 0 if real else len(text.lines)

        best = max(reversed(group), key=merit)
        defined, parts = set(best.defines), []
        for text in reversed(group):
            is_head = not text.defines and all(re.match(r"(import|from) |\s*$", line) for line in text.lines)
            is_part = text.defines and defined.isdisjoint(text.defines) and merit(text)[1]
            if text is not best and (is_head or (is_part and (path in self.existing or text.defines & best.words))):
                defined |= text.defines
                parts.append(text)
        if path in self.existing:
            return [text for text in group if text is best or any(text is part for part in parts)]
        present = set(best.lines)
        parts = [part for part in reversed(parts) if part.defines or not present.issuperset(part.lines)]
        return [replace(best, lines=[line for part in parts for line in (*part.lines, "")] + best.lines)]

    def of_patch(self, patch: Patch) -> str:
        """The only file that a patch without a path can be for."""
        candidates = self.shown if len(self.existing) > 1 else list(self.existing)
        targets = {hunk.target for hunk in patch.hunks if hunk.target}
        targets |= {part for target in targets for part in target.split(".")}
        old = {key(step.text) for hunk in patch.hunks for step in hunk.steps if step.sign == "-"} - {""}
        context = {key(step.text) for hunk in patch.hunks for step in hunk.steps if step.sign == " "}
        old = old or (set() if targets else context - {"", "..."})
        if len(candidates) > 1:
            candidates = [
                path
                for path in candidates[:_MOST_CANDIDATES]
                if (old or targets)
                and (not targets or targets & self._defined_in(path))
                and old <= set(keys(lines_of(self._read(path))))
            ]
        if len(candidates := candidates or [self._full(path) for path in self.required]) != 1:
            raise UnusableReply("No file is named for a patch; put the path on the line above its block.")
        return candidates[0]


def _fits(path: str, kind: str) -> bool:
    own = "md" if path == "README" else kind_of_file(path)
    if kind in ("", "txt"):
        return not kind or own not in PROGRAMS
    return own == kind or (not own and posixpath.basename(path).lower().startswith(kind[:4]))


def _of_kind(paths: Iterable[str], kind: str) -> list[str]:
    return [path for path in paths if kind_of_file(path) == kind]


def _only(paths: Collection[str]) -> str | None:
    return next(iter(paths)) if len(paths) == 1 else None


def _uses(text: Text, path: str) -> bool:
    """A block that imports a file is an example of its use, not the file."""
    stem = re.escape(posixpath.splitext(posixpath.basename(path))[0])
    imports = re.compile(rf"""\s*(from {stem} import|import {stem}\s*$|.*(require\(|from )["']\./{stem}\b)""")
    return any(imports.match(line[:LONGEST_LABEL]) for line in text.lines)
