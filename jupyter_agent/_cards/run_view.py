"""A whole run as a tree of nodes, drawn from its record."""

from collections.abc import Callable
from dataclasses import dataclass

from .._core.commands import FollowUp, RetryCall
from .._core.items import AssistantMessage, Item, Notice, ToolCall
from .._core.record import RunRecord
from .._core.states import CallStatus, State
from .._core.text import clip, new_id, one_line
from .call_view import CallView, Memo
from .controls import actions, button, countdown_line, progress_bar
from .endings import draw_ending
from .header import draw_header
from .highlight import code_block
from .markup import folded, icon, quiet, tag, worded
from .nodes import Node, box
from .prose import Prose
from .values import Canvas
from .wire import Reveal

STEPS = 100
"""A card shows at least this many of the latest steps, and fewer than twice as many."""

_MARKS = {
    "cut": "Cut short by the limit on output tokens.",
    "partial": "This answer is incomplete.",
}


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """What a click on the card can do just now."""

    can_follow: Callable[[FollowUp], bool] = lambda _: False
    clicks: str = "always"


class MessageView:
    def __init__(self) -> None:
        self._node: Memo[Node | None] = Memo()
        self._text, self._reasoning = Prose("text"), Prose("text")

    def draw(self, item: AssistantMessage) -> Node | None:
        return self._node.get((item,), lambda: self._draw(item))

    def _draw(self, item: AssistantMessage) -> Node | None:
        growing = item.status == "streaming"
        reasoning = text = mark = None
        if item.reasoning.strip():
            thinking = growing and not item.text
            label = tag("summary", "busy" * thinking, "Thinking…" if thinking else "Reasoning")
            inside = (Node("label", label), self._reasoning.draw(item.reasoning, growing=thinking))
            reasoning = Node("reasoning", tag("details", "fold reasoning"), inside)
        if item.text.lstrip().startswith(('{"', "{\n")):  # a typed answer
            text = Node("json", code_block(clip(item.text, 20_000), "json"))
        elif item.text.strip():
            text = self._text.draw(item.text, growing=growing)
        if item.status in _MARKS and (text or item.status == "cut"):
            mark = Node("mark", tag("div", "mark", icon("warning"), _MARKS[item.status]))
        if not (reasoning or text or mark):
            return None
        return box(item.id, "message", reasoning, text, mark, aria_busy=growing and "true")


