"""What the model reads of a notebook that is open in JupyterLab, and not saved."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, expect_state, live

pytestmark = pytest.mark.xdist_group("browser")

ADD = """cells => cells.forEach(([cell_type, source]) =>
    nb.content.model.sharedModel.addCell({cell_type, source, metadata: {}}))"""


def test_the_card_shows_the_outline_and_its_cuts_and_the_next_turn_sends_the_change(notebook):
    notebook.execute(
        "get_ipython().run_line_magic('load_ext', 'jupyter_agent')\n"
        "_reader = scripted('One.', 'Two.')\n"
        "get_ipython().run_line_magic('agent', 'use _reader')"
    )
    cells = [["markdown", "Returns are excluded."], ["code", f"long = '{'x ' * 2000}'"]]
    notebook.page.evaluate(ADD, cells)
    expect(notebook.run("6 * 7")).to_contain_text("42")
    output = notebook.run("%%agent --new\nWhat is left?")
    expect_state(output, "succeeded")
    card = live(output)
    expect(card).to_contain_text("3 cells, the model's outline has 1 shortened")
    button(card, "What was sent").click()
    for text in ("Returns are excluded.", "characters cut", "<output>\n42"):
        expect(card.get_by_role("region", name="What was sent")).to_contain_text(text)
    notebook.page.evaluate("nb.content.model.sharedModel.cells[1].setSource('Returns count.')")
    expect_state(notebook.run("%%agent\nAnd now?"), "succeeded")
    told = notebook.value("_reader.model.requests[-1].messages[-1].text")
    assert "Returns count." in told and "<code" not in told and "One." not in told
