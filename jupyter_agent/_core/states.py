"""The state machine of a run.

The first reason to stop wins, so `cancelling` ignores further reasons. Final states ignore
every signal. A pair that the table lacks leaves the state as it is.
"""

from enum import StrEnum


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    CANCELLING = "cancelling"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    EXHAUSTED = "exhausted"
    ABANDONED = "abandoned"

    @property
    def final(self) -> bool:
        return self not in _UNFINISHED

    def __repr__(self) -> str:
        return repr(self.value)


class Signal(StrEnum):
    START = "start"
    BLOCK = "block"  # no branch can go on without a person, the kernel or a countdown's end
    UNBLOCK = "unblock"
    SUCCEED = "succeed"
    FAIL = "fail"
    STOP = "stop"  # Stop, run.cancel(), an interrupt, a quota or a parent run
    DRAINED = "drained"  # all work has stopped
    DRAINED_AT_LIMIT = "drained_at_limit"  # the same, when the first reason was a quota
    GIVE_UP = "give_up"  # the grace period ended, or a second interrupt came
    DIE = "die"  # the kernel died


class CallStatus(StrEnum):
    PENDING = "pending"
    WAITING = "waiting"
    RUNNING = "running"
    SUCCESS = "success"
    ERROR = "error"
    DENIED = "denied"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"

    @property
    def final(self) -> bool:
        return self not in (CallStatus.PENDING, CallStatus.WAITING, CallStatus.RUNNING)

    def __repr__(self) -> str:
        return repr(self.value)


_LIVE = (State.QUEUED, State.RUNNING, State.WAITING)
_UNFINISHED = (*_LIVE, State.CANCELLING)

TRANSITIONS: dict[tuple[State, Signal], State] = {
    (State.QUEUED, Signal.START): State.RUNNING,
    (State.RUNNING, Signal.BLOCK): State.WAITING,
    (State.WAITING, Signal.UNBLOCK): State.RUNNING,
    (State.RUNNING, Signal.SUCCEED): State.SUCCEEDED,
    **{(state, Signal.FAIL): State.FAILED for state in _LIVE},
    **{(state, Signal.STOP): State.CANCELLING for state in _LIVE},
    (State.CANCELLING, Signal.DRAINED): State.CANCELLED,
    (State.CANCELLING, Signal.DRAINED_AT_LIMIT): State.EXHAUSTED,
    (State.CANCELLING, Signal.GIVE_UP): State.ABANDONED,
    **{(state, Signal.DIE): State.ABANDONED for state in _UNFINISHED},
}


def advance(state: State, signal: Signal) -> State:
    return TRANSITIONS.get((state, signal), state)
