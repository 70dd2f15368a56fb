"""A DuckDB connection, through a second one: any query on the user's would drop its result."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from .database import Catalog, Database, Entry, NotRead
from .sqlite import quoted

_ON_THIS_MACHINE = ("duckdb", "sqlite")
_CAVEAT = " (without temporary or uncommitted ones)"


class DuckDB(Database):
    kind = "duckdb DuckDBPyConnection"

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def _second(self) -> Any:
        try:
            return self._connection.cursor()
        except sys.modules["duckdb"].ConnectionException:
            raise NotRead("it is closed") from None

    def files(self) -> list[str]:
        with self._second() as second:
            return [each["path"] for each in _listed(second, "databases") if each["path"]]

    def in_memory(self) -> list[Any]:
        """The definition and a checksum of each table that no file holds."""
        with self._second() as second:
            tables = second.execute(
                "SELECT database_name, schema_name, table_name, sql FROM duckdb_tables() "
                "WHERE database_name IN (SELECT database_name FROM duckdb_databases() "
                "WHERE path IS NULL AND type = 'duckdb') ORDER BY ALL"
            ).fetchall()
            query = "SELECT sum(hash(_row)) FROM {} _row".format
            named = ((sql, ".".join(map(quoted, names))) for *names, sql in tables)
            return [[sql, second.execute(query(name)).fetchall()] for sql, name in named]

    @contextlib.contextmanager
    def open(self, *, asked: bool) -> Iterator[Catalog]:
        with self._second() as second:
            # Each of DuckDB's lists reads all that is attached, whatever the query leaves out.
            if not asked and any(map(_is_remote, _listed(second, "databases"))):
                raise NotRead("it has a remote database", can_ask=True)
            views = _listed(second, "views")
            if not asked and not all(each.get("is_bound", True) for each in views):
                raise NotRead("a view of it may read remote files", can_ask=True)
            (default,) = second.execute("SELECT current_database()").fetchone()
            rows = second.execute(
                "SELECT database_name, schema_name, table_name, "
                "list(column_name ORDER BY column_index), list(data_type ORDER BY column_index) "
                "FROM duckdb_columns() WHERE NOT internal GROUP BY ALL"
            ).fetchall()
        of_views = {(v["database_name"], v["schema_name"], v["view_name"]) for v in views}
        entries = []
        for database, schema, table, names, types in rows:
            prefix = (database, schema) if database != default else (schema,) * (schema != "main")
            columns = list(zip(names, types, strict=True))
            is_view = (database, schema, table) in of_views
            entries.append(Entry((*prefix, table), is_view, columns.copy))
        yield Catalog(entries, _CAVEAT)


def _listed(connection: Any, what: str) -> list[dict[str, Any]]:
    connection.execute(f"FROM duckdb_{what}() WHERE NOT internal")
    names = [each[0] for each in connection.description]
    return [dict(zip(names, row, strict=True)) for row in connection.fetchall()]


def _is_remote(database: dict[str, Any]) -> bool:
    return database["type"] not in _ON_THIS_MACHINE or "://" in (database["path"] or "")
