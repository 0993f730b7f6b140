"""Reads what a requirement states exactly enough to be run. Where in doubt, it is prose."""

import ast
import re
import textwrap
from dataclasses import dataclass

from cosaving.checks.certainty import enclosing
from cosaving.workspace.parsing import parse_python

_PROGRAM = re.compile(
    r"(?:\b(?:put it|save it|place it) (?:in|into|as|to)|\bwrite|\bcreate|\bpython3?|\bnode) "
    r"`?([\w/-]+\.(?:py|[cm]?js))\b(?!/)",
    re.IGNORECASE,
)
_LIBRARIES = re.compile(r"(node|next|nuxt|vue|react|express|three|chart|d3|p5|discord|web)\.(js|py)", re.IGNORECASE)
_SHOULD_RETURN = re.compile(r"`([\w.]+\([^`\n]*\))` (?:should|must) (?:return|give|equal|be) `([^`\n]+)`")
_EQUALS = re.compile(r"(?:^[-*]? ?|`|[.:] |[Ee]xample,? )([A-Za-z_]\w*\([^`\n]{0,500}\) ?== [^`\n]{1,500})(?:`|$)")
_RUNS = r"(?:(?:echo|printf) [^|`\n]+\| *)?(?:python3?|node) [^`\n]+"
_PRINTS = re.compile(
    rf"`({_RUNS})`,? (?:it )?(?:should print|must print|prints|should output|must output|outputs) `([^`\n]+)`"
    r"(?=[.,;]?(?:\s*$|\s+[A-Z`]|\s+and `(?:python|node)))",
    re.MULTILINE,
)
_PATTERN = re.compile(r"(?<![\w./-])[A-Z][A-Z_]*(?![\w.-])|<\w[\w -]*>|\[[-\w][^\],]*\]|\{\w+\}|\.\.\.|…")
_DESCRIBES_FAULT = re.compile(r"\b(currently|now|today|instead|but|wrongly|incorrectly)\b", re.IGNORECASE)
_JAVASCRIPT_ASSERTION = re.compile(r"(?:^[-* ]*|`)((?:console\.)?assert(?:\.\w+)?\([^`\n]*\));?(?:`| *$)", re.MULTILINE)
_LEADS_IN = re.compile(r"^([-*]|\d+[.)])$|(examples?|e\.g\.|tests?|pass|satisfy)[:,]?$|\w[.:]$", re.IGNORECASE)
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_OPENS_BLOCK = re.compile(r'\s*((async|def|class|for|while|with|if|elif) .*:|else:|try:|File ".*)\s*$')
_LONGEST_STATEMENT = 40
_MOST_LINES = 2000


@dataclass(frozen=True)
class Step:
    """A Python statement. It is an example if it asserts or has an output, and else sets one up."""

    source: str
    output: str | None = None

    @property
    def is_example(self) -> bool:
        return self.output is not None or bool(re.match(r"(console\.)?assert\b", self.source))


@dataclass(frozen=True)
class Command:
    line: str
    output: str


def named_programs(requirement: str) -> list[str]:
    """The files that it says to write or to run."""
    return [name for name in dict.fromkeys(_PROGRAM.findall(requirement)) if not _LIBRARIES.fullmatch(name)]


def python_steps(requirement: str) -> list[Step]:
    if not re.search(r"assert|>>>|` (should|must) |\) ?== ", requirement):
        return []
    lines, steps, at = _lines(requirement), [], 0
    while at < len(lines):
        found, at = _doctest(lines, at) if lines[at].lstrip().startswith(">>> ") else _statement(lines, at)
        steps += found
    for call, value in _SHOULD_RETURN.findall(requirement):
        if (tree := parse_python(f"assert {call} == {value}")) and _has_only_literals(tree, call):
            steps.append(Step(f"assert {call} == {value}"))
    for line in lines:
        for claim in _EQUALS.findall(line) if "assert" not in line and not _DESCRIBES_FAULT.search(line) else ():
            source = f"assert {claim.strip().removesuffix('.')}"
            if (tree := parse_python(source)) and _has_only_literals(tree, claim) and Step(source) not in steps:
                steps.append(Step(source))
    return steps if any(step.is_example for step in steps) else []


def javascript_steps(requirement: str) -> list[Step]:
    """Calls of Node's `assert` that stand on a line of their own, or in backticks."""
    found = _JAVASCRIPT_ASSERTION.findall("\n".join(_lines(requirement)))
    return [Step(each) for each in found if each.count("(") == each.count(")") > 1]


