"""One call of a user's function on some thread, and the means to stop it from another.

A function is stopped by raising `ToolInterrupted` inside it, which happens only while it is
armed, so that the exception never lands in our own code or in an event loop. On the main thread a
signal carries it, and breaks sleeps and reads too. Elsewhere it waits for the next bytecode.
"""

import asyncio
import contextlib
import contextvars
import functools
import signal
import sys
import threading
import types
from collections.abc import Awaitable, Callable, Generator, Iterator
from typing import Any

from .. import forks
from . import event_loops, kicks
from .nesting import loop_set_aside

_BLOCKED_SECONDS = 0.01
_LAST_KICK_SECONDS = 1.0

_local = threading.local()
forks.in_child(lambda: vars(_local).clear())


class ToolInterrupted(KeyboardInterrupt):
    """Passes through `except Exception`, as the interrupt that it stands for does."""


class Invocation:
    """Made and stopped on the runtime's loop. `done` gets (value, None) or (None, error)."""

    def __init__(self, function: Callable[[], Any], context: contextvars.Context) -> None:
        self.done: asyncio.Future[tuple[Any, BaseException | None]] = (
            event_loops.runtime_loop().create_future()
        )
        _mind_swallowed_stops()
        self.began = False
        self.on_begin: Callable[[], object] | None = None
        self._function = function
        self._context = context
        self._lock = threading.RLock()
        self._armed_on: int | None = None
        self._stop_wanted = False
        self._raised = False

    def stop(self) -> None:
        with self._lock:
            self._stop_wanted = True
            if not self.began:
                self._finish(None, ToolInterrupted())
            else:
                self._stop_running()

    def _stop_running(self) -> None:
        self._kick()

    def _stop_again(self) -> None:
        self._raised = False
        self._kick()

    def _begin(self) -> bool:
        with self._lock:
            self.began = not self._stop_wanted
        if self.began and self.on_begin:
            event_loops.post(self.on_begin)
        return self.began

    def _finish(self, value: Any, error: BaseException | None) -> None:
        if not self.done.done():
            self.done.set_result((value, error))

    def _kick(self, again_in: float = _BLOCKED_SECONDS) -> None:
        with self._lock:
            thread = self._armed_on
            if thread is None or self._raised:
                return
            if thread == threading.main_thread().ident and _kick_is_ours():
                kicks.send(thread)
                # One that arrives just before a sleep or a read begins does not break it.
                if again_in < _LAST_KICK_SECONDS:
                    event_loops.runtime_loop().call_later(again_in, self._kick, 2 * again_in)
            else:
                import ctypes

                self._raised = True
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(ToolInterrupted)
                )

    def _armed(self, step: Callable[..., Any], *args: Any) -> Any:
        outer = getattr(_local, "invocation", None)
        try:
            try:
                self._arm()
                return step(*args)
            finally:
                self._disarm(outer)
        except ToolInterrupted:
            self._disarm(outer)  # it may have landed in the first attempt
            raise

    def _arm(self) -> None:
        _local.invocation = self
        self._armed_on = threading.get_ident()

    def _disarm(self, outer: "Invocation | None") -> None:
        _local.invocation = outer
        with self._lock:
            self._armed_on = None

    def _raise_if_wanted(self) -> None:
        if self._stop_wanted and not self._raised:
            self._raised = True
            raise ToolInterrupted


class SyncInvocation(Invocation):
    def run(self) -> None:
        """Call the function on this thread."""
        if not self._begin():
            return
        try:
            with loop_set_aside(), _heartbeat():
                value = self._context.run(self._armed, self._function)
        except BaseException as error:
            event_loops.post(self._finish, None, error)
        else:
            event_loops.post(self._finish, value, None)

    def run_on_worker(self) -> None:
        threading.Thread(target=self.run, name="jupyter-agent-tool", daemon=True).start()

    def _arm(self) -> None:
        super()._arm()
        self._raise_if_wanted()  # a kick that came while unarmed was not sent


