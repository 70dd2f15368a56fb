"""What each protocol sends: caps, settings, attachments, schemas and caching."""

import base64
import io
import json
from dataclasses import replace

import pytest

from jupyter_agent._core.errors import ConfigError
from jupyter_agent._core.items import Attachment
from jupyter_agent._core.model import ModelRequest, ToolSpec, schema_in_words
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.protocols import schemas
from jupyter_agent._providers.settings import read_settings
from tests.providers.helpers import (
    ADD,
    PDF,
    PNG,
    PROVIDERS,
    SUM,
    ask,
    called,
    model_at,
    says,
    sent,
    user,
)
from tests.support.chat_server import HttpError

PNG_URL = f"data:image/png;base64,{PNG.data}"
PDF_URL = f"data:application/pdf;base64,{PDF.data}"
STRICT_SUM = SUM | {"additionalProperties": False}


def for_vendor(spec, *messages, settings=None, **fields):
    """The body for the vendor's own server, encoded and not sent."""
    request = ModelRequest(messages=messages or [user()], **fields)
    body, _ = resolve_model(spec)._protocol.begin(request, read_settings(settings or {}))
    return json.loads(body)


def test_the_output_cap_is_in_the_field_that_the_server_enforces(server):
    assert for_vendor("openai-chat:x", max_tokens=9)["max_completion_tokens"] == 9
    assert sent(server, "openai-chat", max_tokens=9)["max_tokens"] == 9
    assert sent(server, "openai", max_tokens=9)["max_output_tokens"] == 9
    assert sent(server, "anthropic", max_tokens=9)["max_tokens"] == 9
    assert sent(server, "ollama", max_tokens=9)["options"]["num_predict"] == 9


@pytest.mark.parametrize(
    "settings",
    [
        {"max_tokens": None},
        {"max_completion_tokens": 10**6},
        {"max_output_tokens": 10**6},
        {"n_predict": -1},
        {"n": 5},
        {"options": {"num_predict": -1}},
        {"extra_body": {"max_tokens": 10**6}},
        {"models": ["a-dearer-one"]},
        {"stream": False},
        {"truncate": True},
        {"options": 3},
        {"timeout": "long"},
        {"headers": {"X-Key": "a\nsecret"}},
        {"headers": "secret"},
        {"stop": {"a set"}},
    ],
)
def test_settings_that_defeat_the_cap_or_cannot_be_sent_are_refused(server, settings):
    with pytest.raises(ConfigError) as caught:
        ask(model_at(server), settings=settings)
    assert "secret" not in str(caught.value)
    assert server.requests == []


def test_other_settings_reach_the_server(server):
    settings = {"temperature": 0.3, "headers": {"X-Team": "blue"}, "timeout": 60}
    for provider in PROVIDERS:
        body = sent(server, provider, settings=settings)
        assert body.get("options", body)["temperature"] == 0.3
        assert server.headers[-1]["x-team"] == "blue"
        assert not {"headers", "timeout"} & {*body, *body.get("options", ())}


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("openai-chat", {"reasoning_effort": "high"}),
        ("openrouter", {"reasoning": {"effort": "high"}}),
        ("openai", {"reasoning": {"effort": "high"}, "store": False}),
        ("anthropic", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ("ollama", {"think": "high"}),
    ],
)
def test_one_word_sets_reasoning_everywhere(server, provider, fields):
    assert sent(server, provider, settings={"reasoning": "high"}).items() >= fields.items()


def test_ollama_switches_thinking_with_a_bool(server):
    assert sent(server, "ollama", settings={"reasoning": True})["think"] is True
    assert sent(server, "ollama", settings={"reasoning": "none"})["think"] is False


def test_a_thinking_budget_stays_under_a_lowered_cap(server):
    settings = {"thinking": {"type": "enabled", "budget_tokens": 3000}}
    budgets = [
        sent(server, "anthropic", max_tokens=cap, settings=settings).get("thinking", {})
        for cap in (4096, 2000, 500)
    ]
    assert [each.get("budget_tokens") for each in budgets] == [3000, 1500, None]


