"""The values that pass between nodes: stored, shown, checked and copied.

The stored form is that of `_values.data`, JSON that can only become data, with paths and with
instances of classes that this process has already defined. Nothing is unpickled or imported.
"""

import contextlib
import dataclasses
import datetime as dt
import enum
import functools
import itertools
import json
import math
import sys
import uuid
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from ..._core.text import clip, one_line
from ..._values import data
from ..._values.describing import as_json, to_plain
from ..._values.literals import is_a
from ..._values.secrets import needles
from ..._values.tables import as_table
from . import same_type

MOST_BYTES = 256 * 10**6
"""Of one stored value."""

_TIGHT = (",", ":")
_SCALARS = (type(None), bool, int, float, str)
_CONTAINERS = (list, tuple, set, frozenset, dict, bytes, bytearray)
_DATA = (
    *(*_CONTAINERS, complex, str, int, float),
    *(dt.date, dt.time, dt.timedelta, Decimal, uuid.UUID),
)


class NotStorable(Exception):
    """Says what the value is, as in "a Connection"."""


class TooLarge(NotStorable):
    pass


def store(value: Any, room: int = MOST_BYTES) -> tuple[str, str]:
    """The stored form, and what in the value would come back as another type, if anything."""
    changed = ""

    def encode(value: Any, is_array: bool = False) -> Any:
        nonlocal room, changed
        room -= len(value) + 3 if isinstance(value, str) else 8
        if room < 0 or (is_a(value, "numpy", "ndarray") and value.nbytes > room):
            raise TooLarge(f"over the limit of {MOST_BYTES // 10**6} MB")
        if type(value) in _SCALARS:
            return value
        tag, *parts = _parts(value, room)
        changed = changed or same_type.what_changes(value, tag)
        # In Base64 the search below would miss it. An array's bytes could match by chance.
        if tag == "bytes" and not is_array and needles().spans(value.decode("latin-1")):
            raise NotStorable("a secret")
        return [tag, *(encode(each, tag == "array") for each in parts)]

    try:
        text = json.dumps(encode(value), separators=_TIGHT)
    except (RuntimeError, ValueError, TypeError) as error:  # it holds itself, or is being changed
        raise NotStorable(f"not plain data ({one_line(str(error), 80)})") from None
    if needles().spans(text):  # hidden, it would reach the next node as the mark
        raise NotStorable("a secret")
    return text, changed


def restore(text: str) -> tuple[Any, str]:
    """The value, and what in it is plain data now because its class is missing, if anything."""
    missing: list[str] = []

    def instance(build: Callable[..., Any], module: str, name: str, plain: Any, *more: Any) -> Any:
        if (found := build(module, name, plain, *more)) is not None:
            return found
        missing.append(f"a {name.rpartition('.')[2]}, whose class is missing here or has changed")
        return plain

    of_classes = {tag: functools.partial(instance, build) for tag, build in _INSTANCES.items()}
    value = data.decode(json.loads(text), data.BUILDERS | same_type.BUILDERS | of_classes)
    return value, missing[0] if missing else ""


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """With each text and path inside it changed. If none changes, the very same value."""

    def visit(part: Any) -> Any:
        if isinstance(part, list):
            return [part[0], *map(visit, part[1:])]
        return change(part) if isinstance(part, str) else part

    with contextlib.suppress(NotStorable):
        text, is_inexact = store(value)
        if (
            not is_inexact
            and (new := json.dumps(visit(json.loads(text)), separators=_TIGHT)) != text
        ):
            return restore(new)[0]
    return value


def _parts(value: Any, room: int) -> tuple[Any, ...]:
    kind = type(value)
    if (table := as_table(value)) and table.lazy:  # its rows may be others by the time of a resume
        raise NotStorable(f"a {kind.__name__}")
    # Before its items are listed, which for a long column of text would hold up every run.
    is_column = is_a(value, "pandas.api.extensions", "ExtensionArray")
    if (table or is_column or isinstance(value, _CONTAINERS)) and len(value) > room:
        raise TooLarge(f"over the limit of {MOST_BYTES // 10**6} MB")
    if kind is list:
        return "list", *value
    if kind is dict:
        return "dict", list(value), list(value.values())
    if own := same_type.parts(value):
        return own
    named = (kind.__module__, kind.__qualname__)
    if isinstance(value, enum.Enum):
        return "enum", *named, value.value
    if is_a(value, "pydantic", "BaseModel"):
        return "model", *named, dict(value), value.model_fields_set, value.__pydantic_private__
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = to_plain(value)
        others = {k: v for k, v in getattr(value, "__dict__", {}).items() if k not in fields}
        return "dataclass", *named, fields, others
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return "record", *named, value._asdict()
    parts = data.library_parts(value)
    if parts is None and not isinstance(value, _DATA):
        raise NotStorable(f"a {kind.__name__}")
    return parts or data.plain_parts(value)


