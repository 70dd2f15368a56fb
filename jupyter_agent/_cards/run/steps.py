"""The body of an agent's card: its messages and its tool calls."""

from ..._core.commands import RetryCall
from ..._core.items import AssistantMessage, Item, Notice, Summary, ToolCall
from ..._core.record import RunRecord
from ..._core.states import CallStatus, State
from ..._core.text import clip, listed, new_id
from ..html.controls import actions, button
from ..html.highlight import code_block
from ..html.markup import folded, icon, quiet, tag
from ..html.nodes import Memo, Node, box
from ..html.prose import Prose
from ..wire import Reveal
from .bodies import Abilities, Setting
from .call_view import CallView
from .claims import Checker, Evidence

STEPS = 100
"""A card shows at least this many of the latest steps, and fewer than twice as many."""

_NAMED_NUMBERS = 8
_MARKS = {
    "cut": "Cut short by the limit on output tokens.",
    "partial": "This answer is incomplete.",
}
_WAITING_FOR_MODEL = Node(
    "thinking",
    tag(
        "div", "dots", tag("i"), tag("i"), tag("i"), role="img", aria_label="Waiting for the model"
    ),
    only="live",
)


class MessageView:
    def __init__(self, checker: Checker | None) -> None:
        self.checker = checker
        self._node: Memo[Node | None] = Memo()
        self._text = Prose("text", checker.mark if checker else None)
        self._reasoning = Prose("text")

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


class CallCards:
    """The cards of one run's calls, each with the runs that it started."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._views: dict[str, CallView] = {}

    def draw(self, call: ToolCall, abilities: Abilities, *, retryable: bool = False) -> Node:
        setting = self._setting
        if call.id not in self._views:
            self._views[call.id] = CallView(setting.canvas)
        children = list(setting.record.children.get(call.call_id, ()))
        return self._views[call.id].draw(
            call,
            setting.record,
            tuple(setting.nest(child, abilities) for child in children),
            retryable=retryable,
            clickable=abilities.clicks != "never",
            undone=call.call_id in abilities.undone,
        )


class Steps:
    def __init__(self, setting: Setting) -> None:
        self.id = new_id()
        self._record = setting.record
        run = setting.run
        self._evidence = Evidence(run.record, lambda: run.history) if run else None
        self._messages: dict[str, MessageView] = {}
        self._calls = CallCards(setting)
        self._summaries: dict[str, Node] = {}
        self._revealed = 0
        setting.canvas.parts[self.id] = self

    def reveal(self) -> None:
        self._revealed += STEPS

    def draw(self, state: State, abilities: Abilities) -> list[Node | None]:
        items = self._record.items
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
                nodes.append(self._message(item).draw(item))
            elif isinstance(item, ToolCall):
                failed = item.status in (CallStatus.ERROR, CallStatus.UNKNOWN)
                retryable = state.final and failed and item.call_id not in retried
                retryable = retryable and abilities.can_follow(RetryCall(call_id=item.call_id))
                nodes.append(self._calls.draw(item, abilities, retryable=retryable))
            elif isinstance(item, Summary):
                nodes.append(self._summary(item))
            elif isinstance(item, Notice):
                told = quiet(clip(item.text, 4000))
                nodes.append(Node(item.id, folded("Note to the model", told)))
        if state.final and steps and isinstance(steps[-1], AssistantMessage):
            nodes.append(_unchecked(self._message(steps[-1]).checker))
        elif state is State.RUNNING and not _shows_life(self._record, items):
            nodes.append(_WAITING_FOR_MODEL)
        return nodes

    def _message(self, item: AssistantMessage) -> MessageView:
        if item.id not in self._messages:
            evidence, item_id = self._evidence, item.id
            checker = Checker(lambda: evidence.before(item_id)) if evidence else None
            self._messages[item.id] = MessageView(checker)
        return self._messages[item.id]

    def _summary(self, item: Summary) -> Node:
        if item.id not in self._summaries:
            words = "Earlier conversation summarised for the model"
            label = Node("label", tag("summary", "", icon("layers"), words))
            inside = (label, Prose("text").draw(item.text))
            self._summaries[item.id] = Node(item.id, tag("details", "fold reasoning"), inside)
        return self._summaries[item.id]


def _unchecked(checker: Checker | None) -> Node | None:
    if not checker or not checker.unchecked:
        return None
    numbers = list(checker.unchecked)
    named = listed(numbers, _NAMED_NUMBERS, "; ")
    words = f"Unchecked: {named} {'is' if len(numbers) == 1 else 'are'} not in any tool's result."
    return Node("unchecked", tag("div", "mark doubt", icon("warning"), words))


def _is_step(item: Item) -> bool:
    if isinstance(item, AssistantMessage):
        return bool(item.text or item.reasoning or item.status == "cut")
    return isinstance(item, ToolCall | Notice | Summary)


def _is_active(item: Item) -> bool:
    return isinstance(item, ToolCall) and item.status in (CallStatus.WAITING, CallStatus.RUNNING)


def _shows_life(record: RunRecord, items: list[Item]) -> bool:
    if None in record.progress or None in record.countdowns or record.questions:
        return True
    return any(
        (isinstance(item, ToolCall) and not item.status.final)
        or (isinstance(item, AssistantMessage) and item.status == "streaming" and _is_step(item))
        for item in reversed(items)
    )
