"""What HTTP said to a request, which the SDK's errors leave out, and the limit on a reply."""

import contextvars
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import httpx2

from ..._runtime.run.retrying import retry_after

MOST_MESSAGE_BYTES = 50_000_000  # the SDK's 1 MiB for an event is less than a screenshot

_EVENTS = "text/event-stream"


@dataclass
class Exchange:
    status: int = 0
    retry_after: float | None = None
    has_session: bool = False
    too_large: bool = False
    is_mcp: bool = True
    """False for a success that brought no message, such as a proxy's page."""
    began: bool = False
    """The server took the request, so a later refusal is only of an answer to its question."""

    def note(self, response: httpx2.Response) -> None:
        headers = response.headers
        if response.is_success and not self.began:
            self.is_mcp = _media_type(response) in (_EVENTS, "application/json")
        self.status = response.status_code
        self.began |= response.is_success
        self.has_session |= "mcp-session-id" in {*headers, *response.request.headers}
        self.retry_after = retry_after(headers)


EXCHANGE: contextvars.ContextVar[Exchange] = contextvars.ContextVar("mcp_exchange")


def _media_type(response: httpx2.Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower()


class Bounded(httpx2.AsyncByteStream):
    """Takes the place of a response's body, and measures each message once it is unpacked."""

    def __init__(self, response: httpx2.Response, on_too_large: Callable[[], None]) -> None:
        self._packed = httpx2.Response(200, headers=response.headers.copy(), stream=response.stream)
        self._has_events = _media_type(response) == _EVENTS
        self._on_too_large = on_too_large
        response.headers.pop("content-encoding", None)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size, before = 0, b""
        async for chunk in self._packed.aiter_bytes():
            text = before + chunk.replace(b"\r", b"")
            first, *others = text.split(b"\n\n") if self._has_events else [text]
            size += len(first) - len(before) + chunk.count(b"\r")
            if max([size, *map(len, others)]) > MOST_MESSAGE_BYTES:
                self._on_too_large()
                # For these, the SDK fails only the one call, and does not fetch the reply again.
                raise (httpx2.SSEError if self._has_events else httpx2.StreamError)("too large")
            size, before = len(others[-1]) if others else size, text[-1:]
            yield chunk

    async def aclose(self) -> None:
        await self._packed.aclose()
