"""One tool call while it is under way, and what a tool can ask of it."""

import asyncio
import contextlib
import contextvars
import functools
import logging
import math
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from ..._core import events
from ..._core.commands import Answer, Approve, Question, Submit
from ..._core.errors import ConfigError, QuotaExceeded, RunCancelled
from ..._core.events import Progress
from ..._core.items import ToolCall
from ..._core.states import CallStatus
from ..._core.text import one_line
from ..._core.tool import RichResult
from ..._values.copies import scrub_data
from ..._values.secrets import restore, scrub
from .. import forks
from ..threads import event_loops
from ..threads.clock import Stopwatch
from ..threads.invocations import Invocation, SyncInvocation, unarmed
from ..threads.stopping import StopFlag, Stopped
from .execution import UNTIMED, Execution, WaitingFor, all_waiting_for
from .gate import GATE, Ticket
from .hooks import ACTING

CURRENT: contextvars.ContextVar["CallScope | None"] = contextvars.ContextVar("call", default=None)

_REPORTS_PER_SECOND = 20

_whole_process: "CallScope | None" = None


def serve_only(scope: "CallScope") -> None:
    """This process exists for one call, so all its threads belong to that."""
    global _whole_process
    _whole_process = scope
    CURRENT.set(scope)


class CallElsewhere:
    """Stands for the call in another process, where `progress` and `on_cancel` look for it."""

    where = "in a process that a tool forked"
    instead = "Use threads, or agent.batch()."

    def report(self, done: float | None, total: float | None, message: str) -> None: ...

    def on_cancel(self, callback: Callable[[], object]) -> None: ...

    @property
    def run(self) -> NoReturn:
        problem = f"A run cannot start {self.where}, where the quota could not hold it."
        raise ConfigError(f"{problem} {self.instead}")


@forks.in_child
def _leave_parents_call() -> None:
    scope = CURRENT.get()
    if isinstance(scope, CallScope):
        CURRENT.set(None)
        if not scope.run.ended.is_set():
            serve_only(CallElsewhere())  # type: ignore[arg-type]


class Reporter:
    """Passes progress on from any thread. In a flood, only the latest report of each moment."""

    def __init__(self, run: Execution, call_id: str | None) -> None:
        self._run = run
        self._call_id = call_id
        self._second = 0
        self._count = 0
        self._latest: tuple[Any, Any, Any] = (None, None, "")
        self._due = False
        self._closed = False

    def __call__(self, done: float | None, total: float | None, message: str) -> None:
        self._latest = (done, total, message)
        second = int(time.monotonic())
        self._count = self._count + 1 if second == self._second else 1
        self._second = second
        if self._count <= _REPORTS_PER_SECOND:
            event_loops.post(self._emit, self._latest)
        elif not self._due:
            self._due = True
            event_loops.post(
                event_loops.runtime_loop().call_later, 1 / _REPORTS_PER_SECOND, self._catch_up
            )

    def close(self) -> None:
        self._catch_up()
        self._closed = True

    def _catch_up(self) -> None:
        if self._due:
            self._due = False
            self._emit(self._latest)

    def _emit(self, report: tuple[Any, Any, Any]) -> None:
        done, total, message = report
        progress = Progress(done, total, one_line(scrub(message)))
        if not self._closed:
            self._run.emit(events.ProgressReported(call_id=self._call_id, progress=progress))


