"""Any value as bounded text, or as plain data."""

import contextlib
import dataclasses
import datetime
import itertools
import json
import operator
from collections.abc import Callable, Mapping
from typing import Any, Literal

from .._core.text import clip, listed
from .._core.tool import RESULT_CHARACTERS
from .literals import is_a
from .secrets import scrub
from .tables import Table, as_table
from .tables.excerpts import excerpt
from .tables.text import array_text


def for_model(value: Any) -> str:
    """Bounded text of any value, with what was left out marked. It runs no query of polars'."""
    return describe(_unrun(value), lambda part: to_plain(_unrun(part)))[0]


def _unrun(value: Any) -> Any:
    if (table := as_table(value)) and table.lazy and table.library == "polars":
        columns = listed([f"{n} {t}" for n, t in zip(table.names, table.types, strict=True)], 200)
        return f"A LazyFrame, which collect() would run. Its columns: {columns}"
    return value


def describe(value: Any, step: Callable[[Any], Any] | None = None) -> tuple[str, bool]:
    """The text, and whether it tells all. `step` stands in for `to_plain`."""
    whole = True
    if isinstance(value, str):
        text = value
    elif table := as_table(value):
        text, whole = excerpt(table)
    elif is_a(value, "numpy", "ndarray") and value.size > 1000:
        text = f"array of shape {value.shape} and dtype {value.dtype}\n{array_text(value)}"
        whole = False
    else:
        text, whole = _json(value, step or to_plain)
    text = scrub(text)  # before the cut, which could split a key
    return clip(text, RESULT_CHARACTERS), whole and len(text) <= RESULT_CHARACTERS


def _json(value: Any, step: Callable[[Any], Any]) -> tuple[str, bool]:
    """JSON where the value has such a form. A huge one is encoded only as far as is shown."""
    parts: list[str] = []
    size = 0
    try:
        if value is None or type(value) in (bool, int, float):
            return json.dumps(value), True
        plain = value if isinstance(value, _JSON_TYPES) else step(value)
        if isinstance(plain, str):
            return plain, True
        for part in json.JSONEncoder(ensure_ascii=False, default=step).iterencode(plain):
            parts.append(part)
            size += len(part)
            if size > RESULT_CHARACTERS:
                start = scrub("".join(parts))[: RESULT_CHARACTERS - 100]
                count = f" of {len(plain):,} entries" if isinstance(plain, list | dict) else ""
                return f"{start}\n[… rest{count} cut …]", False
    except TypeError:  # keys that JSON lacks, as those of a groupby
        with contextlib.suppress(RecursionError):
            value = _with_all_digits(value, step)
        return repr(value), True
    except (ValueError, RecursionError):  # a cycle
        return repr(value), True
    return "".join(parts), True


def _with_all_digits(value: Any, step: Callable[[Any], Any]) -> Any:
    """The `repr` of a table or an array is rounded."""
    if isinstance(value, dict):
        parts = {key: _with_all_digits(each, step) for key, each in value.items()}
        return value if all(map(operator.is_, parts.values(), value.values())) else parts
    if type(value) in (list, tuple):
        return type(value)(_with_all_digits(each, step) for each in value)
    return step(value) if as_table(value) or is_a(value, "numpy", "ndarray") else value


_JSON_TYPES = (dict, list, tuple, str, int, float, type(None))


def to_plain(value: Any) -> Any:
    """One step toward JSON for an object that has no JSON form."""
    if is_a(value, "pydantic", "BaseModel"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if is_a(value, "numpy", "datetime64", "timedelta64"):
        return str(value)
    if is_a(value, "numpy", "generic", "ndarray"):
        return value.tolist() if value.size <= 1000 else array_text(value)
    if table := as_table(value):
        return excerpt(table)[0]
    return str(value)


def as_json(
    value: Any,
    other: Callable[[Any], Any] = str,
    *,
    binary: Literal["base64", "utf8"] = "base64",
    labels: bool = True,
) -> Any:
    """As a schema, a text or a program sees it. A table is a list of records.

    With `labels`, an index that is more than row numbers is kept, as the groups of a `groupby` are.

    `other` is given each value that has no JSON form.
    """
    import pydantic_core

    def plain(value: Any) -> Any:
        if table := as_table(value):
            return _table_as_json(table.whole(), labels)
        if not hasattr(value, "tolist"):
            return other(value)
        if getattr(getattr(value, "dtype", None), "str", "")[1:] in ("M8[ns]", "m8[ns]"):
            value = value.astype(value.dtype.str.replace("ns", "us"))  # or it lists as a number
        return _with_nulls(value.tolist())

    return pydantic_core.to_jsonable_python(
        _with_nulls(value), fallback=plain, inf_nan_mode="null", bytes_mode=binary
    )


def _table_as_json(table: Table, labels: bool) -> Any:
    index = table.index
    if labels and index is not None and (index.dtype.kind not in "iu" or index.name is not None):
        if table.is_series and index.nlevels == 1 and index.is_unique:
            return dict(zip(map(str, index), table.column(0), strict=True))
        frame = table.native.to_frame(table.names[0] or "value") if table.is_series else table.plain
        # A column keeps its name, also if the index was made of it.
        names = ["index" if name is None and index.nlevels == 1 else name for name in index.names]
        frame = frame.reset_index([at for at, name in enumerate(names) if name not in list(frame)])
        table = type(table)(frame)
    if table.is_series:
        return table.column(0)
    keys = _told_apart(table.names)
    return [dict(zip(keys, row, strict=True)) for row in table.rows()]


def _told_apart(names: list[Any]) -> list[Any]:
    """A join can repeat a name. As in `read_csv`, the second `id` is `id.1`."""
    keys: dict[Any, None] = {}
    for name in names:
        numbered = (f"{name}.{count}" for count in itertools.count(1))
        free = (each for each in numbered if each not in keys and each not in names)
        keys[next(free) if name in keys else name] = None
    return list(keys)


def _with_nulls(value: Any) -> Any:
    """pydantic fails on the NaT of a table's row, and would write its NA as text."""
    if isinstance(value, dict):
        return {key: _with_nulls(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_nulls(each) for each in value]
    return None if type(value).__name__ in ("NaTType", "NAType") else value
