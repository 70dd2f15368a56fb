"""A `sqlite3` connection, through a cursor of our own."""

import contextlib
import functools
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..small_files import sqlite_uri
from .database import Catalog, Columns, Database, Entry, NotRead

_WAIT_MS = 50
_HEADER_BYTES = 100
"""They count the commits, also those that left every row as it was."""


class SQLite(Database):
    has_thread = True

    def __init__(self, kind: str, connection: sqlite3.Connection | None = None) -> None:
        self.kind, self._given = kind, connection

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        assert self._given
        yield self._given

    @contextlib.contextmanager
    def open(self, *, asked: bool) -> Iterator[Catalog]:
        with self._connection() as connection, contextlib.ExitStack() as stack:
            own = stack.enter_context(contextlib.closing(_cursor(connection)))
            # Or another program's lock would hold up each run for the connection's own timeout.
            ((usual,),) = _rows(own, "PRAGMA busy_timeout")
            wait = usual if asked else _WAIT_MS
            stack.callback(_rows, own, f"PRAGMA busy_timeout = {usual}")
            _rows(own, f"PRAGMA busy_timeout = {wait}")
            entries, caveat = [], ""
            for _, name, file in _rows(own, "PRAGMA database_list"):
                prefix = () if name == "main" else (name,)
                if file and connection.in_transaction:  # which would keep the lock of our read
                    uri = f"{sqlite_uri(Path(file))}?mode=ro"
                    second = sqlite3.connect(uri, timeout=wait / 1000, uri=True)
                    stack.callback(second.close)
                    entries += _entries(second.cursor(), "main", prefix)
                    caveat = " (without uncommitted ones)"
                else:
                    entries += _entries(own, name, prefix)
            yield Catalog(entries, caveat)

    def contents(self) -> tuple[list[str], list[bytes]]:
        """Its files, and the pages of what it has in memory. Raises `NotRead`."""
        with self._connection() as connection, contextlib.closing(_cursor(connection)) as own:
            files = {name: file for _, name, file in _rows(own, "PRAGMA database_list")}
            in_memory = [
                pages(connection, name)
                for name, file in files.items()
                if not file and _rows(own, f"PRAGMA {quoted(name)}.page_count") != [[0]]
            ]
        return [file for file in files.values() if file], in_memory


def pages(connection: sqlite3.Connection, database: str) -> bytes:
    return connection.serialize(name=database)[_HEADER_BYTES:]


def _cursor(connection: sqlite3.Connection) -> sqlite3.Cursor:
    try:
        _ = connection.total_changes  # which any thread may read while it is open
    except sqlite3.ProgrammingError:
        raise NotRead("it is closed") from None
    try:
        cursor = sqlite3.Connection.cursor(connection)
    except sqlite3.ProgrammingError:
        raise NotRead("only the thread that made it can use it") from None
    cursor.row_factory = None
    return cursor


def _rows(cursor: sqlite3.Cursor, query: str) -> list[list[Any]]:
    rows = cursor.execute(query).fetchall()
    # As text, whatever the connection's `text_factory`.
    return [[x.decode(errors="replace") if type(x) is bytes else x for x in row] for row in rows]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _entries(cursor: sqlite3.Cursor, database: str, prefix: tuple[str, ...]) -> list[Entry]:
    query = (
        f"SELECT name, type FROM {quoted(database)}.sqlite_master "
        "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    )
    try:
        rows = _rows(cursor, query)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise NotRead("it is locked", can_ask=True) from None
        raise
    return [
        Entry((*prefix, name), kind == "view", functools.partial(_columns, cursor, database, name))
        for name, kind in rows
    ]


def _columns(cursor: sqlite3.Cursor, database: str, table: str) -> Columns:
    rows = _rows(cursor, f"PRAGMA {quoted(database)}.table_xinfo({quoted(table)})")
    return [(name, kind) for _, name, kind, *_, hidden in rows if hidden != 1]
