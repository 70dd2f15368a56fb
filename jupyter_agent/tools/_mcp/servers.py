"""The kernel's servers: one for each distinct entry, connected again whenever it is needed.

Their state lives on a loop of its own, so that loading the SDK or parsing a large result cannot
hold up Stop, and an interrupt cannot reach it.
"""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..._core.errors import ConfigError
from ..._core.text import new_id
from ..._core.tool import RichResult, ToolError
from ..._runtime import forks
from ..._runtime.run.execution import Execution
from ..._runtime.run.scope import CallScope
from ..._runtime.threads import event_loops
from .entries import Entry, NeedsSignIn, NotSent

if TYPE_CHECKING:
    from mcp import types

    from .connection import Connection
    from .sign_in import SignIn

T = TypeVar("T")

_LOOP_LEVEL = -1  # users' tools, which may block, have the loops above 0
_RESTARTED = "[The connection was made anew, so the server may have forgotten earlier calls.]"

_servers: dict[tuple[Entry, str | None], "Server"] = forks.own({})


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(coroutine, event_loops.loop_thread(_LOOP_LEVEL).loop)


def server_for(source: Path | None, entry: Entry, mode: str | None) -> "Server":
    key = (entry, mode)
    if key not in _servers:
        _servers[key] = Server(entry, mode)
    _servers[key].sources.add(source)
    return _servers[key]


def replace_earlier(
    source: Path | None, entries: Mapping[str, Entry | None], mode: str | None
) -> None:
    """From any thread. An entry that was edited must not leave its old server running."""

    async def retire() -> None:
        for server in list(_servers.values()):
            name = server.entry.name
            # A file holds all of its entries, while one dict says nothing of another's.
            covered = source in server.sources and (source is not None or name in entries)
            if covered and (server.entry, server.mode) != (entries.get(name), mode):
                server.retire()

    if _servers:
        submit(retire())


class Server:
    def __init__(self, entry: Entry, mode: str | None) -> None:
        self.id = new_id()
        self.entry = entry
        self.mode = mode
        self.sources: set[Path | None] = set()
        """The files that it was named in, and None for a dict."""
        self._connection: Connection | None = None
        self._last_called: Connection | None = None

    @property
    def mixes_questions(self) -> bool:
        return bool(self._connection and self._connection.mixes_questions)

    async def list_tools(self, run: Execution | None) -> list["types.Tool"]:
        try:
            return await self._send(lambda: self._connected().list_tools(), run, None)
        except ToolError as error:
            raise ConfigError(str(error)) from None

    async def call(
        self, name: str, arguments: dict[str, Any], scope: CallScope | None
    ) -> RichResult:
        run = scope.run if scope else None
        return await self._send(lambda: self._call(name, arguments, scope), run, scope)

    def retire(self) -> None:
        if self._connection:
            self._connection.close_when_idle()

    async def close(self) -> None:
        self._last_called = None
        if self._connection:
            self._connection.close()
            await asyncio.wait([self._connection.owner])

    async def sign_out(self) -> None:
        await self.close()
        if self._sign_in:
            await self._sign_in.sign_out()

    @functools.cached_property
    def _sign_in(self) -> "SignIn | None":
        from .sign_in import SignIn
        from .transports import quieten_sdk

        quieten_sdk()
        return SignIn(self.entry) if self.entry.may_sign_in else None

    async def _send(
        self, request: Callable[[], Awaitable[T]], run: Execution | None, scope: CallScope | None
    ) -> T:
        """Again after each kind of failure that shows that it had no effect, once for each."""
        met: set[type] = set()
        while True:
            sign_ins = self._sign_in.count if self._sign_in else 0
            try:
                return await request()
            except (NotSent, NeedsSignIn) as error:
                if type(error) in met:
                    raise
                met.add(type(error))
                if isinstance(error, NeedsSignIn) and self._sign_in:
                    await self._sign_in.sign_in(error.challenge, sign_ins, run, scope)

    async def _call(
        self, name: str, arguments: dict[str, Any], scope: CallScope | None
    ) -> RichResult:
        connection = self._connected()
        notes = [] if self._last_called in (None, connection) else [_RESTARTED]
        result = await connection.call(name, arguments, scope, notes)
        self._last_called = connection
        return result

    def _connected(self) -> "Connection":
        from .connection import Connection

        if self._connection is None or self._connection.closed:
            # One that is still ending may hold a port or a database that the new one needs.
            servers = list(_servers.values())
            earlier = (each._connection for each in servers if each.entry.name == self.entry.name)
            ending = [each.owner for each in earlier if each and each.closed]
            self._connection = Connection(self.entry, self.mode, self._sign_in, ending)
        return self._connection
