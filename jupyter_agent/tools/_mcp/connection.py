"""One connection to a server, from its start to its end."""

import asyncio
import contextlib
import contextvars
import math
from collections.abc import AsyncIterator, Sequence
from importlib.metadata import version
from typing import Any

import anyio
from mcp import Client, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..._core.tool import RichResult, ToolError
from ..._runtime.run.scope import CallScope
from . import failures
from .calls import CALL, Call, Calls
from .content import rich_result
from .entries import Entry, NeedsSignIn, NotSent
from .exchanges import EXCHANGE, Exchange
from .listings import mend_listing
from .sign_in import SignIn
from .transports import Link, quieten_sdk

START_SECONDS = 120  # npx and uvx may have to download the server first
LIST_SECONDS = 60
MOST_TOOLS = 1000

_PING_SECONDS = 10


class Connection:
    def __init__(
        self,
        entry: Entry,
        mode: str | None,
        sign_in: SignIn | None,
        after: Sequence[asyncio.Task[None]],
    ) -> None:
        self.closed = False
        self._entry = entry
        self._link = Link(entry, sign_in, self._lost)
        self._calls = Calls(entry)
        self._client: Client | None = None
        self._problem = ToolError(f"{entry} was closed while it started. Try again.")
        self._settled = asyncio.Event()
        self._life = anyio.CancelScope()
        self._users = 0
        self._retiring = False
        # The SDK must be entered and left in one task, which outlives the run that starts it.
        self.owner = asyncio.create_task(self._own(mode, after), context=contextvars.Context())

    @property
    def mixes_questions(self) -> bool:
        """Whether the server's questions come without a word of which call they are for."""
        return self._calls.mixes_questions

    def close(self) -> None:
        self.closed = True
        self._life.cancel()

    def close_when_idle(self) -> None:
        self._retiring = True
        if not self._users:
            self.close()

    async def list_tools(self) -> list[types.Tool]:
        async with self._use() as (client, exchange):
            try:
                async with asyncio.timeout(LIST_SECONDS):
                    return await self._pages(client)
            except ToolError:
                raise
            except Exception as error:
                if needed := self._sign_in_needed(error):
                    raise needed from None
                problem = f"{self._entry} did not list its tools: {self._why(error, exchange)}"
                if await _lost_session(client, error, exchange):
                    self.close()
                elif isinstance(error, ConnectionClosedError | TimeoutError):
                    self.close_when_idle()  # a hung one needs a new start too
                lost = self.closed or isinstance(error, ConnectionClosedError)
                again = lost and not isinstance(error, TimeoutError)
                raise (NotSent if again else ToolError)(problem) from None

    async def call(
        self, name: str, arguments: dict[str, Any], scope: CallScope | None, notes: list[str]
    ) -> RichResult:
        call = Call(scope, notes)
        async with self._use() as (client, exchange):
            CALL.set(call)
            try:
                with self._calls.during(call):
                    result = await client.call_tool(name, arguments, progress_callback=call.report)
            except Exception as error:
                if (needed := self._sign_in_needed(error)) and not exchange.began:
                    raise needed from None
                if await _lost_session(client, error, exchange):
                    self.close()
                    raise NotSent(f"{self._entry} keeps losing its session. Restart it.") from None
                if isinstance(error, ConnectionClosedError) and self._link.transport != "http":
                    exchange.too_large |= self._link.too_large
                    self.close()
                    await asyncio.wait([self.owner])  # for its last words
                why = " ".join([self._why(error, exchange), *call.notes])
                raise failures.of_call(self._entry, error, exchange, why) from None
        return rich_result(result, self._entry.private, "\n".join(call.notes))

    @contextlib.asynccontextmanager
    async def _use(self) -> AsyncIterator[tuple[Client, Exchange]]:
        self._users += 1
        try:
            await self._settled.wait()
            if self._client is None:
                raise self._problem
            EXCHANGE.set(exchange := Exchange())
            yield self._client, exchange
        finally:
            self._users -= 1
            if self._retiring:
                self.close_when_idle()

    async def _pages(self, client: Client) -> list[types.Tool]:
        if client.server_capabilities.tools is None:  # it has only prompts or resources
            with contextlib.suppress(MCPError):
                return (await client.list_tools()).tools
            return []
        tools: dict[str, types.Tool] = {}
        cursor, seen = None, set()
        for _ in range(MOST_TOOLS):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools}
            if len(tools) > MOST_TOOLS:
                break
            if not (cursor := page.next_cursor) or cursor in seen:
                return list(tools.values())
            seen.add(cursor)
        raise ToolError(
            f"{self._entry} lists more than the limit of {MOST_TOOLS:,} tools or pages. "
            "Set it up to offer fewer."
        )

    def _lost(self) -> None:
        if self._client:  # before that, the handshake fails with a better reason
            self.close()

    def _sign_in_needed(self, error: Exception) -> NeedsSignIn | None:
        refused = failures.sign_in_error(error)
        is_needed = isinstance(refused, AuthorizationRequiredError)
        return NeedsSignIn(self._entry, getattr(refused, "challenge", None)) if is_needed else None

    def _why(self, error: BaseException, exchange: Exchange) -> str:
        return failures.reason(self._entry, error, exchange, self._link.last_words())

    async def _own(self, mode: str | None, after: Sequence[asyncio.Task[None]]) -> None:
        quieten_sdk()
        EXCHANGE.set(exchange := Exchange())
        try:
            if after:
                await asyncio.wait(after)
            with self._life:
                self._life.deadline = anyio.current_time() + START_SECONDS
                await self._serve_either_way(mode, exchange)
            if not self.closed:
                raise TimeoutError
        except Exception as error:
            verb = "started" if self._entry.transport == "stdio" else "reached"
            problem = f"{self._entry} could not be {verb}: {self._why(error, exchange)}"
            self._problem = self._sign_in_needed(error) or ToolError(problem)
        finally:
            self.closed = True
            self._settled.set()

    async def _serve_either_way(self, mode: str | None, exchange: Exchange) -> None:
        """Editors take any `url` for either of the HTTP transports, so people do not say which."""
        try:
            await self._serve(mode, exchange)
        except Exception:
            is_wrong_way = exchange.status in (400, 404, 405) and not exchange.began
            if is_wrong_way and self._link.transport == "http":
                self._link.transport = "sse"
                EXCHANGE.set(Exchange())
                try:
                    await self._serve(mode, exchange)
                except Exception as error:  # otherwise the first refusal says more
                    if failures.sign_in_error(error):
                        raise
            raise

    async def _serve(self, mode: str | None, exchange: Exchange) -> None:
        """Servers that ask with `ctx.elicit()` need the handshake and a session. So that is tried
        first, and the newest revision where either is lacking."""
        if mode is None:
            try:
                async with self._new_client("legacy") as client:
                    if self._link.transport != "http" or exchange.has_session:
                        await self._stay(client)
            except Exception as error:
                if self._client or not failures.is_refusal(error):
                    raise
        async with self._new_client(mode or "auto") as client:
            await self._stay(client)

    async def _stay(self, client: Client) -> None:
        self._life.deadline = math.inf
        self._client = client
        has_handshake = client.protocol_version not in MODERN_PROTOCOL_VERSIONS
        self._calls.mixes_questions = has_handshake and self._link.transport != "http"
        self._settled.set()
        await anyio.sleep_forever()

    def _new_client(self, mode: str) -> Client:
        name = "jupyter-agent-runtime"
        return Client(
            self._link.open(),
            mode=mode,
            client_info=types.Implementation(name=name, version=version(name)),
            elicitation_callback=self._calls.elicit,
            elicitation_capabilities=types.ElicitationCapability(),  # forms, and no URLs
            validate_tool_results=False,  # the work is done, so an odd result beats none
            cache=None,
            middleware=[mend_listing],
        )


async def _lost_session(client: Client, error: Exception, exchange: Exchange) -> bool:
    """After a restart a server should answer 404. The reference server answers 400, to anything."""
    if exchange.status == 400 and exchange.has_session and not exchange.began:
        EXCHANGE.set(ping := Exchange())
        with contextlib.suppress(Exception):
            async with asyncio.timeout(_PING_SECONDS):
                await client.session.send_ping()
        return ping.status == 400
    return isinstance(error, SessionNotFoundError) and not exchange.began
