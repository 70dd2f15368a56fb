"""Anthropic's Messages API."""

import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal
from urllib.parse import quote

from ..._core.items import Attachment, ToolCall
from ..._core.model import Chunk, Message, ModelReply, ModelRequest, ReasoningChunk, ToolSpec
from ..attachments import PDF
from ..families import EARLY_CLAUDE
from ..settings import Settings
from ..target import Target
from . import schemas
from .base import Finish, PartialCall, Protocol, Reader, count, may_go_on, text_of
from .encoding import Json, body, call_name, dumps, encode, merged

_VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"
_VERTEX_WITH_SAMPLING = "vertex-2023-10-16"
_THINKS_BETWEEN_TOOLS = r"claude-sonnet-5[-.]5"
"""It cannot be told not to think at all."""
_CACHE = {"type": "ephemeral"}
_LEAST_THINKING = 1024
_THINKING_SHARES = {"minimal": 0, "low": 0.25, "medium": 0.5}
_MOST_THINKING_SHARE = 0.75
_MOST_UNIONS = 16
_THOUGHTS = ("thinking", "redacted_thinking")
_FINISH: dict[str, Finish] = {
    "max_tokens": "length",
    "pause_turn": "length",
    "refusal": "filtered",
}
_SPOILED: dict[str, Literal["window", "schema"]] = {
    "model_context_window_exceeded": "window",
    "schema_enforcement_failed": "schema",
}


class Anthropic(Protocol):
    path = "/v1/messages"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        if self.preset.model_in_path:
            self.path = f"/models/{quote(target.model, safe='@')}:streamRawPredict"

    def headers(self, settings: Settings) -> dict[str, str]:
        if self.preset.model_in_path:
            return {}
        return {"anthropic-version": _VERSION_WITH_SAMPLING if _samples(settings) else _VERSION}

    def begin(self, request: ModelRequest, settings: Settings) -> tuple[bytes, Reader]:
        fields: Json = {"model": self.target.model, "stream": True}
        fields["max_tokens"] = request.max_tokens
        if self.preset.model_in_path:
            del fields["model"]
            fields["anthropic_version"] = _VERTEX_WITH_SAMPLING if _samples(settings) else _VERSION
        config: Json = {}
        instructions = request.instructions
        closed = request.output_schema and schemas.strict(request.output_schema)
        if closed and dumps(closed).count('"anyOf":') <= _MOST_UNIONS:
            config["format"] = {"type": "json_schema", "schema": closed}
            instructions = self.beside_schema(request)
        if settings.effort == "none":
            least = re.search(_THINKS_BETWEEN_TOOLS, self.target.model)
            fields["thinking"] = {"type": "between_tools" if least else "disabled"}
        elif settings.effort and self._needs_budget(settings):
            share = _THINKING_SHARES.get(settings.effort, _MOST_THINKING_SHARE)
            budget = _budget(request.max_tokens, share)
            fields["thinking"] = {"type": "enabled", "budget_tokens": budget}
        elif settings.effort:
            fields["thinking"], config["effort"] = {"type": "adaptive"}, settings.effort
        if config:
            fields["output_config"] = config
        if request.tools and not request.may_call_tools:
            fields["tool_choice"] = {"type": "none"}
        # One breakpoint lets runs share the instructions and tools. The other follows the
        # conversation.
        cache = settings.fields.get("cache_control", _CACHE)
        if instructions:
            marked = {"cache_control": cache} if cache else {}
            fields["system"] = [{"type": "text", "text": instructions} | marked]
        if may_go_on(request):
            fields["cache_control"] = _CACHE
        fields = merged(fields, settings.fields)
        _fit_thinking(fields, request.max_tokens)
        tools = self.encoded_tools(request)
        turns, prefix = self._history(request.messages, zlib.crc32(encode(instructions) + tools))
        content = body(fields, tools=[tools], messages=turns)
        return content, AnthropicReader(self.owner, request.max_tokens, prefix)

    def _needs_budget(self, settings: Settings) -> bool:
        is_early = re.search(EARLY_CLAUDE, self.target.model)
        return bool(is_early) and "thinking" not in settings.fields

    def _history(self, messages: Sequence[Message], prefix: int) -> tuple[list[bytes], int]:
        """Alternating turns, and a checksum of all that precedes the reply.

        A thought's signature covers everything before it, so it is sent back only while that is
        unchanged: not after a compaction, or with other tools.
        """
        turns: list[tuple[bool, list[bytes]]] = []
        for message in messages:
            is_reply = message.role == "assistant"
            if message.opaque and self.kept(message.opaque).get("prefix") == prefix:
                blocks = self._with_thoughts(message)
            else:
                blocks = self.encoded(message)
            if not blocks:
                continue
            prefix = zlib.crc32(blocks, prefix)
            if turns and turns[-1][0] == is_reply:
                turns[-1][1].append(blocks)
            else:
                turns.append((is_reply, [blocks]))
        form = b'{"role":"%b","content":[%b]}'
        roles = (b"user", b"assistant")
        return [form % (roles[is_reply], b",".join(each)) for is_reply, each in turns], prefix

    def describe_tool(self, tool: ToolSpec) -> Json:
        schema = schemas.plain_root(tool.parameters)
        return {"name": tool.name, "description": tool.description, "input_schema": schema}

    def encode_message(self, message: Message) -> bytes:
        attached, said = [*map(_attachment, message.attachments)], _text(message.text)
        if not message.call:
            return encode(*attached, *said, *map(self._call, message.calls))
        result: Json = {"type": "tool_result", "tool_use_id": self.call_id(message.call)}
        if message.is_error and attached:  # a result that is marked as an error may hold only text
            return encode(result | {"content": [*attached, *_text("The call failed."), *said]})
        result["content"] = [*attached, *said] or _text("(no output)")
        return encode(result | ({"is_error": True} if message.is_error else {}))

    def _with_thoughts(self, message: Message) -> bytes:
        key = ("thoughts", self.owner)
        if key not in message._encoded:
            blocks: list[Mapping[str, Any]] = []
            text, calls = message.text, list(message.calls)
            for block in self.kept(message.opaque)["outline"]:
                if block["type"] == "text":
                    blocks += _text(text[: block["length"]])
                    text = text[block["length"] :]
                elif block["type"] != "tool_use":
                    blocks.append(block)
                elif calls:
                    blocks.append(self._call(calls.pop(0)))
            message._encoded[key] = encode(*blocks, *_text(text), *map(self._call, calls))
        piece: bytes = message._encoded[key]
        return piece

    def _call(self, call: ToolCall) -> Json:
        named = {"type": "tool_use", "id": self.call_id(call), "name": call_name(call)}
        return named | {"input": call.arguments}


