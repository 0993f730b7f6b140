"""Reads the three patch forms, which all come down to hunks: SEARCH/REPLACE, unified diffs and `@@ Symbol`."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from cosaving.edits.fences import COMMAND, DIVIDER, REPLACE, SEARCH, starts_diff
from cosaving.edits.lines import trimmed
from cosaving.edits.names import LONGEST_LABEL, PROGRAMS, file_alone, kind_of_file, path_alone
from cosaving.edits.refusal import UnusableReply
from cosaving.workspace.diff import LineMatcher

PATCH_FORM = (
    "Per file: its path, then one fenced block of hunks. A hunk is a line `@@ Class.name`, then that whole definition, "
    "new or changed, or just -/+ lines with minimal context (bare `@@`: anywhere in the file). New files go whole. "
    "For more code, reply only `SHOW name name`."
)

_NUMBERS = re.compile(r"-(\d{1,9})(?:,\d+)? \+\d+(?:,\d+)?|-\w+,\w+ \+\w+,\w+|\.\.\.")
_KEYWORDS = re.compile(
    r"(?:(?:export|default|public|private|protected|static|async|pub|def|class|function|func|fn|const|let|var|type"
    r"|struct|enum|interface|trait|new|add|replace|after|in)\s+)*"
)
_GIT_HEADER = re.compile(r"index \w+\.\.|(old|new|new file|deleted file) mode |(dis)?similarity index |\\ No newline")


class Step(NamedTuple):
    sign: str
    """A space for context, `-` or `+`."""
    text: str


@dataclass
class Hunk:
    lines: list[str] = field(default_factory=list)
    """As written below `@@`."""
    target: str = ""
    """The symbol that it names."""
    number: int | None = None
    """The line at which a unified diff says it starts."""
    searched: list[Step] | None = None
    """The steps of a SEARCH/REPLACE block, which has no `lines`."""

    @property
    def steps(self) -> list[Step]:
        if self.searched is not None:
            return self.searched
        # Models often leave out the space before context.
        spaced = all(line[0] in "+- " for line in self.lines if line.strip() not in ("", "..."))
        return [Step(line[0], line[1:]) if line[:1] in ("+", "-") else Step(" ", line[spaced:]) for line in self.lines]

    @property
    def signed_rows(self) -> set[int]:
        return {row for row, line in enumerate(self.lines) if line[:1] in ("+", "-")}


@dataclass
class Patch:
    path: str | None = None
    """None where the block leaves it to the line above."""
    hunks: list[Hunk] = field(default_factory=list)


class Command(NamedTuple):
    verb: str
    words: tuple[str, ...]


def read_command(line: str) -> Command | None:
    found = COMMAND.fullmatch(line) if len(line) <= LONGEST_LABEL else None
    if not found:
        return None
    rest = found[2].strip("`*. ") if found[1] == "SHOW" and found[2][0] != "." else found[2]
    pattern = r"[^,]+" if rest.startswith(("impl ", "lines ")) else r"`[^`]+`|\"[^\"]+\"|[^\s,]+"
    words = (word.strip("`\"'* ").removesuffix("()") for word in re.findall(pattern, rest))
    return Command(found[1], tuple(word for word in words if word not in ("", "to", "and", "->", "=>", "→")))


def read_patches(lines: list[str], kind: str) -> list[Patch | Command] | None:
    """None if the block is no patch. Markers are plain text in a document, and in what may be a string."""
    for row, line in enumerate(lines):
        if SEARCH.fullmatch(line):
            return list(_search_blocks(lines))
        if _is_header(line) or starts_diff(lines, row):
            return _diffs(lines)
        is_lead = not line.strip() or read_command(line) or (row < 4 and file_alone(line))
        is_code = kind in PROGRAMS and not re.search(r"\"\"\"|'''|`|r#|/\*|<<", line)
        if not is_lead and not is_code and kind != "diff":
            return None
    if kind != "diff":
        return None
    named = bool(lines and lines[0][:1] not in "+- " and file_alone(lines[0]))
    return _diffs([*lines[:named], "@@", *lines[named:]])


def _is_header(line: str) -> bool:
    return re.match(r"@@(?!@|\w+ *=)", line) is not None and len(line) <= LONGEST_LABEL


def _search_blocks(lines: list[str]) -> list[Patch]:
    patches = [Patch()]
    body: list[str] | None = None
    for line in lines:
        if SEARCH.fullmatch(line):
            if body is not None:
                break
            body = []
        elif body is None:
            if path := path_alone(line):
                patches.append(Patch(path))
            elif REPLACE.fullmatch(line):
                raise UnusableReply("A REPLACE marker has no SEARCH before it; send each block whole.")
        elif REPLACE.fullmatch(line):
            patches[-1].hunks.append(_search_hunk(body))
            body = None
        else:
            body.append(line)
    if body is not None:
        raise UnusableReply("A SEARCH block is never closed; end each one with `>>>>>>> REPLACE`.")
    return [patch for patch in patches if patch.hunks]


def _search_hunk(body: list[str]) -> Hunk:
    dividers = [row for row, line in enumerate(body) if DIVIDER.fullmatch(line)]
    if len(dividers) > 1:  # The others may underline headings.
        dividers = [row for row in dividers if body[row].strip() == "======="]
    if len(dividers) != 1:
        raise UnusableReply("A SEARCH block needs exactly one `=======` line; send it again, or use -/+ lines.")
    old, new = body[: dividers[0]], body[dividers[0] + 1 :]
    steps = []
    for tag, i1, i2, j1, j2 in LineMatcher(None, old, new).get_opcodes():
        steps += [Step(" " if tag == "equal" else "-", line) for line in old[i1:i2]]
        steps += [Step("+", line) for line in new[j1:j2] if tag != "equal"]
    return Hunk(searched=steps)


def _diffs(lines: list[str]) -> list[Patch | Command]:
    patch, hunk = Patch(), None
    parts: list[Patch | Command] = [patch]
    rows = iter(range(len(lines)))

    def begin(path: str | None, *commands: Command) -> Patch:
        new = Patch(path)
        parts.extend([*(command for command in commands if command not in parts[-3:]), new])
        return new

    path: str | None
    for row in rows:
        line, following = lines[row], next((line for line in lines[row + 1 : row + 3] if line), "")
        if line.startswith("diff --git "):
            path = _diff_path("b/" + line.rpartition(" b/")[2])
            patch, hunk = begin(path), None
            if following.startswith("deleted file"):
                patch = begin(None, Command("DELETE", (path,)))
        elif starts_diff(lines, row):
            old, new = _diff_path(line[4:]), _diff_path(lines[next(rows)][4:])
            patch, hunk = begin(new), None
            if new == "/dev/null":
                begin(None, Command("DELETE", (old,)))
        elif hunk is None and line.startswith("rename from ") and following.startswith("rename to "):
            patch = begin(following[10:], Command("RENAME", (line[12:], lines[next(rows)][10:])))
        elif _is_header(line):
            path, hunk = _header(line)
            patch = begin(path) if path else patch
            patch.hunks.append(hunk)
        elif line[:1].isupper() and (command := read_command(line)) and kind_of_file("".join(command.words[:1])):
            patch, hunk = begin(patch.path, command), None
        elif (
            (_is_header(following) or following.startswith(("--- ", "diff --git ")))
            and line[:1] not in " +-"
            and (path := file_alone(line) if hunk else path_alone(line))
        ):
            patch, hunk = begin(path), None
        elif not _GIT_HEADER.match(line) and (hunk or line.strip()):
            if hunk is None:
                patch.hunks.append(hunk := Hunk())
            hunk.lines.append(line)
    for part in parts:
        if isinstance(part, Patch):
            for each in part.hunks:
                each.lines = trimmed(each.lines)
            part.hunks = _without_empty(part.hunks)
    return [part for part in parts if isinstance(part, Command) or (part.hunks and part.path != "/dev/null")]


def _without_empty(hunks: list[Hunk]) -> list[Hunk]:
    """`@@ Job` directly above `@@ run` only narrows it down, and a last bare `@@` only closes the hunk before."""
    for hunk, following in zip(hunks, [*hunks[1:], None], strict=False):
        if hunk.lines or not hunk.target:
            continue
        if following is None or not following.target:
            raise UnusableReply(f"The hunk for {hunk.target} is empty; to remove it, put `DELETE` below its `@@` line.")
        if "." not in following.target:
            following.target = f"{hunk.target}.{following.target}"[-LONGEST_LABEL:]
    return [hunk for hunk in hunks if hunk.lines]


def _diff_path(text: str) -> str:
    return re.sub(r"^[ab]/", "", text.partition("\t")[0].strip().strip('"'))


def _header(line: str) -> tuple[str | None, Hunk]:
    """The hunk that a `@@` line opens, and its file if it names one."""
    text = line[2:].strip()
    if numbers := _NUMBERS.match(text):
        return None, Hunk(number=int(numbers[1] or 0) if numbers[0] != "..." else None)
    text, path = text.strip("@` "), None
    first = re.split(r"[\s:]", text, maxsplit=1)[0]
    if kind_of_file(first) and ("/" in first or kind_of_file(first) in ("py", "js", "ts", "rs", "java", "md")):
        path, text = first, text[len(first) :].lstrip(": ")
    removal = re.fullmatch(r"(?:-|DELETE |REMOVE )\s*(\S+)|(\S+) \(?(?:DELETE|REMOVE)D?\)?", text, re.IGNORECASE)
    if removal:
        text = removal[1] or removal[2]
    keywords = _KEYWORDS.match(text)
    text = re.sub(r"^\((?:\w+ )?\*?(\w+)\)[ .]", r"\1.", text[keywords.end() if keywords else 0 :])
    target = re.split(r"[({=<]", text.replace("::", ".").replace(".prototype.", "."), maxsplit=1)[0]
    return path, Hunk(["DELETE"] if removal else [], target.strip("+:`# "))
