"""Runs a cell ahead of its place, for a replayed turn that rests on what it shows or makes.

The turn once ran it, below the question, where Run All has not come yet. It must still take effect
only once. So if it is the next to run, it only shows its outputs. If another cell comes first, its
changes are taken back, and it runs in its place.
"""

import ast
import functools
import sys
import time
from dataclasses import dataclass
from typing import Any

from ..._runtime.run.scope import current_call
from ..._values.notebooks import NotebookCell
from ...tools._notebook.executing import CellRun, tree_of
from ...tools._python.undo.journal import Journal, combined
from ...tools._python.undo.watch import Tracker
from ..outline.executed import is_ours

_QUEUED_SECONDS = 2.0
"""A cell that comes after a longer pause was run by hand, and its files may have changed."""
_SHOW = "_jupyter_agent_outputs"
_STAYS = (
    "The agent has already run this cell, and that could not be undone. "
    "This is the output of that run. Run the cell again if you want to repeat it."
)


@dataclass(frozen=True, eq=False)
class _Ran:
    run: CellRun
    journal: Journal | None
    """None if it changed more than variables."""


class CellsAhead:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._ran: list[_Ran] = []
        """Those whose place has not come."""
        self._overtaken: list[_Ran] = []
        self._due: _Ran | None = None
        self._idle_since = time.monotonic()
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)
        shell.ast_transformers.append(self)

    def run_of(self, cell: NotebookCell) -> CellRun | None:
        """If it has run early, and its place has not come."""
        ran = self._find(cell.source)
        return ran.run if ran else None

    def run(self, cell: NotebookCell) -> CellRun:
        run = CellRun(self._shell, cell, in_history=False)
        tracker = Tracker(self._shell.user_ns, for_undo=False)
        try:
            with tracker.watching(tree_of(self._shell, [cell])):
                run.run()
        except BaseException:
            if tracker.journal:  # it was stopped, and is left to run in its place
                tracker.journal.restore()
            raise
        self._ran.append(_Ran(run, None if tracker.effects else tracker.journal))
        return run

    def _find(self, source: str) -> _Ran | None:
        waiting = (*self._ran, *self._overtaken)
        return next((each for each in waiting if each.run.source.strip() == source.strip()), None)

    def _before_cell(self, info: Any) -> None:
        self._due = None
        if not info.store_history or is_ours(info.raw_cell):
            return
        found, by_agent = self._find(info.raw_cell), current_call() is not None
        if by_agent or found is None or time.monotonic() - self._idle_since > _QUEUED_SECONDS:
            self._take_back()
        if by_agent and found and found in self._overtaken:  # the model must have what it gives now
            self._overtaken.remove(found)
        self._due = self._find(info.raw_cell)

    def _after_cell(self, result: Any) -> None:
        self._idle_since = time.monotonic()

    def _take_back(self) -> None:
        if not self._ran:
            return
        ran, self._ran = self._ran, []
        whole = combined(each.journal for each in ran if each.journal)
        is_whole = all(each.journal for each in ran) and not (whole.lost or whole.unchecked)
        if is_whole and not whole.conflicts():
            whole.restore()
        else:
            self._overtaken += ran

    def visit(self, tree: ast.Module) -> ast.Module:
        """IPython's hook for a cell's code, which comes just after `pre_run_cell`."""
        due, self._due = self._due, None
        if due is None:
            return tree
        if due in self._overtaken:
            print(_STAYS, file=sys.stderr)
        (self._overtaken if due in self._overtaken else self._ran).remove(due)
        self._shell.user_ns[_SHOW] = due.run.show_again
        return ast.parse(f"globals().pop({_SHOW!r})()")


ahead_in = functools.cache(CellsAhead)
