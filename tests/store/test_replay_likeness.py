"""What a replay rests on: the prompt, the model, the data that was used and the tools' results."""

import datetime as dt
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from jupyter_agent import Agent, Quota, tool
from jupyter_agent._core.commands import Approve, RetryCall
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runtime.calls.functions import make_tool
from jupyter_agent._values.literals import literal
from jupyter_agent.testing import call
from jupyter_agent.tools import python
from jupyter_agent.tools._python.fingerprints import of_variable
from tests.support.chat_server import Endless, calls
from tests.support.runs import ended, restart, scripted, statuses, until

pytestmark = pytest.mark.usefixtures("home")

DATA = """
import pandas as pd
df = pd.DataFrame({"v": [1.0, 2.0, 9.0], "who": ["a", "b", "c"]})
other, rate, cutoff = [1, 2], 3, 7.25
def scaled(v): return v * rate
"""
CODE = "top = scaled(df[df.v > 7.25]); doubled = [i * 2 for i in top.v]; None"


def ask(setup, *replies, prompt="Find the top rows."):
    restart()
    variables = {"__name__": "__main__"}
    exec(setup, variables)
    tools = [python(namespace=variables)]
    return scripted(*replies, tools=tools, replay=True, approve="auto").run(prompt)


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ("import json", None),
        ("scratch = df.head(); i = 5; top = 0", None),
        ("other = [3]", None),
        ("df.loc[0, 'v'] = 1.5", "`df` has changed"),
        ("rate = 4", "`rate` has changed"),
        ("del scaled", "`scaled` has changed"),
    ],
)
def test_only_the_data_that_its_code_used_counts(edit, why):
    ask(DATA, call("python", code=CODE), "Done.")
    run = ask(DATA + edit, "Anew.")
    assert run.text == ("Anew." if why else "Done.")
    assert run._record.notes == ([f"The model was asked, since {why}."] if why else [])


@pytest.mark.skipif(sys.version_info < (3, 15), reason="it has neither")
def test_a_frozendict_and_a_lazy_import_count_by_their_content():
    made = "a, b = frozendict(n=1), frozendict(n=2)\nlazy import threading"
    exec(made, found := {})
    assert of_variable("x", found["a"]) != of_variable("x", found["b"])
    assert found["threading"] is not threading
    assert of_variable("x", found["threading"]) == of_variable("x", threading)
    assert literal(found["a"]) == "{'n': 1}"


@pytest.mark.parametrize("edit", ["cutoff = 1.5", "other = [3]"])
def test_so_does_a_value_that_it_copied_or_a_variable_that_the_prompt_names(edit):
    ask(DATA, call("python", code=CODE), "Done.", prompt="Use other too.")
    assert ask(DATA + edit, "Anew.", prompt="Use other too.").text == "Anew."


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        ("import json; del other", "df has 3."),
        ("other = [3]", "Anew."),
        ("more = 1", "Anew."),
        ("del df", "Anew."),
    ],
)
def test_an_answer_with_no_call_rests_on_every_variable(edit, text):
    ask(DATA, "df has 3.")
    assert ask(DATA + edit, "Anew.").text == text


def test_a_result_that_comes_back_gets_its_own_answer_each_time(tmp_path):
    def answer(text, *replies):
        (tmp_path / "data").write_text(text)
        return ask("", *replies).text

    answer("a", call("python", code="open('data').read()"), "A.")
    answer("b", "B.")
    assert [answer(text) for text in "ababb"] == ["A.", "B.", "A.", "B.", "B."]


def test_data_that_comes_back_is_not_paid_for_again():
    for rate, replies in ((1, ["One."]), (2, ["Two."]), (1, []), (2, [])):
        assert ask(f"rate = {rate}", *replies).text == ("One." if rate == 1 else "Two.")


def frame(**changes):
    columns = {
        "n": [1, 2],
        "text": ["a", None],
        "lists": [[1], {"a": 2}],
        "when": pd.to_datetime(["2024-01-01", None]),
        "kind": pd.Categorical(["x", "y"]),
    }
    return pd.DataFrame(columns | changes)


