import datetime as dt
import subprocess
import sys
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent import ConfigError
from jupyter_agent._values.tables import as_table

DATA = {
    "id": [2**62 + 1, None, 3],
    "price": [Decimal("1.10"), Decimal("2.25"), None],
    "day": [dt.date(2024, 2, 29), None, dt.date(1999, 1, 1)],
    "text": ["a", "", None],
}
ROWS = list(zip(*DATA.values(), strict=True))
EAGER = {
    "pandas": lambda: pd.DataFrame(DATA, dtype=object).astype({"id": "Int64"}),
    "polars": lambda: pl.DataFrame(DATA),
    "arrow": lambda: pa.concat_tables([pa.table(DATA)[:1], pa.table(DATA)[1:]]),
    "batch": lambda: pa.record_batch(DATA),
    "views": lambda: pl.DataFrame(DATA).to_arrow(compat_level=pl.CompatLevel.newest()),
}


@pytest.mark.parametrize("make", EAGER.values(), ids=EAGER)
def test_every_library_gives_the_same_exact_rows(make):
    table = as_table(make())
    assert (table.length, table.names, table.rows()) == (3, list(DATA), ROWS)
    assert table.page(1, 9).rows() == ROWS[1:]
    assert table.page(7, 9).rows() == table.take([]).rows() == []
    assert table.take([2, 0, 1]).rows() == [ROWS[2], ROWS[0], ROWS[1]]
    assert table.select([3, 0]).rows() == [(row[3], row[0]) for row in ROWS]
    assert table.frame["0"].null_count() == 1


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array, lambda v: pa.chunked_array([v])])
def test_a_series_is_one_column_and_its_sample_is_the_same_in_every_library(make):
    table = as_table(make(list(range(1000))))
    sample = table.sample(4)
    assert sample.is_series and sample.names == table.names == [None]
    assert sample.column(0) == [211, 439, 605, 814]


def test_labels_may_repeat_and_a_subclass_runs_no_code():
    class Sly(pd.DataFrame):
        shape = iloc = dtypes = property(lambda self: 1 / 0)

    for value in Sly([[1, 2, 3]], columns=[0, 0, ("a", 1)]), pa.table([[1], [2], [3]], ["a"] * 3):
        table = as_table(value)
        assert table.rows() == table.frame.rows() == [(1, 2, 3)]
        assert table.types == ["int64"] * 3


def test_nanoseconds_are_kept():
    times = pl.Series([1, None], dtype=pl.Datetime("ns", "UTC"))
    assert as_table(times).column(0) == [pd.Timestamp(1, tz="UTC"), None]
    assert as_table(pl.Series([1], dtype=pl.Duration("ns"))).column(0) == [pd.Timedelta(1)]


def test_only_fetch_runs_a_query():
    ran = []
    frame = pl.LazyFrame(DATA).map_batches(lambda each: ran.append(1) or each)
    connection = duckdb.connect()
    for value in frame, connection.from_arrow(pa.table(DATA)):
        table = as_table(value)
        assert (table.lazy, table.length, table.names, len(table.types)) == (True, None, [*DATA], 4)
        assert value is not frame or not ran
        with pytest.raises(TypeError, match="fetched"):
            table.rows()
        assert table.fetch(2).rows() == ROWS[:2]
        assert table.fetch(None).rows() == ROWS
        assert table.fetch(2).page(0, 1).types == table.types
    assert as_table(connection.sql("select error('ran') as a")).names == ["a"]
    assert as_table(connection) is None


def test_polars_needs_no_other_library():
    code = """
import sys, polars
from jupyter_agent._values.tables import as_table
table = as_table(polars.LazyFrame({"a": range(9)})).fetch(5).sample(2)
assert len(table.rows()) == len(table.frame) == 2
from jupyter_agent import Agent
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
df = polars.DataFrame({"a": [n / 7 for n in range(5000)]})
model = ScriptedModel([call("python", code="print(df); df"), "Done.", "Row."])
run = Agent(model, tools=[python(namespace={"df": df})], approve="auto").run(["See", df.head(30)])
assert "9 1.2857142857142858 ... ... 4990 712.8571428571429" in " ".join(run.items[-2].text.split())
assert Agent(model).batch(df.head(1), "{a}").run().output["output"].to_list() == ["Row."]
assert not {"pyarrow", "pandas", "duckdb"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


FAR = [1_700_000_000_000_000, 1_700_000_000_000_000_000, 0, None]


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.Series(FAR).cast(pl.Datetime("ms")),
        lambda: pa.array(FAR, pa.timestamp("ms")),
        lambda: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(FAR, pa.timestamp("ms")))),
    ],
)
def test_a_date_beyond_pythons_is_text(make):
    table = as_table(make())
    for _ in range(2):  # the table itself stays as it was
        first, second, *rest = table.column(0)
        assert (first, second[:9]) == ("55840-11-08T22:13:20.000", "53872825-")
        assert rest == [dt.datetime(1970, 1, 1), None]


def test_a_panic_is_an_error_that_names_the_column():
    lists = pl.DataFrame({"when": [FAR]}).cast(pl.List(pl.Datetime("ms")))
    with pytest.raises(ConfigError, match="'when' cannot be read"):
        as_table(lists.select(pl.col("when").list.slice(1))).rows()


def test_duckdbs_times_keep_their_meaning():
    exact = {
        "interval 1 year": "1 year",
        "interval 2 day": dt.timedelta(2),
        "'infinity'::date": "infinity",
        "date '2024-02-29'": dt.date(2024, 2, 29),
        "null::date": None,
        "'2024-01-01 00:00:00.123456789'::timestamp_ns": pd.Timestamp(1704067200123456789),
    }
    query = as_table(duckdb.sql(f"select {', '.join(f'{each} as a' for each in exact)}"))
    assert query.fetch(None).rows() == query.fetch(5).rows() == [tuple(exact.values())]
    assert query.fetch(0).names == ["a"] * 6