class CallScope:
    def __init__(self, run: Execution, call: ToolCall) -> None:
        self.run = run
        self.call = call
        self.children: set[Execution] = set()
        self.stopping = StopFlag()
        """Of the present attempt: a timeout sets it too."""
        self.invocation: Invocation | None = None
        self.timer: Stopwatch | None = None
        self.partial: RichResult | None = None
        """What a tool that is being stopped has already changed."""
        self.is_sandboxed = False
        """Whatever it does is lost when it is cut off, so its outcome is never unknown."""
        self.report = Reporter(run, call.call_id)
        self._given_up: asyncio.Future[None] | None = None
        self._cleanups: list[Invocation] = []
        self._ticket: Ticket | None = None
        self._pauses = 0
        self._paused_with_slot = False
        self._on_cancel: list[tuple[Callable[[], object], contextvars.Context]] = []
        self._lock = threading.Lock()

    @property
    def executing(self) -> bool:
        return (
            self.invocation is not None
            and self.invocation.began
            and not self.invocation.done.done()
        )

    def change(self, **fields: Any) -> None:
        call = replace(self.call, **fields)
        if call != self.call and self.call.call_id not in self.run.record.results:
            self.call = call
            self.run.update(call)

    def context(self) -> contextvars.Context:
        context = contextvars.copy_context()
        context.run(CURRENT.set, self)
        context.run(ACTING.set, (self.run, self.call.name))
        return context

    # Slots

    async def take_slot(self) -> None:
        self._ticket = Ticket(self.run.pool)
        with self.stopping.interruptible():
            await GATE.enter(self._ticket)

    def free_slot(self) -> None:
        self._paused_with_slot = False
        if self._ticket:
            GATE.leave(self._ticket)
            self._ticket = None

    def pause(self, *, keep_slot: bool = False) -> None:
        """The tool is waiting for a child or a person, which is not work."""
        self._pauses += 1
        if self._ticket and not keep_slot:
            self.free_slot()
            self._paused_with_slot = True
        self.run.refresh()

    async def unpause(self) -> None:
        self._pauses = max(0, self._pauses - 1)
        self.run.refresh()
        if not self._pauses and self._paused_with_slot:
            self._paused_with_slot = False
            try:
                await self.take_slot()
            except Stopped:
                return  # the tool is being stopped, and needs no slot for that

    # Waiting

    def waiting_for(self) -> WaitingFor:
        """Also holds the tool's timeout while a person is thinking or the kernel is busy."""
        waiting_for: WaitingFor = None
        if self.call.status is CallStatus.WAITING:
            waiting_for = "person"
        elif self.call.call_id in self.run.record.countdowns:
            waiting_for = "countdown"
        elif self.call.call_id in self.run.held_up:
            waiting_for = "kernel"
        elif self._pauses:
            waiting_for = all_waiting_for([child.waiting_for for child in self.children])
        if self.timer:
            self.timer.set_running(waiting_for not in UNTIMED)
        return waiting_for

    async def ask(self, question: Question) -> Answer:
        status = self.call.status
        self.change(status=CallStatus.WAITING)
        self.pause()
        try:
            answer = await self.run.ask(question)
        except BaseException:
            self._pauses = max(0, self._pauses - 1)
            raise
        finally:
            self.change(status=status)
        await self.unpause()
        if isinstance(answer, Approve) and answer.arguments is not None:
            return replace(answer, arguments=_restored(answer.arguments, question.values))
        if isinstance(answer, Submit):
            return replace(answer, values=_restored(answer.values, question.values))
        return answer

    # Stopping

    def stop(self) -> None:
        with self._lock:
            if self.stopping.is_set:
                return
            self.stopping.set()
            callbacks, self._on_cancel = self._on_cancel, []
        for callback, context in callbacks:
            # On a thread of its own: the tool's is busy, and ours must never block.
            cleanup = SyncInvocation(functools.partial(_call_logged, callback), context)
            cleanup.run_on_worker()
            self._cleanups.append(cleanup)
        for child in list(self.children):
            child.stop(RunCancelled("Stopped with its parent run."))
        if self.invocation:
            self.invocation.stop()

    async def until_stopped_or_done(self, invocation: Invocation) -> None:
        """Wait for the invocation and its `on_cancel` callbacks, unless they are given up on."""
        self._given_up = given_up = asyncio.get_running_loop().create_future()
        waited_for = [invocation]
        while waited_for and not given_up.done():
            await asyncio.wait([waited_for[0].done, given_up], return_when=asyncio.FIRST_COMPLETED)
            waited_for = [each for each in (invocation, *self._cleanups) if not each.done.done()]

    def give_up(self, invocation: Invocation | None) -> None:
        if invocation is self.invocation and self._given_up and not self._given_up.done():
            self._given_up.set_result(None)

    def end_attempt(self) -> None:
        with self._lock:
            self._on_cancel = []
        if self.timer:
            self.timer.set_running(False)
        self.timer = None
        self._pauses = 0
        self.free_slot()

    def on_cancel(self, callback: Callable[[], object]) -> None:
        with self._lock:
            if not self.stopping.is_set:
                self._on_cancel.append((callback, contextvars.copy_context()))
                return
        callback()


