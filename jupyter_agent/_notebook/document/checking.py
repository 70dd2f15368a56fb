"""Whether the cells that a replayed turn ran or read still show what they did.

A cell may read a file, a database or the clock, which no variable gives away. So its new outputs
are compared: Run All's for a cell above the question, and an early run's for one below.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._core.tool import InvalidArguments, RichResult, Tool
from ..._runtime.document import Document, StandIn
from ..._runtime.model.digests import portable
from ..._runtime.model.reproducible import reproducible
from ..._values.notebooks import Notebook, NotebookCell
from ...tools._notebook import editing, reading, running
from ...tools._notebook.arguments import validate_list
from ...tools._notebook.visit import Cells
from ...tools._python.transcript import images_for_model
from ..outline.executed import Executed, executed_in, is_ours
from ..outline.nearby import gist
from .ahead import ahead_in

_AFTER_A_CELL = r"(?=\n\n(?:Cell \S+ |The user chose )|\s*\Z)"
_UNREADABLE = "Cell {} shows something else now, which cannot be read without a page."


class Check:
    def __init__(
        self, shell: Any, notebook: Notebook, page: Document | None, asking: str, call: StandIn
    ) -> None:
        self._page = page
        self._shell, self._call, self._cells = shell, call, Cells(_as_named(notebook, call.codes))
        self._below = self._cells.below(asking)
        self._edited = {cell.id for cell in self._edited_later()}
        """What these showed was of code that is gone. Their next run is checked."""

    def of_reading(self) -> Tool | None:
        """A cell that the turn left alone is read again."""
        cell = self._cells.get(str(self._call.arguments.get("cell")))
        runs = (given for name, given in self._call.later if name == running.SPEC.name)
        others = self._below | self._edited | {each.id for each in running.named(self._cells, runs)}
        if cell is None or cell.id in others:
            return None
        return self._call.tool or Tool(
            spec=reading.READ, function=lambda **_: self._read(cell), validate=dict
        )

    def _read(self, cell: NotebookCell) -> RichResult:
        """Without a page, only its output is compared, and that as the kernel heard it."""
        recorded, run = self._call.result, self._last_run(cell)
        is_same = True
        if run and not (recorded.endswith(reading.WITHHELD) or self._call.arguments.get("offset")):
            code, _, then = recorded.partition(reading.OUTPUT)
            outputs = [_as_a_page_reads(each) for each in run.outputs]
            now, bundles = reading.read_outputs(
                outputs, cell.source, self._cells.passwords, reading.ROOM - len(code)
            )
            is_same = _plain(now) == _plain(then)
            is_same = is_same and self._call.drew_alike(images_for_model(bundles))
        text = recorded if is_same else _UNREADABLE.format(self._cells.name(cell))
        return RichResult(model=text, display=f"Checked the output of {self._cells.title(cell)}.")

    def of_run(self) -> Tool | None:
        if not (self._ran() or self._gone()):
            return None
        due = self._due()
        return Tool(
            spec=running.SPEC,
            function=lambda **_: self._result(due),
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
        return cell.id not in self._edited and not self._is_same(replace(cell, outputs=()))

    def _due(self) -> list[NotebookCell]:
        return [
            cell
            for cell in (self._ran() if self._call.is_awaited else ())
            if (self._call.is_built_on or self._is_checked(cell))
            and (cell.id in self._below or self._last_run(cell) is None)
            and not ahead_in(self._shell).run_of(cell)
        ]

    def _last_run(self, cell: NotebookCell) -> Executed | None:
        return executed_in(self._shell).last_run(cell.id, cell.source)

    def _result(self, due: Sequence[NotebookCell]) -> RichResult:
        early = []
        for cell in due:
            early.append(self._cells.title(cell))
            if ahead_in(self._shell).run(cell).error and cell.id not in self._edited:
                break
        shown = f"Ran {', '.join(early)} early, since the answer rests on that." if early else ""
        ran = self._ran()
        now = {cell.id: self._as_it_shows(cell) for cell in ran}
        checked = [now[cell.id] for cell in ran if self._is_checked(cell)]
        is_same = not self._gone() and all(c and self._is_same(c) for c in checked)
        tool = self._call.tool
        tells = bool(tool and tool.tells_outputs and tool.tells_outputs())
        # Pictures are compared as those of any result, which takes all of them.
        whole = [c for c in now.values() if c] if self._edited.isdisjoint(now) else []
        read = (reading.read_outputs(c.outputs, c.source, (), 0)[1] for c in whole)
        images = images_for_model([each for bundles in read for each in bundles])
        if tool is None:  # then nothing says whether the model may be sent them
            is_same = is_same and self._call.drew_alike(images)
        told = [f"Cell {name} has been deleted." for name in self._gone()]
        for cell in ran:
            if (new := now[cell.id]) is None:
                told.append(f"Cell {self._cells.name(cell)} has not run yet.")
            elif tool is None:
                told.append(f"Cell {self._cells.name(cell)} was run, but cannot be read now.")
            else:
                told.append(self._told(new, tells_outputs=tells))
        text = self._call.result if is_same else "\n\n".join(told)
        return RichResult(model=text, display=shown or text, images=images if tells else ())

    def _as_it_shows(self, cell: NotebookCell) -> NotebookCell | None:
        if early := ahead_in(self._shell).run_of(cell):
            return replace(early.cell(), id=cell.id)
        if (run := self._last_run(cell)) is None:
            return None
        if self._page and not run.is_whole:
            return self._page.read_cell(cell.id)
        return replace(cell, outputs=run.outputs)

    def _is_same(self, cell: NotebookCell) -> bool:
        heard = (self._told(cell, tells_outputs=each) for each in (True, False))
        return any(map(self._was_told, heard))

    def _told(self, cell: NotebookCell, *, tells_outputs: bool) -> str:
        room = running.room_for(running.names_in([self._call.arguments]))
        return running.told_of(cell, self._cells, room, tells_outputs=tells_outputs)

    def _was_told(self, text: str) -> bool:
        """Whether the recorded result has this, and no more, for its cell."""
        return bool(re.search(re.escape(_plain(text)) + _AFTER_A_CELL, _plain(self._call.result)))


def _as_named(notebook: Notebook, codes: Mapping[str, str]) -> Notebook:
    """A cell that has lost the id by which the turn knew it is found by its code."""
    known = Cells(notebook)
    lost = {code: name for name, code in codes.items() if code and not known.get(name)}
    if not lost:
        return notebook
    kept = {cell.id for cell in map(known.get, codes) if cell}
    cells = (
        replace(cell, id=lost.pop(gist(cell.source), cell.id))
        if cell.kind == "code" and cell.id not in kept
        else cell
        for cell in notebook.cells
    )
    return replace(notebook, cells=tuple(cells))


def _plain(told: str) -> str:
    return portable(reproducible(told))


def _as_a_page_reads(output: Mapping[str, Any]) -> Mapping[str, Any]:
    """It passes on only text and images."""
    data = {k: v for k, v in output.get("data", {}).items() if k.startswith(("text/", "image/"))}
    return {**output, "data": data}
