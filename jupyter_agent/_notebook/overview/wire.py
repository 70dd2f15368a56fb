"""The overview's messages. labextension/src/overview/wire.ts has the same types."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

COMM = "jupyter-agent-overview"
"""The comm's target, and its id too, since a kernel has only one."""
CHAT = "chat"
"""The place of the sidebar's chat."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """A run or a chat."""

    id: str
    title: str
    state: str
    label: str
    icon: str
    asks: bool
    """Whether it has a question for the person."""
    active: bool
    detail: str
    spend: str
    started: float
    run_id: str
    """The run whose card stands for it."""
    cell_id: str | None
    """Where to look if no cell has that card."""
    in_sidebar: bool
    """Whether it is the sidebar's chat, or a turn of it."""


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """All that a page shows, so that a lost message is made good by the next."""

    active: int
    asking: int
    total: int
    spend: str
    spend_detail: str
    runs: list[Row]
    chats: list[Row]
    type: Literal["snapshot"] = "snapshot"


@dataclass(frozen=True, kw_only=True)
class RollCall:
    """Asks any page that has the extension to say hello."""

    type: Literal["roll_call"] = "roll_call"


@dataclass(frozen=True, kw_only=True)
class Card:
    """An output that is in the sidebar, and in no cell."""

    place: str
    """`CHAT`, or the id of the run that a page asked for."""
    bundle: Mapping[str, Any]
    """Empty if the kernel no longer has that run."""
    request: str
    """The id of the message under which its tools print and display."""
    type: Literal["card"] = "card"


@dataclass(frozen=True, kw_only=True)
class ShowRun:
    """Asks for another card of a run, since its cell has none."""

    run_id: str
    type: Literal["show_run"] = "show_run"


@dataclass(frozen=True, kw_only=True)
class Hello:
    type: Literal["hello"] = "hello"


@dataclass(frozen=True, kw_only=True)
class StopRuns:
    id: str
    row: str | None
    """The id of a run or a chat. None stops every run."""
    type: Literal["stop"] = "stop"


KernelMessage = Snapshot | RollCall | Card
BrowserMessage = Hello | StopRuns | ShowRun
