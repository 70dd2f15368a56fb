"""What the clouds share: one sign-in for the process, made again when the user changes it."""

import os
import re
import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, ClassVar, TypeVar

from ..._core.errors import ConfigError, missing_extra
from ..._runtime import forks
from ..credentials import Credentials

T = TypeVar("T")

_sessions: dict[tuple[object, ...], tuple[threading.Lock, list[Any]]] = forks.own({})


class SignIn(Credentials):
    extra: ClassVar[str]
    packages: ClassVar[tuple[str, ...]]
    """The library, after each package above it."""
    variables: ClassVar[tuple[str, ...]]
    """How the names begin of those that the library reads."""

    def __init__(self, key: Credentials | None = None) -> None:
        """With a `key` of the user's own, the library is needed at most for the address."""
        self._key = key
        if key:
            self.source, self.advice = key.source, key.advice

    def _open(self) -> Any:
        """The library's own object, which keeps a token until it is about to expire."""
        raise NotImplementedError

    def _authorise(self, session: Any, url: str, body: bytes) -> dict[str, str]:
        raise NotImplementedError

    async def headers(self, url: str, body: bytes) -> dict[str, str]:
        if self._key:
            return await self._key.headers(url, body)
        return await self._with_session(lambda session: self._authorise(session, url, body))

    def forget(self) -> None:
        _sessions.pop(self._identity(), None)

    async def _with_session(self, use: Callable[[Any], T]) -> T:
        lock, opened = _sessions.setdefault(self._identity(), (threading.Lock(), []))

        def call() -> T:
            if not all(map(find_spec, self.packages)):
                raise missing_extra(f"Signing in with {self.packages[-1]}", self.extra)
            with lock:  # or requests that start together would each fetch a token
                if not opened:
                    opened.append(self._open())
                return use(opened[0])

        return await self._off_loop(call)

    def _identity(self) -> tuple[object, ...]:
        names = sorted(name for name in os.environ if name.startswith(self.variables))
        return (self.extra, *((name, os.environ.get(name)) for name in names))


def from_environment(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def place(value: str | None, what: str, variable: str) -> str:
    """It becomes part of the address that the credentials go to."""
    if not value:
        raise ConfigError(f"The {what} is not known. Set {variable}.")
    if not re.fullmatch(
        r"[a-z0-9][a-z0-9.:-]*" if what.endswith("project") else "[a-z0-9-]+", value
    ):
        raise ConfigError(f"{value!r} is not a valid {what}. Correct {variable}.")
    return value
