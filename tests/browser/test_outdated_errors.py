"""Once a click takes a run on, the error that it raised leaves its cell, and no other does."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, expect_state, live
from tests.support.kernel import VERSIONS

pytestmark = pytest.mark.xdist_group("browser")

SHORT = "scripted(call('give', name='done'), call('steps', job='a'), 'Ok.', quota=Quota(steps=1))"
CUT_SHORT = "any code after this call in the cell has not run"


def errors(output):
    return output.locator("[data-mime-type='application/vnd.jupyter.stderr']")


def saved_outputs(lab, index=-1):
    return [each.get("ename", each.output_type) for each in lab.save().cells[index].outputs]


def go_on(card):
    button(card, "Continue").click()
    expect(card.get_by_text("Reading")).to_be_visible()


@pytest.mark.parametrize(
    ("version", "verb"), list(zip(VERSIONS, ["agent.run", "await agent.arun"], strict=True))
)
def test_an_interrupted_python_cell_loses_its_error_and_says_what_did_not_run(notebook, verb):
    agent = "scripted(call('awaits'), call('steps', job='a'), 'Ok.')"
    cell = notebook.run(f"print('before')\nagent = {agent}\n{verb}('go')\nprint('after')")
    expect(live(cell)).to_contain_text("at work")
    notebook.page.evaluate("nb.sessionContext.session.kernel.interrupt()")
    expect(errors(cell)).to_have_count(1)
    expect(cell).not_to_contain_text(CUT_SHORT)
    go_on(cell)
    expect(errors(cell)).to_have_count(0)
    expect(live(cell)).to_contain_text(CUT_SHORT)
    assert saved_outputs(notebook) == ["stream", "display_data"]
    assert CUT_SHORT in notebook.save().cells[-1].outputs[1].data["text/html"]
    (notebook.root / "fed").touch()
    expect_state(cell, "succeeded")


def test_a_click_in_the_chat_view_mends_the_agent_cell(notebook):
    notebook.execute(f"agent = {SHORT}")
    notebook.run("%load_ext jupyter_agent\n%agent use agent")
    cell = notebook.run("%%agent --new\ngo")
    expect(errors(cell)).to_have_count(1)
    go_on(notebook.run("%agent chat"))
    expect(errors(cell)).to_have_count(0)
    expect(live(cell)).to_contain_text("Reading")
    expect(cell).not_to_contain_text(CUT_SHORT)
    assert saved_outputs(notebook, -2) == ["display_data"]


@pytest.mark.parametrize("then", ["raise QuotaExceeded(str(error))", f"{SHORT}.run('other')"])
def test_an_error_with_the_same_words_from_elsewhere_stays(notebook, then):
    cell = notebook.run(f"try: {SHORT}.run('go')\nexcept QuotaExceeded as error: {then}")
    expect(errors(cell)).to_have_count(1)
    card = cell.locator(".ja-output").first
    go_on(card)
    (notebook.root / "fed").touch()
    expect_state(card, "exhausted")
    notebook.page.wait_for_function(
        "JSON.stringify(nb.content.widgets.at(-1).model.outputs.get(0)).includes('fed')"
    )
    assert saved_outputs(notebook)[-1] == "QuotaExceeded"
    expect(cell).not_to_contain_text(CUT_SHORT)


def test_it_goes_from_a_second_tab_and_from_a_file_saved_before_the_click(notebook):
    cell = notebook.run(f"{SHORT}.run('go')")
    expect(errors(cell)).to_have_count(1)
    assert saved_outputs(notebook) == ["display_data", "QuotaExceeded"]
    with notebook.another_page() as other:
        other.load("lab/workspaces/second?reset")
        other.open_file(notebook.name)
        there = other.output(1)
        expect(errors(there)).to_have_count(1)
        go_on(there)
        expect(errors(there)).to_have_count(0)
        expect(errors(cell)).to_have_count(0)
    notebook.reload()
    expect(live(cell)).to_contain_text(CUT_SHORT)
    expect(errors(cell)).to_have_count(0)
    assert saved_outputs(notebook) == ["display_data"]
    # Just after a reload the page can take the held kernel for idle, and would not interrupt it.
    (notebook.root / "fed").touch()
    expect_state(cell, "exhausted")