def test_anthropic_is_asked_in_the_version_that_takes_the_settings(server):
    sent(server, "anthropic")
    sent(server, "anthropic", settings={"temperature": 0})
    assert [h["anthropic-version"] for h in server.headers] == ["2026-10-21", "2023-06-01"]


def test_ollama_is_told_never_to_truncate(server):
    body = sent(server, "ollama", settings={"keep_alive": "1h", "options": {"seed": 1}})
    assert (body["truncate"], body["shift"], body["keep_alive"]) == (False, False, "1h")
    assert body["options"] == {"num_ctx": 16_384, "num_predict": 4096, "seed": 1}
    assert sent(server, "ollama", settings={"num_ctx": 512})["options"]["num_ctx"] == 512


def test_tools_can_be_described_and_forbidden(server):
    bodies = [sent(server, each, tools=[ADD], may_call_tools=False) for each in PROVIDERS]
    assert [body.get("tool_choice") for body in bodies] == ["none", "none", {"type": "none"}, None]
    assert ["tools" in body for body in bodies] == [True, True, True, False]
    assert bodies[1]["tools"][0]["strict"] is False


@pytest.mark.parametrize("provider", PROVIDERS)
def test_history_that_python_allows_and_servers_do_not(server, provider):
    history = called(name="made up.name", arguments={"x": float("nan")}, text="half \ud83d")
    body = json.dumps(sent(server, provider, user(), *history), allow_nan=False)
    assert "made_up_name" in body
    assert "half ?" in body


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_message_is_encoded_once(server, provider, monkeypatch):
    history = [user(), *called()]
    sent(server, provider, *history)
    protocol = type(model_at(server, provider)._protocol)
    encode, encoded = protocol.encode_message, []
    monkeypatch.setattr(protocol, "encode_message", lambda p, m: encoded.append(m) or encode(p, m))
    sent(server, provider, *history, latest := user("More"))
    assert encoded == [latest]


def test_images_and_pdfs_in_a_prompt(server):
    prompt = user("Look", PNG, PDF)
    assert for_vendor("openai-chat:x", prompt)["messages"][0]["content"] == [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {"url": PNG_URL}},
        {"type": "file", "file": {"filename": "paper.pdf", "file_data": PDF_URL}},
    ]
    assert sent(server, "openai", prompt)["input"][0]["content"][1:] == [
        {"type": "input_image", "image_url": PNG_URL, "detail": "auto"},
        {"type": "input_file", "filename": "paper.pdf", "file_data": PDF_URL},
    ]
    image, document, _ = sent(server, "anthropic", prompt)["messages"][0]["content"]
    assert (image["type"], image["source"]["data"]) == ("image", PNG.data)
    assert (document["type"], document["source"]["data"]) == ("document", PDF.data)
    assert sent(server, "mistral", prompt)["messages"][0]["content"][2]["document_url"] == PDF_URL
    assert (
        sent(server, "gemini", prompt)["messages"][0]["content"][2]["image_url"]["url"] == PDF_URL
    )
    assert sent(server, "ollama", user("Look", PNG))["messages"][0]["images"] == [PNG.data]


def test_the_model_sees_the_plot_that_it_drew(server):
    (first, plot), (second, result) = called(PNG), called()
    history = [user(), replace(first, calls=first.calls + second.calls), plot, result]
    messages = sent(server, "openai-chat", *history)["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant", "tool", "tool", "user"]
    assert messages[4]["content"][1]["image_url"]["url"] == PNG_URL
    assert sent(server, "openai", *history)["input"][3]["output"][1]["image_url"] == PNG_URL
    results = sent(server, "anthropic", *history)["messages"][2]["content"]
    assert results[0]["content"][0]["source"]["data"] == PNG.data
    assert sent(server, "ollama", *history)["messages"][2]["images"] == [PNG.data]


