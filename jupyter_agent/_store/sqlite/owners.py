"""Which processes are alive.

Each holds a lock on a file of its own, which the system lifts however the process ends. Unlike a
process id, that also holds across containers, machines and reboots. Use all this inside a
transaction on the store, so that nobody looks at a file that is made but not yet locked.
"""

import contextlib
from pathlib import Path

from ..._core.text import new_id
from .locks import FileLock


class Owners:
    def __init__(self, folder: Path) -> None:
        self.me = new_id()
        self._folder = folder
        self._held: FileLock | None = None

    def join(self) -> None:
        if self._held and self._held.is_in_place():
            return
        self.leave()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        for file in self._folder.iterdir():
            if file.is_file() and not self.is_alive(file.name):
                file.unlink(missing_ok=True)
        self._held = FileLock(self._folder / self.me)
        self._held.acquire()

    def leave(self) -> None:
        if self._held:
            self._held.close()
        self._held = None

    def is_alive(self, owner: str) -> bool:
        if owner == self.me:
            return True
        try:
            with contextlib.closing(FileLock(self._folder / owner, create=False)) as lock:
                return not lock.acquire()
        except FileNotFoundError:
            return False
