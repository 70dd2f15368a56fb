"""One run's life: its state, its place in the tree, and how it stops.

What the run does is the `Body` that `launch` is given. Everything here happens on the runtime's
loop, unless its docstring says "any thread".
"""

import asyncio
import contextlib
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, Protocol

from ..._core import events
from ..._core.commands import Answer, Question, RunCommand, Stop
from ..._core.errors import (
    AgentError,
    ConfigError,
    QuotaExceeded,
    RunCancelled,
    interrupted,
)
from ..._core.events import Countdown, Ending
from ..._core.items import AssistantMessage, ToolCall
from ..._core.ledger import Account, exceeded, used_up
from ..._core.quota import Quota
from ..._core.record import RunRecord
from ..._core.states import CallStatus, Signal, State, advance
from ..._core.storage import Store
from ..._core.text import advice
from ..threads import event_loops
from ..threads.clock import Clock, Stopwatch
from ..threads.invocations import Invocation
from ..threads.lanes import Lane
from ..threads.stopping import StopFlag, Stopped
from ..tracebacks import summary
from .emitter import BUS as BUS
from .emitter import Emitter
from .gate import GATE, Pool
from .hooks import ACTING, Hooks
from .inherited import Inherited
from .questions import Questions
from .results import Outcome, failure

GRACE_SECONDS = 2.0
"""How long work has to stop before it is abandoned."""

_SAVING_SECONDS = 1.0

WaitingFor = Literal["person", "kernel", "countdown"] | None
UNTIMED = ("person", "kernel")

STILL_RUNNING = failure(
    "The tool did not stop and may still be running. Its outcome is unknown.", CallStatus.UNKNOWN
)


class OpenCall(Protocol):
    """What a run needs of a call that is under way. `CallScope` is the whole of it."""

    run: "Execution"
    call: ToolCall
    stopping: StopFlag
    children: set["Execution"]
    invocation: Invocation | None

    @property
    def executing(self) -> bool: ...

    def waiting_for(self) -> WaitingFor: ...

    def stop(self) -> None: ...

    def give_up(self, invocation: Invocation | None) -> None: ...


Body = Callable[["Execution"], Awaitable[Any]]
"""What a run does. It calls `begin`, and returns the output."""


