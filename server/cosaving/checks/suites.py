"""Runs the project's Python tests, the nearest first, and single test files that a model wrote."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from cosaving.checks.failures import CUT_SHORT, Failure, as_finding, excuse, excuse_failure, read_failure, shorten
from cosaving.checks.runner import Record
from cosaving.checks.sandbox import Limits, Result
from cosaving.checks.toolchains import PROBES
from cosaving.checks.trial import Checked, Trial, skipped
from cosaving.findings import Finding

SUITE = Limits(seconds=120)
MOST_FINDINGS = 3
_TEST_SECONDS = 20
_WRITTEN_TEST_SECONDS = 5
_MOST_NEAR = 8
_SET_ASIDE = ("-o addopts= -o filterwarnings=", "-o addopts= -o filterwarnings= --noconftest")
"""Settings often name a plugin that is not installed, or a hook that pytest has dropped. Most tests need neither."""
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_TEST = re.compile(rf"{_PYTHON_TEST.pattern}|(^|/)(tests?|__tests__)/|(^|[./_-])(test|spec)\.[cm]?[jt]sx?$")
_ASKS_FOR_GREEN = re.compile(
    r"\b(fix|repair|mend)\w* (the |all |these |my |our )*(failing |broken |red )?(unit )?tests?\b"
    r"|\b(make|get) (the |all |these |my |our )*(failing |broken )?(unit )?tests? (suite )?(to )?(pass|green)"
    r"|\btests? (is |are )?(failing|fails?|broken)\b[^.]*[.,;:] *(please )?fix",
    re.IGNORECASE,
)
_NAMES_FAILING = re.compile(
    r"\b(fix|failing) \W?[\w/.:]*\btest_\w|\btest_[\w.:]+\W? (is failing|fails|(to )?pass)\b", re.IGNORECASE
)

Results = dict[str, Failure | None]
"""Each test's failure, or None where it passed. A file that could not be loaded stands under its path."""


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_about_failing_tests(requirement: str) -> bool:
    return bool(_ASKS_FOR_GREEN.search(requirement) or _NAMES_FAILING.search(requirement))


def asks_only_for_green(requirement: str) -> bool:
    return bool(_ASKS_FOR_GREEN.fullmatch(re.sub(r"(?i)^please,? |,? please|[.!]+$", "", requirement)))


def must_pass(requirement: str, test: str) -> bool:
    """Whether the requirement asks for this test to pass, even though it failed before."""
    file, _, name = test.partition("::")
    name = name.rpartition("::")[2].partition("[")[0] or file
    is_named = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", requirement) and len(name) > 5
    names_any = re.search(r"\btest_\w+\b(?!\.py)", requirement)
    to_mend = re.search(rf"(?i)\b(fix|make|pass|fail)[^\n]{{0,40}}{re.escape(PurePosixPath(file).name)}", requirement)
    return bool(is_named or (not names_any and (to_mend or _ASKS_FOR_GREEN.search(requirement))))


class PythonSuite:
    """Remembers how tests did in the starting state, which is asked only of those that fail now."""

    def __init__(self) -> None:
        self._failed_before: dict[str, bool] = {}

    async def check(self, trial: Trial) -> Checked | None:
        files = [path for path in trial.paths if _PYTHON_TEST.search(path)]
        if not files:
            return None
        near = _nearest(trial, files)
        batches: list[tuple[list[str], list[str] | None]] = [(near, None)] if near else []
        batches += [([path for path in files if path not in near], near)] if len(near) < len(files) else []
        passed, excuses, old = 0, [], 0
        for batch, done in batches:
            results, trouble = await _run_suite(trial, batch, done)
            passed += sum(failure is None for failure in results.values())
            failed = {name: failure for name, failure in results.items() if failure}
            reasons = {name: reason for name, failure in failed.items() if (reason := excuse_failure(trial, failure))}
            new = await self._new(trial, [name for name in failed if name not in reasons])
            if new:
                findings = [as_finding(trial, "tests", failed[name], name.rpartition("::")[2]) for name in new[:50]]
                distinct = {(each.path, each.line): each for each in reversed(findings)}
                share = (passed / (passed + len(new)) + (done is not None)) / 2
                return Checked("tests", [*distinct.values()][::-1][:MOST_FINDINGS], share, f"{len(new)} fail")
            excuses += [*reasons.values(), *([trouble] if trouble else [])]
            old += len(failed) - len(reasons)
            why = excuses[0] if excuses else "they failed before too"
            if done is None and not passed and (failed or trouble):
                return skipped("tests", f"the nearest could not be run: {why}")
        if not passed:
            return skipped("tests", f"could not be run: {why}") if excuses or old else None
        notes = [f"{passed} pass", old and f"{old} failed before too", excuses and f"some were not run: {excuses[0]}"]
        return Checked("tests", note="; ".join(note for note in notes if isinstance(note, str)))

    async def _new(self, trial: Trial, failed: list[str]) -> list[str]:
        start = trial.start
        unknown = [
            name for name in failed if name not in self._failed_before and not must_pass(trial.requirement, name)
        ]
        files = [file for file in _files_of(unknown) if start.read(file) is not None]
        if files:
            before, trouble = await _run_suite(start, files, None, set(unknown))
            self._failed_before |= {name: bool(before.get(name, trouble)) for name in unknown}
        new = [name for name in failed if not self._failed_before.get(name)]
        if new and all(name in self._failed_before for name in new):
            # Before, they were run by themselves. Failing only among the others, or at times, proves nothing.
            again, _ = await _run_suite(trial, _files_of(new), None, set(new))
            return [name for name in new if again.get(name, True)]
        return new


