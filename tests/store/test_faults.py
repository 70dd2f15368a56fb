"""A store that cannot be used says why, lets free work go on and destroys nothing."""

import contextlib
import os
import sqlite3

import pytest

from jupyter_agent import Budget, Price, Quota, StoreError, history, load_run, prune
from jupyter_agent._runs import config
from jupyter_agent._runs.host import current_host
from tests.support.runs import scripted


def sql(home, *statements):
    with contextlib.closing(sqlite3.connect(home / "history.db", isolation_level=None)) as db:
        for statement in statements:
            db.execute(statement)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda home: (home / "history.db").write_bytes(b"no database" * 99), "is damaged"),
        (lambda home: sql(home, "PRAGMA user_version = 99"), "format 99.*Upgrade"),
        (lambda home: sql(home, "CREATE TABLE theirs (x)"), "another program"),
    ],
)
def test_a_file_that_is_not_ours_to_write_stays_as_it_is(home, caplog, make, cause):
    home.mkdir()
    make(home)
    before = (home / "history.db").read_bytes()
    agent = scripted("fine", "too", price=Price(0, 0), replay=True)
    run = agent.run("go")
    assert (run.text, agent.chat("sales").run("go").text) == ("fine", "too")
    assert "could not be saved" in run._record.notes[-1]
    with pytest.raises(StoreError, match=cause):
        history()
    assert caplog.text.count("kept in memory") == 1  # since a script shows no note
    paid = scripted("never", price=Price(1, 1))
    for quota in (Quota(), Quota(budget=Budget("team", 1))):
        with pytest.raises(StoreError, match=cause):
            paid.run("go", quota=quota)
    assert (paid.model.requests, (home / "history.db").read_bytes()) == ([], before)


@pytest.mark.parametrize(("price", "has_card"), [(Price(1, 1), False), (Price(0, 0), True)])
def test_the_log_does_not_repeat_an_error_or_a_card(home, caplog, monkeypatch, price, has_card):
    home.mkdir()
    sql(home, "CREATE TABLE theirs (x)")
    monkeypatch.setattr(type(current_host()), "shows_notes", has_card)
    with contextlib.nullcontext() if has_card else pytest.raises(StoreError):
        scripted("fine", price=price).run("go")
    with pytest.raises(StoreError):
        history()  # which has the store try its writes again
    assert caplog.text == ""


def test_a_read_only_home_is_named(home, processes):
    home.mkdir(mode=0o500)
    user = "os.seteuid(65534)" if os.geteuid() == 0 else ""
    text, problem = processes.run(f"""
        os.environ["JUPYTER_AGENT_STORE"] = "off"
        agent = Agent(ScriptedModel(["loads", "fine"]))
        agent.run("while the modules can still be read")
        import jupyter_agent._store.store, jupyter_agent._runs.history
        del os.environ["JUPYTER_AGENT_STORE"]
        {user}
        run = agent.run("go")
        show(run.text, run._record.notes[-1])
    """)
    assert (text, "read-only" in problem, list(home.iterdir())) == ("fine", True, [])


def test_a_full_store_keeps_what_it_has_and_can_be_pruned(home, processes, monkeypatch):
    monkeypatch.setattr(config, "from_files", lambda: {"JupyterAgent": {"store_mb": 1}})
    quota = Quota(tokens=None)
    runs = [scripted("a").run("x" * 300_000, quota=quota) for _ in range(3)]
    assert runs[0]._record.notes == [] and "is full" in runs[-1]._record.notes[-1]
    assert processes.run(f"show(load_run({runs[0].id!r}).text)") == "a"
    assert prune(days=0) >= 2
    assert scripted("b").run("x" * 300_000, quota=quota)._record.notes == []
    assert processes.run(f"show(load_run({runs[-1].id!r}).text)") == "a"


def test_a_damaged_run_spoils_no_other(home, processes):
    first, second = processes.run("""
        agent = Agent(ScriptedModel(["a", "b"]))
        show(agent.run("1").id, agent.run("2").id)
    """)
    sql(home, f"UPDATE events SET event = '{{' WHERE run_id = '{first}'")
    with pytest.raises(StoreError, match="delete_run"):
        load_run(first)
    assert (load_run(second).text, len(history())) == ("b", 2)
