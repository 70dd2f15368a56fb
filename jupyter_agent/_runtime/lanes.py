"""Where a run's tools execute."""

import asyncio
import queue
import threading
from collections.abc import Callable

from . import loops
from .jobs import AsyncJob, SyncJob


class Lane:
    """In the background: sync tools on worker threads, and async ones on a loop of ours."""

    foreground = False

    def __init__(self) -> None:
        # One level up from the caller, whose own loop may be about to block.
        self._level = (loops.current_level() or 0) + 1
        self._thread = threading.get_ident()
        self._turn = asyncio.Lock()

    async def take_turn(self) -> bool:
        """Wait for the caller's thread: before a slot, never after. If True, call `end_turn`."""
        return self.foreground and await self._turn.acquire()

    def end_turn(self) -> None:
        self._turn.release()

    def is_here(self) -> bool:
        return threading.get_ident() == self._thread

    def start_sync(self, job: SyncJob) -> None:
        job.run_on_worker()

    def start_async(self, job: AsyncJob) -> None:
        job.run_on(self.loop)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return loops.loop_thread(self._level).loop

    def hosts_async_tools_here(self) -> bool:
        """Whether blocking this thread would freeze the lane's async tools."""
        return loops.current_level() == self._level


class BlockingLane(Lane):
    """Under `run`: sync tools on the caller's thread, which takes them from `inbox`."""

    foreground = True

    def __init__(self) -> None:
        super().__init__()
        self.inbox: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def start_sync(self, job: SyncJob) -> None:
        self.inbox.put(job.run)


class AwaitingLane(Lane):
    """Under `arun`: all tools on the caller's loop."""

    foreground = True

    def __init__(self) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()

    def start_sync(self, job: SyncJob) -> None:
        self._loop.call_soon_threadsafe(job.run)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._loop

    def hosts_async_tools_here(self) -> bool:
        return self.is_here()
