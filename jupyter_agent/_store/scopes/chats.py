"""Which runs are the turns of a named chat."""

import json
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from ..._core.text import storable
from ..._core.usage import Usage
from ..codec import decode_usage
from ..runs import Stored, latest_attempt, read_family


class Trace(NamedTuple):
    """What a turn or a job may have left in its notebook."""

    run_id: str
    prompt: str
    started: float
    cell: str | None = None


def read_chat(
    db: sqlite3.Connection, scope: str, name: str
) -> tuple[list[tuple[Stored, str | None, str]], Usage]:
    """The latest attempt at each turn in context, with its cell. And what the others used."""
    rows = db.execute(
        "SELECT run_id, cell, cell_text, kept FROM turns JOIN runs ON runs.id = run_id "
        "WHERE turns.scope = ? AND chat = ? ORDER BY position",
        (storable(scope), storable(name)),
    )
    turns, dropped = [], Usage()
    for first, cell, cell_text, kept in rows.fetchall():
        latest = latest_attempt(db, first)
        if kept:
            turns.append((read_family(db, latest)[latest], cell, cell_text))
        else:
            (usage,) = db.execute("SELECT usage FROM runs WHERE id = ?", (latest,)).fetchone()
            dropped += decode_usage(usage)
    return turns, dropped


def change_turns(
    db: sqlite3.Connection,
    scope: str,
    name: str,
    changes: Sequence[tuple[str, str | None, str, bool]],
    known: Sequence[str],
) -> None:
    """Each change has the turn's first run, its cell's id and text, and whether it is kept.
    Those that are kept go to the end of the chat, in that order.

    `known` has the turns of this kernel. A cell branches from before those of another, too.
    """
    theirs = "scope = ?1 AND chat = ?2 AND kept AND run_id NOT IN (SELECT value FROM json_each(?3))"
    chat = (storable(scope), storable(name), json.dumps(known))
    now = time.time()
    db.executemany(
        f"UPDATE turns SET kept = 0, dropped = ?5 WHERE {theirs} AND cell IS NOT NULL "
        f"AND position >= (SELECT min(position) FROM turns WHERE {theirs} AND cell = ?4)",
        [(*chat, cell, now) for _, cell, _, kept in changes if cell and kept],
    )
    db.executemany(
        "INSERT INTO turns (scope, chat, run_id, cell, cell_text, kept, dropped) "
        "VALUES (?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (run_id) DO UPDATE SET kept = excluded.kept, dropped = excluded.dropped, "
        "position = CASE WHEN excluded.kept THEN (SELECT max(position) + 1 FROM turns) "
        "ELSE position END",
        [(*chat[:2], *change, None if change[-1] else now) for change in changes],
    )


def chat_of(db: sqlite3.Connection, first_id: str) -> tuple[str, str] | None:
    """The scope and name of the chat that a turn is in."""
    row = db.execute("SELECT scope, chat FROM turns WHERE run_id = ?", (first_id,)).fetchone()
    return row and (str(row[0]), str(row[1]))


def traces(db: sqlite3.Connection, scopes: Sequence[str]) -> dict[tuple[str, str], list[Trace]]:
    """The turns in context, by scope and chat. The chat that was used last comes first."""
    rows = db.execute(
        "SELECT turns.scope, chat, run_id, prompt, started, cell "
        "FROM turns JOIN runs ON runs.id = run_id "
        "WHERE kept AND turns.scope IN (SELECT value FROM json_each(?)) ORDER BY position DESC",
        (json.dumps(scopes),),
    )
    found: dict[tuple[str, str], list[Trace]] = {}
    for scope, name, *turn in rows:
        found.setdefault((scope, name), []).append(Trace(*turn))
    return {chat: turns[::-1] for chat, turns in found.items()}


def path_scopes(db: sqlite3.Connection) -> list[str]:
    """The notebooks' paths under which formats 1 and 2 left chats or jobs."""
    query = "SELECT scope FROM turns UNION SELECT scope FROM jobs"
    return [scope for (scope,) in db.execute(query) if scope.endswith(".ipynb")]
