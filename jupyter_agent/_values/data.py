"""Results from a child that is not trusted: JSON that can only ever become data.

Every value but a JSON scalar is a list of a tag and its parts, and `BUILDERS` is all that a tag
can reach. A restricted unpickler would not do, since NumPy's own reducers can forge pointers.
A path comes back as text, since a `Path` asks some readers to open it with the kernel's rights.

Workflows store their values in this form too, so a tag must keep its meaning and its parts.
"""

import base64
import datetime as dt
import json
import math
import re
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from .._core.tool import ToolResult
from .attachments import image_attachment
from .describing import to_plain
from .literals import is_a
from .tables import stored

# No objects, and no records, which may hold objects.
_NUMPY_DTYPE = re.compile(r"[<>|][biufcmMSU]\d+(\[[a-zA-Z]{1,2}\])?")
_PANDAS_DTYPE = re.compile(r"(U?Int|Float)\d+|boolean|str|string|interval|period\[[\w-]+\]")
_EMPTY_ROWS = 10**6


def dumps(value: Any) -> bytes:
    return json.dumps(_encode(value), separators=(",", ":")).encode()


def loads(data: bytes) -> Any:
    return decode(json.loads(data), BUILDERS)


def _encode(value: Any) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    tag, *parts = library_parts(value) or plain_parts(value)
    return [tag, *map(_encode, parts)]


def decode(value: Any, builders: Mapping[str, Callable[..., Any]]) -> Any:
    if not isinstance(value, list):
        return value
    return builders[value[0]](*[decode(part, builders) for part in value[1:]])


def plain_parts(value: Any) -> tuple[Any, ...]:
    for kind in (list, tuple, set, frozenset):
        if isinstance(value, kind):
            return kind.__name__, *value
    match value:
        case dict():
            return "dict", list(value), list(value.values())
        case bytes() | bytearray():
            return "bytes", base64.b64encode(value).decode()
        case complex():
            return "complex", value.real, value.imag
        case dt.datetime():
            return "datetime", value.isoformat(), _zone_name(value.tzinfo)
        case dt.date():
            return "date", value.isoformat()
        case dt.time():
            return "time", value.isoformat()
        case dt.timedelta():
            return "timedelta", value.days, value.seconds, value.microseconds
        case Decimal():
            return "decimal", str(value)
        case uuid.UUID():
            return "uuid", str(value)
        case ToolResult():
            return "result", value.model, value.display
        case str() | int() | float():  # an enum, say
            return "same", json.loads(json.dumps(value))
    if image := image_attachment(value):
        return "image", image.data
    return "same", to_plain(value)


def library_parts(value: Any) -> tuple[Any, ...] | None:
    return _numpy_parts(value) or _pandas_parts(value) or stored.table_parts(value)


def _numpy_parts(value: Any) -> tuple[Any, ...] | None:
    if is_a(value, "numpy.ma", "MaskedArray"):
        return "masked", value.data, value.mask
    if is_a(value, "numpy", "ndarray"):
        if _NUMPY_DTYPE.fullmatch(value.dtype.str):
            return "array", value.dtype.str, value.shape, value.tobytes()
        return "objects", value.shape, value.ravel().tolist()
    if is_a(value, "numpy", "generic"):
        return ("same", value.item()) if value.dtype.kind in "SUV" else ("scalar", value.reshape(1))
    return None


def _pandas_parts(value: Any) -> tuple[Any, ...] | None:
    if not any(str(kind.__module__).startswith("pandas") for kind in type(value).__mro__):
        return None
    import pandas as pd

    if value is pd.NA or value is pd.NaT:
        return "missing", value is pd.NaT
    match value:
        case pd.DataFrame():
            columns = [_values(each) for _, each in value.items()]
            return "frame", _labels(value.index), _labels(value.columns), columns
        case pd.Series():
            return "series", _values(value), _labels(value.index), value.name
        case pd.MultiIndex():
            return "levels", [value.get_level_values(level) for level in range(value.nlevels)]
        case pd.Index():
            return "index", _values(value), value.name
        case pd.Categorical():
            return "categorical", value.codes, value.categories, value.ordered
        case pd.arrays.DatetimeArray() if value.tz:
            zone = _zone_name(value.tz) or value.tz.utcoffset(None)
            return "zoned", value.tz_convert(None).to_numpy(), zone
        case pd.api.extensions.ExtensionArray():
            return "extension", str(value.dtype).removesuffix("[pyarrow]"), list(value)
        case pd.Timestamp():
            return "timestamp", value.isoformat(), _zone_name(value.tzinfo)
        case pd.Timedelta():
            return "duration", value.to_timedelta64()
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
    return None


