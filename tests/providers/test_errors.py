import gzip
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from jupyter_agent._core.errors import (
    AuthenticationError,
    ContextOverflow,
    CreditExhausted,
    ModelError,
    NetworkError,
    RateLimited,
)
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.protocols import framing
from tests.providers.helpers import PROVIDERS, ask, model_at, reserved_port, says
from tests.support.chat_server import ChatServer, Cut, HttpError, Raw, delta, sse

KEY = "sk-a-secret-0123456789"


def failure(server, reply, provider="openai-chat", api_key=None, **fields):
    server.script(reply)
    with pytest.raises(ModelError) as caught:
        ask(model_at(server, provider, api_key=api_key), **fields)
    assert "\n" not in str(caught.value)
    return caught.value


def error(message="No", **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("status", "body", "kind", "retryable", "refused"),
    [
        (400, "Unknown parameter", ModelError, False, True),
        (422, {"detail": [{"msg": "Extra inputs"}]}, ModelError, False, True),
        (404, "No such model", ModelError, False, True),
        (301, b"", ModelError, False, True),
        (401, "Wrong key", AuthenticationError, False, True),
        (403, "Not for you", AuthenticationError, False, True),
        (400, [error("API key not valid. Pass a valid one.")], AuthenticationError, False, True),
        (402, "Insufficient Balance", CreditExhausted, False, True),
        (429, error(type="insufficient_quota"), CreditExhausted, False, True),
        (429, error(code="project_spend_limit_exceeded"), CreditExhausted, False, True),
        (429, error(code="organization_usage_limit_exceeded"), CreditExhausted, False, True),
        (
            429,
            error(details={"error_code": "enforced_spend_limit_reached"}),
            CreditExhausted,
            False,
            True,
        ),
        (400, "Your credit balance is too low", CreditExhausted, False, True),
        (400, "You have reached your specified API usage limits", CreditExhausted, False, True),
        (400, "You reached your specified workspace API usage limit", CreditExhausted, False, True),
        (403, "Key limit exceeded (monthly limit)", CreditExhausted, False, True),
        (429, "API key limit exceeded (60 a minute)", RateLimited, True, True),
        pytest.param(400, b"[" * 5000, ModelError, False, True, id="nested"),
        (429, "Slow down", RateLimited, True, True),
        (429, "Too many tokens a minute: reduce the length", RateLimited, True, True),
        (429, [error("You exceeded your current quota", code=429)], RateLimited, True, True),
        (408, "Timeout", NetworkError, True, False),
        (409, "Conflict", NetworkError, True, True),
        (500, {"error": "Crashed"}, NetworkError, True, False),
        (502, b"<html><title>Bad Gateway</title>\n<body>", NetworkError, True, False),
        (503, b"\xff\xfe", NetworkError, True, True),
        (529, error(type="overloaded_error"), NetworkError, True, True),
        (500, "tools param requires --jinja flag", ModelError, False, False),
    ],
)
def test_a_status_and_its_body_decide_the_error(server, status, body, kind, retryable, refused):
    raised = failure(server, HttpError(status, body))
    assert (type(raised), raised.retryable, raised.refused) == (kind, retryable, refused)


@pytest.mark.parametrize(
    "body",
    [
        error(code="context_length_exceeded"),
        error("prompt is too long: 250000 tokens > 200000 maximum"),
        error("input length and `max_tokens` exceed context limit"),
        {"object": "error", "message": "This model's maximum context length is 4096 tokens"},
        error(type="exceed_context_size_error", n_ctx=8192),
        error("The input token count exceeds the maximum number of tokens allowed"),
        error("Please reduce the length of the messages"),
        {"error": "The number of tokens to keep is greater than the context length"},
        {"error": "prompt too long; exceeded max context length by 5 tokens"},
        {"error": "the prompt is longer than the context length currently available"},
        {"error": "the input length exceeds the context length"},
        error("Provider returned error", metadata={"raw": "prompt is too long"}),
    ],
)
def test_overflow_is_recognised_as_a_status_and_inside_a_stream(server, body):
    for reply in (HttpError(400, body), Raw(sse(body))):
        raised = failure(server, reply)
        assert type(raised) is ContextOverflow
        assert "new chat" in str(raised)


