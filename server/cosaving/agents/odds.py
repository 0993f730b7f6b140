"""What each of `lean`'s moves is worth: its chance with this model, against its cost."""

from collections.abc import Awaitable, Callable, Sequence

from cosaving.agents.job import Job, Move
from cosaving.data import Changes
from cosaving.events import Candidate, Message
from cosaving.findings import Report
from cosaving.run import Step
from cosaving.shortcuts.mining import Shortcut

# For each move: its chance on a model with no track record, and what is left of that after each failure in a run.
_CHANCES = {
    "repair": (0.6, 0.4),
    "repair with a shortcut": (0.7, 0.4),
    "review and repair": (0.2, 0.3),
    "redraft": (0.3, 0.7),
    "redraft from an example": (0.2, 0.6),
    "correct": (0.6, 0.4),
    "continue": (0.8, 0.7),
}
# A pass is worth this many first drafts, and at least this many tokens.
_WORTH_DRAFTS, _WORTH_TOKENS = 8, 5000
_LAST_RESORT_TRIES = 60
_STAGES = (0, 3, 6)


class Odds:
    def __init__(self, job: Job) -> None:
        self._job, self._run = job, job.run

    def move(
        self,
        name: str,
        origin: int,
        messages: Sequence[Message],
        reply: int,
        play: Callable[[], Awaitable[Changes]],
        shortcut: Shortcut | None = None,
        fault: str = "",
    ) -> Move:
        """Its value is the share of the checks still to pass, times its chance of success on this model."""
        run, (prior, fading) = self._run, _CHANCES[name]
        tries = [step for step in run.steps[run.resumed_after :] if step.moved.move == name]
        failures = sum(not self._improved(step) for step in tries)
        # Late tries have track records of their own, so that it learns how long to keep trying with this model.
        stage = max(stage for stage in _STAGES if stage <= failures)
        subject = f"{name}{fault}{f' after {stage} failures' if stage else ''}"
        record = self._job.lessons.record(subject, run.started.model)
        chance = record.rate(prior * fading**stage) * fading ** (failures - stage)
        expected = self._job.expect(messages, reply)
        first_draft = next((step.spent.tokens for step in run.steps if step.calls), 0)
        dropped = None
        # A dropped move gets no more trials. Redrafting is the last resort, so a run of bad luck must not end it.
        is_on_trial = subject == "redraft" and record.tries < _LAST_RESORT_TRIES
        hope = max(chance, prior * fading**failures) if is_on_trial else chance
        if record.is_retired and not is_on_trial:
            dropped = f"retired: it paid {record.wins} times in {record.tries} with this model"
        elif repeats(tries):
            dropped = "brought back a known state"
        elif expected.tokens > hope * max(_WORTH_DRAFTS * first_draft, _WORTH_TOKENS):
            dropped = "not expected to pay"
        candidate = Candidate(
            move=name,
            shortcut=shortcut and shortcut.id,
            span=shortcut.span if shortcut and run.reference and shortcut.run == run.reference.run else None,
            value=chance * max(1 - run.best.report.score, 0.01),
            expected=expected,
            dropped=dropped,
        )
        return Move(candidate, origin, play, subject)

    def _improved(self, step: Step) -> bool:
        states, target = self._run.states, step.moved.target
        if not (target and step.moved.state):
            return False
        return all(states[target].report.merit > earlier.report.merit for earlier in states[1:target])


def repeats(steps: Sequence[Step]) -> int:
    """Paid moves that brought back a known state. Sampling does so by chance, so each new draft excuses one."""
    repeats = excuses = 0
    for step in steps:
        is_sampled = step.moved.move == "redraft"
        if step.moved.state:
            excuses += is_sampled
        elif step.calls and step.moved.target is not None:
            is_excused = is_sampled and excuses > 0
            excuses -= is_excused
            repeats += not is_excused
    return repeats


def fault_in(report: Report) -> str:
    """A model that cannot mend a wrong result may still mend an error, so each has its own track record."""
    is_wrong_result = all(finding.code == "AssertionError" for finding in report.findings)
    return " (wrong result)" if is_wrong_result else " (error)"
