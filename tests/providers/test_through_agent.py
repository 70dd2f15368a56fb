"""The providers under the real runtime, as a user meets them."""

import pytest

from jupyter_agent import (
    Agent,
    AuthenticationError,
    ConfigError,
    ContextOverflow,
    CreditExhausted,
    Price,
    Quota,
    RunCancelled,
)
from tests.providers.helpers import PROVIDERS, anthropic_stream, says
from tests.support.chat_server import Cut, Endless, HttpError, Say, calls

AT_ONCE = {"Retry-After": "0"}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_HOME", str(tmp_path))


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def agent_at(server, provider="openai-chat", **options):
    return Agent(f"{provider}:test", base_url=server.base_url, tools=[add], **options)


def test_a_run_pays_what_the_server_counted_on_one_connection(server):
    server.script(Say(calls=[("add", {"a": 1, "b": 2})], usage=(100, 10)), Say("3", usage=(200, 5)))
    run = agent_at(server, price=Price(1000, 2000), quota=Quota(usd=100)).run("1 + 2?")
    assert (run.text, run.usage.input_tokens, run.usage.output_tokens) == ("3", 300, 15)
    assert run.usage.usd == pytest.approx(0.33)
    assert server.connections == 1


def test_retries_double_no_text(server):
    server.script(HttpError(429, headers=AT_ONCE), Cut("It is"), "It is 3.")
    run = agent_at(server).run("1 + 2?")
    assert [item.text for item in run.items if item.type == "assistant_message"] == ["It is 3."]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (HttpError(401, headers=AT_ONCE), AuthenticationError),
        (HttpError(429, {"error": {"type": "insufficient_quota"}}, AT_ONCE), CreditExhausted),
        (HttpError(400, "prompt is too long"), ContextOverflow),
    ],
)
def test_a_refusal_is_neither_retried_nor_charged(server, reply, kind):
    server.script(reply)
    with pytest.raises(kind) as caught:
        agent_at(server).run("Hi")
    assert (len(server.requests), caught.value.run.usage.input_tokens) == (1, 0)


def test_settings_reach_the_server_and_cannot_lift_the_cap(server):
    agent_at(server, settings={"max_tokens": 300, "temperature": 0.5}).run("Hi")
    with pytest.raises(ConfigError, match="n_predict"):
        agent_at(server, settings={"n_predict": -1}).run("Hi")
    (request,) = server.requests
    assert (request["max_tokens"], request["temperature"]) == (300, 0.5)


def test_malformed_arguments_go_back_as_a_result_with_a_valid_history(server):
    server.script(calls(("add", '{"a": 1, "b": ')), "Sorry.")
    assert agent_at(server).run("1 + 2?").text == "Sorry."
    *_, said, result = server.requests[1]["messages"]
    assert said["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "not valid JSON" in result["content"]


def test_stop_closes_the_stream(server):
    server.script(Endless())
    run = agent_at(server).start("Talk")
    server.wait_for(lambda: server.open_streams)
    run.cancel()
    with pytest.raises(RunCancelled):
        run.wait()
    server.wait_for(lambda: server.closed_at)


def test_a_conversation_goes_from_model_to_model(server):
    thought = [{"type": "thinking", "thinking": "Hm.", "signature": "the-seal"}]
    call = [{"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"a": 1, "b": 2}}]
    server.script(anthropic_stream(thought, call), says("anthropic", "First"))
    history = [*agent_at(server, "anthropic").run("1 + 2?").items]
    assert "the-seal" in str(server.requests[-1])
    for provider in PROVIDERS:
        server.script(says(provider, provider))
        run = agent_at(server, provider).run("Again", history=history)
        history += run.items
        assert run.text == provider
        assert "First" in str(server.requests[-1])
        assert ("the-seal" in str(server.requests[-1])) == (provider == "anthropic")


@pytest.mark.xdist_group("local_model")
def test_the_local_model_uses_a_tool_and_gives_a_typed_answer(embedded):
    run = Agent("local", tools=[add]).run("Use the add tool to add 17 and 25.")
    assert [item.output for item in run.items if item.type == "tool_result"] == [42]
    assert (run.usage.usd, run.usage.estimated) == (0, False)
    assert type(Agent("local", output=int).run("What is 2 + 2?").output) is int


def test_a_price_of_the_users_covers_claudes_cache_writes(server):
    usage = {"input_tokens": 0, "cache_creation_input_tokens": 1000}
    said = [{"type": "text", "text": "Hi"}]
    server.script(anthropic_stream(said, usage=usage))
    for price, usd in ((Price(4, 0), 0.005), (Price(4, 0, cache_write=2), 0.002)):
        agent = Agent("anthropic:claude-x", base_url=server.base_url, price=price)
        assert agent.run("Hi").usage.usd == pytest.approx(usd)
