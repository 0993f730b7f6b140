"""What `batch` and `bench` share in a terminal: their options, a crew, and a progress bar."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cosaving.cli import options
from cosaving.cli.output import say

if TYPE_CHECKING:
    from cosaving.bench.crew import Crew
    from cosaving.bench.purse import Purse
    from cosaving.budget.limits import Spend
    from cosaving.data import Data
    from cosaving.memory.store import Store
    from cosaving.settings import Settings

MOST_JOBS = 64
TotalTokens = Annotated[str | None, Option(metavar="N", help="The limit in tokens of all runs.  [default: 2000000]")]
TotalCost = Annotated[
    str | None, Option(metavar="USD", help="The limit in dollars of all runs.  [default: 5, if the price is known]")
]
Jobs = Annotated[int, Option("--jobs", "-j", metavar="N", min=1, max=MOST_JOBS, help="How many runs go on at once.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run the code on the workers of this Dask scheduler.")]


@dataclass(frozen=True)
class Terms:
    model: options.Model = None
    base_url: options.BaseUrl = None
    model_file: options.ModelFile = None
    price: options.Price = None
    max_tokens: options.MaxTokens = None
    max_seconds: options.MaxSeconds = None
    max_cost: options.MaxCost = None
    total_tokens: TotalTokens = None
    total_cost: TotalCost = None
    scheduler: Scheduler = None

    def given(self, kind: type["Data"]) -> dict[str, Any]:
        """Those that were given, of the fields of `kind`."""
        return {name: value for name, value in asdict(self).items() if name in kind.model_fields and value is not None}


def with_terms(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options. This gives a command those of `Terms`, in place of its first parameter."""
    own, shared = inspect.signature(command).parameters, inspect.signature(Terms).parameters

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(Terms(**{name: given.pop(name) for name in shared}), **given)

    gathered.__signature__ = inspect.Signature([*list(own.values())[1:], *shared.values()])  # type: ignore[attr-defined]
    return gathered


@asynccontextmanager
async def crew_for(
    terms: Terms, settings: "Settings", books: Sequence["Store"], before: "Spend", jobs: int
) -> AsyncIterator["Crew"]:
    import asyncio
    import signal
    import sys

    from cosaving.bench.crew import Crew
    from cosaving.bench.purse import Purse, Total
    from cosaving.bench.sites import site_at
    from cosaving.models.choice import choose_model
    from cosaving.settings import validated

    total = validated(Total, terms.given(Total))
    async with aclosing(await choose_model(settings)) as model, site_at(terms.scheduler) as site:
        purse = Purse(total.enforceable(model, settings), books, settings, before)
        await model.prepare()
        if (task := asyncio.current_task()) and sys.platform != "win32":
            for ending in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(ending, task.cancel)
        # The embedded model answers one call at a time, and the others' waiting would spend their time.
        yield Crew(model, settings, purse, site, 1 if model.endpoint == "embedded" else jobs)


def spending(purse: "Purse") -> str:
    from cosaving.budget.limits import dollars

    spent, total = purse.settled, purse.total
    money = f", {dollars(spent.usd)} of {dollars(total.total_cost)}" if total.total_cost else ""
    return f"{spent.tokens:,} of {total.total_tokens:,} tokens{money}"


@contextmanager
def counting(total: int, purse: "Purse") -> Iterator[Callable[[str], None]]:
    """Gives the function that tells of one more finished run. A pipe gets the lines without the bar."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn(), "{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        runs = bar.add_task(spending(purse), total=total)

        def advance(line: str) -> None:
            bar.update(runs, advance=1, description=spending(purse))
            with suppress(OSError):  # A closed pipe must not end runs that are being paid for.
                say(f"[{bar.tasks[0].completed:.0f}/{total}] {line}")

        yield advance
