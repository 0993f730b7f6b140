"""Starts the program once, and imports the changed modules that it did not load."""

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from cosaving.checks.certainty import is_guarded
from cosaving.checks.failures import Failure, as_finding, excuse_failure, read_failure, source_line
from cosaving.checks.javascript import runs_on_node
from cosaving.checks.runner import Record
from cosaving.checks.sandbox import Limits, Result
from cosaving.checks.stated import named_programs
from cosaving.checks.suites import is_test
from cosaving.checks.toolchains import PROBES
from cosaving.checks.trial import Checked, Trial
from cosaving.findings import Finding
from cosaving.workspace.symbols import split_lines

_LAUNCH = Limits(seconds=3, output_bytes=1 << 20)
_IMPORTS = Limits(seconds=20, output_bytes=1 << 20)
_USUAL_ENTRY = re.compile(r"(src/)?(main|app|index|server|cli|\w+/__main__)\.(py|[cm]?js)")
_ACTS_AS_SCRIPT = re.compile(r"""^if __name__ == ['"]__main__|require\.main ===? module|\A#!.*node""", re.MULTILINE)
_NOT_A_MODULE = re.compile(r"(^|/)(setup|conftest|noxfile|conf|__main__)\.py$|\.config\.[cm]?js$|(^|/)\.")
_ASSET = re.compile(r"\.(png|jpe?g|gif|bmp|ico|svg|wav|mp3|ogg|ttf|otf)\b", re.IGNORECASE)
_WANTS_TERMINAL = re.compile(r"setupterm|cbreak\(\) returned ERR|setRawMode is not")
_SLIPS = ("NameError", "ImportError", "ModuleNotFoundError", "SyntaxError", "AttributeError", "TypeError")
_IMPORT_ALL = "(async () => { for (const file of JSON.parse(process.argv.pop())) await import(file); })()"


@dataclass
class _Seen:
    findings: list[Finding] = field(default_factory=list)
    excuses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    loaded: set[str] = field(default_factory=set)


def can_launch(path: str, text: str) -> bool:
    return path.endswith((".py", ".pyw")) or runs_on_node(path, text)


async def check_launch(trial: Trial) -> Checked | None:
    if trial.is_from_nothing and (missing := _missing_programs(trial)):
        return Checked("launch", missing)
    files = [path for path, text in trial.written.items() if can_launch(path, text) and not is_test(path)]
    files = [path for path in files if path.endswith("__main__.py") or not _NOT_A_MODULE.search(path)]
    if not files:
        return None
    entry = _entry(trial, files)
    seen = await _launch(trial, entry, files)
    if seen.findings and not trial.is_from_nothing:
        start = trial.start
        existing = [path for path in files if start.read(path) is not None]
        before = await _launch(start, entry if entry and start.read(entry) is not None else None, existing)
        known = {each.message for each in before.findings if each.code not in trial.requirement}
        seen.excuses += [
            f"failed before the change too: {each.message}" for each in seen.findings if each.message in known
        ]
        seen.findings = [each for each in seen.findings if each.message not in known]
    note = "; ".join(dict.fromkeys(seen.excuses or filter(None, seen.notes)))
    return Checked("launch", list(dict.fromkeys(seen.findings)), note=note, skipped=bool(seen.excuses))


def _missing_programs(trial: Trial) -> list[Finding]:
    return [
        Finding(check="launch", code="missing-file", message=f"The requirement asks for the file {name}")
        for name in named_programs(trial.requirement)
        if not any(f"/{path}".endswith(f"/{name}") for path in trial.paths)
    ]


def _entry(trial: Trial, files: list[str]) -> str | None:
    """The program that the requirement names, else one with a usual name, else a changed script."""
    usual = [path for path in trial.paths if _USUAL_ENTRY.fullmatch(path) and (path in files or "__main__" not in path)]
    scripts = [path for path in files if _ACTS_AS_SCRIPT.search(trial.written[path]) or path.endswith("__main__.py")]
    alone = files if len(files) == 1 and trial.is_from_nothing else []
    named = [path for path in named_programs(trial.requirement) if path in (*usual, *scripts, *alone)]
    kinds = {path.endswith("js") for path in files}
    candidates = (*named, *sorted(usual, key=lambda path: "main" not in path), *scripts, *alone)
    return next(
        (path for path in candidates if path.endswith("js") in kinds and can_launch(path, trial.read(path) or "")), None
    )


