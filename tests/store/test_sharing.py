"""The file stays whole, whoever else reads it and however its writer dies."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from jupyter_agent import StoreError, history, load_run
from jupyter_agent._store.sqlite import connection
from tests.support.runs import scripted

FORMAT_1 = Path(__file__).with_name("formats") / "1.sql"


def ask(path, query):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchone()[0]


def test_reading_its_files_loses_no_write_and_frees_no_live_run(home, processes):
    reader = processes.start("""
        import pathlib
        def look():
            for path in pathlib.Path("home").rglob("*"):
                path.is_file() and path.read_bytes()
            show("looked")
            input()
        agent = Agent(ScriptedModel([call("look"), "first", "second"]), tools=[look])
        show(agent.run("1").id, agent.run("2").id)
        die()
    """)
    reader.stdout.readline()
    assert processes.run("show(history().state.tolist())") == ["running"]
    reader.stdin.write("\n")
    ids = processes.finish(reader, code=-9)
    assert [load_run(each).text for each in ids] == ["first", "second"]


def test_a_writer_that_dies_halfway_leaves_no_trace(home, processes):
    scripted("kept").run("go")
    size = (home / "history.db").stat().st_size
    processes.crash("""
        from jupyter_agent._runs.open_store import open_store
        def spoil(db):
            db.execute("PRAGMA cache_size = 1")  # so that pages reach the file before the commit
            db.execute("UPDATE runs SET text = 'spoilt', prompt = zeroblob(5000000)")
            die()
        open_store().call(spoil)
    """)
    assert (home / "history.db").stat().st_size > size
    assert history()["text"].tolist() == ["kept"]
    assert ask(home / "history.db", "PRAGMA integrity_check") == "ok"


def test_sqlite_in_another_program_backs_it_up_while_it_is_written(home, processes, tmp_path):
    writer = processes.start("""
        import itertools
        agent = Agent(ScriptedModel(itertools.repeat("a" * 5000)))
        for _ in range(60):
            show(agent.run("go").state == "succeeded")
    """)
    counts = []
    for _ in range(20):
        writer.stdout.readline()
        source = sqlite3.connect(home / "history.db", timeout=60)
        with contextlib.closing(source), contextlib.closing(sqlite3.connect(":memory:")) as copy:
            source.backup(copy)
            assert copy.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            counts += copy.execute("SELECT count(*) FROM runs").fetchone()
    processes.finish(writer)
    assert counts == sorted(counts) and counts[-1] >= 20 and len(history()) == 60


def test_it_needs_no_shared_memory_and_its_one_file_is_a_whole_copy(home, tmp_path):
    scripted("a").run("go")
    assert not [path for path in home.iterdir() if path.name.endswith(("-wal", "-shm"))]
    shutil.copy(home / "history.db", tmp_path / "copy.db")
    assert ask(tmp_path / "copy.db", "SELECT text FROM runs") == "a"


_OLD_KERNEL = f"""
    import pathlib, sqlite3
    os.mkdir("home")
    db = sqlite3.connect("home/history.db", isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA wal_autocheckpoint = 0")
    db.executescript(pathlib.Path({str(FORMAT_1)!r}).read_text("utf-8"))
    show(db.execute("SELECT count(*) FROM runs WHERE parent_id IS NULL").fetchone()[0])
    input()
    die()
"""


def test_a_write_ahead_log_is_taken_in_once_its_writer_has_gone(home, processes, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.05)
    old = processes.start(_OLD_KERNEL)
    stored = int(old.stdout.readline())
    with pytest.raises(StoreError, match="started before an upgrade"):
        history()
    old.stdin.write("\n")
    processes.finish(old, code=-9)
    assert (home / "history.db-wal").stat().st_size > 0
    history()
    count = ask(home / "history.db", "SELECT count(*) FROM runs WHERE parent_id IS NULL")
    assert (count, (home / "history.db-wal").exists()) == (stored, False)


def test_a_store_that_is_moved_away_starts_afresh(home, tmp_path):
    scripted("before").run("go")
    (home / "history.db").rename(tmp_path / "moved.db")
    scripted("after").run("go")
    assert history()["text"].tolist() == ["after"]
    assert ask(tmp_path / "moved.db", "SELECT group_concat(text) FROM runs") == "before"