@pytest.mark.parametrize(
    "refusal",
    [
        HttpError(500, "image input is not supported - hint: provide the mmproj"),
        HttpError(400, "unknown variant `image_url`, expected `text`"),
        HttpError(404, "No endpoints found that support image input"),
        HttpError(400, "messages[3].content must be a string"),
    ],
)
def test_a_model_without_vision_is_told_of_a_plot_in_words_from_then_on(server, refusal):
    server.script(lambda request: refusal if PNG.data in str(request) else "Hi")
    for _ in range(2):
        assert ask(model_at(server), user(), *called(PNG)).text == "Hi"
    assert len(server.requests) == 3
    assert "(image/png) is not visible" in server.requests[-1]["messages"][-1]["content"]


def test_an_image_that_the_user_has_just_attached_is_never_dropped(server):
    server.script(HttpError(400, "This model does not support image input"), "Hi")
    with pytest.raises(ConfigError, match="cannot see images"):
        ask(model_at(server), user("Look", PNG))
    with pytest.raises(ConfigError, match="image/tiff"):
        ask(model_at(server), user("Look", Attachment("image/tiff", "AAAA")))
    assert ask(model_at(server), user("Look", PNG), user("Never mind")).text == "Hi"


def test_a_server_that_takes_no_pdf_gets_its_text(server):
    pytest.importorskip("pypdf")
    from matplotlib.figure import Figure

    figure, file = Figure(), io.BytesIO()
    figure.text(0, 0.5, "Gentoo")
    figure.savefig(file, format="pdf")
    paper = replace(PDF, data=base64.b64encode(file.getvalue()).decode())
    content = sent(server, "ollama", user("Read", paper))["messages"][0]["content"]
    assert content.startswith("Read\n\nThe text of paper.pdf:")
    assert "Gentoo" in content
    server.script(says("ollama"))
    with pytest.raises(ConfigError, match=r"paper\.pdf"):
        ask(model_at(server, "ollama"), user("Read", PDF))


def test_openai_and_anthropic_enforce_a_schema_beside_tools():
    fields = {"tools": [ADD], "output_schema": SUM}
    form = for_vendor("openai-chat:x", **fields)["response_format"]["json_schema"]
    assert (form["schema"], form["strict"]) == (STRICT_SUM, True)
    form = for_vendor("openai:x", **fields)["text"]["format"]
    assert (form["schema"], form["strict"]) == (STRICT_SUM, True)
    config = for_vendor("anthropic:x", settings={"output_config": {"effort": "low"}}, **fields)
    form = {"type": "json_schema", "schema": STRICT_SUM}
    assert config["output_config"] == {"format": form, "effort": "low"}


@pytest.mark.parametrize(
    ("provider", "field", "value"),
    [
        (
            "openai-chat",
            "response_format",
            {"type": "json_schema", "json_schema": {"name": "answer", "schema": SUM}},
        ),
        ("deepseek", "response_format", {"type": "json_object"}),
        ("ollama", "format", SUM),
    ],
)
def test_others_enforce_it_only_when_no_tool_may_be_called(server, provider, field, value):
    fields = {"tools": [ADD], "output_schema": SUM}
    assert field not in sent(server, provider, **fields)
    assert sent(server, provider, may_call_tools=False, **fields)[field] == value
    assert sent(server, provider, output_schema=SUM)[field] == value


@pytest.mark.parametrize(
    ("spec", "base_url", "fields", "in_words"),
    [
        ("openai:x", None, {}, False),
        ("openai-chat:x", None, {"tools": [ADD]}, False),
        ("anthropic:x", None, {}, False),
        ("gemini:gemini-3-flash", None, {}, False),
        ("openrouter:anthropic/claude-sonnet-5", None, {}, False),
        ("openai-chat:gpt-4o-mini", "http://127.0.0.1:1/v1", {}, False),  # a gateway
        ("openai-chat:gpt-4o-mini", "http://127.0.0.1:1/v1", {"may_call_tools": False}, True),
        ("gemini:gemini-3-flash", None, {"tools": [ADD]}, True),  # the field is not sent
        ("deepseek:x", None, {}, True),
        # These may enforce it with a grammar, which the model never reads.
        ("openai-chat:gpt-oss-20b", "http://127.0.0.1:1/v1", {}, True),
        ("openai:qwen3", "http://127.0.0.1:1/v1", {}, True),
        ("anthropic:qwen3", "http://127.0.0.1:1", {}, True),
        ("ollama:qwen3", None, {}, True),
    ],
)
def test_the_model_reads_the_schema_once(spec, base_url, fields, in_words):
    instructions = f"Be brief.\n\n{schema_in_words(SUM)}"
    request = ModelRequest(
        messages=[user()], instructions=instructions, output_schema=SUM, **fields
    )
    body, _ = resolve_model(spec, base_url=base_url)._protocol.begin(request, read_settings({}))
    assert (b"Be brief." in body, b"matches this schema" in body) == (True, in_words)
    assert in_words or b'"required"' in body


