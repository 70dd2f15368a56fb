"""A DataFrame or a Series at one moment.

A shallow copy keeps its labels and its arrays. Under copy-on-write pandas then leaves those arrays
alone, so nothing is copied. Otherwise it may write into them, and each needs a `Buffer` of its own.
"""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..literals import label
from .buffers import Buffer, Room
from .states import State, cells_of

# Where pandas' extension arrays keep their data.
_STORES = ("_ndarray", "_data", "_mask", "_left", "_right", "_sparse_values", "_pa_array")
_NAMED_COLUMNS = 5


def copy_on_write() -> bool:
    pandas = sys.modules["pandas"]
    return not pandas.__version__.startswith("2.") or pandas.options.mode.copy_on_write is True


class _Column:
    def __init__(self, array: Any, room: Room | None) -> None:
        self.dtype = array.dtype
        self.buffers: list[Buffer] = []
        self.arrow: list[tuple[Any, Any]] = []
        """Arrow's data never changes, but an edit gives its pandas wrapper other data."""
        self._unknown = None
        self._add(array, room)

    def _add(self, array: Any, room: Room | None) -> None:
        if isinstance(array, sys.modules["numpy"].ndarray):
            self.buffers.append(Buffer(array, room))
        elif hasattr(array, "_pa_array"):
            self.arrow.append((array, array._pa_array))
        elif stores := [getattr(array, name) for name in _STORES if hasattr(array, name)]:
            for store in stores:
                self._add(store, room)
            self._unknown = getattr(array, "sp_index", None)  # the rows of a sparse column's values
        else:
            self._unknown = array

    def same(self, other: "_Column") -> bool:
        return bool(
            _same_type(self.dtype, other.dtype)
            and all(map(Buffer.same, self.buffers, other.buffers))
            and all(map(_same_data, (d for _, d in self.arrow), (d for _, d in other.arrow)))
            and _same_data(self._unknown, other._unknown)
        )


def _same_type(this: Any, that: Any) -> bool:
    # To pandas, categories in another order are the same type, though each code means another.
    return this is that or bool(
        this == that and (this.name != "category" or this.categories.equals(that.categories))
    )


def _same_data(this: Any, that: Any) -> bool:
    return this is that or bool(this.equals(that))


def _same_labels(this: Any, that: Any) -> bool:
    return this.names == that.names and _same_type(this.dtype, that.dtype) and this.equals(that)


class Frame(State):
    def __init__(self, value: Any, room: Room | None) -> None:
        self.value = value
        self._shielded = copy_on_write()
        shell = self._shell = value.copy(deep=False)
        shell.index = value.index.view()
        if value.ndim == 2:
            shell.columns = value.columns.copy(deep=True)  # people do write to `columns.values`
        self._labels = shell.columns.tolist() if value.ndim == 2 else [value.name]
        # Not `value[label]`, which is 30 times slower and fails on labels that repeat.
        self._arrays = [
            (block.values, block.mgr_locs.as_array.tolist() if value.ndim == 2 else [0])
            for block in value._mgr.blocks
        ]
        self._blocks = [_Column(array, None) for array, _ in self._arrays]
        self._room = None if self._shielded else room
        if not self._shielded:
            self.buffers = [buffer for column in self._columns for buffer in column.buffers]
        self._attrs = value.attrs
        objects = (array for array, _ in self._arrays if array.dtype == object)
        columns = (each for array in objects for each in (array if array.ndim == 2 else [array]))
        self.parts = [value.attrs, *(cell for column in columns for cell in cells_of(column))]

    @cached_property
    def _columns(self) -> list[_Column]:
        """Left until needed, since a wide table has thousands of columns in one block."""
        columns: dict[int, _Column] = {}
        arrays: dict[int, Any] = {}
        for (array, places), block in zip(self._arrays, self._blocks, strict=True):
            if array.ndim == 2:
                arrays |= {place: array[row] for row, place in enumerate(places)}
            elif self._room:
                arrays[places[0]] = array
            else:
                columns[places[0]] = block
        words = self._room.words if self._room else frozenset()
        for place in sorted(arrays, key=lambda place: (self._labels[place] not in words, place)):
            columns[place] = _Column(arrays[place], self._room)
        return [columns[place] for place in sorted(columns)]

    def same(self, other: "Frame") -> bool:
        alike = [places for _, places in self._arrays] == [places for _, places in other._arrays]
        by_block = self._shielded and alike
        return (
            len(self._labels) == len(other._labels)
            and all(map(_same_labels, self._shell.axes, other._shell.axes))
            and (self._shell.ndim == 2 or repr(self._labels) == repr(other._labels))
            and self._attrs is other._attrs
            and all(
                map(_Column.same, self._blocks, other._blocks)
                if by_block
                else map(_Column.same, self._columns, other._columns)
            )
        )

    def restore(self) -> None:
        super().restore()
        if not self._shielded:
            for column in self._columns:
                for wrapper, data in column.arrow:
                    wrapper._pa_array = data
        # As `inplace=True` does it. pandas has no public way to replace an object's contents.
        object.__setattr__(self.value, "_mgr", self._shell.copy(deep=False)._mgr)
        object.__setattr__(self.value, "_attrs", self._attrs)
        if hasattr(type(self.value), "_clear_item_cache"):
            self.value._clear_item_cache()
        if self.value.ndim == 1:
            self.value.name = self._labels[0]

    def memory(self) -> dict[int, int]:
        held = super().memory()
        for buffer in (each for block in self._blocks for each in block.buffers):
            held |= buffer.memory()
        arrow = (data for column in self._blocks for _, data in column.arrow)
        return held | {id(data): data.get_total_buffer_size() for data in arrow}

    def difference(self, now: "Frame") -> str:
        """In words, such as "344 → 333 rows; 8 → 9 columns; added ratio"."""
        before, after = self._shell, now._shell
        facts = []
        if len(before) != len(after):
            facts.append(f"{len(before):,} → {len(after):,} rows")
        if len(self._labels) != len(now._labels):
            facts.append(f"{len(self._labels):,} → {len(now._labels):,} columns")
        same_rows = before.index.equals(after.index)
        if len(before) == len(after) and not _same_labels(before.index, after.index):
            facts.append("index renamed" if same_rows else "index or order of rows changed")
        if before.ndim == 2:
            facts += self._column_facts(now, same_rows)
        elif same_rows and not self._columns[0].same(now._columns[0]):
            facts.append("values edited")
        return "; ".join(facts)

    def _column_facts(self, now: "Frame", same_rows: bool) -> Iterator[str]:
        old = dict(zip(map(label, self._labels), self._columns, strict=True))
        new = dict(zip(map(label, now._labels), now._columns, strict=True))
        renamed = {
            was: name
            for was, name in zip(old, new, strict=False)
            if was not in new and name not in old and old[was].same(new[name])
        }
        taken = set(renamed.values())
        kept = [name for name in new if name in old]
        groups = {
            "added": [name for name in new if name not in old and name not in taken],
            "removed": [name for name in old if name not in new and name not in renamed],
            "renamed": [f"{was} to {name}" for was, name in renamed.items()],
            "edited": [name for name in kept if same_rows and not old[name].same(new[name])],
        }
        for verb, names in groups.items():
            if names:
                rest = len(names) - _NAMED_COLUMNS
                yield f"{verb} {', '.join(names[:_NAMED_COLUMNS])}" + f" and {rest:,} more" * (
                    rest > 0
                )
        if kept != [name for name in old if name in new]:
            yield "columns reordered"
