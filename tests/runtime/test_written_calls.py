"""Tool calls that a server left in the text, and arguments in another form than was asked."""

import itertools
import json

import pydantic
import pytest

from jupyter_agent import Agent, ModelError, tool
from jupyter_agent._core.commands import Deny
from jupyter_agent._core.model import Message, ModelCall, ModelRequest, ToolSpec
from jupyter_agent._runtime.model.habits.arguments import as_meant
from jupyter_agent._runtime.model.habits.written_calls import written_calls
from jupyter_agent._runtime.model.replies import _read_arguments
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
from tests.support.chat_server import Say
from tests.support.runs import restart, results, scripted, statuses

FIELDS = {"item": {"type": "string"}, "n": {"type": "integer"}}
STOCK = ToolSpec("stock", "", {"type": "object", "properties": FIELDS})
REQUEST = ModelRequest(messages=[Message(role="user", text="Stock?")], tools=[STOCK])
ARGUMENTS = '{"item": "nails", "n": 2}'
CALL = f'{{"name": "stock", "arguments": {ARGUMENTS}}}'
HERMES = f"<tool_call>\n{CALL}\n</tool_call>"
INVOKE = (
    '<invoke name="stock">\n<parameter name="item">nails</parameter>\n'
    '<parameter name="n">2</parameter>\n</invoke>'
)
FUNCTION = "<function=stock>\n<parameter=item>\nnails\n</parameter>\n<parameter=n>\n2\n</parameter>"


def deepseek(text):
    return text.replace("|", "\uff5c").replace("~", "\u2581")


FORMS = [
    HERMES,
    f"<tool_call>{CALL}",
    f"<tool_call>\n```json\n{CALL}\n```\n</tool_call>",
    f"<tool_call>{json.loads(CALL)!r}</tool_call>",
    f"<tool_call>{json.dumps({'name': 'stock', 'arguments': ARGUMENTS})}</tool_call>",
    f"<tool_calls>\n{HERMES}\n</tool_calls>",
    f"{HERMES}\n<tool_response>9</tool_response>\n{HERMES}\nThere are 9.",
    f"<tool_call>\n{FUNCTION}\n</function>\n</tool_call>",
    f"{FUNCTION}\n</function>\n</tool_call>",
    "<tool_call>stock\n<arg_key>item</arg_key>\n<arg_value>nails</arg_value>\n"
    "<arg_key>n</arg_key><arg_value>2</arg_value>\n</tool_call>",
    f"<function_calls>\n{INVOKE}\n</function_calls>",
    f"<minimax:tool_call>{INVOKE}</minimax:tool_call>",
    INVOKE,
    f"<function=stock>{ARGUMENTS}</function>",
    f'<|python_tag|>{{"name": "stock", "parameters": {ARGUMENTS}}}<|eom_id|>',
    f'{{"type": "function", "name": "stock", "parameters": {ARGUMENTS}}}',
    f'{{"tool_calls": [{{"id": "a", "function": {CALL}}}]}}',
    CALL,
    '[stock(item="nails", n=2)]',
    '<|tool_call_start|>[stock(item="nails", n=2)]<|tool_call_end|>',
    '```tool_code\nprint(default_api.stock(item="nails", n=2))\n```',
    f"[TOOL_CALLS] [{CALL}]",
    f"[TOOL_CALLS]stock[ARGS]{ARGUMENTS}",
    f"[TOOL_CALLS]stock{ARGUMENTS}",
    f"<|tool_call|>[{CALL}]",
    f"<TOOLCALL>[{CALL}]</TOOLCALL>",
    f"functools[{CALL}]",
    f"[TOOL_REQUEST]\n{CALL}\n[END_TOOL_REQUEST]",
    f'<|START_ACTION|>[{{"tool_name": "stock", "parameters": {ARGUMENTS}}}]<|END_ACTION|>',
    '<|tool_call>call:stock{item:<|"|>nails<|"|>,n:2}<tool_call|>',
    "<start_function_call>call:stock{item:<escape>nails<escape>,n:2}<end_function_call>",
    f"<|channel|>commentary to=functions.stock <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.stock:0"
    f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    deepseek(
        "<|tool~calls~begin|><|tool~call~begin|>function<|tool~sep|>stock\n"
        f"```json\n{ARGUMENTS}\n```<|tool~call~end|><|tool~calls~end|>"
    ),
    deepseek(f"<|tool~call~begin|>stock<|tool~sep|>{ARGUMENTS}<|tool~call~end|>"),
    deepseek(
        '<|DSML|function_calls><|DSML|invoke name="stock"><|DSML|parameter name="item" '
        'string="true">nails</|DSML|parameter><|DSML|parameter name="n" string="false">2'
        "</|DSML|parameter></|DSML|invoke></|DSML|function_calls>"
    ),
    f"Action: stock\nAction Input: {ARGUMENTS}\nObservation: 9",
]


