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
    before = 14 * is_shown
    assert [len(each.messages) - before for each in agent.model.requests] == [1, 3, 5]
    assert all(each.messages[before].text.endswith("How many?") for each in agent.model.requests)


def test_their_code_runs_on_such_a_table(capsys):
    times = ["2024-01-02 09:10", "2024-01-02 11:00", "2024-01-03 09:00"]
    paid = ["card", "cash", "card"]
    sales = pd.DataFrame(
        {"shop": [1, 2, 3], "time": times, "amount": [600, 900, 500], "paid": paid}
    )
    for _, steps, _ in worked_examples._TURNS:
        exec(steps[-1][1], {"sales": sales})
    assert capsys.readouterr().out.split() == ["1", "2", "75.0"]
