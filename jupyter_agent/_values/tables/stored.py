"""Tables of polars and Arrow as tags and parts for `data`, and back.

Their own binary formats will not do: a reader trusts the offsets in them, and a secret in one
could not be found. A column is its type and its cells, with a time as the number that it is
kept as, so that no nanosecond is lost.
"""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

from .adapter import Table, as_table

_PAGE = 2**18
_PADDING = 10**8
"""The most that nulls of a fixed width may take, or a few bytes could ask for any memory."""


def table_parts(value: Any) -> tuple[Any, ...] | None:
    table = as_table(value)
    if table is None or table.library == "pandas":
        return None
    if table.lazy:
        raise ValueError(f"a {type(value).__name__} is a query, and has no rows until it is run")
    if table.library == "polars":
        if table.is_series:
            series = table.plain.to_series()
            return "polars_series", series.name, _polars_spec(series.dtype), *_polars_cells(series)
        return "polars_frame", table.plain.get_columns()
    if table.is_series:
        return _arrow_array_parts(value)
    is_batch = isinstance(value, _pa().RecordBatch)
    return "arrow_table", table.names, _schema_bytes(value.schema), value.columns, is_batch


def column_pages(table: Table, at: int) -> Iterator[tuple[Any, Any]]:
    """Cells and nulls, the same whatever the chunks. Numbers and times come as a numpy array."""
    column = table.series(at)
    for start in range(0, len(column), _PAGE):
        page = column.slice(start, _PAGE)
        try:
            yield _polars_cells(page) if table.library == "polars" else _arrow_cells(page)
        except ValueError:  # a type that is not stored
            yield table.select([at]).page(start, start + _PAGE).column(0), None


def _pl() -> Any:
    return importlib.import_module("polars")


def _pa() -> Any:
    return importlib.import_module("pyarrow")


def _check_padding(cells: Any, width: int) -> None:
    def nulls(cell: Any) -> int:
        if isinstance(cell, dict | list | tuple):
            return sum(map(nulls, cell.values() if isinstance(cell, dict) else cell))
        return cell is None

    if width > 1 and nulls(cells) * width > _PADDING:
        raise ValueError("its nulls would take too much memory")


# polars

_POLARS_NUMBERS = {f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)}
_POLARS_NUMBERS |= {"Float32", "Float64", "Boolean"}
_POLARS_TYPES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([*_POLARS_NUMBERS, "Int128", "UInt128", "Float16", "Date", "Time"], ()),
    **dict.fromkeys(["String", "Binary", "Categorical", "Null", "Object"], ()),
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
    "Decimal": ("precision", "scale"),
}
"""With the attributes that make each."""
_POLARS_KEPT_AS = {
    **dict.fromkeys(["Datetime", "Duration", "Time"], "Int64"),
    **dict.fromkeys(["Categorical", "Enum"], "String"),
    "Date": "Int32",
}


def _polars_spec(dtype: Any) -> tuple[Any, ...]:
    match name := dtype.base_type().__name__:
        case "List":
            return name, _polars_spec(dtype.inner)
        case "Array":
            return name, _polars_spec(dtype.inner), dtype.size
        case "Map":
            return name, _polars_spec(dtype.key), _polars_spec(dtype.value)
        case "Struct":
            return name, {field.name: _polars_spec(field.dtype) for field in dtype.fields}
        case "Enum":
            return name, dtype.categories.to_list()
    if name not in _POLARS_TYPES:
        raise ValueError(f"a column of type {name} is not plain data")
    return name, *(getattr(dtype, each) for each in _POLARS_TYPES[name])


def _polars_type(spec: tuple[Any, ...], *, kept: bool) -> Any:
    pl, (name, *parts) = _pl(), spec
    if kept and name in _POLARS_KEPT_AS:
        return getattr(pl, _POLARS_KEPT_AS[name])()
    if name in ("List", "Array"):
        return getattr(pl, name)(_polars_type(parts[0], kept=kept), *parts[1:])
    if name == "Map":
        return pl.Map(*(_polars_type(each, kept=kept) for each in parts))
    if name == "Struct":
        return pl.Struct({key: _polars_type(each, kept=kept) for key, each in parts[0].items()})
    if name != "Enum" and name not in _POLARS_TYPES:
        raise ValueError("a column of that type is not data")
    return getattr(pl, name)(*parts)


