"""A POST through httpx2, and how far it got, which decides what a failure or a stop costs."""

import asyncio
import logging
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import SplitResult

import anyio
import httpx2

from .._core.errors import ConfigError
from .._runtime import http
from .._runtime.threads.stopping import NeverSent
from .._runtime.tracebacks import first_of
from .failures import TransportFailure

_CONNECT_SECONDS = 15.0
_DRAIN_SECONDS = 0.5
_LONGEST_ERROR = 65_536
_IDLE_SECONDS = 60.0
_ERRORS = (httpx2.RequestError, OSError)  # httpx2 lets some TLS errors through as they are

# httpx2 logs each address, whose query may hold a key, into whichever cell is running.
_sending = ContextVar("sending", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _sending.get())


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: AsyncIterator[bytes]

    async def read_error(self) -> bytes:
        data = b""
        with suppress(*_ERRORS):  # the status says enough
            while len(data) < _LONGEST_ERROR and (piece := await anext(self.body, b"")):
                data += piece
        return data

    async def drain(self) -> None:
        """Read the end of a finished reply, so that its connection can be used again."""
        with suppress(*_ERRORS):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in self.body:
                    pass


class Client:
    """Each request in flight has an httpx2 client to itself, since a pool looks at all of its
    connections twice for every request."""

    def __init__(self, url: SplitResult) -> None:
        anyio.get_available_backends()  # imports what the first request would, on the loop
        limits = httpx2.Limits(keepalive_expiry=_IDLE_SECONDS)
        self._new = partial(http.new_client, url, http.authorities(url), limits=limits)
        self._idle = deque([(time.monotonic(), self._new())])
        """The one that was used last is on the right."""

    @asynccontextmanager
    async def post(
        self, url: str, headers: Mapping[str, str], body: bytes, timeout: float | None
    ) -> AsyncIterator[Reply]:
        """Leaving early closes the connection. Raises `TransportFailure`, also for the body."""
        trace = _Trace()
        seconds = {"connect": _CONNECT_SECONDS, "read": timeout, "write": timeout}
        extensions = {"timeout": seconds, "trace": trace.note}
        client = self._idle.pop()[1] if self._idle else self._new()
        try:
            while self._idle and self._idle[0][0] < time.monotonic() - _IDLE_SECONDS:
                await self._idle.popleft()[1].aclose()
            # Not `client.stream`, which would add the cookies that other keys' requests were given.
            request = httpx2.Request(
                "POST", url, headers=headers, content=body, extensions=extensions
            )
            response = await _send(client, request)
            async with aclosing(response), aclosing(response.aiter_bytes()) as pieces:
                yield Reply(response.status_code, response.headers, pieces)
        except asyncio.CancelledError:
            if trace.sent:
                raise
            raise NeverSent from None
        except httpx2.InvalidURL:
            raise ConfigError("base_url has characters that are not allowed. Check it.") from None
        except (httpx2.LocalProtocolError, UnicodeEncodeError):  # their words repeat the value
            raise ConfigError("A header holds characters that cannot be sent. Check it.") from None
        except _ERRORS as error:
            raise trace.failure(error, request.url) from None
        finally:
            self._idle.append((time.monotonic(), client))


async def _send(client: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
    token = _sending.set(True)
    try:
        return await client.send(request, stream=True)
    finally:
        _sending.reset(token)


class _Trace:
    def __init__(self) -> None:
        self.sent = False
        self._dialled: tuple[str, int] | None = None

    async def note(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(".connect_tcp.started"):
            self._dialled = info["host"], info["port"]
        elif event.endswith(".send_request_headers.started"):
            self.sent = info["request"].method == b"POST"  # and not a proxy's CONNECT

    def failure(self, error: Exception, url: httpx2.URL) -> TransportFailure:
        timed_out = isinstance(error, httpx2.TimeoutException)
        if self.sent:
            return TransportFailure("stalled" if timed_out else "dropped")
        cause = _cause(error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            return TransportFailure("certificate", cause.verify_message)
        detail = "connection refused" if isinstance(cause, ConnectionRefusedError) else str(cause)
        server = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        host, port = self._dialled or server
        proxy = "" if (host, port) == server else f"{host}:{port}"
        return TransportFailure("connect", "timed out" if timed_out else detail, proxy)


def _cause(error: Exception) -> BaseException:
    """What the system said, which httpx2 words as "All connection attempts failed"."""
    cause: BaseException | None = error
    while cause:
        cause = first_of(cause)  # of a host's several addresses
        if isinstance(cause, ssl.SSLError) or getattr(cause, "errno", None):
            return cause
        cause = cause.__cause__ or cause.__context__
    return error
