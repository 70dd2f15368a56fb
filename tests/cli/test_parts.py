"""Flags, wording and typed answers, without a process."""

import datetime
import enum
import os
import selectors
import threading

import pandas as pd
import pytest

from jupyter_agent import Agent, AgentError, ConfigError, Quota, tool
from jupyter_agent._cli import talking, wording
from jupyter_agent._cli.arguments import parse, quota_of
from jupyter_agent._cli.screen import _Stream, harmless
from jupyter_agent._core.commands import Deny, Question
from jupyter_agent._core.tool import Diff, Diffs
from jupyter_agent._runs.input_prompts import ask
from tests.support.chat_server import HttpError, calls


@pytest.fixture
def in_terminal(monkeypatch):
    monkeypatch.setattr("jupyter_agent._core.text.in_terminal", True)


def parsed(line):
    return parse(line.split(), as_json=False)


def test_only_the_limits_given_are_set():
    options = parsed("watch f in --usd 0.5 --tool-calls none --depth 0 --tokens 1e6")
    assert quota_of(options) == Quota(usd=0.5, tool_calls=None, tokens=1_000_000)
    assert options.depth == 0


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("run f region", "needs a name"),
        ("run f top:=five", "is not JSON"),
        ("ask --usd nan", "is not a limit"),
        ("watch f in --retry-failed --dismiss-failed", "not allowed with"),
        ("ask --steps 1.5", "--steps 1.5 is not a limit"),
        ("history --last 0", "is not a count"),
        ("watch f", "required: FOLDER"),
        ("tell", "invalid choice"),
    ],
)
def test_a_wrong_command_names_its_fault(in_terminal, line, reason):
    with pytest.raises(ConfigError) as caught:
        quota_of(parsed(line))
    assert reason in str(caught.value)


@pytest.mark.parametrize(
    ("base_url", "reply", "limits", "fix"),
    [
        (True, HttpError(401), {}, "Set OPENAI_API_KEY or run jupyter agent setup."),
        (False, None, {}, "Set OPENAI_API_KEY or run jupyter agent setup."),
        (True, calls(("add", {})), {"tool_calls": 0}, "larger --tool-calls."),
        (True, None, {"usd": 1}, "Give --usd none with --tokens N"),
    ],
)
def test_advice_can_be_followed_in_a_terminal(server, in_terminal, base_url, reply, limits, fix):
    server.script(reply)
    address = server.base_url if base_url else None
    agent = Agent("openai-chat:test", base_url=address, tools=[tool(lambda: 1, name="add")])
    with pytest.raises(AgentError) as caught:
        agent.run("go", quota=Quota(**limits))
    assert fix in str(caught.value) and "=" not in str(caught.value)


def test_a_full_pipe_that_does_not_block_loses_nothing(monkeypatch):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    stream, received = _Stream(writer, "utf-8"), []
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        late = threading.Thread(target=lambda: received.append(pipe.read()))
        make = selectors.DefaultSelector
        monkeypatch.setattr(
            selectors, "DefaultSelector", lambda: (late.ident or late.start(), make())[1]
        )
        stream.write("x" * 300_000)
        os.close(stream.descriptor)
        late.join()
    assert (stream.error, received) == (None, [b"x" * 300_000])


def test_after_two_dashes_a_flag_is_part_of_the_prompt():
    options = parsed("ask -- what does --auto do")
    assert (options.prompt, options.auto) == (["what", "does", "--auto", "do"], False)


@pytest.mark.parametrize(
    ("data", "reason"),
    [(b"\x89PNG\0\0\0\1", "not text"), (b"x" * 2_000_001, "over the limit")],
    ids=["binary", "large"],
)
def test_stdin_that_is_no_prompt_is_refused(data, reason):
    with pytest.raises(ConfigError, match=reason):
        talking._decoded(data)


def test_writing_keeps_its_spaces_and_joiners_but_no_control():
    assert harmless("1\u00a0000 👩\u200d🔬\tx\r\n") == "1\u00a0000 👩\u200d🔬\tx\n"
    assert harmless("\x1b\x9b\x08\u202e\udc80") == "\\x1b\\x9b\\x08\\u202e\\udc80"


def test_any_output_becomes_json():
    table = pd.DataFrame({"a": [1.0, None, float("inf")]})
    assert wording._data(table) == [{"a": 1.0}, {"a": None}, {"a": None}]
    assert wording._data({"name": "\udc80"}) == {"name": "\udc80"}


class Size(enum.Enum):
    SMALL = "1"
    LARGE = "2"


def book(day: datetime.date, size: Size, paid: bool, code: str | None = None, nights: int = 1): ...


def answered(question, *typed):
    lines, shown = list(typed), []
    return ask(question, shown.append, lambda prompt: shown.append(prompt) or lines.pop(0)), shown


def test_a_form_explains_its_fields_and_keeps_defaults():
    (made,) = Agent(tools=[tool(book)])._parts.tools
    form = Question(call_id="c", tool="book", kind="form", schema=made.spec.parameters)
    answer, shown = answered(form, "2030-01-02", "2", "Yes", "42", "")
    values = {"day": "2030-01-02", "size": "2", "paid": True, "code": "42", "nights": 1}
    assert answer.values == values
    assert all(hint in "".join(shown) for hint in ("YYYY-MM-DD", "(1, 2)", "y or n", "[1]"))
    assert isinstance(answered(form, *[""] * 5)[0], Deny)


def test_an_approval_shows_its_preview_and_an_empty_line_denies():
    preview = Diffs((Diff("a.txt", "old", "new \x1b[1A"),))
    answer, shown = answered(Question(call_id="c", tool="w", kind="approval", preview=preview), "")
    assert isinstance(answer, Deny)
    assert shown[0].endswith("-old\n+new \\x1b[1A")
