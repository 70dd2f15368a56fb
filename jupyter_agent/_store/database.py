"""The connection, on a thread of its own, so that a busy or slow disk never holds up Stop.

Jobs run in the order given. Those that wait together share one transaction.
"""

import atexit
import contextlib
import errno
import os
import queue
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from .._core.errors import StoreError
from .owners import Owners
from .schema import ForeignFile, NewerFormat, check_format, migrate

T = TypeVar("T")

FILE_NAME = "history.db"
BUSY_SECONDS = 15.0
_LINGER_SECONDS = 0.1
"""How long a write that nobody waits for gathers company."""


@dataclass(slots=True)
class _Job:
    function: Callable[[sqlite3.Connection], Any]
    on_done: Callable[[Any, Exception | None], object]


class Database:
    def __init__(self, home: Path, max_mb: int) -> None:
        self.path = home / FILE_NAME
        self.max_mb = max_mb
        self.owners = Owners(home / "processes")
        self._db: sqlite3.Connection | None = None
        self._limited_to = 0
        self._jobs: deque[_Job] = deque()
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._asleep = True
        self._pid = os.getpid()
        threading.Thread(target=self._serve, name="jupyter-agent-store", daemon=True).start()
        atexit.register(self._finish)

    def submit(
        self, function: Callable[[sqlite3.Connection], T], *, urgent: bool = True
    ) -> Future[T]:
        """The future is done after the commit, and cannot be cancelled.

        The function may be called twice, if its first transaction was rolled back.
        """
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def on_done(result: T, error: Exception | None) -> None:
            future.set_exception(error) if error else future.set_result(result)

        self.post(function, on_done, urgent=urgent)
        return future

    def post(
        self,
        function: Callable[[sqlite3.Connection], Any],
        on_done: Callable[[Any, Exception | None], object],
        *,
        urgent: bool = True,
    ) -> None:
        """As `submit`, at less cost. `on_done` gets the result or the error, and must not raise."""
        self._jobs.append(_Job(function, on_done))
        if urgent or self._asleep:
            self._bell.put(None)

    def call(self, function: Callable[[sqlite3.Connection], T]) -> T:
        return self.submit(function).result()

    def _finish(self) -> None:
        if os.getpid() == self._pid:  # a forked child has no such thread
            with contextlib.suppress(Exception):
                self.submit(lambda _: None).result(BUSY_SECONDS)

    def _serve(self) -> None:
        while True:
            self._run(self._gather())

    def _gather(self) -> list[_Job]:
        """Waking this thread costs as much as a write, so only an urgent job rings, or a first."""
        with contextlib.suppress(queue.Empty):
            self._bell.get(timeout=_LINGER_SECONDS)
        self._asleep = True
        while not self._jobs:
            self._bell.get()
        self._asleep = False
        while not self._bell.empty():
            self._bell.get()
        return [self._jobs.popleft() for _ in range(len(self._jobs))]

    def _run(self, jobs: list[_Job]) -> None:
        results = None
        try:
            db = self._begin()
            try:
                results = []
                for job in jobs:
                    results.append(job.function(db))
                db.execute("COMMIT")
            finally:
                db.rollback()
        except Exception as error:
            if results is not None and len(jobs) > 1:  # one job's fault must not fail the others
                for job in jobs:
                    self._run([job])
                return
            for job in jobs:
                job.on_done(None, self._explained(error))
        else:
            for job, result in zip(jobs, results, strict=True):
                job.on_done(result, None)

    def _begin(self) -> sqlite3.Connection:
        db = self._db or self._open()
        if self._limited_to != self.max_mb:
            (page_size,) = db.execute("PRAGMA page_size").fetchone()
            db.execute(f"PRAGMA max_page_count = {self.max_mb * 2**20 // page_size}")
            self._limited_to = self.max_mb
        db.execute("BEGIN IMMEDIATE")
        return db

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Before SQLite does, which gives its side files the same mode.
        with contextlib.suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        db = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
        with contextlib.ExitStack() as unless_ready:
            unless_ready.callback(db.close)
            if not check_format(db):  # first, so that a file that is not ours stays untouched
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            _use_wal(db)
            for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = FAST"):
                db.execute(f"PRAGMA {pragma}")
            db.execute(f"PRAGMA journal_size_limit = {16 * 2**20}")
            db.execute("BEGIN IMMEDIATE")
            migrate(db)
            self.owners.join()
            db.execute("COMMIT")
            unless_ready.pop_all()
        self._db = db
        return db

    def _explained(self, error: Exception) -> Exception:
        if not isinstance(error, sqlite3.Error | OSError):
            return error
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        elsewhere = "set JUPYTER_AGENT_HOME to another folder"
        if isinstance(error, NewerFormat):
            problem = f"{error}. Upgrade jupyter-agent-runtime, or {elsewhere}"
        elif isinstance(error, ForeignFile):
            problem = f"{error}. Move the file, or {elsewhere}"
        elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            problem = (
                f"is damaged ({error}), and was left as it is. Restore it from a backup, or move "
                "it away and restart the kernel to start afresh"
            )
        elif code == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) == errno.ENOSPC:
            problem = (
                f"is full: the disk has no room, or the file has reached {self.max_mb:,} MB. Free "
                "some space, call jupyter_agent.prune(days=30), or raise JupyterAgent.store_mb"
            )
        elif code == sqlite3.SQLITE_BUSY:
            problem = f"is locked by another program. Close that, or {elsewhere}"
        else:
            reason = getattr(error, "strerror", None) or error
            problem = (
                f"cannot be written ({reason}). Check that the disk has room and that the folder "
                f"is not read-only, or {elsewhere}"
            )
        explained = StoreError(f"The store {self.path} {problem}.")
        explained.__cause__ = error
        return explained


def _use_wal(db: sqlite3.Connection) -> None:
    """SQLite does not wait its turn for this one, and kernels do start at the same moment."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def storable(text: str) -> str:
    """SQLite refuses the lone surrogates that stand for undecodable bytes in a file's name."""
    return text.encode(errors="backslashreplace").decode()
