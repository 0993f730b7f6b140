from contextlib import aclosing

import pytest

from cosaving.engine import Engine
from cosaving.models.choice import choose_model
from cosaving.review.free import check
from cosaving.review.reviewer import Reviewer
from cosaving.review.targets import Target
from cosaving.settings import load_settings
from cosaving.workspace.snapshot import Workspace


@pytest.fixture
def reviewed(store, server, tmp_path):
    """Writes the files, and reviews them: with the model if there is a script."""

    async def review(files, *script, targets=None, fresh=False, **given):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(text.encode("utf-8", "surrogateescape"))
        workspace, targets = Workspace(tmp_path), targets or [Target(path) for path in files]
        found = await check(store, workspace, targets)
        if script and (reviewer := Reviewer(found, workspace, targets, fresh)).has_work:
            server.script = list(script)
            settings = load_settings(store.home, model="scripted", base_url=server.url, **given)
            async with aclosing(await choose_model(settings)) as model:
                await reviewer.run(Engine(store, model, settings), settings)
        return found

    return review
