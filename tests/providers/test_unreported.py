"""A request that may have been billed and reported no usage is charged its whole reservation."""

import socket

import pytest

from jupyter_agent import (
    Agent,
    AgentError,
    Budget,
    ConfigError,
    ModelError,
    Price,
    Quota,
    QuotaExceeded,
    RunCancelled,
    history,
    metrics,
)
from jupyter_agent._cards.run.transcript import transcript
from jupyter_agent._cli.reports import _cells
from jupyter_agent._cli.wording import spent, usage_json
from jupyter_agent._core.ledger import Account, Need
from jupyter_agent._core.model import ModelReply
from jupyter_agent._core.usage import Usage
from jupyter_agent._notebook.overview.snapshot import _spend
from jupyter_agent._store.runs import list_runs
from tests.providers.helpers import reserved_port
from tests.support.chat_server import Cut, HttpError, Raw, Say, delta, sse
from tests.support.runs import until
from tests.workflows.helpers import flow_of, node

PRICE = Price(0, 100)
WHOLE = 4096 * 100 / 1e6
AT_ONCE = {"Retry-After": "0"}
RUNNING_COUNT = {"usage": {"prompt_tokens": 5, "completion_tokens": 1}}
CLAUDE_BEGINS = {
    "type": "message_start",
    "message": {"usage": {"input_tokens": 5, "output_tokens": 1}},
}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_HOME", str(tmp_path))


def agent_at(server, provider="openai-chat", settings=(), **options):
    options["settings"] = dict(settings, max_tokens=4096)
    return Agent(f"{provider}:test", base_url=server.base_url, price=PRICE, **options)


def ended(agent, **options):
    try:
        return agent.run("Think.", **options)
    except AgentError as error:
        return error.run


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai-chat", Cut("")),
        ("openai-chat", Cut("It is")),
        ("openai-chat", Say("Hi", usage=False)),
        ("openai-chat", Raw(sse({"error": {"code": 429, "message": "Slow down."}}))),
        ("openai-chat", Raw(sse(RUNNING_COUNT, delta(content="Hi"), delta("stop"), "[DONE]"))),
        ("openai-chat", Raw(sse(delta(content="Hi") | RUNNING_COUNT, delta("length")))),
        ("openai-chat", Raw(b"<title>Sign in</title>", "text/html")),
        ("anthropic", Raw(sse(CLAUDE_BEGINS))),
        ("anthropic", Raw(sse(CLAUDE_BEGINS, {"type": "message_stop"}))),
        ("openai", Raw(sse({"type": "response.completed", "response": {}}))),
        ("ollama", Raw(b'{"done": true}\n')),
        *(("openai", HttpError(n, headers=AT_ONCE)) for n in (303, 408, 499, 500, 502, 504, 524)),
        ("openai", HttpError(503, "upstream reset before headers", AT_ONCE)),
        ("groq", HttpError(400, {"error": {"code": "tool_use_failed"}}, AT_ONCE)),
    ],
)
def test_what_may_have_been_billed_is_charged_in_full(server, provider, reply):
    server.script(reply)
    usage = ended(agent_at(server, provider), quota=Quota(steps=1)).usage
    assert (usage.output_tokens, usage.estimated) == (4096, True)
    assert usage.usd == usage.usd_up_to == pytest.approx(WHOLE)


@pytest.mark.parametrize("status", [307, 400, 401, 404, 413, 429, 501, 503, 529])
def test_a_plain_refusal_is_free(server, status):
    server.script(HttpError(status, headers=AT_ONCE))
    usage = ended(agent_at(server), quota=Quota(steps=1)).usage
    assert (len(server.requests), usage.tokens, usage.usd) == (1, 0, 0)


def test_a_connection_that_was_never_made_is_free():
    with reserved_port() as holder:
        address = f"http://127.0.0.1:{holder.getsockname()[1]}"
        agent = Agent("openai-chat:test", base_url=address, price=PRICE)
        assert ended(agent, quota=Quota(steps=1)).usage.usd == 0


@pytest.mark.parametrize("through_proxy", [False, True])
def test_stop_while_connecting_is_free(monkeypatch, through_proxy):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("https_proxy", address)
        base_url = "https://model.test" if through_proxy else f"https://{address}"
        run = Agent("openai-chat:test", base_url=base_url, price=PRICE).start("Think.")
        with silent.accept()[0] as connection:
            assert connection.recv(65_536).startswith(b"CONNECT") == through_proxy
            run.cancel()
            with pytest.raises(RunCancelled):
                run.wait()
            assert connection.recv(65_536) == b""
    assert run.usage == Usage()


def test_a_kept_connection_that_drops_after_the_request_is_charged_and_not_sent_again(server):
    agent = agent_at(server)
    agent.run("Think.")
    server.script(lambda _: server.drop_connections() or "Too late.")
    usage = ended(agent, quota=Quota(steps=1)).usage
    assert (server.connections, len(server.requests)) == (1, 2)
    assert usage.usd_up_to == pytest.approx(WHOLE)


