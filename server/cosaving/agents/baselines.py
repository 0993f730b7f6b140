"""The paper's single-agent baselines, for benchmarks."""

from functools import partial

from cosaving.agents import prompts
from cosaving.agents.job import Job, Move, Policy
from cosaving.agents.programmer import Programmer
from cosaving.budget.limits import Spend
from cosaving.events import Candidate

_REACT = (
    "Work in turns. In each, write a Thought on what to do next, then an Action: the files to write, each as its path "
    "and one fenced block. You then get an Observation from running them."
)
_REACT_TURNS = 5


class OneCall(Policy):
    async def next_move(self) -> Move | None:
        if self.run.steps:
            return None
        programmer = Programmer(self.job)
        _, task = await programmer.brief()
        messages = prompts.conversation(prompts.NEW, task.content)[1:]
        play = partial(programmer.write, messages, self.run.states[0].changes)
        return Move(Candidate(move="draft", value=1, expected=Spend()), 0, play)


class ReAct(Policy):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._programmer = Programmer(job)

    async def next_move(self) -> Move | None:
        run, origin = self.run, self.run.path[-1]
        if run.best.report.verdict != "failed" or len(run.steps) >= _REACT_TURNS:
            return None
        if run.steps and (call := run.steps[-1].calls[-1]).settled:
            seen = run.steps[-1].moved.problem or prompts.failures(run.states[origin].report.findings)
            messages = prompts.followed_by(call.reserved.messages, call.settled.text, f"Observation: {seen}")
        else:
            messages = prompts.conversation(_REACT, (await self._programmer.brief())[1].content)
        play = partial(self._programmer.write, messages, run.states[origin].changes)
        return Move(Candidate(move="act", value=1, expected=Spend()), origin, play)
