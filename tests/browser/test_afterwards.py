"""Undo, the code that worked, checked numbers, replay and stored runs."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, live, prepare

pytestmark = pytest.mark.xdist_group("browser")

CODE = "df.loc[1] = 5076\nmean = df.mass.mean()\nmean"
FRAME = "df = pd.DataFrame({'mass': [5000.5, None, 5151.6]})"
RUN = (
    f"scripted(call('python', code={CODE!r}), 'It is 5,076 g, up 12%.',"
    " approve='auto').run('Mean?')"
)


def sources(lab):
    return lab.page.evaluate("nb.content.widgets.map(cell => cell.model.sharedModel.getSource())")


def test_undo_refuses_under_a_running_cell_and_over_later_changes_until_forced(notebook):
    notebook.execute(FRAME)
    card = live(notebook.run(RUN))
    expect(card.get_by_role("list", name="Changes")).to_contain_text("Created mean")
    busy = notebook.run("mean = 0; print('busy', flush=True); time.sleep(600)")
    expect(busy).to_contain_text("busy")
    button(card, "Undo").click()
    expect(card.get_by_role("alert")).to_contain_text("A cell is running")
    notebook.page.evaluate("nb.sessionContext.session.kernel.interrupt()")
    assert notebook.value("int(df.mass.count())") == 3
    button(card, "Undo").click()
    expect(card).to_contain_text("Nothing was undone: mean changed after")
    assert notebook.value("int(df.mass.count())") == 3
    button(card, "Undo anyway").click()
    expect(card).to_contain_text("Restored df, mean.")
    expect(card.locator(".ja-badge")).to_have_text("undone")
    expect(card.locator(".ja-footer button")).to_have_text(["What was sent"])
    assert notebook.value("[int(df.mass.count()), 'mean' in globals()]") == [2, False]


def test_undo_refuses_under_a_run_that_a_click_started(notebook):
    notebook.execute(FRAME)
    card = live(notebook.run(RUN))
    agent = "scripted(call('give', name='done'), call('sleeps'), quota=Quota(steps=1))"
    other = notebook.run(f"{agent}.run('go')")
    button(other, "Continue").click()
    expect(other).to_contain_text("at work")
    button(card, "Undo").click()
    expect(card.get_by_role("alert")).to_contain_text("A run is going")
    button(other, "Stop").click()
    assert notebook.value("'mean' in globals()")


def test_a_cell_run_again_offers_to_undo_and_an_undo_in_code_shows(notebook):
    notebook.execute(FRAME)
    card = notebook.run(RUN.replace(", approve='auto'", ""))
    button(card, "Approve").click()
    notebook.value("1")
    notebook.command("notebook:run-cell")
    button(card, "Undo, then run").click()
    expect(card).to_contain_text("Restored df, mean.")
    button(card, "Approve").click()
    notebook.execute("runs()[-1].undo()")
    expect(card.locator(".ja-badge")).to_have_text("undone")


def test_numbers_lead_to_their_card_and_the_code_comes_out(notebook):
    notebook.execute(FRAME)
    output = notebook.run(RUN)
    card = live(output)
    card.get_by_role("link", name="5,076").click()
    expect(calls_with(card, "success").locator("summary")).to_be_focused()
    expect(card.locator(".ja-unchecked")).to_have_text("12%")
    button(card, "What was sent").click()
    expect(card.get_by_role("region")).to_contain_text("Result of python")
    button(card, "Copy code").click()
    expect(button(card, "Copied")).to_be_visible()
    assert notebook.page.evaluate("navigator.clipboard.readText()") == CODE
    button(card, "Insert as cell").dblclick()
    assert sources(notebook)[-2:] == [RUN, CODE]
    expect(output).to_contain_text("<Run ")  # and not a second card
    again = live(notebook.run("runs()[-1]"))
    expect(again.locator(".ja-said")).to_have_text("Mean?")
    expect(button(again, "Undo")).to_be_visible()


def test_after_a_restart_one_click_replays_and_stored_runs_draw(notebook):
    cell = (
        "chat = scripted(call('python', code='a = 41'), call('python', code='a + 1'), 'It is 42.',"
        " replay=True).chat('sums')\nchat.run('Sum?');"
    )
    notebook.execute("get_ipython().reset(new_session=False)")  # the model is told of variables
    prepare(notebook)
    card = notebook.run(cell)
    for count in (1, 2):
        button(card, "Approve").click()
        expect(calls_with(card, "success")).to_have_count(count)
    first = notebook.value("runs()[-1].id")
    notebook.page.evaluate("nb.sessionContext.restartKernel()")
    notebook.wait_until_idle()
    prepare(notebook)
    notebook.command("notebook:run-cell")
    expect(card.locator(".ja-upcoming")).to_contain_text("a + 1")
    button(card, "Approve all 2").click()
    expect_state(card, "succeeded")
    expect(card.locator(".ja-header .ja-badge")).to_have_text("replayed")
    button(card, "Ask again").click()
    expect(card.locator(".ja-header .ja-badge")).to_have_count(0)
    expect(card.locator(".ja-question")).to_be_visible()

    stored = notebook.run(f"load_run({first!r})")
    expect(stored.locator(".ja-said")).to_have_text("Sum?")
    expect(stored.get_by_role("link", name="42")).to_be_visible()
    stored.get_by_text("Code that worked").click()
    button(stored, "Insert as cell").click()
    assert sources(notebook)[-1] == "a = 41\n\na + 1"


def test_a_batchs_row_is_corrected_and_another_is_retried(notebook):
    agent = "scripted(ModelError('Flagged.'), ModelError('Flagged.'), '\"good\"')"
    options = "output=Literal['good', 'bad'], quota=Quota(concurrency=1)"
    cell = notebook.run(f"labels = {agent}.batch([*'ab'], '{{}}', {options}).run().output")
    card = live(cell)
    button(card, "Failed (2)").click()
    expect(card.get_by_role("columnheader", name="Reason")).to_be_visible()
    button(card, "Correct row 0").click()
    card.get_by_label("bad", exact=True).check()
    button(card, "Save correction").click()
    button(card, "Retry 1 failed row").click()
    expect(card).to_contain_text("2 of 2 rows, 1 corrected")
    shown = notebook.value("labels[['output', '_corrected']].values.tolist()")
    assert shown == [["bad", True], ["good", False]]
    expect(cell).not_to_contain_text("failed in this attempt")
