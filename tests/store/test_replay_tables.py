"""Replay with the tables of polars and Arrow, with queries and with databases."""

import datetime as dt

import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent._core.tool import Use
from jupyter_agent._runtime.model import digests
from jupyter_agent._values.tables import query_plans
from jupyter_agent.testing import call
from jupyter_agent.tools._python.fingerprints import fingerprint, of_variable
from tests.store.test_replay_likeness import ask

pytestmark = pytest.mark.usefixtures("home")

DATA = """
import duckdb, sqlite3, polars as pl
df = pl.DataFrame({"v": [1, 2]}); lazy = df.lazy()
con = sqlite3.connect(":memory:"); con.executescript("create table t (v); insert into t values (1)")
"""
SUM = "con.execute('select sum(v) from t').fetchone()"


@pytest.fixture(autouse=True)
def whatever_other_tests_left_in_memory(monkeypatch):
    monkeypatch.setattr(query_plans, "_MOST_BYTES", 2**40)


@pytest.mark.parametrize(
    ("code", "edit", "why"),
    [
        ("top = df.max(); None", "df[0, 'v'] = 0", "`df` has changed"),
        ("top = duckdb.sql('from df'); None", "df[0, 'v'] = 0", "`df` has changed"),
        ("lazy.sum().collect().item()", "lazy = lazy.reverse()", None),
        ("lazy.sum().collect().item()", "lazy = lazy.head(1)", "`python` gave another result"),
        ("q = lazy.head(); None", "lazy = df.cast(float).lazy()", "`lazy` has changed"),
        (SUM, "con.execute('create table made_last_time (a)')", None),
        (SUM, "con.execute('update t set v = 2')", "`python` gave another result"),
        (SUM, "con.execute('alter table t add w')", "`con.t` has changed"),
        (None, "con.execute('update t set v = 2')", None),
        (None, "con.execute('drop table t')", "`con` has changed"),
    ],
)
def test_a_turn_is_replayed_while_all_that_the_model_saw_is_the_same(code, edit, why):
    ask(DATA, *([call("python", code=code)] if code else []), "Done.")
    run = ask(DATA + edit, "Anew.")
    assert run.text == ("Anew." if why else "Done.")
    assert run._record.notes == ([f"The model was asked, since {why}."] if why else [])


def test_a_turn_is_replayed_though_a_querys_columns_can_be_read_only_now(monkeypatch):
    data = DATA + "lazy = lazy.head(1)"
    with monkeypatch.context() as patch:
        patch.setattr(query_plans, "_MOST_BYTES", -1)
        ask(data, call("python", code="q = lazy.head(); None"), "Done.")
    assert ask(data, "Anew.").text == "Done."


def test_content_counts_and_chunks_do_not():
    columns = [[0, 1], [None, 1], [0.0, 1.0], ["a", None], ["a", ""], [[1], []], [[], [1]]]
    columns += [[dt.date(2024, 1, day), None] for day in (1, 2)]
    for make, join in (pl.DataFrame, pl.concat), (pa.table, pa.concat_tables):
        tables = [make({"a": each}) for each in columns]
        found = [of_variable("x", {"inside": each}) for each in tables]
        assert len(set(found)) == len(tables)
        assert found == [of_variable("x", {"inside": join([t[:1], t[1:]])}) for t in tables]


def of(code):
    exec(DATA, namespace := {})
    use = Use(calls=[{"code": code}])
    return fingerprint(namespace, None, use)


@pytest.mark.parametrize(
    "code",
    [
        "[duckdb.sql('from df') for _ in 'ab']",
        "def top(): return duckdb.sql('from df')",
        "for query in ['from df', 'select 1']: duckdb.sql(query)",
        "class Report:\n    rows: int = len(df)",
        "class Report:\n    rows: df.schema['v']",
        "try: duckdb.sql('')\nexcept OSError: top = df\ndf = None",
        "top: int = len(df)",
    ],
)
def test_every_python_finds_the_same_variables_in_code(code):
    assert of(code).keys() - {"duckdb"} == {"df"}


def test_the_digests_that_releases_recorded_still_match():
    released = {"df": "d98f8585026a9224", "lazy": "b084eaf231d2bb27", "con": "9cbd3e9849864902"}
    now = of("df, lazy, con")
    assert all(digests.is_alike(then, now[name]) for name, then in released.items())
