"""A retry sees changes in the helpers, variables and files that a finished node used."""

import linecache
import sqlite3
import tempfile
from pathlib import Path

import pytest

from jupyter_agent import ConfigError, Workflow
from jupyter_agent._core.commands import Submit
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._workflows.engine.recipes import Recipe
from tests.support.runs import ended, until
from tests.workflows.helpers import failure_of, node
from tests.workflows.watching import drop, reach

pytestmark = pytest.mark.filterwarnings("ignore:Resuming")

SET_UP = """
import functools, glob, os, sqlite3, sys
from pathlib import Path
import duckdb, pandas as pd, polars as pl
from jupyter_agent import Agent, tool
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import command, python
given = {}
def second():
    pass
"""
KEEP, REDO = "Keep the old output", "Run again from there"


class Notebook:
    """Its workflow runs `first` and `second`, and then fails."""

    def __init__(self, code, person):
        self.names, self.person = {"__name__": "__main__"}, person
        self.cell(SET_UP + code)
        self.failed = failure_of(self.flow().run).run.id

    def cell(self, code):
        name = f"<cell {id(code)} {hash(code)}>"
        linecache.cache[name] = len(code), None, code.splitlines(keepends=True), name
        exec(compile(code, name, "exec"), self.names)

    def flow(self):
        names = self.names
        nodes = [node("first", **names["given"]), node("second", needs=["first"])]
        document = {"name": "uses", "nodes": [*nodes, node("fail", needs=["second"])]}
        agents = {"first": names["first"], "second": names["second"], "fail": lambda: 1 / 0}
        return Workflow.load(document, agents=agents, approve="auto")

    def retry(self, choice=REDO):
        """As after a restart. Gives the questions, and the output of `first`."""
        RUNS.forget(self.failed)
        self.person.questions.clear()
        self.person.answer = lambda asked: Submit(
            question_id=asked.id, values={"choice": asked.choices.index(choice)}
        )
        run = ended(self.flow().start(resume=self.failed))
        self.failed = run.id
        return [each.message for each in self.person.questions], run.output["first"]


@pytest.fixture
def notebook(tmp_path, monkeypatch, home, person):
    monkeypatch.setattr(linecache, "cache", dict(linecache.cache))
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "may.txt").write_text("1")
    monkeypatch.chdir(tmp_path / "data")
    return lambda code: Notebook(code, person)


