"""One tool call's card."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, TypeVar

from .._core.commands import RetryCall
from .._core.items import ToolCall, ToolCallResult
from .._core.record import RunRecord
from .._core.states import CallStatus
from .._core.text import clip, one_line
from .arguments import (
    APPROVED_CHARACTERS,
    SHOWN_CHARACTERS,
    arguments_of,
    draw_arguments,
    fits_preview,
    preview,
)
from .bundles import TEXT_CHARACTERS, text_block
from .controls import actions, button, clock, countdown_line, duration, progress_bar
from .markup import folded, icon, spaced, tag, uncoloured, worded
from .nodes import Node, Part, box, numbered
from .prose import Prose
from .questions import draw_question
from .registry import Call
from .values import Canvas

STATUSES = {
    CallStatus.PENDING: ("Pending", "pending"),
    CallStatus.WAITING: ("Waiting", "waiting"),
    CallStatus.RUNNING: ("Running", "spinner"),
    CallStatus.SUCCESS: ("Done", "check"),
    CallStatus.ERROR: ("Failed", "cross"),
    CallStatus.DENIED: ("Denied", "denied"),
    CallStatus.CANCELLED: ("Cancelled", "stop"),
    CallStatus.UNKNOWN: ("Outcome unknown", "warning"),
}

T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps one value until its inputs change."""

    _inputs: object = None
    _value: T

    def get(self, inputs: tuple[Any, ...], make: Callable[[], T]) -> T:
        if inputs != self._inputs:
            self._value, self._inputs = make(), inputs
        return self._value


class CallView:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._node: Memo[Node] = Memo()
        self._body: Memo[tuple[list[Part], bool]] = Memo()
        self._result: Memo[list[Part]] = Memo()
        self._arguments: Memo[Node] = Memo()

    def draw(
        self,
        item: ToolCall,
        record: RunRecord,
        children: tuple[Node, ...],
        *,
        retryable: bool,
        clickable: bool,
    ) -> Node:
        call_id, canvas = item.call_id, self._canvas
        result, question = record.results.get(call_id), record.questions.get(call_id)
        progress, countdown = record.progress.get(call_id), record.countdowns.get(call_id)
        if item.status.final:
            progress = countdown = question = None
        inputs = (item, result, question, progress, item.name in canvas.browser_renderers)

        def make() -> Node:
            call = Call(
                name=item.name,
                arguments=arguments_of(item),
                status=item.status,
                progress=progress,
                result=result and (result.output if result.display is None else result.display),
                error=result.error if result else None,
            )

            def default() -> list[Part]:
                if question and question.preview is not None:
                    value = question.preview
                    return self._result.get((question,), lambda: canvas.draw_value(value, call))
                return self._result.get(
                    (result,), lambda: self._parts(call, result, bool(children))
                )

            parts, is_custom = self._body.get(inputs, lambda: canvas.draw_call(call, default))
            is_form = question is not None and question.kind == "form"
            limit = APPROVED_CHARACTERS if question else SHOWN_CHARACTERS
            arguments = self._arguments.get(
                (call.arguments, item.raw_arguments, limit),
                lambda: Node(
                    "arguments", draw_arguments(call.arguments, item.raw_arguments, limit)
                ),
            )
            matters = question is not None or not fits_preview(call.arguments)
            is_open = matters and not (item.status.final or is_custom or is_form or children)
            summary = _summary(item, call, result, question.kind if question else None)
            return box(
                item.id,
                f"call {item.status}",
                Node("input", tag("details", "input-fold", open=is_open), (summary, arguments)),
                progress_bar(progress),
                countdown_line(countdown),
                *children,
                box("result", "parts result", *numbered(parts)) if parts else None,
                _failure(item, result, retryable),
                draw_question(question, clickable=clickable) if question else None,
                role="group",
                aria_label=f"Tool call {one_line(item.name, 100)}",
            )

        shown = (*inputs, countdown, children, retryable, clickable, canvas.revision)
        return self._node.get(shown, make)

    def _parts(self, call: Call, result: ToolCallResult | None, is_agent: bool) -> list[Part]:
        if result is None:
            return []
        value = call.result
        if value is None and result.error is None:
            value = result.text  # all that is left of a result from an earlier kernel
        if isinstance(value, str) and is_agent:
            return [Prose("").draw(clip(value, TEXT_CHARACTERS))]
        parts = [] if value is None else self._canvas.draw_value(value, call)
        if result.display is None and isinstance(value, str):  # text that came with images
            for attachment in result.attachments:
                parts += self._canvas.draw_value(attachment, replace(call, result=attachment))
        return parts


def _summary(item: ToolCall, call: Call, result: ToolCallResult | None, asks: str | None) -> Node:
    label, symbol = STATUSES[item.status]
    if asks:
        label = "Needs approval" if asks == "approval" else "Needs an answer"
    time = None
    if item.started is not None and result:
        seconds = result.timestamp - item.started
        time = tag("span", "", duration(seconds)) if seconds >= 0.1 else None
    elif item.started is not None and item.status is CallStatus.RUNNING:
        time = clock(item.started)
    line = spaced(
        tag("strong", "name", one_line(item.name, 100) or "…"),
        tag("span", "badge", "retry") if item.retry_of else None,
        tag("span", "preview", preview(call.arguments)),
        tag("span", "status", label),
        time and tag("span", "time", time),
    )
    return Node("summary", tag("summary", "", icon(symbol), line))


def _failure(item: ToolCall, result: ToolCallResult | None, retryable: bool) -> Node | None:
    if result is None or result.error is None:
        return None
    line = Node("line", tag("div", "error-line", worded(uncoloured(clip(result.error, 1000)))))
    details = None
    if item.status in (CallStatus.ERROR, CallStatus.UNKNOWN):
        details = Node("details", folded("Details", text_block(result.details or result.text).html))
    retry = button("Retry", RetryCall(call_id=item.call_id)) if retryable else None
    return box("failure", "failure", box("text", "", line, details), actions(retry))
