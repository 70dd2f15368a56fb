"""The kernel's side of the status item and the sidebar, with a stand-in for the page."""

import itertools
import json
import uuid
from pathlib import Path

import pytest

from jupyter_agent._notebook.overview import wire
from jupyter_agent._notebook.overview.link import GAP_SECONDS
from jupyter_agent._notebook.overview.wire import COMM
from scripts import wire_types
from tests.support.kernel import PATIENCE, VERSIONS, running_kernel

SET_UP = """
%load_ext jupyter_agent
import asyncio, itertools
from jupyter_agent import *
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent._core.model import ModelReply

class Dime:
    "Each request costs ten cents."
    name, price = "dime", Price(0, 0)
    def __init__(self, *calls):
        self.calls = list(calls)
    async def stream(self, request):
        yield "ok"
        calls, self.calls = self.calls[:1], self.calls[1:]
        yield ModelReply(calls=calls, input_tokens=1, output_tokens=1, usd=0.1)

slow = Agent(ScriptedModel(itertools.repeat("never"), delay=600))
"""


class Page:
    """Reads the overview's messages, whichever cell they come under."""

    def __init__(self, kernel):
        self.kernel, self.heard, self.answers_roll = kernel, [], False
        channel = kernel.client.iopub_channel
        receive = channel.get_msg

        def overhear(timeout=None):
            message = receive(timeout=timeout)
            if message["content"].get("comm_id") == COMM:
                self.heard.append(message)
                if self.answers_roll and message["content"]["data"]["type"] == "roll_call":
                    self.send({"type": "hello"})
            return message

        channel.get_msg = overhear

    def send(self, data):
        client = self.kernel.client
        client.shell_channel.send(client.session.msg("comm_msg", {"comm_id": COMM, "data": data}))

    def stop(self, row, id=None):
        self.send({"type": "stop", "id": id or uuid.uuid4().hex, "row": row})

    def until(self, **wanted):
        def latest():
            data = self.heard[-1]["content"]["data"] if self.heard else {}
            return data if wanted.items() <= data.items() else None

        return self.kernel.wait_for(latest)

    def fresh(self):
        self.heard.clear()
        self.send({"type": "hello"})
        return self.until(type="snapshot")


@pytest.fixture(scope="module", params=VERSIONS)
def page(request):
    with running_kernel(request.param) as kernel:
        page = Page(kernel)
        kernel.run(SET_UP)
        kernel.run("Agent(Dime()).run('first')", cell_id="first-cell")
        page.before_hello = list(page.heard)
        page.first = page.fresh()
        yield page


def dollars(snapshot):
    return float(snapshot["spend"].lstrip("~$"))


def test_nothing_is_sent_before_a_hello_and_nothing_is_missed(page):
    assert page.before_hello == []
    [run] = page.first["runs"]
    assert (run["title"], run["label"], run["cell_id"]) == ("first", "Done", "first-cell")
    assert page.first["spend"] == run["spend"] == "$0.10"


def test_a_sub_agent_and_a_resumed_run_are_counted_once(page):
    before = page.fresh()
    page.kernel.run("""
helper = Agent(Dime(), name="helper")
boss = Agent(Dime(call("helper", prompt="help")), tools=[helper])
try:
    boss.run("delegate", quota=Quota(steps=2))
except QuotaExceeded as error:
    last = boss.run(resume=error.run, quota=Quota(steps=5))
""")
    assert page.kernel.value("round(last.usage.usd, 6)") == 0.3
    after = page.until(total=before["total"] + 2, active=0)
    assert dollars(after) - dollars(before) == pytest.approx(0.3)
    assert [run["spend"] for run in after["runs"][:2]] == ["$0.10", "$0.20"]


def test_spend_outlives_the_runs_and_messages_stay_small_and_few(page):
    before = page.fresh()
    page.kernel.run(
        "for n in range(110): Agent(Dime()).run('\\U0001f600\\ud800' * 200)", person=False
    )
    after = page.until(total=before["total"] + 110, active=0)
    assert page.kernel.value("len(runs())") == 100
    assert dollars(after) - dollars(before) == pytest.approx(11)
    assert len(after["runs"]) == 50 and len(json.dumps(after, ensure_ascii=False).encode()) < 50_000
    times = [message["header"]["date"].timestamp() for message in page.heard]
    assert min(b - a for a, b in itertools.pairwise(times)) > 0.9 * GAP_SECONDS