def made(text):
    written = written_calls(text, REQUEST)
    assert written and written.is_sure, text
    calls = (as_meant(each, [STOCK]) for each in written.calls)
    return written.said, [(each.name, _read_arguments(each, "stop")[0]) for each in calls]


@pytest.mark.parametrize("said", ["", "I will look."])
def test_each_familys_form_is_a_call(said):
    for form in FORMS:
        assert made(f"{said}\n{form}") == (said, [("stock", json.loads(ARGUMENTS))]), form


def test_calls_in_other_places():
    for text, count in {
        f"```json\n{CALL}\n```": 1,
        f"```xml\n{HERMES}\n```": 1,
        f"I will look. {HERMES}": 1,
        f"{HERMES}\nOne moment.": 1,
        f"I use <tool_call> tags, and `x`.\n{HERMES}": 1,
        f"{HERMES}\nAnd then:\n{HERMES}": 2,
        f"<tool_call>{CALL}\n<tool_call>{CALL}": 2,
        f"<tool_call>{CALL}\n{CALL}</tool_call>": 2,
        f"[TOOL_CALLS]stock{ARGUMENTS}" * 2: 2,
        f"<function_calls>{INVOKE}{INVOKE}</function_calls>": 2,
        f"{CALL}; {CALL}": 2,
    }.items():
        assert made(text)[1] == [("stock", json.loads(ARGUMENTS))] * count, text
    assert made(HERMES.replace("nails", "</tool_call>"))[1][0][1]["item"] == "</tool_call>"


def test_an_answer_that_quotes_or_explains_a_call_is_none():
    for text in [
        f"Hermes models write:\n```\n{HERMES}\n```\nThe server parses that.",
        f"It looks like this:\n\n```xml\n{HERMES}\n```",
        f"It wrote `<tool_call>{CALL}</tool_call>`",
        f"It wrote <tool_call>{CALL}</tool_call>, which is a call.",
        f"The log has:\n> <tool_call>{CALL}</tool_call>",
        f"The log has:\n\n    <tool_call>{CALL}</tool_call>\n\nThat is a call.",
        "<tool_call> is the tag that opens a call, and </tool_call> closes it.",
        "[TOOL_CALLS] is Mistral's mark.",
        "The tag is <tool_call>",
        f"A call is\n```json\n{CALL}\n```\nas you see.",
        '```python\nstock(item="nails")\n```',
        '{"name": "stock"}',
        '{"name": "Kim", "arguments": {}}',
        json.dumps({"log": HERMES}),
        "stock(s) are low [1].",
        "[" * 100_000,
        "a(" * 100_000,
        "<tool_call> a `" * 5000,
    ]:
        assert written_calls(text, REQUEST) is None, text[:200]
    assert written_calls(HERMES, ModelRequest(messages=[])) is None


def stock(item: str, n: int = 1):
    return f"{n} {item}"


def test_a_written_call_runs_once_it_is_approved_and_replays(server, person, home):
    server.script(Say(f"I will look.\n{HERMES}"), Say("Two."))
    agent = Agent("openai-chat:m", base_url=server.base_url, tools=[stock], replay=True)
    run = agent.run("Stock?")
    assert (run.text, results(run), run.items[1].text) == ("Two.", ["2 nails"], "I will look.")
    assert "<tool_call>" not in json.dumps(server.requests[1])
    restart()
    assert (results(agent.run("Stock?")), len(server.requests)) == (["2 nails"], 2)

    person.answer = lambda question: Deny(question_id=question.id)
    run = scripted(HERMES, "No.", tools=[tool(stock, needs_approval=True)]).run("Stock?")
    assert (statuses(run), person.questions[0].values) == (["denied"], json.loads(ARGUMENTS))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('<tool_call>{"name": "stock", "arguments": {"item": "a}}</tool_call>', "not valid JSON"),
        ('<tool_call>{"name": "stock", "item": "nails"}</tool_call>', "not valid JSON"),
        ('<tool_call>stock("nails")</tool_call>', "not valid JSON"),
        (HERMES.replace("stock", "stocks"), "There is no tool `stocks`"),
        ("<tool_call>", "There is no tool"),
        (HERMES.replace("nails", "n" * 500), "cut off"),
    ],
)
def test_a_faulty_one_goes_back_to_the_model(text, told):
    run = scripted(text, HERMES, "Two.", tools=[stock], settings={"max_tokens": 50}).run("go")
    assert (told in results(run)[0], results(run)[1], run.text) == (True, "2 nails", "Two.")


