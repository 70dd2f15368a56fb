"""A run as a view sees it."""

import threading
from collections.abc import Callable
from dataclasses import replace

from .._core.bus import Subscriber
from .._core.commands import FollowUp, NewChat, Resume, RetryCall, RunCommand
from .._core.errors import ConfigError, ContextOverflow
from .._core.items import ToolCall
from .._core.quota import Quota
from .._core.record import RunRecord
from .._core.states import CallStatus, State
from .run import Run
from .starting import Order

_following = threading.Lock()


class Handle:
    def __init__(self, run: Run) -> None:
        self._run = run

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and other._run is self._run

    def __hash__(self) -> int:
        return hash(self._run)

    @property
    def record(self) -> RunRecord:
        return self._run._record

    def listen(self, callback: Subscriber) -> Callable[[], None]:
        return self._run._execution.bus.subscribe(callback)

    def send(self, command: RunCommand) -> None:
        self._run._execution.send(command)

    def can_follow(self, command: FollowUp) -> bool:
        run = self._run
        conversation = run._origin.order.conversation
        if not run.state.final or run._successor:
            return False
        if conversation and not conversation.is_latest(run):
            return False
        match command:
            case Resume():
                return run.state is not State.SUCCEEDED
            case RetryCall():
                return can_retry(self.record.call(command.call_id))
            case NewChat():
                overflowed = isinstance(run.error, ContextOverflow)
                return overflowed and bool(run._task.history) and bool(run._origin.order.prompt)
        return False

    def follow(self, command: FollowUp) -> "Handle":
        from .verbs import run_background

        with _following:
            if not self.can_follow(command):
                raise ConfigError("That no longer applies: the run has already been followed up.")
            successor = self._run._successor = run_background(self._order(command))
        return Handle(successor)

    def _order(self, command: FollowUp) -> Order:
        run = self._run
        first = run._origin.order
        if isinstance(command, NewChat):
            return replace(first, history=(), afresh=True, from_view=True)
        retry = self.record.call(command.call_id) if isinstance(command, RetryCall) else None
        return Order(agent=first.agent, resume=run, quota=self._more(), retry=retry, from_view=True)

    def _more(self) -> Quota | None:
        """The limit that ran out, raised by what it was at first."""
        limit = self.record.ending.limit if self.record.ending else ""
        extra = getattr(self._run._origin.allowance, limit, None)
        if extra is None:
            return None
        return Quota(**{limit: getattr(self.record.created.limits, limit) + extra})


def can_retry(call: ToolCall | None) -> bool:
    """A call whose arguments never parsed has nothing to run again with."""
    if call is None or call.raw_arguments is not None:
        return False
    return call.status.final and call.status is not CallStatus.SUCCESS
