"""Closes what a process left open when it died."""

import sqlite3

from .._core import events
from .._core.conversation import as_if_crashed
from .._core.errors import StoreError
from .._core.events import Ending, Event
from .._core.states import Signal, advance
from .budgets import charge_holds_of
from .journal import append
from .runs import Stored, read_family
from .sqlite.owners import Owners

DIED = Ending(
    "AgentError", "Its kernel died while it was running. To go on, give its id to resume=."
)


def recover(db: sqlite3.Connection, owners: Owners) -> None:
    listed = db.execute(
        "SELECT owner FROM runs WHERE owner IS NOT NULL UNION SELECT owner FROM holds"
    )
    for (owner,) in listed.fetchall():
        if owners.is_alive(owner):
            continue
        charge_holds_of(db, owner)
        left = db.execute("SELECT id, updated FROM runs WHERE owner = ?", (owner,)).fetchall()
        read: dict[str, Stored] = {}
        for run_id, last_seen in left:
            try:
                read |= {} if run_id in read else read_family(db, run_id)
            except StoreError:  # whoever opens that run is told; the others must still open
                db.execute("UPDATE runs SET state='abandoned', owner=NULL WHERE id=?", (run_id,))
            else:
                _abandon(db, read[run_id], last_seen)


def _abandon(db: sqlite3.Connection, stored: Stored, last_seen: float) -> None:
    record = stored.record
    seconds = record.seconds + (last_seen - record.state_since) * (record.state == "running")
    closing: list[Event] = [
        *(
            events.ItemUpdated(item=i)
            for i in as_if_crashed(record.items, last_seen)
            if i != record.item(i.id)
        ),
        events.UsageChanged(usage=record.usage + record.held),
        events.StateChanged(state=advance(record.state, Signal.DIE), seconds=seconds, ending=DIED),
    ]
    for seq, event in enumerate(closing, stored.seq + 1):
        events.stamp(event, record.id, seq, last_seen)
    append(db, record, closing)
