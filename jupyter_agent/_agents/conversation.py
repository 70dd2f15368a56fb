"""The turns of a chat, and the rule that cells are turns.

A cell that is run again replaces its turn, and drops those of later cells, which Run All will take
again. No cell would bring back a turn that was typed, so that stays where it was among the cells.
"""

import functools
import itertools
import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .._core.bus import Bus
from .._core.conversation import Delta
from .._core.errors import ConfigError, StoreError
from .._core.items import Item
from .._core.model import Message
from .._core.record import RunRecord
from .._core.usage import Usage
from .._runs.history import StoredRun, adopt, refreshed
from .._runs.host import Cell, current_host
from .._runs.open_store import open_store
from .._runs.run import Run
from .._runs.work import Start, work_of
from .._runtime import forks
from .._runtime.calls.unknowns import left_by_sub_agents
from .._runtime.model.plan import Task
from .._runtime.run.execution import Execution
from .._values.notebooks import fingerprint, is_unique_id
from .planned import PlannedWork
from .spec import AgentSpec

if TYPE_CHECKING:
    from .._store.store import SqliteStore


@dataclass(frozen=True, slots=True)
class _Place:
    run: Run
    cell: Cell | None
    follows: frozenset[str] = frozenset()
    """The ids of the cells whose turns were dropped from before this one."""


