import dataclasses
import datetime
import enum
import itertools
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Literal

import pandas as pd
import pytest
from pydantic import BaseModel, Field, create_model

from jupyter_agent import Agent, ConfigError, OutputError
from jupyter_agent._runtime.model.output import InvalidAnswer, OutputType
from jupyter_agent.testing import ScriptedModel
from tests.support.runs import scripted


class Label(BaseModel):
    mood: Literal["good", "bad"]


@dataclasses.dataclass
class Person:
    name: str | None = None
    age: int | None = None


class Node(BaseModel):
    next: "Node"


Approve, Reject = (create_model(name, reason=str) for name in ("Approve", "Reject"))
Cat = create_model("Cat", name=str, lives=(int, 9))
Dog = create_model("Dog", name=str, breed=(str, ""))
Named = create_model("Named", name=str)
Measure = create_model("Measure", value=float)
Bill = create_model("Bill", total=Decimal, parts=(list[Decimal | None], []))
GOOD, BAD, KIM = '{"mood": "good"}', '{"mood": "bad"}', '{"name": "Kim", "age": 30}'
DIGITS = "12345678901234567890.10"

MEANT = [
    *(
        (Label, text, Label(mood="good"))
        for text in [
            GOOD,
            f"Here:\n```json\n{GOOD}\n```\nI judged by [1] and {{this}}.",
            f"{GOOD}\n\nI judged by the last sentence.",
            f"```JSON\r\n{GOOD}\r\n```",
            f"<think>Is it {BAD}?</think>{GOOD}",
            f'First {{"mood": "meh"}}, no: {GOOD}',
            f"```python\nd = {{'a': 1}}\n```\n{GOOD}\nAgain: {GOOD}",
            f"{json.dumps(OutputType(Label).schema)}\n{GOOD}",
            f"<answer>{GOOD}</answer>",
            f"[{GOOD}]",
            json.dumps(GOOD),
            '{"mood": "good", "why": "two\nlines"}',
        ]
    ),
    *((Person, f'{{"{key}": {KIM}}}', Person("Kim", 30)) for key in ("person", "properties")),
    (Person, f'{{"type": "object", "properties": {KIM}}}', Person("Kim", 30)),
    (Person, f'{{"result": {{"Person": {KIM}}}}}', Person("Kim", 30)),
    (Person, '{"name": "Kim"}', Person("Kim")),
    (list[Person], f'{{"people": [{{"Person": {KIM}}}]}}', [Person("Kim", 30)]),
    (Person | None, f'{{"Person": {KIM}}}', Person("Kim", 30)),
    (Person | None, '{"value": null}', None),
    (int, "7", 7),
    (int, "I counted 3 and 4.\n\n7", 7),
    (int, '{"value": 7, "why": "I counted."}', 7),
    (int, '{"answer": 7}', 7),
    (int, '{"value": 12345678901234567891.0}', 12345678901234567891),
    (float, "```\n1e-3\n```", 0.001),
    (list[int], "As in [9], they are: [1, 2]", [1, 2]),
    (list[int], '[1, 2]\nSee [9], and the columns ["a", "b"].', [1, 2]),
    (str | float, '{"value": "NaN"}', "NaN"),
    (dict[str, int], '{"value": {"a": 1}}', {"a": 1}),
    (dict[str, int], '{"result": 1}', {"result": 1}),
    (Literal["yes", "no"], "yes.", "yes"),
    (datetime.date, "2020-01-02", datetime.date(2020, 1, 2)),
    (Decimal, f'{{"value": {DIGITS}}}', Decimal(DIGITS)),
    (
        Bill,
        f'{{"total": {DIGITS}, "parts": [1.50, null]}}',
        Bill(total=DIGITS, parts=["1.50", None]),
    ),
    (int | str, '{"value": "007"}', "007"),
    (str | float, '{"value": 1.0}', 1.0),
    (Approve | Reject, '{"value": {"type": "Reject", "reason": "a"}}', Reject(reason="a")),
    (Approve | Reject | None, '{"Reject": {"reason": "a"}}', Reject(reason="a")),
    (Cat | Dog, '{"value": {"name": "Rex", "breed": "pug"}}', Dog(name="Rex", breed="pug")),
    (Cat | Dog, '{"type": "Dog", "value": {"name": "Rex"}}', Dog(name="Rex")),
    (Cat | Named, '{"value": {"name": "Rex"}}', Named(name="Rex")),
    (Measure | Label, '{"value": 3}', Measure(value=3)),
]


