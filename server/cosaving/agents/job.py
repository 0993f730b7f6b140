"""What the agents of one run work with, and the moves that a policy chooses from."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from cosaving.budget import tokens
from cosaving.budget.ledger import OutOfBudget
from cosaving.budget.limits import Spend
from cosaving.budget.prices import Usage
from cosaving.checks.checker import Checker
from cosaving.data import Changes
from cosaving.events import Candidate, Message, Ranked
from cosaving.memory.lessons import Lessons
from cosaving.memory.recorder import Recorder
from cosaving.models.door import Door
from cosaving.settings import Settings
from cosaving.shortcuts.ranking import TOO_DEAR, rank
from cosaving.workspace.snapshot import Workspace

_PROMPT_TIME = 0.1  # How long a token takes to read, against one to write.


class Halt(Exception):
    """The policy sees no move that would pay. Its text says why."""


@dataclass(frozen=True)
class Move:
    candidate: Candidate
    origin: int
    play: Callable[[], Awaitable[Changes]]
    record: str | None = None
    """The track record that it counts toward."""


class Job:
    def __init__(
        self, recorder: Recorder, door: Door, workspace: Workspace, checker: Checker, settings: Settings
    ) -> None:
        self.recorder, self.door, self.workspace, self.checker, self.settings = (
            recorder,
            door,
            workspace,
            checker,
            settings,
        )
        self.run, self.store, self.emit = recorder.run, recorder.store, recorder.emit
        self.requirement = self.run.request.requirement
        self.lessons = Lessons(self.store)
        self.index_cache = self.store.home / "index"

    def expect(self, messages: Sequence[Message], reply: int) -> Spend:
        """The likely cost of a call, at the pace of this run's calls so far."""
        return self.expect_tokens(sum(tokens.estimate(message.content) for message in messages), reply)

    def expect_tokens(self, prompt: int, reply: int) -> Spend:
        timed = [
            (c.usage, c.settled.seconds - c.reserved.seconds) for c in self.run.calls if c.settled and c.settled.text
        ]
        pace = sum(seconds for _, seconds in timed) / (sum(u.prompt * _PROMPT_TIME + u.reply for u, _ in timed) or 1)
        usage, price = Usage(prompt=prompt, reply=reply), self.door.model.price
        return Spend(tokens=usage.tokens, seconds=pace * (prompt * _PROMPT_TIME + reply), usd=price and price.of(usage))

    def choose(
        self, moves: Sequence[Move], gamma: float, within_budget: bool = True, population: Sequence[Spend] = ()
    ) -> Move | None:
        """The best move. Raises OutOfBudget where only the budget rules them all out."""
        left = self.recorder.left
        ranked = rank([move.candidate for move in moves], left if within_budget else None, gamma, population)
        self.emit(Ranked(gamma=gamma, candidates=tuple(ranked)))
        chosen = next((move for move, candidate in zip(moves, ranked, strict=True) if not candidate.dropped), None)
        if not chosen and (too_dear := [c for c in ranked if c.dropped == TOO_DEAR]):
            cheapest = min(too_dear, key=lambda candidate: candidate.expected.tokens)
            needs = cheapest.expected.beyond(left) or cheapest.expected
            raise OutOfBudget(f"The next move needs about {needs}, which is more than the budget has left.")
        return chosen


class Policy(ABC):
    """Decides from the run's events alone, so that a resumed run goes on where it stopped."""

    def __init__(self, job: Job) -> None:
        self.job, self.run = job, job.run

    @abstractmethod
    async def next_move(self) -> Move | None:
        """None when the work is done."""

    def best(self) -> int:
        return self.run.strongest

    def identity(self, path: str, text: str) -> str:
        """What of a file makes two states differ."""
        return text
