"""OpenAI's Responses API, without storage on the server."""

import zlib
from collections.abc import Sequence

from ..._core.items import Attachment, ToolCall
from ..._core.model import Chunk, Message, ModelReply, ModelRequest, ReasoningChunk, ToolSpec
from ..attachments import PDF
from ..settings import Settings
from . import schemas
from .base import PartialCall, Protocol, Reader, count, text_of
from .encoding import Json, body, call_name, data_url, dumps, encode, merged

_ANSWERS = (None, "final_answer")
"""The phases of a message that belong to the answer."""
_FAILED = ("failed", "cancelled")


class Responses(Protocol):
    path = "/responses"

    def begin(self, request: ModelRequest, settings: Settings) -> tuple[bytes, Reader]:
        fields: Json = {"model": self.target.model, "stream": True, "store": False}
        fields["max_output_tokens"] = request.max_tokens
        instructions = request.instructions
        if request.output_schema is not None:
            closed = schemas.strict(request.output_schema)
            form = {"type": "json_schema", "name": "answer", "strict": closed is not None}
            fields["text"] = {"format": form | {"schema": closed or request.output_schema}}
            instructions = self.beside_schema(request)
        if instructions:
            fields["instructions"] = instructions
        if request.tools and not request.may_call_tools:
            fields["tool_choice"] = "none"
        if settings.effort:
            fields["reasoning"] = {"effort": settings.effort}
        if settings.effort or "reasoning" in settings.fields:  # other models may reject this
            fields["include"] = ["reasoning.encrypted_content"]
        tools = self.encoded_tools(request)
        if self.target.is_vendor:
            fields["prompt_cache_key"] = f"{zlib.crc32(encode(instructions) + tools):08x}"
        history = self.all_encoded(request.messages)
        content = body(merged(fields, settings.fields), tools=[tools], input=history)
        return content, ResponsesReader(self.owner, request.max_tokens)

    def describe_tool(self, tool: ToolSpec) -> Json:
        # Strict is the default here, and would make every optional argument required.
        named = {"type": "function", "name": tool.name, "description": tool.description}
        return named | {"parameters": schemas.plain_root(tool.parameters), "strict": False}

    def encode_message(self, message: Message) -> bytes:
        if message.role == "assistant":
            return encode(*self._as_received(message) or _afresh(message))
        content = _content(message.text, message.attachments)
        if message.call:
            answer = {"type": "function_call_output", "call_id": message.call.call_id}
            return encode(answer | {"output": content})
        return encode({"type": "message", "role": "user", "content": content})

    def _as_received(self, message: Message) -> list[Json]:
        """The reply's items in their order, unless its text or calls have changed since."""
        outline = self.kept(message.opaque).get("outline", ())
        length = sum(item.get("length", 0) for item in outline)
        calls = sum(item["type"] == "function_call" for item in outline)
        if (length, calls) != (len(message.text), len(message.calls)):
            return []
        items = []
        text, remaining = message.text, iter(message.calls)
        for item in map(dict, outline):
            if item["type"] == "message":
                length = item.pop("length")
                item, text = _said(item.pop("aside", text[:length])) | item, text[length:]
            elif item["type"] == "function_call":
                item = _call(next(remaining)) | item
            items.append(item)
        return items


def _afresh(message: Message) -> list[Json]:
    said = [_said(message.text)] if message.text else []
    return [*said, *map(_call, message.calls)]


def _said(text: str) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "status": "completed", "content": content}


def _call(call: ToolCall) -> Json:
    named = {"type": "function_call", "call_id": call.call_id, "name": call_name(call)}
    return named | {"arguments": dumps(call.arguments)}


def _content(text: str, attachments: Sequence[Attachment]) -> str | list[Json]:
    if not attachments:
        return text
    parts: list[Json] = [{"type": "input_text", "text": text}] if text else []
    for each in attachments:
        if each.media_type == PDF:
            name = each.name or "document.pdf"
            parts.append({"type": "input_file", "filename": name, "file_data": data_url(each)})
        else:
            parts.append({"type": "input_image", "image_url": data_url(each), "detail": "auto"})
    return parts


