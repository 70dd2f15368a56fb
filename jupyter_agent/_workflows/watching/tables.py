"""A watcher's files as a DataFrame."""

import sqlite3
from collections.abc import Collection
from typing import Any

import pandas as pd

from ..._store import arrivals
from ..._store.nodes import NodeRow, read_nodes
from ..._store.runs import latest_attempt
from ..._store.store import SqliteStore
from ..engine.results import from_rows


def file_table(
    store: SqliteStore, watcher: int, waiting: Collection[str], *, with_replaced: bool
) -> pd.DataFrame:
    """`waiting` are the runs that wait for a person."""

    def read(db: sqlite3.Connection) -> tuple[list[arrivals.Arrival], dict[Any, list[NodeRow]]]:
        found = [
            each
            for each in arrivals.read_arrivals(db, watcher)
            if not each.replaced or (with_replaced and each.run_id)
        ]
        ids = {each.run_id for each in found if each.run_id}
        return found, {id: read_nodes(db, latest_attempt(db, id)) for id in ids}

    found, stored = store.read(read)
    outputs = {
        run_id: {node: result.output for node, result in from_rows(rows).items()}
        for run_id, rows in stored.items()
    }
    rows = [
        {
            "file": each.path,
            "state": "waiting" if each.run_id in waiting else each.state,
            "output": outputs.get(each.run_id) or None,
            "error": each.error,
            "arrived": each.arrived,
            "seconds": each.seconds,
            "usd": each.usage.usd if each.usage else 0.0,
            "usd_up_to": each.usage.usd_up_to if each.usage else 0.0,
            "run": each.run_id,
            "moved_to": each.moved_to,
            "in_folder": not (each.gone or each.replaced),
            "replaced": each.replaced,
        }
        for each in sorted(found, key=lambda each: each.arrived)
    ]
    numbers = ["seconds", "usd", *["usd_up_to"] * any(row["usd_up_to"] for row in rows)]
    flags = ["in_folder", *["replaced"] * with_replaced]
    names = ["file", "state", "output", "error", "arrived", *numbers, "run", "moved_to", *flags]
    # As objects, since Arrow's strings refuse a file name that is not valid UTF-8.
    table = pd.DataFrame(rows, columns=names, dtype=object)
    table = table.astype(dict.fromkeys(numbers, float) | dict.fromkeys(flags, bool))
    arrived = pd.to_datetime(table["arrived"].astype(float), unit="s", utc=True)
    return table.assign(arrived=arrived.dt.floor("ms"))
