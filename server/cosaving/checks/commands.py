"""Runs test suites that are known only by a command: the user's own, npm's, Go's, Cargo's and Maven's."""

import json
import posixpath
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cosaving.checks.failures import excuse, shorten
from cosaving.checks.sandbox import Limits, Result
from cosaving.checks.suites import SUITE, is_test, must_pass
from cosaving.checks.toolchains import maven_repository
from cosaving.checks.trial import Checked, Trial, skipped
from cosaving.findings import Finding
from cosaving.workspace.programs import installed
from cosaving.workspace.symbols import language

_OWN_COMMAND = Limits(seconds=600)
_MANIFESTS = {
    "javascript": "package.json",
    "typescript": "package.json",
    "go": "go.mod",
    "rust": "Cargo.toml",
    "java": "pom.xml",
}
_FAILED_TEST = re.compile(
    r"^\s*not ok \d+ - (.+)|^\s*[✖✕×] (?!failing tests)(.+?)(?: \(?[\d.]+ ?ms\)?)?$"  # noqa: RUF001
    r"|^\s*● (?!Console)(.+)|^\s*--- FAIL: (\S+)|^test (\S+) \.\.\. FAILED"
    r"|^\[ERROR\] (\S+).* <<< (?:FAILURE|ERROR)!$|^(?:FAILED|ERROR|FAIL:|ERROR:) (\S+)|^ {4,}\d+\) (.+)",
    re.MULTILINE,
)
_PASSED_TEST = re.compile(
    r"^\s*(?:ok \d+ - |[✔✓] |--- PASS: |test \S+ \.\.\. ok)|\b(\d+) (?:passed|passing)", re.MULTILINE
)
_CANNOT_START = re.compile(
    r"command not found|: not found|is not recognized as an internal|GOPROXY=off|missing go\.sum entry|offline mode"
    r"|--offline was specified|no matching package named|toolchain '.*' is not installed|could not choose a version"
    r"|linker `\w+` not found|No compiler is provided|JAVA_HOME|cannot find GOROOT"
)
_ASSERTED = re.compile(r"AssertionError(?!.*(Errno|EACCES))|^E +assert|assertion .*failed|^\s*Expected:", re.MULTILINE)
_TELLING = re.compile(
    r"^E  |\w*(Error|Exception)\b[\]\w \[]*: |^error(\[\w+\])?: |panicked at|^assertion"
    r"|^\s*(left|right|error|expected|actual|received): "
    r"|^\s*\S+\.(go|java|c|cpp|ts)[:(]\[?\d+|^\[ERROR\] .*(\.java|:\d+ )|^\s*assert\b",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"Picked up JAVA_TOOL|could not compile|test failed, to rerun|target failed|^\s*error: \|-|^npm (ERR|error)"
)
_PLACE = re.compile(r"""([\w./\\@-]+\.\w+)(?::\[?|\(|", line )(\d+)""")
_MOST_LINES, _MOST_SUITES = 6, 3


async def check_own_command(trial: Trial, line: str) -> Checked:
    """The user's `--test` has to pass, however it did before."""
    result = await trial.runner.shell(trial.changes, line, _OWN_COMMAND)
    if result.succeeded:
        return Checked("tests", note=f"`{line}` passes")
    if reason := _cannot_run(trial, result):
        return skipped("tests", f"`{line}` {reason}")
    return _failed(trial, line, result, _failed_tests(result))


class CommandSuites:
    """Remembers how each suite did in the starting state, which is asked only once it fails."""

    def __init__(self) -> None:
        self._before: dict[str, Result] = {}

    async def check(self, trial: Trial, folder: str, command: str) -> Checked:
        name = " ".join(command.split()[:2])
        if not installed(command.split()[0], trial.workspace.root):
            return skipped("tests", f"{command.split()[0]} is not installed")
        line = f"cd {_quoted(folder)} && {command}" if folder else command
        result = await trial.runner.shell(trial.changes, line, SUITE)
        if result.succeeded:
            return Checked("tests", note=f"`{name}` passes")
        if reason := _cannot_run(trial, result):
            return skipped("tests", f"`{name}` {reason}")
        failed = _failed_tests(result)
        if trial.is_from_nothing:
            return _failed(trial, name, result, failed)
        if line not in self._before:
            self._before[line] = await trial.runner.shell(trial.start.changes, line, SUITE)
        before = self._before[line]
        old = _failed_tests(before)
        new = [test for test in failed if test not in old or must_pass(trial.requirement, test)]
        is_worse = before.succeeded or (not failed and (old or must_pass(trial.requirement, name)))
        is_new_suite = not any(posixpath.dirname(path) == folder for path in trial.workspace.paths)
        if new or is_worse or is_new_suite or (not failed and _errors(result) - _errors(before)):
            return _failed(trial, name, result, new)
        if failed:
            return Checked("tests", note=f"{len(failed)} failed before too")
        return skipped("tests", f"`{name}` failed before the change too")


