"""JSON Schemas and validation errors, in the form that models read best."""

import functools
import graphlib
import itertools
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .._core.text import one_line

if TYPE_CHECKING:
    import pydantic

DECIMAL = "x-decimal"
"""Marks the schema of a number that must not pass through a float."""

_PROBLEMS = 8
_BOUNDS = (
    *itertools.product(("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
)


@functools.lru_cache(256)
def adapter(kind: type) -> Any:
    import pydantic

    return pydantic.TypeAdapter(kind)


def tidy_schema(kind: Any, *, as_guide: bool = False) -> dict[str, Any]:
    """A type's schema, without the titles that only repeat its fields' names.

    A guide is for reading answers by, and not for a model. It marks decimals, and has its name.
    """
    import pydantic
    from pydantic.json_schema import GenerateJsonSchema, PydanticJsonSchemaWarning

    class Untitled(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

        def generate_inner(self, schema: Any) -> dict[str, Any]:
            if as_guide and (part := _unwritable(schema)):
                raise TypeError(f"JSON cannot hold {part}")
            return super().generate_inner(schema)

        def decimal_schema(self, schema: Any) -> dict[str, Any]:
            return {DECIMAL: True} if as_guide else super().decimal_schema(schema)

    with warnings.catch_warnings():
        # A default with no JSON form is simply left out.
        warnings.simplefilter("ignore", PydanticJsonSchemaWarning)
        schema = pydantic.TypeAdapter(kind).json_schema(schema_generator=Untitled)
    if not as_guide:
        schema.pop("title", None)
    return schema


def _unwritable(core: Mapping[str, Any]) -> str:
    """pydantic gives these a schema, and then validates no JSON to a lasting value."""
    import pydantic

    kind = core.get("type")
    if kind in ("set", "frozenset"):
        item = core.get("items_schema", {})
        is_unhashable = item.get("type") in ("list", "dict") or not item.get("cls", int).__hash__
        return "a set of values that have no hash" * is_unhashable
    if kind == "dict" and core.get("keys_schema", {}).get("type") in ("tuple", "model"):
        return "keys that are not text or numbers"
    if core.get("cls") is pydantic.BaseModel:
        return "a bare BaseModel"
    return {"is-subclass": "a class", "generator": "an iterator"}.get(str(kind), "")


def subschemas(schema: Any, name: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Itself and all within it, each with the name of its field or class."""
    if isinstance(schema, Mapping):
        yield name, schema
        for key in ("properties", "$defs"):
            for field, each in schema.get(key, {}).items():
                yield from subschemas(each, field)
        inner = [each for key in ("anyOf", "oneOf", "prefixItems") for each in schema.get(key, ())]
        for each in [*inner, schema.get("items"), schema.get("additionalProperties")]:
            yield from subschemas(each, name)


def impossibility(schema: Mapping[str, Any]) -> str:
    """Why no value can match some part of a schema that pydantic made, and the fix."""
    for name, part in subschemas(schema):
        what = f"`{name}`" if name else "it"
        if part.get("enum") == []:
            return f'{what} has no members. Write each with an equals sign, as in SMALL = "small"'
        for low, high in _BOUNDS:
            if low in part and high in part:
                is_open = "exclusive" in low + high
                if part[low] > part[high] or (is_open and part[low] == part[high]):
                    return f"{what} cannot be from {part[low]} up to {part[high]}. Fix its bounds"
    definitions = schema.get("$defs", {})
    needs = {
        name: [each["properties"][field].get("$ref", "") for field in each.get("required", ())]
        for name, each in definitions.items()
    }
    try:
        graph = {f"#/$defs/{name}": filter(None, each) for name, each in needs.items()}
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        name = cycle.args[1][0].rpartition("/")[2]
        return f"each `{name}` must hold another, without end. Make that field optional"
    return ""


def explain(error: "pydantic.ValidationError") -> str:
    problems = []
    for each in error.errors(include_url=False)[:_PROBLEMS]:
        place = ".".join(map(str, each["loc"]))
        problems.append(one_line(f"{place}: {each['msg']}" if place else each["msg"]))
    more = error.error_count() - len(problems)
    return "; ".join(problems) + (f"; and {more} more" if more else "")
