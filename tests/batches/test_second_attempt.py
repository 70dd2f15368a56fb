"""What a job keeps and what it asks again when things around it have changed."""

import contextlib
import itertools
import re
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from jupyter_agent import Agent, ConfigError, ModelError, Price, Quota, QuotaExceeded, load_run
from jupyter_agent._batches.grounds import basis
from jupyter_agent._batches.work import BatchWork
from jupyter_agent._core.commands import Resume, Submit
from jupyter_agent._runs import recordings
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.host import SCRIPT
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import call
from jupyter_agent.tools import command, files, mcp, python
from tests.batches.helpers import answering, asked, words
from tests.support.runs import ended

_cells = itertools.count()


def cell(source):
    """The globals of a new kernel that has run this."""
    path = Path(f"cell{next(_cells)}.py").absolute()
    path.write_text(source)
    exec(compile(source, str(path), "exec"), space := {"__name__": "cells"})
    return space


def ask(tool, name="rate", arguments=(), rows=("call", "plain"), **options):
    """The answer of the row that calls the tool, and the rows that were paid for."""

    def reply(text):
        return call(name, **dict(arguments)) if text.splitlines()[-1][:4] == "call" else text

    agent = answering(reply, tools=[tool], approve="auto")
    output = agent.batch(rows, "{}", **options).run().output
    return output["output"][0], sorted(set(asked(agent)))


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("RATE = @\ndef rate(): return RATE", "`RATE`"),
        ("def make(n):\n  def rate(): return n\n  return rate\nrate = make(@)", "`n`"),
        ("from functools import cache\n@cache\ndef f(): return @\ndef rate(): return f()", "`f`"),
        (
            "c = {'rate': @, 'calls': 0}\ndef rate():\n  c['calls'] += 1\n  return c['rate']",
            "`c['rate']`",
        ),
        (
            "class R:\n  def set(self, n): self.n = n\n  def rate(self): return self.n\n"
            "r = R(); r.set(@); rate = r.rate",
            "`rate.n`",
        ),
        ("import pandas as pd\nt = pd.Series([@])\ndef rate(): return int(t[0])", "`t`"),
        (
            "from pathlib import Path\nPath('r.txt').write_text('@')\n"
            "def rate(): return Path('r.txt').read_text()",
            "`r.txt`",
        ),
        ("import os\nos.environ['RATE'] = '@'\ndef rate(): return os.getenv('RATE')", "`$RATE`"),
        ("X = @\ndef rate(): return globals()['X']", "`X`"),
        (
            "import pandas as pd\nmost, t = @, pd.DataFrame({'a': [1, 2]})\n"
            "def rate(): return len(t.query('a <= \\x40most'))",
            "`most`",
        ),
        ("d = {n: lambda: @ for n in range(101)}\ndef rate(): return d[0]()", "`d`"),
        (
            "class P:\n  def __init__(self, n): self.n = n\n"
            "d = [P(@) for _ in range(101)]\ndef rate(): return d[0].n",
            "`d`",
        ),
    ],
)
def test_a_change_that_a_tool_can_reach_redoes_the_rows_that_called_it(
    source, named, capsys, monkeypatch
):
    monkeypatch.setenv("RATE", "")

    def with_rate(n):
        return ask(cell(source.replace("@", str(n)).replace(f"{n}cache", "@cache"))["rate"])

    assert [with_rate(1), with_rate(2)] == [("1", ["call", "plain"]), ("2", ["call"])]
    assert f"a change in {named}." in capsys.readouterr().err
    RUNS.start_afresh()
    assert [with_rate(1), with_rate(2)] == [("1", []), ("2", [])]


