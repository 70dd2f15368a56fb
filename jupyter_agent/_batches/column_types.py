"""Answers are JSON values. A column of polars or Arrow has one type, which the schema gives."""

import contextlib
import datetime as dt
import itertools
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

_DIGITS = 38
"""Of the widest decimal that both libraries have."""

Schema = Mapping[str, Any]
Typed = tuple[Any, list[Any]]
"""A narwhals type, and the cells for it."""


def typed(schema: Schema, values: list[Any], definitions: Mapping[str, Schema]) -> Typed:
    """Values that no one type holds exactly become text, as JSON unless they all are text."""
    import narwhals as nw

    with contextlib.suppress(ValueError, ArithmeticError):
        if found := _exactly(schema, values, definitions):
            return found
    is_text = all(isinstance(each, str | None) for each in values)
    texts = values if is_text else _each(lambda v: json.dumps(v, ensure_ascii=False), values)
    return nw.String(), texts


def _exactly(schema: Schema, values: list[Any], definitions: Mapping[str, Schema]) -> Typed | None:
    import narwhals as nw

    if name := schema.get("$ref", "").rpartition("/")[2]:
        # Only once on the way down, since a type may hold itself.
        rest = {key: each for key, each in definitions.items() if key != name}
        return _exactly(definitions.get(name, {}), values, rest)
    options = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    if len(options) == 1:
        return _exactly(options[0], values, definitions)
    present = [each for each in values if each is not None]
    kinds = {each.get("type") for each in options or [schema]}
    if "enum" in schema or "const" in schema:
        names = {bool: "boolean", int: "integer", float: "number", type(None): "null"}
        kinds = {names.get(type(each)) for each in schema.get("enum", [schema.get("const")])}
        kinds -= {"null"}
    if kinds == {"boolean"}:
        return nw.Boolean(), values
    if kinds == {"integer"}:
        fits = all(-(2**63) <= each < 2**63 for each in present)
        return (nw.Int64(), values) if fits else _decimals(values)
    if kinds in ({"number"}, {"number", "integer"}):
        is_exact = all(type(each) is float or float(each) == each for each in present)
        return (nw.Float64(), _each(float, values)) if is_exact else None
    if kinds == {"array"} and "items" in schema and "prefixItems" not in schema:
        inner, flat = typed(schema["items"], list(itertools.chain(*present)), definitions)
        cells = iter(flat)
        return nw.List(inner), _each(lambda old: list(itertools.islice(cells, len(old))), values)
    if schema.get("properties") and not schema.get("additionalProperties"):
        fields = {
            key: typed(each, [record.get(key) for record in present], definitions)
            for key, each in schema["properties"].items()
        }
        records = zip(*(cells for _, cells in fields.values()), strict=True)
        dtype = nw.Struct({key: kind for key, (kind, _) in fields.items()})
        return dtype, _each(lambda _: dict(zip(fields, next(records), strict=True)), values)
    match schema.get("format"):
        case "decimal":
            return _decimals(values)
        case "date":
            return nw.Date(), _each(dt.date.fromisoformat, values)
        case "date-time":
            moments = _each(dt.datetime.fromisoformat, values)
            zones = {"UTC" if each.tzinfo else None for each in moments if each}
            if len(zones) < 2:
                in_utc = _each(lambda m: m.astimezone(dt.UTC) if m.tzinfo else m, moments)
                return nw.Datetime("us", next(iter(zones), None)), in_utc
    return None


def _decimals(values: list[Any]) -> Typed | None:
    import narwhals as nw

    numbers = _each(Decimal, values)
    present = [each for each in numbers if each is not None]
    if not all(each.is_finite() for each in present):
        return None
    scale = max([0, *(-each.as_tuple().exponent for each in present)])
    if max([0, *(each.adjusted() + 1 for each in present)]) + scale > _DIGITS:
        return None
    return nw.Decimal(_DIGITS, scale), _each(lambda each: Decimal(f"{each:.{scale}f}"), numbers)


def _each(convert: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    return [None if each is None else convert(each) for each in values]
