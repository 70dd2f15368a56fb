"""The names of batch jobs, and their answers. A key that begins with `rows:` holds a layout."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any

from .database import storable


def find(db: sqlite3.Connection, scope: str, name: str) -> str | None:
    """The id of the job's first attempt."""
    query = "SELECT family FROM jobs WHERE scope = ? AND name = ?"
    row = db.execute(query, (storable(scope), storable(name))).fetchone()
    return row and str(row[0])


def claim(db: sqlite3.Connection, scope: str, name: str, family: str, is_new: bool) -> bool:
    """A new job that finds its name taken is withdrawn."""
    if is_new and find(db, scope, name):
        db.execute("DELETE FROM runs WHERE id = ?", (family,))
        return False
    row = (storable(scope), storable(name), family)
    db.execute("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)", row)
    return True


def latest_setups(db: sqlite3.Connection, scope: str, prefix: str) -> list[dict[str, Any]]:
    rows = db.execute(
        "SELECT setup FROM jobs JOIN runs ON runs.id = jobs.family "
        "WHERE jobs.scope = ? AND instr(name, ?) = 1 ORDER BY jobs.rowid DESC LIMIT 20",
        (storable(scope), prefix),
    )
    return [json.loads(setup) for (setup,) in rows]


def keep(db: sqlite3.Connection, family: str, answers: Mapping[str, str]) -> None:
    rows = [(family, key, text) for key, text in answers.items()]
    db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", rows)


def read_one(db: sqlite3.Connection, family: str, key: str) -> str | None:
    query = "SELECT answer FROM answers WHERE family = ? AND key = ?"
    row = db.execute(query, (family, key)).fetchone()
    return row and str(row[0])


def read_all(db: sqlite3.Connection, family: str) -> Iterator[tuple[str, str]]:
    query = "SELECT key, answer FROM answers WHERE family = ? AND key NOT LIKE 'rows:%'"
    return db.execute(query, (family,))
