"""The one interface for a kind of work: an agent's run, a batch or a workflow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from .._core.commands import FollowUp
from .._core.errors import ConfigError
from .._core.graph import Graph
from .._core.ports import Results
from .._core.quota import Limits, Quota
from .._core.states import State
from .._runtime.run.execution import Body
from .._runtime.run.inherited import Consents, ReplayState
from .._runtime.run.scope import CallScope
from .host import Cell, Chatting
from .run import Product, Run

if TYPE_CHECKING:
    from .._store.runs import Stored
    from .._store.store import SqliteStore
    from .config import JupyterAgent

ONLY_WHERE_SET = Quota(
    steps=None, tool_calls=None, tokens=None, seconds=None, depth=None, files=None
)
"""Of a job of many runs, only dollars and concurrency have a default."""


@dataclass(frozen=True, kw_only=True)
class Start:
    """Who starts a run, and with what. None of it depends on the kind of work."""

    by: Literal["code", "click", "watcher"] = "code"
    resume: Run | None = None
    quota: Quota = field(default_factory=Quota)
    """What was asked for, over the work's own limits."""
    cell: Cell | None = None
    caller: CallScope | None = None
    """The tool call that the run is a child of."""
    can_ask: bool | None = None
    """By default as the parent can, or else as the host says."""
    auto_approve: bool = False
    """Even if its parent asks."""
    bind: Callable[[Run], object] | None = None
    """Gets the run before it begins, and each run that a click puts in its place."""


@dataclass(frozen=True, kw_only=True)
class Prepared:
    name: str
    quota: Quota
    body: Body
    model: str = ""
    approve: str | None = None
    middleware: Sequence[object] = ()
    replay: ReplayState | None = None
    consents: Consents | None = None
    executor: Any = None
    changes: str = ""
    """What differs from the run that it resumes."""
    is_stored: bool = True
    """If not, neither is any child."""


class Work(Product):
    """What one run is to do. `launch` calls the first four methods in their order."""

    kind: ClassVar[str]
    finds_its_last_run: ClassVar[bool] = False
    """Whether it may resume a run though none is named."""

    # Set by `launch`
    start = Start()
    allowance = Limits()
    """The limits before any Continue added to them."""

    def last_run(self, start: Start, settings: "JupyterAgent") -> Run | None:
        """Any attempt at what this is to go on with."""
        return start.resume

    def is_done(self, earlier: Run) -> bool:
        """Whether resuming that would leave nothing to do. Raises if this cannot resume it."""
        return earlier.state is State.SUCCEEDED

    def prepare(self, start: Start, earlier: Run | None, settings: "JupyterAgent") -> Prepared:
        """Raises if the set-up is wrong, and then nothing has changed."""
        raise NotImplementedError

    def claim(self, run: Run, earlier: Run | None) -> None:
        """Give the new run its place, as in a chat, before it begins."""

    def follow_up(self, run: Run, command: FollowUp) -> "Work | None":
        """What a click on the ended run's card would start, if it applies."""
        return None

    def save(self) -> dict[str, Any]:
        """JSON data from which the kind's entry in `KINDS` restores it. Never a key."""
        return {}

    def saved_output(self, run: Run) -> Any:
        """JSON data, for `load_run(id).output`."""
        return None

    def record(self) -> None:
        """`%agent record` has named a folder since this began."""

    def forget(self, run: Run) -> None:
        """The run was deleted from the store."""

    # For views

    @property
    def chat(self) -> Chatting | None:
        return None

    @property
    def graph(self) -> Graph | None:
        return None

    @property
    def finished_nodes(self) -> Mapping[str, str]:
        return {}

    @property
    def row_results(self) -> Results | None:
        return None


KINDS: dict[str, Callable[["Stored", "SqliteStore"], Work]] = {}
"""How to restore a stored run's work. `_api` fills this in."""

W = TypeVar("W", bound=Work)


def work_of(run: Run, kind: type[W]) -> W:
    if not isinstance(run._work, kind):
        found = run._record.created.kind
        raise ConfigError(f"Run {run.id} was not started by this {kind.kind}. Use its own {found}.")
    return run._work
