"""A watcher's queue, and what it has seen of its folder. Paths are relative to that folder."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from .._core.text import new_id, storable
from .._core.usage import Usage
from .codec import decode_usage, to_json
from .recovery import recover
from .runs import ARRIVALS_USAGE
from .sqlite.owners import Owners


@dataclass(kw_only=True, slots=True, eq=False)
class Arrival:
    """One content under one name."""

    id: str = field(default_factory=new_id)
    path: str
    mark: str
    """Its size and time of change."""
    digest: str
    generation: int = 0
    """How many runs in a row may have written it and the files that led to it."""
    state: Literal["queued", "running", "done", "failed", "duplicate", "skipped"] = "queued"
    arrived: float
    started: float | None = None
    ended: float | None = None
    run_id: str | None = None
    usage: Usage | None = None
    """Of its run with all its attempts. Only the first file of a batch has it."""
    error: str | None = None
    moved_to: str | None = None


_COLUMNS = [each.name for each in fields(Arrival)]


def claim(db: sqlite3.Connection, owners: Owners, workflow: str, folder: str) -> int | None:
    """The watcher's id. None if another process that is alive has it."""
    key = (storable(workflow), os.fsencode(folder))
    db.execute("INSERT OR IGNORE INTO watchers (workflow, folder) VALUES (?, ?)", key)
    watcher, owner = db.execute(
        "SELECT id, owner FROM watchers WHERE workflow = ? AND folder = ?", key
    ).fetchone()
    if owner not in (None, owners.me) and owners.is_alive(owner):
        return None
    db.execute("UPDATE watchers SET owner = ? WHERE id = ?", (owners.me, watcher))
    recover(db, owners)  # so that what its last process had reserved counts as spent
    return int(watcher)


def keep_quota(db: sqlite3.Connection, watcher: int, quota: Mapping[str, Any]) -> None:
    db.execute("UPDATE watchers SET quota = ? WHERE id = ?", (to_json(quota), watcher))


def watcher_of(db: sqlite3.Connection, family: str) -> tuple[str, dict[str, Any]] | None:
    """The folder and the quota of the watcher that started a run, if one did."""
    row = db.execute(
        "SELECT folder, quota FROM watchers JOIN arrivals ON watcher = watchers.id "
        "WHERE run_id IN (SELECT id FROM runs WHERE family = ?)",
        (family,),
    ).fetchone()
    return row and (os.fsdecode(row[0]), json.loads(row[1]))


def last_filter(db: sqlite3.Connection, watcher: int) -> Any:
    (text,) = db.execute("SELECT filter FROM watchers WHERE id = ?", (watcher,)).fetchone()
    return json.loads(text or "null")


def release(db: sqlite3.Connection, watcher: int) -> None:
    db.execute("UPDATE watchers SET owner = NULL WHERE id = ?", (watcher,))


def read_sightings(db: sqlite3.Connection, watcher: int, *, passed_over: bool) -> dict[str, str]:
    """Marks by path. Without `passed_over`, those files count as never seen."""
    query = "SELECT path, mark FROM sightings WHERE watcher = ? AND passed_over <= ?"
    return {os.fsdecode(path): mark for path, mark in db.execute(query, (watcher, passed_over))}


def pass_over(db: sqlite3.Connection, watcher: int, marks: Mapping[str, str], now: Any) -> None:
    """`now` is the filter from here on."""
    rows = [(watcher, os.fsencode(path), mark) for path, mark in marks.items()]
    db.executemany("INSERT OR IGNORE INTO sightings VALUES (?, ?, ?, 1)", rows)
    db.execute("UPDATE watchers SET filter = ? WHERE id = ?", (json.dumps(now), watcher))


def sight(db: sqlite3.Connection, watcher: int, path: str, mark: str | None) -> None:
    """With no mark, it has gone."""
    key = (watcher, os.fsencode(path))
    if mark is None:
        db.execute("DELETE FROM sightings WHERE watcher = ? AND path = ?", key)
    else:
        db.execute("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, 0)", (*key, mark))


def as_row(arrival: Arrival) -> dict[str, Any]:
    return {name: getattr(arrival, name) for name in _COLUMNS} | {
        "path": os.fsencode(arrival.path),
        "usage": arrival.usage and to_json(arrival.usage),
        "error": arrival.error and storable(arrival.error),
        "moved_to": arrival.moved_to and os.fsencode(arrival.moved_to),
    }


def keep(db: sqlite3.Connection, watcher: int, rows: Iterable[dict[str, Any]]) -> None:
    changes = ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[1:])
    db.executemany(
        f"INSERT INTO arrivals (watcher, {', '.join(_COLUMNS)}) "
        f"VALUES (:watcher, :{', :'.join(_COLUMNS)}) ON CONFLICT (id) DO UPDATE SET {changes}",
        [row | {"watcher": watcher} for row in rows],
    )


def read_arrivals(db: sqlite3.Connection, watcher: int) -> list[Arrival]:
    """Oldest first."""
    columns = ", ".join(ARRIVALS_USAGE if name == "usage" else name for name in _COLUMNS)
    query = f"SELECT {columns} FROM arrivals WHERE watcher = ? ORDER BY rowid"
    found = []
    for row in db.execute(query, (watcher,)).fetchall():
        arrival = Arrival(**dict(zip(_COLUMNS, row, strict=True)))
        arrival.path = os.fsdecode(arrival.path)
        arrival.moved_to = arrival.moved_to and os.fsdecode(arrival.moved_to)
        if stored := row[_COLUMNS.index("usage")]:
            arrival.usage = decode_usage(stored)
        found.append(arrival)
    return found


def spent(db: sqlite3.Connection, watcher: int) -> Usage:
    query = f"SELECT {ARRIVALS_USAGE} FROM arrivals WHERE watcher = ? AND usage IS NOT NULL"
    return sum((decode_usage(text) for (text,) in db.execute(query, (watcher,))), Usage())


def has_run(db: sqlite3.Connection, run_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM runs WHERE id = ?", (run_id,)).fetchone())
