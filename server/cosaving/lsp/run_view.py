"""A run, folded into what the run view and the status bar show."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

from cosaving import narration
from cosaving.errors import UsageError
from cosaving.events import Candidate, Ranked
from cosaving.lsp.chains import chain, reference_chain, tone_of
from cosaving.lsp.gauges import arrived, cost, duration, gauges, tightest
from cosaving.lsp.protocol import Action, CallView, CandidateView, FileView, Remark, RunView, StepView, Tone
from cosaving.lsp.remedies import for_extension
from cosaving.memory.lessons import Lessons
from cosaving.memory.store import Store
from cosaving.run import Exchange, Run, Step
from cosaving.shortcuts.mining import Shortcut

STATUS_TONES: dict[str, Tone] = {
    "passed": "good",
    "failed": "bad",
    "error": "bad",
    "unverified": "warning",
    "budget": "warning",
    "interrupted": "warning",
    "cancelled": "plain",
    "running": "busy",
}
_CHECK_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "skipped": "plain"}
_LONGEST_REQUIREMENT, _MOST_FINDINGS = 2000, 10


def run_view(store: Store, run: Run, seconds: float | None = None) -> RunView:
    """`seconds` is given for a run that this process is conducting."""
    is_running = not run.finished and (seconds is not None or store.is_held(run.id))
    dials, reference = gauges(run, run.seconds if seconds is None else seconds), None
    if run.reference:
        with suppress(UsageError):  # It has been forgotten.
            load = _reference if seconds is None else _remembered
            reference = reference_chain(run, *load(store, run.reference.run, Path(run.request.root)))
    forecast = run.started.forecast
    earlier = run.started.earlier and f"It goes on from: {narration.title(run.started.earlier)}"
    notes = [earlier, forecast and is_running and forecast.warning, *run.notes[-3:]]
    return RunView(
        run=run.id,
        folder=Path(run.request.root).as_uri(),
        title=narration.title(run.request.requirement),
        requirement=run.request.requirement[:_LONGEST_REQUIREMENT],
        about=" · ".join([run.started.model, run.request.policy, Path(run.request.root).name, f"run {run.id}"]),
        is_running=is_running,
        headline=_headline(run, is_running),
        reason=_reason(run),
        notes=[note for note in notes if isinstance(note, str)],
        gauges=dials,
        tightest=tightest(dials),
        reference=reference,
        chain=chain(run, "This run", is_running) if run.request.purpose == "build" else None,
        steps=list(_steps(run, is_running)),
        files=files(run) if not is_running else [],
        spending=narration.spending(run) if run.calls and not is_running else "",
        today=cost(arrived(store.spent_since(date.today()), [run] * is_running)),
        actions=_actions(store, run) if not is_running else [] if seconds is None else ["cancel"],
    )


def _reference(store: Store, run_id: str, root: Path) -> tuple[Run, list[Shortcut]]:
    return store.load(run_id), Lessons(store).of_run(run_id, root)


_remembered = lru_cache(maxsize=2)(_reference)  # A run that goes on is shown several times a second.


def _actions(store: Store, run: Run) -> list[Action]:
    """What can be done with a run that is not going on."""
    status = run.finished.status if run.finished else "cancelled"
    is_build = run.request.purpose == "build"
    can_go_on = is_build and not run.disowned
    # A follow-up goes on from the folder's latest result, and from no other.
    latest = store.latest(Path(run.request.root), "built") if run.pending else None
    offered: dict[Action, object] = {
        "review": run.pending,
        "accept": run.pending,
        "revise": latest and latest.id == run.id,
        "reject": run.pending,
        "undo": run.accepted,
        "addBudget": can_go_on and status == "budget",
        "resume": can_go_on and status in ("cancelled", "error"),
        "chooseModel": status == "error",
        "buildAfresh": is_build and run.recalled,
    }
    return [action for action, applies in offered.items() if applies]


def files(run: Run) -> list[FileView]:
    changes, pending = {} if run.best is run.states[0] else run.best.changes, run.pending
    wanted = {path: changes.get(path, run.before[path]) for path in {*changes, *pending}}
    decided: Any = "undone" if run.undone else "accepted"
    return [
        FileView(
            path=path,
            uri=(Path(run.request.root) / path).as_uri(),
            change="deleted" if text is None else "new" if run.before[path] is None else "changed",
            state="proposed" if path in pending else "rejected" if path in run.rejected else decided,
        )
        for path, text in sorted(wanted.items())
    ]


def exchange_text(call: Exchange) -> str:
    parts = [f"# {message.role}\n\n{message.content}" for message in call.reserved.messages]
    reply = f"# reply ({call.settled.finish})\n\n{call.settled.text}" if call.settled else "# no reply yet"
    return "\n\n".join([*parts, reply])


def _headline(run: Run, is_running: bool) -> Remark:
    if not run.finished:
        return (
            Remark(tone="busy", text=narration.activity(run))
            if is_running
            else Remark(tone="warning", text="Interrupted")
        )
    status = run.finished.status
    text = "Done" if status == "passed" and run.request.purpose != "build" else narration.headline(run)
    return Remark(tone=STATUS_TONES[status], text=f"Recalled from memory. {text}" if run.recalled else text)


def _reason(run: Run) -> str:
    if run.states[0].report.verdict == "passed":
        return narration.PASSES_ALREADY
    return for_extension(run.finished.reason) if run.finished and run.finished.status != "passed" else ""


def _steps(run: Run, is_running: bool) -> Iterator[StepView]:
    made = 0
    for step in run.steps:
        yield _step(run, step, made)
        made += len(step.calls)
    if run.open_calls or run.ranked:
        is_over = run.finished and run.finished.status == "passed"
        outcome = narration.activity(run) if is_running else "answered" if is_over else "not completed"
        yield StepView(
            title=run.request.purpose if run.request.purpose != "build" else "next move",
            roles=_roles(run.open_calls),
            cost="" if is_running else f"{sum(call.usage.tokens for call in run.open_calls):,} tokens",
            outcome=Remark(tone="busy" if is_running else "plain", text=outcome),
            checks=[],
            findings=[],
            calls=_calls(run.open_calls, made),
            **_decision(run.ranked),
        )


def _step(run: Run, step: Step, first_call: int) -> StepView:
    moved = step.moved
    report = run.states[moved.target].report if moved.state and moved.target else None
    no_news = moved.problem or ("no change" if moved.target == moved.origin else "the same code as before")
    problems = [moved.problem] if moved.problem else []
    return StepView(
        title=moved.move,
        roles=_roles(step.calls),
        cost=f"{cost(step.spent) if step.calls else 'free'}, {duration(step.spent.seconds)}",
        outcome=Remark(tone=tone_of(report), text=narration.verdict(report))
        if report
        else Remark(tone="plain", text=no_news),
        checks=[
            Remark(tone=_CHECK_TONES[o.status], text=f"{o.check}{f': {for_extension(o.note)}' if o.note else ''}")
            for o in (report.outcomes if report else ())
        ],
        findings=[str(finding) for finding in report.findings[:_MOST_FINDINGS]] if report else problems,
        calls=_calls(step.calls, first_call),
        **_decision(step.ranked),
    )


def _roles(calls: list[Exchange]) -> str:
    return ", ".join(dict.fromkeys(call.reserved.role for call in calls)) or "no call"


def _calls(calls: list[Exchange], first: int) -> list[CallView]:
    def text(call: Exchange) -> str:
        counts = f": {call.usage.prompt:,} in, {call.usage.reply:,} out" if call.settled else ""
        return f"Prompt and reply of the {call.reserved.role}{counts}"

    return [CallView(call=n, text=text(call)) for n, call in enumerate(calls, first) if call.reserved.messages]


def _decision(ranked: Ranked | None) -> dict[str, Any]:
    return {
        "gamma": ranked and f"{ranked.gamma:.2f}",
        "candidates": [_candidate(candidate) for candidate in ranked.candidates] if ranked else [],
    }


def _candidate(candidate: Candidate) -> CandidateView:
    was_scored = candidate.dropped in (None, "scores lower")
    return CandidateView(
        move=candidate.move + (" ({} → {})".format(*candidate.span) if candidate.span else ""),
        value=f"{candidate.value:.2f}",
        cost=f"{candidate.cost:.2f}" if was_scored else "",
        score=f"{candidate.score:.2f}" if was_scored else "",
        expected=f"{candidate.expected.tokens:,}",
        verdict=candidate.dropped or "taken",
        is_taken=not candidate.dropped,
    )