def test_values_that_differ_have_different_digests():
    values = [
        frame(),
        frame(n=[1, 3]),
        frame(n=[1.0, 2.0]),
        frame(text=["a", ""]),
        frame(lists=[[1], {"a": 3}]),
        frame(when=pd.to_datetime(["2024-01-02", None])),
        frame(kind=pd.Categorical(["y", "x"])),
        *([{"a": [n]} for n in range(99 + more)] for more in (0, 1)),
        *({(n, 1): {(n, 2): last} for n in range(99)} for last in (0, 1)),
        *({*map(str, range(99 + more))} for more in (0, 1)),
        *(pd.Series(pd.period_range(start, periods=2, freq="M")) for start in ("2024", "2025")),
        frame().rename(columns={"n": "m"}),
        frame().set_axis([5, 6]),
        frame().set_index(["n", "text"]),
        *(frame()["n"], np.zeros((2, 3)), np.zeros((3, 2)), np.array(1.5), np.array([{}])),
        *(1, 1.0, "1", True, None, 2**300, 2**300 + 1, b"1", [1], (1,), {1}, {1: 1}, [[1], 2]),
        *([[1, 2]], "x" * 500, "x" * 501, dt.date(2024, 1, 1), dt.date(2024, 1, 2)),
    ]
    assert len({of_variable("x", each) for each in values}) == len(values)