class Conversation:
    def __init__(
        self, name: str | None, scopes: tuple[str, ...] = (), store: "SqliteStore | None" = None
    ) -> None:
        self.name = name
        self._scopes, self._store = scopes, store
        self._borrowed: set[str] = set()
        """The turns that it read from another scope, where they stay whatever happens here."""
        self._agent: AgentSpec | None = None
        """The one that its stored turns got."""
        self._turns: tuple[_Place, ...] = ()
        self._newest: Run | None = None
        self._unread: AgentSpec | None = None
        """While the stored turns could not be read, the agent that they are to get."""
        self._dropped_going: list[Run] = []
        self._dropped_usage = Usage()
        self.changes: Bus[None] = Bus()
        self._lock = threading.RLock()

    @property
    def runs(self) -> list[Run]:
        return [turn.run for turn in self._turns]

    @property
    def records(self) -> list[RunRecord]:
        return [run._record for run in self.runs]

    @property
    def items(self) -> list[Item]:
        return [item for run in self.runs for item in run.items]

    @property
    def usage(self) -> Usage:
        """Turns that have left the context were paid for all the same."""
        with self._lock:
            runs = [*self.runs, *self._dropped_going]
            return sum((run.usage for run in runs), self._dropped_usage)

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        return self.changes.subscribe(lambda _: callback())

    def load(self, agent: AgentSpec) -> None:
        """If the store cannot be read, the next turn tries again."""
        from .._store.scopes.chats import read_chat

        store, name, self._agent = self._store, self.name, agent
        assert store is not None and name is not None
        try:
            for scope in self._scopes:
                kept, dropped_usage = store.read(
                    functools.partial(read_chat, scope=scope, name=name)
                )
                if kept:
                    break
        except StoreError as error:
            if not self._unread:
                logging.getLogger("jupyter_agent").warning(
                    f"The earlier turns of the chat {name!r} could not be loaded. {error}"
                )
            self._unread = agent
            return
        if scope != self._scopes[-1]:
            self._borrowed = {stored.family for stored, *_ in kept}
        notebook = current_host().saved_notebook() if kept else None
        marks = {(c.id, fingerprint(c.source)) for c in notebook.cells} if notebook else set()
        turns = []
        for stored, cell_id, cell_text in kept:
            run = adopt(stored, store)
            work_of(run, Turn).rejoin(self, agent)
            turns.append(_Place(run, _as_now(cell_id, cell_text, marks) if cell_id else None))
        with self._lock:
            meanwhile, self._turns, self._unread = self._turns, tuple(turns), None
            self._dropped_usage += dropped_usage
            for turn in meanwhile:
                _task(turn.run).counted = None  # that count lacked the earlier turns
                self._add(turn)

    def follow_notebook(self) -> None:
        """A chat may be opened before it is known which notebook this is."""
        if not (self._store and self._agent and self.name):
            return
        with _opening:
            if (scopes := current_host().chat_scopes(self._scopes)) == self._scopes:
                return
            _named.pop((self._store, self._scopes, self.name), None)
            _named[self._store, scopes, self.name] = self
            with self._lock:
                self._scopes, self._turns, self._borrowed = scopes, (), set()
                self._dropped_usage = Usage()
            self.load(self._agent)
        self.changes.publish(None)

    def hand_stored_turns_to(self, agent: AgentSpec) -> None:
        """It is the one to go on with them, since theirs died with its kernel."""
        self._agent, self._unread = self._agent and agent, self._unread and agent
        for run in self.runs:
            if isinstance(run, StoredRun):
                work_of(run, Turn).rejoin(self, agent)

    def turn_before(self, start: Start, afresh: bool, instead_of: Run | None) -> str | None:
        """The id of the turn that a new one will follow. Raises if it could never begin."""
        self.follow_notebook()
        if self._unread:
            self.load(self._unread)
        self._check_not_inside(start.caller.run if start.caller else None)
        before = [] if afresh else self.runs[: self._place(start.cell, instead_of)]
        for run in before[-1:]:
            if not refreshed(run).state.final and run._execution.ended.is_set():
                raise ConfigError(
                    f"Another kernel is taking a turn in the chat {self.name!r}. Wait for it, "
                    "or use another name."
                )
        return before[-1].id if before else None

    def append(
        self, run: Run, cell: Cell | None, instead_of: Run | None = None, *, afresh: bool = False
    ) -> None:
        with self._lock:
            if afresh:
                self._drop(self._turns[: self._place(cell, instead_of)])
            self._add(_Place(run, cell), instead_of)
            _task(run).await_history = functools.partial(_take_history, self.before(run))
        self.changes.publish(None)

    def _add(self, turn: _Place, instead_of: Run | None = None) -> None:
        place = self._place(turn.cell, instead_of)
        dropped: list[_Place] = []
        typed: list[_Place] = []
        for later in self._turns[place:]:
            if later.cell or later.run is instead_of:
                dropped.append(later)
            else:
                cells = {each.cell.id for each in dropped if each.cell}
                typed.append(replace(later, follows=later.follows | cells))
                _task(later.run).counted = None  # that count was of other turns
        self._drop(dropped)
        self._turns, self._newest = (*self._turns[:place], turn, *typed), turn.run
        self._save((turn, *typed), kept=True)

    def before(self, run: Run) -> list[Run]:
        return list(itertools.takewhile(lambda each: each is not run, self.runs))

    def is_latest(self, run: Run) -> bool:
        """In time, so that no other turn has built on it as it ended."""
        runs = self.runs
        return run is self._newest if self._newest in runs else run in runs[-1:]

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
            self._newest = run
        self.changes.publish(None)

    def remove(self, run: Run) -> None:
        """The run was deleted from the store."""
        with self._lock:
            self._turns = tuple(turn for turn in self._turns if turn.run is not run)
            for turn in self._turns:
                _task(turn.run).counted = None  # those counts had the run in them
        self.changes.publish(None)

    def clear(self) -> None:
        self.follow_notebook()
        with self._lock:
            self._drop(self._turns)
        self.changes.publish(None)

    def wait_until_saved(self) -> None:
        if self._store:
            self._store.flush().exception()

    def _place(self, cell: Cell | None, instead_of: Run | None) -> int:
        """Where a new turn goes: at the end, unless its cell is being run again."""
        for place, turn in enumerate(self._turns):
            same_cell = cell and turn.cell and _is_run_again(turn.cell, cell)
            if turn.run is instead_of if instead_of else same_cell:
                return place
        cells = [place for place, turn in enumerate(self._turns) if turn.cell]
        last_typed = range(cells[-1] + 1 if cells else 0, len(self._turns))
        its_own = (place for place in last_typed if cell and cell.id in self._turns[place].follows)
        return next(its_own, len(self._turns))

    def _drop(self, turns: Sequence[_Place]) -> None:
        dropped = [*self._dropped_going, *(turn.run for turn in turns)]
        self._save(turns, kept=False)
        gone = set(map(id, turns))
        self._turns = tuple(turn for turn in self._turns if id(turn) not in gone)
        self._dropped_going = []
        for run in dropped:
            if run._execution.ended.is_set():
                self._dropped_usage += run.usage
            else:
                run.cancel()
                self._dropped_going.append(run)

    def _save(self, turns: Sequence[_Place], *, kept: bool) -> None:
        if self._store is None or self.name is None or self._unread or not turns:
            return
        from .._store.scopes.chats import change_turns

        changes = [
            (family, cell.id if cell else None, cell.text if cell else "", kept)
            for family, cell in ((turn.run._execution.family, turn.cell) for turn in turns)
            if family not in self._borrowed
        ]
        known = [run._execution.family for run in self.runs]
        change = (self._scopes[-1], self.name, changes, known)
        self._store.write(lambda db: change_turns(db, *change))

    def _check_not_inside(self, ancestor: Execution | None) -> None:
        while ancestor:
            if any(run._execution is ancestor for run in self.runs):
                raise ConfigError(
                    "A tool cannot add a turn to the chat that is running it, since each would "
                    "wait for the other. Use agent.run(), or another chat."
                )
            ancestor = ancestor.parent


