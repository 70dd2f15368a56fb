"""What a view needs from the rest of the program. Any thread may call any of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from .bus import Subscriber
from .commands import FollowUp, RunCommand, Settlement
from .events import Offer
from .graph import Field, Graph, Loss, Sketch
from .items import Item
from .quota import Limits
from .record import RunRecord
from .usage import Usage


@dataclass(frozen=True, slots=True)
class ListedFile:
    id: str
    path: str
    """Inside the watched folder."""
    seconds: float | None
    error: str | None
    """Why it failed, was skipped or cannot run yet."""


@dataclass(frozen=True, kw_only=True)
class WatcherStatus:
    workflow: str
    folder: str
    patterns: tuple[str, ...]
    state: str
    has_ended: bool
    counts: Mapping[str, int]
    usage: Usage
    limits: Limits
    error: str | None
    latest: Mapping[str, tuple[ListedFile, ...]]
    """By state, the latest few files, newest first. Of the queued, those that cannot be read."""
    done_and_gone: int
    passed_over: int
    """How many files were there before the first watch."""
    can_retry: bool
    is_paused: bool = False
    """It waits for room in the store, and `error` says so."""
    has_unsaved_edits: bool = False
    """Its last retry left out edits that the editor held."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ResultRow:
    place: int
    """In the run's output."""
    label: str
    cells: str
    status: Literal["pending", "succeeded", "failed", "corrected"]
    output: Any
    """JSON data."""
    error: str
    replaced: tuple[Any, ...] = ()
    """Under a correction, the model's output if there is one."""


class Results(Protocol):
    """A batch's rows as they are now. What cannot be done raises `AgentError`."""

    @property
    def fields(self) -> Sequence[str] | None:
        """None where an answer is one value."""

    @property
    def schema(self) -> Mapping[str, Any] | None:
        """Of what `correct` takes. None if nothing can be corrected."""

    @property
    def revision(self) -> int:
        """Goes up with each correction."""

    def places(self) -> Mapping[str, Sequence[int]]:
        """Those of each status, and of "all"."""

    def reasons(self, most: int) -> Sequence[tuple[str, int]]:
        """The commonest errors, each with its number of rows."""

    def row(self, place: int, characters: int) -> ResultRow: ...

    def correct(self, place: int, value: Any) -> None: ...

    def take_back(self, place: int) -> None: ...

    def listen(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Hear of each correction. The callback may only take note and return."""


class RunHandle(Protocol):
    @property
    def record(self) -> RunRecord: ...

    @property
    def recalled(self) -> bool:
        """It is shown again, away from the cell that has its prompt."""

    @property
    def history(self) -> Sequence[Item]:
        """The conversation before the run's own items."""

    @property
    def code(self) -> str:
        """The code that worked."""

    @property
    def graph(self) -> Graph | None:
        """Of a workflow's run."""

    @property
    def finished_nodes(self) -> Mapping[str, str]:
        """By id: "success", "skipped", or "continued" after a failure."""

    @property
    def results(self) -> Results | None:
        """Of a batch's run."""

    @property
    def is_stored(self) -> bool: ...

    @property
    def can_undo(self) -> bool:
        """Quick, so `undo` may still refuse."""

    @property
    def offers(self) -> Sequence[Offer]:
        """Of its sandboxes, as far as this kernel can still act on them."""

    def listen(self, callback: Subscriber) -> Callable[[], None]:
        """Hear the events of the run and its descendants, each after its record has it.

        The callback runs on the runtime's loop, so it may only take note and return.
        """

    def can_follow(self, command: FollowUp) -> bool:
        """Whether the command could work now. A run is followed at most once."""


class Commands(Protocol):
    """The inbox. What does not apply raises `AgentError`."""

    def is_new(self, command_id: str) -> bool:
        """True once for each id, since a page sends a command again if it has no receipt."""

    def send(self, run_id: str, command: RunCommand) -> None:
        """To the run, or to the descendant that asked. It never waits."""

    def is_working(self) -> bool:
        """Whether a run is going that is not in the background."""

    def undo(self, run_id: str, *, force: bool) -> str:
        """Returns what was restored, in words. Raises over later changes."""

    def settle(self, run_id: str, action: Settlement) -> None:
        """Applying does not wait. The run's events tell how it goes."""

    def follow(self, run_id: str, command: FollowUp) -> RunHandle:
        """Start the run that takes this one's place. The caller shows it."""


class ChatHandle(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def turns(self) -> list[RunHandle]:
        """The runs in the context, oldest first."""

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Hear whenever `turns` changes."""

    def say(self, text: str) -> RunHandle:
        """Start a turn. The caller shows it."""

    def clear(self) -> None: ...


class WatcherHandle(Protocol):
    def look(self) -> WatcherStatus: ...

    def going(self) -> Sequence[tuple[RunHandle, tuple[str, ...]]]:
        """The runs under way, each with its files."""

    def listen(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Hear whenever either of those changes. The callback may only take note and return."""

    def stop(self) -> None:
        """Does not wait."""

    def retry_failed(self) -> int: ...

    def dismiss_failed(self, path: str | None = None) -> int: ...


class DraftHandle(Protocol):
    """A workflow that is being edited. Nodes are named by key, and the whole by "".

    What cannot be done raises `ConfigError`, and changes nothing.
    """

    @property
    def key(self) -> str:
        """The same for all that edit one workflow."""

    @property
    def saved(self) -> Graph: ...

    def look(self) -> Sketch: ...

    def fields(self, key: str) -> list[Field]: ...

    def add(self, agent: str, after: str) -> str:
        """Returns the new node's key."""

    def delete(self, key: str) -> None: ...

    def connect(self, first: str, second: str) -> None: ...

    def disconnect(self, first: str, second: str) -> None: ...

    def set(self, key: str, field: str, text: str) -> None: ...

    def undo(self) -> None: ...

    def redo(self) -> None: ...

    def discard(self) -> None:
        """Go back to what is saved. This too can be undone."""

    def name_file(self, name: str) -> None: ...

    def save(self, agreed: str, *, keep: bool) -> Loss | str:
        """Says what it did, or else what would be lost unless `agreed` is that loss's token.

        With `keep`, what would be lost is copied first.
        """


class CellOutput(Protocol):
    """One output of the cell that was running when it was made."""

    def show(self, bundle: Mapping[str, Any]) -> None:
        """Display a MIME bundle, in place of the one shown before."""


class Frontend(Protocol):
    """The kernel's link to the browser."""

    @property
    def clicks(self) -> Literal["always", "between_tools", "never"]:
        """When clicks arrive while a cell is blocked. They always do when the kernel is idle."""

    @property
    def commands(self) -> Commands: ...

    def new_output(self) -> CellOutput: ...

    def route(self, widget: Any) -> Callable[[], None]:
        """Deliver a widget's messages even while a cell is blocked, until the result is called.

        Its `on_msg` handlers may then run on any thread, and may only take note and return.
        """
