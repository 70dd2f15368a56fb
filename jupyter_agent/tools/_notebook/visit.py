"""One run's access to the notebook: what it may be told, and which cells it has seen."""

import functools
import re
from collections import OrderedDict
from collections.abc import Iterable

from ..._core.items import UserMessage
from ..._core.text import one_line
from ..._core.tool import ToolError
from ..._runtime.document import Document
from ..._runtime.run.execution import Execution
from ..._runtime.run.scope import current_call
from ..._runtime.threads.lanes import IdleLane
from ..._values.notebooks import Notebook, NotebookCell, short_ids
from ..._values.source import scrub_source

_CARD = "application/vnd.jupyter-agent.card+json"
_PROMPTS_KEPT = 20
_SHORTEST_ID = 4
_LABEL = re.compile(r"(?i)^@?(?:cell|id)[ :=]+")

_seen: OrderedDict[str, dict[str, str]] = OrderedDict()
"""By prompt, so that a run that continues another knows what that had seen."""


class Visit:
    def __init__(self, document: Document, *, outputs: bool, errors: bool) -> None:
        self.document = document
        self._outputs, self._errors = outputs, errors
        self._at_start = document.last_read
        """What the prompt's outline was made from."""

    @property
    def tells_outputs(self) -> bool:
        """What a sub-agent is told can be passed up, so the limits of those above it count."""
        return self._outputs and not any(run.withholds for run in _runs())

    @property
    def tells_errors(self) -> bool:
        """Those that the user's own work left."""
        return self._errors and self.tells_outputs

    @property
    def is_recorded(self) -> bool:
        return _runs()[0].inherited.replay is not None

    @property
    def seen(self) -> dict[str, str]:
        """By id, each cell's source when the model was asked, or when it last read the cell."""
        record = _runs()[0].record
        prompt = next((i.id for i in record.items if isinstance(i, UserMessage)), record.id)
        if prompt not in _seen:
            # The cells may have been edited between an earlier attempt and this one.
            start = None if record.created.resumed_from else self._at_start
            _seen[prompt] = {cell.id: cell.source for cell in (start.cells if start else ())}
            if len(_seen) > _PROMPTS_KEPT:
                _seen.popitem(last=False)
        return _seen[prompt]

    def is_asking(self, cell: NotebookCell) -> bool:
        """Whether this run came from that cell, or has its card there."""
        root = _runs()[-1]
        cards = (output.get("data", {}).get(_CARD, {}) for output in cell.outputs)
        has_card = any(root.id in card.get("run_ids", ()) for card in cards)
        # Any cell may be running beside a run that none waits for.
        is_awaited = root.lane.foreground and not isinstance(root.lane, IdleLane)
        return has_card or (is_awaited and cell.id == self.document.asking_cell)


class Cells:
    """A notebook's cells by the ids that the model has, which may be the start of the real ones."""

    def __init__(self, notebook: Notebook) -> None:
        self.all = notebook.cells
        self.by_id = {cell.id: cell for cell in notebook.cells}
        self._short = short_ids(notebook)
        self._numbers = {cell.id: number for number, cell in enumerate(notebook.cells, 1)}

    def get(self, name: str) -> NotebookCell | None:
        if name not in self.by_id:
            name = _LABEL.sub("", name.strip("[]`# "))
        if name in self.by_id:
            return self.by_id[name]
        found = [cell for cell in self.all if cell.id.startswith(name)]
        return found[0] if len(found) == 1 and len(name) >= _SHORTEST_ID else None

    def find(self, name: str) -> NotebookCell:
        if cell := self.get(name):
            return cell
        fix = "list_cells gives the ids."
        numbered = {str(number): cell_id for cell_id, number in self._numbers.items()}
        if cell_id := numbered.get(number := _LABEL.sub("", name)):
            fix = f"Counted from 1, cell {number} has the id {self._short[cell_id]}."
        raise ToolError(f"No cell has the id {one_line(name, 80)!r}. {fix}")

    def below(self, cell_id: str | None) -> set[str]:
        """The ids of the cells below one. Empty if it is not in the notebook."""
        return {cell.id for cell in self.all[self._numbers.get(cell_id or "", len(self.all)) :]}

    def name(self, cell: NotebookCell) -> str:
        return self._short[cell.id]

    def names(self, ids: Iterable[str]) -> str:
        return ", ".join(self._short.get(each, each) for each in ids)

    @functools.cached_property
    def passwords(self) -> list[str]:
        """Any output may quote one, and only the code shows it to be one."""
        code = (cell.source for cell in self.all if cell.kind == "code")
        return [each for source in code for each in scrub_source(source)[1] if len(each) > 3]

    def title(self, cell: NotebookCell) -> str:
        """For people, who see no ids."""
        return f"cell {self._numbers[cell.id]}"


def _runs() -> list[Execution]:
    """The calling run, and then its ancestors."""
    scope = current_call()
    if scope is None:
        raise ToolError("The run has ended.")
    runs = [scope.run]
    while runs[-1].parent:
        runs.append(runs[-1].parent)
    return runs
