"""A run in plain words, for the terminal and the editor alike."""

from collections import Counter

from cosaving import events
from cosaving.budget.limits import Limits, dollars
from cosaving.findings import Report
from cosaving.run import Run

HEADLINES: dict[events.Status, str] = {
    "passed": "The checks pass",
    "failed": "The checks do not pass",
    "unverified": "Not verified",
    "budget": "Stopped by the budget",
    "cancelled": "Cancelled",
    "error": "Stopped by an error",
}
PASSES_ALREADY = "The tests pass already, so there is nothing to change."


def line(run: Run, event: events.Event) -> str | None:
    """What to tell the user as it happens, if anything."""
    match event:
        case events.Started():
            lines = [f"Run {run.id} with {event.model}, within {within(run.limits)}."]
            lines += ["It goes on from the last run here."] if event.earlier else []
            lines += [f"Forecast: {forecast(event.forecast)}", event.forecast.warning or ""] if event.forecast else []
            return "\n".join(filter(None, lines))
        case events.Resumed():
            return f"Run {run.id} goes on, within {within(run.limits)}."
        case events.Referred(reference=reference):
            return f"Similar to run {reference.run}: {title(reference.requirement)}"
        case events.Noted():
            return event.text
        case events.Moved(state=None):
            outcome = "no change" if event.target == event.origin else "the same code as before"
            return f"{_step(run)}: {event.problem or outcome}"
        case events.Checked(state=0):
            return PASSES_ALREADY
        case events.Checked():
            return f"{_step(run)}: {verdict(event.report)}"
    return None


def headline(run: Run) -> str:
    if not run.finished:
        return "Not finished"
    is_empty = run.finished.status == "failed" and not run.finished.best
    return "No change was made" if is_empty else HEADLINES[run.finished.status]


def activity(run: Run) -> str:
    """What a run that has not finished is doing."""
    if run.calls and not run.calls[-1].settled:
        return f"The {run.calls[-1].reserved.role} is {'writing' if run.streamed else 'reading'}"
    is_checking = len(run.states) > 1 and run.states[-1].report == events.UNCHECKED
    return "Checking" if is_checking else "Preparing"


def _step(run: Run) -> str:
    step = run.steps[-1]
    cost = f"{step.spent.tokens:,} tokens" if step.calls else "no call"
    return f"{len(run.steps)}. {step.moved.move} ({cost})"


def verdict(report: Report) -> str:
    if report.findings:
        more = len(report.findings) - 1
        return f"{report.findings[0]}{f' (and {more} more)' if more else ''}"
    return "not checked" if report == events.UNCHECKED else HEADLINES[report.verdict].lower()


def within(limits: Limits) -> str:
    return ", ".join(
        [f"{limits.tokens:,} tokens", f"{limits.seconds:g} s", *([dollars(limits.usd)] if limits.usd else [])]
    )


def forecast(expected: events.Forecast) -> str:
    low, high = expected.low, expected.high
    ranges = [f"{low.tokens:,} to {high.tokens:,} tokens", f"{low.seconds:.0f} to {max(high.seconds, 1):.0f} s"]
    ranges += [f"{dollars(low.usd)} to {dollars(high.usd)}"] if high.usd else []
    source = f"{counted(expected.runs, 'run')} of yours" if expected.runs else "the starter pack"
    return f"{', '.join(ranges)} (from {source})."


def spending(run: Run) -> str:
    """Where the tokens went."""
    usages = [call.usage for call in run.calls]
    prompt, reply = sum(u.prompt for u in usages), sum(u.reply for u in usages)
    cached, reasoning = sum(u.cache_read for u in usages), sum(u.reasoning for u in usages)
    by_move: Counter[str] = Counter()
    for step in run.steps:
        by_move[step.moved.move] += step.spent.tokens
    by_move["unfinished"] = sum(call.usage.tokens for call in run.open_calls)
    parts = [
        f"{prompt:,} in{f' ({cached:,} cached)' if cached else ''}",
        f"{reply:,} out{f' ({reasoning:,} reasoning)' if reasoning else ''}",
    ]
    moves = ", ".join(f"{move} {tokens:,}" for move, tokens in (+by_move).items())
    return f"{counted(len(run.served), 'call')}, {', '.join(parts)}{f'; {moves}' if len(+by_move) > 1 else ''}"


def title(requirement: str, width: int = 70) -> str:
    first = " ".join(requirement[: 4 * width].split())
    return first if len(first) <= width else f"{first[: width - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
