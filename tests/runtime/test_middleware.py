"""Hooks around runs, requests and calls, and the audit log that is their example."""

import asyncio
import json
import threading
from dataclasses import replace
from types import SimpleNamespace as Hooks

import pytest

from examples.audit_log import AuditLog
from jupyter_agent import Agent, AgentError, ConfigError, Quota, Refused, tool
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import ended, results, scripted, statuses, until

WAITING = ["before_run", "before_request", "after_request", "before_call", "after_call"]
STEP = ["before_request", "after_request"]
ONE_CALL = ["before_run", *STEP, "before_call", "after_call", *STEP, "after_run"]


@pytest.fixture
def ran():
    return []


@pytest.fixture
def agent_with(ran):
    def echo(word: str = "default"):
        ran.append(word)
        return f"secret {word}"

    return lambda *middleware, **options: scripted(
        call("echo", word="hi"), "done", tools=[echo], middleware=middleware, **options
    )


@pytest.fixture(params=["sync", "async"])
def hooks(request):
    """Makes middleware of functions, which wait a turn first if they are to be async."""

    def later(function):
        async def hook(*args):
            await asyncio.sleep(0)
            return function(*args)

        return hook if request.param == "async" else function

    return lambda **given: Hooks(**{name: later(function) for name, function in given.items()})


def recorder(seen, name=None):
    def hook(hook):
        return lambda run, *_: seen.append((name or run.id, hook))

    return Hooks(**{each: hook(each) for each in ONE_CALL})


def raising(error):
    def hook(*_):
        raise error

    return hook


def test_the_first_is_outermost(agent_with):
    seen = []
    agent_with(recorder(seen, "a"), recorder(seen, "b")).run("go")
    assert seen == [(n, hook) for hook in ONE_CALL for n in ("ab" if "before" in hook else "ba")]


def test_changes_build_on_each_other(agent_with, hooks, ran):
    def marking(mark):
        return hooks(
            before_run=lambda run, prompt: prompt + mark,
            before_request=lambda run, r: replace(r, instructions=r.instructions + mark),
            before_call=lambda run, call, arguments: {"word": arguments["word"] + mark},
            after_call=lambda run, call, text: text.replace("secret", "***") + mark,
        )

    agent = agent_with(marking("1"), marking("2"))
    run = agent.run("go")
    last = agent.model.requests[-1]
    assert (ran, last.instructions) == (["hi12"], "12")
    assert [each.text for each in last.messages] == ["go12", "", "*** hi1221"]
    assert run.items[1].arguments == {"word": "hi12"}


@pytest.mark.parametrize(
    ("hook", "requests"), [("before_run", 0), ("before_request", 0), ("after_request", 1)]
)
def test_refusing_a_run_a_request_or_a_reply_ends_the_run(agent_with, hooks, ran, hook, requests):
    seen = []
    agent = agent_with(hooks(**{hook: raising(Refused("Not today."))}), recorder(seen, "log"))
    with pytest.raises(Refused, match="Not today") as caught:
        agent.run("go")
    run = caught.value.run
    assert (run.state, run.usage.requests, ran) == ("failed", requests, [])
    assert [item.type for item in run.items] in ([], ["user_message"])
    assert seen[-1] == ("log", "after_run")


def test_a_refused_call_is_denied_before_anyone_is_asked(hooks, person):
    pay = tool(lambda: "paid", name="pay", needs_approval=True)
    policy = hooks(before_call=raising(Refused("Not today.")))
    run = scripted(call("pay"), "done", tools=[pay], middleware=[policy]).run("go")
    assert (statuses(run), results(run)) == (["denied"], ["This call was refused: Not today."])
    assert (run.text, person.questions) == ("done", [])


def test_a_refused_result_is_withheld(agent_with, hooks):
    run = agent_with(hooks(after_call=raising(Refused("Private.")))).run("go")
    assert results(run) == ["The result was withheld: Private."]