def _samples(settings: Settings) -> bool:
    return any(name in settings.fields for name in ("temperature", "top_p", "top_k"))


def _budget(max_tokens: int, share: float) -> int:
    return max(_LEAST_THINKING, int(max_tokens * share))


def _fit_thinking(fields: Json, max_tokens: int) -> None:
    """A thinking budget must be below the output cap, which the quota may have lowered."""
    thinking = fields.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, Mapping) else None
    if isinstance(budget, int) and budget >= max_tokens:
        del fields["thinking"]
        if max_tokens > _LEAST_THINKING:
            room = _budget(max_tokens, _MOST_THINKING_SHARE)
            fields["thinking"] = {**(thinking or {}), "budget_tokens": room}


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []  # blank ones are rejected


def _attachment(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": attachment.data}
    if attachment.media_type != PDF:
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, "title": attachment.name or "document.pdf"}


class AnthropicReader(Reader):
    def __init__(self, owner: str, max_tokens: int, prefix: int = 0) -> None:
        super().__init__(owner, max_tokens)
        self._prefix = prefix
        self._blocks: dict[int, Json] = {}
        self._by_index: dict[int, PartialCall] = {}
        self._usage: dict[str, int] = {}

    def read(self, event: Json, chunks: list[Chunk]) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._read_delta(event["index"], event["delta"], chunks)
            case "content_block_start":
                self._start_block(event["index"], event["content_block"], chunks)
            case "message_start":
                # Its output count is only a first token or two.
                self._read_usage((event["message"].get("usage") or {}) | {"output_tokens": None})
            case "message_delta":
                self._read_usage(event.get("usage") or {})
                self._read_reason(event["delta"].get("stop_reason") or "")
            case "message_stop":
                self.complete = self.ended = True
            case kind if kind == "error" or event.get("error"):
                self.fail(event)

    def _start_block(self, index: int, block: Json, chunks: list[Chunk]) -> None:
        if block["type"] == "text":
            self._blocks[index] = {"type": "text", "length": 0}
            self._read_delta(index, {"type": "text_delta", "text": block.get("text")}, chunks)
        elif block["type"] in _THOUGHTS:
            self._blocks[index] = block
            if thought := text_of(block.get("thinking")):
                chunks.append(ReasoningChunk(thought))
        elif block["type"] == "tool_use":
            self._blocks[index] = {"type": "tool_use"}
            call = self._by_index[index] = self.new_call()
            call.id, call.name = text_of(block.get("id")), text_of(block["name"])
            chunks.append(call.extend(block.get("input") or None))

    def _read_delta(self, index: int, delta: Json, chunks: list[Chunk]) -> None:
        if (block := self._blocks.get(index)) is None:
            return  # of a kind that we do not know
        match delta["type"]:
            case "text_delta" if text := text_of(delta["text"]):
                block["length"] += len(text)
                chunks.append(text)
            case "thinking_delta":
                block["thinking"] = block.get("thinking", "") + delta["thinking"]
                chunks.append(ReasoningChunk(delta["thinking"]))
            case "signature_delta":
                block["signature"] = (block.get("signature") or "") + delta["signature"]
            case "input_json_delta":
                chunks.append(self._by_index[index].extend(delta["partial_json"]))

    def _read_reason(self, reason: str) -> None:
        self.finish = _FINISH.get(reason, self.finish)
        self.spoiled = _SPOILED.get(reason, self.spoiled)
        if reason == "refusal":
            for call in self.calls:
                call.cut = True
        elif self.finish == "length" and self.calls:
            self.calls[-1].cut = True

    def _read_usage(self, usage: Json) -> None:
        """Later counts replace earlier ones, and cached tokens are not in `input_tokens`."""
        self.read_terms(usage)
        self._usage |= {key: n for key, value in usage.items() if (n := count(value)) is not None}
        self.cache_read_tokens = self._usage.get("cache_read_input_tokens", 0)
        self.cache_write_tokens = self._usage.get("cache_creation_input_tokens", 0)
        self.output_tokens = self._usage.get("output_tokens")
        if "input_tokens" in self._usage:
            cached = self.cache_read_tokens + self.cache_write_tokens
            self.input_tokens = self._usage["input_tokens"] + cached

    def reply(self) -> ModelReply:
        # A thought that was cut short has no signature, and would be rejected.
        outline = [
            b for b in self._blocks.values() if b["type"] != "thinking" or b.get("signature")
        ]
        if not any(block["type"] in _THOUGHTS for block in outline):
            return self.make_reply({})
        for call in self.calls:  # a later thought's signature covers the server's own id
            call.kept["id"] = call.id
        return self.make_reply({"prefix": self._prefix, "outline": outline})
