"""Source code that makes a value again, for the values that have an exact one."""

import math
from typing import Any

from .literals import is_a
from .tables import Table, as_table

MAX_CHARACTERS = 100_000


class _NoSource(Exception):
    """The value is too large, or holds something that a literal would change."""


def as_source(name: str, value: Any) -> str | None:
    """Statements that assign an equal value to `name`."""
    room = [MAX_CHARACTERS]
    try:
        if is_a(value, "pandas", "DataFrame", "Series"):
            return f"import pandas as pd\n\n{name} = {_table(value, room)}"
        if (table := as_table(value)) and table.library == "polars" and not table.lazy:
            return f"import polars as pl\n\n{name} = {_polars(table, room)}"
        if is_a(value, "numpy", "ndarray"):
            return f"import numpy as np\n\n{name} = {_array(value, room)}"
        return f"{name} = {_literal(value, room)}"
    except (_NoSource, RecursionError):
        return None


def _array(array: Any, room: list[int]) -> str:
    import numpy as np

    # A list of the cells would lose a mask, the fields of records, or an empty array's shape.
    plain = type(array) is np.ndarray and not array.dtype.names and (array.size or array.ndim == 1)
    if array.size > MAX_CHARACTERS or not plain:
        raise _NoSource
    return f"np.array({_literal(array.tolist(), room)}, dtype={str(array.dtype)!r})"


def _table(table: Any, room: list[int]) -> str:
    import pandas as pd

    plain_index = table.index.equals(pd.RangeIndex(len(table))) and table.index.name is None
    if table.size > MAX_CHARACTERS or not plain_index:
        raise _NoSource
    if table.ndim == 1:
        return f"{_column(table, room)[:-1]}, name={_literal(table.name, room)})"
    labels = table.columns
    if not labels.is_unique or any(labels.names) or (labels.empty and len(table)):
        raise _NoSource
    lines = (f"    {_literal(key, room)}: {_column(each, room)},\n" for key, each in table.items())
    return f"pd.DataFrame({{\n{''.join(lines)}}})"


def _column(column: Any, room: list[int]) -> str:
    dtype = column.dtype
    if dtype.name == "category":
        raise _NoSource
    cells = column.tolist()
    if dtype.name != "object":
        dates = dtype.kind == "M"
        missing = column.isna().tolist()
        cells = [None if n else str(c) if dates else c for c, n in zip(cells, missing, strict=True)]
    return f"pd.Series({_literal(cells, room)}, dtype={str(dtype)!r})"


def _polars(table: Table, room: list[int]) -> str:
    columns = []
    for column in table.plain.get_columns():
        dtype = column.dtype
        as_text = str(dtype) == "Date" or dtype.is_decimal()
        is_exact = as_text or dtype.is_numeric() or str(dtype) in ("String", "Boolean")
        if len(column) > room[0] or not is_exact:
            raise _NoSource
        cells = _literal((column.cast(str) if as_text else column).to_list(), room)
        parse = ".str.to_date()" if str(dtype) == "Date" else f".cast(pl.{dtype})"
        typed = f", pl.String){parse}" if as_text else f", pl.{dtype})"
        columns.append(f"pl.Series({column.name!r}, {cells}{typed}")
    lines = "".join(f"    {each},\n" for each in columns)
    return columns[0] if table.is_series else f"pl.DataFrame([\n{lines}])"


def _literal(value: Any, room: list[int]) -> str:
    kind = type(value)
    if kind in (str, bytes, list, tuple, dict) and len(value) > room[0]:
        raise _NoSource
    if kind is dict:
        pairs = (f"{_literal(key, room)}: {_literal(each, room)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if kind in (list, tuple):
        items = ", ".join(_literal(each, room) for each in value)
        return f"[{items}]" if kind is list else f"({items}{',' * (len(value) == 1)})"
    if not (value is None or kind in (bool, int, float, str, bytes)):
        raise _NoSource
    text = f"float('{value}')" if kind is float and not math.isfinite(value) else repr(value)
    room[0] -= len(text) + 2
    if room[0] < 0:
        raise _NoSource
    return text
