"""What each vendor refuses, and the endings that are no answer."""

import base64
import io

import pytest
from PIL import Image

from jupyter_agent import Agent, ConfigError, ContextOverflow, CreditExhausted, ModelError, Price
from jupyter_agent._core.model import Extent, Message
from jupyter_agent._values.attachments import attach
from jupyter_agent._values.extents import extent_of
from jupyter_agent.tools._python.transcript import Displayed, images_for_model
from tests.providers.helpers import (
    ADD,
    PDF,
    PNG,
    anthropic_stream,
    ask,
    called,
    chat_stream,
    model_at,
    responses_stream,
    says,
    sent,
    user,
)
from tests.support.chat_server import HttpError, Raw, delta, sse
from tests.support.runs import of_type

pytestmark = pytest.mark.usefixtures("home")
SAID = Message(role="assistant", text="Yes.")


@pytest.mark.parametrize(
    ("spec", "asked", "expected"),
    [
        ("anthropic:claude-opus-5-6", False, ({"type": "adaptive"}, {"effort": "low"})),
        ("anthropic:claude-fable-5-1", "none", ({"type": "adaptive"}, {"effort": "low"})),
        ("anthropic:claude-sonnet-5-5", False, ({"type": "between_tools"},)),
        ("anthropic:claude-opus-5", False, ({"type": "disabled"},)),
        ("anthropic:claude-opus-5", "minimal", ({"type": "adaptive"}, {"effort": "low"})),
        ("openai:gpt-6.2-sol", False, ({"effort": "low"},)),
        ("openai:gpt-6-sol", False, ({"effort": "none"},)),
        ("openai:gpt-5-mini", False, ({"effort": "minimal"},)),
        ("openrouter:anthropic/claude-opus-5.5", False, ({"effort": "low"},)),
        ("gemini:gemini-4-neon", "minimal", ("low",)),
        ("gemini:gemini-3.1-pro-preview", False, ("low",)),
        ("mistral:mistral-medium-3-5", True, ("high",)),
        ("mistral:mistral-large-4", False, ("low",)),
        ("groq:openai/gpt-oss-120b", "max", ("high",)),
    ],
)
def test_an_effort_becomes_the_nearest_that_the_model_takes(server, spec, asked, expected):
    provider, name = spec.split(":")
    body = sent(server, provider, name=name, settings={"reasoning": asked})
    names = ("thinking", "output_config", "reasoning", "reasoning_effort")
    assert tuple(body[each] for each in names if each in body) == expected


@pytest.mark.parametrize(
    ("refusal", "remembered"),
    [
        (HttpError(400, "max_tokens is too large. This model supports at most 8192."), 8192),
        (HttpError(429, "Request too large for x on tokens per min (TPM): Limit 9000."), 8192),
        (HttpError(402, "This request requires more credits, or fewer max_tokens."), None),
    ],
)
def test_a_cap_that_the_server_refuses_is_lowered_for_nothing(server, refusal, remembered):
    server.script(lambda body: refusal if body["max_tokens"] > 8192 else "Fine.")
    run = Agent(model := model_at(server)).run("Hi")
    assert [each["max_tokens"] for each in server.requests] == [32_000, 16_384, 8192]
    assert (run.usage.requests, model.max_output_tokens) == (1, remembered)


def test_an_ordinary_rate_limit_lowers_no_cap(server, waits):
    server.script(HttpError(429, "Reduce the maximum tokens requested, or try again later."), "A")
    Agent(model_at(server)).run("Hi")
    assert [each["max_tokens"] for each in server.requests] == [32_000] * 2 and waits


def test_a_window_that_the_cap_does_not_fit_is_learned(server):
    words = "The maximum context length is 9000 tokens. You requested {} in the completion."
    server.script(
        lambda b: HttpError(400, words.format(n)) if (n := b["max_tokens"]) > 9000 else "A"
    )
    for _ in range(2):
        Agent(model_at(server)).run("Hi")
    assert len(server.requests) == 4 and 8000 < server.requests[-1]["max_tokens"] < 9000