@pytest.mark.parametrize(
    "text",
    [
        f"Like this:\n{HERMES}\nThat is all.",
        f"I would call:\n```json\n{CALL}\n```",
        f"The file says:\n{HERMES.replace('nails', 'bolts')}",
    ],
)
def test_in_doubt_the_model_is_asked_and_nothing_runs(text):
    prompt = f"Read: {HERMES.replace('nails', 'bolts')}"
    meant = scripted(text, call("stock", item="a"), "One.", tools=[stock]).run(prompt)
    shown = scripted(text, text, tools=[stock]).run(prompt)
    assert (results(meant), results(shown), shown.text) == (["1 a"], [], text)


def test_a_reply_that_stays_a_call_is_never_the_answer():
    model = ScriptedModel(itertools.repeat('stock(item="nails")'))
    with pytest.raises(ModelError, match="as text"):
        Agent(model, tools=[stock]).run("go")
    assert len(model.requests) == 3


def test_a_typed_answer_may_look_like_a_call():
    kind = pydantic.create_model("Route", name=str, arguments=dict)
    assert scripted(CALL, tools=[stock], output=kind).run("go").output.name == "stock"


def test_arguments_that_come_as_json_text():
    place = pydantic.create_model("Place", city=str, tags=list[str])

    def plan(places: list[place], note: str, extra: list[int] | str = "", n: int | None = 1):
        return repr((places[0].tags, note, extra, n))

    places = json.dumps([{"city": "Oslo", "tags": '["a"]'}])
    given = json.dumps({"places": places, "note": "[1]", "extra": "[2]", "n": "null"})
    forms = [given, json.dumps(given), f"```json\n{given}\n```", f'{{"arguments": {given}}}']
    run = scripted([ModelCall("plan", each) for each in forms], "ok", tools=[plan]).run("go")
    assert results(run) == ["(['a'], '[1]', '[2]', None)"] * 4


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"x = 6\nif x:\n\tx * 7", "x = 6\nif x:\n\tx * 7"),
        (r"# it's six\nprint('a\nb')", "# it's six\nprint('a\\nb')"),
        (r"print('a\nb')  # split at \n or so", ""),
        ("x = 1  # \\nx = 2\nx", ""),
        (r"const x = 1;\nx", ""),
        ("re.findall(r'\bday\b', text)", r"re.findall(r'\bday\b', text)"),
    ],
)
def test_code_that_was_escaped_too_often_or_too_little(written, meant):
    def run_code(code: str):
        return code

    run = scripted(call("run_code", code=written), "ok", tools=[run_code]).run("go")
    assert results(run) == [meant or written]


@pytest.mark.parametrize(
    ("before", "after", "ran"),
    [
        ("", '"}}\n</tool_call>', ["42"]),
        ("<tool_response>\n", '"}}\n</tool_response>', ["42"]),
        ("</think>\n", '"}}', ["42"]),
        ("It should be:\n\n", '"}}', ["42"]),
        ("", '"}}\n</think>\nThe result is 41.', []),
        ("", "\n  }\n}", []),
    ],
)
def test_a_call_with_no_opening_mark_is_never_the_answer(before, after, ran):
    text = before + '{"name": "python", "arguments": {"code": "6 * 7' + after
    run = scripted(text, "ok", tools=[python(namespace={})], approve="auto").run("go")
    assert (run.text, [each for each in results(run) if "JSON" not in each]) == ("ok", ran)


def test_code_in_a_fence_is_run_and_kept_without_it():
    def write(text: str):
        return text

    fenced, inside = "```python\nprint(6 * 7)\n```", 'print("""\n```\na\n```""".split())'
    calls = [call("python", code=fenced), call("python", code=inside), call("write", text=fenced)]
    run = scripted(calls, "ok", tools=[python(namespace={}), write], approve="auto").run("go")
    assert [each.strip() for each in results(run)] == ["42", "['```', 'a', '```']", fenced]
    assert run.code.startswith("print(6 * 7)\n")
