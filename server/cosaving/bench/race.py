"""A benchmark: contestants learn from one split, and are then judged on the other."""

import asyncio
import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from cosaving.agents.job import Job
from cosaving.agents.paper import distil
from cosaving.bench.crew import Crew, Stop, status_of
from cosaving.bench.judge import code_of, judge
from cosaving.bench.outside import Outsider
from cosaving.bench.plan import Entry, Plan
from cosaving.bench.purse import Charged, Queue
from cosaving.bench.results import Results, Setup, Slot, Trial, teacher_of
from cosaving.bench.starts import Files, lay, starting_files
from cosaving.bench.tasks import Task
from cosaving.budget.limits import Spend
from cosaving.data import Changes
from cosaving.errors import CosavingError
from cosaving.events import Request
from cosaving.memory.store import Store
from cosaving.models.embeddings import Embedder, chunked, embed_locally
from cosaving.run import Run
from cosaving.shortcuts.scoring import similarity
from cosaving.workspace.snapshot import Workspace, decode, encode

_TOO_LITTLE = "The {} limit has less left than one more run may spend. Raise it, or lower a run's limits."


class Race:
    def __init__(self, crew: Crew, plan: Plan, results: Results) -> None:
        self._crew, self._plan, self._results = crew, plan, results
        self._limits = plan.limits.enforceable(crew.model.name, crew.model.price)
        # Not in the results folder: that may lie in a repository, whose rules and history would reach the runs.
        digest = hashlib.sha256(encode(str(results.folder.resolve()))).hexdigest()[:16]
        self._workspaces = crew.purse.books[0].home.resolve() / "bench" / digest
        self._queue = Queue(crew.purse)

    def prepare(self, name: str, tasks: Sequence[Task]) -> None:
        """Says all that is wrong before anything is spent."""
        plan, model = self._plan, self._crew.model
        portable = [task.but(sdist=task.sdist and Path(task.sdist).name).model_dump() for task in tasks]
        setup = Setup(
            tasks=name,
            digest=hashlib.sha256(ascii(portable).encode()).hexdigest()[:16],
            model=model.name,
            price=model.price,
            limits=self._limits,
            learning=tuple(task.id for task in plan.learning),
            stages=plan.stages,
        )
        for task in {task.sdist: task for task in (*plan.learning, *plan.testing)}.values():
            starting_files(task)
        if "chain" in map(teacher_of, plan.contestants) and not self._crew.settings.embeddings_model:
            embed_locally(["ready"])
        if not self._crew.purse.settled.tokens:
            self._results.start_over()
        self._results.begin(setup)

    def rounds_left(self) -> list[list[Entry]]:
        """A trial that broke down is made again, unless tests have since been made with the memory as it was."""
        done = self._results.trials()
        has_tests = any(slot.phase == "test" and slot.stage for slot in done)

        def is_due(slot: Slot) -> bool:
            trial = done.get(slot)
            return not trial or (trial.status == "error" and (slot.phase == "test" or not has_tests))

        return [[entry for entry in entries if is_due(entry[0])] for entries in self._plan.rounds()]

    async def run(self, tell: Callable[[Trial], None]) -> None:
        try:
            for entries in self.rounds_left():
                await self._crew.each(entries, partial(self._enter, tell))
        finally:
            _remove(self._workspaces)

    async def _enter(self, tell: Callable[[Trial], None], entry: Entry) -> None:
        """A trial starts only with its whole budget at hand: one cut short by the total would be judged unfairly."""
        crew, price, tokens = self._crew, self._crew.model.price, self._limits.tokens
        usd = price and min(self._limits.usd or 0, max(price.at_most(tokens, 0), price.at_most(0, tokens)))
        async with self._queue.turn(Spend(tokens=tokens, usd=usd)) as limit:
            if limit and not crew.stop:
                crew.stop = Stop("budget", _TOO_LITTLE.format(limit))
            trial = None if crew.stop else await self._try(*entry)
        if trial:
            self._results.add(trial)
            if trial.slot.phase == "test" and trial.status != "error":
                _remove(self._results.stores / _place(*entry))
            tell(trial)

    async def _try(self, slot: Slot, task: Task) -> Trial | None:
        root, start = self._workspaces / _place(slot, task), await asyncio.to_thread(starting_files, task)
        _remove(root)
        lay(start, root)
        request = Request(
            requirement=task.requirement,
            root=str(root),
            limits=self._limits,
            test=task.test,
            fresh=True,
            follow_up=False,
        )
        with closing(self._store_for(slot, task)) as store:
            run = await self._run(slot, task, store, request)
            if not run.finished or run.finished.status == "cancelled":
                return None
            kept = self._results.runs / _place(slot, task)
            events = "".join(json.dumps(event.model_dump()) + "\n" for event in store.history(run.id))
        is_outside = slot.contestant in self._plan.outsiders
        changes = _changes_in(root, start) if is_outside else run.best.changes
        _remove(root)
        _remove(kept / "files")
        lay({"events.jsonl": events.encode()}, kept)
        lay({path: encode(text) for path, text in changes.items() if text is not None}, kept / "files")
        trial = Trial(
            slot=slot,
            family=task.family,
            requirement=run.request.requirement[:300],
            status=run.finished.status,
            reason=run.finished.reason,
            within_budget=_ended_by_itself(run),
            spent=run.spent,
            calls=len(run.served),
            edges=len(run.served) if is_outside else len(run.path) - 1,
        )
        if slot.phase != "test":
            return trial
        return trial.but(
            status="unverified" if is_outside and trial.status == "passed" else trial.status,
            judgement=await self._crew.site.call(judge, task, start, changes),
            consistency=await asyncio.to_thread(consistency, task, changes) if self._plan.consistency else None,
        )

    async def _run(self, slot: Slot, task: Task, store: Store, request: Request) -> Run:
        if outsider := self._plan.outsiders.get(slot.contestant):
            log = self._results.runs / _place(slot, task)
            return await self._crew.run(store, request, work=partial(_compete, outsider, log))
        if slot.phase == "distil":
            source = _latest(store, self._workspaces / _place(slot.but(phase="learn"), task))
            return await self._crew.run(store, request.but(purpose="distil"), work=partial(_instruct, source))
        if earlier := _latest(store, Path(request.root)):
            if status_of(earlier) not in ("cancelled", "error"):
                return earlier
            store.forget(earlier.id)  # Resumed, it would bear the worst case of the call that was interrupted.
        return await self._crew.run(store, request.but(policy=slot.contestant))

    def _store_for(self, slot: Slot, task: Task) -> Store:
        """Each test gets a copy of what was learned, so that none learns from another and their order is no matter."""
        if slot.phase != "test":
            return Charged(self._results.stores / "memory" / slot.contestant, self._crew.purse)
        home = self._results.stores / _place(slot, task)
        if slot.stage and not home.exists():
            _copy_store(self._memory_at(slot), home)
        return Charged(home, self._crew.purse)

    def _memory_at(self, slot: Slot) -> Path:
        """It is set aside at a stage's first test, since learning may go on after that."""
        memory = self._results.stores / "memory" / str(teacher_of(slot.contestant))
        if not (frozen := memory.with_name(f"{memory.name}-{slot.stage}")).exists():
            _copy_store(memory, frozen)
        return frozen


