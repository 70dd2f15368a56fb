"""HTTP: proxies, certificates and reused connections. The only module that knows httpx.

httpx's pool looks at all its connections on every request, which is quadratic under load. So each
connection has a transport of its own, and idle ones wait on a stack.
"""

import asyncio
import contextvars
import os
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, urlsplit

from .._core.errors import ConfigError

if TYPE_CHECKING:
    import ssl

    import httpx

_CONNECT_SECONDS = 15.0
_IDLE_SECONDS = 60.0
_DRAIN_SECONDS = 0.5
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class TransportFailure(Exception):
    """`kind` is "connect", "certificate", "proxy", "stalled" or "dropped"."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


@dataclass(frozen=True, slots=True)
class Route:
    """Requests with equal routes can share connections."""

    origin: str
    proxy: str | None = field(default=None, repr=False)
    ca_file: str | None = None
    ca_folder: str | None = None

    @property
    def proxy_address(self) -> str | None:
        return self.proxy and urlsplit(self.proxy).netloc.rpartition("@")[2]


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: AsyncIterator[bytes]

    async def read(self, limit: int) -> bytes:
        data = b""
        with suppress(*_transport_errors()):  # the status says enough
            async for piece in self.body:
                data += piece
                if len(data) >= limit:
                    break
        return data

    async def drain(self) -> None:
        """Read the end of a finished reply, so that its connection can be used again."""
        with suppress(TimeoutError, *_transport_errors()):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in self.body:
                    pass


_contexts: dict[tuple[bool, str | None, str | None], "ssl.SSLContext"] = {}


async def find_route(url: SplitResult, *, may_use_proxy: bool) -> Route:
    """Read the environment's proxy and CA settings, and load what they need off the loop."""
    route = Route(f"{url.scheme}://{url.netloc}")
    if url.scheme == "https":
        ca_file = next(filter(None, map(os.environ.get, _CA_VARIABLES)), None)
        route = Route(route.origin, None, ca_file, os.environ.get("SSL_CERT_DIR") or None)
    if _trust(route) not in _contexts:
        _contexts[_trust(route)] = await asyncio.to_thread(_load, *_trust(route))
    proxy = _proxy_for(url) if may_use_proxy else None
    return Route(route.origin, proxy, route.ca_file, route.ca_folder)


def _trust(route: Route) -> tuple[bool, str | None, str | None]:
    return route.origin.startswith("https:"), route.ca_file, route.ca_folder


def _load(tls: bool, ca_file: str | None, ca_folder: str | None) -> "ssl.SSLContext":
    import importlib
    import ssl

    import httpx

    # httpx would import these during the first request, on the loop.
    importlib.import_module("httpcore")
    with suppress(ImportError):
        importlib.import_module("anyio._backends._asyncio")
    if not tls:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not ca_file and not ca_folder:
        return httpx.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(cafile=ca_file, capath=ca_folder)
    except OSError as error:
        raise ConfigError(
            f"The certificates in {ca_file or ca_folder} cannot be loaded: {error.strerror}. "
            "Point SSL_CERT_FILE to a PEM file."
        ) from None


def _proxy_for(url: SplitResult) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class _Pool:
    """One event loop's idle connections, the most recently used last."""

    def __init__(self) -> None:
        self._idle: dict[Route, deque[tuple[float, httpx.AsyncHTTPTransport]]] = {}
        self._sweeper: asyncio.Task[None] | None = None

    def take(self, route: Route) -> "httpx.AsyncHTTPTransport":
        import httpx

        if idle := self._idle.get(route):
            return idle.pop()[1]
        limits = httpx.Limits(max_connections=1, keepalive_expiry=_IDLE_SECONDS)
        context = _contexts[_trust(route)]
        try:
            return httpx.AsyncHTTPTransport(verify=context, limits=limits, proxy=route.proxy)
        except ImportError:
            raise ConfigError("A SOCKS proxy needs a library. Run pip install socksio.") from None
        except (ValueError, httpx.InvalidURL):
            raise ConfigError(
                "The proxy's address is not valid. "
                "Set HTTPS_PROXY, HTTP_PROXY or ALL_PROXY as in http://host:3128."
            ) from None

    def give_back(self, route: Route, transport: "httpx.AsyncHTTPTransport") -> None:
        loop = asyncio.get_running_loop()
        self._idle.setdefault(route, deque()).append((loop.time(), transport))
        if self._sweeper is None or self._sweeper.done():
            # An empty context, or the task would keep the run that started it alive.
            self._sweeper = loop.create_task(self._sweep(), context=contextvars.Context())

    async def _sweep(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            while self._idle:
                await asyncio.sleep(_IDLE_SECONDS / 2)
                await self._close_idle_since(loop.time() - _IDLE_SECONDS)
        except asyncio.CancelledError:  # the loop is ending
            await self._close_idle_since(loop.time())
            raise

    async def _close_idle_since(self, moment: float) -> None:
        for route, idle in list(self._idle.items()):
            while idle and idle[0][0] <= moment:
                await idle.popleft()[1].aclose()
            if not idle:
                del self._idle[route]


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        for other in list(_pools):
            if other.is_closed():
                _pools.pop(other, None)
        _pools[loop] = _Pool()
    return _pools[loop]


@asynccontextmanager
async def post(
    route: Route, url: str, headers: Mapping[str, str], body: bytes, timeout: float | None
) -> AsyncIterator[Response]:
    """Leaving early closes the connection. Raises `TransportFailure`, also from the body."""
    import httpx

    seconds = {"connect": _CONNECT_SECONDS, "read": timeout, "write": timeout}
    request = httpx.Request(
        "POST", _parse(url), headers=headers, content=body, extensions={"timeout": seconds}
    )
    pool = _pool()
    transport = pool.take(route)
    reusable = False
    try:
        response = await transport.handle_async_request(request)
        assert isinstance(response.stream, httpx.AsyncByteStream)
        pieces: Any = aiter(response.stream)
        try:
            yield Response(response.status_code, response.headers, pieces)
        finally:
            await pieces.aclose()
            await response.aclose()
        reusable = True
    except _transport_errors() as error:
        raise _failure(error) from None
    finally:
        if reusable:
            pool.give_back(route, transport)
        else:
            await transport.aclose()


@lru_cache
def _parse(url: str) -> "httpx.URL":
    import httpx

    try:
        return httpx.URL(url)
    except httpx.InvalidURL:
        raise ConfigError("base_url holds characters that no address has. Check it.") from None


def _transport_errors() -> tuple[type[Exception], ...]:
    import httpx

    return httpx.TransportError, OSError  # httpx lets some TLS errors through as they are


def _failure(error: Exception) -> TransportFailure:
    import ssl

    import httpx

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
