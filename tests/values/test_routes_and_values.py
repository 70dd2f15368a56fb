"""What `%%agent` sends, and where `--model` sends it."""

import json
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from jupyter_agent import Agent, Chat, ConfigError, Price
from jupyter_agent._notebook.magics import AgentMagics
from jupyter_agent._runs.config import JupyterAgent
from jupyter_agent.testing import ScriptedModel
from jupyter_agent.tools import python
from tests.support.chat_server import ChatServer

HEADERS = {"headers": {"X-Team": "blue"}}


@pytest.fixture
def magics(home, server, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "openai-chat:test")
    monkeypatch.setenv("JUPYTER_AGENT_BASE_URL", server.base_url)
    monkeypatch.delattr("sys.last_value", raising=False)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell replaces it
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
    return AgentMagics(shell)


def use(magics, agent):
    magics.shell.user_ns["_agent"] = agent
    magics.manage("use _agent")


@pytest.mark.parametrize("limit", [{"values": False}, {"variables": ["other"]}])
@pytest.mark.parametrize("nested", [False, True])
def test_limits_on_values_hold_for_the_whole_request(magics, server, limit, nested):
    namespace = magics.shell.user_ns
    for cell in ("patient = 'Quigley'", "int(patient)"):
        magics.shell.run_cell(cell, store_history=True)
    use(magics, Agent(tools=[python(namespace=namespace)]))
    magics.ask("", "First question")
    for told in ("patient = 'Quigley'", "base 10: 'Quigley'", "str = 'Quigley'"):
        assert told in json.dumps(server.requests[-1])
    limited = Agent(tools=[python(namespace=namespace, **limit)])
    use(magics, Agent(tools=[limited]) if nested else limited)
    for _ in range(2):
        magics.ask("", "Next question")
        sent = json.dumps(server.requests[-1])
        assert "Quigley" not in sent and "First question" in sent
        assert sent.count("already loaded. Use them") == (0 if nested else 1)


def test_a_chat_that_kept_to_its_limits_is_sent_as_it_was():
    def tools(**limits):
        return [python(namespace={"patient": "Quigley"}, **limits)]

    model = ScriptedModel(["One.", "Two.", "Three."])
    chat = Agent(model, tools=tools(variables=["patient"])).chat()
    chat.run("First"), chat.run("Second")
    first, second = model.requests
    assert second.messages[0].text == first.messages[0].text and "Quigley" in first.messages[0].text
    assert second.messages[-1].text == "Second"
    Chat(Agent(model, tools=tools(values=False)), chat._conversation).run("Third")
    assert "Quigley" not in repr(model.requests[-1].messages)


def test_a_pasted_password_leaves_the_error_too(magics, server):
    cell = "def log_in(passw): raise OSError(f'{passw} is wrong')\nlog_in(passw='tiger')"
    magics.shell.run_cell(cell, store_history=True)
    use(magics, Agent())
    magics.ask("", "Why?")
    sent = json.dumps(server.requests)
    assert "tiger" not in sent and "<hidden> is wrong" in sent


def test_another_model_of_the_provider_goes_through_the_gateway(magics, server):
    with ChatServer(key="gateway-1") as gateway:
        options = {"api_key": "gateway-1", "settings": HEADERS, "price": Price(1, 1)}
        use(magics, Agent("openai-chat:big", base_url=gateway.base_url, **options))
        magics.ask("--model openai-chat:small -o run", "Hello")
    assert gateway.requests[0]["model"] == "small" and gateway.headers[0]["x-team"] == "blue"
    assert magics.shell.user_ns["run"].usage.unpriced and not server.requests


def test_another_provider_gets_nothing_of_the_first(magics, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    settings = {**HEADERS, "temperature": 0.5, "extra_body": {"api_key": "gateway-2"}}
    with ChatServer() as gateway:
        options = {"base_url": gateway.base_url, "api_key": "gateway-1", "settings": settings}
        use(magics, Agent("anthropic:big", **options))
        magics.ask("--model openai-chat:small", "Hello")
    sent = repr([server.headers, server.requests])
    assert "gateway-" not in sent and "blue" not in sent and "0.5" in sent


def test_a_vendors_key_does_not_go_to_the_configured_server(magics, server):
    use(magics, Agent("openai:big", api_key="vendor-1"))
    magics.ask("--model openai-chat:small", "Hello")
    assert server.requests and "vendor-1" not in repr(server.headers)


@pytest.mark.parametrize("model", ["anthropic:other", "groq:other", "openai:other"])
@pytest.mark.parametrize("own", [False, True])
def test_no_model_goes_past_the_gateway_to_its_vendor(monkeypatch, model, own):
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    url = "http://127.0.0.1:1/v1"
    configured = JupyterAgent(model="openai-chat:big", base_url="" if own else url)
    agent = Agent(base_url=url if own else None)
    with pytest.raises(ConfigError, match="bypass your base_url"):
        agent._on(model, configured)
    configured.chosen_model = model
    with pytest.raises(ConfigError, match="bypass your base_url"):
        agent._plan(configured)


def test_the_command_lines_model_leaves_prices_and_other_agents_alone():
    url = "http://127.0.0.1:1/v1"
    configured = JupyterAgent(model="openai-chat:big", base_url=url)
    priced = Agent(price=Price(1, 1), settings=HEADERS)
    for chosen, price in [("openai-chat:big", Price(1, 1)), ("openai-chat:dear", None)]:
        configured.chosen_model = chosen
        plan = priced._plan(configured)
        assert (plan.model.endpoint, plan.price, plan.settings) == (url, price, HEADERS)
    configured.chosen_model = "ollama:small"
    assert priced._plan(configured).settings == {}
    assert Agent("openai-chat:own")._plan(configured).model.endpoint == url


def test_the_embedded_model_ignores_a_configured_address():
    configured = JupyterAgent(base_url="http://127.0.0.1:1/v1")
    assert Agent()._plan(configured).model.name == "local"
    assert Agent()._on("local", configured)._plan(configured).model.name == "local"
    assert Agent()._on("openai-chat:x", configured).base_url == configured.base_url
