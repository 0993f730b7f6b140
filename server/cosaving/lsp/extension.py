"""What the server can ask of our own extension."""

import asyncio
import secrets
from typing import TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol

from cosaving.data import Data
from cosaving.errors import CosavingError
from cosaving.lsp.wire import PREFIX

_Result = TypeVar("_Result", bound=Data)


class Extension:
    def __init__(self, protocol: JsonRPCProtocol) -> None:
        self._protocol = protocol
        self.replies: dict[str, asyncio.Queue[str | None]] = {}
        """The text that has arrived from the editor's model, by the id of the completion."""

    def notify(self, method: str, params: Data) -> None:
        self._protocol.notify(PREFIX + method, params.model_dump(mode="json"))

    async def request(self, method: str, params: Data, result: type[_Result]) -> _Result:
        message = secrets.token_hex(8)
        try:
            sent = self._protocol.send_request(PREFIX + method, params.model_dump(mode="json"), msg_id=message)
            return result.model_validate(await asyncio.wrap_future(sent))
        except asyncio.CancelledError:
            self._protocol.notify(types.CANCEL_REQUEST, types.CancelParams(message))
            raise
        except JsonRpcException as error:
            raise CosavingError(error.message) from None
