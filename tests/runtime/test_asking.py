"""Approval and clarification."""

import subprocess
import sys
import time

import pytest

from jupyter_agent import ConfigError, Quota, tool
from jupyter_agent._core.commands import Approve, Deny, Submit
from jupyter_agent.testing import call
from jupyter_agent.tools import ask_user
from tests.support.runs import ended, of_type, results, scripted, statuses, until


@pytest.fixture(autouse=True)
def nothing_is_always_allowed(monkeypatch):
    monkeypatch.setattr("jupyter_agent._runtime.calls.consent._always_allowed", set())


@tool(needs_approval=True)
def pay(amount: int):
    return f"paid {amount}"


large_pay = tool(pay, needs_approval=lambda arguments: arguments["amount"] > 100)


def approve(question, **options):
    return Approve(question_id=question.id, **options)


def test_a_call_waits_for_approval_and_holds_no_slot_meanwhile(person):
    def free():
        return "ran"

    agent = scripted([call("pay", amount=5), call("free")], "done", tools=[pay, free])
    run = agent.start("go", quota=Quota(concurrency=1))
    until(lambda: run.state == "waiting")
    assert statuses(run) == ["waiting", "success"]
    for _ in range(2):  # a double click
        person.send(approve(person.questions[0]))
    assert results(run.wait()) == ["paid 5", "ran"]


def test_time_spent_waiting_for_a_person_is_not_counted(person):
    child = scripted(call("pay", amount=5), "paid", name="child", tools=[pay])

    @tool(timeout=1)
    def by_hand():
        return child.run("go").text

    run = scripted(call("by_hand"), "done", tools=[by_hand]).start("go", quota=Quota(seconds=1))
    until(lambda: run.state == "waiting")
    time.sleep(1.2)
    person.send(approve(person.questions[0]))
    assert results(run.wait()) == ["paid"]


def test_the_model_gets_the_reason_for_a_denial(person):
    person.answer = lambda question: Deny(question_id=question.id, reason="Too much.")
    run = scripted(call("pay", amount=5), "done", tools=[pay]).run("go")
    assert statuses(run) == ["denied"] and "Too much." in results(run)[0]


def test_an_edit_is_validated_and_then_runs(person):
    edits = iter([{"amount": "lots"}, {"amount": 2}])
    person.answer = lambda question: approve(question, arguments=next(edits))
    run = scripted(call("pay", amount=5), "done", tools=[pay]).run("go")
    assert "valid integer" in person.questions[1].problem
    assert of_type(run, "tool_call")[0].arguments == {"amount": 2}
    assert "edited" in results(run)[0] and results(run)[0].endswith("paid 2")


def test_always_allow_covers_waiting_and_later_calls_but_no_predicate(person):
    run = scripted([call("pay", amount=1), call("pay", amount=2)], "done", tools=[pay]).start("go")
    until(lambda: len(person.questions) == 2)
    person.send(approve(person.questions[0], always=True))
    assert results(run.wait()) == ["paid 1", "paid 2"]
    scripted(call("pay", amount=3), "done", tools=[pay]).run("go")
    assert len(person.questions) == 2
    person.answer = approve
    scripted(call("pay", amount=500), "done", tools=[large_pay]).run("go")
    assert len(person.questions) == 3


def test_auto_overrides_a_bool_but_not_a_predicate(person):
    person.answer = approve
    scripted(call("pay", amount=500), "done", tools=[pay], approve="auto").run("go")
    both = [call("pay", amount=5), call("pay", amount=500)]
    scripted(both, "done", tools=[large_pay], approve="auto").run("go")
    assert [question.values for question in person.questions] == [{"amount": 500}]


@pytest.mark.parametrize(
    ("root", "child", "asked"), [(None, "auto", 1), ("auto", None, 0), ("auto", "ask", 1)]
)
def test_a_sub_agent_is_never_more_permissive_than_its_root(person, root, child, asked):
    person.answer = approve
    sub = scripted(call("pay", amount=5), "paid", name="sub", tools=[pay], approve=child)
    scripted(call("sub", prompt="go"), "done", tools=[sub], approve=root).run("go")
    assert len(person.questions) == asked


