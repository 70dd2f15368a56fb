"""A person's answer takes the model's place, and keeps it."""

import datetime
import json
import math
import time
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest

from jupyter_agent import ConfigError, ModelError, StoreError, delete_run, load_run
from jupyter_agent._batches.review import book
from jupyter_agent._core.commands import Submit
from jupyter_agent._runs import recordings
from jupyter_agent._runs.host import SCRIPT
from jupyter_agent._runs.open_store import open_store
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._store.scopes import copies, corrections
from tests.batches.helpers import answering, asked

pytestmark = pytest.mark.filterwarnings(r"ignore:\d rows? of")

TABLE = pd.DataFrame({"text": ["a", "b", "c"], "shop": ["x", "y", "z"]}, index=[10, 20, 30])
BAD = {"mood": "bad"}


class Label(pydantic.BaseModel):
    mood: Literal["good", "bad"]
    stars: int = pydantic.Field(ge=1, alias="Stars")


def labeller(name="one", **options):
    agent = answering(lambda _: '{"mood": "good", "Stars": 5, "why": "so"}', **options)
    agent.model.name = name
    return agent


def ran(agent=None, table=TABLE, prompt="Mood: {text}", **options):
    job = (agent or labeller()).batch(table, prompt, **{"output": Label} | options)
    return job, job.run()


def corrected(run):
    output = run.output
    return output.index[output["_corrected"]].tolist() if "_corrected" in output else []


def restart():
    RUNS.start_afresh()
    book._books.clear()


def test_it_is_marked_stored_and_taken_back_with_no_request():
    job, run = ran(agent := labeller())
    before = run.output.copy()
    job.correct({20: BAD})
    restart()
    for each in (run, load_run(run.id)):
        row = each.output.loc[20]
        assert row[["mood", "stars", "_status"]].tolist() == ["bad", 5, "succeeded"]
        assert (corrected(each), row["_usd"]) == ([20], before.loc[20, "_usd"])
    job, again = ran(agent)
    assert corrected(again) == [20]
    job.uncorrect([20, 30])
    restart()
    for each in (again, load_run(run.id), ran(agent)[1]):
        pd.testing.assert_frame_equal(each.output, before)
    assert len(asked(agent)) == 3


@pytest.mark.parametrize(
    ("answers", "why"),
    [
        ({20: {"mood": "meh"}}, "mood: Input should be 'good' or 'bad'"),
        ({20: {"stars": 0}}, "stars: Input should be greater"),
        ({20: {"stars": math.nan}}, "no JSON form"),
        ({20: {"mod": "bad"}}, "no field 'mod', only mood, stars"),
        ({20: "bad"}, "give a dict"),
        ({1: BAD}, "no row 1. Give its index label"),
    ],
)
def test_one_that_does_not_fit_changes_nothing(answers, why):
    job, run = ran()
    with pytest.raises(ConfigError, match=why):
        job.correct({10: BAD} | answers)
    assert corrected(run) == []


def test_it_takes_what_people_have_at_hand():
    job, run = ran()
    job.correct({10: Label(mood="bad", Stars=2), np.int64(20): {"stars": np.int64(3)}})
    assert run.output["stars"].tolist() == [2, 3, 5]
    job, run = ran(answering(lambda _: '"2020-01-01"'), output=datetime.date)
    job.correct(pd.Series({30: datetime.date(2024, 5, 6)}))
    assert run.output["output"][30] == "2024-05-06"
    with pytest.raises(ConfigError, match=r"run\(\) or pilot\(\) first"):
        labeller().batch(TABLE, "{text}").correct({10: "x"})


