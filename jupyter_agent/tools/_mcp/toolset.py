"""Builds the tools of the servers in one configuration."""

import asyncio
import hashlib
import math
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..._core.errors import ConfigError
from ..._core.model import ToolSpec
from ..._core.text import clip
from ..._core.tool import RichResult, Tool
from ..._runtime import keys
from ..._runtime.processes.confinement import is_environment
from ..._runtime.run.asking import SETTING_UP
from ..._runtime.run.execution import Execution
from ..._runtime.run.scope import current_call
from ..._values.secrets import scrub
from . import servers
from .config import read_config
from .entries import Entry

if TYPE_CHECKING:
    from mcp import types

_DESCRIPTION_CHARACTERS = 8000

_LONGEST = 64
_SERVER_CHARACTERS = 20


def mcp(
    config: Mapping[str, Any] | str | os.PathLike[str],
    trust: bool = False,
    *,
    timeout: float | None = None,
    mode: Literal["auto", "legacy"] | None = None,
    inputs: Mapping[str, str] | None = None,
) -> "McpTools":
    """The tools of MCP servers, named `server__tool`. Each call asks for approval.

    A server starts with the first run that needs it, and lives as long as the kernel.

    Args:
        config: A dict, or the path of a JSON file, in the usual `mcpServers` form.
            `${VAR}` in it is taken from the environment.
        trust: Believe the servers' hints, so that a tool marked read-only runs unasked.
        timeout: Seconds for one call. Without it, only the run's quota limits a call.
        mode: How to choose the protocol's revision: "auto" takes the newest that the server
            has, and "legacy" the one with a handshake. The default takes the one under which
            most servers can ask questions.
        inputs: The values of VS Code's `${input:ID}`, by id. You are asked once for any other.
    """
    if not isinstance(trust, bool):
        raise ConfigError(f"trust={trust!r} is not valid. Give True or False.")
    if timeout is not None and not (type(timeout) in (int, float) and 0 < timeout < math.inf):
        raise ConfigError(f"timeout={timeout!r} is not valid. Give seconds, or None.")
    if mode not in (None, "auto", "legacy"):
        raise ConfigError(f'mode={mode!r} is not valid. Give "auto", "legacy" or None.')
    if inputs is not None and not is_environment(inputs):
        raise ConfigError('inputs= is not valid. Give text for each id, as in {"api-key": key}.')
    source, entries, typed = read_config(config, inputs)
    servers.replace_earlier(source, entries, mode)
    return McpTools(source, tuple(filter(None, entries.values())), trust, timeout, mode, typed)


@dataclass(frozen=True, repr=False)
class McpTools:
    """Holds no connection, so a cell that makes it again finds the same servers."""

    is_remote = True
    """A batch cannot see what its tools read."""

    _source: Path | None
    _entries: tuple[Entry, ...]
    _trust: bool
    _timeout: float | None
    _mode: str | None
    _typed: tuple[str, ...]

    @property
    def rests_on(self) -> list[object]:
        return [(e.command, e.args, e.cwd, e.url.partition("?")[0]) for e in self._entries]

    async def list_tools(self) -> Sequence[Tool]:
        return await asyncio.wrap_future(servers.submit(self._list(SETTING_UP.get())))

    def close(self) -> None:
        """Stop these servers, and wait until they have gone. The next use starts them again."""
        servers.submit(self._close()).result()

    def sign_out(self) -> None:
        """Close these servers, and forget their sign-ins and what was typed for their inputs."""
        servers.submit(self._sign_out()).result()
        for address in self._typed:
            keys.forget_key(address)

    def __repr__(self) -> str:
        names = ", ".join(entry.name for entry in self._entries) or "no server"
        return f"<MCP tools of {names}{', trusted' if self._trust else ''}>"

    def _servers(self) -> list[servers.Server]:
        return [servers.server_for(self._source, entry, self._mode) for entry in self._entries]

    async def _close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers()))

    async def _sign_out(self) -> None:
        await asyncio.gather(*(server.sign_out() for server in self._servers()))

    async def _list(self, run: Execution | None) -> list[Tool]:
        ours = self._servers()
        tasks = [asyncio.create_task(server.list_tools(run)) for server in ours]
        try:
            listings = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()  # if one has failed, another's sign-in must not outlast the run
        found = [(s, tool) for s, listing in zip(ours, listings, strict=True) for tool in listing]
        names = portable_names([(server.entry.name, tool.name) for server, tool in found])
        can_ask = bool(run and run.inherited.can_ask)
        return [self._tool(name, *each, can_ask) for name, each in zip(names, found, strict=True)]

    def _tool(
        self, name: str, server: servers.Server, declared: "types.Tool", can_ask: bool
    ) -> Tool:
        from .schemas import Schema

        async def call(**arguments: Any) -> RichResult:
            calling = server.call(declared.name, arguments, current_call())
            return await asyncio.wrap_future(servers.submit(calling))

        # "Always allow" goes by this name, and must not reach another server's tool.
        call.__qualname__ = f"{server.id}.{declared.name}"
        schema = Schema(declared.input_schema)
        about = scrub(declared.description or declared.title or "")
        hints = declared.annotations if self._trust else None
        read_only = bool(hints and hints.read_only_hint)
        return Tool(
            spec=ToolSpec(name, clip(about, _DESCRIPTION_CHARACTERS), schema.json),
            function=call,
            validate=schema.validate,
            timeout=self._timeout,
            idempotent=read_only or bool(hints and hints.idempotent_hint),
            needs_approval=not read_only,
            # One at a time, so that a form is known to be that call's.
            ordered=can_ask and server.mixes_questions and not read_only,
        )


def portable_names(tools: Sequence[tuple[str, str]]) -> list[str]:
    """`server__tool` for each pair, with a digest where that is too long or not unique."""
    plain = [_portable(f"{server}__{tool}") for server, tool in tools]
    uses = Counter(plain)
    exact = Counter(f"{server}__{tool}" for server, tool in tools)
    names = []
    for (server, tool), name in zip(tools, plain, strict=True):
        unmapped = name == f"{server}__{tool}"
        # Names in other scripts all become underscores, in other toolsets too.
        distinct = (server + tool).isascii() and (exact if unmapped else uses)[name] == 1
        names.append(name if distinct and len(name) <= _LONGEST else _with_digest(server, tool))
    return names


def _portable(name: str) -> str:
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return name if re.match(r"[a-zA-Z_]", name) else f"_{name}"  # for Gemini


def _with_digest(server: str, tool: str) -> str:
    digest = hashlib.sha256(ascii((server, tool)).encode()).hexdigest()[:8]
    start = _portable(f"{server[:_SERVER_CHARACTERS]}__{tool}")
    return f"{start[: _LONGEST - len(digest) - 1]}_{digest}"
