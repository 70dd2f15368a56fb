"""Cuts what a fork still shares with its parent, all of which is beyond Landlock's reach."""

import contextlib
import ctypes
import mmap
import os
import re
import stat
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ...._values.credentials import in_environment
from ...._values.secrets import scrub

_SHARED = re.compile(rb"^(\w+)-(\w+) (.)(.)(.)s (\w+) \S+ (\d+) *(.*)$", re.MULTILINE)
_MAP_FIXED = 0x10
_MAP_NORESERVE = 0x4000
_MAY_MOVE_TO = 3

cleared: set[str] = set()
"""In the copy, the names of the credentials that have left its environment."""

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = _libc.mremap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_libc.mremap.argtypes = (ctypes.c_void_p, *[ctypes.c_size_t] * 2, ctypes.c_int, ctypes.c_void_p)


@dataclass(frozen=True)
class OpenFile:
    number: int
    path: str
    inode: int
    position: int


def _numbers() -> list[int]:
    return [int(name) for name in os.listdir("/proc/self/fd")]  # noqa: PTH208


def open_files() -> list[OpenFile]:
    found = []
    for number in _numbers():
        with contextlib.suppress(OSError):  # the listing's own
            if stat.S_ISREG((status := os.fstat(number)).st_mode):
                path = str(Path(f"/proc/self/fd/{number}").readlink())
                found.append(
                    OpenFile(number, path, status.st_ino, os.lseek(number, 0, os.SEEK_CUR))
                )
    return found


def drop_descriptors(keep: Collection[int]) -> None:
    """Each number stays taken, or its object would use the next file to get it. Any use fails."""
    numbers = _numbers()
    null, dead = os.open(os.devnull, os.O_RDWR), os.open(os.devnull, os.O_PATH)
    for number in {*numbers, 0, 1, 2} - {*keep, null, dead}:
        os.dup2(null if number <= 2 else dead, number)


def reopen(files: list[OpenFile]) -> None:
    """Under Landlock, so that only those come back which the copy may read anyway."""
    for each in files:
        with contextlib.suppress(OSError):
            number = os.open(each.path, os.O_RDONLY | os.O_NONBLOCK)
            if each.number > 2 and os.fstat(number).st_ino == each.inode:
                os.lseek(number, each.position, os.SEEK_SET)
                os.dup2(number, each.number)
            os.close(number)


def unshare_memory(files: list[OpenFile]) -> None:
    """Also what is mapped only to read, since `mprotect` could make that writable."""
    for found in _SHARED.finditer(Path("/proc/self/maps").read_bytes()):
        start, end, offset = (int(found[place], 16) for place in (1, 2, 6))
        path, inode = os.fsdecode(found[8]), int(found[7])
        rights = sum(bit for place, bit in ((3, 1), (4, 2), (5, 4)) if found[place] != b"-")
        held = (f"/proc/self/fd/{each.number}" for each in files if each.path == path)
        if not any(_map_file(each, inode, start, end, rights, offset) for each in (path, *held)):
            _copy(start, end - start)


def _checked(address: int) -> int:
    if address == -1:
        raise OSError(ctypes.get_errno(), "shared memory could not be made private")
    return address


def _map_file(path: str, inode: int, start: int, end: int, rights: int, offset: int) -> bool:
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode) or status.st_ino != inode:
            return False
        number = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    flags = mmap.MAP_PRIVATE | _MAP_FIXED | _MAP_NORESERVE
    _checked(_libc.mmap(start, end - start, rights, flags, number, offset))
    os.close(number)
    return True


def _copy(start: int, size: int) -> None:
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    twin = _checked(_libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0))
    target, done = memoryview((ctypes.c_char * size).from_address(twin)), 0
    # Through the file, a device's memory or the end of a short file is an error and no crash.
    with Path("/proc/self/mem").open("rb", 0) as memory, contextlib.suppress(OSError):
        while done < size and (more := os.preadv(memory.fileno(), [target[done:]], start + done)):
            done += more
    _checked(_libc.mremap(twin, size, size, _MAY_MOVE_TO, start))


def clear_credentials() -> None:
    for name, value in os.environ.copy().items():
        if any(in_environment({name: value})) or scrub(value) != value:
            del os.environ[name]
            cleared.add(name)
