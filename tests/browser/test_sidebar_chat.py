"""The chat beside the notebook, and `%%agent` cells as prose."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, expect_state
from tests.support.chat_server import Endless, calls

pytestmark = pytest.mark.xdist_group("browser")


def open_chat(lab):
    lab.command("jupyter-agent:show-chat")
    chat = lab.page.locator(".ja-overview-chat:visible")
    return chat, chat.get_by_role("textbox", name="Message")


def served_kernel(lab, server):
    env = {"JUPYTER_AGENT_MODEL": "openai-chat:test", "JUPYTER_AGENT_BASE_URL": server.base_url}
    lab.add_kernel("served", env)
    return "served"


def test_a_chat_from_a_fresh_kernel_through_a_reload_and_a_restart(lab, server):
    lab.open(["prices = [1, 2]", "'the second cell'"], kernel=served_kernel(lab, server))
    first = lab.name
    lab.run_all()
    chat, box = open_chat(lab)

    server.script(calls(("python", {"code": "prices.append(3)"})), "Added.", Endless())
    box.press_sequentially("Grow @pri")
    expect(chat.get_by_role("option").first).to_contain_text("priceslist")
    assert lab.value("'jupyter_agent' in __import__('sys').modules") is False
    box.press("Tab")
    box.press_sequentially("like @cell")
    box.press("ArrowUp")
    expect(chat.get_by_role("option")).to_have_count(2)
    chat.get_by_role("option", name="cell:2").click()
    lab.page.evaluate("void nb.model.sharedModel.insertCell(0, {cell_type: 'code'})")
    box.press("Enter")
    expect(chat.locator(".ja-said")).to_have_text("Grow @prices like @cell:3")
    expect(button(chat, "Approve")).to_be_visible()
    expect(chat.locator(".ja-turns")).to_have_css("max-height", "none")

    told = server.requests[0]["messages"][-1]["content"].partition("mentions these")[2]
    assert "'the second cell'" in told and "@prices" in told
    assert told.count("prices: list of 2") == 1

    box.fill("A draft")
    lab.save()
    lab.reload()
    chat, box = open_chat(lab)
    expect(box).to_have_value("A draft")
    button(chat, "Approve").click()
    expect(chat).to_contain_text("Added.")
    assert lab.value("[prices, get_ipython().execution_count]") == [[1, 2, 3], 3]
    button(chat, "Insert as cell").click()
    lab.page.wait_for_function("nb.content.activeCell.model.toJSON().source.includes('append')")
    button(chat, "Undo").click()
    expect(chat.locator(".ja-notes[role=status], .ja-notes [role=status]")).to_be_visible()
    assert lab.value("prices") == [1, 2]

    button(chat, "Send").click()
    server.wait_for(lambda: server.open_streams)
    expect(chat.locator(".ja-said")).to_have_count(2)
    button(chat, "Stop").click()
    expect_state(chat, "cancelled")

    lab.page.evaluate("nb.sessionContext.restartKernel()")
    expect(chat.locator(".ja-saved")).to_contain_text("Added.")
    lab.wait_until_idle()
    server.script("Again.")
    box.fill("Once more")
    box.press("Enter")
    expect(chat.locator(".ja-live .ja-said")).to_have_count(3)
    expect(chat).to_contain_text("Again.")
    assert len(server.requests) == 4 and "Added." in str(server.requests[-1])

    # Another notebook has its own, and here a kernel in which the package cannot be imported.
    lab.open([""])
    lab.execute("import sys; sys.modules['jupyter_agent'] = None")
    expect(chat.locator(".ja-said")).to_have_count(0)
    box.fill("Anyone?")
    box.press("Enter")
    expect(chat.get_by_role("alert")).to_contain_text("lacks jupyter-agent-runtime")
    lab.page.evaluate("nb.sessionContext.shutdown()")
    box.press("Enter")
    expect(chat.get_by_role("alert")).to_contain_text("no kernel")
    expect(box).to_have_value("Anyone?")

    lab.open_file(first)
    button(chat, "New chat").click()
    button(chat, "Discard it").click()
    expect(chat.get_by_role("heading")).to_be_visible()


def test_asking_about_an_error_ends_in_a_fix_to_accept(lab, server):
    lab.open(
        ["%config JupyterAgent.agents_md = False", "{'a': 1}['b']"], served_kernel(lab, server)
    )
    lab.page.evaluate("nb.content.activeCellIndex = 1")
    lab.command("notebook:run-cell")
    cell = lab.page.evaluate("nb.content.activeCell.model.id")
    chat, box = open_chat(lab)
    box.fill("A draft")

    def ask():
        lab.output(1).get_by_text("KeyError").last.click(button="right")
        lab.page.get_by_role("menuitem", name="Ask the Agent About This Error").click()

    ask()
    expect(chat.get_by_role("alert")).to_contain_text("Cell 1 sets up")
    expect(box).to_have_value(re.compile(r"^A draft\n.*@cell:2 $"))
    box.fill("A draft")
    lab.execute("get_ipython().run_line_magic('config', 'JupyterAgent.agents_md = False')")
    fix = {"action": "edit", "cell": cell, "source": "{'a': 1}['a']"}
    server.script(calls(("edit_cells", {"changes": [fix]})), "Fixed.")
    ask()
    button(chat, "Accept").click()
    expect(chat).to_contain_text("Fixed.")
    assert lab.page.evaluate("nb.content.widgets[1].model.toJSON().source") == "{'a': 1}['a']"
    assert "KeyError: 'b'" in server.requests[0]["messages"][-1]["content"]
    expect(box).to_have_value("A draft")


def test_a_form_outlasts_a_slow_reload_and_a_cleared_output(notebook):
    card = notebook.run("scripted(call('ask_user', question='Which?'), 'Thanks.').run('go');")
    expect(button(card, "Submit")).to_be_visible()
    notebook.save()
    with notebook.another_page() as slow:
        # anywidget gives a widget's script two seconds to load, and never tries again.
        slow.page.add_init_script(
            """const make = URL.createObjectURL;
            URL.createObjectURL = (blob) => {
                const isOurs = blob.type === 'text/javascript';
                for (const end = Date.now() + 2100; isOurs && Date.now() < end; );
                return make(blob);
            };"""
        )
        slow.load("lab/workspaces/slow?reset")
        slow.open_file(notebook.name)
        expect(button(slow.page.locator(".ja-live"), "Submit")).to_be_visible()

    notebook.command("notebook:clear-all-cell-outputs")
    notebook.page.locator(".Toastify").get_by_role("button", name="Show").click()
    shown = notebook.page.get_by_role("region", name="Agents")
    shown.locator(".ja-question").get_by_role("textbox").fill("This one")
    button(shown, "Submit").click()
    expect_state(shown, "succeeded")
    assert "This one" in notebook.value("told()")[0]
    button(shown, "All runs").click()


def test_an_agent_cell_is_prose_while_it_has_its_first_line(notebook):
    keys, cell = notebook.page.keyboard, notebook.page.locator(".jp-Cell.jp-mod-active")
    source = "nb.content.activeCell.model.sharedModel.getSource()"
    keyword = cell.locator(".cm-line span", has_text="if")
    cell.locator(".cm-content").click()
    keys.type("%%agent\nif it's (so:\nthen")
    assert notebook.page.evaluate(source) == "%%agent\nif it's (so:\nthen"
    expect(cell.locator(".cm-lineWrapping")).to_be_visible()
    expect(keyword).to_have_count(0)

    for key in ("Control+Home", "Shift+ArrowDown", "Delete"):
        keys.press(key)
    expect(keyword.first).to_be_visible()
    expect(cell.locator(".cm-lineWrapping")).to_have_count(0)
    keys.press("Control+a")
    keys.type("if x:\ny")
    assert notebook.page.evaluate(source) == "if x:\n    y"
