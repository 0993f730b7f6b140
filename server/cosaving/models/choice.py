"""From settings to a model."""

import asyncio
import os
import re
from contextlib import aclosing

from cosaving.budget.prices import listing
from cosaving.errors import UsageError
from cosaving.events import Started
from cosaving.models.address import OPENAI_URL, without_credentials
from cosaving.models.embedded import Embedded, find_file
from cosaving.models.endpoint import Endpoint
from cosaving.models.interface import Model
from cosaving.settings import Settings

DEFAULT_OPENAI_MODEL = "gpt-6-luna"


async def choose_model(settings: Settings, key: str | None = None) -> Model:
    """Raises NotDownloaded where the embedded model is meant and is not here yet. The caller closes the model."""
    key = os.environ.get("OPENAI_API_KEY") if key is None else key
    if settings.model_file or settings.model == "embedded" or not (settings.model or settings.base_url or key):
        return Embedded(find_file(settings.model_file))
    url = settings.base_url or OPENAI_URL
    if not (key or settings.base_url):
        raise UsageError(f"{settings.model} needs a key or an endpoint. Set OPENAI_API_KEY, or give --base-url.")
    name = settings.model or await _unnamed_model(url, key)
    listed = await asyncio.to_thread(listing, name, url)
    model = Endpoint(name, url, key, settings.price or (listed.price if listed else None), settings.reasoning_effort)
    if listed and listed.price == model.price:
        model.flat_until = listed.flat_until
    return model


def settings_of(started: Started, settings: Settings) -> Settings:
    """The user's settings, with the model that a run was started with."""
    if started.endpoint == "embedded":
        return settings.but(model="embedded")
    is_same_server = settings.base_url and without_credentials(settings.base_url) == started.endpoint
    url = settings.base_url if is_same_server else started.endpoint
    return settings.but(model=started.model, base_url=url, model_file=None, price=started.price)


async def _unnamed_model(url: str, key: str | None) -> str:
    if without_credentials(url) == OPENAI_URL:
        return DEFAULT_OPENAI_MODEL
    if deployment := re.search(r"/openai/deployments/([^/?]+)", url):
        return deployment[1]
    async with aclosing(Endpoint("", url, key)) as endpoint:
        names = await endpoint.names()
    if len(names) != 1:
        raise UsageError(f"Name a model with --model. {endpoint.endpoint} serves: {', '.join(names[:12]) or 'none'}.")
    return names[0]
