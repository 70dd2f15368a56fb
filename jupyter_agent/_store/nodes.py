"""What a workflow's nodes gave, and how their attempts went."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from .._core.text import storable


class NodeRow(NamedTuple):
    node: str
    status: str
    error: str | None
    lost: str
    value: str | None
    recipe: str = ""


class AttemptRow(NamedTuple):
    workflow: str
    node: str
    agent: str
    status: str
    queued: float
    started: float | None
    ended: float
    usd: float
    usd_up_to: float


def keep_node(db: sqlite3.Connection, first_id: str, row: NodeRow) -> None:
    _insert(db, "nodes", first_id, row)


def keep_attempt(db: sqlite3.Connection, run_id: str, row: AttemptRow) -> None:
    _insert(db, "attempts", run_id, row)


def _insert(db: sqlite3.Connection, table: str, run_id: str, row: NodeRow | AttemptRow) -> None:
    """Nothing is kept of a run that is not in the store."""
    fields = [storable(each) if isinstance(each, str) else each for each in row]
    marks = ", ".join("?" * len(row))
    query = f"INSERT OR REPLACE INTO {table} SELECT id, {marks} FROM runs WHERE id = ?"
    db.execute(query, (*fields, run_id))


def rename_node(db: sqlite3.Connection, first_id: str, old: str, new: str) -> None:
    query = "UPDATE OR REPLACE nodes SET node = ? WHERE run_id = ? AND node = ?"
    db.execute(query, (new, first_id, old))


def keep_recipe(db: sqlite3.Connection, first_id: str, node: str, recipe: str) -> None:
    query = "UPDATE nodes SET recipe = ? WHERE run_id = ? AND node = ?"
    db.execute(query, (recipe, first_id, node))


def forget_nodes(db: sqlite3.Connection, first_id: str, nodes: Iterable[str]) -> None:
    rows = [(first_id, node) for node in nodes]
    db.executemany("DELETE FROM nodes WHERE run_id = ? AND node = ?", rows)


def read_nodes(db: sqlite3.Connection, first_id: str) -> list[NodeRow]:
    query = f"SELECT {', '.join(NodeRow._fields)} FROM nodes WHERE run_id = ? ORDER BY rowid"
    return [NodeRow(*row) for row in db.execute(query, (first_id,))]


def read_chain(db: sqlite3.Connection, run_id: str) -> list[NodeRow]:
    """By the id of any attempt of a top-level run."""
    row = db.execute("SELECT family FROM runs WHERE id = ?", (run_id,)).fetchone()
    return read_nodes(db, row[0]) if row else []