def test_rows_with_one_prompt_share_it_and_a_repeated_label_is_refused():
    job, run = ran(table=pd.DataFrame({"text": [*"abac"]}, index=[1, 2, 3, 2]))
    job.correct({3: BAD})
    assert corrected(run) == [1, 3]
    with pytest.raises(ConfigError, match="2 rows have the label 2"):
        job.correct({2: BAD})
    with pytest.raises(ConfigError, match="same prompt"):
        job.correct({1: {"stars": 1}, 3: {"stars": 2}})


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({}, {}),
        ({}, {"name": "moods", "reuse": False, "on_change": "redo"}),
        ({"name": "moods"}, {}),
        ({}, {"table": TABLE.iloc[[1, 2, 0]]}),
        ({}, {"prompt": "Say the mood: {text:>3}", "corrections": True}),
        ({"name": "m"}, {"name": "m", "prompt": "{shop} sold {text}"}),
        ({"name": "m", "prompt": "{shop} sold {text}"}, {"name": "m"}),
        ({"name": "m"}, {"name": "m", "prompt": "{t}", "table": TABLE.set_axis([*"ts"], axis=1)}),
    ],
)
def test_it_outlasts_another_model_and_more_and_its_row_is_not_asked(first, then):
    job, run = ran(**first)
    job.correct({20: BAD})
    delete_run(run)
    restart()
    job, run = ran(agent := labeller("two"), **then)
    assert (corrected(run), run.output["mood"][20], len(asked(agent))) == ([20], "bad", 2)
    job.uncorrect([20])
    assert run.output["_status"][20] == "pending"
    assert (corrected(job.run()), len(asked(agent))) == ([], 3)


def test_it_outlasts_a_change_of_pack():
    ran()[0].correct({20: BAD})
    assert corrected(ran(pack=3)[1]) == [20]


def test_a_pilot_still_asks_the_model_about_its_row():
    ran()[0].correct({20: BAD})
    job = (agent := labeller("two")).batch(TABLE, "Mood: {text}", output=Label)
    assert (corrected(job.pilot(3)), len(asked(agent))) == ([20], 3)


def test_it_follows_a_job_that_is_named_and_then_edited_and_can_be_left_out():
    ran()[0].correct({20: BAD})
    ran(name="m", table=TABLE[:1])
    assert corrected(ran(name="m", prompt="Now {text}")[1]) == [20]
    assert corrected(ran(name="m", corrections=False)[1]) == []
    assert corrected(ran(name="m", table=TABLE.assign(text=[*"aBc"]))[1]) == []


def test_another_wording_of_an_unnamed_job_gets_it_only_if_somebody_says_so(request):
    ran()[0].correct({20: BAD})
    with pytest.raises(ConfigError, match=r"1 row .*“Mood: {text}”.*corrections=True"):
        ran(agent := labeller(instructions="Judge only the price."))
    assert asked(agent) == []
    assert corrected(ran(prompt="Delivery: {text}", name="delivery")[1]) == []
    assert corrected(ran(prompt="Sum up: {text}", output=None)[1]) == []
    person = request.getfixturevalue("person")
    for choice, prompt, expected in [(1, "Price: {text}", []), (0, "The mood: {text}", [20])]:
        person.answer = lambda q, at=choice: Submit(question_id=q.id, values={"choice": at})
        for model in ("one", "two"):
            restart()
            assert corrected(ran(labeller(model), prompt=prompt)[1]) == expected
    ran(prompt="The mood: {text}")[0].correct({30: BAD})
    assert [corrected(ran()[1]), corrected(ran(prompt="Price: {text}")[1])] == [[20, 30], []]
    assert len(person.questions) == 2


def test_a_type_that_gains_a_field_keeps_it_and_one_that_refuses_it_says_so(capsys):
    ran()[0].correct({20: BAD})
    wider = pydantic.create_model("Wider", __base__=Label, why=str)
    assert ran(output=wider)[1].output.loc[20, ["mood", "why"]].tolist() == ["bad", "so"]
    narrower = pydantic.create_model("Narrower", mood=Literal["good", "awful"])
    assert corrected(ran(output=narrower)[1]) == []
    assert "no longer takes the correction of 1 row" in capsys.readouterr().err
    assert corrected(ran()[1]) == [20]


