"""Most of what a type checker says of untyped code is no fault at run time. This keeps the forms that are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cosaving.data import Changes
from cosaving.findings import Finding
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import split_lines

IMPORT_RULES = ("import-not-found", "missing-module-member")
_CALL_RULES = ("missing-argument", "too-many-positional-arguments", "unknown-argument")
RULES = (*IMPORT_RULES, *_CALL_RULES, "missing-attribute", "unresolved-reference")
_DYNAMIC = re.compile(r"\b(setattr|hasattr|globals|vars|exec)\(|__dict__|AttributeError|sys\.modules")
_GUARD = re.compile(r"\s*(try:|except\b|with .*([rR]aises|suppress)|if .*(TYPE_CHECKING|version|platform|os\.name))")
_MOST_FILES_READ = 500


@dataclass
class Certainty:
    workspace: Workspace
    changes: Changes
    texts: Mapping[str, str]
    folder: Path
    """Where the state of the code is laid out."""
    roots: list[str]

    def holds(self, finding: Finding) -> bool:
        assert finding.path and finding.line
        text = self.texts[finding.path]
        lines, quoted = split_lines(text)[: finding.line], re.findall(r"`([^`]*)`", finding.message)
        if not quoted or is_guarded(lines):
            return False
        if finding.code == "import-not-found":
            return self._is_own_module(quoted[0], finding.path)
        if finding.code == "unresolved-reference":  # Ruff finds these, but gives up after a star import.
            return "import *" in text and not _DYNAMIC.search(text) and self._stars_are_own(text)
        if finding.code in _CALL_RULES:
            return self._calls_own(finding.message, "".join(lines[-5:]))
        if re.match(r"\s*=[^=]", lines[-1][finding.end_column :]):
            return False
        if finding.message.startswith("Module ") and len(quoted) == 2:
            source = self._module(quoted[0])
            is_plain = source is not None and not _DYNAMIC.search(source + text) and self._stars_are_own(source)
            return is_plain and not _binds(f"{source}\n{text}", quoted[1], indent="")
        missing = re.fullmatch(r"Object of type `(Self@)?(\w+)` has no attribute `(\w+)`", finding.message)
        if not missing or not self._project or _DYNAMIC.search(self._project):
            return False
        if missing[1]:  # A subclass or a sibling mixin may bring it.
            return not _binds(self._project, missing[3]) and not re.search(r"(?i)mixin", text)
        return f"class {missing[2]}" in self._project and not re.search(
            rf"(?<!\bself)\.{missing[3]} *=[^=]", self._project
        )

    @cached_property
    def _project(self) -> str:
        """All its Python, or nothing where that is too much to read."""
        others = [path for path in self.workspace.paths if path.endswith(".py") and path not in self.changes]
        if len(others) > _MOST_FILES_READ:
            return ""
        return "\n".join([*map(self.workspace.peek, others), *filter(None, self.changes.values())])

    def _module(self, name: str) -> str | None:
        stem, roots = name.replace(".", "/"), (*self.roots, ".", "src")
        files = (self.folder / root / f"{stem}{end}" for root in roots for end in (".py", "/__init__.py"))
        return next((file.read_text("utf-8", "replace") for file in files if file.is_file()), None)

    def _stars_are_own(self, text: str) -> bool:
        sources = [self._module(name) for name in re.findall(r"from (\S+) import \*", text) if name[0] != "."]
        return len(sources) == text.count("import *") and all(
            each is not None and "import *" not in each for each in sources
        )

    def _is_own_module(self, name: str, path: str) -> bool:
        """One missing from a package of the project. A missing top-level module may just not be installed."""
        if name.rpartition(".")[2].startswith("_") or name.endswith(("version", "_pb2", "_pb2_grpc")):
            return False  # Built or generated on install.
        if name.startswith("."):
            return (self.folder / path).with_name("__init__.py").is_file()
        return "." in name and self._module(name.rpartition(".")[0]) is not None

    def _calls_own(self, message: str, call: str) -> bool:
        """By its name, with its arguments written out, and with no decorator to change what it takes."""
        callee = re.search(r"(?:function|method|class) `([\w.]+)`", message)
        if not callee or re.search(r"[(,]\s*\*", call):
            return False
        name = callee[1].removesuffix(".__init__").rpartition(".")[2]
        is_own = re.search(rf"^\s*(?:async def|def|class) {name}\b", self._project, re.MULTILINE)
        is_decorated = re.search(
            rf"@(?!staticmethod|classmethod|dataclass).*\n\s*(?:async def|def|class) {name}\b", self._project
        )
        return bool(is_own and not is_decorated and re.search(rf"\b{name}\(", call))


def _binds(text: str, name: str, indent: str = r"[ \t]*") -> bool:
    forms = rf"\.{name}\b[^\n=(]*(?<![-+*/|&<>!])=[^=]|^{indent}(?:(?:async def|def|class) {name}\b|{name} *[:=])"
    return bool(re.search(forms, text, re.MULTILINE))


def is_guarded(lines: list[str]) -> bool:
    """Whether the last line stands right under a `try` or an expected error, where failing may be the point."""
    return bool(_GUARD.match(enclosing(lines)))


def enclosing(lines: list[str]) -> str:
    """The line that opens the block which the last line stands in."""
    indent = len(lines[-1]) - len(lines[-1].lstrip())
    return next((line for line in reversed(lines) if line.strip() and len(line) - len(line.lstrip()) < indent), "")
