"""The recordings in the store, and the replies that formats 1 and 2 kept."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.text import storable
from .._runtime.run.recording import Found, Recording
from .._values.schemas import adapter
from .codec import to_json

VARIANTS = 20
"""The most recordings of one prompt, each on other data, that a notebook keeps."""
_MOST_FOUND = 200
_MOST_OLD_STEPS = 1000


def find(db: sqlite3.Connection, scope: str, key: str, number: int, cell: str) -> list[Found]:
    """Another notebook's only until this one has its own, which may have rejected those."""
    rows = db.execute(
        "SELECT scope = ?1, key = ?2 AND number = ?3, recording FROM recordings "
        "WHERE key = ?2 OR (scope = ?1 AND cell = ?4) "
        "ORDER BY scope = ?1 DESC, cell = ?4 DESC, abs(number - ?3), used DESC LIMIT ?5",
        (storable(scope), key, number, storable(cell) or None, _MOST_FOUND),
    ).fetchall()
    has_own = any(is_own and is_same for is_own, is_same, _ in rows)
    kept = ((is_own, _read(text)) for is_own, _, text in rows if is_own or not has_own)
    return [Found(each, "own" if is_own else "other") for is_own, each in kept if each]


def of_run(db: sqlite3.Connection, run_id: str) -> Recording | None:
    row = db.execute("SELECT recording FROM recordings WHERE run_id = ?", (run_id,)).fetchone()
    return row and _read(row[0])


def _read(text: str) -> Recording | None:
    try:
        recording: Recording = adapter(Recording).validate_python(json.loads(text))
    except ValueError:  # damaged, so the model is asked
        return None
    return recording


def keep(db: sqlite3.Connection, scope: str, kept: Recording, run_id: str, root_id: str) -> None:
    place = (storable(scope), kept.key, kept.number)
    db.execute(
        "INSERT OR REPLACE INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*place, kept.id, storable(kept.cell), run_id, root_id, time.time(), to_json(kept)),
    )
    db.execute(
        "DELETE FROM recordings WHERE rowid IN (SELECT rowid FROM recordings WHERE scope = ? "
        "AND key = ? AND number = ? ORDER BY used DESC LIMIT -1 OFFSET ?)",
        (*place, VARIANTS),
    )


def drop(db: sqlite3.Connection, scope: str, ids: Sequence[str]) -> None:
    rows = [(storable(scope), each) for each in ids]
    db.executemany("DELETE FROM recordings WHERE scope = ? AND id = ?", rows)


def old_replies(db: sqlite3.Connection, slot: str) -> list[tuple[str, Mapping[str, Any]]]:
    found: dict[str, Mapping[str, Any]] = {}
    query = "SELECT reply FROM replies WHERE slot = ?"
    while slot not in found and len(found) < _MOST_OLD_STEPS:
        if (row := db.execute(query, (slot,)).fetchone()) is None:
            break
        found[slot] = json.loads(row[0])
        slot = found[slot].get("next", "")
    return list(found.items())


def old_context(db: sqlite3.Connection, prompt: str) -> Mapping[str, str] | None:
    row = db.execute(
        "SELECT json_extract(event, '$.item.context') FROM runs JOIN events ON run_id = runs.id "
        "WHERE runs.id IN (SELECT run_id FROM replies) AND event LIKE '%\"user_message\"%' "
        "AND json_valid(event) AND json_extract(event, '$.item.text') = ? "
        "ORDER BY started DESC, seq DESC",
        (storable(prompt),),
    ).fetchone()
    return dict(json.loads(row[0])) if row and row[0] else None
