"""The tool that reads a schema when the model asks, which is why it needs no approval."""

import concurrent.futures
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..._core.text import listed, one_line
from ..._core.tool import RESULT_CHARACTERS, Tool, ToolError
from ..._runtime.calls.functions import make_tool
from ..._runtime.threads.futures import on_own_thread
from ..._values.credentials import without_secrets
from ..._values.databases import Catalog, Database, NotRead, as_database
from ..._values.secrets import scrub
from ..._values.tables import Table, as_table
from ..._values.tables.adapter import failures
from ..._values.tables.description import describe_table

TIMEOUT_SECONDS = 60

_ROOM = RESULT_CHARACTERS - 1000
_MOST_COLUMNS = 1000
_MOST_NAMES = 30
_TICK_SECONDS = 0.05


def has_schema(value: Any) -> bool:
    table = as_table(value)
    return table.lazy if table else as_database(value) is not None


def schema_tool(variables: Callable[[], dict[str, Any]]) -> Tool:
    def read_schema(variable: str, table: str = "") -> str:
        """Read the tables and columns of a database, or a lazy frame's columns. It reads no rows.

        Args:
            variable: The name of the connection, engine or lazy frame.
            table: A table to give all columns of, a schema to list, or part of a name to look for.
        """
        readable = {name: each for name, each in variables().items() if has_schema(each)}
        if variable not in readable:
            raise ToolError(
                f"There is no database or lazy frame named {one_line(variable, 80)!r}. "
                f"There are these: {listed(list(readable), _MOST_NAMES) or 'none'}."
            )
        if query := as_table(readable[variable]):
            return _read(variable, lambda: _apart(lambda: _of_query(variable, query)), str)
        database = as_database(readable[variable])
        assert database
        read = functools.partial(_of_database, variable, database, table)
        read = read if database.has_thread else functools.partial(_apart, read)
        return _read(variable, read, database.without_login)

    return make_tool(
        read_schema, timeout=TIMEOUT_SECONDS, idempotent=True, clarify=False, is_brought=True
    )


def _read(name: str, read: Callable[[], str], without_login: Callable[[str], str]) -> str:
    try:
        return read()
    except ToolError:
        raise
    except NotRead as why:
        raise ToolError(f"`{name}` cannot be read, since {why}.") from None
    except failures() as error:
        # Not its traceback, and no URL in it: either could hold a password.
        message = without_secrets(scrub(without_login(str(error)))[:2000]) or ""
        reason = one_line(f"{type(error).__name__}: {message}", 600)
        raise ToolError(f"`{name}` could not be read. {reason}") from None


def _apart(read: Callable[[], str]) -> str:
    """A driver that waits for a server cannot be stopped, so it is left to end by itself."""
    result = on_own_thread(read, "schema")
    while not concurrent.futures.wait([result], _TICK_SECONDS).done:  # so that a stop can land
        pass
    return result.result()


def _of_query(name: str, query: Table) -> str:
    return describe_table(name, query, values=False, most=_MOST_COLUMNS).text(_ROOM, _MOST_COLUMNS)


def _of_database(name: str, database: Database, wanted: str) -> str:
    with database.open(asked=True) as catalog:
        text = _look_up(f"{name}: {database.kind}", catalog, wanted.strip())
    others = catalog.other_schemas
    return (
        f"{text}\nOther schemas: {listed(others, _MOST_NAMES)}" if others and not wanted else text
    )


def _look_up(start: str, catalog: Catalog, wanted: str) -> str:
    """The model's words only choose among the names that the database gave, and reach no query."""
    words, entries = wanted.casefold(), catalog.entries
    for schema in catalog.other_schemas:
        if f"{words}.".startswith(f"{schema.casefold()}."):
            entries = [*entries, *catalog.of_schema(schema)]
    found = [(".".join(each.path), each) for each in entries]
    found = [(name, each) for name, each in found if words in name.casefold()]
    exact = [each for name, each in found if name == wanted]
    if exact := exact or [each for name, each in found if name.casefold() == words]:
        return exact[0].describe().text(_ROOM, _MOST_COLUMNS)
    if wanted and not found:
        raise ToolError(f"No table's name holds {one_line(wanted, 80)!r}. Leave it out to see all.")
    start += f", by the name {one_line(wanted, 80)!r}" * bool(wanted)
    return replace(catalog, entries=[each for _, each in found]).describe(start).text(_ROOM)