def test_stalls_their_retries_and_a_resume_stay_under_the_cap(server):
    server.script(Raw(b"", hang=True))
    agent = agent_at(server, settings={"timeout": 0.05})
    run = ended(agent)
    server.wait_for(lambda: len(server.requests) == 3)
    with pytest.raises(QuotaExceeded):
        agent.run(resume=run, quota=Quota(usd=1))
    billed = sum(request["max_tokens"] for request in server.requests) * 100 / 1e6
    assert billed == pytest.approx(run.usage.usd) and billed <= 1


def test_each_stop_draws_on_the_budget(server):
    server.script(Raw(b"", hang=True))
    budget = Budget("team", 1)
    for number in (1, 2):
        run = agent_at(server).start("Think.", quota=Quota(budget=budget))
        server.wait_for(lambda number=number: len(server.requests) == number)
        run.cancel()
        with pytest.raises(RunCancelled):
            run.wait()
    assert budget.spent == pytest.approx(2 * WHOLE)


@pytest.mark.parametrize(
    ("script", "usd", "up_to"),
    [
        ([RuntimeError("boom")], WHOLE, WHOLE),
        ([42], WHOLE, WHOLE),
        (["Hi", ModelError("No.", refused=True)], WHOLE, WHOLE),
        (["Hi", ModelReply(input_tokens=5)], WHOLE, WHOLE),
        (["Hi", ModelReply(output_tokens=5000)], 0.5, 0.5),
        (["Hi", ModelReply(usd=0.01)], 0.01, 0),
        ([ModelReply(input_tokens=5, output_tokens=100), RuntimeError("boom")], 0.01, 0),
        ([ModelError("No.", refused=True)], 0, 0),
        ([ConfigError("No key.")], 0, 0),
    ],
)
def test_a_custom_model_pays_by_the_same_rule(script, usd, up_to):
    class Custom:
        name, price = "custom", PRICE

        async def stream(self, request):
            for each in script:
                if isinstance(each, Exception):
                    raise each
                yield each

    usage = ended(Agent(Custom(), settings={"max_tokens": 4096})).usage
    assert (usage.usd, usage.usd_up_to) == pytest.approx((usd, up_to))


def test_what_a_crash_leaves_reserved_is_only_an_upper_bound():
    account = Account(Quota())
    account.reserve(10, Need(4096), PRICE)
    assert (Usage(usd=0.1) + account.held).usd_up_to == pytest.approx(WHOLE)


def test_people_are_told_how_much_is_only_an_upper_bound(server):
    server.script(HttpError(502, headers=AT_ONCE), Say("Hi", usage=(5, 1100)))
    run = agent_at(server).run("Think.")
    words = "$0.11 + up to $0.41"
    assert words in transcript(run._record) and words in repr(run)
    assert words in _cells(run._execution.store.read(list_runs)[-1])
    assert history().usd_up_to.sum() == pytest.approx(WHOLE)
    assert spent(run.usage)[-1] == _spend(run.usage) == words
    assert usage_json(run.usage)["usd_up_to"] == pytest.approx(WHOLE)
    assert _spend(Usage(usd=0.1 + 0.2, usd_up_to=0.3)) == "up to $0.30"


def test_tables_say_how_much_is_only_an_upper_bound(server, tmp_path):
    def fail_once():
        server.script(HttpError(502, headers=AT_ONCE), Say("Hi", usage=(5, 1100)))

    agent = agent_at(server)
    for _ in range(2):  # the second time from the store
        fail_once()
        table = agent.batch(["a", "a"], "Label {}").run().output
        assert table["_usd_up_to"].tolist() == pytest.approx([WHOLE, 0])
        assert table["_usd"].sum() == pytest.approx(WHOLE + 0.11)

    (inbox := tmp_path.with_name(f"{tmp_path.name}-inbox")).mkdir()
    (inbox / "a.txt").write_text("a")
    flow = flow_of(node("ask", prompt="Think."), node("echo"), ask=agent)
    watcher = flow.watch(inbox, existing=True, settle=0)
    until(lambda: len(watcher.results))
    watcher.stop(finish=True)
    found = metrics(flow)
    assert watcher.results["usd_up_to"].tolist() == pytest.approx([WHOLE])
    assert found.workflows["usd_up_to"].tolist() == pytest.approx([WHOLE])
    assert found.agents["usd_up_to"].tolist() == pytest.approx([WHOLE, 0])
    html = found._repr_mimebundle_()["text/html"]
    assert "+ up to $0.41" in html and "more, at most" in html


def test_a_cap_that_a_failing_server_used_up_says_so(server):
    server.script(HttpError(502, headers=AT_ONCE))
    with pytest.raises(QuotaExceeded, match=r"includes \$0\.41 that your bill may not"):
        agent_at(server).run("Think.", quota=Quota(usd=0.42))
