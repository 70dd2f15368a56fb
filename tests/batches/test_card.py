"""One card for the whole job."""

import json
from typing import Literal

import pandas as pd
import polars as pl
import pydantic
import pytest

from jupyter_agent import ModelError, load_run, tool
from jupyter_agent._cards.views.run_card import LiveCard
from jupyter_agent._cards.widget.static import run_bundle
from jupyter_agent._core.commands import Approve
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import call
from tests.batches.helpers import answering, words
from tests.cards.fakes import Frontend, buttons, live, parsed, saved
from tests.support.runs import ended, until


def test_it_shows_progress_failures_and_its_rows_as_text(processes):
    markup = "<img src=x onerror=alert(1)>"
    agent = answering(lambda text: ModelError(markup) if text == "w1" else markup)
    with pytest.warns(UserWarning):
        run = agent.batch([*words(20)["text"], markup], "{}").run()
    card = saved(Handle(run))
    assert "21 of 21 rows, 1 failed" in card.text and f"1 × {markup}" in card.text
    assert f"21 of 21 rows, 1 failed\n1 × {markup}" in run_bundle(Handle(run))["text/plain"]
    assert (len(card.select("tbody tr")), card.select("img")) == (10, [])
    assert processes.run(f"show(load_run({run.id!r})._record.standing.succeeded)") == 20


def test_it_shows_the_one_question_of_its_rows(person):
    pay = tool(lambda: "paid", name="pay", needs_approval=True)
    agent = answering(lambda text: call("pay") if text.startswith("w") else text, tools=[pay])
    run = agent.batch(words(20), "{text}").start()
    until(lambda: run.state == "waiting")
    card = live(Handle(run))
    assert (buttons(card).count("Approve"), "every call to" in card.text) == (1, True)
    person.send(Approve(question_id=person.questions[0].id))
    assert "Approve" not in buttons(live(Handle(run.wait())))


class Label(pydantic.BaseModel):
    mood: Literal["good", "bad"]
    cheap: bool
    note: str | None = None


def reviewed(table, failing=(), **options):
    def reply(text):
        return ModelError(f"No {text}.") if text in failing else '{"mood": "good", "cheap": true}'

    job = answering(reply).batch(table, "{text}", output=Label, **options)
    run, page = ended(job.start()), Frontend()
    LiveCard(Handle(run), page, interactive=True).finish()
    return job, run, page


def rows_of(page):
    return [" ".join(row.stripped_strings) for row in page.select("tbody tr")]


def submit(page, **values):
    return page.request(json.loads(page.page.form["data-command"]) | {"values": values})


def saved_form(page):
    return parsed(page.bundles[-1]["text/html"])


@pytest.mark.parametrize("library", [pd, pl])
def test_it_pages_filters_and_retries_and_the_held_table_follows(library):
    failing = {"w3", "w22"}
    _, run, page = reviewed(library.DataFrame(words(25).to_dict("list")), failing)
    held = run.output
    page.click("Last page")
    assert rows_of(page.page)[1:3] == ["21 w21 good true null", "22 w22 No w22."]
    page.click("Failed (2)")
    assert rows_of(page.page) == ["3 w3 No w3.", "22 w22 No w22."]
    failing.remove("w3")
    page.click("Retry 2 failed rows")
    page.wait_for(lambda: "Retry 1 failed row" in buttons(page.page))
    assert (held["mood"][3], run.output["mood"][3]) == ("good", "good")
    assert run._latest.usage.requests == 27


def test_a_correction_is_checked_marked_saved_and_taken_back():
    job, run, page = reviewed(words(3), {"w1"})
    page.click("Correct row 1")
    assert "It failed: No w1." in page.page.text and not page.page.select("[checked]")
    form = page.page.form
    submit(page, mood="meh", cheap=False)
    assert "mood: Input should be" in page.page.select_one("[role=alert]").text
    assert page.page.form == form
    submit(page, mood="bad", cheap=False, note="<b>x</b>")
    assert rows_of(page.page)[1] == "1 w1 bad false <b>x</b> corrected"
    assert buttons(page.page) == ["All (3)", "Corrected (1)"]
    page.click("Correct row 1")
    submit(page, mood="bad", cheap=False)
    assert run.output.loc[1, ["mood", "_corrected"]].tolist() == ["bad", True]
    assert run.output["note"].isna().all()
    job.correct({2: {"mood": "bad"}})
    page.wait_for(lambda: page.bundles[-1]["text/plain"].startswith("3 of 3 rows, 2 corrected"))
    assert rows_of(saved_form(page))[2] == "2 w2 bad true null corrected"
    assert not saved_form(page).select("button, form")
    page.click("Correct row 1")
    page.click("Take back")
    assert "3 of 3 rows, 1 failed, 1 corrected" in page.page.text
    RUNS.start_afresh()
    assert rows_of(saved(Handle(load_run(run.id))))[2] == "2 bad true null corrected"


def test_a_page_of_many_long_rows_is_small():
    _, _, page = reviewed(pd.DataFrame({"text": ["long " * 100_000, *["x"] * 2000]}))
    page.click("Correct row 0")
    assert len(rows_of(page.page)) == 10 and len(str(page.page)) < 20_000
    assert page.request(json.loads(page.page.select_one("td button")["data-command"]) | {"row": -1})
