"""The places in which a run can be interrupted, for the tests and the benchmark alike."""

import json
import re

from tests.support.chat_server import Endless, calls
from tests.support.kernel import greet

SET_UP = """
import asyncio, contextlib, json, os, sqlite3, time
from jupyter_agent import Agent, on_cancel, runs, subscribe, tool
from jupyter_agent.tools import python

running = []
log = open("signs.log", "w", buffering=1)  # not print, which the python tool captures

@contextlib.contextmanager
def at_work():
    running.append(1)
    try:
        log.write("at work\\n")
        yield
    finally:
        running.pop()

def sleeps():
    with at_work():
        time.sleep(600)

def spins():
    with at_work():
        while True:
            pass

async def awaits():
    with at_work():
        await asyncio.sleep(600)

def queries():
    connection = sqlite3.connect(":memory:")
    on_cancel(connection.interrupt)
    # The sign comes from inside the query, so that no interrupt can arrive before it.
    connection.create_function("sign", 0, lambda: log.write("at work\\n") and 1)
    running.append(1)
    try:
        endless = "with recursive n(i) as (select sign() union all select i + 1 from n)"
        connection.execute(f"{endless} select count(*) from n").fetchone()
    finally:
        running.pop()

@tool(needs_approval=lambda arguments: True)
def asks():
    return "approved"

def note(event):
    if event.type == "question_asked":
        log.write(f"at work {json.dumps([event.run_id, event.question.id])}\\n")
    elif event.type == "text_streamed" and event.field == "text" and event.run_id not in spoke:
        spoke.add(event.run_id)
        log.write("spoke\\n")

spoke = set()
if "unsubscribe" in globals():
    unsubscribe()
unsubscribe = subscribe(note)
tools = [sleeps, spins, awaits, queries, asks, python()]
agent = Agent("openai-chat:test", base_url=BASE_URL, tools=tools, approve="auto")
chats = [agent.chat() for _ in range(3)]
"""

PARTIAL = "word "
PLACES = {
    "mid-stream": Endless(PARTIAL),
    "sleeping tool": calls(("sleeps", {}), text=PARTIAL),
    "spinning tool": calls(("spins", {}), text=PARTIAL),
    "async tool": calls(("awaits", {}), text=PARTIAL),
    "SQLite query": calls(("queries", {}), text=PARTIAL),
    "model code": calls(("python", {"code": "with at_work(): time.sleep(600)"}), text=PARTIAL),
    "approval": calls(("asks", {}), text=PARTIAL),
}
CELLS = {
    "run": ("chats[0].run('go')", 1),
    "arun": ("await chats[0].arun('go')", 1),
    "gather": ("await asyncio.gather(*(chat.arun('go') for chat in chats))", 3),
}


def set_up(kernel, server):
    kernel.run(f"BASE_URL = {server.base_url!r}\n{SET_UP}")


def signs(kernel):
    return (kernel.cwd / "signs.log").read_text()


def question(kernel):
    """The run's id and the question's, once one has been asked."""
    found = kernel.wait_for(lambda: re.search(r"at work (.*)\n", signs(kernel)))
    return json.loads(found[1])


def get_to(kernel, server, place, code, count=1):
    """Start a cell, and return it once its runs are in that place."""
    set_up(kernel, server)
    server.script(PLACES[place])
    cell = kernel.start(code)
    greet(kernel, cell)
    # Sync tools share the main thread, so only one of them is ever at work.
    at_work = {"mid-stream": 0, "async tool": count, "approval": count}.get(place, 1)

    def is_there():
        assert not cell.reply, cell.error
        seen = signs(kernel)
        return seen.count("spoke") >= count and seen.count("at work") >= at_work

    kernel.wait_for(is_there)
    return cell
