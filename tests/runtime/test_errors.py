"""Errors by layer, from the server's reply to the run's ending and its card."""

import itertools
import urllib.request

import httpx2
import pytest

from jupyter_agent import (
    Agent,
    AuthenticationError,
    ContextOverflow,
    CreditExhausted,
    ModelError,
    NetworkError,
    Quota,
    RateLimited,
    tool,
)
from jupyter_agent._cards.run.endings import look_of
from jupyter_agent._runtime.run.retrying import backoff
from jupyter_agent._runtime.tracebacks import short_traceback
from jupyter_agent.testing import call
from tests.support.chat_server import ChatServer, HttpError, Raw, Say, calls, delta, sse
from tests.support.runs import ended, of_type, recorded_events, results, scripted, statuses, until


def agent_at(server, **options):
    return Agent("openai-chat:test", base_url=server.base_url, **options)


def limited(seconds):
    return HttpError(429, "Slow down", {"Retry-After": seconds})


@pytest.fixture(autouse=True)
def no_endpoint_is_limited(monkeypatch):
    monkeypatch.setattr("jupyter_agent._runtime.run.retrying._quiet_until", {})


@pytest.mark.parametrize(
    ("reply", "kind", "requests", "title", "buttons"),
    [
        (HttpError(503), NetworkError, 3, "Connection problem", ["Retry"]),
        (limited(1), RateLimited, 5, "Rate limited", ["Retry"]),
        (limited(3600), RateLimited, 1, "Rate limited", ["Retry"]),
        (HttpError(401), AuthenticationError, 1, "Key not accepted", ["Retry"]),
        (HttpError(402), CreditExhausted, 1, "Out of credit", ["Retry"]),
        (HttpError(400), ModelError, 1, "No usable reply", ["Retry"]),
        (
            HttpError(400, "prompt is too long"),
            ContextOverflow,
            1,
            "Conversation too long",
            ["Compact", "New chat"],
        ),
    ],
)
def test_each_layer_has_its_error_retries_and_card(
    server, waits, reply, kind, requests, title, buttons
):
    server.script(reply)
    with recorded_events() as events:
        run = ended(agent_at(server).start("go"))
    assert (type(run.error), len(server.requests), len(waits)) == (kind, requests, requests - 1)
    last = [event for event in events if event.type == "state_changed"][-1]
    look = look_of(last.state, last.ending)
    assert (look.title, [offer.label for offer in look.offers]) == (title, buttons)


def test_backoff_grows_with_jitter_up_to_a_bound():
    for attempt, middle in [(0, 0.5), (1, 1), (30, 8)]:
        delays = {backoff(attempt, NetworkError("Down.")) for _ in range(50)}
        assert len(delays) > 1
        assert all(0.75 * middle <= delay <= 1.25 * middle for delay in delays)


def test_retry_after_the_last_attempt_repeats_no_call(server, waits):
    paid = []
    agent = agent_at(server, tools=[tool(lambda: paid.append(1), name="pay")])
    server.script(calls(("pay", {})), HttpError(500))
    failed = ended(agent.start("go"))
    server.script("Paid.")
    assert (failed.state, agent.run(resume=failed).text, paid) == ("failed", "Paid.", [1])


@pytest.mark.parametrize("stalls", [False, True])
def test_a_reply_that_breaks_off_after_a_whole_call_doubles_nothing(server, waits, stalls):
    whole = {"index": 0, "id": "a", "function": {"name": "pay", "arguments": "{}"}}
    broken = Raw(sse(delta(content="Paying."), delta(tool_calls=[whole])), hang=stalls)
    server.script(broken, calls(("pay", {}), text="Paying."), "Paid.")
    paid = []
    tools = [tool(lambda: paid.append(1), name="pay")]
    run = agent_at(server, tools=tools, settings={"timeout": 1 if stalls else None}).run("go")
    assert (paid, statuses(run)) == ([1], ["success"])
    assert [item.text for item in of_type(run, "assistant_message")] == ["Paying.", "Paid."]
    assert server.requests[0] == server.requests[1]


