import json
import subprocess
import sys
import tomllib
from pathlib import Path

from cosaving.lsp import protocol
from cosaving.lsp.requests import HANDLERS

ROOT = Path(__file__).parents[2]
MANIFEST = json.loads((ROOT / "package.json").read_text("utf-8"))


def test_the_shared_schema_is_current():
    remedy = "python -m cosaving.lsp.protocol > shared/protocol.schema.json && npm run protocol"
    assert json.loads((ROOT / "shared/protocol.schema.json").read_text("utf-8")) == json.loads(protocol.schema()), (
        remedy
    )


def test_every_request_has_a_handler():
    assert HANDLERS.keys() == protocol.TO_SERVER.keys()


def test_the_extension_has_the_packages_version():
    assert MANIFEST["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]


def test_a_workspace_can_set_only_the_test_command():
    settings = MANIFEST["contributes"]["configuration"]["properties"]
    assert [name for name in settings if settings[name]["scope"] not in ("machine", "application")] == ["cosaving.test"]


def test_the_server_starts_without_the_engine():
    start = "import sys, cosaving.lsp.server as s, cosaving.lsp.review as r; r.register(s.CosavingServer())"
    subprocess.run([sys.executable, "-c", f"{start}; sys.exit('pydantic' in sys.modules)"], check=True)
