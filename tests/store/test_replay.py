"""Stored replies in place of requests. tests/notebook has the same through Run All."""

import pytest

from jupyter_agent import Agent, Memory, Price, Quota, delete_run, tool
from jupyter_agent._core.commands import Approve, AskAgain, Deny
from jupyter_agent._core.instructions import DATA_ANALYST
from jupyter_agent._core.model import ModelRequest
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.config import load_settings
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runtime.model import digests
from jupyter_agent.testing import call
from jupyter_agent.tools import python
from tests.support.chat_server import ChatServer, calls
from tests.support.runs import ended, restart, results, scripted, statuses

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture(autouse=True)
def fresh_process():
    restart()


def test_new_words_for_the_data_agent_leave_the_stored_digests_as_they_were():
    released = (
        "You are a data analyst in the user's Jupyter notebook. Use the python tool to compute "
        "from their variables, and never guess a value. Then answer briefly from the result."
    )
    found = set()
    for words in (released, DATA_ANALYST):
        asked, sent = (ModelRequest(messages=[], instructions=words + n) for n in ("", " More."))
        found.add((digests.of_request(scripted().model, sent), digests.of_changes(asked, sent, [])))
    assert len(found) == 1
    plan = Agent("local", instructions=DATA_ANALYST, tools=[python()])._plan(load_settings(None))
    assert plan.instructions == plan.standard_instructions == released


def test_a_new_process_pays_nothing_and_runs_the_tools_again(processes, server):
    server.script(calls(("look", {})), "It is 3.")
    code = f"""
        looks = []
        def look(): looks.append(object()); return f"3 from {{looks[-1]}}"
        agent = Agent("openai-chat:test", base_url={server.base_url!r}, price=Price(5, 5),
                      tools=[look], replay=True)
        run = agent.run("go")
        show(run.text, len(looks), run.usage.requests, run.usage.replayed, run.usage.usd > 0)
    """
    assert processes.run(code) == ("It is 3.", 1, 2, 0, True)
    assert processes.run(code) == ("It is 3.", 1, 0, 2, False)
    assert len(server.requests) == 2


def test_changed_data_goes_live_from_there():
    def agent(value, *replies):
        return scripted(*replies, tools=[tool(lambda: value, name="look")], replay=True)

    agent(1, call("look"), "It is 1.").run("go")
    restart()
    run = agent(2, "It is 2.").run("go")
    assert (run.text, run.usage.replayed, run.usage.requests) == ("It is 2.", 1, 1)
    assert run._record.notes == ["The model was asked, since `look` gave another result."]


@pytest.mark.parametrize(
    "change",
    [
        {"instructions": "Be brief."},
        {"settings": {"temperature": 1}},
        {"tools": [tool(lambda: 1, name="look")]},
        {"replay": False},
    ],
)
def test_a_request_that_differs_is_asked(change):
    scripted("first", replay=True).run("go")
    restart()
    assert scripted("second", **{"replay": True} | change).run("go").text == "second"


def test_another_endpoint_or_model_is_asked(server):
    with ChatServer() as other:
        for model, where in (("a", server), ("b", server), ("a", other), ("a", server)):
            restart()
            Agent(f"openai-chat:{model}", base_url=where.base_url, replay=True).run("go")
    assert (len(server.requests), len(other.requests)) == (2, 1)


def test_asking_twice_samples_twice_and_each_gets_its_own_reply_back():
    for replies in (["heads", "tails"], []):
        restart()
        agent = scripted(*replies, replay=True)
        assert [agent.run("toss").text for _ in range(2)] == ["heads", "tails"]


def test_a_replay_needs_no_quota_and_covers_sub_agents():
    def agent(inner, outer):
        helper = scripted(*inner, name="helper")
        return scripted(*outer, tools=[helper], replay=True, price=Price(9, 9))

    agent(["3"], [call("helper", prompt="sum"), "It is 3."]).run("go")
    restart()
    run = agent([], []).run("go", quota=Quota(usd=0))
    assert (run.text, run.usage.replayed) == ("It is 3.", 3)


def test_a_deleted_run_is_not_replayed():
    delete_run(scripted("first", replay=True).run("go"))
    restart()
    assert scripted("second", replay=True).run("go").text == "second"


def test_ask_again_asks_the_model_and_its_answer_is_the_next_replay():
    assert not Handle(scripted("first", replay=True).run("go")).can_follow(AskAgain())
    restart()
    replayed = scripted("second", replay=True).run("go")
    assert (replayed.text, ended(INBOX.follow(replayed.id, AskAgain())._run).text) == (
        "first",
        "second",
    )
    restart()
    assert scripted(replay=True).run("go").text == "second"


def paying(ran, *replies, receipt="paid"):
    @tool(needs_approval=True)
    def pay(n: int):
        ran.append(n)
        return receipt

    return scripted(*replies, tools=[pay], replay=True)


@pytest.fixture
def paid_before(person):
    """Of four payments, the second was edited and the third denied."""

    def answer(question):
        if question.values["n"] == 3:
            return Deny(question_id=question.id, reason="No.")
        edit = {"n": 20} if question.values["n"] == 2 else None
        return Approve(question_id=question.id, arguments=edit)

    person.answer = answer
    paying([], *(call("pay", n=n) for n in (1, 2, 3, 4)), "done").run("go")
    restart()
    person.questions.clear()
    person.answer = lambda question: Approve(question_id=question.id, upcoming=True)


def test_one_prompt_shows_the_stored_calls_as_edited(person, paid_before):
    ran = []
    run = paying(ran).run("go")
    (question,) = person.questions
    assert [question.values, *(each.arguments for each in question.upcoming)] == [
        {"n": n} for n in (1, 20, 4)
    ]
    assert (ran, statuses(run)[2], run.usage.requests) == ([1, 20, 4], "denied", 0)


def test_that_approval_ends_at_the_first_divergence(person, paid_before):
    ran = []
    paying(ran, call("pay", n=20), "done", receipt="changed").run("go")
    assert [(each.values["n"], len(each.upcoming)) for each in person.questions] == [
        (1, 2),
        (20, 0),
    ]


def test_approving_one_call_approves_no_other(person, paid_before):
    person.answer = lambda question: Approve(question_id=question.id)
    paying([]).run("go")
    assert [each.values["n"] for each in person.questions] == [1, 20, 4]


def test_a_stored_reply_grants_no_approval(person, paid_before, monkeypatch):
    monkeypatch.setattr("jupyter_agent._runs.host.Host.can_ask", lambda *_, **__: False)
    ran = []
    run = ended(paying(ran).start("go"))
    assert (ran, run.state, "nobody to ask" in results(run)[0]) == ([], "failed", True)


def test_replies_that_never_matched_the_output_are_not_reused():
    assert ended(scripted("a", "b", "c", output=int, replay=True).start("go")).state == "failed"
    restart()
    assert scripted("7", output=int, replay=True).run("go").output == 7


def test_a_replay_leaves_the_users_edits_to_a_memory():
    scripted(call("remember", fact="March."), "ok", memory="work", replay=True).run("go")
    Memory("work").edit(1, "June.")
    restart()
    run = scripted(memory="work", replay=True).run("go")
    assert (run.usage.replayed, Memory("work").facts) == (2, {1: "June."})
