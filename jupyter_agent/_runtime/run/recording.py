"""A recording: what one run was asked, the replies that it got, and what each rested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ..._core.tool import Diff

_STRICT = {"extra": "forbid"}


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What a replay repeats about a call. Never its approval."""

    __pydantic_config__ = _STRICT

    arguments: dict[str, Any] | None = None
    edited: bool = False
    denied: str = ""
    result: str | None = None
    """Of a call whose effect outlasts its kernel, or which needs a page."""
    failed: bool = False
    """That result was an error."""
    diffs: tuple[Diff, ...] = ()
    """What its card showed."""
    skipped: bool = False
    """It was stopped, or made again later, and the model went on without it."""


@dataclass(frozen=True, kw_only=True)
class Call:
    __pydantic_config__ = _STRICT

    name: str
    arguments: dict[str, Any] | str = ""
    cut: bool = False
    decision: Decision = Decision()
    gave: str = field(default="", compare=False)
    """A digest of its result."""
    drew: str = field(default="", compare=False)
    """Digests of what drew its pictures, and of the pictures."""
    id: str = field(default="", compare=False)
    opaque: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, kw_only=True)
class Step:
    """Two are equal if they say and do the same."""

    __pydantic_config__ = _STRICT

    reasoning: str = field(default="", compare=False)
    text: str = ""
    calls: tuple[Call, ...] = ()
    finish: Literal["stop", "length", "interrupted"] = "stop"
    data: dict[str, str] | None = field(default=None, compare=False)
    """Digests of the variables that it is the first to use. None if they were not taken."""
    middleware: str = field(default="", compare=False)
    """A digest of what middleware made of its request."""
    request: str = field(default="", compare=False)
    """A digest of its whole request, which is all that formats 1 and 2 kept."""
    opaque: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, kw_only=True)
class Recording:
    """Lists of digests are joined by spaces, so that each takes one line of a file."""

    __pydantic_config__ = _STRICT

    prompt: str
    """For people, and cut if it is long."""
    model: str
    steps: tuple[Step, ...] = ()
    summaries: dict[str, str] = field(default_factory=dict)
    """By a digest of their requests."""
    id: str
    key: str
    """A digest of the whole prompt."""
    number: int = 0
    """How many times its process had been given that prompt before."""
    cell: str = ""
    setup: dict[str, str] = field(default_factory=dict)
    """Digests, by the names that a message gives the parts."""
    turns: str = ""
    """The chat's turns before it."""
    notes: str = ""
    """The notebook's Markdown above it, and then each such cell below."""
    code: str = ""
    """The code cells above it."""
    outputs: str = ""
    """What the model saw of their outputs, in the form of `seen_outputs.py`."""
    cells: str = ""
    """Those that its calls name, as `id:code`, since a tool such as nbstripout replaces the ids."""
    applied: bool = False
    """The person applied its sandbox's changes, so a replay asks whether to do that again."""


@dataclass(frozen=True)
class Found:
    recording: Recording
    place: Literal["own", "folder", "other", "old"]
    """This notebook's store, its folder, another notebook's store, or format 1 or 2."""
    is_new: bool = False
    """No run has used it with this store."""


class Recordings(Protocol):
    """Those that one notebook or script can use."""

    async def find(self, key: str, number: int, cell: str) -> list[Found]:
        """Those of the prompt or of the cell, the likeliest first."""

    async def of_run(self, run_id: str) -> Recording | None:
        """The one that this attempt last kept."""

    async def old_replies(self, slot: str) -> list[tuple[str, Mapping[str, Any]]]:
        """From formats 1 and 2: the reply in a slot and those after it, each with its slot."""

    async def old_context(self, prompt: str) -> Mapping[str, str] | None:
        """What the model was told with a prompt whose replies are in those formats."""

    def keep(self, recording: Recording, run_id: str, root_id: str) -> None: ...

    def drop(self, ids: Sequence[str]) -> None: ...

    async def write_out(self, recording: Recording | None) -> None:
        """To the folder, if there is one, which also loses those dropped. Raises `ConfigError`."""