def _polars_width(spec: tuple[Any, ...]) -> int:
    if spec[0] == "Struct":
        return max(map(_polars_width, spec[1].values()), default=1)
    if spec[0] == "Array":
        return _polars_width(spec[1]) * max(int(spec[2]), 1)
    return max(map(_polars_width, spec[1:])) if spec[0] in ("List", "Map") else 1


def _polars_cells(series: Any) -> tuple[Any, Any]:
    kept = _polars_type(_polars_spec(series.dtype), kept=True)
    cells = series if kept == series.dtype else series.cast(kept)
    if str(kept) not in _POLARS_NUMBERS:
        return cells.to_list(), None
    if not cells.has_nulls():
        return cells.to_numpy(), None
    return cells.fill_null(strategy="zero").to_numpy(), cells.is_null().to_numpy()


def _polars_series(name: str, spec: tuple[Any, ...], cells: Any, nulls: Any) -> Any:
    pl = _pl()
    _check_padding(cells, _polars_width(spec))
    series = pl.Series(name, cells, _polars_type(spec, kept=True))
    if nulls is not None:
        series = series.set(pl.Series(nulls), None)
    dtype = _polars_type(spec, kept=False)
    return series if series.dtype == dtype else series.cast(dtype)


# Arrow


def _schema_bytes(schema: Any) -> bytes:
    return bytes(schema.serialize())


def _schema(data: bytes) -> Any:
    if b"py_extension_type" in data:  # which pyarrow before 14.0.1 would unpickle
        raise ValueError("a column of that type is not data")
    return _pa().ipc.read_schema(_pa().py_buffer(data))


def _arrow_kept_as(kind: Any) -> Any:
    pa = _pa()

    def inner(field: Any) -> Any:
        return field.with_type(_arrow_kept_as(field.type))

    if isinstance(kind, pa.BaseExtensionType):
        return _arrow_kept_as(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _arrow_kept_as(kind.value_type)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    if pa.types.is_struct(kind):
        return pa.struct(list(map(inner, kind)))
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(inner(kind.value_field))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(inner(kind.value_field), getattr(kind, "list_size", -1))
    if kind.num_fields:  # a union, say
        raise ValueError(f"a column of type {kind} is not plain data")
    return kind


def _arrow_width(kind: Any) -> int:
    own = kind.byte_width if _pa().types.is_fixed_size_binary(kind) else 1
    inner = max((_arrow_width(kind.field(at).type) for at in range(kind.num_fields)), default=own)
    return inner * max(int(getattr(kind, "list_size", 1)), 1)


def _arrow_array_parts(array: Any) -> tuple[Any, ...]:
    pa, kind = _pa(), array.type
    if isinstance(array, pa.ChunkedArray):
        return "arrow_chunks", array.chunks or [array.combine_chunks()]
    if pa.types.is_dictionary(kind):
        return "arrow_dictionary", array.indices, array.dictionary, kind.ordered
    return "arrow_array", _schema_bytes(pa.schema([("", kind)])), *_arrow_cells(array)


def _arrow_cells(array: Any) -> tuple[Any, Any]:
    pa, kept = _pa(), _arrow_kept_as(array.type)
    cells = array if kept == array.type else array.cast(kept)
    if not (pa.types.is_integer(kept) or kept in (pa.float32(), pa.float64())):
        return cells.to_pylist(), None
    nulls = cells.is_null().to_numpy(zero_copy_only=False) if cells.null_count else None
    return cells.fill_null(0).to_numpy(), nulls


def _arrow_array(spec: bytes, cells: Any, nulls: Any) -> Any:
    kind = _schema(spec).field(0).type
    kept = _arrow_kept_as(kind)
    _check_padding(cells, _arrow_width(kept))
    array = _pa().array(cells, kept, mask=nulls)
    return array if kept == kind else array.cast(kind)


def _arrow_table(names: list[str], schema: bytes, columns: list[Any], is_batch: bool) -> Any:
    """The schema has the names too, but not as text that can be searched."""
    return (_pa().RecordBatch if is_batch else _pa().Table).from_arrays(
        columns, schema=_schema(schema)
    )


BUILDERS: dict[str, Callable[..., Any]] = {
    "polars_frame": lambda columns: _pl().DataFrame(columns),
    "polars_series": _polars_series,
    "arrow_table": _arrow_table,
    "arrow_chunks": lambda chunks: _pa().chunked_array(chunks),
    "arrow_array": _arrow_array,
    "arrow_dictionary": lambda indices, values, ordered: _pa().DictionaryArray.from_arrays(
        indices, values, ordered=ordered
    ),
}
