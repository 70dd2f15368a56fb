"""The names of batch jobs, and their answers. Keys that begin with `rows:` hold what rows share."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core.text import storable
from .chats import Trace
from .notebooks import ID_LENGTH

_ANSWERS_IT = "answers.key >= asked.value AND answers.key < asked.value || '/'"
"""A question's further answers have its key, a dot and a number."""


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


def attempts(
    db: sqlite3.Connection, scope: str, name: str, prefix: str
) -> list[tuple[str, dict[str, Any]]]:
    """The job's name and the setup of each attempt at the jobs so named, latest first."""
    rows = db.execute(
        "SELECT name, runs.setup FROM jobs JOIN runs AS first ON first.id = first_id "
        "  JOIN runs ON runs.family = first.family "
        "WHERE jobs.scope = ? AND (name = ? OR instr(name, ?) = 1) "
        "  AND json_extract(runs.setup, '$.first') = first_id ORDER BY runs.rowid DESC",
        (storable(scope), storable(name), prefix),
    )
    return [(job, json.loads(setup)) for job, setup in rows]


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
        "SELECT asked.value, answer FROM json_each(?1) AS asked "
        f"  CROSS JOIN answers ON {_ANSWERS_IT} JOIN runs ON runs.id = first_id "
        f"WHERE source = ?2 ORDER BY scope IN (?3, substr(?3, 1, {ID_LENGTH})), started",
        (json.dumps(keys), source, storable(scope)),
    )
    return dict(rows.fetchall())


def read_some(db: sqlite3.Connection, first_id: str, keys: Sequence[str]) -> dict[str, str]:
    rows = db.execute(
        "SELECT answers.key, answer FROM json_each(?) AS asked "
        f"CROSS JOIN answers ON first_id = ? AND {_ANSWERS_IT}",
        (json.dumps(keys), first_id),
    )
    return dict(rows.fetchall())


def read_one(db: sqlite3.Connection, first_id: str, key: str) -> str | None:
    query = "SELECT answer FROM answers WHERE first_id = ? AND key = ?"
    row = db.execute(query, (first_id, key)).fetchone()
    return row and str(row[0])


def read_all(db: sqlite3.Connection, first_id: str) -> Iterator[tuple[str, str]]:
    query = "SELECT key, answer FROM answers WHERE first_id = ? AND key NOT LIKE 'rows:%'"
    return db.execute(query, (first_id,))