def test_a_failed_row_that_is_corrected_is_not_asked_again():
    agent = answering(lambda text: ModelError("Flagged.") if text == "b" else text)
    job, _ = ran(agent, prompt="{text}", output=None)
    job.correct({20: "mine"})
    run = job.run()
    assert run.output.loc[20, ["output", "_error"]].tolist() == ["mine", None]
    job.uncorrect([20])
    assert (run.output["_error"][20], len(asked(agent))) == ("Flagged.", 3)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_tables_that_people_hold_show_it_unless_they_have_changed_them():
    job, run = ran()
    held, extended, sorted_, mapped = (run.output for _ in range(4))
    extended["mine"] = [1, 2, 3]
    sorted_.sort_index(ascending=False, inplace=True, ignore_index=True)
    mapped["mood"] = 1
    job.correct({10: BAD})
    pd.testing.assert_frame_equal(held, run.output)
    assert extended.loc[10, ["mood", "mine", "_corrected"]].tolist() == ["bad", 1, True]
    assert (set(sorted_["mood"]), set(mapped["mood"])) == ({"good"}, {1})
    job.uncorrect([10])
    pd.testing.assert_frame_equal(held, run.output)


def test_it_goes_from_one_library_to_another():
    job, run = ran(table=pl.DataFrame({"text": [*"cab"]}))
    held = run.output
    job.correct({2: BAD})
    assert held.equals(run.output) and held["_corrected"].to_list() == [False, False, True]
    assert corrected(ran()[1]) == [20]
    arrow = ran(table=pa.table({"text": [*"ba"]}))[1].output
    assert arrow["mood"].to_pylist() == ["bad", "good"]


def test_a_copy_of_the_notebook_has_those_of_its_time_and_goes_its_own_way(monkeypatch):
    job, _ = ran()
    job.correct({10: BAD})
    original, copied = SCRIPT.scope(), time.time()
    job.correct({20: BAD})
    open_store().call(lambda db: copies.fork(db, original, "copy", copied))
    with monkeypatch.context() as patch:
        patch.setattr(type(SCRIPT), "scope", lambda _: "copy")
        job.correct({30: BAD})  # as on a card that was open during Save As
        restart()
        assert corrected(ran()[1]) == [10, 30]
    assert corrected(ran()[1]) == [10, 20]


def test_one_that_cannot_be_stored_is_refused(monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    job, run = ran()
    monkeypatch.setattr(corrections, "add", full)
    with pytest.raises(StoreError):
        job.correct({10: BAD})
    assert corrected(run) == []


@pytest.fixture
def folder(monkeypatch):
    monkeypatch.setattr(SCRIPT, "recordings", None)
    monkeypatch.setattr(recordings, "_latest", {})
    restart()
    return Path("recorded")


def test_it_travels_with_the_recordings_and_so_does_taking_it_back(folder, monkeypatch, tmp_path):
    def at(home):
        restart()
        monkeypatch.setenv("JUPYTER_AGENT_HOME", str(tmp_path / home))
        return *ran(agent := labeller("two")), asked(agent)

    ran()[0].correct({10: BAD})
    job, _ = ran(labeller("two"))
    recordings.record_in(str(folder))
    job.correct({20: BAD})
    (path,) = folder.glob("*.corrections.jsonl")
    written = path.read_text()
    assert [json.loads(line)["row"] for line in written.splitlines()[1:]] == ["a", "b"]
    with monkeypatch.context() as patch:
        patch.setenv("JUPYTER_AGENT_REPLAY", "only")
        assert corrected(at("ci")[1]) == [10, 20]
    _, run, paid = at("colleague")
    assert (corrected(run), paid, path.read_text()) == ([10, 20], [], written)
    at("third")[0].uncorrect([20])
    assert corrected(at("colleague")[1]) == [10]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("\n", "\r\n\r\n", 5),
        ('{"format', '\ufeff{"format', 5),
        ('"stars": 5', '"stars": 2', 2),
        ('"at": ', '"at": -', "Line 2: `at` is not a time"),
        ('["text"]', "[[]]", "Line 2: `columns`"),
        ('"wording"', '"words"', "Line 1: `wording` is missing"),
    ],
)
def test_the_file_as_people_save_it(folder, old, new, expected):
    recordings.record_in(str(folder))
    ran()[0].correct({10: BAD})
    (path,) = folder.glob("*.corrections.jsonl")
    path.write_bytes(path.read_text().replace(old, new).encode())
    if isinstance(expected, str):
        with pytest.raises(ConfigError, match=expected):
            ran()
    else:
        assert ran()[1].output.loc[10, ["mood", "stars"]].tolist() == ["bad", expected]
