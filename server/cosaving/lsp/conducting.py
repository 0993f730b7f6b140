"""A run in an editor: choosing the model, showing the run as it goes, and handing its result over."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types

from cosaving import narration
from cosaving.engine import Engine
from cosaving.events import Event, Streamed
from cosaving.lsp.choosing import Declined, chosen_model, model_for
from cosaving.lsp.gauges import gauges, tightest
from cosaving.lsp.offering import offer
from cosaving.lsp.run_view import run_view
from cosaving.memory.recorder import Listener
from cosaving.models.choice import settings_of
from cosaving.run import Run

if TYPE_CHECKING:
    from cosaving.lsp.server import CosavingServer, Start

_TICK_SECONDS = 0.25
Show = Callable[[Run, float], None]
"""Gets the run, and the seconds that it has used."""


async def conduct(server: "CosavingServer", root: Path, start: "Start", resuming: Run | None) -> Run:
    async def run() -> Run:
        if resuming:
            settings = settings_of(resuming.started, server.settings(root))
            model = await model_for(server, settings)
        else:
            model, settings = await chosen_model(server, root)
        async with aclosing(model), _display(server, task) as show, _ticking(show) as listen:
            return await start(Engine(server.store, model, settings, listen, server.buffers(root)), settings)

    task = asyncio.create_task(run())
    server.runs.add(task)
    try:
        ended = await task
    except asyncio.CancelledError:
        raise Declined("The run was cancelled before it began.") from None
    finally:
        server.runs.discard(task)
    if ended.pending and not server.extension:
        server.in_background(offer(server, ended))
    return ended


@asynccontextmanager
async def _ticking(show: Show) -> AsyncIterator[Listener]:
    """Shows each event at once, and between events a few times a second, so that the clock moves."""
    latest: tuple[Run, float] | None = None

    def listen(run: Run, event: Event) -> None:
        nonlocal latest
        latest = (run, time.monotonic())
        if not isinstance(event, Streamed):
            show(run, run.seconds)

    async def tick() -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if latest and not latest[0].finished:
                show(latest[0], latest[0].seconds + time.monotonic() - latest[1])

    ticker = asyncio.create_task(tick())
    try:
        yield listen
    finally:
        ticker.cancel()


@asynccontextmanager
async def _display(server: "CosavingServer", task: "asyncio.Task[Run]") -> AsyncIterator[Show]:
    window = server.client_capabilities.window
    if extension := server.extension:
        shown: dict[str, Run] = {}

        def show(run: Run, seconds: float) -> None:
            shown[run.id] = run
            if not run.finished:  # The engine holds the run a moment longer, so no action would work yet.
                extension.notify("progress", run_view(server.store, run, seconds))

        try:
            yield show
        finally:
            for run in shown.values():
                extension.notify("finished", run_view(server.store, run))
    elif window and window.work_done_progress:
        progress, token = server.work_done_progress, secrets.token_hex(8)
        await progress.create_async(token)
        progress.begin(token, types.WorkDoneProgressBegin(title="Co-Saving", cancellable=True, percentage=0))
        progress.tokens[token].add_done_callback(lambda _: task.cancel())
        try:
            yield lambda run, seconds: progress.report(token, _report(run, seconds))
        finally:
            progress.end(token, types.WorkDoneProgressEnd())
    else:
        yield lambda run, seconds: None


def _report(run: Run, seconds: float) -> types.WorkDoneProgressReport:
    dials = gauges(run, seconds)
    gauge = dials[tightest(dials)]
    return types.WorkDoneProgressReport(
        message=f"{narration.activity(run)}: {gauge.spent} of {gauge.limit}",
        percentage=min(round(100 * (gauge.share or 0)), 100),
    )