class RunView:
    def __init__(self, canvas: Canvas, *, nested: bool = False) -> None:
        self.id = new_id()
        self._canvas, self._nested = canvas, nested
        self._messages: dict[str, MessageView] = {}
        self._calls: dict[str, CallView] = {}
        self._children: dict[str, RunView] = {}
        self._ended: Memo[Node] = Memo()
        self._revealed = 0
        canvas.parts[self.id] = self

    def reveal(self) -> None:
        self._revealed += STEPS

    def draw(self, record: RunRecord, abilities: Abilities) -> Node:
        # Read first: a record whose state is final has everything else already.
        state = record.state
        if state.final and self._nested:
            inputs = (record, self._canvas.revision)
            return self._ended.get(inputs, lambda: self._draw(record, state, abilities))
        return self._draw(record, state, abilities)

    def _draw(self, record: RunRecord, state: State, abilities: Abilities) -> Node:
        items = record.items
        steps = self._steps(record, state, items, abilities)
        stoppable = not self._nested and abilities.clicks != "never"
        header = draw_header(record, state, stoppable=stoppable)
        setup = None if state.final else progress_bar(record.progress.get(None))
        countdown = None if state.final else countdown_line(record.countdowns.get(None))
        is_quiet = state is State.RUNNING and not (setup or countdown or _shows_life(items))
        body = [*steps, setup, countdown, _WAITING_FOR_MODEL if is_quiet else None]
        ending = None
        if state.final and record.ending:
            ending = draw_ending(state, record.ending, abilities.can_follow)
        notes = tag(
            "div",
            "notes",
            *(tag("div", "", worded(one_line(note, 600))) for note in record.notes[-20:]),
        )
        below = (
            box("body", "body", *body, role="log", aria_live="off") if any(body) else None,
            ending,
            None if self._nested else _interrupt_hint(state, items, abilities.clicks),
            Node("notes", notes) if record.notes else None,
        )
        if self._nested:
            summary = Node("summary", tag("summary"), (header,))
            shell = tag("details", f"run nested {state}", open=not state.final)
            return Node(record.id, shell, (summary, *filter(None, below)))
        name = f"Agent run: {one_line(record.created.model, 100)}"
        attributes = {"data_run": record.id, "role": "group", "aria_label": name}
        return box("run", f"run {state}", header, *below, **attributes)

    def _steps(
        self, record: RunRecord, state: State, items: list[Item], abilities: Abilities
    ) -> list[Node | None]:
        steps = [item for item in items if _is_step(item)]
        # Whole hundreds leave at once, so the page does not shift with every step.
        start = max(0, (len(steps) // STEPS - 1) * STEPS - self._revealed)
        # A call that needs the person is never hidden.
        early = [item for item in steps[:start] if _is_active(item)]
        nodes: list[Node | None] = []
        if hidden := start - len(early):
            more = actions(button("Show more", Reveal(part=self.id)))
            words = Node("words", quiet(f"{hidden:,} earlier steps are not shown."))
            nodes.append(box("earlier", "earlier", words, more))
        retried = {item.retry_of for item in steps if isinstance(item, ToolCall)}
        for item in [*early, *steps[start:]]:
            if isinstance(item, AssistantMessage):
                if item.id not in self._messages:
                    self._messages[item.id] = MessageView()
                nodes.append(self._messages[item.id].draw(item))
            elif isinstance(item, ToolCall):
                failed = item.status in (CallStatus.ERROR, CallStatus.UNKNOWN)
                retryable = state.final and failed and item.call_id not in retried
                retryable = retryable and abilities.can_follow(RetryCall(call_id=item.call_id))
                nodes.append(self._call(item, record, retryable, abilities.clicks))
            elif isinstance(item, Notice):
                told = quiet(clip(item.text, 4000))
                nodes.append(Node(item.id, folded("Note to the model", told)))
        return nodes

    def _call(self, item: ToolCall, record: RunRecord, retryable: bool, clicks: str) -> Node:
        children = []
        for child in list(record.children.get(item.call_id, ())):
            if child.id not in self._children:
                self._children[child.id] = RunView(self._canvas, nested=True)
            children.append(self._children[child.id].draw(child, Abilities(clicks=clicks)))
        if item.id not in self._calls:
            self._calls[item.id] = CallView(self._canvas)
        return self._calls[item.id].draw(
            item, record, tuple(children), retryable=retryable, clickable=clicks != "never"
        )


_WAITING_FOR_MODEL = Node(
    "thinking",
    tag(
        "div", "dots", tag("i"), tag("i"), tag("i"), role="img", aria_label="Waiting for the model"
    ),
    only="live",
)


def _is_step(item: Item) -> bool:
    if isinstance(item, AssistantMessage):
        return bool(item.text or item.reasoning or item.status == "cut")
    return isinstance(item, ToolCall | Notice)


def _is_active(item: Item) -> bool:
    return isinstance(item, ToolCall) and item.status in (CallStatus.WAITING, CallStatus.RUNNING)


def _shows_life(items: list[Item]) -> bool:
    return any(
        (isinstance(item, ToolCall) and not item.status.final)
        or (isinstance(item, AssistantMessage) and item.status == "streaming" and _is_step(item))
        for item in reversed(items)
    )


def _interrupt_hint(state: State, items: list[Item], clicks: str) -> Node | None:
    if state.final or clicks == "always":
        return None
    in_tool = any(isinstance(i, ToolCall) and i.status is CallStatus.RUNNING for i in items)
    if clicks == "between_tools" and not in_tool:
        return None
    when = "while a tool runs" if clicks == "between_tools" else "while the cell runs"
    words = f"This kernel hears no clicks {when}. To stop now, use the interrupt button"
    hint = tag("div", "notes hint", words, " ", icon("stop"), " in the toolbar.", role="note")
    return Node("hint", hint, only="live")
