"""Turns one program's repair into a patch that fits other programs."""

import builtins
import re
import sys
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from cosaving.findings import Finding
from cosaving.shortcuts.imports import imports_of
from cosaving.shortcuts.lexing import KEYWORDS, Token, after_group, is_literal, is_name, lex, operand_ends
from cosaving.shortcuts.patches import ANY_STANDARD_MODULE, VARIABLE, Patch, quoted_words, wording
from cosaving.workspace.diff import LineMatcher
from cosaving.workspace.symbols import split_lines

_LONGEST_PATTERN = 24
_JAVASCRIPT_GLOBALS = (
    "Array Buffer Date JSON Map Math Number Object Set String console fs os path process require url util"
)
_GLOBALS = KEYWORDS | set(dir(builtins)) | set(_JAVASCRIPT_GLOBALS.split())


def generalise(finding: Finding, before: str, after: str) -> tuple[str, Patch] | None:
    """The signature and the patch, where the repair is small and owes nothing to the program's own names."""
    old_imports, new_imports = imports_of(before), imports_of(after)
    blamed = quoted_words(finding) or re.findall(r"\w+(?= is not )", finding.message)
    # Only an import that is itself the fault is dropped: another program may have other uses for the rest.
    is_bad_import = "import" in finding.message.lower()
    gone = [statement for statement in old_imports if is_bad_import and statement not in new_imports]
    dropped = [statement for statement in gone if set(blamed) >= set(re.findall(r"\w+", statement)[1:4:2])]
    blamed += [old_imports[statement] for statement in dropped]
    shared = {*_GLOBALS, *old_imports.values(), *new_imports.values()}
    find = put = ""
    if lines := _changed_line(finding, before, after, blamed if dropped else []):
        if not (rewrite := _rewrite(*lines, blamed, shared)):
            return None
        find, put = rewrite
    needed = {*blamed, *(token.text for token in lex(put))}
    added = [s for s, name in new_imports.items() if name in needed and (s not in old_imports or name not in blamed)]
    if not (find or added):
        return None
    patch = Patch(
        suffix=PurePosixPath(finding.path or "").suffix,
        find=find,
        put=put,
        add_imports=tuple(added),
        drop_imports=tuple(dropped),
    )
    if patch.apply(before, finding) is None:
        return None
    if not (find or dropped) and len(added) == 1 and added[0].removeprefix("import ") in sys.stdlib_module_names:
        return ANY_STANDARD_MODULE, patch.but(add_imports=(f"import {ANY_STANDARD_MODULE}",))
    words = re.findall(r"\w+", find or " ".join(dropped or added))
    culprits = [word for word in words if word in blamed and word in finding.message]
    return culprits[-1] if culprits else wording(finding), patch


def _changed_line(finding: Finding, before: str, after: str, names: list[str]) -> tuple[str, str] | None:
    """The finding's line and what it became. For a bad import, the first line that uses one of its `names`."""
    old, new = ([line.strip() for line in split_lines(code)] for code in (before, after))
    for tag, i1, i2, j1, j2 in LineMatcher(None, old, new).get_opcodes():
        for number in range(i1, i2) if tag != "equal" else ():
            line = old[number]
            is_meant = set(names) & {t.text for t in lex(line)} if names else number + 1 == finding.line
            if is_meant and not line.startswith(("import ", "from ")):
                candidates = [other for other in new[j1:j2][:50] if not other.startswith(("import ", "from "))]
                return line, max(candidates, key=lambda other: SequenceMatcher(None, line, other).ratio(), default="")
    return None


