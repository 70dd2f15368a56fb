"""What any release stored opens whole. A saved format is never made again."""

import contextlib
import hashlib
import os
import sqlite3
from pathlib import Path

import pytest

from jupyter_agent import Budget, Memory, Workflow, history, load_run, metrics
from jupyter_agent._runs.host import Host
from jupyter_agent._runtime.model import recorder
from jupyter_agent._store import codec, nodes, schema
from tests.store.formats.make import FLOW, INBOX, SCOPE, labeller
from tests.support.runs import results, scripted, statuses, until

SAVED = sorted(Path(__file__).with_name("formats").glob("*.sql"))


@pytest.fixture(params=SAVED, ids=lambda path: path.stem)
def saved(request, home, monkeypatch):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "history.db", isolation_level=None)) as db:
        db.executescript(request.param.read_text("utf-8"))
        db.execute("UPDATE watchers SET folder = ?", (os.fsencode(home.parent / "inbox"),))
    monkeypatch.setattr(Host, "scope", lambda self: SCOPE)
    recorder.taken.clear()


def run_of(agent):
    table = history()
    return load_run(table["id"][table["agent"] == agent].iloc[0])


def test_every_earlier_format_is_saved():
    """The latest may still grow. It is saved when it is released."""
    assert {int(path.stem) for path in SAVED} >= {*range(1, len(schema.MIGRATIONS))}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_the_migrations_of_a_saved_format_are_as_they_were(path, monkeypatch):
    monkeypatch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[: int(path.stem)])
    query = "SELECT name, sql FROM sqlite_master ORDER BY name"
    with (
        contextlib.closing(sqlite3.connect(":memory:")) as then,
        contextlib.closing(sqlite3.connect(":memory:")) as now,
    ):
        then.executescript(path.read_text("utf-8"))
        schema.migrate(now)
        assert now.execute(query).fetchall() == then.execute(query).fetchall()


def test_runs_chats_and_budgets(saved):
    first = run_of("analyst")
    assert (first.text, results(first), first.code) == ("Three é.", ["3", "Three."], "x = 3\nx")
    assert (first.items[0].attachments[0].media_type, first.usage.requests) == ("image/gif", 4)
    assert Budget("team", 5, None).spent == pytest.approx(
        history().query("chat == 'sales'").usd.sum()
    )
    agent = scripted("Four.")
    agent.chat("sales").run("And now?")
    sent = [message.text for message in agent.model.requests[0].messages]
    assert [text.splitlines()[-1] for text in sent] == [
        "They counted.",
        "Sure?",
        "Yes.",
        "And now?",
    ]
    assert (run_of("victim").state, statuses(run_of("victim"))) == ("abandoned", ["unknown"])


@pytest.mark.parametrize(
    ("told", "variable", "returned_none"),
    [
        ("é…\n[The whole result is in the Python variable `q_2`.]\n[A `warning`.]", "q_2", False),
        ("The code ran and gave no output.", None, True),
        ("3", None, False),
    ],
)
@pytest.mark.parametrize("saved", SAVED[:2], indirect=True, ids=lambda path: path.stem)
def test_a_result_gets_fields_from_its_text(saved, home, told, variable, returned_none):
    with contextlib.closing(sqlite3.connect(home / "history.db", isolation_level=None)) as db:
        change = "json_set(event, '$.item.text', ?) WHERE instr(event, 'tool_result')"
        db.execute(f"UPDATE events SET event = {change}", (told,))
        schema.migrate(db)
        rows = db.execute("SELECT event FROM events WHERE instr(event, 'tool_result')").fetchall()
    result = codec.decode(rows[0][0], "", 1).item
    assert (result.text, result.variable, result.returned_none) == (told, variable, returned_none)


def test_replies_facts_and_answers_are_not_paid_for_again(saved):
    assert scripted(replay=True).run("Again?").text == "Stored."
    assert Memory("work").facts == {1: "Weights are in grams."}
    output = labeller(["new"]).batch(["a", "b", "c"], "Label {}", name="reviews").run().output
    assert output["output"].tolist() == ["old", "old", "new"]


@pytest.mark.parametrize("saved", SAVED[3:], indirect=True, ids=lambda path: path.stem)
def test_corrections(saved):
    output = labeller([]).batch(["c", "d"], "Check {}", name="checked").run().output
    assert output["output"].tolist() == ["old", "mine"]


def test_workflows_and_watchers(saved):
    agents = {"load": lambda: 1 / 0, "add": lambda table: int(table["n"].sum())}
    flow = Workflow.load(FLOW, agents=agents, on_change="keep")
    assert flow.run(resume=run_of("totals")).output["add"] == 3
    assert len(metrics().workflows) == 2
    Path("inbox").mkdir()
    for name in ("old", "new"):
        Path(f"inbox/{name}.txt").write_text(name)
    seen = []
    flow = Workflow.load(INBOX, agents={"see": lambda name: seen.append(name)})
    watcher = flow.watch("inbox", existing=True, settle=0)
    until(lambda: seen)
    watcher.stop(finish=True)
    watcher.wait()
    assert seen == ["new.txt"]


