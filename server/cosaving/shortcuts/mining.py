"""Equation 2: a shortcut for each forward pair of a run's states."""

import hashlib
from collections.abc import Iterator
from itertools import combinations
from typing import Literal

from cosaving.data import Changes, Data
from cosaving.findings import Report
from cosaving.run import Run
from cosaving.shortcuts.generalising import generalise
from cosaving.shortcuts.patches import Patch, claim, wording
from cosaving.workspace.diff import unified_diff

PHASED_POLICIES = ("paper", "chain", "paper-no-selection", "paper-no-cost", "paper-no-gamma")
_LONGEST_INSTRUCTION, _PITFALL_LINES, _MOST_FINDINGS = 1500, 6, 10


class Shortcut(Data):
    kind: Literal["patch", "pitfall", "solution", "instruction"]
    """A patch is replayed, a pitfall is told, a solution is started from, and an instruction is the paper's own."""
    text: str
    signature: str = ""
    """What a finding must mention for it to apply."""
    patch: Patch | None = None
    run: str | None = None
    span: tuple[int, int] | None = None
    tokens: int = 0
    seconds: float = 0.0
    """With `tokens`, the cost of the round that reached its target, and then of its last use."""
    by_model: bool = False
    """Whether a model wrote the text."""

    @property
    def id(self) -> str:
        """The same lesson has the same id, whichever run taught it."""
        of_lesson = (self.signature, self.patch.model_dump() if self.patch else self.text)
        identity = of_lesson if self.kind in ("patch", "pitfall") else (self.run, self.span)
        return hashlib.sha256(ascii((self.kind, identity)).encode()).hexdigest()[:10]


def runs(report: Report) -> bool:
    """The indicator of equation 4."""
    return bool(report.score) and not any(f.check in ("syntax", "launch") for f in report.findings)


def is_exemplary(run: Run) -> bool:
    """Whether it may be mined, and serve as a reference."""
    if run.disowned or run.recalled or not run.finished or not run.finished.best:
        return False
    if run.request.policy in PHASED_POLICIES:
        return runs(run.states[run.path[-1]].report)
    return run.best.report.verdict == "passed"


def texts_of(run: Run, state: int) -> Changes:
    return {**run.before, **run.states[state].changes}


def mine(run: Run) -> Iterator[Shortcut]:
    if not is_exemplary(run):
        return
    for i, j in combinations(range(len(run.states)), 2):
        round_to_j = next(step.spent for step in run.steps if step.moved.target == j)
        found = Shortcut(
            kind="instruction", text="", run=run.id, span=(i, j), tokens=round_to_j.tokens, seconds=round_to_j.seconds
        )
        if run.request.policy in PHASED_POLICIES:
            yield found.but(text=unified_diff(texts_of(run, i), texts_of(run, j))[:_LONGEST_INSTRUCTION])
        elif i == 0 and run.states[j] is run.best:
            yield found.but(kind="solution", text=run.request.requirement.partition("\n")[0][:120])
        elif i > 0 and run.states[j].report.merit > run.states[i].report.merit:
            yield from _lessons(run, i, j, found)


def _lessons(run: Run, i: int, j: int, found: Shortcut) -> Iterator[Shortcut]:
    before, after, later = texts_of(run, i), texts_of(run, j), run.states[j].report
    remaining = {finding.message for finding in later.findings}
    is_direct = any(s.moved.origin == i and s.moved.target == j and s.calls for s in run.steps)
    for finding in run.states[i].report.findings[:_MOST_FINDINGS]:
        if finding.message in remaining:
            continue
        old, new = before.get(finding.path or ""), after.get(finding.path or "")
        if old and new and (general := generalise(finding, old, new)):
            signature, patch = general
            yield found.but(kind="patch", signature=signature, patch=patch, text=f"{claim(finding)}: {patch}")
        elif later.verdict == "passed" and is_direct:
            diff = unified_diff(before, after).splitlines()
            changed = [
                line[0] + line[1:].strip() for line in diff if line[:1] in "+-" and line[:3] not in ("+++", "---")
            ]
            mend = ["It was mended by:", *changed] if len(changed) <= _PITFALL_LINES else []
            text = "\n".join(line[:200] for line in (claim(finding), *mend))
            yield found.but(kind="pitfall", signature=wording(finding), text=text)
