"""The names of batch jobs, and their answers. A key that begins with `rows:` holds a layout."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core.text import storable
from .chats import Trace
from .notebooks import ID_LENGTH


def find(db: sqlite3.Connection, scope: str, name: str) -> str | None:
    """The id of the job's first attempt."""
    query = "SELECT first_id FROM jobs WHERE scope = ? AND name = ?"
    row = db.execute(query, (storable(scope), storable(name))).fetchone()
    return row and str(row[0])


def claim(db: sqlite3.Connection, scope: str, name: str, first_id: str, is_new: bool) -> bool:
    """A new job that finds its name taken is withdrawn."""
    if is_new and find(db, scope, name):
        db.execute("DELETE FROM runs WHERE id = ?", (first_id,))
        return False
    row = (storable(scope), storable(name), first_id)
    db.execute("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)", row)
    return True


def latest_setups(db: sqlite3.Connection, scope: str, prefix: str) -> list[dict[str, Any]]:
    rows = db.execute(
        "SELECT setup FROM jobs JOIN runs ON runs.id = jobs.first_id "
        "WHERE jobs.scope = ? AND instr(name, ?) = 1 ORDER BY jobs.rowid DESC LIMIT 20",
        (storable(scope), prefix),
    )
    return [json.loads(setup) for (setup,) in rows]


def traces(db: sqlite3.Connection, scopes: Sequence[str]) -> list[tuple[str, str, Trace]]:
    """The scope and name of each job, latest first."""
    rows = db.execute(
        "SELECT jobs.scope, name, first_id, prompt, "
        "  (SELECT max(started) FROM runs WHERE family = first_id) "
        "FROM jobs JOIN runs ON runs.id = first_id "
        "WHERE jobs.scope IN (SELECT value FROM json_each(?)) ORDER BY jobs.rowid DESC",
        (json.dumps(scopes),),
    )
    return [
        (scope, name, Trace(first, prompt, last or 0)) for scope, name, first, prompt, last in rows
    ]


def keep(
    db: sqlite3.Connection, first_id: str, key: str, text: str, source: str | None = None
) -> None:
    """With a `source`, other jobs that ask the same of the same source may take the answer."""
    query = "INSERT OR REPLACE INTO answers (first_id, key, answer, source) VALUES (?, ?, ?, ?)"
    db.execute(query, (first_id, key, text, source))


def keep_all(db: sqlite3.Connection, first_id: str, texts: Sequence[tuple[str, str]]) -> None:
    query = "INSERT OR REPLACE INTO answers (first_id, key, answer) VALUES (?, ?, ?)"
    db.executemany(query, [(first_id, *each) for each in texts])


def read_shared(
    db: sqlite3.Connection, keys: Sequence[str], source: str, scope: str
) -> dict[str, str]:
    """Where several jobs have paid for an answer, that of this notebook, and else the latest's."""
    rows = db.execute(
        "SELECT answers.key, answer FROM json_each(?1) AS asked "
        "  CROSS JOIN answers ON answers.key = asked.value JOIN runs ON runs.id = first_id "
        f"WHERE source = ?2 ORDER BY scope IN (?3, substr(?3, 1, {ID_LENGTH})), started",
        (json.dumps(keys), source, storable(scope)),
    )
    return dict(rows.fetchall())


def read_one(db: sqlite3.Connection, first_id: str, key: str) -> str | None:
    query = "SELECT answer FROM answers WHERE first_id = ? AND key = ?"
    row = db.execute(query, (first_id, key)).fetchone()
    return row and str(row[0])


def read_all(db: sqlite3.Connection, first_id: str) -> Iterator[tuple[str, str]]:
    query = "SELECT key, answer FROM answers WHERE first_id = ? AND key NOT LIKE 'rows:%'"
    return db.execute(query, (first_id,))
