"""From the ways in which arguments fail a JSON Schema to what the model is told."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._core.text import one_line
from .._core.tool import InvalidArguments

if TYPE_CHECKING:
    from jsonschema import ValidationError

_PROBLEMS = 8


def validated(
    given: Mapping[str, Any],
    required: Iterable[str],
    errors_in: Callable[[dict[str, Any]], list["ValidationError"]],
    place_of: Callable[["ValidationError"], str],
) -> dict[str, Any]:
    """The arguments to call with. Raises `InvalidArguments`."""
    values = dict(given)
    errors = errors_in(values)
    # Models write null for what they mean to leave out.
    if nulls := {e.path[0] for e in errors if len(e.path) == 1 and e.instance is None}:
        values = {name: value for name, value in values.items() if name not in nulls}
        errors = errors_in(values)
    if not errors:
        return values
    # A form asks only for what is missing, so it could never mend another mistake.
    only_missing = all(e.validator == "required" and not e.path for e in errors)
    missing = [name for name in required if only_missing and name not in values]
    problems = (_explain(place_of(error), error) for error in errors[:_PROBLEMS])
    raise InvalidArguments("; ".join(problems), missing)


def _explain(place: str, error: "ValidationError") -> str:
    # The message starts with the value, which may be a whole file.
    message = error.message.replace(repr(error.instance), one_line(repr(error.instance), 60), 1)
    return one_line(f"{place}: {message}" if place else message)
