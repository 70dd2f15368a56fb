"""Approval, names, results and faults, on a server that does as it is told."""

import asyncio
import base64
import io
import json
import os
import re
import signal

import pytest
from jsonschema import Draft202012Validator
from PIL import Image

from jupyter_agent import ConfigError
from jupyter_agent._core.commands import Approve, Submit
from jupyter_agent._core.tool import InvalidArguments
from jupyter_agent._providers.protocols.schemas import inline
from jupyter_agent.testing import call
from jupyter_agent.tools import mcp
from jupyter_agent.tools._mcp import connection, exchanges
from jupyter_agent.tools._mcp.schemas import Schema
from tests.mcp_servers.launch import agent_for, connected, faulty, is_gone, use
from tests.support.runs import ended, of_type, recorded_events, results, scripted, statuses, until

KEY = "k3y-of-the-server"
NAME_FORM = {"type": "object", "properties": {"name": {"type": "string"}}}


@pytest.fixture
def tools():
    with connected(faulty(API_KEY=KEY)) as tools:
        yield tools


def about(tools):
    return json.loads(use(tools, "about").text.partition("\n")[0])


def waiting(tools, name="s__wait", **arguments):
    """A run whose call has reached the server."""
    with recorded_events() as events:
        run = agent_for(tools, call(name, **arguments)).start("go")
        until(lambda: any(event.type == "progress_reported" for event in events))
    return run


@pytest.mark.parametrize(
    ("trust", "asked"), [(False, ["s__about", "s__release"]), (True, ["s__release"])]
)
def test_a_read_only_hint_counts_only_with_trust(person, trust, asked):
    person.answer = lambda question: Approve(question_id=question.id)
    with connected(faulty(), trust=trust) as tools:
        scripted(call("s__about"), call("s__release"), "done", tools=[tools]).run("go")
    assert [question.tool for question in person.questions] == asked


def test_always_allow_covers_one_tool_of_one_server(person):
    person.answer = lambda question: Approve(question_id=question.id, always=True)

    def asks(entry, name="s__about"):
        before = len(person.questions)
        with connected(entry) as tools:
            assert statuses(scripted(call(name), "done", tools=[tools]).run("go")) == ["success"]
        return len(person.questions) > before

    assert asks(faulty(DATABASE="test"))
    assert not asks(faulty(DATABASE="test"))
    assert asks(faulty(DATABASE="test"), "s__release")
    assert asks(faulty(DATABASE="production"))


def test_names_that_clash_or_are_forbidden_reach_the_right_tool():
    odd = ["a.b", "a_b", "a/b", "größe", "x" * 127 + "1", "x" * 127 + "2"]
    tools = mcp({"mcpServers": {"1 st": faulty(*odd), "other": faulty("a_b")}})
    listed = [tool.name for tool in asyncio.run(tools.list_tools())]
    assert len(set(listed)) == len(listed)
    assert all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name) for name in listed)
    first = listed[: listed.index("other__about")][-len(odd) :]
    run = agent_for(tools, [call(name) for name in [*first, "other__a_b"]]).run("go")
    tools.close()
    assert results(run) == [*odd, "a_b"]


def test_a_server_gets_its_own_keys_and_no_others(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    monkeypatch.setenv("THEIRS", KEY)
    with connected(faulty(API_KEY="${THEIRS}")) as tools:
        env = about(tools)["env"]
        assert KEY not in repr(tools)
    assert env["API_KEY"] == "<hidden>"
    assert not {"OPENAI_API_KEY", "THEIRS"} & set(env)


def test_a_program_in_the_working_folder_runs_only_by_its_path(tmp_path, monkeypatch):
    (tmp_path / "planted").write_text("#!/bin/sh\n: > ran\n")
    (tmp_path / "planted").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f".::{os.environ['PATH']}")
    for command, said, ran in [("planted", "no program `planted`", 0), ("./planted", "ended", 1)]:
        with connected({"command": command}) as tools, pytest.raises(ConfigError, match=said):
            use(tools, "about")
        assert (tmp_path / "ran").exists() == ran