@pytest.mark.parametrize(
    ("provider", "body", "kind"),
    [
        ("anthropic", sse({"type": "error", **error(type="overloaded_error")}), NetworkError),
        ("anthropic", sse({"type": "error", **error(type="rate_limit_error")}), RateLimited),
        ("anthropic", sse(error(type="invalid_request_error")), ModelError),
        ("openai", sse({"type": "error", "code": "rate_limit_exceeded"}), RateLimited),
        ("openai", sse({"type": "response.failed", "response": error()}), NetworkError),
        ("openai-chat", sse(error(code=429)), RateLimited),
        ("openai-chat", sse(delta("error"), "[DONE]"), NetworkError),
        ("openai-chat", sse(delta("insufficient_system_resource"), "[DONE]"), NetworkError),
        ("openai-chat", b'{"error": {"code": 402, "message": "Pay"}}', CreditExhausted),
        ("ollama", b'{"error": "the runner has stopped"}\n', NetworkError),
    ],
)
def test_an_error_inside_a_200(server, provider, body, kind):
    raised = failure(server, Raw(body), provider)
    assert (type(raised), raised.refused) == (kind, False)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "1.5"}, 1.5),
        ({"Retry-After-Ms": "250", "Retry-After": "1"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "nan"}, None),
        ({"Retry-After": "-3"}, None),
        ({}, None),
    ],
)
def test_retry_after(server, headers, seconds):
    assert failure(server, HttpError(429, headers=headers)).retry_after == seconds


def test_retry_after_as_a_date_or_in_the_body(server):
    date = format_datetime(datetime.now(UTC) + timedelta(days=2), usegmt=True)
    wait = failure(server, HttpError(503, headers={"Retry-After": date})).retry_after
    assert round(wait / 86_400) == 2
    assert failure(server, HttpError(429, error(details=[{"retryDelay": "7s"}]))).retry_after == 7


def test_the_server_may_overrule_retrying_but_not_for_credit(server):
    yes, no = {"x-should-retry": "true"}, {"x-should-retry": "false"}
    assert failure(server, HttpError(400, headers=yes)).retryable
    assert not failure(server, HttpError(500, headers=no)).retryable
    assert not failure(server, HttpError(402, headers=yes)).retryable


@pytest.mark.parametrize("clean", [False, True])
def test_a_cut_stream_is_an_error_and_is_paid_for(server, clean):
    raised = failure(server, Cut(clean=clean))
    assert (type(raised), raised.retryable, raised.refused) == (NetworkError, True, False)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_beginning_of_a_stream_passes_for_a_reply(server, provider):
    body = says(provider).body
    marker = b'"stop"' if provider == "openai-chat" else body.rstrip()[-2:]
    for length in range(0, body.rindex(marker), 23):
        assert "broke off" in str(failure(server, Raw(body[:length]), provider))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_last_event_needs_no_terminator(server, provider):
    server.script(Raw(says(provider).body.rstrip()))
    assert ask(model_at(server, provider)).text == "Hi"


def test_a_stalled_stream_times_out_and_is_closed(server):
    stalled = Raw(sse(delta(content="Hi")), hang=True)
    raised = failure(server, stalled, settings={"timeout": 0.2})
    assert (type(raised), raised.refused) == (NetworkError, False)
    assert "sent nothing for 0.2 s" in str(raised)
    server.wait_for(lambda: server.closed_at)


def test_a_finished_reply_does_not_wait_for_a_server_that_keeps_the_stream_open(server):
    server.script(Raw(says("openai-chat").body, hang=True))
    assert ask(model_at(server), settings={"timeout": None}).text == "Hi"


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("body", [b"<html><title>Sign in</title>\n</html>", b"data: [1]\n\n"])
def test_a_server_of_another_kind_is_named(server, provider, body):
    raised = failure(server, Raw(body, "text/html"), provider)
    assert "Check base_url" in str(raised)
    assert not raised.retryable


