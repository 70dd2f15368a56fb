"""Ollama's native API, the only one of its APIs that can forbid cutting the conversation."""

from ..._core.model import Chunk, Message, ModelReply, ModelRequest, ReasoningChunk, ToolSpec
from ..settings import Settings
from . import schemas
from .base import Protocol, Reader, answers_now, count, text_of
from .encoding import Json, as_function, body, call_name, encode, merged
from .framing import JsonLines
from .think import ThinkTags

DEFAULT_WINDOW = 16_384
_TOP_LEVEL = ("think", "keep_alive", "logprobs", "top_logprobs")


class Ollama(Protocol):
    path = "/api/chat"

    def begin(self, request: ModelRequest, settings: Settings) -> tuple[bytes, Reader]:
        given = dict(settings.fields)
        fields: Json = {"model": self.target.model, "stream": True}
        fields |= {"truncate": False, "shift": False}
        if settings.effort:
            fields["think"] = settings.effort != "none" and settings.reasoning
        fields |= {name: given.pop(name) for name in _TOP_LEVEL if name in given}
        options = merged({"num_ctx": DEFAULT_WINDOW}, {**given.pop("options", {}), **given})
        fields["options"] = options | {"num_predict": request.max_tokens}
        if request.output_schema is not None and answers_now(request):
            fields["format"] = request.output_schema
        instructions = request.instructions
        system = encode({"role": "system", "content": instructions}) if instructions else b""
        content = body(
            fields,
            # There is no `tool_choice`, so tools that may not be called are left out.
            tools=[self.encoded_tools(request)] if request.may_call_tools else [],
            messages=[system, *self.all_encoded(request.messages)],
        )
        return content, OllamaReader(self.owner, request.max_tokens)

    def describe_tool(self, tool: ToolSpec) -> Json:
        # Ollama drops `$ref`.
        return as_function(tool, schemas.inline(schemas.plain_root(tool.parameters)))

    def encode_message(self, message: Message) -> bytes:
        said: Json = {"role": message.role, "content": message.text}
        if message.attachments:
            said["images"] = [each.data for each in message.attachments]
        if message.call:
            said |= {"tool_name": call_name(message.call), "tool_call_id": message.call.call_id}
        if self.kept(message.opaque):
            said["thinking"] = message.reasoning
        if message.calls:
            said["tool_calls"] = [
                {"id": c.call_id, "function": {"name": call_name(c), "arguments": c.arguments}}
                for c in message.calls
            ]
        return encode(said)


class OllamaReader(Reader):
    framing = JsonLines

    def __init__(self, owner: str, max_tokens: int) -> None:
        super().__init__(owner, max_tokens)
        self._tags = ThinkTags()
        self._kept: Json = {}

    def read(self, event: Json, chunks: list[Chunk]) -> None:
        if event.get("error"):
            self.fail(event)
            return
        message = event.get("message") or {}
        if thought := text_of(message.get("thinking")):
            self._kept["field"], self._tags.saw_reasoning = "thinking", True
            chunks.append(ReasoningChunk(thought))
        if text := text_of(message.get("content")):
            self._tags.feed(text, chunks)
        for each in message.get("tool_calls") or ():
            call = self.new_call()
            call.name = text_of(each["function"]["name"])
            chunks.append(call.extend(each["function"].get("arguments")))
        if event.get("done"):
            self.input_tokens = count(event.get("prompt_eval_count"))
            self.output_tokens = count(event.get("eval_count"))
            self.finish = "length" if event.get("done_reason") == "length" else "stop"
            self.complete = self.ended = True

    def reply(self) -> ModelReply:
        return self.make_reply(self._kept, **self._tags.corrections())
