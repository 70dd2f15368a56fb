"""What was sent to the model, one request at a time and only when asked for."""

import json
from collections.abc import Iterator

from markupsafe import Markup

from ..._core.model import Message, ModelRequest
from ..._core.record import RunRecord
from ..._core.text import clip, one_line
from ..html.controls import pager
from ..html.highlight import visible
from ..html.markup import folded, quiet, spaced, tag
from ..html.nodes import Node, box
from ..wire import ShowRequest

_TEXT_CHARACTERS = 30_000
_PROMPT_CHARACTERS = 130_000
"""The largest outline of a notebook fits."""
_REQUEST_CHARACTERS = 150_000
_MESSAGES = 200


def draw_sent(record: RunRecord, index: int, part: str) -> Node:
    requests = list(record.requests)
    event, last = requests[index], len(requests) - 1
    words = f"Request {index + 1} of {len(requests)}"
    if len(requests) == record.requests.maxlen:
        words = f"Request {index + 1} of the latest {len(requests)}"
    pages = pager("request", index, last, lambda to: ShowRequest(part=part, index=to))
    title = spaced(
        tag("strong", "", words), "answered from the store, so not sent" if event.replayed else None
    )
    head = box(
        "head",
        "table-foot",
        Node("title", tag("span", "", title)),
        Node("pager", pages) if last else None,
    )
    parts = (Node(str(n), html) for n, html in enumerate(_parts(event.request)))
    body = box(f"request {index}", "sent-parts", *parts, tabindex=0)
    shell = tag("div", "sent", role="region", aria_label="What was sent to the model")
    return Node("sent", shell, (head, body), only="live")


def _parts(request: ModelRequest) -> Iterator[Markup]:
    settings = {"max_tokens": request.max_tokens, **request.settings}
    yield folded("Settings", _text(_json(settings)))
    if request.tools:
        names = one_line(", ".join(tool.name for tool in request.tools), 100)
        specs = [[tool.name, tool.description, tool.parameters] for tool in request.tools]
        described = "\n\n".join(
            f"{name}: {about}\n{_json(schema)}" for name, about, schema in specs
        )
        yield folded(f"Tools: {names}", _text(described))
    if request.output_schema:
        yield folded("Schema of the answer", _text(_json(request.output_schema)))
    if request.instructions:
        yield _said("Instructions", request.instructions)
    latest: list[Markup] = []
    size = 0
    for message in reversed(request.messages):
        size += len(drawn := _message(message))
        if (latest and size > _REQUEST_CHARACTERS) or len(latest) == _MESSAGES:
            yield quiet(f"{len(request.messages) - len(latest):,} earlier messages are not shown.")
            break
        latest.append(drawn)
    yield from reversed(latest)


def _message(message: Message) -> Markup:
    who = f"Result of {message.call.name}" if message.call else message.role.capitalize()
    lines = [
        message.reasoning and f"[Reasoning] {message.reasoning}",
        message.text,
        *(f"[Call] {call.name} {_json(call.arguments)}" for call in message.calls),
        *(
            f"[Attached] {each.name or each.media_type}, {len(each.data) * 3 // 4:,} bytes"
            for each in message.attachments
        ),
    ]
    limit = _PROMPT_CHARACTERS if message.role == "user" else _TEXT_CHARACTERS
    return _said(one_line(who, 100), "\n".join(filter(None, lines)), limit)


def _said(who: str, text: str, limit: int = _TEXT_CHARACTERS) -> Markup:
    return tag("div", "", tag("div", "label", who), _text(text, limit))


def _text(text: str, limit: int = _TEXT_CHARACTERS) -> Markup:
    return tag("pre", "text", visible(clip(text, limit)))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
