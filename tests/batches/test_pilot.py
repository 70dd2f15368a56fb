"""How right a sample is, and what packs change."""

import datetime as dt
from typing import Literal

import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
from PIL import Image

from jupyter_agent import AuthenticationError, ConfigError, ModelError, Quota, load_run
from jupyter_agent._batches.answers import Answer
from jupyter_agent._batches.pilot.labels import accuracy
from jupyter_agent._runs import recordings
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.host import SCRIPT
from jupyter_agent._runs.registry import RUNS
from tests.batches.helpers import answering, asked, entries, in_turns, packing, sizes, words
from tests.cards.fakes import saved

TABLE = {"text": [f"w{n}" for n in range(30)], "known": ["a"] * 8 + ["<b>"] * 2 + [None, " "] * 10}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.LazyFrame, pa.table])
def test_it_measures_accuracy_on_the_rows_that_have_a_label(make, capsys):
    agent = answering(lambda text: ModelError("No.", refused=True) if text == "w0" else "A")
    with pytest.warns(UserWarning, match="1 row of 10 failed"):
        run = agent.batch(make(TABLE), "{text}").pilot(labels="known")
    assert sorted(asked(agent)) == TABLE["text"][:10] and len(run.output) == 10
    card, printed = saved(Handle(run)), capsys.readouterr().err
    for shown in (card.text, printed):
        assert "70% (7 of 10)" in shown and "40% to 89%" in shown and "<b>" in shown
    assert "2 × <b> → A\n  1 × a → (failed)" in printed and not card.select("b")
    assert "Accuracy: 70%" in printed and "Commonest confusions (known" in printed
    assert "of output" not in card.text and "in output" not in card.text


def test_its_card_shows_the_sample_a_page_at_a_time():
    card = saved(Handle(answering().batch(words(30), "{text}").pilot(25)))
    assert len(card.select("tbody tr")) == 10 and "Rows 1–10 of 25" in card.text


@pytest.mark.parametrize(
    ("known", "answer", "is_same"),
    [
        *((3.0, 3, True), ("3", 3, True), (3.5, "3.50", True), ("007", "7", False)),
        *((1, True, True), ("No", False, True), (0, True, False), ("x", 3, False)),
        *((pd.Timestamp("2024-05-01"), "2024-05-01", True), (dt.date.min, "2024-05-01", False)),
        *((("b", "a"), ["a", "b"], True), (["a"], ["a", "b"], False), ("a", None, False)),
    ],
)
def test_a_label_is_compared_by_what_it_means(known, answer, is_same):
    assert accuracy("output", [known], [Answer("succeeded", answer)]).same == is_same


class Label(pydantic.BaseModel):
    mood: Literal["a", "b"]
    size: int


@pytest.mark.parametrize(
    ("labels", "problem"),
    [
        ("known", r"which of the answer's fields \(mood, size\)"),
        ({"mod": "known"}, "which of the answer's fields"),
        (["a"], "which of the answer's fields"),
        ({"mood": "knwon"}, "'knwon'.*It has text, known, none"),
        ({"mood": "none"}, "has no labels"),
    ],
)
def test_labels_that_cannot_be_used_are_refused_before_paying(labels, problem):
    job = (agent := answering()).batch(pd.DataFrame(TABLE | {"none": None}), "{text}", output=Label)
    with pytest.raises(ConfigError, match=problem):
        job.pilot(labels=labels)
    assert asked(agent) == []


