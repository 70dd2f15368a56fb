import asyncio
import subprocess
import sys

import pytest

from jupyter_agent._core.errors import AuthenticationError, ConfigError
from jupyter_agent._core.usage import FREE, Price
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.presets import PRESETS
from tests.providers.helpers import ask, model_at, says


@pytest.mark.parametrize(
    ("spec", "options", "fix"),
    [
        ("", {}, '"PROVIDER:NAME"'),
        ("gpt-5", {}, '"PROVIDER:NAME"'),
        ("antropic:claude", {}, '"anthropic:claude"'),
        ("OpenAI:gpt", {}, '"openai:gpt"'),
        ("openai", {}, '"openai:NAME"'),
        ("ollama: ", {}, '"ollama:NAME"'),
        ("azure:gpt", {}, "AZURE_OPENAI_ENDPOINT"),
        ("openai-chat:x", {"base_url": "localhost:8000"}, "http://localhost:8000/v1"),
        ("openai-chat:x", {"base_url": "http://host:port"}, "base_url"),
        ("openai:x", {"api_key": "sk-\nsecret"}, "Copy it again"),
        ("local", {"base_url": "http://localhost:8000"}, "openai-chat:NAME"),
        ("local:qwen3", {}, "local:PATH.gguf"),
        ("local:missing.gguf", {}, "There is no file"),
        ("local:/no/such/model.gguf", {}, "There is no file"),
    ],
)
def test_a_bad_model_string_gets_one_line_with_the_fix(spec, options, fix):
    with pytest.raises(ConfigError) as caught:
        resolve_model(spec, **options)
    assert fix in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("provider", "path"),
    [
        ("openai", "/v1/responses"),
        ("azure", "/openai/v1/responses"),
        ("anthropic", "/v1/messages"),
        ("ollama", "/api/chat"),
        *((name, "/v1/chat/completions") for name, p in PRESETS.items() if p.protocol == "chat"),
    ],
)
def test_each_preset_sends_its_own_key_to_its_path(server, monkeypatch, provider, path):
    for variable in (name for preset in PRESETS.values() for name in preset.key_variables[:1]):
        monkeypatch.setenv(variable, f" {variable}-value\n")
    server.script(says(provider))
    assert ask(model_at(server, provider, "org/name:7b")).text == "Hi"
    assert (server.paths, server.requests[0]["model"]) == ([path], "org/name:7b")
    key = f"{PRESETS[provider].key_variables[0]}-value"
    expected = {"api-key": key} if provider == "azure" else {"authorization": f"Bearer {key}"}
    assert {n: v for n, v in server.headers[0].items() if "-value" in v} == expected


def test_azure_takes_its_address_and_a_token_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.origin + "/")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "token")
    server.script(says("azure"))
    ask(resolve_model("azure:mine"))
    assert server.headers[0]["authorization"] == "Bearer token"


@pytest.mark.parametrize(
    ("host", "endpoint"),
    [
        ("box", "http://box:11434"),
        ("box:99", "http://box:99"),
        (":99", "http://127.0.0.1:99"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollama_host_needs_no_scheme_or_port(monkeypatch, host, endpoint):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert resolve_model("ollama:x").endpoint == endpoint


def test_a_compatible_server_gets_a_key_only_if_it_is_meant_for_it(monkeypatch):
    def secrets(base_url):
        return resolve_model("openai-chat:x", base_url=base_url).target.secrets

    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.setenv("GROQ_API_KEY", "groq")
    assert secrets(None) == ("openai",)
    assert secrets("https://api.groq.com/openai/v1") == ("groq",)
    assert secrets("https://models.example/v1") == ()
    monkeypatch.setenv("OPENAI_BASE_URL", "https://models.example/v1")
    assert secrets(None) == secrets("https://models.example/v1") == ("openai",)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.groq.com/openai/v1")
    assert secrets(None) == ("groq",)
    monkeypatch.delenv("GROQ_API_KEY")
    assert secrets(None) == ("openai",)
    assert secrets("https://api.mistral.ai/v1") == ()


def prepared(spec, **options):
    """Preparing opens no connection."""
    model = resolve_model(spec, **{"api_key": "key"} | options)
    asyncio.run(model.prepare(lambda *_: None))
    return model


def test_a_vendor_without_a_key_fails_before_any_request():
    with pytest.raises(AuthenticationError, match="Set ANTHROPIC_API_KEY, run %agent setup or"):
        prepared("anthropic:x", api_key=None)


@pytest.mark.parametrize("tokens", [1000, 200_000, 200_001])
def test_prices_agree_with_the_table_in_each_tier(tokens):
    from genai_prices import Usage, calc_price

    from jupyter_agent._core.model import ModelReply
    from jupyter_agent._core.usage import cost

    price = prepared("anthropic:claude-sonnet-4-5").price(tokens, reply=ModelReply())
    usage = Usage(input_tokens=tokens, output_tokens=50, cache_read_tokens=9, cache_write_tokens=7)
    table = calc_price(usage, "claude-sonnet-4-5", provider_id="anthropic").total_price
    assert cost(price, tokens, 50, 9, 7) == pytest.approx(float(table))


@pytest.mark.parametrize(
    "spec",
    [
        "openai:gpt-4o-mini",
        "openai-chat:gpt-4o-mini",
        "openrouter:openai/gpt-4o-mini",
        "gemini:gemini-2.5-flash",
        "deepseek:deepseek-chat",
        "groq:llama-3.3-70b-versatile",
        "mistral:mistral-small-latest",
    ],
)
def test_each_vendor_is_found_in_the_price_table(spec):
    assert prepared(spec).price(100).output > 0


@pytest.mark.parametrize(
    ("spec", "options", "price"),
    [
        ("openai:gpt-4o-mini", {"base_url": "https://models.example/v1"}, None),
        ("openai:gpt-4o-mini", {"base_url": "https://api.openai.com.example/v1"}, None),
        ("openai-chat:gpt-4o-mini", {"base_url": "http://localhost:1/v1"}, None),
        ("openai:gpt-4o-mini", {"price": Price(1, 2)}, Price(1, 2)),
        ("ollama:qwen3", {}, FREE),
        ("ollama:gpt-oss:120b-cloud", {}, None),
        ("ollama:qwen3", {"base_url": "https://ollama.com"}, None),
    ],
)
def test_a_price_is_never_assumed(spec, options, price):
    assert prepared(spec, **options).price == price


def test_a_dearer_tier_needs_its_own_price(server):
    model = model_at(server)
    model.price = prepared("openai:gpt-4o-mini").price
    with pytest.raises(ConfigError, match="price="):
        ask(model, settings={"service_tier": "priority"})
    ask(model_at(server, price=Price(1, 2)), settings={"service_tier": "priority"})
    assert len(server.requests) == 1


def test_resolving_loads_nothing_heavy_and_starts_no_thread():
    code = """
import sys, threading
from jupyter_agent._providers import resolve_model
for spec in ("local", "openai:x", "anthropic:x", "ollama:x"):
    resolve_model(spec)
heavy = {"httpx2", "genai_prices", "xllamacpp", "huggingface_hub", "gguf", "numpy"}
print(heavy & set(sys.modules), threading.active_count())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set() 1"