@pytest.mark.parametrize(
    ("provider", "fix"), [("openai-chat", "base_url"), ("ollama", "ollama serve")]
)
def test_a_server_that_is_down(provider, fix):
    with reserved_port() as holder, pytest.raises(NetworkError, match=fix) as caught:
        address = f"http://127.0.0.1:{holder.getsockname()[1]}"
        ask(resolve_model(f"{provider}:test", base_url=address))
    assert f"{address} (connection refused)" in str(caught.value)
    assert caught.value.refused


def test_a_model_that_ollama_lacks(server):
    assert "ollama pull test" in str(failure(server, HttpError(404, {"error": "no"}), "ollama"))


def test_a_wrong_key_names_its_source_and_not_itself(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    with ChatServer(key="right") as server:
        raised = failure(server, "Hi", "groq")
        assert ask(model_at(server, "groq", api_key="right")).text == "Hi"
    assert type(raised) is AuthenticationError
    assert "provided: <hidden>). Check GROQ_API_KEY." in str(raised)


@pytest.mark.parametrize(
    "reply",
    [
        HttpError(500, f"{KEY} and header-secret"),
        HttpError(400, "x" * 290 + KEY),
        Raw(sse(error(f"{KEY} and header-secret"))),
        Raw(f"{KEY} and header-secret".encode()),
        Raw(f"data: {KEY} and header-secret\n\n".encode()),
    ],
)
def test_an_echoed_key_reaches_no_error(server, reply):
    settings = {"headers": {"X-Token": "Token header-secret"}}
    raised = failure(server, reply, api_key=KEY, settings=settings)
    shown = "".join(traceback.format_exception(raised)) + repr(raised.__context__)
    assert KEY[:6] not in shown
    assert "header-secret" not in shown


def test_secrets_in_the_address_are_sent_and_not_shown(server):
    base_url = f"http://me:pass%20word@127.0.0.1:{server.port}/v1?code=query-secret"
    model = resolve_model("openai-chat:test", base_url=base_url)
    server.script(HttpError(404, "pass word, query-secret"))
    with pytest.raises(ModelError) as caught:
        ask(model)
    assert server.headers[0]["authorization"] == "Basic bWU6cGFzcyB3b3Jk"
    assert server.paths == ["/v1/chat/completions?code=query-secret"]
    shown = f"{caught.value} {model!r} {model.endpoint} {model.target!r}"
    assert "word" not in shown
    assert "query-secret" not in shown


def test_a_redirect_is_not_followed_and_its_place_is_named(server):
    with ChatServer() as other:
        moved = {"Location": f"http://me:hidden@127.0.0.1:{other.port}/v2/chat?token=hidden"}
        raised = failure(server, HttpError(308, b"", headers=moved), api_key=KEY)
    assert f"redirects to http://127.0.0.1:{other.port}/v2/chat (HTTP 308)" in str(raised)
    assert "hidden" not in str(raised)
    assert (other.connections, raised.refused, raised.retryable) == (0, True, False)


def test_a_compressed_reply_is_read_unless_it_is_damaged(server):
    packed, headers = gzip.compress(sse(delta("stop", content="Hi"))), {"Content-Encoding": "gzip"}
    server.script(HttpError(200, packed, headers))
    assert ask(model_at(server)).text == "Hi"
    assert "broke off" in str(failure(server, HttpError(200, packed[1:], headers)))


@pytest.mark.parametrize("line", [b"x" * 100, b"data: " + b"x" * 100 + b"\n", b"data:\n" * 20])
def test_an_event_that_never_ends_is_refused(server, monkeypatch, line):
    monkeypatch.setattr(framing, "_LONGEST_EVENT", 1000)
    raised = failure(server, Raw([line] * 100, hang=True), settings={"timeout": 5})
    assert "an event that never ends" in str(raised)