FILLED = "db.execute('drop table if exists t'); db.execute('create table t as select @ a')\n"
READS = "def rate(): return db.execute('select a from t').fetchall()[0][0]"


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (
            "from pathlib import Path\nPath('r1.txt').write_text('@')\n"
            "def rate(n=1): return Path(f'r{n}.txt').read_text()",
            "`r1.txt`",
        ),
        (f"import sqlite3\ndb = sqlite3.connect('r')\n{FILLED}{READS}", "`r`"),
        (f"import sqlite3\ndb = sqlite3.connect(':memory:').cursor()\n{FILLED}{READS}", "`db`"),
        (f"import duckdb\ndb = duckdb.connect()\n{FILLED}{READS}", "`db`"),
        (
            f"import sqlite3, sqlalchemy\ndb = sqlite3.connect('r.db')\n{FILLED}"
            "engine = sqlalchemy.create_engine('sqlite:///r.db')\n"
            "def rate():\n  with engine.connect() as c:\n"
            "    return c.exec_driver_sql('select a from t').scalar()",
            "`r.db`",
        ),
        (
            "import duckdb, pandas as pd\nt = pd.DataFrame({'a': [@]})\ndb = duckdb.connect()\n"
            + READS,
            "`t`",
        ),
    ],
)
def test_a_file_or_database_that_a_tool_reads_is_in_doubt_once_it_changes(source, named):
    rate = cell(source.replace("@", "1"))["rate"]
    assert [ask(rate), ask(rate)] == [("1", ["call", "plain"]), ("1", [])]
    rate = cell(source.replace("@", "2"))["rate"]
    with pytest.raises(ConfigError, match=f"A change in {named} may"):
        ask(rate)
    assert [ask(rate, on_change="redo"), ask(rate)] == [("2", ["call"]), ("2", [])]


CSV = "from pathlib import Path\nPath('r1.csv').write_text('a\\n@')\n"
CHILD = """import subprocess, sys
argv = [sys.executable, "-S", "-c", "print(open(f'r{1}.csv').read()[2:])"]
"""


@pytest.mark.parametrize(
    ("source", "is_narrow"),
    [
        ("import polars as pl\ndef rate(n=1): return pl.read_csv(f'r{n}.csv').item()", True),
        (
            "import polars as pl\nHERE = Path.cwd()\ndef rate(n=1):\n"
            "  name = HERE / ('r' + str(n) + '.csv')\n  return pl.scan_csv(name).collect().item()",
            True,
        ),
        (
            "import duckdb\n"
            "def rate(n=1): return duckdb.sql(f\"from 'r{n}.csv'\").fetchall()[0][0]",
            True,
        ),
        (
            "import duckdb\ndb = duckdb.connect()\n"
            f"db.execute(\"create view t as from read_csv('r*.csv')\")\n{READS}",
            True,
        ),
        (
            "import polars as pl\nq = pl.scan_csv('r1.csv')\ndef rate(): return q.collect().item()",
            False,
        ),
        ("from polars import read_csv as r\ndef rate(n=1): return r('r%d.csv' % n).item()", True),
        (
            "import polars as pl\n"
            "def rate(n=1): return next(map(pl.read_csv, [f'r{n}.csv'])).item()",
            False,
        ),
        (f"{CHILD}def rate(): return int(subprocess.check_output(argv))", False),
        (
            f"{CHILD}from jupyter_agent.tools import command\nrate = command(argv, name='rate')",
            False,
        ),
    ],
    ids=range(9),
)
def test_a_file_that_native_code_or_a_program_reads_is_in_doubt_once_it_changes(source, is_narrow):
    rate = cell(CSV.replace("@", "1") + source)["rate"]
    assert ask(rate) == ("1", ["call", "plain"])
    Path("r1.csv").write_text("a\n1")
    Path("labels.csv" if is_narrow else "saved.ipynb").write_text("new")
    assert ask(rate) == ("1", [])
    Path("r1.csv").write_text("a\n2")
    with pytest.raises(ConfigError, match=r"its newest file is `r1\.csv`\) may .* to 1 row"):
        ask(rate)
    assert [ask(rate, on_change="redo"), ask(rate)] == [("2", ["call"]), ("2", [])]


SERVER = """import json, sys
for asked in map(json.loads, sys.stdin):
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "s", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "rate", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": open(f"r{1}.txt").read()}]},
    }.get(asked["method"])
    said = {"result": result} if result else {"error": {"code": -32601, "message": "No."}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **said}), flush=True)
"""


def test_a_local_servers_folder_counts_in_the_store_but_not_in_a_recording(monkeypatch, home):
    monkeypatch.setattr(SCRIPT, "recordings", None)
    monkeypatch.setattr(recordings, "_latest", {})
    recordings.record_in("recorded")
    Path("server.py").write_text(SERVER)
    Path("r1.txt").write_text("1")
    tools = mcp({"mcpServers": {"s": {"command": sys.executable, "args": ["-S", "server.py"]}}})
    with contextlib.closing(tools):
        assert [ask(tools, "s__rate"), ask(tools, "s__rate")[1]] == [("1", ["call", "plain"]), []]
        Path("r1.txt").write_text("2")
        with pytest.raises(ConfigError, match=r"the working folder .* to 1 row"):
            ask(tools, "s__rate")
        assert ask(tools, "s__rate", on_change="redo") == ("2", ["call"])
        Path("colleague.txt").write_text("mine")
        monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-empty")
        assert ask(tools, "s__rate") == ("2", [])


