"""Launches a program, or runs examples or tests, and writes what happens as one Python literal a line.

It runs on the project's interpreter, which may be as old as 3.8.
"""
# pathlib is slow to import, and a project's own modules may shadow those that it needs.
# ruff: noqa: PTH100, PTH109, PTH110, PTH118, PTH120, PTH122, PTH123, PTH206

from __future__ import annotations

import _thread
import io
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any, NoReturn

ROOT = os.getcwd() + os.sep
HERE = os.path.dirname(os.path.abspath(__file__))
_records = os.open(os.environ.pop("COSAVING_RECORDS"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_sleep, _write = time.sleep, os.write


def record(**fields: object) -> None:
    _write(_records, ascii(fields).encode() + b"\n")


def standard(name: str) -> Any:
    """A standard module, even where the project has one of that name."""
    path, sys.path[:] = sys.path[:], [entry for entry in sys.path if not (entry + os.sep).startswith(ROOT)]
    shadow = sys.modules.get(name)
    shadowed = shadow is not None and (getattr(shadow, "__file__", None) or "").startswith(ROOT)
    try:
        if shadowed:
            del sys.modules[name]
        return __import__(name)
    finally:
        sys.path[:] = path
        if shadowed and shadow:
            sys.modules[name] = shadow


def describe(error: BaseException) -> dict[str, object]:
    frames, trace = [], error.__traceback__
    while trace:
        frames.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
        message = error.msg
    causes: list[str] = []
    cause = error.__cause__ or error.__context__
    while cause and len(causes) < 8:
        causes.append(f"{type(cause).__name__}: {cause}"[:300])
        cause = cause.__cause__ or cause.__context__
    frames = [(os.path.abspath(file), line) for file, line in frames[-200:] if not file.startswith(("<", HERE))]
    return {"kind": type(error).__name__, "message": message[:20_000], "frames": frames, "causes": causes}


def locate(path: str) -> tuple[str, str]:
    """The folder that a file is imported from, and its module's name."""
    file = os.path.abspath(path)
    folder, name = os.path.split(os.path.splitext(file)[0])
    names = [] if name == "__init__" else [name]
    with open(file, "rb") as source:
        text = source.read()
    while folder + os.sep != ROOT and os.path.exists(os.path.join(folder, "__init__.py")):
        folder, name = os.path.split(folder)
        names.insert(0, name)
    if len(names) == 1 and b"from ." in text:  # A package without __init__.py.
        top = max((entry for entry in sys.path if file.startswith(entry + os.sep)), key=len, default=folder)
        folder, names = top, os.path.relpath(os.path.splitext(file)[0], top).split(os.sep)
    return folder, ".".join(names) or "__init__"


def load(path: str) -> ModuleType:
    folder, name = locate(path)
    if folder in sys.path:
        sys.path.remove(folder)
    sys.path.insert(0, folder)
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != os.path.abspath(path):
        del sys.modules[name]
    __import__(name)
    return sys.modules[name]


def stop(note: str) -> NoReturn:
    files = [vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)]
    record(event="stopped", note=note, loaded=[file for file in files if file and file.startswith(ROOT)])
    os._exit(0)


class _Input(io.RawIOBase):
    name = "<stdin>"

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> NoReturn:
        stop("waits for input")


def _stop_after(calls: int, note: str) -> Callable[..., None]:
    left = iter(range(calls))
    return lambda *_, **__: stop(note) if next(left, None) is None else None


def _watch() -> None:
    """Ends the launch as soon as the program shows that it would run on."""

    def serve() -> None:
        _sleep(0.05)
        stop("serves a port")

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.bind" and isinstance(arguments[1], tuple) and arguments[1][:2] != ("::1", 0):
            _thread.start_new_thread(serve, ())  # The address left out is how urllib3 tests for IPv6.
        elif event == "open" and arguments[0] in (0, "/dev/stdin", "/dev/tty"):
            stop("waits for input")
        elif event == "import" or event == "exec":
            if hasattr(sys.modules.get("_tkinter"), "create"):
                vars(sys.modules["_tkinter"])["create"] = window
            if hasattr(sys.modules.get("pygame.display"), "flip"):
                vars(sys.modules["pygame.display"]).update(flip=frame, update=frame)

    window, frame = _stop_after(0, "opens a window"), _stop_after(3, "opens a window")
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_Input()))
    time.sleep = _stop_after(20, "keeps running")
    sys.addaudithook(audit)


def launch(path: str, *arguments: str) -> None:
    folder, name = locate(path)
    with open(path, "rb") as file:
        source = file.read()
    in_package = "." in name and (
        b"from ." in source or name.endswith("__main__") or name.split(".")[0].encode() in source
    )
    run_module = standard("runpy").run_module if in_package else None
    sys.argv = [path, *arguments]
    sys.path.insert(0, folder if in_package else os.path.dirname(os.path.abspath(path)))
    _watch()
    try:
        if run_module:
            run_module(name, run_name="__main__", alter_sys=True)
        else:
            program = type(sys)("__main__")
            program.__file__ = os.path.abspath(path)
            sys.modules["__main__"] = program
            exec(compile(source, program.__file__, "exec", dont_inherit=True), vars(program))
    except SystemExit as error:
        stop("exits with a message when given no arguments" if error.code else "")
    except BaseException as error:
        record(event="failed", name=path, **describe(error))
    stop("")


def imports(paths: list[str], packages: list[str]) -> None:
    """`packages` are imported only once some function is called, so they are just looked for."""
    for name in packages:
        if not any(finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec")):
            record(event="failed", name=name, **describe(ModuleNotFoundError(f"No module named '{name}'")))
    _watch()
    for path in paths:
        sys.argv = [path]
        try:
            load(path)
        except SystemExit:
            pass
        except BaseException as error:
            record(event="failed", name=path, **describe(error))
    stop("")


def main() -> None:
    with open(sys.argv[1]) as plan:
        mode, *arguments = eval(plan.read())  # Literals that we wrote.
    probe = sys.modules["python_probe"] = sys.modules[__name__]
    if mode in ("launch", "imports"):
        module = probe
    else:
        module = standard("python_examples" if mode == "examples" else "python_tests")
    if HERE in sys.path:
        sys.path.remove(HERE)
    getattr(module, mode)(*arguments)
    os._exit(0)  # Threads that the code left running must not hold up the result.


if __name__ == "__main__":
    main()
