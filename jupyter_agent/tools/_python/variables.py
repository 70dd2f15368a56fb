"""Which variables are the user's, and the words for each. The same data gives the same words."""

import types
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from ..._runtime.shell import current_shell
from ..._values.credentials import HIDDEN, is_secret_name
from ..._values.databases import NotRead, as_database
from ..._values.literals import is_a, is_container, is_lazy_import, literal, scalar
from ..._values.tables import as_table
from ..._values.tables.adapter import failures
from ..._values.tables.description import describe_table, kind_of
from ..._values.tables.listing import Listing
from ..._values.tables.query_plans import has_schema_at_hand

MAX_MODULES = 12
MAX_LINE = 240

FRAME_WRITER: ContextVar[Callable[[str, Any, bool], str | None] | None] = ContextVar(
    "frame_writer", default=None
)
"""Words a DataFrame another way, given its name, itself and whether its values may be shown.

Where it returns None, the usual words stand.
"""

_ASK = ". The `read_schema` tool reads it"


def data_variables(namespace: dict[str, Any], names: Sequence[str] | None) -> dict[str, Any]:
    if names is not None:
        return {name: namespace[name] for name in names if name in namespace}
    # Newest first, as the later cells of a notebook are the likelier subject.
    newest_first = reversed(_users_own(namespace).items())
    return {name: each for name, each in newest_first if _is_data(each, namespace)}


def imports(namespace: dict[str, Any]) -> list[str]:
    modules = (
        name if (real := vars(each).get("__name__")) == name else f"{real} as {name}"
        for name, each in _users_own(namespace).items()
        if type(each) is types.ModuleType
    )
    return list(modules)[:MAX_MODULES]


def _users_own(namespace: dict[str, Any]) -> dict[str, Any]:
    shell = current_shell()
    ipythons = {} if shell is None else shell.user_ns_hidden
    return {
        name: value
        for name, value in namespace.copy().items()  # another thread may be adding to it
        if type(name) is str
        and not name.startswith("_")
        and not (name in ipythons and ipythons[name] is value)
    }


def _is_data(value: Any, namespace: dict[str, Any]) -> bool:
    """False for what was only imported, and for our own agents, runs and tools."""
    kind = type(value)
    if kind is types.FunctionType:
        # What a script left after `%run` keeps that script's globals, which lose their name.
        is_scripts = value.__globals__.get("__name__", "__main__") == "__main__"
        return value.__globals__ is namespace or (is_scripts and value.__module__ == "__main__")
    is_code = issubclass(kind, type | types.ModuleType | types.BuiltinFunctionType)
    if is_code or is_lazy_import(value):
        return False
    return str(kind.__module__).partition(".")[0] not in ("jupyter_agent", "typing", "__future__")


def describe_value(name: str, value: Any, namespace: dict[str, Any], *, values: bool) -> Listing:
    shown = values and not is_secret_name(name)
    try:
        if listing := _of_table(name, value, namespace, shown) or _of_database(name, value):
            return listing
        line = f"{name}: {_summary(value, shown)}"
    except failures():  # a broken query or file must not stop the run
        line = f"{name}: {_type_name(value)}"
    if values and not shown and (scalar(value) or is_container(value)):
        line += f" = {HIDDEN}"
    return Listing(line if len(line) <= MAX_LINE else f"{line[: MAX_LINE - 1]}…")


def _of_table(name: str, value: Any, namespace: dict[str, Any], values: bool) -> Listing | None:
    if (table := as_table(value)) is None:
        return None
    is_query = table.lazy and table.library == "polars"
    if is_query and not has_schema_at_hand(value, namespace.copy().values()):
        return Listing(f"{name}: {kind_of(table)}, not read, since that may be slow{_ASK}")
    return describe_table(name, table, values=values)


def _of_database(name: str, value: Any) -> Listing | None:
    if (database := as_database(value)) is None:
        return None
    try:
        return database.describe(name)
    except NotRead as why:
        return Listing(f"{name}: {database.kind}, not read, since {why}{_ASK * why.can_ask}")


def _summary(value: Any, values: bool) -> str:
    kind = type(value)
    if kind is types.FunctionType:
        code = value.__code__
        arguments = ", ".join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        return f"function({arguments})"
    if str(kind.__module__).partition(".")[0] == "numpy" and is_a(value, "numpy", "ndarray"):
        return f"ndarray, shape {value.shape}, {value.dtype.name}"
    if is_container(value):
        size = f"{kind.__name__} of {len(value):,}"
        text = literal(value) if values and value else "<"
        return size if text.startswith("<") else f"{size} = {text}"
    if known := scalar(value):
        return f"{kind.__name__} = {known}" if values else kind.__name__
    return _type_name(value)


def _type_name(value: Any) -> str:
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    return kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"
