"""From items, which people read, to messages, which models read."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from .items import AssistantMessage, Item, Notice, Summary, ToolCall, ToolCallResult, UserMessage
from .model import Message
from .states import CallStatus
from .text import shared_start

T = TypeVar("T")

OUTCOME_UNKNOWN = "The outcome of this call is unknown: it may or may not have taken effect."
_DIED = (
    "The kernel died while this call ran. Its outcome is unknown: it may or may not have taken "
    "effect."
)
_NOT_RUN = "The kernel died before this call began."


class Delta(Sequence[T]):
    """A sequence kept as its difference from an earlier one, so that a chat's turns share it."""

    def __init__(self, values: Sequence[T], earlier: Sequence[T]) -> None:
        self._shared = shared_start(values, earlier)
        self._earlier = earlier if self._shared else ()
        self._rest = tuple(values[self._shared :])

    def __len__(self) -> int:
        return self._shared + len(self._rest)

    def __iter__(self) -> Iterator[T]:
        parts: list[Sequence[T]] = []
        source: Sequence[T] = self
        end = len(self)
        while isinstance(source, Delta):
            if end > source._shared:
                parts.append(source._rest[: end - source._shared])
                end = source._shared
            source = source._earlier
        return itertools.chain(source[:end], *reversed(parts))

    def __reversed__(self) -> Iterator[T]:
        return reversed(list(self))

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]


def as_if_crashed(items: Sequence[Item], last_seen: float) -> list[Item]:
    """The items with nothing left open: each call has its result, as of `last_seen`."""
    answered = {item.call_id for item in items if isinstance(item, ToolCallResult)}
    closed: list[Item] = []
    results: list[Item] = []
    for item in items:
        if isinstance(item, AssistantMessage) and item.status == "streaming":
            closed.append(replace(item, status="partial"))
        elif isinstance(item, ToolCall) and item.call_id not in answered:
            began = item.started is not None
            status, text = (
                (CallStatus.UNKNOWN, _DIED) if began else (CallStatus.CANCELLED, _NOT_RUN)
            )
            closed.append(replace(item, status=status))
            result = ToolCallResult(call_id=item.call_id, name=item.name, text=text, error=text)
            results.append(replace(result, timestamp=last_seen))
        else:
            closed.append(item)
    return closed + results


def in_context(items: Sequence[Item]) -> list[Item]:
    """What the model still sees: the latest summary, in place of the items that it stands for."""
    summary = next((item for item in reversed(items) if isinstance(item, Summary)), None)
    if summary is None:
        return list(items)
    first = summary.keeps_from or summary.id
    start = next((place for place, item in enumerate(items) if item.id == first), 0)
    prompt = [item for item in items[:start] if item.id == summary.prompt_id]
    return [*prompt, summary, *(item for item in items[start:] if not isinstance(item, Summary))]


def to_messages(items: Iterable[Item]) -> list[Message]:
    """Group each reply with its calls, and follow it with exactly one result for each."""
    messages: list[Message] = []
    said: AssistantMessage | None = None
    calls: list[ToolCall] = []
    results: dict[str, ToolCallResult] = {}
    for item in items:
        if isinstance(item, ToolCallResult):
            results[item.call_id] = item
            continue
        joins_reply = not results and (
            isinstance(item, ToolCall) or (isinstance(item, AssistantMessage) and said is None)
        )
        if not joins_reply:
            messages += _reply(said, calls, results)
            said, calls, results = None, [], {}
        match item:
            case AssistantMessage():
                said = item
            case ToolCall():
                calls.append(item)
            case UserMessage():
                text = "\n\n".join(filter(None, [*item.context.values(), item.text]))
                messages.append(Message(role="user", text=text, attachments=item.attachments))
            case Notice():
                messages.append(Message(role="user", text=item.text))
            case Summary():
                summary = f"A summary of the conversation so far:\n{item.text}"
                text = "\n\n".join([summary, *item.context.values()])
                messages.append(Message(role="user", text=text))
    messages += _reply(said, calls, results)
    return messages


def _reply(
    said: AssistantMessage | None, calls: list[ToolCall], results: dict[str, ToolCallResult]
) -> Iterator[Message]:
    said = said or AssistantMessage(id="")
    if not said.text and not calls:
        return  # servers reject an empty assistant message
    yield Message(
        role="assistant",
        text=said.text,
        reasoning=said.reasoning,
        opaque=said.opaque,
        calls=tuple(calls),
    )
    for call in calls:
        result = results.get(call.call_id)
        yield Message(
            role="tool",
            call=call,
            text=result.text if result else OUTCOME_UNKNOWN,
            attachments=result.attachments if result else (),
            is_error=result is None or result.error is not None,
        )
