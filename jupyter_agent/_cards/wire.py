"""The messages between a card and its widget. scripts/wire_types.py makes TypeScript of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .._core.commands import FollowUp, RunCommand, Settlement

MIME = "application/vnd.jupyter-agent.card+json"
WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


@dataclass(frozen=True, kw_only=True)
class CellError:
    """As in a notebook's error output."""

    ename: str
    evalue: str


@dataclass(frozen=True, kw_only=True)
class CardData:
    """What an output holds under `MIME`, beside the card's HTML."""

    run_ids: list[str]
    model_id: str | None
    """The widget that shows the card live, for as long as its kernel keeps it."""
    bundles: list[Mapping[str, Any]]
    """What the page's own renderers draw, one for each `.ja-bundle` in the HTML."""
    outdated: CellError | None
    """The error with which the run ended its cell, once a click has taken the work on."""


@dataclass(frozen=True, kw_only=True)
class WidgetEmbed:
    model_id: str
    type: Literal["widget"] = "widget"


@dataclass(frozen=True, kw_only=True)
class CallData:
    name: str
    arguments: Mapping[str, Any]
    status: str
    progress: Mapping[str, Any] | None
    result: Any
    error: str | None


@dataclass(frozen=True, kw_only=True)
class ScriptEmbed:
    source: str | None
    """None asks for the renderer that a JupyterLab extension has for this tool."""
    call: CallData
    type: Literal["script"] = "script"


@dataclass(kw_only=True)
class Put:
    """Sets one node, and drops the children that it does not list. Parents come first."""

    path: list[str]
    html: str
    children: list[str]
    embed: WidgetEmbed | ScriptEmbed | None


@dataclass(frozen=True, kw_only=True)
class Receipt:
    id: str
    problem: str
    """Why the command was refused, or empty."""


@dataclass(frozen=True, kw_only=True)
class Patch:
    seq: int
    """Counts from 1 without gaps, so that a browser can tell that it missed one."""
    now: float
    puts: list[Put]
    receipts: list[Receipt]
    restart: bool
    """The whole tree follows, from this patch on."""
    settled: bool
    """Nothing more will come unless the browser asks."""
    type: Literal["patch"] = "patch"


@dataclass(frozen=True, kw_only=True)
class Saved:
    """The output's new content, for a reloaded page, which hears no display updates."""

    bundle: Mapping[str, Any]
    type: Literal["saved"] = "saved"


KernelMessage = Patch | Saved


@dataclass(frozen=True, kw_only=True)
class TurnPage:
    table: str
    page: int
    sort: int | None
    descending: bool
    whole: int | None = None
    """The cell to show in full, counted along the page's rows."""
    type: Literal["turn_page"] = "turn_page"


@dataclass(frozen=True, kw_only=True)
class Reveal:
    """Show what was held back: earlier steps, or HTML as it was before cleaning."""

    part: str
    type: Literal["reveal"] = "reveal"


@dataclass(frozen=True, kw_only=True)
class Undo:
    part: str
    force: bool
    type: Literal["undo"] = "undo"


@dataclass(frozen=True, kw_only=True)
class Settle:
    part: str
    action: Settlement
    type: Literal["settle"] = "settle"


@dataclass(frozen=True, kw_only=True)
class ShowRequest:
    part: str
    index: int | None
    """None hides it again."""
    type: Literal["show_request"] = "show_request"


@dataclass(frozen=True, kw_only=True)
class ShowRows:
    """Of a batch."""

    part: str
    only: Literal["latest", "all", "failed", "corrected"]
    page: int
    row: int | None
    """The place of the one that is open, to be corrected."""
    type: Literal["show_rows"] = "show_rows"


@dataclass(frozen=True, kw_only=True)
class Correct:
    part: str
    row: int
    values: Mapping[str, Any] | None
    """None takes the row's correction back."""
    type: Literal["correct"] = "correct"


@dataclass(frozen=True, kw_only=True)
class Say:
    text: str
    type: Literal["say"] = "say"


@dataclass(frozen=True, kw_only=True)
class ClearChat:
    step: Literal["ask", "cancel", "confirm"] = "ask"
    type: Literal["clear_chat"] = "clear_chat"


@dataclass(frozen=True, kw_only=True)
class RetryFailed:
    type: Literal["retry_failed"] = "retry_failed"


@dataclass(frozen=True, kw_only=True)
class DismissFailed:
    file: str = ""
    """The id of a listed file, or empty for all."""
    type: Literal["dismiss_failed"] = "dismiss_failed"


@dataclass(frozen=True, kw_only=True)
class Edit:
    """What a person does in the workflow editor. Nodes are named by their keys."""

    action: Literal[
        "select",
        "add",
        "delete",
        "connect",
        "disconnect",
        "set",
        "undo",
        "redo",
        "discard",
        "name_file",
        "save",
        "save_with_copy",
    ]
    node: str = ""
    other: str = ""
    """The node that waits, or the field to set."""
    text: str = ""
    type: Literal["edit"] = "edit"


Command = (
    RunCommand
    | FollowUp
    | TurnPage
    | Reveal
    | Undo
    | Settle
    | ShowRequest
    | ShowRows
    | Correct
    | Say
    | ClearChat
    | RetryFailed
    | DismissFailed
    | Edit
)


@dataclass(frozen=True, kw_only=True)
class Hello:
    """Sent when the widget loads, and again whenever it doubts that it is up to date."""

    page: str
    """Differs after a reload."""
    extension: bool
    renderers: list[str]
    """The tools that JupyterLab extensions draw."""
    stale: bool
    type: Literal["hello"] = "hello"


@dataclass(frozen=True, kw_only=True)
class Request:
    id: str
    run_id: str
    """The top-level run whose card was clicked, or empty."""
    command: Command
    type: Literal["request"] = "request"


BrowserMessage = Hello | Request
