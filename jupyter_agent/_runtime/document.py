"""The notebook that is open in a page, as tools reach it. A kernel's host provides it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from .._core.items import Attachment
from .._core.tool import Tool
from .._values.notebooks import Notebook, NotebookCell
from . import forks

Obstacle = Literal["edited", "missing", "locked", "busy"]


@dataclass(frozen=True, kw_only=True)
class CellChange:
    """It takes effect only while the cell is still as `before` has it, so at most once."""

    id: str
    before: Mapping[str, str] | None
    """The cell's `cell_type` and `source`. None inserts it."""
    after: Mapping[str, Any] | None
    """The cell, as in a file. None deletes it."""
    anchor: str = ""
    """The cell that an inserted one goes below."""
    above: bool = False
    index: int | None = None
    """Where it goes if the anchor has gone."""


@dataclass(frozen=True)
class Changed:
    obstacles: Mapping[str, Obstacle]
    """By cell id."""
    undo: Sequence[CellChange]


class Document(Protocol):
    """Methods wait for the page, and raise `ToolError` if there is none any more."""

    @property
    def asking_cell(self) -> str | None:
        """The id of the cell that was running when this was opened."""

    @property
    def last_read(self) -> Notebook | None:
        """What the kernel knows without asking."""

    def read(self) -> Notebook: ...

    def read_cell(self, cell_id: str) -> NotebookCell | None:
        """With its images, and more of its text."""

    def change(
        self, changes: Sequence[CellChange], mode: Literal["check", "all", "those_possible"]
    ) -> Changed: ...

    def begin_run(self, cell: NotebookCell) -> Obstacle | None:
        """Clear the cell's outputs, and mark it as running."""

    def end_run(self, cell: NotebookCell, *, wait: bool) -> bool:
        """Show its outputs and count. Returns whether a page is known to have done so."""

    def call_when_free(self, function: Callable[[], object]) -> None:
        """On the thread that runs cells."""


@dataclass(frozen=True, kw_only=True)
class StandIn:
    """A call whose recorded result is about to stand in for it."""

    tool: Tool | None
    """None without a page."""
    arguments: Mapping[str, Any]
    result: str
    later: Sequence[tuple[str, Mapping[str, Any]]]
    """The names and arguments of the turn's later calls to the page, apart from refused edits."""
    is_built_on: bool
    """Whether a later call is to another tool, which may need what this one made."""
    is_awaited: bool
    """Whether a cell waits for the run."""
    codes: Mapping[str, str]
    """Digests of the code of the cells that the turn names, by the ids that they had."""
    drew_alike: Callable[[Sequence[Attachment]], bool]
    """Whether these are the pictures that came with the result."""


finders: list[Callable[[], Document | None]] = []
forks.in_child(finders.clear)

in_replay: dict[str, Callable[[StandIn], Tool | None]] = {}
"""By a tool's name: what a replay runs to check a recorded result, or because later calls need it.

Its result takes the place of the recorded one.
"""
forks.in_child(in_replay.clear)


def open_document() -> Document | None:
    """Never waits."""
    return next(filter(None, (find() for find in finders)), None)
