"""What the loop asks of a replay, as it is answered where there is none."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence

from ..._core.items import AssistantMessage, ToolCall
from ..._core.model import ModelRequest
from ..._core.tool import Tool
from ..run.recording import Decision
from ..run.results import Outcome
from ..run.scope import CallScope
from .replies import Reply


class NoReplay:
    """Asks the model each time, and keeps nothing."""

    is_live = True
    miss = "its agent does not replay"

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.tools = tools

    async def begin(self) -> None:
        """The tools are known."""

    async def look_ahead(self) -> None:
        """Before each step: decide whether it is replayed."""

    async def reply_to(
        self, request: ModelRequest, sent: ModelRequest, ask: Callable[[], Awaitable[Reply]]
    ) -> Reply:
        """`sent` is the request after middleware."""
        return await ask()

    async def summary(self, request: ModelRequest, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        """Raises `NotNeeded` rather than pay for room that no request will use."""
        return await ask()

    def not_begun(self) -> list[ToolCall]:
        """The calls that a replay had come to when it was stopped."""
        return []

    def make_again(self, calls: Sequence[ToolCall]) -> None:
        """These are made with no reply that asks for them."""

    def was_interrupted(self, said: AssistantMessage) -> None: ...

    def forget(self) -> None:
        """The replies led nowhere, and would do so again."""

    async def close(self) -> None: ...

    def decision(self, call: ToolCall) -> Decision:
        return Decision()

    async def in_place_of(self, call: ToolCall) -> Tool | None:
        """What to run for a call whose recorded result stands in, to check that result."""
        return None

    def decide(self, call: ToolCall, decision: Decision) -> None: ...

    def keep_result(self, call: ToolCall, outcome: Outcome) -> None:
        """It is to stand in for the call."""

    def turn_to_ask(self, scope: CallScope) -> contextlib.AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    def upcoming(
        self, call: ToolCall, would_ask: Callable[[Tool, Mapping[str, object]], bool]
    ) -> tuple[ToolCall, ...]:
        """The recorded calls after this one that would ask, as the person left them."""
        return ()

    def approve(self, calls: Sequence[ToolCall]) -> None: ...

    def is_approved(self, call: ToolCall) -> bool:
        return False


class NotNeeded(Exception):
    """A summary, since the next reply is a recorded one."""