@pytest.mark.parametrize(("spec", "kept"), [("openai:gpt-5", False), ("anthropic:claude-x", True)])
def test_only_claude_needs_instructions_for_its_schema_to_be_cached(spec, kept):
    request = ModelRequest(messages=[user()], instructions=schema_in_words(SUM), output_schema=SUM)
    body, _ = resolve_model(spec)._protocol.begin(request, read_settings({}))
    assert (b"Answer in JSON" in body, b'"required"' in body) == (kept, True)


@pytest.mark.parametrize(
    ("spec", "base_url", "types"),
    [
        ("openai-chat:gpt-4o-mini", "http://127.0.0.1:1/v1", 1),
        ("openai-chat:gpt-4o-mini", None, 2),
        ("gemini:gemini-3-flash", None, 2),
    ],
)
def test_a_choice_has_its_type_only_where_that_may_be_required(spec, base_url, types):
    choice = {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}}
    schema = {"type": "object", "properties": {"type": {"type": "string"}, "enum": choice}}
    request = ModelRequest(messages=[user()], output_schema=schema)
    body, _ = resolve_model(spec, base_url=base_url)._protocol.begin(request, read_settings({}))
    assert (body.count(b'"string"'), b'"enum":["a","b"]' in body) == (types, True)


def test_strict_schemas_keep_constraints_as_hints_and_never_close_a_dict():
    from pydantic import BaseModel, Field

    class Bird(BaseModel):
        title: str | None = None
        mass: int = Field(gt=0, description="Grams.")

    class Colony(BaseModel):
        birds: list[Bird]

    class Tree(BaseModel):
        children: list["Tree"]

    class Counts(BaseModel):
        counts: dict[str, int]

    bird = schemas.strict(Colony.model_json_schema())["properties"]["birds"]["items"]
    assert (bird["required"], bird["additionalProperties"]) == (["title", "mass"], False)
    hinted = {"type": "integer", "description": 'Grams. {"exclusiveMinimum":0}'}
    assert bird["properties"]["mass"] == hinted
    for model in (Tree, Counts):
        schema = model.model_json_schema()
        assert schemas.strict(schema) is None
        assert for_vendor("openai:x", output_schema=schema)["text"]["format"]["strict"] is False
        assert "output_config" not in for_vendor("anthropic:x", output_schema=schema)


def test_tool_schemas_are_put_in_the_form_that_the_server_takes(server):
    either = {"anyOf": [{"$ref": "#/$defs/Sum"}, ADD.parameters], "$defs": {"Sum": SUM}}
    schema = sent(server, "anthropic", tools=[ToolSpec("f", "", either)])["tools"][0][
        "input_schema"
    ]
    assert (set(schema["properties"]), schema["required"]) == ({"total", "a", "b"}, [])
    assert "anyOf" not in schema
    nested = {"properties": {"sum": {"$ref": "#/$defs/Sum"}}, "$defs": {"Sum": SUM}}
    function = sent(server, "ollama", tools=[ToolSpec("f", "", nested)])["tools"][0]["function"]
    assert function["parameters"] == {"type": "object", "properties": {"sum": SUM}}


