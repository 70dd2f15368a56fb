"""The facts of long-term memories."""

import sqlite3
import time

from .._core.errors import ConfigError

MOST_FACTS = 5000


def list_facts(db: sqlite3.Connection, memory: str) -> dict[int, str]:
    return dict(db.execute("SELECT id, text FROM facts WHERE memory = ? ORDER BY id", (memory,)))


def add_fact(db: sqlite3.Connection, memory: str, text: str) -> int:
    """A fact that is known already keeps its id, so a notebook that is run again adds nothing."""
    known = db.execute("SELECT id FROM facts WHERE memory = ? AND text = ?", (memory, text))
    if row := known.fetchone():
        return int(row[0])
    (count,) = db.execute("SELECT count(*) FROM facts WHERE memory = ?", (memory,)).fetchone()
    if count >= MOST_FACTS:
        raise ConfigError(f"The memory {memory!r} is full, at {MOST_FACTS:,} facts. Forget some.")
    added = db.execute("INSERT INTO facts VALUES (NULL, ?, ?, ?)", (memory, text, time.time()))
    return added.lastrowid or 0


def change_fact(db: sqlite3.Connection, memory: str, fact_id: int, text: str | None) -> str:
    """Reword a fact, or with None delete it. Returns what it said."""
    where = (memory, fact_id if 0 <= fact_id < 2**63 else -1)
    row = db.execute("SELECT text FROM facts WHERE memory = ? AND id = ?", where).fetchone()
    if row is None:
        raise ConfigError(f"The memory {memory!r} has no fact {fact_id}. List its facts first.")
    if text is None:
        db.execute("DELETE FROM facts WHERE id = ?", (fact_id,))
    else:
        changed = (text, time.time(), fact_id)
        db.execute("UPDATE facts SET text = ?, updated = ? WHERE id = ?", changed)
    return str(row[0])