def _files_of(tests: list[str]) -> list[str]:
    return list(dict.fromkeys(name.partition("::")[0] for name in tests))


def _nearest(trial: Trial, files: list[str]) -> list[str]:
    """Changed or named tests, then those named after a changed module, then those that mention one."""
    changed = (PurePosixPath(path) for path in trial.changes if path.endswith(".py") and not is_test(path))
    stems = {(path.parent.name if path.stem == "__init__" else path.stem).strip("_") for path in changed} - {""}
    mention = re.compile(rf"^\s*(?:from|import) .*\b(?:{'|'.join(map(re.escape, stems))})\b", re.MULTILINE)
    near = [path for path in files if path in trial.changes or PurePosixPath(path).name in trial.requirement]
    near += [path for path in files if re.sub(r"^test_|_test$", "", PurePosixPath(path).stem) in stems]
    if len(files) <= _MOST_NEAR:  # Starting pytest twice would cost more than it saves.
        near += files
    elif stems and not near:
        near += [path for path in files if mention.search(trial.workspace.peek(path))][:_MOST_NEAR]
    return list(dict.fromkeys(near))


async def _run_suite(
    trial: Trial, files: list[str], done: list[str] | None, only: set[str] | None = None
) -> tuple[Results, str]:
    for options in ("", *_SET_ASIDE):
        call = ["suite", files, only, _TEST_SECONDS, done, options.split()]
        result, records = await trial.runner.python_probe(trial.changes, call, SUITE)
        if records or result.ending != "exit" or _start_error(result):
            break
    return _read_run(trial, result, records)


def _read_run(trial: Trial, result: Result, records: list[Record]) -> tuple[Results, str]:
    """Also says why the run did not get to its end, if it did not."""
    results = _results(trial, records)
    if records and records[-1]["event"] == "started" and result.ending in ("memory", "output", "exit"):
        results[records[-1]["name"]] = Failure("Crash", CUT_SHORT[result.ending])
    elif not records and (error := _start_error(result)):
        results["conftest.py"] = error
    finished = bool(records) and records[-1]["event"] == "stopped"
    return results, "" if finished else _trouble(trial, result)


def _start_error(result: Result) -> Failure | None:
    """pytest gives up before any plugin hears of it when a conftest.py cannot be imported."""
    error = re.search(
        r"while loading conftest[\s\S]*^(\S+):(\d+): in [\s\S]*^E +(\w+): (.*)", result.output, re.MULTILINE
    )
    return error and Failure(error[3], error[4], ((Path(error[1]).as_posix(), int(error[2])),))


def _results(trial: Trial, records: Iterable[Record]) -> Results:
    return {
        record["name"]: read_failure(trial, record) if record["event"] == "failed" else None
        for record in records
        if record["event"] in ("passed", "failed")
    }


def _trouble(trial: Trial, result: Result) -> str:
    if result.ending == "time":
        return f"stopped after {SUITE.seconds:g} s"
    errors = re.findall(r"^.*\berror\b.*", result.output, re.MULTILINE | re.IGNORECASE)
    return excuse(trial, result.output) or shorten((errors or result.output.splitlines() or ["no output"])[-1].strip())


async def run_written_tests(trial: Trial, path: str) -> dict[str, Finding | None]:
    """Tests that the sandbox or a missing package kept from running are left out."""
    if path.endswith(".py"):
        call = ["plain", [path], None, _WRITTEN_TEST_SECONDS]
        results, _ = _read_run(trial, *await trial.runner.python_probe(trial.changes, call, SUITE))
    else:
        reporter = (PROBES / "node_reporter.cjs").as_uri()
        command = ["node", "--test", f"--test-reporter={reporter}", f"./{path}"]
        result, records = await trial.runner.probe(trial.changes, command, Limits(seconds=6 * _WRITTEN_TEST_SECONDS))
        results = _results(trial, records)
        for name in [name for name in results if name.replace("\\", "/").endswith(path)]:  # The file as a whole.
            error = re.search(r"^(\w*Error)\b[^:\n]*: (.*)", result.output, re.MULTILINE)
            if results.pop(name):
                results[path] = Failure(error[1], error[2]) if error else Failure("Error", "the test file fails")
        if result.ending in ("time", "memory", "output"):
            results[path] = Failure("Timeout", "the tests do not finish")
    named = {name.removeprefix(f"{path}::"): failure for name, failure in results.items()}
    return {
        name: as_finding(trial, "tests", failure, name) if failure else None
        for name, failure in named.items()
        if not (failure and excuse_failure(trial, failure))
    }
