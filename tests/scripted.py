"""An OpenAI-compatible server on loopback that answers from a script and keeps its own bill."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A tokenizer unlike the product's estimates: short word pieces, single digits, and a token for each byte of the rest.
_TOKEN = re.compile(r" ?[A-Za-z]{1,6}|\n {0,16}| {2,8}|[\s\S]")
TOKENS_PER_MESSAGE = 5


def count(text):
    return sum(len(piece.encode("utf-8", "replace")) if not piece.isascii() else 1 for piece in _TOKEN.findall(text))


def fenced(path, code):
    return f"{path}\n```\n{code.rstrip()}\n```\n"


@dataclass
class Reply:
    text: str = ""
    finish: str | None = "stop"
    """None drops the connection after the text."""
    usage: dict | bool = True
    """The true usage, none, or this."""
    status: int = 200
    error: object = None
    """The body of a refusal or, with status 200, an event after the text."""
    headers: dict = field(default_factory=dict)
    gate: threading.Event | None = None
    """The reply stalls halfway until this is set, or the server stops."""
    endless: bool = False
    """Ignores the limit, and sends the text over and over."""
    chunks: list | None = None
    """Sent as they are, in place of the text."""
    body: str | None = None
    """The whole answer as it goes over the wire, with no headers but those given."""


class ScriptedServer(ThreadingHTTPServer):
    """`script` holds texts, Replies, or functions from a request to either. The last one is served over and over."""

    request_queue_size = 128

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = list(script)
        self.requests = []
        self.routes = []
        """The path and the headers of each request."""
        self.pages = {}
        """What a GET of a path gives, in place of the list of models."""
        self.bill = []
        """The prompt and reply tokens of each call that was served."""
        self.asked = threading.Semaphore(0)
        """Released for each request."""
        self.stopped = threading.Event()
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def billed(self):
        return sum(prompt + reply for prompt, reply in self.bill)

    @property
    def prompts(self):
        return ["\n".join(message["content"] for message in request["messages"]) for request in self.requests]

    def next_reply(self, request):
        with self.lock:
            self.requests.append(request)
            reply = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # The client hung up.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._json(200, self.server.pages.get(self.path, {"data": [{"id": "scripted"}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.routes.append((self.path, self.headers))
        if self.path.endswith("/embeddings"):
            return self._embed(request["input"])
        reply = self.server.next_reply(request)
        if reply.body is not None:
            self.server.asked.release()
            return self._verbatim(reply)
        if reply.status != 200:
            self.server.asked.release()
            return self._json(reply.status, {"error": reply.error or {"message": "scripted"}}, reply.headers)
        return self._stream(request, reply)

    def _embed(self, texts):
        tokens = sum(map(count, texts))
        self.server.bill.append((tokens, 0))
        data = [{"embedding": [text.lower().count(letter) for letter in "abcdefghilmnoprstu"]} for text in texts]
        self._json(200, {"data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}})

    def _stream(self, request, reply):
        limit = request.get("max_tokens") or request.get("max_completion_tokens") or 10**9
        pieces, finish, written = [], reply.finish, 0
        for piece in _TOKEN.findall(reply.text):
            if written + count(piece) > limit and not reply.endless:
                finish = finish and "length"
                break
            pieces.append(piece)
            written += count(piece)
        prompt = sum(count(message["content"]) + TOKENS_PER_MESSAGE for message in request["messages"])
        self.server.bill.append((prompt, written))
        self.server.asked.release()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        deltas = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
        self._send(*deltas[: len(deltas) // 2])
        while reply.gate and not reply.gate.wait(0.02):
            if self.server.stopped.is_set():
                return
        self._send(*deltas[len(deltas) // 2 :])
        while reply.endless and not self.server.stopped.is_set():
            self._send(*deltas)
        usage = {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
        if reply.chunks is not None:
            self._send(*reply.chunks)
        elif reply.error:
            self._send({"error": reply.error})
        elif finish:
            self._send({"choices": [{"delta": {}, "finish_reason": finish}]})
            if reply.usage:
                self._send({"choices": [], "usage": usage if reply.usage is True else reply.usage})
            self.wfile.write(b"data: [DONE]\n\n")

    def _verbatim(self, reply):
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def _send(self, *chunks):
        self.wfile.write("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode())

    def _json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
