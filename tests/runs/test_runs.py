"""The verbs, items, events, history and resuming."""

import asyncio
import itertools
import json
import subprocess
import sys
import threading

import pandas as pd
import pytest

from jupyter_agent import (
    Agent,
    AgentError,
    ConfigError,
    ModelError,
    ModelReply,
    NetworkError,
    Quota,
    QuotaExceeded,
    runs,
    subscribe,
)
from jupyter_agent._runs.registry import RUNS_KEPT
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import ended, of_type, recorded_events, scripted


def add(a: int, b: int) -> int:
    return a + b


VERBS = {
    "run": lambda agent, *args, **kwargs: agent.run(*args, **kwargs),
    "arun": lambda agent, *args, **kwargs: asyncio.run(agent.arun(*args, **kwargs)),
    "start": lambda agent, *args, **kwargs: agent.start(*args, **kwargs).wait(),
}


@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_each_verb_gives_a_run_with_its_items(verb):
    run = verb(scripted(call("add", a=1, b=2), "It is 3.", tools=[add]), "1 + 2?")
    assert (run.state, run.text, run.output, run.error) == ("succeeded", *["It is 3."] * 2, None)
    asked, called, result, answer = run.items
    assert (asked.type, answer.type) == ("user_message", "assistant_message")
    assert (called.name, called.arguments, called.status) == ("add", {"a": 1, "b": 2}, "success")
    assert (result.call_id, result.output, result.error) == (called.call_id, 3, None)
    assert run.usage.requests == 2
    assert runs()[-1] is run


@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_each_verb_raises_with_the_partial_work(verb):
    with pytest.raises(ModelError) as caught:
        verb(scripted(call("add", a=1, b=2), ModelError("down"), tools=[add]), "go")
    assert caught.value.run.state == "failed"
    assert of_type(caught.value.run, "tool_result")[0].output == 3
    assert len(caught.value._render_traceback_()) == 1


def test_an_agent_holds_no_conversation_and_cannot_be_changed():
    agent = scripted("one", "two", api_key="sk-very-secret")
    agent.run("first")
    agent.run("second")
    assert [message.text for message in agent.model.requests[1].messages] == ["second"]
    assert "secret" not in repr(agent) + repr(vars(agent))
    with pytest.raises(AttributeError):
        agent.instructions = "changed"


def test_events_are_numbered_and_a_failing_subscriber_harms_nobody():
    unsubscribe = subscribe(lambda event: 1 / 0)
    with recorded_events() as events:
        run = scripted(call("add", a=1, b=2), "It is 3.", tools=[add]).run("go")
    unsubscribe()
    own = [event for event in events if event.run_id == run.id]
    assert [event.seq for event in own] == list(range(1, len(own) + 1))
    states = [event.state for event in own if event.type == "state_changed"]
    assert states == ["running", "succeeded"]
    streamed = [e.text for e in own if e.type == "text_streamed" and e.field == "text"]
    assert streamed == ["It ", "is ", "3."]
    count = len(events)
    scripted("more").run("go")
    assert len(events) == count


@pytest.mark.parametrize(
    "form",
    [
        lambda run: run.items,
        lambda run: run.to_json(),
        lambda run: "\ufeff" + run.to_json(),
        lambda run: json.loads(run.to_json()),
        lambda run: json.loads(run.to_json())["items"],
    ],
)
def test_history_takes_what_a_run_exports(form):
    def table():
        return pd.DataFrame({"a": [1]})

    agent = scripted(call("table"), "Ünï", "second", tools=[table])
    agent.run("next", history=form(agent.run("first")))
    earlier, later = agent.model.requests[1:]
    assert later.messages[:3] == earlier.messages
    assert [message.text for message in later.messages[3:]] == ["Ünï", "next"]


def test_an_export_includes_the_history_that_it_began_with():
    agent = scripted("a", "b", "c")
    second = agent.run("2", history=agent.run("1").items)
    agent.run("3", history=second.to_json())
    assert [m.text for m in agent.model.requests[-1].messages] == ["1", "a", "2", "b", "3"]


def test_a_call_without_a_result_in_the_history_gets_one():
    agent = scripted(call("add", a=1, b=2), "3", "ok", tools=[add])
    agent.run("next", history=agent.run("first").items[:2])
    assert "unknown" in agent.model.requests[-1].messages[2].text


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ("{oops", "not valid JSON"),
        ([{"role": "user"}], "index 0"),
        ([{"type": "user_message"}], "text: Field required"),
        ({"format": 99, "items": []}, "Upgrade"),
        (5, "cannot be int"),
    ],
)
def test_bad_history_is_refused_with_its_cause(history, cause):
    with pytest.raises(ConfigError, match=cause):
        scripted("unused").run("go", history=history)


def exhausted_after_two_steps():
    replies = [call("add", a=n, b=1) for n in range(3)]
    agent = scripted(*replies, "done", tools=[add], quota=Quota(steps=2))
    return agent, ended(agent.start("go"))