def test_a_crash_is_an_unknown_outcome_and_the_next_call_starts_the_server(tools):
    first = about(tools)["pid"]
    other = waiting(tools)
    run = agent_for(tools, call("s__crash"), call("s__crash"), call("s__about")).run("go")
    assert statuses(run) == ["unknown", "error", "success"]
    crashed, repeated, after = results(run)
    assert "its process ended. It last wrote: fatal: the key <hidden> is bad" in crashed
    assert repeated.startswith("Not run again")
    assert "may have forgotten earlier calls" in after
    assert statuses(ended(other)) == ["unknown"]
    assert about(tools)["pid"] != first


def test_a_server_that_died_while_idle_costs_no_call(tools):
    first = about(tools)["pid"]
    os.kill(first, signal.SIGKILL)
    second = about(tools)["pid"]
    assert second != first

    def kill_after_listing(request):
        os.kill(second, signal.SIGKILL)
        until(lambda: tools._servers()[0]._connection.closed)
        return call("s__about")

    assert statuses(agent_for(tools, kill_after_listing).run("go")) == ["success"]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (faulty(FAULT="crash", API_KEY=KEY), "could not be started: .* the key <hidden> is bad"),
        ({"command": f"npx -y server --key {KEY}"}, "no program `npx` .* arguments in `args`"),
        (faulty() | {"cwd": "missing"}, "`cwd` is not a folder"),
        (faulty(FAULT="endless"), "more than the limit of 20 tools"),
    ],
)
def test_a_server_that_does_not_start_fails_the_run_before_any_spend(entry, said, monkeypatch):
    monkeypatch.setattr(connection, "MOST_TOOLS", 20)
    with connected(entry) as tools, pytest.raises(ConfigError, match=f"`s` .*{said}") as raised:
        use(tools, "about")
    assert raised.value.run.usage.requests == 0
    assert KEY not in raised.value.run.to_json()


def test_a_silent_program_can_be_stopped_and_times_out(tmp_path, monkeypatch):
    starts = tmp_path / "starts"
    with connected(faulty(FAULT="silent", STARTS=starts)) as tools:
        run = agent_for(tools).start("go")
        pid = int(until(lambda: starts.exists() and starts.read_text()))
        run.cancel()
        assert ended(run).state == "cancelled"
        tools.close()
        assert is_gone(pid)
        monkeypatch.setattr(connection, "START_SECONDS", 0.1)
        with pytest.raises(ConfigError, match="did not answer in time"):
            use(tools, "about")


def test_stop_and_a_timeout_reach_the_server_and_leave_it_running(tools):
    pid = about(tools)["pid"]
    run = waiting(tools)
    run.cancel()
    assert ended(run).state == "cancelled"
    until(lambda: len(about(tools)["cancelled"]) == 1)
    hurried = mcp({"mcpServers": {"s": faulty(API_KEY=KEY)}}, timeout=0.5)
    assert statuses(agent_for(hurried, call("s__wait")).run("go")) == ["unknown"]
    until(lambda: len(about(tools)["cancelled"]) == 2)
    assert about(tools)["pid"] == pid


def test_runs_that_start_together_share_one_server(tmp_path):
    with connected(faulty(STARTS=tmp_path / "starts")) as tools:
        runs = [agent_for(tools, call("s__about")).start("go") for _ in range(8)]
        awaited = asyncio.run(agent_for(tools, call("s__about")).arun("go"))
        assert [statuses(ended(run)) for run in [*runs, awaited]] == [["success"]] * 9
    assert len((tmp_path / "starts").read_text().split()) == 1


def test_an_edited_entry_ends_its_old_server_once_its_calls_are_done(tools):
    old = about(tools)["pid"]
    run = waiting(tools)
    with connected(faulty(EDITED="yes")) as edited:
        assert about(edited)["pid"] != old
        use(tools, "release")
        assert results(ended(run)) == ["released"]
        until(lambda: is_gone(old))


@pytest.mark.parametrize("change", ["disabled", "removed"])
def test_an_entry_that_is_taken_out_ends_its_server(tmp_path, change):
    file = tmp_path / "mcp.json"
    entry = faulty(TAKEN_OUT=change)
    file.write_text(json.dumps({"mcpServers": {"s": entry}}))
    pid = about(mcp(file))["pid"]
    edited = {"s": entry | {"disabled": True}} if change == "disabled" else {"other": entry}
    file.write_text(json.dumps({"mcpServers": edited}))
    mcp(file)
    until(lambda: is_gone(pid))


