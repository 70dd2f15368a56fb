"""The arguments of a tool that takes one list, in the forms that models write them."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from ..._core.model import ToolSpec
from .._arguments import validated


def validate_list(spec: ToolSpec, given: Mapping[str, Any]) -> dict[str, Any]:
    """Small models give one item in place of the list, or the list as text."""
    from jsonschema import Draft202012Validator

    schema = spec.parameters
    (name,) = schema["required"]
    fields = schema["properties"][name]["items"].get("properties")
    items = given.get(name, dict(given) if fields else given.get("cell"))
    if isinstance(items, str) and items.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            items = json.loads(items)
    items = [*map(_as_meant, items if isinstance(items, list) else [items])]
    # A misspelt `replaces` must not turn an edit of a part into one of the whole.
    strict = {**schema["properties"][name]["items"], "additionalProperties": False}
    checker = Draft202012Validator({"properties": {name: {"items": strict}}})
    return validated(
        {name: items},
        (),
        lambda values: list(checker.iter_errors(values)),
        lambda error: ".".join(map(str, error.path)),
    )


def _as_meant(item: Any) -> Any:
    """An id of digits may come as a number, and a field that is not needed as null or empty."""
    if not isinstance(item, dict):
        return str(item) if type(item) is int else item
    return {
        key: str(value) if type(value) is int else value
        for key, value in item.items()
        if value is not None and (value != "" or key == "source")
    }
