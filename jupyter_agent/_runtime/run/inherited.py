"""What a run passes on to the runs that its tools start."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..._core.model import Chunk, Model, ModelRequest
from ..._core.tool import Tool
from .recording import Recordings
from .results import Outcome


class Cluster(Protocol):
    """Other machines, on which requests and tools execute."""

    def takes(self, model: Model) -> bool: ...

    def stream(self, model: Model, request: ModelRequest) -> AsyncIterator[Chunk]: ...

    def place(self, tool: Tool) -> Tool: ...


class Consents:
    """A person's answers for a whole batch, by tool."""

    def __init__(self) -> None:
        self.denials: dict[tuple[str, ...], Outcome] = {}
        self.approved: set[tuple[str, ...]] = set()
        self.edits: dict[tuple[str, ...], list[dict[str, tuple[Any, Any]]]] = {}
        """For each edit, the arguments that it changed, with their old and new values."""
        self.edited: set[str] = set()
        """The calls in which an edit was made, and must not be made again."""
        self.asking = asyncio.Lock()


@dataclass
class ReplayState:
    """One go at a cell or a question, which shares this among its runs."""

    recordings: Recordings
    cell: str = ""
    asks_anew: bool = False
    has_asked: bool = False
    replaces: list["ReplayState"] = field(default_factory=list)
    """The goes before it, whose recordings give way to its own."""
    used: list[tuple[str, int]] = field(default_factory=list)
    """The key and number of each of its runs' recordings."""
    stale: list[str] = field(default_factory=list)
    """The recordings of those goes, until this one has a reply to show for them."""


@dataclass(frozen=True, kw_only=True)
class Inherited:
    family: str = ""
    """The id of the first top-level attempt, or empty in that run itself."""
    can_ask: bool = False
    auto_approve: bool = False
    middleware: Sequence[object] = ()
    replay: ReplayState | None = None
    consents: Consents | None = None
    cluster: Cluster | None = None
