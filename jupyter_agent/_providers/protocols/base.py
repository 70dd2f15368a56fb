"""What the protocols share: a writer of requests, and a reader for each reply."""

import codecs
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from ..._core.items import ToolCall
from ..._core.model import (
    CallChunk,
    Chunk,
    Message,
    ModelCall,
    ModelReply,
    ModelRequest,
    ToolSpec,
    schema_in_words,
)
from ..families import is_shown_the_schema
from ..settings import Settings
from ..target import Target
from .encoding import Json, dumps, encode
from .framing import JsonLines, ServerSentEvents

Finish = Literal["stop", "length", "filtered"]

_TERMS = ("service_tier", "speed", "inference_geo")
_IN_JSON = "Answer in JSON."
"""Claude caches the schema only if there are instructions to mark."""
_LONGEST_STRAY = 65_536
_decode = json.JSONDecoder(strict=False).decode


class Protocol(ABC):
    path: str

    def __init__(self, target: Target) -> None:
        self.target = target
        self.preset = target.preset
        self.owner = target.owner
        # Two presets may share a gateway and a model, and still encode differently.
        self._cache_key = f"{self.owner} {hash(self.preset)}"
        self._tools: tuple[tuple[ToolSpec, ...], bytes] = ((), b"")

    @abstractmethod
    def begin(self, request: ModelRequest, settings: Settings) -> tuple[bytes, "Reader"]:
        """The request's body, and the reader for its reply."""

    @abstractmethod
    def encode_message(self, message: Message) -> bytes: ...

    @abstractmethod
    def describe_tool(self, tool: ToolSpec) -> Json: ...

    def headers(self, settings: Settings) -> dict[str, str]:
        return {}

    def beside_schema(self, request: ModelRequest) -> str:
        """The instructions for a request that has the schema in a field of its own.

        A vendor shows that to the model and bills it, so they need not repeat it. Other servers
        only make a grammar of it. A repair does repeat it, in case a gateway dropped the field.
        """
        target, schema = self.target, request.output_schema
        is_hosted = self.preset.output == "strict" and target.is_vendor
        if schema and request.may_call_tools and (is_hosted or is_shown_the_schema(target.model)):
            words = schema_in_words(schema)
            if request.instructions == words and "claude" not in target.model.lower():
                return ""
            return request.instructions.replace(words, _IN_JSON)
        return request.instructions

    def encoded(self, message: Message) -> bytes:
        piece: bytes | None = message._encoded.get(self._cache_key)
        if piece is None:
            piece = message._encoded[self._cache_key] = self.encode_message(message)
        return piece

    def all_encoded(self, messages: Sequence[Message]) -> list[bytes]:
        """With no call for those that are known, which in a long conversation is nearly all."""
        key = self._cache_key
        return [message._encoded.get(key) or self.encoded(message) for message in messages]

    def encoded_tools(self, request: ModelRequest) -> bytes:
        tools = tuple(request.tools)
        if tools != self._tools[0]:
            self._tools = tools, encode(*map(self.describe_tool, tools))
        return self._tools[1]

    def kept(self, opaque: Mapping[str, Any]) -> Mapping[str, Any]:
        """What this model asked to get back with a message or a call."""
        return opaque.get(self.owner) or {}

    def call_id(self, call: ToolCall) -> str:
        return self.kept(call.opaque).get("id") or call.call_id


def answers_now(request: ModelRequest) -> bool:
    """Most servers enforce a schema with a grammar, which would rule out calling a tool."""
    return not (request.tools and request.may_call_tools)


def may_go_on(request: ModelRequest) -> bool:
    """Caching a conversation is worth the dearer write only if another request is likely."""
    return bool(request.tools) or len(request.messages) > 1


@dataclass(slots=True)
class PartialCall:
    index: int
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    kept: Json = field(default_factory=dict)
    cut: bool = False

    def extend(self, arguments: Any) -> CallChunk:
        """Servers send JSON text in pieces, or a whole object."""
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else dumps(arguments)
        self.pieces.append(arguments)
        return CallChunk(self.index, self.name, arguments)


