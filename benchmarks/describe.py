"""How long `python().describe()` takes on 100 million rows. It needs 3 GB of memory and of disk.

python -m benchmarks.describe [--rows 100000000]
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from .measuring import in_fresh_process, peak_mb, print_load, print_table

TARGET_MS = 100
KINDS = ("pandas", "polars", "Arrow", "polars, lazy", "DuckDB relation", "DuckDB", "SQLite")
_CHUNK = 1_000_000


def arrow_table(rows: int):
    """Eight columns, of which three are text. Its chunks share their memory, to save some."""
    import numpy as np
    import pyarrow as pa

    chance = np.random.default_rng(0)
    cents = chance.integers(0, 10**6, _CHUNK)
    chunk = pa.table(
        {
            "customer": chance.integers(0, 10**6, _CHUNK, "int32"),
            "amount": pa.array(chance.random(_CHUNK, "float32"), mask=cents < 10**4),
            "quantity": chance.integers(1, 4, _CHUNK, "int8"),
            "at": cents.astype("datetime64[s]").astype("datetime64[us]"),
            "is_gift": cents < 10**5,
            "price": [f"${each / 100:,.2f}" for each in cents],
            "region": chance.choice(["North", "South", "East", "West"], _CHUNK),
            "depot": [f"D-{each % 90}" for each in cents],
        }
    )
    return pa.concat_tables([chunk] * (rows // _CHUNK))


def make(kind: str, rows: int, folder: Path):
    if kind == "Arrow":
        return arrow_table(rows)
    if kind == "pandas":
        import pandas as pd

        return pd.concat([arrow_table(_CHUNK).to_pandas()] * (rows // _CHUNK), ignore_index=True)
    if kind.startswith("polars"):
        import polars as pl

        frame = pl.concat([pl.from_arrow(arrow_table(_CHUNK))] * (rows // _CHUNK), rechunk=False)
        if kind == "polars":
            return frame
        frame.select("quantity", "region").write_parquet(folder / "sales.parquet")
        return pl.scan_parquet(folder / "sales.parquet").filter(pl.col("quantity") > 1)
    if kind == "SQLite":
        import sqlite3

        database = sqlite3.connect(folder / "sales.db")
        database.executescript(
            "CREATE TABLE sales (id INTEGER PRIMARY KEY, quantity INTEGER);"
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows}) "
            "INSERT INTO sales SELECT i, i % 3 FROM n"
        )
        return database
    import duckdb

    database = duckdb.connect(folder / "sales.duckdb", config={"memory_limit": "1GB"})
    database.execute(f"CREATE TABLE sales AS SELECT i id, i % 3 quantity FROM range({rows}) t(i)")
    return database if kind == "DuckDB" else database.sql("FROM sales WHERE quantity > 1")


def measure(kind: str, rows: int) -> dict[str, float]:
    from jupyter_agent.tools import python

    with tempfile.TemporaryDirectory() as folder:
        tool, times = python(namespace={"sales": make(kind, rows, Path(folder))}), []
        for _ in range(6):
            start = time.perf_counter()
            text = tool.describe()
            times.append(1000 * (time.perf_counter() - start))
    assert "quantity" in text, text
    assert kind not in KINDS[:3] or (f"{rows:,} rows" in text and "such as '$" in text), text
    return {"first": times[0], "later": statistics.median(times[1:]), "memory": peak_mb()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--kind", choices=KINDS, help="measure this one, in this process")
    given = parser.parse_args()
    if given.kind:
        print(json.dumps(measure(given.kind, given.rows)))
        return
    got = {k: in_fresh_process(__spec__.name, "--kind", k, "--rows", given.rows) for k in KINDS}
    print_table(
        [f"{given.rows:,} rows", "First time, ms", "Later, ms", "Peak memory, MB"],
        [[kind, *(f"{each:,.0f}" for each in sample.values())] for kind, sample in got.items()],
    )
    print_load()
    if any(each["later"] >= TARGET_MS for each in got.values()):
        sys.exit(f"Missed: under {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
