"""Our own messages. Run this module to print their schema for shared/, then `npm run protocol` for the TypeScript."""

import json
from typing import Any, Literal

from pydantic import Field, create_model

from cosaving.budget.limits import Limits
from cosaving.data import Data
from cosaving.events import Message

Tone = Literal["good", "bad", "warning", "plain", "busy"]
Action = Literal[
    "cancel", "review", "accept", "revise", "reject", "undo", "addBudget", "resume", "chooseModel", "buildAfresh"
]


class Nothing(Data):
    pass


class Preferences(Data):
    """The user's own settings in the editor. Null leaves one to the environment and config.toml."""

    model: str | None = None
    base_url: str | None = None
    model_file: str | None = None
    price: str | None = None
    reasoning_effort: str | None = None
    policy: str | None = None
    max_tokens: float | None = None
    max_seconds: float | None = None
    max_cost: float | None = None
    daily_tokens: float | None = None
    daily_cost: float | None = None
    monthly_tokens: float | None = None
    monthly_cost: float | None = None


class Text(Data):
    text: str


class Notice(Data):
    tone: Tone
    text: str
    buttons: dict[str, str]
    """The editor's command for each label."""
    arguments: list[Any]


class Extra(Data):
    """Packages that the backend installs only once they are needed."""

    name: Literal["embedded", "paper"]


class Place(Data):
    """The open file, and the selected lines, counted from 1."""

    uri: str
    first_line: int | None = None
    last_line: int | None = None


class Task(Data):
    folder: str
    """A workspace folder's URI."""
    requirement: str
    place: Place | None = None
    test: str | None = None
    follow_up: bool | None = None
    """Whether it goes on from the folder's last run. Null leaves that to its first word."""


class Budget(Data):
    label: str
    description: str
    limits: Limits


class Plan(Data):
    title: str
    forecast: str
    budgets: list[Budget]
    """The first is the one to preselect."""


class Order(Data):
    task: Task
    limits: Limits


class TypedBudget(Data):
    text: str
    """Such as "20k tokens, 2 min, $0.05"."""
    limits: Limits
    """For what the text leaves out."""


class RunId(Data):
    run: str


class Resumption(RunId):
    limits: Limits | None = None
    """The run's new limits, which count what it has spent."""


class Decision(RunId):
    paths: list[str] = Field(default_factory=list)
    """With none, all of them."""


class FileSide(RunId):
    path: str
    side: Literal["before", "after"]


class CallId(RunId):
    call: int


class Band(Data):
    """A forecast, in shares of the limit."""

    low: float
    likely: float
    high: float
    text: str


class Gauge(Data):
    name: Literal["Tokens", "Time", "Money"]
    spent: str
    limit: str
    share: float | None
    """Null where there is no limit to measure it by."""
    tone: Tone
    forecast: Band | None


class Node(Data):
    label: str
    caption: str
    tone: Tone
    is_best: bool = False


class Edge(Data):
    """It leads to the node after its own position in the chain."""

    label: str
    caption: str
    is_shortcut: bool = False


class Arc(Data):
    """A shortcut between two nodes of a chain."""

    start: int
    end: int
    label: str
    taken_by: int | None
    """The edge of the current chain that took it, or null if it was only considered."""


class Chain(Data):
    run: str
    title: str
    nodes: list[Node]
    edges: list[Edge]
    arcs: list[Arc]


class Remark(Data):
    tone: Tone
    text: str


class CallView(Data):
    call: int
    text: str


class CandidateView(Data):
    move: str
    value: str
    cost: str
    score: str
    expected: str
    verdict: str
    is_taken: bool


class StepView(Data):
    title: str
    roles: str
    cost: str
    outcome: Remark
    checks: list[Remark]
    findings: list[str]
    gamma: str | None
    candidates: list[CandidateView]
    calls: list[CallView]


class FileView(Data):
    path: str
    uri: str
    change: Literal["new", "changed", "deleted"]
    state: Literal["proposed", "accepted", "rejected", "undone"]


