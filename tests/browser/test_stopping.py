"""The interrupt button, Stop and Approve, while the cell is blocked and others wait behind it."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, live
from tests.support.chat_server import Endless, calls
from tests.support.kernel import VERSIONS

pytestmark = pytest.mark.xdist_group("browser")

RUN, ARUN = "chat.run('go');", "await chat.arun('go');"
GATHER = "await asyncio.gather(chat.arun('go'));"
PLACES = {
    "mid-stream": Endless(),
    "sleeping tool": calls(("sleeps", {}), text="word"),
    "spinning tool": calls(("spins", {}), text="word"),
    "async tool": calls(("awaits", {}), text="word"),
    "model code": calls(("python", {"code": "sleeps()"}), text="word"),
    "approval": calls(("send", {"to": "ann"}), text="word"),
}


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


def get_to(notebook, server, place, code):
    """Returns the card, with two cells queued behind it."""
    server.script(PLACES[place], "Done.")
    approve = "" if place == "approval" else "approve='auto'"
    notebook.execute(f"order = []\nchat = served({server.base_url!r}, {approve}).chat()")
    card = notebook.run(code)
    for number in (1, 2):
        notebook.run(f"order.append({number})")
    sign = {"mid-stream": "word", "approval": "Approve"}.get(place, "at work")
    expect(live(card)).to_contain_text(sign)
    return card


def press_interrupt(notebook):
    toolbar = notebook.page.locator(".jp-NotebookPanel-toolbar")
    toolbar.locator("[data-command='notebook:interrupt-kernel']").click()


def check_stopped(notebook, server, card):
    expect_state(card, "cancelled")
    expect(card.locator(".ja-message")).to_contain_text("word")
    server.wait_for(lambda: server.open_streams == 0)
    assert notebook.value("[order, done]") in ([[], []], [[], ["began", "ended"]])
    expect_state(notebook.run("chat.run('again');"), "succeeded")


@pytest.mark.parametrize(
    ("place", "code"), list(zip(PLACES, [RUN, ARUN, RUN, GATHER, RUN, ARUN], strict=True))
)
def test_the_interrupt_button_stops_the_run(notebook, server, place, code):
    card = get_to(notebook, server, place, code)
    press_interrupt(notebook)
    check_stopped(notebook, server, card)


@pytest.mark.parametrize(("place", "code"), [("mid-stream", ARUN), ("sleeping tool", RUN)])
def test_stop_works_or_the_card_points_to_the_interrupt_button(
    notebook, server, version, place, code
):
    card = get_to(notebook, server, place, code)
    if (version, place) == ("ipykernel6", "sleeping tool"):
        expect(card.get_by_role("note")).to_contain_text("interrupt button")
        press_interrupt(notebook)
    else:
        button(card, "Stop").click()
    check_stopped(notebook, server, card)


@pytest.mark.parametrize("code", [RUN, ARUN])
def test_approve_works_and_the_queued_cells_follow_in_order(notebook, server, code):
    card = get_to(notebook, server, "approval", code)
    button(card, "Approve").click()
    expect(calls_with(card, "success")).to_be_visible()
    assert notebook.value("[order, done]") == [[1, 2], [["ann", 2]]]
