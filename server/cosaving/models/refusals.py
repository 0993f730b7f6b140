"""Reads a server's error: whether to adjust the call, wait, or stop, and what to tell the user."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from cosaving.errors import CosavingError
from cosaving.models.interface import Adjust, Broken, Busy, Refused
from cosaving.models.quirks import Quirks
from cosaving.secrets import MASK

_NO_CREDIT = re.compile(r"insufficient[_ ](quota|balance|credits|funds)|credit balance|billing_hard_limit", re.I)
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
    r"n_prompt_tokens\W+(\d+)|(\d+) (?:in the messages|input tokens|of text input)|(?:resulted in|too long:) (\d+)",
    re.I,
)
_LONGEST_REPLY = re.compile(r"(?:at most|equal to|> |<= ?|\[1, |from 1 \(inclusive\) to )\s*`?(\d+)")
_UNSUPPORTED = re.compile(r"unsupported|not supported|unknown|unrecognized|not permitted|instead", re.I)
_NO_SYSTEM_ROLE = re.compile(r"(system|developer).{0,40}not (supported|enabled)|not support 'system'", re.I)
_OPTIONAL = ("stream_options", "temperature", "seed", "reasoning_effort")
_MAY_HAVE_RUN = (408, 504, 524)  # A gateway gave up waiting, while the model behind it may have gone on.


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
        self._model, self._url, self._status, self._sent, self._quirks = model, url, status, sent, quirks

    def explain(self, headers: Mapping[str, str] | None = None) -> CosavingError:
        status, said = self._status, f"{self._url} said: {self._said}."
        if status == 402 or _NO_CREDIT.search(self._whole):
            return Refused(f"The account is out of credit. {said} Add credit, or choose another model.")
        if status == 401 or _BAD_KEY.search(self._whole):
            return Refused(f"The API key is missing or was refused. {said} Give a valid key (OPENAI_API_KEY).")
        if status != 429 and _OVERFLOW.search(self._whole):
            return self._overflow(said)
        if status == 404 or _NO_MODEL.search(self._whole):
            return Refused(f"The model {self._model} was not found. {said} Check the model's name and the base URL.")
        if status in (400, 422) and (quirks := self._lesson()):
            return Adjust(said, quirks)
        if status is None or status in _MAY_HAVE_RUN:
            return Broken(f"The call failed on the way. {said}")
        if status in (409, 429) or status >= 500:
            return Busy(
                f"The server is {'busy' if status < 500 else 'in trouble'} ({status}). {said}", _wait(headers or {})
            )
        return Refused(f"The call was refused ({status}). {said} Check the model's name, the key and the base URL.")

    def _overflow(self, said: str) -> CosavingError:
        window, size = _WINDOW.search(self._whole), _PROMPT_SIZE.search(self._whole)
        remedy = "Raise the server's context size, shorten the requirement, or choose a model with a larger one."
        if not window:
            return Refused(f"The prompt does not fit the model's context. {said} {remedy}")
        prompt = f"The prompt of {int(size[size.lastindex or 0]):,} tokens" if size else "The prompt"
        message = f"{prompt} and its reply do not fit the model's context of {int(window[1]):,} tokens. {remedy}"
        return Adjust(message, self._quirks.but(window=int(window[1])))

    def _lesson(self) -> Quirks | None:
        quirks = self._quirks
        if re.search(r"max_(completion_)?tokens|maxOutputTokens", self._whole):
            longest = _LONGEST_REPLY.search(self._whole)
            if longest and 1 < int(longest[1]) <= self._sent.get(quirks.limit_field, 0):
                return quirks.but(longest_reply=int(longest[1]) - ("exclusive" in self._whole))
            if quirks.limit_field == "max_tokens" and _UNSUPPORTED.search(self._whole):
                return quirks.but(limit_field="max_completion_tokens")
        refused = [name for name in _OPTIONAL if name in self._sent and name in self._whole]
        refused += ["system"] if _NO_SYSTEM_ROLE.search(self._whole) and "system" not in quirks.refused else []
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
