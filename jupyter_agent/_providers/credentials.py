"""Credentials that are got for each request, since they expire or sign what is sent."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar
from urllib.parse import SplitResult

from .._core.errors import AgentError, AuthenticationError, ConfigError
from .._core.model import KeyFunction
from .._core.text import one_line
from .._runtime.threads import event_loops
from .._runtime.threads.futures import awaited, on_own_thread
from .._runtime.threads.stopping import NeverSent
from .._values.secrets import register_keys, scrub_error

T = TypeVar("T")

_KEY_LOOP = -1
"""A loop of their own for async functions: a tool's may be blocked by the run that needs a key."""


class Credentials:
    source: str
    """Where they come from, for people."""
    advice: str
    """What to do when they are missing or refused."""

    async def locate(self, url: SplitResult) -> SplitResult:
        """The address with the region or the project in it, which they may know."""
        return url

    async def headers(self, url: str, body: bytes) -> dict[str, str]:
        """Those to add to this request."""
        raise NotImplementedError

    def forget(self) -> None:
        """They were refused, and the user may sign in again before the next request."""

    async def _off_loop(self, function: Callable[[], T]) -> T:
        return await self._result(on_own_thread(function, "helper-key"))

    async def _result(self, future: Future[T]) -> T:
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            raise NeverSent from None
        except Exception as error:
            self.forget()
            if isinstance(error, AgentError):
                raise
            said = one_line(scrub_error(f"{type(error).__name__}: {error}", []), 400).rstrip(".")
            raise AuthenticationError(
                f"No credentials came from {self.source} ({said}). {self.advice}.", refused=True
            ) from None


class Key(Credentials):
    """The user's own token, or their function for one."""

    source = "api_key="
    advice = "Check what api_key= gives"

    def __init__(self, key: str | KeyFunction) -> None:
        self._key = key

    async def headers(self, url: str, body: bytes) -> dict[str, str]:
        key = self._key if isinstance(self._key, str) else await self._off_loop(self._key)
        if inspect.isawaitable(key):
            loop = event_loops.loop_thread(_KEY_LOOP).loop
            key = await self._result(asyncio.run_coroutine_threadsafe(awaited(key), loop))
        if not isinstance(key, str) or not key.strip():
            kind = "no text" if isinstance(key, str) else type(key).__name__
            raise ConfigError(f"The function in api_key= returned {kind}. Return the key as text.")
        return bearer(checked(key, self.source))


def checked(key: str, source: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{source} has a character that cannot be part of a key. Copy it again.")
    return key


def bearer(token: str) -> dict[str, str]:
    register_keys(token)
    return {"authorization": f"Bearer {token}"}
