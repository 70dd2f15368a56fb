"""The SQLite file, and one transaction on it at a time among all processes.

It has a rollback journal, since a write-ahead log needs memory that all its users share, which a
network drive does not give. SQLite locks nothing itself: see `locks`.
"""

import contextlib
import errno
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from ..._core.errors import StoreError
from ..._values.small_files import sqlite_uri
from ..schema import ForeignFile, NewerFormat, check_format, migrate
from .locks import FileLock
from .owners import Owners

FILE_NAME = "history.db"
BUSY_SECONDS = 15.0
_QUEUE_SECONDS = 1.0

_PRAGMAS = (
    # Emptied and not deleted, since another machine may not see at once that a file is new.
    "journal_mode = PERSIST",
    "journal_size_limit = 512",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = FAST",
    "locking_mode = NORMAL",
)
_JOBS_OWN_FAULTS = (
    *(sqlite3.SQLITE_OK, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG),
    *(sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_RANGE),
)


class Unusable(StoreError):
    """The store is at fault, and not what it was asked to do."""

    is_total = False
    """No transaction can begin, so not even a read would work."""


class Connection:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self.owners = Owners(home / "processes")
        self.in_use = threading.RLock()
        """Held while SQLite is at work."""
        self._locks: list[FileLock] = []
        self._db: sqlite3.Connection | None = None
        self._limited_to = 0

    @contextlib.contextmanager
    def transaction(self, max_mb: int) -> Iterator[sqlite3.Connection]:
        """Raises `Unusable`, or else what the block raised."""
        has_begun = False
        try:
            with self._locked(), self.in_use:
                db = self._begin(max_mb)
                has_begun = True
                try:
                    yield db
                    db.execute("COMMIT")
                finally:
                    db.rollback()
        except (sqlite3.Error, OSError) as error:
            if has_begun and isinstance(error, sqlite3.Error) and _code(error) in _JOBS_OWN_FAULTS:
                raise
            self.close()
            unusable = Unusable(f"The store {self.path} {_explain(error, max_mb)}.")
            unusable.is_total = not has_begun
            raise unusable from error

    def close(self) -> None:
        with self.in_use:
            if self._db:
                self._db.close()
            while self._locks:
                self._locks.pop().close()
            self._db, self._limited_to = None, 0

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        if self._locks and not self._locks[0].is_in_place():
            self.close()
        if not self._locks:
            with self.in_use:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                for path in (self.path, self.path.with_suffix(".lock")):
                    self._locks.append(FileLock(path))
        file, queue = self._locks
        # Whoever is next holds `queue`, so that a busy process cannot keep taking its own turn.
        is_next = queue.acquire(_QUEUE_SECONDS)
        is_ours = file.acquire(BUSY_SECONDS)
        if is_next:
            queue.release()
        if not is_ours:
            raise BlockingIOError
        try:
            yield
        finally:
            file.release()

    def _begin(self, max_mb: int) -> sqlite3.Connection:
        db = self._db or self._open()
        self.owners.join()
        if self._limited_to != max_mb:
            (page_size,) = db.execute("PRAGMA page_size").fetchone()
            db.execute(f"PRAGMA max_page_count = {max_mb * 2**20 // page_size}")
            self._limited_to = max_mb
        db.execute("BEGIN IMMEDIATE")
        return db

    def _open(self) -> sqlite3.Connection:
        # Not `nolock=1`, under which SQLite takes our lock for another writer's, and then does
        # not roll back what a process that died had half written.
        address = f"{sqlite_uri(self.path)}?vfs={'win32' if os.name == 'nt' else 'unix'}-none"
        db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        with contextlib.ExitStack() as unless_ready:
            unless_ready.callback(db.close)
            db.execute("PRAGMA locking_mode = EXCLUSIVE")  # which can take in a write-ahead log
            if not check_format(db):  # first, so that a file that is not ours stays untouched
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
            db.execute("BEGIN IMMEDIATE")
            migrate(db)
            db.execute("COMMIT")
            unless_ready.pop_all()
        self._db = db
        return db


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _explain(error: Exception, max_mb: int) -> str:
    elsewhere = "set JUPYTER_AGENT_HOME to another folder"
    number = getattr(error, "errno", 0)
    if isinstance(error, NewerFormat):
        return f"{error}. Upgrade jupyter-agent-runtime, or {elsewhere}"
    if isinstance(error, ForeignFile):
        return f"{error}. Move the file, or {elsewhere}"
    if isinstance(error, BlockingIOError):
        return (
            "is locked by another program, such as a database viewer or a kernel that was started "
            f"before an upgrade. Close or restart that, or {elsewhere}"
        )
    if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return (
            f"is damaged ({error}), and was left as it is. Restore it from a backup, or move it "
            "away to start afresh"
        )
    if _code(error) == sqlite3.SQLITE_FULL or number == errno.ENOSPC:
        return (
            f"is full: the disk has no room, or the file has reached {max_mb:,} MB. Free some "
            "space, call jupyter_agent.prune(days=30), or raise JupyterAgent.store_mb"
        )
    if number in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
        return f"is on a drive that has no file locks. Have it mounted with them, or {elsewhere}"
    return (
        f"cannot be written ({getattr(error, 'strerror', None) or error}). Check that the disk "
        f"has room and that the folder is not read-only, or {elsewhere}"
    )