class ResponsesReader(Reader):
    def __init__(self, owner: str, max_tokens: int) -> None:
        super().__init__(owner, max_tokens)
        self._by_item: dict[object, PartialCall] = {}
        self._done: list[Json] = []
        self._streamed_text = False
        self._text: str | None = None
        self._outline: list[Json] = []

    def read(self, event: Json, chunks: list[Chunk]) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self._streamed_text = True
                chunks.append(text_of(event["delta"]))
            case "response.refusal.delta":
                self.finish, self._streamed_text = "filtered", True
                chunks.append(text_of(event["delta"]))
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                chunks.append(ReasoningChunk(text_of(event["delta"])))
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                chunks.append(ReasoningChunk("\n\n"))
            case "response.output_item.added" if event["item"]["type"] == "function_call":
                call = self._call_for(event["item"])
                call.cut = True  # until its item is done
                chunks.append(call.extend(event["item"].get("arguments")))
            case "response.function_call_arguments.delta" if self.calls:
                call = self._by_item.get(event.get("item_id"), self.calls[-1])
                chunks.append(call.extend(event["delta"]))
            case "response.output_item.done":
                self._read_item(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                response = event["response"]  # gateways send any status as completed
                if event["type"] == "response.failed" or response.get("status") in _FAILED:
                    self.fail(response.get("error") or "the response failed")
                else:
                    self._read_end(response)
            case kind if kind == "error" or event.get("error"):
                self.fail(event)

    def _call_for(self, item: Json) -> PartialCall:
        names = [name for name in (item.get("id"), item.get("call_id")) if name]
        known = [self._by_item[name] for name in names if name in self._by_item]
        call = known[0] if known else self.new_call()
        self._by_item |= dict.fromkeys(names, call)
        call.name = text_of(item.get("name")) or call.name
        return call

    def _read_item(self, item: Json) -> None:
        self._done.append(item)
        if item["type"] == "message" and any(p.get("refusal") for p in item.get("content") or ()):
            self.finish = "filtered"
        elif item["type"] == "function_call":
            call = self._call_for(item)
            if item.get("arguments"):  # some servers send no deltas
                call.pieces.clear()
                call.extend(item["arguments"])
            call.cut = item.get("status") == "incomplete"

    def _read_end(self, response: Json) -> None:
        self._read_usage(response.get("usage") or {})
        self.read_terms(response)
        if not self._done:
            for item in response.get("output") or ():
                self._read_item(item)
        reason = (response.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter":
            self.finish = "filtered"
        elif self.finish == "stop" and (
            reason or response.get("status") == "incomplete" or self.used_whole_cap()
        ):
            self.finish = "length"
        if self.calls and self.finish != "stop":
            self.calls[-1].cut = True
        # Beside calls, commentary is all that the model says. Beside an answer it is no part of it.
        asides = [] if self.calls else [i for i in self._done if i.get("phase") not in _ANSWERS]
        self._outline = _outline(self._done, asides)
        text = "".join(_text(item) for item in self._done if item not in asides)
        self._text = text if asides or (text and not self._streamed_text) else None
        self.complete = self.ended = True

    def _read_usage(self, usage: Json) -> None:
        self.input_tokens = count(usage.get("input_tokens"))
        self.output_tokens = count(usage.get("output_tokens"))
        details = usage.get("input_tokens_details") or {}
        self.cache_read_tokens = count(details.get("cached_tokens")) or 0
        self.cache_write_tokens = count(details.get("cache_write_tokens")) or 0

    def reply(self) -> ModelReply:
        return self.make_reply({"outline": self._outline} if self._outline else {}, text=self._text)


def _text(item: Json) -> str:
    parts = item.get("content") or () if item["type"] == "message" else ()
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)


def _outline(items: list[Json], asides: list[Json]) -> list[Json]:
    """What must be sent back, without the text and the calls, which the history already holds."""
    thoughts = [item for item in items if item["type"] == "reasoning"]
    # Nothing is stored, so reasoning that has only an id cannot be referred to. And an item
    # whose id is sent needs the reasoning before it.
    whole = bool(thoughts) and all(t.get("encrypted_content") or t.get("content") for t in thoughts)
    outline: list[Json] = []
    for item in items:
        entry = {"type": item["type"]} | ({"id": item["id"]} if whole and item.get("id") else {})
        if item["type"] == "reasoning" and whole:
            given = {key: item[key] for key in ("encrypted_content", "content") if item.get(key)}
            outline.append(entry | given | {"summary": item.get("summary") or []})
        elif item["type"] == "message":
            phase = {"phase": item["phase"]} if item.get("phase") else {}
            said = (
                {"length": 0, "aside": _text(item)}
                if item in asides
                else {"length": len(_text(item))}
            )
            outline.append(entry | phase | said)
        elif item["type"] == "function_call":
            outline.append(entry)
    while outline and outline[-1]["type"] == "reasoning":  # rejected without an item after it
        outline.pop()
    return outline if whole or any("phase" in entry for entry in outline) else []