def test_with_nobody_to_ask_the_run_fails_at_once_and_names_auto():
    sub = scripted(call("pay", amount=5), name="sub", tools=[pay])
    for agent in (
        scripted(call("pay", amount=5), tools=[pay]),
        scripted(call("sub", prompt="go"), tools=[sub]),
    ):
        with pytest.raises(ConfigError, match="--auto") as caught:
            agent.run("go")
        assert (caught.value.run.state, len(agent.model.requests)) == ("failed", 1)


def test_parallel_calls_each_get_their_own_form(person):
    def weather(city: str, days: int):
        return f"{city} {days}"

    both = [call("weather", city="Oslo"), call("weather", city=None, days=2)]
    run = scripted(both, "done", tools=[weather]).start("go")
    until(lambda: len(person.questions) == 2)
    days, city = sorted(person.questions, key=lambda q: "city" in q.schema["properties"])
    assert (list(days.schema["properties"]), list(city.schema["properties"])) == (
        ["days"],
        ["city"],
    )
    person.send(Submit(question_id=city.id, values={"city": "Rome"}))
    person.send(Submit(question_id=days.id, values={"days": "many"}))
    again = until(lambda: person.questions[2:])[0]
    assert "integer" in again.problem and again.call_id == days.call_id
    person.send(Submit(question_id=again.id, values={"days": 7, "city": "ignored"}))
    assert results(run.wait()) == ["Oslo 7", "Rome 2"]


@pytest.mark.parametrize(
    ("arguments", "wrong", "right", "told"),
    [
        ({"kind": "number"}, "x", 3, "3"),
        ({"kind": "date"}, "soon", "2030-01-02", "2030-01-02"),
        ({"kind": "boolean"}, "perhaps", False, "false"),
        ({"kind": "choice", "choices": ["a", "b"]}, "c", "b", "b"),
    ],
)
def test_the_model_can_ask_the_user(person, arguments, wrong, right, told):
    answers = iter([wrong, right])
    person.answer = lambda question: Submit(
        question_id=question.id, values={"answer": next(answers)}
    )
    run = scripted(
        call("ask_user", question="Which?", **arguments), "done", tools=[ask_user()]
    ).run("go")
    assert (results(run), person.questions[0].message) == ([told], "Which?")


def test_with_nobody_there_the_model_is_told_what_is_missing():
    asks = call("ask_user", question="Which year?")
    run = scripted([asks, call("pay")], "done", tools=[ask_user(), pay]).run("go")
    assert "Nobody is there" in results(run)[0] and "amount: Field required" in results(run)[1]


def test_stopping_closes_an_open_form(person):
    run = scripted(call("ask_user", question="Which?"), tools=[ask_user()]).start("go")
    until(lambda: run.state == "waiting")
    run.cancel()
    assert (ended(run).state, statuses(run), run._record.questions) == (
        "cancelled",
        ["cancelled"],
        {},
    )


SCRIPT = """
from jupyter_agent import Agent, tool
from jupyter_agent.testing import ScriptedModel, call

@tool(needs_approval=True)
def pay(note: str, amount: int):
    return f"paid {amount}"

replies = [call("pay", note="\\x1b[2Khidden"), lambda request: request.messages[-1].text]
print("ANSWER", Agent(ScriptedModel(replies), tools=[pay]).run("go").text)
"""


def test_a_terminal_is_asked_in_text():
    import pexpect

    terminal = pexpect.spawn(
        sys.executable, ["-c", SCRIPT], encoding="utf-8", timeout=60, use_poll=True
    )
    terminal.expect_exact("amount (A whole number): ")
    terminal.sendline("5")
    terminal.expect("Run it")
    assert "\\x1b[2Khidden" in terminal.before
    terminal.sendline("y")
    terminal.expect("ANSWER paid 5")
    terminal.close()


def test_ctrl_c_at_the_question_ends_the_script():
    import pexpect

    terminal = pexpect.spawn(
        sys.executable, ["-c", SCRIPT], encoding="utf-8", timeout=60, use_poll=True
    )
    terminal.expect_exact("amount (A whole number): ")
    terminal.sendintr()
    terminal.expect("RunInterrupted")
    terminal.close()


def test_a_script_without_a_terminal_does_not_wait():
    script = SCRIPT.replace('note="', 'amount=1, note="')
    done = subprocess.run(
        [sys.executable, "-c", script], input="y\n", capture_output=True, text=True
    )
    assert done.returncode == 1 and "--auto" in done.stderr
