"""The rows that metrics are worked out from."""

import sqlite3
from typing import Any, NamedTuple


class Rows(NamedTuple):
    runs: list[Any]
    """id, kind, name, state, started, updated, seconds, usd, usd_up_to. Of last attempts only."""
    attempts: list[Any]
    """workflow, node, agent, status, queued, started, ended, usd, usd_up_to"""
    arrivals: list[Any]
    """workflow, state, arrived, left"""


def read_metrics(db: sqlite3.Connection, since: float) -> Rows:
    runs = db.execute(
        "SELECT id, json_extract(created, '$.kind'), json_extract(created, '$.agent'), state, "
        "  started, updated, seconds, coalesce(json_extract(usage, '$.usd'), 0), "
        "  coalesce(json_extract(usage, '$.usd_up_to'), 0) "
        "FROM runs AS run WHERE started >= ? AND json_extract(setup, '$.part') IS NOT 1 "
        "  AND id NOT IN copies "
        "  AND (parent_id IS NULL OR json_extract(created, '$.kind') = 'workflow') "
        "  AND NOT EXISTS (SELECT 1 FROM runs WHERE resumed_from = run.id) ORDER BY started",
        (since,),
    )
    attempts = db.execute(
        "SELECT workflow, node, agent, status, queued, started, ended, usd, usd_up_to "
        "FROM attempts WHERE ended >= ? ORDER BY queued",
        (since,),
    )
    arrivals = db.execute(
        "SELECT workflow, state, arrived, coalesce(started, ended) FROM arrivals "
        "JOIN watchers ON watchers.id = watcher "
        "WHERE state != 'duplicate' AND (state = 'queued' OR coalesce(started, ended) >= ?)",
        (since,),
    )
    return Rows(runs.fetchall(), attempts.fetchall(), arrivals.fetchall())
