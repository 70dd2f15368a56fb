import asyncio
import itertools
import os
import threading
import time
from pathlib import Path

import pandas as pd
import pydantic
import pytest

from jupyter_agent import (
    Agent,
    AuthenticationError,
    ConfigError,
    ModelError,
    Price,
    Quota,
    QuotaExceeded,
    RunCancelled,
    Workflow,
    on_cancel,
    progress,
    tool,
)
from jupyter_agent._core.commands import Approve, Resume
from jupyter_agent._runs.handle import follow_up
from jupyter_agent._runtime.run import execution
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import ended, recorded_events, scripted, until
from tests.workflows.helpers import calls, echo, failure_of, flow_of, node


class Label(pydantic.BaseModel):
    name: str


def spin():
    while True:
        time.sleep(0.002)


def test_a_node_follows_the_one_before_it_on_the_callers_thread():
    seen = []
    flow = flow_of(
        *(node(name, "note", input={"name": name}) for name in "abc"),
        note=lambda name: seen.append((name, threading.current_thread())),
    )
    flow.run()
    assert seen == [(name, threading.current_thread()) for name in "abc"]


@pytest.mark.parametrize("verb", ["run", "arun", "start"])
def test_sync_nodes_that_do_not_wait_for_each_other_overlap(verb):
    together = threading.Barrier(3, timeout=30)
    flow = flow_of(
        node("top", "echo"),
        *(node(name, "meet", needs=["top"]) for name in "abc"),
        node("join", "echo", needs=[*"abc"], input={"all": [f"{{{{{n}.output}}}}" for n in "abc"]}),
        meet=lambda: together.wait(),
    )
    run = asyncio.run(flow.arun()) if verb == "arun" else getattr(flow, verb)().wait()
    assert sorted(run.output["join"]["all"]) == [0, 1, 2]


def test_concurrency_binds_the_whole_workflow():
    now, most, pair = [], [], threading.Barrier(2, timeout=30)

    def work():
        now.append(1)
        most.append(len(now))
        pair.wait()
        now.pop()

    flow = flow_of(*(node(f"n{n}", "work", needs=[]) for n in range(120)), work=work)
    assert len(flow.run(quota=Quota(concurrency=2)).output) == 120  # past the default of 100 calls
    assert max(most) == 2


def test_objects_pass_between_nodes_and_an_edit_stays_in_its_node():
    def spoil(table, names):
        table.loc[0, "a"] = 99
        names.append("more")

    def typed(path: Path, label: Label | None, again: Label):
        progress(1, 2, "half")
        return path, label, again

    passed = {"table": "{{make.output.table}}", "names": "{{make.output.names}}"}
    hinted = {"path": "x.txt", "label": {"name": "n"}, "again": "{{make.output.label}}"}
    flow = flow_of(
        node("make"),
        node("spoil", input=passed),
        node("echo", input=passed | {"column": "{{make.output.table.a[0]}}"}),
        node("typed", input=hinted),
        make=lambda: {"table": pd.DataFrame({"a": [1]}), "names": [], "label": Label(name="m")},
        spoil=spoil,
        typed=typed,
    )
    with recorded_events() as events:
        run = flow.run()
    echoed = run.output["echo"]
    assert (echoed["table"].a.tolist(), echoed["names"], echoed["column"]) == ([1], [], 1)
    assert run.output["typed"] == (Path("x.txt"), Label(name="n"), Label(name="m"))
    assert flow.inspect(run).loc["spoil", "input"]["table"] == "[DataFrame of 1 × 1]"
    assert any(event.type == "progress_reported" for event in events)


def test_a_failure_lets_what_has_begun_finish_and_begins_no_more():
    began, failed = threading.Event(), threading.Event()

    def slow():
        began.set()
        return failed.wait(30)

    def bad():
        began.wait(30)
        raise KeyError("k")

    flow = flow_of(node("slow"), node("after", "echo"), node("bad", needs=[]), slow=slow, bad=bad)
    run = flow.start()
    until(lambda: ("bad", "error") in calls(run))
    failed.set()
    error = failure_of(run.wait)
    assert (run.state, error.problem) == ("failed", "Node `bad` failed: KeyError: 'k'")
    assert isinstance(error.__cause__, KeyError)
    assert run.output == {"slow": True}
    assert list(flow.inspect(run)["status"]) == ["success", "not run", "error"]


