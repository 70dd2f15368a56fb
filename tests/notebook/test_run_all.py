"""Restart and Run All, on real kernels that share a store."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests.support.chat_server import calls
from tests.support.kernel import running_kernel

FORMATS = Path(__file__).parents[1] / "store" / "formats"


@pytest.fixture
def notebook(home, server):
    @contextmanager
    def started(name="sales.ipynb", **settings):
        env = {
            "JPY_SESSION_NAME": str(home.parent / name),
            "JUPYTER_AGENT_MODEL": "openai-chat:test",
            "JUPYTER_AGENT_BASE_URL": server.base_url,
        }
        env |= {f"JUPYTER_AGENT_{key}": value for key, value in settings.items()}
        # Without its file, the kernel would look for it, and might find another test's.
        if not (home.parent / name).exists():
            nbformat.write(new_notebook(), home.parent / name)
        with running_kernel(cwd=(home.parent / name).parent, env=env) as kernel:
            kernel.run("%load_ext jupyter_agent\nfrom jupyter_agent import *", cell_id="load")
            yield kernel

    return started


def run_all(kernel, again=False):
    kernel.run("x = 2", cell_id="data")
    kernel.run("%%agent --auto -o first\nDouble x.", cell_id="one", person=False)
    for _ in range(1 + again):
        kernel.run("%%agent --auto -o second\nWhy?", cell_id="two", person=False)
    return kernel.value("y, second.text, first.usage.requests + second.usage.requests")


def test_run_all_is_free_and_a_cell_run_again_asks_anew(notebook, server):
    server.script(calls(("python", {"code": "y = 2 * x\ny"})), "It is 4.", "Because.", "Just so.")
    with notebook() as kernel:
        kernel.execute("x = tow", cell_id="data")  # drafts that Run All will not repeat
        kernel.run("x = 3", cell_id="data")
        assert run_all(kernel) == (4, "Because.", 3)
    with notebook() as kernel:
        assert run_all(kernel, again=True) == (4, "Just so.", 1)
    with notebook() as kernel:
        assert run_all(kernel) == (4, "Just so.", 0), kernel.value("repr(second.items)")
    assert len(server.requests) == 4


def test_a_named_chat_gains_no_duplicates_and_belongs_to_its_notebook(notebook, home):
    asked = "[item.text for item in chat.items if item.type == 'user_message']"
    for _ in range(2):
        with notebook() as kernel:
            kernel.run("%cd /\nchat = Agent().chat('sales')", cell_id="open")
            before = kernel.value(asked)
            kernel.run("chat.run('1'); chat.run('2');", cell_id="one", person=False)
            kernel.run("chat.run('3');", cell_id="two", person=False)
            assert kernel.value(asked) == ["1", "2", "3"]
    assert before == ["1", "2", "3"]
    with notebook("other.ipynb") as first, notebook("other.ipynb") as second:
        for kernel in (first, second):
            kernel.run("chat = Agent().chat('sales')")
            assert kernel.value("chat.items") == []
        for kernel in (first, second):
            kernel.run("chat.run('1');", cell_id="one", person=False)
    with closing(sqlite3.connect(home / "history.db")) as db:
        query = "SELECT count(*) FROM turns JOIN notebooks ON id = scope WHERE kept AND path LIKE ?"
        assert db.execute(query, ("%other.ipynb",)).fetchone() == (1,)


def test_agents_md_joins_the_instructions_and_the_card_says_so(notebook, server, home):
    (home.parent / "AGENTS.md").write_text("Weights are in grams, café.\r\n", encoding="utf-8-sig")
    with notebook() as kernel:
        cell = kernel.run("%%agent\nHello", person=False)
        assert server.requests[0]["messages"][0]["content"].endswith(
            ":\nWeights are in grams, café."
        )
        assert "AGENTS.md" in cell.bundles[-1]["text/html"]
        (home.parent / "AGENTS.md").write_text("x" * 40_000)
        assert "over the limit" in kernel.execute("%%agent\nHello", person=False).error
        kernel.run("%config JupyterAgent.agents_md = False")
        kernel.run("%%agent\nHello", person=False)
        assert "AGENTS.md" not in server.requests[-1]["messages"][0]["content"]


def test_run_all_never_brings_back_an_attempt_that_was_asked_anew(notebook, server):
    wrong, right = (calls(("python", {"code": f"y = {value}"})) for value in (200, 4))
    server.script(wrong, "Wrong.", right, "Right.", right, "Right.")
    for tries in (2, 1):
        with notebook() as kernel:
            for _ in range(tries):
                kernel.run("%%agent --auto\nSet y.", cell_id="one", person=False)
            assert kernel.value("y") == 4


def test_what_a_release_stored_for_these_cells_is_replayed(notebook, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "history.db", isolation_level=None)) as db:
        db.executescript((FORMATS / "notebook" / "2.sql").read_text("utf-8"))
    with notebook() as kernel:
        kernel.run("from jupyter_agent.testing import ScriptedModel")
        kernel.run("from jupyter_agent.tools import python")
        kernel.run("%agent use Agent(ScriptedModel([]), tools=[python()])")
        assert run_all(kernel) == (4, "Because.", 0)
        assert kernel.value("history().requests.tolist()[2:]") == [0, 0]
    with closing(sqlite3.connect(home / "history.db")) as db:
        assert db.execute("SELECT count(*) FROM recordings").fetchone() == (2,)


def test_a_recording_travels_and_only_what_matters_is_asked_again(notebook, server, home):
    cells = {
        "record": "%agent record 'my recordings'  # beside it",
        "note": "Refunds do not count.",
        "data": "import numpy as np\nx = [0.0, 2.0]\ndef score(v): return np.log(v)",
        "scratch": "len(x)",
        "one": "%%agent --auto -o first\nScore x.",
        "two": "%%agent -o second\nExplain the code above.",
    }
    facts = "[(r.text, r.usage.requests, r._record.notes[-1:]) for r in (first, second)]"

    def execute(path, cells, **env):
        made = [
            (new_markdown_cell if id == "note" else new_code_cell)(text, id=id)
            for id, text in cells.items()
        ]
        nbformat.write(new_notebook(cells=made), path)
        with notebook(path, **env) as kernel:
            for each in made:
                if each.cell_type == "code":
                    last = kernel.execute(each.source, cell_id=each.id, person=False)
            return kernel.value(facts) if last.status == "ok" else last.error

    server.script(calls(("python", {"code": "score(x).tolist()"})), "Scored.", "It takes logs.")
    asked = execute(home.parent / "mine.ipynb", cells)
    assert [each[:2] for each in asked] == [("Scored.", 2), ("It takes logs.", 1)]

    theirs = home.parent / "theirs"
    shutil.copytree(home.parent / "my recordings", theirs / "my recordings")
    env = {"HOME": str(theirs / "store"), "MODEL": "", "BASE_URL": "", "REPLAY": "only"}
    del cells["scratch"]
    cells["note"] = "Refunds count."
    cells["data"] = cells["data"].replace("x = [0.0, 2.0]", "import json\nx=[0.0,2.0]  # raw")
    note = (
        "The notes around this cell have changed since this was asked. Ask again if that matters."
    )
    replayed = execute(theirs / "paper.ipynb", cells, **env)
    assert replayed == [("Scored.", 0, [note]), ("It takes logs.", 0, [note])]
    cells["data"] += "\nprint(score(x))"
    assert "since the code above it has changed" in execute(theirs / "paper.ipynb", cells, **env)
    assert len(server.requests) == 3