def test_digests_do_not_depend_on_the_library_version_or_the_folder(tmp_path, monkeypatch):
    older = frame().astype({"text": object, "when": "datetime64[ns]"})
    newer = frame().astype({"text": "string", "when": "datetime64[s]"})
    assert of_variable("x", older) == of_variable("x", newer) == "f58723e6d7a1adea"
    paths = set()
    for name in ("mine", "yours"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        paths.add(of_variable("x", {"file": tmp_path / name / "a.csv", "password": name}))
    assert len(paths) == 1


def chat_of(*replies, tools=()):
    restart()
    return scripted(*replies, tools=tools, replay=True).chat()


def test_a_turn_rests_on_the_turns_before_it():
    def answers(prompts, *replies):
        chat = chat_of(*replies)
        return [chat.run(prompt).text for prompt in prompts]

    assert answers(["A?", "B?", "Why?"], "a", "b", "as b") == ["a", "b", "as b"]
    assert answers(["A?", "B?", "Why?"]) == ["a", "b", "as b"]
    assert answers(["A?", "Why?"], "as a") == ["a", "as a"]
    assert answers(["C?", "Why?"], "c", "as c") == ["c", "as c"]


def test_a_turn_that_was_stopped_in_a_call_and_continued_is_replayed():
    began, looks = threading.Event(), []

    def slow():
        looks.append("slow")
        began.set()
        while True:
            threading.Event().wait(0.005)

    tools = [slow, tool(lambda: looks.append("quick"), name="quick")]
    chat = chat_of(call("slow"), call("quick"), "Done.", "Yes.", tools=tools)
    run = chat.start("Go.")
    assert began.wait(30)
    run.cancel()
    chat.run(resume=ended(run))
    chat.run("Sure?")
    chat = chat_of(tools=tools)
    first, second = chat.run("Go."), chat.run("Sure?")
    assert (first.text, second.text, chat.usage.requests) == ("Done.", "Yes.", 0)
    assert (statuses(first), looks) == (["cancelled", "success"], ["slow", "quick", "quick"])


def test_so_is_one_that_was_stopped_in_its_answer_or_ran_out_of_steps(server):
    server.script(calls(("look", {})), Endless(), "And so on.")
    tools = [tool(lambda: 1, name="look")]
    agent = Agent("openai-chat:test", base_url=server.base_url, tools=tools, replay=True)
    run = agent.start(resume=ended(agent.start("Go.", quota=Quota(steps=1))), quota=Quota(steps=9))
    until(lambda: run.text)
    run.cancel()
    first = agent.run(resume=ended(run))
    restart()
    again = agent.run("Go.")
    said = [
        [i.text for i in each.items if i.type == "assistant_message"] for each in (first, again)
    ]
    assert (again.usage.requests, len(said[0]), said[0]) == (0, 2, said[1])


def test_a_call_that_was_retried_is_made_once():
    results = [ZeroDivisionError(), 3, 3]

    def look():
        if isinstance(result := results.pop(0), Exception):
            raise result
        return result

    run = scripted(call("look"), "It failed.", "It is 3.", tools=[look], replay=True).run("Go.")
    retry = RetryCall(call_id=run._record.calls[0].call_id)
    assert ended(INBOX.follow(run.id, retry)._run).text == "It is 3."
    restart()
    assert (scripted(tools=[look], replay=True).run("Go.").text, results) == ("It is 3.", [])


def test_a_replay_that_is_stopped_at_an_approval_goes_on_for_nothing(person):
    paid = []
    tools = [tool(lambda: paid.append(1), name="pay", needs_approval=True)]
    person.answer = lambda question: Approve(question_id=question.id)
    scripted(call("pay"), "Paid.", tools=tools, replay=True).run("Go.")
    for _ in range(2):
        restart()
        person.questions.clear()
        person.answer = lambda question: None
        agent = scripted(tools=tools, replay=True)
        run = agent.start("Go.")
        until(lambda: person.questions)
        run.cancel()
        person.answer = lambda question: Approve(question_id=question.id)
        assert agent.run(resume=ended(run)).text == "Paid."
    assert paid == [1, 1, 1]


def test_a_tool_that_fails_the_same_way_from_another_file_is_the_same():
    for file, replies in (("/tmp/ipykernel_1/2.py", [call("look"), "No."]), ("/else/where.py", [])):
        restart()
        made = {}
        exec(compile("\n" * len(file) + "def look(): return {}['a']", file, "exec"), made)
        assert scripted(*replies, tools=[made["look"]], replay=True).run("Go.").text == "No."


def test_what_middleware_adds_counts():
    class Adds:
        def __init__(self, words):
            self.words = words

        def before_request(self, run, request):
            return replace(request, instructions=self.words)

    for words, replies, text in (("a", ["A"], "A"), ("b", ["B"], "B"), ("a", [], "A")):
        restart()
        assert scripted(*replies, middleware=[Adds(words)], replay=True).run("Go.").text == text


def test_summaries_are_not_paid_for_again():
    def talk(*replies):
        restart()
        chat = scripted(*replies, settings={"context_window": 4000}, replay=True).chat()
        for number in range(6):
            chat.run(f"{number} " + "word " * 500)
        return sum(item.type == "summary" for item in chat.items), chat.usage.requests

    summaries, requests = talk(*["Noted."] * 20)
    assert (summaries > 0, requests > 6, talk()) == (True, True, (summaries, 0))


def page_tools(cells, edits):
    def edit(text: str):
        cells[0] = text
        edits.append(text)

    return [
        make_tool(lambda: cells[0], name="read_cell", of_page=True),
        make_tool(edit, of_page=True, lasting=True),
    ]


@pytest.mark.parametrize("has_page", [True, False])
def test_an_edit_to_the_notebook_is_not_made_again(has_page):
    cells, edits = ["1 / 0"], []
    tools = page_tools(cells, edits)
    replies = call("read_cell"), call("edit", text="1"), "Mended."
    scripted(*replies, tools=tools, replay=True).run("Fix it.")
    restart()
    run = scripted(tools=tools if has_page else [], replay=True).run("Fix it.")
    assert (run.text, edits) == ("Mended.", ["1"])


def test_a_cell_that_was_only_read_is_read_again():
    for cell, replies, text in (
        ("1", [call("read_cell"), "One."], "One."),
        ("2", ["Two."], "Two."),
    ):
        restart()
        agent = scripted(*replies, tools=page_tools([cell], []), replay=True)
        assert agent.run("Explain it.").text == text
