"""The paid part of a review: a model reads the code, piece by piece, for as long as the budget lasts."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from cosaving import narration
from cosaving.agents import prompts
from cosaving.agents.job import Job
from cosaving.engine import Engine
from cosaving.errors import UsageError
from cosaving.events import Noted, Request, Settled
from cosaving.models.door import LONGEST_REPLY
from cosaving.review.anchoring import anchor
from cosaving.review.claims import read_claims
from cosaving.review.pieces import Reading
from cosaving.review.places import Span, lines_of
from cosaving.review.refuting import is_settled
from cosaving.review.remarks import Remark, Review
from cosaving.review.targets import Target
from cosaving.run import Run
from cosaving.settings import Settings
from cosaving.workspace.snapshot import Workspace

INSTRUCTION = (
    "List this code's real bugs, one a line: the faulty code in backticks, then what goes wrong. "
    "No style, no fixes. If there is none, write OK."
)
_PIECE_TOKENS, _SMALLEST_PIECE, _REPLY_TOKENS = 1800, 100, 400
_MOST_NAMED = 3
# A `reviewed` fact is "RUN CALL": where the reply on a piece is kept, until that run is forgotten.
_PRUNE = (
    "DELETE FROM facts WHERE topic = 'reviewed' "
    "AND substr(value, 1, instr(value, ' ') - 1) NOT IN (SELECT id FROM runs)"
)
Show = Callable[[str, set[str], list[Remark]], None]
"""Gets a file's path after each piece, with the piece's lines, stripped, and the claims on that file so far."""


class Reviewer:
    """Adds a model's claims to a review that the free checks have begun."""

    def __init__(
        self, review: Review, workspace: Workspace, targets: Sequence[Target], fresh: bool, show: Show | None = None
    ) -> None:
        self._review, self._root, self._fresh, self._show = review, workspace.root, fresh, show
        self._earlier: dict[str, Run] = {}
        self._readings: list[Reading] = []
        for target in (target for target in targets if target.path in review.texts):
            if not workspace.may_show(target.path):
                review.gaps.append(f"{target.path} is ignored or generated, so no model reads it.")
            elif (reading := Reading(target, workspace.redact(review.texts[target.path]))).unread:
                self._readings.append(reading)

    @property
    def has_work(self) -> bool:
        return bool(self._readings)

    async def run(self, engine: Engine, settings: Settings) -> Run:
        """However the run ends, the review keeps the claims made so far and names the lines that were not read."""
        paths = [reading.path for reading in self._readings]
        more = f" and {narration.counted(len(paths) - _MOST_NAMED, 'other file')}" * (len(paths) > _MOST_NAMED)
        requirement = f"Review {', '.join(paths[:_MOST_NAMED])}{more}"
        request = Request(purpose="review", requirement=requirement, root=str(self._root), limits=settings.limits)
        run = self._review.run = await engine.build(request, self._work)
        assert run.finished
        if run.finished.status != "passed":
            self._review.stop(run.finished.status, run.finished.reason)
        if unread := [_named(reading, reading.unread) for reading in self._readings if reading.unread]:
            self._review.gaps.append(f"The reviewer did not get to: {'; '.join(unread)}.")
        return run

    async def _work(self, job: Job) -> None:
        job.store.execute(_PRUNE)
        for reading in self._readings:
            while reading.unread:
                await asyncio.sleep(0)  # Recalled replies never wait, and the run must stay cancellable.
                rows, reply, run = await self._read_piece(job, reading)
                del reading.unread[: len(rows)]
                if not reply.is_whole:
                    self._review.gaps.append(f"The reviewer's reply on {_named(reading, rows)} was cut off.")
                text = reply.text if reply.is_whole else reply.text.rpartition("\n")[0]
                self._review.add(self._remarks(text, reading, rows, run), job.store, self._root)
                if self._show:
                    path, lines = reading.path, lines_of(self._review.texts[reading.path])
                    claims = [each for each in self._review.remarks if (each.path, each.source) == (path, "reviewer")]
                    self._show(path, {lines[row].strip() for row in rows}, claims)

    async def _read_piece(self, job: Job, reading: Reading) -> tuple[list[int], Settled, str]:
        """The rows read, the reply, and the run that paid for it."""
        room = min(_PIECE_TOKENS, (job.door.quirks.window or 10**9) * 2 // 5)
        # A prompt is reserved at up to twice its likely size.
        affordable = max((job.recorder.left.tokens - _REPLY_TOKENS) // 2, _SMALLEST_PIECE)
        for size in (room, min(room, affordable)):
            rows = reading.next_piece(size)
            messages = tuple(prompts.conversation(INSTRUCTION, reading.shown(rows)))
            key = hashlib.sha256(ascii((self._root, job.run.started.model, messages)).encode()).hexdigest()
            if recalled := self._recall(job, key):
                job.emit(Noted(text=f"{_named(reading, rows)}: unchanged since run {recalled[1]}, so no call."))
                return rows, *recalled
        reply = await job.door.ask("reviewer", messages, _longest_reply(job))
        if reply.is_whole:
            job.store.keep_fact("reviewed", key, f"{job.run.id} {len(job.run.calls) - 1}")
        return rows, reply, job.run.id

    def _recall(self, job: Job, key: str) -> tuple[Settled, str] | None:
        if self._fresh or not (fact := job.store.fact("reviewed", key)):
            return None
        run, call = fact.split()
        with suppress(UsageError):  # The run was forgotten just now.
            self._earlier[run] = job.run if run == job.run.id else self._earlier.get(run) or job.store.load(run)
            if settled := self._earlier[run].calls[int(call)].settled:
                return settled, run
        return None

    def _remarks(self, reply: str, reading: Reading, rows: list[int], run: str) -> Iterator[Remark]:
        path, review = reading.path, self._review
        text = review.texts[path]
        lines, said = lines_of(text), set()
        known = {each.span for each in review.remarks if (each.path, each.source) == (path, "shortcut")}
        known |= {Span(start, end._replace(column=end.column + len("()"))) for start, end in known}
        for claim in read_claims(reply):
            span = anchor(claim, reading, rows, lines)
            if not span or span in known or is_settled(claim, path, text, parses=path not in review.unparsable):
                review.dropped += bool(claim.quotes or claim.line)
            elif (span, claim.text) not in said:
                said.add((span, claim.text))
                yield Remark(path, span, "reviewer", "review", claim.text, "warning", lines[span.start.row], run=run)


def _longest_reply(job: Job) -> int:
    """A small model runs on, while a large one may think at length, which only its first reply shows."""
    if job.door.model.endpoint == "embedded":
        return _REPLY_TOKENS
    replies = [call.usage for call in job.run.served]
    if not replies or any(usage.reasoning for usage in replies):
        return LONGEST_REPLY
    return min(max(1024, 4 * max(usage.reply for usage in replies)), LONGEST_REPLY)


def _named(reading: Reading, rows: Sequence[int]) -> str:
    stretches = reading.stretches(rows)
    if len(rows) == sum(map(bool, reading.lines)):
        return reading.path
    return f"{reading.path}, lines {stretches[0][0] + 1} to {stretches[-1][1] + 1}"