def test_prompt_caching_is_asked_for_where_it_is_not_automatic():
    mark = {"type": "ephemeral"}
    body = for_vendor("anthropic:x", instructions="Be brief.", tools=[ADD])
    assert body["cache_control"] == body["system"][0]["cache_control"] == mark
    assert "cache_control" not in for_vendor("anthropic:x")  # one step: nothing would read it
    off = for_vendor("anthropic:x", instructions="A", tools=[ADD], settings={"cache_control": None})
    assert "cache_control" not in str(off)
    assert for_vendor("openrouter:anthropic/x", tools=[ADD])["cache_control"] == mark
    first, second, other = (
        for_vendor("openai:x", user(text), instructions=rules)["prompt_cache_key"]
        for text, rules in [("1", "A"), ("2", "A"), ("1", "B")]
    )
    assert first == second != other


def test_anthropic_gets_alternating_turns_with_results_first_and_no_blank_text(server):
    history = [user("One"), user(" "), user("Two"), *called(text="", is_error=True), user("Three")]
    first, said, last = sent(server, "anthropic", *history)["messages"]
    assert [block["text"] for block in first["content"]] == ["One", "Two"]
    assert [block["type"] for block in said["content"]] == ["tool_use"]
    result, text = last["content"]
    assert (result["tool_use_id"], result["is_error"]) == (said["content"][0]["id"], True)
    assert result["content"][0]["text"].strip()
    assert text["text"] == "Three"


@pytest.mark.parametrize(
    "model",
    ["claude-sonnet-4-5", "claude-haiku-4-5-20251001", "claude-opus-4-20250514", "claude-3-7-x"],
)
def test_a_claude_from_before_adaptive_thinking_gets_a_budget(model):
    def asked(effort, cap=4096):
        body = for_vendor(f"anthropic:{model}", settings={"reasoning": effort}, max_tokens=cap)
        assert "output_config" not in body
        return body.get("thinking")

    assert [asked(effort) for effort in ("low", True, "high")] == [
        {"type": "enabled", "budget_tokens": tokens} for tokens in (1024, 2048, 3072)
    ]
    assert (asked("low", 2000)["budget_tokens"], asked("high", 1024)) == (1024, None)


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "claude-opus-4.8", "claude-haiku-5-5"])
def test_a_later_claude_gets_no_budget(model):
    body = for_vendor(f"anthropic:{model}", settings={"reasoning": "low"})
    assert body["thinking"] == {"type": "adaptive"}


def test_deepseek_stops_thinking_by_its_own_switch():
    off, on = (for_vendor("deepseek:x", settings={"reasoning": each}) for each in (False, "high"))
    assert (off["thinking"], "reasoning_effort" in off) == ({"type": "disabled"}, False)
    assert (on["reasoning_effort"], "thinking" in on) == ("high", False)


@pytest.mark.parametrize("spec", ["groq:x", "gemini:x"])
def test_a_vendor_that_rejects_a_format_beside_tools_never_gets_both(spec):
    repair = for_vendor(spec, tools=[ADD], may_call_tools=False, output_schema=SUM)
    assert ("response_format" in repair, repair["tool_choice"]) == (False, "none")
    assert "response_format" in for_vendor(spec, output_schema=SUM)


def test_every_alternative_of_a_tool_stays_open_to_the_model():
    def action(name, **more):
        fields = {"action": {"const": name}, "id": {"type": "string"}, **more}
        return {"type": "object", "properties": fields, "required": [*fields]}

    either = {"oneOf": [action("read"), action("rename", to={"type": "string"})]}
    (tool,) = for_vendor("anthropic:x", tools=[ToolSpec("f", "", either)])["tools"]
    assert tool["input_schema"] == {
        "type": "object",
        "properties": {
            "action": {"anyOf": [{"const": "read"}, {"const": "rename"}]},
            "id": {"type": "string"},
            "to": {"type": "string"},
        },
        "required": ["action", "id"],
    }


def test_anthropic_gets_no_image_in_a_result_that_is_marked_as_an_error():
    history = [user(), *called(PNG, text="KeyError: 'mass'", is_error=True)]
    (result,) = for_vendor("anthropic:x", *history)["messages"][2]["content"]
    assert "is_error" not in result
    assert [block.get("text") for block in result["content"]] == [
        None,
        "The call failed.",
        "KeyError: 'mass'",
    ]
