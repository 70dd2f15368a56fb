"""The model port: what the runtime sends to a model, and what it expects back."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from .items import Attachment, ToolCall
from .usage import Price

LARGE_MAX_TOKENS = 32_000
"""The output cap where the agent sets none, if the model and its window allow that much."""
SMALL_MAX_TOKENS = 4096
"""What any model takes, and what is kept free in its window."""

_TOKENS_PER_MESSAGE = 16  # a chat template's markers around each message or call


@dataclass(frozen=True, kw_only=True)
class Message:
    """One message in no provider's form.

    An assistant message with `calls` is followed at once by one tool message for each, in order.
    """

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    opaque: Mapping[str, Any] = field(default_factory=dict, repr=False)
    call: ToolCall | None = None
    """The call that a tool message answers."""
    is_error: bool = False
    _encoded: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """A provider's own cache, so that it encodes a message once and not on every step."""

    @cached_property
    def _most_tokens(self) -> int:
        """An upper bound, without attachments: no tokenizer makes more than one token of a byte."""
        extras = [[call.name, call.arguments, call.opaque] for call in self.calls]
        text = self.text + self.reasoning
        if extras or self.opaque:
            text += json.dumps([extras, self.opaque], ensure_ascii=False, default=str)
        markers = _TOKENS_PER_MESSAGE * (1 + len(self.calls))
        return len(text.encode(errors="replace")) + markers


@dataclass(frozen=True, slots=True, kw_only=True)
class Extent:
    """The size of an image in pixels, or that of a document in pages and bytes of text."""

    width: int = 0
    height: int = 0
    pages: int = 0
    text_bytes: int = 0


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema whose root is an object."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelRequest:
    """One step's input. A model must write no more than `max_tokens`, or the cap cannot hold."""

    messages: Sequence[Message]
    instructions: str = ""
    tools: Sequence[ToolSpec] = ()
    max_tokens: int = SMALL_MAX_TOKENS
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The agent's `settings`, without `max_tokens`."""
    output_schema: Mapping[str, Any] | None = None
    """The JSON Schema, with an object at its root, that the final answer must match.

    `instructions` state it too, for a model that cannot enforce it.
    """
    may_call_tools: bool = True
    """False when the reply must be the final answer, though `tools` are still described."""


def schema_in_words(schema: Mapping[str, Any]) -> str:
    """As a request's instructions state it. Stored digests rest on these words."""
    return (
        "Give your final answer as one JSON object, and nothing else, that matches this "
        f"schema:\n{json.dumps(schema, ensure_ascii=False)}"
    )


@dataclass(frozen=True, slots=True)
class ModelCall:
    """A tool call as the model made it. `arguments` is an object, or JSON text, valid or not."""

    name: str
    arguments: Mapping[str, Any] | str = ""
    opaque: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """JSON that the provider needs back with this call, such as its own id for it."""
    cut: bool = False
    """The call may be incomplete, and must not run even if its arguments parse."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelReply:
    """The last thing that a model's stream yields. A stream that lacks it broke off."""

    calls: Sequence[ModelCall] = ()
    finish: Literal["stop", "length", "filtered"] = "stop"
    input_tokens: int | None = None
    """All input, cached included. None if the server did not say."""
    output_tokens: int | None = None
    """All output, reasoning included. None if the server did not say."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float | None = None
    """The cost, if the server reported it."""
    text: str | None = None
    """Replaces the streamed text, if given."""
    reasoning: str | None = None
    """Replaces the streamed reasoning, if given."""
    opaque: Mapping[str, Any] = field(default_factory=dict, repr=False)
    terms: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What the server says that it billed under: `service_tier`, `speed` and `inference_geo`."""


@dataclass(frozen=True, slots=True)
class ReasoningChunk:
    text: str


@dataclass(frozen=True, slots=True)
class CallChunk:
    """A preview of `ModelReply.calls[index]`: its name so far, and more argument text."""

    index: int
    name: str
    arguments: str


Chunk = str | ReasoningChunk | CallChunk | ModelReply


class Model(Protocol):
    """Anything with a name that streams answer text, as `str`, and then one `ModelReply`.

    It runs on the runtime's event loop, must not block it, is stopped by cancellation, and
    raises `ModelError`. The runtime does the retrying. A request that ends without both token
    counts is charged its whole reservation, unless the model yielded nothing and raised
    `ModelError(..., refused=True)` or `ConfigError`. These attributes are optional:

    - `async def prepare(self, report: ReportProgress)`: slow set-up, awaited once in every
      run, before anything is reserved.
    - `price: Pricing`, read after `prepare`.
    - `context_window: int | None`: in tokens, so that a conversation is summarised in time.
    - `max_output_tokens: int | None`: the longest reply that it can write.
    - `reasons: bool`: whether it thinks before it answers, so that it needs room for that.
    - `attachment_tokens(extent: Extent) -> int`: the most that it bills for an image or a PDF.
    - `note: str`: a line for the card.
    - `endpoint: str`: requests that share it are slowed together after a 429.
    """

    @property
    def name(self) -> str: ...

    def stream(self, request: ModelRequest) -> AsyncIterator[Chunk]: ...


class Tariff(ABC):
    """A price that also depends on the request's settings, and on the terms of its reply."""

    @abstractmethod
    def __call__(
        self,
        input_tokens: int,
        request: ModelRequest | None = None,
        reply: ModelReply | None = None,
    ) -> Price:
        """Without a reply, the dearest that the request may turn out to have."""


Pricing = Price | Callable[[int], Price] | None
"""A price, or one that depends on a request's input tokens, or None if unknown."""

KeyFunction = Callable[[], str | Awaitable[str]]
"""Gives a key or a token, for each request."""

ReportProgress = Callable[[float | None, float | None, str], None]
"""Takes done, total and a message. Any thread may call it."""


def provider_of(model: str) -> str:
    return model.partition(":")[0].strip()


def served_by(model: str) -> str:
    """The embedded model takes no base_url, so one beside it is for a compatible server."""
    provider = provider_of(model)
    return "openai-chat" if provider == "local" else provider
