"""JSON Schemas, rewritten into the subsets that providers accept."""

from collections.abc import Mapping
from typing import Any

from .encoding import Json, dumps

_SUBSCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_STRICT_KEYWORDS = ("type", "description", "enum", "const", "properties", "items", "anyOf")


def inline(schema: Mapping[str, Any]) -> Json:
    """Put each definition where it is used. One that contains itself ends as a plain object."""
    definitions = {
        f"#/{section}/{name}": definition
        for section in ("$defs", "definitions")
        for name, definition in schema.get(section, {}).items()
    }

    def visit(node: Any, inside: tuple[str, ...]) -> Any:
        if not isinstance(node, Mapping):
            return node
        result = {key: value for key, value in node.items() if key not in ("$defs", "definitions")}
        if ref := result.pop("$ref", None):
            if ref in inside or ref not in definitions:
                return {"type": "object"} | result
            return visit({**definitions[ref], **result}, (*inside, ref))
        for key, value in result.items():
            if key == "properties":
                result[key] = {name: visit(each, inside) for name, each in value.items()}
            elif key in _SUBSCHEMA_LISTS:
                result[key] = [visit(each, inside) for each in value]
            elif key in ("items", "additionalProperties"):
                result[key] = visit(value, inside)
        return result

    inlined: Json = visit(schema, ())
    return inlined


def plain_root(schema: Mapping[str, Any]) -> Json:
    """Merge the alternatives at a tool's root into one object. The tool still validates."""
    if not any(key in schema for key in ("anyOf", "oneOf", "allOf")):
        return {"type": "object", "properties": {}, **schema}
    root = inline(schema)
    parts = [root, *root.pop("allOf", ())]
    parts += [_any_of(branches) for key in ("anyOf", "oneOf") if (branches := root.pop(key, ()))]
    properties: Json = {}
    for part in parts:
        properties = part.get("properties", {}) | properties
    required = {name for part in parts for name in part.get("required", ())}
    return root | {"type": "object", "properties": properties, "required": sorted(required)}


def _any_of(branches: list[Json]) -> Json:
    """One object that admits every branch, also where they differ on a property."""
    forms: dict[str, list[Any]] = {}
    for branch in branches:
        for name, form in branch.get("properties", {}).items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    return {
        "properties": {k: v[0] if len(v) == 1 else {"anyOf": v} for k, v in forms.items()},
        "required": set.intersection(*(set(each.get("required", ())) for each in branches)),
    }


def without_implied_types(node: Any) -> Any:
    """A choice among texts needs no `"type": "string"`, which each request would pay for.

    OpenAI's strict mode and Gemini do require it.
    """
    if not isinstance(node, Mapping):
        return node
    result = dict(node)
    if node.get("type") == "string" and {type(each) for each in node.get("enum", ())} == {str}:
        del result["type"]
    for key, value in node.items():
        if key in ("properties", "$defs"):
            result[key] = {name: without_implied_types(each) for name, each in value.items()}
        elif key in _SUBSCHEMA_LISTS:
            result[key] = list(map(without_implied_types, value))
        elif key == "items":
            result[key] = without_implied_types(value)
    return result


class _Inexpressible(Exception):
    pass


def strict(schema: Mapping[str, Any]) -> Json | None:
    """The form that OpenAI and Anthropic can enforce, or None if it would lose valid answers.

    Objects are closed and require every property. Other constraints move into descriptions,
    and the runtime still checks them.
    """
    try:
        return _close(inline(schema))
    except _Inexpressible:
        return None


def _close(node: Any) -> Json:
    if not isinstance(node, Mapping) or "allOf" in node:
        raise _Inexpressible
    rest = {("anyOf" if key == "oneOf" else key): value for key, value in node.items()}
    result = {key: rest.pop(key) for key in _STRICT_KEYWORDS if key in rest}
    kinds = result.get("type", ())
    if "anyOf" in result:
        result["anyOf"] = [_close(each) for each in result["anyOf"]]
    elif not kinds:
        raise _Inexpressible
    if "object" in kinds:
        if "properties" not in result or rest.pop("additionalProperties", False):
            raise _Inexpressible
        properties = {name: _close(each) for name, each in result["properties"].items()}
        result |= {"properties": properties, "required": [*properties]}
        result["additionalProperties"] = False
    if "array" in kinds:
        result["items"] = _close(result.get("items"))
    hints = {k: v for k, v in rest.items() if k not in ("title", "required", "discriminator")}
    if hints:
        result["description"] = f"{result.get('description', '')} {dumps(hints)}".strip()
    return result
