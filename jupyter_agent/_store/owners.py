"""Which processes are alive.

Each holds a lock on a file of its own, which the system lifts however the process ends. Unlike a
process id, that also holds across containers and reboots. Use all this inside a transaction on
the store, so that nobody looks at a file that is made but not yet locked.
"""

import contextlib
import sqlite3
from pathlib import Path

from .._core.text import new_id


class Owners:
    def __init__(self, folder: Path) -> None:
        self.me = new_id()
        self._folder = folder
        self._held: sqlite3.Connection | None = None

    def join(self) -> None:
        if self._held is None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            for file in self._folder.iterdir():
                if not self.is_alive(file.name):
                    file.unlink(missing_ok=True)
            (self._folder / self.me).touch(mode=0o600)
            self._held = self._lock(self.me)

    def is_alive(self, owner: str) -> bool:
        if owner == self.me:
            return True
        try:
            self._lock(owner).close()
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def _lock(self, owner: str) -> sqlite3.Connection:
        address = f"{(self._folder / owner).as_uri()}?mode=rw"
        db = sqlite3.connect(address, uri=True, timeout=0, isolation_level=None)
        with contextlib.ExitStack() as unless_locked:
            unless_locked.callback(db.close)
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE")
            unless_locked.pop_all()
        return db
