"""The stored watchers, for finding one again whose workflow or folder has been renamed."""

import json
import os
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.text import storable
from .sqlite.owners import Owners


@dataclass(frozen=True, eq=False)
class StoredWatcher:
    id: int
    key: str
    name: str
    folder: str
    likeness: Any
    is_held: bool
    """Another process has it."""


def read_all(db: sqlite3.Connection, owners: Owners) -> list[StoredWatcher]:
    rows = db.execute(
        "SELECT id, workflow, name, folder, likeness, owner FROM watchers ORDER BY id"
    )
    return [
        StoredWatcher(
            id,
            key,
            name or key,
            os.fsdecode(folder),
            json.loads(likeness),
            owner not in (None, owners.me) and owners.is_alive(owner),
        )
        for id, key, name, folder, likeness, owner in rows.fetchall()
    ]


def count_begun(db: sqlite3.Connection, watcher: int) -> int:
    query = "SELECT count(DISTINCT path) FROM arrivals WHERE watcher = ? AND run_id IS NOT NULL"
    return int(db.execute(query, (watcher,)).fetchone()[0])


def latest_files(db: sqlite3.Connection, watcher: int, most: int) -> list[tuple[str, str]]:
    """Paths and marks."""
    query = "SELECT path, mark FROM arrivals WHERE watcher = ? ORDER BY rowid DESC LIMIT ?"
    return [(os.fsdecode(path), mark) for path, mark in db.execute(query, (watcher, most))]


def move(db: sqlite3.Connection, old: StoredWatcher, key: str, folder: str) -> None:
    """The files that failed and were moved aside may have come along with the folder."""
    place = (storable(key), os.fsencode(folder), old.id)
    db.execute("UPDATE watchers SET workflow = ?, folder = ? WHERE id = ?", place)
    query = "SELECT id, moved_to FROM arrivals WHERE watcher = ? AND moved_to IS NOT NULL"
    for id, stored in db.execute(query, (old.id,)).fetchall():
        aside = Path(os.fsdecode(stored))
        if not os.path.lexists(aside) and aside.drive == Path(old.folder).drive:
            now = os.path.normpath(Path(folder, os.path.relpath(aside, old.folder)))
            db.execute("UPDATE arrivals SET moved_to = ? WHERE id = ?", (os.fsencode(now), id))
