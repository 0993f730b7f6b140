"""`bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from cosaving.cli import crews, options
from cosaving.cli.output import EXIT_CODES, say, show, table
from cosaving.errors import CosavingError, UsageError

if TYPE_CHECKING:
    from cosaving.bench.crew import Crew
    from cosaving.bench.results import Trial

_DEFAULT_POLICIES = "lean,one-call"


@options.grouped
def bench(
    terms: crews.Terms,
    tasks: Annotated[
        Path | None, Argument(metavar="FILE", help="The tasks, as .jsonl or .csv. The default is our own small set.")
    ] = None,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where results and the report go.")] = Path("bench-results"),
    policy: Annotated[
        list[str] | None, Option(metavar="NAME,...", help=f"The policies to run.  [default: {_DEFAULT_POLICIES}]")
    ] = None,
    outside: Annotated[
        list[str] | None,
        Option(metavar="NAME=COMMAND", help="Another agent, with {url}, {dir} and {requirement}. It is not sandboxed."),
    ] = None,
    learn: Annotated[int | None, Option(metavar="N", min=0, help="Tasks to learn from.  [default: a quarter]")] = None,
    learn_from: Annotated[Path | None, Option(metavar="FILE", help="Learn from the tasks of this file.")] = None,
    sample: Annotated[int | None, Option(metavar="N", min=1, help="Tasks to test on.  [default: the rest]")] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the tasks of both parts.")] = 0,
    stages: Annotated[int, Option(metavar="N", min=1, max=20, help="Test so many times as the memory grows.")] = 1,
    consistency: Annotated[
        bool, Option(show_default=False, help="Measure the paper's Consistency, by a local model. On by default.")
    ] = True,
    report: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Run nothing, and report on this folder. Repeat it to merge.")
    ] = None,
    jobs: crews.Jobs = 1,
    as_json: options.Json = False,
) -> None:
    """Measure policies and other agents on your own model. Run it again to go on after an interruption."""
    import asyncio
    from datetime import date

    from cosaving.bench.judge import require_sandbox
    from cosaving.bench.plan import Plan, contestants_of, split
    from cosaving.bench.results import Results
    from cosaving.bench.tasks import OWN_SET, read_tasks
    from cosaving.memory.store import Store
    from cosaving.narration import counted
    from cosaving.settings import default_home, load_settings

    out = out.expanduser()
    if report:
        raise Exit(_publish([folder.expanduser() for folder in report], out, as_json, None))
    settings = load_settings(default_home(), **terms.settings)
    every = read_tasks(tasks.expanduser() if tasks else OWN_SET)
    learning, testing = split(every, read_tasks(learn_from.expanduser()) if learn_from else None, learn, sample, seed)
    if in_place := next((task for task in (*learning, *testing) if task.dir), None):
        raise UsageError(f"The task {in_place.id} has a dir, which is for batches. Give it files or an sdist.")
    names, outsiders = contestants_of(policy or ([] if outside else [_DEFAULT_POLICIES]), outside or [])
    require_sandbox()
    plan = Plan(names, outsiders, learning, testing, settings.limits, stages, consistency and _can_embed())
    results = Results(out)

    async def run() -> "Crew":
        from cosaving.bench.race import Race

        books = [Store(default_home()), Store(results.stores / "ledger")]
        before = books[1].spent_since(date(2000, 1, 1))
        async with crews.crew_for(terms, settings, books, before, jobs) as crew:
            race = Race(crew, plan, results)
            race.prepare(tasks.name if tasks else "Co-Saving's own tasks", every)
            say(f"{', '.join(names)}: {counted(len(learning), 'task')} to learn from, {len(testing)} to test on.")
            with crews.counting(sum(map(len, race.rounds_left())), crew.purse) as advance:
                await race.run(lambda trial: advance(_line(trial)))
        return crew

    with results.held():
        crew = asyncio.run(run())
    raise Exit(_publish([out], out, as_json, crew))


def _can_embed() -> bool:
    from cosaving.models.embeddings import embed_locally

    try:
        embed_locally(["ready"])
    except CosavingError as error:
        say(f"Consistency and Quality are left out. {error}")
        return False
    return True


def _line(trial: "Trial") -> str:
    slot, outcome = trial.slot, str(trial.status)
    if trial.judgement and trial.status != "error":
        outcome = trial.outcome + ", at its limit" * (trial.status == "budget")
    reason = trial.reason if trial.status == "error" else ""
    return f"{slot.phase} {slot.contestant} {slot.task}: {outcome} ({trial.spent}). {reason}".strip()


def _publish(folders: list[Path], out: Path, as_json: bool, crew: "Crew | None") -> int:
    import json

    from cosaving.bench.page import COSTS, measured, page_of
    from cosaving.bench.report import report_of
    from cosaving.bench.results import Results

    report, tell = report_of([Results(folder) for folder in folders]), say if as_json else show
    out.mkdir(parents=True, exist_ok=True)
    (out / "report.json").write_text(json.dumps(report.model_dump(), indent=1), encoding="utf-8")
    (out / "report.html").write_text(page_of(report), encoding="utf-8", errors="replace")
    for section in report.sections + report.pooled:
        columns = measured(COSTS, section.rows)
        lines = [[r.contestant, r.tasks, *(column.figure(r) for column in columns)] for r in section.rows]
        figures = table(["Contestant", "Tasks", *(column.title for column in columns)], lines)
        tell("\n".join(["", section.heading, figures if lines else "No task was tested.", *section.caveats]))
    tell(f"\nThe report, with confidence intervals: {out / 'report.html'}")
    stop = crew and crew.stop
    if crew:
        tell(f"Spent in all: {crews.spending(crew.purse)}.")
    if stop:
        tell(f"Stopped. {stop.reason} Run the command again to go on.")
    has_errors = crew and any(row.errors for section in report.sections for row in section.rows)
    status = stop.status if stop else "error" if has_errors else "passed"
    if as_json:
        ending = {"status": "finished" if status == "passed" else status, "reason": stop.reason if stop else ""}
        print(json.dumps(ending | report.model_dump()))
    return EXIT_CODES[status]
