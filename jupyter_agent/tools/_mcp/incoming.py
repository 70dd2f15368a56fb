"""What a server sends, with its messages picked out from whatever else it prints."""

import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

_OPENING = re.compile(r'\{\s*"(?:jsonrpc|id|result|error|method|params)"')
_MOST_OPENINGS = 20  # each may be read to the end of the line
# The start of a reply as Python's SDK writes it, or its end as TypeScript's does.
_ID = r'"jsonrpc": ?"2\.0", ?"id": ?(\d{1,18})'
_TORN_REPLY = re.compile(rf'^\{{{_ID}, ?"(?:result|error)"|, ?{_ID}\}}\s*$')


class Incoming:
    """The SDK would drop a message that shares its line with a print, and its call would hang.

    It would also tell only the next call that the stream has ended.
    """

    def __init__(
        self, stream: Any, on_print: Callable[[str], None], on_end: Callable[[], None]
    ) -> None:
        self._stream = stream
        self._on_print = on_print
        self._on_end = on_end
        self._asked: dict[object, bool] = {}
        """The ids of the server's own requests, and whether each came inside a print."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> "Incoming":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stream.aclose()

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for item in self._stream:
            for each in self._recovered(item) if isinstance(item, ValidationError) else [item]:
                if isinstance(message := getattr(each, "message", None), types.JSONRPCRequest):
                    if message.id in self._asked and (each is not item or self._asked[message.id]):
                        continue  # the server has both sent and printed it
                    self._asked[message.id] = each is not item
                yield each
        self._on_end()

    def _recovered(self, error: ValidationError) -> list[SessionMessage]:
        whole = (each for each in error.errors() if len(each["loc"]) <= 2)
        given = next((e["input"] for e in whole if e["type"] in ("json_invalid", "missing")), "")
        line = given if isinstance(given, str) else json.dumps(given)
        found, rest = _split(line)
        if not found and (torn := _TORN_REPLY.search(line)):
            return [_unreadable(int(torn[1] or torn[2]))]
        self._on_print(rest)
        messages = []
        for data in (each for each in found if not self._is_echo(each)):
            try:
                message = types.jsonrpc_message_adapter.validate_python(data, by_name=False)
                messages.append(SessionMessage(message))
            except ValidationError:
                if "method" not in data and type(data.get("id")) is int:
                    messages.append(_unreadable(data["id"]))
        return messages

    def _is_echo(self, data: dict[str, Any]) -> bool:
        """A server that prints what it receives must not be taken to have sent it."""
        if "method" in data:
            return data["method"] not in ("elicitation/create", "ping", "notifications/progress")
        result = data.get("result")
        is_ours = isinstance(result, dict) and any(
            isinstance(result.get(key), list) for key in ("content", "tools")
        )
        return isinstance(data.get("id"), int | str) and data["id"] in self._asked and not is_ours


def _split(line: str) -> tuple[list[dict[str, Any]], str]:
    """The JSON-RPC objects in a line, and the text around them."""
    found, rest, done = [], "", 0
    for opening in islice(_OPENING.finditer(line), _MOST_OPENINGS):
        if opening.start() >= done:
            with suppress(ValueError, RecursionError):
                data, end = json.JSONDecoder().raw_decode(line, opening.start())
                if "jsonrpc" in data:
                    found.append(data)
                    rest, done = rest + line[done : opening.start()], end
    return found, rest + line[done:]


def _unreadable(request_id: int) -> SessionMessage:
    error = types.ErrorData(code=types.PARSE_ERROR, message="The reply cannot be read")
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error))
