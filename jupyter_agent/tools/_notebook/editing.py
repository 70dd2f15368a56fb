"""The tool that inserts, edits and deletes cells: only as the diff showed, and never twice."""

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._core.model import ToolSpec
from ..._core.text import clip, one_line
from ..._core.tool import Diff, Diffs, RichResult, ToolError
from ..._runtime.document import CellChange, Document, Obstacle
from ..._runtime.model.digests import digest
from ..._runtime.threads.invocations import unarmed
from ..._values.notebooks import NotebookCell
from .hiding import shown, with_secrets
from .texts import NOTHING, replaced, written
from .visit import Cells, Visit

MAX_CHANGES = 50
MAX_CHARACTERS = 200_000
"""Of the old text and the new in one call, all of which the diff shows."""

_CHANGE = {
    "action": {"type": "string", "enum": ["edit", "insert_above", "insert_below", "delete"]},
    "cell": {
        "type": "string",
        "description": "The id of an existing cell. For several new cells in a row, give each the "
        "same one: they keep their order.",
    },
    "source": {
        "type": "string",
        "description": "The cell's whole new text, or with `replaces` only that part's. "
        "Not for delete.",
    },
    "kind": {
        "type": "string",
        "enum": ["code", "markdown", "raw"],
        "description": "A new cell is code unless this says otherwise.",
    },
    "replaces": {
        "type": "string",
        "description": "To edit only a part of a long cell: the exact text that source replaces.",
    },
}
_CHANGES = {
    "type": "array",
    "items": {"type": "object", "properties": _CHANGE, "required": ["action", "cell"]},
}
SPEC = ToolSpec(
    "edit_cells",
    "Change the user's notebook: edit, insert or delete cells. Put all the changes for one task in "
    "one call. The user sees a diff, and accepts or rejects each. It runs nothing.",
    {"type": "object", "properties": {"changes": _CHANGES}, "required": ["changes"]},
)

OBSTACLES: Mapping[Obstacle, str] = {
    "edited": "was edited meanwhile",
    "missing": "has been deleted",
    "locked": "is locked against that",
    "busy": "is already running or queued",
}
_LANGUAGES = {"code": "python", "markdown": "markdown"}


@dataclass(frozen=True)
class _Planned:
    change: CellChange | None
    """None if the notebook is that way already."""
    diff: Diff
    told: str
    name: str
    """Of its cell, for people."""


@dataclass(eq=False)
class CellEdits:
    """Takes one call's changes back."""

    document: Document
    changes: Sequence[CellChange]
    names: Mapping[str, str]
    undone_at: float | None = field(default=None, init=False)

    def restore(self) -> dict[str, str]:
        """Returns why a cell stays as it is, by its id."""
        obstacles = self.document.change(self.changes, "those_possible").obstacles
        self.undone_at = time.time()
        gone = {each.id for each in self.changes if each.after is None}
        return {
            cell: f"it {OBSTACLES[why]}"
            for cell, why in obstacles.items()
            if not (why == "missing" and cell in gone)
        }


class Editor:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._proposed: list[dict[str, str]] = []

    def preview(self, arguments: dict[str, Any]) -> Diffs:
        """Raises `ToolError` for changes that would be refused."""
        cells, planned = self._plan(arguments["changes"])
        self._send(cells, planned, "check")
        self._proposed = arguments["changes"]
        what = "this change" if len(planned) == 1 else f"these {len(planned)} changes"
        return Diffs(
            tuple(each.diff for each in planned),
            question=f"Make {what} to the notebook?",
            argument="changes",
        )

    def edit_cells(self, changes: list[dict[str, str]]) -> RichResult:
        proposed, self._proposed = self._proposed, []
        cells, planned = self._plan(changes)
        with unarmed():  # a stop waits for the answer, or the change would go unrecorded
            undo = self._send(cells, planned, "all")
            made = [(each.change, each.name) for each in planned if each.change]
            seen = self._visit.seen
            seen.update({change.id: change.after["source"] for change, _ in made if change.after})
            lines = [each.told for each in planned]
            if all(each in proposed for each in changes):
                rejected = [each for each in proposed if each not in changes]
                lines += [f"The user rejected: {_summary(each)}" for each in rejected]
            names = {change.id: name for change, name in made}
            return RichResult(
                model="\n".join(lines),
                display=Diffs(tuple(each.diff for each in planned)),
                undo=CellEdits(self._visit.document, undo, names),
            )

    def _send(self, cells: Cells, planned: list[_Planned], mode: Any) -> Sequence[CellChange]:
        joined: dict[str, CellChange] = {}
        for change in filter(None, (each.change for each in planned)):
            joined[change.id] = replace(joined.get(change.id, change), after=change.after)
        # Inserts come first, since they may be beside a cell that is deleted.
        changes = sorted(joined.values(), key=lambda change: change.before is not None)
        changed = self._visit.document.change(changes, mode)
        if changed.obstacles:
            whys = (
                f"Cell {cells.names([c])} {OBSTACLES[w]}." for c, w in changed.obstacles.items()
            )
            raise ToolError(" ".join([NOTHING, *whys]))
        return changed.undo

    def _plan(self, changes: Sequence[Mapping[str, str]]) -> tuple[Cells, list[_Planned]]:
        if not 0 < len(changes) <= MAX_CHANGES:
            raise ToolError(f"Give from 1 to {MAX_CHANGES} changes in one call.")
        cells = Cells(self._visit.document.read())
        planned: list[_Planned] = []
        last_below: dict[str, str] = {}
        taken: set[str] = set()
        edited: dict[str, NotebookCell] = {}
        for change in changes:
            cell = cells.find(change["cell"])
            if change["action"] != "delete" and "source" not in change:
                raise ToolError(f"{NOTHING} Give the `source` to {change['action']}.")
            if change["action"] == "delete":
                self._check_target(cells, cell, taken)
                planned.append(_delete(cells, cell))
            elif change["action"] == "edit":
                if not (change.get("replaces") and cell.id in edited):
                    self._check_target(cells, cell, taken)
                plan, edited[cell.id] = _edit(cells, edited.get(cell.id, cell), change)
                planned.append(plan)
            else:
                planned.append(_insert(cells, cell, change, last_below, taken))
        size = sum(len(each.diff.old) + len(each.diff.new) for each in planned)
        if size > MAX_CHARACTERS:
            raise ToolError(
                f"{NOTHING} The old text and the new have {size:,} characters, and the limit for "
                f"one call is {MAX_CHARACTERS:,}."
            )
        if not any(each.change for each in planned):
            raise ToolError(" ".join([NOTHING, *(each.told for each in planned)]))
        return cells, planned

    def _check_target(self, cells: Cells, cell: NotebookCell, taken: set[str]) -> None:
        name = cells.name(cell)
        if self._visit.is_asking(cell):
            raise ToolError(f"{NOTHING} Cell {name} is the request that you are answering.")
        if cell.id in taken:
            fix = "Make them one, or edit its parts with `replaces`."
            raise ToolError(f"{NOTHING} Cell {name} has two changes. {fix}")
        taken.add(cell.id)
        seen = self._visit.seen.get(cell.id)
        if seen != cell.source:
            why = "is new to you" if seen is None else "was edited since you saw it"
            raise ToolError(f"{NOTHING} Cell {name} {why}. Read it with `read_cell` first.")


