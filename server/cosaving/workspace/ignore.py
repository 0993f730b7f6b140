"""Git's ignore rules, followed with or without git."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_LARGEST_IGNORE_FILE = 1_000_000
_EXCLUDES_FILE = re.compile(r'^[ \t]*excludesfile *= *"?([^"\n#;]+)', re.IGNORECASE | re.MULTILINE)


class _Patterns:
    """One ignore file. Its patterns are joined, latest first, since trying each on each file is too slow."""

    def __init__(self, text: str) -> None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        self._ignores: list[bool] = []
        self._numbers: tuple[list[int], list[int]] = ([], [])
        branches: tuple[list[str], list[str]] = ([], [])
        for line in reversed(re.split(r"\r?\n", text)):
            glob = re.sub(r"^(/?\*\*/)+(?=[^/]+/? *$)|^/(?=\*\*/? *$)", "", line.removeprefix("!"))
            if line.startswith("#") or not glob.strip(" /"):
                continue
            has_folder = "/" in glob.rstrip(" ").removesuffix("/")
            glob = re.sub(r"/\*\*(?=/? *$)", "/**/*", glob) if has_folder else "/" + re.sub(r"\*+", "*", glob)
            try:
                regex, _ = GitIgnoreSpecPattern.pattern_to_regex(glob)
                branch = re.compile(re.sub(r"\(\?P<\w+>", "(?:", regex or "(?!)").removeprefix("^")).pattern
            except (ValueError, re.error):  # Git too passes over a malformed pattern.
                continue
            branches[has_folder].append(rf"{branch}\Z()")
            self._numbers[has_folder].append(len(self._ignores))
            self._ignores.append(not line.startswith("!"))
        self._regexes = [re.compile("|".join(group) or "(?!)", re.DOTALL) for group in branches]

    def verdict(self, name: str, path: str) -> bool | None:
        by_name, by_path = self._regexes[0].match(name), self._regexes[1].match(path)
        if not (by_name or by_path):
            return None
        matches = zip(self._numbers, (by_name, by_path), strict=True)
        return self._ignores[
            min(numbers[match.lastindex - 1] for numbers, match in matches if match and match.lastindex)
        ]


_compile = lru_cache(maxsize=256)(_Patterns)


@dataclass(frozen=True, slots=True)
class Rules:
    """The rules in force in one folder: each ignore file, nearest first, with the way from it to the folder."""

    layers: tuple[tuple[_Patterns, str], ...] = ()

    def ignores(self, name: str) -> bool:
        """A folder's name ends in a slash."""
        for patterns, way in self.layers:
            if (verdict := patterns.verdict(name, way + name)) is not None:
                return verdict
        return False

    def inside(self, name: str) -> "Rules":
        return Rules(tuple((patterns, f"{way}{name}/") for patterns, way in self.layers))

    def plus(self, file: Path) -> "Rules":
        try:
            if not file.is_file() or file.stat().st_size > _LARGEST_IGNORE_FILE:
                return self
            text = file.read_bytes().decode("utf-8-sig", "surrogateescape")
        except OSError:
            return self
        return Rules(((_compile(text), ""), *self.layers))


def repository_root(folder: Path) -> Path | None:
    return next((place for place in (folder, *folder.parents) if os.path.lexists(place / ".git")), None)


def _personal_ignore_file() -> Path:
    home = Path.home()
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    for config in (home / ".gitconfig", folder / "config"):
        with suppress(OSError):
            if setting := _EXCLUDES_FILE.search(config.read_text("utf-8", "surrogateescape")):
                return home / setting[1].strip().removeprefix("~/")
    return folder / "ignore"


def inherited_rules(root: Path) -> Rules:
    """What applies in `root` before its own .gitignore: the user's rules, and those of a repository around it."""
    rules = personal = Rules().plus(_personal_ignore_file())
    folder = repository_root(root) or root
    rules = rules.plus(folder / ".git" / "info" / "exclude")
    for name in root.relative_to(folder).parts:
        rules = rules.plus(folder / ".gitignore")
        if rules.ignores(f"{name}/"):  # The user opened an ignored folder on purpose.
            return personal
        rules, folder = rules.inside(name), folder / name
    return rules


def is_ignored(root: Path, path: str) -> bool:
    """For one file, which need not exist."""
    *folders, name = path.split("/")
    rules = inherited_rules(root).plus(root / ".gitignore")
    for folder in folders:
        if rules.ignores(f"{folder}/"):
            return True
        root /= folder
        rules = rules.inside(folder).plus(root / ".gitignore")
    return rules.ignores(name)
