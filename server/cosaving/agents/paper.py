"""The paper's policy: the chain's phases, with a reference run's shortcuts in place of its rounds of review."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from cosaving.agents import prompts
from cosaving.agents.chain import Chain
from cosaving.agents.job import Halt, Job, Move
from cosaving.budget.ledger import OutOfBudget
from cosaving.data import Changes
from cosaving.edits.reading import without_thinking
from cosaving.events import Candidate, Referred
from cosaving.memory.recall import phased_runs, reference_to
from cosaving.models.embeddings import Embedder
from cosaving.run import Run
from cosaving.shortcuts import scoring
from cosaving.shortcuts.mining import Shortcut, runs, texts_of
from cosaving.workspace.diff import unified_diff

_DISTIL = (
    "Write short instructions that take a programmer from the first version of this program to the second: "
    "its modules and classes, data structures, main flow and handling of errors. Write no whole files."
)
_LONGEST_INSTRUCTION = 2048


class Paper(Chain):
    """Each flag is one of the paper's ablations."""

    def __init__(self, job: Job, selection: bool = True, cost: bool = True, gamma: bool = True) -> None:
        super().__init__(job)
        self._selection, self._cost, self._gamma = selection, cost, gamma
        self._embedder = Embedder(job.door, job.store, job.settings.embeddings_model)
        self._reference: Run | None = None
        self._has_looked = False
        self._weights: scoring.Floats

    async def next_move(self) -> Move | None:
        run = self.run
        if len(run.states) > 1 and not self._has_looked:
            await self._refer()
        if self._reference and _edges(run) >= _edges(self._reference):
            raise Halt("The run has as many rounds as its reference.")
        if move := self.writing():
            return move
        cursor = next((step.moved.span[1] for step in reversed(run.steps) if step.moved.span), 0)
        if self._reference and not self.is_reviewed and (shortcuts := self._shortcuts(self._reference, cursor)):
            with suppress(OutOfBudget):
                if move := self._choose(shortcuts):
                    return move
        has_arrived = self._reference and cursor == self._reference.path[-1]
        plain = self.testing() if has_arrived else self.reviewing() or self.testing()
        try:
            return plain and self._choose([plain])
        except OutOfBudget as reason:
            if self.current.report.verdict == "failed":
                raise
            raise Halt(str(reason)) from None

    def _choose(self, moves: Sequence[Move]) -> Move | None:
        shares = self.run.limits.shares(self.job.recorder.spent)
        gamma = scoring.emergency(shares["time"], shares["tokens"]) if self._gamma else 0.5
        return self.job.choose(moves, gamma if self._cost else 0, self._selection, self.job.lessons.instruction_costs())

    async def _refer(self) -> None:
        job, embed = self.job, self._embedder.embed
        known = phased_runs(job.store, job.workspace.root)
        self._has_looked = True
        if not known:
            return
        task, *others = await embed([job.requirement, *known.values()])
        similarities = scoring.similarity(others, task)
        reference = self._reference = job.store.load(list(known)[similarities.argmax()])
        job.emit(Referred(reference=reference_to(reference, float(similarities.max()))))
        codes = [_version(reference, state) for state in range(len(reference.states))]
        its_task, *nodes = await embed([reference.request.requirement, *codes])
        compiles = [runs(state.report) for state in reference.states]
        self._weights = scoring.weights(nodes, its_task, nodes[reference.path[-1]], compiles)

    def _shortcuts(self, reference: Run, cursor: int) -> list[Move]:
        moves = []
        for shortcut in self.job.lessons.of_run(reference.id, self.job.workspace.root):
            if shortcut.span and shortcut.span[0] == cursor:
                expected = self.job.expect_tokens(shortcut.tokens * 2 // 3, shortcut.tokens // 3)
                candidate = Candidate(
                    move="shortcut",
                    shortcut=shortcut.id,
                    span=shortcut.span,
                    value=scoring.values(self._weights, *shortcut.span),
                    expected=expected.but(seconds=shortcut.seconds),
                )
                moves.append(Move(candidate, self.run.path[-1], partial(self._take, reference, shortcut)))
        return moves

    async def _take(self, reference: Run, shortcut: Shortcut) -> Changes:
        shortcut = await distil(self.job, reference, shortcut)
        before = self.job.recorder.spent
        changes = await self.review(f"This worked for a similar task. Use what applies:\n{shortcut.text}")
        after = self.job.recorder.spent
        self.job.lessons.update(
            shortcut.but(tokens=after.tokens - before.tokens, seconds=after.seconds - before.seconds)
        )
        return changes


async def distil(job: Job, source: Run, shortcut: Shortcut) -> Shortcut:
    """Has the model write a shortcut's instruction from its two states, once."""
    if shortcut.by_model or not shortcut.span or shortcut.kind != "instruction":
        return shortcut
    i, j = shortcut.span
    versions = (f"First version:\n{_version(source, i) or 'Nothing.'}", f"Second version:\n{_version(source, j)}")
    reply = await job.door.ask("reviewer", prompts.conversation(_DISTIL, *versions), _LONGEST_INSTRUCTION)
    if text := without_thinking(reply.text).strip():
        written = shortcut.but(text=text, by_model=True)
        job.lessons.update(written)
        return written
    return shortcut


def _edges(run: Run) -> int:
    """In equation 1 an edge is an instruction and its solution, so a review that asks for nothing is none."""
    return sum(step.has_programmer and step.moved.target is not None for step in run.steps)


def _version(run: Run, state: int) -> str:
    if run.started.existing:
        return unified_diff(run.before, texts_of(run, state))
    return prompts.whole_files(run.states[state].changes.items())
