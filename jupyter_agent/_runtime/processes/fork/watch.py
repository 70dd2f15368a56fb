"""Looks at a copy from outside, for the trouble that it cannot report itself."""

import contextlib
import os
import re
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import psutil

from .waits import waits_of

SCRATCH_BYTES = 2**30
SCRATCH_ENTRIES = 10_000
STUCK_SECONDS = 1.0
IDLE_SECONDS = 60.0

Trouble = Literal["memory", "disk", "stuck", "idle", "crash", "garbled"]

_DELETED = re.compile(rb"^(\w+)-(\w+) \S+ (\w+) \S+ (\d+) +(.*) \(deleted\)$", re.MULTILINE)
_RESERVE_BYTES = 2**29
_IDLE_SHARE = 0.03
"""Of a core. Threads that only wake to wait again use less."""
_CGROUPS = {
    "": ("/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    "memory": (
        *("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
        "total_inactive_file",
    ),
}


class Lost(Exception):
    """The copy has ended, or was ended."""

    def __init__(self, trouble: Trouble, signal_name: str = "") -> None:
        self.trouble, self.signal_name = trouble, signal_name


class CopyWatch:
    """For one request."""

    def __init__(self, pid: int, scratch: str) -> None:
        self._process, self._scratch = psutil.Process(pid), scratch
        self._stuck, self._idle = _Lull(STUCK_SECONDS), _Lull(IDLE_SECONDS)

    def trouble(self) -> Trouble | None:
        with contextlib.suppress(psutil.Error, OSError):  # it has just ended, as its pipe will tell
            if self._starves_the_kernel():
                return "memory"
            if is_overfull(self._scratch, self._unnamed_bytes()):
                return "disk"
            return self._waiting()
        return None

    def _starves_the_kernel(self) -> bool:
        """Before Linux steps in, which in a container may end every process at once."""
        free, total = min(memory_left())
        reserve = min(_RESERVE_BYTES, total // 8)
        return free < reserve and self._process.memory_full_info().uss > max(free, reserve // 4)

    def _unnamed_bytes(self) -> int:
        """Of deleted files that a mapping or a descriptor keeps on the disk."""
        sizes: dict[int, int] = {}
        maps = Path(f"/proc/{self._process.pid}/maps").read_bytes()
        deleted = b"\n".join(each for each in maps.splitlines() if each.endswith(b"(deleted)"))
        for start, end, offset, inode, path in _DELETED.findall(deleted):
            if path.startswith(os.fsencode(os.path.realpath(self._scratch))):
                reach = int(offset, 16) + int(end, 16) - int(start, 16)
                sizes[int(inode)] = max(reach, sizes.get(int(inode), 0))
        with os.scandir(f"/proc/{self._process.pid}/fd") as descriptors:
            for each in descriptors:
                with contextlib.suppress(FileNotFoundError):  # it was just closed
                    if not (status := each.stat()).st_nlink:
                        sizes[status.st_ino] = status.st_size
        return sum(sizes.values())

    def _waiting(self) -> Trouble | None:
        pid = self._process.pid
        waits = waits_of(pid)
        kinds, used = set(waits.values()), sum(self._process.cpu_times()[:2])
        if self._stuck.has_lasted(kinds == {"endless"}, used):
            return "stuck"
        # A wait with a timeout is most often honest, but may be for a thread that is not there.
        is_idle = "sleep" not in kinds and waits.get(pid) in ("timed", "endless")
        return "idle" if self._idle.has_lasted(is_idle, used) else None


class _Lull:
    """A time in which a condition holds, and next to no work is done."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._start: tuple[float, float] | None = None

    def has_lasted(self, holds: bool, used: float) -> bool:
        now = time.monotonic()
        since, used_then = self._start = self._start or (now, used)
        if not holds or used - used_then > _IDLE_SHARE * self._seconds:
            self._start = None
            return False
        return now - since > self._seconds


def memory_left() -> Iterator[tuple[int, int]]:
    """The free and the total bytes, of the machine and of each control group above us."""
    machine = psutil.virtual_memory()
    yield machine.available, machine.total
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, name = line.split(":", 2)
            if controller in _CGROUPS:
                yield from _groups(Path(name.lstrip("/")), *_CGROUPS[controller])


def _groups(own: Path, root: str, limit: str, used: str, cache: str) -> Iterator[tuple[int, int]]:
    for folder in (root / each for each in (own, *own.parents)):
        with contextlib.suppress(OSError, ValueError):  # it has no limit
            total, taken = (int((folder / name).read_text()) for name in (limit, used))
            counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield total - taken + int(counts.get(cache, 0)), total


def is_overfull(scratch: str, size: int = 0) -> bool:
    """Also if part of it cannot be measured."""
    folders, count = [scratch], 0
    for folder in folders:
        try:
            with os.scandir(folder) as entries:
                for each in entries:
                    status = each.stat(follow_symlinks=False)
                    size, count = size + status.st_size, count + 1
                    if size > SCRATCH_BYTES or count > SCRATCH_ENTRIES:
                        return True
                    if stat.S_ISDIR(status.st_mode):
                        folders.append(each.path)
        except FileNotFoundError:
            continue
        except OSError:
            return True
    return size > SCRATCH_BYTES
