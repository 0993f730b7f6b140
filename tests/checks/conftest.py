import sys

import pytest

from cosaving.checks.checker import Checker
from cosaving.workspace.snapshot import Workspace


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return (tmp_path / "project").resolve()


@pytest.fixture
def lay(root):
    def write(files):
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def check(root):
    async def run(changes, requirement="Change it.", buffers=None, **options):
        async with Checker(Workspace(root, buffers), requirement, **options) as checker:
            return await checker.check(changes)

    return run


@pytest.fixture(scope="session")
def bare_environment(tmp_path_factory):
    import venv

    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=sys.platform != "win32")
    return folder


@pytest.fixture(autouse=True)
def _known_interpreter(monkeypatch, bare_environment):
    """One with no packages, whatever the machine has installed."""
    monkeypatch.setenv("VIRTUAL_ENV", str(bare_environment))


@pytest.fixture
def with_pytest(monkeypatch, lay, _known_interpreter):
    """Our own, without its plugins, which are slow to load."""
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    lay({"sitecustomize.py": "import os\nos.environ['PYTEST_DISABLE_PLUGIN_AUTOLOAD'] = '1'\n"})
