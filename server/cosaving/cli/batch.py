"""`batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from cosaving.cli import crews, options
from cosaving.cli.output import EXIT_CODES, say, show

if TYPE_CHECKING:
    from cosaving.bench.batch import Order
    from cosaving.bench.crew import Crew

_WORST_FIRST = ("cancelled", "error", "budget", "failed", "unverified", "passed")


@options.grouped
def batch(
    terms: crews.Terms,
    tasks: Annotated[Path, Argument(metavar="FILE", help="The tasks: .jsonl, .csv, or .txt with one on each line.")],
    folder: Annotated[
        Path, Option("--dir", metavar="FOLDER", help="Each task gets a folder of its own in here.")
    ] = options.HERE,
    test: Annotated[str | None, Option(metavar="COMMAND", help="A command that must pass in each folder.")] = None,
    policy: options.Policy = None,
    jobs: crews.Jobs = 8,
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the proposals, as `build --yes` does.")] = False,
    as_json: options.Json = False,
) -> None:
    """Build many requirements at once, under one budget. The --max limits are those of each run."""
    import asyncio
    import json
    import time

    from cosaving.bench.batch import orders_for, run_batch
    from cosaving.bench.tasks import read_tasks
    from cosaving.budget.limits import Spend
    from cosaving.memory.store import Store
    from cosaving.settings import default_home, load_settings

    given: dict[str, Any] = terms.settings | {"test": test, "policy": policy}
    home, began = default_home(), time.monotonic()
    settings = load_settings(home, **given)
    orders = orders_for(read_tasks(tasks.expanduser()), folder.expanduser(), home, given)

    async def run() -> "Crew":
        async with crews.crew_for(terms, settings, [Store(home)], Spend(), jobs) as crew:
            with crews.counting(len(orders), crew.purse) as advance:
                await run_batch(crew, orders, yes, lambda order: advance(_line(order)))
        return crew

    crew = asyncio.run(run())
    statuses = {order.status for order in orders} | ({crew.stop.status} if crew.stop else set())
    status, reason = next(status for status in _WORST_FIRST if status in statuses), crew.stop and crew.stop.reason
    (say if as_json else show)(_in_words(orders, crew))
    if as_json:
        spent = crew.purse.settled.but(seconds=time.monotonic() - began).model_dump()
        print(json.dumps({"status": status, "reason": reason or "", "spent": spent, "tasks": list(map(_json, orders))}))
    raise Exit(EXIT_CODES[status])


def _line(order: "Order") -> str:
    if order.problem or not (order.run and order.run.finished):
        return f"{order.task.id}: {order.status}. {order.problem}"
    run, reason = order.run, order.run.finished.reason
    fate = {"kept": f"kept as run {run.id}", "applied": "applied"}.get(run.fate, "no change")
    return f"{order.task.id}: {order.status}, {fate} ({run.spent}). {reason}".strip()


def _in_words(orders: list["Order"], crew: "Crew") -> str:
    from collections import Counter

    counts = ", ".join(f"{n} {status}" for status, n in Counter(order.status for order in orders).most_common())
    lines = [f"Tasks: {counts}. Spent: {crews.spending(crew.purse)}."]
    if kept := [order.run.id for order in orders if order.run and order.run.fate == "kept"]:
        lines.append(f"Kept for review: {len(kept)}. Use `cosaving diff {kept[0]}` and `cosaving apply {kept[0]}`.")
    if crew.stop:
        lines.append(f"Stopped. {crew.stop.reason} Run the command again to go on; finished tasks cost nothing.")
    return "\n".join(lines)


def _json(order: "Order") -> dict[str, Any]:
    from cosaving.cli.summary import as_json

    told = as_json(order.run) if order.run else {"run": None, "reason": ""}
    problem = {"reason": order.problem} if order.problem else {}
    return {"id": order.task.id, "dir": order.request.root, **told, "status": order.status, **problem}
