"""The cells as this kernel last ran them, and the user's last error."""

import sys
import time
from dataclasses import dataclass
from typing import Any

from ..._runtime.tracebacks import short_traceback, summary

_CELLS_KEPT = 1000


@dataclass(frozen=True, slots=True)
class Executed:
    source: str
    id: str = ""
    """Empty if the front end sent none."""
    ended: float = 0.0
    """When, at the latest."""
    count: int | None = None
    value: str = ""
    error: str = ""


class ExecutedCells:
    def __init__(self, shell: Any) -> None:
        self._history = shell.history_manager
        values, now = self._history.output_hist_reprs, time.time()
        inputs = list(enumerate(self._history.input_hist_raw))[-_CELLS_KEPT:]
        self._cells = {text: Executed(text, "", now, n, values.get(n, "")) for n, text in inputs}
        earlier = getattr(sys, "last_value", None)
        self.failed = Executed("", error=short_traceback(earlier)) if earlier else None
        """The last cell that failed, with its traceback, until it is mended."""
        self.running: Executed | None = None
        shell.events.register("pre_run_cell", self._began)
        shell.events.register("post_run_cell", self._ended)

    @property
    def cells(self) -> list[Executed]:
        """Oldest first. Any thread."""
        return list(self._cells.values())

    def _began(self, info: Any) -> None:
        self.running = Executed(info.raw_cell.rstrip("\n"), info.cell_id or "")

    def _ended(self, result: Any) -> None:
        self.running = None
        info = getattr(result, "info", None)
        if info is None or not info.store_history:
            return
        text = info.raw_cell.rstrip("\n")  # as the history has it
        error = result.error_before_exec or result.error_in_exec
        count = result.execution_count
        value = "" if result.result is None else self._history.output_hist_reprs.get(count, "")
        for key in (text, info.cell_id):
            self._cells.pop(key, None)
        self._cells[info.cell_id or text] = Executed(
            text, info.cell_id or "", time.time(), count, value, summary(error) if error else ""
        )
        if len(self._cells) > _CELLS_KEPT:
            del self._cells[next(iter(self._cells))]
        if is_ours(text):
            return
        if isinstance(error, Exception):
            self.failed = Executed(text, info.cell_id or "", error=short_traceback(error))
        elif error is None and self.failed and info.cell_id and info.cell_id == self.failed.id:
            self.failed = None


def is_ours(code: str) -> bool:
    """Or empty."""
    ours = ("%agent", "%load_ext jupyter_agent", "%config JupyterAgent")
    code = code.lstrip()
    if not code.startswith(ours):
        return not code or code.startswith("%%agent")
    return all(line.strip().startswith(ours) for line in code.splitlines() if line.strip())
