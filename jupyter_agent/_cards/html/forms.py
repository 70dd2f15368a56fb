"""Input fields made from a JSON Schema. The browser checks them first, and the runtime again."""

import json
import math
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from ..._core.text import one_line
from .arguments import language_of
from .markup import tag

_INPUT_TYPES = {
    "date": "date",
    "date-time": "datetime-local",
    "time": "time",
    "email": "email",
    "uri": "url",
    "password": "password",
}
_RADIO_CHOICES = 5
_FORMATS = {
    "date": "a date",
    "date-time": "a date and time",
    "time": "a time of day",
    "duration": "a duration, as in PT1H30M",
    "email": "an email address",
    "uri": "an address, as in https://example.com",
    "uuid": "a UUID",
}
_RULES = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "pattern": "matching {}",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
}
_SHAPES = {"string": '"text"', "integer": "3", "number": "2.5", "boolean": "true", "null": "null"}


def form_fields(schema: Mapping[str, Any], values: Mapping[str, Any], group: str) -> Markup:
    """`group` is unique to the form. Values that the schema lacks get a field too."""
    properties = dict(schema.get("properties") or {})
    properties |= {
        name: _guessed(value) for name, value in values.items() if name not in properties
    }
    required = schema.get("required") or ()
    rows: list[Markup] = []
    for name, declared in properties.items():
        field = resolved(declared, schema)
        value = values.get(name, field.get("default"))
        rows.append(
            _row(
                name,
                field | {"description": explained(field, schema)},
                value,
                name in required,
                f"{group}-{len(rows)}",
            )
        )
    return tag("div", "form-fields", *rows)


def _guessed(value: object) -> dict[str, Any]:
    return {"type": "string"} if isinstance(value, str) else {}


