"""Vendors' prices: models that the table lacks, and what costs more than the list price."""

import asyncio

import pytest

from jupyter_agent import Agent, Budget, ConfigError, NetworkError, Price, Quota
from jupyter_agent._core.usage import Ceiling
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.presets import PRESETS
from jupyter_agent._providers.prices import find_price
from tests.providers.helpers import anthropic_stream, chat_stream, model_at, responses_stream, says
from tests.support.chat_server import HttpError, Say, delta

OWN_TESTS = ("ollama", "bedrock", "vertex")
ADDRESSES = {name: preset.url for name, preset in PRESETS.items() if name not in OWN_TESTS}
ADDRESSES["azure"] = "https://mine.openai.azure.com/openai/v1"
CLAUDE, GPT, ROUTED = (
    "anthropic:claude-sonnet-4-5",
    "openai:gpt-6.2-sol",
    "openrouter:openai/gpt-4o",
)
HI = {"type": "response.output_text.delta", "delta": "Hi"}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_HOME", str(tmp_path))


def price_of(spec, address=None):
    """Looking a price up opens no connection."""
    provider, _, name = spec.partition(":")
    return asyncio.run(find_price(address or ADDRESSES[provider], name))


def agent_at(server, spec, **settings):
    """It talks to the test's server, at the vendor's prices."""
    model = model_at(server, *spec.split(":", 1))
    model.price = price_of(spec)
    return Agent(model, settings=settings)


@pytest.mark.parametrize("provider", ADDRESSES)
def test_a_new_model_answers_in_full_under_the_default_cap(server, provider):
    server.script(says(provider))
    run = agent_at(server, f"{provider}:newest").run("A long question. " * 600)
    (sent,) = server.requests
    assert max(n for name, n in sent.items() if name.startswith("max_")) >= 4096
    assert run.usage.usd == run.usage.usd_up_to > 0
    assert not run.usage.unpriced and not run.usage.estimated
    assert "highest" in run._record.notes[0]


@pytest.mark.parametrize(
    ("new", "dear"),
    [
        ("openai:gpt-9", "openai:gpt-6-cyber"),
        ("openai:gpt-9-pro", "openai:o1-pro"),
        ("openai:gpt-4.5-preview-2", "openai:gpt-4.5-preview"),
        ("openai:gpt-5-nano-2", "openai:gpt-6-astra"),
        ("anthropic:claude-haiku-4-5-max", "anthropic:claude-opus-4-1"),
        ("anthropic:claude-sonnet-4-50", "anthropic:claude-opus-4-1"),
        ("gemini:gemini-4-neon-2", "gemini:gemini-4-argon"),
        ("deepseek:deepseek-v4-flash-max", "deepseek:deepseek-v4-pro"),
        ("azure:o4-mini-high-2", "azure:gpt-6-astra"),
        ("openrouter:openai/gpt-4o-mini:nitro", "openrouter:anthropic/claude-opus-4"),
        ("openrouter:openai/gpt-9-pro", "openrouter:openai/o1-pro"),
    ],
)
@pytest.mark.parametrize("tokens", [1000, 300_000])
def test_a_new_model_counts_as_dear_even_if_its_name_is_like_a_cheap_one(new, dear, tokens):
    ceiling, known = price_of(new)(tokens), price_of(dear)(tokens)
    assert isinstance(ceiling, Ceiling)
    assert ceiling.input >= known.input and ceiling.output >= known.output


@pytest.mark.parametrize(
    ("stamped", "plain"),
    [
        ("anthropic:claude-haiku-4-5-20251001", "anthropic:claude-haiku-4-5"),
        ("anthropic:claude-sonnet-4-20250514", "anthropic:claude-sonnet-4-0"),
        ("openai:gpt-5-nano-2025-08-07", "openai:gpt-5-nano"),
        ("openai:gpt-5.2-20251211", "openai:gpt-5.2"),
        ("gemini:gemini-4-neon-001", "gemini:gemini-4-neon"),
        ("gemini:models/gemini-2.5-flash", "gemini:gemini-2.5-flash"),
    ],
)
def test_a_dated_name_keeps_its_price(stamped, plain):
    assert price_of(stamped)(1000) == price_of(plain)(1000)
    assert not isinstance(price_of(plain)(1000), Ceiling)


def test_a_server_that_a_customer_deployed_has_no_price():
    assert price_of("openai-chat:mine", "https://me--app.modal.run/v1") is None


def test_a_new_model_settles_on_the_reported_cost(server):
    usage = {"prompt_tokens": 5, "completion_tokens": 2, "cost": 0.002}
    server.script(chat_stream(delta(content="Hi"), {"usage": usage}))
    usage = agent_at(server, "openrouter:new/model").run("Hi").usage
    assert (usage.usd, usage.usd_up_to) == (0.002, 0)


def test_a_batch_and_a_budget_take_a_new_model_as_priced(server):
    server.script(Say("Yes", usage=(100, 10)))
    budget = Budget("team", 5)
    job = agent_at(server, "groq:newest").batch([1, 2, 3], "Row {value}")
    run = job.run(quota=Quota(budget=budget))
    assert budget.spent == pytest.approx(run.usage.usd_up_to) and budget.spent > 0
    assert any("highest" in note for note in run._record.notes)


