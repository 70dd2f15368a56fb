"""Databases in the description of the variables, and the tool that reads a schema."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import duckdb
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from jupyter_agent._values.databases import duck
from jupyter_agent.testing import call
from jupyter_agent.tools import python
from jupyter_agent.tools._python.description import MAX_CHARACTERS
from tests.support.runs import ended, results, scripted, statuses

TABLES = """
CREATE TABLE orders (id INTEGER, "net price" DOUBLE);
INSERT INTO orders VALUES (1, 4711), (2, 4711), (3, 4711);
CREATE VIEW big AS SELECT id FROM orders WHERE abs(-9223372036854775807 - id) > 0;
"""
DESCRIBED = ["- big (view): id INTEGER", "- orders: id INTEGER, 'net price' DOUBLE"]
INSERT = "INSERT INTO orders VALUES (4, 0)"


def describe(value):
    return python(namespace={"db": value}).describe().split("\n")[1:]


def sqlite(path=":memory:", **options):
    connection = sqlite3.connect(path, **options)
    connection.executescript(TABLES)
    return connection


def asking(namespace, *asked, **options):
    replies = [[call("read_schema", **each) for each in asked], "Done."]
    return scripted(*replies, tools=[python(namespace=namespace, **options)])


def test_sqlite_keeps_its_transaction_its_result_and_its_settings(tmp_path):
    db = sqlite(tmp_path / "a.db")
    db.execute(INSERT)
    db.row_factory, db.text_factory = (lambda cursor, row: {"id": row[0]}), bytes
    pending = db.execute("SELECT id FROM orders")
    pending.fetchone()
    assert describe(db) == [
        "db: sqlite3 Connection, 2 tables (without uncommitted ones)",
        *DESCRIBED,
    ]
    assert db.in_transaction and len(pending.fetchall()) == 3
    assert db.execute("PRAGMA busy_timeout").fetchone() == {"id": 5000}


def test_sqlite_that_cannot_be_read_says_why_and_takes_no_lock(tmp_path):
    db = sqlite(tmp_path / "a.db", timeout=600)
    other = sqlite3.connect(tmp_path / "a.db", timeout=0)
    with ThreadPoolExecutor() as pool:
        assert "only the thread that made it" in pool.submit(describe, db).result()[0]
    db.execute("BEGIN")
    assert describe(db)[1:] == DESCRIBED
    other.execute("BEGIN EXCLUSIVE")
    db.rollback()
    assert "it is locked" in describe(db)[0]
    other.execute("DROP TABLE orders")
    other.commit()
    assert describe(db)[1:] == ["- big (view): its columns cannot be read"]
    db.close()
    assert describe(db) == ["db: sqlite3 Connection, not read, since it is closed"]


def test_duckdb_keeps_its_transaction_and_its_result():
    db = duckdb.connect()
    db.execute(TABLES + f"ATTACH ':memory:' AS more; CREATE TABLE more.t (a DATE); BEGIN; {INSERT}")
    db.execute("FROM range(300000)").fetchone()
    assert describe(db)[1:] == [*DESCRIBED, "- more.main.t: a DATE"]
    assert len(db.fetchall()) == 299_999
    db.rollback()
    db.close()
    assert "it is closed" in describe(db)[0]


def test_duckdb_reads_no_view_or_remote_database_unasked(tmp_path, monkeypatch):
    (file := tmp_path / "a.csv").write_text("a\n1\n")
    db = duckdb.connect()
    db.execute(f"CREATE VIEW v WITH (defer_binding) AS FROM '{file}'")
    assert "may read remote files. The `read_schema` tool" in describe(db)[0]
    assert db.sql("SELECT is_bound FROM duckdb_views() WHERE NOT internal").fetchall() == [(False,)]
    assert "- v (view): a BIGINT" in results(asking({"db": db}, {"variable": "db"}).run("?"))[0]
    monkeypatch.setattr(duck, "_ON_THIS_MACHINE", ())  # any other type needs an extension
    assert "it has a remote database" in describe(db)[0]


@pytest.mark.parametrize(
    ("file", "pool"), [("", None), ("", sa.StaticPool), ("/a.db", None), ("/a.db", sa.StaticPool)]
)
def test_sqlalchemy_on_sqlite_keeps_its_transaction(file, pool, home):
    engine = sa.create_engine(f"sqlite://{file}", poolclass=pool)
    describe(engine)
    assert not (home.parent / "a.db").exists()
    with engine.connect() as connection:
        connection.connection.executescript(TABLES)
        assert describe(connection)[1:] == DESCRIBED and not connection.in_transaction()
        connection.exec_driver_sql(INSERT)
        assert describe(engine)[1:] == DESCRIBED
        assert connection.exec_driver_sql("SELECT count(*) FROM orders").scalar() == 4
    assert "it is closed" in describe(connection)[0]
    engine.dispose()


def test_a_large_database_is_bounded_and_the_tool_finds_the_rest():
    db = sqlite()
    for n in range(300):
        db.execute(f"CREATE TABLE t{n:03} ({', '.join(f'column_{c} TEXT' for c in range(60))})")
    text = "\n".join(describe(db))
    assert len(text) < MAX_CHARACTERS and "302 tables" in text and "t299" not in text
    asked = ({"variable": "db", "table": name} for name in ("t29", "T299"))
    some, one = results(asking({"db": db}, *asked).run("?"))
    assert "10 tables" in some and "t299" in some and "- column_59: TEXT" in one


@pytest.fixture
def remote(tmp_path):
    """An engine whose dialect stands in for a server's, and counts all that reaches it."""
    seen = SimpleNamespace(sql=[], connections=0, before=lambda: None)
    for name in ("main", "crm"):
        sqlite(tmp_path / f"{name}.db").close()

    class Dialect(SQLiteDialect_pysqlite):
        name = driver = "far"
        supports_statement_cache = False

        def create_connect_args(self, url):
            return [], {}

        def connect(self):
            seen.connections += 1
            seen.before()
            connection = sqlite3.connect(tmp_path / "main.db", check_same_thread=False)
            connection.execute("ATTACH ? AS crm", [str(tmp_path / "crm.db")])
            connection.set_trace_callback(seen.sql.append)
            return connection

    sa.dialects.registry.impls["far"] = lambda: Dialect
    seen.engine = sa.create_engine("far://ana:hun%2Fter2@db.example/sales?token=abc123xyz")
    yield seen
    seen.engine.dispose()
    del sa.dialects.registry.impls["far"]