def _values(column: Any) -> Any:
    return column.to_numpy() if is_a(column.dtype, "numpy", "dtype") else column.array


def _labels(index: Any) -> Any:
    """A range has no tag: as a value of its own, a few bytes could ask for any memory."""
    is_range = is_a(index, "pandas", "RangeIndex")
    return (index.start, index.stop, index.step, index.name) if is_range else index


def _zone_name(zone: dt.tzinfo | None) -> str | None:
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


# Building. Any part may be any value that a builder can make.


def _np() -> Any:
    import numpy

    return numpy


def _pd() -> Any:
    import pandas

    return pandas


def _checked(shape: tuple[int, ...]) -> tuple[int, ...]:
    if min(shape, default=1) < 1 and abs(math.prod(filter(None, shape))) > _EMPTY_ROWS:
        raise ValueError("an empty array cannot be that long")
    return shape


def _array(dtype: str, shape: tuple[int, ...], data: bytes) -> Any:
    if not _NUMPY_DTYPE.fullmatch(dtype):
        raise ValueError("an array of that type is not data")
    return _np().frombuffer(data, dtype).reshape(_checked(shape)).copy()


def _objects(shape: tuple[int, ...], values: list[Any]) -> Any:
    return _np().fromiter(values, object, len(values)).reshape(_checked(shape))


def _extension(dtype: str, values: list[Any]) -> Any:
    dtype = "interval" if dtype.startswith("interval") else dtype
    if _PANDAS_DTYPE.fullmatch(dtype):
        return _pd().array(values, dtype=dtype)
    return _objects((len(values),), values)


def _axis(labels: Any) -> Any:
    return _pd().RangeIndex(*labels[:3], name=labels[3]) if isinstance(labels, tuple) else labels


def _series(values: Any, index: Any = None, name: Any = None) -> Any:
    # With its type named, or pandas would infer another for objects.
    return _pd().Series(values, index, values.dtype, name)


def _frame(index: Any, names: Any, columns: list[Any]) -> Any:
    index, names = _axis(index), _axis(names)
    if not columns:
        return _pd().DataFrame(index=index).set_axis(names, axis=1)
    frame = _pd().DataFrame(dict(enumerate(map(_series, columns))))
    frame.index, frame.columns = index, names
    return frame


def _zoned(times: Any, zone: str | dt.timedelta | None) -> Any:
    # By name, for the kind of zone that this pandas prefers, once `ZoneInfo` has vouched for it.
    tz = ZoneInfo(zone).key if isinstance(zone, str) else dt.timezone(zone or dt.timedelta())
    return _pd().DatetimeIndex(times, tz=dt.UTC).tz_convert(tz).array


def _in_zone(moment: dt.datetime, zone: str | None) -> dt.datetime:
    return moment.astimezone(ZoneInfo(zone)) if zone else moment


def _image(encoded: str) -> Any:
    from IPython.display import Image

    # Bytes: it would take text for the name of a file to read.
    return Image(data=base64.b64decode(encoded))


BUILDERS: dict[str, Callable[..., Any]] = {
    "same": lambda value: value,
    "list": lambda *values: list(values),
    "tuple": lambda *values: values,
    "set": lambda *values: set(values),
    "frozenset": lambda *values: frozenset(values),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "bytes": base64.b64decode,
    "complex": complex,
    "datetime": lambda text, zone: _in_zone(dt.datetime.fromisoformat(text), zone),
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "timedelta": dt.timedelta,
    "decimal": Decimal,
    "uuid": uuid.UUID,
    "result": lambda model, display: ToolResult(model=model, display=display),
    "image": _image,
    "array": _array,
    "objects": _objects,
    "masked": lambda values, mask: _np().ma.MaskedArray(values, mask),
    "scalar": lambda array: array[0],
    "missing": lambda is_time: _pd().NaT if is_time else _pd().NA,
    "frame": _frame,
    "series": lambda values, index, name: _series(values, _axis(index), name),
    "levels": lambda levels: _pd().MultiIndex.from_arrays(levels),
    "index": lambda values, name: _pd().Index(values, values.dtype, name=name, tupleize_cols=False),
    "categorical": lambda codes, names, order: _pd().Categorical.from_codes(codes, names, order),
    "zoned": _zoned,
    "extension": _extension,
    "timestamp": lambda text, zone: _in_zone(_pd().Timestamp(text), zone),
    "duration": lambda value: _pd().Timedelta(value),
    "period": lambda ordinal, freq: _pd().Period(ordinal=ordinal, freq=freq),
    "interval": lambda left, right, closed: _pd().Interval(left, right, closed),
    **stored.BUILDERS,
}
