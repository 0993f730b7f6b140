"""The one loop: the policy picks a move, the move gives a state, and the state is checked."""

import hashlib
from functools import partial

from cosaving.agents.job import Job, Move, Policy
from cosaving.data import Changes
from cosaving.edits.reading import UnusableReply
from cosaving.events import UNCHECKED, Checked, Moved, State


async def pursue(job: Job, policy: Policy) -> None:
    await _check_new_states(job)  # A resumed run may have been stopped in the middle of a check.
    while move := await policy.next_move():
        await _play(job, policy, move)
        await _check_new_states(job)


async def _play(job: Job, policy: Policy, move: Move) -> None:
    chosen = move.candidate
    moved = partial(
        Moved, move=chosen.move, origin=move.origin, shortcut=chosen.shortcut, span=chosen.span, record=move.record
    )
    try:
        changes = await move.play()
    except UnusableReply as problem:
        job.emit(moved(target=None, problem=str(problem)))
        return
    try:
        changes = await job.checker.tidy(changes)
    finally:  # What was paid for is kept, even if the run is cancelled here.
        keys = [state.key for state in job.run.states]
        key = keys[0] if changes == job.run.states[0].changes else _key(policy, changes)
        if key in keys:
            job.emit(moved(target=keys.index(key)))
        else:
            before = {path: job.workspace.read(path) for path in changes if path not in job.run.before}
            job.emit(moved(target=len(keys), state=State(key=key, changes=dict(changes)), before=before))


async def _check_new_states(job: Job) -> None:
    for number, state in enumerate(job.run.states):
        if number and state.report == UNCHECKED:
            job.emit(Checked(state=number, report=await job.checker.check(state.changes)))


def _key(policy: Policy, changes: Changes) -> str:
    files = sorted((path, text and policy.identity(path, text)) for path, text in changes.items())
    return hashlib.sha256(ascii(files).encode()).hexdigest()[:16]
