"""The model that runs on this machine: llama.cpp's server, in a child process that ends when we do."""

import asyncio
import importlib.util
import os
import secrets
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from cosaving.budget.prices import FREE
from cosaving.errors import CosavingError, UsageError
from cosaving.events import Message
from cosaving.models.address import Address
from cosaving.models.endpoint import Endpoint
from cosaving.models.interface import Refused

PREFERRED = "Qwen2.5-Coder-1.5B-Instruct"
FALLBACK = "SmolLM2-1.7B-Instruct"


class NotDownloaded(CosavingError):
    """Shells catch this to ask for the user's consent."""

    offer = f"Download {PREFERRED} from huggingface.co (1.1 GB; if the hub refuses it, {FALLBACK}, 3.4 GB)"

    def __init__(self) -> None:
        super().__init__(
            "No model is set up. Run `cosaving download` to get the embedded one, "
            "or set OPENAI_API_KEY, or give --base-url and --model."
        )


def stored_file(name: str) -> Path:
    return platformdirs.user_cache_path("cosaving") / "models" / f"{name}.gguf"


def require_extra() -> None:
    if not importlib.util.find_spec("xllamacpp"):
        raise CosavingError(
            "No model is set up. Set OPENAI_API_KEY, or give --base-url and --model, "
            'or install Co-Saving with its embedded model: pip install ".[embedded]" in its folder.'
        )


def find_file(chosen: Path | None) -> Path:
    require_extra()
    if chosen is None:
        if found := next((file for file in map(stored_file, (PREFERRED, FALLBACK)) if file.is_file()), None):
            return found
        raise NotDownloaded
    if not chosen.expanduser().is_file():
        raise UsageError(f"The model file {chosen} does not exist. Give the path of a GGUF file.")
    return chosen.expanduser().absolute()


class Embedded(Endpoint):
    bills_unseen = False

    def __init__(self, file: Path) -> None:
        # The key keeps other users of this machine, and web pages, off the server's port.
        super().__init__(file.stem, "http://127.0.0.1", secrets.token_hex(16), FREE)
        self.endpoint, self._file = "embedded", file
        self._server: asyncio.subprocess.Process | None = None
        self._is_loaded, self._loading = False, asyncio.Lock()

    async def prepare(self) -> None:
        async with self._loading:
            if not self._is_loaded:
                await self._load()
        await super().prepare()

    async def _load(self) -> None:
        """A run that is cancelled here leaves the server loading, for the next one."""
        if self._server is None:
            self._server = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "cosaving.models.llama_server", self._file),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "LLAMA_API_KEY": self._key},
                start_new_session=True,  # Ctrl-C is ours to handle.
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self._server.stdout
        address = (await self._server.stdout.readline()).decode().strip()
        if not address.startswith("http://"):
            raise Refused(f"llama.cpp could not load {self._file}. Check that it is a whole GGUF file of a chat model.")
        self._address, self._is_loaded = Address(address), True

    async def count(self, messages: Sequence[Message]) -> int | None:
        await self.prepare()
        with self._explained():
            templated = await self._post("/apply-template", {"messages": [each.model_dump() for each in messages]})
            counted = await self._post("/tokenize", {"content": templated["prompt"], "add_special": True})
            return len(counted["tokens"])

    async def aclose(self) -> None:
        await super().aclose()
        if self._server and self._server.stdin:
            self._server.stdin.close()
            await self._server.wait()
