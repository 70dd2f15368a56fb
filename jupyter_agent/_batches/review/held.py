"""The tables that a run has given out, which a correction or a retry changes where they lie.

People write `labels = job.run().output`, and would otherwise save what the card no longer shows.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Render = Callable[[], Any]


@dataclass
class _Given:
    table: weakref.ref[Any]
    index: Any
    """Of pandas, where sorting in place makes another."""
    render: Render
    """Makes it again as it was given."""


class Held:
    def __init__(self) -> None:
        self._given: list[_Given] = []

    def give(self, render: Render) -> Any:
        table = render()
        if hasattr(table, "attrs"):  # an Arrow table cannot be changed
            given = _Given(weakref.ref(table), getattr(table, "index", None), render)
            self._given = [*(each for each in self._given if each.table() is not None), given]
        return table

    def refresh(self, render: Render) -> None:
        """One whose answers or order somebody has changed is theirs now, and is left alone."""
        for given in self._given:
            if (table := given.table()) is None:
                continue
            old = given.render()
            names = [name for name in old.columns if name in table.columns]
            in_order = given.index is None or table.index.is_(given.index)
            if in_order and all(old[name].equals(table[name]) for name in names):
                _replace(table, old, render())
                given.render = render


def _replace(table: Any, old: Any, new: Any) -> None:
    is_pandas = hasattr(table, "index")
    for name in old.columns:
        if name in table.columns and name not in new.columns:
            table.pop(name) if is_pandas else table.drop_in_place(name)
    for name in new.columns:
        if name in old.columns and (name not in table.columns or old[name].equals(new[name])):
            continue
        if is_pandas:
            table[name] = new[name].set_axis(table.index)
        elif name in table.columns:
            table.replace_column(table.columns.index(name), new[name])
        else:
            table.insert_column(table.width, new[name])
