"""Endings, usage, and the sealed reasoning that only its maker gets back."""

import codecs
import json

import pytest

from jupyter_agent import ModelError
from jupyter_agent._core.model import CallChunk
from tests.providers.helpers import (
    ADD,
    PROVIDERS,
    anthropic_stream,
    ask,
    called,
    chat_stream,
    model_at,
    ollama_stream,
    responses_stream,
    says,
    sent,
    user,
)
from tests.support.chat_server import HttpError, Raw, Say, calls, delta, sse

SEAL = "sealed-by-the-server"
THOUGHT = [
    {"type": "thinking", "thinking": ""},
    {"type": "thinking_delta", "thinking": "Hm."},
    {"type": "signature_delta", "signature": SEAL},
]
TOOL_USE = [
    {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {}},
    {"type": "input_json_delta", "partial_json": '{"a": 1}'},
]
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SEAL}
FUNCTION_CALL = {"type": "function_call", "id": "fc_1", "name": "add", "arguments": "{}"}
CHAT_CALL = {"index": 0, "id": "call_1", "function": {"name": "add", "arguments": "{}"}}


def done(*items, **response):
    events = ({"type": "response.output_item.done", "item": item} for item in items)
    return responses_stream(*events, **response)


SEALED = {
    "anthropic": anthropic_stream(THOUGHT, TOOL_USE),
    "openai": done(REASONING, FUNCTION_CALL),
    "gemini": chat_stream(
        delta(tool_calls=[CHAT_CALL | {"extra_content": {"google": {"thought_signature": SEAL}}}])
    ),
    "openrouter": chat_stream(
        delta(reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "H"}]),
        delta(reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "m."}]),
        delta(reasoning_details=[{"type": "reasoning.text", "index": 0, "signature": SEAL}]),
        delta(tool_calls=[CHAT_CALL]),
    ),
    "deepseek": chat_stream(delta(reasoning_content=SEAL), delta(tool_calls=[CHAT_CALL])),
    "ollama": ollama_stream({"thinking": SEAL}, {"tool_calls": [CHAT_CALL]}),
}


def history_from(server, provider, reply=None):
    server.script(reply or SEALED[provider])
    return [user(), *ask(model_at(server, provider, provider)).history()]


@pytest.mark.parametrize("maker", SEALED)
def test_a_chat_can_change_model_and_only_the_maker_gets_its_reasoning_back(server, maker):
    history = [*history_from(server, maker), user("Go on")]
    for provider in [*SEALED, "mistral", maker]:
        body = json.dumps(sent(server, provider, *history, name=provider))
        assert (SEAL in body) == (provider == maker)
        assert '"add"' in body
        assert '"42"' in body
    assert SEAL not in json.dumps(sent(server, maker, *history, name="another-model"))


def test_anthropic_gets_its_blocks_back_unchanged_and_in_order(server):
    hidden = {"type": "redacted_thinking", "data": "xyz"}
    text = [{"type": "text", "text": ""}, {"type": "text_delta", "text": "Adding."}]
    history = history_from(server, "anthropic", anthropic_stream(THOUGHT, text, [hidden], TOOL_USE))
    _, said, result = sent(server, "anthropic", *history, name="anthropic")["messages"]
    assert said["content"] == [
        {"type": "thinking", "thinking": "Hm.", "signature": SEAL},
        {"type": "text", "text": "Adding."},
        hidden,
        {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"a": 1}},
    ]
    assert result["content"][0]["tool_use_id"] == "toolu_1"


def test_anthropic_gets_no_thought_whose_past_has_changed(server):
    def thoughts(*messages, **fields):
        body = sent(server, "anthropic", *messages, name="anthropic", **fields)
        return json.dumps(body).count(SEAL)

    history = history_from(server, "anthropic")
    assert thoughts(*history) == 1
    assert thoughts(user("A summary"), *history[1:]) == 0
    assert thoughts(*history, instructions="New rules") == 0
    assert thoughts(*history, tools=[ADD]) == 0
    server.script(SEALED["anthropic"])
    history += ask(model_at(server, "anthropic", "anthropic"), *history, tools=[ADD]).history()
    assert thoughts(*history, tools=[ADD]) == 1  # the new one, made after the change


def test_responses_gets_its_items_back_with_their_ids_and_phases(server):
    content = [{"type": "output_text", "text": "Adding."}]
    message = {"type": "message", "id": "msg_1", "phase": "commentary", "content": content}
    history = history_from(server, "openai", done(REASONING, message, FUNCTION_CALL, REASONING))
    _, thought, said, call, result = sent(server, "openai", *history, name="openai")["input"]
    assert thought == REASONING
    assert (said["id"], said["phase"]) == ("msg_1", "commentary")
    assert said["content"][0]["text"] == "Adding."
    assert (call["id"], call["call_id"]) == ("fc_1", result["call_id"])


def test_responses_gets_no_id_that_it_has_not_stored(server):
    history = history_from(
        server, "openai", done({"type": "reasoning", "id": "rs_1"}, FUNCTION_CALL)
    )
    items = sent(server, "openai", *history, name="openai")["input"]
    assert [item["type"] for item in items] == ["message", "function_call", "function_call_output"]
    assert not any("id" in item for item in items)


def test_openrouter_gets_its_fragments_back_as_one_detail(server):
    history = history_from(server, "openrouter")
    _, said, result = sent(server, "openrouter", *history, name="openrouter")["messages"]
    whole = {"type": "reasoning.text", "index": 0, "text": "Hm.", "signature": SEAL}
    assert said["reasoning_details"] == [whole]
    assert said["tool_calls"][0]["id"] == result["tool_call_id"] == "call_1"


