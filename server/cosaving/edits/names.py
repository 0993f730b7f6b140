"""File names as models write them, and which of them a workspace accepts."""

import os
import posixpath
import re

from cosaving.edits.refusal import UnusableReply, quoted
from cosaving.workspace.snapshot import ForbiddenPath, Workspace

LONGEST_LABEL = 400
PROGRAMS = {
    "py": "main.py", "js": "main.js", "ts": "main.ts", "go": "main.go", "rs": "main.rs", "java": "Main.java",
    "c": "main.c", "cpp": "main.cpp", "cs": "Program.cs", "rb": "main.rb", "php": "index.php", "kt": "Main.kt",
    "swift": "main.swift", "lua": "main.lua", "html": "index.html", "css": "style.css",
}  # fmt: skip
"""The kinds of text that are programs, each with the name that it gets when nobody gives one."""
_ALIASES = {
    "py": "python python3 py3 pyi pyw", "js": "javascript node nodejs jsx mjs cjs", "ts": "typescript tsx mts cts",
    "go": "golang", "rs": "rust", "c": "h", "cpp": "c++ cc cxx hpp", "cs": "csharp c#", "rb": "ruby", "kt": "kotlin",
    "html": "htm", "sh": "bash shell zsh console terminal cmd bat powershell ps1 shell-session",
    "md": "markdown mdx rst", "txt": "text plaintext plain output pycon", "yaml": "yml", "ini": "cfg conf",
    "diff": "patch udiff", "json": "jsonc", "toml": "", "xml": "svg", "csv": "tsv", "sql": "",
    "vue": "", "svelte": "", "astro": "", "scss": "sass less", "ejs": "", "j2": "jinja", "pyx": "", "ipynb": "",
}  # fmt: skip
_KINDS = {word: kind for kind in (*PROGRAMS, *_ALIASES) for word in (kind, *_ALIASES.get(kind, "").split())}
_BARE_NAMES = re.compile(r"(Make|Docker|Proc|Gem|Rake|Just|Pip|Jenkins)file|LICENSE|README|CHANGELOG|\.[a-z][\w.-]+")
_NOT_FILES = re.compile(r"(node|vue|react|next|nuxt|express|three|d3|chart)\.js", re.IGNORECASE)
_LEAD = re.compile(
    r"(?:[#>*=_-]+\s|//|/\*|<!--|\d+[.)]\s|[^\w\s./\\~\[(@<]|\s"
    r"|(?:file ?name|file ?path|file|path)(?: \d+)?[*\s]*:|(?:new|updated?|modified|fixed|create|edit|file|in)\s)*",
    re.IGNORECASE,
)
_REMARK = re.compile(r"\s\([^()]*\)$")
_INVALID = re.compile(
    r'[<>:"|?*\x00-\x1f\x7f\ud800-\udfff]|[ .]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|^git~\d|^~$', re.I
)


def kind_of_language(language: str) -> str:
    return _KINDS.get(language.lower(), language.lower())


def kind_of_file(path: str) -> str:
    """The empty string for an extension that is not known."""
    return _KINDS.get(posixpath.splitext(path)[1][1:].lower(), "")


def undecorated(line: str) -> str:
    """`### 1. **File: `a.py`** (new):` gives `a.py`."""
    if len(line) > LONGEST_LABEL:
        return ""
    line = re.sub(r"""^\s*<file (?:path|name)=["']([^"']+)["']>""", r"\1", line)
    lead = _LEAD.match(line)
    line = line[lead.end() if lead else 0 :].rstrip().removesuffix("-->").removesuffix("*/").rstrip("*`'\":=- \t")
    line = _REMARK.sub("", line).rstrip("*`'\": ").replace("\\_", "_")
    return line[1:-1] if line[:1] + line[-1:] in ("[]", "<>") else line


def looks_like_path(word: str) -> bool:
    name = word.replace("\\", "/").rpartition("/")[2]
    if not name or re.search(r"[\s=,;`]|://", word) or _NOT_FILES.fullmatch(word):
        return False
    if name[0] == "." and name[1:] in _KINDS:
        return False
    return bool(re.search(r"[^.]\.[A-Za-z][\w+]{0,11}$", name) or _BARE_NAMES.fullmatch(name) or name != word)


def path_alone(line: str) -> str | None:
    """The path, if the line holds nothing else."""
    word = undecorated(line)
    return word if looks_like_path(word) else None


def file_alone(line: str) -> str | None:
    """Only a path with a known extension, since in code `self.total` looks like a path too."""
    path = path_alone(line)
    return path if path and kind_of_file(path) else None


def paths_in(text: str) -> list[str]:
    """The files that a piece of prose mentions, in order. `Job.run` and `os.path` are none."""
    words = (word.rstrip(".:") for word in re.findall(r"[\w./\\~:@+-]+", text) if len(word) <= LONGEST_LABEL)
    known = (word for word in words if kind_of_file(word) or _BARE_NAMES.fullmatch(word))
    return list(dict.fromkeys(word for word in known if looks_like_path(word)))


def canonical(name: str, workspace: Workspace, *, follow: bool = True) -> str:
    """The one spelling of a path that the workspace accepts. A link stands for its target, if `follow` allows."""
    path = name.replace("\\", "/").removeprefix("path/to/")
    parts = [part for part in os.path.splitdrive(path)[1].split("/") if part not in ("", ".", "..")]
    if not parts or len(path) > LONGEST_LABEL or any(_INVALID.search(p) or len(p.encode()) > 255 for p in parts):
        raise UnusableReply(f"{quoted(name)} is no valid file name; give a plain path inside the project.")
    try:
        real = workspace.locate(path)
        if not follow and (workspace.root / path).is_symlink():
            raise UnusableReply(f"{name} is a link, which is neither deleted nor renamed; leave it as it is.")
        path = real.relative_to(workspace.root).as_posix()
        if real.is_symlink() or (real.exists() and not real.is_file()):
            raise UnusableReply(f"{name} is a folder or no plain file; give the path of a file.")
    except ForbiddenPath as error:
        raise UnusableReply(f"{str(error).rstrip('.')}; change only the project's own files.") from None
    except (OSError, RuntimeError):  # The second is a loop of links.
        raise UnusableReply(f"{name} cannot be reached; give another path.") from None
    return path
