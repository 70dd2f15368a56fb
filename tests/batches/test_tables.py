"""From a table to prompts, and from answers to a table."""

import json
from typing import Literal

import numpy as np
import pandas as pd
import pydantic
import pytest
from PIL import Image

from jupyter_agent import ConfigError, ModelError, load_run
from tests.batches.helpers import answering, asked, words


class Label(pydantic.BaseModel):
    mood: Literal["good", "bad"]
    stars: int = pydantic.Field(alias="starCount")
    sure: bool = True


def label(text):
    return ModelError("No.") if "fail" in text else json.dumps({"mood": text, "starCount": 3})


def test_the_output_is_on_the_inputs_index_with_a_column_for_each_field(processes):
    table = pd.DataFrame({"text": ["good", "fail", "bad", "good"]}, index=[7, 7, "x", 0])
    agent = answering(label)
    with pytest.warns(UserWarning, match="1 row of 4 failed"):
        run = agent.batch(table, "{text}", output=Label).run()
    output = run.output
    assert list(output.columns) == [
        "mood",
        "stars",
        "sure",
        "_status",
        "_error",
        "_usd",
        "_usd_up_to",
    ]
    assert output.index.equals(table.index) and sorted(asked(agent)) == ["bad", "fail", "good"]
    assert output["mood"].fillna("").tolist() == ["good", "", "bad", "good"]
    assert output["_status"].tolist() == ["succeeded", "failed", "succeeded", "succeeded"]
    assert output["_error"].tolist() == [None, "No.", None, None]
    assert (output["stars"].dtype, output["sure"].dtype) == ("Int64", "boolean")
    assert (output["_usd"].iloc[3], output["_usd"].sum()) == (0, pytest.approx(run.usage.usd))
    assert processes.run(f"show(load_run({run.id!r}).output.to_csv())") == output.to_csv()


@pytest.mark.parametrize(
    "index",
    [
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["k", None]),
        pd.date_range("2030-01-01", periods=2, tz="Europe/Paris", name="day"),
        pd.MultiIndex.from_arrays(
            [
                pd.period_range("2030", periods=2, freq="M"),
                pd.to_timedelta([1, 2], unit="h"),
                pd.array([1, None], dtype="Int64"),
            ]
        ),
    ],
)
def test_a_stored_table_has_its_index(processes, index):
    run = answering().batch(words(2).set_axis(index), "{text}").run()
    loaded = processes.run(f"show(repr(load_run({run.id!r}).output.index.tolist()))")
    assert loaded == repr(index.tolist()) and load_run(run.id).output.index.equals(index)


@pytest.mark.parametrize(
    ("data", "template", "prompt"),
    [
        ({"评论 a.b": ["{x} {{"]}, "<{评论 a.b}> {{literal}}", "<{x} {{> {literal}"),
        ({"a": [None], "b": [np.nan], "c": [pd.NaT]}, "{a}{b}{c:%Y}", "(missing)" * 3),
        ({"n": [3.0], "x": [0.125], "a:b": [1]}, "{n} {n:.1f} {x:.0%} {a:b}", "3 3.0 12% 1"),
        ({"n": [2**60], "x": np.float32([0.1])}, "{n} {x}", f"{2**60} 0.1"),
        ({0: ["zero"], 1: [[1, 2]]}, "{0} {1}", "zero [1, 2]"),
        ({"v": [np.arange(2000)]}, "{v}", str(list(range(2000)))),
    ],
)
def test_cells_reach_the_model_as_they_are(data, template, prompt):
    agent = answering()
    agent.batch(pd.DataFrame(data), template).run()
    assert asked(agent) == [prompt]


@pytest.mark.parametrize(
    ("data", "template"),
    [
        (pd.Series(["a", "b"], name="text"), "{text}"),
        (pd.Series(["a", "b"], name="text"), "{value}"),
        (["a", "b"], "{review}"),
        (np.array(["a", "b"]), "{}"),
        ([{"text": "a"}, {"text": "b"}], "{text}"),
    ],
)
def test_a_series_or_a_list_works_too(data, template):
    assert answering().batch(data, template).run().output["output"].tolist() == ["A", "B"]


