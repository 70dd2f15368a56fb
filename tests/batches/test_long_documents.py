"""A document that does not fit the window is read in parts, and is never cut."""

import json
import re

import pandas as pd
import polars as pl
import pytest

from jupyter_agent import ContextOverflow, ModelError, Quota
from tests.batches.helpers import answering, asked

LONG = "".join(
    f"Line {n} {'is #' + str(n) if n % 400 == 7 else 'says little'}.\n" for n in range(1500)
)
FOUND = "#7 #407 #807 #1207"
WINDOW = {"context_window": 4000, "max_tokens": 50}


def reader(text):
    found = " ".join(re.findall(r"#\d+", text))
    return json.dumps({"notes": found}) if "<part" in text else found or "none"


def parts(agent):
    found = (re.search(r"(?s)<part .*?>\n(.*)\n</part>", text) for text in asked(agent))
    return [each[1] for each in found if each]


def test_every_character_is_read_once_and_the_row_is_marked():
    agent = answering(reader, settings=WINDOW)
    table = pl.DataFrame({"title": ["Long", "Short"], "text": [LONG, "#1"]})
    run = agent.batch(table, "Find the marks in {title}: {text}").run()
    assert (run.output["output"].to_list(), "".join(parts(agent))) == ([FOUND, "#1"], LONG)
    assert run.output["_parts"].to_list() == [len(parts(agent)), 1]
    assert all(part.endswith(".\n") for part in parts(agent))
    assert all("Find the marks in Long" in text for text in asked(agent) if "<part" in text)
    assert run.output["_usd"].sum() == pytest.approx(run.usage.usd)
    assert "_parts column" in run._record.notes[0]


def test_files_are_read_so_where_only_the_server_knows_its_window(tmp_path):
    class Redact:
        def before_run(self, run, prompt):
            return prompt.replace("#407", "")

    (path := tmp_path / "long.txt").write_text(LONG)
    too_long = ContextOverflow("Too long.", refused=True)
    agent = answering(lambda t: too_long if len(t) > 12_000 else reader(t), middleware=[Redact()])
    table = pd.DataFrame({"a": [path], "b": [LONG.replace("#", "#9")]})
    output = agent.batch(table, "{a} {b}").run().output
    assert output["output"][0] == "#7 #807 #1207 #97 #9407 #9807 #91207"


def test_notes_that_are_too_long_together_are_read_in_parts_too():
    def wordy(text):
        return reader(text).replace('"}', " and so on" * 150 + '"}')

    output = answering(wordy, settings=WINDOW).batch([LONG * 2], "{}").run().output
    assert output["output"][0] == f"{FOUND} {FOUND}"


def test_a_row_keeps_its_own_quota_and_no_part_is_paid_for_twice():
    agent = answering(reader, settings=WINDOW, quota=Quota(steps=3))
    job = agent.batch([LONG], "{}")
    with pytest.warns(UserWarning, match="3 steps"):
        job.run()
    assert (job.run().output["output"][0], "".join(parts(agent))) == (FOUND, LONG)


def test_the_notes_outlast_an_attempt_that_cannot_read_the_row(monkeypatch):
    agent = answering(reader, settings=WINDOW, quota=Quota(steps=3))
    job = agent.batch([LONG], "{}")
    with pytest.warns(UserWarning, match="3 steps"):
        job.run()
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="TypeError"):
        patch.setattr("jupyter_agent._batches.asking.workers.Workers._prompt", None)
        job.run()
    assert (job.run().output["output"][0], "".join(parts(agent))) == (FOUND, LONG)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"notes": "", "needs_every_word": true}', "needs every word"),
        ("It is about lines.", "gave no notes"),
        ('{"notes": "' + "word " * 1000, "cut by the output limit"),
        (ModelError("Filtered.", refused=True), "Filtered"),
        (ContextOverflow("Too long.", refused=True), "even with its document in parts"),
    ],
    ids=range(5),
)
def test_a_part_that_cannot_be_read_fails_its_row_with_the_reason(reply, reason):
    agent = answering(lambda text: reply if "#807" in text else reader(text), settings=WINDOW)
    with pytest.warns(UserWarning, match=reason):
        output = agent.batch([LONG, "#1"], "{}").run().output
    assert output["_status"].tolist() == ["failed", "succeeded"]
