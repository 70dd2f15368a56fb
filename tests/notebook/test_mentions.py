"""`@` in a typed message, and what the sidebar checks before it sends, with no kernel."""

import pandas as pd
import pytest

from jupyter_agent import ConfigError
from jupyter_agent._notebook.mentions import MOST_BYTES
from jupyter_agent._notebook.sidebar import check_set_up
from jupyter_agent._runs.verbs import read_start, run_blocking
from jupyter_agent.tools import python
from tests.notebook.test_outline import big, code, desk, note, printed  # noqa: F401

# ruff: noqa: F811


def say(desk, text):
    """The run, and what the model was told of the mentions."""
    notebook = desk.magics._notebook
    run = run_blocking(notebook.turn(text, notebook.conversation), read_start())
    parts = run.items[0].context.items()
    return run, "\n".join(text for name, text in parts if name.startswith("mentions/"))


def test_what_is_mentioned_is_sent_whole_though_the_outline_leaves_it_out(desk):
    desk.save(note("top", "Notes"), code("far", "a = 1\n" * 99 + "end", printed("42")), *big())
    desk.settings.recent_cells = 0
    desk.shell.user_ns |= {"größe": 7, "other": 8, "sales": pd.DataFrame({"eur": [1.5]})}
    _, told = say(desk, "Is @größe in @cell:2, (@sales)? Ask me@other, or @nobody. @größe")
    assert told.count("größe: int = 7") == 1 and "eur" in told and "other" not in told
    assert "@cell:2 is\n<code id=far" in told and "end\n<output>\n42" in told
    assert "@größe" in say(desk, "And @größe again?")[1]
    desk.settings.cell_outputs = False
    assert "42" not in say(desk, "@cell:2")[1]


def test_a_variable_that_the_python_tool_describes_is_not_sent_twice(desk):
    desk.shell.user_ns["sales"] = pd.DataFrame({"eur": [1.5]})
    desk.use(tools=[python(namespace=desk.shell.user_ns)])
    for _ in range(2):
        assert say(desk, "Sum @sales")[1] == "The user mentions these: @sales"
    assert desk.request.count("- eur: float64") == 1


def test_secrets_stay_hidden_and_limits_on_values_hold_for_earlier_mentions_too(desk):
    desk.save(code("db", "password = 'hunter22'\nlogin(password)", printed("hunter22 is in")))
    desk.shell.user_ns |= {"api_key": "abc12345", "salary": 98765}
    say(desk, "Look at @cell:1, @api_key and @salary")
    assert "login(password)" in desk.request and "98765" in desk.request
    assert "hunter22" not in desk.request and "abc12345" not in desk.request

    desk.use(tools=[python(values=False, namespace=desk.shell.user_ns)])
    say(desk, "And @salary?")
    assert "salary: int" in desk.request
    assert "98765" not in desk.request and "login" not in desk.request
    with pytest.raises(ConfigError, match="hides cells from the model"):
        say(desk, "And @cell:1?")


def test_a_cell_that_is_not_there_is_refused_and_too_many_are_cut_with_a_note(desk):
    desk.save(*big())
    for number in (0, 501):
        with pytest.raises(ConfigError, match="sees 500 cells"):
            say(desk, f"@cell:{number}")
    assert desk.model.requests == []
    run, told = say(desk, " ".join(f"@cell:{n}" for n in range(1, 501)))
    assert MOST_BYTES / 2 < len(told) < MOST_BYTES + 1000
    assert "no room to send @cell:" in " ".join(run._record.notes)


@pytest.mark.parametrize("line", ["%agent use mine", "%config JupyterAgent.model = 'local'"])
def test_nothing_is_sent_until_the_cell_that_sets_up_the_agent_has_run(desk, line):
    def check():
        check_set_up(desk._notebook(), desk.magics._notebook, desk.shell.config)

    desk.shell.register_magic_function(desk.magics.manage, "line", "agent")
    desk.shell.user_ns["mine"] = desk.magics._notebook.agent
    desk.save(note("about", line), code("off", f"# {line}"), code("set-up", f"x = 1\n{line}"))
    with pytest.raises(ConfigError, match="Cell 3 sets up"):
        check()
    desk.run("set-up", line).raise_error()
    check()
