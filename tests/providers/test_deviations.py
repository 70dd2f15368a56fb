"""The ways in which real servers depart from the protocols that they claim to speak."""

import re

import pytest

from jupyter_agent._core.errors import ModelError
from tests.providers.helpers import (
    PNG,
    PROVIDERS,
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


def part(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


@pytest.fixture
def answer_to(server):
    def answer(*events, provider="openai-chat"):
        server.script(chat_stream(*events))
        return ask(model_at(server, provider))

    return answer


def test_calls_without_an_index_go_by_id_or_join_the_last(answer_to):
    answer = answer_to(
        part("f", '{"a"', id="1"),
        part("g", '{"b"', id="2"),
        part(None, ":2}"),
        part(None, ":1}", id="1"),
    )
    assert answer.calls == [("f", {"a": 1}), ("g", {"b": 2})]


def test_a_new_id_is_a_new_call_when_every_index_is_zero(answer_to):
    answer = answer_to(part("f", '{"a":1}', id="1", index=0), part("f", '{"a":2}', id="2", index=0))
    assert answer.calls == [("f", {"a": 1}), ("f", {"a": 2})]


def test_calls_with_empty_ids_stay_apart_and_get_ids(answer_to, server):
    answer = answer_to(
        part("f", '{"a":1}', id=""), part("f", '{"a":2}', id=""), part("g", "", id="")
    )
    assert answer.calls == [("f", {"a": 1}), ("f", {"a": 2}), ("g", {})]
    messages = sent(server, "gemini", user(), *answer.history())["messages"]
    ids = [call["id"] for call in messages[1]["tool_calls"]]
    assert len(set(filter(None, ids))) == 3
    assert [message["tool_call_id"] for message in messages[2:]] == ids


@pytest.mark.parametrize("later", [{"id": "", "name": ""}, {"id": "1", "name": "f"}, {"id": "2"}])
def test_later_parts_with_an_empty_or_repeated_id_or_name_join_the_call(answer_to, later):
    rest = part(arguments='{"b":1}}', index=0, **later)
    assert answer_to(part("f", '{"a":', id="1", index=0), rest).calls == [("f", {"a": {"b": 1}})]


def test_arguments_may_be_an_object(answer_to):
    assert answer_to(part("f", {"a": "é"}, id="1", index=0)).calls == [("f", {"a": "é"})]


@pytest.mark.parametrize("arguments", ["", "null", None])
def test_no_arguments_are_an_empty_object_unless_the_reply_was_cut(answer_to, server, arguments):
    assert answer_to(part("f", arguments, index=0)).calls == [("f", {})]
    server.script(Raw(sse(part("f", arguments, index=0), delta("length"))))
    assert ask(model_at(server)).reply.calls[0].cut


def test_malformed_arguments_are_passed_on_for_the_runtime_to_answer(server):
    server.script(calls(("f", '{"a": oops')))
    (call,) = ask(model_at(server)).reply.calls
    assert (call.arguments, call.cut) == ('{"a": oops', False)


def test_calls_count_though_the_reason_is_stop(server):
    server.script(Say(calls=[("f", {})], finish="stop"))
    assert ask(model_at(server)).calls == [("f", {})]


def test_chunks_without_choices_still_give_their_usage(answer_to):
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    answer = answer_to({"choices": [], "prompt_filter_results": []}, delta(content="Hi"), usage)
    assert (answer.text, answer.reply.input_tokens, answer.reply.output_tokens) == ("Hi", 7, 3)


def test_a_choice_may_have_no_delta(answer_to):
    bare = [{"choices": [{"content_filter_results": {}}]}, {"choices": [{"delta": None}]}]
    assert answer_to(delta(content="Hi"), *bare).text == "Hi"


def test_comment_lines_are_ignored(server):
    server.script(Raw([b": PROCESSING\n\n", b": data: x\n", says("openai-chat").body]))
    assert ask(model_at(server)).text == "Hi"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_unicode_line_separators_do_not_end_a_line(server, provider):
    text = "a\u2028b\u2029c\x85d"
    body = says(provider, text).body
    server.script(Raw([body[i : i + 1] for i in range(len(body))]))
    assert ask(model_at(server, provider)).text == text


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("content", "reasoning", "text"),
    [
        ("\n<think>is 1 < 2?</think>\n\nYes.", "is 1 < 2?", "Yes."),
        ("Let me see.\n</think>\n\nYes.", "Let me see.\n", "Yes."),
        ("<think>never done", "never done", ""),
        ("Use <think> and\n</think>\n as tags.", "", "Use <think> and\n</think>\n as tags."),
        ("End it with `</think>`.", "", "End it with `</think>`."),
        ("<th>Name</th>", "", "<th>Name</th>"),
        ("<", "", "<"),
    ],
)
def test_think_tags_are_separated_across_chunks(server, size, content, reasoning, text):
    pieces = [{"content": content[i : i + size]} for i in range(0, len(content), size)]
    server.script(chat_stream(*(delta(**piece) for piece in pieces)), ollama_stream(*pieces))
    for provider in ("openai-chat", "ollama"):
        answer = ask(model_at(server, provider))
        assert (answer.reasoning, answer.text) == (reasoning, text)


@pytest.mark.parametrize(
    "fields", [["reasoning"], ["reasoning_content"], ["reasoning_content", "reasoning"]]
)
def test_reasoning_is_read_under_either_name_and_only_once(answer_to, server, fields):
    answer = answer_to(delta(**dict.fromkeys(fields, "Hm.")), delta(content="Hi"))
    assert (answer.reasoning, answer.text) == ("Hm.", "Hi")
    said = sent(server, "openai-chat", user(), *answer.history())["messages"][1]
    assert said == {"role": "assistant", "content": "Hi", fields[0]: "Hm."}


def test_deepseek_gets_its_reasoning_back_and_the_field_on_foreign_calls(answer_to, server):
    answer = answer_to(
        delta(reasoning_content="Hm."), part("f", "{}", index=0), provider="deepseek"
    )
    messages = sent(server, "deepseek", user(), *called(), *answer.history())["messages"]
    assert [m["reasoning_content"] for m in messages if m["role"] == "assistant"] == ["", "Hm."]


def test_groq_gets_no_reasoning_back(answer_to, server):
    answer = answer_to(delta(reasoning_content="Hm."), delta(content="Hi"), provider="groq")
    said = sent(server, "groq", user(), *answer.history())["messages"][1]
    assert said == {"role": "assistant", "content": "Hi"}


def test_content_may_be_a_list_of_thoughts_and_text(answer_to, server):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "Hi"},
    ]
    answer = answer_to(delta(content=parts), provider="mistral")
    assert (answer.reasoning, answer.text) == ("Hm.", "Hi")
    assert sent(server, "mistral", user(), *answer.history())["messages"][1]["content"] == parts


