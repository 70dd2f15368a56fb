"""Against the reference servers and the SDK's own, over each transport."""

import json

import pytest

from jupyter_agent import ConfigError
from jupyter_agent._core.commands import Approve, Deny, Submit
from jupyter_agent.testing import call
from jupyter_agent.tools import mcp
from jupyter_agent.tools._mcp import exchanges
from tests.mcp_servers.launch import (
    agent_for,
    connected,
    everything_on_http,
    modern_on_http,
    reference,
    use,
)
from tests.support.runs import ended, recorded_events, results, scripted, statuses, until

pytestmark = pytest.mark.xdist_group("mcp_reference")
LONG = "s__trigger-long-running-operation"


@pytest.fixture(scope="module", params=["stdio", "http", "sse"])
def everything(request):
    if request.param == "stdio":
        with connected({"command": "node", "args": [reference("server-everything")]}) as tools:
            yield tools
        return
    transport, path = ("sse", "sse") if request.param == "sse" else ("streamableHttp", "mcp")
    with (
        everything_on_http(transport) as server,
        connected({"url": f"{server.origin}/{path}"}) as tools,
    ):
        yield tools


@pytest.fixture(scope="module")
def modern():
    with modern_on_http() as server:
        yield lambda path="mcp", key="right-key": {
            "url": f"{server.origin}/{path}",
            "headers": {"Authorization": f"Bearer {key}"},
        }


def bars(events):
    reports = [event.progress for event in events if event.type == "progress_reported"]
    return [(each.done, each.total) for each in reports if each]


def test_text_structure_and_images_arrive(everything):
    assert use(everything, "echo", message="größe\u2028日本").text == "Echo: größe\u2028日本"
    weather = use(everything, "get-structured-content", location="Chicago")
    assert weather.output == json.loads(weather.text)
    assert [each.media_type for each in use(everything, "get-tiny-image").attachments] == [
        "image/png"
    ]
    assert "a: 'one' is not of type 'number'" in use(everything, "get-sum", a="one", b=2).error


def test_progress_moves_the_bar(everything):
    with recorded_events() as events:
        agent_for(everything, call(LONG, duration=0.3, steps=3)).run("go")
    assert bars(events)[:2] == [(1, 3), (2, 3)]


def test_a_form_is_asked_again_until_it_fits(everything, person):
    answers = iter([{"name": "Ada", "integer": 1000}, {"name": "Ada", "integer": 7}])
    person.answer = lambda question: Submit(question_id=question.id, values=next(answers))
    told = use(everything, "trigger-elicitation-request").text
    first, second = person.questions
    assert first.message.startswith("The MCP server `s` asks: ")
    assert "integer: 1000 is greater than the maximum" in second.problem
    assert "Name: Ada" in told
    assert '"integer": 7' in told
    person.answer = lambda question: Deny(question_id=question.id)
    assert '"action": "decline"' in use(everything, "trigger-elicitation-request").text


def test_a_restarted_http_server_is_found_again():
    with everything_on_http() as first, connected({"url": f"{first.origin}/mcp"}) as tools:

        def kill(request):
            first.kill()
            first.wait()
            return call("s__echo", message="to nobody")

        run = agent_for(tools, kill).run("go")
        assert statuses(run) == ["error"]
        assert f"could not be reached: no connection to {first.origin}" in results(run)[0]
        with pytest.raises(ConfigError, match=r"`s` .* no connection to"):
            use(tools, "echo", message="nor this")
        with everything_on_http(port=first.port) as second:
            assert use(tools, "echo", message="back").text == "Echo: back"
            with recorded_events() as events:
                run = agent_for(tools, call(LONG, duration=600, steps=6000)).start("go")
                until(lambda: bars(events))
            second.kill()
            assert statuses(ended(run)) == ["unknown"]


def test_the_filesystem_server_asks_before_a_write_even_when_trusted(tmp_path, person):
    person.answer = lambda question: Approve(question_id=question.id)
    path = str(tmp_path / "note.txt")
    script = [call("s__write_file", path=path, content="hi"), call("s__read_text_file", path=path)]
    entry = {"command": "node", "args": [reference("server-filesystem"), tmp_path]}
    with connected(entry, trust=True) as tools:
        run = scripted(*script, "done", tools=[tools]).run("go")
    assert results(run)[1] == "hi"
    assert [question.tool for question in person.questions] == ["s__write_file"]


