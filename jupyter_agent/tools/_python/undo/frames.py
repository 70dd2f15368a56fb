"""A DataFrame or a Series at one moment.

A shallow copy keeps its arrays, and under copy-on-write pandas then leaves those alone. numpy and
other libraries do not, so each array has a `Buffer` as well.
"""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ...._values.literals import label
from .buffers import Room
from .columns import Column, Labels
from .differences import column_facts, size_facts
from .states import Fields, State

_INNARDS = {"_mgr", "_flags", "_name", "_is_copy", "_item_cache", "_cacher", "plot"}
_SCANNED_CELLS = 50_000_000
"""The most cells of type `object` that are searched for lists and the like."""

Places = tuple[int, ...]


def copy_on_write() -> bool:
    pandas = sys.modules["pandas"]
    return not pandas.__version__.startswith("2.") or pandas.options.mode.copy_on_write is True


class Frame(State):
    def __init__(self, value: Any) -> None:
        self.value = value
        self._shell = value.copy(deep=False)
        self._axes = [Labels(axis) for axis in value.axes]
        self._labels = value.columns.tolist() if value.ndim == 2 else [value.name]
        self._duplicates = value.flags.allows_duplicate_labels
        self._fields = Fields(value, _INNARDS | value._accessors)
        # Not `value[label]`, which is 30 times slower and fails on labels that repeat.
        self._blocks: dict[Places, Column] = {
            tuple(block.mgr_locs.as_array.tolist() if value.ndim == 2 else [0]): Column(
                block.values
            )
            for block in value._mgr.blocks
        }
        self._split: dict[Places, list[Column]] = {}
        """The columns of each block that was too large to copy whole."""
        cells = sum(array.size for each in self._blocks.values() for array in each.objects)
        self.too_large = cells > _SCANNED_CELLS
        self.opaque = self.too_large or any(each.opaque for each in self._pieces)
        self.buffers = [buffer for each in self._pieces for buffer in each.buffers]

    @property
    def _pieces(self) -> list[State]:
        split = self._split
        columns = (each for at, block in self._blocks.items() for each in split.get(at, [block]))
        return [*self._axes, *columns]

    @cached_property
    def parts(self) -> Sequence[Any]:  # type: ignore[override]
        blocks = () if self.too_large else self._blocks.values()
        return [part for each in (self._fields, *self._axes, *blocks) for part in each.parts]

    def save(self, room: Room) -> None:
        pieces = list(self._blocks.items())
        size = sum(buffer.array.nbytes for buffer in self.buffers)
        if room.writing and size > room.copies.bytes:
            pieces = []
            for places, block in self._blocks.items():
                if len(places) > 1:
                    self._split[places] = block.rows()
                    block.seal(room.checksums)
                columns = self._split.get(places, [block])
                pieces += [((at,), each) for at, each in zip(places, columns, strict=True)]
            self.buffers = [buffer for each in self._pieces for buffer in each.buffers]
        named = {at for at, each in enumerate(self._labels) if each in room.words}
        first = [each for places, each in pieces if not named.isdisjoint(places)]
        rest = [each for places, each in pieces if named.isdisjoint(places)]
        for each in (*self._axes[1:], *first, self._axes[0], *rest):
            each.save(room)

    def _columns(self, without: set[Places] | None = None) -> list[Column]:
        """Left until needed, since a wide table has thousands of columns in one block."""
        columns: dict[int, Column] = {}
        for places in self._blocks.keys() - (without or set()):
            block = self._blocks[places]
            rows = self._split.get(places) or (block.rows() if block.value.ndim == 2 else [block])
            columns |= zip(places, rows, strict=True)
        return [columns[place] for place in sorted(columns)]

    def learn_from(self, later: State) -> None:
        if isinstance(later, Frame):
            for places in later._split.keys() & self._blocks.keys() - self._split.keys():
                block, copied = self._blocks[places], later._blocks[places]
                if block.buffers[0].place == copied.buffers[0].place and block.same(copied):
                    self._split[places] = later._split[places]
            self.buffers = [buffer for each in self._pieces for buffer in each.buffers]
        super().learn_from(later)

    def same(self, other: "Frame") -> bool:
        alike = self._blocks.keys() & other._blocks.keys()
        return (
            len(self._labels) == len(other._labels)
            and all(map(Labels.same, self._axes, other._axes))
            and (self._shell.ndim == 2 or repr(self._labels) == repr(other._labels))
            and self._duplicates == other._duplicates
            and self._fields.same(other._fields)
            and all(self._blocks[places].same(other._blocks[places]) for places in alike)
            and all(map(Column.same, self._columns(alike), other._columns(alike)))
        )

    def restore(self) -> None:
        for each in (*self._pieces, self._fields):
            each.restore()
        # As `inplace=True` does it. pandas has no public way to replace an object's contents.
        manager = self._shell._mgr.copy(deep=False)
        manager.axes = [each.value for each in reversed(self._axes)]
        vars(self.value)["_mgr"] = manager
        self.value.flags.allows_duplicate_labels = self._duplicates
        if hasattr(type(self.value), "_clear_item_cache"):
            self.value._clear_item_cache()
        for accessor in self.value._accessors:  # pandas 2 keeps them, and they keep the data
            vars(self.value).pop(accessor, None)
        if self.value.ndim == 1:
            self.value.name = self._labels[0]

    def memory(self) -> dict[int, int]:
        held = {id(self.value): 2000}
        for each in self._pieces:
            held |= each.memory()
        return held

    def difference(self, now: "Frame") -> str:
        before, after = self._shell, now._shell
        index, new_index = self._axes[0], now._axes[0]
        facts = size_facts((len(before), len(after)), (len(self._labels), len(now._labels)))
        same_rows = index.same_values(new_index)
        if len(before) == len(after) and not same_rows:
            facts.append("index or order of rows changed")
        elif same_rows and not index.same_names(new_index):
            facts.append("index renamed")
        if before.ndim == 2:
            facts += column_facts(self._by_label(), now._by_label(), same_rows)
        elif same_rows and not self._columns()[0].same(now._columns()[0]):
            facts.append("values edited")
        return "; ".join(facts)

    def _by_label(self) -> dict[str, Column]:
        return dict(zip(map(label, self._labels), self._columns(), strict=True))
