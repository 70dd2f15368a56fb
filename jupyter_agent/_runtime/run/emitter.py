"""How a run's events are numbered, and reach its record, the store and its subscribers."""

from dataclasses import replace

from ..._core import events
from ..._core.bus import Bus
from ..._core.events import Event
from ..._core.items import Item, ToolCall, ToolCallResult
from ..._core.record import RunRecord
from ..._core.storage import Journal
from ..._core.text import new_id
from ..._values.copies import scrub_data
from ..._values.scrubbing import scrub_event, scrub_item
from ..._values.secrets import scrub
from ..threads.clock import Clock
from .results import Outcome

BUS = Bus[Event]()
"""Every event of every run in the process."""


class Emitter:
    """The part of an `Execution` that knows nothing of states, quotas or stopping."""

    def __init__(self, created: events.RunCreated, clock: Clock, above: "Emitter | None") -> None:
        self.id = new_id()
        self.clock = clock
        self.journal: Journal | None = None
        """Where its events are kept, if anywhere. Set before the run is launched."""
        self.bus: Bus[Event] = Bus()
        """The events of this run and its descendants."""
        self._buses: tuple[Bus[Event], ...] = (self.bus, *(above._buses if above else (BUS,)))
        self._seq = 1
        created = scrub_data(created)
        events.stamp(created, self.id, self._seq, clock.now())
        self.record = RunRecord(created)

    def emit(self, event: Event) -> None:
        if not self.record.state.final:  # abandoned work may still report
            self._emit(event)

    def mark_undone(self, call_ids: tuple[str, ...]) -> None:
        """This and the next two can still happen to a run that has ended."""
        self._emit(events.CallsUndone(call_ids=call_ids))

    def set_offer(self, offer: events.Offer) -> None:
        self._emit(events.OfferChanged(offer=offer))

    def show_applying(self, progress: events.Progress | None) -> None:
        self._emit(events.ProgressReported(call_id=events.APPLYING, progress=progress))

    def _emit(self, event: Event) -> None:
        event = scrub_event(event)
        self._seq += 1
        events.stamp(event, self.id, self._seq, self.clock.now())
        self.record.apply(event)
        if self.journal:
            self.journal.write(event)
        self._publish(event)

    def _publish(self, event: Event) -> None:
        for bus in self._buses:
            bus.publish(event)

    def add(self, item: Item) -> None:
        self.emit(events.ItemAdded(item=item))

    def update(self, item: Item) -> None:
        self.emit(events.ItemUpdated(item=item))

    def note(self, text: str) -> None:
        if scrub(text) not in self.record.notes:
            self.emit(events.NoteAdded(text=text))

    def close_call(self, call: ToolCall, outcome: Outcome) -> tuple[ToolCall, ToolCallResult]:
        """Give a call its one result."""
        call = replace(call, status=outcome.status)
        result = ToolCallResult(
            call_id=call.call_id,
            name=call.name,
            text=outcome.text,
            output=outcome.output,
            error=outcome.error,
            details=outcome.details,
            display=outcome.display,
            attachments=outcome.attachments,
            changes=outcome.changes,
            effects=outcome.effects,
            variable=outcome.variable,
            returned_none=outcome.output is None,
            sandboxed=outcome.sandboxed,
            undo=outcome.undo,
        )
        result = scrub_item(result)
        self.update(call)
        self.add(result)
        return call, result