def test_what_a_watcher_of_format_3_had_finished_does_not_run_again(home):
    before = {
        "saved again": [("done", "A"), ("duplicate", "A")],
        "changed back": [("done", "B"), ("done", "C"), ("duplicate", "B")],
        "copy": [("duplicate", "A")],
        "mended": [("skipped", "bad"), ("done", "D")],
        "broken": [("failed", "E")],
        "queued": [("queued", "F")],
        "twin": [("duplicate", "F")],
        "old": [],
    }
    home.mkdir()
    Path("inbox").mkdir()
    with contextlib.closing(sqlite3.connect(home / "history.db", isolation_level=None)) as db:
        db.executescript(SAVED[2].read_text("utf-8"))
        db.execute("UPDATE watchers SET folder = ?", (os.fsencode(home.parent / "inbox"),))
        db.executescript("DELETE FROM arrivals; DELETE FROM sightings")
        for name, versions in before.items():
            (file := Path("inbox", name)).write_text(versions[-1][1] if versions else "")
            mark = f"{file.stat().st_size}:{file.stat().st_mtime_ns}"
            db.execute(
                "INSERT INTO sightings VALUES (1, ?, ?, ?)", (name.encode(), mark, not versions)
            )
            for number, (state, text) in enumerate(versions, 1):
                own = mark if number == len(versions) else "1:1"
                digest = hashlib.sha256(text.encode()).hexdigest()
                db.execute(
                    "INSERT INTO arrivals (id, watcher, path, mark, digest, generation, state, "
                    "arrived) VALUES (?, 1, ?, ?, ?, 0, ?, 1)",
                    (f"{name}{number}", name.encode(), own, digest, state),
                )
    seen = []
    flow = Workflow.load(INBOX, agents={"see": lambda name: seen.append(name)})
    results = flow.watch("inbox", settle=0, duration=0).wait().results
    assert sorted(seen) == ["queued", "twin"]
    assert results.groupby("state")["file"].agg(sorted).to_dict() == {
        "done": ["mended", "queued", "saved again", "twin"],
        "failed": ["broken"],
        "skipped": ["changed back", "copy"],
    }


@pytest.mark.parametrize("breaks", [False, True])
def test_a_migration_happens_wholly_or_not_at_all(saved, home, monkeypatch, breaks):
    step = ("CREATE TABLE later (x)", "no such statement" if breaks else "SELECT 1")
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, step))
    with pytest.raises(Exception, match="syntax") if breaks else contextlib.nullcontext():
        assert run_of("analyst").text == "Three é."
    with contextlib.closing(sqlite3.connect(home / "history.db")) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        (version,) = db.execute("PRAGMA user_version").fetchone()
    assert ("later" in tables, version == len(schema.MIGRATIONS)) == (not breaks, not breaks)


def test_an_attempt_of_format_2_is_only_a_bound_if_part_of_its_run_was():
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SAVED[1].read_text("utf-8"))
        db.execute("UPDATE attempts SET usd = 0.5")
        (unsure,) = db.execute("SELECT run_id FROM attempts").fetchone()
        db.execute("""UPDATE runs SET usage = '{"usd_up_to": 0.1}' WHERE id = ?""", (unsure,))
        schema.migrate(db)
        found = db.execute("SELECT run_id = ?, usd_up_to FROM attempts", (unsure,))
        assert set(found) == {(1, 0.5), (0, 0)}


def test_a_node_of_format_3_goes_to_the_attempt_that_finished_it():
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SAVED[2].read_text("utf-8"))
        (first,) = db.execute("SELECT run_id FROM nodes WHERE node = 'load'").fetchone()
        db.executescript(f"""
            CREATE TEMP TABLE later AS SELECT * FROM runs WHERE id = '{first}';
            UPDATE later SET id = 'later', resumed_from = id;
            INSERT INTO runs SELECT * FROM later;
            INSERT INTO attempts VALUES ('later', 'totals', 'add', 'add', 'success', 0, 0, 0, 0, 0);
            INSERT INTO events VALUES ('later', 2, '{{"text":"Skipped `more`, since"}}');
            INSERT INTO nodes VALUES
                ('{first}', 'add', 'success', NULL, '', '3'),
                ('{first}', 'more', 'skipped', NULL, '', 'null');
        """)
        schema.migrate(db)
        found = [[row.node for row in nodes.read_nodes(db, each)] for each in (first, "later")]
    assert found == [["load"], ["load", "add", "more"]]
