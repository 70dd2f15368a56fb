"""One tool call's card."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from markupsafe import Markup

from ..._core.commands import RetryCall
from ..._core.items import Change, Effect, ToolCall, ToolCallResult
from ..._core.record import RunRecord
from ..._core.states import CallStatus
from ..._core.text import clip, one_line, uncoloured
from ..._core.tool import Diffs
from ..html.arguments import (
    APPROVED_CHARACTERS,
    SHOWN_CHARACTERS,
    arguments_of,
    draw_arguments,
    fits_preview,
    preview,
)
from ..html.controls import actions, button, clock, countdown_line, duration, progress_bar
from ..html.markup import folded, icon, quiet, spaced, tag, worded
from ..html.nodes import Memo, Node, Part, box, numbered
from ..html.prose import Prose
from ..renderers.bundles import TEXT_CHARACTERS, text_block
from ..renderers.registry import Call
from ..renderers.values import Canvas
from .claims import anchor
from .questions import draw_question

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
_CHANGES = 20


Drawing = tuple[list[Part], bool]
"""A call's parts, and whether its tool's own renderer made them."""


class _Body:
    """Draws a call's body aside, one drawing at a time, and has something to show meanwhile."""

    def __init__(self, canvas: Canvas) -> None:
        self._aside = canvas.aside
        self._making: Future[Drawing] | None = None
        self._inputs: object = None
        self._stage: object = None
        self._made: tuple[object, Drawing] = (None, ([], False))

    def get(
        self, inputs: object, stage: object, make: Callable[[], Drawing], *, is_quick: bool
    ) -> Drawing:
        """A drawing of the same `stage` can stand in, though its progress is out of date."""
        self._take()
        if self._making is None and inputs != self._inputs:
            self._inputs, self._stage = inputs, stage
            if is_quick:
                self._made = stage, make()
            else:
                self._making = self._aside.do(make)
                self._take()
        drawn_at, drawing = self._made
        return drawing if drawn_at == stage else ([Node("", quiet("Drawing…"))], False)

    def _take(self) -> None:
        if self._making and self._making.done():
            made, self._making = self._making, None
            self._made = self._stage, made.result()


class CallView:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._node: Memo[Node] = Memo()
        self._body = _Body(canvas)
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
        undone: bool,
    ) -> Node:
        call_id, canvas = item.call_id, self._canvas
        result, question = record.results.get(call_id), record.questions.get(call_id)
        progress, countdown = record.progress.get(call_id), record.countdowns.get(call_id)
        if item.status.final:
            progress = countdown = question = None
        inputs = (item, result, question, progress, item.name in canvas.browser_renderers)

        shows_all = question is not None and isinstance(question.preview, Diffs)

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
                if question and question.preview is not None and not shows_all:
                    value = question.preview
                    return self._result.get((question,), lambda: canvas.draw_value(value, call))
                return self._result.get(
                    (result,), lambda: self._parts(call, result, bool(children))
                )

            # A tool's own renderer expects the object, which a stored result no longer has.
            parts, is_custom = self._body.get(
                inputs,
                (item.status, question, result),
                lambda: (
                    (default(), False) if _is_stored(result) else canvas.draw_call(call, default)
                ),
                is_quick=not canvas.may_be_slow(call) and not (question and question.preview),
            )
            is_form = question is not None and question.kind == "form"
            limit = APPROVED_CHARACTERS if question else SHOWN_CHARACTERS
            arguments = self._arguments.get(
                (call.arguments, item.raw_arguments, limit),
                lambda: Node(
                    "arguments", draw_arguments(call.arguments, item.raw_arguments, limit)
                ),
            )
            is_folded = item.status.final or is_custom or is_form or children or shows_all
            is_open = not is_folded and (question is not None or not fits_preview(call.arguments))
            # A diff says it better than its JSON does.
            gist = "" if shows_all or isinstance(call.result, Diffs) else preview(call.arguments)
            summary = _summary(item, gist, result, question.kind if question else None, undone)
            return box(
                item.id,
                f"call {item.status}",
                Node("input", tag("details", "input-fold", open=is_open), (summary, arguments)),
                progress_bar(progress),
                countdown_line(countdown),
                *children,
                box("result", "parts result", *numbered(parts)) if parts else None,
                _failure(item, result, retryable),
                _changes(result, undone) if result else None,
                draw_question(question, clickable=clickable) if question else None,
                id=anchor(call_id),
                role="group",
                aria_label=f"Tool call {one_line(item.name, 100)}",
            )

        shown = (*inputs, countdown, children, retryable, clickable, undone, canvas.revision)
        return self._node.get(shown, make)

    def _parts(self, call: Call, result: ToolCallResult | None, is_agent: bool) -> list[Part]:
        if result is None:
            return []
        value = call.result
        if _is_stored(result):
            value = result.text if is_agent else _from_text(result.text)
        if isinstance(value, str) and is_agent:
            return [Prose("").draw(clip(value, TEXT_CHARACTERS))]
        parts = [] if value is None else self._canvas.draw_value(value, call)
        if _is_stored(result) or (result.display is None and isinstance(value, str)):
            # Text that came with images.
            for attachment in result.attachments:
                parts += self._canvas.draw_value(attachment, replace(call, result=attachment))
        return parts


def _is_stored(result: ToolCallResult | None) -> bool:
    """Whether only the text is left, as of a result from an earlier kernel."""
    if result is None or result.error is not None:
        return False
    return result.output is None and result.display is None and result.text != "null"


def _from_text(text: str) -> object:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text


def _changes(result: ToolCallResult, undone: bool) -> Node | None:
    def row(change: Change | Effect, about: str, stays: str) -> Markup:
        parts = spaced(
            tag("span", "verb", change.kind.capitalize()),
            tag("s" if undone and not stays else "code", "word", one_line(change.name)),
            tag("span", "", one_line(about)),
            tag("span", "badge", stays) if stays else None,
        )
        return tag("div", f"change {change.kind}", parts, role="listitem")

    rows = [
        *(
            row(c, c.detail, "cannot be undone" * (not (c.restorable or result.sandboxed)))
            for c in result.changes[:_CHANGES]
        ),
        *(row(each, each.what, "outside undo") for each in result.effects[:_CHANGES]),
    ]
    if not rows:
        return None
    rest = len(result.changes) + len(result.effects) - len(rows)
    more = quiet(f"and {rest:,} more") if rest else None
    return Node("changes", tag("div", "changes", *rows, more, role="list", aria_label="Changes"))


def _summary(
    item: ToolCall, gist: str, result: ToolCallResult | None, asks: str | None, undone: bool
) -> Node:
    label, symbol = STATUSES[item.status]
    is_whole = not result or (not result.effects and all(c.restorable for c in result.changes))
    is_copy = result is not None and result.sandboxed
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
        tag("span", "badge", "discarded" if undone else "sandbox") if is_copy else None,
        tag("span", "badge", "undone" if is_whole else "partly undone")
        if undone and not is_copy
        else None,
        tag("span", "preview", gist),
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