def commands(requirement: str) -> list[Command]:
    """Those of a shell transcript, and those that a sentence gives with their whole output."""
    lines, found, fenced = _lines(requirement), [], False
    for at, line in enumerate(lines):
        fenced ^= line.lstrip().startswith("```")
        if line.lstrip().startswith("$ "):
            output = _until(lines, at + 1, r"\s*(\$ |\$$|```)" if fenced else r"\s*(\$ |\$$|```|$)")
            found.append(Command(line.lstrip()[2:].strip(), textwrap.dedent("\n".join(output)).strip("\n")))
    for line in lines:
        if not _DESCRIBES_FAULT.search(line):
            found += [Command(*pair) for pair in _PRINTS.findall(line) if not _PATTERN.search(" ".join(pair))]
    # Each may build on those before it, so one that is only a pattern ends the list.
    patterns = (at for at, each in enumerate(found) if _PATTERN.search(_STRING.sub("", each.line)))
    return found[: next(patterns, len(found))]


def _lines(requirement: str) -> list[str]:
    return re.split(r"\r\n?|\n", requirement.replace("\xa0", " "))[:_MOST_LINES]


def _until(lines: list[str], start: int, end: str) -> list[str]:
    return lines[start : next((at for at in range(start, len(lines)) if re.match(end, lines[at])), len(lines))]


def _has_only_literals(tree: ast.Module, call: str) -> bool:
    return all(node.id == re.split(r"\W", call)[0] for node in ast.walk(tree) if isinstance(node, ast.Name))


def _doctest(lines: list[str], at: int) -> tuple[list[Step], int]:
    more = _until(lines, at + 1, r"(?!\s*\.\.\.( |$))")
    source = "\n".join(line.lstrip()[4:] for line in (lines[at], *more))
    output = _until(lines, at + 1 + len(more), r"\s*(>>>|```|\"\"\"|'''|$)")
    text = re.sub(r"(\"\"\"|''')\s*$", "", textwrap.dedent("\n".join(output))).replace("<BLANKLINE>", "")
    tree = parse_python(source)
    shows = tree and tree.body and isinstance(tree.body[-1], ast.Expr) and text
    return [Step(source, text if shows else None)] if tree else [], at + 1 + len(more) + len(output)


def _statement(lines: list[str], at: int) -> tuple[list[Step], int]:
    """The assertion or the set-up that starts on a line, and the number of the line after it."""
    line = lines[at]
    if quoted := re.findall(r"`(assert [^`]+)`", line):
        return [Step(each) for each in quoted if _asserts_call(each) and not _DESCRIBES_FAULT.search(line)], at + 1
    lead, word, rest = line.partition("assert ")
    first = (word + rest if word and _leads_in(lead) else line).strip()
    if not re.match(r"assert\b|(from|import) |[\w.]+(\(| = )", first) or _is_in_definition(lines, at):
        return [], at + 1
    source, depth = "", 0
    for end, more in enumerate([first, *lines[at + 1 : at + _LONGEST_STATEMENT]], at + 1):
        source += f"{more}\n"
        depth += sum(1 if mark in "([{" else -1 for mark in re.findall(r"[][(){}]", _STRING.sub("", more)))
        if depth <= 0:
            tree = parse_python(source := source.strip().removesuffix("."))
            parts = [ast.get_source_segment(source, node) or "" for node in tree.body] if tree else []
            return [Step(part) for part in parts if not part.startswith("assert") or _asserts_call(part)], end
    return [], at + 1


def _leads_in(words: str) -> bool:
    return bool(_LEADS_IN.search(words.strip()[-20:])) and not (
        words.strip()[-1:] == "." and _DESCRIBES_FAULT.search(words)
    )


def _asserts_call(source: str) -> bool:
    """Prose such as "assert it is sorted" parses too."""
    tree = parse_python(source)
    return bool(tree and any(isinstance(node, ast.Call | ast.Attribute | ast.Constant) for node in ast.walk(tree)))


def _is_in_definition(lines: list[str], at: int) -> bool:
    """Code that is quoted to be changed, or a pasted traceback, is no example."""
    return bool(_OPENS_BLOCK.match(enclosing(lines[max(at - 200, 0) : at + 1])))
