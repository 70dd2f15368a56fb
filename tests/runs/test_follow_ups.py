"""A button is shown only where it can work."""

import itertools

import pytest

from jupyter_agent import Agent, AgentError, Budget, Price, Quota, Workflow, delete_run, tool
from jupyter_agent._core.commands import Resume
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.handle import Handle
from jupyter_agent.testing import ScriptedModel, call
from tests.cards.fakes import buttons, live
from tests.support.chat_server import HttpError
from tests.support.runs import ended


def looping():
    replies = (call("look", number=number) for number in itertools.count())
    model = ScriptedModel(replies, price=Price(0, 1000))
    return Agent(model, tools=[tool(lambda number: number, name="look")])


def run_of(verb, *arguments, **options):
    with pytest.raises(AgentError) as caught:
        verb(*arguments, **options)
    return caught.value.run


@pytest.mark.parametrize(
    ("limits", "can_work"),
    [
        ({"steps": 1}, True),
        ({"steps": 0}, False),
        ({"tool_calls": 0}, False),
        ({"seconds": 0}, False),
        ({"usd": 0.2}, True),
        ({"usd": 0.01}, False),  # twice that is still less than the least that a request reserves
        ({"tokens": 10}, False),
        ({"budget": Budget("used up", 0.01)}, False),
    ],
)
@pytest.mark.parametrize("kind", ["agent", "batch", "workflow"])
def test_continue(home, kind, limits, can_work):
    agent, quota = looping(), Quota(**limits)
    flow = Workflow.load(
        {"nodes": [{"id": "a", "agent": "a", "prompt": "go"}]}, agents={"a": agent}
    )
    verbs = {"agent": lambda **k: agent.run("go", **k), "workflow": flow.run}
    run = run_of(verbs.get(kind) or agent.batch(["go"], "{}").run, quota=quota)
    assert ("Continue" in buttons(live(Handle(run)))) == can_work
    if can_work:
        following = ended(INBOX.follow(run.id, Resume())._run)
        assert following.usage.requests > run.usage.requests


def test_retry_cannot_raise_a_nodes_own_limit():
    node = {"id": "a", "agent": "a", "prompt": "go", "quota": {"steps": 1}}
    run = run_of(Workflow.load({"nodes": [node]}, agents={"a": looping()}).run)
    assert "Raise `steps` in its `quota`" in str(run.error)
    assert "Continue" not in buttons(live(Handle(run)))
    again = ended(INBOX.follow(run.id, Resume())._run)
    assert (again.state, again.usage.requests) == ("failed", run.usage.requests)


def test_retry_takes_the_key_that_is_set_now(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    monkeypatch.setenv("OPENAI_API_KEY", "the-wrong-key")
    server.script(HttpError(401), "Done.")
    run = run_of(Agent("openai-chat:test").chat().run, "go")
    assert "Retry" in buttons(live(Handle(run)))
    monkeypatch.setenv("OPENAI_API_KEY", "the-right-key")
    assert ended(INBOX.follow(run.id, Resume())._run).text == "Done."
    assert "the-right-key" in str(server.headers[-1])


def test_one_click_goes_on_with_a_run_that_failed_in_its_last_step(server):
    server.script(HttpError(400), "Done.")
    agent = Agent("openai-chat:test", base_url=server.base_url)
    run = run_of(agent.run, "go", quota=Quota(steps=1))
    assert ended(INBOX.follow(run.id, Resume())._run).text == "Done."


def test_a_deleted_run_offers_nothing(home):
    run = run_of(looping().run, "go", quota=Quota(steps=1))
    delete_run(run)
    assert "Continue" not in buttons(live(Handle(run)))
