"""Bedrock, Vertex and Azure, with their own credential libraries and our servers on loopback."""

import asyncio
import hashlib
import hmac
import json
import os
import threading
from urllib.parse import parse_qs

import cloudpickle
import pytest

from jupyter_agent import Agent, AuthenticationError, ConfigError, Price
from jupyter_agent._core.usage import Usage
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.clouds import sign_in
from jupyter_agent._providers.prices import find_price
from jupyter_agent._values.secrets import scrub
from tests.providers.helpers import ask, says
from tests.support.chat_server import HttpError
from tests.support.runs import ended
from tests.support.token_server import TokenServer

CLAUDE = "global.anthropic.claude-sonnet-5-5"
SECRET, SESSION = "made-up-secret-4711", "made-up-session-0815"


@pytest.fixture(autouse=True)
def signed_out(monkeypatch, home):
    """No library finds the developer's credentials, or looks for a cloud's metadata server."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "CLOUD", "ANTHROPIC_", "GCE_", "MSI_")):
            monkeypatch.delenv(name)
    nowhere = str(home / "nothing")
    files = ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG")
    set_all(monkeypatch, **dict.fromkeys([*files, "GOOGLE_APPLICATION_CREDENTIALS"], nowhere))
    set_all(monkeypatch, AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
    monkeypatch.setattr(sign_in, "_sessions", {})


@pytest.fixture
def tokens():
    with TokenServer() as running:
        yield running


def set_all(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def signature(path, headers, body, scope):
    """Signature Version 4, worked out from what the server got."""
    names = headers["authorization"].split("SignedHeaders=")[1].split(",")[0]
    lines = "".join(f"{name}:{headers[name]}\n" for name in names.split(";"))
    request = "\n".join(["POST", path, "", lines, names, hashlib.sha256(body).hexdigest()])
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in [
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


@pytest.mark.parametrize(
    ("name", "protocol", "path"),
    [
        (CLAUDE, "anthropic", "/anthropic/v1/messages"),
        ("us.openai.gpt-6.2-sol", "openai", "/openai/v1/responses"),
        ("openai.gpt-oss-120b-1:0", "openai-chat", "/openai/v1/chat/completions"),
    ],
)
def test_bedrock_signs_with_a_profile(server, monkeypatch, tmp_path, name, protocol, path):
    (tmp_path / "config").write_text(
        "[profile work]\nregion = eu-west-1\naws_access_key_id = MADEUPKEY1\n"
        f"aws_secret_access_key = {SECRET}\naws_session_token = {SESSION}\n"
    )
    set_all(monkeypatch, AWS_CONFIG_FILE=str(tmp_path / "config"), AWS_PROFILE="work")
    server.script(says(protocol))
    model = resolve_model(f"bedrock:{name}", base_url=server.origin)
    assert ask(cloudpickle.loads(cloudpickle.dumps(model))).text == "Hi"  # as on a Dask worker
    (headers,), (sent,) = server.headers, server.requests
    assert (server.paths, sent["model"], headers["x-amz-security-token"]) == ([path], name, SESSION)
    scope = f"{headers['x-amz-date'][:8]}/eu-west-1/bedrock/aws4_request"
    body = json.dumps(sent, separators=(",", ":")).encode()
    assert f"Credential=MADEUPKEY1/{scope}" in headers["authorization"]
    assert headers["authorization"].endswith(signature(path, headers, body, scope))
    assert "made-up" not in scrub(f"{SECRET} {SESSION}")
    mantle = model.target.credentials.headers("https://bedrock-mantle.us-east-2.api.aws/", b"")
    assert "/us-east-2/bedrock-mantle/" in asyncio.run(mantle)["authorization"]  # nothing is sent


def test_bedrock_takes_a_key_with_no_library_and_says_what_is_missing(server, monkeypatch):
    agent = Agent(f"bedrock:{CLAUDE}", base_url=server.origin, price=Price(2, 10))
    with pytest.raises(AuthenticationError, match="aws sso login") as caught:
        agent.run("Hi")
    assert caught.value.run.usage.usd == 0
    monkeypatch.setattr(sign_in, "find_spec", lambda _: None)
    with pytest.raises(ConfigError, match="`bedrock` extra"):
        agent.run("Hi")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "made-up-key")
    server.script(says("anthropic"))
    agent.run("Hi")
    assert [each["authorization"] for each in server.headers] == ["Bearer made-up-key"]


@pytest.mark.parametrize(
    ("name", "protocol", "path", "model"),
    [
        ("claude-opus-4-5@20251101", "anthropic", "anthropic/models/{}:streamRawPredict", None),
        ("gemini-4-neon", "openai-chat", "openapi/chat/completions", "google/gemini-4-neon"),
        ("gpt-6-astra", "openai", "openai/v1/responses", "gpt-6-astra"),
    ],
)
def test_vertex_fetches_a_token_when_it_has_none_that_is_good(
    server, tokens, monkeypatch, tmp_path, name, protocol, path, model
):
    (subject := tmp_path / "subject").write_text("made-up")
    # For an audience that names no real pool, the library looks nothing else up.
    found = {"type": "external_account", "audience": "test", "subject_token_type": "jwt"}
    found |= {"token_url": tokens.url, "credential_source": {"file": str(subject)}}
    (file := tmp_path / "google.json").write_text(json.dumps(found))
    set_all(monkeypatch, GOOGLE_APPLICATION_CREDENTIALS=str(file), GOOGLE_CLOUD_PROJECT="mine")
    server.script(says(protocol))
    for tokens.seconds in (1, 3600, 3600):
        ask(resolve_model(f"vertex:{name}", base_url=server.origin))
    first, second = (f"Bearer {each}" for each in tokens.given)
    assert [each["authorization"] for each in server.headers] == [first, second, second]
    assert parse_qs(tokens.asked[0])["scope"] == ["https://www.googleapis.com/auth/cloud-platform"]
    kind = "endpoints" if "gemini" in name else "publishers"
    assert server.paths[0] == f"/v1/projects/mine/locations/global/{kind}/{path.format(name)}"
    sent = server.requests[0]
    assert (sent.get("model"), "anthropic_version" in sent) == (model, model is None)
    assert tokens.given[1] not in scrub(second)


@pytest.mark.parametrize(
    ("name", "protocol", "path", "audience"),
    [
        ("mine", "openai", "/openai/v1/responses", "cognitiveservices.azure.com"),
        ("claude-opus-5-6", "anthropic", "/anthropic/v1/messages", "ai.azure.com"),
    ],
)
def test_azure_signs_in_with_entra(server, tokens, monkeypatch, name, protocol, path, audience):
    # As on App Service, whose token endpoint is named by these variables.
    set_all(monkeypatch, IDENTITY_ENDPOINT=tokens.url, IDENTITY_HEADER="made-up")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
    model = resolve_model(f"azure:{name}", base_url=server.origin)
    server.script(says(protocol), HttpError(401, f"Bad: {tokens.next}"), says(protocol))
    ask(model)
    with pytest.raises(AuthenticationError, match="az login") as caught:
        ask(model)
    assert len(tokens.given) == 1 and tokens.given[0] not in str(caught.value)
    ask(model)  # with the sign-in read afresh
    assert server.headers[2]["authorization"] == f"Bearer {tokens.given[1]}"
    assert server.paths[0] == path and audience in tokens.asked[0]


def test_azure_sends_keys_and_tokens_in_their_own_headers(server, monkeypatch):
    monkeypatch.delenv("AZURE_TOKEN_CREDENTIALS")
    assert resolve_model("azure:mine", base_url=server.origin).target.credentials is None
    for name, protocol, key, header in (
        ("claude-opus-5-6", "anthropic", "made-up-key", "x-api-key"),
        ("mine", "openai", "eyJmade.up.token", "authorization"),
    ):
        server.script(says(protocol))
        ask(resolve_model(f"azure:{name}", base_url=server.origin, api_key=key))
        assert [name for name, value in server.headers[-1].items() if key in value] == [header]


@pytest.mark.parametrize(
    ("spec", "place", "host", "usd"),
    [
        (f"bedrock:{CLAUDE}", "us-east-1", "bedrock-runtime.us-east-1.amazonaws.com", 10),
        ("bedrock:eu.anthropic.claude-sonnet-5-5", "eu-west-1", "bedrock-runtime.eu-west-1.", 11),
        ("bedrock:global.openai.gpt-6.2-sol", "us-east-1", "bedrock-runtime.us-east-1.", 10),
        ("vertex:claude-sonnet-5-5", "global", "aiplatform.googleapis.com", 10),
        ("vertex:claude-sonnet-5-5", "eu", "aiplatform.eu.rep.googleapis.com", 11),
        ("vertex:gemini-4-neon", "us-east5", "us-east5-aiplatform.googleapis.com", 16.5),
    ],
)
def test_the_address_and_the_price_follow_the_region(monkeypatch, spec, place, host, usd):
    """Preparing opens no connection."""
    set_all(monkeypatch, AWS_REGION=place, GOOGLE_CLOUD_LOCATION=place, GOOGLE_CLOUD_PROJECT="p")
    model = resolve_model(spec)
    endpoint = model.endpoint
    asyncio.run(model.prepare(None))
    assert model._url.startswith(f"https://{host}") and model.context_window >= 1_000_000
    assert model.price(1000).output == pytest.approx(usd)
    assert model.endpoint == endpoint  # which stored replies are found by


def test_other_addresses_are_priced_and_a_region_cannot_name_a_host(monkeypatch):
    for address, name, usd in (
        ("bedrock-mantle.us-east-1.api.aws/anthropic", "anthropic.claude-sonnet-5-5", 11),
        ("mine.services.ai.azure.com/anthropic", "claude-sonnet-5-5", 12),
    ):
        price = asyncio.run(find_price(f"https://{address}", name))
        assert price(1000).output == pytest.approx(usd)
    monkeypatch.setenv("AWS_REGION", "example.test/")
    for spec, variable in ((f"bedrock:{CLAUDE}", "AWS_REGION"), ("vertex:x", "_CLOUD_PROJECT")):
        with pytest.raises(ConfigError, match=variable):
            asyncio.run(resolve_model(spec, api_key="made-up-key").prepare(None))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_key_function_is_called_for_each_request_and_can_be_stopped(server, is_async):
    threads, hangs, over = [], threading.Event(), threading.Event()

    def key():
        threads.append(threading.current_thread().name)
        if len(threads) == 3:
            hangs.set()
            over.wait()
        return f"made-up-token-{len(threads)}\n"

    async def async_key():
        return key()

    given = async_key if is_async else key
    agent = Agent("openai-chat:x", base_url=server.base_url, api_key=given, price=Price(1, 1))
    server.script("It is made-up-token-1.")
    assert "made-up" not in agent.run("Hi").text + agent.run("Hi").text
    assert [each["authorization"][-2:] for each in server.headers] == ["-1", "-2"]
    run = agent.start("Hi")
    assert hangs.wait(60)
    run.cancel()
    assert (ended(run).state, run.usage) == ("cancelled", Usage())
    over.set()
    assert "jupyter-agent-runtime" not in threads


@pytest.mark.parametrize(
    ("key", "error", "words"),
    [(lambda: 1 / 0, AuthenticationError, "ZeroDivision"), (dict, ConfigError, "returned dict")],
)
def test_a_key_function_that_fails_costs_nothing(server, key, error, words):
    agent = Agent("openai-chat:x", base_url=server.base_url, api_key=key, price=Price(1, 1))
    with pytest.raises(error, match=words) as caught:
        agent.run("Hi")
    assert (caught.value.run.usage.usd, server.requests) == (0, [])


@pytest.mark.parametrize(
    ("provider", "speaks", "pasted", "path"),
    [
        (
            "azure",
            "openai",
            "/openai/deployments/m/chat/completions?api-version=2025-01-01",
            "/openai/v1/responses",
        ),
        (
            "azure",
            "openai",
            "/openai/responses?api-version=2025-04-01-preview",
            "/openai/v1/responses",
        ),
        ("azure", "anthropic", "/anthropic/v1/messages", "/anthropic/v1/messages"),
        ("openai-chat", "openai-chat", "/v1/chat/completions/", "/v1/chat/completions"),
        ("anthropic", "anthropic", "/v1/messages", "/v1/messages"),
        ("ollama", "ollama", "/api/chat", "/api/chat"),
    ],
)
def test_a_requests_whole_address_serves_as_base_url(server, provider, speaks, pasted, path):
    server.script(says(speaks))
    ask(resolve_model(f"{provider}:m", base_url=server.origin + pasted, api_key="k"))
    assert server.paths == [path]
