"""Running a tool's function: where, for how long, and how often."""

import asyncio
import contextvars
import functools
from collections.abc import Callable
from dataclasses import replace
from types import CoroutineType
from typing import Any

from ..._core.errors import AgentError, QuotaExceeded, RateLimited
from ..._core.states import CallStatus
from ..._core.text import one_line
from ..._core.tool import OutcomeUnknown, Tool, ToolError, WorkerLost
from ..run import execution
from ..run.execution import STILL_RUNNING, Execution
from ..run.results import Outcome, failure, outcome_of
from ..run.retrying import RATE_LIMIT_RETRIES, RETRIES, as_rate_limit, backoff, pause, pause_left
from ..run.saving import save
from ..run.scope import CURRENT, CallScope
from ..run.waiting import turn
from ..threads.clock import Stopwatch
from ..threads.invocations import AsyncInvocation, SyncInvocation
from ..threads.nesting import run_coroutine
from ..threads.stopping import StopFlag, Stopped
from ..tracebacks import short_traceback, summary
from .consent import NotRun
from .functions import is_async
from .tool_threads import follow_threads

Keep = Callable[[Any], str] | None

_NOT_KEPT = "Nothing that this call did in the sandbox was kept."
_NOT_RECORDED = "Not run, since its start could not be recorded. It is safe to make it again."
_UNREAD = "The call finished, but the run was stopped before its result could be read."
_READING_SECONDS = 0.5


async def execute(scope: CallScope, tool: Tool, arguments: dict[str, Any], keep: Keep) -> Outcome:
    if tool.inline:
        return await _inline(scope, tool, arguments, keep)
    attempt, clock = 0, scope.run.clock
    outcome = None
    while True:
        try:
            while wait := pause_left(tool.identity, clock):
                await scope.run.count_down(wait, f"`{tool.name}` is rate-limited", scope)
        except Stopped:
            return _stopped_between(scope, outcome or scope.run.not_run())
        if (made := await _attempt(scope, tool, arguments, keep)) is None:
            continue
        outcome, error = made
        if error is None or scope.executing or scope.run.stopping.is_set:
            return outcome
        # Only the tool's own word says that a rate limit came before any of its effects.
        did_nothing = isinstance(error, RateLimited) and error.run is None
        error = as_rate_limit(error)
        if isinstance(error, RateLimited):
            is_safe = did_nothing or tool.idempotent
            allowed = max(tool.retries, RATE_LIMIT_RETRIES * is_safe)
        elif outcome.status is CallStatus.UNKNOWN:
            # A lost worker says nothing about the tool, so it needs no `retries` of its own.
            least = RETRIES if isinstance(error, WorkerLost) else 0
            allowed = max(tool.retries, least) if tool.idempotent else 0
        else:
            # A quota or a set-up that failed a child run would only fail it again.
            lasting = isinstance(error, AgentError) and not getattr(error, "retryable", False)
            allowed = 0 if lasting else tool.retries
        delay = backoff(attempt, error)
        if isinstance(error, RateLimited) and delay is not None:
            pause(tool.identity, delay, clock)
        if attempt >= allowed or delay is None:
            return outcome
        attempt += 1
        scope.stopping = StopFlag()
        try:
            await scope.run.count_down(delay, outcome.error or "", scope)
        except Stopped:
            return _stopped_between(scope, outcome)


def _cut_off(run: Execution, *, may_repeat: bool) -> Outcome:
    what = f"{run.why_ending()} while this call ran."
    if may_repeat:
        return failure(f"{what} It may have done part of its work.", CallStatus.CANCELLED)
    unknown = "Its outcome is unknown: it may have done some or all of its work."
    return failure(f"{what} {unknown}", CallStatus.UNKNOWN)


def _stopped_between(scope: CallScope, last: Outcome) -> Outcome:
    """The last attempt had ended, and the tool allows another, so nothing was cut off."""
    scope.change(started=None)
    return replace(last, status=CallStatus.CANCELLED)


def outcome_of_error(error: BaseException) -> Outcome:
    if isinstance(error, OutcomeUnknown):
        return failure(f"{one_line(str(error), 2000)} Its outcome is unknown.", CallStatus.UNKNOWN)
    if isinstance(error, QuotaExceeded):  # a call cannot be resumed by itself
        return failure(one_line(error.problem, 2000))
    if isinstance(error, ToolError | AgentError):
        return failure(one_line(str(error), 2000))
    return failure(summary(error), details=short_traceback(error))


async def _record_start(scope: CallScope, *, required: bool) -> None:
    """After a crash, a call with no start on disk never ran."""
    scope.change(status=CallStatus.RUNNING, started=scope.run.clock.now())
    try:
        with scope.stopping.interruptible():
            await save(scope.run, required=required)
    except BaseException as error:
        scope.change(started=None)
        if isinstance(error, AgentError):
            raise NotRun(failure(_NOT_RECORDED, CallStatus.CANCELLED)) from None
        raise