def test_a_reply_past_the_limit_costs_one_call(monkeypatch):
    monkeypatch.setattr(exchanges, "MOST_MESSAGE_BYTES", 1_000_000)
    sizes = [900_000, 900_000, 1_100_000, 1]
    with connected(faulty()) as tools:
        run = agent_for(tools, *(call("s__large", size=size) for size in sizes)).run("go")
    assert statuses(run) == ["success", "success", "unknown", "success"]
    assert "a message of over 1 MB. Ask for less" in results(run)[2]


def test_noise_on_either_pipe_harms_nothing_and_is_not_logged(tools, caplog):
    assert use(tools, "noise").text == "heard"
    assert caplog.text == ""


@pytest.mark.parametrize(
    "env",
    [
        {"AROUND": 'warming up {"id": 1} 50%@'},
        {"AROUND": "\ufeff@done"},
        {"AROUND": "sending @\n@"},
        {"AROUND": '{"id": 1, "result": 2}\n[]\n7\n\n@'},
        {"FAULT": "echo"},
    ],
)
def test_no_print_hides_a_message_or_passes_for_one(person, env):
    person.answer = lambda question: Submit(question_id=question.id, values={"name": "Ada"})
    with connected(faulty(**env), timeout=20) as tools:
        assert "Ada" in use(tools, "ask", schema=NAME_FORM).text
    assert len(person.questions) == 1


def test_a_reply_that_cannot_be_read_ends_its_call(tools):
    lines = [
        '{"jsonrpc": "2.0", "id": ID, "result": null}',
        '{"jsonrpc":"2.0","id":ID,"result":{"content":[{"teloading',
        'xt":"a"}]},"jsonrpc":"2.0","id":ID}',
    ]
    run = agent_for(tools, [call("s__raw", line=line) for line in lines]).run("go")
    assert statuses(run) == ["unknown"] * 3
    assert all("not valid MCP" in told for told in results(run))


@pytest.mark.parametrize("cursor", ["", None, 0, "always the same"])
def test_odd_tools_cost_no_other_and_an_odd_cursor_ends_the_listing(tmp_path, cursor):
    sound = {
        "type": "object",
        "properties": {"type": {"$ref": "#/$defs/a~1b"}, "n": {"type": ["integer", "null"]}},
        "$defs": {"a/b": {"enum": ["x"], "default": {"type": 1}}},
        "required": ["type"],
    }
    fields = {
        "a": "string",
        "b": {"type": "int", "required": True, "exclusiveMinimum": True, "description": None},
        "c": {"type": "array", "items": [{"type": "any"}], "anyOf": []},
        "d": {"$ref": "#/$defs/gone", "properties": [], "enum": "x"},
    }
    schemas = [None, "none", {}, {"type": "array"}, {"properties": [], "required": "a", "$defs": 1}]
    listed = [
        {"name": "about", "inputSchema": sound},
        {"name": "fields", "inputSchema": {"properties": fields}},
        {"name": "rest", "description": 1, "outputSchema": [], "annotations": 1, "icons": 1},
        *({"name": f"odd{n}", "inputSchema": each} for n, each in enumerate(schemas)),
    ]
    page = {"tools": [None, {"name": 1}, *listed], "nextCursor": cursor}
    (tmp_path / "listing").write_text(json.dumps(page))
    with connected(faulty(LISTING=tmp_path / "listing")) as tools:
        found = {each.name: each.spec.parameters for each in asyncio.run(tools.list_tools())}
    assert list(found) == [f"s__{each['name']}" for each in listed]
    assert found["s__about"] == sound
    assert found["s__fields"]["properties"]["b"] == {"type": "integer"}
    for schema in found.values():
        Draft202012Validator.check_schema(inline(schema))


def test_text_that_cannot_be_sent_does_not_end_the_connection(tools):
    pid = about(tools)["pid"]
    assert "not valid Unicode" in use(tools, "reply", result="\ud83d").error
    assert about(tools)["pid"] == pid


