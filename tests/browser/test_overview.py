"""The status item, the sidebar and the commands."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")

SET_UP = """\
import itertools, time
from jupyter_agent import Agent, Price
from jupyter_agent.testing import ScriptedModel, call
slow = Agent(ScriptedModel(itertools.repeat("never"), delay=600))
paid = Agent(ScriptedModel(itertools.repeat("four"), price=Price(0, 50)))"""
HOSTILE = "<img src=x onerror=window.hacked=1>"


def status(lab):
    return lab.page.locator(".ja-overview-status-button")


def sidebar(lab):
    return lab.page.get_by_role("region", name="Agents")


def rows(lab, section="Runs"):
    return sidebar(lab).get_by_role("list", name=section).get_by_role("listitem")


def sources(lab):
    return lab.page.evaluate("nb.content.widgets.map(cell => cell.model.sharedModel.getSource())")


def wait_for_cell(lab, index):
    lab.page.wait_for_function(
        """index => nb.content.activeCellIndex === index
            && nb.content.activeCell.node.contains(document.activeElement)""",
        arg=index,
    )


def change_setting(lab, key, value):
    lab.page.evaluate(
        """async ([key, value]) => {
            const id = '@jupyterlab/apputils-extension:settings';
            const plugins = jupyterapp.pluginRegistry._plugins;
            await plugins.get(id).service.set('jupyter-agent-runtime:overview', key, value);
        }""",
        [key, value],
    )


def test_a_blocked_cell_is_shown_and_stopped_across_a_reload_and_a_restart(lab):
    lab.open([SET_UP, f"paid.run({HOSTILE!r});", "slow.chat('sales').start('a'); slow.run('b')"])
    lab.run_all()
    expect(status(lab)).to_have_text("2 running · $0.000050")
    lab.save()
    lab.reload()
    status(lab).click()
    expect(rows(lab)).to_have_count(3)
    expect(rows(lab).last).to_contain_text(HOSTILE)
    expect(sidebar(lab).locator("img")).to_have_count(0)

    keys = lab.page.keyboard
    expect(rows(lab).first.get_by_role("button").first).to_be_focused()
    keys.press("Tab")
    expect(sidebar(lab).get_by_role("button", name="Stop: b")).to_be_focused()
    keys.press("Enter")
    expect(status(lab)).to_contain_text("1 running")
    keys.press("End")
    keys.press("Enter")
    wait_for_cell(lab, 1)

    rows(lab, "Chats").get_by_role("button", name="Stop: sales").click()
    expect(status(lab)).not_to_contain_text("running")
    assert lab.value("[run.state for run in __import__('jupyter_agent').runs()]") == [
        "succeeded",
        "cancelled",
        "cancelled",
    ]

    lab.page.evaluate("nb.sessionContext.restartKernel()")
    expect(status(lab)).to_be_hidden()
    expect(rows(lab)).to_have_count(0)
    lab.wait_until_idle()
    lab.run(f"{SET_UP}\nslow.start('again');")
    expect(rows(lab)).to_have_count(1)
    lab.command("jupyter-agent:stop-all")
    expect(rows(lab)).to_contain_text("Stopped")


def test_it_follows_the_notebook_and_a_new_cell_runs_nothing(lab):
    lab.open([SET_UP, "slow.start('a');"], kernel="ipykernel6")
    first = lab.name
    lab.run_all()
    expect(status(lab)).to_contain_text("1 running")

    lab.open(["1"])
    expect(status(lab)).to_be_hidden()
    change_setting(lab, "cellOptions", "--usd 0.25")
    lab.command("jupyter-agent:new-cell")
    wait_for_cell(lab, 1)
    change_setting(lab, "cellOptions", "")
    assert sources(lab) == ["1", "%load_ext jupyter_agent", "%%agent --usd 0.25\n"]
    assert lab.value("'jupyter_agent' in __import__('sys').modules") is False

    lab.open_file(first)
    expect(status(lab)).to_contain_text("1 running")
    change_setting(lab, "showStatusItem", False)
    expect(status(lab)).to_be_hidden()
    change_setting(lab, "showStatusItem", True)

    # Here an ordinary cell keeps ipykernel 6 from reading Stop.
    output = lab.run("print('busy', flush=True); time.sleep(600)")
    expect(output.first).to_contain_text("busy")
    lab.command("jupyter-agent:stop-all")
    lab.page.locator(".Toastify").get_by_role("button", name="Interrupt").click()
    expect(status(lab)).not_to_contain_text("running")


def test_a_long_cost_does_not_cut_a_rows_state_and_model(lab):
    unreported = """
from jupyter_agent import ModelReply
class Model:
    name, price = "claude-sonnet-4-5", Price(3, 15)
    async def stream(self, request):
        yield "ok"
        yield replies.pop()
replies = [ModelReply(), ModelReply(input_tokens=900, output_tokens=90)]
chat = Agent(Model()).chat()
chat.run("Reported"), chat.run("Not reported");"""
    lab.open([SET_UP, unreported])
    lab.run_all()
    status(lab).click()
    expect(rows(lab, "Chats")).to_contain_text("+ up to")
    expect(rows(lab).first).to_contain_text("up to")
    parts = sidebar(lab).locator(".ja-overview-detail, .ja-overview-spend")
    assert parts.evaluate_all("all => all.filter(e => e.scrollWidth > e.clientWidth).length") == 0
