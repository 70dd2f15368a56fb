"""JSON as models write it: with real line breaks in strings, and inside fences."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

_FENCED = re.compile(r"(`{3,}|~{3,})[^\n`]*\n(.*)\1", re.DOTALL)


def _refuse_constant(name: str) -> None:
    # Sent back in the history, it would make every later request invalid.
    raise ValueError(f"{name} is not a JSON value")


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    for name, value in pairs:
        if fields[name] != value and fields[name] is not value:
            raise ValueError(f"`{name}` has two values")
    return fields


def _decoder(**options: Callable[[Any], Any]) -> json.JSONDecoder:
    return json.JSONDecoder(strict=False, parse_constant=_refuse_constant, **options)


LENIENT = _decoder()
EXACT = _decoder(parse_float=Decimal, object_pairs_hook=_once_each)
"""It keeps every digit, and does not choose between two values of one name."""

UNREADABLE = (ValueError, ArithmeticError, RecursionError)


def unfenced(text: str) -> str:
    """What is inside, if the text is one fenced block and nothing else."""
    block = _FENCED.fullmatch(text.strip())
    if block is None or re.search(rf"(?m)^{block[1]}", block[2]):
        return text
    return block[2].rstrip()


def exact_dumps(value: Any) -> str:
    """Of what `EXACT` read. A number that still is a `Decimal` is meant for a float."""
    return json.dumps(value, default=float, allow_nan=False)


def decode(text: str, decoder: json.JSONDecoder = LENIENT) -> Any:
    """Raises one of `UNREADABLE`."""
    return decoder.decode(unfenced(text))
