"""The cells as this kernel last ran them, and the user's last error."""

import functools
import sys
import time
from dataclasses import dataclass, field
from typing import Any

from ..._runtime.tracebacks import short_traceback, summary
from ..._values.notebooks import Notebook, NotebookCell, fingerprint
from .outputs import CellOutputs, Output, OutputTap, from_history

_CELLS_KEPT = 1000
_IMAGE_CHARACTERS = 50_000_000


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
    began: float | None = None
    heard: CellOutputs = field(default_factory=CellOutputs)
    has_prints: bool = False
    is_whole: bool = False
    """`heard` has its displays too. Not if it ran inside another, or before the tap was there."""

    @property
    def outputs(self) -> list[Output]:
        if self.is_whole:
            return list(self.heard)
        value = self.value and {"output_type": "execute_result", "data": {"text/plain": self.value}}
        error = self.error and {"output_type": "error", "ename": "", "evalue": self.error}
        outputs = [*self.heard] if self.has_prints else [value]
        return [each for each in [*outputs, error and {**error, "traceback": []}] if each]


class ExecutedCells:
    def __init__(self, shell: Any) -> None:
        self._history = history = shell.history_manager
        self._keeps_prints, self._since = hasattr(history, "outputs"), time.time()
        self._tap = OutputTap(shell.kernel) if getattr(shell, "kernel", None) else None
        if self._tap and (running := shell.displayhook.exec_result):
            from_history(history, running.execution_count, self._tap.begin())
        self._cells = {
            text: Executed(
                text,
                ended=self._since,
                count=count,
                value=history.output_hist_reprs.get(count, ""),
                heard=from_history(history, count, CellOutputs()),
                has_prints=self._keeps_prints,
            )
            for count, text in list(enumerate(history.input_hist_raw))[-_CELLS_KEPT:]
        }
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

    def as_notebook(self) -> Notebook:
        """For a runner whose file cannot be found."""
        cells = (
            NotebookCell(id=e.id or fingerprint(e.source), kind="code", source=e.source)
            for e in self.cells
        )
        return Notebook(cells=tuple(cells))

    def last_run(self, cell_id: str, source: str) -> Executed | None:
        """Of a cell as it is written."""
        runs = [each for each in self.cells if each.source.strip() == source.strip()]
        return max(reversed(runs), key=lambda each: each.id == cell_id, default=None)

    def _began(self, info: Any) -> None:
        if self._tap:
            self._tap.begin()
        if info.store_history:
            self._since = time.time()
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
        heard = self._tap.of_cell(info.raw_cell) if self._tap else None
        self._cells[info.cell_id or text] = Executed(
            text,
            info.cell_id or "",
            time.time(),
            count,
            value,
            summary(error) if error else "",
            began=self._since,
            heard=heard or from_history(self._history, count, CellOutputs()),
            # IPython does not hear the prints of a cell that the agent runs.
            has_prints=heard is not None or (self._keeps_prints and not self._tap),
            is_whole=heard is not None,
        )
        if heard and heard.image_characters:
            self._forget_old_images()
        if len(self._cells) > _CELLS_KEPT:
            del self._cells[next(iter(self._cells))]
        if is_ours(text):
            return
        if isinstance(error, Exception):
            self.failed = Executed(text, info.cell_id or "", error=short_traceback(error))
        elif error is None and self.failed and info.cell_id and info.cell_id == self.failed.id:
            self.failed = None

    def _forget_old_images(self) -> None:
        room = _IMAGE_CHARACTERS
        for each in reversed(self.cells):
            if (room := room - each.heard.image_characters) < 0:
                each.heard.forget_images()


executed_in = functools.cache(ExecutedCells)


def is_ours(code: str) -> bool:
    """Or empty."""
    ours = ("%agent", "%load_ext jupyter_agent", "%config JupyterAgent")
    code = code.lstrip()
    if not code.startswith(ours):
        return not code or code.startswith("%%agent")
    return all(line.strip().startswith(ours) for line in code.splitlines() if line.strip())
