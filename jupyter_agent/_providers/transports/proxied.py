"""A connection through a proxy, which httpx knows how to make: plain, tunnelled or SOCKS."""

import ssl
from collections.abc import AsyncGenerator, Mapping
from typing import cast

import httpx

from ..._core.errors import ConfigError
from . import CONNECT_SECONDS, TransportFailure

_ERRORS = (httpx.TransportError, OSError)  # httpx lets some TLS errors through as they are


class Proxied:
    """A transport for each connection, since httpx's pool looks at all of its own each time."""

    def __init__(self, proxy: str, tls: ssl.SSLContext | None) -> None:
        limits = httpx.Limits(max_connections=1, keepalive_expiry=None)
        # With none, httpx would load certificates that a plain request has no use for.
        tls = tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            self._transport = httpx.AsyncHTTPTransport(verify=tls, limits=limits, proxy=proxy)
        except ImportError:
            raise ConfigError("A SOCKS proxy needs a library. Run pip install socksio.") from None
        except (ValueError, httpx.InvalidURL):
            raise ConfigError(
                "The proxy's address is not valid. "
                "Set HTTPS_PROXY, HTTP_PROXY or ALL_PROXY as in http://host:3128."
            ) from None
        self._body: AsyncGenerator[bytes] | None = None
        self.reusable = False

    async def send(
        self, url: str, headers: Mapping[str, str], body: bytes, timeout: float | None
    ) -> tuple[int, Mapping[str, str]]:
        self.reusable = False
        seconds = {"connect": CONNECT_SECONDS, "read": timeout, "write": timeout}
        try:
            request = httpx.Request(
                "POST", url, headers=headers, content=body, extensions={"timeout": seconds}
            )
            response = await self._transport.handle_async_request(request)
        except httpx.InvalidURL:
            raise ConfigError("base_url holds characters that no address has. Check it.") from None
        except _ERRORS as error:
            raise _failure(error) from None
        self._body = cast(AsyncGenerator[bytes], response.aiter_raw())
        return response.status_code, response.headers

    async def read(self) -> bytes:
        if self._body is None:
            return b""
        try:
            return await anext(self._body)
        except StopAsyncIteration:
            self._body, self.reusable = None, True
            return b""
        except _ERRORS as error:
            self._body = None
            raise _failure(error) from None

    def is_stale(self) -> bool:
        return False  # httpx finds that out, and connects again

    async def close(self) -> None:
        try:
            if self._body:
                await self._body.aclose()
        finally:
            await self._transport.aclose()


def _failure(error: Exception) -> TransportFailure:
    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
        if isinstance(cause, ssl.SSLCertVerificationError):
            return TransportFailure("certificate", cause.verify_message)
    if isinstance(error, httpx.ProxyError):
        return TransportFailure("proxy", str(error))
    if isinstance(error, httpx.ConnectTimeout):
        return TransportFailure("connect", "timed out")
    if isinstance(error, httpx.ConnectError):
        refused = isinstance(cause, ConnectionRefusedError)
        return TransportFailure("connect", "connection refused" if refused else str(error))
    if isinstance(error, httpx.TimeoutException):
        return TransportFailure("stalled", "")
    return TransportFailure("dropped", str(error))
