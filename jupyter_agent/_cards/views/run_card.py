"""A run's card in the cell that started it."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from ..._core.errors import ExpectedEnding
from ..._core.events import Event, StateChanged
from ..._core.ports import Frontend, RunHandle
from ..._core.record import RunRecord
from ..._core.states import State
from ..._runtime.shell import cell_number, current_shell
from ..widget.scenes import RunScene
from ..widget.surface import Keeper, Surface
from ..wire import CellError, Request

KEPT_CARDS = 25
_SLOW_RENDERER_SECONDS = 10

_ended_cards = Keeper(KEPT_CARDS)
_started_in: WeakKeyDictionary[RunRecord, int | None] = WeakKeyDictionary()
_own_cards: "WeakValueDictionary[str, LiveCard]" = WeakValueDictionary()
"""By the id of each run that it has shown: the card in the cell that started the work."""
_of_this_cell: "WeakSet[LiveCard]" = WeakSet()


def is_in_this_cell(record: RunRecord) -> bool:
    """Whether the running cell started the run, and so has its card."""
    return record in _started_in and _started_in[record] == cell_number()


def hand_over(run_id: str, following: RunHandle) -> None:
    """A click in any view has taken the run on, so its own cell must not go on saying it failed."""
    if card := _own_cards.get(run_id):
        card.show(following)


def _note_error(result: Any) -> None:
    """Only IPython knows whether a run's error ended the cell, or was caught or replaced."""
    error = result and result.error_in_exec
    run = error.run if isinstance(error, ExpectedEnding) else None
    if run and (card := _own_cards.get(run.id)) and card in _of_this_cell:
        card.scene.in_python = not result.info.raw_cell.lstrip().startswith("%%agent")
        card.scene.raised = CellError(ename=type(error).__name__, evalue=str(error))
        card.wake()
    _of_this_cell.clear()


class LiveCard(Surface):
    def __init__(self, run: RunHandle, frontend: Frontend, *, interactive: bool) -> None:
        self.scene = RunScene(run, lambda: frontend.clicks)
        super().__init__(self.scene, frontend, interactive=interactive)
        self._unlisten = self._listen(run)
        if not run.recalled:
            _started_in[run.record] = cell_number()
            _own_cards[run.record.id] = self
            _of_this_cell.add(self)
            if shell := current_shell():
                shell.events.register("post_run_cell", _note_error)  # it ignores a repeat
        self._open()

    def _wait_for_drawing(self) -> None:
        if self.scene.run.record.state is not State.SUCCEEDED:
            super()._wait_for_drawing()
            return
        # A page gets the drawing whenever it comes, and a runner saves what is there at the end.
        # A quick run ends before its page has said hello, so that is looked at after the wait.
        while not (self._published.wait(_SLOW_RENDERER_SECONDS) or self.connected):
            pass

    def _listen(self, run: RunHandle) -> Callable[[], None]:
        """Code, or another card, may correct a batch's rows."""
        stops = [run.listen(self._hear), *([run.results.listen(self.wake)] if run.results else ())]

        def unlisten() -> None:
            for stop in stops:
                stop()

        return unlisten

    def _hear(self, event: Event) -> None:
        is_end = isinstance(event, StateChanged) and event.state.final
        if is_end and event.run_id == self.scene.run.record.id:
            self._painter.wake(hurry=True)
        elif self._channel:
            self._painter.wake()

    def _act(self, request: Request) -> None:
        following = self._follow(request)
        self.show(following)
        hand_over(request.run_id, following)

    def show(self, following: RunHandle) -> None:
        if _own_cards.get(self.scene.run.record.id) is self:
            _own_cards[following.record.id] = self
        _ended_cards.release(self)
        self._unlisten()
        self.scene.run = following
        self._unlisten = self._listen(following)
        self._next_snapshot = 0.0
        self.wake()

    def _after_last_frame(self) -> None:
        if self._channel:
            _ended_cards.keep(self)  # and goes on listening, since the run may yet be undone
        else:
            self._unlisten()
