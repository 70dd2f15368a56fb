"""Keeps a stored value's exact type where `_values.data` would not, and tells where nothing can."""

import contextlib
import datetime as dt
import sys
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any

from ..._values import data
from ..._values.literals import is_a

_FACTORIES = {each.__name__: each for each in (list, dict, set, int, float, str, Counter)}
_EXACT = {
    *(list, tuple, set, frozenset, dict, bytes, complex),
    *(dt.datetime, dt.date, dt.time, dt.timedelta, Decimal, uuid.UUID),
}
_BY_CLASS = ("model", "dataclass", "record", "enum")
_LIBRARIES = ("numpy", "pandas", "polars", "pyarrow")


def parts(value: Any) -> tuple[Any, ...] | None:
    kind = type(value)
    if kind in (OrderedDict, Counter):
        return kind.__name__, dict(value)
    if kind is defaultdict and value.default_factory in (None, *_FACTORIES.values()):
        return "defaultdict", getattr(value.default_factory, "__name__", ""), dict(value)
    if kind is deque:
        return "deque", list(value), value.maxlen
    if kind is bytearray:
        return "bytearray", bytes(value)
    if kind is range:
        return "range", value.start, value.stop, value.step
    if kind is Fraction:
        return "fraction", value.numerator, value.denominator
    if kind in (PurePosixPath, PureWindowsPath):
        return kind.__name__, str(value)
    if isinstance(value, PurePath):
        return "path", str(value)
    return _library_parts(value)


def _library_parts(value: Any) -> tuple[Any, ...] | None:
    if is_a(value, "numpy", "str_", "bytes_"):
        return "numpy_text", value.item()
    if is_a(value, "numpy.ma", "MaskedArray") and value.ndim:
        return "filled", value.data, value.mask, value.fill_value
    is_column = is_a(value, "pandas.api.extensions", "ExtensionArray")
    if is_column and is_a(value.dtype, "pandas", "ArrowDtype"):
        return "pandas_arrow", value.__arrow_array__()
    is_table = is_a(value, "pandas", "DataFrame", "Series")
    if is_table and value.attrs:
        return "attrs", _with_attrs(value.copy(deep=False), {}), value.attrs
    is_times = any(is_a(value, "pandas", f"{each}Index") for each in ("Datetime", "Timedelta"))
    if is_times and value.freq is not None:
        return "frequency", type(value)(value, freq=None), value.freqstr
    return None


def what_changes(value: Any, tag: str) -> str:
    """As in "a GeoDataFrame". Empty if the value itself comes back as it is, whatever its parts."""
    kind = type(value)
    if tag == "extension":
        is_same = str(data.BUILDERS[tag](str(value.dtype), []).dtype) == str(value.dtype)
        is_same = is_same or str(value.dtype).startswith("interval")
        return "" if is_same else f"a column of type {value.dtype}"
    if tag == "objects" and value.dtype.kind != "O":
        return f"an array of type {value.dtype}"
    if tag in ("array", "objects"):
        is_same = kind is sys.modules["numpy"].ndarray
    elif tag == "path":
        is_same = kind is type(Path())
    else:
        is_library = tag != "same" and kind.__module__.partition(".")[0] in _LIBRARIES
        is_same = is_library or kind in _EXACT or tag in BUILDERS or tag in _BY_CLASS
    return "" if is_same else f"a {kind.__name__}"


def _with_attrs(table: Any, attrs: dict[Any, Any]) -> Any:
    table.attrs = attrs
    return table


def _with_frequency(index: Any, name: str) -> Any:
    with contextlib.suppress(ValueError):  # one with holidays has more to it than its name
        index.freq = name
    return index


def _pandas_arrow(cells: Any) -> Any:
    import pandas as pd

    return pd.arrays.ArrowExtensionArray(cells)


def _filled(cells: Any, mask: Any, fill: Any) -> Any:
    import numpy as np

    return np.ma.MaskedArray(cells, mask, fill_value=fill)


def _numpy_text(text: str | bytes) -> Any:
    import numpy as np

    return np.str_(text) if isinstance(text, str) else np.bytes_(text)


BUILDERS: dict[str, Callable[..., Any]] = {
    "OrderedDict": OrderedDict,
    "Counter": Counter,
    "defaultdict": lambda factory, items: defaultdict(_FACTORIES.get(factory), items),
    "deque": deque,
    "bytearray": lambda content: bytearray(memoryview(content)),
    "range": range,
    "fraction": Fraction,
    "PurePosixPath": PurePosixPath,
    "PureWindowsPath": PureWindowsPath,
    "path": Path,
    "numpy_text": _numpy_text,
    "filled": _filled,
    "pandas_arrow": _pandas_arrow,
    "attrs": _with_attrs,
    "frequency": _with_frequency,
}
