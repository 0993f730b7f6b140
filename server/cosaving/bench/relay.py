"""An OpenAI-compatible endpoint on loopback that passes each call of an outside command through a run's door."""

import asyncio
import json
import secrets
import threading
import time
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from cosaving.events import Message, Settled
from cosaving.models.door import LONGEST_REPLY, Door

_LARGEST_REQUEST = 20_000_000


class Relay(ThreadingHTTPServer):
    def __init__(self, door: Door) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.door, self._loop = door, asyncio.get_running_loop()
        self._calls: asyncio.Queue[tuple[_Call, Future[Settled]]] = asyncio.Queue()
        self._unanswered: set[Future[Settled]] = set()
        # Other users of this machine cannot guess it, and so cannot spend.
        self.prefix = f"/{secrets.token_hex(16)}/v1"
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"

    async def serve(self) -> None:
        """One call at a time, as a run makes them, until it is cancelled or the door refuses one."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        try:
            while True:
                call, answer = await self._calls.get()
                most = min(call.max_completion_tokens or call.max_tokens or LONGEST_REPLY, LONGEST_REPLY)
                messages = [turn.message for turn in call.messages]
                answer.set_result(await self.door.ask("programmer", messages, most, call.temperature, call.seed))
        finally:
            self.shutdown()
            self.server_close()
            for answer in list(self._unanswered):
                answer.cancel()

    def ask(self, call: "_Call") -> Settled:
        answer: Future[Settled] = Future()
        self._unanswered.add(answer)
        answer.add_done_callback(self._unanswered.discard)
        self._loop.call_soon_threadsafe(self._calls.put_nowait, (call, answer))
        return answer.result()

    def handle_error(self, request: object, client_address: object) -> None:
        """The command hung up, or the run is over."""


class _Part(BaseModel):
    text: str


class _Turn(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Part]

    @property
    def message(self) -> Message:
        text = self.content if isinstance(self.content, str) else "".join(part.text for part in self.content)
        return Message(role="system" if self.role == "developer" else self.role, content=text)


class _Call(BaseModel):
    messages: Annotated[list[_Turn], Field(min_length=1)]
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    temperature: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    stream: bool | None = None
    tools: Annotated[list[object], Field(max_length=0)] | None = None


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_GET(self) -> None:
        if self.path != f"{self.server.prefix}/models":
            return self._refuse(404, "There is no such endpoint.")
        return self._send(200, json.dumps({"data": [{"id": self.server.door.model.name, "object": "model"}]}))

    def do_POST(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        if not 0 <= size <= _LARGEST_REQUEST:
            return self._refuse(413, f"The request is larger than {_LARGEST_REQUEST:,} bytes.")
        body = self.rfile.read(size)
        if self.path != f"{self.server.prefix}/chat/completions":
            return self._refuse(404, "There is no such endpoint.")
        try:
            call = _Call.model_validate_json(body)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"])) or "the body"
            return self._refuse(400, f"Only chats in plain text, without tools, are passed on. Check {field}.")
        return self._answer(call, self.server.ask(call))

    def _answer(self, call: _Call, reply: Settled) -> None:
        text, usage = reply.text, reply.usage
        for stop in filter(None, [call.stop] if isinstance(call.stop, str) else call.stop or ()):
            text = text.partition(stop)[0]
        message, finish = {"role": "assistant", "content": text}, "stop" if reply.is_whole else "length"
        head = {"id": "chatcmpl-relay", "created": int(time.time()), "model": self.server.door.model.name}
        bill = {
            "usage": {"prompt_tokens": usage.prompt, "completion_tokens": usage.reply, "total_tokens": usage.tokens}
        }
        if not call.stream:
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return self._send(200, json.dumps({**head, **bill, "object": "chat.completion", "choices": [choice]}))
        chunks: list[dict[str, object]] = [
            {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], **bill},
        ]
        events = [*(json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks), "[DONE]"]
        return self._send(200, "".join(f"data: {event}\n\n" for event in events), "text/event-stream")

    def _refuse(self, status: int, message: str) -> None:
        self._send(status, json.dumps({"error": {"message": message, "type": "invalid_request_error"}}))

    def _send(self, status: int, body: str, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        """The run's events are the log."""
