"""Where a job cannot tell whether its answers still hold, it asks."""

import contextlib
import itertools
import os
import sys
from pathlib import Path

import pytest

from jupyter_agent import Agent, ConfigError, ModelError, Price, Quota, QuotaExceeded
from jupyter_agent._core.commands import Resume, Submit
from jupyter_agent._reach import hearing, mentions, objects
from jupyter_agent._runs import recordings
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.host import SCRIPT
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import call
from jupyter_agent.tools import mcp, python
from tests.batches.cells import as_stored_by_a_release, ask, cell
from tests.batches.helpers import answering, words
from tests.support.runs import ended

CSV = "from pathlib import Path\nPath('r1.csv').write_text('a\\n1')\n"
CHILD = """import subprocess, sys
argv = [sys.executable, "-S", "-c", "print(open(f'r{1}.csv').read()[2:])"]
"""
LIVE = "import ctypes\ndef rate(): return ctypes.c_int(1).value"
UNSEEN = 'The stored answers to 1 row rest on what .* got from {}, .*on_change="keep"'


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("import polars as pl\ndef rate(n=1): return pl.read_csv(f'r{n}.csv').item()", "`polars`"),
        (
            "from polars import read_csv as r\ndef rate(): return r('r%d.csv' % 1).item()",
            "`polars`",
        ),
        (
            "import polars as pl\nq = pl.scan_csv('r1.csv')\ndef rate(): return q.collect().item()",
            "`polars`",
        ),
        (
            "import duckdb\ndb = duckdb.connect()\n"
            "def rate(n=1): return db.sql(f\"from 'r{n}.csv'\").fetchall()[0][0]",
            "`duckdb`",
        ),
        (
            "def rate(n=1):\n  from pyarrow import csv\n"
            "  return csv.read_csv(f'r{n}.csv')[0][0].as_py()",
            "`pyarrow`",
        ),
        (f"{CHILD}def rate(): return int(subprocess.check_output(argv))", "`subprocess`"),
        (
            f"{CHILD}from jupyter_agent.tools import command\nrate = command(argv, name='rate')",
            "another program",
        ),
        (
            "from jupyter_agent import tool\n@tool(isolated=True)\n"
            "def rate(n=1): return open(f'r{n}.csv').read()[2:]",
            "another program",
        ),
    ],
    ids=range(8),
)
def test_each_run_asks_about_what_native_code_or_a_program_gave(source, named):
    rate = cell(CSV + source)["rate"]
    assert ask(rate) == ("1", ["call", "plain"])
    Path("r1.csv").write_text("a\n2")
    with pytest.raises(ConfigError, match=UNSEEN.format(named)):
        ask(rate)
    assert ask(rate, on_change="keep") == ("1", [])
    assert [ask(rate, on_change="redo"), ask(rate, on_change="keep")] == [
        ("2", ["call"]),
        ("2", []),
    ]


@pytest.mark.parametrize(
    "source",
    [
        "import json, os, re, urllib.parse\ndef rate(): return len([json, os, re, urllib.parse])",
        "import numpy as np\nfrom dateutil import parser\ndef rate(): return len([np, parser])",
        "import polars as pl\nt = pl.DataFrame({'a': [1]})\ndef rate(): return t.item()",
    ],
    ids=range(3),
)
def test_a_tool_that_only_computes_needs_no_question(source):
    ask(cell(source)["rate"])
    RUNS.start_afresh()
    assert ask(cell(source)["rate"])[1] == []


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("import httpx2\nweb = httpx2.Client()\ndef rate(): return web.is_closed", "`httpx2`"),
        (
            "import lxml.etree\nclass Mine(lxml.etree.XMLParser): pass\n"
            "mine = Mine()\ndef rate(): return bool(mine)",
            "`lxml`",
        ),
        ("def rate():\n  import my_rates\n  return my_rates.N", "`socket`"),
    ],
    ids=range(3),
)
def test_a_connection_that_is_open_already_is_known_by_its_package(source, named, monkeypatch):
    Path("my_rates.py").write_text("import socket\nN = 1")
    monkeypatch.syspath_prepend(Path.cwd())
    ask(rate := cell(source)["rate"])
    sys.modules.pop("my_rates", None)
    with pytest.raises(ConfigError, match=UNSEEN.format(named)):
        ask(rate)


def test_a_hooks_connection_counts_and_a_models_does_not(server):
    server.script("ok")
    helper = Agent("openai-chat:test", base_url=server.base_url, price=Price(1, 1), name="helper")
    assert [ask(helper, "helper", {"prompt": "go"})[1] for _ in "12"] == [["call", "plain"], []]
    source = f"""class Fetch:
        def before_run(self, run, prompt):
            address = ("127.0.0.1", {server.origin.rpartition(":")[2]})
            __import__("socket").create_connection(address).close()"""
    job = answering(middleware=[cell(source)["Fetch"]()]).batch(["a"], "{}")
    job.run()
    with pytest.raises(ConfigError, match=UNSEEN.format("a server")):
        job.run()


