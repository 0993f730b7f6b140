"""Runs test files with pytest where the project's interpreter has it, and by itself where not."""
# pathlib is slow to import, and a project's own modules may shadow those that it needs.
# ruff: noqa: PTH100

from __future__ import annotations

import ast
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec

from python_examples import Explained, alarm, attempt  # type: ignore[import-not-found]
from python_probe import ROOT, describe, load, record  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


def _conclude(name: str, error: BaseException | None) -> None:
    if error is None:
        record(event="passed", name=name)
    elif type(error).__name__ in ("SkipTest", "Skipped"):
        record(event="skipped", name=name)
    else:
        record(event="failed", name=name, **describe(error))


def _run_case(case: Any) -> None:
    import unittest

    errors: list[BaseException] = []

    class Result(unittest.TestResult):
        def addError(self, test: Any, err: Any) -> None:
            errors.append(err[1])

        addFailure = addError

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            errors.extend(err[1:2] if err else ())

        def addSkip(self, test: Any, reason: str) -> None:
            errors.append(unittest.SkipTest(reason))

    unittest.TestSuite([case]).run(Result())
    if errors:
        raise errors[0]


def _run_function(function: Any) -> None:
    code = function.__code__
    needed = code.co_varnames[hasattr(function, "__self__") : code.co_argcount - len(function.__defaults__ or ())]
    if set(needed) - {"tmp_path"}:
        raise ModuleNotFoundError("No module named 'pytest'")
    if needed:
        import pathlib
        import tempfile

        result = function(pathlib.Path(tempfile.mkdtemp()))
    else:
        result = function()
    if hasattr(result, "__await__"):
        import asyncio

        asyncio.run(result)


def _tests_in(module: Any) -> Iterator[tuple[str, Callable[[Any], None], Any]]:
    for name, value in list(vars(module).items()):
        if getattr(value, "__module__", None) != module.__name__:
            continue
        if isinstance(value, type):
            for method in (each for each in dir(value) if each.startswith("test") and callable(getattr(value, each))):
                if hasattr(value, "failureException"):
                    yield f"{name}::{method}", _run_case, value(method)
                elif name.startswith("Test"):
                    yield f"{name}::{method}", _run_method, (value, method)
        elif name.startswith("test") and hasattr(value, "__code__"):
            yield name, _run_function, value


def _run_method(test: tuple[type, str]) -> None:
    if hasattr(test[0], "setup_method"):
        raise ModuleNotFoundError("No module named 'pytest'")
    _run_function(getattr(test[0](), test[1]))


def plain(files: list[str], only: set[str] | None, seconds: float) -> None:
    """`only` are the names of the tests to run, or None for all."""
    sys.argv = sys.argv[:1]
    explained, compile_source = {os.path.abspath(file) for file in files}, SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *rest: Any, **options: Any) -> Any:
        if path in explained:
            return compile(Explained().visit(ast.parse(data, path)), path, "exec", dont_inherit=True)
        return compile_source(loader, data, path, *rest, **options)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment]
    for file in files:
        tests: list[Any] = []
        if error := attempt(file, seconds, lambda: tests.extend(_tests_in(load(file)))):  # noqa: B023
            _conclude(file, error)
        for name, run, test in tests:
            if only is None or file in only or f"{file}::{name}" in only:
                _conclude(f"{file}::{name}", attempt(f"{file}::{name}", seconds, lambda: run(test)))  # noqa: B023
    record(event="stopped", note="")


def suite(files: list[str], only: set[str] | None, seconds: float, done: list[str] | None, extra: list[str]) -> None:
    """With `done`, the files already run, pytest finds the rest by the project's own settings."""
    if not find_spec("pytest"):
        return plain(files, only, seconds)
    import pytest

    errors: dict[str, BaseException] = {}

    def name_of(node: Any) -> str:
        file = os.path.relpath(str(getattr(node, "path", None) or node.fspath), ROOT).replace(os.sep, "/")
        return "::".join([file, *node.nodeid.split("::", 1)[1:]])

    class Recorder:
        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            if only is not None:
                items[:] = [item for item in items if name_of(item) in only or name_of(item).split("::")[0] in only]

        def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
            if report.when == "collect":
                error = call.excinfo.value
                _conclude(name_of(node), error.__cause__ if type(error).__name__ == "CollectError" else error)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            record(event="started", name=name_of(item))
            alarm(seconds)
            yield
            alarm(0)

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
            report, name = (yield).get_result(), name_of(item)
            if report.failed and name not in errors:
                errors[name] = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
                _conclude(name, errors[name])
                if type(errors[name]).__name__ == "Timeout":
                    os._exit(1)  # The next tests would most likely hang as well.
            elif report.when == "call" and report.passed:
                _conclude(name, None)

    options = ["-q", "--tb=no", "--maxfail=0", "--continue-on-collection-errors", *extra]
    options += ["-p", "xdist", "-n0"] if find_spec("xdist") else []
    targets = files if done is None else [f"--ignore={file}" for file in done]
    sys.argv = ["pytest"]
    status = pytest.main([*options, *targets], plugins=[Recorder()])
    if status in (0, 1, 5):
        record(event="stopped", note="")
    return None
