"""Python's syntax and names, by ruff, and the links between its files, by ty."""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]
from ty import find_ty_bin

from cosaving.checks.certainty import IMPORT_RULES, RULES, Certainty
from cosaving.checks.interpreter import source_roots
from cosaving.checks.scratch import link
from cosaving.checks.tools import run_tool
from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.snapshot import Workspace, encode

_RUFF_SYNTAX = ("F404", "F701", "F702", "F706", "F707")
_RUFF_NAMES = ("F821", "F822", "F823")


async def python_findings(workspace: Workspace, changes: Changes, texts: Mapping[str, str]) -> list[Finding]:
    # Neither tool reads other encodings. One mark for each stray byte keeps the columns.
    texts = {path: re.sub("[\ud800-\udfff]", "x", text.removeprefix("\ufeff")) for path, text in texts.items()}
    with tempfile.TemporaryDirectory(prefix="cosaving-lint-") as name:
        folder = Path(name).resolve() / "project"
        _overlay(workspace.root, folder, {**workspace.buffers, **changes, **texts})
        roots = [each for each in source_roots(workspace.root) if (folder / each).is_dir()]
        async with asyncio.TaskGroup() as group:
            by_ruff, by_ty = group.create_task(_ruff(folder, texts)), group.create_task(_ty(folder, texts, roots))
        places = {(each.path, each.line, each.column) for each in by_ruff.result()}
        further = (each for each in by_ty.result() if (each.path, each.line, each.column) not in places)
        return [*by_ruff.result(), *filter(Certainty(workspace, changes, texts, folder, roots).holds, further)]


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
    options = ["--isolated", "--no-cache", "--target-version=py315", "--output-format=json"]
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
        if each["code"] != "E902"  # It could not read the file.
    ]


async def _ty(folder: Path, texts: Mapping[str, str], roots: list[str]) -> list[Finding]:
    """It sees no installed packages and none of the project's settings, so it judges only the project's own links."""
    empty = folder.with_name("environment")
    for packages in ("lib/python3.13/site-packages", "Lib/site-packages"):
        (empty / packages).mkdir(parents=True, exist_ok=True)
    (empty / "ty.toml").touch()
    options = [f"--config-file={empty / 'ty.toml'}", f"--python={empty}", "--python-platform=all", "--project=."]
    options += ["--python-version=3.15", "--output-format=gitlab", "--no-respect-ignore-files", "--ignore=all"]
    options += [f"--error={rule}" for rule in RULES] + [f"--extra-search-path={root}" for root in roots]
    result = await run_tool([find_ty_bin(), "check", *options, "--", *texts], folder)
    found = []
    for each in json.loads(result.stdout or "[]"):
        begin, end = (each["location"]["positions"][edge] for edge in ("begin", "end"))
        finding = Finding(
            check="imports" if each["check_name"] in IMPORT_RULES else "names",
            code=each["check_name"],
            message=each["description"].partition(": ")[2].splitlines()[0],
            path=Path(each["location"]["path"]).as_posix(),
            line=begin["line"],
            column=begin["column"] - 1,
            end_line=end["line"],
            end_column=end["column"] - 1,
        )
        if finding.path in texts and finding.code in RULES:
            found.append(finding)
    return found
