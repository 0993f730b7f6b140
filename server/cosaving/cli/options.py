"""Options that several commands share. Numbers stay text here, and the settings validate them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Dir = Annotated[Path, Option("--dir", metavar="FOLDER", help="The project's folder.")]
RunId = Annotated[str | None, Argument(metavar="[RUN]", help="A run's id. The default is the latest one here.")]
Json = Annotated[bool, Option("--json", help="Print JSON on stdout.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Accept the proposal, and a model's download, without asking.")]
Model = Annotated[str | None, Option(metavar="NAME", help='The model, or "embedded".')]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible endpoint.")]
ModelFile = Annotated[Path | None, Option(metavar="GGUF", help="Run this file as the embedded model.")]
Policy = Annotated[str | None, Option(metavar="NAME", help="lean (the default), thorough, paper or chain.")]
HERE = Path()


@dataclass(frozen=True)
class Choice:
    model: Model = None
    base_url: BaseUrl = None
    model_file: ModelFile = None
    price: Annotated[str | None, Option(metavar="IN,OUT", help="The model's price in dollars per million tokens.")] = (
        None
    )


@dataclass(frozen=True)
class Terms(Choice):
    max_tokens: Annotated[str | None, Option(metavar="N", help="The limit in tokens.  [default: 60000]")] = None
    max_seconds: Annotated[str | None, Option(metavar="S", help="The limit in seconds.  [default: 900]")] = None
    max_cost: Annotated[
        str | None, Option(metavar="USD", help="The limit in dollars.  [default: 1, if the price is known]")
    ] = None

    @property
    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Terms)}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options. This gives a command those of its first parameter, which is a dataclass."""
    group, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(group.annotation).parameters

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(group.annotation(**{name: given.pop(name) for name in shared}), **given)

    gathered.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return gathered