def test_resuming_repeats_nothing_and_its_quota_is_the_new_total():
    agent, first = exhausted_after_two_steps()
    with pytest.raises(QuotaExceeded):
        agent.run(resume=first)
    with pytest.raises(QuotaExceeded):
        agent.run(resume=first.id, quota=Quota(steps=3))
    last = agent.run(resume=first, quota=Quota(steps=4))
    assert (last.text, last.usage.requests, len(agent.model.requests)) == ("done", 4, 4)
    assert [result.output for result in of_type(last, "tool_result")] == [1, 2, 3]
    assert first.state == "exhausted"
    assert agent.run(resume=first) is last


def test_resuming_names_what_is_missing_or_changed():
    _, first = exhausted_after_two_steps()
    with pytest.warns(UserWarning, match="instructions changed; the tool `add` is missing"):
        scripted("done", instructions="New.").run(resume=first, quota=Quota(steps=3))


def test_resuming_after_a_broken_reply_does_not_end_on_the_model_s_own_words():
    agent = scripted(["Half of", ModelError("down")], "the rest")
    first = ended(agent.start("go"))
    assert (first.text, first.items[-1].status) == ("Half of", "partial")
    agent.run(resume=first)
    assert [m.role for m in agent.model.requests[-1].messages] == ["user", "assistant", "user"]


def test_what_cannot_be_resumed_says_why():
    release = threading.Event()
    agent = scripted(call("wait"), "done", tools=[_named("wait", release.wait)])
    run = agent.start("go")
    with pytest.raises(ConfigError, match="still"):
        agent.run(resume=run)
    with pytest.raises(TimeoutError):
        run.wait(timeout=0.01)
    release.set()
    with pytest.raises(ConfigError, match="no run 'nope'"):
        agent.run(resume="nope")
    with pytest.raises(ConfigError, match="either a prompt"):
        agent.run("go", resume=run.wait())


def _named(name, function):
    def call_it():
        return function()

    call_it.__name__ = name
    return call_it


def test_a_stream_without_its_ending_is_an_error_and_is_never_doubled(waits):
    class BreaksOff:
        name = "breaks-off"

        def __init__(self, times):
            self.times = times

        async def stream(self, request):
            yield "The answer "
            self.times -= 1
            if self.times < 0:
                yield "is 42."
                yield ModelReply(input_tokens=1, output_tokens=1)

    run = Agent(BreaksOff(2)).run("go")
    assert [item.text for item in run.items] == ["go", "The answer is 42."]
    assert run.usage.estimated and run.usage.requests == 3 and run.usage.tokens > 2
    assert len(waits) == 2
    with pytest.raises(NetworkError, match="broke off"):
        Agent(BreaksOff(3)).run("go")


def test_a_fault_in_a_model_object_keeps_its_cause():
    with pytest.raises(AgentError, match="ZeroDivisionError") as caught:
        scripted(lambda request: 1 / 0).run("go")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_a_prompt_may_hold_tables_documents_and_images(tmp_path):
    from PIL import Image

    (tmp_path / "note.txt").write_text("Remember the milk.")
    parts = ["Compare", pd.DataFrame({"a": range(1000)}), tmp_path / "note.txt"]
    agent = scripted("ok")
    run = agent.run([*parts, Image.new("RGB", (4, 4))])
    (message,) = agent.model.requests[0].messages
    assert "1,000 rows" in message.text and "\n999" in message.text
    assert message.text.endswith("Remember the milk.")
    assert [each.media_type for each in message.attachments] == ["image/png"]
    assert run.usage.files == 1


@pytest.mark.parametrize(("prompt", "cause"), [("  ", "empty"), ([], "empty"), (5, "hold int")])
def test_a_bad_prompt_starts_nothing(prompt, cause):
    agent = scripted("unused")
    with pytest.raises(ConfigError, match=cause):
        agent.run(prompt)
    assert agent.model.requests == []


@pytest.mark.parametrize(
    "options",
    [{"tools": add}, {"approve": "yes"}, {"quota": 5}, {"price": 3}, {"tools": [add, add, 5]}],
)
def test_a_bad_agent_is_refused_when_it_is_made(options):
    with pytest.raises(ConfigError):
        Agent("local", **options)


def test_only_recent_runs_are_kept():
    agent = Agent(ScriptedModel(itertools.repeat("ok")))
    made = [agent.run("go") for _ in range(RUNS_KEPT + 5)]
    assert [run for run in runs() if run.state.final][-50:] == made[-50:]
    assert len(runs()) == RUNS_KEPT


def test_importing_changes_nothing():
    code = """
import asyncio, signal, sys, threading
before = [signal.getsignal(n) for n in signal.valid_signals()], asyncio.run, sys.stdout.write
import jupyter_agent, jupyter_agent.tools, jupyter_agent.testing
assert before == ([signal.getsignal(n) for n in signal.valid_signals()], asyncio.run, sys.stdout.write)
assert threading.active_count() == 1
heavy = {"pandas", "pydantic", "httpx2", "IPython", "ipywidgets", "genai_prices", "numpy", "mcp"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""  # noqa: E501
    subprocess.run([sys.executable, "-c", code], check=True)