def test_fallback_after_retries_with_backoff(waits):
    flow = flow_of(
        node(
            "boom",
            onError={"fallback": {"n": "{{trigger.n}}"}},
            retryConfig={"maxAttempts": 4, "delayMs": 100, "backoff": 2},
        ),
        node("echo", input={"n": "{{boom.output.n}}", "why": "{{boom.error}}"}),
    )
    run = flow.run({"n": 5})
    assert run.output["echo"] == {"n": 5, "why": "ValueError: boom"}
    assert waits == [0.1, 0.2, 0.4]
    attempts = [item for item in run.items if item.type == "tool_call"][:4]
    assert [each.retry_of for each in attempts] == [None, *(a.call_id for a in attempts[:3])]


@pytest.mark.parametrize("agent", ["boom", "echo"])
def test_a_compensating_node_runs_only_after_its_failure(agent):
    flow = flow_of(
        node("pay", agent, onError={"compensate": "refund"}),
        node("refund", "echo", input={"why": "{{pay.error}}"}),
        node("ship", "echo"),
    )
    run = ended(flow.start())
    if agent == "echo":
        assert (run.state, list(run.output)) == ("succeeded", ["pay", "ship"])
    else:
        assert (run.state, run.output) == ("failed", {"refund": {"why": "ValueError: boom"}})


TIDY = node("tidy", "echo", input={"why": "{{run.error}}"})


def test_finally_runs_after_success_and_failure_and_goes_on_after_its_own():
    assert flow_of(node("echo"), last=[TIDY]).run().output["tidy"] == {"why": None}
    error = failure_of(flow_of(node("first", "boom"), last=[node("boom"), TIDY]).run)
    assert error.run.output == {"tidy": {"why": "Node `first` failed: ValueError: boom"}}
    assert "`first`" in str(error)


def test_finally_outlasts_the_grace_period_after_a_stop(monkeypatch):
    monkeypatch.setattr(execution, "GRACE_SECONDS", 0.5)
    flow = flow_of(
        node("spin"),
        node("never", "echo"),
        last=[
            node("slow"),
            node("writer", prompt="Tell"),
            node("hang", "spin", timeout=0.05),
            TIDY,
        ],
        spin=spin,
        slow=lambda: time.sleep(0.7),
        writer=scripted("Told."),
    )
    run = flow.start()
    until(lambda: calls(run) == [("spin", "running")])
    run.cancel()
    assert isinstance(failure_of(run.wait), RunCancelled)
    assert run.state == "cancelled"
    assert run.output == {"slow": None, "writer": "Told.", "tidy": {"why": "Stopped."}}
    assert ("hang", "unknown") in calls(run)


def test_finally_runs_though_a_node_will_not_stop(monkeypatch):
    monkeypatch.setattr(execution, "GRACE_SECONDS", 0.05)
    began, free = threading.Event(), threading.Event()
    flow = flow_of(node("stuck"), last=[TIDY], stuck=lambda: (began.set(), free.wait(30)))
    run = flow.start()
    began.wait(30)
    time.sleep(0.05)
    run.cancel()
    assert "`stuck` did not stop" in str(failure_of(run.wait))
    free.set()
    assert run.state == "abandoned"
    assert calls(run) == [("stuck", "unknown"), ("tidy", "success")]


def test_a_second_interrupt_ends_a_finally_node():
    began, told = threading.Event(), threading.Event()

    def tidy():
        on_cancel(told.set)
        began.set()
        spin()

    run = flow_of(node("spin"), last=[node("tidy")], spin=spin, tidy=tidy).start()
    until(lambda: calls(run))
    run.cancel()
    assert began.wait(30)
    execution.event_loops.post(run._execution.interrupt, 2)
    assert ended(run).state == "abandoned"
    assert told.wait(30)


