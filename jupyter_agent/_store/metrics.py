"""The rows that metrics are worked out from."""

import sqlite3
from typing import Any, NamedTuple

from .arrivals import PRESENT_STATE


class Rows(NamedTuple):
    runs: list[Any]
    """family, kind, name, state, started, updated, seconds, usd, usd_up_to. Of last attempts."""
    attempts: list[Any]
    """workflow, node, agent, status, queued, started, ended, usd, usd_up_to"""
    arrivals: list[Any]
    """workflow, state, family, arrived, left, replaced, whether it had a run"""


def read_metrics(db: sqlite3.Connection, since: float) -> Rows:
    runs = db.execute(
        "SELECT family, json_extract(created, '$.kind'), json_extract(created, '$.agent'), state, "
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
        f"SELECT coalesce(name, workflow), {PRESENT_STATE}, family, arrived, "
        "  coalesce(arrivals.started, ended), replaced, run_id IS NOT NULL "
        "FROM arrivals JOIN watchers ON watchers.id = watcher LEFT JOIN runs ON runs.id = run_id "
        "WHERE arrivals.state IN ('queued', 'running') OR ended >= ?",
        (since,),
    )
    return Rows(runs.fetchall(), attempts.fetchall(), arrivals.fetchall())
