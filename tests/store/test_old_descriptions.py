"""Replies that releases stored for data which is now described in other words.

Each release's own code ran `ask` on `DATA` and the two prompts to make its store.
"""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from jupyter_agent import Agent
from jupyter_agent._runs.host import Host
from jupyter_agent.testing import ScriptedModel
from jupyter_agent.tools import python
from tests.support.runs import restart

DATA = """
import sqlite3, duckdb, pandas as pd, polars as pl
df = pd.DataFrame({"who": [f"p{n}" for n in range(20)], "kind": ["a", "b"] * 10}, dtype=object)
df["n"], df["day"] = range(20), pd.date_range("2024-01-01", periods=20, unit="us")
big = pd.DataFrame({"v": [1.5, None] * 30_000})
wide = pd.DataFrame({f"c{n}": [n] for n in range(42)})
other, column, rate = pl.DataFrame({"a": [1], "b": ["x"]}), df.n, 3
query, relation = other.lazy(), duckdb.sql("SELECT 1")
con = sqlite3.connect(":memory:")
con.execute("CREATE TABLE t (a INTEGER)")
"""
PROMPTS = ("What is there?", "Sum it.")


def ask(setup, prompt, *replies):
    variables = {"__name__": "__main__"}
    exec(setup, variables)
    tools = [python(namespace=variables)]
    return Agent(ScriptedModel(replies), tools=tools, replay=True, approve="auto").run(prompt)


@pytest.fixture
def stored_by(home, monkeypatch):
    def open_store(release):
        home.mkdir()
        saved = Path(__file__).parent / "formats" / "data" / f"{release}.sql"
        with contextlib.closing(sqlite3.connect(home / "history.db", isolation_level=None)) as db:
            db.executescript(saved.read_text("utf-8"))

    monkeypatch.setattr(Host, "scope", lambda self: "notebook.ipynb")
    restart()
    return open_store


@pytest.mark.parametrize("release", [2, 3])
def test_they_replay_though_a_schema_tool_is_now_offered(stored_by, release):
    stored_by(release)
    runs = [ask(DATA, prompt) for prompt in PROMPTS]
    assert [(run.text, run.usage.requests) for run in runs] == [("Tables.", 0), ("190.", 0)]


@pytest.mark.parametrize(
    "edit",
    [
        "rate = 30",
        "extra = 1",
        "del rate",
        "df.loc[0, 'kind'] = 'c'",
        "df.loc[0, 'who'] = None",
        "big = big.rename(columns={'v': 'w'})",
        "wide = wide.rename(columns={'c41': 'x'})",
        "other = other.rename({'b': 'c'})",
    ],
)
def test_they_do_not_once_what_was_described_has_changed(stored_by, edit):
    stored_by(2)
    assert ask(DATA + edit, PROMPTS[0], "Anew.").text == "Anew."
