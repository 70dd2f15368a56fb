"""The turns of a chat, and the rule that cells are turns."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from .._core.errors import ConfigError
from .._core.items import Item
from .._core.usage import Usage
from .._runtime.loop import Task
from .host import Cell
from .run import Run


@dataclass(frozen=True, slots=True)
class _Turn:
    run: Run
    cell: Cell | None


class Conversation:
    def __init__(self, name: str | None) -> None:
        self.name = name
        self._turns: tuple[_Turn, ...] = ()
        self._dropped_going: list[Run] = []
        self._dropped_usage = Usage()
        self._watchers: dict[object, Callable[[], object]] = {}
        self._lock = threading.RLock()

    @property
    def runs(self) -> list[Run]:
        return [turn.run for turn in self._turns]

    @property
    def items(self) -> list[Item]:
        return [item for run in self.runs for item in run.items]

    @property
    def usage(self) -> Usage:
        """Turns that have left the context were paid for all the same."""
        with self._lock:
            runs = [*self.runs, *self._dropped_going]
            return sum((run.usage for run in runs), self._dropped_usage)

    def append(self, run: Run, cell: Cell | None) -> None:
        with self._lock:
            self._check_not_inside(run)
            for place, turn in enumerate(self._turns):
                if cell and turn.cell and turn.cell.id == cell.id and turn.cell != cell:
                    self._drop_from(place)  # its cell is being run again
                    break
            run._task.await_history = functools.partial(_take_history, self.runs)
            self._turns += (_Turn(run, cell),)
        self._changed()

    def is_latest(self, run: Run) -> bool:
        return any(turn.run is run for turn in self._turns[-1:])

    def check_latest(self, run: Run) -> None:
        if not self.is_latest(run):
            raise ConfigError(
                f"Run {run.id} is no longer its chat's latest turn, so it cannot be resumed. "
                "Ask the chat to go on with it in a new turn."
            )

    def supersede(self, earlier: Run, run: Run) -> None:
        with self._lock:
            self._turns = tuple(
                replace(turn, run=run) if turn.run is earlier else turn for turn in self._turns
            )
        self._changed()

    def clear(self) -> None:
        with self._lock:
            self._drop_from(0)
        self._changed()

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        token = object()
        self._watchers[token] = callback

        def stop_watching() -> None:
            self._watchers.pop(token, None)

        return stop_watching

    def _changed(self) -> None:
        for callback in list(self._watchers.values()):
            callback()

    def _drop_from(self, place: int) -> None:
        dropped = [*self._dropped_going, *self.runs[place:]]
        self._turns = self._turns[:place]
        self._dropped_going = []
        for run in dropped:
            if run.state.final:
                self._dropped_usage += run.usage
            else:
                run.cancel()
                self._dropped_going.append(run)

    def _check_not_inside(self, run: Run) -> None:
        ancestor = run._execution.parent
        while ancestor:
            if ancestor.facade in self.runs:
                raise ConfigError(
                    "A tool cannot add a turn to the chat that is running it, since each would "
                    "wait for the other. Use agent.run(), or another chat."
                )
            ancestor = ancestor.parent


async def _take_history(before: list[Run], task: Task) -> None:
    for run in before:
        if not run.state.final:
            await run._execution.until_ended()
    task.history = tuple(item for run in before for item in run.items)
    task.counted = task.counted or (before[-1]._task.counted if before else None)
    task.await_history = None


_named: dict[str, Conversation] = {}


def open_conversation(name: str | None) -> Conversation:
    return Conversation(None) if name is None else _named.setdefault(name, Conversation(name))