def test_the_models_code_counts_by_the_packages_that_it_uses():
    def run():
        space = cell("import duckdb\ndb = duckdb.connect()")
        return ask(python(namespace=space), "python", {"code": "db.sql('select 1').fetchall()"})

    run()
    with pytest.raises(ConfigError, match=UNSEEN.format("`duckdb`")):
        run()


def test_an_upgrade_of_a_package_or_of_one_that_it_needs_is_seen(monkeypatch):
    site = Path("site-packages").absolute()

    def install(name, version, source, *lines):
        (about := site / f"{name}.dist-info").mkdir(parents=True, exist_ok=True)
        (about / "METADATA").write_text("\n".join([f"Name: {name}", f"Version: {version}", *lines]))
        (about / "RECORD").write_text(f"{name}.py,,")
        (site / f"{name}.py").write_text(source)
        os.utime(site, (version, version))

    def run(**options):
        try:
            return ask(cell("import vat\ndef rate(): return vat.N")["rate"], **options)
        finally:
            del sys.modules["vat"], sys.modules["vat_data"]

    install("vat", 1, "from vat_data import N", "Requires-Dist: Vat.Data (>=1)")
    install("vat_data", 1, "N = 1")
    monkeypatch.syspath_prepend(site)
    for module in (mentions, objects, hearing):
        monkeypatch.setattr(module, "LIBRARIES", (*module.LIBRARIES, str(site)))
    assert [run(), run()] == [("1", ["call", "plain"]), ("1", [])]
    install("vat_data", 2, "N = 20")
    with pytest.raises(ConfigError, match="A change in the version of `vat-data` may"):
        run()
    assert [run(on_change="redo"), run()] == [("20", ["call"]), ("20", [])]


@pytest.mark.filterwarnings("ignore:1 row of")
def test_work_that_goes_on_in_one_kernel_is_asked_about_once(person):
    def reply(text):
        return call("rate") if text[0] == "w" else next(answers)

    answers = itertools.chain(["ok"] * 3, [ModelError("Busy.")], itertools.repeat("ok"))
    agent = answering(reply, tools=[cell(LIVE)["rate"]])
    job = agent.batch(words(4), "{text}", quota=Quota(concurrency=1))
    job.pilot(1)
    assert ended(job.start(quota=Quota(steps=4))).state == "exhausted"
    failed = job.run(quota=Quota(steps=10))
    assert ended(INBOX.follow(failed.id, Resume())._run).usage.requests == 9
    assert person.questions == []
    person.answer = lambda question: Submit(question_id=question.id, values={"choice": 1})
    with pytest.raises(QuotaExceeded):
        job.run(quota=Quota(steps=13))
    assert (job.run(quota=Quota(steps=99)).usage.requests, len(person.questions)) == (17, 1)
    person.answer = lambda question: Submit(question_id=question.id, values={"choice": 0})
    assert [job.run().usage.requests for _ in "12"] == [17, 17]
    assert len(person.questions) == 3


def test_a_releases_answers_carry_over_and_the_next_run_asks(monkeypatch):
    rate = cell(LIVE)["rate"]
    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch)
        ask(rate)
    RUNS.start_afresh()
    assert ask(rate) == ("1", [])
    with pytest.raises(ConfigError, match=UNSEEN.format("`ctypes`").replace("1 row", "2 rows")):
        ask(rate)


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


def test_a_recording_of_a_servers_answers_is_asked_about_unless_it_is_only_replayed(
    monkeypatch, home
):
    monkeypatch.setattr(SCRIPT, "recordings", None)
    monkeypatch.setattr(recordings, "_latest", {})
    recordings.record_in("recorded")
    Path("server.py").write_text(SERVER)
    Path("r1.txt").write_text("1")
    tools = mcp({"mcpServers": {"s": {"command": sys.executable, "args": ["-S", "server.py"]}}})
    with contextlib.closing(tools):
        assert ask(tools, "s__rate") == ("1", ["call", "plain"])
        Path("r1.txt").write_text("2")
        for store in (home, f"{home}-empty"):
            monkeypatch.setenv("JUPYTER_AGENT_HOME", str(store))
            with pytest.raises(ConfigError, match=UNSEEN.format("an MCP server")):
                ask(tools, "s__rate")
        assert ask(tools, "s__rate", on_change="redo") == ("2", ["call"])
        monkeypatch.setenv("JUPYTER_AGENT_HOME", str(home))
        assert ask(tools, "s__rate", on_change="keep") == ("2", [])
        monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-ci")
        monkeypatch.setenv("JUPYTER_AGENT_REPLAY", "only")
        assert [ask(tools, "s__rate") for _ in "12"] == [("2", [])] * 2
