"""Examines the set-up without spending anything."""

import re
import tempfile
from contextlib import aclosing, closing
from datetime import date
from pathlib import Path
from typing import Any, Literal

from cosaving import narration
from cosaving.budget.limits import dollars
from cosaving.checks import toolchains
from cosaving.checks.interpreter import project_python
from cosaving.checks.sandbox import Limits, Sandbox, sandbox_name
from cosaving.data import Data
from cosaving.errors import CosavingError
from cosaving.memory.store import Store
from cosaving.models.choice import choose_model
from cosaving.models.embedded import Embedded
from cosaving.models.endpoint import Endpoint
from cosaving.models.interface import Model
from cosaving.models.refusals import NoRoute
from cosaving.settings import Settings, load_settings


class Part(Data):
    name: str
    state: Literal["ok", "note", "problem"]
    text: str


async def examine(home: Path, root: Path, **given: Any) -> list[Part]:
    try:
        settings = load_settings(home, root, **given)
        limits = f"{narration.within(settings.limits)} a run{_periods(settings)}; settings: {home / 'config.toml'}"
        parts = [Part(name="limits", state="ok", text=limits), *await examine_model(settings)]
    except CosavingError as error:
        parts = [Part(name="settings", state="problem", text=str(error))]
    return [*parts, _sandbox(), await _interpreter(root), _store(home)]


def _periods(settings: Settings) -> str:
    periods = {
        "day": (settings.daily_tokens, settings.daily_cost),
        "month": (settings.monthly_tokens, settings.monthly_cost),
    }
    return "".join(
        f"; {limit} a {period}"
        for period, (tokens, usd) in periods.items()
        for limit in (tokens and f"{tokens:,} tokens", usd and dollars(usd))
        if limit
    )


async def examine_model(settings: Settings, key: str | None = None) -> list[Part]:
    """Whether the model is there and takes the key, and its price."""
    try:
        model = await choose_model(settings, key)
    except CosavingError as error:
        return [Part(name="model", state="problem", text=str(error))]
    async with aclosing(model):
        return [await _model(model), _price(model, settings)]


async def _model(model: Model) -> Part:
    where = f"{model.name}, {'embedded' if isinstance(model, Embedded) else f'at {model.endpoint}'}"
    try:
        await model.prepare()
        names = await model.names() if isinstance(model, Endpoint) and not isinstance(model, Embedded) else [model.name]
    except CosavingError as error:
        if isinstance(error, NoRoute) and "/openai/deployments/" in model.endpoint:
            return Part(
                name="model", state="note", text=f"{where}. A deployment lists no models, so it was not tested."
            )
        return Part(name="model", state="problem", text=f"{where}. {error}")
    if any(model.name in (name, name.removeprefix("models/"), name.removesuffix(":latest")) for name in names):
        return Part(name="model", state="ok", text=where)
    return Part(name="model", state="note", text=f"{where}, which lists only: {', '.join(names[:8]) or 'nothing'}.")


def _price(model: Model, settings: Settings) -> Part:
    if price := model.price:
        return Part(name="price", state="ok", text=f"${price.input:g} in and ${price.output:g} out, per million tokens")
    is_needed = settings.max_cost or settings.daily_cost or settings.monthly_cost
    text = "Unknown, so money cannot be limited. Give it with --price INPUT,OUTPUT or the price setting."
    return Part(name="price", state="problem" if is_needed else "note", text=text)


def _sandbox() -> Part:
    if name := sandbox_name():
        return Part(name="sandbox", state="ok", text=name)
    text = "None. Code is read but not run unless you agree. It needs macOS, or Linux 5.13 or later (WSL on Windows)."
    return Part(name="sandbox", state="problem", text=text)


async def _interpreter(root: Path) -> Part:
    """A project's own interpreter is a program that came with the project, so it is tried in the sandbox."""
    python = project_python(root.resolve())
    if sandbox_name() is None:
        return Part(name="interpreter", state="ok", text=str(python))
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder), {}, toolchains.readable(root.resolve(), python, ()), [Path(folder)])
        result = await sandbox.run([str(python), "-c", "import sys; print(*sys.version_info[:2], sep='.')"], Limits(20))
    if result.succeeded and re.fullmatch(r"\d+\.\d+", result.stdout.strip()):
        return Part(name="interpreter", state="ok", text=f"{python}, Python {result.stdout.strip()}")
    text = f"{python} does not start in the sandbox. Make the project's environment again, or remove it."
    return Part(name="interpreter", state="problem", text=text)


def _store(home: Path) -> Part:
    try:
        with closing(Store(home)) as store:
            if (health := store.execute("PRAGMA quick_check(1)")[0][0]) != "ok":
                raise store.damaged(health)
            runs, today = store.execute("SELECT count(*) FROM runs")[0][0], store.spent_since(date.today())
    except CosavingError as error:
        return Part(name="store", state="problem", text=str(error))
    spent = f"today {today.tokens:,} tokens{f' and {dollars(today.usd)}' if today.usd else ''}"
    return Part(name="store", state="ok", text=f"{store.file}: {narration.counted(runs, 'run')}, {spent}")
