"""What sandboxed code may read besides its copy, and the variables that it gets."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from cosaving.checks.interpreter import prefixes
from cosaving.workspace.programs import installed

PROBES = Path(__file__).with_name("probes")
_SYSTEM = (
    "usr bin sbin lib lib32 lib64 nix/store snap sys/devices/system/cpu sys/fs/cgroup sys/kernel/mm "
    "home/linuxbrew/.linuxbrew opt/homebrew opt/local System/Library System/Volumes/Preboot/Cryptexes "
    "Library/Apple Library/Developer Library/Frameworks Library/Java Applications/Xcode.app "
    "private/var/db/dyld private/var/db/timezone private/var/select"
)
_SETTINGS = (
    "alternatives ld.so.* ld-musl* passwd group hosts host.conf nsswitch.conf localtime timezone os-release protocols "
    "services mime.types fonts ssl/certs ssl/cert.pem ssl/openssl.cnf pki/ca-trust crypto-policies java* maven python3*"
)
_SERVICE_DATA = ("/usr/local/var", "/opt/homebrew/var", "/opt/local/var")
_PROGRAMS = ("node", "npm", "go", "cargo", "java", "mvn")
_PASSED_ON = "LANG LC_ALL TZ JAVA_HOME GOROOT LD_LIBRARY_PATH SYSTEMROOT SYSTEMDRIVE PROGRAMDATA COMSPEC PATHEXT"


def _cache(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def maven_repository() -> Path:
    return Path.home() / ".m2/repository"


def _go_modules() -> Path:
    return Path(os.environ.get("GOMODCACHE") or _cache("GOPATH", "go") / "pkg/mod")


def readable(root: Path, python: Path, programs: Iterable[str]) -> list[Path]:
    """The system's programs, the toolchains and their caches. `programs` are further ones that must start."""
    paths = [PROBES, *(Path("/", name) for name in _SYSTEM.split())]
    paths += [path for pattern in _SETTINGS.split() for path in Path("/etc").glob(pattern)]
    for prefix in prefixes(python):
        is_projects = prefix.resolve().is_relative_to(root)  # Then its links could lead anywhere.
        paths += [part for part in _installation(prefix) if not (is_projects and part.is_symlink())]
        paths += [python] if not is_projects and python.resolve().parent == prefix.resolve() / "bin" else []
    for program in filter(None, (installed(name, root) for name in {*_PROGRAMS, *programs})):
        for file in (program, program.resolve()):
            paths += _installation(file.parent.parent) if file.parent.name in ("bin", "shims") else [file]
    paths += [_cache("CARGO_HOME", ".cargo") / name for name in ("bin", "registry", "git", "config.toml")]
    paths += [_cache("RUSTUP_HOME", ".rustup"), _go_modules(), maven_repository(), Path.home() / "Library/Python"]
    paths += _cache("PYTHONUSERBASE", ".local").glob("lib/python*")
    paths += [Path(os.environ[name]) for name in ("JAVA_HOME", "GOROOT") if os.environ.get(name)]
    hidden = [root, Path.home(), *filter(Path.exists, map(Path, _SERVICE_DATA))]
    present = {path for path in paths if os.path.exists(path)}  # noqa: PTH110  (this never raises)
    outermost = sorted(path for path in present if path.is_symlink() or present.isdisjoint(path.parents))
    return [part for path in outermost for part in without(path, hidden)]


def _installation(prefix: Path) -> list[Path]:
    """A folder such as ~/.local or ~/.cargo holds private files too, so only a toolchain's usual parts are granted."""
    parts = "bin shims lib lib64 libexec include conf boot versions installs pyvenv.cfg conda-meta Python Resources"
    if (prefix / "pkg/tool").is_dir() and (prefix / "src/runtime").is_dir():  # Go compiles its library from source.
        return [prefix]
    shared = prefix.name == ".local" or Path.home().is_relative_to(prefix)
    return [prefix / name for name in (["bin"] if shared else [*parts.split(), "share", "ssl"])]


def without(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """Grants reach all that lies below them, so one that holds a hidden path is split into its other parts."""
    real = path.resolve()
    below = [each for each in hidden if each.is_relative_to(real)]
    if not below:
        yield path
    elif real not in below and os.access(real, os.R_OK):
        for child in real.iterdir():
            if not child.is_symlink():
                yield from without(child, below)


def environment(python: Path, imports: Iterable[Path], own: Path, kept: Path) -> dict[str, str]:
    """None of the user's variables but a harmless few. `own` is emptied for each run, and `kept` holds build caches."""
    return {
        **{name: os.environ[name] for name in _PASSED_ON.split() if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(own)),
        **dict.fromkeys(("CI", "NO_COLOR", "PYTHONDONTWRITEBYTECODE", "PYTHONUTF8", "UV_NO_SYNC", "UV_OFFLINE"), "1"),
        **dict.fromkeys(("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"), "dummy"),
        "PATH": os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute()),
        "PYTHONPATH": os.pathsep.join(map(str, imports)),
        "PYTHONHASHSEED": "0",
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE") or _default_user_base(python),
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
        "QT_QPA_PLATFORM": "offscreen",
        "MPLBACKEND": "Agg",
        "npm_config_update_notifier": "false",
        "npm_config_offline": "true",
        "CARGO_HOME": str(_cache("CARGO_HOME", ".cargo")),
        "CARGO_TARGET_DIR": str(kept / "cargo"),
        "CARGO_NET_OFFLINE": "true",
        "RUSTUP_HOME": str(_cache("RUSTUP_HOME", ".rustup")),
        "GOCACHE": str(kept / "go"),
        "GOMODCACHE": str(_go_modules()),
        "GOPROXY": "off",
        "JAVA_TOOL_OPTIONS": f'-XX:-UsePerfData "-Djava.io.tmpdir={own}" -Djava.awt.headless=true',
    }


def _default_user_base(python: Path) -> str:
    """Where `pip install --user` put packages. Python would look under the sandbox's own home."""
    real = python.resolve()
    if sys.platform == "darwin" and "Versions" in real.parts[:-1]:
        return str(Path.home() / "Library/Python" / real.parts[real.parts.index("Versions") + 1])
    return str(Path(os.environ["APPDATA"], "Python") if sys.platform == "win32" else Path.home() / ".local")
