"""On a real Dask cluster of two processes."""

import os
import signal
import sys
import threading
import time

import cloudpickle
import dask
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from jupyter_agent import Agent, ConfigError, Price, Quota, Workflow, on_cancel, progress, tool
from jupyter_agent.testing import call
from tests.batches.helpers import answering, words
from tests.support.chat_server import Endless, HttpError, Say
from tests.support.runs import ended, recorded_events, until

pytestmark = pytest.mark.xdist_group("cluster")
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # as a notebook's functions go


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        # Or a worker that is down at the wrong moment after an earlier kill is dropped for good.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def agent_at(server, **options):
    settings = {"max_tokens": 1000}
    return Agent(
        "openai-chat:test",
        base_url=server.base_url,
        price=Price(1, 1),
        settings=settings,
        **options,
    )


def calling(function, **options):
    def reply(text):
        return call("work", word=text) if text.startswith("w") else text

    return answering(reply, tools=[tool(function, name="work", **options)])


def test_requests_leave_from_the_workers_and_the_cap_holds(client, server, monkeypatch):
    monkeypatch.setattr("jupyter_agent._providers.client.Client.post", None)  # in the kernel only
    server.script(lambda body: Say(body["messages"][-1]["content"].upper(), usage=(50, 250)))
    job = agent_at(server).batch(words(30), "{text}", executor=client)
    first = ended(job.start(quota=Quota(usd=0.003)))
    assert (first.state, len(server.requests) * 300 / 1e6 <= 0.003) == ("exhausted", True)
    assert job.run().output["output"].tolist() == [f"W{n}" for n in range(30)]
    assert len(server.requests) == 30


def test_a_wrong_key_keeps_its_kind(client, server):
    server.script(HttpError(401))
    run = ended(agent_at(server).batch(words(30), "{text}").start(executor=client))
    assert type(run.error).__name__ == "AuthenticationError"


def test_tools_run_on_the_workers_and_report_progress(client):
    def work(word: str):
        progress(1, 1, "there")
        time.sleep(0.3 if word == "w0" else 0)
        return 1 / 0 if word == "w1" else os.getpid()

    with recorded_events() as events:
        output = calling(work).batch(words(8), "{text}", executor=client).run().output["output"]
    assert "ZeroDivisionError" in output.pop(1)
    assert set(map(int, output)) <= set(client.run(os.getpid).values())
    assert "there" in {e.progress.message for e in events if getattr(e, "progress", None)}


def test_a_worker_can_start_no_run_of_its_own(client):
    def work(word: str):
        return Agent().run("unmetered")

    output = calling(work).batch(words(1), "{text}", executor=client).run().output
    assert "cannot start on a Dask worker" in output["output"][0]


def test_what_a_tool_read_on_a_worker_is_not_served_unasked(client):
    job = calling(lambda word: "ok").batch(words(1), "{text}", executor=client)
    job.run()
    with pytest.raises(ConfigError, match="what `work` got from another program"):
        job.run()


def test_stopping_closes_the_workers_streams_and_drops_what_is_queued(client, server, monkeypatch):
    # Twelve round trips to the scheduler can outlast the usual grace on a busy machine.
    monkeypatch.setattr("jupyter_agent._runtime.run.execution.GRACE_SECONDS", 60)
    server.script(Endless())
    run = (
        agent_at(server)
        .batch(words(50), "{text}", quota=Quota(concurrency=12))
        .start(executor=client)
    )
    server.wait_for(lambda: server.open_streams == 4)
    run.cancel()
    assert ended(run).state == "cancelled"
    server.wait_for(lambda: server.open_streams == 0)
    until(lambda: not any(client.processing().values()))
    assert len(server.requests) <= run.usage.requests < 12


def test_stopping_ends_a_tool_on_a_worker(client, tmp_path):
    def work(word: str):
        on_cancel((tmp_path / "told").touch)
        try:
            (tmp_path / "began").touch()
            while True:
                time.sleep(0.01)
        finally:
            (tmp_path / "ended").touch()

    run = calling(work).batch(words(1), "{text}", executor=client).start()
    until((tmp_path / "began").exists)
    run.cancel()
    assert (ended(run).state, (tmp_path / "ended").exists()) == ("cancelled", True)
    until((tmp_path / "told").exists)


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_lost_workers_call_runs_again_only_if_that_is_safe(client, tmp_path, idempotent):
    def work(word: str):
        with (tmp_path / "calls").open("a") as file:
            file.write("1")
        if (tmp_path / "calls").read_text() == "1":
            os.kill(os.getpid(), signal.SIGKILL)
        return "done"

    agent = calling(work, idempotent=idempotent)
    (output,) = agent.batch(words(1), "{text}", executor=client).run().output["output"]
    assert (tmp_path / "calls").read_text() == ("11" if idempotent else "1")
    assert output == "done" if idempotent else "outcome is unknown" in output
    client.wait_for_workers(2)


def test_a_lost_workers_request_is_sent_again_and_its_reservation_is_spent(client, server):
    server.script(Endless(), Say("ok", usage=(5, 5)))
    run = agent_at(server).batch(words(1), "{text}", executor=client).start()
    server.wait_for(lambda: server.open_streams == 1)
    (busy,) = (address for address, tasks in client.processing().items() if tasks)
    os.kill(client.run(os.getpid, workers=[busy])[busy], signal.SIGKILL)
    assert run.wait().output["output"][0] == "ok"
    assert (len(server.requests), run.usage.requests, run.usage.output_tokens) == (2, 2, 1005)
    client.wait_for_workers(2)


def test_a_workflows_nodes_run_on_the_workers_and_a_lost_one_follows_its_declaration(
    client, server, tmp_path
):
    def load():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"table": pd.DataFrame({"n": [1, 2]}), "pid": os.getpid()}

    nodes = [
        {"id": "load", "agent": "load", "idempotent": True},
        {"id": "add", "agent": "add", "input": {"table": "{{load.output.table}}"}},
        {"id": "say", "agent": "say", "prompt": "It is {{add.output}}."},
    ]
    agents = {"load": load, "add": lambda table: int(table["n"].sum()), "say": agent_at(server)}
    output = Workflow.load({"nodes": nodes}, agents=agents, executor=client).run().output
    assert (output["add"], output["say"]) == (3, "done")
    assert output["load"]["pid"] in client.run(os.getpid).values()
    client.wait_for_workers(2)


def test_what_cannot_be_sent_is_named(client):
    lock = threading.Lock()
    job = calling(lambda word: lock.locked()).batch(words(1), "{text}", executor=client)
    assert "cannot be copied" in job.run().output["output"][0]
    with pytest.raises(ConfigError, match=r"dask\.distributed\.Client"):
        job.run(executor="dask")
