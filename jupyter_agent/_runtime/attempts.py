"""Running a tool's function: where, for how long, and how often."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._core.errors import AgentError, RateLimited
from .._core.states import CallStatus
from .._core.text import one_line
from .._core.tool import OutcomeUnknown, Tool, ToolError, WorkerLost
from . import execution
from .clock import Stopwatch
from .execution import NOT_RUN, STILL_RUNNING
from .functions import is_async
from .jobs import AsyncJob, SyncJob
from .nesting import run_coroutine
from .results import Outcome, failure, outcome_of
from .retrying import RATE_LIMIT_RETRIES, RETRIES, as_rate_limit, backoff, pause, pause_left
from .scope import CURRENT, CallScope
from .stopping import StopFlag, Stopped
from .tracebacks import short_traceback, summary

Keep = Callable[[Any], str] | None

_STOPPED = failure(
    "The run was stopped while this call ran. It may have done part of its work.",
    CallStatus.CANCELLED,
)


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
            return replace(outcome or NOT_RUN, status=CallStatus.CANCELLED)
        if (made := await _attempt(scope, tool, arguments, keep)) is None:
            continue
        outcome, error = made
        if error is None or scope.executing or scope.run.stopping.is_set:
            return outcome
        if isinstance(error, RateLimited):
            allowed = max(tool.retries, RATE_LIMIT_RETRIES)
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
            return replace(outcome, status=CallStatus.CANCELLED)


def outcome_of_error(error: BaseException) -> Outcome:
    if isinstance(error, OutcomeUnknown):
        return failure(f"{one_line(str(error), 2000)} Its outcome is unknown.", CallStatus.UNKNOWN)
    if isinstance(error, ToolError | AgentError):
        return failure(one_line(str(error), 2000))
    return failure(summary(error), details=short_traceback(error))


async def _inline(scope: CallScope, tool: Tool, arguments: dict[str, Any], keep: Keep) -> Outcome:
    scope.change(status=CallStatus.RUNNING, started=scope.run.clock.now())
    with scope.stopping.interruptible():
        await scope.run.save()
    token = CURRENT.set(scope)
    try:
        return outcome_of(await tool.function(**arguments), keep)
    except (Exception, asyncio.CancelledError, Stopped) as error:
        return _STOPPED if scope.stopping.is_set else outcome_of_error(error)
    finally:
        CURRENT.reset(token)


async def _attempt(
    scope: CallScope, tool: Tool, arguments: dict[str, Any], keep: Keep
) -> tuple[Outcome, BaseException | None] | None:
    """None if a 429 paused the tool while this call waited for its turn."""
    run, service = scope.run, tool.identity
    tool = run.cluster.place(tool) if run.cluster else tool
    asynchronous = is_async(tool.function)
    on_caller = not asynchronous and not tool.parallel
    has_turn = False
    try:
        if on_caller:
            with scope.stopping.interruptible():
                has_turn = await run.lane.take_turn()
        await scope.take_slot()
        if pause_left(service, run.clock):
            return None
        scope.change(status=CallStatus.RUNNING, started=run.clock.now())
        with scope.stopping.interruptible():
            await run.save()  # after a crash, a call with no start on disk never ran
        job = scope.job = (
            AsyncJob(functools.partial(_acall, tool, arguments, keep), scope.context())
            if asynchronous
            else SyncJob(functools.partial(_call, tool, arguments, keep), scope.context())
        )
        if tool.timeout:
            # Not before: another run's tool may still have the thread.
            job.on_begin = functools.partial(_start_timer, scope, tool.timeout)
        if isinstance(job, AsyncJob):
            run.lane.start_async(job)
        elif on_caller:
            run.lane.start_sync(job)
        else:
            job.run_on_worker()
        await scope.until_stopped_or_done(job)
    finally:
        scope.end_attempt()
        if has_turn:
            run.lane.end_turn()

    outcome, error = job.done.result() if job.done.done() else (None, None)
    if outcome and not (scope.stopping.is_set and outcome.error):
        return outcome, None  # even if it was told to stop: finished work is never thrown away
    if run.stopping.is_set:
        if not job.began:
            raise Stopped
        return (STILL_RUNNING if scope.executing else _STOPPED), None
    if scope.stopping.is_set:
        fate = "did not stop" if scope.executing else "was stopped"
        error = OutcomeUnknown(f"The call timed out after {tool.timeout:g} s and {fate}.")
    assert error is not None
    error = as_rate_limit(error)
    return outcome_of_error(error), error


def _start_timer(scope: CallScope, seconds: float) -> None:
    def time_out() -> None:
        scope.stop()
        asyncio.get_running_loop().call_later(execution.GRACE_SECONDS, scope.give_up, scope.job)

    scope.timer = Stopwatch(scope.run.clock, seconds, time_out)
    scope.timer.set_running(True)


# The result becomes text on the tool's own thread, where it is safe to read and can be stopped.


def _call(tool: Tool, arguments: dict[str, Any], keep: Keep) -> Outcome:
    returned = tool.function(**arguments)
    if inspect.iscoroutine(returned):  # an async function behind a plain decorator
        returned = run_coroutine(returned)
    return outcome_of(returned, keep)


async def _acall(tool: Tool, arguments: dict[str, Any], keep: Keep) -> Outcome:
    return outcome_of(await tool.function(**arguments), keep)
