"""`build` and `resume`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cosaving.cli import options
from cosaving.errors import UsageError

_LARGEST_FILE = 1_000_000


@options.grouped
def build(
    terms: options.Terms,
    requirement: Annotated[
        str, Argument(help="What to build or change. @FILE reads it from a file, and - from stdin.")
    ],
    folder: options.Dir = options.HERE,
    test: Annotated[str | None, Option(metavar="COMMAND", help="A command that must pass, run in the sandbox.")] = None,
    policy: options.Policy = None,
    fresh: Annotated[bool, Option("--fresh", help="Do not answer from memory.")] = False,
    follow_up: Annotated[
        bool | None, Option("--follow-up/--no-follow-up", help='Go on from the last run, as "now also ..." does.')
    ] = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Build a program, or change the project in the folder."""
    from cosaving.checks.sandbox import sandbox_name
    from cosaving.cli.output import ask, can_ask
    from cosaving.cli.session import conduct, hand_over
    from cosaving.events import Request
    from cosaving.memory.store import Store
    from cosaving.settings import default_home, load_settings

    home, folder = default_home(), folder.expanduser()
    settings = load_settings(home, folder, test=test, policy=policy, **terms.settings)
    question = "There is no sandbox on this machine. Run the model's code unconfined, to check it?"
    request = Request(
        requirement=_text_of(requirement),
        root=str(folder),
        policy=settings.policy,
        limits=settings.limits,
        test=settings.test,
        fresh=fresh,
        follow_up=follow_up,
        unsandboxed=can_ask() and not yes and sandbox_name() is None and ask(question, "n/y") == "y",
    )
    if not folder.exists():
        folder.mkdir(parents=True)
    store = Store(home)
    run = conduct(store, settings, yes, lambda engine: engine.build(request))
    raise Exit(hand_over(store, run, yes, as_json))


def resume(
    run_id: options.RunId = None,
    folder: options.Dir = options.HERE,
    max_tokens: Annotated[str | None, Option(metavar="N", help="Tokens to add to the run's limit.")] = None,
    max_seconds: Annotated[str | None, Option(metavar="S", help="Seconds to add.")] = None,
    max_cost: Annotated[str | None, Option(metavar="USD", help="Dollars to add.")] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    model_file: options.ModelFile = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Go on with a run that stopped, without paying twice."""
    from cosaving.budget.limits import Spend
    from cosaving.cli.session import conduct, find_run, hand_over
    from cosaving.memory.store import Store
    from cosaving.models.choice import settings_of
    from cosaving.settings import default_home, load_settings

    store = Store(default_home())
    run = find_run(store, run_id, folder, "unfinished")
    given = load_settings(store.home, max_tokens=max_tokens, max_seconds=max_seconds, max_cost=max_cost)
    more = Spend(
        tokens=given.max_tokens if max_tokens else 0,
        seconds=given.max_seconds if max_seconds else 0,
        usd=given.max_cost if max_cost else None,
    )
    chosen = {"model": model, "base_url": base_url, "model_file": model_file}
    settings = settings_of(run.started, given).but(**{name: value for name, value in chosen.items() if value})
    run = conduct(store, settings, yes, lambda engine: engine.resume(run.id, more))
    raise Exit(hand_over(store, run, yes, as_json))


def _text_of(requirement: str) -> str:
    is_file = requirement.startswith("@") and (" " not in requirement or Path(requirement[1:200]).is_file())
    try:
        if requirement == "-":
            return sys.stdin.buffer.read(_LARGEST_FILE).decode("utf-8", "surrogateescape")
        if is_file:
            with Path(requirement[1:]).expanduser().open("rb") as file:
                return file.read(_LARGEST_FILE).decode("utf-8", "surrogateescape")
    except OSError as error:
        raise UsageError(
            f"The requirement in {requirement[1:]} cannot be read: {error.strerror}. Check the path."
        ) from None
    return requirement
