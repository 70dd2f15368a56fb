"""What a workflow's nodes gave, and how their attempts went.

A run stores only what it changes. It has the rest from the runs that it resumes, whose own rows
stay as they were.
"""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from .._core.text import storable

_FORGOTTEN = "forgotten"
"""The status of a row that takes back an earlier run's."""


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


def keep_node(db: sqlite3.Connection, run_id: str, row: NodeRow) -> None:
    _insert(db, "nodes", run_id, row)


def keep_attempt(db: sqlite3.Connection, run_id: str, row: AttemptRow) -> None:
    _insert(db, "attempts", run_id, row)


def _insert(db: sqlite3.Connection, table: str, run_id: str, row: NodeRow | AttemptRow) -> None:
    """Nothing is kept of a run that is not in the store."""
    fields = [storable(each) if isinstance(each, str) else each for each in row]
    marks = ", ".join("?" * len(row))
    query = f"INSERT OR REPLACE INTO {table} SELECT id, {marks} FROM runs WHERE id = ?"
    db.execute(query, (*fields, run_id))


def change_node(db: sqlite3.Connection, run_id: str, name: str, **fields: str) -> None:
    """Gives it another `node`, `recipe` or `value`."""
    if (place := _places(db, run_id).get(name)) is not None:
        row = _row_at(db, place)
        forget_nodes(db, run_id, [name])
        keep_node(db, run_id, row._replace(**fields))


def forget_nodes(db: sqlite3.Connection, run_id: str, nodes: Iterable[str]) -> None:
    for node in nodes:
        keep_node(db, run_id, NodeRow(node, _FORGOTTEN, None, "", None))


def read_nodes(db: sqlite3.Connection, run_id: str) -> list[NodeRow]:
    """As they stood when that run ended, or stand now."""
    return [_row_at(db, place) for place in _places(db, run_id).values()]


def _places(db: sqlite3.Connection, run_id: str) -> dict[str, int]:
    """By node, the row that holds for this run."""
    rows = db.execute(
        "WITH RECURSIVE chain (id, age) AS (SELECT ?, 0 UNION ALL "
        "  SELECT resumed_from, age + 1 FROM runs JOIN chain USING (id)) "
        "SELECT node, status, nodes.rowid FROM chain CROSS JOIN nodes ON run_id = id "
        "ORDER BY age DESC, nodes.rowid",
        (run_id,),
    )
    latest = {node: (status, place) for node, status, place in rows}
    return {node: place for node, (status, place) in latest.items() if status != _FORGOTTEN}


def _row_at(db: sqlite3.Connection, place: int) -> NodeRow:
    query = f"SELECT {', '.join(NodeRow._fields)} FROM nodes WHERE rowid = ?"
    return NodeRow(*db.execute(query, (place,)).fetchone())