SAVE = "Path('may.txt').write_text('22')"
BELOW = "os.mkdir('in'); Path('in/a.csv').write_text('n\\n1')\n"
SAVE_BELOW = "Path('in/a.csv').write_text('n\\n22')"
CHANGES = {
    "helper": ("def rate(): return 1\ndef first(): return rate()", "def rate(): return 22", "rate"),
    "variable": ("RATE = 1\ndef first(): return RATE", "RATE = 22", "RATE"),
    "entry": ("by = {'eu': 1}\ndef first(): return by['eu']", "by['eu'] = 22", "by"),
    "table": (
        "df = pd.DataFrame({'n': [1]})\ndef first(): return int(df.n.sum())",
        "df.loc[0, 'n'] = 22",
        "df",
    ),
    "method": (
        "class Tax:\n def rate(self): return 1\ndef first(): return Tax().rate()",
        "class Tax:\n def rate(self): return 22",
        "Tax.rate",
    ),
    "agent in a function": (
        "def make(n): return Agent(ScriptedModel(str(n)), instructions=f'Say {n}')\n"
        "clerk = make(1)\ndef first(): return clerk.run('Go').output",
        "clerk = make(22)",
        "clerk",
    ),
    "file by a computed path": (
        "def first(): return Path('may' + os.extsep + 'txt').read_text()",
        SAVE,
        "may.txt",
    ),
    "file that an agent's tool read": (
        "def look(name: str): return Path(name).read_text()\n"
        "def say(request): return look('may' + os.extsep + 'txt')\n"
        "script = [call('look', name='may.txt'), say]\n"
        "first = Agent(ScriptedModel(script * 2), tools=[look])\ngiven = {'prompt': 'Go'}",
        SAVE,
        "may.txt",
    ),
    "file in the input of a program": (
        "code = 'import json, sys; print(open(*json.load(sys.stdin).values()).read())'\n"
        "first = command([sys.executable, '-c', code])\ngiven = {'input': {'path': 'may.txt'}}",
        SAVE,
        "may.txt",
    ),
    "file that was missing": (
        "def first():\n try: return Path('ju' + os.extsep).read_text()\n except OSError: return 1",
        "Path('ju.').write_text('22')",
        "ju.",
    ),
    "folder": (
        "def first(): return sum(int(Path(p).read_text()) for p in glob.glob('*.txt'))",
        "Path('june.txt').write_text('21')",
        "data/",
    ),
    "file in a folder, read natively": (
        f"{BELOW}D = Path('in')\ndef first(): return pl.read_csv(D / 'a.csv').item()",
        SAVE_BELOW,
        "a.csv",
    ),
    "pattern, read natively": (
        f"{BELOW}def first(): return pl.read_csv('in/*.csv')['n'].sum()",
        "Path('in/b.csv').write_text('n\\n21')",
        "in/",
    ),
    "folder in the input, read natively": (
        f"{BELOW}def first(of): return pl.read_csv(next(Path(of).iterdir())).item()\n"
        "given = {'input': {'of': 'in'}}",
        SAVE_BELOW,
        "a.csv",
    ),
    "path that is put together, read natively": (
        f"{BELOW}def first(): return pl.read_csv(f'in/{{chr(97)}}.csv').item()",
        SAVE_BELOW,
        "a.csv",
    ),
    "name that is put together, read natively": (
        "def first(): return pl.read_csv(f'{chr(109)}ay'+'.txt', has_header=False).item()",
        SAVE,
        "may.txt",
    ),
    "hidden file": (
        "Path('.rate').write_text('1')\ndef first(): return Path('.rate').read_text()",
        "Path('.rate').write_text('22')",
        ".rate",
    ),
    "DuckDB in memory": (
        "db = duckdb.connect()\ndb.sql('create table t as select 1 n')\n"
        "def first(): return db.sql('from t').fetchall()[0][0]",
        "db.sql('update t set n = 22')",
        "db",
    ),
    "DuckDB's own connection": (
        "duckdb.sql('create or replace table uses as select 1 n')\n"
        "def first(): return duckdb.sql('from uses').fetchall()[0][0]",
        "duckdb.sql('update uses set n = 22')",
        "duckdb.default_connection",
    ),
    "lazy table": (
        f"{BELOW}lazy = pl.scan_csv('in/a.csv')\ndef first(): return lazy.collect().item()",
        SAVE_BELOW,
        "a.csv",
    ),
    "file in SQL": (
        f"{BELOW}def first(): return duckdb.sql(\"from 'in/a.csv'\").fetchall()[0][0]",
        SAVE_BELOW,
        "a.csv",
    ),
    "DuckDB file": (
        "db = duckdb.connect('n.duckdb')\ndb.sql('create table t as select 1 n')\n"
        "def first(): return db.sql('from t').fetchall()[0][0]",
        "db.sql('update t set n = 22')",
        "n.duckdb",
    ),
    "table in SQL": (
        "sales = pd.DataFrame({'n': [1]})\n"
        "def first(): return duckdb.sql('from sales').fetchall()[0][0]",
        "sales = pd.DataFrame({'n': [22]})",
        "sales",
    ),
    "variable that it replaces": (
        "n = -1\ndef first():\n global n\n n = abs(n)\n return n",
        "n = -22",
        "n",
    ),
    "variable of a model's code": (
        "n = 1\nscript = [call('python', code='n'), lambda request: str(n)] * 2\n"
        "first = Agent(ScriptedModel(script), tools=[python(namespace=globals())])\n"
        "given = {'prompt': 'Go'}",
        "n = 22",
        "n",
    ),
    "file that has gone": (
        "def first(): return int(open('may.txt').read()) if os.path.exists('may.txt') else 22",
        "os.remove('may.txt')",
        "may.txt",
    ),
    "file that has come": (
        "def first(): return 22 if Path('june.txt').exists() else 1",
        "Path('june.txt').touch()",
        "june.txt",
    ),
    "database": (
        "db = sqlite3.connect('n.db', check_same_thread=False, isolation_level=None)\n"
        "db.executescript('pragma journal_mode=wal; create table t as select 1 n')\n"
        "def first(): return db.execute('select n from t').fetchone()[0]",
        "db.execute('update t set n = 22')",
        "n.db",
    ),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_is_named_and_the_node_can_run_again(notebook, kind):
    code, change, cause = CHANGES[kind]
    book = notebook(code)
    asked, output = book.retry()
    assert (asked, int(output)) == ([], 1)
    book.cell(change)
    (message,), output = book.retry()
    assert f"Since `first` finished, there has been a change to `{cause}`." in message
    assert int(output) == 22
    assert book.retry()[0] == []


@pytest.mark.parametrize("kind", ["variable", "file by a computed path"])
def test_an_output_that_was_kept_is_asked_about_only_at_the_next_change(notebook, kind):
    code, change, _ = CHANGES[kind]
    book = notebook(code)
    book.cell(change)
    counts = [len(book.retry(KEEP)[0]), len(book.retry(KEEP)[0])]
    book.cell(change.replace("22", "333"))
    asked, output = book.retry(KEEP)
    assert ([*counts, len(asked)], int(output)) == ([1, 0, 1], 1)


def test_a_file_that_somebody_saves_during_the_attempt_has_changed(notebook):
    save = f"import contextvars\ndef second(): contextvars.Context().run(lambda: exec({SAVE!r}))"
    asked, output = notebook(f"{CHANGES['file by a computed path'][0]}\n{save}").retry()
    assert (len(asked), output) == (1, "22")


def test_a_file_that_is_saved_after_a_native_reader_had_it_has_changed(notebook):
    save = f"contextvars.Context().run(lambda: exec({SAVE_BELOW!r}))"
    code = (
        f"def first():\n n = pl.read_csv('in/a.csv').item()\n time.sleep(0.03)\n {save}\n return n"
    )
    asked, output = notebook(f"import contextvars, time\n{BELOW}{code}").retry()
    assert (len(asked), output) == (1, 22)


SETTINGS = """
@dataclasses.dataclass
class Settings:
    rate: int = 1
    mail: int = 1
    def own(self): return self.rate
    def all(this): return len(repr(this))
    def other(self): return self.mail
    @property
    def shown(self): return self.mail
cfg, by = Settings(), {"rate": 1, "mail": 1}
both, get = [cfg, by], lambda of: of["mail"]
"""


@pytest.mark.parametrize(
    ("use", "count"),
    [
        *((each, 0) for each in ("cfg.rate", "by['rate']", "by.get('rate')", "cfg.own()")),
        *((each, 1) for each in ("cfg.mail", "by['mail']", "get(by)", "cfg.other()", "cfg.shown")),
        *((each, 1) for each in ("cfg.all()", "sum(by.values())", "f'{cfg}'", "len(cfg.__dict__)")),
        *((each, 1) for each in ("cfg.rate + len(str(both))", "by['rate'] + both[1]['mail']")),
    ],
)
def test_an_entry_counts_only_if_the_node_can_read_it(notebook, use, count):
    book = notebook(f"import dataclasses{SETTINGS}def first(): return {use}")
    book.cell("cfg.mail = by['mail'] = 22")
    assert len(book.retry()[0]) == count


def test_a_changed_node_fails_only_its_own_file_where_nobody_can_be_asked(inbox, home):
    rates = {"eu": 0}
    agents = {"first": lambda: rates["eu"], "share": lambda by: 1 / by}
    document = {
        "name": "w",
        "nodes": [node("first"), node("share", input={"by": "{{first.output}}"})],
    }
    drop(inbox, "a")
    watcher = Workflow.load(document, agents=agents).watch(inbox, settle=0, existing=True)
    reach(watcher, failed=1)
    rates["eu"] = 1
    watcher.retry_failed()
    until(lambda: "a change to `rates`" in str(watcher.results["error"].iloc[0]))
    drop(inbox, "b")
    reach(watcher, failed=1, done=1)


def test_another_version_of_a_package_is_a_change(notebook, monkeypatch):
    book = notebook("def first(): return len(pd.Series([1]))")
    monkeypatch.setattr("pandas.__version__", "99")
    assert "a change to `pandas.__version__`" in book.retry()[0][0]


UNCHANGED = {
    "a log": "log = []\ndef first():\n log.append(1)\n return 1",
    "filled for another": "seen = {}\ndef first(): return len(seen) + 1\ndef second(): seen[1] = 1",
    "changed by a library": "import heapq\nheap = [1]\ndef first(): return len(heap)\n"
    "def second(): heapq.heappop(heap)",
    "a file that a later node edits": "def first(): return Path('may.txt').read_text()\n"
    "def second(): Path('may' + os.extsep + 'txt').write_text('22')",
    "a file that a later node moves": "def first(): return Path('may.txt').read_text()\n"
    "def second(): os.rename('may.txt', 'done')",
    "a folder that a later node adds to": "def first(): return len(os.listdir())\n"
    "def second(): Path('new').touch()",
    "a folder that a later node makes": "def first(): return len(os.listdir())\n"
    "def second(): os.mkdir('out'); Path('out/a').touch()",
    "a file that is written natively": f"{BELOW}def first(): return len(os.listdir('in'))\n"
    "def second(): pl.DataFrame({'n': [1]}).write_parquet('in/b.parquet')",
    "rows that a later node adds": "db = sqlite3.connect('n.db', check_same_thread=False)\n"
    "db.execute('create table t as select 1 n')\n"
    "def first(): return db.execute('select n from t').fetchone()[0]\n"
    "def second(): db.execute('insert into t values (2)'); db.commit()",
}


@pytest.mark.parametrize("kind", UNCHANGED)
def test_what_the_run_did_itself_is_no_change(notebook, kind):
    asked, output = notebook(UNCHANGED[kind]).retry()
    assert (asked, int(output)) == ([], 1)


@pytest.mark.parametrize("kind", ["helper", "table", "method", "agent in a function"])
def test_a_cell_that_is_run_again_is_no_change(notebook, kind):
    book = notebook(CHANGES[kind][0])
    book.cell(SET_UP + CHANGES[kind][0])
    assert book.retry()[0] == []


@pytest.mark.parametrize(
    "change", ["df['m'] = df.n", "df.insert(0, 'm', 2)", "cache[len(cache)] = 1"]
)
def test_a_restart_that_undoes_the_runs_own_change_is_no_change(notebook, change):
    code = f"df, cache = pd.DataFrame({{'n': [1]}}), {{}}\ndef first():\n {change}\n return len(df)"
    book = notebook(code)
    asked = book.retry()[0]
    book.cell(code)
    assert (asked, book.retry()[0]) == ([], [])


def test_another_file_in_a_named_folder_is_no_change(notebook):
    book = notebook(CHANGES["file in a folder, read natively"][0])
    Path("in/b.csv").write_text("n")
    assert book.retry() == ([], 1)


def test_a_models_code_does_not_rest_on_the_folder_for_temporary_files(notebook, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").absolute()))
    book = notebook(CHANGES["variable of a model's code"][0])
    Path("scratch/new").touch()
    assert book.retry() == ([], "1")


@pytest.mark.parametrize(("setting", "count"), [("temperature", 1), ("max_tokens", 0)])
def test_an_agents_settings_count_but_not_its_room(notebook, setting, count):
    code = f"first = Agent(ScriptedModel(['1']), settings={{'{setting}': 900}})"
    book = notebook(code + "\ngiven = {'prompt': 'Go'}")
    book.cell(code.replace("900", "901"))
    assert len(book.retry()[0]) == count


def test_files_are_followed_through_a_rename_of_their_folder(notebook, tmp_path, monkeypatch):
    book = notebook(CHANGES["file by a computed path"][0])
    monkeypatch.chdir((tmp_path / "data").rename(tmp_path / "renamed"))
    assert [book.retry(), book.retry()] == [([], "1")] * 2
    book.cell(SAVE)
    assert book.retry()[1] == "22"


def test_a_file_that_the_node_only_made_may_be_mended_by_hand(notebook):
    book = notebook("def first(to): return Path(to).write_text('1')\ngiven={'input': {'to': 'a'}}")
    Path("a").write_text("mended")
    assert book.retry() == ([], 1)


def test_a_new_key_is_no_change_and_no_value_is_stored(notebook, home):
    code = "API_KEY = 'old-key'\nby = {'Patient': 1}\n"
    book = notebook(code + "def first(): return len([API_KEY, by, 0])")
    book.cell("API_KEY = 'new-key'")
    assert book.retry() == ([], 3)
    (store,) = (each for each in home.rglob("*") if each.suffix in (".db", ".sqlite"))
    with sqlite3.connect(store) as db:
        dump = "".join(db.iterdump())
    assert ("by" in dump, "Patient" in dump, "old-key" in dump) == (True, False, False)


@pytest.mark.parametrize(("on_change", "output"), [("keep", 1), ("redo", 2)])
def test_where_nobody_can_be_asked_the_retry_fails_until_it_is_told(on_change, output):
    rates, shares = {"eu": 1}, iter([0, 1])
    agents = {"first": lambda: rates["eu"], "share": lambda: 1 / next(shares)}
    document = {"nodes": [node("first"), node("share")]}
    flow = Workflow.load(document, agents=agents)
    failed = failure_of(flow.run).run
    rates["eu"] = 2
    for _ in range(2):
        with pytest.raises(ConfigError, match=r"a change to `rates`.*on_change=.keep.") as caught:
            flow.run(resume=failed)
        failed = caught.value.run
    told = Workflow.load(document, agents=agents, on_change=on_change)
    assert told.run(resume=failed).output == {"first": output, "share": 1}


@pytest.mark.parametrize("text", ["", "task code"])
def test_a_releases_recipe_is_read(text):
    assert Recipe.read(text) == Recipe(*text.split())
