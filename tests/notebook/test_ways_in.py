"""A click behaves as a cell does, on real kernels."""

import uuid

import pytest

from tests.support.chat_server import HttpError, Say, calls
from tests.support.interrupts import set_up, signs
from tests.support.kernel import click, greet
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

tools = [python(variables=["total"]), ask_database, sleeps, queries]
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


def ask(kernel, options="", question="Go"):
    cell = kernel.start(f"%%agent -o r {options}\n{question}", cell_id=uuid.uuid4().hex)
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
    question = uuid.uuid4().hex
    ended_with(kernel, server, [paid(text="Stored.")], "", question=question)
    kernel.run(AS_AFTER_A_RESTART)
    cell, press = ended_with(kernel, server, WORK, "ask_again", question=question)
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
    assert kernel.value("total, runs()[-1].undo().restored, total == [1]")[1:] == (("total",), True)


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
