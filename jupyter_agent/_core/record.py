"""A run as its events describe it.

One thread applies events. Others may read at any time, if they copy a dict or list before
they loop over it.
"""

from collections import deque
from dataclasses import replace
from typing import Any

from . import events
from .commands import Question
from .events import Countdown, Ending, Event, Progress
from .items import AssistantMessage, Item, ToolCall, ToolCallResult, UserMessage
from .states import State
from .usage import Usage

REQUESTS_KEPT = 50


class RunRecord:
    def __init__(self, created: events.RunCreated) -> None:
        self.id = created.run_id
        self.created = created
        self.state = State.QUEUED
        self.state_since = created.timestamp
        self.seconds = 0.0
        """The time counted against the quota at `state_since`."""
        self.ending: Ending | None = None
        self.usage = Usage()
        self.held = Usage()
        self.requests: deque[events.RequestSent] = deque(maxlen=REQUESTS_KEPT)
        self.notes: list[str] = []
        self.standing: events.Standing | None = None
        self.recorded_model = ""
        self.in_sandbox = False
        self.offers: dict[str, events.Offer] = {}
        self.sandboxes: dict[str, Any] = {}
        """By the keys of the offers: what this kernel still has of each."""
        # These are keyed by call id.
        self.undone: set[str] = set()
        self.results: dict[str, ToolCallResult] = {}
        self.questions: dict[str, Question] = {}
        self.progress: dict[str | None, Progress] = {}
        self.countdowns: dict[str | None, Countdown] = {}
        self.children: dict[str, list[RunRecord]] = {}
        self._items: dict[str, Item] = {}
        self._streamed: dict[str, dict[str, list[str]]] = {}

    @property
    def items(self) -> list[Item]:
        items = list(self._items.values())
        return [self._with_streamed(item) for item in items] if self._streamed else items

    def item(self, item_id: str) -> Item | None:
        item = self._items.get(item_id)
        return item and self._with_streamed(item)

    @property
    def text(self) -> str:
        """The model's latest words since the prompt."""
        for item in reversed(self.items):
            if isinstance(item, UserMessage):
                break
            if isinstance(item, AssistantMessage) and item.text:
                return item.text
        return ""

    @property
    def model(self) -> str:
        """Whose replies it has: those of a recording, until its own model is asked."""
        has_asked = self.usage.requests or self.held.requests
        return self.created.model if has_asked else self.recorded_model or self.created.model

    @property
    def truncated(self) -> bool:
        """Whether the output limit cut the reply that it ends with."""
        last = self.items[-1:]
        return any(isinstance(each, AssistantMessage) and each.status == "cut" for each in last)

    @property
    def child_runs(self) -> list["RunRecord"]:
        return [child for each in list(self.children.values()) for child in list(each)]

    def all_calls(self) -> list[ToolCall]:
        """With those of its descendants."""
        return [*self.calls, *(each for child in self.child_runs for each in child.all_calls())]

    @property
    def asks(self) -> bool:
        """Whether it, or a descendant, has a question open."""
        return bool(self.questions) or any(child.asks for child in self.child_runs)

    @property
    def calls(self) -> list[ToolCall]:
        return [item for item in self.items if isinstance(item, ToolCall)]

    def call(self, call_id: str) -> ToolCall | None:
        return next((call for call in self.calls if call.call_id == call_id), None)

    def calls_by_name(self) -> dict[str, list[ToolCall]]:
        """In a workflow's run, these are the attempts of each node."""
        found: dict[str, list[ToolCall]] = {}
        for call in self.calls:
            found.setdefault(call.name, []).append(call)
        return found

    def take_over(self, earlier: "RunRecord") -> None:
        """What a run has of the one that it resumes, besides its items."""
        self.undone = self.undone | earlier.undone
        self.in_sandbox, self.offers = earlier.in_sandbox, earlier.offers
        self.sandboxes, self.recorded_model = earlier.sandboxes, earlier.recorded_model

    def apply(self, event: Event) -> None:
        match event:
            case events.TextStreamed():
                fields = self._streamed.setdefault(event.item_id, {})
                fields.setdefault(event.field, []).append(event.text)
            case events.ItemAdded(item=item) | events.ItemUpdated(item=item):
                self._items[item.id] = item
                self._streamed.pop(item.id, None)
                if isinstance(item, ToolCallResult):
                    self.results[item.call_id] = item
            case events.ItemDiscarded():
                self._items.pop(event.item_id, None)  # the store may have merged it away
                self._streamed.pop(event.item_id, None)
            case events.UsageChanged():
                self.usage, self.held = event.usage, event.held
            case events.RequestSent():
                self.requests.append(event)
            case events.StateChanged():
                self.ending, self.seconds = event.ending, event.seconds
                self.state_since, self.state = event.timestamp, event.state
            case events.ProgressReported():
                _put(self.progress, event.call_id, event.progress)
            case events.CountdownChanged():
                _put(self.countdowns, event.call_id, event.countdown)
            case events.RecordingUsed():
                self.recorded_model = event.model
            case events.NoteAdded():
                self.notes.append(event.text)
            case events.QuestionAsked():
                self.questions[event.question.call_id] = event.question
            case events.QuestionClosed():
                self.questions.pop(event.call_id, None)
            case events.RowsChanged():
                self.standing = event.standing
            case events.SandboxEntered():
                self.in_sandbox = True
            case events.OfferChanged():
                self.offers = self.offers | {event.offer.key: event.offer}
            case events.CallsUndone():
                self.undone = self.undone.union(event.call_ids)

    def _with_streamed(self, item: Item) -> Item:
        streamed = self._streamed.get(item.id)
        if not streamed:
            return item
        fields: dict[str, Any] = {name: "".join(parts) for name, parts in list(streamed.items())}
        return replace(item, **fields)


def _put(table: dict[Any, Any], key: str | None, value: object) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