def test_with_pack_it_asks_both_ways_once(monkeypatch, home):
    def spoil(pairs):  # one row a pack
        return entries([(pairs[0][0], {"mood": "b", "size": 1}), *pairs[1:]])

    def pilot(pack=5):
        job = agent.batch(table, "{text}", output=Label, pack=pack, quota=Quota(concurrency=1))
        return job.pilot(10, labels={"mood": "known"})

    agent = packing(lambda text: {"mood": "a", "size": 1}, spoil=spoil, instructions="Hm. " * 200)
    table = words(30).assign(known="a")
    plain = pilot(1).output.attrs
    monkeypatch.setattr(SCRIPT, "recordings", None)
    monkeypatch.setattr(recordings, "_latest", {})
    recordings.record_in("recorded")
    run = pilot()
    attrs = run.output.attrs
    assert (attrs["accuracy"], attrs["packed_accuracy"]) == ({"mood": 1}, {"mood": 0.8})
    assert attrs["accuracy_interval"]["mood"] == pytest.approx((0.7225, 1), abs=1e-4)
    assert attrs["packed_confusions"] == {"mood": [("a", "b", 2)]}
    assert attrs["agreement"] == {"mood": 0.8, "size": 1}
    assert attrs["projected_usd_alone"] == pytest.approx(plain["projected_usd"])
    assert attrs["projected_usd"] == pytest.approx(2 * run.usage.usd - plain["projected_usd"])
    assert run.output["_usd"].sum() == pytest.approx(run.usage.usd)
    assert set(run.output["mood"]) == {"a"}
    assert "Both ways agreed on mood for 80% (8 of 10)" in saved(Handle(run)).text
    RUNS.start_afresh()
    assert load_run(run.id).output.attrs == attrs == pilot().output.attrs
    monkeypatch.setenv("JUPYTER_AGENT_HOME", f"{home}-empty")
    replayed = pilot().output.attrs
    assert replayed["agreement"] == attrs["agreement"]
    assert replayed["projected_usd"] == pytest.approx(attrs["projected_usd"])
    assert sizes(agent) == [1] * 10 + [5, 5]


def test_rows_that_were_answered_in_packs_are_not_taken_for_the_other_way():
    agent = packing(spoil=lambda pairs: entries((id, "packed") for id, _ in pairs))
    (job := agent.batch(words(4), "{text}", pack=4)).run()
    agent.batch(words(4), "{text}").pilot()
    assert sizes(agent) == [4]
    output = job.pilot().output
    assert (output.attrs["agreement"], set(output["output"])) == ({"output": 0}, {"packed"})


@pytest.mark.parametrize(
    ("rows", "pack", "most"), [(10, 50, None), (3, 50, None), (12, 10, None), (3, 50, 100)]
)
def test_the_rest_is_priced_at_full_packs_though_the_sample_did_not_fill_them(rows, pack, most):
    settings = {"max_tokens": most} if most else {}
    agent = packing(instructions="Hm. " * 1000, spoil=in_turns, settings=settings)
    # One at a time, since a pack's size depends on which replies have come by then.
    job = agent.batch(words(rows + 100), "{text}", pack=pack, quota=Quota(concurrency=1))
    pilot = job.pilot(rows)
    projected = pilot.output.attrs["projected_usd"]
    assert projected == pytest.approx(job.run().usage.usd - pilot.usage.usd, rel=0.12)


def test_a_row_that_is_never_packed_is_paid_for_once():
    agent = packing(lambda text: '{"notes": "n"}', settings={"context_window": 4000})
    table = ["a", "b", "word " * 4000, Image.new("RGB", (2, 2))]
    assert set(agent.batch(table, "See {}", pack=4).pilot().output["_status"]) == {"succeeded"}
    requests = [repr(request.messages) for request in agent.model.requests]
    assert len(requests) == len(set(requests)) and 2 in sizes(agent)


def test_a_pilot_that_ends_among_the_packs_keeps_what_it_has_paid_for():
    def spoil(pairs):
        return (
            AuthenticationError("No.", refused=True) if len(asked(agent)) == 8 else entries(pairs)
        )

    job = (agent := packing(spoil=spoil)).batch(
        words(9), "{text}", pack=3, quota=Quota(concurrency=1)
    )
    with pytest.raises(AuthenticationError):
        job.pilot(6)
    assert job.pilot(6).output.attrs["agreement"] == {"output": 1}
    assert sizes(agent) == [1] * 6 + [3, 3, 3]


def test_it_says_when_packs_were_not_answered(capsys):
    packing(spoil=lambda pairs: "What?").batch(words(2), "{text}", pack=2).pilot()
    assert "2 rows had to be asked alone" in capsys.readouterr().err
