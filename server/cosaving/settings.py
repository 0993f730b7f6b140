"""Settings: the user's file, then the environment, then what a shell passes. A project's file can only tighten them."""

import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from pydantic import ValidationError

from cosaving.budget.limits import DEFAULT_SECONDS, DEFAULT_TOKENS, DEFAULT_USD, Amount, Limits, PeriodLimits, Tokens
from cosaving.budget.prices import Price
from cosaving.data import Data
from cosaving.errors import UsageError
from cosaving.events import PolicyName

PROJECT_FILE = ".cosaving.toml"
_LARGEST_FILE = 100_000
_Parsed = TypeVar("_Parsed", bound=Data)


class Settings(PeriodLimits):
    model: str | None = None
    """The model's name at its endpoint. "embedded" is the one that runs on this machine."""
    base_url: str | None = None
    model_file: Path | None = None
    """A GGUF file for the embedded model, in place of the download."""
    price: Price | None = None
    reasoning_effort: str | None = None
    embeddings_model: str | None = None
    """For the `paper` policy: the endpoint's embeddings model, in place of the local one."""
    policy: PolicyName = "lean"
    test: str | None = None
    max_tokens: Tokens = DEFAULT_TOKENS
    max_seconds: Amount = DEFAULT_SECONDS
    max_cost: Amount | None = None

    @property
    def limits(self) -> Limits:
        return Limits(tokens=self.max_tokens, seconds=self.max_seconds, usd=self.max_cost)


class ProjectSettings(Data):
    test: str | None = None
    max_tokens: Tokens | None = None
    max_seconds: Amount | None = None
    max_cost: Amount | None = None


def default_home() -> Path:
    """Where runs, memory and the user's settings are kept."""
    return Path(os.environ.get("COSAVING_HOME") or platformdirs.user_data_dir("cosaving")).expanduser().absolute()


def load_settings(home: Path, root: Path | None = None, **given: Any) -> Settings:
    """`given` are the user's explicit choices, of which None means not given."""
    chosen = read_settings(Settings, home / "config.toml").model_dump(exclude_unset=True)
    environment = {"base_url": os.environ.get("OPENAI_BASE_URL"), "model": os.environ.get("COSAVING_MODEL")}
    if (given.get("model") or environment["model"] or chosen.get("model")) != chosen.get("model"):
        chosen.pop("price", None)  # It was the price of another model.
    chosen |= {name: value for name, value in environment.items() if value}
    if root:
        ceilings = {"max_tokens": DEFAULT_TOKENS, "max_seconds": DEFAULT_SECONDS, "max_cost": DEFAULT_USD} | chosen
        for name, value in read_settings(ProjectSettings, root / PROJECT_FILE).model_dump(exclude_none=True).items():
            chosen[name] = value if name == "test" else min(value, ceilings[name])
    return validated(Settings, chosen | {name: value for name, value in given.items() if value is not None})


def validated(kind: type[_Parsed], values: Any, source: str = "") -> _Parsed:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise UsageError(f"{source}{name} cannot be set here. Use: {', '.join(kind.model_fields)}.") from None
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise UsageError(f"{source}{name or 'the value'} is not valid: {cause}.") from None


def read_settings(kind: type[_Parsed], file: Path) -> _Parsed:
    if not file.is_file():
        return kind()
    if file.stat().st_size > _LARGEST_FILE:
        raise UsageError(f"{file} is larger than {_LARGEST_FILE:,} bytes. Keep only settings in it.")
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML in UTF-8: {error}. Mend or remove it.") from None
    return validated(kind, {name.replace("-", "_"): value for name, value in values.items()}, f"{file}: ")