def test_changed_arguments_are_validated(agent_with, ran):
    run = agent_with(Hooks(before_call=lambda *_: {"word": 1})).run("go")
    assert (ran, "Middleware made the arguments invalid" in results(run)[0]) == ([], True)


def test_arguments_can_be_emptied(agent_with, ran):
    agent_with(Hooks(before_call=lambda *_: {})).run("go")
    assert ran == ["default"]


def test_a_reply_can_be_reworded_and_lose_a_call(hooks):
    def review(run, request, items):
        said = [replace(item, text="***") for item in items if item.type == "assistant_message"]
        return said + [item for item in items if getattr(item, "name", "") == "look"]

    tools = [tool(lambda: "seen", name="look"), tool(lambda: "paid", name="pay")]
    replies = ["secret", call("pay"), call("look")], "secret"
    agent = scripted(*replies, tools=tools, middleware=[hooks(after_request=review)])
    run = agent.run("go")
    assert (run.text, run.output, results(run)) == ("***", "***", ["seen"])
    assert [each.text for each in agent.model.requests[-1].messages] == ["go", "***", "seen"]


def test_a_policy_sees_and_can_refuse_a_resume(agent_with):
    def refuse(run, prompt):
        raise Refused(f"Not {prompt}.")

    first = ended(agent_with().start("go", quota=Quota(steps=1)))
    with pytest.raises(Refused, match="Not go"):
        agent_with(Hooks(before_run=refuse)).run(resume=first, quota=Quota(steps=2))


def test_a_refused_prompt_is_refused_again_on_resuming(agent_with):
    agent = agent_with(Hooks(before_run=raising(Refused("Not today."))))
    with pytest.raises(Refused):
        agent.run(resume=ended(agent.start("go")))


@pytest.mark.parametrize("how", ["as a tool", "by hand"])
def test_sub_agents_inherit_it_once_and_outside_their_own(how):
    seen = []
    shared = recorder(seen, "shared")
    child = scripted("hi", name="child", middleware=[recorder(seen, "own"), shared])
    by_hand = tool(lambda prompt: child.run(prompt).text, name="child")
    tools = [child if how == "as a tool" else by_hand]
    scripted(call("child", prompt="go"), "done", tools=tools, middleware=[shared]).run("go")
    assert [name for name, hook in seen if hook == "before_run"] == ["shared", "shared", "own"]


def test_a_hook_may_ask_another_agent_which_does_not_inherit_it():
    judge = scripted("fine", "fine")

    async def before_run(run, prompt):
        assert len(asked) < 2, "the judge is being judged"
        asked.append(prompt)
        await judge.arun(f"Is this fine? {prompt}")

    asked, tools = [], [scripted("hi", name="child")]
    agent = scripted(call("child", prompt="b"), "done", tools=tools)
    run = agent._with(middleware=[Hooks(before_run=before_run)]).run("a")
    assert (asked, results(run)) == (["a", "b"], ["hi"])


@pytest.mark.parametrize("kind", [ValueError, SystemExit, asyncio.CancelledError])
@pytest.mark.parametrize("hook", WAITING)
def test_a_hook_that_fails_is_named_and_lets_nothing_through(agent_with, hooks, ran, hook, kind):
    run = ended(agent_with(hooks(**{hook: raising(kind("secret hi"))})).start("go"))
    if hook.endswith("call"):
        assert run.state == "succeeded"
        told = results(run)[0]
    else:
        assert (run.state, type(run.error.__cause__)) == ("failed", kind)
        told = str(run.error)
    assert f"SimpleNamespace.{hook} failed with" in told and kind.__name__ in told
    assert (ran, "secret" in told) == ((["hi"], False) if hook == "after_call" else ([], True))