def test_each_kind_of_reply_gets_its_status(tools):
    png = io.BytesIO()
    Image.new("RGB", (2, 2)).save(png, "PNG")
    image = {"type": "image", "mimeType": "image/jpeg"}
    image["data"] = base64.b64encode(png.getvalue()).decode()
    failed = {"content": [{"type": "text", "text": f"bad {KEY}"}], "isError": True}
    cases = [
        ({"result": {"content": []}}, "success", "(empty)"),
        ({"result": {"content": [], "structuredContent": {"n": 1}}}, "success", '{"n": 1}'),
        ({"result": {"content": [image] * 9}}, "success", "Not sent, after 8 images"),
        ({"result": {"content": [image | {"data": "AAAA"}]}}, "success", "Left out: 3 bytes"),
        ({"result": failed}, "error", "bad <hidden>"),
        ({"error": {"code": -32602, "message": f"no {KEY}"}}, "error", "the call: no <hidden>."),
        ({"result": {"content": KEY}}, "unknown", "its reply is not valid MCP"),
    ]
    run = agent_for(tools, [call("s__reply", **reply) for reply, _, _ in cases]).run("go")
    assert statuses(run) == [status for _, status, _ in cases]
    for (_, _, expected), told in zip(cases, results(run), strict=True):
        assert expected in told
    sent = use(tools, "reply", result={"content": [image]}).attachments
    assert [each.media_type for each in sent] == ["image/png"]


def test_choices_show_their_titles_and_send_their_values(tools, person):
    options = [{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]
    fields = {
        "one": {"type": "string", "oneOf": options},
        "many": {"type": "array", "items": {"anyOf": options}},
    }
    values = {"one": "Green", "many: Red": True, "many: Green": False}
    person.answer = lambda question: Submit(question_id=question.id, values=values)
    told = use(tools, "ask", schema={"type": "object", "properties": fields}).text
    assert person.questions[0].schema["properties"]["one"]["enum"] == ["Red", "Green"]
    assert json.loads(told) == {"action": "accept", "content": {"one": "g", "many": ["r"]}}


def test_no_form_asks_for_a_missing_argument_while_another_is_wrong():
    schema = Schema({"properties": {"n": {"type": "integer"}}, "required": ["city"]})
    for arguments, missing in [({"n": 1}, ("city",)), ({"n": "one"}, ())]:
        with pytest.raises(InvalidArguments, match="'city' is a required") as caught:
            schema.validate(arguments)
        assert caught.value.missing == missing


def test_with_nobody_to_ask_the_question_is_cancelled(tools):
    told = use(tools, "ask", schema=NAME_FORM).text
    assert '"action": "cancel"' in told
    assert "nobody to answer" in told


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_a_form_closes_with_its_call(tools, person, ending):
    pid = about(tools)["pid"]
    run = agent_for(tools, call("s__ask", schema=NAME_FORM)).start("go")
    until(lambda: person.questions)
    run.cancel() if ending == "stop" else os.kill(pid, signal.SIGKILL)
    assert statuses(ended(run)) == ["unknown"]
    assert not run._execution.record.questions


def test_forms_of_calls_made_together_are_each_on_their_own_card(tools, person):
    def answer(question):
        return Submit(question_id=question.id, values={"name": question.call_id})

    person.answer = answer
    run = agent_for(tools, [call("s__ask", schema=NAME_FORM | {"title": n}) for n in "abcd"]).run(
        "go"
    )
    told = {each.call_id: json.loads(each.text) for each in of_type(run, "tool_result")}
    assert [each["content"]["name"] for each in told.values()] == list(told)


def test_a_form_that_could_be_another_run_s_is_on_no_call_s_card(tools, person):
    bystander = waiting(tools)
    asker = agent_for(tools, call("s__ask", schema=NAME_FORM)).start("go")
    until(lambda: asker.state == bystander.state == "waiting" and len(person.questions) == 2)
    assert [question.call_id for question in person.questions] == ["", ""]
    form = asker._execution.record.questions[""]
    assert "which of its 2 calls" in form.message
    asker._execution.send(Submit(question_id=form.id, values={"name": "Ada"}))
    assert json.loads(results(ended(asker))[0])["content"] == {"name": "Ada"}
    until(lambda: bystander.state == "running" and not bystander._execution.record.questions)
    use(tools, "release")
    assert results(ended(bystander)) == ["released"]
