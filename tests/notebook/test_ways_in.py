"""A click behaves as a cell does, on real kernels."""

import html
import json
import re
import time
import uuid

import pytest

from tests.support.chat_server import HttpError, Say, calls
from tests.support.interrupts import question, set_up, signs
from tests.support.kernel import WIDGET, click, greet
from tests.support.runs import until

NOTEBOOK = """
%load_ext jupyter_agent
%config JupyterAgent.recent_cells = 0
%config JupyterAgent.last_error = False
from jupyter_agent import Price

connection = sqlite3.connect(":memory:")  # which only this thread may use
total = [1]

def ask_database():
    return connection.execute("select 42").fetchone()[0]

async def appends():
    total.append("async")

def reads():
    import getpass
    return [input("Name? "), getpass.getpass("Password: ")]

tools = [appends, reads, python(variables=["total"]), ask_database, sleeps, queries]
analyst = Agent(
    "openai-chat:test", base_url=BASE_URL, tools=tools, approve="auto", price=Price(0, 10)
)
%agent use analyst
chat = %agent chat
chat.clear()
r = None

def note_id(event):
    if event.type == "run_created":
        log.write(f"run {event.run_id}\\n")

unsubscribe_ids = subscribe(note_id)
"""
AS_AFTER_A_RESTART = """
from jupyter_agent._agents import cells
from jupyter_agent._runtime.model import recorder
recorder.taken.clear(), cells._latest.clear(), chat.clear()
del cells, recorder
"""
DRAWS = """
import matplotlib.pyplot as plt

def draws():
    display("shown")
    plt.plot([1, 2])

%agent use Agent("openai-chat:test", base_url=BASE_URL, tools=[draws])
"""
CENT = (10, 1000)
"""Tokens that cost one, at that price."""


def paid(*each, text=""):
    return Say(text, each, usage=CENT)


WORK = [paid(("python", {"code": "total.append(2)"}), ("ask_database", {})), paid(("sleeps", {}))]


def ask(kernel, options="", prompt="Go"):
    cell = kernel.start(f"%%agent -o r {options}\n{prompt}", cell_id=uuid.uuid4().hex)
    greet(kernel, cell)
    return cell


def ended_with(kernel, server, replies, command, **asked):
    """Runs a cell to its end, and gives what a click on its card then does."""
    server.script(*replies)
    cell = kernel.finish(ask(kernel, **asked))
    kernel.execute("pass")
    run_id = kernel.value("r.id")
    return cell, lambda: click(kernel, cell, run_id, type=command)


def by_cell(kernel, server):
    server.script(*WORK)
    return ask(kernel), 0


def by_continue(kernel, server):
    first = [paid(("ask_database", {})), paid(("python", {"code": "1"}))]
    cell, press = ended_with(kernel, server, [*first, *WORK], "resume", options="--steps 2")
    press()
    return cell, 0.02


def by_retry(kernel, server):
    cell, press = ended_with(kernel, server, [HttpError(401), *WORK], "resume")
    press()
    return cell, 0


def by_ask_again(kernel, server):
    prompt = uuid.uuid4().hex
    ended_with(kernel, server, [paid(text="Stored.")], "", prompt=prompt)
    kernel.run(AS_AFTER_A_RESTART)
    cell, press = ended_with(kernel, server, WORK, "ask_again", prompt=prompt)
    assert kernel.value("r.usage.replayed") == 1
    press()
    return cell, 0


def by_input_box(kernel, server):
    server.script(*WORK)
    cell = kernel.run("chat")
    greet(kernel, cell)
    click(kernel, cell, "", type="say", text="Go")
    return cell, 0


@pytest.fixture
def notebook(kernel, server):
    set_up(kernel, server)
    kernel.run(NOTEBOOK)
    yield kernel
    kernel.run("unsubscribe_ids()")


def until_it_ends(kernel):
    while kernel.execute("pass") and not kernel.value("runs()[-1]._execution.ended.is_set()"):
        pass