@pytest.mark.parametrize("kind", [ValueError, SystemExit])
def test_after_run_cannot_spoil_the_run_or_the_other_hooks(agent_with, caplog, kind):
    states = []
    first = Hooks(after_run=lambda run: states.append(run.state))
    assert agent_with(first, Hooks(after_run=raising(kind()))).run("go").text == "done"
    assert (states, "after_run failed" in caplog.text) == (["succeeded"], True)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (Hooks(before_run=lambda *_: False), "returned bool. Return str"),
        (Hooks(before_request=lambda *_: {}), "Return ModelRequest"),
        (Hooks(before_request=lambda _, r: replace(r, max_tokens=None)), "max_tokens to None"),
        (Hooks(after_request=lambda *_: ["text"]), "not in the reply"),
        (Hooks(before_run=lambda *_: scripted("hi").run("go")), "would block every run"),
    ],
)
def test_a_hook_that_asks_the_impossible_is_told_so(agent_with, given, cause):
    with pytest.raises(ConfigError, match=cause):
        agent_with(given).run("go")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (AuditLog, "Give an instance"),
        (print, "not middleware"),
        (Hooks(after_run=asyncio.sleep), "cannot be async"),
        (Hooks(before_call=lambda call: None), r"must take \(run, call, arguments\)"),
        (Hooks(after_run=print, before_tool=print), "before_tool is not a hook"),
    ],
)
def test_bad_middleware_is_refused_when_the_agent_is_made(given, cause):
    with pytest.raises(ConfigError, match=cause):
        Agent(ScriptedModel([]), middleware=[given])


@pytest.mark.parametrize("hook", WAITING)
def test_stop_cancels_a_hook_that_waits(agent_with, ran, hook):
    steps = []

    async def wait(*_):
        try:
            steps.append("began")
            await asyncio.Event().wait()
        finally:
            steps.append("ended")

    run = agent_with(Hooks(**{hook: wait})).start("go")
    until(lambda: steps)
    run.cancel()
    assert (ended(run).state, steps) == ("cancelled", ["began", "ended"])
    assert ran == (["hi"] if hook == "after_call" else [])
    assert not any("secret" in told for told in results(run))


@pytest.mark.parametrize("quick", [True, False])
def test_work_that_ends_while_stopping_still_passes_a_quick_hook(quick):
    began = threading.Event()

    async def work():
        began.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return "saved"

    async def after_call(run, call, text):
        if not quick:
            await asyncio.Event().wait()
        return text.upper()

    run = scripted(call("work"), tools=[work], middleware=[Hooks(after_call=after_call)]).start("a")
    until(began.is_set)
    run.cancel()
    assert ended(run).state == "cancelled"
    assert results(run) == ["SAVED" if quick else "The result was withheld: the run stopped"]


def test_the_audit_log_has_a_line_for_each_step(agent_with, tmp_path):
    path = tmp_path / "audit.jsonl"
    first = agent_with(AuditLog(path)).run('two\nlines, "é" and \u2028')
    agent_with(AuditLog(path), Hooks(before_call=raising(Refused("No.")))).run("go")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    events = ["run_started", "request", "reply", "call", "result", "request", "reply", "run_ended"]
    assert [line["event"] for line in lines] == events * 2
    assert {line["run"] for line in lines[:8]} == {first.id}
    assert lines[0]["prompt"] == first.items[0].text
    assert (lines[3]["arguments"], lines[4]["text"]) == ({"word": "hi"}, "secret hi")
    assert lines[2]["calls"] == [lines[3]["call_id"]] == [lines[4]["call_id"]]
    assert (lines[7]["state"], lines[7]["input_tokens"]) == ("succeeded", first.usage.input_tokens)
    assert lines[12]["status"] == "denied"
    assert path.stat().st_mode & 0o077 == 0


def test_nothing_happens_that_the_audit_log_cannot_record(agent_with, tmp_path):
    agent = agent_with(AuditLog(tmp_path / "no-such-folder" / "audit.jsonl"))
    with pytest.raises(AgentError, match=r"AuditLog\.before_run failed with FileNotFoundError"):
        agent.run("go")
    assert agent.model.requests == []
