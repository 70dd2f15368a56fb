"""Where a run's tools execute."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from . import event_loops
from .invocations import AsyncInvocation, SyncInvocation

HeldUp = Callable[[bool], bool]
"""Hears whether a cell is in the way. Answers whether code waits for the run, and so makes way."""

_TICK_SECONDS = 0.05


class Lane:
    """In the background: sync tools on worker threads, and async ones on a loop of ours."""

    foreground = False

    def __init__(self) -> None:
        # One level up from the caller, whose own loop may be about to block.
        self._level = (event_loops.current_level() or 0) + 1
        self._thread = threading.get_ident()
        self._turn = asyncio.Lock()
        self._callers_loop: asyncio.AbstractEventLoop | None = None

    def turn(self, on_thread: bool, held_up: HeldUp) -> AbstractAsyncContextManager[None]:
        """What a tool waits for: before a slot, never after. `on_thread` if on the caller's."""
        return self._turn if on_thread and self.foreground else nullcontext()

    def is_here(self) -> bool:
        return threading.get_ident() == self._thread

    def start_sync(self, invocation: SyncInvocation) -> None:
        invocation.run_on_worker()

    def start_async(self, invocation: AsyncInvocation) -> None:
        invocation.run_on(self.loop)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._callers_loop or event_loops.loop_thread(self._level).loop

    def hosts_async_tools_here(self) -> bool:
        """Whether blocking this thread would freeze the lane's async tools."""
        return self.is_here() if self._callers_loop else event_loops.current_level() == self._level


class BlockingLane(Lane):
    """Under `run`: sync tools on the caller's thread, which takes them from `inbox`."""

    foreground = True

    def __init__(self) -> None:
        super().__init__()
        self.inbox: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def start_sync(self, invocation: SyncInvocation) -> None:
        self.inbox.put(invocation.run)


class AwaitingLane(Lane):
    """Under `arun`: all tools on the caller's loop."""

    foreground = True

    def __init__(self) -> None:
        super().__init__()
        self._callers_loop = asyncio.get_running_loop()

    def start_sync(self, invocation: SyncInvocation) -> None:
        self.loop.call_soon_threadsafe(invocation.run)


class IdleLane(Lane):
    """After a click: tools queue for the kernel as a cell does, and sync ones run on its thread."""

    foreground = True

    def __init__(
        self,
        queue_up: Callable[[Future[None]], Future[None]],
        call_when_free: Callable[[Callable[[], object]], object],
        like: Lane | None,
    ) -> None:
        super().__init__()
        self._queue_up, self._call_when_free = queue_up, call_when_free
        self._tools = 0
        self._thread = threading.main_thread().ident or 0
        # Async tools may be bound to the loop of the cell that awaited the run before this one.
        if like and like._callers_loop and like._thread == self._thread:
            self._callers_loop = like._callers_loop if like._callers_loop.is_running() else None

    @asynccontextmanager
    async def turn(self, on_thread: bool, held_up: HeldUp) -> AsyncIterator[None]:
        if not self._tools:  # those that overlap share one place, as they would one cell
            self._ended: Future[None] = Future()
            self._begun = asyncio.wrap_future(self._queue_up(self._ended))
        self._tools += 1
        try:
            try:
                while not self._begun.done():
                    await asyncio.wait([self._begun], timeout=_TICK_SECONDS)
                    if held_up(not self._begun.done()):
                        break
            finally:
                held_up(False)
            async with super().turn(on_thread, held_up):
                yield
        finally:
            self._tools -= 1
            if not self._tools:
                self._ended.set_result(None)

    def start_sync(self, invocation: SyncInvocation) -> None:
        self._call_when_free(invocation.run)
