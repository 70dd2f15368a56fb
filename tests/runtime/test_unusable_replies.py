"""An empty, filtered or cut reply, wherever it comes."""

import json

import pytest

from jupyter_agent import Agent, AgentError, ModelError, Price, Workflow, load_run
from jupyter_agent._runtime.model import recorder
from jupyter_agent._runtime.model.examiner import Examiner
from jupyter_agent.testing import call
from tests.support.chat_server import Say
from tests.support.runs import restart, results, scripted

FAULTS = {
    "empty replies": [Say(""), Say(" \n"), Say("\u200b")],
    "used up": [Say("", finish="length")],
    "refused.*'I cannot'": [Say("I cannot", finish="content_filter")],
}


def stock():
    return 7


def agent_at(server, **options):
    return Agent(
        "openai-chat:m",
        base_url=server.base_url,
        price=Price(1, 1),
        settings={"max_tokens": 99},
        **options,
    )


def test_empty_replies_are_asked_again_and_not_recorded(home):
    replies = ["", "", call("stock"), "", "", "7"]
    assert scripted(*replies, tools=[stock], replay=True).run("go").text == "7"
    restart()
    run = scripted(tools=[stock], replay=True).run("go")
    assert (run.text, run.usage.replayed) == ("7", 2)


@pytest.mark.parametrize("why", FAULTS)
def test_it_fails_a_turn_and_both_retry_and_a_rerun_ask_again(server, home, why):
    chat = agent_at(server, replay=True).chat()
    server.script(*FAULTS[why], *FAULTS[why], Say("Seven."))
    with pytest.raises(ModelError, match=why):
        agent_at(server, replay=True).run("go")
    restart()
    with pytest.raises(ModelError, match=why) as failure:
        chat.run("go")
    assert (failure.value.run.output, failure.value.run.text) == (None, "")
    assert chat.run(resume=failure.value.run).output == "Seven."
    assert {each["role"] for each in server.requests[-1]["messages"]} == {"user"}


def test_an_empty_answer_that_a_release_recorded_is_not_served(server, home, monkeypatch):
    server.script(Say("", finish="length"), Say("Seven."))
    with monkeypatch.context() as patch:
        patch.setattr(recorder, "is_worth_keeping", lambda reply: True)
        patch.setattr(Examiner, "output_of", lambda *_: "")
        agent_at(server, replay=True).run("go")
    for _ in range(2):
        restart()
        assert agent_at(server, replay=True).run("go").text == "Seven."


@pytest.mark.parametrize("replies", [*FAULTS.values(), [Say("Sev", finish="length")]])
def test_it_fails_a_row_and_a_node_until_they_are_retried(server, home, replies):
    server.script(replies[0], Say("Seven."), *replies, Say("Seven."))
    job = agent_at(server).batch(["a"], "{}")
    with pytest.warns(UserWarning, match="failed"):
        assert job.run().output["output"][0] is None
    assert job.run().output["output"][0] == "Seven."
    nodes = [{"id": "count", "agent": "a", "prompt": "Count."}]
    flow = Workflow.load({"name": "f", "nodes": nodes}, agents={"a": agent_at(server)})
    with pytest.raises(AgentError) as failure:
        flow.run()
    assert flow.run(resume=failure.value.run).output["count"] == "Seven."
    assert "Continue the task" not in json.dumps(server.requests[-1])


def test_a_parent_hears_of_its_sub_agents_empty_or_cut_answer():
    helper = scripted("", "", "", "Seventeen", name="helper", settings={"max_tokens": 1})
    ask = [call("helper", prompt=each) for each in "ab"]
    empty, cut = results(scripted(*ask, "ok", tools=[helper]).run("go"))
    assert "did not finish" in empty and "cut this answer short" in cut and cut.endswith("Seve")


def test_a_cut_answer_says_so_to_code(home):
    run = scripted("Seventeen", settings={"max_tokens": 1}).run("go")
    assert run.truncated and json.loads(run.to_json())["truncated"] and "truncated" in repr(run)
    assert load_run(run.id).truncated and not scripted("7").run("go").truncated
