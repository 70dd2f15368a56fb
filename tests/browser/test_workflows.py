"""The graph, the watcher's card and the editor, in JupyterLab."""

import nbformat
import pytest
import yaml
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, live

pytestmark = pytest.mark.xdist_group("browser")

FLOW = """
agents = {
    "read": lambda: "what was read",
    "send": tool(lambda: done.append("sent"), name="send", needs_approval=True),
}
nodes = [{"id": "first", "agent": "read"}, {"id": "second", "agent": "send"}]
flow = Workflow.load({"name": "pair", "nodes": nodes}, agents=agents)
"""


def node(output, name):
    return output.locator(".ja-node:visible", has=output.page.locator(f"strong:text-is('{name}')"))


def drag(source, target):
    source.hover()
    mouse, box = source.page.mouse, source.bounding_box()
    mouse.down()
    mouse.move(box["x"], box["y"])  # the bin shows only during a drag
    box = target.bounding_box()
    mouse.move(box["x"] + 12, box["y"] + box["height"] / 2, steps=2)
    mouse.up()


def check_graph(output):
    first, second = node(output, "first"), node(output, "second")
    expect(first).to_contain_class("ja-success")
    start, end, edge = (each.bounding_box() for each in (first, second, output.locator(".ja-h")))
    assert edge["x"] == pytest.approx(start["x"] + start["width"], abs=2)
    assert edge["x"] + edge["width"] == pytest.approx(end["x"], abs=2)
    assert edge["y"] == pytest.approx(start["y"] + start["height"] / 2, abs=2)
    expect(output.get_by_text("what was read")).to_be_hidden()
    first.click()
    expect(output.get_by_text("what was read")).to_be_visible()
    expect(first).to_have_attribute("aria-expanded", "true")
    first.press("Enter")
    expect(output.get_by_text("what was read")).to_be_hidden()


def test_a_watcher_asks_on_its_card_and_stops_while_a_cell_waits_for_it(notebook):
    cell = "watcher = flow.watch('inbox', settle=0.05)\nPath('inbox/a.txt').write_text('a')\n"
    output = notebook.run(FLOW + cell + "watcher.wait()")
    card = live(output)
    expect(calls_with(card, "waiting")).to_contain_text("second")
    button(card, "Approve").click()
    expect(card.locator(".ja-count.ja-success")).to_have_text("1 done")
    button(card, "Stop").click()
    expect(output).to_contain_text("<Watcher 'pair'")
    expect(output.locator(".ja-watcher:visible .ja-state")).to_have_text("Stopped")
    assert notebook.value("done") == ["sent"]
    expect(notebook.run("watcher").locator(".ja-watcher:visible")).to_contain_text("a.txt")

    table = notebook.run("metrics(flow)").locator(".ja-scroll")
    table.locator("tbody th").first.evaluate("name => name.textContent = 'long_name_'.repeat(4)")
    table.evaluate("box => box.style.width = '600px'")
    assert table.evaluate("box => box.scrollWidth") == 600


def test_a_retry_that_would_run_old_code_says_why_on_its_card(notebook):
    cell = """
import functools
def share(): return 1 / 0
nodes = [{"id": "a", "agent": "a"}]
Workflow.load({"nodes": nodes}, agents={"a": functools.cache(share)}).start();"""
    card = live(notebook.run(cell))
    expect(button(card, "Retry")).to_be_visible()
    notebook.execute("def share(): return 1")
    button(card, "Retry").click()
    expect(card.locator(".ja-root > .ja-problem code").first).to_have_text("share")


def test_the_editor_by_dragging_and_by_keyboard(notebook):
    keys = notebook.page.keyboard
    notebook.execute(FLOW)
    live(notebook.run("flow.start();"))  # another widget, whose styles must not displace its own
    editor = live(notebook.run("flow.edit()"))

    drag(button(editor, "Add read"), editor.locator(".ja-canvas"))
    expect(editor.get_by_label("Id", exact=True)).to_have_value("read")
    drag(node(editor, "first"), node(editor, "read"))
    expect(button(editor, "Stop waiting for first")).to_be_visible()
    drag(node(editor, "read"), node(editor, "first"))
    expect(editor.get_by_role("status")).to_contain_text("cycle")
    drag(button(editor, "Add send"), node(editor, "read"))
    expect(button(editor, "Stop waiting for read")).to_be_visible()
    drag(node(editor, "second"), editor.locator(".ja-bin"))
    expect(node(editor, "second")).to_have_count(0)

    editor.get_by_label("Only if").fill("frist.output")
    keys.press("Enter")
    expect(editor.get_by_label("Problems")).to_contain_text("Did you mean first?")
    node(editor, "send").focus()
    keys.press("ArrowLeft")
    keys.type("dd")  # which elsewhere deletes the cell
    keys.press("Delete")
    expect(node(editor, "read")).to_have_count(0)
    keys.press("Control+z")
    expect(node(editor, "read")).to_be_visible()
    editor.get_by_label("A node to wait for").select_option(label="first")
    button(editor, "Connect").press("Enter")
    button(editor, "Disconnect read from send").click()
    editor.get_by_label("Runs", exact=True).press("ArrowDown")
    expect(node(editor, "send")).to_contain_text("finally")
    keys.press("ArrowUp")
    expect(button(editor, "Stop waiting for first")).to_be_visible()

    editor = live(notebook.run(FLOW + "flow.edit()"))
    expect(editor.get_by_role("status")).to_contain_text("your unsaved edits")
    node(editor, "send").click()
    editor.get_by_label("Only if").fill("first.output")
    keys.press("Control+s")
    expect(editor.get_by_role("status")).to_contain_text("Saved pair.yaml")

    assert yaml.safe_load((notebook.root / "pair.yaml").read_text())["nodes"] == [
        {"id": "first", "agent": "read"},
        {"id": "read", "agent": "read"},
        {"id": "send", "agent": "send", "if": "first.output", "needs": ["first"]},
    ]


def test_a_graph_that_overflows_shows_the_node_that_asks(notebook):
    cell = """
nodes = [{"id": f"n{n}", "agent": "read"} for n in range(40)] + [{"id": "last", "agent": "send"}]
Workflow.load({"nodes": nodes}, agents=agents).start();"""
    card = live(notebook.run(FLOW + cell))
    expect(node(card, "last")).to_contain_class("ja-waiting")
    expect(node(card, "last")).to_be_in_viewport()
    expect(node(card, "n0")).not_to_be_in_viewport()


def test_nodes_open_their_cards_live_and_in_an_untrusted_notebook_with_no_kernel(notebook):
    output = notebook.run(FLOW + "flow.run();")
    card = live(output)
    expect(node(card, "second")).to_contain_text("Needs you")
    check_graph(card)
    button(card, "Approve").click()
    expect_state(output, "succeeded")
    notebook.wait_until_idle()

    saved = notebook.save()
    saved.metadata["note"] = "Another signature, so it is not trusted."
    nbformat.write(saved, notebook.root / "graph.ipynb")
    notebook.close()
    notebook.open_file("graph.ipynb", start_kernel=False)
    assert not notebook.page.evaluate("nb.content.widgets[1].model.trusted")
    check_graph(notebook.output(1))
