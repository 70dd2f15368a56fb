"""Whether code writes to a database. Most drivers cannot say so, and asking may go to a server."""

import re
from typing import Any

from ...._values.databases import as_database
from ...._values.literals import is_a
from .reach import Reach

_WRITING_SQL = re.compile(
    r"(?is)(^|[;)])\s*(--[^\n]*\n\s*)*"
    r"((INSERT|REPLACE|MERGE)\s+(OR\s+\w+\s+)?INTO|DELETE\s+FROM|TRUNCATE\s|UPDATE\s+(\S+\s+SET|$)"
    r"|(CREATE|DROP|ALTER)\s+(\w+\s+){0,3}(TABLE|VIEW|INDEX|SCHEMA|SEQUENCE|MACRO|TRIGGER|TYPE))"
)
_WRITING_METHODS = {
    *("to_sql", "write_database", "insert_into", "to_table", "to_view", "create_view"),
    *("create_all", "drop_all", "commit", "executemany"),
}


def is_database(value: Any) -> bool:
    """A connection, or what is made from one and can read and write through it."""
    made = {"sqlite3": "Cursor", "duckdb": "DuckDBPyRelation", "sqlalchemy.orm": "Session"}
    return as_database(value) is not None or any(is_a(value, *each) for each in made.items())


def writes_sql(reach: Reach) -> bool:
    """A guess. A connection that the code used is named in any case, as unchecked."""
    by_method = not _WRITING_METHODS.isdisjoint(reach.attributes)
    return by_method or any(map(_WRITING_SQL.search, reach.strings))