class RunView(Data):
    run: str
    folder: str
    title: str
    requirement: str
    about: str
    is_running: bool
    headline: Remark
    reason: str
    notes: list[str]
    gauges: list[Gauge]
    tightest: int
    """The gauge for the status bar."""
    reference: Chain | None
    chain: Chain | None
    steps: list[StepView]
    files: list[FileView]
    spending: str
    today: str
    actions: list[Action]


class Item(Data):
    """A row of a tree view."""

    id: str
    label: str
    description: str = ""
    tooltip: str = ""
    icon: str = ""
    tone: Tone = "plain"
    context: str = ""
    """Words that decide its menu."""
    run: str | None = None
    file: FileView | None = None
    shortcut: str | None = None
    is_folded: bool = False
    children: list["Item"] = Field(default_factory=list)


class Overview(Data):
    proposals: list[Item]
    history: list[Item]
    spending: list[Item]
    shortcuts: list[Item]
    today: str


class ShortcutId(Data):
    shortcut: str


class PackFile(Data):
    folder: str
    file: str


class Address(Data):
    base_url: str


class Trial(Data):
    """A choice of model, to be tested before it is kept."""

    model: str | None = None
    base_url: str | None = None
    model_file: str | None = None
    key: str = ""


class Names(Data):
    names: list[str]


class Examined(Data):
    is_usable: bool
    text: str
    endpoint: str
    """What its key is stored under."""
    download: str | None = None
    """What the user must agree to before the embedded model can be used."""


class Agreement(Data):
    agreed: bool


class Prompt(Data):
    model: str
    messages: list[Message]


class Count(Data):
    tokens: int


class Completion(Prompt):
    id: str
    limit: int
    temperature: float | None


class Piece(Data):
    id: str
    text: str


class Ending(Data):
    failure: Literal["refused", "busy", "broken"] | None
    message: str


TO_SERVER: dict[str, tuple[type[Data], type[Data]]] = {
    "configure": (Preferences, Nothing),
    "plan": (Task, Plan),
    "readBudget": (TypedBudget, Budget),
    "build": (Order, RunId),
    "buildAfresh": (RunId, RunId),
    "planMore": (RunId, Plan),
    "resume": (Resumption, RunId),
    "cancel": (Nothing, Nothing),
    "view": (RunId, RunView),
    "exchange": (CallId, Text),
    "fileText": (FileSide, Text),
    "accept": (Decision, RunView),
    "reject": (Decision, RunView),
    "undo": (RunId, RunView),
    "overview": (Nothing, Overview),
    "forgetRun": (RunId, Nothing),
    "shortcutText": (ShortcutId, Text),
    "forgetShortcut": (ShortcutId, Nothing),
    "exportPack": (PackFile, Text),
    "importPack": (PackFile, Text),
    "listModels": (Trial, Names),
    "examineModel": (Trial, Examined),
    "piece": (Piece, Nothing),
}
TO_CLIENT: dict[str, tuple[type[Data], type[Data]]] = {
    "progress": (RunView, Nothing),
    "finished": (RunView, Nothing),
    "notice": (Notice, Nothing),
    "install": (Extra, Nothing),
    "key": (Address, Text),
    "chooseModel": (Nothing, Agreement),
    "countTokens": (Prompt, Count),
    "complete": (Completion, Ending),
}


def schema() -> str:
    def table(name: str, methods: dict[str, tuple[type[Data], type[Data]]]) -> Any:
        fields: dict[str, Any] = {
            method: create_model(f"{method}Method", __base__=Data, params=params, result=result)
            for method, (params, result) in methods.items()
        }
        return create_model(name, __base__=Data, **fields)

    whole = create_model(
        "Protocol", __base__=Data, to_server=table("ToServer", TO_SERVER), to_client=table("ToClient", TO_CLIENT)
    )
    return json.dumps(whole.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    print(schema(), end="")
