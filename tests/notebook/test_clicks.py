"""Clicks and typed answers while a cell is blocked, on real kernels."""

import pytest

from tests.support.interrupts import CELLS, PLACES, get_to, question, set_up
from tests.support.kernel import click

BLOCKING = [CELLS["run"][0], CELLS["arun"][0]]
CARD = "application/vnd.jupyter-agent.card+json"


@pytest.mark.parametrize("code", BLOCKING)
def test_approve_works_with_cells_queued_behind_and_they_keep_their_order(kernel, server, code):
    cell = get_to(kernel, server, "approval", f"order = []\n{code}\norder.append(0)")
    queued = [kernel.start(f"order.append({n})") for n in (1, 2, 3)]
    server.script("done")
    run_id, question_id = question(kernel)
    click(kernel, cell, run_id, type="approve", question_id=question_id)
    assert [kernel.finish(each).status for each in (cell, *queued)] == ["ok"] * 4
    assert kernel.value("order, runs()[-1].items[-2].output") == ([0, 1, 2, 3], "approved")


@pytest.mark.parametrize("code", BLOCKING)
@pytest.mark.parametrize("place", ["mid-stream", "async tool", "sleeping tool", "SQLite query"])
def test_stop_works_with_cells_queued_behind(kernel, server, place, code):
    cell = get_to(kernel, server, place, code)
    queued = kernel.queue("1")
    if kernel.version == "ipykernel6" and place in ("sleeping tool", "SQLite query"):
        kernel.wait_for(lambda: "interrupt button" in str(cell.messages))
        kernel.interrupt()
    else:
        click(kernel, cell, cell.bundles[0][CARD]["run_ids"][0], type="stop")
        assert kernel.finish(cell).error == "RunCancelled: Stopped."
    assert kernel.finish(queued).status == "aborted"
    assert kernel.value("runs()[-1].state, running") == ("cancelled", [])


@pytest.mark.parametrize("code", BLOCKING)
def test_a_front_end_without_widgets_is_asked_with_input(kernel, server, code):
    set_up(kernel, server)
    kernel.run("import jupyter_agent._notebook.kernel_host as h; h._CONNECT_SECONDS = 0.05")
    server.script(PLACES["approval"], "done")
    cell = kernel.start(code)
    assert "Run it?" in kernel.input_request()
    kernel.client.input("not today")
    assert kernel.finish(cell).status == "ok"
    kernel.run("h._CONNECT_SECONDS = 600")
    assert "not today" in server.requests[-1]["messages"][-1]["content"]


def test_the_finished_cell_holds_static_html_and_plain_text(kernel, server):
    set_up(kernel, server)
    server.script("The **answer**.")
    last = kernel.run("agent.run('go');").bundles[-1]
    assert "<strong>answer</strong>" in last["text/html"] and "**answer**" in last["text/plain"]
    assert "application/vnd.jupyter.widget-view+json" not in last


def test_stop_works_behind_the_questions_of_a_page_that_is_loading(kernel, server):
    cell = get_to(kernel, server, "mid-stream", BLOCKING[0])
    for _ in range(20):
        kernel.client.kernel_info()
    click(kernel, cell, cell.bundles[0][CARD]["run_ids"][0], type="stop")
    assert kernel.finish(cell).error == "RunCancelled: Stopped."
