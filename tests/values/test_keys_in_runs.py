"""A key reaches no request, event, card or store, while tools and users keep the real objects."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from jupyter_agent import (
    Agent,
    AgentError,
    Budget,
    ConfigError,
    Memory,
    ModelError,
    ToolResult,
    progress,
    tool,
)
from jupyter_agent._cards.widget.static import run_bundle
from jupyter_agent._core.commands import Approve
from jupyter_agent._core.model import CallChunk, ModelCall, ModelReply, ReasoningChunk
from jupyter_agent._runs.handle import Handle
from jupyter_agent._runs.registry import RUNS
from jupyter_agent._runtime.model import recorder
from jupyter_agent.testing import call
from jupyter_agent.tools import command, files, python
from tests.support.chat_server import calls
from tests.support.runs import ended, of_type, recorded_events, results, scripted, statuses
from tests.workflows.helpers import failure_of, flow_of, node

KEY = "sk-proj-Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Jf5Gc0YaUe7Oi2Tx9Nb4Mk6Vz1sPw3Ly8Ch5Ed0Ar"
OPAQUE = "w4x9-k2m7-q5z1-r8v3"
"""Nothing in its form says that it is a key."""


@pytest.fixture
def leaks(home, monkeypatch):
    """Gives the places that hold any eight characters of the key."""
    monkeypatch.setenv("MISTRAL_API_KEY", KEY)

    def find(run, sent, key=KEY):
        places = {
            "requests": repr(sent),
            "events": repr(events) + "".join(e.text for e in events if e.type == "text_streamed"),
            "what was sent": repr([(e.request, e.request.settings) for e in run._record.requests]),
            "card": json.dumps(run_bundle(Handle(run))),
            "json": run.to_json(),
            "error": repr(run.error),
            "store": b"".join(p.read_bytes() for p in home.glob("history.db*")).decode("latin-1"),
        }
        assert "<hidden>" in places["json"] + places["requests"] + places["events"]
        pieces = [key[at : at + 8] for at in range(1, len(key) - 7)]
        return [name for name, text in places.items() if any(each in text for each in pieces)]

    with recorded_events() as events:
        yield find


@pytest.mark.parametrize(
    "code",
    [
        "print(key)",
        "for letter in key: print(letter, end='')",
        "import time; time.sleep(0.6); print('.' * 200, key, '.' * 289)",
        "key",
        "{'a': [key]}",
        "raise OSError('.' * 480 + key)",
        "pd.DataFrame({'key': [key]})",
        "print(pd.DataFrame({'key': [key]}))",
        "pd.Series([key] * 300_000)",
        "print('.' * 29_989 + key + '.' * 20_000)",
        "'.' * 5_839 + key + '.' * 20_000 + key + '.' * 1_939",
    ],
)
def test_what_code_shows(leaks, code):
    namespace = {"key": KEY, "pd": pd}
    agent = scripted(
        call("python", code=code), "Done.", tools=[python(namespace=namespace)], approve="auto"
    )
    assert leaks(agent.run("Go."), agent.model.requests) == []


class Page:
    def _repr_html_(self):
        return f"<b>{KEY}</b>"


@pytest.mark.parametrize(
    "value",
    [
        KEY,
        "." * 5989 + KEY + "." * 9000 + KEY + "." * 1989,
        ["." * 7884 + KEY, "." * 9000],
        {"url": f"https://a.invalid/?k={KEY}"},
        pd.DataFrame({"key": [KEY]}),
        ToolResult(model=KEY, display=Page()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_a_tool_returns_is_hidden_and_kept(leaks, value):
    def fetch():
        progress(1, 2, f"Using {KEY}")
        return value

    agent = scripted(call("fetch"), "Done.", tools=[fetch])
    run = agent.run("Go.")
    assert leaks(run, agent.model.requests) == []
    assert of_type(run, "tool_result")[0].output is getattr(value, "model", value)


@pytest.mark.parametrize(
    "given",
    [
        lambda url: {"base_url": url, "api_key": OPAQUE},
        lambda url: {"base_url": url, "settings": {"headers": {"X-Api-Key": OPAQUE}}},
        lambda url: {"base_url": url, "settings": {"headers": {"Auth": f"Bearer {OPAQUE}"}}},
        lambda url: {"base_url": url.replace("//", f"//ana:{OPAQUE}@")},
        lambda url: {"base_url": f"{url}?api-key={OPAQUE}"},
    ],
)
def test_the_providers_key_however_it_was_given(leaks, server, given):
    def fetch():
        return f"It is {OPAQUE}."

    server.script(calls(("fetch", {})), "Done.")
    options = given(server.base_url)
    run = Agent("openai-chat:test", tools=[fetch], instructions=OPAQUE, **options).run(OPAQUE)
    assert leaks(run, server.requests, OPAQUE) == []


def test_a_model_that_spells_the_key_out_in_chunks(leaks):
    class Speller:
        name = "speller"

        async def stream(self, request):
            sent.append(request)
            if len(sent) % 2 == 0:
                raise RuntimeError(KEY)
            arguments = json.dumps({"key": KEY})
            for letter in KEY:
                yield ReasoningChunk(letter)
            for letter in KEY:
                yield letter
            for letter in arguments:
                yield CallChunk(0, "use", letter)
            yield ModelReply(calls=[ModelCall("use", arguments)], opaque={"thought": KEY})

    def use(key: str):
        used.append(key)

    sent, used = [], []
    agent = Agent(Speller(), tools=[use], replay=True)
    for _ in range(2):
        recorder.taken.clear()  # as after a restart
        with pytest.raises(AgentError, match="<hidden>") as raised:
            agent.run("Go.")
        assert leaks(raised.value.run, sent) == []
    assert used == [KEY, KEY]


def test_a_key_that_middleware_adds_survives_an_edit_of_the_rest(leaks, person):
    class AddKey:
        def before_call(self, run, call, arguments):
            return {"key": KEY} | arguments

    @tool(needs_approval=True)
    def use(n: int, key: str = ""):
        used.append((n, key))

    used = []
    person.answer = lambda q: Approve(question_id=q.id, arguments={**q.values, "n": 2})
    agent = scripted(call("use", n=1), "Done.", tools=[use], middleware=[AddKey()])
    assert leaks(agent.run("Go."), agent.model.requests) == []
    assert used == [(2, KEY)]


def test_history_and_facts(leaks):
    earlier = json.dumps({"items": [{"type": "user_message", "text": KEY}]})
    agent = scripted("Done.")
    Memory("notes").add(f"The key is {KEY}.")
    assert leaks(agent.run("Go.", history=earlier), agent.model.requests) == []


def test_a_stored_trigger_never_comes_back_with_the_mark_for_its_key(leaks):
    def connect(key):
        used.append(key)
        raise OSError(key)

    used = []
    flow = flow_of(node("connect", input={"key": "{{trigger.key}}"}), connect=connect)
    run = failure_of(flow.run, {"key": KEY}).run
    assert leaks(run, []) == []
    RUNS.forget(run.id)  # as after a restart
    with pytest.raises(ConfigError, match="it holds a secret"):
        flow.run(resume=run.id)
    assert used == [KEY]


def test_a_nodes_output_with_a_key_is_made_again_and_not_stored(leaks):
    def connect(key):
        used.append(key)
        if len(used) == 1:
            raise OSError(key)

    used = []
    nodes = node("fetch", idempotent=True), node("connect", input={"key": "{{fetch.output}}"})
    flow = flow_of(*nodes, fetch=lambda: KEY, connect=connect)
    first = failure_of(flow.run).run
    RUNS.forget(first.id)  # as after a restart
    flow.run(resume=first.id)
    assert leaks(first, []) == [] and used == [KEY, KEY]


def test_a_workflows_picture(leaks):
    shown = json.dumps(flow_of(node("echo", input={"key": KEY}))._repr_mimebundle_())
    assert "&lt;hidden&gt;" in shown and KEY[8:16] not in shown


def test_the_env_of_a_child(leaks, capsys):
    env = {"SERVICE_TOKEN": OPAQUE, "PLACE": "/srv/private", "TZ": "UTC"}

    @tool(env=env)
    def isolated(fail: bool):
        import os

        said = " ".join(os.environ[name] for name in ("SERVICE_TOKEN", "PLACE", "TZ"))
        print(said)
        if fail:
            raise OSError(said)
        return said

    script = "import os, json; print(json.dumps(os.environ['SERVICE_TOKEN']))"
    program = command([sys.executable, "-c", script], name="program", env=env)
    made = [call("isolated", fail=False), call("isolated", fail=True), call("program")]
    agent = scripted(made, "Done.", tools=[isolated, program])
    run = agent.run("Go.")
    assert leaks(run, agent.model.requests, OPAQUE) == []
    fine, failed, _ = results(run)
    assert fine == "<hidden> /srv/private UTC" and "OSError: <hidden> <hidden> UTC" in failed
    assert OPAQUE not in capsys.readouterr().out


@pytest.mark.parametrize("on_a_thread", [False, True])
def test_an_isolated_function_cannot_spend_outside_the_quota(server, on_a_thread):
    url = server.base_url

    @tool(isolated=True)
    def delegate():
        agent = Agent("openai-chat:test", base_url=url)
        if on_a_thread:
            return ThreadPoolExecutor().submit(agent.run, "Go.").result().text
        return agent.run("Go.").text

    run = scripted(call("delegate"), "Done.", tools=[delegate]).run("Go.")
    assert "cannot start in an isolated function" in results(run)[0] and not server.requests


@pytest.mark.parametrize(
    ("old", "new", "status"), [("port=1", "port=2", "success"), ("key=", "token=", "error")]
)
def test_a_file_that_is_written_back_keeps_its_key(leaks, tmp_path, old, new, status):
    def write_back(request):
        content = request.messages[-1].text.replace(old, new)
        return call("write_file", path="app.ini", content=content)

    file = tmp_path / "app.ini"
    file.write_text(f"key={KEY}\nport=1\n")
    tools = [files(tmp_path, write=True)]
    agent = scripted(
        call("read_file", path="app.ini"), write_back, "Done.", tools=tools, approve="auto"
    )
    run = agent.run("Go.")
    assert statuses(run) == ["success", status] and leaks(run, agent.model.requests) == []
    assert file.read_text() == f"key={KEY}\nport={2 if status == 'success' else 1}\n"


def test_no_other_tool_is_handed_the_mark_in_place_of_a_key(leaks):
    def load():
        return f"key={KEY}"

    def save(text: str):
        saved.append(text)

    saved = []
    script = [
        call("save", text="<hidden> is a tag"),
        call("load"),
        call("save", text="key=<hidden>"),
    ]
    run = scripted(*script, "Done.", tools=[load, save]).run("Go.")
    assert saved == ["<hidden> is a tag"] and "stands for a secret" in results(run)[-1]


def test_a_key_in_a_batchs_index_is_not_stored(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    settings = pd.Series(["a value"], index=[KEY])
    run = scripted("done").batch(settings, "{value}").run()
    run._execution.store.flush().result()
    assert list(run.output.index) == [KEY]
    assert KEY.encode() not in (home / "history.db").read_bytes()


@pytest.mark.parametrize(
    "make",
    [
        lambda name: scripted().chat(name),
        lambda name: scripted().batch(["a"], "{}", name=name),
        lambda name: scripted(name=name),
        lambda name: scripted(memory=name),
        lambda name: Budget(name, 5),
        lambda name: flow_of(node("echo"), name=name),
        lambda name: flow_of(node(name, "echo")),
        lambda name: flow_of(node("a", name), **{name: lambda: 1}),
    ],
)
def test_a_key_cannot_be_a_name(home, monkeypatch, make):
    monkeypatch.setenv("SHOP_API_KEY", OPAQUE)
    make("hf_sentiment_labels_2024")
    for name in (f"job-{OPAQUE}", KEY[:60]):
        with pytest.raises(ConfigError, match="names are stored") as caught:
            make(name)
        assert OPAQUE not in str(caught.value)


@pytest.mark.parametrize(
    ("said", "kept"), [("All of", "All of"), ("It is fk-0123456789abc", "It is <hidden>")]
)
def test_a_reply_that_breaks_off_keeps_its_end_but_no_part_of_a_key(monkeypatch, said, kept):
    monkeypatch.setenv("OTHER_API_KEY", "fk-0123456789abcdefghijklmn")
    assert ended(scripted([said, ModelError("down")]).start("go")).text == kept