class AsyncInvocation(Invocation):
    """Stopped by cancellation, or by force if it is blocking its loop."""

    _task: "asyncio.Task[None] | None" = None
    _cancelled = False

    def run_on(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        loop.call_soon_threadsafe(self._create_task)

    def _create_task(self) -> None:
        self._task = self._loop.create_task(self._run(), context=self._context)

    async def _run(self) -> None:
        if not self._begin():
            return
        _claim_kick()
        try:
            value = await self._stepwise(self._function())
        except BaseException as error:  # a KeyboardInterrupt that left the task would end its loop
            event_loops.post(self._finish, None, error)
        else:
            event_loops.post(self._finish, value, None)

    @types.coroutine
    def _stepwise(self, awaitable: Awaitable[Any]) -> Generator[Any, Any, Any]:
        """`await`, armed only while the tool's own code has the thread."""
        steps = awaitable.__await__()
        step: Callable[[Any], Any] = steps.send
        sent: Any = None
        while True:
            try:
                waited_for = self._armed(step, sent)
            except StopIteration as stop:
                return stop.value
            try:
                step, sent = steps.send, (yield waited_for)
            except BaseException as error:
                step, sent = steps.throw, error

    def _stop_running(self) -> None:
        with contextlib.suppress(RuntimeError):  # the caller's loop has closed
            self._loop.call_soon_threadsafe(self._cancel)
        event_loops.runtime_loop().call_later(_BLOCKED_SECONDS, self._kick_if_blocked)

    def _cancel(self) -> None:
        self._cancelled = True
        if self._task:
            self._task.cancel()

    def _kick_if_blocked(self) -> None:
        if not self._cancelled:
            self._kick()

    def _raise_if_wanted(self) -> None:
        if not self._cancelled:
            super()._raise_if_wanted()


def interrupt_current() -> None:
    """For the SIGINT handler: stop the sync tool that has the main thread, if one does."""
    invocation = getattr(_local, "invocation", None)
    if isinstance(invocation, SyncInvocation):
        invocation._raised = True
        raise ToolInterrupted


@contextlib.contextmanager
def unarmed() -> Iterator[None]:
    """Shield our own code where a tool calls back into it, as when it waits for a run."""
    invocation: Invocation | None = getattr(_local, "invocation", None)
    if invocation is None:
        yield
        return
    invocation._disarm(None)
    try:
        yield
    finally:
        invocation._arm()


@functools.cache
def _mind_swallowed_stops() -> None:
    """Python drops an exception that lands in a `__del__` or a weak reference's callback."""
    previous = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        invocation = getattr(_local, "invocation", None)
        if invocation and dropped.exc_type is ToolInterrupted:
            later = event_loops.runtime_loop().call_later
            event_loops.post(later, _BLOCKED_SECONDS, invocation._stop_again)
        else:
            previous(dropped)

    sys.unraisablehook = hook


def _on_kick(number: int, frame: types.FrameType | None) -> None:
    invocation = getattr(_local, "invocation", None)
    # One handler can run inside another. SIGINT's must get to tell the kernel, and then stops
    # a sync tool itself.
    on_interrupt = getattr(type(signal.getsignal(signal.SIGINT)).__call__, "__code__", None)
    while frame and isinstance(invocation, SyncInvocation) and invocation._stop_wanted:
        if frame.f_code is on_interrupt:
            return
        frame = frame.f_back
    if invocation:
        invocation._raise_if_wanted()


def _kick_is_ours() -> bool:
    return signal.getsignal(kicks.KICK) is _on_kick


def _claim_kick() -> bool:
    """The handler stays for good, since by default a late kick would end the process."""
    if threading.current_thread() is not threading.main_thread():
        return False
    if signal.getsignal(kicks.KICK) in kicks.UNCLAIMED:
        signal.signal(kicks.KICK, _on_kick)
    return _kick_is_ours()


def _heartbeat() -> contextlib.AbstractContextManager[None]:
    return kicks.beating() if _claim_kick() else contextlib.nullcontext()
