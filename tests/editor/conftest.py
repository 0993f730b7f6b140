"""The specs here drive the packaged extension. `.ci/editor` runs them, since a plain `pytest` does not collect them."""

import shutil
from pathlib import Path

import pytest

VSIX = Path(__file__).parents[2] / "dist" / "cosaving.vsix"


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])


@pytest.fixture(scope="session")
def extensions(tmp_path_factory):
    from tests.editor.workbench import install

    assert VSIX.is_file(), "Package the extension first: npm run package"
    folder = tmp_path_factory.mktemp("extensions")
    install(VSIX, tmp_path_factory.mktemp("installer"), folder)
    return folder


@pytest.fixture(scope="session")
def storage(tmp_path_factory):
    """The extension's global storage, shared so that the backend is installed once."""
    return tmp_path_factory.mktemp("storage")


@pytest.fixture
def editor(browser, extensions, storage, server, tmp_path_factory):
    """Not yet opened. Its model is `server`, and its store is `store`. The last screen is kept as last.png."""
    from tests.editor.workbench import Workbench

    data = tmp_path_factory.mktemp("editor")
    (data / "User" / "globalStorage").mkdir(parents=True)
    (data / "User" / "globalStorage" / "cosaving.cosaving").symlink_to(storage)
    (data / "project").mkdir()
    model = {"cosaving.model": "scripted", "cosaving.baseUrl": server.url}
    workbench = Workbench(browser, data, extensions, data / "project", model)
    try:
        yield workbench
        workbench.page.screenshot(path=data / "last.png")
    finally:
        workbench.close()
