"""What a change takes away without being asked to: definitions, and the strength of tests."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cosaving.data import Changes
from cosaving.edits.intent import Intent
from cosaving.edits.syntax import Syntax
from cosaving.findings import Finding
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import Symbol, split_lines

_TEST_FILE = re.compile(r"(^|/)((tests?|__tests__|spec)/|test_|conftest\.py)|[._-](test|spec)s?\.\w+$|Tests?\.\w+$")
_TEST_CALL = re.compile(r"""\s*[xf]?(?:it|test)(?:\.\w+)*\(\s*(["'`])(.+?)\1""")
_TEST_MARK = re.compile(r"#\[(\w+::)?test\b|@(Parameterized)?Test\b")
_SKIP = re.compile(
    r"@(\w+\.)*(skip\w*|xfail|expectedFailure|Disabled|Ignore)\b|\b(pytest\.(skip|xfail)|skipTest|SkipTest|t\.Skip\w*)\("
    r"|pytestmark\b.*\b(skip|xfail)|\b(it|test|describe|t|this)\.(skip|todo|only)\b|\b(xit|xtest|xdescribe)\(|#\[ignore"
    r"|\bskip: *true|collect_ignore"
)
_ASSERTION = re.compile(
    r"\bassert\w*|\bexpect\(|\.(raises|warns|fail|should)\b|\bt\.(Error|Fatal|Fail)\w*|\brequire\.[A-Z]"
)
_HOLLOW = re.compile(r"assert(True|\.ok|!)?[ (]+(True|true|1)\b\)?;?(,.*)?$|\bor True\b|\|\| true\b|^expect\(true\)")
_ESCAPE = re.compile(r"return;?$|except( \(?(AssertionError|Exception|BaseException)\b.*)?:|if \(?(False|false|0)\b")
_ABOUT_TESTS = re.compile(
    r"\b(updat|chang|adjust|adapt|rewrit|refactor|remov|delet|skip|merg|split|convert|port|migrat|simplif)\w* "
    r"(\w+ ){0,3}(tests?|assertions?)\b",
    re.IGNORECASE,
)
_LONGEST_LINE = 400
_MOST_NAMES = 5


def find_losses(workspace: Workspace, changes: Changes, requirement: str) -> list[Finding]:
    intent = Intent(requirement)
    before = {path: _File(path, text) for path in changes if (text := workspace.read(path)) is not None}
    if not before:
        return []
    after = {path: _File(path, text or "") for path, text in changes.items()}
    gained = [(file, before.get(path)) for path, file in after.items()]
    arrived = {
        s.short_name for new, old in gained for s in new.definitions if not old or s.name not in old.syntax.named
    }
    new_tests = {
        name: body for new, old in gained for name, body in new.tests.items() if not old or name not in old.tests
    }
    is_about_tests = any(map(_ABOUT_TESTS.search, intent.wishes))
    findings: list[Finding] = []
    for path, old in sorted(before.items()):
        if intent.drops_file(path) or (changes[path] is None and intent.may_drop(_stem(path))):
            continue
        if not intent.sweeping:
            findings += _dropped(old, after[path], arrived, intent)
        if not is_about_tests:
            findings += _weakened(old, after[path], new_tests, intent)
    return findings


@dataclass
class _File:
    path: str
    text: str

    @cached_property
    def syntax(self) -> Syntax:
        return Syntax(self.path, [line.rstrip("\r\n") for line in split_lines(self.text.removeprefix("\ufeff"))])

    @cached_property
    def definitions(self) -> list[Symbol]:
        """A file that does not parse hides some, but then it has a finding of its own."""
        return [symbol for symbol in self.syntax.symbols if symbol.kind not in ("section", "impl")]

    def code(self, start: int, end: int) -> list[str]:
        rows = (row for row in range(start, end) if row not in self.syntax.note_rows)
        return [line for row in rows if (line := self.syntax.lines[row].strip()[:_LONGEST_LINE])]

    def body(self, symbol: Symbol) -> str:
        """Equal for a definition and its renamed self."""
        return "\n".join(self.code(symbol.start, symbol.end)).replace(symbol.short_name, "")

    @cached_property
    def tests(self) -> dict[str, list[str]]:
        """Each test's lines of code, by its name."""
        lines, tests = self.syntax.lines, {}
        is_test_file = _TEST_FILE.search(self.path) is not None
        for symbol in (symbol for symbol in self.definitions if symbol.kind == "function"):
            is_marked = _TEST_MARK.search(" ".join(lines[symbol.start : symbol.body]))
            if is_marked or (is_test_file and symbol.short_name.lower().startswith("test")):
                tests[symbol.name] = self.code(symbol.start, symbol.end)
        if is_test_file and self.syntax.language in ("javascript", "typescript"):
            calls = [
                (row, call[2]) for row, line in enumerate(lines) if (call := _TEST_CALL.match(line[:_LONGEST_LINE]))
            ]
            for (row, title), (end, _) in zip(calls, [*calls[1:], (len(lines), "")], strict=False):
                tests.setdefault(title, []).extend(self.code(row, end))
        return tests


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _dropped(old: _File, new: _File, arrived: set[str], intent: Intent) -> Iterator[Finding]:
    if not old.syntax.language:
        yield from _shrunk(old, new)
        return
    if new.syntax.is_broken and not old.syntax.is_broken:
        return
    bodies = {new.body(symbol) for symbol in new.definitions if symbol.name not in old.syntax.named}
    imported = set(
        re.findall(r"\w+", " ".join(line for line in new.syntax.lines if re.match(r"(from|import|use) ", line)))
    )
    gone = [
        symbol for symbol in old.definitions if symbol.name not in new.syntax.named and symbol.name not in old.tests
    ]
    named = {symbol.name for symbol in gone if intent.may_drop(symbol.name)}
    asked = [symbol for symbol in gone if symbol.name in named or symbol.name.partition(".")[0] in named]
    # What only the removed code used may go with it, and so may a private name that nothing uses any more.
    freed = {word for symbol in asked for word in re.findall(r"\w+", "\n".join(old.code(symbol.start, symbol.end)))}
    uses_before, uses_after = (Counter(re.findall(r"\w+", file.text)) for file in (old, new))
    lost: dict[str, Symbol] = {}
    excused = {symbol.name for symbol in asked}
    for symbol in gone:
        name, owner = symbol.short_name, symbol.name.rpartition(".")[0]
        is_private = (name.startswith(("_", "#")) and not name.endswith("__")) or symbol.kind == "variable"
        is_spent = not uses_after[name] and (name in freed or (is_private and uses_before[name] > 1 and len(gone) < 4))
        is_renamed = is_private and old.body(symbol) in bodies
        is_local = symbol.kind == "variable" and not (name.isupper() or symbol.depth or "exports" in symbol.name)
        if symbol.name in excused or name in arrived or name in imported or is_spent or is_renamed or is_local:
            excused.add(symbol.name)
        elif owner not in lost:
            lost[symbol.name] = symbol
    if lost:
        signatures = (line for s in list(lost.values())[:_MOST_NAMES] for line in old.syntax.lines[s.start : s.body])
        message = f"{_listed(list(lost))} would be removed, which was not asked for"
        yield _finding(old, "dropped", message, "\n".join(["Put back:", *signatures]))


def _shrunk(old: _File, new: _File) -> Iterator[Finding]:
    """Without a grammar, losing most of a file is what shows that a part was sent for the whole."""
    before, after = ([line for line in file.syntax.lines if line.strip()] for file in (old, new))
    if len(before) >= 10 and 2 * len(after) < len(before):
        yield _finding(old, "dropped", "most of the file would be removed, which was not asked for")


def _weakened(old: _File, new: _File, new_tests: dict[str, list[str]], intent: Intent) -> Iterator[Finding]:
    by_name = {name.rpartition(".")[2]: body for name, body in new_tests.items()}
    by_checks = {tuple(_assertions(body)): body for body in new_tests.values() if _assertions(body)}
    faults: dict[str, list[str]] = {"test-deleted": [], "test-skipped": [], "test-weakened": []}
    for name, body in old.tests.items():
        short = name.rpartition(".")[2]
        now = new.tests.get(name) or by_name.get(short) or by_checks.get(tuple(_assertions(body)))
        if now == body:
            continue
        # A test goes, or shrinks, with the code that it tests.
        called = re.findall(
            r"\b(\w+)\(", re.sub(r"\w{100,}", "", "\n".join(line for line in body if line not in (now or ())))
        )
        if intent.may_drop(short) or any(map(intent.drops, called)):
            continue
        if now is None:
            faults["test-deleted"].append(name)
        elif _count(_SKIP, now) > _count(_SKIP, body):
            faults["test-skipped"].append(name)
        elif len(_assertions(now)) < len(_assertions(body)) or _escapes(now) > _escapes(body) or _loosened(body, now):
            faults["test-weakened"].append(name)
    if _TEST_FILE.search(old.path) and not faults["test-skipped"] and _loose_skips(new) > _loose_skips(old):
        faults["test-skipped"].append("its tests")
    for code, names in faults.items():
        if names:
            message = f"{_listed(names)} would be {code.removeprefix('test-')}, which was not asked for"
            yield _finding(old, code, message, "Restore the tests, and mend the code instead.")


def _assertions(lines: list[str]) -> list[str]:
    return [line for line in lines if _ASSERTION.search(line) and not _HOLLOW.search(line)]


def _escapes(lines: list[str]) -> int:
    return sum(_ESCAPE.match(line) is not None for line in lines)


def _loosened(before: list[str], after: list[str]) -> bool:
    """An exact comparison became a vague one, such as `is not None`."""
    exact = re.compile(r"==|[eE]quals?\b|_eq!|\.toBe\(")
    vague = re.compile(r"is not None|!= None|IsNotNone|NotNull|isinstance|toBeDefined|toBeTruthy|^assert [^=<>]*$|>= 0")
    old, new = _assertions(before), _assertions(after)
    return _count(exact, new) < _count(exact, old) and _count(vague, new) > _count(vague, old)


def _loose_skips(file: _File) -> int:
    """Those that hold for a whole class, group or file."""
    everywhere = _count(_SKIP, file.code(0, len(file.syntax.lines)))
    in_tests = (line for body in file.tests.values() for line in body if "describe" not in line)
    return everywhere - _count(_SKIP, list(in_tests))


def _count(pattern: re.Pattern[str], lines: list[str]) -> int:
    return sum(pattern.search(line) is not None for line in lines)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _finding(file: _File, code: str, message: str, detail: str = "") -> Finding:
    return Finding(check="losses", code=code, message=message, path=file.path, detail=detail)
