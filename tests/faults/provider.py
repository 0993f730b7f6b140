"""A provider that keeps to the limit it is sent, fails in every other way, and bills each call that it starts."""

import threading

from tests.faults import project
from tests.scripted import TOKENS_PER_MESSAGE, Reply, count

RATES = (3.0, 15.0, 0.3, 3.75)
_REFUSALS = [
    Reply(status=429, headers={"Retry-After": "0"}),
    Reply(status=503, headers={"Retry-After": "0"}),
    Reply(status=500, headers={"retry-after-ms": "5"}, error=["not", "an", "object"]),
    Reply(status=429, headers={"Retry-After": "9000"}),
    Reply(status=429, error={"message": "You exceeded your current quota.", "code": "insufficient_quota"}),
    Reply(status=401, error={"message": f"Incorrect API key provided: {project.KEY}"}),
    Reply(status=400, error={"message": "too long", "type": "exceed_context_size_error", "n_ctx": 900}),
    Reply(status=400, error={"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}),
    Reply(status=402, error={"message": "You requested up to 16384 tokens, but can only afford 300."}),
]
_NONSENSE = [
    [[1, 2]],
    [{"choices": "none"}],
    [{"choices": [{"delta": 7}]}],
    [{"usage": {"prompt_tokens": 10**400}}],
    [],
]
_ENDINGS = {"whole": 12, "refused": 4, "dropped": 1, "error": 1, "nonsense": 1, "stalled": 1, "gateway": 0.5}


class Account:
    """Answers one run's calls."""

    def __init__(self, random, is_python, on_stall):
        self.tokens, self.usd, self.leaks, self.endings = 0, 0.0, set(), []
        self._files = project.change(random.randint(1, 9), is_python)
        self.offered = set(self._files.items())
        """Each whole file that it meant to send."""
        self.gate = threading.Event()
        self._random, self._on_stall = random, on_stall
        self._reasons = random.random() < 0.3
        self._reports_usage = self._reasons or random.random() < 0.85

    def __call__(self, request):
        random = self._random
        self.leaks |= {secret for secret in project.SECRETS if secret in str(request)}
        ending = random.choices(list(_ENDINGS), list(_ENDINGS.values()))[0]
        self.endings.append(ending)
        if ending == "refused":
            return random.choice(_REFUSALS)
        limit = request.get("max_tokens") or request["max_completion_tokens"]
        hidden = min(limit, random.choice([20, 150, 900, limit])) if self._reasons else 0
        meant = self._text()
        text = _within(meant, limit - hidden)
        usage = self._bill(request, count(text), hidden)
        finish = "stop" if text == meant else "length"
        if ending == "gateway":
            return Reply(status=504)
        if ending == "stalled":
            self._on_stall()
            return Reply(text, finish, usage, gate=self.gate)
        if ending == "whole":
            return Reply(text, finish, self._reports_usage and usage)
        text = text[: random.randint(0, len(text))]
        if ending == "error":
            return Reply(text, error={"message": f"Upstream failed for {project.KEY}", "code": 502})
        return Reply(text, None, chunks=random.choice(_NONSENSE) if ending == "nonsense" else None)

    def _text(self):
        random, files = self._random, dict(self._files)
        kind = random.choices(["good", "faulty", "prose", "outside", "empty", "thought"], [5, 4, 1, 0.5, 0.5, 1])[0]
        if kind == "faulty":
            files = {
                path: text.replace("return", random.choice(["return )", "return (", "return ]"]), 1)
                for path, text in files.items()
            }
            self.offered |= set(files.items())
        if kind == "outside":
            files[random.choice(["../beside.txt", ".git/config", ".env"])] = "taken\n"
        reply = project.as_reply(files)
        other = {"prose": "I would be glad to help. 🧾", "empty": "", "thought": f"<think>Let me see.</think>\n{reply}"}
        return other.get(kind, reply)

    def _bill(self, request, visible, hidden):
        prompt = sum(count(message["content"]) + TOKENS_PER_MESSAGE for message in request["messages"])
        read = self._random.choice([0, prompt // 2])
        written = self._random.choice([0, prompt - read])
        amounts = (prompt - read - written, visible + hidden, read, written)
        self.tokens += prompt + visible + hidden
        self.usd += sum(amount * rate for amount, rate in zip(amounts, RATES, strict=True)) / 1e6
        return {
            "prompt_tokens": prompt,
            "completion_tokens": visible + self._random.choice([0, hidden]),
            "total_tokens": prompt + visible + hidden,
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        }


def _within(text, limit):
    while (over := count(text) - limit) > 0:
        text = text[:-over]
    return text