def picture(*size):
    Image.new("1", size).save(buffer := io.BytesIO(), "png")
    return attach("image/png", buffer.getvalue())


def sizes_sent(server):
    messages = server.requests[-1]["messages"]
    parts = [
        part for each in messages if isinstance(each["content"], list) for part in each["content"]
    ]
    urls = [part["image_url"]["url"] for part in parts if "image_url" in part]
    return [Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).size for url in urls]


def test_images_are_scaled_or_left_out_as_far_as_a_provider_needs(server):
    model, wide = model_at(server), picture(2400, 12)
    ask(model, user("Look", picture(9000, 90), wide))
    assert sizes_sent(server) == [(2000, 20), (2400, 12)]
    ask(model, user("Look", wide, *[PNG] * 20))
    assert sizes_sent(server)[0] == (2000, 10)
    ask(model_at(server, "groq", "few"), user("Look", wide), *called(*[PNG] * 5))
    assert sizes_sent(server) == [(1, 1)] * 5

    broken = attach("image/png", base64.b64decode(wide.data)[:50], "cut.png")
    with pytest.raises(ConfigError, match=r"cut\.png is damaged"):
        ask(model, user("Look", broken))
    ask(model, user("Look", broken), SAID, user("And this?", PNG))
    assert sizes_sent(server) == [(1, 1)] and "cut.png could not be sent" in str(
        server.requests[-1]
    )


@pytest.mark.parametrize("in_stream", [False, True])
def test_an_image_that_the_server_refuses_blocks_no_later_step_or_turn(server, waits, in_stream):
    error = {"error": {"code": "image_content_policy_violation", "message": "Not allowed."}}
    refusal = Raw(sse(error)) if in_stream else HttpError(400, error)
    good, bad, drawn = (Image.new("1", (side, side)) for side in (1, 2, 3))

    def reply(body):
        if {(2, 2), (3, 3)} & {*sizes_sent(server)}:
            return refusal
        if body["messages"][-1]["content"] == "Draw.":
            return chat_stream(delta(tool_calls=[{"function": {"name": "draw"}}]))
        return "Fine."

    def draw():
        return drawn

    server.script(reply)
    chat = Agent(model_at(server), tools=[draw]).chat()
    chat.run(["Look.", good])
    with pytest.raises(ModelError, match="refused an image"):
        chat.run(["Look.", bad])
    assert len(server.requests) == 2
    assert chat.run("Draw.").text == "Fine." and sizes_sent(server) == [(1, 1)]


def test_a_pdf_that_is_refused_is_sent_as_text_and_a_huge_image_is_reserved_as_scaled(server):
    server.script(HttpError(400, "A maximum of 100 PDF pages may be provided."), says("anthropic"))
    ask(model_at(server, "anthropic"), user("Read.", PDF), SAID, user())
    assert ["base64" in str(each) for each in server.requests] == [True, False]
    reserved = model_at(server).attachment_tokens
    assert reserved(Extent(width=9000, height=4500)) == reserved(Extent(width=2000, height=1000))


def test_a_server_that_takes_few_images_gets_the_latest(server):
    refusal = HttpError(400, "At most 1 image(s) may be provided in one request.")
    server.script(lambda _: refusal if len(sizes_sent(server)) > 1 else "Fine.")
    ask(model_at(server), user("Look", PNG), *called(picture(2, 2)))
    assert sizes_sent(server) == [(2, 2)]


def test_a_heavy_image_that_code_displays_is_sent_scaled():
    heavy = attach("image/png", base64.b64decode(picture(3000, 30).data) + bytes(4_000_000))
    (shown,) = images_for_model([Displayed({"image/png": heavy.data})])
    assert extent_of(shown) == Extent(width=2000, height=20)


