"""Runs a cell ahead of its place, for a replayed turn whose own code needs what the cell makes.

The turn once ran it, below the question, where Run All has not come yet. It must still take effect
only once. So if it is the next to run, it only shows its outputs. If another cell comes first, its
changes are taken back, and it runs in its place.
"""

import ast
import functools
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.tool import RichResult, Tool
from ..._values.notebooks import Notebook, NotebookCell
from ...tools._notebook import running
from ...tools._notebook.executing import CellRun, tree_of
from ...tools._notebook.visit import Cells
from ...tools._python.undo.journal import Journal, combined
from ...tools._python.undo.watch import Tracker
from ..outline.executed import is_ours

_SHOW = "_jupyter_agent_outputs"
_STAYS = (
    "The agent's turn ran this cell before the ones above it, and that could not be taken back. "
    "This is its output from then. Run it again to repeat it."
)


@dataclass(frozen=True)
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
        shell.events.register("pre_run_cell", self._before_cell)
        shell.ast_transformers.append(self)

    def tool(self, notebook: Notebook, asking: str, given: Mapping[str, Any]) -> Tool | None:
        """For a call to `run_cells`. None if each of its cells has run by now."""
        cells = Cells(notebook)
        below = cells.below(asking)

        def due(arguments: Mapping[str, Any]) -> list[NotebookCell]:
            code = (cell for cell in running.named(cells, [arguments]) if cell.id in below)
            return [cell for cell in code if not (is_ours(cell.source) or self._find(cell.source))]

        if not due(given):
            return None
        return Tool(
            spec=running.SPEC,
            function=lambda **arguments: self._run(cells, due(arguments)),
            validate=lambda arguments: {"cells": [cell.id for cell in due(arguments)]},
            needs_approval=True,
            preview=lambda arguments: running.question(cells, due(arguments)),
        )

    def _run(self, notebook: Cells, cells: list[NotebookCell]) -> RichResult:
        done = []
        for cell in cells:
            run = CellRun(self._shell, cell, in_history=False)
            tracker = Tracker(self._shell.user_ns, for_undo=False)
            has_worked = False
            try:
                with tracker.watching(tree_of(self._shell, [cell])):
                    run.run()
                has_worked = run.error is None
            finally:
                if not has_worked and tracker.journal:  # it is left to run in its place
                    tracker.journal.restore()
            if not has_worked:
                break
            self._ran.append(_Ran(run, None if tracker.effects else tracker.journal))
            done.append(notebook.title(cell))
        shown = f"Ran {', '.join(done)} early, since the next steps build on that."
        return RichResult(model="", display=shown if done else None)

    def _find(self, source: str) -> _Ran | None:
        waiting = (*self._ran, *self._overtaken)
        return next((each for each in waiting if each.run.source.strip() == source.strip()), None)

    def _before_cell(self, info: Any) -> None:
        self._due = None
        if not info.store_history or is_ours(info.raw_cell):
            return
        self._due = self._find(info.raw_cell)
        if self._due or not self._ran:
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
