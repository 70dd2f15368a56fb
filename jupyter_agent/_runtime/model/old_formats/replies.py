"""Migrates the replies of store formats 1 and 2, which have only a digest of their whole request.

No SQL can turn that into a recording. So they are served once more by that digest, and the run
that they serve is recorded as any other is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...._core.context import Occasion
from ...._core.conversation import to_messages
from ...._core.items import Item, UserMessage
from ...._core.model import Model, ModelRequest
from ...._core.tool import Tool
from ...run.execution import Execution
from ...run.recording import Call, Decision, Recordings, Step
from ...run.waiting import call_on_lane
from .. import digests
from .descriptions import still_holds


class OldReplies:
    def __init__(self, recordings: Recordings, model: Model, tools: Mapping[str, Tool]) -> None:
        self._recordings, self._model, self._tools = recordings, model, tools
        self._described = ""
        """What the request that was last keyed had told of the variables."""

    async def key(self, request: ModelRequest, items: Sequence[Item]) -> str:
        """Of the request as those releases made it, with the context that they stored."""
        messages, described = list(request.messages), ""
        start = 0
        for item in items:
            if not isinstance(item, UserMessage):
                continue
            context = await self._recordings.old_context(item.text)
            (message,) = to_messages([item])
            if context is not None and message in messages[start:]:
                start = messages.index(message, start)
                (messages[start],) = to_messages([replace(item, context=context)])
                described = context.get("python", described)
        self._described = described
        ours = {name for name, tool in self._tools.items() if tool.is_extra}
        tools = [each for each in request.tools if each.name not in ours]
        return digests.of_request(self._model, replace(request, messages=messages, tools=tools))

    async def steps(self, run: Execution, key: str, number: int) -> tuple[Step, ...]:
        """None unless the variables are still as that context has them."""
        replies = await self._recordings.old_replies(f"{key}:{number}")
        python = self._tools.get("python")
        if replies and self._described and python and python.describer:
            now = await call_on_lane(run, partial(python.describer, Occasion(is_bounded=False)))
            if not still_holds(self._described, "\n".join(now.values())):
                return ()
        return tuple(_step(slot.partition(":")[0], reply) for slot, reply in replies)


def _step(key: str, reply: Mapping[str, Any]) -> Step:
    calls = (
        Call(**call, decision=Decision(**reply["decisions"].get(str(place), {})))
        for place, call in enumerate(reply["calls"])
    )
    same = {name: reply[name] for name in ("text", "reasoning", "opaque", "finish")}
    return Step(calls=tuple(calls), request=key, **same)
