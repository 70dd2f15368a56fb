"""Tells the model about its surroundings, except for what it already knows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from ..._core.context import Occasion, latest_context, news, size_of, topic_of
from ..._core.conversation import in_context
from ..._core.items import Item, ToolCallResult, UserMessage
from ..._core.tool import Tool
from ..run.execution import Execution
from ..run.waiting import call_on_lane
from .plan import Plan, Task, add_tool
from .sizing import BYTES_PER_TOKEN
from .withholding import Limited

_SHARE = 0.2
"""Of the window, for the host's surroundings."""
_ASSUMED_WINDOW = 1_000_000
"""Where none is known, the host's own bound holds until a request overflows."""


class Briefing:
    def __init__(self, run: Execution, plan: Plan, task: Task) -> None:
        self._run, self._plan, self._task = run, plan, task
        last = run.record.items[-1] if run.record.items else None
        # Any other prompt the model has seen as it is.
        self._prompt = last if isinstance(last, UserMessage) and not last.context else None
        self._of_host: dict[str, str] = {}
        self._of_tools: dict[str, str] = {}
        self._room = _room(None)

    async def look_around(self, window: int | None) -> None:
        """Before the tools are listed, which take what was read as what the model has seen."""
        self._room = _room(window)
        await self._ask_host(self._room)

    async def give(self, tools: dict[str, Tool]) -> None:
        """Adds the tools that these bring."""
        for tool in list(tools.values()):
            for brought in tool.brings() if tool.brings else ():
                add_tool(tools, brought)
            self._of_tools |= await self._ask_tool(tool)
        self._tell()

    async def shorten(self, window: int | None, *, in_any_case: bool) -> bool:
        """After an overflow, which may have shown the window. Returns whether it did."""
        before = self._size()
        room = min(_room(window), before // 4) if in_any_case else _room(window)
        if before > room:
            await self._ask_host(room)
            self._tell()
            self._task.counted = None
        return self._size() < before

    def _size(self) -> int:
        return sum(map(size_of, self._of_host.values()))

    def _seen(self) -> list[Item]:
        own = self._prompt and self._prompt.id
        seen = in_context([*self._task.history, *self._run.record.items])
        return [item for item in seen if item.id != own]

    def _known(self) -> dict[str, str]:
        return latest_context(self._seen())

    async def _ask_tool(self, tool: Tool) -> dict[str, str]:
        if not (self._prompt and tool.describer):
            return {}
        known, results = self._known(), list(_results(reversed(self._seen())))
        occasion = Occasion(
            known=known | self._of_host,
            prompt=self._prompt.text,
            changes=[change for each in results for change in each.changes],
            was_sandboxed=any(each.sandboxed and each.changes for each in results),
            room=self._room,
        )
        parts = dict(await call_on_lane(self._run, partial(tool.describer, occasion)))
        parts |= {name: "" for name in known if topic_of(name) == tool.name and name not in parts}
        if limits := tool.withholds:
            return {name: Limited.by(limits, text) for name, text in parts.items()}
        return parts

    async def _ask_host(self, room: int) -> None:
        surroundings = self._task.surroundings
        # With limits on values nothing goes: notes and code hold values too.
        if self._prompt and surroundings and not self._plan.withholds:
            known, room = self._known(), room if self._plan.takes_outline else 0
            description = await call_on_lane(self._run, partial(surroundings.describe, known, room))
            self._of_host = news(known, description.context)
            self._task.nearby = description.nearby
            if description.note:
                self._run.note(description.note)

    def _tell(self) -> None:
        others = {**self._task.context, **self._of_tools}
        described = set(filter(None, self._of_tools.values()))  # as a variable that is mentioned
        told = {name: text for name, text in self._of_host.items() if text not in described}
        told |= news(self._known(), others) if others else {}
        if self._prompt and told != self._prompt.context:
            self._prompt = replace(self._prompt, context=told)
            self._run.update(self._prompt)


def _results(latest_first: Iterable[Item]) -> Iterator[ToolCallResult]:
    for item in latest_first:
        if isinstance(item, UserMessage):
            return
        if isinstance(item, ToolCallResult):
            yield item


def _room(window: int | None) -> int:
    return int(_SHARE * (window or _ASSUMED_WINDOW) * BYTES_PER_TOKEN)
