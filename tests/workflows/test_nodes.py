"""What holds for a function's node, however it is set up and whatever it is given."""

import dataclasses
import threading
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from jupyter_agent import ConfigError, Workflow, tool
from jupyter_agent._core.commands import Approve, Deny
from jupyter_agent._runtime.run import execution
from jupyter_agent._workflows.engine import values
from tests.support.runs import ended
from tests.workflows.helpers import calls, failure_of, flow_of, node

RETRIED = {"retryConfig": {"delayMs": 0}}


@pytest.fixture(params=[{}, {"quota": {"usd": 1}}], ids=["plain", "with a quota"])
def own(request):
    return request.param


@pytest.mark.parametrize(("raised", "attempts"), [(ValueError, 3), (ConfigError, 1)])
def test_a_failure_is_told_once_with_its_cause(own, raised, attempts):
    def fail():
        raise raised("wrong")

    error = failure_of(flow_of(node("a", **RETRIED, **own), a=fail).run)
    assert (str(error).count("Node `a` failed"), type(error.__cause__)) == (1, raised)
    assert (len(calls(error.run)), error.run.usage.tool_calls) == (attempts, attempts)


@pytest.mark.parametrize("idempotent", [True, False])
def test_after_a_timeout_only_an_idempotent_node_runs_again(own, idempotent):
    def spin():
        while True:
            time.sleep(0.002)

    flow = flow_of(node("a", timeout=0.05, idempotent=idempotent, **RETRIED, **own), a=spin)
    failed = failure_of(flow.run).run
    assert calls(failed) == [("a", "unknown")] * (3 if idempotent else 1)
    assert idempotent or "not run again" in str(failure_of(flow.run, resume=failed))


def test_a_denial_is_not_retried(own, person):
    person.answer = lambda question: Deny(question_id=question.id)
    flow = flow_of(node("a", **RETRIED, **own), a=tool(lambda: 1, needs_approval=True))
    assert calls(failure_of(flow.run).run) == [("a", "denied")]


def test_a_function_that_does_not_stop_is_named_after_finally(own, monkeypatch):
    monkeypatch.setattr(execution, "GRACE_SECONDS", 0.05)
    began, release = threading.Event(), threading.Event()
    stuck = {"a": lambda: began.set() or release.wait(30)}
    run = flow_of(node("a", **own), last=[node("echo")], **stuck).start()
    assert began.wait(30)
    run.cancel()
    ended(run)
    release.set()
    assert run.state == "abandoned"
    assert "`a` did not stop" in str(run.error)


def test_a_schema_does_not_use_up_a_generator():
    flow = flow_of(node("rows", outputSchema={"type": "array"}), rows=lambda: iter([1]))
    assert "Give a list" in str(failure_of(flow.run))


def test_functions_run_side_by_side(own):
    both = threading.Barrier(2, timeout=10)
    flow = flow_of(*(node(name, "meet", needs=[], **own) for name in "ab"), meet=both.wait)
    assert sorted(flow.run().output.values()) == [0, 1]


@pytest.mark.parametrize(
    ("approve", "n", "asks"), [("auto", 2, True), ("auto", 0, False), (None, 0, True)]
)
def test_a_file_adds_to_a_functions_own_rule_of_approval(tmp_path, person, approve, n, asks):
    (tmp_path / "steps.py").write_text(
        "from jupyter_agent import tool\n"
        "pay = tool(lambda n: n, needs_approval=lambda given: given['n'] > 1)"
    )
    (tmp_path / "flow.yaml").write_text(
        "agents: {pay: {function: 'steps.py:pay', needsApproval: true}}\n"
        "nodes: [{id: pay, agent: pay, input: {n: '{{trigger.n}}'}}]"
    )
    person.answer = lambda question: Approve(question_id=question.id)
    Workflow.load(tmp_path / "flow.yaml", approve=approve).run({"n": n})
    assert len(person.questions) == asks


def test_a_row_with_missing_values_becomes_text():
    row = {"when": pd.NaT, "n": [pd.NA], "then": np.array(["2020-01-02", "NaT"], "M8[ns]")}
    run = flow_of(node("echo", input={"text": "Row {{trigger.row}}"})).run({"row": row})
    expected = 'Row {"when": null, "n": [null], "then": ["2020-01-02T00:00:00", null]}'
    assert run.output["echo"]["text"] == expected


def test_a_field_named_shape_is_shown():
    tile = dataclasses.make_dataclass("Tile", ["shape"])("round")
    flow = flow_of(node("echo", input={"all": "{{trigger}}"}))
    table = flow.inspect(flow.run({"tile": tile, "array": np.zeros((2, 3))}))
    shown = {"tile": {"shape": "round"}, "array": "[ndarray of 2 × 3]"}
    assert table.loc["echo", "input"] == {"all": shown}


def test_an_edit_inside_a_tuple_or_a_counter_stays_in_its_node():
    def spoil(pair):
        pair[0]["a"] += 1
        pair[1].append(1)

    spoils = node("spoil", input={"pair": "{{make.output}}"})
    flow = flow_of(node("make"), spoils, make=lambda: (Counter("a"), []), spoil=spoil)
    assert flow.run().output["make"] == ({"a": 1}, [])


def test_a_long_column_is_refused_before_it_is_listed(monkeypatch):
    table = pd.DataFrame({0: pd.array(["a"] * 2000, dtype="string")})
    monkeypatch.setattr(type(table[0].array), "__iter__", None)
    with pytest.raises(values.TooLarge):
        values.store(table, 1000)
