"""Finds IPython without importing it."""

import sys
from typing import Any


def current_shell() -> Any:
    """The running IPython shell, or None in a plain script."""
    ipython = sys.modules.get("IPython")
    return None if ipython is None else ipython.get_ipython()


cells_run_inside = 0
"""How many cells an agent has run while another was running."""


def cell_number() -> int | None:
    """It stays the same for as long as a cell runs."""
    count = getattr(current_shell(), "execution_count", None)
    return None if count is None else count - cells_run_inside
