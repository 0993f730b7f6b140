"""Reads a server's error: whether to adjust the call, wait, or stop, and what to tell the user."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from cosaving.errors import CosavingError
from cosaving.models.interface import Adjust, Broken, Busy, Exhausted, Refused
from cosaving.models.quirks import Quirks
from cosaving.secrets import MASK

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|credit balance|billing_hard_limit|specified.{0,12}API usage limits",
    re.I,
)
_AFFORDABLE = re.compile(r"can only afford (\d+)")
_SHORTEST_AFFORDABLE = 256
_OVER_RATE = re.compile(r"\(TPM\): Limit (\d+), Requested")
_DAILY_QUOTA = re.compile(r"quotaId\W+\w+PerDay")
_STATED_WAIT = re.compile(r"(?:retryDelay\W+|retry (?:in|after) |try again in )(\d+(?:\.\d+)?) ?s", re.I)
_BAD_KEY = re.compile(r"api[_ ]key[_ ](not valid|invalid)|(invalid|incorrect|valid)[_ ]api[_ ]key", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|not a valid model|DeploymentNotFound|model\b.{0,80}(not found|not exist)", re.I
)
_OVERFLOW = re.compile(
    r"context[_ ](size|length|window|limit)|prompt is too long|input token count|max_model_len|maximum model length",
    re.I,
)
_WINDOW = re.compile(
    r"(?:n_ctx\W+|context (?:length|size|window) (?:is |of )?(?:only )?\(?|max_model_len\W+(?:max_total_tokens\W+)?"
    r"|model length of |tokens allowed \(?|limit of |> )(\d+)",
    re.I,
)
_PROMPT_SIZE = re.compile(
    r"n_prompt_tokens\W+(\d+)|(\d+) (?:in the messages|input tokens|of text input)"
    r"|(?:resulted in|too long:|input token count \() ?(\d+)",
    re.I,
)
_LONGEST_REPLY = re.compile(r"(?:at most|equal to|> |<= ?|\[1, |from 1 \(inclusive\) to )\s*`?(\d+)")
_UNSUPPORTED = re.compile(r"unsupported|not supported|unknown|unrecognized|not permitted|instead", re.I)
_NO_SYSTEM_ROLE = re.compile(r"(system|developer).{0,40}not (supported|enabled)|not support 'system'", re.I)
_OPTIONAL = ("stream_options", "temperature", "seed", "reasoning_effort")
_MAY_HAVE_RUN = (408, 504, 524)  # A gateway gave up waiting, while the model behind it may have gone on.


class NoRoute(Refused):
    """The server is there, and has nothing at that path."""


class Refusal:
    """`status` is None for an error inside a 200."""

    def __init__(
        self, model: str, url: str, key: str, status: int | None, error: Any, sent: Mapping[str, Any], quirks: Quirks
    ) -> None:
        error = error[0] if isinstance(error, list) and error else error
        error = error.get("error", error) if isinstance(error, dict) else error
        message = error.get("message", error) if isinstance(error, dict) else error
        said = str(message or "no reason given")
        self._said = " ".join((said.replace(key, MASK) if len(key) >= 8 else said).split())[:300].rstrip(".")
        self._whole = str(error)[:4000]
        code = error.get("code") if isinstance(error, dict) else None
        if status is None and code in (400, 401, 402, 403, 404, 429):  # OpenRouter has sent its 200 by then.
            status = code
        self._model, self._url, self._status, self._sent, self._quirks = model, url, status, sent, quirks

    def explain(self, headers: Mapping[str, str] | None = None) -> CosavingError:
        status, said = self._status, f"{self._url} said: {self._said}."
        if "model output limit was reached" in self._whole:
            return Exhausted(said)
        if (affordable := _AFFORDABLE.search(self._whole)) and int(affordable[1]) >= _SHORTEST_AFFORDABLE:
            message = f"The account is nearly out of credit. {said} Add credit, or choose another model."
            return Adjust(message, self._quirks.but(longest_reply=int(affordable[1]) * 9 // 10))
        if status == 402 or _NO_CREDIT.search(self._whole):
            return Refused(f"The account is out of credit. {said} Add credit, or choose another model.")
        if status == 401 or _BAD_KEY.search(self._whole):
            return Refused(f"The API key is missing or was refused. {said} Give a valid key (OPENAI_API_KEY).")
        if rate := _OVER_RATE.search(self._whole):  # The reply's limit counts toward it, so no wait would help.
            message = f"The call is larger than the account may make. {said} Raise its rate limit, or ask for less."
            return Adjust(message, self._quirks.but(window=int(rate[1])))
        if _DAILY_QUOTA.search(self._whole):
            return Refused(f"The account's quota for today is used up. {said} Raise it, or choose another model.")
        if "content_filter" in self._whole:
            return Refused(f"The provider's content filter stopped the prompt. {said} Reword the requirement.")
        if status != 429 and _OVERFLOW.search(self._whole):
            return self._overflow(said)
        if status == 404 and not re.search("model|deployment|endpoints", self._whole, re.I):
            return NoRoute(f"There is no API at that address. {said} Check the base URL, which often ends in /v1.")
        if status == 404 or _NO_MODEL.search(self._whole):
            return Refused(f"The model {self._model} was not found. {said} Check the model's name and the base URL.")
        if status in (400, 422) and (quirks := self._lesson()):
            return Adjust(said, quirks)
        if status is None or status in _MAY_HAVE_RUN:
            return Broken(f"The call failed on the way. {said}")
        if status in (409, 429) or status >= 500:
            stated, wait = _STATED_WAIT.search(self._whole), _wait(headers or {})
            message = f"The server is {'busy' if status < 500 else 'in trouble'} ({status}). {said}"
            return Busy(message, float(stated[1]) if stated and wait is None else wait)
        return Refused(f"The call was refused ({status}). {said} Check the model's name, the key and the base URL.")

    def _overflow(self, said: str) -> CosavingError:
        window, size = _WINDOW.search(self._whole), _PROMPT_SIZE.search(self._whole)
        remedy = "Raise the server's context size, shorten the requirement, or choose a model with a larger one."
        if not window:
            return Refused(f"The prompt does not fit the model's context. {said} {remedy}")
        most, needed = int(window[1]), int(size[size.lastindex or 0]) if size else 0
        prompt = f"The prompt of {needed:,} tokens" if size else "The prompt"
        message = f"{prompt} and its reply do not fit the model's context of {most:,} tokens. {remedy}"
        return Adjust(message, self._quirks.but(window=most), is_final=needed >= most)

    def _lesson(self) -> Quirks | None:
        quirks = self._quirks
        if re.search(r"max_(completion_)?tokens|maxOutputTokens", self._whole):
            longest = _LONGEST_REPLY.search(self._whole)
            if longest and 1 < int(longest[1]) <= self._sent.get(quirks.limit_field, 0):
                return quirks.but(longest_reply=int(longest[1]) - ("exclusive" in self._whole))
            if quirks.limit_field == "max_tokens" and _UNSUPPORTED.search(self._whole):
                return quirks.but(limit_field="max_completion_tokens")
        refused = [name for name in _OPTIONAL if name in self._sent and name in self._whole]
        refused += ["system"] if _NO_SYSTEM_ROLE.search(self._whole) else []
        refused += ["reasoning_effort"] if "does not support thinking" in self._whole else []
        refused += ["stream", "stream_options"] if "verified to stream" in self._whole else []
        refused = [name for name in refused if name not in quirks.refused]
        return quirks.but(refused=(*quirks.refused, *refused)) if refused else None


def _wait(headers: Mapping[str, str]) -> float | None:
    readings = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readings:
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := read()):  # type: ignore[no-untyped-call]
                return max(seconds, 0.0)
    return None
