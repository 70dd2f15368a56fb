"""What is kept of the conversation of a row that has no answer yet, so that it can go on."""

import time
from collections.abc import Container, Sequence
from typing import Any

from ..._core.conversation import as_if_crashed
from ..._core.items import AssistantMessage, Item, ToolCall, ToolCallResult
from ..._core.states import CallStatus
from ..._values.item_json import item_to_json


def without_denied(items: Sequence[Item], delegated: Container[str]) -> Sequence[Item]:
    """So that the next attempt makes those calls anew, and the person is asked again."""
    calls = (item for item in items if isinstance(item, ToolCall))
    denied = {
        call.call_id
        for call in calls
        if call.status is CallStatus.DENIED
        or (call.call_id in delegated and call.status is not CallStatus.SUCCESS)
    }
    return [item for item in items if getattr(item, "call_id", None) not in denied]


def to_go_on_from(items: Sequence[Item]) -> Sequence[Any]:
    """The items up to the last result, if a tool has run. Else the row can start afresh."""
    if not any(isinstance(item, ToolCall) and item.started for item in items):
        return ()
    closed = as_if_crashed(items, time.time())
    end = max(place for place, item in enumerate(closed) if isinstance(item, ToolCallResult))
    return [item_to_json(item) for item in closed[: end + 1]]


def paid_for(items: Sequence[Item]) -> Sequence[Any]:
    """Of a row that was cut off: the items up to its last whole reply or result."""
    closed = as_if_crashed(items, time.time())
    while closed and not (
        isinstance(last := closed[-1], ToolCallResult)
        or (isinstance(last, AssistantMessage) and last.status == "complete")
    ):
        closed.pop()
    return [item_to_json(item) for item in closed]