def outermost_manifests(trial: Trial) -> list[str]:
    manifests = (path for path in trial.paths if posixpath.basename(path) in _MANIFESTS.values())
    return sorted(manifests, key=lambda path: path.count("/"))[:_MOST_SUITES] or ["package.json"]


def find_suites(trial: Trial, paths: Iterable[str]) -> dict[tuple[str, str], set[str]]:
    """The folder and command of the suite around each of these files, with the files that it covers."""
    found: dict[tuple[str, str], set[str]] = {}
    for path in paths:
        manifest = _MANIFESTS.get(language(path) or "")
        folders = [path.rsplit("/", up)[0] for up in range(1, path.count("/") + 1)] + [""]
        names = [manifest] if manifest else [] if language(path) else dict.fromkeys(_MANIFESTS.values())
        suites = (
            (folder, command) for folder in folders for name in names if (command := _command(trial, folder, name))
        )
        if suite := next(suites, None):
            found.setdefault(suite, set()).add(path)
    return found


def _command(trial: Trial, folder: str, manifest: str) -> str | None:
    text = trial.read(posixpath.join(folder, manifest))
    if manifest == "package.json":
        with suppress(ValueError, KeyError, TypeError):
            return None if "no test specified" in json.loads(text or "")["scripts"]["test"] else "npm test --silent"
        tests = [] if folder else [path for path in trial.paths if is_test(path) and path.endswith("js")][:50]
        tests = [_quoted(f"./{path}") for path in tests if "node:test" in (trial.read(path) or "")]
        return f"node --test {' '.join(tests)}" if tests else None
    if text is None:
        return None
    if manifest == "pom.xml":  # Without the user's settings, Maven must not mind which mirror a download came from.
        tracking = "-Daether.enhancedLocalRepository.trackingFilename=none"
        return f"mvn test --offline --batch-mode --quiet -Dmaven.repo.local={_quoted(maven_repository())} {tracking}"
    return "go test ./..." if manifest == "go.mod" else "cargo test --no-fail-fast"


def _quoted(word: object) -> str:
    return f'"{word}"' if sys.platform == "win32" else shlex.quote(str(word))


def _cannot_run(trial: Trial, result: Result) -> str | None:
    if result.ending == "time" and not _failed_tests(result):
        return "did not finish in time"
    if _ASSERTED.search(result.output):
        return None
    lines = (line for line in result.output.splitlines() if _CANNOT_START.search(line))
    if result.ending == "unstarted" or result.status in (126, 127):
        lines = (line for line in reversed(result.output.splitlines()))
    return excuse(trial, result.output) or next((f"cannot start: {shorten(line.strip())}" for line in lines), None)


def _failed_tests(result: Result) -> list[str]:
    return list(dict.fromkeys("".join(groups).strip() for groups in _FAILED_TEST.findall(result.output)))


def _errors(result: Result) -> set[str]:
    return {re.sub(r"\d+", "", line) for line in result.output.splitlines() if _TELLING.search(line[:500])}


def _failed(trial: Trial, command: str, result: Result, tests: list[str]) -> Checked:
    output = result.output
    if tests and len(tests) < len(_failed_tests(result)):  # Skip what is said of failures that are not ours.
        name = re.escape(tests[0])
        output = (
            output[own.start() :] if (own := re.search(rf"---- {name} ", output) or re.search(name, output)) else output
        )
    lines = [line for line in output.splitlines() if line.strip() and not _NOISE.search(line)]
    telling = [line for line in lines if _TELLING.search(line[:500])][:_MOST_LINES] or lines[-_MOST_LINES:]
    detail = "\n".join(dict.fromkeys(shorten(" ".join(line.split())) for line in telling))
    known = set(trial.paths)
    places = [(Path(file).as_posix(), int(line)) for each in lines for file, line in _PLACE.findall(each[:500])]
    places = [place for place in places if place[0] in known]
    path, line = places[-1 if "Traceback (most" in output else 0] if places else (None, None)
    passed = sum(int(count or 1) for count in _PASSED_TEST.findall(result.output))
    message = shorten(f"{tests[0]} fails" if tests else trial.workspace.redact(f"`{command}` fails"))
    kind = re.search(r"\b[A-Z]\w*(?:Error|Exception)\b", detail)
    finding = Finding(
        check="tests", code=kind[0] if kind else "failed", message=message, path=path, line=line, detail=detail
    )
    share = (passed + 1) / (passed + len(tests) + 1) if tests else 0
    return Checked("tests", [finding], share, f"{len(tests)} fail" if tests else "")