def test_an_answer_is_taken_as_it_was_meant_and_stored_so():
    for kind, text, expected in MEANT:
        output = OutputType(kind)
        answer = output.parse(text)
        stored = output.from_json(json.loads(json.dumps(output.to_json(answer))))
        assert repr(answer) == repr(expected), text
        assert stored == expected and type(stored) is type(expected), text


def test_what_is_ambiguous_or_would_lose_a_value_is_not_guessed():
    for kind, text in [
        (Label, f"At first:\n```json\n{BAD}\n```\nNo. Final:\n```json\n{GOOD}\n```"),
        (Label, f'{BAD}\nNo: {{"mood": "great"}}'),
        (Label, f'{BAD}\nNo: {{"mood": "good"'),
        (Label, f'{{"examples": [{GOOD}], broken}}'),
        (Label, f"[{GOOD}, {BAD}]"),
        (Label, '{"mood": "good", "mood": "bad"}'),
        (Person, f'{{"spouse": {KIM}}}'),
        (Person, '{"Name": "Kim", "age": 30}'),
        (Person, '{"error": "not found"}'),
        (Person, "I found nobody, so use {} for that."),
        (list[Person], '[{"full_name": "Kim"}]'),
        (list[int], "I cannot tell [1]."),
        (dict[str, str], '{"value": "none"}'),
        (list[str], '{"errors": ["not found"]}'),
        (int | None, '{"value": null, "count": 7}'),
        (list[int], "[1, 2] or rather [1, 3]"),
        (list[str], '["a"]\nSorry, it should be ["b"].'),
        (float, "NaN"),
        (Measure, '{"value": "NaN"}'),
        (list[float | None], '[1, "-inf"]'),
        (int, "Between 3 and 4"),
        (int, "3\nor\n4"),
        (int, '{"error": 404}'),
        (float, '{"value": NaN}'),
        (float, '{"value": 1e999}'),
        (str | None, "I cannot say."),
        (Approve | Reject, '{"value": {"reason": "a"}}'),
        (Approve | Reject, '{"result": {"reason": "a"}}'),
        (Cat | Dog, '{"value": {"name": "Rex"}}'),
        (list, "[" * 100_000),
        (Label, "{ " * 100_000),
    ]:
        with pytest.raises(InvalidAnswer):
            pytest.fail(f"{text[:200]} gave {OutputType(kind).parse(text)!r}")


def test_a_wrong_answer_is_repaired_a_bounded_number_of_times():
    agent = scripted('{"mood": "meh"}', GOOD, output=Label)
    assert agent.run("go").output.mood == "good"
    assert "mood: Input should be 'good' or 'bad'" in agent.model.requests[1].messages[-1].text
    stubborn = ScriptedModel(itertools.repeat("no"))
    with pytest.raises(OutputError):
        Agent(stubborn, output=Label).run("go")
    assert len(stubborn.requests) == 3


def test_a_cut_answer_is_no_shorter_value():
    model = ScriptedModel(itertools.repeat("123456"))
    with pytest.raises(OutputError, match="max_tokens"):
        Agent(model, output=int, settings={"max_tokens": 1}).run("go")


def test_classes_with_the_same_fields_get_a_tag_that_a_batch_keeps():
    agent = scripted('{"value": {"type": "Reject", "reason": "a"}}')
    table = agent.batch(["a"], "{}", output=Approve | Reject, reuse=False).run().output
    schema = agent.model.requests[0].output_schema
    assert (schema["type"], schema["$defs"]["Reject"]["required"]) == ("object", ["type", "reason"])
    assert table["output"][0] == {"type": "Reject", "reason": "a"}


def test_a_type_that_cannot_be_met_is_refused_when_the_agent_is_made():
    for kind, why in [
        (enum.Enum("Size", {}), "no members"),
        (create_model("Whale", size=list[enum.Enum("Size", {}, type=str)]), "`size` has no"),
        (create_model("Score", n=(int, Field(ge=5, le=1))), "`n` cannot be from 5 up to 1"),
        (Annotated[float, Field(gt=1, lt=1)], "from 1"),
        (Node, "without end"),
        (list[Approve | Reject], "same fields"),
        *(
            (each, "JSON cannot hold")
            for each in (set[Label], dict[tuple, int], type[int], BaseModel)
        ),
        ({"type": "object"}, "not a type"),
        (["yes", "no"], "not a type"),
        (Label(mood="good"), "not a type"),
        *((each, "no JSON form") for each in (pd.DataFrame, pd.DataFrame(), Callable, 5, "a b")),
    ]:
        with pytest.raises(ConfigError, match=why):
            scripted(output=kind)
