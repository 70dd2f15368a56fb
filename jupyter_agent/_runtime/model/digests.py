"""Digests of all that a reply rests on, which are the same in every kernel and on every machine."""

import contextlib
import hashlib
import json
import platform
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._core.instructions import in_brief_form
from ..._core.items import AssistantMessage, Attachment, Item, ToolCallResult, UserMessage
from ..._core.model import Message, Model, ModelRequest
from ..._core.tool import Tool
from ..._values.copies import scrub_data
from .plan import Plan
from .reproducible import reproducible

NO_EFFECT = ("headers", "timeout")
"""The settings that cannot change a reply."""
SERVER = "the model's server"

# As in <Axes at 0x7f3a2c>, which differs in every kernel and tells the model nothing.
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,}")
_FRAMES = re.compile(r'^  File ".*\n(?:    .*\n)*', re.MULTILINE)


def digest(value: Any, length: int = 12) -> str:
    return _hashed(value).hex()[:length]


def _hashed(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).digest()


def refined(digest: str, details: str) -> str:
    return f"{digest}+{details}"


def is_alike(then: str | None, now: str | None) -> bool:
    """A recording without the details was made when the model was not told of them."""
    return then == now or (now or "").startswith(refined(then or "", ""))


def portable(text: str) -> str:
    """Without the working folder, which is another for whoever gets the notebook."""
    with contextlib.suppress(OSError):  # it was deleted
        if (folder := Path.cwd()).name:
            text = text.replace(str(folder), ".")
    return _ADDRESS.sub("", text)


def of_prompt(prompt: UserMessage | None) -> str:
    return digest(prompt and [portable(prompt.text), [a.data for a in prompt.attachments]], 24)


def of_setup(plan: Plan, tools: Mapping[str, Tool]) -> dict[str, str]:
    """Our own wording is left out, so that a recording outlives the version that made it."""
    offered = (
        name if tool.fingerprint else [name, tool.spec.description, tool.spec.parameters]
        for name, tool in sorted(tools.items())
        if not tool.is_extra
    )
    parts = {
        SERVER: getattr(plan.model, "endpoint", ""),
        "the instructions": plan.instructions.replace(plan.standard_instructions, "").strip(),
        "the tools": list(offered),
        "the settings": _with_effect(plan.settings),
        "the output type": plan.output and plan.output.schema,
    }
    return {name: digest(scrub_data(part)) for name, part in parts.items() if part}


def _with_effect(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in NO_EFFECT}


def of_turns(history: Sequence[Item], most: int) -> list[str]:
    """What each asked, found and answered. Being stopped and continued leaves no trace."""
    turns: list[list[Item]] = []
    for item in history:
        if isinstance(item, UserMessage) or not turns:
            turns.append([])
        turns[-1].append(item)
    return [digest(_gist(turn), 8) for turn in turns[-most:]]


def _gist(turn: list[Item]) -> list[Any]:
    asked = turn[0] if isinstance(turn[0], UserMessage) else None
    said = [each.text for each in turn if isinstance(each, AssistantMessage) and each.text]
    results = (each for each in turn if isinstance(each, ToolCallResult) and each.error is None)
    return [of_prompt(asked), said[-1:], sorted({_told(each.text, False) for each in results})]


def _told(text: str, failed: bool) -> str:
    """The frames of a traceback differ with the versions of the libraries."""
    return portable(reproducible(_FRAMES.sub("", text) if failed else text))


def of_result(result: ToolCallResult | None, tool: Tool | None) -> tuple[str, str]:
    """Its text, and the pictures that code drew, whose pixels vary with the libraries."""
    if result is None:
        return "", ""
    pictures, failed = result.attachments, result.error is not None
    if not (pictures and tool and (tool.fingerprint or tool.of_page)):
        return of_text(result.text, failed, pictures), ""
    return digest([_told(result.text, failed), not failed, len(pictures)]), of_pictures(pictures)


def of_text(text: str, failed: bool, attached: Sequence[Attachment]) -> str:
    return digest([_told(text, failed), not failed, [each.data for each in attached]])


def of_pictures(pictures: Sequence[Attachment]) -> str:
    """What drew them, and then their pixels."""
    versions = (getattr(sys.modules.get(name), "__version__", "") for name in ("matplotlib", "PIL"))
    drawn_by = digest([sys.platform, platform.machine(), *versions], 8)
    return f"{drawn_by} {digest([each.data for each in pictures])}"


def of_changes(request: ModelRequest, sent: ModelRequest, context: Sequence[str]) -> str:
    """What middleware made of a request, apart from the context that it already had."""
    names = ("instructions", "tools", "settings", "max_tokens", "output_schema", "may_call_tools")
    changed = {n: getattr(sent, n) for n in names if getattr(sent, n) != getattr(request, n)}
    if "instructions" in changed:
        changed["instructions"] = in_brief_form(sent.instructions)
    if "settings" in changed and _with_effect(sent.settings) == _with_effect(request.settings):
        del changed["settings"]
    elif "settings" in changed:
        changed["settings"] = _with_effect(sent.settings)
    given = {(each.role, each.text) for each in request.messages}
    added = []
    for message in sent.messages:
        if (message.role, text := message.text) not in given:
            for told in filter(None, context):
                text = text.replace(f"{told}\n\n", "")
            added.append(portable(text))
    dropped = len(request.messages) - len(sent.messages)
    return digest(scrub_data([changed, added, dropped])) if changed or added or dropped else ""


def of_request(model: Model, request: ModelRequest) -> str:
    """Formats 1 and 2 keyed each reply by this, so it must not change."""
    preamble = [
        model.name,
        getattr(model, "endpoint", ""),
        in_brief_form(request.instructions),
        [[tool.name, tool.description, tool.parameters] for tool in request.tools],
        request.max_tokens,
        _with_effect(request.settings),
        request.output_schema,
        request.may_call_tools,
    ]
    digests = [_hashed(preamble), *map(_of_message, request.messages)]
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


def _of_message(message: Message) -> bytes:
    calls = [[call.name, call.arguments] for call in message.calls]
    attached = [[each.media_type, each.data] for each in message.attachments]
    text = _ADDRESS.sub("", message.text)
    return _hashed([message.role, text, calls, attached, message.is_error])
