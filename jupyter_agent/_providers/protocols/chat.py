"""OpenAI's Chat Completions, as the many compatible servers really speak it."""

import math
import re
import zlib
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from ..._core.items import Attachment, ToolCall
from ..._core.model import Chunk, Message, ModelReply, ModelRequest, ReasoningChunk, ToolSpec
from ..attachments import PDF
from ..families import is_by_openai
from ..settings import Settings
from ..target import Target
from . import schemas
from .base import (
    PartialCall,
    Protocol,
    Reader,
    answers_now,
    count,
    is_whole,
    may_go_on,
    text_of,
)
from .encoding import Json, as_function, body, call_name, data_url, dumps, encode, merged
from .think import ThinkTags

# Gateways pass each vendor's own finish reason on, so one is known by the words in it.
_FAILED = r"error|abort|cancel|timeout|insufficient|malformed|unexpected"
_FILTERED = r"filter|refus|sensitive|safety|recitation|prohibited|guardrail|block|spii|moderat"
_CUT = r"length|max_|limit|window"
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_FILLER = b'{"role":"assistant","content":"I have the results."}'


class ChatCompletions(Protocol):
    path = "/chat/completions"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._is_claude = self.preset.router and "anthropic/" in target.model

    def begin(self, request: ModelRequest, settings: Settings) -> tuple[bytes, Reader]:
        preset = self.preset
        fields: Json = {"model": self.target.model, "stream": True}
        fields[preset.cap_field] = request.max_tokens
        if preset.asks_for_usage:
            fields["stream_options"] = {"include_usage": True}
        if request.tools and not request.may_call_tools:
            fields["tool_choice"] = "none"
        if settings.effort and preset.router:
            fields["reasoning"] = {"effort": settings.effort}
        elif settings.effort == "none" and preset.thinking_switch:
            fields["thinking"] = {"type": "disabled"}
        elif settings.effort:
            fields["reasoning_effort"] = settings.effort
        if self._is_claude and may_go_on(request):
            fields["cache_control"] = {"type": "ephemeral"}
        instructions = request.instructions
        if form := self._response_format(request):
            fields["response_format"] = form
            # Anthropic's own imitation of this protocol ignores the field.
            if "json_schema" in form and (self._is_claude or "claude" not in self.target.model):
                instructions = self.beside_schema(request)
        system = encode({"role": "system", "content": instructions}) if instructions else b""
        tools, encoded = self.encoded_tools(request), self.all_encoded(request.messages)
        reader = ChatReader(self.owner, request.max_tokens, reports_cost=preset.router)
        if self._is_claude:
            reader.prefix = self._add_thoughts(
                request.messages, encoded, zlib.crc32(system + tools)
            )
        messages = [system, *self._history(request.messages, encoded)]
        return body(merged(fields, settings.fields), tools=[tools], messages=messages), reader

    def _add_thoughts(self, messages: Sequence[Message], encoded: list[bytes], prefix: int) -> int:
        """Claude's go back only while all before them is unchanged. Returns the new checksum."""
        for place, message in enumerate(messages):
            kept = self.kept(message.opaque)
            if kept.get("prefix") == prefix:
                details = encode(kept["details"])
                encoded[place] = b'%b,"reasoning_details":%b}' % (encoded[place][:-1], details)
            prefix = zlib.crc32(encoded[place], prefix)
            for each in message.attachments if message.call else ():  # these are sent apart
                prefix = zlib.crc32(b"%d" % len(each.data), prefix)
        return prefix

    def _response_format(self, request: ModelRequest) -> Json | None:
        schema, mode = request.output_schema, self.preset.output
        if schema is None or (request.tools and not self.preset.format_beside_tools):
            return None
        if mode == "strict" and (closed := schemas.strict(schema)):
            described = {"name": "answer", "schema": closed, "strict": True}
            return {"type": "json_schema", "json_schema": described}
        if not answers_now(request):
            return None
        if mode == "json":
            return {"type": "json_object"}
        if self._is_claude and not (schema := schemas.strict(schema)):
            return None
        if is_by_openai(self.target.model):
            schema = schemas.without_implied_types(schema)
        return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}

    def _history(self, messages: Sequence[Message], encoded: list[bytes]) -> list[bytes]:
        filler = _FILLER if self.preset.assistant_after_tool else b""
        if not filler and not any(map(attrgetter("attachments"), messages)):
            return encoded
        pieces: list[bytes] = []
        shown: list[bytes] = []  # a tool message holds text only, so these follow the results
        after_tool = False
        for message, piece in zip(messages, encoded, strict=True):
            if after_tool and message.role != "tool":
                if shown or message.role == "user":
                    pieces += [filler, *shown]
                    shown = []
                after_tool = False
            pieces.append(piece)
            if message.role == "tool":
                after_tool = True
                if message.attachments:
                    shown.append(self._shown(message))
        return [*pieces, filler, *shown] if shown else pieces

    def _shown(self, result: Message) -> bytes:
        key = ("shown", self.preset.pdfs)
        if key not in result._encoded:
            assert result.call
            text = f"Attached to the result of {call_name(result.call)}:"
            content = self._content(text, result.attachments)
            result._encoded[key] = encode({"role": "user", "content": content})
        piece: bytes = result._encoded[key]
        return piece

    def describe_tool(self, tool: ToolSpec) -> Json:
        return as_function(tool, schemas.plain_root(tool.parameters))

    def encode_message(self, message: Message) -> bytes:
        if message.call:
            answered = self.call_id(message.call)
            return encode({"role": "tool", "tool_call_id": answered, "content": message.text})
        if message.role == "user":
            content = self._content(message.text, message.attachments)
            return encode({"role": "user", "content": content})
        said: Json = {"role": "assistant", "content": message.text}
        if message.calls:
            said["tool_calls"] = [self._call(call, message) for call in message.calls]
        return encode(said | self._reasoning(message))

    def _reasoning(self, message: Message) -> Json:
        """A server gets its reasoning back in the field that it used."""
        kept, echo = self.kept(message.opaque), self.preset.reasoning_echo
        if self._is_claude:
            return {}
        if echo == "always":
            return {"reasoning_content": message.reasoning if kept else ""}
        if "details" in kept:
            return {"reasoning_details": kept["details"]}
        if echo == "never" or "field" not in kept:
            return {}
        if kept["field"] != "content":
            return {kept["field"]: message.reasoning}
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": message.reasoning}]}
        said = [{"type": "text", "text": message.text}] if message.text else []
        return {"content": [thought, *said]}

    def _call(self, call: ToolCall, message: Message) -> Json:
        function = {"name": call_name(call), "arguments": dumps(call.arguments)}
        described: Json = {"id": self.call_id(call), "type": "function", "function": function}
        if extra := self.kept(call.opaque).get("extra_content"):
            described["extra_content"] = extra
        elif self.preset.signs_calls and call is message.calls[0]:  # the first signs for all
            described["extra_content"] = _UNSIGNED
        return described

    def _content(self, text: str, attachments: Sequence[Attachment]) -> str | list[Json]:
        if not attachments:
            return text
        said = [{"type": "text", "text": text}] if text else []
        return [*said, *map(self._part, attachments)]

    def _part(self, attachment: Attachment) -> Json:
        url = data_url(attachment)
        kind = self.preset.pdfs if attachment.media_type == PDF else "image_url"
        if kind == "file":
            name = attachment.name or "document.pdf"
            return {"type": "file", "file": {"filename": name, "file_data": url}}
        if kind == "document_url":
            return {"type": "document_url", "document_url": url}
        return {"type": "image_url", "image_url": {"url": url}}


