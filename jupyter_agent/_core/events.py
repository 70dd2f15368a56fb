"""Everything that happens in a run. Cards and `Run` only fold these."""

from dataclasses import dataclass, field
from typing import Literal

from . import errors
from .commands import Question
from .items import Change, Item
from .model import ModelRequest
from .quota import Limits
from .states import State
from .usage import Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class _Event:
    run_id: str = ""
    seq: int = 0
    """Counts from 1 within a run, without gaps."""
    timestamp: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class RunCreated(_Event):
    agent: str
    model: str
    limits: Limits
    background: bool = False
    parent_id: str | None = None
    parent_call_id: str | None = None
    resumed_from: str | None = None
    kind: str = "agent"
    """What is being run: an agent, a batch or a workflow."""
    type: Literal["run_created"] = "run_created"


@dataclass(frozen=True, slots=True)
class Ending:
    """Why a run is stopping or did not succeed."""

    kind: str
    """The exception's class name."""
    message: str
    limit: str = ""
    needed: float = 0
    fix: str = ""
    code: errors.Code = ""

    @classmethod
    def of(cls, error: errors.AgentError) -> "Ending":
        limit, needed = getattr(error, "limit", ""), getattr(error, "needed", 0)
        return cls(type(error).__name__, str(error), limit, needed, error.fix, error.code)

    def error(self) -> errors.AgentError:
        kind = getattr(errors, self.kind, errors.AgentError)
        error: errors.AgentError = kind(self.message)
        error.problem = self.message.removesuffix(self.fix).rstrip()
        error.fix, error.code = self.fix, self.code
        if isinstance(error, errors.QuotaExceeded):
            error.limit, error.needed = self.limit, self.needed
        return error


@dataclass(frozen=True, slots=True, kw_only=True)
class StateChanged(_Event):
    state: State
    seconds: float = 0.0
    """The time counted against the quota so far."""
    ending: Ending | None = None
    type: Literal["state_changed"] = "state_changed"


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemAdded(_Event):
    item: Item
    type: Literal["item_added"] = "item_added"


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemUpdated(_Event):
    """Replaces the item with the same id, and all that was streamed into it."""

    item: Item
    type: Literal["item_updated"] = "item_updated"


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemDiscarded(_Event):
    """Takes back part of a reply that broke off and will be asked for again."""

    item_id: str
    type: Literal["item_discarded"] = "item_discarded"


@dataclass(frozen=True, slots=True, kw_only=True)
class TextStreamed(_Event):
    item_id: str
    field: Literal["text", "reasoning", "raw_arguments"]
    text: str
    type: Literal["text_streamed"] = "text_streamed"


@dataclass(frozen=True, slots=True)
class Progress:
    done: float | None
    total: float | None
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgressReported(_Event):
    call_id: str | None
    """None for the run's own set-up, such as a model's download."""
    progress: Progress | None
    """None takes the bar away."""
    type: Literal["progress_reported"] = "progress_reported"


@dataclass(frozen=True, slots=True)
class Countdown:
    until: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class CountdownChanged(_Event):
    call_id: str | None
    """None when the run's next model request is what waits."""
    countdown: Countdown | None
    type: Literal["countdown_changed"] = "countdown_changed"


@dataclass(frozen=True, slots=True, kw_only=True)
class UsageChanged(_Event):
    usage: Usage
    held: Usage = field(default_factory=Usage)
    """What is reserved for requests in flight. After a crash it counts as spent."""
    type: Literal["usage_changed"] = "usage_changed"


@dataclass(frozen=True, slots=True, kw_only=True)
class RequestSent(_Event):
    """What the model is asked, after middleware, and without the settings' headers."""

    request: ModelRequest = field(repr=False)
    replayed: bool = False
    """Nothing was sent, since the store had the reply."""
    type: Literal["request_sent"] = "request_sent"


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordingUsed(_Event):
    model: str
    """The one that gave the recorded replies, which need not be the run's own."""
    type: Literal["recording_used"] = "recording_used"


