"""Whether the cells that a replayed turn ran or read still show what they did.

A cell may read a file, a database or the clock, which no variable gives away. So its new outputs
are compared: Run All's for a cell above the question, and an early run's for one below.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._core.tool import InvalidArguments, RichResult, Tool
from ..._runtime.document import Document, StandIn
from ..._runtime.model.digests import portable
from ..._runtime.model.reproducible import reproducible
from ..._values.notebooks import Notebook, NotebookCell
from ...tools._notebook import editing, running
from ...tools._notebook.arguments import validate_list
from ...tools._notebook.reading import read_outputs
from ...tools._notebook.visit import Cells
from ...tools._python.transcript import IMAGE_SHOWN, images_for_model
from ..outline.executed import is_ours
from .ahead import ahead_in

_AFTER_A_CELL = r"(?=\n\n(?:Cell \S+ |The user chose )|\s*\Z)"
_STREAMS = {"out_stream": "stdout", "err_stream": "stderr"}


class Check:
    def __init__(self, shell: Any, notebook: Notebook, asking: str, call: StandIn) -> None:
        self._shell, self._call, self._cells = shell, call, Cells(notebook)
        self._below = self._cells.below(asking)
        self._edited = {cell.id for cell in self._edited_later()}
        """What these showed was of code that is gone. Their next run is checked."""

    def of_reading(self) -> Tool | None:
        """A cell that the turn left alone is read again."""
        cell = self._cells.get(str(self._call.arguments.get("cell")))
        runs = (given for name, given in self._call.later if name == running.SPEC.name)
        others = self._below | self._edited | {each.id for each in running.named(self._cells, runs)}
        return self._call.tool if cell and cell.id not in others else None

    def of_run(self, page: Document | None) -> Tool | None:
        if not (self._ran() or self._gone()):
            return None
        due = self._due()
        return Tool(
            spec=running.SPEC,
            function=lambda **_: self._result(page, due),
            validate=lambda _: {"cells": [cell.id for cell in due]},
            needs_approval=bool(due),
            # With no parts to untick, since the result is of them all.
            preview=lambda _: replace(running.question(self._cells, due), argument=""),
        )

    def _edited_later(self) -> Iterator[NotebookCell]:
        for name, given in self._call.later:
            with contextlib.suppress(InvalidArguments):
                is_edit = name == editing.SPEC.name
                for change in validate_list(editing.SPEC, given)["changes"] if is_edit else ():
                    if change["action"] == "edit" and (cell := self._cells.get(change["cell"])):
                        yield cell

    def _ran(self) -> list[NotebookCell]:
        """Not those after one that failed, nor those of a call that was refused."""
        named = running.named(self._cells, [self._call.arguments])
        return [c for c in named if self._was_run(self._cells.name(c)) and not is_ours(c.source)]

    def _was_run(self, name: str) -> bool:
        return any(f"Cell {name} {end}" in self._call.result for end in ("ran.", "failed with"))

    def _gone(self) -> list[str]:
        names = running.names_in([self._call.arguments])
        return [name for name in names if self._was_run(name) and not self._cells.get(name)]

    def _is_checked(self, cell: NotebookCell) -> bool:
        """One that only ran, as far as the model heard, is left to Run All."""
        silent = replace(cell, outputs=())
        heard = (self._told(silent, tells_outputs=each) for each in (True, False))
        return cell.id not in self._edited and not any(map(self._was_told, heard))

    def _due(self) -> list[NotebookCell]:
        return [
            cell
            for cell in (self._ran() if self._call.is_awaited else ())
            if (self._call.is_built_on or self._is_checked(cell))
            and (cell.id in self._below or self._count(cell) is None)
            and not ahead_in(self._shell).run_of(cell)
        ]

    def _count(self, cell: NotebookCell) -> int | None:
        """Of its last run in this kernel, as it is written."""
        inputs, source = self._shell.history_manager.input_hist_raw, cell.source.strip()
        return next((n for n in reversed(range(len(inputs))) if inputs[n].strip() == source), None)

    def _result(self, page: Document | None, due: Sequence[NotebookCell]) -> RichResult:
        early = []
        for cell in due:
            early.append(self._cells.title(cell))
            if ahead_in(self._shell).run(cell).error and cell.id not in self._edited:
                break
        shown = f"Ran {', '.join(early)} early, since the answer rests on that." if early else ""
        ran = self._ran()
        now = {cell.id: self._as_it_shows(cell, page) for cell in ran}
        checked = [now[cell.id] for cell in ran if self._is_checked(cell)]
        is_same = not self._gone() and all(c and self._is_same(c, page) for c in checked)
        tool = self._call.tool
        tells = bool(tool and tool.tells_outputs and tool.tells_outputs())
        # Pictures are compared as those of any result, which takes all of them.
        whole = [c for c in now.values() if c] if self._edited.isdisjoint(now) and tells else []
        bundles = [each for c in whole for each in read_outputs(c.outputs, c.source, (), 0)[1]]
        told = [f"Cell {name} has been deleted." for name in self._gone()]
        for cell in ran:
            if (new := now[cell.id]) is None:
                told.append(f"Cell {self._cells.name(cell)} has not run yet.")
            elif tool is None:
                told.append(f"Cell {self._cells.name(cell)} was run, but cannot be read now.")
            else:
                told.append(self._told(new, tells_outputs=tells))
        text = self._call.result if is_same else "\n\n".join(told)
        return RichResult(model=text, display=shown or text, images=images_for_model(bundles))

    def _as_it_shows(self, cell: NotebookCell, page: Document | None) -> NotebookCell | None:
        if early := ahead_in(self._shell).run_of(cell):
            return replace(early.cell(), id=cell.id)
        if (count := self._count(cell)) is None:
            return None
        if page:
            return page.read_cell(cell.id)
        # IPython 9 keeps a cell's prints and its value.
        kept = getattr(self._shell.history_manager, "outputs", {}).get(count, ())
        outputs = [
            {"output_type": "stream", "name": name, "text": "".join(each.bundle["stream"])}
            if (name := _STREAMS.get(each.output_type))
            else {"output_type": each.output_type, "data": each.bundle}
            for each in kept
        ]
        return replace(cell, outputs=outputs)

    def _is_same(self, cell: NotebookCell, page: Document | None) -> bool:
        heard = (self._told(cell, tells_outputs=each) for each in (True, False))
        return any(self._was_told(each, sees_plots=page is not None) for each in heard)

    def _told(self, cell: NotebookCell, *, tells_outputs: bool) -> str:
        room = running.room_for(running.names_in([self._call.arguments]))
        return running.told_of(cell, self._cells, room, tells_outputs=tells_outputs)

    def _was_told(self, text: str, *, sees_plots: bool = True) -> bool:
        """Whether the recorded result has this, and no more, for its cell."""

        def plain(told: str) -> str:
            if not sees_plots:
                told = told.replace(f"\n{IMAGE_SHOWN}", "").replace(running.SILENT, running.OUTPUT)
            return portable(reproducible(told))

        return bool(re.search(re.escape(plain(text)) + _AFTER_A_CELL, plain(self._call.result)))
