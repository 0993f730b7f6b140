"""The events of a run. A stored run is these, and everything shown or learned is read from them."""

from typing import Annotated, Literal

from pydantic import Field

from cosaving.budget.limits import Limits, Spend
from cosaving.budget.prices import Price, Usage
from cosaving.data import Data
from cosaving.findings import Outcome, Report
from cosaving.workspace.apply import Applied
from cosaving.workspace.focus import Focus

PolicyName = Literal[
    "lean", "thorough", "paper", "chain", "paper-no-selection", "paper-no-cost", "paper-no-gamma", "one-call", "react"
]
Status = Literal["passed", "failed", "unverified", "budget", "cancelled", "error"]
Role = Literal["analyst", "programmer", "reviewer", "tester", "embedder"]


class Message(Data):
    role: Literal["system", "user", "assistant"]
    content: str


class Request(Data):
    requirement: str
    root: str
    """The workspace's absolute path."""
    purpose: Literal["build", "review", "distil"] = "build"
    policy: PolicyName = "lean"
    limits: Limits = Field(default_factory=Limits)
    test: str | None = None
    fresh: bool = False
    """Do not answer from memory."""
    follow_up: bool | None = None
    """Whether it goes on from the workspace's last run. None leaves that to its wording, as in "now also ..."."""
    focus: Focus | None = None
    unsandboxed: bool = False
    """The user agreed to run the code where there is no sandbox."""


class Forecast(Data):
    """Eight runs in ten are expected to cost between `low` and `high`."""

    low: Spend
    likely: Spend
    high: Spend
    runs: int
    """How many of the user's own runs it rests on. With none, it rests on the starter pack's."""
    warning: str | None = None


class Reference(Data):
    """The most similar past run."""

    run: str
    requirement: str
    similarity: float
    path: tuple[int, ...]
    """Its states in the order visited, from 0."""


class Candidate(Data):
    """A move that was considered."""

    move: str
    shortcut: str | None = None
    span: tuple[int, int] | None = None
    """The states of the reference that its shortcut joins."""
    value: float
    expected: Spend
    cost: float = 0.0
    score: float = 0.0
    dropped: str | None = None
    """Why it was not taken, or None for the move that was."""


UNCHECKED = Report(verdict="failed", score=0, outcomes=(Outcome(check="all", status="skipped", note="interrupted"),))


class State(Data):
    key: str
    """Equal for states that count as one."""
    changes: dict[str, str | None]
    report: Report = UNCHECKED


class _Event(Data):
    at: float = 0.0
    """Seconds since the epoch."""
    seconds: float = 0.0
    """The time budget used so far."""


class Started(_Event):
    kind: Literal["started"] = "started"
    run: str
    request: Request
    model: str
    endpoint: str
    price: Price | None
    existing: bool
    """Whether there was code to start from."""
    key: str
    """Equal for runs of the same task."""
    forecast: Forecast | None = None
    earlier: str | None = None
    """For a follow-up, what was asked before."""
    start: dict[str, str | None] = Field(default_factory=dict)
    """For a follow-up, the proposal that was not applied yet."""
    before: dict[str, str | None] = Field(default_factory=dict)


class Resumed(_Event):
    kind: Literal["resumed"] = "resumed"
    limits: Limits


class Referred(_Event):
    kind: Literal["referred"] = "referred"
    reference: Reference


class Ranked(_Event):
    kind: Literal["ranked"] = "ranked"
    gamma: float
    candidates: tuple[Candidate, ...]


class Reserved(_Event):
    """A call is about to be made. Until it is settled, its worst case counts as spent."""

    kind: Literal["reserved"] = "reserved"
    role: Role
    messages: tuple[Message, ...]
    seed: int | None = None
    usage: Usage


class Streamed(_Event):
    """The progress of a call. It is shown and not stored."""

    kind: Literal["streamed"] = "streamed"
    usage: Usage


class Settled(_Event):
    kind: Literal["settled"] = "settled"
    usage: Usage
    text: str = ""
    finish: str
    """The model's reason for ending, or ours: "refused", "broken", "overrun", "repeating" or "cancelled"."""

    @property
    def is_whole(self) -> bool:
        return self.finish.lower() in ("stop", "eos", "end_turn", "eos_token", "stop_sequence", "unknown")


class Noted(_Event):
    """Something the user should see at once, such as a wait."""

    kind: Literal["noted"] = "noted"
    text: str


class Moved(_Event):
    """An edge of the run's graph, or an attempt at one."""

    kind: Literal["moved"] = "moved"
    move: str
    origin: int
    target: int | None
    """The state reached, or None where the reply could not be used."""
    state: State | None = None
    """The state itself, the first time it is reached."""
    before: dict[str, str | None] = Field(default_factory=dict)
    """The workspace's text of the paths that it is the first to change."""
    problem: str | None = None
    shortcut: str | None = None
    span: tuple[int, int] | None = None
    record: str | None = None
    """The track record that it counts toward."""


class Checked(_Event):
    kind: Literal["checked"] = "checked"
    state: int
    report: Report


class Finished(_Event):
    kind: Literal["finished"] = "finished"
    status: Status
    best: int
    """The state handed over. State 0 is the one that the run started from."""
    reason: str = ""


class Accepted(_Event):
    kind: Literal["accepted"] = "accepted"
    proposed: dict[str, str | None]
    applied: Applied


class Rejected(_Event):
    kind: Literal["rejected"] = "rejected"
    paths: tuple[str, ...]


class Undone(_Event):
    """All that was accepted of the run is taken back."""

    kind: Literal["undone"] = "undone"


Event = Annotated[
    Started
    | Resumed
    | Referred
    | Ranked
    | Reserved
    | Streamed
    | Settled
    | Noted
    | Moved
    | Checked
    | Finished
    | Accepted
    | Rejected
    | Undone,
    Field(discriminator="kind"),
]