class Reader(ABC):
    """Folds one reply's bytes into chunks, and then into a `ModelReply`."""

    framing: ClassVar[type[JsonLines]] = ServerSentEvents

    def __init__(self, owner: str, max_tokens: int) -> None:
        self.owner = owner
        self.max_tokens = max_tokens
        self.complete = False
        """The finish marker has come."""
        self.ended = False
        """Nothing more can come."""
        self.error: Any = None
        """The body of an error inside the stream."""
        self.unreadable = b""
        """An event that is not of this protocol."""
        self.finish: Finish = "stop"
        self.spoiled: Literal["", "window", "schema"] = ""
        """Why the reply is of no use, though it is paid for."""
        self.calls: list[PartialCall] = []
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self.cache_read_tokens = 0
        self.cache_write_tokens = 0
        self._terms: dict[str, str] = {}
        self._frames = self.framing()
        self._start: bytes | None = b""

    @abstractmethod
    def read(self, event: Json, chunks: list[Chunk]) -> None:
        """Take one event, and append what it adds to `chunks`."""

    @abstractmethod
    def reply(self) -> ModelReply: ...

    def read_done(self) -> None:
        """Take the `[DONE]` line, which gateways also add to protocols that have none."""
        self.ended = True

    def feed(self, data: bytes) -> list[Chunk]:
        if self._start is not None and len(self._start) < _LONGEST_STRAY:
            data = data if self._start else data.removeprefix(codecs.BOM_UTF8)
            self._start += data
        try:
            payloads = self._frames.feed(data)
        except ValueError as error:
            self.unreadable, self.ended, payloads = str(error).encode(), True, []
        return self._read_all(payloads)

    def close(self) -> list[Chunk]:
        if self.ended:
            return []
        chunks = self._read_all(self._frames.close())
        self.unreadable = b""  # half an event: whether the reply is whole is up to `complete`
        return chunks

    @property
    def stray(self) -> bytes:
        """The start of a body that was no stream at all, such as a web page."""
        start = (self._start or b"").strip()
        framed = start[:1] == b":" or any(f.startswith(start[:5]) for f in (b"data:", b"event"))
        return b"" if framed else start

    def _read_all(self, payloads: Sequence[bytes]) -> list[Chunk]:
        chunks: list[Chunk] = []
        for payload in payloads:
            if self.ended:
                break
            self._start = None
            if payload == b"[DONE]":
                self.read_done()
                continue
            try:
                self.read(_decode(payload.decode(errors="replace")), chunks)
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                self.unreadable, self.ended = payload, True
        return chunks

    def fail(self, body: Any) -> None:
        self.error, self.ended = body, True

    def read_terms(self, said: Json) -> None:
        """What an account's own defaults chose, which may change the price."""
        self._terms |= {name: said[name] for name in _TERMS if isinstance(said.get(name), str)}

    def new_call(self) -> PartialCall:
        self.calls.append(PartialCall(len(self.calls)))
        return self.calls[-1]

    def used_whole_cap(self) -> bool:
        """For servers that do not say when the output limit ended a reply."""
        return (self.output_tokens or 0) >= self.max_tokens

    def make_reply(self, kept: Json, **fields: Any) -> ModelReply:
        return ModelReply(
            calls=[self._whole(call) for call in self.calls],
            finish=self.finish,
            # No real request is free: a zero is a server that does not count.
            input_tokens=self.input_tokens or None,
            output_tokens=self.output_tokens or None,
            cache_read_tokens=self.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens,
            opaque={self.owner: kept} if kept else {},
            terms=self._terms,
            **fields,
        )

    def _whole(self, call: PartialCall) -> ModelCall:
        arguments = "".join(call.pieces)
        if not call.cut and arguments.strip() in ("", "null"):
            arguments = "{}"
        return ModelCall(
            call.name, arguments, {self.owner: call.kept} if call.kept else {}, call.cut
        )


def count(value: Any) -> int | None:
    """A token count as reported. Nonsense is no report, and must not refund the quota."""
    return int(value) if isinstance(value, int | float) and 0 <= value < 1e12 else None


def text_of(value: Any) -> str:
    if not isinstance(value, str | None):
        raise TypeError("not text")
    return value or ""


def is_whole(arguments: str) -> bool:
    try:
        return isinstance(_decode(arguments), dict)
    except ValueError:
        return False
