"""Takes a JSON value as its schema shows that it was meant. Validation comes afterwards."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ...._values.schemas import DECIMAL
from .json_text import UNREADABLE, decode

Schema = Mapping[str, Any]

_WRAPPER = re.compile(
    r"args|arguments|data|(?:final)?answer|input|items|json|kwargs|output|parameters|properties|"
    r"response|results?|values?"
)
"""Names that say nothing about what is under them."""

_TYPES: dict[type, tuple[str, ...]] = {
    dict: ("object",),
    list: ("array",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number", "integer"),
    Decimal: ("number", "integer"),
    str: ("string",),
    type(None): ("null",),
}
_MOST_LEVELS = 32
_NOT_FINITE = re.compile(r"\s*[+-]?(nan|inf|infinity)\s*", re.IGNORECASE)


def is_wrapper(name: str, *titles: str) -> bool:
    plain = name.lower().replace("_", "")
    return bool(_WRAPPER.fullmatch(plain)) or any(plain == each.lower() for each in titles)


class Fitter:
    def __init__(self, root: Schema, decoder: json.JSONDecoder) -> None:
        self._root, self._decoder = root, decoder
        self.losses: list[str] = []
        """What is wrong with each part that would validate, and end as a default or a null."""

    def forms(self, schema: Any, level: int = 0) -> list[Schema]:
        """The alternatives, with references followed. What cannot be read allows anything."""
        if not isinstance(schema, Mapping) or level > _MOST_LEVELS:
            return [{}]
        if isinstance(reference := schema.get("$ref"), str):
            section, _, name = reference.removeprefix("#/").partition("/")
            known = self._root.get(section)
            return self.forms(known.get(name) if isinstance(known, Mapping) else None, level + 8)
        members = schema.get("anyOf") or schema.get("oneOf")
        if isinstance(members, list) and "properties" not in schema:
            return [form for each in members for form in self.forms(each, level + 1)]
        return [schema]

    def fit(self, value: Any, schema: Any, level: int = 0) -> Any:
        if level > _MOST_LEVELS:
            return value
        forms = self.forms(schema)
        suitable = [form for form in forms if admits(form, value)]
        if not suitable:
            return self._converted(value, forms, schema, level)
        if isinstance(value, dict):
            return self._object(value, min(suitable, key=lambda f: distance(value, f)), level)
        if isinstance(value, list):
            return [
                self.fit(each, {"anyOf": [_item(form, place) for form in suitable]}, level + 1)
                for place, each in enumerate(value)
            ]
        if isinstance(value, Decimal):
            if suitable[0].get(DECIMAL) and all(form.get("type") != "string" for form in forms):
                return str(value)
            is_whole = value.adjusted() < 400 and value == value.to_integral_value()
            if is_whole and all(form.get("type") == "integer" for form in suitable):
                return int(value)
        return value

    def _converted(self, value: Any, forms: list[Schema], schema: Any, level: int) -> Any:
        """JSON text in place of a value, or a wrapper around one."""
        inner = value
        if isinstance(value, str):
            if _NOT_FINITE.fullmatch(value) and any(f.get("type") == "number" for f in forms):
                self.losses.append(f"{value!r} is not a number")
            try:
                inner = decode(value, self._decoder)
            except UNREADABLE:
                return value
        elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
            inner = value[0]
        elif isinstance(value, dict) and len(value) == 1 and is_wrapper(next(iter(value))):
            (inner,) = value.values()
        is_meant = any(admits(form, inner) for form in forms)
        return self.fit(inner, schema, level + 1) if is_meant else value

    def _object(self, value: dict[str, Any], form: Schema, level: int) -> Any:
        fields, others = fields_of(form), form.get("additionalProperties")
        unknown = [name for name in value if name not in fields]
        if fields and unknown and not others:
            inside = [name for name in unknown if is_wrapper(name, str(form.get("title")))]
            if len(unknown) == len(value) and len(inside) == 1:
                inner = self.fit(value[inside[0]], form, level + 1)
                if isinstance(inner, dict) and not inner.keys().isdisjoint(fields):
                    return inner
            if absent := [name for name in fields if name not in value]:
                self.losses.append(f"`{unknown[0]}` is not a field, and `{absent[0]}` is missing")
        return {
            name: self.fit(each, fields.get(name, others), level + 1)
            for name, each in value.items()
        }


def fields_of(form: Schema) -> Schema:
    fields = form.get("properties")
    return fields if isinstance(fields, Mapping) else {}


def distance(value: Mapping[str, Any], form: Schema) -> tuple[int, int, int]:
    """How many of an object's values contradict a constant, are no field, and are absent."""
    fields = fields_of(form)
    contradicting = sum(
        isinstance(field, Mapping) and value[name] != field.get("const", value[name])
        for name, field in fields.items()
        if name in value
    )
    unknown = 0 if form.get("additionalProperties") else len(value.keys() - fields.keys())
    return contradicting, unknown, len(fields.keys() - value.keys())


def admits(form: Schema, value: Any) -> bool:
    """By its JSON type alone."""
    kinds = form.get("type")
    kinds = [kinds] if isinstance(kinds, str) else kinds
    return not isinstance(kinds, list) or any(each in kinds for each in _TYPES.get(type(value), ()))


def _item(form: Schema, place: int) -> Any:
    first = form.get("prefixItems")
    return first[place] if isinstance(first, list) and place < len(first) else form.get("items")
