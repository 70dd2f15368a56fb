"""A server's request for input, as one of our forms."""

import datetime
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from ..._core.tool import InvalidArguments
from .schemas import Schema

Ask = Callable[[Mapping[str, Any], Mapping[str, Any], str], Awaitable[Mapping[str, Any] | None]]
"""Takes a schema, its starting values and what was wrong with those."""


async def fill_in(ask: Ask, requested: Mapping[str, Any]) -> dict[str, Any] | None:
    """Ask until the answer fits the schema. None if the person declines."""
    schema = Schema(requested, formats=True)
    form = _Form(schema.json)
    values: Any = {}
    problem = ""
    while (values := await ask(form.schema, values, problem)) is not None:
        try:
            return schema.validate(form.answer(values))
        except InvalidArguments as error:
            problem = str(error)
    return None


class _Form:
    """Choices show their titles, and a choice of several becomes a box to tick for each."""

    def __init__(self, requested: Mapping[str, Any]) -> None:
        properties = requested["properties"].items()
        self._fields = {name: each if isinstance(each, dict) else {} for name, each in properties}
        self._required = requested.get("required", ())
        shown: dict[str, Any] = {}
        for name, field in self._fields.items():
            shown |= _shown(name, field)
        required = [name for name in self._required if name in shown]
        self.schema = {**requested, "properties": shown, "required": required}

    def answer(self, values: Mapping[str, Any]) -> dict[str, Any]:
        answer = {}
        for name, field in self._fields.items():
            value = values.get(name)
            if several := _choices(field.get("items")):
                ticked = [each for title, each in several.items() if values.get(_box(name, title))]
                value = ticked if ticked or name in self._required else None
            elif isinstance(value, str) and field.get("format") == "date-time":
                value = _with_zone(value)
            elif isinstance(value, str):
                value = _choices(field).get(value, value)
            if value is not None:
                answer[name] = value
        return answer


def _shown(name: str, field: Mapping[str, Any]) -> dict[str, Any]:
    default = field.get("default")
    if several := _choices(field.get("items")):
        label = field.get("title") or name
        boxes = {
            _box(name, title): {
                "type": "boolean",
                "title": f"{label}: {title}",
                "default": isinstance(default, list) and value in default,
            }
            for title, value in several.items()
        }
        next(iter(boxes.values()))["description"] = field.get("description", "")
        return boxes
    if choices := _choices(field):
        rest = {key: field[key] for key in ("title", "description") if key in field}
        chosen = next(({"default": t} for t, value in choices.items() if value == default), {})
        return {name: {"type": "string", "enum": list(choices), **rest, **chosen}}
    return {name: field}


def _box(name: str, title: str) -> str:
    return f"{name}: {title}"


def _choices(field: object) -> dict[str, Any]:
    """Values by title, from each of the ways that MCP has to write them."""
    if not isinstance(field, Mapping):
        return {}
    options = field.get("oneOf") or field.get("anyOf") or ()
    if options and all(isinstance(each, Mapping) and "const" in each for each in options):
        values = [each["const"] for each in options]
        titles = [each.get("title", each["const"]) for each in options]
    else:
        values = field.get("enum") or []
        titles = field.get("enumNames") or values
    usable = len(titles) == len(set(map(str, titles))) == len(values)
    return dict(zip(map(str, titles if usable else values), values, strict=True))


def _with_zone(moment: str) -> str:
    """A browser's picker gives no time zone, and the format needs one."""
    with suppress(ValueError, OverflowError, OSError):
        parsed = datetime.datetime.fromisoformat(moment)
        return (parsed if parsed.tzinfo else parsed.astimezone()).isoformat()
    return moment
