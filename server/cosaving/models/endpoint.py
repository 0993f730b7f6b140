"""Any OpenAI-compatible endpoint, streamed."""

import asyncio
import json
import math
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from cosaving.budget.prices import Price, Usage
from cosaving.errors import UsageError
from cosaving.events import Message
from cosaving.models.interface import Broken, Call, Chunk, Model, Refused
from cosaving.models.quirks import Quirks
from cosaving.models.refusals import Refusal
from cosaving.models.vocabulary import Vocabulary

if TYPE_CHECKING:
    import openai

OPENAI_URL = "https://api.openai.com/v1"
_CONNECT_SECONDS = 10
_NO_QUIRKS = Quirks()


class Endpoint(Model):
    def __init__(
        self, name: str, base_url: str, key: str | None, price: Price | None = None, effort: str | None = None
    ) -> None:
        self.name, self.price = name, price
        self.endpoint = without_credentials(base_url)
        self._url = base_url.strip().rstrip("/").removesuffix("/chat/completions")
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("The API key holds characters that no key has. Copy it again.")
        self._effort = effort
        self._client: openai.AsyncOpenAI | None = None
        self._vocabulary = Vocabulary(name) if self.endpoint == OPENAI_URL else None

    async def count(self, messages: Sequence[Message]) -> int | None:
        return self._vocabulary.count(messages) if self._vocabulary else None

    async def prepare(self) -> None:
        await self._connect()

    async def stream(self, call: Call, quirks: Quirks) -> AsyncGenerator[Chunk, None]:
        client = await self._connect()
        import openai

        optional = {
            "stream_options": {"include_usage": True},
            "temperature": call.temperature,
            "seed": call.seed,
            "reasoning_effort": self._effort,
        }
        body = {
            "model": self.name,
            "messages": _as_json(call.messages, with_system="system" not in quirks.refused),
            "stream": True,
            quirks.limit_field: call.limit,
            **{name: value for name, value in optional.items() if value is not None and name not in quirks.refused},
        }
        with self._explained(body, quirks):
            stream: openai.AsyncStream[object] = await client.post(
                "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            )
            async with stream:
                kind = stream.response.headers.get("content-type", "")
                if "html" in kind:
                    raise Refused(
                        f"{self.endpoint} answered with a web page. Give the API's URL, which often ends in /v1."
                    )
                if "application/json" in kind:
                    whole = json.loads(await stream.response.aread())
                    if whole.get("error"):
                        raise self._refusal(None, whole, body, quirks).explain()
                    yield _chunk(whole)
                    return
                async for data in stream:
                    yield _chunk(data)

    async def embed(self, name: str, texts: Sequence[str]) -> tuple[list[list[float]], Usage | None]:
        client, body = await self._connect(), {"model": name, "input": list(texts)}
        with self._explained(body):
            answer: Any = await client.post("/embeddings", body=body, cast_to=object)
            return [item["embedding"] for item in answer["data"]], _usage(answer.get("usage"))

    async def names(self) -> list[str]:
        """The models that it serves."""
        client = await self._connect()
        with self._explained({}):
            listing: Any = await client.get("/models", cast_to=object, options={"timeout": _CONNECT_SECONDS})
            return [str(model["id"]) for model in listing["data"] or ()]

    async def aclose(self) -> None:
        if self._client:
            await self._client.close()

    async def _connect(self) -> "openai.AsyncOpenAI":
        def connect() -> "openai.AsyncOpenAI":
            import openai

            # The package's own retries would be calls that the ledger never sees.
            timeout = openai.Timeout(None, connect=_CONNECT_SECONDS)
            return openai.AsyncOpenAI(api_key=self._key or "none", base_url=self._url, max_retries=0, timeout=timeout)

        self._client = self._client or await asyncio.to_thread(connect)
        return self._client

    def _refusal(self, status: int | None, error: object, body: dict[str, Any], quirks: Quirks) -> Refusal:
        return Refusal(self.name, self.endpoint, self._key, status, error, body, quirks)

    @contextmanager
    def _explained(self, body: dict[str, Any], quirks: Quirks = _NO_QUIRKS) -> Iterator[None]:
        import httpx2
        import openai

        try:
            yield
        except openai.APIStatusError as error:
            raise self._refusal(error.status_code, error.body, body, quirks).explain(error.response.headers) from None
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise Refused(
                    f"Cannot reach {self.endpoint} ({error.__cause__ or 'no answer'}). "
                    "Check that the server is running and that the base URL is right."
                ) from None
            raise Broken(f"The connection to {self.endpoint} was lost.") from None
        except openai.APIError as error:
            raise self._refusal(None, error.body or error.message, body, quirks).explain() from None
        except httpx2.HTTPError:
            raise Broken(f"The connection to {self.endpoint} was lost.") from None
        except (ValueError, TypeError, LookupError, AttributeError):
            raise Broken(f"{self.endpoint} sent an answer that is not in OpenAI's format.") from None


def without_credentials(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_valid = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.strip().isprintable()
        )
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError("The base URL is not valid. Give one such as http://localhost:11434/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _as_json(messages: Sequence[Message], with_system: bool) -> list[dict[str, str]]:
    if not with_system and messages[0].role == "system":
        system, first, *rest = messages
        messages = [first.but(content=f"{system.content}\n\n{first.content}"), *rest]
    return [message.model_dump() for message in messages]


def _chunk(data: Any) -> Chunk:
    choice = (data.get("choices") or [{}])[0]
    delta = choice.get("delta") or choice.get("message") or {}
    text = delta.get("content") or ""
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text)
    thinking = delta.get("reasoning") or delta.get("reasoning_content") or ""
    finish = choice.get("finish_reason")
    return Chunk(str(text), str(thinking), _usage(data.get("usage")), str(finish) if finish else None)


def _usage(reported: Any) -> Usage | None:
    def number(source: Any, name: str) -> float:
        value = source.get(name) if isinstance(source, dict) else None
        return value if isinstance(value, int | float) and math.isfinite(value) and value > 0 else 0

    prompt = int(number(reported, "prompt_tokens"))
    if not prompt:  # Some servers fill the field with zeros.
        return None
    # Some count reasoning in the total alone, so it is the larger figure and never the sum.
    reply = int(max(number(reported, "completion_tokens"), number(reported, "total_tokens") - prompt))
    prompt_details = reported.get("prompt_tokens_details")
    # With the user's own provider key, OpenRouter's `cost` is only its fee.
    upstream = number(reported.get("cost_details"), "upstream_inference_cost") if reported.get("is_byok") else 0
    return Usage(
        prompt=prompt,
        reply=reply,
        cache_read=int(number(prompt_details, "cached_tokens") or number(reported, "prompt_cache_hit_tokens")),
        cache_write=int(number(prompt_details, "cache_write_tokens")),
        reasoning=int(number(reported.get("completion_tokens_details"), "reasoning_tokens")),
        usd=number(reported, "cost") + upstream or None,
    )
