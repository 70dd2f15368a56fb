"""Items as plain JSON, and back."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, get_args

from .._core.items import Item, ToolCallResult
from .._core.tool import RESULT_CHARACTERS
from .copies import scrub_data
from .schemas import adapter, explain
from .scrubbing import scrub_item

_KINDS = {kind.__dataclass_fields__["type"].default: kind for kind in get_args(Item)}


def item_to_json(item: Item) -> dict[str, Any]:
    item = scrub_item(item)  # it may come from `history=`, or from before a key was known
    fields = {name: getattr(item, name) for name in item.__dataclass_fields__}
    if "attachments" in fields:
        fields["attachments"] = [dataclasses.asdict(each) for each in fields["attachments"]]
    if isinstance(item, ToolCallResult):
        del fields["display"], fields["undo"]
        for name in ("changes", "effects"):
            fields[name] = [dataclasses.asdict(each) for each in fields[name]]
        fields["output"] = scrub_data(_small_json(item.output))
    return fields


def _small_json(value: Any) -> Any:
    """A live object stays in its kernel. The result's `text` is what lasts."""
    if value is None or type(value) is bool or (type(value) is int and abs(value) < 2**63):
        return value
    if type(value) is str and len(value) < RESULT_CHARACTERS // 4:
        return value
    size = 0
    parts = []
    try:
        for part in json.JSONEncoder(allow_nan=False).iterencode(value):
            parts.append(part)
            size += len(part)
            if size > 4 * RESULT_CHARACTERS:
                return None
    except (TypeError, ValueError, RuntimeError):  # the last: too deep, or changing under us
        return None
    return json.loads("".join(parts))


def item_from_json(fields: Any) -> Item:
    """Raises ValueError."""
    import pydantic

    kind = _KINDS.get(str(fields.get("type"))) if isinstance(fields, Mapping) else None
    if kind is None:
        raise ValueError(f"its type is not one of {', '.join(_KINDS)}")
    try:
        item: Item = adapter(kind).validate_python(fields)
    except pydantic.ValidationError as error:
        raise ValueError(explain(error)) from None
    return item
