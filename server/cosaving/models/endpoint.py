"""Any OpenAI-compatible endpoint, streamed.

It speaks HTTP itself: importing the `openai` package takes longer than all the rest of a checked build.
"""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cosaving.budget.prices import Price, Usage
from cosaving.errors import CosavingError, UsageError
from cosaving.events import Message
from cosaving.models.address import OPENAI_URL, Address
from cosaving.models.interface import Broken, Call, Chunk, Exhausted, Model, Refused
from cosaving.models.quirks import Quirks
from cosaving.models.refusals import Refusal
from cosaving.models.vocabulary import Vocabulary

if TYPE_CHECKING:
    import httpx2

_CONNECT_SECONDS = 10
_NO_QUIRKS = Quirks()


class Endpoint(Model):
    def __init__(
        self, name: str, base_url: str, key: str | None, price: Price | None = None, effort: str | None = None
    ) -> None:
        self.name, self.price, self.effort = name, price, effort
        self._address = Address(base_url)
        self.endpoint = self._address.shown
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("The API key holds characters that no key has. Copy it again.")
        self._client: httpx2.AsyncClient | None = None
        self._vocabulary = Vocabulary(name) if self.endpoint == OPENAI_URL else None

    async def count(self, messages: Sequence[Message]) -> int | None:
        return self._vocabulary.count(messages) if self._vocabulary else None

    async def prepare(self) -> None:
        await self._connect()

    async def stream(self, call: Call, quirks: Quirks) -> AsyncGenerator[Chunk, None]:
        client, url = await self._connect(), f"{self._address.base}/chat/completions"
        optional = {
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": call.temperature,
            "seed": call.seed,
            "reasoning_effort": self.effort,
        }
        body = {
            "model": self.name,
            "messages": _as_json(call.messages, with_system="system" not in quirks.refused),
            quirks.limit_field: call.limit,
            **{name: value for name, value in optional.items() if value is not None and name not in quirks.refused},
        }
        is_ollama = has_text = has_finish = False
        try:
            with self._explained():
                async with (
                    client.stream("POST", url, json=body) as response,
                    aclosing(self._events(response)) as events,
                ):
                    await self._accepted(response, body, quirks)
                    is_llama_cpp = response.headers.get("server") == "llama.cpp"
                    async for data in events:
                        if data is None:
                            yield Chunk(finish="unknown" if has_text and not has_finish else None)
                            break
                        if data.get("error"):
                            raise self._refusal(None, data, body, quirks).explain()
                        chunk, is_ollama = _chunk(data), is_ollama or data.get("system_fingerprint") == "fp_ollama"
                        has_text, has_finish = has_text or bool(chunk.text), has_finish or bool(chunk.finish)
                        yield replace(chunk, is_local=self._address.is_loopback and (is_ollama or is_llama_cpp))
        except Exhausted:
            yield Chunk(finish="length")
        if is_ollama:
            yield Chunk(window=await self._ollama_window())

    async def _events(self, response: "httpx2.Response") -> AsyncGenerator[Any, None]:
        """With None for the end mark."""
        import httpx2

        kind = response.headers.get("content-type", "")
        if "html" in kind:
            raise Refused(f"{self.endpoint} answered with a web page. Give the API's URL, which often ends in /v1.")
        if "application/json" in kind:
            yield json.loads(await response.aread())
            yield None
            return
        response.headers["content-type"] = "text/event-stream"  # Some servers call their stream plain text.
        async for event in httpx2.EventSource(response):
            if event.data.strip():
                yield None if event.data.startswith("[DONE]") else json.loads(event.data) or {}

    async def _ollama_window(self) -> int | None:
        with suppress(CosavingError), self._explained():
            loaded = await self._get(f"{self._address.base.removesuffix('/v1')}/api/ps")
            windows = {model["name"]: int(model["context_length"]) for model in loaded["models"]}
            return windows.get(self.name) or windows.get(f"{self.name}:latest")
        return None

    async def embed(self, name: str, texts: Sequence[str]) -> tuple[list[list[float]], Usage | None]:
        with self._explained():
            answer = await self._post("/embeddings", {"model": name, "input": list(texts)})
            return [item["embedding"] for item in answer["data"]], _usage(answer.get("usage"))

    async def names(self) -> list[str]:
        """The models that it serves."""
        with self._explained():
            listing = await self._get(f"{self._address.base}/models")
            return [str(model["id"]) for model in listing["data"] or ()]

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _connect(self) -> "httpx2.AsyncClient":
        def connect() -> "httpx2.AsyncClient":
            import httpx2

            is_plain = self._address.is_loopback and self._address.base.startswith("http:")
            try:
                return httpx2.AsyncClient(
                    # Loading the certificates is slow. A context with none trusts no server.
                    verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else True,
                    params=self._address.query,
                    headers=self._address.headers(self._key or "none"),
                    timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                    follow_redirects=True,
                    # A proxy could not reach this machine's server, and would see the code.
                    trust_env=not self._address.is_loopback,
                )
            except (ImportError, ValueError, OSError) as error:
                raise UsageError(
                    f"The proxy or certificate settings cannot be used ({type(error).__name__}). "
                    "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
                ) from None

        self._client = self._client or await asyncio.to_thread(connect)
        return self._client

    async def _get(self, url: str) -> Any:
        client = await self._connect()
        return (await self._accepted(await client.get(url, timeout=_CONNECT_SECONDS), {})).json()

    async def _post(self, route: str, body: dict[str, Any]) -> Any:
        client = await self._connect()
        return (await self._accepted(await client.post(self._address.base + route, json=body), body)).json()

    async def _accepted(
        self, response: "httpx2.Response", body: dict[str, Any], quirks: Quirks = _NO_QUIRKS
    ) -> "httpx2.Response":
        if response.is_success:
            return response
        await response.aread()
        error: object = response.text.strip()
        with suppress(ValueError):
            error = response.json()
        raise self._refusal(response.status_code, error, body, quirks).explain(response.headers)

    def _refusal(self, status: int | None, error: object, body: dict[str, Any], quirks: Quirks) -> Refusal:
        return Refusal(self.name, self.endpoint, self._key, status, error, body, quirks)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import httpx2

        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise Refused(
                f"Cannot reach {self.endpoint} ({str(error) or 'no answer'}). "
                "Check that the server is running and that the base URL is right."
            ) from None
        except (httpx2.HTTPError, OSError):
            raise Broken(f"The connection to {self.endpoint} was lost.") from None
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise Broken(f"{self.endpoint} sent an answer that is not in OpenAI's format.") from None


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
        return value if isinstance(value, int | float) and 0 < value < 10**9 else 0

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
