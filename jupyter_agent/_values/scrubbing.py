"""Where the scrubber meets a run: its items, its events and its requests."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from .._core import events
from .._core.events import Event
from .._core.items import AssistantMessage, Item, ToolCall, ToolCallResult
from .._core.model import Message, ModelRequest
from .copies import scrub_data
from .secrets import Needles, needles, register, register_keys, scrub

T = TypeVar("T", bound=Item | Message)


def scrub_item(item: T) -> T:
    """A result's `output` stays the tool's own object. `outcome_of` has seen to its `display`."""
    clean: dict[str, Any]
    if isinstance(item, ToolCallResult):
        clean = {
            "text": scrub(item.text),
            "error": item.error and scrub(item.error),
            "details": item.details and scrub(item.details),
            "changes": item.changes and scrub_data(item.changes),
            "effects": item.effects and scrub_data(item.effects),
        }
    elif not needles():
        return item
    elif isinstance(item, ToolCall):
        clean = {name: scrub_data(getattr(item, name)) for name in ("arguments", "raw_arguments")}
    elif isinstance(item, AssistantMessage):
        clean = {"text": scrub(item.text), "reasoning": scrub(item.reasoning)}
    elif isinstance(item, Message):
        calls = tuple(map(scrub_item, item.calls))
        clean = {"text": scrub(item.text), "reasoning": scrub(item.reasoning)}
        clean["calls"] = item.calls if calls == item.calls else calls
        clean["call"] = item.call and scrub_item(item.call)
    else:
        return scrub_data(item)
    if (opaque := getattr(item, "opaque", None)) and scrub_data(opaque) is not opaque:
        clean["opaque"] = {}  # it is signed, so a provider would refuse it with a change
    if all(getattr(item, name) is value for name, value in clean.items()):
        return item
    return replace(item, **clean)


def scrub_event(event: Event) -> Event:
    match event:
        case events.TextStreamed() | events.UsageChanged():
            return event  # `ReplyBuilder` scrubs a stream, since a key can span its chunks
        case events.ItemAdded(item=item) | events.ItemUpdated(item=item):
            clean = scrub_item(item)
            return event if clean is item else replace(event, item=clean)
        case events.RequestSent(request=request):
            # `Outgoing` has seen to the rest, and sends the settings as they are.
            settings = request.settings and scrub_data(request.settings)
            if settings is request.settings:
                return event
            return replace(event, request=replace(request, settings=settings))
        case events.StateChanged(ending=None):
            return event
    return scrub_data(event)


class Outgoing:
    """Scrubs one run's requests. What each step sends again is searched only once."""

    def __init__(self) -> None:
        self._known: Needles | None = None
        self._clean: dict[int, tuple[Any, Any]] = {}

    def scrub(self, request: ModelRequest) -> ModelRequest:
        if not (known := needles()):
            return request
        earlier = self._clean if known is self._known else {}
        self._known, self._clean = known, {}

        def once(part: Any) -> Any:
            if (pair := earlier.get(id(part))) is None:
                pair = part, scrub_item(part) if isinstance(part, Message) else scrub_data(part)
            self._clean[id(part)] = pair
            return pair[1]

        names = ("instructions", "tools", "output_schema")
        fields = {name: once(getattr(request, name)) for name in names}
        messages = tuple(map(once, request.messages))
        if all(part is clean for part, clean in self._clean.values()):
            return request
        return replace(request, messages=messages, **fields)


def register_settings(settings: Mapping[str, Any]) -> None:
    """A gateway's key may be in a header, or in a field of the body."""
    for name, value in settings.items():
        if name == "headers" and isinstance(value, Mapping):
            register((str(key), each) for key, each in value.items() if isinstance(each, str))
        elif isinstance(value, Mapping):
            register_settings(value)
        elif isinstance(value, str) and str(name).lower().endswith(
            ("api_key", "secret", "password")
        ):
            register_keys(value)
