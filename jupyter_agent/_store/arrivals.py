"""The versions of the files in a watched folder. Paths are relative to that folder."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from .._core.text import new_id, storable
from .._core.usage import Usage
from .codec import decode_usage, to_json
from .recovery import recover
from .runs import ARRIVALS_USAGE
from .sqlite.owners import Owners

FileState = Literal["queued", "running", "done", "failed", "skipped"]
STATES = get_args(FileState)

_HAS_SUCCEEDED = """EXISTS (
    SELECT 1 FROM runs AS own JOIN runs AS latest USING (family)
    WHERE own.id = arrivals.run_id AND latest.parent_id IS NULL AND latest.state = 'succeeded'
)"""
_IS_MENDED = f"""arrivals.state IN ('failed', 'queued') AND NOT replaced AND digest != ''
    AND {_HAS_SUCCEEDED}"""
PRESENT_STATE = f"CASE WHEN {_IS_MENDED} THEN 'done' ELSE arrivals.state END"
"""Somebody may have resumed a file's run by hand."""


@dataclass(kw_only=True, slots=True, eq=False)
class Arrival:
    """One version of one path."""

    id: str = field(default_factory=new_id)
    path: str
    mark: str
    """Its size and times of change."""
    digest: str
    """Empty if it has not been read."""
    generation: int = 0
    """How many runs in a row may have written it and the files that led to it."""
    state: FileState = "queued"
    arrived: float
    started: float | None = None
    ended: float | None = None
    seconds: float | None = None
    """How long its run has taken, without the time between a failure and its retry."""
    run_id: str | None = None
    usage: Usage | None = None
    """Of its run with all its attempts. Only the first file of a batch has it."""
    error: str | None = None
    moved_to: str | None = None
    gone: bool = False
    """The file is no longer in the folder."""
    taken: bool = False
    """It left the folder during its run."""
    replaced: bool = False
    """It is not its path's present version."""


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


def describe(
    db: sqlite3.Connection, watcher: int, name: str, likeness: Any, quota: Mapping[str, Any]
) -> None:
    db.execute(
        "UPDATE watchers SET name = ?, likeness = ?, quota = ? WHERE id = ?",
        (storable(name), json.dumps(likeness), to_json(quota), watcher),
    )


def watcher_of(db: sqlite3.Connection, family: str) -> tuple[str, str, dict[str, Any]] | None:
    """The key, the folder and the quota of the watcher that started a run, if one did."""
    row = db.execute(
        "SELECT workflow, folder, quota FROM watchers JOIN arrivals ON watcher = watchers.id "
        "WHERE run_id IN (SELECT id FROM runs WHERE family = ?)",
        (family,),
    ).fetchone()
    return row and (row[0], os.fsdecode(row[1]), json.loads(row[2]))


def files_of(db: sqlite3.Connection, family: str) -> list[tuple[str, str, str]]:
    """The path, the mark and the digest of each file that a watcher's run has read."""
    rows = db.execute(
        "SELECT path, mark, digest FROM arrivals "
        "WHERE run_id IN (SELECT id FROM runs WHERE family = ?)",
        (family,),
    )
    return [(os.fsdecode(path), mark, digest) for path, mark, digest in rows]


def last_filter(db: sqlite3.Connection, watcher: int) -> Any:
    (text,) = db.execute("SELECT filter FROM watchers WHERE id = ?", (watcher,)).fetchone()
    return json.loads(text or "null")


def release(db: sqlite3.Connection, watcher: int) -> None:
    db.execute("UPDATE watchers SET owner = NULL WHERE id = ?", (watcher,))


def pass_over(
    db: sqlite3.Connection, watcher: int, marks: Mapping[str, str], now: Any
) -> dict[str, str]:
    """`now` is the filter from here on. Returns the marks of all that is passed over, by path."""
    rows = [(watcher, os.fsencode(path), mark) for path, mark in marks.items()]
    db.executemany("INSERT OR IGNORE INTO passed_over VALUES (?, ?, ?)", rows)
    db.execute("UPDATE watchers SET filter = ? WHERE id = ?", (json.dumps(now), watcher))
    found = db.execute("SELECT path, mark FROM passed_over WHERE watcher = ?", (watcher,))
    return {os.fsdecode(path): mark for path, mark in found}


def stop_passing_over(db: sqlite3.Connection, watcher: int, path: str) -> None:
    key = (watcher, os.fsencode(path))
    db.execute("DELETE FROM passed_over WHERE watcher = ? AND path = ?", key)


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
    derived = {"usage": ARRIVALS_USAGE, "state": PRESENT_STATE}
    columns = ", ".join(derived.get(name, name) for name in _COLUMNS)
    query = f"SELECT {columns} FROM arrivals WHERE watcher = ? ORDER BY rowid"
    found = []
    for row in db.execute(query, (watcher,)).fetchall():
        arrival = Arrival(**dict(zip(_COLUMNS, row, strict=True)))
        arrival.path = os.fsdecode(arrival.path)
        arrival.moved_to = arrival.moved_to and os.fsdecode(arrival.moved_to)
        for flag in ("gone", "taken", "replaced"):
            setattr(arrival, flag, bool(getattr(arrival, flag)))
        arrival.error = None if arrival.state == "done" else arrival.error
        if stored := row[_COLUMNS.index("usage")]:
            arrival.usage = decode_usage(stored)
        found.append(arrival)
    return found


def count_files(db: sqlite3.Connection, watcher: int) -> dict[str, int]:
    query = f"SELECT {PRESENT_STATE}, count(*) FROM arrivals WHERE watcher = ? AND NOT replaced"
    return dict(db.execute(f"{query} GROUP BY 1", (watcher,)))


def mended_by_hand(db: sqlite3.Connection, watcher: int) -> set[str]:
    """The ids of the versions that are stored as failed, though their run has since succeeded."""
    query = f"SELECT id FROM arrivals WHERE watcher = ? AND state = 'failed' AND {_IS_MENDED}"
    return {each for (each,) in db.execute(query, (watcher,))}


def spent(db: sqlite3.Connection, watcher: int) -> Usage:
    query = f"SELECT {ARRIVALS_USAGE} FROM arrivals WHERE watcher = ? AND usage IS NOT NULL"
    return sum((decode_usage(text) for (text,) in db.execute(query, (watcher,))), Usage())


def has_run(db: sqlite3.Connection, run_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM runs WHERE id = ?", (run_id,)).fetchone())