def patches(kernel, cell):
    """What the cell's card has sent to the page. ipykernel 6 files that under any cell."""
    card = next(each[WIDGET]["model_id"] for each in cell.bundles if WIDGET in each)
    sent = (each["content"] for other in kernel.cells.values() for each in other.messages)
    found = (each["data"].get("content", {}) for each in sent if each.get("comm_id") == card)
    return sorted((each for each in found if "seq" in each), key=lambda each: each["seq"])


def drawn(kernel, cell):
    return "".join(put["html"] for patch in patches(kernel, cell) for put in patch["puts"])


def press_undo(kernel, cell):
    """Sends what the latest Undo button carries, and returns once the card has acted on it."""
    run_id = kernel.value("runs()[-1].id")
    card = f'data-run="{run_id}".*data-command="([^"]*)"[^>]*>Undo<'
    found = kernel.wait_for(lambda: re.search(card, drawn(kernel, cell), re.DOTALL))
    sent = click(kernel, cell, run_id, **json.loads(html.unescape(found[1])))

    def receipts():
        return [r for each in patches(kernel, cell) for r in each["receipts"] if r["id"] == sent]

    assert kernel.wait_for(receipts)[0]["problem"] == ""


@pytest.mark.parametrize("way", [by_cell, by_continue, by_retry, by_ask_again, by_input_box])
def test_thread_stop_variable_spend_and_undo(notebook, server, way):
    kernel = notebook
    cell, spent_before = way(kernel, server)
    kernel.wait_for(lambda: "at work" in signs(kernel))
    run_id = [line[4:] for line in signs(kernel).splitlines() if line.startswith("run ")][-1]
    if kernel.version == "ipykernel6":  # which reads no click while a tool has its thread
        kernel.interrupt()
    else:
        click(kernel, cell, run_id, type="stop")
    kernel.finish(cell)
    until_it_ends(kernel)

    assert kernel.value("runs()[-1].id, runs()[-1].state, running") == (run_id, "cancelled", [])
    told = kernel.value("{i.name: i.text for i in runs()[-1].items if i.type == 'tool_result'}")
    assert told["ask_database"] == "42"
    assert kernel.value("r and r.id") == (None if way is by_input_box else run_id)
    assert kernel.value("runs()[-1].usage.usd") == pytest.approx(spent_before + 0.02)
    assert kernel.value("total") == [1, 2]
    press_undo(kernel, cell)
    assert kernel.value("total") == [1]


def test_ask_again_offers_to_undo_the_replay_and_keeps_its_undo_button(notebook, server):
    prompt, adds = uuid.uuid4().hex, [calls(("python", {"code": "total.append(2)"})), "Done."]
    ended_with(notebook, server, adds, "", prompt=prompt)
    notebook.run(f"{AS_AFTER_A_RESTART}\ntotal = [1]")
    cell, press = ended_with(notebook, server, adds, "ask_again", prompt=prompt)
    assert notebook.value("r.usage.replayed, total") == (2, [1, 2])
    press()
    run_id, question_id = question(notebook)
    notebook.wait_for(lambda: "Undo that first?" in drawn(notebook, cell))
    click(notebook, cell, run_id, type="submit", question_id=question_id, values={"choice": 1})
    until_it_ends(notebook)
    for expected in ([1, 2], [1]):
        press_undo(notebook, cell)
        assert notebook.value("total") == expected


@pytest.mark.parametrize("sleep", ["time.sleep", "await asyncio.sleep"])
def test_clicked_tools_wait_behind_a_cell_with_the_clock_stopped(notebook, server, sleep):
    def once_the_cell_runs(request):
        until(lambda: "busy" in signs(notebook))
        return calls(("appends", {}), ("python", {"code": "total.append('sync')"}))

    replies = [HttpError(401), once_the_cell_runs, "Ok."]
    cell, press = ended_with(notebook, server, replies, "resume")
    press()
    notebook.wait_for(lambda: len(server.requests) == 2)
    (flag := notebook.cwd / "flag").touch()
    busy = notebook.start(
        f"log.write('busy\\n')\nwhile os.path.exists('flag'): {sleep}(0.01)\n"
        "print(total, r.state, r._execution._stopwatch.seconds - r._record.seconds < 0.1)"
    )
    notebook.wait_for(lambda: "Waiting for the kernel" in drawn(notebook, cell))
    time.sleep(0.3)  # which a clock that ran would show
    flag.unlink()
    assert notebook.finish(busy).printed == "[1] waiting True\n"
    until_it_ends(notebook)
    assert notebook.value("r.state, sorted(total[1:])") == ("succeeded", ["async", "sync"])


