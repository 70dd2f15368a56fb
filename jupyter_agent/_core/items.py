"""The records that make up a conversation. They are immutable: a change is a new item."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .states import CallStatus
from .text import new_id


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image or a document for the model."""

    media_type: str
    data: str = field(repr=False)
    """Base64."""
    name: str = ""


@dataclass(frozen=True, slots=True)
class Change:
    """What a call did to one of the user's variables."""

    name: str
    kind: Literal["created", "changed", "deleted"]
    detail: str = ""
    restorable: bool = True


@dataclass(frozen=True, slots=True)
class Effect:
    """What a call did outside the kernel, where undo does not reach."""

    name: str
    kind: Literal["created", "changed", "deleted", "used"]
    what: str
    """Such as "file", "folder", "program", "host" or "database"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Item:
    id: str = field(default_factory=new_id, repr=False)
    timestamp: float = field(default_factory=time.time, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class UserMessage(_Item):
    text: str
    attachments: tuple[Attachment, ...] = ()
    context: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What the model is told before the text, as the named parts of `context.py`."""
    type: Literal["user_message"] = field(default="user_message", repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class AssistantMessage(_Item):
    text: str = ""
    reasoning: str = field(default="", repr=False)
    status: Literal["streaming", "complete", "cut", "partial"] = "complete"
    """`cut` by the output limit; `partial` when the run was stopped or the reply broke off."""
    opaque: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """JSON that a provider needs back on later requests, under a key of that provider's."""
    type: Literal["assistant_message"] = field(default="assistant_message", repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall(_Item):
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    status: CallStatus = CallStatus.PENDING
    # Nine letters and digits is the one form that every provider accepts.
    call_id: str = field(default_factory=lambda: new_id(9))
    raw_arguments: str | None = field(default=None, repr=False)
    """The model's text, while it streams or if it was not a JSON object."""
    started: float | None = field(default=None, repr=False)
    retry_of: str | None = field(default=None, repr=False)
    opaque: Mapping[str, Any] = field(default_factory=dict, repr=False)
    type: Literal["tool_call"] = field(default="tool_call", repr=False)

    @property
    def was_cut_off(self) -> bool:
        """It began and did not report its end, so it may have taken effect."""
        stopped = self.status is CallStatus.CANCELLED and self.started is not None
        return stopped or self.status is CallStatus.UNKNOWN


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCallResult(_Item):
    call_id: str
    name: str
    text: str
    """What the model was told."""
    output: Any = field(default=None, repr=False, compare=False)
    """The object that the tool returned."""
    error: str | None = None
    """One line, for every status but `success`."""
    details: str = field(default="", repr=False)
    """The traceback, for people."""
    display: Any = field(default=None, repr=False, compare=False)
    """What to show in place of `output`, if the tool gave something."""
    attachments: tuple[Attachment, ...] = field(default=(), repr=False)
    changes: tuple[Change, ...] = field(default=(), repr=False)
    effects: tuple[Effect, ...] = field(default=(), repr=False)
    variable: str | None = field(default=None, repr=False)
    """The variable that was given the whole result, if that was too large to send."""
    returned_none: bool = field(default=False, repr=False)
    """Tells None from an `output` that could not be stored."""
    sandboxed: bool = field(default=False, repr=False)
    """Its `changes` were made to a copy of the variables."""
    undo: Any = field(default=None, repr=False, compare=False)
    """What the tool needs to take its changes back, while the kernel lives."""
    type: Literal["tool_result"] = field(default="tool_result", repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice(_Item):
    """Words of the runtime's own to the model, such as a request to repair its answer."""

    text: str
    type: Literal["notice"] = field(default="notice", repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary(_Item):
    """Stands, for the model only, in place of everything before the item `keeps_from`."""

    text: str
    keeps_from: str | None = field(default=None, repr=False)
    """None if nothing before the summary itself is kept."""
    prompt_id: str | None = field(default=None, repr=False)
    """The prompt being worked on, which stays though the steps after it were summarised."""
    context: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What the summarised prompts told the model and still holds."""
    type: Literal["summary"] = field(default="summary", repr=False)


Item = UserMessage | AssistantMessage | ToolCall | ToolCallResult | Notice | Summary