async def _inline(scope: CallScope, tool: Tool, arguments: dict[str, Any], keep: Keep) -> Outcome:
    await _record_start(scope, required=False)  # what its child does is recorded by that
    token = CURRENT.set(scope)
    try:
        return outcome_of(await tool.function(**arguments), keep)
    except (Exception, asyncio.CancelledError, Stopped) as error:
        if scope.stopping.is_set:
            return _cut_off(scope.run, may_repeat=True)
        return outcome_of_error(error)
    finally:
        CURRENT.reset(token)


async def _attempt(
    scope: CallScope, tool: Tool, arguments: dict[str, Any], keep: Keep
) -> tuple[Outcome, BaseException | None] | None:
    """None if a 429 paused the tool while this call waited for its turn."""
    run, service = scope.run, tool.identity
    tool = run.inherited.cluster.place(tool) if run.inherited.cluster else tool
    asynchronous = is_async(tool.function)
    on_caller = not asynchronous and not tool.parallel
    follow_threads()
    returned: list[Any] = []
    try:
        async with turn(run, scope, on_thread=on_caller):
            await scope.take_slot()
            if pause_left(service, run.clock):
                return None
            await _record_start(scope, required=not tool.idempotent)
            call = functools.partial(
                _acall if asynchronous else _call, tool, arguments, keep, returned
            )
            invocation = scope.invocation = (AsyncInvocation if asynchronous else SyncInvocation)(
                call, scope.context()
            )
            if tool.timeout:
                # Not before: another run's tool may still have the thread.
                invocation.on_begin = functools.partial(_start_timer, scope, tool.timeout)
            if isinstance(invocation, AsyncInvocation):
                run.lane.start_async(invocation)
            elif tool.on_its_thread and not run.lane.foreground:
                tool.on_its_thread(invocation.run)
            elif on_caller:
                run.lane.start_sync(invocation)
            else:
                invocation.run_on_worker()
            await scope.until_stopped_or_done(invocation)
    finally:
        scope.end_attempt()

    outcome, error = invocation.done.result() if invocation.done.done() else (None, None)
    if returned and not outcome and not isinstance(error, Exception):
        outcome = await _read_late(returned[0])
    if outcome and not (scope.stopping.is_set and outcome.error):
        return outcome, None  # even if it was told to stop: finished work is never thrown away
    if scope.is_sandboxed and scope.stopping.is_set and not scope.executing:
        if run.stopping.is_set:
            scope.change(started=None)
            return failure(f"{run.why_ending()}. {_NOT_KEPT}", CallStatus.CANCELLED), None
        return failure(f"The call timed out after {tool.timeout:g} s. {_NOT_KEPT}"), None
    if run.stopping.is_set:
        if not invocation.began:
            scope.change(started=None)
            raise Stopped
        stopped = _cut_off(run, may_repeat=tool.idempotent)
        return (STILL_RUNNING if scope.executing else stopped), None
    if scope.stopping.is_set:
        fate = "did not stop" if scope.executing else "was stopped"
        error = OutcomeUnknown(f"The call timed out after {tool.timeout:g} s and {fate}.")
    assert error is not None
    return outcome_of_error(as_rate_limit(error)), error


async def _read_late(value: Any) -> Outcome:
    """The stop landed after the function had returned, while its result became text."""
    invocation = SyncInvocation(
        functools.partial(outcome_of, value, None), contextvars.copy_context()
    )
    invocation.run_on_worker()
    await asyncio.wait([invocation.done], timeout=_READING_SECONDS)
    outcome: Outcome | None = invocation.done.result()[0] if invocation.done.done() else None
    invocation.stop()
    return outcome or Outcome(CallStatus.SUCCESS, _UNREAD, output=value)


def _start_timer(scope: CallScope, seconds: float) -> None:
    def time_out() -> None:
        scope.stop()
        asyncio.get_running_loop().call_later(
            execution.GRACE_SECONDS, scope.give_up, scope.invocation
        )

    scope.timer = Stopwatch(scope.run.clock, seconds, time_out)
    scope.timer.set_running(True)


# The result becomes text on the tool's own thread, where it is safe to read and can be stopped.


def _call(tool: Tool, arguments: dict[str, Any], keep: Keep, returned: list[Any]) -> Outcome:
    value = tool.function(**arguments)
    # An async function behind a plain decorator. Not `inspect`'s call, in which a stop could land.
    returned.append(run_coroutine(value) if type(value) is CoroutineType else value)
    return outcome_of(returned[0], keep)


async def _acall(tool: Tool, arguments: dict[str, Any], keep: Keep, returned: list[Any]) -> Outcome:
    returned.append(await tool.function(**arguments))
    return outcome_of(returned[0], keep)
