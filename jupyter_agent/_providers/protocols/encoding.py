"""JSON for requests, built from pieces so that a long history is not encoded on every step."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..._core.errors import ConfigError
from ..._core.items import Attachment, ToolCall
from ..._core.model import ToolSpec

Json = dict[str, Any]


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    raise ConfigError(
        f"A {type(value).__name__} in the settings or a tool's schema cannot be sent. "
        "Use text, numbers, lists and dicts."
    )


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
)


def dumps(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except ValueError:  # NaN, which Python reads and no server does
        return _ENCODER.encode(json.loads(json.dumps(value, default=_plain), parse_constant=str))


def encode(*values: Any) -> bytes:
    """The values with commas between them, ready to be part of an array."""
    return dumps(values)[1:-1].encode(errors="replace")


def body(fields: Json, **arrays: Iterable[bytes]) -> bytes:
    """An object of `fields`, and of those `arrays` of encoded pieces that are not empty."""
    parts = [encode(fields)[:-1]]
    for name, pieces in arrays.items():
        if joined := b",".join(filter(None, pieces)):
            parts += [b',"', name.encode(), b'":[', joined, b"]"]
    return b"".join([*parts, b"}"])


def call_name(call: ToolCall) -> str:
    """A model may invent a name that its own server would reject in the history."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"


def as_function(tool: ToolSpec, parameters: Json) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}


def data_url(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{attachment.data}"


def merged(ours: Json, theirs: Mapping[str, Any]) -> Json:
    """The user's fields over ours, keeping the rest of an object that both set."""
    result = dict(ours)
    for name, value in theirs.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(result.get(name), dict):
            result[name] = {**result[name], **value}
        else:
            result[name] = value
    return result