def test_a_clicked_tool_keeps_the_kernel_busy_and_asks_for_input_on_its_card(notebook, server):
    replies = [HttpError(401), calls(("reads", {})), calls(("reads", {}))]
    cell, press = ended_with(notebook, server, replies, "resume")
    press()
    for place, answer in enumerate(["Ada", "", None]):
        notebook.wait_for(lambda n=place: signs(notebook).count("]\n") > n)
        run_id, question_id = json.loads(signs(notebook).rpartition("at work")[2])
        notebook.wait_for(
            lambda q=question_id: q in drawn(notebook, cell) and notebook.state == "busy"
        )
        values = {"type": "submit", "question_id": question_id, "values": {"answer": answer}}
        click(notebook, cell, run_id, **({"type": "stop"} if answer is None else values))
    notebook.wait_for(lambda: notebook.state == "idle")
    until_it_ends(notebook)
    assert 'type="password"' in drawn(notebook, cell)
    outputs = "[i.output for i in r.items if i.type == 'tool_result']"
    assert notebook.value(f"r.state, {outputs}") == ("cancelled", [["Ada", ""], None])


def test_an_interrupt_reaches_a_clicked_runs_tool_inside_c_code(notebook, server):
    _, press = ended_with(notebook, server, [HttpError(401), calls(("queries", {}))], "resume")
    press()
    notebook.wait_for(lambda: "at work" in signs(notebook))
    notebook.interrupt()
    until_it_ends(notebook)
    assert notebook.value("r.state, running") == ("cancelled", [])


@pytest.mark.parametrize("code", ["chat.run('Next')", "await chat.arun('Next')"])
def test_a_cell_that_waits_for_a_clicked_run_lends_it_the_thread(notebook, server, code):
    def once_the_cell_waits(request):
        until(lambda: signs(notebook).count("run ") == 3)
        return paid(("ask_database", {}))

    replies = [HttpError(401), once_the_cell_waits, "First.", "Second."]
    _, press = ended_with(notebook, server, replies, "resume")
    press()
    notebook.wait_for(lambda: len(server.requests) == 2)
    notebook.run(code)
    assert notebook.value("r.items[-2].text, r.text, runs()[-1].text") == (
        "42",
        "First.",
        "Second.",
    )


def test_what_a_clicked_runs_tools_show_lands_beside_its_card(notebook, server):
    notebook.run(DRAWS)
    cell, press = ended_with(notebook, server, [HttpError(401), calls(("draws", {})), ""], "resume")
    press()
    notebook.wait_for(lambda: any("image/png" in each for each in cell.bundles))
    assert {"text/plain": "'shown'"} in cell.bundles


def test_the_chat_view_says_when_stop_cannot_be_heard(notebook, server):
    cell, _ = by_input_box(notebook, server)
    notebook.wait_for(lambda: "at work" in signs(notebook))
    if notebook.version == "ipykernel6":
        notebook.wait_for(lambda: "use the interrupt button" in str(cell.messages))
    notebook.interrupt()
    until_it_ends(notebook)
    assert ("use the interrupt button" in str(cell.messages)) == (notebook.version == "ipykernel6")


def test_a_background_run_stays_there_and_a_reused_name_is_left_alone(notebook, server):
    server.script(HttpError(401), "Done.")
    cell = notebook.finish(ask(notebook, "--background"))
    until_it_ends(notebook)
    run_id = notebook.value("r.id")
    notebook.run("r = 'mine'")
    click(notebook, cell, run_id, type="resume")
    notebook.wait_for(lambda: len(server.requests) == 2)
    until_it_ends(notebook)
    assert notebook.value("r, runs()[-1]._record.created.background") == ("mine", True)