def test_mistrals_text_only_models_go_on_without_a_plot(server):
    words = {"code": "3051", "message": "Image input is not enabled for this model"}
    server.script(HttpError(400, words), "Fine.")
    assert ask(model_at(server, "mistral"), user(), *called(PNG)).text == "Fine."


@pytest.mark.parametrize("reason", ["content_filter: RECITATION", "SAFETY", "refusal"])
def test_a_filtered_reply_is_reported_however_that_is_worded(server, reason):
    server.script(Raw(sse(delta(content="Half"), delta(reason), "[DONE]")))
    assert ask(model_at(server, "gemini")).reply.finish == "filtered"


def test_commentary_is_no_part_of_the_answer_and_goes_back_as_it_came(server):
    events = []
    for phase, text in (("commentary", "Checking."), ("final_answer", "42")):
        item = {"type": "message", "phase": phase, "content": [{"text": text}]}
        events.append({"type": "response.output_text.delta", "delta": text})
        events.append({"type": "response.output_item.done", "item": item})
    server.script(responses_stream(*events))
    answer = ask(model_at(server, "openai"))
    back = sent(server, "openai", user(), *answer.history(), user())["input"][1:3]
    assert answer.text == "42"
    assert [each["content"][0]["text"] for each in back] == ["Checking.", "42"]


@pytest.mark.parametrize(
    ("status", "error", "words", "for_all"),
    [
        (403, {"code": "misalignment_policy_violation"}, "its policy", True),
        (200, {"code": "misalignment_policy_violation"}, "its policy", True),
        (200, {"code": "cyber_policy"}, "its policy", False),
        (200, {"code": "data_residency_mismatch"}, "rejected the request", False),
        (400, {"message": "Function tools with reasoning_effort are not"}, '"openai:test"', True),
        (429, {"message": "Your prepayment credits are depleted."}, "no credit", True),
    ],
)
def test_a_rejection_is_not_sent_again(server, status, error, words, for_all):
    body = {"error": error}
    server.script(Raw(sse(body)) if status == 200 else HttpError(status, body))
    with pytest.raises(ModelError, match=words) as caught:
        ask(model_at(server))
    assert (caught.value.retryable, caught.value._for_all) == (False, for_all)
    assert isinstance(caught.value, CreditExhausted) == (status == 429)


def test_a_reply_that_claude_says_to_discard_is_paid_for_and_is_no_answer(server, waits):
    def ending(reason):
        return anthropic_stream([{"type": "text", "text": "Wrong"}], stop_reason=reason)

    server.script(ending("schema_enforcement_failed"), says("anthropic"))
    run = Agent(model_at(server, "anthropic"), price=Price(1, 1)).run("Hi")
    assert [each.text for each in of_type(run, "assistant_message")] == ["Hi"]
    assert (run.usage.tokens, run.usage.estimated) == (14, False)
    server.script(ending("model_context_window_exceeded"))
    with pytest.raises(ContextOverflow, match="filled up") as caught:
        Agent(model_at(server, "anthropic")).run("Hi")
    assert not caught.value.run.text


def test_claude_through_openrouter_gets_closed_schemas_and_only_thoughts_that_still_hold(server):
    def body(*messages, **fields):
        return sent(server, "openrouter", *messages, name="anthropic/claude-opus-5.6", **fields)

    schema = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 0}}}
    form = body(output_schema=schema)["response_format"]["json_schema"]["schema"]
    assert form["additionalProperties"] is False and "minimum" not in form["properties"]["n"]

    details = [{"type": "reasoning.text", "text": "Hm", "signature": "s"}]
    server.script(chat_stream(delta(content="A", reasoning="Hm", reasoning_details=details)))
    said = ask(model_at(server, "openrouter", "anthropic/claude-opus-5.6"), user()).history()
    plain = {"role": "assistant", "content": "A"}
    assert body(user(), *said, user())["messages"][1] == plain | {"reasoning_details": details}
    assert body(user("A summary"), *said, user())["messages"][1] == plain
    assert body(user(), *said, user(), tools=[ADD])["messages"][1] == plain
