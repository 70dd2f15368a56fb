"""A scripted model, for testing your own agents without a server."""

import asyncio as _asyncio
import json as _json
import re as _re
from collections import abc as _abc
from typing import Any as _Any

from ._core import errors as _errors
from ._core import model as _model
from ._core import usage as _usage

__all__ = ["ScriptedModel", "call"]


def call(name: str, /, **arguments: _Any) -> _model.ModelCall:
    """A tool call, for a script."""
    return _model.ModelCall(name, _json.dumps(arguments))


class ScriptedModel:
    """Gives the scripted replies in order, and fails when they run out.

    A reply is text, a `call(...)`, a list of both, an exception to raise, or a function that takes
    the request and returns one of those. Four characters count as one token, and text is cut at
    the request's `max_tokens`.

    Args:
        replies: Any iterable, such as `itertools.repeat(...)` for a model that never stops.
        delay: Seconds before each word and each call.
        price: What the tokens cost. None makes a model whose price is unknown.

    Attributes:
        requests: What the model was sent, each with `instructions`, `messages` and `tools`.
    """

    name = "scripted"

    def __init__(
        self,
        replies: _abc.Iterable[_Any],
        *,
        delay: float = 0.0,
        price: _usage.Price | None = _usage.FREE,
    ) -> None:
        self.requests: list[_model.ModelRequest] = []
        self.price = price
        self._replies = iter([replies] if isinstance(replies, str) else replies)
        self._delay = delay

    async def stream(self, request: _model.ModelRequest) -> _abc.AsyncIterator[_model.Chunk]:
        """Yield the next reply piece by piece, as a real model does."""
        self.requests.append(request)
        ran_out = _errors.ModelError(
            f"The script has no reply for request {len(self.requests)}. Add one.", refused=True
        )
        reply = next(self._replies, ran_out)
        reply = reply(request) if callable(reply) else reply
        room = 4 * request.max_tokens
        calls: list[_model.ModelCall] = []
        for part in reply if isinstance(reply, list | tuple) else [reply]:
            if isinstance(part, BaseException):
                raise part
            if isinstance(part, _model.ModelCall):
                await _asyncio.sleep(self._delay)
                text = part.arguments
                text = text if isinstance(text, str) else _json.dumps(text)
                yield _model.CallChunk(len(calls), part.name, text)
                room -= len(part.name) + len(text)
                calls.append(_model.ModelCall(part.name, text, cut=room < 0))
                continue
            for word in _re.findall(r"\S+\s*|\s+", part[: max(0, room)]):
                await _asyncio.sleep(self._delay)
                yield word
            room -= len(part)
        read = len(request.instructions) + sum(len(each.text) for each in request.messages)
        yield _model.ModelReply(
            calls=calls,
            finish="length" if room < 0 else "stop",
            input_tokens=read // 4 + 1,
            output_tokens=request.max_tokens - max(0, room) // 4,
        )
