"""From the editor's preferences to settings, and from those to a model and its key."""

import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosaving.errors import CosavingError, UsageError
from cosaving.lsp.editor_model import PREFIX, EditorModel
from cosaving.lsp.protocol import Address, Agreement, Extra, Nothing, Text
from cosaving.models.address import OPENAI_URL, without_credentials
from cosaving.models.choice import choose_model
from cosaving.models.interface import Model
from cosaving.settings import PROJECT_FILE, ProjectSettings, Settings, default_home, load_settings, read_settings

if TYPE_CHECKING:
    from cosaving.lsp.server import CosavingServer


class Declined(CosavingError):
    """The user stopped a run before it began."""


def settings_for(preferences: dict[str, Any] | None, root: Path | None) -> Settings:
    """The editor's preferences go before config.toml, and a project's file tightens them as it does that."""
    given = {name: value for name, value in (preferences or {}).items() if value not in (None, "")}
    project = read_settings(ProjectSettings, root / PROJECT_FILE).model_dump(exclude_none=True) if root else {}
    for name in project.keys() & given.keys():
        given[name] = min(project[name], given[name])
    settings = load_settings(default_home(), root, **given)
    return settings.but(model_file=None) if "model" in given and "model_file" not in given else settings


async def model_for(server: "CosavingServer", settings: Settings) -> Model:
    """The caller closes it."""
    if not server.extension:
        return await choose_model(settings)
    embeds_locally = settings.policy.startswith("paper") and not settings.embeddings_model
    if embeds_locally and not importlib.util.find_spec("fastembed"):
        await server.extension.request("install", Extra(name="paper"), Nothing)
    importlib.invalidate_caches()  # Packages may have been installed since the last look.
    if settings.model and settings.model.startswith(PREFIX):
        return EditorModel(server.extension, settings.model, settings.price)
    return await choose_model(settings, await key_for(server, settings.base_url))


async def chosen_model(server: "CosavingServer", root: Path) -> tuple[Model, Settings]:
    """Has the user pick a model where none is ready."""
    settings = server.settings(root)
    try:
        return await model_for(server, settings), settings
    except CosavingError as error:
        if not server.extension or (settings.base_url and not isinstance(error, UsageError)):
            raise
    if not (await server.extension.request("chooseModel", Nothing(), Agreement)).agreed:
        raise Declined("No model was chosen.")
    settings = server.settings(root)
    return await model_for(server, settings), settings


async def key_for(server: "CosavingServer", base_url: str | None) -> str:
    """A key goes only to the endpoint that it was given for, whether in the editor or in the environment."""
    endpoint = without_credentials(base_url or OPENAI_URL)
    if server.extension and (key := (await server.extension.request("key", Address(base_url=endpoint), Text)).text):
        return key
    of_environment = without_credentials(load_settings(default_home()).base_url or OPENAI_URL)
    return os.environ.get("OPENAI_API_KEY", "") if endpoint == of_environment else ""
