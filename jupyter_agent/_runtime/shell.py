"""Finds IPython without importing it."""

import sys
from typing import Any


def current_shell() -> Any:
    """The running IPython shell, or None in a plain script."""
    ipython = sys.modules.get("IPython")
    return None if ipython is None else ipython.get_ipython()


def cell_number() -> int | None:
    return getattr(current_shell(), "execution_count", None)
