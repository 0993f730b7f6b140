"""Policies by name. Each is imported only when it is used, since some bring numpy and an embedding model."""

from cosaving.agents.job import Job, Policy


def policy_for(job: Job) -> Policy:
    match name := job.run.request.policy:
        case "lean":
            from cosaving.agents.lean import Lean

            return Lean(job)
        case "thorough":
            from cosaving.agents.thorough import Thorough

            return Thorough(job)
        case "chain":
            from cosaving.agents.chain import Chain

            return Chain(job)
        case "one-call" | "react":
            from cosaving.agents.baselines import OneCall, ReAct

            return OneCall(job) if name == "one-call" else ReAct(job)
        case _:
            from cosaving.agents.paper import Paper

            without = name.removeprefix("paper-no-")
            return Paper(job, selection=without != "selection", cost=without != "cost", gamma=without != "gamma")