def test_an_empty_table_gives_an_empty_table():
    output = answering().batch(words(0), "{text}", output=Label).run().output
    assert (len(output), output.columns[0]) == (0, "mood")


@pytest.mark.parametrize(
    ("data", "template", "cause"),
    [
        (words(1), "{txet}", "no such column. The nearest are 'text'"),
        (words(1), 'As {"mood": 1}: {text}', "double it"),
        (words(1), "{text.__class__}", "no such column"),
        (words(1), "Label this.", "names no column"),
        (words(1), "{text:.2f}", "does not fit"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "{a}", "Several columns"),
        (pd.Series(["a"], name="text"), "{body}", "no such column"),
        ("text", "{value}", "Give a DataFrame"),
    ],
)
def test_a_bad_table_or_prompt_is_an_error_before_any_request(data, template, cause):
    agent = answering()
    with pytest.raises(ConfigError, match=cause):
        agent.batch(data, template).run()
    assert asked(agent) == []


def test_cells_may_hold_images_and_documents_and_an_edited_file_is_asked_again(tmp_path):
    note = tmp_path / "note.txt"
    note.write_text("first")
    cells = [Image.new("RGB", (2, 2), "red"), note, tmp_path / "absent.txt"]
    agent = answering()
    job = agent.batch(cells, "Describe {item}")
    with pytest.warns(UserWarning, match="absent.txt"):
        assert job.run().output["_status"].tolist() == ["succeeded", "succeeded", "failed"]
    sent = sorted((request.messages[0] for request in agent.model.requests), key=lambda m: m.text)
    assert (sent[0].attachments[0].media_type, sent[1].text[-5:]) == ("image/png", "first")
    note.write_text("second")
    with pytest.warns(UserWarning):
        job.run()
    assert [text[-6:] for text in asked(agent)[2:]] == ["second"]


class Ratio(pydantic.BaseModel):
    parts: list[int]

    @pydantic.computed_field
    def inverse(self) -> float:
        return 1 / self.parts[0]


def test_a_row_that_cannot_become_cells_fails_alone_and_cells_are_the_readers_own():
    job = answering(lambda text: f'{{"parts": [{text}]}}').batch([2, 0, 2], "{}", output=Ratio)
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        run = job.run()
    run.output["parts"][0].append(9)
    assert run.output["parts"].tolist() == [[2], None, [2]]


def test_cut_and_empty_answers_are_failures():
    agent = answering(lambda text: text * 99 if text == "cut" else "", settings={"max_tokens": 5})
    with pytest.warns(UserWarning, match="2 rows of 2 failed"):
        errors = agent.batch(["cut", "empty"], "{}").run().output["_error"]
    assert ("cut by" in errors[0], "empty" in errors[1]) == (True, True)


def test_one_odd_value_costs_no_other_row():
    def outputs(replies, kind=None):
        agent = answering(lambda text: replies[int(text)], output=kind)
        return agent.batch(range(len(replies)), "{}").run().output["output"].tolist()

    assert outputs(["Happy \ud83d", "Plain"]) == ["Happy ?", "Plain"]
    assert outputs([str(2**53 + 1), "0.5"], int | float) == [2**53 + 1, 0.5]
    assert outputs([str(10**400), "1"], int) == [10**400, 1]


def test_a_format_and_a_name_may_hold_colons_and_an_index_may_repeat():
    began = pd.Timestamp("2024-05-06 09:30")
    calls = pd.DataFrame({"at": began, "at:end": [began, began.replace(hour=11)]}, index=[7, 7])
    labels = answering().batch(calls, "{at:%H:%M} {at:end:%H:%M}").run().output
    assert list(pd.concat([calls, labels], axis=1)["output"]) == ["09:30 09:30", "09:30 11:30"]