class ChatReader(Reader):
    def __init__(self, owner: str, max_tokens: int, *, reports_cost: bool = False) -> None:
        super().__init__(owner, max_tokens)
        self.prefix: int | None = None
        """A checksum of all that precedes the reply, where its reasoning is bound to that."""
        self._reports_cost = reports_cost
        self._usd: float | None = None
        self._gave_reason = False
        self._counted_after_reason = False
        self._tags = ThinkTags()
        self._reasoning_field = ""
        self._details: list[Json] = []
        self._by_index: dict[int, PartialCall] = {}

    def read(self, event: Json, chunks: list[Chunk]) -> None:
        before = len(chunks)
        if event.get("error") or event.get("object") == "error":
            self.fail(event)
        for choice in () if self.ended else event.get("choices") or ():
            if delta := choice.get("delta"):
                content = delta.get("content")
                if len(delta) > 1 or not isinstance(content, str):
                    self._read_delta(delta, chunks)
                else:
                    self._tags.feed(content, chunks)
            if reason := choice.get("finish_reason"):
                self._read_reason(reason, choice)
        if len(chunks) > before:  # a count that came earlier was only a running one
            self.output_tokens = self._usd = None
        if usage := event.get("usage"):
            self._read_usage(usage)
            self.read_terms(usage | event)

    def read_done(self) -> None:
        self.complete = self.ended = True

    def _read_reason(self, reason: str, choice: Json) -> None:
        if re.search(_FAILED, reason, re.IGNORECASE):
            self.fail(choice.get("error") or f"the reply ended with {reason}")
            return
        if re.search(_FILTERED, reason, re.IGNORECASE):
            self.finish = "filtered"
        elif re.search(_CUT, reason, re.IGNORECASE):
            self.finish = "length"
        self.complete = self._gave_reason = True  # usage or an error may still follow

    def _read_delta(self, delta: Json, chunks: list[Chunk]) -> None:
        for name in ("reasoning_content", "reasoning"):
            if delta.get(name):
                self._think(name, delta[name], chunks)
                break  # servers in transition send both
        for fragment in delta.get("reasoning_details") or ():
            self._read_detail(fragment)
        content = delta.get("content")
        for part in content if isinstance(content, list) else [{"text": content}]:
            for thought in part.get("thinking") or ():
                self._think("content", thought.get("text"), chunks)
            if text := text_of(part.get("text")):
                self._tags.feed(text, chunks)
        if refusal := text_of(delta.get("refusal")):
            self.finish = "filtered"
            self._tags.feed(refusal, chunks)
        for part in delta.get("tool_calls") or ():
            function = part.get("function") or {}
            call = self._call_for(part, function)
            call.id = call.id or text_of(part.get("id"))
            call.name = call.name or text_of(function.get("name"))
            if part.get("extra_content"):
                call.kept["extra_content"] = part["extra_content"]
            chunks.append(call.extend(function.get("arguments")))

    def _think(self, field: str, text: Any, chunks: list[Chunk]) -> None:
        self._reasoning_field, self._tags.saw_reasoning = field, True
        chunks.append(ReasoningChunk(text_of(text)))

    def _read_detail(self, fragment: Json) -> None:
        last = self._details[-1] if self._details else {}
        same = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
        if not last or not same or "data" in fragment:  # encrypted ones come whole
            self._details.append(dict(fragment))
            return
        for key, value in fragment.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value

    def _call_for(self, part: Json, function: Json) -> PartialCall:
        """Neither index nor id is dependable: either may be missing, empty or repeated."""
        index, given_id = part.get("index"), part.get("id")
        if index is not None:
            call = self._by_index.get(index)
        else:
            call = self.calls[-1] if self.calls else None
        if call and given_id and call.id and given_id != call.id:
            known = next((each for each in self.calls if each.id == given_id), None)
            call = known or (None if function.get("name") else call)
        elif call and call.name and function.get("name") and _starts_again(call, function):
            call = None
        call = call or self.new_call()
        if index is not None:
            self._by_index[index] = call
        return call

    def _read_usage(self, usage: Json) -> None:
        prompt, total = count(usage.get("prompt_tokens")), count(usage.get("total_tokens"))
        completion = count(usage.get("completion_tokens"))
        if prompt is not None and total is not None:  # some leave reasoning out of the completion
            completion = max(completion or 0, total - prompt)
        if not prompt and not completion:
            return  # a placeholder, which must not replace an earlier count
        self.input_tokens, self.output_tokens = prompt, completion
        self._counted_after_reason = self._gave_reason
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
        self.cache_read_tokens = count(cached) or 0
        self.cache_write_tokens = count(details.get("cache_write_tokens")) or 0
        if self._reports_cost and usage.get("cost") is not None:
            usd = float(usage["cost"])
            if usage.get("is_byok"):  # the vendor bills the user's own key on top
                usd += (usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
            self._usd = usd if 0 <= usd < math.inf else None

    def reply(self) -> ModelReply:
        if not (self.ended or self._counted_after_reason):  # the last count never came
            self.output_tokens = self._usd = None
        if not self._gave_reason and self.used_whole_cap():
            self.finish = "length"
        if self.calls and self.finish != "stop":
            self.calls[-1].cut = True
        kept: Json = {"field": self._reasoning_field} if self._reasoning_field else {}
        if self._details:
            kept["details"] = self._details
            if self.prefix is not None:
                kept["prefix"] = self.prefix
            for call in self.calls:  # the details may refer to a call by the server's id
                call.kept["id"] = call.id
        return self.make_reply(kept, usd=self._usd, **self._tags.corrections())


def _starts_again(call: PartialCall, function: Json) -> bool:
    """Whether a named part is a new call, where no index or id tells it from the last."""
    if function["name"] != call.name:
        return True
    arguments = function.get("arguments")
    opens = isinstance(arguments, dict) or text_of(arguments).lstrip().startswith("{")
    return opens and is_whole("".join(call.pieces))
