"""What work leaves behind, and how much of it waiting causes. Counts, never times."""

import asyncio
import gc
import itertools
import socket
import subprocess
import sys
import threading
import tracemalloc
import weakref

import psutil

from jupyter_agent import Agent, Price, Quota, delete_run, subscribe
from jupyter_agent._runs import registry
from jupyter_agent._runs.open_store import open_store
from jupyter_agent._runtime.run.execution import Execution
from jupyter_agent._runtime.run.gate import Gate, Pool, Ticket
from jupyter_agent._runtime.threads import event_loops
from jupyter_agent.testing import ScriptedModel
from tests.support.chat_server import calls


def served(server, **options):
    return Agent("openai-chat:test", base_url=server.base_url, price=Price(1, 1), **options)


def executions():
    gc.collect()
    return sum(type(each) is Execution for each in gc.get_objects())


def test_runs_leave_no_threads_sockets_or_results_behind(server, home, monkeypatch):
    class Result:
        pass

    def fetch():
        results.append(weakref.ref(result := Result()))
        return result

    def run_and_count(times):
        for _ in range(times):
            server.script(calls(("fetch", {})), "done")
            agent.run("go")
        gc.collect()
        return set(threading.enumerate()), len(psutil.Process().net_connections())

    monkeypatch.setattr(registry, "RUNS_KEPT", 2)
    agent, results = served(server, tools=[fetch]), []
    threads, sockets = run_and_count(2)
    later_threads, later_sockets = run_and_count(20)
    assert later_threads <= threads and later_sockets <= sockets
    assert [result() is not None for result in results] == [False] * 20 + [True] * 2


def test_a_batch_keeps_no_finished_row(server, home):
    def count(event):
        if event.type == "request_sent" and "Row 55" in event.request.messages[0].text:
            during.append(executions())

    before, during = executions(), []
    unsubscribe = subscribe(count)
    try:
        served(server).batch(range(60), "Row {n}", quota=Quota(concurrency=2)).run()
    finally:
        unsubscribe()
    assert during[0] - before <= 5  # the job, and each worker's row and the one before it


def test_neither_idle_connections_nor_timers_keep_a_job_alive(server, home):
    run = served(server).batch(range(3), "Row {n}").run()
    job = weakref.ref(run._execution)
    delete_run(run)
    del run
    open_store().call(id)  # so that both threads have let go of their last work
    event_loops.call(int)
    gc.collect()
    assert job() is None


def test_a_connection_that_is_stopped_at_any_step_of_its_opening_is_closed():
    async def stopped_after(steps):
        loop = asyncio.get_running_loop()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            opening = loop.create_task(loop.create_connection(Noting, sock=ours))
            for _ in range(steps):
                await asyncio.sleep(0)
            opening.cancel()
            await asyncio.wait([opening])
            if not opening.cancelled():
                opening.result()[0].close()
            await asyncio.sleep(0)
            assert all(each.is_closing() for each in made)
            return opening.cancelled()

    class Noting(asyncio.Protocol):
        def connection_made(self, transport):
            made.append(transport)

    made = []
    assert {event_loops.submit(stopped_after(n)).result() for n in range(10)} == {True, False}


def test_requests_behind_the_cap_go_in_order_and_are_not_all_looked_at_each_time():
    class Counting(Gate):
        looks = 0

        def _admit(self, ticket):
            self.looks += 1
            return super()._admit(ticket)

    async def request(number):
        ticket = Ticket(Pool(None), object)
        await gate.enter(ticket)
        order.append(number)
        await asyncio.sleep(0)
        gate.leave(ticket)

    async def scenario():
        await asyncio.gather(*map(request, range(500)))

    gate, order = Counting(), []
    gate.requests.limit = 4
    asyncio.run(scenario())
    assert order == list(range(500)) and gate.looks <= 1000


def test_a_first_run_loads_no_library_that_it_has_no_use_for(server, home):
    code = f"""
import sys, jupyter_agent
jupyter_agent.Agent("openai-chat:test", base_url={server.base_url!r}).run("go")
print({{"mcp", "genai_prices", "pandas", "jupyter_agent.tools"}} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == "set()"


def test_each_turn_of_a_chat_adds_as_much_memory_as_the_last():
    model = ScriptedModel(itertools.repeat("It is 12."))
    chat, held = Agent(model).chat(), []
    tracemalloc.start()
    try:
        for turn in range(161):
            chat.run("And now?")
            model.requests.clear()
            if turn % 40 == 0:
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[4] - held[3] < 1.3 * (held[2] - held[1])
