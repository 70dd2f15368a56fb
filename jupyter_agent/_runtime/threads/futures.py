"""Turns a function or an awaitable into something that another thread can wait for."""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def on_own_thread(function: Callable[[], T], name: str) -> Future[T]:
    """For what may hang and cannot be stopped. It holds up no pool, and not the process's exit."""
    future: Future[T] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                # SystemExit, say, would end whoever waits.
                is_plain = isinstance(error, Exception)
                future.set_exception(error if is_plain else RuntimeError(repr(error)))

    threading.Thread(target=call, name=f"jupyter-agent-{name}", daemon=True).start()
    return future


async def awaited(awaitable: Awaitable[T]) -> T:
    """asyncio runs only coroutines."""
    return await awaitable