def _edit(
    cells: Cells, cell: NotebookCell, change: Mapping[str, str]
) -> tuple[_Planned, NotebookCell]:
    """Also returns the cell as it would be, which a further edit to a part builds on."""
    name, title = cells.name(cell), cells.title(cell)
    kind = change.get("kind", cell.kind)
    old, new = shown(cell), written(change["source"], kind, cell.source)
    if part := change.get("replaces"):
        new = replaced(old, part, new, name)
    after = replace(cell, kind=kind, source=with_secrets(new, cell))
    if after == cell:
        diff = Diff(f"No change to {title}", old, new, _LANGUAGES.get(kind, ""))
        return _Planned(None, diff, f"Cell {name} is that way already.", title), cell
    heading = f"Edit {title}" + (f", and make it {kind}" if kind != cell.kind else "")
    return _Planned(
        CellChange(id=cell.id, before=_as_it_is(cell), after=_as_it_is(after)),
        Diff(heading, old, new, _LANGUAGES.get(kind, "")),
        f"Edited cell {name}." + (" The new code has not been run." if kind == "code" else ""),
        title,
    ), after


def _delete(cells: Cells, cell: NotebookCell) -> _Planned:
    title = cells.title(cell)
    return _Planned(
        CellChange(id=cell.id, before=_as_it_is(cell), after=None),
        Diff(f"Delete {title}", shown(cell), "", _LANGUAGES.get(cell.kind, "")),
        f"Deleted cell {cells.name(cell)}.",
        title,
    )


def _insert(
    cells: Cells,
    beside: NotebookCell,
    change: Mapping[str, str],
    last_below: dict[str, str],
    taken: set[str],
) -> _Planned:
    kind = change.get("kind", "code")
    source = with_secrets(written(change["source"], kind), None)
    side = change["action"].removeprefix("insert_")
    after = {"cell_type": kind, "source": source}
    # The same insert gets the same id, by which a second attempt finds the first one's cell.
    ids = (digest([beside.id, side, kind, source, number], 8) for number in itertools.count())
    new_id = next(
        each
        for each in ids
        if each not in taken and (each not in cells.by_id or _as_it_is(cells.by_id[each]) == after)
    )
    taken.add(new_id)
    anchor = beside.id
    if side == "below":
        anchor, last_below[beside.id] = last_below.get(beside.id, beside.id), new_id
    place, language = f"{side} {cells.title(beside)}", _LANGUAGES.get(kind, "")
    if new_id in cells.by_id:
        diff = Diff(f"Already there, {place}", source, source, language)
        return _Planned(None, diff, f"Cell {new_id} has that text already.", "")
    return _Planned(
        CellChange(id=new_id, before=None, after=after, anchor=anchor, above=side == "above"),
        Diff(f"Insert {kind} {place}", "", source, language),
        f"Inserted {kind} cell {new_id} {side} cell {cells.name(beside)}.",
        f"new cell: {one_line(source, 40)}",
    )


def _as_it_is(cell: NotebookCell) -> dict[str, str]:
    return {"cell_type": cell.kind, "source": cell.source}


def _summary(change: Mapping[str, str]) -> str:
    return f"{change['action']} {change['cell']} {clip(change.get('source', ''), 80)!r}"
