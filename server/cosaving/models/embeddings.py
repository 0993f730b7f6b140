"""Vectors for requirements and code, from a local MiniLM or from the endpoint."""

import asyncio
import hashlib
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import platformdirs

from cosaving.budget.prices import listed_price
from cosaving.errors import CosavingError, UsageError
from cosaving.memory.store import Store
from cosaving.models.door import Door
from cosaving.shortcuts.scoring import Floats

LOCAL_MODEL, _LOCAL_SIZE = "Xenova/all-MiniLM-L6-v2", 384
_LOCAL_CHUNK, _REMOTE_CHUNK = 320, 6000  # Characters. MiniLM reads 128 tokens, and would miss any edit after them.
_BATCH = 64


class Embedder:
    def __init__(self, door: Door, store: Store, remote_model: str | None) -> None:
        self._door, self._store, self._remote = door, store, remote_model

    async def embed(self, texts: Sequence[str]) -> list[Floats]:
        """A long text is the mean of its chunks, and an empty one is zero. None is embedded twice."""
        name = f"{self._door.model.endpoint} {self._remote}" if self._remote else LOCAL_MODEL
        keys = {text: hashlib.sha256(ascii((name, text)).encode()).hexdigest() for text in texts if text.strip()}
        vectors = {
            text: np.frombuffer(row[0], np.float32).astype(float)
            for text, key in keys.items()
            for row in self._store.execute("SELECT vector FROM vectors WHERE key = ?", key)
        }
        chunks = {
            text: chunked(text, _REMOTE_CHUNK if self._remote else _LOCAL_CHUNK) for text in keys.keys() - vectors
        }
        embedded = iter(await self._compute([chunk for pieces in chunks.values() for chunk in pieces]))
        for text, pieces in chunks.items():
            vectors[text] = np.mean([next(embedded) for _ in pieces], axis=0)
            self._store.execute(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?)", keys[text], vectors[text].astype(np.float32).tobytes()
            )
        zero = np.zeros_like(next(iter(vectors.values()), np.zeros(_LOCAL_SIZE)))
        return [vectors.get(text, zero) for text in texts]

    async def _compute(self, chunks: list[str]) -> list[Any]:
        if not self._remote:
            return await asyncio.to_thread(embed_locally, chunks) if chunks else []
        price = listed_price(self._remote, self._door.model.endpoint)
        if price is None and self._door.model.price:
            raise UsageError(
                f"The price of {self._remote} is unknown, so the money limit could not hold. Unset embeddings_model."
            )
        batches = [chunks[at : at + _BATCH] for at in range(0, len(chunks), _BATCH)]
        return [vector for batch in batches for vector in await self._door.embed(self._remote, price, batch)]


def chunked(text: str, size: int = _LOCAL_CHUNK) -> list[str]:
    words = " ".join(text.encode("utf-8", "replace").decode().split())
    return [words[at : at + size] for at in range(0, len(words), size)]


def embed_locally(chunks: Sequence[str]) -> list[Any]:
    return list(_local_model().embed(chunks))


@cache
def _local_model() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        raise CosavingError(
            'This needs embeddings. Install Co-Saving with them: pip install ".[paper]" in its folder, '
            "or set embeddings_model."
        ) from None
    TextEmbedding.add_custom_model(LOCAL_MODEL, PoolingType.MEAN, True, ModelSource(hf=LOCAL_MODEL), _LOCAL_SIZE)
    try:
        return TextEmbedding(LOCAL_MODEL, str(platformdirs.user_cache_path("cosaving") / "embeddings"))
    except (OSError, ValueError) as error:
        raise CosavingError(
            f"{LOCAL_MODEL} could not be downloaded: {error}. Check the network, or set embeddings_model."
        ) from None
