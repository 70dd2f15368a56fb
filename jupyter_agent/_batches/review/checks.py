"""Whether a person's answer fits a job's output type."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._runtime.model.output import InvalidAnswer, OutputType
from ..._runtime.tracebacks import summary
from ..._values.copies import scrub_data


class Checks:
    def __init__(self, kind: OutputType | None) -> None:
        self._kind = kind
        self.fields = kind.fields if kind else None

    @functools.cached_property
    def schema(self) -> dict[str, Any]:
        """Of what a person gives."""
        return _at_top(self._kind.input_schema) if self._kind else {"type": "string"}

    def cells(self, value: Any, before: Any, row: str) -> Any:
        """A new correction as it is stored. The fields that it leaves out stay as `before`."""
        try:
            return scrub_data(self._cells(_as_json(value), before))
        except InvalidAnswer as error:
            problem = str(error)
        except Exception as error:  # in a validator or a serialiser of the user's
            problem = summary(error)
        raise ConfigError(
            f"The correction of row {row} does not fit the output type: {problem.rstrip('.')}.",
            fix="Nothing was changed.",
        )

    def _cells(self, value: Any, before: Any) -> Any:
        if self._kind is None:
            if not (isinstance(value, str) and value.strip()):
                raise InvalidAnswer(f"it must be some text, and is {one_line(repr(value), 60)}")
            return value
        if fields := self.fields:
            if not isinstance(value, dict):
                raise InvalidAnswer(f"give a dict with some of the fields {', '.join(fields)}")
            given = self.schema.get("properties", {})  # which has no computed field
            if stray := next((name for name in value if name not in (*fields, *given)), None):
                raise InvalidAnswer(f"it has no field {stray!r}, only {', '.join(fields)}")
            value = {k: each for k, each in ((before or {}) | value).items() if k in given}
        return self._kind.to_cells(self._kind.from_cells(value))

    def fitted(self, output: Any) -> tuple[Any, ...]:
        """A stored correction for today's type, or nothing. That may have more fields, or fewer."""
        if fields := self.fields:
            if not (isinstance(output, dict) and output):
                return ()
            if not (output.keys() <= {*fields} or output.keys() >= {*fields}):
                return ()
            output = {name: output[name] for name in fields if name in output}
        return (output,) if self._is_valid(json.dumps(output)) else ()

    @functools.cached_property
    def _is_valid(self) -> Any:
        def is_valid(text: str) -> bool:
            return self._is_as_made(text) or self._validator.is_valid(json.loads(text))

        return functools.lru_cache(10_000)(is_valid)

    def _is_as_made(self, text: str) -> bool:
        """Most are, which spares the seconds that importing jsonschema takes beside Jupyter."""
        try:
            return json.dumps(self._cells(json.loads(text), None)) == text
        except Exception:  # also in a validator of the user's
            return False

    @functools.cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator

        schema = _at_top(self._kind.cells_schema) if self._kind else {"type": "string"}
        return Draft202012Validator(schema | {"required": []})


def _at_top(schema: dict[str, Any]) -> dict[str, Any]:
    """A type that holds itself is only a reference there."""
    if reference := schema.pop("$ref", None):
        schema |= schema["$defs"][reference.rpartition("/")[2]]
    return schema


def _as_json(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    def plain(other: Any) -> Any:
        if hasattr(other, "to_dict"):  # a row of pandas
            return other.to_dict()
        if hasattr(other, "tolist"):
            return other.tolist()
        if isinstance(other, Mapping):
            return dict(other)
        raise TypeError

    try:
        data = to_jsonable_python(value, by_alias=False, fallback=plain)
        json.dumps(data, allow_nan=False)
    except (TypeError, ValueError):
        raise InvalidAnswer(f"{one_line(repr(value), 80)} has no JSON form") from None
    return data
