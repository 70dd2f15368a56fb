"""Undo of polars, Arrow and databases."""

import sqlite3

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy

from jupyter_agent import AgentError
from jupyter_agent.tools._python.undo import watch
from tests.tools.undoing import changes, do


def frame():
    return pl.DataFrame({"a": [3, 1, None], "b": [0.0, np.nan, 1], "c": ["x", "y", None]})


EDITS = {
    "df[0, 'a'] = 9": "edited a",
    "df[0, 'b'] = -0.0": "edited b",
    "df[2, 'c'] = ''": "edited c",
    "df.insert_column(0, pl.Series('n', [[1], [], None]))": "3 → 4 columns; added n",
    "df.extend(df.head(1))": "3 → 4 rows",
    "df.vstack(df.clone(), in_place=True)": "3 → 6 rows",
    "df.drop_in_place('b')": "3 → 2 columns; removed b",
    "df.columns = ['a', 'b', 'z']": "renamed c to z",
    "df.replace_column(0, df['a'].cast(pl.UInt64))": "edited a",
    "df[0, 'a'] = 9; df = df.drop_nulls()": "3 → 2 rows",
    "s.scatter(0, 7)": "values edited",
    "s[2] = 0": "values edited",
    "s.sort(in_place=True)": "values edited",
    "s.append(pl.Series([1]))": "3 → 4 rows",
    "t = t.append_column('n', pa.array([1, 2, 3]))": "3 → 4 columns; added n",
    "lazy = lazy.map_batches(lambda _: 1 / 0)": "replaced: LazyFrame",
}


@pytest.mark.parametrize(("code", "detail"), EDITS.items())
def test_an_edit_is_listed_and_restored_in_place(code, detail):
    df, s, t, lazy = frame(), frame()["a"], frame().to_arrow(), frame().lazy()
    given = {"pl": pl, "pa": pa, "df": df, "s": s, "t": t, "lazy": lazy}
    run = do(namespace := dict(given), code)
    ((name, change),) = changes(run).items()
    assert change == ("changed", detail, True)
    report = run.undo()
    assert (report.restored, report.not_restored, report.unchecked) == ((name,), {}, ())
    assert namespace[name] is given[name]
    assert repr((df.schema, df.rows(), s.to_list())) == repr(
        (frame().schema, frame().rows(), [3, 1, None])
    )


def test_reading_changes_nothing_and_a_later_edit_is_not_overwritten():
    things = pl.Series([[1], object()], dtype=pl.Object)
    namespace = {"held": {"df": pl.concat([frame(), frame()], rechunk=False)}, "things": things}
    run = do(namespace, "held['df'].shrink_to_fit(in_place=True).describe(); len(things)")
    assert (changes(run), run.undo().unchecked) == ({}, ())
    run = do(namespace, "things[0].append(2)", "held['df'][0, 'a'] = 9", "held['df'][1, 'c'] = ''")
    assert changes(run)["held"][1] == "a table inside it: edited c"
    namespace["held"]["df"][5, "a"] = 0
    with pytest.raises(AgentError, match="held"):
        run.undo()
    assert run.undo(force=True).restored == ("held", "things") and things[0] == [1]
    assert namespace["held"]["df"].equals(pl.concat([frame(), frame()]))


def test_what_was_not_compared_or_stays_edited_is_not_called_restored(monkeypatch):
    def undo(code):
        array = np.arange(1000)
        return do({"array": array, "s": pl.Series(array)}, code).undo()

    assert undo("array[0] = 9; len(s)").restored == ("array", "s")
    monkeypatch.setattr(watch, "COPY_BYTES", 100)
    assert undo("array[0] = 9; s[1] = 9").not_restored.keys() == {"array", "s"}
    monkeypatch.setattr(watch, "CHECK_BYTES", 100)
    for code in "s[1] = 9", "s[1] = 9; s.append(s.head(1))":
        assert (undo(code).restored, undo(code).unchecked) == ((), ("s",))


@pytest.mark.parametrize(
    ("connect", "read", "write"),
    [
        (duckdb.connect, "con.sql('from t').fetchall()", "con.sql('UPDATE t SET a = 1')"),
        (duckdb.connect, "con.table('t').fetchall()", "con.sql('select 1').insert_into('t')"),
        (
            lambda: sqlite3.connect(":memory:", check_same_thread=False),
            "con.execute('select * from t')",
            "con.execute('drop table t')",
        ),
        (
            lambda: sqlalchemy.create_engine("sqlite://").connect(),
            "con.exec_driver_sql('select * from t').all()",
            "con.exec_driver_sql(f'insert into {\"t\"} values (1)')",
        ),
    ],
)
def test_a_write_through_a_connection_is_named(connect, read, write):
    con = connect()
    getattr(con, "exec_driver_sql", con.execute)("create table t (a int)")
    run = do({"con": con}, read)
    assert (changes(run), run.undo().unchecked) == ({}, ("con",))
    run = do({"con": con}, f"{write}; con = None")
    report = run.undo()
    assert (report.restored, report.not_restored) == ((), {"con": "may have been written to"})
    con.close()


def test_a_relation_is_not_run_and_duckdbs_own_database_is_named():
    namespace = {"duckdb": duckdb, "rel": duckdb.connect().sql("select error('ran') as a")}
    run = do(namespace, "few = rel.limit(1)", "duckdb.sql('create temp table t as select 1')")
    duckdb.sql("drop table t")
    assert changes(run) == {"few": ("created", "DuckDBPyRelation", True)}
    assert run.undo().unchecked == ("rel", "SQL")
