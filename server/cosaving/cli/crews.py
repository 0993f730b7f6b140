"""What `batch` and `bench` share in a terminal: their options, a crew, and a progress bar."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cosaving.cli import options
from cosaving.cli.output import say

if TYPE_CHECKING:
    from cosaving.bench.crew import Crew
    from cosaving.bench.purse import Purse
    from cosaving.budget.limits import Spend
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
class Terms(options.Terms):
    total_tokens: TotalTokens = None
    total_cost: TotalCost = None
    scheduler: Scheduler = None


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

    given = {"total_tokens": terms.total_tokens, "total_cost": terms.total_cost}
    total = validated(Total, {name: value for name, value in given.items() if value is not None})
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
