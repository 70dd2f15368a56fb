"""The store's thread, so that a busy or slow disk never holds up Stop.

Jobs run in the order given, and those that wait together share one transaction. A write that the
store cannot take is kept, and tried again before anything that was handed in after it.
"""

import atexit
import contextlib
import logging
import queue
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from weakref import WeakSet

from ..._core.errors import StoreError
from ..._core.record import RunRecord
from ..._runtime import forks
from .connection import BUSY_SECONDS, Connection, Unusable
from .owners import Owners

T = TypeVar("T")

_LINGER_SECONDS = 0.1
"""How long a write that nobody waits for gathers company."""
_RETRY_SECONDS = 1.0
_MOST_KEPT = 10_000

_log = logging.getLogger("jupyter_agent")


@dataclass(slots=True)
class _Job:
    kind: Literal["write", "call", "read"]
    """While writes are kept back, a call fails, and a read goes ahead of them."""
    function: Callable[[sqlite3.Connection], Any]
    on_done: Callable[[Any, Exception | None], object]


class Database:
    """A job's function may be called several times, if a transaction is rolled back."""

    def __init__(self, home: Path, max_mb: int) -> None:
        self.max_mb = max_mb
        self._home = home
        self._start_afresh()
        self.path = self._connection.path
        atexit.register(self._finish)
        # A child that had half a transaction would roll it back in the file when it ended.
        forks.around(
            lambda: self._connection.in_use.acquire(), lambda: self._connection.in_use.release()
        )
        forks.in_child(self._leave_to_parent)

    def _start_afresh(self) -> None:
        self.problem: StoreError | None = None
        """Why writes are being kept back, while they are."""
        self.is_told = False
        """Whether the user has heard of `problem`."""
        self.going: WeakSet[RunRecord] = WeakSet()
        """Runs that will meet `problem` themselves. The log waits to see if they tell of it."""
        self._connection = Connection(self._home)
        self._jobs: deque[_Job] = deque()
        self._kept: list[_Job] = []
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._asleep = True
        self._serving = threading.Lock()

    def _leave_to_parent(self) -> None:
        forks.set_aside(self._jobs, self._kept)
        self._connection.close()
        self._connection.owners.leave()
        self._start_afresh()

    @property
    def owners(self) -> Owners:
        return self._connection.owners

    @property
    def is_swamped(self) -> bool:
        """Whether so much is kept back that nothing should add to it."""
        return len(self._kept) > _MOST_KEPT

    def write(
        self,
        function: Callable[[sqlite3.Connection], Any],
        on_done: Callable[[Any, Exception | None], object] | None = None,
        *,
        urgent: bool = False,
    ) -> None:
        """`on_done` must not raise. An error that it gets is the function's own, and final."""
        self._post(_Job("write", function, on_done or _log_fault), urgent)

    def submit(
        self, function: Callable[[sqlite3.Connection], T], kind: Literal["call", "read"] = "call"
    ) -> Future[T]:
        """The future is done after the commit, and cannot be cancelled."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def on_done(result: T, error: Exception | None) -> None:
            future.set_exception(error) if error else future.set_result(result)

        self._post(_Job(kind, function, on_done), True)
        return future

    def call(self, function: Callable[[sqlite3.Connection], T]) -> T:
        return self.submit(function).result()

    def flush(self) -> Future[None]:
        """Done once all writes so far are on disk, or with a `StoreError`."""
        return self.submit(lambda db: None)

    def _post(self, job: _Job, urgent: bool) -> None:
        self._jobs.append(job)
        if urgent or self._asleep:
            self._bell.put(None)
        if self._serving.acquire(blocking=False):
            threading.Thread(target=self._serve, name="jupyter-agent-store", daemon=True).start()

    def _finish(self) -> None:
        if self._serving.locked():
            with contextlib.suppress(StoreError, TimeoutError):
                self.flush().result(2 * BUSY_SECONDS)
        if self.problem:
            _log.warning(f"The latest work was never saved, and is lost. {self.problem}")

    def _serve(self) -> None:
        retry_at = 0.0
        while True:
            jobs = self._gather()
            is_awaited = any(job.kind != "write" for job in jobs)
            if self._kept and not is_awaited and time.monotonic() < retry_at:
                self._kept += jobs
                continue
            self._run(self._kept + jobs)
            retry_at = time.monotonic() + _RETRY_SECONDS
            del jobs  # or the last run would stay in memory

    def _gather(self) -> list[_Job]:
        """Waking this thread costs as much as a write, so only an urgent job rings, or a first."""
        with contextlib.suppress(queue.Empty):
            self._bell.get(timeout=_LINGER_SECONDS)
        self._asleep = True
        while not (self._jobs or self._kept):
            self._bell.get()
        self._asleep = False
        while not self._bell.empty():
            self._bell.get()
        return [self._jobs.popleft() for _ in range(len(self._jobs))]

    def _run(self, jobs: list[_Job]) -> None:
        if (problem := self._commit(jobs)) is None:
            self._kept, self.problem, self.is_told = [], None, False
            return
        self._kept = [job for job in jobs if job.kind == "write"]
        if self._kept and not (self.is_told or self.going):
            self.is_told = True
            _log.warning(f"{problem} Until then, new work is kept in memory.")
        self.problem = problem if self._kept else None
        for job in jobs:
            by_itself = job.kind == "read" and not problem.is_total
            if job.kind != "write" and (error := self._commit([job]) if by_itself else problem):
                job.on_done(None, StoreError(*error.args))  # its own, to be given a run

    def _commit(self, jobs: list[_Job]) -> Unusable | None:
        """A job that fails by its own fault is told, and taken out of `jobs`."""
        while jobs:
            results: list[Any] = []
            try:
                with self._connection.transaction(self.max_mb) as db:
                    for job in jobs:
                        results.append(job.function(db))
            except Unusable as error:
                return error
            except Exception as error:
                jobs.pop(min(len(results), len(jobs) - 1)).on_done(None, error)
                continue
            if any(job.kind == "write" for job in jobs):
                self.problem = None  # before anyone is woken
            for job, result in zip(jobs, results, strict=True):
                job.on_done(result, None)
            break
        return None


def _log_fault(result: object, error: Exception | None) -> None:
    if error:
        _log.error("Something could not be stored", exc_info=error)