class Turn(PlannedWork):
    """What a conversation needs of a turn's work."""

    task: Task

    def rejoin(self, conversation: Conversation, agent: AgentSpec) -> None:
        """It was read from the store, and can be followed up again."""
        raise NotImplementedError


def _as_now(cell_id: str, text: str, marks: set[tuple[str, str]]) -> Cell:
    """A stored turn's cell, with only what still tells it. nbstripout and jupytext change ids."""
    if (cell_id, text) in marks or (is_unique_id(cell_id) and cell_id in dict(marks)):
        return Cell(cell_id, "")
    has_moved = any(text == other for _, other in marks)
    return Cell("" if has_moved else cell_id, "", text)


def _is_run_again(before: Cell, cell: Cell) -> bool:
    by_text = not before.execution and before.text and before.text == cell.text
    return bool(before.id == cell.id or by_text) and before.execution != cell.execution


def _task(run: Run) -> Task:
    return work_of(run, Turn).task


async def _take_history(before: list[Run], task: Task, turn: Execution) -> None:
    for run in before:
        if not run.state.final:
            with run._execution.awaited_by(turn):
                await run._execution.until_ended()
    history = [item for run in before for item in run.items]
    task.history = Delta(history, _task(before[-1]).history if before else ())
    task.unknown = left_by_sub_agents(run._record for run in before)
    _share_requests(before)
    task.counted = task.counted or (_task(before[-1]).counted if before else None)
    task.await_history = None
    undone = [
        change.name
        for run in before
        for call_id in sorted(run._record.undone)
        if (result := run._record.results.get(call_id))
        for change in result.changes
        if change.restorable
    ]
    if any(run._record.undone for run in before):
        names = f" to {', '.join(sorted(set(undone)))}" if undone else ""
        task.context = {**task.context, "undone": f"The user undid your earlier changes{names}."}


def _share_requests(turns: list[Run]) -> None:
    """Each request repeats the whole chat, so the last turn's are kept as what they added."""
    earlier = (run._record.requests for run in reversed(turns[:-1]))
    last: Sequence[Message] = next((each[-1].request.messages for each in earlier if each), ())
    for run in turns[-1:]:
        requests = run._record.requests
        for place, sent in enumerate(list(requests)):
            last = Delta(sent.request.messages, last)
            requests[place] = replace(sent, request=replace(sent.request, messages=last))


_named: dict[tuple[object, tuple[str, ...], str], Conversation] = forks.own({})
_opening = forks.lock()


def open_conversation(name: str, agent: AgentSpec, scope: str | None = None) -> Conversation:
    """By default, this notebook's or script's."""
    store, scopes = open_store(), current_host().chat_scopes()
    if scope is not None and scope not in scopes:
        scopes = (scope,)
    with _opening:
        for earlier in [each for each in _named.values() if each.name == name]:
            earlier.follow_notebook()
        if (store, scopes, name) not in _named:
            conversation = Conversation(name, scopes, store)
            if store:
                conversation.load(agent)
            _named[store, scopes, name] = conversation
        conversation = _named[store, scopes, name]
    current_host().note_chat(conversation)
    return conversation


def open_conversation_of(turn: Run, agent: AgentSpec) -> None:
    """So that a stored turn rejoins its chat."""
    from .._store.scopes.chats import chat_of

    store = open_store()
    if store and (chat := store.read(lambda db: chat_of(db, turn._execution.family))):
        open_conversation(chat[1], agent, chat[0])
