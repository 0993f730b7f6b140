"""A model of the editor's own (`vscode.lm`). It reports no usage and no finish, so its bill is our estimate."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Sequence

from cosaving.budget.prices import Price
from cosaving.events import Message
from cosaving.lsp.extension import Extension
from cosaving.lsp.protocol import Completion, Count, Ending, Prompt
from cosaving.models.interface import Broken, Busy, Call, Chunk, Model, Refused
from cosaving.models.quirks import Quirks

PREFIX = "editor:"
_FAILURES = {"refused": Refused, "busy": Busy, "broken": Broken}


class EditorModel(Model):
    endpoint = "editor"
    obeys_limit = False

    def __init__(self, extension: Extension, name: str, price: Price | None) -> None:
        self._extension, self.name, self.price = extension, name, price

    async def count(self, messages: Sequence[Message]) -> int | None:
        prompt = Prompt(model=self.name, messages=list(messages))
        return (await self._extension.request("countTokens", prompt, Count)).tokens

    async def stream(self, call: Call, quirks: Quirks) -> AsyncGenerator[Chunk, None]:
        completion = Completion(
            id=secrets.token_hex(8),
            model=self.name,
            messages=list(call.messages),
            limit=call.limit,
            temperature=call.temperature,
        )
        pieces = self._extension.replies[completion.id] = asyncio.Queue[str | None]()
        ending = asyncio.create_task(self._extension.request("complete", completion, Ending))
        ending.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (text := await pieces.get()) is not None:
                yield Chunk(text)
            if failure := ending.result().failure:
                raise _FAILURES[failure](f"{self.name}: {ending.result().message}")
            yield Chunk(finish="unknown")
        finally:
            del self._extension.replies[completion.id]
            ending.cancel()