def _restored(answered: Any, asked: Any) -> Any:
    """A person answers on scrubbed values. What they left alone gets its secrets back."""
    if (shown := scrub_data(asked)) is asked:
        return answered
    if answered == shown:
        return asked
    if isinstance(answered, Mapping) and isinstance(asked, Mapping):
        return {name: _restored(each, asked.get(name)) for name, each in answered.items()}
    if isinstance(answered, list) and isinstance(asked, list) and len(answered) == len(asked):
        return list(map(_restored, answered, asked))
    both_text = isinstance(answered, str) and isinstance(asked, str)
    return restore(answered, asked) if both_text else answered


def _call_logged(callback: Callable[[], object]) -> None:
    try:
        callback()
    except Exception:
        logging.getLogger("jupyter_agent").exception("An on_cancel callback failed")


def current_call() -> CallScope | None:
    """A thread or task that a tool started may outlive the run, and is then on its own."""
    scope = CURRENT.get() or _whole_process
    return scope if scope and not scope.run.ended.is_set() else None


def progress(done: float | None = None, total: float | None = None, message: str = "") -> None:
    """Move the bar on this tool call's card. Does nothing outside a run."""
    if scope := CURRENT.get():
        scope.report(_finite(done), _finite(total), str(message))


def _finite(number: float | None) -> float | None:
    return None if number is None or not math.isfinite(number) else float(number)


def on_cancel(callback: Callable[[], object]) -> None:
    """Have `callback` called, from another thread, if this tool call is stopped or times out.

    Use it for work that an interrupt cannot reach: `on_cancel(connection.interrupt)`.
    Does nothing outside a run.
    """
    if scope := CURRENT.get():
        scope.on_cancel(callback)


def count_file() -> None:
    """Count one file against the quota, or raise `QuotaExceeded`, which also ends the run."""
    scope = current_call()
    if scope is None:
        return
    run = scope.run

    def take() -> None:
        try:
            run.account.take("files")
        except QuotaExceeded as error:
            run.limit_reached = error
            raise
        run.report_usage()

    with unarmed():
        event_loops.call(take)


async def ask_form(
    scope: CallScope,
    message: str,
    schema: Mapping[str, Any],
    values: Mapping[str, Any] | None = None,
    problem: str = "",
) -> Mapping[str, Any] | None:
    """Show a form on the call's card, from any loop. None if the person declines."""
    question = Question(
        call_id=scope.call.call_id,
        tool=scope.call.name,
        kind="form",
        message=message,
        schema=schema,
        values=values or {},
        problem=problem,
    )

    async def ask() -> Answer | None:
        try:
            return await scope.ask(question)
        except Stopped:
            return None

    answer = await asyncio.wrap_future(event_loops.submit(ask()))
    if answer is None:
        raise asyncio.CancelledError
    return answer.values if isinstance(answer, Submit) else None


@contextlib.asynccontextmanager
async def in_turn(scope: CallScope, asking: asyncio.Lock) -> AsyncIterator[None]:
    """A call that queues behind a question is waiting for the person too."""
    if asking.locked():
        scope.change(status=CallStatus.WAITING)
        scope.run.refresh()
    taken = False
    try:
        with scope.stopping.interruptible():
            taken = await asking.acquire()
        scope.change(status=CallStatus.PENDING)
        scope.run.refresh()
        yield
    finally:
        if taken:
            asking.release()