def _rewrite(old_line: str, new_line: str, blamed: list[str], shared: set[str]) -> tuple[str, str] | None:
    old, new = lex(old_line), lex(new_line)
    a, b = [token.text for token in old], [token.text for token in new]
    head = next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    most = min(len(a), len(b)) - head
    tail = next((n for n in range(most) if a[-1 - n] != b[-1 - n]), most)
    # The smallest stretch around the difference that is a whole expression and names something that programs share.
    stretches = [(h, t) for h in range(head + 1) for t in range(tail + 1) if len(a) - h - t <= _LONGEST_PATTERN]
    for h, t in sorted(stretches, key=sum, reverse=True):
        find, put = a[h : len(a) - t], b[h : len(b) - t]
        starts_well = find and put and "." not in (find[0], put[0], *a[h - 1 : h]) and find[0] not in "([,"
        if not (starts_well and _is_balanced(find) and _is_balanced(put) and len(put) <= _LONGEST_PATTERN):
            continue
        is_cut = (
            "." in (find[-1], put[-1], *(a[-t:][:1] if t else ()))
            or (t > 0 and find[-1] in ("=", ","))
            or (t > 0 and a[-t] == "=")
        )
        variables = _variables(find, put, blamed, shared)
        pattern = _with_variables(old_line, old[h : len(a) - t], variables)
        anchors = {token.text.strip("'\"") for token in lex(pattern) if not VARIABLE.fullmatch(token.text)}
        wanted = {word for word in blamed if word in (text.strip("'\"") for text in a)} - set(map(" ".join, variables))
        is_anchored = anchors & wanted if wanted else any(is_name(text) and text not in KEYWORDS for text in anchors)
        if is_anchored and not is_cut:
            replacement = _with_variables(new_line, new[h : len(b) - t], variables)
            texts = [token.text for token in lex(replacement)]
            own_names = [n for n in range(len(texts)) if _is_own_name(texts, n, shared) and texts[n] not in anchors]
            # Swapping a name that the finding does not blame, as `max` for `sum`, silences it by changing the meaning.
            swaps_blameless = not wanted and any(is_name(text) and text not in texts for text in anchors)
            return (
                None
                if own_names or swaps_blameless or texts == [t.text for t in lex(pattern)]
                else (pattern, replacement)
            )
    return None


def _is_balanced(texts: list[str]) -> bool:
    return after_group(["(", *texts, ")"], 0) == len(texts) + 2


def _is_own_name(texts: list[str], at: int, shared: set[str]) -> bool:
    is_keyword_argument = texts[at + 1 : at + 2] == ["="] and at > 0
    is_variable = VARIABLE.fullmatch(texts[at])
    is_attribute = at > 0 and texts[at - 1] == "."
    return is_name(texts[at]) and texts[at] not in shared and not (is_attribute or is_keyword_argument or is_variable)


def _variables(find: list[str], put: list[str], blamed: list[str], shared: set[str]) -> list[tuple[str, ...]]:
    """The program's own operands, which the repair carried over."""
    found: list[tuple[str, ...]] = []
    at = 0
    while at < len(find):
        is_own = is_literal(find[at]) or find[at] in "[{(" or _is_own_name(find, at, shared)
        is_receiver = find[at + 1 : at + 2] == ["."]
        operands = [tuple(find[at:end]) for end in operand_ends(find, at)] if is_own else []
        kept = [
            operand
            for operand in operands
            if not set(operand[is_receiver:]) & set(blamed)
            and any(tuple(put[n : n + len(operand)]) == operand for n in range(len(put)))
        ]
        found += [operand for operand in kept[-1:] if operand not in found]
        at += len(kept[-1]) if kept else 1
    return found


def _with_variables(line: str, tokens: list[Token], variables: list[tuple[str, ...]]) -> str:
    texts, pieces, copied, at = [token.text for token in tokens], [], tokens[0].start, 0
    while at < len(tokens):
        operands = [tuple(texts[at:end]) for end in operand_ends(texts, at)]
        operand = next((operand for operand in reversed(operands) if operand in variables), None)
        if operand:
            pieces += [line[copied : tokens[at].start], f"${variables.index(operand) + 1}"]
            copied = tokens[at + len(operand) - 1].end
        at += len(operand) if operand else 1
    return "".join(pieces) + line[copied : tokens[-1].end]
