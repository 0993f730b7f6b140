"""Python's syntax and names, by ruff, and the links between its files, by ty."""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ruff import find_ruff_bin
from ty import find_ty_bin

from cosaving.checks.scratch import link
from cosaving.checks.tools import run_tool
from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.snapshot import Workspace, encode
from cosaving.workspace.symbols import split_lines

_RUFF_SYNTAX = ("F404", "F701", "F702", "F706", "F707")
_RUFF_NAMES = ("F821", "F822", "F823")
_TY_CALLS = ("missing-argument", "too-many-positional-arguments", "unknown-argument")
_TY_RULES = ("import-not-found", "missing-module-member", "missing-attribute", "unresolved-reference", *_TY_CALLS)
_DYNAMIC = re.compile(r"\b(setattr|hasattr|globals|vars|exec)\(|__dict__|AttributeError|sys\.modules")


async def python_findings(workspace: Workspace, changes: Changes, texts: Mapping[str, str]) -> list[Finding]:
    # Neither tool reads other encodings. One mark for each stray byte keeps the columns.
    texts = {path: re.sub("[\ud800-\udfff]", "x", text.removeprefix("\ufeff")) for path, text in texts.items()}
    with tempfile.TemporaryDirectory(prefix="cosaving-lint-") as name:
        folder = Path(name).resolve() / "project"
        _overlay(workspace.root, folder, {**workspace.buffers, **changes, **texts})
        async with asyncio.TaskGroup() as group:
            by_ruff, by_ty = group.create_task(_ruff(folder, texts)), group.create_task(_ty(folder, texts))
        places = {(each.path, each.line, each.column) for each in by_ruff.result()}
        return by_ruff.result() + [each for each in by_ty.result() if (each.path, each.line, each.column) not in places]


def _overlay(source: Path, folder: Path, texts: Changes) -> None:
    """Shows the tools `source` with `texts` over it. All else is linked, so the cost does not grow with the project."""
    folder.mkdir()
    below: dict[str, dict[str, str | None]] = {}
    for path, text in texts.items():
        name, slash, rest = path.partition("/")
        if slash:
            below.setdefault(name, {})[rest] = text
        elif text is not None and name.endswith((".py", ".pyi", ".pyw")):
            (folder / name).write_bytes(encode(text))
    for name in below.keys() - {"", ".", ".."}:
        _overlay(source / name, folder / name, below[name])
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(source) as entries:
        for entry in entries:
            importable = entry.name.endswith((".py", ".pyi")) or (entry.name.isidentifier() and entry.is_dir())
            if importable and entry.name not in texts and entry.name not in below:
                with suppress(FileExistsError):
                    link(entry.path, folder / entry.name)


async def _ruff(folder: Path, texts: Mapping[str, str]) -> list[Finding]:
    options = ["--isolated", "--no-cache", "--target-version=py314", "--output-format=json"]
    rules = ",".join(_RUFF_SYNTAX + _RUFF_NAMES)
    result = await run_tool([find_ruff_bin(), "check", *options, f"--select={rules}", "--", *texts], folder)
    return [
        Finding(
            check="names" if each["code"] in _RUFF_NAMES else "syntax",
            code=each["code"],
            message=each["message"],
            path=Path(each["filename"]).relative_to(folder).as_posix(),
            line=each["location"]["row"],
            column=each["location"]["column"] - 1,
            end_line=each["end_location"]["row"],
            end_column=each["end_location"]["column"] - 1,
        )
        for each in json.loads(result.stdout or "[]")
    ]


async def _ty(folder: Path, texts: Mapping[str, str]) -> list[Finding]:
    """It sees no installed packages and none of the project's settings, so it judges only the project's own links."""
    empty = folder.with_name("environment")
    for packages in ("lib/python3.13/site-packages", "Lib/site-packages"):
        (empty / packages).mkdir(parents=True, exist_ok=True)
    (empty / "ty.toml").touch()
    options = [f"--config-file={empty / 'ty.toml'}", f"--python={empty}", "--python-platform=all", "--project=."]
    options += ["--python-version=3.14", "--output-format=gitlab", "--no-respect-ignore-files", "--ignore=all"]
    options += [f"--error={rule}" for rule in _TY_RULES]
    result = await run_tool([find_ty_bin(), "check", *options, "--", *texts], folder)
    found = []
    for each in json.loads(result.stdout or "[]"):
        begin, end = (each["location"]["positions"][edge] for edge in ("begin", "end"))
        finding = Finding(
            check="imports" if each["check_name"] in _TY_RULES[:2] else "names",
            code=each["check_name"],
            message=each["description"].partition(": ")[2].splitlines()[0],
            path=Path(each["location"]["path"]).as_posix(),
            line=begin["line"],
            column=begin["column"] - 1,
            end_line=end["line"],
            end_column=end["column"] - 1,
        )
        if finding.path in texts and _is_certain(finding, folder, texts):
            found.append(finding)
    return found


