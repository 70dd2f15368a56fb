"""What a tool is to the runtime, and what it may return."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from .context import Context, Occasion
from .items import Attachment, Change, Effect
from .model import ToolSpec

RESULT_CHARACTERS = 8000
"""The most that one result sends to the model."""


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """Return this from a tool to show people more than the model is sent.

    Args:
        model: What the model gets.
        display: What the card shows: anything that a tool could return.
    """

    model: Any
    display: Any = None


@dataclass(frozen=True, kw_only=True)
class RichResult(ToolResult):
    """For the built-in tools, which also have images, or fail with something to show."""

    output: Any = None
    """Becomes the result item's `output`."""
    images: tuple[Attachment, ...] = ()
    """For the model."""
    error: str | None = None
    details: str = ""
    changes: tuple[Change, ...] = ()
    effects: tuple[Effect, ...] = ()
    undo: Any = None
    used: Mapping[str, str] = field(default_factory=dict)
    """Digests of the data as a replay will find it, where that is not as before the call."""


@dataclass(frozen=True, slots=True)
class Printed:
    stream: str
    """"stdout" or "stderr"."""
    text: str


@dataclass(frozen=True, slots=True)
class Displayed:
    """A MIME bundle as in a notebook file: binary data is base64."""

    data: Mapping[str, Any]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    source: Any = field(default=None, compare=False, repr=False)
    """What it was made of, for that type's renderer. Like a result's `output`, it is unscrubbed."""


@dataclass(frozen=True, slots=True)
class Outputs:
    """A `display` of several parts, as under a cell: `Printed`, `Displayed` or any object."""

    parts: tuple[Any, ...]


@dataclass(frozen=True, kw_only=True)
class Use:
    """What one reply does with a tool, from which the tool tells what data it rests on."""

    words: str = ""
    """The prompt and the reply's text."""
    calls: Sequence[Mapping[str, Any]] = ()
    earlier_calls: Sequence[Mapping[str, Any]] = ()
    recorded: Set[str] = frozenset()
    """The names that it used when it was recorded."""
    known: Set[str] = frozenset()
    """The names that an earlier reply of the run used."""
    everything: bool = False
    """It rests on all that the tool described."""
    reads_schemas: bool = True
    """If not, no database is touched, so that any thread may ask."""
    memo: dict[str, str] = field(default_factory=dict)
    """The digests that were taken a moment ago."""


@dataclass(frozen=True, slots=True)
class Diff:
    title: str
    old: str
    new: str
    language: str = ""
    context: int | None = None
    """How many unchanged lines are shown beside a change. By default, all."""


@dataclass(frozen=True, slots=True)
class Diffs:
    """A `display`, or a preview whose parts a person can approve singly."""

    parts: tuple[Diff, ...]
    question: str = ""
    argument: str = ""
    """The list among the validated arguments that has an item for each part, if there is one."""
    answers: tuple[str, str] = ("Accept", "Reject")


class InvalidArguments(Exception):
    """Says what is wrong in words for the model. `missing` lists required, absent or null names."""

    def __init__(self, message: str, missing: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.missing = tuple(missing)


class ToolError(Exception):
    """An expected failure: the model and the card get its message, with no traceback."""


class OutcomeUnknown(ToolError):
    """The work was cut off, by a crash or a lost connection, and may have taken effect."""


class WorkerLost(OutcomeUnknown):
    """The cluster lost the process that had the work."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool:
    spec: ToolSpec
    function: Callable[..., Any]
    """Sync or async. Takes what `validate` returns, as keyword arguments."""
    validate: Callable[[Mapping[str, Any]], dict[str, Any]] = dict
    """Raises `InvalidArguments`."""
    timeout: float | None = None
    retries: int = 0
    idempotent: bool = False
    needs_approval: bool | Callable[[dict[str, Any]], bool] = False
    """`approve="auto"` overrides True, but not a predicate on the validated arguments."""
    parallel: bool = False
    ordered: bool = False
    """Calls in one reply run one after another, since each may build on the last."""
    on_its_thread: Callable[[Callable[[], object]], object] | None = None
    """Hands a call to the one thread that can make it, in place of a worker."""
    inline: bool = False
    """One of our own that only waits, as a sub-agent does: on the runtime's loop, with no slot."""
    portable: bool = False
    """Whether it needs nothing of the kernel's, so that it may run on a Dask worker."""
    lasting: bool = False
    """Its effect is in the store, so a replay gives its result without running it."""
    travels: bool = False
    """Though it is lasting, a recording that is new to this store runs it."""
    of_page: bool = False
    """Offered only while a page is attached."""
    is_brought: bool = False
    """Another tool `brings` it."""
    clarify: bool = True
    """Whether a person could fill in an argument that the model left out."""
    preview: Callable[[dict[str, Any]], Any] | None = None
    """Gives something to show beside the request for approval, such as a diff."""
    describer: Callable[[Occasion], Context] | None = None
    """All that the model should know of the tool's surroundings, with its name as the topic."""
    brings: Callable[[], Sequence["Tool"]] | None = None
    """The tools that its surroundings call for, at the start of each run."""
    fingerprint: Callable[[Use], dict[str, str]] | None = None
    """Digests of the data that a reply uses, by name, for a replay to check."""
    rests_on: Any = None
    """The values and paths that decide its results, for a batch to check. A toolset may have it."""
    namespace: Callable[[], dict[str, Any]] | None = None
    """The variables of the model's `code`, for a batch to see which packages that uses."""
    tells_outputs: Callable[[], bool] | None = None
    """Whether the model may see the outputs of the cells that it runs."""
    withholds: Hashable = None
    """The user's limits, if any, on what the model is told of their variables."""
    restores_secrets: bool = False
    """It puts a secret back where the model wrote the mark that stands for one."""
    keep: Callable[[str, Any], str] | None = None
    """Takes another tool's name and its large result, and returns a variable that holds it."""
    confine: Callable[["Tool"], "Tool"] | None = None
    """Takes the tool, and gives its form for the sandbox."""
    is_confined: bool = False

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def is_extra(self) -> bool:
        """The user did not ask for it, so it gives way to theirs, and a replay ignores it."""
        return self.of_page or self.is_brought

    def describe(self) -> str:
        """What a model that knows nothing yet is told of the tool's surroundings."""
        return "\n".join(self.describer(Occasion()).values()) if self.describer else ""

    @property
    def identity(self) -> tuple[str, ...]:
        """The same for a tool that its cell has made again, and not for another of that name."""
        made = (getattr(self.function, part, "") for part in ("__module__", "__qualname__"))
        return (self.name, *made)

    def __repr__(self) -> str:
        return f"<tool {self.name}>"


@runtime_checkable
class Toolset(Protocol):
    """Several tools from one source, listed at the start of each run on the runtime's loop."""

    async def list_tools(self) -> Sequence[Tool]: ...
