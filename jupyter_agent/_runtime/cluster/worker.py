"""A worker's side: runs one task, at most once, until it is told to stop."""

import asyncio
import contextvars
import functools
import io
import threading
import time
from collections.abc import Callable
from typing import Any

from ..._core.errors import AgentError
from ..._core.model import Chunk, Model, ModelRequest
from ..._core.tool import OutcomeUnknown
from ..calls.functions import is_async
from ..processes import pickling
from ..processes.worker import describe_error
from ..run.scope import CURRENT, CallElsewhere
from ..threads import event_loops
from ..threads.invocations import AsyncInvocation, Invocation, SyncInvocation
from ..threads.nesting import run_coroutine
from ..tracebacks import summary

_REPORT_SECONDS = 0.1

_tasks: dict[str, "_Task"] = {}


class _Task(CallElsewhere):
    where = "on a Dask worker"
    instead = "Give the Agent as a tool or a node, and not inside a function."

    def __init__(self, name: str, topic: str, worker: Any) -> None:
        self._name, self._topic, self._worker = name, topic, worker
        self._next_report = 0.0
        self._callbacks: list[Callable[[], object]] = []
        self._invocation: Invocation | None = None
        self._stopped = False

    def report(self, done: float | None, total: float | None, message: str) -> None:
        if time.monotonic() >= self._next_report or done == total:
            self._next_report = time.monotonic() + _REPORT_SECONDS
            self._worker.log_event(self._topic, [self._name, done, total, message[:1200]])

    def on_cancel(self, callback: Callable[[], object]) -> None:
        self._callbacks.append(callback)

    async def execute(self, function: Callable[[], Any]) -> tuple[Any, BaseException | None]:
        context = contextvars.copy_context()
        context.run(CURRENT.set, self)  # type: ignore[arg-type]
        invocation = self._invocation = (AsyncInvocation if is_async(function) else SyncInvocation)(
            function, context
        )
        if self._stopped:
            invocation.stop()
        elif isinstance(invocation, AsyncInvocation):
            invocation.run_on(event_loops.loop_thread(1).loop)
        elif isinstance(invocation, SyncInvocation):
            invocation.run_on_worker()
        return await invocation.done

    def stop(self) -> None:
        self._stopped = True
        for callback in self._callbacks:
            threading.Thread(target=callback, daemon=True).start()
        if self._invocation:
            self._invocation.stop()


def serve(name: str, topic: str, subject: bytes, call: bytes) -> list[Any]:
    from distributed import Event, get_worker

    task = _tasks[name] = _Task(name, topic, get_worker())
    try:
        # Dask runs a lost worker's task again by itself, which only the kernel may decide.
        begun = Event(name)
        if begun.is_set():
            return ["again"]
        begun.set()
        loaded, definitions = _loaded(subject)
        (action, given), more = pickling.unpack_call(io.BytesIO(call))
        value, error = event_loops.submit(task.execute(action(loaded, **given))).result()
        if error:
            return describe_error(error)
        try:
            return ["result", pickling.pack_result(value, (*definitions, *more))]
        except Exception as error:
            problem = f"It finished, but its result cannot leave the worker ({summary(error)})."
            return describe_error(OutcomeUnknown(problem))
    finally:
        del _tasks[name]


def stop(name: str) -> bool:
    """Returns whether this worker has the task."""
    if task := _tasks.get(name):
        event_loops.post(task.stop)
    return task is not None


@functools.lru_cache(maxsize=8)
def _loaded(subject: bytes) -> tuple[Any, tuple[Any, ...]]:
    return pickling.unpack_call(io.BytesIO(subject))


def call(function: Callable[..., Any], arguments: dict[str, Any]) -> Callable[[], Any]:
    async def awaited() -> Any:
        return await function(**arguments)

    def called() -> Any:
        returned = function(**arguments)
        return run_coroutine(returned) if asyncio.iscoroutine(returned) else returned

    return awaited if is_async(function) else called


def ask(model: Model, request: ModelRequest) -> Callable[[], Any]:
    async def collect() -> tuple[list[Chunk], AgentError | None]:
        chunks: list[Chunk] = []
        try:
            if prepare := getattr(model, "prepare", None):
                await prepare(lambda *_: None)
            async for chunk in model.stream(request):
                chunks.append(chunk)
        except AgentError as error:
            return chunks, error
        return chunks, None

    async def on_runtimes_loop() -> tuple[list[Chunk], AgentError | None]:
        return await asyncio.wrap_future(event_loops.submit(collect()))

    return on_runtimes_loop
