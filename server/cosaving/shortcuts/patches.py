"""A repair that can be replayed on other code: a pattern of tokens, what replaces it, and the imports that it needs."""

import re
import sys

from cosaving.data import Data
from cosaving.findings import Finding
from cosaving.shortcuts.imports import change_imports, imports_of
from cosaving.shortcuts.lexing import lex, operand_ends
from cosaving.workspace.symbols import split_lines

VARIABLE = re.compile(r"\$\d+")
ANY_STANDARD_MODULE = "$module"
_LONGEST_LINE = 500


class Patch(Data):
    suffix: str
    find: str = ""
    """Code in which `$1`, `$2`... stand for any operand."""
    put: str = ""
    add_imports: tuple[str, ...] = ()
    drop_imports: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = [f"write `{self.put}`, not `{self.find}`"] if self.find else []
        parts += [f"add `{statement}`" for statement in self.add_imports]
        return "; ".join(parts + [f"drop `{statement}`" for statement in self.drop_imports])

    def apply(self, code: str, finding: Finding) -> str | None:
        """The mended code, or None where the patch does not fit the finding."""
        if not (finding.path or "").endswith(self.suffix):
            return None
        if self.drop_imports and not imports_of(code).keys() >= set(self.drop_imports):
            return None
        mended = self._rewrite(code, finding) if self.find else code
        if self.find and mended == code:
            return None
        modules = [word for word in quoted_words(finding) if word in sys.stdlib_module_names and f"{word}." in code]
        if ANY_STANDARD_MODULE in "".join(self.add_imports) and not modules:
            return None
        add = [statement.replace(ANY_STANDARD_MODULE, "".join(modules[:1])) for statement in self.add_imports]
        mended = change_imports(mended, add, self.drop_imports)
        return None if mended == code else mended

    def _rewrite(self, code: str, finding: Finding) -> str:
        pattern, lines = [token.text for token in lex(self.find)], split_lines(code)
        if not pattern:
            return code
        # What is wrong of one value may be right of another, so only a dropped import reaches past the finding's line.
        numbers = range(len(lines)) if self.drop_imports else [(finding.line or 0) - 1]
        for number in numbers:
            if 0 <= number < len(lines) and len(lines[number]) <= _LONGEST_LINE:
                is_import = lines[number].lstrip().startswith(("import ", "from ")) and self.suffix == ".py"
                lines[number] = lines[number] if is_import else _substitute(lines[number], pattern, self.put)
        return "".join(lines)


def quoted_words(finding: Finding) -> list[str]:
    return [word for quoted in re.findall(r"[`'\"]([\w.]+)[`'\"]", claim(finding)) for word in quoted.split(".")]


def wording(finding: Finding) -> str:
    """The finding without the names and numbers of one program."""
    return re.sub(r"\d+", "0", re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "_", claim(finding)))[:200]


def signatures(finding: Finding) -> list[str]:
    """What the shortcuts for this finding may be filed under: a name that it blames, or its wording."""
    names_module = any(word in sys.stdlib_module_names for word in quoted_words(finding))
    return [*re.findall(r"[^\W\d]\w*", claim(finding)), wording(finding), *[ANY_STANDARD_MODULE] * names_module]


def claim(finding: Finding) -> str:
    """The message without what varies between machines and versions: a module's file, or a guess at what was meant."""
    return re.sub(r" \((/|[A-Z]:\\|unknown location).*|\.? Did you .*", "", finding.message[:400])


def _substitute(line: str, pattern: list[str], put: str) -> str:
    tokens = lex(line)
    texts, pieces, copied, at = [token.text for token in tokens], [], 0, 0
    while at < len(tokens):
        is_attribute = at > 0 and texts[at - 1] == "."
        if is_attribute or not (found := _match(pattern, texts, at, {})):
            at += 1
            continue
        end, spans = found
        bound = {name: line[tokens[first].start : tokens[last - 1].end] for name, (first, last) in spans.items()}
        pieces += [line[copied : tokens[at].start], VARIABLE.sub(lambda name: bound.get(name[0], name[0]), put)]  # noqa: B023
        copied, at = tokens[end - 1].end, end
    return "".join(pieces) + line[copied:]


_Spans = dict[str, tuple[int, int]]


def _match(pattern: list[str], texts: list[str], at: int, spans: _Spans) -> tuple[int, _Spans] | None:
    if not pattern:
        return at, spans
    wanted, *rest = pattern
    if not VARIABLE.fullmatch(wanted):
        is_same = at < len(texts) and texts[at].replace("'", '"') == wanted.replace("'", '"')
        return _match(rest, texts, at + 1, spans) if is_same else None
    for end in reversed(operand_ends(texts, at)):
        is_consistent = wanted not in spans or texts[slice(*spans[wanted])] == texts[at:end]
        if is_consistent and (found := _match(rest, texts, end, {**spans, wanted: (at, end)})):
            return found
    return None
