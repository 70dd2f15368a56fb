"""What cannot be recorded does not start, and all goes on once there is room."""

import itertools
from pathlib import Path
from types import SimpleNamespace

import pytest

from jupyter_agent import (
    Agent,
    AgentError,
    Budget,
    Price,
    Quota,
    StoreError,
    Workflow,
    history,
    tool,
)
from jupyter_agent._cards.views.watcher_view import WatcherScene
from jupyter_agent._store.sqlite.connection import Connection
from jupyter_agent._workflows.watching.watcher import _WatcherHandle
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import results, scripted, statuses, until

PRICE = Price(1, 1)


@pytest.fixture
def disk(home, monkeypatch):
    """While `full`, SQLite refuses every write."""
    disk, begin = SimpleNamespace(full=False), Connection._begin

    def maybe_full(self, max_mb):
        if self._db:
            self._db.execute("PRAGMA query_only = OFF")
        db = begin(self, max_mb)
        if disk.full and self.path.parent == home:
            db.execute("PRAGMA query_only = ON")
        return db

    monkeypatch.setattr(Connection, "_begin", maybe_full)
    disk.fill = lambda: setattr(disk, "full", True)
    yield disk
    disk.full = False


def filling(disk, replies, at):
    """The disk fills while the reply numbered `at` is made."""
    for number, reply in enumerate(replies):
        disk.full |= number == at
        yield reply


@pytest.mark.parametrize(("price", "budget"), [(PRICE, None), (None, None), (PRICE, "team")])
def test_no_request_that_may_cost_money_is_sent(disk, server, price, budget):
    server.script("done")
    quota = Quota(budget=Budget(budget, 1)) if budget else Quota()
    agent = Agent("openai-chat:test", base_url=server.base_url, price=price, quota=quota)
    disk.fill()
    with pytest.raises(StoreError, match="Then resume") as raised:
        agent.run("go")
    assert (server.requests, raised.value.run.usage.usd) == ([], 0)
    disk.full = False
    assert agent.run(resume=raised.value.run).text == "done"
    assert sorted(history().state) == ["failed", "succeeded"]


def test_free_and_idempotent_work_goes_on_and_is_saved_later(disk, processes):
    disk.fill()
    look = tool(lambda: "seen", name="look", idempotent=True)
    run = scripted(call("look"), "done", tools=[look]).run("go")
    assert results(run) == ["seen"] and "could not be saved" in run._record.notes[-1]
    disk.full = False
    until(lambda: run._execution.store.problem is None)
    assert processes.run(f"show(load_run({run.id!r}).text)") == "done"


@pytest.mark.parametrize("nested", [False, True])
def test_an_effect_waits_for_room_and_then_happens_once(disk, nested):
    paid = []
    pay = tool(lambda: paid.append(1), name="pay")
    replies = filling(disk, [call("pay"), call("pay"), "done"], at=0)
    agent = Agent(ScriptedModel(replies), tools=[pay], name="clerk")
    if nested:
        agent = scripted(call("clerk", prompt="pay"), "done", tools=[agent])
    with pytest.raises(StoreError) as raised:
        agent.run("go")
    assert paid == [] and "unknown" not in statuses(raised.value.run)
    disk.full = False
    assert (agent.run(resume=raised.value.run).text, paid) == ("done", [1])


def test_a_batch_keeps_its_answers_and_pays_for_no_row_again(disk, processes):
    model = ScriptedModel(filling(disk, itertools.repeat("a"), at=3), price=PRICE)
    batch = Agent(model).batch(list(range(8)), "{}", name="rows", quota=Quota(concurrency=1))
    with pytest.raises(StoreError):
        batch.run()
    assert len(model.requests) == 4
    disk.full = False
    assert (batch.run().output["output"].tolist(), len(model.requests)) == (["a"] * 8, 8)
    again = "Agent(ScriptedModel([], price=Price(1, 1))).batch(list(range(8)), '{}', name='rows')"
    assert processes.run(f"show({again}.run().output['output'].tolist())") == ["a"] * 8


def flow_of(done, disk):
    nodes = [
        {"id": "first", "agent": "first", "idempotent": False},
        {"id": "second", "agent": "second", "idempotent": False, "needs": ["first"]},
    ]

    def first():
        disk.full = not done
        done.append("first")

    agents = {"first": first, "second": lambda: done.append("second")}
    return Workflow.load({"name": "two", "nodes": nodes}, agents=agents)


def test_a_workflow_stops_between_its_effects(disk):
    done = []
    flow = flow_of(done, disk)
    with pytest.raises(AgentError, match="could not be recorded") as raised:
        flow.run()
    assert done == ["first"]
    disk.full = False
    flow.run(resume=raised.value.run)
    assert done == ["first", "second"]


def test_a_watcher_pauses_and_goes_on_by_itself(disk):
    done = []
    Path("in").mkdir()
    Path("in/a.txt").write_text("a")
    watcher = flow_of(done, disk).watch("in", existing=True, settle=0)
    until(lambda: "will go on by itself" in repr(watcher))
    assert WatcherScene(_WatcherHandle(watcher)).text().startswith("Paused")
    assert done == ["first"]
    disk.full = False
    until(lambda: watcher.counts["done"])
    watcher.stop()
    watcher.wait()
    assert (done, watcher.counts["failed"]) == (["first", "second"], 0)
