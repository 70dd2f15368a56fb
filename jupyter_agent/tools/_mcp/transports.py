"""The SDK's transports, set up for a kernel: a guarded child process, or HTTP."""

import contextlib
import functools
import logging
import os
import sys
import sysconfig
import threading
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from ..._core.tool import ToolError
from ..._runtime.http import authorities, new_client
from ..._runtime.processes.confinement import as_variables, minimal_environment
from ..._runtime.processes.process import guarded
from ..._runtime.processes.programs import find_program
from ..._values.secrets import scrub_error
from ..._values.text_files import program_text
from . import exchanges
from .entries import Entry
from .exchanges import EXCHANGE, Bounded
from .incoming import Incoming
from .sign_in import SignIn

_KEPT_BYTES = 65_536
_QUOTED_CHARACTERS = 600
_GRACE_SECONDS = 1.0  # less than the 2 s after which the SDK kills the guard


class Link:
    def __init__(self, entry: Entry, sign_in: SignIn | None, on_end: Callable[[], None]) -> None:
        self.transport = entry.transport
        self.too_large = False
        """Whether a message that was too large has ended the one stream of all its calls."""
        self._entry = entry
        self._sign_in = sign_in
        self._printed = ""
        self._on_end = on_end
        self._stderr = b""

    def last_words(self) -> str:
        # Hidden before it is cut, or the end of a key could be left.
        said = scrub_error(self._printed + program_text(self._stderr), self._entry.private)
        text = " ".join(said.split())
        return text if len(text) <= _QUOTED_CHARACTERS else f"…{text[-_QUOTED_CHARACTERS:]}"

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        transport = self._program() if self.transport == "stdio" else self._remote()
        async with transport as (incoming, outgoing):
            yield Incoming(incoming, self._keep_print, self._on_end), outgoing

    def _keep_print(self, line: str) -> None:
        self._printed = f"{self._printed}{line}\n"[-_KEPT_BYTES:]

    @contextlib.asynccontextmanager
    async def _program(self) -> AsyncIterator[Any]:
        parameters = _parameters(self._entry)
        # A pipe: a notebook's stderr may be no file, and a file would grow without end.
        read_end, write_end = os.pipe()
        reader = threading.Thread(
            target=self._keep_tail, args=[read_end], name="jupyter-agent-mcp-log", daemon=True
        )
        reader.start()
        try:
            with os.fdopen(write_end, "w") as log:
                async with stdio_client(parameters, errlog=log) as streams:
                    yield streams
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(reader.join, _GRACE_SECONDS)

    def _keep_tail(self, pipe: int) -> None:
        while data := os.read(pipe, _KEPT_BYTES):
            self._stderr = (self._stderr + data)[-_KEPT_BYTES:]
        os.close(pipe)

    @contextlib.asynccontextmanager
    async def _remote(self) -> AsyncIterator[Any]:
        url, limit = self._entry.url, 2 * exchanges.MOST_MESSAGE_BYTES  # ours is met first
        auth = await self._sign_in.auth() if self._sign_in else None
        if self.transport == "sse":
            factory: Any = self._http_client
            async with sse_client(
                url, auth=auth, httpx_client_factory=factory, max_sse_event_size=limit
            ) as streams:
                yield streams
            return
        async with (
            self._http_client(auth) as client,
            streamable_http_client(
                url,
                http_client=client,
                max_sse_event_size=limit,
                keep_open_on_network_error=True,  # or one broken call would end the others
            ) as streams,
        ):
            yield streams

    def _http_client(self, auth: httpx2.Auth | None = None, **_: object) -> httpx2.AsyncClient:
        url = urlsplit(self._entry.url)
        return new_client(
            url,
            authorities(url),
            auth=auth,
            headers=self._entry.headers,
            timeout=httpx2.Timeout(30, read=None, pool=None),  # a tool may be silent for long
            event_hooks={"response": [self._note]},
        )

    async def _note(self, response: httpx2.Response) -> None:
        exchange = EXCHANGE.get()
        if response.request.method == "POST" or self.transport == "sse":
            exchange.note(response)

        def too_large() -> None:
            exchange.too_large = True
            self.too_large = self.transport == "sse"

        response.stream = Bounded(response, too_large)


def _parameters(entry: Entry) -> StdioServerParameters:
    if not Path(entry.cwd).is_dir():
        raise ToolError("its `cwd` is not a folder. Give one that exists.")
    env = minimal_environment()
    # No relative folder, or a file in the working folder could stand in for a program. The
    # kernel's scripts come last, since its environment is often not activated.
    folders = [each for each in os.get_exec_path(env) if Path(each).is_absolute()]
    env["PATH"] = os.pathsep.join([*folders, sysconfig.get_path("scripts")])
    env |= as_variables(dict(entry.env))
    argv = [_find(entry, env), *entry.args]
    command, *args = guarded(argv, grace=_GRACE_SECONDS, line_bytes=exchanges.MOST_MESSAGE_BYTES)
    return StdioServerParameters(command=command, args=args, env=env, cwd=entry.cwd)


def _find(entry: Entry, env: dict[str, str]) -> str:
    command = entry.command
    if command in ("python", "python3") and "PATH" not in as_variables(dict(entry.env)):
        return sys.executable  # where %pip installed the server
    if found := find_program(command, env, entry.cwd):
        return found
    fix = "Put its arguments in `args`" if " " in command else "Install it, or give its full path"
    program = scrub_error(command, entry.private).split()[0]  # the rest may be a key
    raise ToolError(f"there is no program `{program}` to run. {fix}.")


@functools.cache
def quieten_sdk() -> None:
    """It logs whole URLs and bad replies, keys and all, into whichever cell is running.

    Only this thread's records are dropped, so a user's own use of the SDK logs as before.
    """
    ours = threading.get_ident()
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("mcp", "client", "httpx2"):
            logging.getLogger(name).addFilter(lambda record: record.thread != ours)
