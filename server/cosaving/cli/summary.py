"""A run's result, for a person and for a program."""

from typing import Any

from cosaving import narration
from cosaving.events import UNCHECKED
from cosaving.findings import Outcome
from cosaving.run import Run
from cosaving.workspace.diff import unified_diff

_MOST_FINDINGS = 8


def in_words(run: Run) -> str:
    finished, best = run.finished, run.best
    reason = finished.reason if finished and finished.status not in ("passed", "unverified") else ""
    outcomes = () if best is run.states[0] and best.report == UNCHECKED else best.report.outcomes
    used = [f"{step.moved.move} {step.moved.shortcut}" for step in run.steps if step.moved.shortcut]
    sections = {
        "Files": [_file(run, path) for path in _changed(run)],
        "Passed": [", ".join(_check(o) for o in outcomes if o.status == "passed")],
        "Failed": [str(finding) for finding in best.report.findings[:_MOST_FINDINGS]],
        "Not checked": [f"{o.check}: {o.note}" for o in outcomes if o.status == "skipped"],
        "Shortcuts": [
            "recalled from memory and checked again (--fresh builds anew)" if run.recalled else ", ".join(used)
        ],
        "Spent": [str(run.spent), narration.spending(run) if run.calls else ""],
    }
    lines = [f"{narration.headline(run)}. {reason}".strip()]
    for title, entries in sections.items():
        lines += [f"  {'' if n else title:<12} {entry}" for n, entry in enumerate(filter(None, entries))]
    return "\n".join(lines)


def next_steps(run: Run) -> str:
    steps = {
        "kept": f"Kept for review. See it with `cosaving diff {run.id}`, and take it with `cosaving apply {run.id}`.",
        "applied": f"Applied. `cosaving undo {run.id}` takes it back.",
        "rejected": "Rejected.",
    }
    lines = [steps.get(run.fate, "")]
    status = run.finished.status if run.finished else "cancelled"
    if status == "budget" and not run.disowned:
        shares = run.limits.shares(run.spent)
        more = {
            "tokens": f"--max-tokens {max(run.request.limits.tokens, 2000)}",
            "time": f"--max-seconds {max(run.request.limits.seconds, 60):g}",
            "money": f"--max-cost {max(run.request.limits.usd or 0, 0.01):g}",
        }
        if not run.calls and shares["time"] < 0.9:  # The first call did not fit, so no share tells which is short.
            shares = {name: 1 for name in shares if name != "time"}
        flags = " ".join(more[name] for name, share in shares.items() if share >= max(shares.values()) / 2)
        lines.append(f"To add budget and go on: `cosaving resume {run.id} {flags}`.")
    elif status == "cancelled" and not run.disowned:
        lines.append(f"To go on: `cosaving resume {run.id}`.")
    return "\n".join(filter(None, lines))


def as_json(run: Run) -> dict[str, Any]:
    finished, report = run.finished, run.best.report
    return {
        "run": run.id,
        "status": finished.status if finished else "interrupted",
        "reason": finished.reason if finished else "",
        "model": run.started.model,
        "calls": len(run.served),
        "files": _changed(run),
        "fate": run.fate,
        "recalled": run.recalled,
        "spent": run.spent.model_dump(),
        "usage": [call.usage.model_dump() for call in run.served],
        "limits": run.limits.model_dump(),
        "forecast": run.started.forecast and run.started.forecast.model_dump(),
        "checks": [outcome.model_dump() for outcome in report.outcomes],
        "findings": [finding.model_dump() for finding in report.findings],
        "steps": [
            {"move": s.moved.move, "shortcut": s.moved.shortcut, "state": s.moved.target, "tokens": s.spent.tokens}
            for s in run.steps
        ],
    }


def _changed(run: Run) -> list[str]:
    return [] if run.best is run.states[0] else sorted(run.best.changes)


def _file(run: Run, path: str) -> str:
    old, new = run.before[path], run.best.changes[path]
    if new is None:
        return f"{path} (deleted)"
    if old is None:
        return f"{path} (new, {narration.counted(len(new.splitlines()), 'line')})"
    signs = [line[:1] for line in unified_diff({path: old}, {path: new}).split("\n")[2:]]
    return f"{path} (+{signs.count('+')} -{signs.count('-')})"


def _check(outcome: Outcome) -> str:
    return f"{outcome.check} ({outcome.note})" if outcome.note else outcome.check