def test_a_file_that_the_models_code_reads_is_in_doubt_once_it_changes():
    def run(text):
        Path("r1.txt").write_text(text)
        code = {"code": "open(f'r{1}.txt').read()"}
        return ask(python(namespace={}), "python", code, rows=["call"])[1]

    assert [run("a"), run("a")] == [["call"], []]
    with pytest.raises(ConfigError, match=r"r1\.txt"):
        run("b")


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


@pytest.mark.parametrize("place", [":memory:", "rates.db"])
def test_rows_that_another_thread_began_rest_on_the_connection_too(place):
    db = sqlite3.connect(place, isolation_level=None)
    db.execute("create table t as select 1 a")

    def rate():
        return str(type(db))

    agent = answering(lambda text: call("rate") if len(text) == 1 else text, tools=[rate])
    rows = pd.DataFrame({"text": ["a"]})
    agent.batch(rows, "{text}", name="n").run()
    job = agent.batch(pd.DataFrame({"text": ["b"]}), "{text}", name="n")
    with ThreadPoolExecutor() as pool:
        pool.submit(job.run).result()
    assert job.run().usage.requests == 4
    db.execute("update t set a = 2")
    with pytest.raises(ConfigError, match="may have outdated"):
        job.run()
    db.close()


def test_another_server_or_middleware_redoes_all_rows(server):
    class Prefix:
        def __init__(self, text):
            self.text, self.seen = text, []

        def before_run(self, run, prompt):
            self.seen.append(prompt)
            return self.text + prompt

    def run(path, *middleware):
        url, before = f"{server.origin}/{path}/v1", len(server.requests)
        agent = Agent("openai-chat:test", base_url=url, price=Price(1, 1), middleware=middleware)
        return agent.batch(["a"], "{}").run(), len(server.requests) - before

    server.script("first")
    first, _ = run("a")
    server.script("later")
    french = Prefix("In French: ")
    setups = [("b",), ("a", french), ("a", french), ("a", Prefix("In German: ")), ("a",)]
    assert [run(*each)[1] for each in setups] == [1, 1, 0, 1, 0]
    RUNS.start_afresh()
    assert load_run(first.id).output["output"].tolist() == ["first"]


def test_a_value_that_each_restart_makes_anew_is_not_paid_for_unasked():
    source = "import uuid\nID = str(uuid.uuid4())\ndef rate(): return len(ID)"
    ask(cell(source)["rate"])
    with pytest.raises(ConfigError, match="change in `ID`"):
        ask(cell(source)["rate"])


def test_an_edited_script_of_a_command_redoes_its_rows():
    for n in "12":
        Path("rate.py").write_text(f"print({n})")
        assert ask(command([sys.executable, "-S", "rate.py"]))[0] == n


def test_in_doubt_nothing_is_paid_or_served_until_somebody_chooses(request, capsys):
    Path("docs").mkdir()

    def read(text, **options):
        Path("docs/a.txt").write_text(text)
        answer, paid = ask(files("docs"), "read_file", {"path": "a.txt"}, **options)
        return answer.strip()[-3:], "call" in paid

    assert read("one") == ("one", True)
    Path("docs/unread.txt").write_text("new")
    assert read("one") == ("one", False)
    with pytest.raises(ConfigError, match=r"a\.txt`.*1 row.*on_change=") as caught:
        read("two")
    assert caught.value.run.output["_status"].tolist() == ["pending", "succeeded"]
    assert [read("two", on_change="keep"), read("two")] == [("one", False)] * 2
    assert read("six", on_change="redo") == ("six", True)
    person = request.getfixturevalue("person")
    assert "1 row were kept, despite a change in `docs" in capsys.readouterr().err
    for choice, text, expected in [(0, "ten", ("six", False)), (1, "new", ("new", True))]:
        person.answer = lambda q, at=choice: Submit(question_id=q.id, values={"choice": at})
        assert [read(text), read(text)] == [expected, (expected[0], False)]
    assert len(person.questions) == 2 and "which cost $0.0" in person.questions[0].message
    assert re.search("despite a change.*has been a change", capsys.readouterr().err, re.DOTALL)


