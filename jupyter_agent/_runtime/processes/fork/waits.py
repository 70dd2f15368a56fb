"""What a copy's threads wait for. Nothing outside it can wake one, so some waits never end."""

import contextlib
import ctypes
import functools
import sys
import threading
from pathlib import Path
from typing import Literal

Wait = Literal["sleep", "timed", "endless", "none"]

_OWN = "housekeeping"
_HOUSEKEEPERS = (_OWN, "jemalloc_bg_thd")
"""They wake by the clock, and never release what the code waits for."""
_SET_NAME = 15
_NO_POINTER, _NO_MILLISECONDS = 0, 0xFFFFFFFF
# Which argument is the timeout, and what stands there for none.
_TIMEOUTS = {
    "futex": (3, _NO_POINTER),
    "ppoll": (2, _NO_POINTER),
    "select": (4, _NO_POINTER),
    "pselect6": (4, _NO_POINTER),
    "poll": (2, _NO_MILLISECONDS),
    "epoll_wait": (3, _NO_MILLISECONDS),
    "epoll_pwait": (3, _NO_MILLISECONDS),
}


def name_housekeepers() -> None:
    """In the copy. Ours and tqdm's get a name that can be seen from outside."""
    prctl = ctypes.CDLL(None).prctl

    def at_start(*event: object) -> None:
        sys.setprofile(None)
        thread = threading.current_thread()
        if thread.name.startswith("jupyter-agent-") or type(thread).__name__ == "TMonitor":
            prctl(_SET_NAME, _OWN.encode())

    threading.setprofile(at_start)


def waits_of(pid: int) -> dict[int, Wait]:
    """By thread."""
    return {
        int(each.name): _wait_of(each)
        for each in Path(f"/proc/{pid}/task").iterdir()
        if (each / "comm").read_text(errors="replace").strip() not in _HOUSEKEEPERS
    }


def _wait_of(thread: Path) -> Wait:
    place = (thread / "wchan").read_text()
    if "nanosleep" in place or "folio" in place:  # the second is for a disk
        return "sleep"
    with contextlib.suppress(PermissionError):  # where even a parent may not trace
        number, *arguments = (thread / "syscall").read_text().split()
        if found := _timeouts().get(number):
            at, none = found
            timeout = int(arguments[at], 16)
            if (timeout & none if none else timeout) == none:
                return "endless"
    return "timed" if "futex" in place else "none"


@functools.cache
def _timeouts() -> dict[str, tuple[int, int]]:
    from pyseccomp import Arch, resolve_syscall

    numbers = {resolve_syscall(Arch.NATIVE, name): each for name, each in _TIMEOUTS.items()}
    return {str(number): each for number, each in numbers.items() if number >= 0}
