"""What a tool changes itself outdates no answer, but a person's edit to the same thing may."""

import sqlite3

import pytest

from jupyter_agent import ConfigError
from jupyter_agent._batches.grounds import basis
from jupyter_agent._runs.registry import RUNS
from tests.batches.cells import ask, cell


@pytest.mark.parametrize(
    ("source", "edit"),
    [
        ("d = {}\ndef rate(): return d.setdefault('eu', 1)", "d['eu'] = 2"),
        ("d = {'eu': 1}\ndef rate(k='us'):\n  d[k] = 0\n  return d['eu']", "d['eu'] = 2"),
        ("n = None\ndef rate():\n  global n\n  n = n or 1\n  return n", "n = 2"),
        (
            "class R:\n  def rate(self):\n    if not hasattr(self, 'n'): self.n = 1\n"
            "    return self.n\nr = R(); rate = r.rate",
            "r.n = 2",
        ),
        (
            "from pathlib import Path\nP = Path('n.txt'); P.write_text('1')\n"
            "def rate():\n  P.write_text(n := P.read_text())\n  return n",
            "P.write_text('2')",
        ),
    ],
    ids=range(5),
)
def test_a_persons_edit_to_what_a_tool_writes_and_reads_is_in_doubt(source, edit):
    space = cell(source)
    assert [ask(space["rate"]), ask(space["rate"])] == [("1", ["call", "plain"]), ("1", [])]
    RUNS.start_afresh()
    assert ask(cell(source)["rate"]) == ("1", [])
    exec(edit, space)
    with pytest.raises(ConfigError, match="may have outdated"):
        ask(space["rate"])
    assert ask(space["rate"], on_change="redo") == ("2", ["call"])


def test_a_cache_that_two_jobs_fill_is_no_change_and_nor_is_an_emptied_log():
    source = "d, log = {}, []\ndef rate(k):\n  log.append(k)\n  return d.setdefault(k, 1)"

    def paid(rate):
        return [ask(rate, arguments={"k": k}, rows=[f"call {k}"], name=k)[1] for k in "ab"]

    space = cell(source)
    assert paid(space["rate"]) == [["call a"], ["call b"]]
    space["log"][:] = ["mine"]
    assert paid(space["rate"]) == [[], []]
    basis._in_this_process.clear()
    assert paid(cell(source)["rate"]) == [[], []]


BUSY = """
import functools, itertools, logging, random, sqlite3, threading
calls, log, cache, hidden = 0, [], {}, []
API_KEY, dice, ids = str(random.random()), random.Random(), itertools.count()
db, lock, logger = sqlite3.connect(":memory:"), threading.Lock(), logging.getLogger("rates")
class Meter:
    def tick(self): self.n = getattr(self, "n", 0) + 1
meter = Meter()
def note(into): into.append(1)
def rate():
    global calls
    calls += 1
    log.append(calls); note(hidden); meter.tick(); dice.random(); logger.debug(API_KEY)
    with lock, open("log.txt", "a") as file:
        cache[next(ids)] = file.write(str(db))
    return "same"
"""


def test_what_a_tool_changes_itself_is_no_change():
    rate = cell(BUSY)["rate"]
    assert ask(rate)[1] == ["call", "plain"]
    assert ask(rate, rows=["call", "call 2"])[1] == ["call 2"]
    assert ask(rate, rows=["call", "call 2"])[1] == []
    RUNS.start_afresh()
    assert ask(cell(BUSY)["rate"], rows=["call", "call 2", "plain"]) == ("same", [])


def test_an_edit_to_what_a_tool_also_writes_never_brings_older_answers_back():
    db = sqlite3.connect("rates.db", isolation_level=None)
    db.executescript("create table t as select 1 a; create table log (a)")

    def rate():
        db.execute("insert into log values (1)")
        return db.execute("select a from t").fetchall()[0][0]

    assert [ask(rate), ask(rate)] == [("1", ["call", "plain"]), ("1", [])]
    db.execute("update t set a = 2")
    rows = ["call 2"]
    assert ask(rate, rows=[*rows, "plain"]) == ("2", rows)
    with pytest.raises(ConfigError, match=r"`rates\.db` may have outdated"):
        ask(rate)
    db.close()