class Execution(Emitter):
    def __init__(
        self,
        *,
        agent: str,
        model: str,
        quota: Quota,
        lane: Lane,
        clock: Clock,
        inherited: Inherited,
        caller: OpenCall | None = None,
        earlier: RunRecord | None = None,
        kind: str = "agent",
        store: Store | None = None,
    ) -> None:
        """Any thread. `caller` is the tool call that starts it, and `earlier` what it resumes."""
        self.quota, self.lane, self.inherited, self.store = quota, lane, inherited, store
        self.caller = caller
        parent = caller.run if caller else None
        self.parent: Execution | None = parent
        self.root: Execution = parent.root if parent else self
        self.account: Account = Account(quota, parent.account if parent else None)
        self.pool: Pool = Pool(self.account.limits.concurrency, parent.pool if parent else None)
        self.questions: Questions = parent.questions if parent else Questions()
        self.hooks = Hooks()
        self.withholds = False
        """Whether the user limits what its model is told of their variables."""
        self.stopping = StopFlag()
        self.calls: dict[str, OpenCall] = {}
        self.children: set[Execution] = set()
        self.unknown: list[ToolCall] = []
        """Calls that were cut off and may have taken effect, also those of sub-agents."""
        self.waiting_for: WaitingFor = None
        self.held_up: set[str] = set()
        """The calls that wait for the kernel, with "" for the run itself."""
        self.limit_reached: AgentError | None = None
        """Ends the run once the calls under way have finished."""
        self.allowed: set[tuple[str, ...]] = parent.allowed if parent else set()
        """The tools that a person has allowed for the rest of the top-level run."""
        self.before_end: list[Callable[[], Awaitable[None]]] = []
        """Awaited once the body has ended, unless the run is being stopped."""
        self.error: AgentError | None = None
        self.output: Any = None
        self.ended = threading.Event()

        created = events.RunCreated(
            kind=kind,
            agent=agent,
            model=model,
            limits=self.account.limits,
            background=not lane.foreground,
            parent_id=self.parent.id if self.parent else None,
            parent_call_id=caller.call.call_id if caller else None,
            resumed_from=earlier.id if earlier else None,
        )
        super().__init__(created, clock, self.parent)
        self._earlier = earlier
        self._waiters: list[Execution | None] = []
        self._process = os.getpid()
        self._on_end: list[Callable[[], object]] = []
        self._task: asyncio.Task[None] | None = None
        self._grace: asyncio.TimerHandle | None = None
        self._joining = False
        self._stopwatch = Stopwatch(
            clock, self.account.limits.seconds, self._out_of_time, earlier.seconds if earlier else 0
        )

    @classmethod
    def restored(cls, record: RunRecord, quota: Quota, seq: int, family: str) -> "Execution":
        """Any thread. A run from the store, with nothing left to do here."""
        inherited = Inherited(family=family)
        run = cls(agent="", model="", quota=quota, lane=Lane(), clock=Clock(), inherited=inherited)
        run.id, run.record, run._seq = record.id, record, seq
        run.ended.set()
        return run

    @property
    def family(self) -> str:
        """Shared by a top-level run, its descendants and all that resume it."""
        return self.inherited.family or self.id

    @property
    def in_sandbox(self) -> bool:
        return self.record.in_sandbox or bool(self.parent and self.parent.in_sandbox)

    def enter_sandbox(self) -> None:
        if not self.in_sandbox:
            self.emit(events.SandboxEntered())

    # Starting

    def launch(self, body: Body, hooks: Hooks) -> None:
        """Any thread. The body runs in a copy of the caller's context."""
        self.hooks = hooks
        event_loops.post(self._launch, body, contextvars.copy_context())

    def _launch(self, body: Body, context: contextvars.Context) -> None:
        if self.caller and self.parent:
            self.parent.children.add(self)
            self.caller.children.add(self)
            self.parent.record.children.setdefault(self.caller.call.call_id, []).append(self.record)
        self._publish(self.record.created)
        if self._earlier:
            journal, self.journal = self.journal, None  # the earlier run has stored all this
            self.record.children.update(self._earlier.children)
            self.record.take_over(self._earlier)
            for item in self._earlier.items:
                self.add(item)
            self.account.spent = self._earlier.usage
            self.journal = journal
            self.report_usage()
            self._earlier = None
        if self.caller and (self.caller.stopping.is_set or self.caller.run.stopping.is_set):
            self.stop(RunCancelled("Stopped with its parent run."))
        context.run(ACTING.set, None)
        self._task = asyncio.get_running_loop().create_task(self._live(body), context=context)

    def begin(self) -> None:
        """Leave the queue and start the clock."""
        if self.stopping.is_set:
            raise Stopped
        self.account.check_depth()
        self._signal(Signal.START)
        limit = self.account.limits.seconds
        if limit is not None and self._stopwatch.seconds >= limit:
            self._out_of_time()
            raise Stopped
        self._stopwatch.set_running(True)

    async def _concluded(self, body: Body) -> Any:
        try:
            return await body(self)
        finally:
            for conclude in () if self.stopping.is_set else self.before_end:
                await conclude()

    async def _live(self, body: Body) -> None:
        try:
            self.output = await self._concluded(body)
        except Stopped:
            pass
        except (QuotaExceeded, RunCancelled) as error:
            self.stop(error)
        except AgentError as error:
            self.fail(error)
        except BaseException as error:
            where = advice("(run.error.__cause__ has the traceback)", "")
            unexpected = AgentError(summary(error), fix=where)
            unexpected.__cause__ = error
            self.fail(unexpected)
        self._joining = True
        while self.children:
            self.refresh()
            await next(iter(self.children)).until_ended()
        if self.record.state is not State.CANCELLING:
            self.refresh()
            self._end(Signal.FAIL if self.error else Signal.SUCCEED)
        elif isinstance(self.error, QuotaExceeded):
            self._end(Signal.DRAINED_AT_LIMIT)
        else:
            self._end(Signal.DRAINED)

    # Accounts

    def report_usage(self) -> None:
        spent, held = self.account.spent, self.account.held
        if (self.record.usage, self.record.held) != (spent, held):
            self.emit(events.UsageChanged(usage=spent, held=held))
        if self.parent:
            self.parent.report_usage()

    # Waiting

    async def count_down(self, seconds: float, reason: str, call: OpenCall | None = None) -> None:
        call_id = call.call.call_id if call else None
        countdown = Countdown(self.clock.now() + seconds, reason)
        try:
            with (call or self).stopping.interruptible():
                self.emit(events.CountdownChanged(call_id=call_id, countdown=countdown))
                self.refresh()
                await self.clock.sleep(seconds)
        finally:
            self.emit(events.CountdownChanged(call_id=call_id, countdown=None))
            self.refresh()

    async def ask(self, question: Question) -> Answer:
        """Put a question, for a call or, with no call id, for the run itself."""

        def announce(event: events.Event) -> None:
            self.emit(event)
            self.refresh()

        asked = events.QuestionAsked(question=question)
        with self.calls.get(question.call_id, self).stopping.interruptible():
            try:
                return await self.questions.ask(question, lambda: announce(asked))
            finally:
                announce(events.QuestionClosed(call_id=question.call_id, question_id=question.id))

    def refresh(self) -> None:
        """Work out again whether any branch can go on, here and above."""
        branches = [call.waiting_for() for call in self.calls.values()]
        if None in self.record.countdowns:
            branches.append("countdown")
        if "" in self.record.questions:
            branches.append("person")
        if "" in self.held_up:
            branches.append("kernel")
        if self._joining:
            branches += [child.waiting_for for child in self.children]
        waiting_for = all_waiting_for(branches)
        if waiting_for == self.waiting_for or self.record.state.final:
            return
        self.waiting_for = waiting_for
        self._stopwatch.set_running(waiting_for not in UNTIMED)
        self._signal(Signal.BLOCK if waiting_for else Signal.UNBLOCK)
        if self.parent:
            self.parent.refresh()

    def work_in_callers_slot(self) -> None:
        self.pool.parent, self.pool.limit = None, 1
        GATE.admit_waiting()

    def check_is_here(self) -> None:
        """Any thread. A forked child has a copy of its parent's run, which would never end."""
        if self._process != os.getpid() and not self.ended.is_set():
            raise ConfigError(
                f"Run {self.id} is going in the process that this one was forked from. Wait for "
                "it or stop it there."
            )

    def on_end(self, callback: Callable[[], object]) -> None:
        if self.ended.is_set():
            callback()
        else:
            self._on_end.append(callback)

    @contextlib.contextmanager
    def awaited_by(self, waiter: "Execution | None") -> Iterator[None]:
        """Any thread. By another run or, with None, by the user's code."""
        self._waiters.append(waiter)
        try:
            yield
        finally:
            self._waiters.remove(waiter)

    @property
    def is_awaited(self) -> bool:
        return any(each is None or each.is_awaited for each in list(self._waiters))

    async def until_ended(self) -> None:
        self.check_is_here()
        ended = asyncio.Event()
        self.on_end(ended.set)
        await ended.wait()

    # Stopping

    def send(self, command: RunCommand) -> None:
        """Any thread."""
        self.check_is_here()
        event_loops.post(self._obey, command)

    def _obey(self, command: RunCommand) -> None:
        if isinstance(command, Stop):
            self.stop(RunCancelled("Stopped."))
        else:
            self.questions.answer(command)

    def interrupt(self, count: int) -> None:
        if self.record.state.final:  # and waiting for the store
            self._wake_waiters()
        self.stop(interrupted())
        if count > 1:
            self.abandon()

    def stop(self, reason: AgentError) -> None:
        if self.error is None and not self.record.state.final:
            self.error = reason
            self._signal(Signal.STOP)
            self._halt()

    def fail(self, error: AgentError) -> None:
        """The state becomes `failed` once the other branches have stopped."""
        if self.error is None and not self.record.state.final:
            self.error = error
            self._halt()

    def _halt(self) -> None:
        self.stopping.set()
        # Before its children's, so that it can still name their tools when it gives up.
        self._grace = asyncio.get_running_loop().call_later(GRACE_SECONDS, self.abandon)
        for call in list(self.calls.values()):
            call.stop()
        for child in list(self.children):
            child.stop(RunCancelled("Stopped with its parent run."))

    def why_ending(self) -> str:
        """The start of a sentence about a call that this cut short."""
        error = self.error
        if isinstance(error, QuotaExceeded):
            return "The run reached a limit"
        if error and not isinstance(error, RunCancelled):
            return "The run failed"
        if error and error.code == "interrupt":  # which is also how Jupyter begins a restart
            return advice("The kernel was interrupted or restarted", "The program was interrupted")
        if error and error.code == "file_changed":
            return "The run's file changed"
        if self.parent and self.parent.stopping.is_set:
            return self.parent.why_ending()
        return "The run was stopped"

    def not_run(self) -> Outcome:
        return failure(f"{self.why_ending()} before this call began.", CallStatus.CANCELLED)

    def cancel_grace(self) -> None:
        """Do not be abandoned when the grace period ends."""
        if self._grace:
            self._grace.cancel()

    def reopen(self) -> None:
        """Take work again, though stopping, in order to clean up."""
        self.cancel_grace()
        self.stopping = StopFlag()

    def _out_of_time(self) -> None:
        self.stop(exceeded("seconds", used_up(self.account.limits.seconds or 0, "seconds")))

    def abandon(self) -> None:
        """Stop waiting for work that will not stop."""
        if self.error is None or self.record.state.final:
            return
        stuck = ", ".join(f"`{name}`" for name in sorted(set(self._running_tools())))
        for child in list(self.children):
            child.abandon()
        if stuck:
            warning = f"{stuck} did not stop and may still be running."
            self.error.args = (
                f"{self.error} {warning}{advice(' Restart the kernel to end it.', '')}",
            )
        for call in self.calls.values():
            call.give_up(call.invocation)
        self._end(Signal.GIVE_UP if self.record.state is State.CANCELLING else Signal.FAIL)

    def _running_tools(self) -> list[str]:
        own = [call.call.name for call in self.calls.values() if call.executing]
        return own + [name for child in self.children for name in child._running_tools()]

    def _end(self, signal: Signal) -> None:
        if self.record.state.final:
            return
        if self.error:
            self.hooks.attach(self.error)
            self._close_open_items()
        self._stopwatch.set_running(False)
        self.cancel_grace()
        self.report_usage()
        self._signal(signal)
        self.hooks.announce_end()
        if self.journal is None or self.parent or self.journal.problem:
            self._wake_waiters()
            return
        # Whoever sees the run end may exit at once. Only a stop does not wait out a slow store.
        if isinstance(self.error, RunCancelled):
            patience = asyncio.get_running_loop().call_later(_SAVING_SECONDS, self._wake_waiters)
            self._on_end.append(patience.cancel)
        self.journal.flush().add_done_callback(lambda _: event_loops.post(self._wake_waiters))

    def _wake_waiters(self) -> None:
        self.ended.set()
        if self.caller and self.parent:
            self.parent.children.discard(self)
            self.caller.children.discard(self)
            self.parent.refresh()
        callbacks, self._on_end = self._on_end, []
        for callback in callbacks:
            callback()

    def _close_open_items(self) -> None:
        """However a run ends, its conversation can go on."""
        for item in self.record.items:
            if isinstance(item, AssistantMessage) and item.status == "streaming":
                self.update(replace(item, status="partial"))
            elif isinstance(item, ToolCall) and item.call_id not in self.record.results:
                scope = self.calls.get(item.call_id)
                at_work = scope and (scope.executing or item.call_id in self.record.children)
                self.close_call(item, STILL_RUNNING if at_work else self.not_run())

    def _signal(self, signal: Signal) -> None:
        state = advance(self.record.state, signal)
        if state is not self.record.state:
            ending = Ending.of(self.error) if self.error else None
            self.emit(
                events.StateChanged(state=state, seconds=self._stopwatch.seconds, ending=ending)
            )


def all_waiting_for(branches: list[WaitingFor]) -> WaitingFor:
    """What several branches wait for, if none of them can go on."""
    if not branches or None in branches:
        return None
    return next((each for each in branches if each in UNTIMED), "countdown")
