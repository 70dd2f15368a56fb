"""The tool that runs cells."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._core.model import ToolSpec
from ..._core.tool import (
    RESULT_CHARACTERS,
    Diff,
    Diffs,
    InvalidArguments,
    Outputs,
    RichResult,
    ToolError,
    Use,
)
from ..._runtime.shell import current_shell
from ..._runtime.tracebacks import summary
from ..._values.notebooks import NotebookCell
from ..._values.secrets import scrub, scrub_error
from .._python.fingerprints import ABSENT, fingerprint
from .._python.transcript import images_for_model
from .._python.undo.watch import Tracker
from .arguments import validate_list
from .editing import OBSTACLES
from .executing import CellRun, tree_of
from .reading import WITHHELD, read_outputs
from .visit import Cells, Visit

MAX_CELLS = 20

_IDS = {"type": "array", "items": {"type": "string"}, "description": "The cells' ids."}
SPEC = ToolSpec(
    "run_cells",
    "Run code cells of the user's notebook in the order given, up to the first that fails. Their "
    "outputs appear in the notebook, and are returned.",
    {"type": "object", "properties": {"cells": _IDS}, "required": ["cells"]},
)


def question(notebook: Cells, cells: Sequence[NotebookCell]) -> Diffs:
    # Not `shown`: code that only looks like a password must not escape review.
    code = [(notebook.title(cell), scrub(cell.source)) for cell in cells]
    return Diffs(
        tuple(Diff(f"Run {title}", text, text, "python") for title, text in code),
        question="Run this cell?" if len(cells) == 1 else f"Run these {len(cells)} cells?",
        argument="cells",
        answers=("Approve", "Deny"),
    )


def names_in(calls: Iterable[Mapping[str, Any]]) -> list[str]:
    """Of the cells that calls ask for, as the model wrote those calls."""
    names: list[str] = []
    for call in calls:
        with contextlib.suppress(InvalidArguments):
            names += validate_list(SPEC, call)["cells"]
    return names


def named(notebook: Cells, calls: Iterable[Mapping[str, Any]]) -> list[NotebookCell]:
    return [cell for cell in map(notebook.get, names_in(calls)) if cell and cell.kind == "code"]


def room_for(cells: Sequence[object]) -> int:
    """For the output of each."""
    return (RESULT_CHARACTERS - 500) // len(cells) - 120


def told_of(cell: NotebookCell, notebook: Cells, room: int, *, tells_outputs: bool) -> str:
    """What the model hears of a cell that has run."""
    errors = [each["ename"] for each in cell.outputs if each["output_type"] == "error"]
    text = f"Cell {notebook.name(cell)} " + (f"failed with {errors[-1]}." if errors else "ran.")
    if not tells_outputs:
        return f"{text} {WITHHELD}"
    output, _ = read_outputs(cell.outputs, cell.source, notebook.passwords, room)
    return f"{text} Its output:\n{output}" if output else f"{text} It gave no output."


def _code(cells: Iterable[NotebookCell]) -> list[dict[str, str]]:
    return [{"code": cell.source} for cell in cells]


def _read_by(cells: Iterable[NotebookCell], use: Use) -> dict[str, str]:
    of_cells = replace(use, words="", everything=False, calls=_code(cells))
    found = fingerprint(current_shell().user_ns, None, of_cells)
    return {name: digest for name, digest in found.items() if digest != ABSENT}


class Runner:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._shown: dict[str, str] = {}
        """By id, the code that the person was asked about."""

    def preview(self, arguments: dict[str, Any]) -> Diffs:
        notebook, cells = self._find(arguments["cells"])
        self._shown = {cell.id: cell.source for cell in cells}
        return question(notebook, cells)

    def fingerprint(self, use: Use) -> dict[str, str]:
        """Of what the cells read, since their outputs may show only a part of it."""
        if not use.calls:
            return {}
        try:
            notebook = Cells(self._visit.document.read())
        except ToolError:
            return {}
        below = notebook.below(self._visit.document.asking_cell)
        # What one of those made for a later one is no input.
        earlier = [cell for cell in named(notebook, use.earlier_calls) if cell.id in below]
        return _read_by(named(notebook, use.calls), replace(use, earlier_calls=_code(earlier)))

    def run_cells(self, cells: list[str]) -> RichResult:
        approved, self._shown = self._shown, {}
        notebook, found = self._find(cells)
        for cell in found:
            if approved.get(cell.id, cell.source) != cell.source:
                name = notebook.name(cell)
                raise ToolError(f"Nothing was run: cell {name} was edited since it was shown.")
        shell, room = current_shell(), room_for(found)
        tracker, told, parts = Tracker(shell.user_ns), list[str](), list[Any]()
        error: str | None = None
        below, used = notebook.below(self._visit.document.asking_cell), None
        with tracker.watching(tree_of(shell, found)):
            for cell in found:
                name = notebook.name(cell)
                if used is None and cell.id in below:
                    used = self._as_replay_finds(found)
                if error:
                    told.append(f"Cell {name} was not run.")
                elif obstacle := self._visit.document.begin_run(cell):
                    error = f"Cell {name} {OBSTACLES[obstacle]}, and was not run."
                    told.append(error)
                else:
                    run = CellRun(shell, cell)
                    told.append(self._run(run, notebook, room))
                    parts += run.shown
                    error = (
                        scrub_error(summary(run.error), notebook.passwords) if run.error else None
                    )
        if len(approved) > len(found):
            left_out = approved.keys() - {cell.id for cell in found}
            told.append(f"The user chose not to run: {notebook.names(sorted(left_out))}.")
        return RichResult(
            model="\n\n".join(told),
            display=Outputs(tuple(parts)),
            images=images_for_model(parts) if self._visit.tells_outputs else (),
            error=error,
            changes=tracker.changes,
            effects=tracker.effects,
            undo=tracker.journal,
            used=self._as_replay_finds(found) if used is None else used,
        )

    def _as_replay_finds(self, cells: Sequence[NotebookCell]) -> dict[str, str]:
        """Run All has run the cells above the question by then, and none of those below."""
        return _read_by(cells, Use()) if self._visit.is_recorded else {}

    def _run(self, run: CellRun, notebook: Cells, room: int) -> str:
        document = self._visit.document
        try:
            run.run()
        except BaseException:
            document.end_run(run.cell(), wait=False)
            raise
        cell = run.cell()
        is_shown = document.end_run(cell, wait=True)
        text = told_of(cell, notebook, room, tells_outputs=self._visit.tells_outputs)
        return text if is_shown else f"{text}\nIts output could not be put in the notebook."

    def _find(self, names: list[str]) -> tuple[Cells, list[NotebookCell]]:
        if not 0 < len(names) <= MAX_CELLS:
            raise ToolError(f"Give from 1 to {MAX_CELLS} cells in one call.")
        notebook = Cells(self._visit.document.read())
        cells = [notebook.find(name) for name in names]
        for cell in cells:
            if self._visit.is_asking(cell) or cell.source.lstrip().startswith("%%agent"):
                problem = "is a request to you"
            elif cell.kind != "code" or not cell.source.strip():
                problem = "has no code, and needs no running. Leave it out"
            else:
                continue
            raise ToolError(f"Nothing was run: cell {notebook.name(cell)} {problem}.")
        return notebook, cells
