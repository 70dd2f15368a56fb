"""Local models that analyse data are shown a few turns first."""

import pandas as pd
import pytest

from jupyter_agent._agents import worked_examples
from jupyter_agent._core.instructions import DATA_ANALYST
from jupyter_agent.testing import call
from jupyter_agent.tools import python
from tests.support.runs import scripted


@pytest.mark.parametrize(
    ("model", "instructions", "is_shown"),
    [
        ("local:owner/repo", DATA_ANALYST, True),
        ("local:owner/repo", "You write poems.", False),
        ("openai:large", DATA_ANALYST, False),
    ],
)
def test_they_begin_each_request_and_join_no_conversation(model, instructions, is_shown):
    replies = call("python", code="6 * 7"), "42.", "Yes."
    tools = [python(namespace={})]
    agent = scripted(*replies, tools=tools, instructions=instructions, approve="auto")
    agent.model.name = model
    chat = agent.chat()
    assert chat.run("How many?").code == "6 * 7"
    chat.run("Sure?")
    before = 26 * is_shown
    assert [len(each.messages) - before for each in agent.model.requests] == [1, 3, 5]
    assert all(each.messages[before].text.endswith("How many?") for each in agent.model.requests)


@pytest.mark.parametrize(("name", "is_urged"), [("python", True), ("absent", False)])
def test_it_is_told_to_try_again_only_after_its_code_has_raised(name, is_urged):
    replies = call(name, code="1 / 0"), "No."
    tools = [python(namespace={})]
    agent = scripted(*replies, tools=tools, instructions=DATA_ANALYST, approve="auto")
    agent.model.name = "local:owner/repo"
    agent.run("How many?")
    assert ("another tool call" in agent.model.requests[-1].messages[-1].text) is is_urged


def test_their_code_runs_on_such_a_table(capsys):
    rows = [(1, "tea", "2023-01-02 09:10", 30, 10)] * 40
    rows += [(1, "oil", "2024-01-02 11:00", 30, 20), (2, "oil", "2024-01-03 09:00", 5, 30)]
    names = {"sales": pd.DataFrame(rows, columns=["shop", "item", "time", "card", "cash"])}
    for _, steps, _ in worked_examples._TURNS:
        for code, _ in steps:
            try:
                exec(code, names)
            except KeyError as error:
                print(error)
    printed = capsys.readouterr().out.split()
    assert printed == ["1", "1", "'product'", "oil", "1", "1", "25.0"]