def test_a_429_holds_back_other_runs_on_that_endpoint_only_until_cancelled(server):
    server.script(limited(100))
    with recorded_events() as events:
        first = agent_at(server).start("go")
        until(lambda: first.state == "waiting")
        second = agent_at(server).start("go")
        until(lambda: second.state == "waiting")
    shown = [event for event in events if event.type == "countdown_changed"]
    assert [event.run_id for event in shown] == [first.id, second.id]
    assert shown[0].countdown.until - shown[0].timestamp == pytest.approx(100, abs=20)
    with ChatServer() as other:
        assert agent_at(other).run("go").text == "done"
    for run in (first, second):
        run.cancel()
        assert (ended(run).state, run._record.countdowns) == ("cancelled", {})
    assert len(server.requests) == 1


def tool_that_raises(errors):
    attempts = []

    def fetch():
        attempts.append(1)
        if error := next(errors, None):
            raise error
        return "fetched"

    return scripted(call("fetch"), "done", tools=[fetch]), attempts


@pytest.mark.parametrize(
    ("error", "count"),
    [
        (RateLimited("Slow down.", retry_after=3), 5),
        (RateLimited("Slow down."), 5),
        (RateLimited("Slow down.", retry_after=3600), 1),
        (CreditExhausted("Pay."), 1),
        (AuthenticationError("Wrong key."), 1),
    ],
)
def test_a_tool_that_stays_limited_fails_its_call_and_not_the_run(waits, error, count):
    agent, attempts = tool_that_raises(itertools.repeat(error))
    run = agent.run("go")
    assert (len(attempts), statuses(run), results(run)) == (count, ["error"], [str(error)])


def test_a_429_holds_back_requests_that_were_already_queued(server):
    server.script(limited(100))
    helper = agent_at(server, name="helper")
    ask = [call("helper", prompt=word) for word in "abc"]
    run = scripted(ask, tools=[helper], quota=Quota(concurrency=1)).start("go")
    until(lambda: run.state == "waiting")
    run.cancel()
    assert (len(server.requests), ended(run).usage.requests) == (1, 2)


def test_a_tools_429_holds_back_its_other_calls():
    asked = []

    def fetch(page: int):
        asked.append(page)
        raise RateLimited("Slow down.", retry_after=100)

    pages = [call("fetch", page=page) for page in range(3)]
    run = scripted(pages, tools=[fetch], quota=Quota(concurrency=1)).start("go")
    until(lambda: run.state == "waiting")
    run.cancel()
    assert (statuses(ended(run)), asked) == (["cancelled"] * 3, [0])


@pytest.mark.parametrize(
    "post",
    [
        lambda url: httpx2.post(url, json={}).raise_for_status().text,
        lambda url: urllib.request.urlopen(url, b"{}").read().decode(),
    ],
)
def test_a_librarys_429_in_a_tool_is_honoured(server, waits, post):
    server.script(limited(7), Raw(b"rates"))
    fetch = tool(lambda: post(f"{server.origin}/rates"), name="fetch", idempotent=True)
    assert (results(scripted(call("fetch"), "ok", tools=[fetch]).run("go")), waits) == (
        ["rates"],
        [7],
    )


def test_a_tools_countdown_can_be_cancelled():
    agent, attempts = tool_that_raises(iter([RateLimited("Slow down.", retry_after=100)]))
    run = agent.start("go")
    until(lambda: run.state == "waiting")
    assert list(run._record.countdowns) == [of_type(run, "tool_call")[0].call_id]
    run.cancel()
    assert (ended(run).state, statuses(run), attempts) == ("cancelled", ["cancelled"], [1])


def test_an_answer_that_the_server_cut_is_marked_and_not_asked_again(server):
    server.script(Say("It is", finish="length"))
    run = agent_at(server).run("go")
    assert (run.text, run.items[-1].status, len(server.requests)) == ("It is", "cut", 1)


@pytest.mark.parametrize("folder", ["site-packages", "dist-packages"])  # Debian's and Colab's
def test_a_librarys_frames_do_not_push_the_users_line_out_of_a_traceback(folder):
    names = {}
    library = "def fail(depth): return fail(depth - 1) if depth else 1 / 0"
    exec(compile(library, f"/opt/{folder}/library.py", "exec"), names)
    with pytest.raises(ZeroDivisionError) as caught:
        exec(compile("fail(9)", "mine.py", "exec"), names)
    told = short_traceback(caught.value)
    assert "mine.py" in told and "library.py" not in told
