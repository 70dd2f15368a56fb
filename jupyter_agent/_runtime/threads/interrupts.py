"""SIGINT while a caller waits for a run.

Python runs a signal's handler only between bytecodes, which a tool inside a database query does
not reach. So the runtime's loop also hears the signal, at once, through the wake-up socket. Both
routes count interrupts, and the higher count is the true one.
"""

import asyncio
import contextlib
import functools
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from .. import forks
from . import event_loops, invocations


class InterruptWatch:
    """One waiter's share of the interrupts. `react` gets their count, on the runtime's loop."""

    def __init__(self, react: Callable[[int], object], loop: asyncio.AbstractEventLoop | None):
        self.loop = loop
        self.companions: list[InterruptWatch] = []
        """All who were waiting when the interrupt came."""
        self.ready = False
        """Its run has ended."""
        self._react = react
        self._heard = {"handler": 0, "socket": 0}

    @property
    def interrupted(self) -> bool:
        return any(self._heard.values())

    def hear(self, route: str, companions: "list[InterruptWatch]") -> None:
        self._heard[route] += 1
        self.companions = companions
        event_loops.post(self._react, max(self._heard.values()))


class _Handler:
    def __init__(self) -> None:
        self.watches: list[InterruptWatch] = []
        self.previous = signal.getsignal(signal.SIGINT)

    def tell(self, route: str) -> list[InterruptWatch]:
        watches = list(self.watches)
        for watch in watches:
            watch.hear(route, watches)
        return watches

    def __call__(self, number: int, frame: FrameType | None) -> None:
        watches = self.tell("handler")
        awaiting = [watch.loop for watch in watches if watch.loop]
        # Under `await` the previous handler cancels the cell's task, and must still do so. The
        # default one would raise inside the event loop instead.
        passes_on = awaiting and self.previous is not signal.default_int_handler
        if callable(self.previous) and (passes_on or not watches):
            self.previous(number, frame)
        for loop in awaiting:
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(int)  # wakes it
        invocations.interrupt_current()


class _WakeUp:
    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        self._users = 0
        self._previous = -1
        self._lock = threading.Lock()
        event_loops.post(event_loops.runtime_loop().add_reader, self._reader, self.drain)

    def claim(self) -> None:
        self.drain()  # what came before is not for the new waiter
        if not self._users:
            self._previous = signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        self._users += 1

    def release(self) -> None:
        self._users -= 1
        if not self._users:
            with contextlib.suppress(OSError, ValueError):  # its owner has closed it since
                signal.set_wakeup_fd(-1)
                signal.set_wakeup_fd(self._previous)
            self.drain()

    def drain(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            numbers = self._reader.recv(4096)
            handler = signal.getsignal(signal.SIGINT)
            if isinstance(handler, _Handler):
                for _ in range(numbers.count(signal.SIGINT)):
                    handler.tell("socket")
            # For an event loop with signal handlers of its own. Windows has none, and there a
            # socket's number may also be some file's.
            if self._previous != -1 and os.name != "nt":
                os.write(self._previous, numbers)


@functools.cache
def _wake_up() -> _WakeUp:
    return _WakeUp()


@forks.in_child
def _leave_parents_runs_alone() -> None:
    """An interrupt reaches the whole process group, and the parent must count it only once."""
    if isinstance(handler := signal.getsignal(signal.SIGINT), _Handler):
        signal.signal(signal.SIGINT, handler.previous or signal.SIG_DFL)
        signal.set_wakeup_fd(-1)
    _wake_up.cache_clear()


@contextlib.contextmanager
def watching(
    react: Callable[[int], object], loop: asyncio.AbstractEventLoop | None = None
) -> Iterator[InterruptWatch]:
    """Inside, an interrupt raises only in a tool. Pass the caller's loop if it awaits."""
    watch = InterruptWatch(react, loop)
    if threading.current_thread() is not threading.main_thread():
        yield watch
        return
    wake_up = _wake_up()
    current = signal.getsignal(signal.SIGINT)
    handler = current if isinstance(current, _Handler) else _Handler()
    handler.watches.append(watch)
    signal.signal(signal.SIGINT, handler)  # first, so that no interrupt breaks the rest
    wake_up.claim()
    try:
        yield watch
    finally:
        wake_up.release()
        handler.watches.remove(watch)
        watch.ready = True
        # A task may outlive its cell, and the kernel has then put its own handler back.
        previous = handler.previous or signal.SIG_DFL
        if not handler.watches and signal.getsignal(signal.SIGINT) is handler:
            signal.signal(signal.SIGINT, previous)
