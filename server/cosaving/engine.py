"""What the command line and the language server call: start a run, resume it, and see it to its end."""

import asyncio
import hashlib
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

from cosaving.agents.job import Halt, Job
from cosaving.agents.loop import pursue
from cosaving.agents.policies import policy_for
from cosaving.budget.ledger import OutOfBudget
from cosaving.budget.limits import Limits, Spend
from cosaving.checks.checker import Checker
from cosaving.errors import CosavingError, UsageError, log_fault
from cosaving.events import Finished, Forecast, Request, Reserved, Resumed, Started, Status
from cosaving.memory.forecast import forecast
from cosaving.memory.recorder import Listener, Recorder
from cosaving.memory.store import Store
from cosaving.models.door import Door
from cosaving.models.interface import Model
from cosaving.proposals import recover
from cosaving.run import Run
from cosaving.settings import Settings, validated
from cosaving.workspace.snapshot import Workspace

LONGEST_REQUIREMENT = 200_000
_FOLLOW_UP = re.compile(r"(now|also|and|then|next)\b", re.IGNORECASE)
_EARLIER_CHARACTERS = 400

Work = Callable[[Job], Awaitable[None]]


class Engine:
    """Cancelling the task that awaits a run ends the run in order, and it is still returned."""

    def __init__(
        self,
        store: Store,
        model: Model,
        settings: Settings,
        listen: Listener | None = None,
        buffers: Mapping[str, str] | None = None,
    ) -> None:
        self.store, self._model, self._settings, self._listen = store, model, settings, listen
        self._buffers = dict(buffers or {})

    async def forecast(self, request: Request) -> Forecast | None:
        return (await self._prepare(request))[0].forecast

    async def build(self, request: Request, work: Work | None = None) -> Run:
        """`work` takes the place of the policy, for a run that asks the model for something other than code."""
        started, workspace = await self._prepare(request)
        run = Run(started)
        with self.store.holding(run.id):
            self.store.append(run, started)
            recorder = Recorder(run, self.store, self._listen)
            recorder.announce(started)
            return await self._conduct(recorder, workspace, work)

    async def resume(self, run_id: str, more: Spend) -> Run:
        """Adds `more` to the run's limits and goes on."""
        recover(self.store)
        run_id = self.store.load(run_id).id
        with self.store.holding(run_id):
            run = self.store.load(run_id)
            if (
                run.disowned
                or run.request.purpose != "build"
                or (run.finished and run.finished.status in ("passed", "unverified"))
            ):
                raise UsageError(f"Run {run.id} has nothing left to do. Start a new one with `cosaving build`.")
            if (self._model.name, self._model.price) != (run.started.model, run.started.price):
                raise UsageError(
                    f"Run {run.id} was made with {run.started.model}. Resume it with that model and its price."
                )
            usd = None if run.limits.usd is None and not more.usd else (run.limits.usd or 0) + (more.usd or 0)
            raised = {
                "tokens": run.limits.tokens + more.tokens,
                "seconds": run.limits.seconds + more.seconds,
                "usd": usd,
            }
            limits = self._enforceable(validated(Limits, raised))
            workspace = Workspace(Path(run.request.root), self._buffers)
            workspace.rewind(run.before)
            recorder = Recorder(run, self.store, self._listen)
            recorder.emit(Resumed(limits=limits))
            return await self._conduct(recorder, workspace, None)

    def new_job(self, recorder: Recorder, door: Door, workspace: Workspace, checker: Checker) -> Job:
        """A batch overrides this to run the checks elsewhere."""
        return Job(recorder, door, workspace, checker, self._settings)

    async def _prepare(self, request: Request) -> tuple[Started, Workspace]:
        at, clock = time.time(), time.monotonic()
        limits, requirement, root = self._enforceable(request.limits), _cleaned(request.requirement), Path(request.root)
        if not root.is_dir():
            raise UsageError(f"{root} is not a folder. Give the project's folder, or an empty one.")
        recover(self.store)
        workspace = Workspace(root, self._buffers)
        fingerprint, redact = await asyncio.to_thread(lambda: (workspace.fingerprint, workspace.redact))
        request = request.but(requirement=redact(requirement), root=str(workspace.root), limits=limits)
        earlier = self._earlier_run(request)
        start = earlier.pending if earlier else {}
        before = {path: earlier.base[path] for path in start} if earlier else {}
        existing = bool(workspace.paths or start)
        task = (request.but(root="", limits=None, fresh=False, unsandboxed=False), fingerprint, start, self._model.name)
        started = Started(
            at=at,
            seconds=time.monotonic() - clock,
            run=secrets.token_hex(4),
            request=request,
            model=self._model.name,
            endpoint=self._model.endpoint,
            price=self._model.price,
            existing=existing,
            key=hashlib.sha256(ascii(task).encode()).hexdigest(),
            forecast=forecast(self.store, request, self._model.name, self._model.price, existing),
            earlier=earlier and earlier.request.requirement[:_EARLIER_CHARACTERS],
            start=dict(start),
            before=before,
        )
        workspace.rewind(before)
        return started, workspace

    def _earlier_run(self, request: Request) -> Run | None:
        is_follow_up = _FOLLOW_UP.match(request.requirement) if request.follow_up is None else request.follow_up
        return self.store.latest(Path(request.root), "built") if is_follow_up and request.purpose == "build" else None

    def _enforceable(self, limits: Limits) -> Limits:
        model, settings = self._model, self._settings
        return limits.enforceable(model.name, model.price, settings.daily_cost, settings.monthly_cost)

    async def _conduct(self, recorder: Recorder, workspace: Workspace, work: Work | None) -> Run:
        run, request = recorder.run, recorder.run.request
        checker = Checker(workspace, request.requirement, test_command=request.test, unsandboxed=request.unsandboxed)
        recorder.listeners.append(lambda _, event: checker.warm_up() if isinstance(event, Reserved) else None)
        door = Door(self._model, recorder, self._settings, workspace.redact)
        job = self.new_job(recorder, door, workspace, checker)
        policy = policy_for(job)
        with suppress(asyncio.CancelledError):  # It came while tidying up, after the run had ended.
            async with checker:
                status, reason = await self._guard(job, work(job) if work else pursue(job, policy))
                best = policy.best()
                verdict = "passed" if work else run.states[best].report.verdict
                recorder.emit(Finished(status=status or verdict, best=best, reason=workspace.redact(reason)))
        with suppress(CosavingError):  # The run is stored whole. Only its lessons would be lost.
            job.lessons.learn(run, workspace.redact)
            self.store.prune()
        return run

    async def _guard(self, job: Job, work: Awaitable[None]) -> tuple[Status | None, str]:
        """How the work ended. The status is None where it ended by itself."""
        seconds = job.run.limits.seconds
        deadline = asyncio.timeout(job.recorder.left.seconds - min(0.1, seconds / 20))  # Stopping takes a moment too.
        try:
            async with deadline:
                await work
        except Halt as halt:
            return None, str(halt)
        except OutOfBudget as limit:
            return "budget", str(limit)
        except asyncio.CancelledError:
            if task := asyncio.current_task():
                task.uncancel()
            return "cancelled", ""
        except Exception as error:
            if deadline.expired():
                return "budget", f"The time limit of {seconds:g} s was reached."
            return "error", str(error) if isinstance(error, CosavingError | OSError) else log_fault(
                self.store.home, error
            )
        return None, ""


def _cleaned(requirement: str) -> str:
    if len(requirement) > LONGEST_REQUIREMENT:
        raise UsageError(f"The requirement has more than {LONGEST_REQUIREMENT:,} characters. Split it into steps.")
    if re.search("[\0\ud800-\udfff]", requirement):
        raise UsageError("The requirement is not text in UTF-8. Save it as UTF-8, or type it again.")
    if not (text := re.sub(r"\r\n?", "\n", requirement.removeprefix("\ufeff")).strip()):
        raise UsageError("The requirement is empty. Say what to build or change.")
    return text
