"""A table of polars or Arrow at one moment.

A clone keeps its columns, since polars copies a shared column before it writes to it. But a column
of numbers may be a view of a numpy array, so those have a checksum as well.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import xxhash

from ...._values.literals import label
from ...._values.tables import Table
from ...._values.tables.stored import column_pages
from .buffers import Allowance, Room
from .differences import column_facts, size_facts
from .states import Fields, State, identical

_INNARDS = {"_df", "_s"}


class _Column:
    def __init__(self, table: Table, at: int, has_numbers: bool) -> None:
        self._table, self._at, self._has_numbers = table, at, has_numbers
        self.series = table.series(at)
        self.dtype = table.types[at]
        is_arrow = table.library == "pyarrow"
        self.size: int = self.series.nbytes if is_arrow else self.series.estimated_size()
        self.is_read = True
        """False if it is too large to compare."""

    @cached_property
    def checksum(self) -> int | None:
        if not (self._has_numbers and self.is_read):
            return None
        digest = xxhash.xxh3_64()
        for cells, nulls in column_pages(self._table, self._at):
            digest.update(repr(cells).encode() if type(cells) is list else cells.view("u1"))
            digest.update(b"" if nulls is None else nulls.view("u1"))
        return digest.intdigest()

    @cached_property
    def objects(self) -> list[Any]:
        return self.series.to_list() if self.dtype == "Object" else []

    def seal(self, checksums: Allowance | None) -> None:
        if "checksum" not in vars(self):
            self.is_read = checksums is None or checksums.take(self.size)
            self.checksum  # noqa: B018

    def same(self, other: "_Column") -> bool:
        if (self.dtype, len(self.series)) != (other.dtype, len(other.series)):
            return False
        if not (self.is_read and other.is_read):
            return True
        if self._has_numbers:
            return self.checksum == other.checksum
        if self.dtype == "Object":
            return identical(self.objects, other.objects)
        return bool(self.series.equals(other.series))


class Columnar(State):
    def __init__(self, table: Table) -> None:
        self.value, self._table = table.native, table
        self._fields = Fields(self.value, _INNARDS | getattr(self.value, "_accessors", set()))
        self._columns = [
            _Column(table, at, dtype.is_integer() or dtype.is_float() or dtype.is_temporal())
            for at, dtype in enumerate(table.frame.schema.dtypes())
        ]

    @cached_property
    def parts(self) -> Sequence[Any]:  # type: ignore[override]
        return [*self._fields.parts, *(cell for each in self._columns for cell in each.objects)]

    @property
    def complete(self) -> bool:
        return all(each.is_read for each in self._columns)

    def save(self, room: Room) -> None:
        self.seal(room.checksums)

    def seal(self, checksums: Allowance | None = None) -> None:
        for each in self._columns:
            each.seal(checksums)

    def same(self, other: "Columnar") -> bool:
        return (
            self._table.names == other._table.names
            and self._fields.same(other._fields)
            and all(map(_Column.same, self._columns, other._columns))
        )

    def restore(self) -> None:
        self._fields.restore()
        # As its own methods do it. polars has no public way to replace an object's contents.
        plain = self._table.plain.clone()
        if self._table.is_series:
            self.value._s = plain.to_series()._s
        else:
            self.value._df = plain._df

    def memory(self) -> dict[int, int]:
        """Versions of a table share the columns that are alike."""
        named = zip(self._table.names, self._columns, strict=True)
        return {hash((name, c.size, vars(c).get("checksum"))): c.size for name, c in named}

    def difference(self, now: "Columnar") -> str:
        before, after = self._table, now._table
        if (before.library, before.is_series) != (after.library, after.is_series):
            return ""
        rows = len(before.plain), len(after.plain)
        facts = size_facts(rows, (len(before.names), len(after.names)))
        if not before.is_series:
            facts += column_facts(self._by_label(), now._by_label(), rows[0] == rows[1])
        elif not (facts or self._columns[0].same(now._columns[0])):
            facts.append("values edited")
        return "; ".join(facts)

    def _by_label(self) -> dict[str, _Column]:
        return dict(zip(map(label, self._table.names), self._columns, strict=True))
