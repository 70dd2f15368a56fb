"""How many tokens a request holds: at most, for the cap, and probably, for the window."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._core.model import Message, ModelRequest

BYTES_PER_TOKEN = 3
"""On the careful side for prose and code."""

# What a provider adds around the messages, and its own words on how to call tools.
_TEMPLATE_TOKENS = 64
_TOOL_TEMPLATE_TOKENS = 512


@dataclass(frozen=True, slots=True)
class Counted:
    """What the provider counted for the start of a conversation."""

    preamble: int
    """A hash of the model, instructions and tools, without which the count means nothing."""
    tokens: int
    most_tokens: int
    """Our own upper bound for the same input."""


class Sizer:
    """Wherever `counted` is given, the request's messages begin with those that were counted."""

    def __init__(self, model_name: str) -> None:
        self._model_name = model_name
        self._parts: tuple[Any, ...] = (None, None, None)
        self._preamble = (0, 0)
        self._messages: Sequence[Message] = ()
        self._message_tokens = 0

    def at_most(self, request: ModelRequest, counted: Counted | None) -> int:
        return sum(self._known_and_new(request, counted))

    def probably(self, request: ModelRequest, counted: Counted | None) -> int:
        known, new = self._known_and_new(request, counted)
        # What is new is often a table of numbers, which takes more tokens than prose.
        return known + new // (2 if known else BYTES_PER_TOKEN)

    def count(self, request: ModelRequest, tokens: int) -> Counted:
        preamble, most_tokens = self._measure(request)
        return Counted(preamble, tokens, most_tokens)

    def _known_and_new(self, request: ModelRequest, counted: Counted | None) -> tuple[int, int]:
        preamble, most_tokens = self._measure(request)
        if counted and counted.preamble == preamble and counted.most_tokens <= most_tokens:
            return counted.tokens, most_tokens - counted.most_tokens
        return 0, most_tokens

    def _measure(self, request: ModelRequest) -> tuple[int, int]:
        """The preamble's hash, and the most tokens that the request could hold."""
        parts = (request.instructions, request.tools, request.output_schema)
        if any(part is not last for part, last in zip(parts, self._parts, strict=True)):
            tools = [[tool.name, tool.description, tool.parameters] for tool in request.tools]
            text = request.instructions
            if tools or request.output_schema:
                text += json.dumps([tools, request.output_schema], ensure_ascii=False, default=str)
            template = _TOOL_TEMPLATE_TOKENS if tools else _TEMPLATE_TOKENS
            size = len(text.encode(errors="replace")) + template
            self._parts, self._preamble = parts, (hash((self._model_name, text)), size)
        if request.messages is not self._messages:  # one request is measured several times
            self._messages = tuple(request.messages)
            self._message_tokens = sum([message._most_tokens for message in self._messages])
        preamble, size = self._preamble
        return preamble, size + self._message_tokens
