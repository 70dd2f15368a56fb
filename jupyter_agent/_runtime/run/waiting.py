"""How a caller waits for a run, serving its tools, and how a tool waits for its turn."""

import asyncio
import contextlib
import contextvars
import queue
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TypeVar, cast

from ..._core.errors import ConfigError, RunCancelled, interrupted
from ..._core.events import Progress, ProgressReported
from ..threads import event_loops
from ..threads.interrupts import InterruptWatch, watching
from ..threads.invocations import SyncInvocation, ToolInterrupted, unarmed
from ..threads.lanes import BlockingLane
from .execution import Execution
from .scope import CallScope, ask_form, current_call

T = TypeVar("T")
_TICK_SECONDS = 0.02
_HELD_UP = Progress(None, None, "Waiting for the kernel, which is busy")


@contextlib.asynccontextmanager
async def turn(
    run: Execution, call: CallScope | None = None, *, on_thread: bool = True
) -> AsyncIterator[None]:
    """On the run's lane, for a call or for the run itself. A stop ends the wait for it."""
    call_id = call.call.call_id if call else ""

    def held_up(is_held: bool) -> bool:
        is_awaited = run.root.is_awaited
        if (is_held := is_held and not is_awaited) != (call_id in run.held_up):
            run.held_up ^= {call_id}
            run.root.emit(ProgressReported(call_id=None, progress=_HELD_UP if is_held else None))
            run.refresh()
        return is_awaited

    async with contextlib.AsyncExitStack() as stack:
        with (call or run).stopping.interruptible():
            await stack.enter_async_context(run.lane.turn(on_thread, held_up))
        yield


async def call_on_lane(run: Execution, function: Callable[[], T], *, stoppable: bool = True) -> T:
    """Call a function of our own where sync tools run, in its turn. Cancelling stops it."""
    async with turn(run):
        invocation = SyncInvocation(function, contextvars.copy_context())
        try:
            with run.stopping.interruptible() if stoppable else contextlib.nullcontext():
                run.lane.start_sync(invocation)
                value, error = await invocation.done
        except BaseException:
            invocation.stop()
            raise
    if error:
        # Raised as it is, an interrupt or an exit would end the runtime's loop.
        raise error if isinstance(error, Exception) else interrupted()
    return cast(T, value)


@contextlib.contextmanager
def attending(run: Execution) -> Iterator[InterruptWatch]:
    """Inside, an interrupt stops the run instead of breaking the caller's own code."""
    run.check_is_here()
    check_may_block()
    with unarmed(), watching(run.interrupt) as watch:
        yield watch


def check_may_block() -> None:
    if event_loops.current_level() == 0:
        raise ConfigError(
            "Waiting for a run inside a subscriber, a middleware hook or a model would block "
            "every run. Use start(), or await arun()."
        )


def block(run: Execution, pump: Callable[[], object], timeout: float | None = None) -> bool:
    """Wait on this thread, and return whether the run has ended."""
    lane = run.lane
    inbox = lane.inbox if isinstance(lane, BlockingLane) and lane.is_here() else queue.SimpleQueue()
    event_loops.post(run.on_end, lambda: inbox.put(int))
    caller = current_call()
    if caller:
        event_loops.post(_pause, caller, run, caller.run.lane.hosts_async_tools_here())
    deadline = None if timeout is None else time.monotonic() + timeout
    with run.awaited_by(None):
        while not run.ended.is_set() and (deadline is None or time.monotonic() < deadline):
            try:
                work = inbox.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                work = int
            work()
            pump()
    if caller:
        event_loops.submit(caller.unpause()).result()
    return run.ended.is_set()


def read_line(call: CallScope, prompt: str, password: bool, pump: Callable[[], object]) -> str:
    """`input()`, as a form on the call's card."""
    field = {"type": "string", "format": "password" if password else ""}
    schema = {"properties": {"answer": field}, "required": ["answer"]}
    with unarmed():
        form = event_loops.submit(ask_form(call, prompt.strip(), schema, {"answer": ""}))
        while not form.done():
            time.sleep(_TICK_SECONDS)
            pump()
    if call.stopping.is_set:
        raise ToolInterrupted
    if (values := form.result()) is None:
        raise EOFError("The user declined to answer.")
    return str(values.get("answer", ""))


def _pause(caller: CallScope, run: Execution, freezes_siblings: bool) -> None:
    """A tool that waits gives up its slot, unless a sibling that it has frozen could take it.

    Then nobody would ever free one. It keeps the slot instead, and the child works in its place.
    """
    caller.pause(keep_slot=freezes_siblings)
    if freezes_siblings and run.caller is caller:
        run.work_in_callers_slot()


async def wait(run: Execution) -> asyncio.CancelledError | None:
    """Wait on this loop until the run has ended, even if the task is cancelled first.

    That stops the run, and the cancellation is returned for the caller to raise.
    """
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()

    def wake() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(ended.set)

    event_loops.post(run.on_end, wake)
    caller = current_call()
    if caller:
        event_loops.post(caller.pause)
    cancellation = None
    while not ended.is_set():
        try:
            with run.awaited_by(None):
                await ended.wait()
        except asyncio.CancelledError as error:
            cancellation = error
            event_loops.post(run.stop, RunCancelled("The task that awaited the run was cancelled."))
    if caller:
        await asyncio.wrap_future(event_loops.submit(caller.unpause()))
    return cancellation


async def wait_for_companions(watch: InterruptWatch) -> None:
    """`gather` ends the cell with the first run that raises, so none does until all have ended."""
    watch.ready = True
    others = [each for each in watch.companions if each.loop is watch.loop]
    while not all(each.ready for each in others):
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(0.001)