@pytest.mark.parametrize(("idempotent", "attempts"), [(False, 1), (True, 3)])
def test_a_timeout_is_retried_only_if_idempotent(idempotent, attempts):
    keys = {"timeout": 0.03, "retryConfig": {"delayMs": 0}, "idempotent": idempotent}
    error = failure_of(flow_of(node("spin", **keys), spin=spin).run)
    assert calls(error.run) == [("spin", "unknown")] * attempts


def test_approval_keeps_live_values_and_holds_up_no_other_node(person):
    table = pd.DataFrame({"a": [1, 2]})
    guarded = tool(lambda table, n: len(table) * n, needs_approval=True)
    asks = {"needs": [], "input": {"table": "{{trigger.table}}", "n": 1}}
    flow = flow_of(
        *(node(f"ask{n}", "guarded", **asks) for n in range(5)),
        node("echo", needs=[]),
        guarded=guarded,
    )
    run = flow.start({"table": table}, quota=Quota(concurrency=1))
    until(lambda: run.state == "waiting" and "echo" in run.output)
    for each in person.questions:
        person.send(Approve(question_id=each.id, arguments={**each.values, "n": 10}))
    assert [run.wait().output[f"ask{n}"] for n in range(5)] == [20] * 5


def test_with_nobody_to_ask_it_fails_though_on_error_is_continue():
    flow = flow_of(node("a", onError="continue"), a=tool(lambda: 1, needs_approval=True))
    assert isinstance(failure_of(flow.run), ConfigError)


def test_schemas_check_input_and_output():
    rows = {"type": "array", "items": {"required": ["b"]}}
    flow = flow_of(node("a", outputSchema=rows), a=lambda: pd.DataFrame({"a": [1]}))
    assert "outputSchema: $[0]: 'b' is a required" in str(failure_of(flow.run))
    numbers = {"properties": {"n": {"type": "integer"}}}
    flow = flow_of(node("echo", input={"n": "{{trigger.n}}"}, inputSchema=numbers, onError="retry"))
    assert flow.run({"n": 1}).output == {"echo": {"n": 1}}
    assert calls(failure_of(flow.run, {"n": "1"}).run) == [("echo", "error")]


def test_an_isolated_crash_costs_one_node():
    flow = flow_of(node("die", isolated=True, onError="continue"), die=lambda: os._exit(3))
    assert calls(flow.run()) == [("die", "unknown")]


def test_an_agent_node_is_a_child_run(tmp_path):
    (note := tmp_path / "note.txt").write_text("the note's words")
    model = ScriptedModel(['{"name": "cat"}'], price=Price(1, 1))
    keys = {
        "prompt": "Label {{input.what}} of {{trigger.table}}",
        "input": {"what": "{{trigger.text}}", "hint": [1], "path": "{{trigger.path}}"},
    }
    flow = flow_of(
        node("label", **keys, attach=["{{trigger.path}}"]),
        node("echo", input={"name": "{{label.output.name}}"}),
        label=Agent(model, output=Label),
    )
    run = flow.run({"text": "{{x}}", "table": pd.DataFrame({"a": [7]}), "path": note})
    assert run.output == {"label": Label(name="cat"), "echo": {"name": "cat"}}
    sent = model.requests[0].messages[0].text
    assert sent.startswith("Label {{x}} of Table of 1 rows and 1 columns:\na\n7\n")
    assert "hint: [1]" in sent
    assert sent.count("the note's words") == 1
    assert run.usage.requests == 1 and run.usage.usd > 0


def test_an_agent_node_goes_on_where_it_was(waits):
    used = []

    def look():
        used.append(1)

    down = ModelError("down")
    agent = scripted(call("look"), down, down, "Seen.", tools=[look])
    flow = flow_of(node("a", prompt="Look", retryConfig={"maxAttempts": 2}), a=agent)
    failed = failure_of(flow.run).run
    assert calls(failed) == [("a", "error")] * 2
    run = flow.run(resume=failed)
    assert (run.output, used, run.usage.requests) == ({"a": "Seen."}, [1], 4)


def test_a_rejected_key_is_not_retried():
    flow = flow_of(node("a", prompt="Hi", onError="retry"), a=scripted(AuthenticationError("no")))
    assert calls(failure_of(flow.run).run) == [("a", "error")]