async def _launch(trial: Trial, entry: str | None, files: list[str]) -> _Seen:
    seen, runner = _Seen(), trial.runner
    node = ["node", "--require", str(PROBES / "node_probe.cjs")]
    if entry:
        # Any port is free inside the sandbox, and with one a server gets as far as serving.
        port = ["48213"] if re.search(rf"{re.escape(entry)} <?PORT>?(?! [A-Z<])", trial.requirement) else []
        if entry.endswith("js"):
            _note(trial, seen, *await runner.probe(trial.changes, [*node, f"./{entry}", *port], _LAUNCH))
        else:
            _note(trial, seen, *await runner.python_probe(trial.changes, ["launch", entry, *port], _LAUNCH))
    rest = [] if seen.findings else [path for path in files if path != entry and path not in seen.loaded]
    modules = [path for path in rest if path.endswith(".py") and not path.endswith("__main__.py")]
    packages = [] if seen.findings else _late_imports(trial, files)
    if modules or packages:
        call = ["imports", modules, packages]
        _note(trial, seen, *await runner.python_probe(trial.changes, call, _IMPORTS), imported=True)
    if addresses := [(runner.root / path).as_uri() for path in rest if path.endswith("js")]:
        command = [*node, "-e", _IMPORT_ALL, "import", json.dumps(addresses)]
        _note(trial, seen, *await runner.probe(trial.changes, command, _LAUNCH), imported=True)
    return seen


def _late_imports(trial: Trial, files: list[str]) -> list[str]:
    """The packages that new code imports inside a function, where a launch would not notice that they are missing."""
    found: set[str] = set()
    for path in (path for path in files if path.endswith(".py")):
        lines, before = split_lines(trial.written[path]), trial.workspace.read(path) or ""
        for at, line in enumerate(lines):
            late = re.match(r"\s+(?:import (\w+)[\w.]*(?: as \w+)?\s*$|from (\w+)[\w.]* import )", line)
            if late and line.strip() not in before and not is_guarded(lines[: at + 1]):
                found.add(late[1] or late[2])
    found -= sys.stdlib_module_names
    return sorted(found - {part.removesuffix(".py") for path in trial.paths if found for part in path.split("/")})


def _note(trial: Trial, seen: _Seen, result: Result, records: list[Record], *, imported: bool = False) -> None:
    failed = [record for record in records if record["event"] == "failed"]
    for failure in (read_failure(trial, record) for record in failed):
        if _lacks_arguments(trial, failure):
            seen.notes.append("needs arguments")
        elif not imported and _WANTS_TERMINAL.search(failure.message):
            seen.notes.append("takes over the terminal")
        elif reason := excuse_failure(trial, failure) or _lacks_surroundings(trial, failure, imported):
            seen.excuses.append(reason)
        else:
            seen.findings.append(as_finding(trial, "launch", failure))
    root = trial.runner.root
    if stopped := next((record for record in records if record["event"] == "stopped"), None):
        seen.loaded |= {
            Path(file).relative_to(root).as_posix() for file in stopped["loaded"] if Path(file).is_relative_to(root)
        }
        seen.notes += [] if failed else [stopped["note"]]
    elif result.ending in ("time", "output"):
        seen.notes.append("keeps running" if result.ending == "time" else "keeps printing")
    elif not failed and not result.succeeded:
        seen.excuses.append(result.output.rpartition("\n")[2][:200] or f"ended with status {result.status}")


def _lacks_arguments(trial: Trial, failure: Failure) -> bool:
    if not any("argv" in (trial.read(path) or "") for path, _ in failure.frames):
        return False
    if failure.frames[-1][0].endswith("js"):
        return bool(re.search(r"Received (undefined|type number \(NaN)|properties of undefined", failure.message)) or (
            source_line(trial, failure).startswith("throw") and "usage" in failure.message.lower()
        )
    absent = re.search(r"list index out of range|pop from empty list|not enough values|(?i:usage)", failure.message)
    is_refusal = failure.kind == "ValueError" and source_line(trial, failure).startswith("raise")
    return bool(
        absent
        or is_refusal
        or (failure.kind in ("TypeError", "AssertionError") and "argv" in source_line(trial, failure))
    )


def _lacks_surroundings(trial: Trial, failure: Failure, imported: bool) -> str | None:
    """What only a bare start can lack: the user's input files and settings, or a framework that loads the module."""
    if failure.kind == "FileNotFoundError" or failure.message.startswith("ENOENT"):
        name = "".join(re.findall(r"'([^']+)'", failure.message)[:1])
        is_own = _ASSET.search(name) and name not in trial.requirement
        keeps_it = name and re.search(rf"(?i)(keep|stor|sav|persist)[^.]{{0,60}}{re.escape(name)}", trial.requirement)
        return None if is_own or keeps_it else f"needs the file {name}"
    if failure.kind not in _SLIPS and re.search(r"\b[A-Z]+_[A-Z_]+\b|environment variable", failure.message):
        return f"needs a setting: {failure.message.splitlines()[0][:100]}"
    if imported and failure.in_package and failure.kind not in _SLIPS:
        return f"cannot be imported on its own: {failure.kind}"
    if failure.kind == "ReferenceError" and any(path.endswith(".html") for path in trial.paths):
        return "seems to be meant for a browser"
    is_bundled = imported and re.search(
        r"outside a module|Unknown file extension|imported from|token 'export'", failure.message
    )
    return "seems to be meant for a bundler" if is_bundled and not trial.is_from_nothing else None
