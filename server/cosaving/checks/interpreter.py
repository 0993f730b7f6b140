"""Finds the Python that a project runs on. Nothing from the workspace is run to find out."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from cosaving.workspace.programs import installed

_ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
_PYTEST_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_PYTHONPATH = re.compile(r"^pythonpath *= *(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)


def project_python(root: Path) -> Path:
    """The project's own environment, else the active one, else the Python on the PATH, else ours."""
    own = [root / name for name in _ENVIRONMENT_FOLDERS] + sorted(file.parent for file in root.glob("*/pyvenv.cfg"))
    active = [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    for folder in filter(is_environment, own + active):
        for program in ("bin/python", "Scripts/python.exe", "python.exe"):
            if (folder / program).is_file():
                return folder / program
    found = installed("python" if sys.platform == "win32" else "python3", root)
    ours = Path(getattr(sys, "_base_executable", sys.executable))
    return (found and _behind_shim(found, _pinned_version(root))) or ours


def is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")  # noqa: PTH112, PTH113  (these never raise)


def prefixes(python: Path) -> list[Path]:
    """The environment that an interpreter belongs to, and the installation behind it."""
    folders = [python.parent, python.resolve().parent]
    with suppress(OSError):
        settings = (python.parent.parent / "pyvenv.cfg").read_text("utf-8", "replace")
        folders += map(Path, re.findall(r"^home *= *(.+?)\s*$", settings, re.MULTILINE))
    candidates = (folder.parent if folder.name in ("bin", "Scripts") else folder for folder in folders)
    # A project can write anything into these files, so each folder has to look like what it claims to be.
    return [p for p in dict.fromkeys(candidates) if is_environment(p) or any(p.glob("lib*/python3*/os.py"))]


def source_roots(root: Path) -> list[str]:
    """The folders that imports start from: pytest's `pythonpath`, `src`, and `lib` where it holds a package."""
    names = []
    for file in filter(Path.is_file, map(root.joinpath, _PYTEST_FILES)):
        with suppress(OSError):
            if stated := _PYTHONPATH.search(re.sub("#.*", "", file.read_text("utf-8", "replace"))):
                names += re.findall(r"[\w./-]{1,200}", stated[1])
    usual = ["src", "lib"] if any(root.glob("lib/*/__init__.py")) else ["src"]
    names += [name for name in usual if not (root / name / "__init__.py").exists()]
    folders = (folder.resolve() for folder in map(root.joinpath, names) if folder.is_dir())
    return [folder.relative_to(root).as_posix() for folder in folders if root in folder.parents]


def import_roots(python: Path, root: Path) -> list[str]:
    """The source roots, those of editable installs, and the root itself."""
    found = source_roots(root)
    inside = re.compile(re.escape(str(root)) + r"[/\\]([^'\"\r\n]+)")
    for prefix in prefixes(python)[:1]:
        for packages in (*prefix.glob("lib/python*/site-packages"), prefix / "Lib/site-packages"):
            for file in (*packages.glob("*.pth"), *packages.glob("*.egg-link"), *packages.glob("__editable__*.py")):
                with suppress(OSError):
                    folders = map(Path, inside.findall(file.read_text(errors="replace")))
                    # A finder maps each package to its folder, while the other files list the folders above.
                    found += [(folder.parent if file.suffix == ".py" else folder).as_posix() for folder in folders]
    return list(dict.fromkeys([*found, "."]))


def _pinned_version(root: Path) -> str:
    with suppress(OSError):
        if version := re.fullmatch(r"\w[\w.-]*", (root / ".python-version").read_text(errors="replace").strip()):
            return version[0]
    return ""


@cache
def _behind_shim(program: Path, version: str) -> Path | None:
    """pyenv, asdf and macOS put a stand-in on the PATH, which is slow and does not work in the sandbox."""
    if prefixes(program) and program.parent != Path("/usr/bin" if sys.platform == "darwin" else ""):
        return program
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.check_output(
            [program, "-I", "-S", "-Xutf8", "-c", "import sys; print(sys.executable)"],
            cwd=program.anchor,
            env={**os.environ, "PYENV_VERSION": version} if version else None,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=5,
        )
        return Path(os.fsdecode(answer.strip()))
    return _behind_shim(program, "") if version else None
