"""The threads that a tool starts belong to its call, so a run in them is under its cap.

Python gives a new thread, and a job in a pool, an empty context, and has no hook for either.
Outside a tool, the wrappers here do nothing.
"""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from ..run.hooks import ACTING
from ..run.scope import CURRENT

_OUR_THREADS = ("jupyter-agent", "jupyter_agent")

V = TypeVar("V", bound=ContextVar[Any])
Values = dict[ContextVar[Any], Any]

_carried: list[ContextVar[Any]] = [CURRENT, ACTING]


def carried(variable: V) -> V:
    """Have this go with the call too. It must be None by default."""
    _carried.append(variable)
    return variable


def _values() -> Values:
    return {variable: value for variable in _carried if (value := variable.get()) is not None}


def _within(values: Values, function: Callable[..., Any], /, *a: Any, **k: Any) -> Any:
    tokens = [variable.set(value) for variable, value in values.items()]
    try:
        return function(*a, **k)
    finally:
        for token in tokens:
            token.var.reset(token)


@functools.cache
def follow_threads() -> None:
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_within(thread: threading.Thread) -> None:
        if (values := _values()) and not thread.name.startswith(_OUR_THREADS):
            vars(thread)["run"] = functools.partial(_run_once, values, thread, thread.run)
        start(thread)

    @functools.wraps(submit)  # type: ignore[arg-type]
    def submit_within(pool: ThreadPoolExecutor, function: Any, /, *a: Any, **k: Any) -> Any:
        if not (values := _values()):
            return submit(pool, function, *a, **k)
        # The job belongs to the call, and not the pool's thread, which others may use later.
        job = functools.partial(_within, values, function)
        return _within(dict.fromkeys(values), submit, pool, job, *a, **k)

    threading.Thread.start = start_within  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_within  # type: ignore[method-assign, assignment]


def _run_once(values: Values, thread: threading.Thread, run: Callable[[], object]) -> None:
    vars(thread).pop("run", None)  # or a thread that is kept would keep the run in memory
    _within(values, run)
