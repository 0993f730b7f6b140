"""The files that a task starts from."""

import importlib.util
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from cosaving.bench.tasks import Task, inside
from cosaving.errors import CosavingError, UsageError
from cosaving.workspace.snapshot import encode

Files = Mapping[str, bytes]
LARGEST_START = 200_000_000


def starting_files(task: Task) -> Files:
    unpacked = _unpacked(archive_of(task.sdist)) if task.sdist else {}
    return unpacked | {path: encode(text) for path, text in task.files.items()}


def lay(files: Files, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def archive_of(sdist: str) -> Path:
    """A release is fetched once, by pip, from the index that the user has set."""
    if sdist.endswith(".tar.gz"):
        return Path(sdist)
    cache = platformdirs.user_cache_path("cosaving") / "sdists"
    kept = cache / f"{sdist}.tar.gz"
    if kept.is_file():
        return kept
    cache.mkdir(parents=True, exist_ok=True)
    pip = [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else ["pip"]
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        download = ["download", "--quiet", "--no-deps", "--no-binary", sdist.partition("==")[0], "-d", folder, sdist]
        try:
            said = subprocess.run([*pip, *download], capture_output=True, text=True, stdin=subprocess.DEVNULL).stderr
        except OSError:
            said = "pip is not installed"
        if not (archive := next(Path(folder).glob("*.tar.gz"), None)):
            cause = "".join(said.strip().splitlines()[-1:])
            raise CosavingError(f"{sdist} could not be fetched ({cause}). Give the path of its .tar.gz instead.")
        return archive.replace(kept)


def _unpacked(file: Path) -> dict[str, bytes]:
    """Its plain files, without the one folder that an sdist wraps them in."""
    files, size = {}, 0
    try:
        with tarfile.open(file) as archive:
            for member in archive:
                if (size := size + member.size + tarfile.BLOCKSIZE) > LARGEST_START:
                    raise UsageError(f"{file} holds more than {LARGEST_START // 10**6} MB. Give a smaller project.")
                if member.isfile() and (content := archive.extractfile(member)):
                    files[inside(member.name)] = content.read()
    except (OSError, EOFError, ValueError, tarfile.TarError) as error:
        raise UsageError(f"{file} cannot be unpacked: {error}. Give a whole sdist.") from None
    is_wrapped = len({path.partition("/")[0] for path in files}) == 1 and all("/" in path for path in files)
    return {path.partition("/")[2]: data for path, data in files.items()} if is_wrapped else files
