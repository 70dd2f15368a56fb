"""Chats, and what a card can do with a run that has ended."""

import itertools
import threading
import uuid

import pytest

from jupyter_agent import ConfigError, ContextOverflow, Quota
from jupyter_agent._agents import conversation
from jupyter_agent._agents.work import AgentWork, read_ask
from jupyter_agent._core.commands import NewChat, Resume, RetryCall
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.host import Cell
from jupyter_agent._runs.verbs import run_background
from jupyter_agent._runs.work import Start
from jupyter_agent.testing import call
from tests.support.runs import ended, of_type, results, scripted, statuses


def last_texts(agent):
    return [message.text for message in agent.model.requests[-1].messages]


def test_turns_build_on_each_other_until_cleared():
    agent = scripted("a", "b", "c")
    chat = agent.chat()
    first, second = chat.run("1"), chat.run("2")
    assert last_texts(agent) == ["1", "a", "2"]
    assert chat.items == first.items + second.items
    chat.clear()
    chat.run("3")
    assert (last_texts(agent), chat.usage.requests) == (["3"], 3)


def test_a_name_reopens_its_conversation_with_any_agent():
    scripted("a").chat("reopened").run("1")
    other = scripted("b")
    other.chat("reopened").run("2")
    assert last_texts(other) == ["1", "a", "2"]
    assert other.chat().items == other.chat("another").items == []


def test_a_turn_queues_behind_the_one_that_is_going():
    release = threading.Event()

    def wait():
        release.wait()

    agent = scripted(call("wait"), "a", "c", tools=[wait])
    chat = agent.chat()
    chat.start("1")
    second, third = chat.start("2"), chat.start("3")
    second.cancel()
    assert (ended(second).state, third.state) == ("cancelled", "queued")
    release.set()
    third.wait()
    assert last_texts(agent)[-3:] == ["a", "2", "3"]


def test_a_tool_cannot_wait_for_its_own_chat():
    def again():
        chat.run("inside")

    chat = scripted(call("again"), "done", tools=[again]).chat()
    assert "each would wait" in results(chat.run("go"))[0]


def echo(n: int):
    return n


def test_a_resumed_turn_takes_the_place_of_the_first_attempt():
    agent = scripted(call("echo", n=1), "a", "b", tools=[echo])
    chat = agent.chat()
    first = ended(chat.start("1", quota=Quota(steps=1)))
    chat.run(resume=first, quota=Quota(steps=2))
    chat.run("2")
    assert (last_texts(agent), chat.usage.requests) == (["1", "", "1", "a", "2"], 3)


def test_only_the_latest_turn_can_be_resumed():
    chat = scripted("b").chat()
    first = ended(chat.start("1", quota=Quota(steps=0)))
    chat.run("2")
    with pytest.raises(ConfigError, match="latest turn"):
        chat.run(resume=first)


def fails_once():
    attempts = itertools.count()

    def flaky():
        return 1 / next(attempts)

    return scripted(call("flaky"), "It failed.", "It is 1.", tools=[flaky])


def test_retry_makes_a_new_linked_call():
    chat = fails_once().chat()
    (failed,) = of_type(chat.run("go"), "tool_call")
    run = chat.retry(failed.call_id)
    (again,) = of_type(run, "tool_call")
    assert (again.retry_of, again.status, run.text) == (failed.call_id, "success", "It is 1.")
    with pytest.raises(ConfigError, match="no call"):
        chat.retry(again.call_id)


def follow(handle, command):
    return Handle(ended(INBOX.follow(handle.record.id, command)._run))


def test_a_card_retries_a_call_once():
    run = fails_once().run("go")
    command = RetryCall(call_id=of_type(run, "tool_call")[0].call_id)
    assert statuses(follow(Handle(run), command)._run) == ["error", "success"]
    with pytest.raises(ConfigError, match="no longer"):
        INBOX.follow(run.id, command)


def test_continue_grants_as_much_again_each_time():
    agent = scripted(*(call("echo", n=n) for n in range(9)), tools=[echo], quota=Quota(steps=2))
    handle = Handle(ended(agent.start("go")))
    for total in (4, 6):
        handle = follow(handle, Resume())
        assert handle.record.usage.requests == handle.record.created.limits.steps == total


def test_new_chat_asks_again_without_the_turns_that_overflowed():
    agent = scripted("a", *[ContextOverflow("Too long.", refused=True)] * 4, "b")
    chat = agent.chat()
    chat.run("1")
    follow(Handle(ended(chat.start("2"))), NewChat())
    assert [item.text for item in chat.items] == ["2", "b"]


def take(chat, text, **options):
    """A capital is the id of the cell that asks. Anything else was typed."""
    cell = Cell(text[0], uuid.uuid4().hex) if text[0].isupper() else None
    afresh = options.pop("afresh", False)
    work = AgentWork(chat._agent, read_ask(text, None), chat._conversation, afresh=afresh)
    return ended(run_background(work, Start(cell=cell, **options)))


def asked(chat):
    return " ".join(item.text for item in chat.items if item.type == "user_message")


@pytest.mark.parametrize("restarts", [False, True])
def test_run_all_keeps_typed_turns_in_their_places(home, restarts):
    agent = scripted(*["ok"] * 20)

    def opened():
        if restarts:
            conversation._named.clear()
        return agent.chat("kept")

    chat = opened()
    for text in ("A1", "x", "B1", "y", "C1"):
        take(chat, text, afresh=text == "A1")
    sent = [[m.text for m in request.messages] for request in agent.model.requests]

    chat = opened()
    take(chat, "A1", afresh=True)
    assert asked(chat) == "A1 x y"
    for text, first_time in (("B1", sent[2]), ("C1", sent[4])):
        take(chat, text)
        assert last_texts(agent) == first_time  # so it replays
    chat = opened()
    assert asked(chat) == "A1 x B1 y C1"

    stopped = take(chat, "B2", quota=Quota(steps=0))
    chat.run(resume=stopped, quota=Quota(steps=1))
    assert last_texts(agent)[::2] == ["A1", "x", "B2"]
    take(chat, "z")
    assert last_texts(agent)[::2] == ["A1", "x", "B2", "y", "z"]
    take(chat, "D1", afresh=True)
    assert asked(opened()) == "D1"