def _is_certain(finding: Finding, folder: Path, texts: Mapping[str, str]) -> bool:
    """Most of what a type checker says of untyped code is no fault at run time. These forms are."""
    assert finding.path and finding.line
    text = texts[finding.path]
    lines = split_lines(text)
    line, quoted = lines[finding.line - 1], re.findall(r"`([^`]*)`", finding.message)
    if finding.code not in _TY_RULES or not quoted or _is_guarded(lines, finding.line):
        return False
    if finding.code == "import-not-found":
        return _is_own_module(quoted[0], finding.path, folder)
    if finding.code == "unresolved-reference":  # Ruff finds these, but gives up after a star import.
        return bool(re.search(r"import \*", text)) and not _DYNAMIC.search(text) and _stars_are_own(text, folder)
    if finding.message.startswith("Module "):
        source = _module_text(quoted[0], folder)
        is_read = not re.match(r"\s*=[^=]", line[finding.end_column :])
        return is_read and source is not None and not _DYNAMIC.search(source + text) and _stars_are_own(source, folder)
    everything = "\n".join(texts.values())
    if finding.code in _TY_CALLS:
        callee = re.search(r"(?:function|method|class) `(\w+)", finding.message)
        return bool(callee and re.search(rf"^\s*(?:async def|def|class) {callee[1]}\b", everything, re.MULTILINE))
    if not (missing := re.fullmatch(r"Object of type `(Self@)?(\w+)` has no attribute `(\w+)`", finding.message)):
        return False
    is_self, kind, attribute = missing.groups()
    is_own = not re.search(r"(?i)mixin|class Base|Base\b[(:]", text) if is_self else f"class {kind}" in everything
    is_set = re.search(
        rf"\.{attribute}\b[^\n=(]*=[^=]|def {attribute}\b|^\s*{attribute} *[:=]", everything, re.MULTILINE
    )
    return (
        is_own
        and not (is_self and is_set)
        and not _DYNAMIC.search(everything)
        and not _is_assigned(attribute, everything)
    )


def _is_assigned(attribute: str, text: str) -> bool:
    return bool(re.search(rf"(?<!\bself)\.{attribute} *=[^=]", text))


def _is_guarded(lines: list[str], number: int) -> bool:
    """Whether the line stands right under a `try` or an expected error, where failing may be the point."""
    indent = len(lines[number - 1]) - len(lines[number - 1].lstrip())
    for line in reversed(lines[: number - 1]):
        if line.strip() and len(line) - len(line.lstrip()) < indent:
            return bool(re.match(r"\s*(try:|except\b|with .*([rR]aises|suppress)|if .*(TYPE_CHECKING|version))", line))
    return False


def _module_text(name: str, folder: Path) -> str | None:
    stem = name.replace(".", "/")
    files = (folder / root / f"{stem}{ending}" for root in (".", "src") for ending in (".py", "/__init__.py"))
    return next((file.read_text("utf-8", "replace") for file in files if file.is_file()), None)


def _stars_are_own(text: str, folder: Path) -> bool:
    sources = [_module_text(name, folder) for name in re.findall(r"from (\S+) import \*", text)]
    return all(source is not None and "import *" not in source for source in sources)


def _is_own_module(name: str, path: str, folder: Path) -> bool:
    """A module that is missing from one of the project's packages. A missing top-level one may just not be installed."""
    if name.rpartition(".")[2].startswith("_") or name.endswith(("version", "_pb2", "_pb2_grpc")):
        return False  # Built or generated on install.
    if name.startswith("."):
        return (folder / path).with_name("__init__.py").is_file()
    return "." in name and _module_text(name.rpartition(".")[0], folder) is not None
