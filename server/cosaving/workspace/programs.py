"""The user's own programs, run so that a workspace can neither stand in for them nor configure what they start."""

import os
import shutil
import subprocess
from pathlib import Path

_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


def installed(program: str, root: Path) -> Path | None:
    """A program on the PATH that is the user's and not the workspace's."""
    folders = [folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute()]
    # Before Python 3.12, `which` tries no suffix on a whole path.
    suffixes = os.environ.get("PATHEXT", ".EXE").split(os.pathsep) if os.name == "nt" else []
    names = [*(program + suffix for suffix in suffixes), program]
    found = (shutil.which(str(folder / name)) for folder in folders for name in names)
    at_home = Path.home().is_relative_to(root)
    return next((Path(file) for file in found if file and (at_home or not Path(file).is_relative_to(root))), None)


def run_git(root: Path, *arguments: str, seconds: float, given: str = "") -> subprocess.CompletedProcess[bytes] | None:
    """None where git is not installed. The caller picks commands that run no filter or driver."""
    if not (git := installed("git", root)):
        return None
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _OFFLINE
    command = [str(git), "--no-pager", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(
        command, cwd=root, env=environment, input=given.encode(), capture_output=True, timeout=seconds
    )
