"""What the store remembers of each notebook, by which it knows one again."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._core.text import storable

ID_LENGTH = 16
"""A scope that is a branch of a notebook's begins with that notebook's id."""


class KnownCell(NamedTuple):
    id: str
    text: str
    """Its fingerprint."""
    since: float
    until: float | None = None
    worked: float | None = None
    """When it first opened a chat or started a run."""


@dataclass(frozen=True, slots=True)
class Known:
    id: str
    path: str
    made: float
    file: str | None = None
    """What its file is on the disk, whatever its name. None until that has been found."""
    earlier_files: Mapping[str, float] = field(default_factory=dict)
    """Each with the time at which another took its place."""
    cells: Sequence[KnownCell] = ()


def read_all(db: sqlite3.Connection) -> list[Known]:
    """Oldest first."""
    rows = db.execute("SELECT id, path, made, file, earlier_files, cells FROM notebooks ORDER BY 3")
    return [
        Known(id, path, made, file, json.loads(earlier), [KnownCell(*c) for c in json.loads(cells)])
        for id, path, made, file, earlier, cells in rows
    ]


def keep(db: sqlite3.Connection, known: Known) -> None:
    row = (known.id, storable(known.path), known.made, known.file)
    row_json = (json.dumps(known.earlier_files), json.dumps(known.cells, separators=(",", ":")))
    db.execute("INSERT OR REPLACE INTO notebooks VALUES (?, ?, ?, ?, ?, ?)", (*row, *row_json))


def forget_if_unused(db: sqlite3.Connection, notebook: str) -> bool:
    query = "DELETE FROM notebooks WHERE id = ?1 AND ?1 NOT IN (SELECT scope FROM runs)"
    return bool(db.execute(query, (notebook,)).rowcount)
