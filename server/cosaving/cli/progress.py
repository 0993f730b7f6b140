"""Progress on stderr: live gauges in a terminal, plain lines in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from cosaving import events, narration
from cosaving.budget.limits import dollars
from cosaving.cli.output import harmless, say
from cosaving.memory.recorder import Listener
from cosaving.run import Run

if TYPE_CHECKING:
    from rich.console import RenderableType

_RUNNING_OUT = 0.8


@contextmanager
def watching() -> Iterator[Listener]:
    if not sys.stderr.isatty():
        yield _tell
        return
    from rich.console import Console
    from rich.live import Live

    gauges = _Gauges()
    with Live(gauges, console=Console(stderr=True), refresh_per_second=5, transient=True) as live:

        def listen(run: Run, event: events.Event) -> None:
            gauges.run, gauges.updated = run, time.monotonic()
            if line := narration.line(run, event):
                live.console.print(harmless(line), markup=False, highlight=False, emoji=False)

        yield listen


def _tell(run: Run, event: events.Event) -> None:
    if line := narration.line(run, event):
        with suppress(OSError):  # A closed pipe must not end a run that is being paid for.
            say(line)


class _Gauges:
    run: Run | None = None
    updated = 0.0

    def __rich__(self) -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        if not (run := self.run):
            return "Reading the workspace"
        spent, limits = run.spent_live.but(seconds=run.seconds + time.monotonic() - self.updated), run.limits
        amounts = {
            "tokens": f"{spent.tokens:,} of {limits.tokens:,}",
            "time": f"{spent.seconds:.0f} of {limits.seconds:g} s",
            "money": f"{dollars(spent.usd)} of {dollars(limits.usd)}",
        }
        grid = Table.grid(padding=(0, 2))
        grid.title, grid.title_justify = narration.activity(run), "left"
        for name, share in limits.shares(spent).items():
            colour = "yellow" if share >= _RUNNING_OUT else "green"
            grid.add_row(
                name, ProgressBar(1, share, width=30, complete_style=colour, finished_style="red"), amounts[name]
            )
        return grid


@contextmanager
def downloading() -> Iterator[Callable[[str, float | None], None]]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True)) as bars:

        def show(label: str, share: float | None) -> None:
            if share is None:
                bars.console.print(label, markup=False, highlight=False)
                return
            if label not in tasks:
                tasks[label] = bars.add_task(label, total=1)
            bars.update(tasks[label], completed=share)

        yield show