def resolved(declared: object, root: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """Follow references, and take `X | None` as `X`."""
    if not isinstance(declared, Mapping) or depth > 8:
        return {}
    field: dict[str, Any] = dict(declared)
    if isinstance(field.get("type"), list):
        field["anyOf"] = [{"type": kind} for kind in field.pop("type")]
    if reference := field.pop("$ref", None):
        known = {**root.get("definitions", {}), **root.get("$defs", {})}
        target = resolved(known.get(str(reference).rpartition("/")[2]), root, depth + 1)
        return {key: value for key, value in target.items() if key != "title"} | field
    options = field.get("anyOf") or field.get("oneOf") or field.get("allOf") or ()
    others = [option for option in options if option != {"type": "null"}]
    if len(others) == 1:
        return resolved(others[0], root, depth + 1) | field | {"nullable": len(options) > 1}
    return field


def explained(field: Mapping[str, Any], root: Mapping[str, Any]) -> str:
    """The field's own description, and then what it takes."""
    takes = _takes(field, root)
    if examples := field.get("examples"):
        shown = examples[0] if field.get("type") == "string" else _json(examples[0])
        takes = f"{takes or 'text'}, such as {shown}"
    sentences = (one_line(str(field.get("description") or ""), 500), takes[:1].upper() + takes[1:])
    return " ".join(each if each[-1] in ".?!" else f"{each}." for each in sentences if each)


def _takes(field: Mapping[str, Any], root: Mapping[str, Any]) -> str:
    kind = field.get("type")
    if field.get("enum") or kind == "boolean":
        return ""
    rules = [words.format(field[key]) for key, words in _RULES.items() if key in field]
    if kind in ("integer", "number"):
        return ", ".join(["a whole number" if kind == "integer" else "a number", *rules])
    if kind == "string":
        form = _FORMATS.get(field.get("format", ""))
        return ", ".join([form or "text", *rules]) if form or rules else ""
    if not field.keys() & {"type", "anyOf", "oneOf", "properties"}:
        return ", ".join(rules)  # it takes anything
    return ", ".join([f"JSON in the form {one_line(_shape(field, root), 300)}", *rules])


def _shape(declared: object, root: Mapping[str, Any], depth: int = 0) -> str:
    field = resolved(declared, root)

    def inner(each: object) -> str:
        return "…" if depth > 2 else _shape(each, root, depth + 1)

    if choices := field.get("enum"):
        return " or ".join(map(_json, choices))
    if properties := field.get("properties"):
        return "{" + ", ".join(f"{_json(k)}: {inner(v)}" for k, v in properties.items()) + "}"
    if fixed := field.get("prefixItems"):
        return f"[{', '.join(map(inner, fixed))}]"
    if (kind := field.get("type")) == "array":
        return f"[{inner(field.get('items'))}, …]"
    if kind == "object":
        return f'{{"name": {inner(field.get("additionalProperties"))}, …}}'
    options = field.get("anyOf") or field.get("oneOf") or ()
    return _SHAPES.get(str(kind)) or " or ".join(map(inner, options)) or '"text" or 3'


def _row(name: str, field: Mapping[str, Any], value: Any, required: bool, group: str) -> Markup:
    title = str(field.get("title") or name.replace("_", " ").capitalize())
    kind = field.get("type")
    needs_value = required and not field.get("nullable")
    # A box is either ticked or not, so it would turn "no value" into "no".
    is_box = kind == "boolean" and (needs_value or isinstance(value, bool))
    optional = None if needs_value or is_box else tag("span", "optional", " (optional)")
    label = tag("span", "label", one_line(title), optional)
    described = field.get("description")
    help_text = tag("span", "help", one_line(described, 1000)) if described else None
    common = {
        "data_field": name,
        # Left empty, a field is left out, unless that would be refused or mean its default.
        "data_null": bool(field.get("nullable") and (required or field.get("default") is not None)),
        "required": needs_value,
    }
    if choices := field.get("enum"):
        if len(choices) > _RADIO_CHOICES or not needs_value:
            return tag("label", "field", label, _select(choices, value, common), help_text)
        radios = (_radio(choice, value, group, common) for choice in choices)
        options = tag("span", "choices", *radios)
        return tag("div", "field", label, options, help_text, role="radiogroup", aria_label=title)
    if kind == "boolean" and not is_box:
        return tag("label", "field", label, _select([True, False], value, common), help_text)
    if is_box:
        box = tag("input", "", type="checkbox", checked=value is True, data_field=name)
        return tag("label", "field", tag("span", "choice", box, label), help_text)
    return tag("label", "field", label, _input(name, field, value, common), help_text)


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def _select(choices: list[Any], value: object, common: Mapping[str, Any]) -> Markup:
    options = (
        tag("option", "", str(choice), value=_json(choice), selected=choice == value)
        for choice in choices
    )
    blank = tag("option", "", "Choose…", value="")
    return tag("select", "input", blank, *options, data_json=True, **common)


def _radio(choice: object, value: object, group: str, common: Mapping[str, Any]) -> Markup:
    state = {"name": group, "value": _json(choice), "checked": choice == value}
    radio = tag("input", "", type="radio", data_json=True, **state, **common)
    return tag("label", "choice", radio, str(choice))


def _input(name: str, field: Mapping[str, Any], value: Any, common: Mapping[str, Any]) -> Markup:
    kind = field.get("type")
    if kind in ("integer", "number"):
        least, most = field.get("minimum"), field.get("maximum")
        above, below = field.get("exclusiveMinimum"), field.get("exclusiveMaximum")
        if kind == "integer":
            least = math.floor(above) + 1 if above is not None else least and math.ceil(least)
            most = math.ceil(below) - 1 if below is not None else most
        bounds = {"min": above if least is None else least, "max": below if most is None else most}
        step = 1 if kind == "integer" else "any"
        return tag("input", "input", type="number", value=value, step=step, **bounds, **common)
    if kind != "string":
        return _text_area("" if value is None else _json(value, 2), data_json=True, **common)
    text = "" if value is None else str(value)
    lengths = {"minlength": field.get("minLength"), "maxlength": field.get("maxLength")}
    if value == "":  # an empty string that the model chose is a value
        common = {**common, "required": False, "data_keep": True}
    if language_of(name, text) is not None or len(text) > 100:
        return _text_area(text, **lengths, **common)
    input_type = _INPUT_TYPES.get(field.get("format", ""), "text")
    if text and input_type in ("datetime-local", "time"):
        input_type = "text"  # those pickers would drop seconds and the time zone
    # A schema's pattern may match anywhere, and an input's must match the whole.
    pattern = field.get("pattern") and f".*(?:{field['pattern']}).*"
    return tag("input", "input", type=input_type, value=text, pattern=pattern, **lengths, **common)


def _text_area(text: str, **attributes: object) -> Markup:
    rows = min(max(text.count("\n") + 2, 3), 20)
    # HTML drops one newline at the start.
    return tag("textarea", "input mono", "\n" + text, rows=rows, spellcheck="false", **attributes)
