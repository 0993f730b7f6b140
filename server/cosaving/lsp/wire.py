"""Carries our own messages beside the standard ones."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import attrs
from pygls.protocol import LanguageServerProtocol
from pygls.uris import to_fs_path

PREFIX = "cosaving/"


def file_of(uri: str) -> Path | None:
    """With its links resolved. None for a text that is not on disk."""
    return Path(path).resolve() if (path := to_fs_path(uri)) else None


# pygls turns the objects in messages that it does not know into named tuples. These keep them as JSON.
@attrs.define
class _Request:
    id: int | str
    method: str
    jsonrpc: str
    params: Any = None


@attrs.define
class _Notification:
    method: str
    jsonrpc: str
    params: Any = None


@attrs.define
class _Response:
    id: int | str
    jsonrpc: str
    result: Any = None


class Wire(LanguageServerProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        if "jsonrpc" in data and str(data.get("method")).startswith(PREFIX):
            return _Request(**data) if "id" in data else _Notification(**data)
        return super().structure_message(data)

    def get_result_type(self, method: str) -> type[Any] | None:
        return _Response if method.startswith(PREFIX) else super().get_result_type(method)

    def _get_handler(self, feature_name: str) -> Any:
        return (
            partial(self._answer, feature_name)
            if feature_name.startswith(PREFIX)
            else super()._get_handler(feature_name)
        )

    async def _answer(self, method: str, params: Any) -> Any:
        server: Any = self._server
        await server.ready()
        from cosaving.lsp.requests import answer

        return await answer(server, method, params)

    def _send_data(self, data: Any) -> None:
        with suppress(BrokenPipeError):  # The editor is gone, and a run that was paid for must still end in order.
            super()._send_data(data)
