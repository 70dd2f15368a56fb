"""Locks that belong to one open file.

SQLite's own are POSIX locks, which belong to the process: it loses them all when any of its code
closes any descriptor of that file, as a copy or a search does. These are lost only with their
descriptor, and SQLite in another program still sees them and waits.
"""

import os
import struct
import sys
import time
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _set(descriptor: int, locked: bool) -> None:
        # The bytes that SQLite locks and never reads, since a lock here also bars reading.
        os.lseek(descriptor, 2**30, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 512)

elif sys.platform == "linux":
    import fcntl

    def _set(descriptor: int, locked: bool) -> None:
        kind = fcntl.F_WRLCK if locked else fcntl.F_UNLCK
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, 0, 0, 0))

else:
    import fcntl

    def _set(descriptor: int, locked: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN)


_LONGEST_NAP_SECONDS = 0.02


class FileLock:
    def __init__(self, path: Path, *, create: bool = True) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT * create, 0o600)

    def acquire(self, seconds: float = 0) -> bool:
        began = time.monotonic()
        while True:
            try:
                _set(self._descriptor, True)
            except (BlockingIOError, PermissionError):
                if (waited := time.monotonic() - began) >= seconds:
                    return False
                time.sleep(min(0.0005 + waited / 10, _LONGEST_NAP_SECONDS))
            else:
                return True

    def release(self) -> None:
        _set(self._descriptor, False)

    def is_in_place(self) -> bool:
        """False once the file has been moved, replaced or deleted."""
        try:
            return os.path.samestat(os.fstat(self._descriptor), self._path.stat())
        except FileNotFoundError:
            return False

    def close(self) -> None:
        """In a forked child, this leaves the parent's lock as it is."""
        os.close(self._descriptor)