def test_only_the_variables_that_a_rows_code_used_count():
    space = {"price": 1, "other": 5, "db": sqlite3.connect(":memory:")}

    def run():
        code = {"code": "twice = 2 * price\ndb.total_changes + twice"}
        return ask(python(namespace=space), "python", code, rows=["call"])

    run()
    space["other"] = 6
    del space["twice"]
    assert run()[1] == []
    space["price"] = 2
    with pytest.raises(ConfigError, match="change in `price`"):
        run()
    space["db"].close()


def test_a_recording_does_not_bring_an_outdated_answer_back(monkeypatch):
    monkeypatch.setattr(SCRIPT, "recordings", None)
    monkeypatch.setattr(recordings, "_latest", {})
    recordings.record_in("recorded")
    assert answering(lambda _: "Half \ud83d").batch(["a"], "{}").run().state == "succeeded"
    answers = [ask(cell(f"N = {n}\ndef rate(): return N")["rate"])[0] for n in (1, 2, 2, 1)]
    assert answers == ["1", "2", "2", "1"]


@pytest.mark.parametrize("name", ["reviews", None])
@pytest.mark.parametrize("is_old", [False, True])
def test_raising_max_tokens_pays_for_the_cut_rows_only(name, is_old, monkeypatch):
    def run(limit):
        agent = answering(lambda text: text * 20, settings={"max_tokens": limit})
        return agent.batch(["a", "long one"], "{}", name=name).run(), asked(agent)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="1 row of 2 failed"):
        if is_old:
            as_stored_by_a_release(patch)
        run(10)
    RUNS.start_afresh()
    second, paid = run(100)
    assert (paid, set(second.output["_status"]), run(200)[1]) == (["long one"], {"succeeded"}, [])


def as_stored_by_a_release(patch):
    save, new = BatchWork.save, ("max_tokens", "caps")
    patch.setattr(BatchWork, "save", lambda w: {k: v for k, v in save(w).items() if k not in new})
    patch.setattr("jupyter_agent._batches.job.Job.resting_on", lambda job, basis: "")


def test_a_releases_answers_are_kept_and_their_next_change_is_seen(monkeypatch):
    def with_rate(n):
        return ask(cell(f"N = {n}\ndef rate(): return N")["rate"])

    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch)
        with_rate(1)
    RUNS.start_afresh()
    assert [with_rate(1), with_rate(2)[0]] == [("1", []), "2"]


@pytest.mark.filterwarnings("ignore:1 row of")
def test_a_raised_cap_stays_until_the_code_has_another_and_reasons_stay_too():
    agent = answering(lambda text: ModelError("Flagged.") if text == "w0" else text)

    def run(steps, **options):
        job = agent.batch(words(4), "{text}", quota=Quota(steps=steps, concurrency=1))
        RUNS.start_afresh()
        return ended(job.start(**options))

    continued = ended(INBOX.follow(run(3).id, Resume())._run)
    assert (continued.state, continued.usage.requests) == ("succeeded", 5)
    assert run(3).usage.requests == 6
    assert (last := run(3)).state == "exhausted"
    assert last.output.loc[0, ["_status", "_error"]].tolist() == ["failed", "Flagged."]
    assert [run(3, quota=Quota(steps=20)).usage.requests, run(3).usage.requests] == [7, 8]
    assert run(4).state == "exhausted"


def test_naming_a_job_pays_for_nothing_again():
    rate = cell("def rate(): return 1")["rate"]
    ask(rate)
    agent = answering(lambda text: text, tools=[rate], approve="auto")
    assert agent.batch(["call", "plain"], "{}", name="named").run().usage.requests == 0
    assert agent.batch(["call"], "{}", name="anew", reuse=False).run().usage.requests == 1


def test_each_new_table_gets_its_own_cap_and_an_edited_one_does_not():
    agent = answering()

    def run(rows):
        return agent.batch(list(rows), "{}", quota=Quota(steps=4)).run().usage.requests

    assert [run("abcd"), run("aefg"), run("hijk"), run("abcd")] == [4, 3, 4, 4]
    with pytest.raises(QuotaExceeded):
        run("abcz")
    assert sorted(asked(agent)) == list("abcdefghijk")


def test_a_changed_job_counts_its_rows_in_plain_words(capsys):
    for rows, prompt in [("a", "{}"), ("a", "1 {}"), ("", "2 {}"), ("ab", "3 {}")]:
        answering().batch(list(rows), prompt, name="n").run()
    said = re.findall(r"so (.*)\.", capsys.readouterr().err)
    assert said == ["its row is asked", "all 2 rows are asked"]
