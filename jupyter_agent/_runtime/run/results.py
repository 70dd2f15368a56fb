"""From what a tool returned to what the model is told."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._core.items import Attachment, Change, Effect
from ..._core.states import CallStatus
from ..._core.text import clip
from ..._core.tool import RESULT_CHARACTERS, RichResult, ToolResult
from ..._values.attachments import fitted, image_attachment
from ..._values.charts import as_chart, with_image
from ..._values.copies import scrub_data
from ..._values.describing import describe
from ..._values.secrets import scrub
from ..._values.tables.adapter import as_table
from ..tracebacks import summary


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a call ended."""

    status: CallStatus
    text: str
    error: str | None = None
    details: str = ""
    output: Any = None
    display: Any = None
    attachments: tuple[Attachment, ...] = ()
    changes: tuple[Change, ...] = ()
    effects: tuple[Effect, ...] = ()
    undo: Any = None
    variable: str | None = None
    used: Mapping[str, str] = field(default_factory=dict)
    sandboxed: bool = False


def failure(message: str, status: CallStatus = CallStatus.ERROR, details: str = "") -> Outcome:
    message, details = scrub(message), scrub(details)
    return Outcome(status, clip(details or message, RESULT_CHARACTERS), message, details)


def _is_large_table(value: Any) -> bool:
    """Even if it fits, since a model should compute on it, and not copy its numbers into code."""
    table = as_table(value)
    return bool(table and table.length and (table.length > 60 or len(table.names) > 30))


def outcome_of(returned: Any, keep: Callable[[Any], str] | None) -> Outcome:
    """`keep` binds a result that is too large to send, and returns the variable's name."""
    value = returned.model if isinstance(returned, ToolResult) else returned
    image = image_attachment(value)
    text, whole = ("The image is attached.", True) if image else describe(value)
    if chart := _chart(value):
        text, whole = chart["text/plain"], True
        image = Attachment("image/png", chart["image/png"]) if "image/png" in chart else None
    if variable := keep(value) if keep and (not whole or _is_large_table(value)) else None:
        text += f"\n[The whole result is in the Python variable `{variable}`.]"
    if isinstance(returned, RichResult):
        return Outcome(
            CallStatus.SUCCESS if returned.error is None else CallStatus.ERROR,
            text,
            returned.error,
            returned.details,
            returned.output,
            _shown(returned.display, returned.output),
            returned.images,
            returned.changes,
            returned.effects,
            returned.undo,
            variable,
            returned.used,
        )
    return Outcome(
        CallStatus.SUCCESS,
        text or "(empty)",
        output=value,
        display=_shown(returned.display if isinstance(returned, ToolResult) else None, value),
        attachments=(fitted(image),) if image else (),
        variable=variable,
    )


def _chart(value: Any) -> Mapping[str, Any] | None:
    try:
        return with_image(chart).data if (chart := as_chart(value)) else None
    except Exception as error:  # the tool has done its work all the same
        return {"text/plain": scrub(f"A chart that cannot be drawn. {summary(error)}")}


def _shown(display: Any, output: Any) -> Any:
    """Without a `display`, a card draws the output, which must stay as the tool made it."""
    if display is not None:
        return scrub_data(display)
    return None if (clean := scrub_data(output)) is output else clean