@pytest.mark.parametrize(
    ("address", "factor"),
    [("https://eu.api.openai.com/v1", 1.1), (ADDRESSES["azure"], 1.2)],
)
def test_a_region_or_zone_counts_at_its_surcharge(address, factor):
    price = price_of(GPT, address)(1000)
    assert isinstance(price, Ceiling)
    assert price.output == pytest.approx(factor * price_of(GPT)(1000).output)


@pytest.mark.parametrize(
    ("settings", "said", "usd"),
    [
        ({}, {}, 3.75),
        ({}, {"inference_geo": "global"}, 3.75),
        ({}, {"inference_geo": "us"}, 3.75 * 1.1),
        ({"inference_geo": "us"}, {}, 3.75 * 1.1),
        ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, {}, 6),
    ],
)
def test_claude_is_charged_for_its_region_and_cache_lifetime(server, settings, said, usd):
    usage = {"input_tokens": 0, "cache_creation_input_tokens": 100_000} | said
    server.script(anthropic_stream([{"type": "text", "text": "Hi"}], usage=usage))
    run = agent_at(server, CLAUDE, **settings).run("Hi")
    assert run.usage.usd == pytest.approx(usd / 10, rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "tier", "usd"),
    [
        ({}, "default", 2.5),
        ({"service_tier": "auto"}, "default", 2.5),
        ({"service_tier": "auto"}, "priority", 5),
        ({"prompt_cache_options": {"ttl": "12h"}}, "default", 4),
    ],
)
def test_gpt_is_charged_for_its_tier_and_cache_lifetime(server, settings, tier, usd):
    written = {"input_tokens_details": {"cache_write_tokens": 100_000}}
    usage = {"input_tokens": 100_000, "output_tokens": 1} | written
    server.script(responses_stream(HI, usage=usage, service_tier=tier))
    run = agent_at(server, GPT, **settings).run("Hi")
    assert run.usage.usd == pytest.approx(usd / 10, rel=1e-3)
    assert server.requests[0]["service_tier"] == settings.get("service_tier", "default")


@pytest.mark.parametrize(
    ("spec", "plain", "dearer", "least"),
    [
        (CLAUDE, {"inference_geo": "global"}, {}, 1.099),
        (GPT, {}, {"service_tier": "auto"}, 1.99),
        (GPT, {}, {"service_tier": None}, 1.99),
        (GPT, {}, {"text": {"format": {"schema": "x" * 20_000}}}, 2),
        (ROUTED, {}, {"provider": {"sort": "throughput"}}, 5),
    ],
)
def test_what_may_cost_more_is_reserved_so(server, spec, plain, dearer, least):
    def reserved(settings):
        server.script(HttpError(500, headers={"x-should-retry": "false"}))
        with pytest.raises(NetworkError) as caught:
            agent_at(server, spec, **settings, max_tokens=4096).run("Hi")
        return caught.value.run.usage.usd

    assert reserved(dearer) >= least * reserved(plain) > 0


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        (GPT, {"service_tier": "ultrafast"}),
        (GPT, {"extra_body": {"service_tier": "priority"}}),
        (GPT, {"reasoning": {"mode": "pro"}}),
        (GPT, {"prompt": {"id": "stored"}}),
        (GPT, {"prompt_cache_options": {"ttl": "7d"}}),
        ("openai:newest", {"service_tier": "priority"}),
        ("openai-chat:gpt-4o", {"prediction": {"content": "x"}}),
        ("openai-chat:gpt-4o", {"web_search_options": {}}),
        ("openai-chat:gpt-4o", {"modalities": ["text", "audio"]}),
        ("openai-chat:gpt-4o-search-preview", {}),
        (CLAUDE, {"speed": "fast"}),
        (CLAUDE, {"headers": {"Anthropic-Beta": "a,fast-mode-2026-02-01"}}),
        (CLAUDE, {"mcp_servers": [{"name": "x"}]}),
        (CLAUDE, {"context_management": {"edits": [{"type": "compact_20260112"}]}}),
        ("gemini:gemini-2.5-flash", {"extra_body": {"google": {"cached_content": "x"}}}),
        ("gemini:gemini-2.5-flash", {"headers": {"X-Service-Tier": "priority"}}),
        ("groq:groq/compound", {}),
        (ROUTED, {"plugins": [{"id": "web"}]}),
        (f"{ROUTED}:online", {}),
    ],
)
def test_what_cannot_be_priced_is_refused_unless_a_price_is_given(server, spec, settings):
    server.script(says(spec.partition(":")[0]))
    with pytest.raises(ConfigError, match="price=") as caught:
        agent_at(server, spec, **settings).run("Hi")
    assert (server.requests, caught.value.run.usage.usd) == ([], 0)
    assert Agent(spec, base_url=server.base_url, settings=settings, price=Price(9, 9)).run("Hi")


def test_settings_that_cost_nothing_pass(server):
    settings = {
        "plugins": [{"id": "response-healing"}, {"id": "web", "enabled": False}],
        "provider": {"data_collection": "deny"},
        "response_format": {"json_schema": {"audio": {}}},
        "service_tier": "flex",
    }
    assert agent_at(server, ROUTED, **settings).run("Hi").usage.usd_up_to == 0


def test_a_dear_model_needs_room_to_reason_unless_its_price_is_only_a_guess():
    """Preparing opens no connection."""
    for name, reasons in (("gpt-5.2-pro", True), ("my-deployment", False)):
        model = resolve_model(f"azure:{name}", base_url="https://x.openai.azure.com", api_key="k")
        asyncio.run(model.prepare(None))
        assert (model.price(1).output > 100, model.reasons) == (True, reasons)
