"""`review`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from cosaving.cli import options
from cosaving.cli.output import EXIT_CODES, say, show
from cosaving.errors import CosavingError, UsageError

if TYPE_CHECKING:
    from cosaving.review.fixes import Fix
    from cosaving.review.places import Span
    from cosaving.review.remarks import Remark, Review


@options.grouped
def review(
    terms: options.Terms,
    paths: Annotated[
        list[Path] | None, Argument(help="Files and folders. The default is the uncommitted changes.")
    ] = None,
    free: Annotated[bool, Option("--free", help="Only the free checks and memory. No model is called.")] = False,
    as_json: options.Json = False,
    as_sarif: Annotated[bool, Option("--sarif", help="Print SARIF 2.1.0 on stdout.")] = False,
    fresh: Annotated[bool, Option("--fresh", help="Have the model read unchanged code again.")] = False,
    restore: Annotated[bool, Option("--restore", help="Bring back the findings dismissed in these files.")] = False,
    folder: options.Dir = options.HERE,
) -> None:
    """Find faults in files, or in the uncommitted changes. Exits with 1 if there are any."""
    import asyncio

    from cosaving.memory.store import Store
    from cosaving.review import remarks
    from cosaving.review.fixes import free_fixes
    from cosaving.review.free import check
    from cosaving.review.targets import targets_at
    from cosaving.review.uncommitted import uncommitted
    from cosaving.settings import default_home, load_settings
    from cosaving.workspace.snapshot import Workspace

    if as_json and as_sarif:
        raise UsageError("--json and --sarif both print on stdout. Choose one.")
    if not (folder := folder.expanduser()).is_dir():
        raise UsageError(f"{folder} is not a folder. Give the project's folder.")
    settings = load_settings(default_home(), folder, **terms.settings)
    store, workspace = Store(default_home()), Workspace(folder)
    places = [folder / path if (folder / path).exists() else path for path in map(Path.expanduser, paths or ())]
    targets = targets_at(workspace, places) if places else uncommitted(workspace)
    if restore:
        remarks.restore(store, workspace.root, {target.path for target in targets})
    found = asyncio.run(check(store, workspace, targets))
    if not free:
        from cosaving.cli.session import conduct
        from cosaving.review.reviewer import Reviewer

        reviewer = Reviewer(found, workspace, targets, fresh)
        try:
            if reviewer.has_work:
                conduct(store, settings, False, lambda engine: reviewer.run(engine, settings))
        except UsageError:
            raise
        except CosavingError as error:
            found.stop("error", f"{error} With --free, no model is needed.")
    fixes = {each: free_fixes(store, workspace.root, found.texts[each.path], each.finding) for each in found.remarks}
    if as_json:
        print(json.dumps(_as_json(found, fixes)))
    elif as_sarif:
        from cosaving.review.sarif import sarif

        print(json.dumps(sarif(found, workspace.root, fixes), indent=2))
    else:
        for remark in found.remarks:
            show(_in_words(remark, fixes[remark]))
    say("\n".join([*found.gaps, found.summary]))
    raise Exit(EXIT_CODES[found.status])


def _in_words(remark: "Remark", fixes: list["Fix"]) -> str:
    (row, column), _ = remark.span
    origin = [remark.source, remark.code * (remark.source == "check"), remark.shortcut]
    taught = f", from run {remark.run}" if remark.shortcut and remark.run else ""
    heading = f"{remark.path}:{row + 1}:{column + 1}: {remark.severity}: {remark.message}"
    lines = [f"{heading} [{' '.join(filter(None, origin))}{taught}]"]
    return "\n".join(lines + [f"  Free fix: {fix.title}" for fix in fixes])


def _as_json(found: "Review", fixes: dict["Remark", list["Fix"]]) -> dict[str, Any]:
    def place(span: "Span") -> dict[str, int]:
        (row, column), (end_row, end_column) = span
        return {"line": row + 1, "column": column + 1, "end_line": end_row + 1, "end_column": end_column + 1}

    def finding(remark: "Remark") -> dict[str, Any]:
        facts = ("path", "source", "code", "severity", "message", "shortcut", "run")
        mends = [
            {"title": fix.title, "edits": [{**place(span), "text": text} for span, text in fix.edits]}
            for fix in fixes[remark]
        ]
        return {**{name: getattr(remark, name) for name in facts}, **place(remark.span), "fixes": mends}

    run = found.run
    return {
        "run": run and run.id,
        "status": found.status,
        "calls": len(run.served) if run else 0,
        "files": sorted(found.texts),
        "spent": run.spent.model_dump() if run else {"tokens": 0, "seconds": 0.0, "usd": None},
        "findings": [finding(remark) for remark in found.remarks],
        "gaps": found.gaps,
        "dismissed": found.dismissed,
        "dropped": found.dropped,
    }