def _defined(module: str, name: str, base: type) -> Any:
    """The class of that name, if there is one. A cell that ran twice has made two: the later."""
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if isinstance(found, type) and issubclass(found, base):
        return found
    local = (each for each in _subclasses(base) if each.__qualname__ == name)
    return next((each for each in local if each.__module__ == module), None)


def _subclasses(base: type) -> Iterator[type]:
    direct: list[type] = type.__subclasses__(base)
    for each in reversed(direct):
        yield each
        yield from _subclasses(each)


def _model(
    module: str, name: str, fields: dict[str, Any], given: set[str], private: Any = None
) -> Any:
    import pydantic

    # Not validated again, since a validator may change a value each time that it sees it.
    kind = _defined(module, name, pydantic.BaseModel)
    if not kind or any(f.is_required() and n not in fields for n, f in kind.model_fields.items()):
        return None
    value = kind.model_construct(_fields_set=given, **fields)
    if private:
        value.__pydantic_private__ = private
    return value


def _dataclass(module: str, name: str, fields: dict[str, Any], others: Any = None) -> Any:
    kind = _defined(module, name, object)
    if not dataclasses.is_dataclass(kind) or fields.keys() != _field_names(kind):
        return None
    value = object.__new__(kind)  # type: ignore[arg-type]
    for field, each in (fields | (others or {})).items():
        object.__setattr__(value, field, each)
    return value


def _field_names(kind: Any) -> set[str]:
    return {field.name for field in dataclasses.fields(kind)}


def _record(module: str, name: str, fields: dict[str, Any]) -> Any:
    kind = _defined(module, name, tuple)
    return kind(**fields) if getattr(kind, "_fields", None) == tuple(fields) else None


def _enum(module: str, name: str, value: Any) -> Any:
    kind = _defined(module, name, enum.Enum)
    try:
        return kind(value) if kind else None
    except ValueError:
        return None


_INSTANCES: dict[str, Callable[..., Any]] = {
    "model": _model,
    "dataclass": _dataclass,
    "record": _record,
    "enum": _enum,
}


def own_copy(value: Any) -> Any:
    """So that a function which edits its input harms no other node, and no retry of its own."""
    if type(value) in (dict, OrderedDict, defaultdict, Counter):
        copied = value.copy()
        for key, each in value.items():
            copied[key] = own_copy(each)
        return copied
    if type(value) in (list, tuple):
        return type(value)(map(own_copy, value))
    table = as_table(value)
    if table and table.library == "pandas":
        # From pandas 3 on, the data is copied only when it is written to.
        return value.copy(deep=int(sys.modules["pandas"].__version__.split(".")[0]) < 3)
    if table and table.library == "polars":
        return value.clone()
    return value


def shown(value: Any, room: int) -> Any:
    """JSON data of about `room` characters at most, for a call's card and its record."""

    def show(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 8
        if isinstance(value, str):
            text = clip(str(value), max(room, 200))
            room -= len(text)
            return text
        if type(value) in _SCALARS:
            return str(value) if isinstance(value, float) and not math.isfinite(value) else value
        if isinstance(value, bytes | bytearray):
            return f"[{len(value):,} bytes]"
        if table := as_table(value):
            if table.lazy:
                return f"[{type(value).__name__}]"
            shape: Any = (table.length,) if table.is_series else table.plain.shape
        else:
            shape = getattr(value, "shape", None) if hasattr(value, "__getitem__") else None
        if isinstance(shape, tuple) and shape and all(isinstance(n, int) for n in shape):
            return f"[{type(value).__name__} of {' × '.join(f'{n:,}' for n in shape)}]"
        if depth > 20:
            return "[…]"
        if not isinstance(value, Mapping | list | tuple):
            return show(to_plain(value), depth + 1)
        kept: dict[str, Any] = {}
        for key, each in value.items() if isinstance(value, Mapping) else enumerate(value):
            if room < 0 and depth:
                kept["…"] = f"[{len(value) - len(kept):,} more]"
                break
            kept[str(key)] = show(each, depth + 1)
        return kept if isinstance(value, Mapping) else list(kept.values())

    return show(value, 0)


def mismatch(schema: Mapping[str, Any], value: Any) -> str:
    """How the value fails the schema. Empty if it does not."""
    import jsonschema
    import referencing

    if _holds_iterator(value):
        return "it holds a generator or an open file, which the check would use up. Give a list."
    kind = jsonschema.validators.validator_for(schema)
    validator = kind(schema, registry=referencing.Registry())  # which fetches no `$ref`
    errors = itertools.islice(validator.iter_errors(as_json(value, labels=False)), 5)
    return "; ".join(one_line(f"{error.json_path}: {error.message}", 200) for error in errors)


def _holds_iterator(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_iterator, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Iterator)
