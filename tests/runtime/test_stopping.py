"""Stopping from `cancel()`, a parent and a cancelled task. Interrupts are in tests/notebook."""

import asyncio
import threading
import time

import pytest

from jupyter_agent import Agent, RateLimited, RunCancelled, on_cancel, runs, tool
from jupyter_agent._runtime.threads import kicks
from jupyter_agent.testing import ScriptedModel, call
from tests.support.chat_server import Endless
from tests.support.runs import ended, of_type, recorded_events, results, scripted, statuses, until


def test_cancel_closes_the_stream_keeps_the_text_and_charges_an_estimate(server):
    server.script(Endless())
    with recorded_events() as events:
        run = Agent("openai-chat:test", base_url=server.base_url).start("go")
        until(lambda: run.text)
        run.cancel()
        run.cancel()
        with pytest.raises(RunCancelled):
            run.wait()
    server.wait_for(lambda: server.open_streams == 0)
    assert run.text.startswith("word") and run.usage.estimated and run.usage.output_tokens > 0
    states = [e.state for e in events if e.type == "state_changed" and e.run_id == run.id]
    assert states == ["running", "cancelling", "cancelled"]


def test_a_run_cancelled_at_once_can_be_resumed():
    agent = Agent(ScriptedModel(["a b", "a b"], delay=0.05))
    run = agent.start("go")
    run.cancel()
    assert ended(run).state == "cancelled"
    assert agent.run(resume=run).text == "a b"


@pytest.mark.parametrize("verb", ["run", "arun"])
def test_cancel_from_another_thread_breaks_a_tool_on_the_main_thread(verb):
    cleaned = []

    def sleep():
        try:
            threading.Thread(target=runs()[-1].cancel).start()
            time.sleep(60)
        finally:
            time.sleep(0.05)  # a second kick would land here
            cleaned.append(True)

    agent = scripted([call("sleep"), call("sleep")], tools=[sleep])
    with pytest.raises(RunCancelled) as caught:
        agent.run("go") if verb == "run" else asyncio.run(agent.arun("go"))
    run = caught.value.run
    assert (run.state, statuses(run), cleaned) == ("cancelled", ["unknown", "cancelled"], [True])
    assert "outcome is unknown" in results(run)[0] and "before this call began" in results(run)[1]


def test_a_signal_that_comes_just_before_a_sleep_is_sent_again(monkeypatch):
    sent, send = [], kicks.send

    def miss_the_first(*arguments):
        sent.append(arguments)
        if len(sent) > 1:
            send(*arguments)

    def sleep():
        runs()[-1].cancel()
        time.sleep(5)

    monkeypatch.setattr(kicks, "send", miss_the_first)
    with pytest.raises(RunCancelled) as caught:
        scripted(call("sleep"), tools=[sleep]).run("go")
    assert (caught.value.run.state, statuses(caught.value.run)) == ("cancelled", ["unknown"])


def test_cancelling_reaches_every_descendant():
    started, stopped = [], []

    async def wait():
        started.append(1)
        try:
            await asyncio.sleep(60)
        finally:
            stopped.append(1)

    def by_hand():
        scripted(call("wait"), tools=[wait]).run("go")

    child = scripted([call("wait"), call("by_hand")], name="child", tools=[wait, by_hand])
    with recorded_events() as events:
        run = scripted(call("child", prompt="go"), tools=[child]).start("go")
        until(lambda: len(started) == 2)
        run.cancel()
        ended(run)
    endings = [e.state for e in events if e.type == "state_changed" and e.state.final]
    assert (endings, len(stopped), statuses(run)) == (["cancelled"] * 3, 2, ["cancelled"])


@pytest.mark.parametrize("in_child", [False, True])
def test_a_tool_that_will_not_stop_is_abandoned_and_named(monkeypatch, in_child):
    monkeypatch.setattr("jupyter_agent._runtime.run.execution.GRACE_SECONDS", 0.05)
    began, release = threading.Event(), threading.Event()

    def stubborn():
        while not release.is_set():
            try:
                began.set()
                release.wait()
            except BaseException:
                pass

    agent = scripted(call("stubborn"), tools=[stubborn], name="child")
    agent = scripted(call("child", prompt="go"), tools=[agent]) if in_child else agent
    run = agent.start("go")
    began.wait()
    run.cancel()
    with pytest.raises(RunCancelled, match="`stubborn` did not stop and may still be running"):
        run.wait()
    release.set()
    until(lambda: not run._execution.calls)
    assert (run.state, statuses(run), len(of_type(run, "tool_result"))) == (
        "abandoned",
        ["unknown"],
        1,
    )


def test_work_that_finishes_while_stopping_is_kept():
    async def finish_anyway():
        runs()[-1].cancel()
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            return "saved"

    run = ended(scripted(call("finish_anyway"), tools=[finish_anyway]).start("go"))
    assert (run.state, results(run)) == ("cancelled", ["saved"])


def test_on_cancel_has_run_by_the_time_the_run_ends():
    done = []

    @tool
    async def wait():
        on_cancel(lambda: 1 / 0)
        on_cancel(lambda: (time.sleep(0.05), done.append(True)))
        runs()[-1].cancel()
        await asyncio.sleep(60)

    assert ended(scripted(call("wait"), tools=[wait]).start("go")).state == "cancelled"
    assert done == [True]


def test_a_countdown_can_be_cancelled(monkeypatch):
    monkeypatch.setattr("jupyter_agent._runtime.run.retrying._quiet_until", {})
    run = scripted(RateLimited("Slow down.", retry_after=100)).start("go")
    until(lambda: run.state == "waiting")
    run.cancel()
    assert ended(run).state == "cancelled" and not run._record.countdowns


def test_a_timeout_around_arun_stops_the_run(server):
    server.script(Endless())

    async def main():
        async with asyncio.timeout(0.2):
            await Agent("openai-chat:test", base_url=server.base_url).arun("go")

    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert runs()[-1].state == "cancelled"


def stopped_once(posts):
    async def post(amount: int, note: str = "rent"):
        posts.append(amount)
        if len(posts) == 1:
            runs()[-1].cancel()
            await asyncio.sleep(60)

    return post


@pytest.mark.parametrize(
    ("again", "made"),
    [
        ({"amount": "1"}, [1]),
        ({"amount": 1, "note": "rent"}, [1]),
        ({"amount": 1, "note": None}, [1]),
        ({"amount": 1, "note": "gas"}, [1, 1]),
    ],
)
def test_a_call_that_was_cut_off_is_known_however_it_is_spelled(again, made):
    posts = []
    replies = call("post", amount=1), call("post", **again), "done"
    agent = scripted(*replies, tools=[stopped_once(posts)])
    agent.run(resume=ended(agent.start("go")))
    assert posts == made


@pytest.mark.parametrize("first", ["clerk", "boss"])
@pytest.mark.parametrize("second", ["clerk", "boss"])
def test_a_call_that_was_cut_off_is_not_repeated_through_a_sub_agent(first, second):
    posts = []
    post, posting = stopped_once(posts), call("post", amount=1)
    way = {"clerk": call("clerk", prompt="pay"), "boss": posting}
    replies = [posting] * [first, second].count("clerk")
    clerk = scripted(*replies, "done", name="clerk", tools=[post])
    chat = scripted(way[first], way[second], "done", tools=[clerk, post]).chat()
    ended(chat.start("go"))
    assert (chat.run("go on").text, posts) == ("done", [1])
