"""Giving one scope the work of another.

A copy has runs of its own, so that resuming or deleting one leaves the original as it was. They
are listed in `copies`, and left out of every sum, since nobody paid for them a second time.
"""

import math
import re
import sqlite3
import time
from collections.abc import Collection, Iterable, Mapping

from ..._core.text import new_id, storable
from . import corrections

_RUN_COLUMNS = (
    *("id", "family", "parent_id", "resumed_from", "started", "updated", "state", "seconds"),
    *("usage", "held", "prompt", "text", "output", "created", "setup"),
)
_NAMING_RUNS = ("id", "family", "parent_id", "resumed_from", "created", "setup")
_PARTS = {"events": "seq, event", "nodes": "node, status, error, lost, value, recipe"}
_STRING = re.compile(r"\w+")


def fork(db: sqlite3.Connection, source: str, target: str, until: float = math.inf) -> None:
    """Start `target` with what `source` had at that time."""
    ids: dict[str, str] = {}
    chats = db.execute("SELECT DISTINCT chat FROM turns WHERE scope = ?", (source,)).fetchall()
    for (name,) in chats:
        ids |= copy_chat(db, source, target, name, until)
    for (name,) in db.execute("SELECT name FROM jobs WHERE scope = ?", (source,)).fetchall():
        copy_job(db, source, target, name, until)
    copy_recordings(db, source, target, ids)
    corrections.copy(db, source, target, until)


def copy_recordings(
    db: sqlite3.Connection, source: str, target: str, ids: Mapping[str, str]
) -> None:
    """Those that `target` lacks, which come before its own. `ids` has the runs that were copied."""
    rows = db.execute(
        "SELECT key, number, id, cell, recording, run_id, root_id FROM recordings "
        "WHERE scope = ? ORDER BY used",
        (source,),
    )
    now = time.time()
    db.executemany(
        "INSERT OR IGNORE INTO recordings (scope, key, number, id, cell, recording, run_id, "
        "root_id, used) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (target, *row, ids.get(run, ""), ids.get(root, root), now + place / 1e6)
            for place, (*row, run, root) in enumerate(rows.fetchall())
        ],
    )


def copy_chat(
    db: sqlite3.Connection, source: str, target: str, name: str, until: float
) -> dict[str, str]:
    turns = db.execute(
        "SELECT run_id, cell, cell_text FROM turns WHERE scope = ? AND chat = ? "
        "AND (kept OR dropped > ?) ORDER BY position",
        (storable(source), name, until),
    ).fetchall()
    ids = _copy_runs(db, (first for first, *_ in turns), target, until)
    db.executemany(
        "INSERT INTO turns (scope, chat, run_id, cell, cell_text, kept) VALUES (?, ?, ?, ?, ?, 1)",
        [(target, name, ids[first], *cell) for first, *cell in turns if first in ids],
    )
    return ids


def copy_job(db: sqlite3.Connection, source: str, target: str, name: str, until: float) -> None:
    query = "SELECT first_id FROM jobs WHERE scope = ? AND name = ?"
    (first,) = db.execute(query, (storable(source), name)).fetchone()
    if copy := _copy_runs(db, [first], target, until).get(first):
        db.execute("INSERT INTO jobs VALUES (?, ?, ?)", (target, name, copy))
        db.execute(
            "INSERT INTO answers (first_id, key, answer) "
            "SELECT ?, key, answer FROM answers WHERE first_id = ?",
            (copy, first),
        )


def move_chat(db: sqlite3.Connection, source: str, target: str, name: str) -> None:
    query = "UPDATE turns SET scope = ? WHERE scope = ? AND chat = ? RETURNING run_id"
    _move_runs(db, db.execute(query, (target, storable(source), name)).fetchall(), target)


def move_job(db: sqlite3.Connection, source: str, target: str, name: str) -> None:
    query = "UPDATE jobs SET scope = ? WHERE scope = ? AND name = ? RETURNING first_id"
    _move_runs(db, db.execute(query, (target, storable(source), name)).fetchall(), target)


def _move_runs(db: sqlite3.Connection, families: Collection[tuple[str]], target: str) -> None:
    rows = [(target, family) for (family,) in families]
    db.executemany("UPDATE runs SET scope = ? WHERE family = ?", rows)


def _copy_runs(
    db: sqlite3.Connection, families: Iterable[str], target: str, until: float
) -> dict[str, str]:
    """The attempts that had begun by then and have ended, with their descendants. Gives new ids."""
    ids: dict[str, str] = {}
    for family in families:
        query = "SELECT id, parent_id, started, owner FROM runs WHERE family = ? ORDER BY rowid"
        for run_id, parent, started, owner in db.execute(query, (family,)).fetchall():
            if owner is None and (parent in ids if parent else started <= until):
                ids[run_id] = new_id()

    def renamed(text: str | None) -> str | None:
        return text and _STRING.sub(lambda word: ids.get(word[0], word[0]), text)

    columns = ", ".join(_RUN_COLUMNS)
    for old, new in ids.items():
        row = db.execute(f"SELECT {columns} FROM runs WHERE id = ?", (old,)).fetchone()
        pairs = zip(_RUN_COLUMNS, row, strict=True)
        values = [renamed(value) if name in _NAMING_RUNS else value for name, value in pairs]
        marks = ", ?" * len(values)
        db.execute(f"INSERT INTO runs (scope, {columns}) VALUES (?{marks})", (target, *values))
        db.execute("INSERT INTO copies VALUES (?)", (new,))
        for table, rest in _PARTS.items():
            query = f"INSERT INTO {table} SELECT ?, {rest} FROM {table} WHERE run_id = ?"
            db.execute(query, (new, old))
    return ids
