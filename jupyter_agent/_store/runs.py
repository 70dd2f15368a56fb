"""Reading stored runs, and deleting them."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .._core import events
from .._core.errors import StoreError
from .._core.record import RunRecord
from .codec import decode, decode_usage
from .scopes.notebooks import ID_LENGTH

ARRIVALS_USAGE = """CASE WHEN arrivals.usage IS NOT NULL THEN coalesce((
    SELECT latest.usage FROM runs AS own JOIN runs AS latest USING (family)
    WHERE own.id = arrivals.run_id AND latest.parent_id IS NULL AND latest.usage != '{}'
    ORDER BY latest.rowid DESC LIMIT 1
), arrivals.usage) END"""
"""What a watched file's run has spent by now: it may have crashed, or been resumed by hand."""


@dataclass(frozen=True, slots=True)
class Stored:
    record: RunRecord
    family: str
    scope: str
    setup: dict[str, Any]
    output: Any
    seq: int
    """The number of its last event."""


def read_family(db: sqlite3.Connection, run_id: str) -> dict[str, Stored]:
    """A run with its ancestors, descendants and other attempts, by id, oldest first."""
    rows = db.execute(
        "SELECT id, family, scope, created, usage, held, setup, output FROM runs "
        "WHERE family = (SELECT family FROM runs WHERE id = ?) ORDER BY rowid",
        (run_id,),
    )
    found: dict[str, Stored] = {}
    for own_id, family, scope, created, usage, held, setup, output in rows.fetchall():
        try:
            record, seq = _fold(db, own_id, created, found)
            record.usage, record.held = decode_usage(usage), decode_usage(held)
            found[own_id] = Stored(
                record, family, scope, json.loads(setup), json.loads(output or "null"), seq
            )
        except (ValueError, KeyError, TypeError) as error:
            raise StoreError(
                f"Run {own_id} is damaged in the store, or a newer version wrote it ({error}). "
                f"Upgrade jupyter-agent-runtime, or delete it with delete_run({own_id!r})."
            ) from error
    for each in found.values():
        created = each.record.created
        if created.parent_id in found and created.parent_call_id:
            siblings = found[created.parent_id].record.children
            siblings.setdefault(created.parent_call_id, []).append(each.record)
    for each in found.values():
        if earlier := found.get(each.record.created.resumed_from or ""):
            each.record.children = earlier.record.children | each.record.children
    return found


def _fold(
    db: sqlite3.Connection, run_id: str, created: str, others: dict[str, Stored]
) -> tuple[RunRecord, int]:
    first = decode(created, run_id, 1)
    assert isinstance(first, events.RunCreated)
    record = RunRecord(first)
    if earlier := others.get(first.resumed_from or ""):
        record.take_over(earlier.record)
        record.seconds = earlier.record.seconds
        for item in earlier.record.items:
            record.apply(events.ItemAdded(item=item))
    seq = 1
    for seq, text in db.execute(
        "SELECT seq, event FROM events WHERE run_id = ? ORDER BY seq", (run_id,)
    ):
        record.apply(decode(text, run_id, seq))
    return record, max(1, seq)


def latest_attempt(db: sqlite3.Connection, run_id: str) -> str:
    while row := db.execute("SELECT id FROM runs WHERE resumed_from = ?", (run_id,)).fetchone():
        (run_id,) = row
    return run_id


_RECORDED_MODEL = (
    "SELECT json_extract(event, '$.model') FROM events WHERE run_id = run.id "
    "AND NOT coalesce(json_extract(run.usage, '$.requests'), 0) "
    """AND instr(event, '"type":"recording_used"') AND json_valid(event)"""
)
"""Of a run that never asked its own."""


def list_runs(db: sqlite3.Connection) -> list[dict[str, Any]]:
    """Top-level runs, oldest first. One that resumes another lists only what it added."""
    rows = db.execute(
        "SELECT run.id, run.started, run.state, run.seconds, run.usage, first.prompt, run.text, "
        "  coalesce(notebooks.path, run.scope), chat, run.created, earlier.usage, earlier.seconds, "
        f"  ({_RECORDED_MODEL}) "
        "FROM runs AS run LEFT JOIN runs AS earlier ON earlier.id = run.resumed_from "
        "  LEFT JOIN runs AS first ON first.id = run.family "
        "  LEFT JOIN turns ON turns.run_id = run.family "
        f"  LEFT JOIN notebooks ON notebooks.id = substr(run.scope, 1, {ID_LENGTH}) "
        "WHERE run.parent_id IS NULL AND run.id NOT IN copies ORDER BY run.started"
    )
    listed = []
    for run_id, started, state, seconds, usage, prompt, text, scope, chat, *rest in rows:
        created, spent, before = json.loads(rest[0]), json.loads(usage), json.loads(rest[1] or "{}")
        created["model"] = rest[3] or created["model"]
        counted = ("requests", "input_tokens", "output_tokens", "usd", "usd_up_to")
        listed.append(
            {"id": run_id, "started": started, "state": state, "prompt": prompt, "text": text}
            | {name: created[name] for name in ("kind", "agent", "model", "resumed_from")}
            | {name: spent.get(name, 0) - before.get(name, 0) for name in counted}
            | {"seconds": max(0, seconds - (rest[2] or 0)), "notebook": scope, "chat": chat}
            | {"unpriced": spent.get("unpriced", False)}
        )
    return listed


def family_of(db: sqlite3.Connection, run_id: str) -> tuple[str, bool] | None:
    """Its id, and whether any of it is still going."""
    family, going = db.execute(
        "SELECT family, count(owner) FROM runs WHERE family = (SELECT family FROM runs WHERE id=?)",
        (run_id,),
    ).fetchone()
    return family and (family, bool(going))


def stale_families(db: sqlite3.Connection, before: float) -> list[str]:
    """Those that ended before then, and are not in the context of a named chat."""
    rows = db.execute(
        "SELECT family FROM runs WHERE family NOT IN (SELECT run_id FROM turns WHERE kept) "
        "GROUP BY family HAVING max(updated) < ? AND count(owner) = 0",
        (before,),
    )
    return [family for (family,) in rows]


def delete_families(db: sqlite3.Connection, families: Collection[str]) -> list[str]:
    """Returns the ids of the top-level runs among them."""
    deleted: list[str] = []
    db.execute("PRAGMA secure_delete = ON")
    for family in families:
        tops = db.execute("SELECT id FROM runs WHERE family = ? AND parent_id IS NULL", (family,))
        ids = tops.fetchall()
        db.executemany("DELETE FROM replies WHERE run_id = ?", ids)
        db.executemany("DELETE FROM recordings WHERE root_id = ?", ids)
        db.executemany(f"UPDATE arrivals SET usage = {ARRIVALS_USAGE} WHERE run_id = ?", ids)
        db.execute("DELETE FROM turns WHERE run_id = ?", (family,))
        db.execute("DELETE FROM runs WHERE family = ?", (family,))
        deleted += [run_id for (run_id,) in ids]
    db.execute("PRAGMA secure_delete = FAST")
    (free,) = db.execute("PRAGMA freelist_count").fetchone()
    for _ in range(free):  # Python's driver steps this statement once, which frees one page
        db.execute("PRAGMA incremental_vacuum(1)").fetchall()
    return deleted