def test_gemini_is_told_not_to_check_a_foreign_call(server):
    (call,) = sent(server, "gemini", user(), *called())["messages"][1]["tool_calls"]
    assert (
        call["extra_content"]["google"]["thought_signature"] == "skip_thought_signature_validator"
    )


def test_calls_are_previewed_as_they_stream(server):
    server.script(calls(("f", '{"a":1}'), ("g", "{}")))
    previews = [c for c in ask(model_at(server)).chunks if isinstance(c, CallChunk)]
    assert {(chunk.index, chunk.name) for chunk in previews} == {(0, "f"), (1, "g")}
    assert "".join(chunk.arguments for chunk in previews if chunk.index == 0) == '{"a":1}'


@pytest.mark.parametrize(
    ("provider", "reply", "finish", "cut"),
    [
        (
            "openai-chat",
            Say(calls=[("f", {}), ("g", {})], finish="length"),
            "length",
            [False, True],
        ),
        *(
            ("openai-chat", Say("Hi", finish=reason), "filtered", [])
            for reason in ("content_filter", "BLOCKLIST", "SPII", "IMAGE_SAFETY")
        ),
        ("openai-chat", Say("Hi", finish="model_context_window_exceeded"), "length", []),
        ("openai-chat", Say("Hi", finish="eos_token"), "stop", []),
        ("openai-chat", chat_stream(delta(refusal="No.")), "filtered", []),
        ("openai-chat", Raw(sse({"usage": {"completion_tokens": 50}}, "[DONE]")), "length", []),
        ("openai", done(FUNCTION_CALL, usage={"output_tokens": 50}), "length", [True]),
        ("openai", done(incomplete_details={"reason": "content_filter"}), "filtered", []),
        ("openai", responses_stream(output=[FUNCTION_CALL]), "stop", [False]),
        ("anthropic", anthropic_stream(TOOL_USE, stop_reason="max_tokens"), "length", [True]),
        ("anthropic", anthropic_stream(TOOL_USE, stop_reason="refusal"), "filtered", [True]),
    ],
)
def test_a_cut_answer_is_marked_and_its_call_must_not_run(server, provider, reply, finish, cut):
    server.script(reply)
    ending = ask(model_at(server, provider), max_tokens=50).reply
    assert (ending.finish, [call.cut for call in ending.calls]) == (finish, cut)


@pytest.mark.parametrize(
    ("provider", "reply", "words"),
    [
        ("openai-chat", Say("Half", finish="abort"), "ended with abort"),
        ("openai", responses_stream(status="cancelled"), "the response failed"),
        ("azure", HttpError(400, {"error": {"code": "content_filter"}}), "Reword it"),
    ],
)
def test_a_reply_that_the_server_gave_up_is_no_answer(server, provider, reply, words):
    server.script(reply)
    with pytest.raises(ModelError, match=words):
        ask(model_at(server, provider, api_key="k"))


def test_cached_tokens_are_part_of_the_input_in_every_protocol(server):
    details = {"cached_tokens": 60, "cache_write_tokens": 30}
    apart = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
    server.script(
        chat_stream({"usage": {"prompt_tokens": 100, "prompt_tokens_details": details}}),
        responses_stream(usage={"input_tokens": 100, "input_tokens_details": details}),
        anthropic_stream(usage=apart),
    )
    for provider in PROVIDERS[:3]:
        r = ask(model_at(server, provider)).reply
        assert (r.input_tokens, r.cache_read_tokens, r.cache_write_tokens) == (100, 60, 30)


@pytest.mark.parametrize("usage", [False, (0, 0), (-5, -5)])
def test_missing_or_senseless_usage_is_unknown_and_not_zero(server, usage):
    server.script(Say("Hi", usage=usage))
    reply = ask(model_at(server)).reply
    assert (reply.input_tokens, reply.output_tokens) == (None, None)


@pytest.mark.parametrize("provider", PROVIDERS[1:])
def test_zero_usage_is_unknown_in_the_other_protocols_too(server, provider):
    zeros = says(provider).body.replace(b": 5", b": 0").replace(b": 2", b": 0")
    server.script(Raw(zeros))
    reply = ask(model_at(server, provider)).reply
    assert (reply.input_tokens, reply.output_tokens) == (None, None)


def test_only_openrouter_is_believed_about_the_cost(server):
    usage = {"prompt_tokens": 1, "cost": 0.25, "cost_details": {"upstream_inference_cost": 5}}
    server.script(chat_stream({"usage": usage}))
    assert ask(model_at(server, "openrouter")).reply.usd == 0.25
    assert ask(model_at(server, "openai-chat")).reply.usd is None
    server.script(chat_stream({"usage": usage | {"is_byok": True}}))
    assert ask(model_at(server, "openrouter")).reply.usd == 5.25


@pytest.mark.parametrize("provider", PROVIDERS[:3])
def test_unknown_events_are_ignored(server, provider):
    novel = b'event: novel\nid: 1\ndata: {"type":\ndata: "novel", "message": "A notice"}\n\n'
    server.script(Raw([novel, says(provider).body]))
    assert ask(model_at(server, provider)).text == "Hi"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_byte_order_mark_costs_no_event(server, provider):
    server.script(Raw(codecs.BOM_UTF8 + says(provider).body))
    answer = ask(model_at(server, provider))
    assert (answer.text, answer.reply.input_tokens) == ("Hi", 5)