@dataclass(frozen=True, slots=True, kw_only=True)
class NoteAdded(_Event):
    """A line for people, which the model does not see."""

    text: str
    type: Literal["note_added"] = "note_added"


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionAsked(_Event):
    question: Question
    type: Literal["question_asked"] = "question_asked"


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionClosed(_Event):
    call_id: str
    question_id: str
    type: Literal["question_closed"] = "question_closed"


@dataclass(frozen=True, slots=True, kw_only=True)
class CallsUndone(_Event):
    """The user took back what these calls, of the run or its descendants, did to variables."""

    call_ids: tuple[str, ...]
    type: Literal["calls_undone"] = "calls_undone"


@dataclass(frozen=True, slots=True, kw_only=True)
class SandboxEntered(_Event):
    """From now on, the code of this run, of its descendants and of its resumes is confined."""

    type: Literal["sandbox_entered"] = "sandbox_entered"


APPLYING = "applying"
"""In place of a call's id, for the progress of an offer that is being applied."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Offer:
    """What code has changed in a sandbox, and what became of that."""

    key: str = ""
    """Empty for the user's own variables."""
    steps: tuple[str, ...] = ()
    """The code that worked, without the calls that only looked."""
    call_ids: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    was_refused: bool = False
    """The code went on after the sandbox had refused part of it."""
    before: dict[str, str] = field(default_factory=dict)
    """Digests of the changed variables, as they were in the kernel when the run ended."""
    after: dict[str, str] = field(default_factory=dict)
    """And as they were in the sandbox."""
    files: dict[str, int] = field(default_factory=dict)
    """Their sizes, by name."""
    kept: tuple[str, ...] = ()
    state: Literal["open", "applied", "discarded"] = "open"
    report: str = ""
    is_off: bool = False
    """Applied, it failed or gave another result."""
    needs_force: bool = False

    @property
    def is_open(self) -> bool:
        return self.state == "open" and bool(self.changes)

    @property
    def code(self) -> str:
        return "\n\n".join(each.strip("\n") for each in self.steps)


@dataclass(frozen=True, slots=True, kw_only=True)
class OfferChanged(_Event):
    offer: Offer
    type: Literal["offer_changed"] = "offer_changed"


@dataclass(frozen=True, slots=True, kw_only=True)
class FinishedRow:
    """All of it is short text, for people."""

    label: str
    cells: str
    output: dict[str, str]
    error: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """How often two sets of labels are the same in one field of the answer."""

    field: str
    same: int
    total: int
    interval: tuple[float, float]
    confusions: tuple[tuple[str, str, int], ...]
    """The commonest pairs that differ, each with its number of rows."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Way:
    """A pilot's sample, asked with one size of pack."""

    pack: int
    largest: int
    """Of the packs that were answered."""
    alone: int
    """The rows that were asked alone."""
    usd: float
    seconds: float
    """Both are projected for the rest of the job."""
    accuracy: tuple[Score, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Pilot:
    left: int
    """The job's prompts that have no answer yet."""
    ways: tuple[Way, ...]
    """One row a request, and then the job's packs if it has any."""
    agreement: tuple[Score, ...]
    is_upper_bound: bool = False
    """Whether the costs rest on spend that a provider did not report."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    total: int
    succeeded: int
    failed: int
    per_second: float
    latest: tuple[FinishedRow, ...]
    failures: tuple[tuple[str, int], ...]
    """The commonest errors, each with its number of rows."""
    pilot: Pilot | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RowsChanged(_Event):
    """How far a batch has got."""

    standing: Standing
    type: Literal["rows_changed"] = "rows_changed"


Event = (
    RunCreated
    | StateChanged
    | ItemAdded
    | ItemUpdated
    | ItemDiscarded
    | TextStreamed
    | ProgressReported
    | CountdownChanged
    | UsageChanged
    | RequestSent
    | RecordingUsed
    | NoteAdded
    | QuestionAsked
    | QuestionClosed
    | CallsUndone
    | SandboxEntered
    | OfferChanged
    | RowsChanged
)


def stamp(event: Event, run_id: str, seq: int, timestamp: float) -> None:
    """Number a new event. Only its emitter may, before anyone else has seen it."""
    object.__setattr__(event, "run_id", run_id)
    object.__setattr__(event, "seq", seq)
    object.__setattr__(event, "timestamp", timestamp)
