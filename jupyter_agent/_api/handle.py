"""A run as a view sees it."""

import threading
from collections.abc import Callable

from .._core.bus import Subscriber
from .._core.commands import FollowUp, RunCommand
from .._core.errors import ConfigError
from .._core.record import RunRecord
from .run import Run
from .work import Order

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
        return self._order(command) is not None

    def follow(self, command: FollowUp) -> "Handle":
        from .verbs import run_background

        with _following:
            order = self._order(command)
            if order is None:
                raise ConfigError("That no longer applies: the run has already been followed up.")
            successor = self._run._successor = run_background(order)
        return Handle(successor)

    def _order(self, command: FollowUp) -> Order | None:
        run = self._run
        if not run.state.final or run._successor:
            return None
        return run._origin.follow_up(run, command)