def test_stop_reaches_a_blocked_cell_and_leaves_other_runs(page):
    cell = page.kernel.start("other = slow.start('other'); slow.run('blocking')")
    blocking = page.kernel.wait_for(
        lambda: next((r for r in page.until(active=2)["runs"] if r["title"] == "blocking"), None)
    )
    page.stop(blocking["id"])
    assert page.kernel.finish(cell).error == "RunCancelled: Stopped."
    assert page.kernel.value("other.state.final") is False
    page.stop(None)
    page.until(active=0)


def test_a_chat_is_one_row_and_stops_with_all_its_turns(page):
    page.kernel.run("chat = slow.chat('sales'); chat.clear()")  # both kernels share the store
    page.kernel.run("chat.start('one'); chat.start('two');")
    page.until(active=2)
    [chat] = page.fresh()["chats"]
    assert (chat["title"], chat["detail"], chat["active"]) == ("sales", "2 turns", True)
    page.stop(chat["id"])
    assert page.until(active=0)["chats"][0]["active"] is False


def test_a_chat_is_listed_with_the_turns_that_it_has_now(page):
    def listed():
        return {chat["title"]: chat["detail"] for chat in page.fresh()["chats"]}

    page.kernel.run("chat = Agent(Dime()).chat('counted'); chat.clear(); chat.run('1');")
    for _ in range(2):
        page.kernel.run("chat.run('2');", cell_id="again")
    assert listed()["counted"] == "2 turns"
    with running_kernel(page.kernel.version, cwd=page.kernel.cwd) as later:
        later_page = Page(later)
        later.run("from jupyter_agent import *; chat = Agent().chat('counted')", cell_id="open")
        [row] = later_page.fresh()["chats"]
        assert (row["detail"], row["cell_id"], row["active"]) == ("2 turns", "open", False)
        later.run("chat.clear()")
        later_page.until(chats=[])


def test_malformed_and_repeated_commands_stop_nothing(page):
    page.stop(None, id="once")
    page.fresh()
    page.kernel.run("kept = slow.start('kept')")
    page.stop(None, id="once")
    for data in (
        None,
        ["stop"],
        {"type": "stop"},
        {"type": "stop", "id": "a"},
        {"type": "stop", "id": "b", "row": 0},
        {"type": "stop", "id": "", "row": None},
        {"type": "stop", "id": "c" * 65, "row": None},
        {"type": "execute", "id": "d", "row": None},
    ):
        page.send(data)
    for _ in range(200):
        page.send({"type": "hello"})
    page.fresh()
    assert page.kernel.value("kept.state") in ("queued", "running")
    page.stop(None)
    page.until(active=0)


def test_the_doctor_tells_whether_a_page_answers(page):
    kernel = page.kernel
    kernel.run("import jupyter_agent._doctor.setup as s; s._ANSWER_SECONDS = 0.05")
    facts = "{r['name']: r['data'] for r in doctor(seconds=0.01).to_dict()['setup']}"
    alone = kernel.value(facts)
    assert alone["Extension"]["answers"] is False
    clicks = "between_tools" if kernel.version == "ipykernel6" else "always"
    assert alone["Clicks"] == {"clicks": clicks}

    page.answers_roll = True
    kernel.run(f"s._ANSWER_SECONDS = {PATIENCE}\n%agent use slow")
    [result] = kernel.run("%agent doctor").of_type("execute_result")
    for form in ("text/html", "text/plain"):
        assert "loaded in this page" in result["data"][form] and "scripted" in result["data"][form]


def test_the_pages_types_are_the_kernels(monkeypatch):
    monkeypatch.setattr(wire_types, "wire", wire)
    monkeypatch.setattr(wire_types, "ROOTS", ("KernelMessage", "BrowserMessage"))
    monkeypatch.setattr(wire_types, "CONSTANTS", ("COMM", "CHAT"))
    written = Path(wire_types.TARGET.parent, "overview", "wire.ts").read_text("utf-8")
    assert written.partition("\n")[2] == wire_types.typescript().partition("\n")[2]