def consistency(task: Task, changes: Changes) -> float:
    """Always by the local model, so that it is free and the same for every endpoint."""
    if not (code := chunked("\n".join(code_of(changes).values()))):
        return 0.0
    return float(similarity(*(np.mean(embed_locally(chunks), axis=0) for chunks in (code, chunked(task.requirement)))))


async def _compete(outsider: Outsider, log: Path, job: Job) -> None:
    result = await outsider.run(job)
    lay({"output.txt": job.workspace.redact(result.output).encode(errors="replace")}, log)
    if not job.run.calls:
        raise CosavingError(f"{outsider.name} never called the model at {{url}}. See {log / 'output.txt'}.")


async def _instruct(source: Run | None, job: Job) -> None:
    """Does beforehand what `paper` would otherwise pay for in a test."""
    # The lessons of existing code stay with its folder, where no test would find them.
    if source and (shortcuts := job.lessons.of_run(source.id, job.workspace.root)):
        await Embedder(job.door, job.store, job.settings.embeddings_model).embed([source.request.requirement])
        for shortcut in shortcuts:
            await distil(job, source, shortcut)


def _copy_store(source: Path, target: Path) -> None:
    """All or nothing."""
    draft = target.with_name(f"{target.name}.draft")
    _remove(draft)
    draft.mkdir(parents=True)
    with closing(Store(source)) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(store.file, draft)
    draft.rename(target)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _place(slot: Slot, task: Task) -> Path:
    return Path(f"test-{slot.stage}" if slot.phase == "test" else slot.phase, slot.contestant, task.slug)


def _latest(store: Store, root: Path) -> Run | None:
    return next((store.load(row.id) for row in store.runs(root, most=1)), None)


def _changes_in(root: Path, start: Files) -> Changes:
    """As a model's changes would be: text files, without the dot files that tools leave behind."""
    workspace = Workspace(root)
    now = {path: workspace.peek(path) for path in workspace.paths if path in start or path[0] != "."}
    changed = {path: text for path, text in now.items() if path not in start or text != decode(start[path])}
    return {**changed, **{path: None for path in start if not (root / path).exists()}}


def _ended_by_itself(run: Run) -> bool:
    tokens, usd = 0, 0.0
    for call in run.calls:
        worst = Spend(tokens=tokens + call.reserved.usage.tokens, usd=usd + (call.reserved.usage.usd or 0))
        if call.settled and call.settled.finish == "length" and max(run.limits.shares(worst).values()) > 0.99:
            return False
        tokens, usd = tokens + call.usage.tokens, usd + (call.usage.usd or 0)
    return status_of(run) not in ("budget", "error")
