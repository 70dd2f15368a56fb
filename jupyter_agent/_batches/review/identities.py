"""A row as a correction knows it: by its cells, whatever the prompt says and wherever it stands."""

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..._values.tables import Table
from ..._values.tables.text import exact_column


class Identities:
    def __init__(
        self, table: Table, used: Mapping[int, list[Any]], content: Callable[[Any], bytes]
    ) -> None:
        """`used` has the columns that the prompt names, by their places."""
        self._table: Table | None = table
        self._names, self._content = [str(name) for name in table.names], content
        self._index = range(table.length or 0) if table.index is None else table.index
        self.used = {self._names[at]: cells for at, cells in used.items()}
        self._places: dict[tuple[str, ...], dict[str, list[int]]] = {}

    def release_table(self) -> None:
        """From now on it may be edited, and a run must not keep it in memory."""
        self._table = None

    def key(self, place: int) -> str:
        return self._key([cells[place] for cells in self.used.values()])

    def places(self, columns: Sequence[str]) -> Mapping[str, Sequence[int]]:
        """By the key of their cells in these columns, which an earlier prompt may have named."""
        if (names := tuple(columns)) not in self._places:
            found: dict[str, list[int]] = {}
            for place, row in enumerate(zip(*self._columns(names), strict=True)):
                found.setdefault(self._key(row), []).append(place)
            self._places[names] = found
        return self._places[names]

    def _columns(self, names: Sequence[str]) -> list[list[Any]]:
        if not {*names} <= {*self._names}:  # they have been renamed
            return list(self.used.values()) if len(names) == len(self.used) else []
        table, others = self._table, {*names} - {*self.used}
        if others == {*names} or (others and table is None):
            return []
        more = {name: exact_column(table, self._names.index(name)) for name in others if table}
        return [(self.used | more)[name] for name in names]

    def _key(self, row: Sequence[Any]) -> str:
        return hashlib.blake2b(b"\0".join(map(self._content, row)), digest_size=16).hexdigest()

    def labelled(self, label: Any) -> Sequence[int]:
        """The places of the rows that have this label in the output."""
        try:
            return self._by_label.get(label, ())
        except TypeError:  # it cannot be a label
            return ()

    @functools.cached_property
    def _by_label(self) -> dict[Any, list[int]]:
        found: dict[Any, list[int]] = {}
        for place, label in enumerate(self._index):
            found.setdefault(label, []).append(place)
        return found
