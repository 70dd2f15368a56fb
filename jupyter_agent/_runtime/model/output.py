"""Typed answers."""

import json
import re
from typing import Any

from ..._core.errors import ConfigError
from ..._values.schemas import explain, tidy_schema

REPAIRS = 2

_FENCED = re.compile(r"```(?:json)?\s*\n(.*?)```", re.DOTALL)


class InvalidAnswer(Exception):
    pass


class OutputType:
    def __init__(self, kind: Any) -> None:
        import pydantic

        try:
            self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(kind)
            schema = tidy_schema(kind)
        except (pydantic.PydanticUserError, TypeError, NameError) as error:
            raise ConfigError(
                f"output={kind!r} has no JSON form. Give a pydantic model, a dataclass, "
                "or a type such as int, list[str] or Literal['yes', 'no']."
            ) from error
        # Providers want an object with named fields at the root.
        self._wrapped = "properties" not in schema
        if self._wrapped:
            definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
            fields = {"properties": {"value": schema}, "required": ["value"]}
            schema = {"type": "object", **fields, **definitions}
        self.schema = schema
        self.instructions = (
            "Give your final answer as one JSON object, and nothing else, that matches this "
            f"schema:\n{json.dumps(schema, ensure_ascii=False)}"
        )

    def parse(self, text: str) -> Any:
        import pydantic

        text = _json_part(text)
        if self._wrapped:
            text = _unwrapped(text)
        try:
            return self._adapter.validate_json(text)
        except pydantic.ValidationError as error:
            raise InvalidAnswer(explain(error)) from None

    def to_json(self, value: Any) -> Any:
        return self._adapter.dump_python(value, mode="json", by_alias=True, warnings=False)

    @property
    def cells_schema(self) -> dict[str, Any]:
        """Of what `to_cells` gives."""
        from pydantic.json_schema import GenerateJsonSchema

        class NamingDecimals(GenerateJsonSchema):
            def decimal_schema(self, schema: Any) -> dict[str, Any]:
                return super().decimal_schema(schema) | {"format": "decimal"}

        return self._adapter.json_schema(
            by_alias=False, mode="serialization", schema_generator=NamingDecimals
        )

    @property
    def fields(self) -> list[str] | None:
        """The names in `to_cells`, or None if an answer is one value."""
        if self._wrapped:
            return None
        schema = self.cells_schema
        if "$ref" in schema:  # a type that holds itself
            schema = schema["$defs"][schema["$ref"].rpartition("/")[2]]
        return list(schema["properties"]) if "properties" in schema else None

    def to_cells(self, value: Any) -> Any:
        return self._adapter.dump_python(value, mode="json", by_alias=False, warnings=False)

    def from_json(self, stored: Any) -> Any:
        """A value that the type no longer accepts stays plain data, since it was paid for."""
        try:
            return self._adapter.validate_json(json.dumps(stored))
        except (ValueError, TypeError):
            return stored


def _json_part(text: str) -> str:
    """Models put a fence or a sentence around JSON, which is not worth a paid repair."""
    text = text.strip()
    if text.startswith(("{", "[", '"')):
        return text
    if fenced := _FENCED.search(text):
        return fenced[1]
    return text[text.index("{") : text.rindex("}") + 1] if "{" in text and "}" in text else text


def _unwrapped(text: str) -> str:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return (
        json.dumps(value["value"]) if isinstance(value, dict) and set(value) == {"value"} else text
    )
