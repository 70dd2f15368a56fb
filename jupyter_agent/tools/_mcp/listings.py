"""Mends a server's list of tools, since the SDK or a provider would refuse all for one's fault.

What is left out of a schema is still checked, by the server.
"""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import unquote

_MOST_LEVELS = 24
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_PYTHONS = ("str", "int", "float", "bool", "list", "dict", "none")
_TYPE_NAMED = dict(zip((*_TYPES, *_PYTHONS), _TYPES * 2, strict=True))
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_SEVERAL = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLE = (
    *("items", "contains", "not", "if", "then", "else", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "unevaluatedItems"),
)
_COUNTS = [end + of for end in ("min", "max") for of in ("Length", "Items", "Properties")]
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_KINDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("title", "description", "format", "pattern", "$id", "$comment"), (str,)),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), (bool,)),
    **dict.fromkeys(("enum", "examples", "required", *_SEVERAL), (list,)),
    **dict.fromkeys(_BY_NAME, (dict,)),
    **dict.fromkeys(_SINGLE, (dict, bool)),
    **dict.fromkeys(_COUNTS, (int,)),
    **dict.fromkeys(_BOUNDS, (int, float)),
    "$ref": (str,),
}


async def mend_listing(
    message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]
) -> dict[str, Any]:
    """Middleware for the SDK's client, which sees a result before that validates it."""
    result = await send(message)
    if message.method != "tools/list":
        return result
    tools, cursor = result.get("tools"), result.pop("nextCursor", None)
    if tools is None or isinstance(tools, list):
        named = (e for e in tools or () if isinstance(e, dict) and isinstance(e.get("name"), str))
        result["tools"] = [_tool(each) for each in named if each["name"]]
    return result | ({"nextCursor": str(cursor)} if cursor else {})


def _tool(declared: dict[str, Any]) -> dict[str, Any]:
    """Only the fields that are used."""
    schema, hints = declared.get("inputSchema"), declared.get("annotations")
    hints = hints if isinstance(hints, dict) else {}
    texts = ("name", "title", "description")
    return {
        **{key: declared[key] for key in texts if isinstance(declared.get(key), str)},
        "inputSchema": _mended(schema, schema, 0) | {"type": "object"},
        "annotations": {key: hints.get(key) is True for key in ("readOnlyHint", "idempotentHint")},
    }


def _mended(node: Any, root: object, level: int) -> dict[str, Any]:
    if not isinstance(node, dict) or level > _MOST_LEVELS:
        return {"not": {}} if node is False else {}

    def inner(each: object) -> dict[str, Any]:
        return _mended(each, root, level + 1)

    if isinstance(node.get("items"), list):  # a tuple, as drafts before 2020 write it
        return _mended(node | {"prefixItems": node["items"], "items": {}}, root, level)
    schema: dict[str, Any] = {}
    for key, value in node.items():
        if key in _KINDS and type(value) not in _KINDS[key]:
            continue
        if key in _BY_NAME:
            schema[key] = {name: inner(each) for name, each in value.items()}
        elif key in _SINGLE and isinstance(value, dict):
            schema[key] = inner(value)
        elif key == "required":
            schema[key] = list(dict.fromkeys(name for name in value if isinstance(name, str)))
        elif key in (*_SEVERAL, "enum", "type"):
            if kept := _types(value) if key == "type" else value:
                schema[key] = [inner(each) for each in kept] if key in _SEVERAL else kept
        elif key != "$ref" or _resolves(value, root):
            schema[key] = value
    if "array" in schema.get("type", ()):
        schema.setdefault("items", {})  # OpenAI insists
    return schema


def _types(declared: object) -> str | list[str] | None:
    """None if one of them is unknown, which could stand for anything."""
    names = declared if isinstance(declared, list) else [declared]
    known = list(dict.fromkeys(_TYPE_NAMED.get(str(name).lower(), "") for name in names))
    if declared is None or "" in known:
        return None
    return known if isinstance(declared, list) else known[0]


def _resolves(reference: str, root: Any) -> bool:
    start, *steps = unquote(reference).split("/")
    try:
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            root = root[int(key) if isinstance(root, list) else key]
    except (LookupError, TypeError, ValueError):
        return False
    return start == "#" and isinstance(root, dict)
