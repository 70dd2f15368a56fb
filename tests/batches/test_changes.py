"""A change outside a job's definition redoes its rows, or puts their answers in doubt."""

import re
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from jupyter_agent import Agent, ConfigError, Price, load_run
from jupyter_agent._core.commands import Submit
from jupyter_agent._runs import recordings
from jupyter_agent._runs.host import SCRIPT
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import call
from jupyter_agent.tools import command, files, python
from tests.batches.cells import ask, cell
from tests.batches.helpers import answering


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
        (
            "import os\nos.environ['RATE'] = '@'\n"
            "def rate(): return ''.join(os.getenv(n, '') for n in ['RATE', 'NO_RATE'])",
            "`$RATE`",
        ),
        (
            "import os\nos.environ['RATE'] = '@'\nnames = ['RATE']\n"
            "def rate(): return os.getenv(names[0])",
            "`$RATE`",
        ),
        pytest.param(
            "N = @\nd = frozendict(f=lambda: N)\ndef rate(): return d['f']()",
            "`N`",
            marks=pytest.mark.skipif(sys.version_info < (3, 15), reason="it has no frozendict"),
        ),
        ("X = @\ndef rate(): return globals()['X']", "`X`"),
        (
            "import pandas as pd\nmost, t = @, pd.DataFrame({'a': [1, 2]})\n"
            "def rate(): return len(t.query('a <= \\x40most'))",
            "`most`",
        ),
        ("d = {n: lambda: @ for n in range(101)}\ndef rate(): return d[0]()", "`d[...]`"),
        (
            "class P:\n  def __init__(self, n): self.n = n\n"
            "d = [P(@) for _ in range(101)]\ndef rate(): return d[0].n",
            "`d[...]`",
        ),
        ("d = [(n, lambda: @) for n in range(101)]\ndef rate(): return d[0][1]()", "`d[...]`"),
        (
            "__name__ = '__main__'\nclass P: pass\nd = [(P(),) for _ in range(101)]\n"
            "for (p,) in d: p.n, p.other = @, d[0][0]\ndef rate(): return d[0][0].n",
            "`d[...]`",
        ),
        (
            "class P: __slots__ = ['n']\nd = [P() for _ in range(101)]\n"
            "for p in d: p.n = @\ndef rate(): return d[0].n",
            "`d[...]`",
        ),
        ("N = @\nd = [{'f': lambda: N}] * 101\ndef rate(): return d[0]['f']()", "`N`"),
        (
            "def f(a, b): return a\nif @ == 2:\n  def f(b, a): return b\n"
            "def rate(): return f(a=1, b=2)",
            "`f`",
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
        (
            "from pathlib import Path\nPath('.r1').write_text('@' * @)\n"
            "def rate(n=1): return Path(f'.r{n}').read_text()[0]",
            "the hidden file `.r1`",
        ),
        (
            "import os\nos.makedirs('r1/@')\ndef rate(n=1): return max(os.listdir(f'r{n}'))",
            "the list of files in `r1`",
        ),
        (
            "import re\nd = [re.compile('@')] * 101\ndef rate(): return d[0].pattern",
            "`d[...]`",
        ),
        (
            "from fractions import Fraction\nd = dict.fromkeys(range(101), {Fraction(@)})\n"
            "def rate(): return int(max(d[0]))",
            "`d[...]`",
        ),
        (f"import sqlite3\ndb = sqlite3.connect('r')\n{FILLED}{READS}", "`r`"),
        (f"import sqlite3\ndb = sqlite3.connect(':memory:').cursor()\n{FILLED}{READS}", "`db`"),
        (
            f"import sqlite3, sqlalchemy\ndb = sqlite3.connect('r.db')\n{FILLED}"
            "engine = sqlalchemy.create_engine('sqlite:///r.db')\n"
            "def rate():\n  with engine.connect() as c:\n"
            "    return c.exec_driver_sql('select a from t').scalar()",
            "`r.db`",
        ),
        (
            "import pandas as pd\npd.DataFrame({'a': [@]}).to_csv('r1.csv')\n"
            "def rate(n=1): return int(pd.read_csv(f'r{n}.csv').a[0])",
            "`r1.csv`",
        ),
    ],
)
def test_a_file_or_database_that_a_tool_reads_is_in_doubt_once_it_changes(source, named):
    rate = cell(source.replace("@", "1"))["rate"]
    assert [ask(rate), ask(rate)] == [("1", ["call", "plain"]), ("1", [])]
    rate = cell(source.replace("@", "2"))["rate"]
    with pytest.raises(ConfigError, match=re.escape(f"A change in {named} may")):
        ask(rate)
    assert [ask(rate, on_change="redo"), ask(rate)] == [("2", ["call"]), ("2", [])]


def test_a_file_that_the_models_code_reads_is_in_doubt_once_it_changes():
    def run(text):
        Path("r1.txt").write_text(text)
        code = {"code": "open(f'r{1}.txt').read()"}
        return ask(python(namespace={}), "python", code, rows=["call"])[1]

    assert [run("a"), run("a")] == [["call"], []]
    with pytest.raises(ConfigError, match=r"r1\.txt"):
        run("b")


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


@pytest.mark.parametrize("name", ["rates", None])
def test_another_python_pays_for_nothing_unasked(name, monkeypatch):
    rate = cell("def rate(): return 1")["rate"]
    with monkeypatch.context() as older:
        older.setattr("jupyter_agent._batches.grounds.basis.PYTHON", "cpython-30")
        for module in ("_reach.reach", "_batches.grounds.basis"):
            name_there = f"jupyter_agent.{module}.steps_of"
            older.setattr(name_there, lambda _: "other")
        ask(rate, name=name)
    RUNS.start_afresh()
    with pytest.raises(ConfigError, match=r"the version of Python may have outdated .* 1 row"):
        ask(rate, name=name)
    assert [ask(rate, name=name, on_change="keep"), ask(rate, name=name)] == [("1", [])] * 2
