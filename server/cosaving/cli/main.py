"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import json
import os
import sys
from typing import Annotated

import typer

from cosaving.cli import batch, bench, building, history, proposals, review, setup
from cosaving.cli.output import EXIT_CODES, say
from cosaving.errors import CosavingError, UsageError, log_fault

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)
for command in (
    building.build,
    building.resume,
    proposals.diff,
    proposals.apply,
    proposals.reject,
    proposals.undo,
    review.review,
    batch.batch,
    bench.bench,
    setup.doctor,
    setup.download,
    setup.lsp,
):
    app.command()(command)
app.add_typer(history.runs, name="runs")
app.add_typer(history.memory, name="memory")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("cosaving"))
        raise typer.Exit


@app.callback()
def cosaving(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Say what you want and what it may cost. Co-Saving builds it, checks it, and never passes the budget."""


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="cosaving", windows_expand_args=False)  # A requirement is text, whatever it holds.
    except SystemExit as ending:
        if ending.code == EXIT_CODES["usage"]:
            _fail("usage", "The command line is not valid.", is_told=True)
        raise
    except CosavingError as error:
        _fail("usage" if isinstance(error, UsageError) else "error", str(error))
    except OSError as error:
        _fail("error", str(error))
    except Exception as error:
        if os.environ.get("COSAVING_DEBUG"):
            raise
        from cosaving.settings import default_home

        _fail("error", log_fault(default_home(), error))


def _fail(status: str, reason: str, is_told: bool = False) -> None:
    if not is_told:
        say(f"Error: {reason}")
    if "--json" in sys.argv:
        spent = {"tokens": 0, "seconds": 0.0, "usd": None}
        print(json.dumps({"run": None, "status": "error", "reason": reason, "calls": 0, "files": [], "spent": spent}))
    sys.exit(EXIT_CODES[status])
