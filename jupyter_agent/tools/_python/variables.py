"""Tells the model which variables exist. The same data always gives the same text."""

import types
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from ..._runtime.model.reproducible import without_temporary_names
from ..._runtime.shell import current_shell
from ..._values.credentials import HIDDEN, is_secret_name
from ..._values.literals import is_a, is_container, label, literal, scalar
from ..._values.tables.description import MAX_COLUMNS, describe_table, more

MAX_CHARACTERS = 6000
MAX_VARIABLES = 40
MAX_TABLES = 10
MAX_MODULES = 12
MAX_LINE = 240

HEADING = "These variables are already loaded. Use them, and do not create them again."

FRAME_WRITER: ContextVar[Callable[[str, Any, bool], str | None] | None] = ContextVar(
    "frame_writer", default=None
)
"""Words a DataFrame another way, given its name, itself and whether its values may be shown.

Where it returns None, the usual words stand.
"""

_NAMES_ROOM = 400  # kept for the names of the variables that are not described


def describe_variables(
    namespace: dict[str, Any], names: Sequence[str] | None, *, values: bool
) -> str:
    everything = _users_own(namespace)
    modules = {name: each for name, each in everything.items() if type(each) is types.ModuleType}
    chosen = data_variables(namespace, names)
    lines = _describe_all(chosen, values)
    if absent := [name for name in names or () if name not in chosen]:
        lines.append(f"Not defined: {', '.join(absent)}"[:MAX_LINE])
    if modules:
        imports = [_import(name, module) for name, module in list(modules.items())[:MAX_MODULES]]
        lines.append(f"Imported: {', '.join(imports)}"[:MAX_LINE])
    return without_temporary_names("\n".join([HEADING, *lines])) if lines else ""


def describe_variable(name: str, value: Any) -> str:
    """With the room that all of them usually share."""
    return without_temporary_names("\n".join(_describe_all({name: value}, True)))


def data_variables(namespace: dict[str, Any], names: Sequence[str] | None) -> dict[str, Any]:
    if names is not None:
        return {name: namespace[name] for name in names if name in namespace}
    # Newest first, as the later cells of a notebook are the likelier subject.
    newest_first = reversed(_users_own(namespace).items())
    return {name: each for name, each in newest_first if _is_data(each, namespace)}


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
    if issubclass(kind, type | types.ModuleType | types.BuiltinFunctionType):
        return False
    return str(kind.__module__).partition(".")[0] not in ("jupyter_agent", "typing", "__future__")


def _import(name: str, module: types.ModuleType) -> str:
    real = vars(module).get("__name__")
    return name if real == name else f"{real} as {name}"


def _describe_all(chosen: dict[str, Any], values: bool) -> list[str]:
    """Tables come first, and share the room that the one-line entries leave."""
    frames = [name for name, each in chosen.items() if is_a(each, "pandas", "DataFrame")]
    tables = frames[:MAX_TABLES]
    others = [name for name in chosen if name not in tables][: MAX_VARIABLES - len(tables)]
    room = MAX_CHARACTERS - len(HEADING) - _NAMES_ROOM - 2 * MAX_LINE
    lines_room = room // 3 if tables else room
    lines: dict[str, str] = {}
    for name in others:
        line = _describe(name, chosen[name], values, 0)
        if len(line) >= lines_room:
            break
        lines[name] = line
        lines_room -= len(line) + 1
        room -= len(line) + 1
    blocks: dict[str, str] = {}
    narrow_first = sorted(tables, key=lambda name: _width(chosen[name]))
    for position, name in enumerate(narrow_first):
        share = room // (len(tables) - position) - 2 * MAX_COLUMNS
        blocks[name] = _describe(name, chosen[name], values, share)
        room -= len(blocks[name]) + 1
    described = [*(blocks[name] for name in tables), *lines.values()]
    if rest := [name for name in chosen if name not in blocks and name not in lines]:
        described.append(more("", len(rest), "variables", rest, _NAMES_ROOM - 50))
    return described


def _width(frame: Any) -> int:
    import pandas as pd

    return pd.DataFrame(frame, copy=False).shape[1]


def _describe(name: str, value: Any, values: bool, room: int) -> str:
    shown = values and not is_secret_name(name)
    try:
        writer = FRAME_WRITER.get() if room and is_a(value, "pandas", "DataFrame") else None
        if writer and (text := writer(name, value, shown)):
            return text
        if is_a(value, "pandas", "DataFrame", "Series"):
            return describe_table(name, value, values=shown, room=room)
        line = f"{name}: {_summary(value, shown)}"
    except Exception:  # an exotic dtype, or a change on another thread, must not stop the run
        line = f"{name}: {type(value).__name__}"
    if values and not shown and (scalar(value) or is_container(value)):
        line += f" = {HIDDEN}"
    return line if len(line) <= MAX_LINE else f"{line[: MAX_LINE - 1]}…"


def _summary(value: Any, values: bool) -> str:
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    if kind is types.FunctionType:
        code = value.__code__
        arguments = ", ".join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        return f"function({arguments})"
    if package == "numpy" and is_a(value, "numpy", "ndarray"):
        return f"ndarray, shape {value.shape}, {value.dtype.name}"
    if package == "polars" and is_a(value, "polars", "DataFrame"):
        columns = (f"{label(n)}: {d.base_type()}" for n, d in list(value.schema.items())[:20])
        return f"polars DataFrame, {value.height:,} rows, {', '.join(columns)}"
    if is_container(value):
        size = f"{kind.__name__} of {len(value):,}"
        text = literal(value) if values and value else "<"
        return size if text.startswith("<") else f"{size} = {text}"
    if known := scalar(value):
        return f"{kind.__name__} = {known}" if values else kind.__name__
    return kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"
