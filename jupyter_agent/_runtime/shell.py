"""Finds IPython without importing it, and tells whether there is a terminal."""

import os
import sys
from typing import Any


def current_shell() -> Any:
    """The running IPython shell, or None in a plain script."""
    ipython = sys.modules.get("IPython")
    return None if ipython is None else ipython.get_ipython()


def is_terminal(descriptor: int) -> bool:
    if sys.platform == "win32" and os.isatty(descriptor):  # which says so of NUL too
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return os.isatty(descriptor)


def stdin_is_terminal() -> bool:
    if sys.stdin is None or sys.stdin.closed or not sys.stdin.isatty():
        return False
    return sys.stdin is not sys.__stdin__ or is_terminal(0)


cells_run_inside = 0
"""How many cells an agent has run while another was running."""


def cell_number() -> int | None:
    """It stays the same for as long as a cell runs."""
    count = getattr(current_shell(), "execution_count", None)
    return None if count is None else count - cells_run_inside
