"""Our event loops, each on a daemon thread that starts on first use.

All runs live on the runtime's loop, so their state needs no locks. Users' async tools get a loop
of their own, where one that blocks cannot hold up Stop.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class LoopThread(threading.Thread):
    def __init__(self, level: int) -> None:
        super().__init__(name=f"jupyter-agent-{'tools' if level else 'runtime'}", daemon=True)
        self.level = level
        self.loop = asyncio.SelectorEventLoop() if level == 0 else asyncio.new_event_loop()

    def run(self) -> None:
        asyncio.set_event_loop(self.loop)
        self.loop.run_forever()


# Keyed by process too, since a forked child has none of its parent's threads.
_threads: dict[tuple[int, int], LoopThread] = {}
_lock = threading.RLock()
_due: list["asyncio.Future[None]"] = []
_waking = threading.Lock()


def loop_thread(level: int) -> LoopThread:
    key = (os.getpid(), level)
    if key not in _threads:
        with _lock:
            if key not in _threads:
                thread = LoopThread(level)
                thread.start()
                _threads[key] = thread
    return _threads[key]


def runtime_loop() -> asyncio.AbstractEventLoop:
    return loop_thread(0).loop


def current_level() -> int | None:
    """0 on the runtime's loop, more on a tool loop, and None on any other thread."""
    thread = threading.current_thread()
    return thread.level if isinstance(thread, LoopThread) else None


def post(callback: Callable[..., object], *args: Any) -> None:
    """Call back soon on the runtime's loop. Safe in any thread, and in a signal handler."""
    runtime_loop().call_soon_threadsafe(callback, *args)


def soon_after(done: Future[Any]) -> "asyncio.Future[None]":
    """On the runtime's loop: `wrap_future`, but those that end together wake the loop once."""
    waiter = runtime_loop().create_future()

    def note(_: object) -> None:
        with _waking:
            is_first = not _due
            _due.append(waiter)
        if is_first:
            post(_wake_due)

    done.add_done_callback(note)
    return waiter


def _wake_due() -> None:
    with _waking:
        waiters = _due.copy()
        _due.clear()
    for waiter in waiters:
        if not waiter.done():
            waiter.set_result(None)


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(coroutine, runtime_loop())


def call(function: Callable[[], T]) -> T:
    """Call a quick function on the runtime's loop, and wait for what it returns."""
    if current_level() == 0:
        return function()

    async def on_loop() -> T:
        return function()

    return submit(on_loop()).result()
