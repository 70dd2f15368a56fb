"""A SQLAlchemy engine or connection. The user's pool is left alone: it rolls back what it gets."""

import contextlib
import functools
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from ..credentials import HIDDEN, credentials_in
from ..literals import is_a
from .database import Catalog, Columns, Database, Entry, NotRead
from .sqlite import SQLite


def from_sqlalchemy(value: Any) -> Database:
    dialect = value.engine.dialect
    kind = f"sqlalchemy {type(value).__name__} for {dialect.name}"
    return (_OfSQLite if dialect.driver == "pysqlite" else _OfServer)(kind, value)


@contextlib.contextmanager
def _connected_apart(engine: Any) -> Iterator[Any]:
    pool = engine.pool.recreate()
    try:
        with contextlib.closing(pool.connect()) as connection:
            yield connection
    finally:
        pool.dispose()


class _OfSQLite(SQLite):
    def __init__(self, kind: str, value: Any) -> None:
        super().__init__(kind)
        self._value = value

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        value, engine = self._value, self._value.engine
        file = engine.url.database or ":memory:"
        if value is not engine:
            if value.closed or value.invalidated:
                raise NotRead("it is closed")
            yield value.connection.dbapi_connection
        elif not (file == ":memory:" or engine.url.query.get("uri") or Path(file).exists()):
            raise NotRead("its file was not found")  # to connect would make one
        elif is_a(engine.pool, "sqlalchemy.pool", "StaticPool"):
            yield engine.pool.connection.dbapi_connection
        elif is_a(engine.pool, "sqlalchemy.pool", "SingletonThreadPool") and file == ":memory:":
            # To connect would make an empty database, and could close that of another thread.
            if not (record := getattr(engine.pool._conn, "current", lambda: None)()):
                raise NotRead("it is in memory, and this thread has not used it")
            yield record.dbapi_connection
        else:
            with _connected_apart(engine) as connection:
                yield connection.dbapi_connection


class _OfServer(Database):
    def __init__(self, kind: str, value: Any) -> None:
        self.kind, self._engine = kind, value.engine

    @contextlib.contextmanager
    def open(self, *, asked: bool) -> Iterator[Catalog]:
        if not asked:
            raise NotRead("it may be remote", can_ask=True)
        sqlalchemy = sys.modules["sqlalchemy"]
        with (
            _connected_apart(self._engine) as apart,
            sqlalchemy.Connection(self._engine, apart) as connection,
        ):
            inspector = sqlalchemy.inspect(connection)
            own = (inspector.default_schema_name, "information_schema")
            others = sorted(each for each in inspector.get_schema_names() if each not in own)
            of_schema = functools.partial(_entries, inspector)
            yield Catalog(of_schema(None), other_schemas=others, of_schema=of_schema)

    def without_login(self, message: str) -> str:
        url = self._engine.url
        named = (found for key, each in url.query.items() for found in _secrets(key, each))
        for secret in filter(None, [url.password, *named]):
            for form in (str(secret), quote(str(secret), safe=""), quote_plus(str(secret))):
                message = message.replace(form, HIDDEN)
        return message


def _secrets(key: str, value: object) -> list[str]:
    return [secret for _, secret in credentials_in(key, str(value), by_form=True)]


def _entries(inspector: Any, schema: str | None) -> list[Entry]:
    names = dict.fromkeys(inspector.get_table_names(schema), False)
    for views in (inspector.get_view_names, inspector.get_materialized_view_names):
        with contextlib.suppress(NotImplementedError):  # not every dialect has them
            names |= dict.fromkeys(views(schema), True)
    prefix = (schema,) if schema else ()
    return [
        Entry((*prefix, name), is_view, functools.partial(_columns, inspector, schema, name))
        for name, is_view in names.items()
    ]


def _columns(inspector: Any, schema: str | None, table: str) -> Columns:
    untyped = sys.modules["sqlalchemy"].types.NullType
    return [
        (str(each["name"]), "" if type(kind) is untyped else kind.compile(inspector.dialect))
        for each in inspector.get_columns(table, schema)
        for kind in [each["type"]]
    ]
