"""What code does outside the kernel stays, and undo says so."""

import contextlib
import ctypes
import sqlite3
import sys
from pathlib import Path

import pytest

from jupyter_agent import load_run
from jupyter_agent._cards.widget.static import run_bundle
from jupyter_agent._runs.handle import Handle
from tests.support.runs import of_type
from tests.tools.undoing import agent, do, table

IMPORTS = "import os, shutil, socket, sqlite3, subprocess, sys, tempfile, threading, pandas as pd"


@pytest.fixture
def space(home, tmp_path, monkeypatch):
    (folder := tmp_path / "work" / "data").mkdir(parents=True)
    monkeypatch.chdir(folder.parent)
    for name in ("old.csv", "data/a.csv"):
        Path(name).write_text("a\n1\n")
    with contextlib.closing(sqlite3.connect("shop.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
    namespace = {"df": table(), "Path": Path, "creat": ctypes.CDLL(None).creat}
    exec(IMPORTS, namespace)
    return namespace


def effects(run):
    found = (each for result in of_type(run, "tool_result") for each in result.effects)
    return [f"{each.kind} {each.name}" for each in found]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("df.to_csv('new' + x)", ["created ./new.csv"]),
        ("open('old' + x, 'a').write('2')", ["changed ./old.csv"]),
        ("os.rename('old' + x, 'b' + x)", ["created ./b.csv", "deleted ./old.csv"]),
        ("for p in Path().glob('*/*.csv'): p.unlink()", ["deleted ./data/a.csv"]),
        ("shutil.rmtree('DATA'.lower())", ["deleted ./data"]),
        ("shutil.copytree('data', 'data' + '2')", ["created ./data2"]),
        ("os.replace(tempfile.mkstemp(dir='.')[1], 'old' + x)", ["changed ./old.csv"]),
        ("os.close(creat('native.bin'.encode(), 0o600))", ["created ./native.bin"]),
        (
            "t = threading.Thread(target=df.to_csv, args=['t' + x]); t.start(); t.join()",
            ["created ./t.csv"],
        ),
        ("df[['a']].to_sql('u', con := sqlite3.connect('shop' + '.db'))", ["changed ./shop.db"]),
        ("subprocess.run('TOKEN=abc true', shell=True); os.system('cd')", ["used true", "used cd"]),
        (
            "with socket.create_server(('127.0.0.1', 0)) as s:\n"
            "    socket.create_connection(s.getsockname()).close()",
            ["used 127.0.0.1"],
        ),
        (
            "import polars as pl; pl.DataFrame({'a': [1]}).write_csv(f'data/{y}{x}')",
            ["created ./data/1.csv", "used write_csv"],
        ),
        (
            "import duckdb; duckdb.sql(f\"COPY (SELECT 2) TO 'old{x}'\")",
            ["changed ./old.csv", "used SQL"],
        ),
        ("import duckdb; duckdb.connect(f'{y}.duckdb').close()", ["created ./1.duckdb"]),
        ("import duckdb; duckdb.sql('SELECT 1 AS copy').fetchall()", []),
        ("type('Driver', (), {'commit': print})().commit()", ["used SQL"]),
        ("pd.read_csv('old.csv').describe().to_html(); open('old.csv', 'r+').close()", []),
        ("pd.read_sql('SELECT * FROM t', con := sqlite3.connect('shop.db'))", []),
        ("df[['a']].to_sql('u', sqlite3.connect(':memory:'))", []),
        ("df.to_csv(tempfile.mkdtemp(dir='.') + '/a.csv'); open(os.devnull, 'w').close()", []),
        ("df.to_csv('scratch.csv'); os.remove('scratch.csv')", []),
        ("import matplotlib.pyplot as plt; df.plot(y='a', title='data'); plt.show()", []),
    ],
)
def test_what_is_named(space, code, expected):
    run = do(space | {"x": ".csv"}, f"y = 1\n{code}")
    assert effects(run) == effects(load_run(run.id)) == expected
    report = run.undo()
    assert "y" in report.restored
    for kind, name in map(str.split, expected):
        assert name in (report.unchecked if kind == "used" else report.not_restored)
        assert f"`{name}`" in repr(report)
    assert ("partly undone" in run_bundle(Handle(run))["text/html"]) == bool(expected)


def test_files_of_workers_and_in_other_folders(space, tmp_path):
    (other := tmp_path / "other").mkdir()
    code = f"""
from joblib import Parallel, delayed
write = lambda n: open("{other}/part_%d" % n, "w").close()
Parallel(2, backend="loky")(delayed(write)(n) for n in range(2))
from joblib.externals.loky import get_reusable_executor
get_reusable_executor().shutdown()"""
    report = do(space, code).undo()
    assert list(report.not_restored) == [f"{other}/part_0", f"{other}/part_1"]
    assert "workers" in report.unchecked


def test_an_import_and_its_bytecode_are_no_noise(space, monkeypatch):
    Path("own_helpers.py").write_text("import os\nos.system('true')")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    assert effects(do(space, "import own_helpers")) == []
    assert Path("__pycache__").exists()


def test_calls_add_up_also_if_they_fail(space):
    codes = [
        "con = sqlite3.connect('shop.db'); df.to_csv('a.csv')",
        "con.execute('INSERT INTO t VALUES (1)'); con.commit(); os.remove('a.csv'); 1 / 0",
    ]
    run = agent(space, *codes).run("go")
    assert run.undo().not_restored == {"./shop.db": "changed on disk by the run"}


def test_a_write_through_the_users_connection(space):
    with contextlib.closing(sqlite3.connect(":memory:", check_same_thread=False)) as con:
        con.execute("CREATE TABLE t (a)")
        read = do({"con": con}, "con.execute('SELECT * FROM t').fetchall()").undo()
        assert (read.not_restored, read.unchecked) == ({}, ("con",))
        written = do({"con": con}, "con.execute('INSERT INTO t VALUES (1)')").undo()
        assert written.not_restored == {"con": "what was written to its database stays"}


def test_many_files_are_counted(space):
    run = do(space, "for n in range(80): open(f'{n}.txt', 'w').close()")
    assert effects(run)[50:] == ["changed 30 more files"]
