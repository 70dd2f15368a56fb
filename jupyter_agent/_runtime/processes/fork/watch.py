"""Looks at a copy from outside, for the trouble that it cannot report itself."""

import contextlib
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import psutil

SCRATCH_BYTES = 2**30
SCRATCH_ENTRIES = 10_000
STUCK_SECONDS = 3.0

Trouble = Literal["memory", "disk", "stuck", "crash", "garbled"]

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
        self._idle_since: tuple[float, float] | None = None

    def trouble(self) -> Trouble | None:
        with contextlib.suppress(psutil.Error, OSError):  # it has just ended, as its pipe will tell
            if self._starves_the_kernel():
                return "memory"
            if is_overfull(self._scratch, self._unnamed_bytes()):
                return "disk"
            if self._is_stuck():
                return "stuck"
        return None

    def _starves_the_kernel(self) -> bool:
        """Before Linux steps in, which in a container may end every process at once."""
        free, total = min(memory_left())
        reserve = min(_RESERVE_BYTES, total // 8)
        return free < reserve and self._process.memory_full_info().uss > max(free, reserve // 4)

    def _unnamed_bytes(self) -> int:
        sizes = {}
        with os.scandir(f"/proc/{self._process.pid}/fd") as descriptors:
            for each in descriptors:
                with contextlib.suppress(FileNotFoundError):  # it was just closed
                    if not (status := each.stat()).st_nlink:
                        sizes[status.st_ino] = status.st_size
        return sum(sizes.values())

    def _is_stuck(self) -> bool:
        """It waits on a lock, and has no thread that works or sleeps and could yet release it."""
        pid = self._process.pid
        waits = {e.name: (e / "wchan").read_text() for e in Path(f"/proc/{pid}/task").iterdir()}
        others_will_wake = any("nanosleep" in each or "folio" in each for each in waits.values())
        now, used = time.monotonic(), sum(self._process.cpu_times()[:2])
        since, used_then = self._idle_since = self._idle_since or (now, used)
        if others_will_wake or used - used_then > _IDLE_SHARE * STUCK_SECONDS:
            self._idle_since = None
            return False
        return now - since > STUCK_SECONDS and "futex" in waits[str(pid)]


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
