"""The cells that this kernel has run, which are its evidence of the notebook it belongs to."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._values.notebooks import fingerprint

_MOST_KEPT = 5000


@dataclass(frozen=True, slots=True)
class Ran:
    id: str
    """Empty if the request named no cell, or came before this package was loaded."""
    text: str
    """Its fingerprint."""
    execution: str = ""
    sets_parameters: bool = False
    """It begins as the cell that papermill injects does."""
    time: float = field(default_factory=time.time)

    @classmethod
    def of(cls, source: str, request: Mapping[str, Any]) -> "Ran":
        cell_id = (request.get("metadata") or {}).get("cellId") or ""
        execution = request.get("header", {}).get("msg_id", "")
        return cls(
            str(cell_id), fingerprint(source), execution, source.startswith("# Parameters\n")
        )


class CellsRun:
    def __init__(self, shell: Any, request: Callable[[], Mapping[str, Any]]) -> None:
        self._request = request
        history = [text for text in shell.history_manager.input_hist_raw if text.strip()]
        self.cells = tuple(Ran.of(text, {}) for text in history[-_MOST_KEPT:])
        """Oldest first, and replaced whole, so that any thread can read it."""
        now = Ran.of(request().get("content", {}).get("code", ""), request())
        if self.cells and self.cells[-1].text == now.text:
            self.cells = (*self.cells[:-1], now)
        shell.events.register("pre_run_cell", self._note)

    def _note(self, info: Any) -> None:
        if info.store_history and info.raw_cell.strip():
            self.cells = (*self.cells[-_MOST_KEPT:], Ran.of(info.raw_cell, self._request()))