def test_call_ids_are_nine_letters_and_digits_whoever_made_the_call(answer_to, server):
    answer = answer_to(part("f", "{}", id="call_a-long-one", index=0))
    messages = sent(server, "mistral", user(), *answer.history())["messages"]
    assert re.fullmatch("[a-zA-Z0-9]{9}", messages[1]["tool_calls"][0]["id"])
    assert messages[2]["tool_call_id"] == messages[1]["tool_calls"][0]["id"]


@pytest.mark.parametrize("rest", [[*called(), user()], called(PNG)])
def test_mistral_gets_an_assistant_turn_between_a_result_and_the_user(server, rest):
    roles = [message["role"] for message in sent(server, "mistral", user(), *rest)["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


def test_mistral_gets_max_tokens_and_no_field_that_it_does_not_know(server):
    body = sent(server, "mistral", max_tokens=77)
    assert body["max_tokens"] == 77
    assert set(body) == {"model", "stream", "max_tokens", "messages"}


@pytest.mark.parametrize("marker", [delta("stop"), "[DONE]"])
def test_either_finish_marker_is_enough(server, marker):
    server.script(Raw(sse(delta(content="Hi"), marker)))
    assert ask(model_at(server)).text == "Hi"


def test_reasoning_outside_the_completion_count_is_paid_for(answer_to):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    assert answer_to({"usage": usage}).reply.output_tokens == 105


def test_an_error_after_the_finish_reason_is_an_error(server):
    late = {"error": {"code": 400, "message": "Token limit reached"}}
    server.script(Raw([sse(delta(content="Hi"), delta("stop")), sse(late, "[DONE]")]))
    with pytest.raises(ModelError, match="Token limit reached"):
        ask(model_at(server))


BAD_CALL = {"error": {"message": "Bad", "type": "invalid_request_error", "code": "tool_use_failed"}}


@pytest.mark.parametrize("reply", [HttpError(400, BAD_CALL), Raw(sse(BAD_CALL))])
def test_a_call_that_groq_rejects_is_paid_for_and_worth_another_try(server, reply):
    server.script(reply)
    with pytest.raises(ModelError) as caught:
        ask(model_at(server, "groq"))
    assert caught.value.retryable
    assert not caught.value.refused


def test_responses_arguments_may_come_only_with_the_finished_item(server):
    item = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "f", "arguments": ""}
    server.script(
        responses_stream(
            {"type": "response.output_item.added", "item": item},
            {"type": "response.output_item.done", "item": item | {"arguments": '{"a":1}'}},
        )
    )
    answer = ask(model_at(server, "openai"))
    assert answer.calls == [("f", {"a": 1})]
    assert not answer.reply.calls[0].cut
