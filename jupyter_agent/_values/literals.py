"""Short text for a value, made without running any code of a type that we do not know."""

import builtins
import datetime
import decimal
import itertools
import pathlib
import sys
from typing import Any

from .credentials import HIDDEN, is_secret_name, without_secrets
from .secrets import scrub

MAX_STRING = 120
MAX_ITEMS = 8

FROZEN_DICTS = (builtins.frozendict,) if hasattr(builtins, "frozendict") else ()
"""Python 3.15's `frozendict` is no subclass of `dict`."""
DICTS = (dict, *FROZEN_DICTS)

_CONTAINERS = {list: "[]", tuple: "()"} | dict.fromkeys((set, frozenset, *DICTS), "{}")
_DATES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


def is_a(value: Any, module: str, *names: str) -> bool:
    """It imports nothing, since a library that is not loaded has made no objects.

    `isinstance` would read the value's `__class__`, which a proxy computes.
    """
    kinds = (getattr(sys.modules.get(module), name, None) for name in names)
    return any(kind is not None and issubclass(type(value), kind) for kind in kinds)


def is_lazy_import(value: Any) -> bool:
    """What `lazy import` binds a name to, until the name is first used."""
    return is_a(value, "types", "LazyImportType")


def is_container(value: Any) -> bool:
    return type(value) in _CONTAINERS


def scalar(value: Any) -> str | None:
    """None if the value is not a scalar of a known type."""
    kind = type(value)
    if kind.__module__ == "numpy" and is_a(value, "numpy", "number", "bool_", "str_"):
        return scalar(value.item()) if type(value.item()) is not kind else str(value)
    if kind in (str, pathlib.PosixPath, pathlib.WindowsPath):
        return _string(str(value))
    if kind is int and value.bit_length() > 256:
        return None
    if value is None or kind in (bool, int, float, complex, range):
        return repr(value)
    if kind in (*_DATES, decimal.Decimal) or (
        str(kind.__module__).partition(".")[0] == "pandas"
        and is_a(value, "pandas", "Timestamp", "Timedelta", "Period", "Interval")
    ):
        return str(value).removesuffix(" 00:00:00")[:MAX_STRING]
    return None


def _string(text: str) -> str:
    if len(text) > MAX_STRING:  # its start alone could hold half of a secret
        return f"<{len(text):,} characters>"
    safe = without_secrets(scrub(text))
    return HIDDEN if safe is None else repr(safe)


def label(value: Any) -> str:
    """A column's name, which the model must copy exactly: in quotes, unless it is one word."""
    if type(value) is str:
        if value.isidentifier() and len(value) <= MAX_STRING:
            return value
        return repr(value if len(value) <= MAX_STRING else f"{value[:MAX_STRING]}…")
    return literal(value)


def literal(value: Any, depth: int = 2) -> str:
    kind = type(value)
    if kind not in _CONTAINERS:
        return scalar(value) or f"<{kind.__name__}>"
    if not depth:
        return f"<{kind.__name__} of {len(value):,}>"
    if kind in DICTS:
        items = [
            f"{literal(key, 1)}: {HIDDEN if is_secret_name(key) else literal(item, depth - 1)}"
            for key, item in list(itertools.islice(value.items(), MAX_ITEMS))
        ]
    elif kind in (set, frozenset):
        # A set's order differs between processes, so only a whole one can be shown the same way.
        if not 0 < len(value) <= MAX_ITEMS:
            return literal(value, 0)
        items = sorted(literal(item, depth - 1) for item in list(value))
    elif kind is tuple and len(value) == 2 and is_secret_name(value[0]):
        items = [literal(value[0]), HIDDEN]
    else:
        items = [literal(item, depth - 1) for item in value[:MAX_ITEMS]]
    if len(value) > MAX_ITEMS:
        items.append("…")
    brackets = _CONTAINERS[kind]
    return brackets[0] + ", ".join(items) + brackets[1]
