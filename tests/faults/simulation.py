"""The real engine against a faulty provider. A day is ten runs, two at a time, on one store with one daily limit.

A seed fixes each run's budgets, replies and decisions. Where a deadline or a cancellation lands is left to the clock.
"""

import asyncio
import copy
import shutil
from collections import Counter
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass, field
from random import Random
from unittest.mock import patch

from cosaving import proposals
from cosaving.budget.limits import Spend
from cosaving.budget.prices import Price
from cosaving.checks.sandbox import sandbox_name
from cosaving.engine import Engine
from cosaving.errors import FAULT
from cosaving.memory.store import Store
from cosaving.models.endpoint import Endpoint
from cosaving.settings import Settings
from tests.faults import project
from tests.faults.provider import RATES, Account
from tests.scripted import ScriptedServer

RUNS_A_DAY, _DAYS_AT_ONCE = 10, 3
PRICE = Price(**dict(zip(Price.model_fields, RATES, strict=True)))
_ROUNDING = 1e-12
_IS_SANDBOXED = ContextVar("is_sandboxed")
"""Preparing a sandbox would be a third of a run's cost, so only the runs on Python have one."""


@dataclass
class Tally:
    seen: Counter = field(default_factory=Counter)
    breaches: list = field(default_factory=list)

    def expect(self, holds, kind, where):
        if not holds:
            self.breaches.append((kind, where))


async def simulate(folder, runs, seed=0, python_share=0.01, until=None, progress=lambda tally: None):
    """`until` is a kind of breach that ends it early."""
    tally, accounts, days = Tally(), {}, iter(range(runs // RUNS_A_DAY))
    with (
        ScriptedServer(lambda request: accounts[request["model"]](request)) as server,
        patch("cosaving.checks.checker.sandbox_name", lambda: sandbox_name() if _IS_SANDBOXED.get() else None),
    ):
        async with aclosing(Endpoint("", server.url, project.KEY, PRICE)) as endpoint:
            await endpoint.prepare()

            async def work():
                for day in days:
                    await _Day(folder / str(day), f"{seed}-{day}", endpoint, accounts, tally, python_share).live()
                    server.requests.clear()
                    progress(tally)
                    if any(kind == until for kind, _ in tally.breaches):
                        return

            await asyncio.gather(*(work() for _ in range(_DAYS_AT_ONCE)))
    return tally


class _Day:
    def __init__(self, folder, seed, endpoint, accounts, tally, python_share):
        self.folder, self.seed, self.endpoint, self.accounts, self.tally = folder, seed, endpoint, accounts, tally
        self.python_share, self.store = python_share, Store(folder / "home")
        random = Random(seed)
        self.periods = random.choice(
            [
                {},
                {},
                {random.choice(["daily_tokens", "monthly_tokens"]): random.randint(3000, 60_000)},
                {random.choice(["daily_cost", "monthly_cost"]): random.uniform(0.02, 0.8)},
            ]
        )

    async def live(self):
        names = [f"{self.seed}-{n}" for n in range(RUNS_A_DAY)]
        waiting = iter(names)

        async def window():
            for name in waiting:
                try:
                    await self.run(name)
                except Exception as error:
                    self.tally.expect(False, "traceback", f"{name}: {error!r}")

        await asyncio.gather(window(), window())
        for name, limit in self.periods.items():
            billed = sum(getattr(self.accounts[n], "tokens" if "tokens" in name else "usd") for n in names)
            self.tally.expect(billed <= limit + _ROUNDING, "period overspent", f"{self.seed}: {billed} of {limit}")
        self.store.close()
        stored = b"".join(file.read_bytes() for file in self.store.home.rglob("*") if file.is_file())
        self.tally.expect(not any(s.encode() in stored for s in project.SECRETS), "secret stored", self.seed)
        shutil.rmtree(self.folder)

    async def run(self, name):
        random, seen, loop = Random(name), self.tally.seen, asyncio.get_running_loop()
        is_python, root = random.random() < self.python_share, self.folder / name / "project"
        project.lay(root, is_python, is_new=random.random() < 0.5)
        _IS_SANDBOXED.set(is_python)
        before = project.tree(root.parent)
        settings = Settings(
            max_tokens=int(300 * 200 ** random.random()),
            max_cost=random.choice([None, 0.002 * 300 ** random.random()]),
            max_seconds=random.uniform(0.01, 1) if random.random() < 0.1 else 60,
            policy=random.choices(["lean", "thorough", "chain"], [18, 1, 1])[0],
            **self.periods,
        )
        task, shown = None, []
        fatal_event, patience = random.randint(1, 14) if random.random() < 0.15 else 0, random.uniform(0, 0.2)

        def on_stall():
            if settings.max_seconds > 1:
                loop.call_soon_threadsafe(loop.call_later, patience, task.cancel)

        def listen(run, event):
            shown.append(getattr(event, "reason", "") + getattr(event, "text", ""))
            if len(shown) == fatal_event:
                loop.call_soon(task.cancel)

        account = self.accounts[name] = Account(Random(f"{name} replies"), is_python, on_stall)
        model = copy.copy(self.endpoint)  # They share one client, which is dear to make.
        model.name = name
        engine = Engine(self.store, model, settings, listen)
        try:
            run = await (task := asyncio.create_task(engine.build(project.request(root, settings, is_python))))
            if run.finished.status in ("budget", "cancelled", "error") and random.random() < 0.3:
                more = Spend(tokens=random.choice([0, 2000, 20_000]), seconds=random.choice([0, 0.2]))
                run = await (task := asyncio.create_task(engine.resume(run.id, more)))
                seen["resumed"] += 1
        finally:
            account.gate.set()
        seen.update(["runs", f"ended {run.finished.status}", *(f"call {ending}" for ending in account.endings)])
        seen["in Python"] += is_python
        self.audit(name, self.store.load(run.id), account, "\n".join(shown))
        self.tally.expect(project.tree(root.parent) == before, "file damaged", f"{name}: written unasked")
        if run.pending:
            self.decide(name, run, account, root, random)

    def audit(self, name, run, account, shown):
        expect, where = self.tally.expect, f"{name}: billed {account.tokens}, ${account.usd}; booked {run.spent}"
        expect(account.tokens <= run.limits.tokens, "tokens overspent", where)
        expect(account.usd <= run.limits.usd + _ROUNDING, "money overspent", where)
        expect(account.tokens <= run.spent.tokens and account.usd <= run.spent.usd + _ROUNDING, "unbooked", where)
        expect(not account.leaks, "secret sent", name)
        expect(FAULT not in shown and "Traceback" not in shown, "traceback", f"{name}: {run.finished.reason}")

    def decide(self, name, run, account, root, random):
        expect = self.tally.expect
        expect(set(run.pending.items()) <= account.offered, "file half written", f"{name}: {run.pending}")
        (root / "notes.txt").write_bytes(b"Mine, edited.\r\n")
        before, old = project.tree(root.parent), project.texts(root)
        if random.random() < 0.1:
            proposals.reject(self.store, run.id)
        else:
            if random.random() < 0.3:
                proposals.accept(self.store, run.id, [random.choice(sorted(run.pending))])
            if self.store.load(run.id).pending:
                proposals.accept(self.store, run.id)
            expect(project.texts(root) == old | run.pending, "file damaged", f"{name}: after accepting")
            proposals.undo(self.store, run.id)
            self.tally.seen["accepted and undone"] += 1
        expect(project.tree(root.parent) == before, "file damaged", f"{name}: after taking it back")