def test_a_usual_file_with_a_program_and_a_url(modern, tmp_path, monkeypatch):
    servers = {
        "time": {"command": "python", "args": ["-m", "mcp_server_time"], "env": {"TZ": "UTC"}},
        "docs": modern(key="${DOCS_TOKEN}") | {"type": "http"},
    }
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    monkeypatch.setenv("DOCS_TOKEN", "right-key")
    tools = mcp(tmp_path / "mcp.json")
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    calls = [call("time__convert_time", time="12:00", **zones), call("docs__large")]
    run = agent_for(tools, calls).run("go")
    tools.close()
    assert "T21:00:00+09:00" in results(run)[0]
    assert "2,992,000 characters cut" in results(run)[1]


@pytest.mark.parametrize(
    ("path", "mode", "tool"),
    [
        ("mcp", None, "elicit"),
        ("mcp", None, "resolve"),
        ("mcp", "auto", "resolve"),
        ("stateless", None, "resolve"),
        ("newest", None, "resolve"),
    ],
)
def test_each_way_of_asking_reaches_the_person(modern, person, path, mode, tool):
    person.answer = lambda question: Submit(question_id=question.id, values={"name": "Ada"})
    with connected(modern(path), mode=mode) as tools:
        assert use(tools, tool).text == "Hello Ada"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_stop_cancels_the_server_s_handler(modern, mode):
    with connected(modern(), mode=mode) as tools, recorded_events() as events:
        before = int(use(tools, "count", what="cancelled").text)
        run = agent_for(tools, call("s__wait")).start("go")
        until(lambda: bars(events))
        run.cancel()
        assert (ended(run).state, statuses(run)) == ("cancelled", ["unknown"])
        until(lambda: int(use(tools, "count", what="cancelled").text) == before + 1)


@pytest.mark.parametrize(
    ("path", "key", "said"),
    [
        ("mcp?token=in-the-url", "wrong-key", "HTTP 401.* Check the key in its `headers`"),
        ("elsewhere?token=in-the-url", "right-key", "HTTP 404.* Check its `url`"),
    ],
)
@pytest.mark.parametrize("kind", ["http", "sse"])
def test_a_refusal_names_its_cause_and_no_key(modern, caplog, kind, path, key, said):
    caplog.set_level("INFO")
    entry = modern(path, key) | {"type": kind}
    with connected(entry) as tools, pytest.raises(ConfigError, match=said) as raised:
        use(tools, "large")
    everything_said = f"{raised.value} {raised.value.run.to_json()} {caplog.text}"
    assert key not in everything_said
    assert "in-the-url" not in everything_said


@pytest.mark.parametrize(("status", "outcome"), [(400, "error"), (403, "error"), (502, "unknown")])
def test_an_http_status_tells_whether_the_call_may_have_run(modern, status, outcome):
    with connected(modern()) as tools:
        run = agent_for(tools, call("s__fail", status=status)).run("go")
    assert statuses(run) == [outcome]
    assert f"HTTP {status}" in results(run)[0]


def test_a_rate_limit_is_waited_out(modern, waits):
    with connected(modern()) as tools:
        assert use(tools, "fail", status=429, times=1).text == "recovered"
    assert 7 <= sum(waits) < 9


def test_a_call_that_meets_a_lost_session_is_sent_on_a_new_one(modern):
    with connected(modern()) as tools:
        assert use(tools, "fail", status=404, times=1).text == "recovered"


@pytest.mark.parametrize("path", ["mcp", "plain", "packed"])
def test_a_reply_past_the_limit_costs_one_call(modern, monkeypatch, path):
    monkeypatch.setattr(exchanges, "MOST_MESSAGE_BYTES", 1_000_000)
    with connected(modern(path)) as tools:
        run = agent_for(tools, call("s__large"), call("s__count", what="failed")).run("go")
    assert statuses(run) == ["unknown", "success"]
    assert "over the limit" in results(run)[0]


def test_a_reply_past_the_limit_on_the_older_transport(monkeypatch):
    monkeypatch.setattr(exchanges, "MOST_MESSAGE_BYTES", 100_000)
    with everything_on_http("sse") as server, connected({"url": f"{server.origin}/sse"}) as tools:
        sizes = [60_000, 60_000, 110_000, 1]
        calls = [call("s__echo", message=str(n) * size) for n, size in enumerate(sizes)]
        run = agent_for(tools, *calls).run("go")
    assert statuses(run) == ["success", "success", "unknown", "success"]
    assert "over the limit" in results(run)[2]


def test_a_wrong_key_is_not_taken_for_a_sign_in(modern, person):
    entry = modern() | {"headers": {"X-Key": "wrong"}}
    with (
        connected(entry) as tools,
        pytest.raises(ConfigError, match="Check the key in its `headers`"),
    ):
        use(tools, "large")
    assert not person.questions


def test_a_reply_that_is_not_mcp_leaves_the_outcome_unknown(modern):
    with connected(modern()) as tools:
        assert statuses(agent_for(tools, call("s__fail", status=200)).run("go")) == ["unknown"]
