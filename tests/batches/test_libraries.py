"""Batches on polars, Arrow and DuckDB."""

import datetime as dt
import json
import sqlite3
from decimal import Decimal
from typing import Any, Literal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
import sqlalchemy

from jupyter_agent import ConfigError, ModelError, load_run
from jupyter_agent._batches.stored import StoredBatchWork
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._values.tables import adapter, as_table
from tests.batches.helpers import answering, asked

ROWS = pa.table(
    {
        "id": [2**62 + 1, None],
        "share": pa.array([0.1, None], pa.float32()),
        "price": [Decimal("1.10"), None],
        "day": [dt.date(2024, 2, 29), None],
        "at": [dt.datetime(2024, 2, 29, 12), None],
        "tags": [["a"], None],
    }
)
PROMPT = "{id} {share} {price} {day} {at} {tags}"


def relation(table):
    return duckdb.connect().from_arrow(table)


def stored(run):
    """The output as another process reads it."""
    RUNS.forget(run.id)
    loaded = load_run(run.id)
    assert isinstance(loaded._work, StoredBatchWork)
    return loaded.output


def test_the_same_rows_in_any_library_are_paid_for_once_and_come_back_in_that_library():
    agent = answering()
    frame = pl.from_arrow(ROWS)
    for data, kind in [
        (ROWS.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get), pd.DataFrame),
        (frame, pl.DataFrame),
        (frame.lazy(), pl.DataFrame),
        (ROWS, pa.Table),
        (ROWS.to_batches()[0], pa.Table),
        (relation(ROWS), pd.DataFrame),
    ]:
        run = agent.batch(data, PROMPT).run()
        given, live = as_table(data), as_table(run.output)
        assert type(run.output) is kind
        assert live.names == [*(given.names * given.lazy), "output", "_status", "_error", "_usd"]
        assert [row[-4:-1] for row in live.rows()] == [
            (f"{2**62 + 1} 0.1 1.10 2024-02-29 2024-02-29 12:00:00 ['A']", "succeeded", None),
            (" ".join(["(MISSING)"] * 6), "succeeded", None),
        ]
        if given.lazy:
            assert [row[:6] for row in live.rows()] == as_table(ROWS).rows()
        again = as_table(stored(run))
        assert (type(again.native), again.types, again.rows()) == (kind, live.types, live.rows())
    assert len(asked(agent)) == 2


class Part(pydantic.BaseModel):
    due: dt.date
    parts: list["Part"] = []


class Invoice(pydantic.BaseModel):
    mood: Literal["good", "bad"]
    stars: Literal[1, 2, None]
    paid: bool | None
    count: int
    serial: int
    ratio: float
    total: Decimal
    sent: dt.datetime
    parts: list[Part]
    extra: dict[str, Any]
    either: int | str


INVOICE = {
    "mood": "good",
    "stars": 2,
    "paid": True,
    "count": 2**62 + 1,
    "serial": 10**30,
    "ratio": 1,
    "total": "12345678901234567890.10",
    "sent": "2024-01-01T01:00:00+01:00",
    "parts": [{"due": "2024-02-29"}],
    "extra": {"é": 1},
    "either": 1,
}


@pytest.mark.parametrize("make", [pl.Series, pa.array])
def test_columns_have_the_types_of_the_fields_whatever_rows_are_missing(make):
    agent = answering(lambda text: ModelError("No.") if text == "fail" else json.dumps(INVOICE))
    with pytest.warns(UserWarning, match="1 row of 2 failed"):
        run = agent.batch(make(["ok", "fail"]), "{}", output=Invoice).run()
    table = as_table(run.output)
    good, failed = table.rows()
    assert good[:11] == (
        *("good", 2, True, 2**62 + 1, 10**30, 1.0, Decimal(INVOICE["total"])),
        dt.datetime(2024, 1, 1, tzinfo=dt.UTC),
        *([{"due": dt.date(2024, 2, 29), "parts": []}], '{"é": 1}', "1"),
    )
    assert failed[:13] == (*[None] * 11, "failed", "No.")
    assert as_table(stored(run)).rows() == [good, failed]
    empty = as_table(agent.batch(make(["ok"])[:0], "{}", output=Invoice).run().output)
    settled = [0, 1, 2, 3, 5, 8, 9, 10, 11, 12, 13]
    assert [empty.types[at] for at in settled] == [table.types[at] for at in settled]


def test_a_pilot_says_which_rows_it_took_and_a_query_may_change_its_order():
    agent = answering()
    frame = pl.DataFrame({"output": [f"w{n}" for n in range(30)]})
    pilot = agent.batch(frame, "{output}").pilot(3)
    assert pilot.output["output"].to_list() == [f"W{n}" for n in pilot.output["_row"]]
    assert pilot.output.attrs["projected_usd"] > 0
    assert stored(pilot).equals(pilot.output)
    arrow = agent.batch(frame.to_arrow(), "{output}").pilot(3).output
    assert arrow["_row"].to_pylist() == pilot.output["_row"].to_list()
    assert float(arrow.schema.metadata[b"projected_usd"]) > 0
    samples = [
        agent.batch(query, "{output}").pilot(3).output.sort("output")
        for query in (frame.lazy(), frame.lazy().reverse())
    ]
    assert samples[0].equals(samples[1])
    assert samples[0]["output_input"].str.to_uppercase().equals(samples[0]["output"])


def test_a_query_runs_only_with_the_job_and_up_to_a_limit(monkeypatch):
    connection = duckdb.connect()
    job = answering().batch(connection.sql("select error('ran') as text"), "{text}")
    assert "a query's rows" in repr(job)
    with pytest.raises(duckdb.Error, match="ran"):
        job.run()
    monkeypatch.setattr(adapter, "MOST_FETCHED", 5)
    with pytest.raises(ConfigError, match="over 5 rows"):
        answering().batch(connection.sql("from range(1000000000000)"), "{range}").run()
    twice = answering().batch(connection.sql("select 1 a, 2 a, 'x' b"), "{b}").run().output
    assert twice.iloc[0, :4].to_dict() == {"a": 1, "a_input": 2, "b": "x", "output": "X"}


def test_a_connection_is_told_what_to_pass():
    for connection, advice in [
        (duckdb.connect(), "con.table"),
        (sqlite3.connect(":memory:"), "read_sql"),
        (sqlalchemy.create_engine("sqlite://"), "read_sql"),
        (ROWS.to_reader(), "an Arrow table"),
    ]:
        with pytest.raises(ConfigError, match=advice):
            answering().batch(connection, "{text}")
