"""Writes one run's events as they happen."""

import functools
import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from .._core import events
from .._core.errors import AgentError, ConfigError, StoreError
from .._core.events import Event
from .._core.items import UserMessage
from .._core.record import RunRecord
from .._core.text import storable
from .codec import PASSING, encode, to_json
from .sqlite.database import Database

SHOWN_CHARACTERS = 1000
"""How much of a prompt and an answer the table of runs repeats."""

_ROWS_AT_ONCE = 20


class RunJournal:
    def __init__(
        self,
        database: Database,
        record: RunRecord,
        *,
        family: str,
        scope: str,
        setup: Callable[[], Any],
        output: Callable[[], Any],
        stored: bool = False,
        shows_notes: bool = False,
    ) -> None:
        """`setup` and `output` give JSON data, on the store's thread.

        `stored` says that the run is in the store already.
        """
        self.family = family
        self._database = database
        self._record = record
        self.scope = scope
        self._setup, self._output = setup, output
        self._pending: deque[Event] = deque()
        self._queued = False
        self._has_row = stored
        self._fault = ""
        """Why this run can never be stored, though the store is in order."""
        self._shows_notes, self.is_noted = shows_notes, False
        if not stored and not record.created.parent_id:
            database.going.add(record)

    @property
    def problem(self) -> AgentError | None:
        if self._fault:
            return ConfigError(self._fault)
        stuck = self._database.problem
        return stuck and StoreError(*stuck.args)

    @property
    def is_swamped(self) -> bool:
        return self._database.is_swamped

    def open(self) -> None:
        """Write the run's row now. Raises `ConfigError` if another process came first."""
        self._database.call(self._insert)
        self._has_row = True

    def write(self, event: Event) -> None:
        if isinstance(event, events.StateChanged) and event.state.final:
            self._leave(event.ending)
        if type(event) not in PASSING and not self._fault:
            self._pending.append(event)
            if not self._queued:
                self._queued = True
                self._database.write(functools.partial(self._write_pending, []), self._written)

    def flush(self) -> Future[None]:
        return self._database.flush()

    def _leave(self, ending: events.Ending | None) -> None:
        database, record = self._database, self._record
        if record in database.going and database.problem:
            is_raised = ending is not None and ending.kind == StoreError.__name__
            database.is_told |= is_raised or (self.is_noted and self._shows_notes)
        database.going.discard(record)

    def _written(self, result: None, error: Exception | None) -> None:
        if error is None:
            self._has_row = True
        elif not self._fault:
            self._fault = f"Run {self._record.id} cannot be stored. {error}"
            cause = None if isinstance(error, AgentError) else error
            logging.getLogger("jupyter_agent").warning(self._fault, exc_info=cause)

    def _insert(self, db: sqlite3.Connection) -> None:
        record, created = self._record, self._record.created
        # From the start, or a crash before its first event would forget what has been spent.
        query = "SELECT seconds, usage FROM runs WHERE id = ?"
        spent = created.resumed_from and db.execute(query, (created.resumed_from,)).fetchone()
        try:
            db.execute(
                "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'queued', ?, ?, '{}', '', '', "
                "NULL, ?, ?) ON CONFLICT (id) DO NOTHING",
                (
                    *(record.id, self.family, created.parent_id, created.resumed_from),
                    *(self._database.owners.me, storable(self.scope)),
                    *(created.timestamp, created.timestamp, *(spent or (0, "{}"))),
                    *(encode(created), to_json(self._setup())),
                ),
            )
        except sqlite3.IntegrityError:
            raise ConfigError("That run is already going again in another kernel.") from None

    def _write_pending(self, taken: list[list[Event]], db: sqlite3.Connection) -> None:
        """After a rollback it is called again, and `taken` then has its events."""
        if not taken:
            self._queued = False
            taken.append([self._pending.popleft() for _ in range(len(self._pending))])
        if self._fault:
            return  # a later event without the earlier ones would only mislead
        if not self._has_row:
            self._insert(db)
        if append(db, self._record, taken[0]):
            output = to_json(self._output())
            db.execute("UPDATE runs SET output = ? WHERE id = ?", (output, self._record.id))


def append(db: sqlite3.Connection, record: RunRecord, batch: Sequence[Event]) -> bool:
    """Add events, and bring the run's row up to date. Returns whether they end the run."""
    if not batch:
        return False
    row: dict[str, Any] = {"updated": batch[-1].timestamp}
    usage = None
    for event in batch:
        if isinstance(event, events.UsageChanged):
            usage = event
        elif isinstance(event, events.StateChanged):
            row |= {"state": event.state.value, "seconds": event.seconds}
            if event.state.final:
                row |= {"owner": None, "text": storable(record.text[:SHOWN_CHARACTERS])}
        elif isinstance(event, events.ItemAdded) and isinstance(event.item, UserMessage):
            row["prompt"] = storable(event.item.text[:SHOWN_CHARACTERS])
    if usage:
        row |= {"usage": to_json(usage.usage), "held": to_json(usage.held)}
    columns = ", ".join(f"{name} = ?" for name in row)
    if db.execute(f"UPDATE runs SET {columns} WHERE id = ?", (*row.values(), record.id)).rowcount:
        # Two kernels that have loaded one run may each add to it.
        _insert_events(db, record.id, _compacted(batch))
    elif not record.state.final:
        raise ConfigError("The store was deleted or replaced while it ran. Start it afresh.")
    return "owner" in row


def _insert_events(db: sqlite3.Connection, run_id: str, batch: Sequence[Event]) -> None:
    """Not `executemany`, which hands the GIL to another thread and back for each row."""
    for start in range(0, len(batch), _ROWS_AT_ONCE):
        part = batch[start : start + _ROWS_AT_ONCE]
        marks = ", ".join(["(?, ?, ?)"] * len(part))
        values = [each for event in part for each in (run_id, _place(event), encode(event))]
        db.execute(f"INSERT OR REPLACE INTO events VALUES {marks}", values)


def _place(event: Event) -> int:
    """Only a batch's latest standing matters, so each overwrites the last."""
    return 0 if isinstance(event, events.RowsChanged) else event.seq


def _compacted(batch: Sequence[Event]) -> list[Event]:
    """Fewer events that fold to the same record."""
    kept: dict[object, Event] = {}
    streamed: dict[str, dict[str, list[events.TextStreamed]]] = {}
    for event in batch:
        if isinstance(event, events.TextStreamed):
            streamed.setdefault(event.item_id, {}).setdefault(event.field, []).append(event)
        elif isinstance(event, events.ItemAdded | events.ItemUpdated):
            streamed.pop(event.item.id, None)
            first = kept.get(event.item.id)
            # The first one's number keeps the item's place.
            kept[event.item.id] = replace(event, seq=first.seq) if first else event
        elif isinstance(event, events.ItemDiscarded):
            streamed.pop(event.item_id, None)
            kept[event.seq] = event
        elif not isinstance(event, events.UsageChanged):  # the run's row has the latest
            kept[event.seq] = event
    joined = [
        replace(parts[-1], text="".join(part.text for part in parts))
        for fields in streamed.values()
        for parts in fields.values()
    ]
    return [*kept.values(), *joined]
