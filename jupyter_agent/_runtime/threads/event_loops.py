"""Our event loops, each on a daemon thread that starts on first use.

All runs live on the runtime's loop, so their state needs no locks. Users' async tools get a loop
of their own, where one that blocks cannot hold up Stop.
"""

import asyncio
import sys
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context
from typing import Any, TypeVar

from .. import forks

T = TypeVar("T")

_HELPERS = ("jupyter-agent-helper", "jupyter-agent-card", "jupyter-agent-watcher")
_FORK_SECONDS = 5.0


class _RuntimeLoop(asyncio.SelectorEventLoop):
    async def create_connection(self, *args: Any, **options: Any) -> Any:
        """A connection keeps the context that opened it, which could hold a whole run."""
        opening = self.create_task(super().create_connection(*args, **options), context=Context())
        try:
            return await opening
        except asyncio.CancelledError:
            if not (opening.cancelled() or opening.exception()):  # the stop came just too late
                opening.result()[0].close()
            raise


class LoopThread(threading.Thread):
    def __init__(self, level: int) -> None:
        super().__init__(name=f"jupyter-agent-{'tools' if level else 'runtime'}", daemon=True)
        self.level = level
        self.loop = _RuntimeLoop() if level == 0 else asyncio.new_event_loop()
        if level == 0:
            self.loop.set_default_executor(ThreadPoolExecutor(thread_name_prefix=_HELPERS[0]))

    def run(self) -> None:
        asyncio.set_event_loop(self.loop)
        self.loop.run_forever()


_threads: dict[int, LoopThread] = forks.own({})
_lock = forks.lock()
_due: list["asyncio.Future[None]"] = forks.own([])
_waking = forks.lock()
_forking = threading.local()


def loop_thread(level: int) -> LoopThread:
    if level not in _threads:
        with _lock:
            if level not in _threads:
                thread = LoopThread(level)
                thread.start()
                _threads[level] = thread
    return _threads[level]


def _rest_for_fork() -> None:
    """What a thread holds at a fork, as a lock or a module half imported, the child never gets."""
    if 0 not in _threads or current_level() == 0:
        return
    deadline = time.monotonic() + _FORK_SECONDS
    resting, over = threading.Event(), threading.Event()
    _forking.over = over

    def rest() -> None:
        resting.set()
        over.wait()

    post(rest)
    resting.wait(_FORK_SECONDS)
    while _helper_is_importing() and time.monotonic() < deadline:
        time.sleep(0.005)


def _helper_is_importing() -> bool:
    frames = sys._current_frames()
    helpers = (each for each in threading.enumerate() if each.name.startswith(_HELPERS))
    return any(
        "importlib._bootstrap" in frame.f_code.co_filename
        for thread in helpers
        if thread is not threading.current_thread() and thread.ident in frames
        for frame, _ in traceback.walk_stack(frames[thread.ident])
    )


def _go_on_after_fork() -> None:
    if over := vars(_forking).pop("over", None):
        over.set()


forks.around(_rest_for_fork, _go_on_after_fork)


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
