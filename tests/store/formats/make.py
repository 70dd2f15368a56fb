"""Saves a store with something of every kind, as N.sql, for the format that is current.

python -m tests.store.formats.make
"""

import contextlib
import itertools
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from jupyter_agent import Agent, Budget, Memory, Price, Quota, Workflow
from jupyter_agent._runs.host import Host
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python

SCOPE = "notebook.ipynb"
PIXEL = b"GIF89a\x01\x00\x01\x00\x00\x00\x00;"
FLOW = {
    "name": "totals",
    "nodes": [
        {"id": "load", "agent": "load"},
        {"id": "add", "agent": "add", "input": {"table": "{{load.output}}"}},
    ],
}
INBOX = {
    "name": "inbox",
    "nodes": [{"id": "see", "agent": "see", "input": {"name": "{{trigger.fileName}}"}}],
}


def labeller(replies):
    return Agent(ScriptedModel(replies, price=Price(1, 1)), name="labeller")


def fill():
    helper = Agent(ScriptedModel(["Three."]), name="helper")
    replies = [call("python", code="x = 3\nx"), call("helper", prompt="Spell 3."), "Three é."]
    model = ScriptedModel([*replies, "Yes.", "They counted."], price=Price(10, 10))
    tools = [python(namespace={}), helper]
    quota = Quota(budget=Budget("team", 5, None))
    chat = Agent(model, name="analyst", tools=tools, approve="auto", quota=quota).chat("sales")
    chat.run(["Count.", PIXEL])
    chat.run("Sure?")
    chat.compact()
    Agent(ScriptedModel(["Stored."]), name="replayer", replay=True).run("Again?")
    Memory("work").add("Weights are in grams.")
    labeller(itertools.repeat("old")).batch(["a", "b"], "Label {}", name="reviews").run()
    checked = labeller(itertools.repeat("old")).batch(["c", "d"], "Check {}", name="checked")
    checked.run()
    checked.correct({1: "mine"})
    agents = {"load": lambda: pd.DataFrame({"n": [1, 2]}), "add": lambda table: 1 / 0}
    with contextlib.suppress(Exception):
        Workflow.load(FLOW, agents=agents).run()
    Path("inbox").mkdir()
    Path("inbox/old.txt").write_text("old")
    flow = Workflow.load(INBOX, agents={"see": lambda name: name})
    flow.watch("inbox", existing=True, settle=0, duration=1).wait()
    Agent(ScriptedModel([call("die")]), name="victim", tools=[die]).run("Crash.")


def die():
    os._exit(0)


def save():
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"JUPYTER_AGENT_HOME": folder, "PYTHONPATH": str(Path.cwd())}
        command = [sys.executable, "-m", __spec__.name, "fill"]
        subprocess.run(command, cwd=folder, env=env, check=True)
        with contextlib.closing(sqlite3.connect(Path(folder, "history.db"))) as db:
            db.execute("UPDATE watchers SET folder = CAST('inbox' AS BLOB)")
            names = ("application_id", "user_version")
            marks = {name: db.execute(f"PRAGMA {name}").fetchone()[0] for name in names}
            lines = [*(f"PRAGMA {name} = {mark};" for name, mark in marks.items()), *db.iterdump()]
    text = "\n".join(lines).replace(folder, ".").replace(str(Path.cwd()), ".")
    Path(__file__).with_name(f"{marks['user_version']}.sql").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    Host.scope = lambda self: SCOPE
    fill() if sys.argv[1:] else save()