def test_a_remote_one_is_not_touched_until_the_model_asks_and_needs_no_approval(remote):
    agent = scripted("Hello.", tools=[python(namespace={"db": remote.engine})])
    agent.run("Hello")
    (request,) = agent.model.requests
    assert remote.connections == 0 and [t.name for t in request.tools] == ["python", "read_schema"]
    assert "db: sqlalchemy Engine for far, not read" in request.messages[0].text

    odd = 'orders"; DROP TABLE orders; --'
    asked = [{"variable": "db", "table": name} for name in ("", "crm", "crm.orders", odd)]
    with remote.engine.connect() as connection:
        run = asking({"db": connection}, *asked).run("?")
        assert not connection.in_transaction()
    everything, schema, table, refused = results(run)
    assert everything.split("\n")[1:3] == DESCRIBED and "Other schemas: crm" in everything
    assert "- crm.orders: id" in schema and "- 'net price': DOUBLE" in table
    assert refused.startswith("No table's name holds")
    assert remote.sql and not any("DROP" in each or "FROM orders" in each for each in remote.sql)


def test_an_error_shows_no_password(remote):
    def refuse():
        raise sqlite3.OperationalError("hun/ter2 (hun%2Fter2) or abc123xyz is wrong for ana")

    remote.before = refuse
    run = asking({"db": remote.engine}, {"variable": "db"}).run("?")
    assert "is wrong for ana" in results(run)[0]
    everything = "".join(str(getattr(i, part, "")) for i in run.items for part in i.__slots__)
    assert "ter2" not in everything and "abc123" not in everything


def test_stop_does_not_wait_for_a_server_that_is_silent(remote):
    reached, release = threading.Event(), threading.Event()
    remote.before = lambda: (reached.set(), release.wait())
    run = asking({"db": remote.engine}, {"variable": "db"}).start("?")
    assert reached.wait(60)
    run.cancel()
    assert (ended(run).state, statuses(run)) == ("cancelled", ["cancelled"])
    release.set()


def test_the_tool_keeps_to_the_variables_that_may_be_told_and_gives_way_to_the_users_own():
    def read_schema():
        return "mine"

    variables = {"db": sqlite(), "private": sqlite(), "_hidden": sqlite()}
    run = asking(variables, {"variable": "private"}, variables=["db"]).run("?")
    assert results(run)[0].endswith("There are these: db.")
    tools = [python(namespace=variables), read_schema]
    assert results(scripted(call("read_schema"), "Done.", tools=tools).run("?")) == ["mine"]
    assert python(namespace={"_hidden": sqlite(), "n": 1}).brings() == []


def test_no_value_is_told_as_part_of_a_type():
    con = duckdb.connect()
    con.execute("CREATE TABLE t (who ENUM('Ann', 'O''Ann)')[], n INTEGER)")
    who = pl.Enum(["Ann", "O'Ann)"])
    namespace = {
        "con": con,
        "relation": con.table("t"),
        "frame": pl.DataFrame(schema={"who": who, "all": pl.List(who)}),
        "sparse": pd.Series(pd.arrays.SparseArray(["Ann"], fill_value="Ann")),
    }
    text = python(namespace=namespace, values=False).describe()
    assert "Ann" not in text
    assert all(each in text for each in ("who ENUM[], n INTEGER", "List(Enum)", "Sparse[object]"))
