"""Tells a fault in the code from a lack in its surroundings, and says a fault in few words."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from cosaving.checks.runner import Record
from cosaving.checks.trial import Trial
from cosaving.findings import Finding
from cosaving.secrets import is_secret_file
from cosaving.workspace.symbols import split_lines

CUT_SHORT = {"memory": "uses too much memory", "output": "prints without end", "exit": "ends the interpreter"}
_LONGEST_LINE = 200
_NEEDS = {
    "needs something that the sandbox denies": (
        r"\[Errno \d+\] (Permission denied|Operation not permitted)|Read-only file system|Network is unreachable"
        r"|Connection refused|name resolution|Name or service not known|nodename nor servname|No route to host"
        r"|Cannot assign requested address|No space left on device|File too large|could not bind on any address"
        r"|Address already in use|EADDRINUSE|attempt to write a readonly database"
        r"|\b(EACCES|EPERM|EROFS|ENETUNREACH|ECONNREFUSED|EAI_AGAIN|ENOTFOUND|ENOTCACHED)\b|fetch failed"
        r"|\(os error (1|13|30|101)\)|: (permission denied|operation not permitted)|not a git repository"
        r"|(No such file or directory:|ENOENT: no such file or directory, \w+) '(/(?!tmp/)|~/\.|\.\./|\.git\b)"
    ),
    "needs a display or a terminal": (
        r"no display name|(connect to|open) display|No available video device|setupterm|cbreak\(\) returned ERR"
        r"|Inappropriate ioctl for device|Operation not supported by device|PortAudio|DisplayConnectionError"
    ),
}
_MISSING_MODULE = re.compile(r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^'./][^']*)'")
_OWN_SOUNDING = ("utils", "helpers", "constants", "models", "solution", "main", "game", "storage", "settings", "config")
_INSTALLED_AT = re.compile(r"(?<=') \((?:/|[A-Za-z]:\\).*\.(?:py|so|pyd)\)")  # In an ImportError.
_NODE_FRAME = re.compile(r"(?:\(|at |^)(?:file://(?:/(?=\w:))?)?((?:/|\w:[\\/])[^\n()]*?):(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str
    frames: tuple[tuple[str, int], ...] = ()
    """Those in the project's own files, the deepest last."""
    in_package: bool = False
    """Whether it was raised inside an installed package."""
    causes: str = ""

    @property
    def is_assertion(self) -> bool:
        return self.kind in ("AssertionError", "Failed")


def read_failure(trial: Trial, record: Record) -> Failure:
    clean, root = trial.runner.clean, trial.runner.root
    stack = [(unquote(file), int(line)) for file, line in reversed(_NODE_FRAME.findall(record.get("stack", "")))]
    frames = [(Path(file), line) for file, line in record.get("frames", stack)]
    foreign = {"site-packages", "dist-packages", "node_modules"}
    own = [(file, line) for file, line in frames if file.is_relative_to(root) and foreign.isdisjoint(file.parts)]
    return Failure(
        kind=clean(record["kind"]),
        message=_INSTALLED_AT.sub("", clean(record["message"])),
        frames=tuple((file.relative_to(root).as_posix(), line) for file, line in own),
        in_package=bool(frames) and not foreign.isdisjoint(frames[-1][0].parts),
        causes=clean("\n".join(record.get("causes", ()))),
    )


def excuse(trial: Trial, said: str) -> str | None:
    """Why an error, as it was printed, is no fault of the code. None if it may be one."""
    for python_name, node_name in _MISSING_MODULE.findall(said):
        if node_name or not _is_own_module(trial, python_name):
            return f"needs the package {node_name or python_name.partition('.')[0]}, which is not installed"
    for file in re.findall(r"(?:No such file or directory:|ENOENT: no such file or directory, \w+) '(.+?)'", said):
        if is_secret_file(file):
            return f"needs {file}, which is kept from the sandbox"
    return next((need for need, signs in _NEEDS.items() if re.search(signs, said)), None)


def excuse_failure(trial: Trial, failure: Failure) -> str | None:
    if failure.kind == "KeyError" and re.search(r"\benviron\[", source_line(trial, failure)):
        return f"needs the variable {failure.message}"
    if failure.kind == "FixtureLookupError":
        return "needs a pytest fixture that is not installed"
    return excuse(trial, f"{failure.message}\n{failure.causes}")


def _is_own_module(trial: Trial, name: str) -> bool:
    top = name.partition(".")[0]
    if top in _OWN_SOUNDING or re.search(rf"\b{top}\.py\b", trial.requirement):
        return True
    if name.rpartition(".")[2].startswith("_"):  # Built or generated on install.
        return False
    sources = (PurePosixPath(path) for path in trial.changes if path.endswith(".py"))
    return any(top in source.with_suffix("").parts for source in sources)


def source_line(trial: Trial, failure: Failure, frame: int = -1) -> str:
    if not failure.frames:
        return ""
    path, line = failure.frames[frame]
    return trial.workspace.redact("".join(split_lines(trial.read(path) or "")[line - 1 : line]).strip())


def shorten(text: str, length: int = _LONGEST_LINE) -> str:
    return text if len(text) <= length else f"{text[: length * 3 // 4]}…{text[-length // 4 :]}"


def as_finding(trial: Trial, check: str, failure: Failure, subject: str = "", given: str = "") -> Finding:
    """`subject` names the example or the test, and `given` is its source where that stands in no file."""
    path, line = failure.frames[-1] if failure.frames else (None, None)
    first, *rest = failure.message.strip().splitlines() or [""]
    # A test's own line says what was asked, which the helper or the function that it called does not.
    caller = source_line(trial, failure, 0) if subject and len(failure.frames) > 1 else ""
    if caller and check == "tests":
        caller += "  # {}:{}".format(*failure.frames[0])
    details = [given or caller, source_line(trial, failure)]
    if failure.is_assertion and subject:
        message = f"{subject} fails"
        differences = [each for each in rest if re.match(r"\s*[-+] |\S+ !==? ", each) and " where " not in each]
        details += [first, *differences[:2]] if first.endswith(":") or "..." in first else [first]
    else:
        message = f"{failure.kind}: {first}".removesuffix(": ")
        details[0] = given or (subject and f"{subject}: {caller}".removesuffix(": "))
    detail = "\n".join(shorten(each, 2 * _LONGEST_LINE if each is given else _LONGEST_LINE) for each in details if each)
    return Finding(check=check, code=failure.kind, message=shorten(message), path=path, line=line, detail=detail)
