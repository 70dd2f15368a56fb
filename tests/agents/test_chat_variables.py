"""A chat is told of each variable once, and then of what changes."""

import itertools
import random

import pandas as pd
import pytest

from jupyter_agent import Agent, Quota
from jupyter_agent._agents import conversation
from jupyter_agent._core.commands import AskAgain
from jupyter_agent._runs.commands import INBOX
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from tests.support.runs import ended, restart, scripted

pytestmark = pytest.mark.usefixtures("home")


def table(columns=8):
    return pd.DataFrame({f"column_{n}": range(n, n + 20) for n in range(columns)})


def told(agent):
    return agent.model.requests[-1].messages[-1].text


def believed(request):
    """The variables, as a model that follows its messages has them."""
    full, now = {}, {}
    for part in (p for m in request.messages if m.role == "user" for p in m.text.split("\n\n")):
        head, *lines = part.split("\n")
        name = head.partition(": ")[0]
        if name == "These variables no longer exist":
            now = {k: v for k, v in now.items() if k not in head.partition(": ")[2].split(", ")}
        elif "last full description" in head:
            columns = {line.partition(": ")[0]: line for line in (*full.get(name, [])[1:], *lines)}
            now[name] = [head.partition(". Its")[0], *columns.values()]
        elif name.isidentifier() and ": " in head:
            full[name] = now[name] = [head, *lines]
    return now


def actual(variables):
    texts = {name: python(namespace={name: each}).describe() for name, each in variables.items()}
    return {name: text.split("\n")[1:] for name, text in texts.items() if text}


def test_only_what_is_new_changed_or_gone_is_sent():
    variables = {"df": table(), "rate": 3, "old": 1}
    agent = scripted(*["ok"] * 5, tools=[python(namespace=variables)])
    chat = agent.chat()
    chat.run("One")
    chat.run("Two")
    assert told(agent) == "Two"
    variables["df"]["extra"], variables["limit"] = 7, 5
    del variables["old"]
    chat.run("Three")
    assert told(agent).split("\n\n") == [
        "These variables are new or have changed. The others are as described.",
        "df: DataFrame, 20 rows, 9 columns. Its columns are as in its last full description, "
        "but for:\n- extra: int64, values 7",
        "limit: int = 5",
        "These variables no longer exist: old",
        "Three",
    ]
    chat.run("Four")
    assert told(agent) == "Four"
    requests = agent.model.requests
    for before, after in itertools.pairwise(requests):
        assert after.messages[: len(before.messages)] == before.messages
        assert (after.tools, after.instructions) == (before.tools, before.instructions)


def test_what_its_own_code_made_and_a_restart_took_is_said_to_be_gone():
    variables = {"rate": 3, "pd": pd}
    replies = call("python", code="made = 1; rate = 4"), "ok", "ok", "ok"
    agent = scripted(*replies, tools=[python(namespace=variables)], approve="auto")
    agent.chat("sales").run("One")
    conversation._named.clear()
    variables.clear()
    variables["rate"] = 3
    agent.chat("sales").run("Two")
    assert told(agent).split("\n\n") == [
        "Nothing is imported.",
        "These variables no longer exist: made",
        "The last description of these still holds: rate",
        "Two",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_model_believes_what_is_so_after_anything(seed):
    chance, variables = random.Random(seed), {"df": table()}
    model = ScriptedModel(itertools.repeat("ok"))
    agent = Agent(model, tools=[python(namespace=variables)], settings={"context_window": 2500})
    for turn in range(16):
        df, chat = variables.setdefault("df", table()), agent.chat(f"chat{seed}")
        match chance.choice(["add", "add", "edit", "drop", "back", "scratch", "restart"]):
            case "add":
                df[f"new_{turn}"] = turn
            case "edit":
                df["column_0"] += 1
            case "drop":
                variables["df"] = df.iloc[:, :-1].copy()
            case "back":
                variables["df"] = table()
            case "scratch":
                variables[chance.choice("abc")] = table(chance.randint(1, 3))
            case "restart":
                conversation._named.clear()
                variables.clear()
                chat = agent.chat(f"chat{seed}")
        if turn % 5 == 3:
            chat.compact()
        elif turn % 5 == 1:  # it is told, but never asked
            ended(chat.start("Stopped", quota=Quota(steps=0)))
        chat.run(f"Question {turn} " + "and so on " * 100)
        assert believed(model.requests[-1]) == actual(variables)
    assert sum(item.type == "summary" for item in chat.items) > 3  # some were to make room


def test_a_summary_in_the_middle_of_a_turn_keeps_a_change_after_what_it_changes():
    variables = {"df": table()}
    replies = iter(["ok", *[call("python", code="'word ' * 500")] * 3, "Done."])
    model = ScriptedModel(
        itertools.repeat(lambda asked: next(replies) if asked.tools else "So far.")
    )
    tools, settings = [python(namespace=variables)], {"context_window": 2500}
    chat = Agent(model, tools=tools, settings=settings, approve="auto").chat()
    chat.run("One")
    variables["df"]["column_0"] = 7
    chat.run("Two")
    assert "So far." in model.requests[-1].messages[1].text
    assert believed(model.requests[-1]) == actual(variables)


def test_a_replayed_chat_is_told_the_same_and_so_is_ask_again():
    def take(*replies):
        restart()
        variables = {"df": table()}
        agent = scripted(*replies, tools=[python(namespace=variables)], replay=True)
        chat = agent.chat()
        chat.run("One")
        variables["df"]["extra"] = 7
        return agent, chat.run("Two")

    first, _ = take("a", "b")
    agent, replayed = take("c")
    assert (replayed.text, agent.model.requests) == ("b", [])
    assert ended(INBOX.follow(replayed.id, AskAgain())._run).text == "c"
    sent = [[each.text for each in a.model.requests[-1].messages] for a in (first, agent)]
    assert sent[0] == sent[1]


def test_a_table_that_was_left_out_is_given_in_full_when_a_prompt_names_it():
    variables = {f"t{n}": table(30) for n in range(14)}
    agent = scripted("a", "b", "c", tools=[python(namespace=variables)])
    chat = agent.chat()
    chat.run("Hello")
    assert len(believed(agent.model.requests[-1]).get("t2", [])) < 31
    chat.run("Sum t2")
    assert believed(agent.model.requests[-1])["t2"] == actual({"t2": table(30)})["t2"]
    chat.run("Thanks")
    assert told(agent) == "Thanks"
