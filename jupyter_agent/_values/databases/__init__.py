"""The tables and columns of a database, read without a trace on the user's connection."""

from typing import Any

from ..literals import is_a
from .alchemy import from_sqlalchemy
from .database import Catalog, Database, Entry, NotRead
from .duck import DuckDB
from .sqlite import SQLite

__all__ = ["Catalog", "Database", "Entry", "NotRead", "as_database"]


def as_database(value: Any) -> Database | None:
    """None for what is no connection or engine. It reads nothing, and imports nothing."""
    if is_a(value, "sqlite3", "Connection"):
        return SQLite("sqlite3 Connection", value)
    if is_a(value, "duckdb", "DuckDBPyConnection"):
        return DuckDB(value)
    if is_a(value, "sqlalchemy.engine", "Engine", "Connection"):
        return from_sqlalchemy(value)
    return None
