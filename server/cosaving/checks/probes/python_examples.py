"""Runs a requirement's examples against the modules that should satisfy them."""

from __future__ import annotations

import ast
import builtins
import io
import os
import signal
import sys

from python_probe import describe, load, record  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_IMPLIED = {"math", "sys", "re", "os", "json", "collections", "itertools", "datetime", "decimal", "fractions"}
_LONGEST_VALUE = 20_000


class Timeout(BaseException):
    """Not an Exception, so that the code under test does not catch it."""


def alarm(seconds: float) -> None:
    """Raises Timeout wherever the code is by then. Zero calls it off. Windows has only the limit on the whole run."""

    def ring(*_: object) -> None:
        raise Timeout(f"did not finish in {seconds:g} s")

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, ring)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def attempt(name: str, seconds: float, action: Callable[[], object]) -> BaseException | None:
    record(event="started", name=name)
    alarm(seconds)
    try:
        action()
    except BaseException as error:
        return error
    finally:
        alarm(0)
    return None


class Explained(ast.NodeTransformer):
    """Makes each plain assertion say what value it got."""

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        test = node.test
        if node.msg or not isinstance(test, (ast.Compare, ast.Call)):
            return node
        if isinstance(test, ast.Compare) and isinstance(test.left, ast.Constant):
            test.comparators[0] = self._kept(test.comparators[0])
        elif isinstance(test, ast.Compare):
            test.left = self._kept(test.left)
        elif isinstance(test.func, ast.Attribute) and test.func.attr == "isclose" and test.args:
            test.args[0] = self._kept(test.args[0])
        else:
            node.test = self._kept(test)
        value = ast.FormattedValue(ast.Name("_got", ast.Load()), ord("r"), None)
        node.msg = ast.JoinedStr([ast.Constant("got "), value])
        return ast.fix_missing_locations(node)

    @staticmethod
    def _kept(value: ast.expr) -> ast.expr:
        return ast.copy_location(ast.NamedExpr(ast.Name("_got", ast.Store()), value), value)


class Mismatch(AssertionError):
    pass


def _shows(got: str, wanted: str) -> bool:
    """Prose may follow the output with no blank line, and people do not type values as repr does."""
    lines = wanted.splitlines()
    for text in ("\n".join(lines[:count]) for count in range(len(lines), 0, -1)):
        before, dots, after = " ".join(text.split()).partition("...")
        flat = " ".join(got.split())
        if (flat.startswith(before) and flat.endswith(after.rpartition("...")[2])) if dots else flat == before:
            return True
        try:
            if ast.literal_eval(got.strip()) == ast.literal_eval(text.partition("  #")[0].strip()):
                return True
        except (ValueError, SyntaxError, TypeError):
            pass
        if not text.splitlines()[-1].rstrip().endswith((".", ":")):
            break
    return False


def _run(source: str, wanted: str | None, names: dict[str, Any]) -> None:
    if wanted is None:
        exec(compile(Explained().visit(ast.parse(source)), "<example>", "exec", dont_inherit=True), names)
        return
    shown, sys.stdout = sys.stdout, io.StringIO()
    try:
        exec(compile(source + "\n", "<example>", "single", dont_inherit=True), names)
        got = sys.stdout.getvalue()
    except Exception as error:
        kinds = [kind.__name__ for kind in type(error).__mro__]
        if any(line.partition(":")[0].split(".")[-1] in kinds for line in wanted.splitlines()):
            return
        raise
    finally:
        sys.stdout = shown
    if not _shows(got, wanted):
        raise Mismatch(f"got {got.strip()[:_LONGEST_VALUE] or None}")


def _fill(source: str, names: dict[str, Any], modules: list[Any]) -> bool:
    """Finds the names that an example takes for granted. False if it leans on a variable that it never gives."""
    nodes = list(ast.walk(ast.parse(source)))
    called = {node.func.id for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.name for node in nodes if isinstance(node, (ast.FunctionDef, ast.ClassDef))}
    for name in {node.id for node in nodes if isinstance(node, ast.Name)} - bound - set(names):
        packages = [sys.modules[each.__name__.split(".")[0]] for each in modules]
        owner = next((each for each in modules + packages if name in vars(each)), None)
        module = next((each for each in modules + packages if each.__name__.split(".")[-1] == name), None)
        if module and name not in called:
            names[name] = module
        elif owner:
            names[name] = vars(owner)[name]
        elif name in _IMPLIED and name not in called:
            names[name] = __import__(name)
        elif name not in called and not hasattr(builtins, name):
            return False
    return True


def examples(paths: list[str], steps: list[tuple[str, str | None]], seconds: float) -> None:
    sys.argv = sys.argv[:1]
    sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115  (what the code prints is not looked at)
    modules: list[Any] = []
    for path in paths:
        if error := attempt(path, seconds * 5, lambda: modules.append(load(path))):  # noqa: B023
            record(event="failed", name=path, **describe(error))
    names: dict[str, Any] = {"__name__": "example"}
    for number, (source, wanted) in enumerate(steps if modules else ()):
        if not _fill(source, names, modules):
            record(event="skipped", name=str(number))
        elif error := attempt(str(number), seconds, lambda: _run(source, wanted, names)):  # noqa: B023
            kind = {"kind": "AssertionError"} if isinstance(error, Mismatch) else {}
            record(event="failed", name=str(number), **{**describe(error), **kind})
            if isinstance(error, Timeout):
                return
        else:
            record(event="passed", name=str(number))
