"""Telling whether a watched file has changed.

A mark is a file's size, time of writing, time of any change and inode, which cost no reading. The
first two are its stamp, which a move or a `chmod` leaves alone. Only its digest tells its content.
"""

import contextlib
import hashlib
import stat
import sys
import threading
from pathlib import Path
from typing import BinaryIO


def mark_of(path: Path) -> str | None:
    """None for all but a regular file: a link could lead anywhere, and a pipe never ends."""
    try:
        found = path.lstat()
    except OSError:
        return None
    mark = f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}:{found.st_ino}"
    return mark if stat.S_ISREG(found.st_mode) else None


def stamp(mark: str) -> str:
    return ":".join(mark.split(":")[:2])


def is_unchanged(mark: str, known: str | None) -> bool:
    """Of some files only the stamp is known."""
    return known in (mark, stamp(mark))


def identity(mark: str) -> tuple[str, ...]:
    """What a file keeps when it is renamed, and a copy of it lacks."""
    return (stamp(mark), *mark.split(":")[3:])


def changed_at(mark: str) -> float:
    times = [int(each) / 1e9 for each in mark.split(":")[1:3]]
    return max(times) if sys.platform == "win32" else times[-1]  # where the last is its creation


def digest_of(path: Path, stop: threading.Event | None = None) -> str:
    """Raises `OSError` for a file that its writer has locked."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        _check_unlocked(file)
        while (block := file.read(1 << 20)) and not (stop and stop.is_set()):
            digest.update(block)
    return digest.hexdigest()


def has_changed(path: Path, mark: str, digest: str) -> bool:
    """Whether it holds something else now. A file that has gone does not."""
    if (now := mark_of(path)) is None or is_unchanged(now, mark):
        return False
    try:
        return digest_of(path) != digest
    except OSError:
        return True


def _check_unlocked(file: BinaryIO) -> None:
    """Windows refuses to read a locked file. Elsewhere a lock binds only those who ask."""
    if sys.platform != "win32":
        import fcntl

        for lock in (fcntl.flock, fcntl.lockf):
            try:
                lock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise
            except OSError:  # a drive that has no locks
                continue
            with contextlib.suppress(OSError):
                lock(file, fcntl.LOCK_UN)