@pytest.mark.parametrize("seconds", [0.05, 1e-6])  # the second passes while its start is recorded
def test_an_agent_node_has_a_timeout(seconds):
    slow = Agent(ScriptedModel(["a b c"], delay=30))
    error = failure_of(flow_of(node("a", prompt="Hi", timeout=seconds), a=slow).run)
    assert f"timed out after {seconds:g} s" in str(error)


@pytest.mark.parametrize("approve", ["auto", None])
def test_an_agents_own_choice_of_approval_holds(approve):
    def act():
        return 1

    agent = scripted(call("act"), "Done.", tools=[tool(act, needs_approval=True)], approve=approve)
    run = ended(flow_of(node("a", prompt="Act"), a=agent).start())
    assert run.state == ("succeeded" if approve else "failed")


def test_the_workflows_quota_is_not_passed_over_by_on_error():
    agent = Agent(ScriptedModel(itertools.repeat("ok")))
    nodes = [node(name, "agent", prompt="Hi", onError="continue") for name in "abc"]
    flow = flow_of(*nodes, last=[TIDY], agent=agent)
    error = failure_of(flow.run, quota=Quota(steps=2))
    assert (type(error), error.limit, error.run.state) == (QuotaExceeded, "steps", "exhausted")
    assert list(error.run.output) == ["a", "b", "tidy"]
    assert follow_up(error.run, Resume())[1] == Quota(steps=4)
    run = flow.run(resume=error.run, quota=Quota(steps=3))
    assert (run.output["c"], run.output["tidy"], run.usage.requests) == ("ok", {"why": None}, 3)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_nodes_own_quota_fails_only_that_node(wrapped):
    agent = Agent(ScriptedModel(call("int", n=n) for n in itertools.count()))
    worker = (lambda text: agent.run(text)) if wrapped else agent
    task = {"input": {"text": "Go"}} if wrapped else {"prompt": "Go"}
    flow = flow_of(
        node("a", quota={"steps": 2}, onError="continue", **task), node("echo"), a=worker
    )
    run = flow.run()
    assert (run.output, run.usage.requests) == ({"a": None, "echo": {}}, 2)
    assert "2 steps" in flow.inspect(run).loc["a", "error"]


def test_a_workflow_inside_a_tool_is_a_child():
    inner = flow_of(node("a", prompt="Hi"), a=scripted("inner"))

    def pipeline():
        return inner.run().output

    run = scripted(call("pipeline"), "outer", tools=[pipeline]).run(
        "Go", quota=Quota(concurrency=1)
    )
    assert run.usage.requests == 3


def test_resuming_with_the_store_off_names_what_changed(monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_STORE", "off")
    ran = []
    agents = {"count": lambda **_: ran.append(1) or len(ran)}
    failed = failure_of(flow_of(node("count"), node("b", "boom"), **agents).run).run
    document = {"name": "test", "nodes": [node("count", input={"x": 1}), node("b", "echo")]}
    mended = Workflow.load(document, agents=agents | {"echo": echo}, on_change="keep")
    with pytest.warns(UserWarning, match="`count` has changed since it finished.*`b` has"):
        assert mended.run(resume=failed).output == {"count": 1, "b": {}}
    with pytest.raises(ConfigError, match="to the workflow 'test'"):
        flow_of(node("echo"), name="other").run(resume=failed)


@pytest.mark.parametrize("test", ["trigger.send", "not {{trigger.send}}", "true and trigger.send"])
def test_the_text_false_is_not_taken_for_true(test):
    flow = flow_of(node("echo", if_=test))
    assert "would count as true" in str(failure_of(flow.run, {"send": "False"}))


def test_a_reference_reaches_a_label_that_is_a_number():
    by_year = pd.DataFrame({2023: [1], 2024: [2]})
    given = {"cell": "{{trigger.table.2024[0]}}", "sum": "{{trigger.sums.2023}}"}
    run = flow_of(node("echo", input=given)).run({"table": by_year, "sums": by_year.sum()})
    assert run.output["echo"] == {"cell": 2, "sum": 1}
