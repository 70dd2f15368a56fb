"""`@name` and `@cell:3` in a typed message. The model is told of each, whatever else is cut."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.context import Context, Description, size_of
from .._core.errors import ConfigError
from .._core.text import counted, listed
from .._values.notebooks import Notebook, NotebookCell, short_ids
from ..tools._python.description import describe_variable
from .outline.merging import Entry, merge
from .outline.surroundings import NotebookSurroundings
from .outline.wording import FULL, Writer

MOST_BYTES = 24_000
_MENTION = re.compile(r"(?<![\w@/.])@(?:cell:([0-9]{1,9})\b|(\w+))")
_REMARK = "mentions/"  # said each time, since "it" may be another thing by the next turn


def mentioned_cells(
    text: str, notebook: Notebook | None, *, is_limited: bool
) -> dict[int, NotebookCell]:
    """By their numbers as the message is sent, since cells may move before its turn begins."""
    numbers = [int(each[1]) for each in _MENTION.finditer(text) if each[1]]
    cells = notebook.cells if notebook else ()
    for number in numbers:
        if is_limited:
            raise ConfigError(
                f"@cell:{number} cannot be sent, because this agent's `values=` or `variables=` "
                "hides cells from the model. Paste the part that it may see."
            )
        if not 1 <= number <= len(cells):
            raise ConfigError(
                f"There is no @cell:{number}: the kernel sees {counted(len(cells), 'cell')} in "
                "this notebook. Mention another, or take it out."
            )
    return {number: cells[number - 1] for number in numbers}


@dataclass(frozen=True)
class WithMentions:
    """Implements `Surroundings`, which an agent with limits on values never asks."""

    notebook: NotebookSurroundings
    namespace: dict[str, Any]
    cells: Mapping[int, NotebookCell]

    @property
    def withheld(self) -> Sequence[str]:
        return self.notebook.withheld

    def describe(self, known: Context, room: int) -> Description:
        told, cut, left = {}, [], min(room // 2, MOST_BYTES)
        for mention, text in (*self._cells(), *self._variables()) if room else ():
            if size_of(text) <= left:
                told[mention] = text
                left -= size_of(text)
            else:
                cut.append(mention)
        rest = self.notebook.describe(known, room - sum(map(size_of, told.values())))
        context = {_REMARK: f"The user mentions these: {', '.join(told)}"} if told else {}
        context |= {f"{_REMARK}{mention}/": text for mention, text in told.items()}
        note = f"There was no room to send {listed(cut, 5)} to the model." if cut else ""
        return Description({**rest.context, **context}, f"{note} {rest.note}".strip())

    def _variables(self) -> Iterator[tuple[str, str]]:
        """Any other `@word` is only a word, as in a decorator or somebody's handle."""
        names = (each[2] for each in _MENTION.finditer(self.notebook.question))
        for name in dict.fromkeys(each for each in names if each in self.namespace):
            yield f"@{name}", describe_variable(name, self.namespace)

    def _cells(self) -> Iterator[tuple[str, str]]:
        if not self.cells:
            return
        host = self.notebook.host
        settings, notebook = host.settings(), host.notebook()
        entries = merge(notebook, self.notebook.executed.cells, None).entries
        code = (each.source for each in entries if not each.is_note)
        writer = Writer(code, outputs=settings.cell_outputs, errors=settings.last_error)
        ids, now = short_ids(notebook) if notebook else {}, {each.id: each for each in entries}
        for number, cell in self.cells.items():
            name = ids.get(cell.id, cell.id)
            entry = now.get(name) or Entry(id=name, source=cell.source, is_note=cell.kind != "code")
            yield f"@cell:{number}", f"@cell:{number} is\n{writer.form(entry, FULL).text}"
