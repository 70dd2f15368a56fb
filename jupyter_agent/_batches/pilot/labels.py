"""The labels that the user knows, and how a model's answers compare with them."""

import contextlib
import datetime as dt
import enum
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from ..._core.errors import ConfigError
from ..._core.events import Score
from ..._core.text import is_blank, listed, one_line
from ..._runtime.model.output import OutputType
from ..._values.tables import Table
from ..._values.tables.text import exact_column
from ..answers import Answer
from ..rows import Known

_Z = 1.96
_CONFUSIONS = 5
_TRUTHS = {"1": "true", "yes": "true", "0": "false", "no": "false"}


def fields_of(kind: OutputType | None) -> list[str]:
    """As the output's columns name them."""
    return (kind.fields if kind else None) or ["output"]


def read_labels(labels: Any, kind: OutputType | None, table: Table) -> Known:
    if labels is None:
        return {}
    fields = fields_of(kind)
    if isinstance(labels, str) and (len(fields) == 1 or labels in fields):
        labels = {labels if labels in fields else fields[0]: labels}
    if not (isinstance(labels, Mapping) and labels and set(labels) <= set(fields)):
        raise ConfigError(
            f"labels= must say which column is right for which of the answer's fields "
            f"({listed(fields, 8)}). Give labels={{{fields[0]!r}: 'COLUMN'}}."
        )
    names, known = list(map(str, table.names)), {}
    for field, column in labels.items():
        if names.count(str(column)) != 1:
            raise ConfigError(
                f"labels= names {one_line(repr(column), 60)}, and the table has no one column of "
                f"that name. It has {listed(names, 8)}."
            )
        cells = exact_column(table, names.index(str(column)))
        known[field] = [None if isinstance(c, str) and is_blank(c) else c for c in cells]
        if all(cell is None for cell in known[field]):
            raise ConfigError(f"The column {column!r} has no labels. Fill in some of its rows.")
    return known


def accuracy(field: str, known: Sequence[Any], answers: Sequence[Answer]) -> Score:
    """A row that failed is not right."""
    pairs = zip(known, answers, strict=True)
    return _score(field, [(k, _value(a, field)) for k, a in pairs if k is not None])


def agreement(field: str, alone: Sequence[Answer], packed: Sequence[Answer]) -> Score:
    """Over the rows that got an answer both ways."""
    pairs = (p for p in zip(alone, packed, strict=True) if {a.status for a in p} == {"succeeded"})
    return _score(field, [(_value(one, field), _value(other, field)) for one, other in pairs])


class _Failed:
    def __str__(self) -> str:
        return "(failed)"


def _value(answer: Answer, field: str) -> Any:
    if answer.status != "succeeded":
        return _Failed()
    return (
        answer.output.get(field, answer.output)
        if isinstance(answer.output, dict)
        else answer.output
    )


def _score(field: str, pairs: Sequence[tuple[Any, Any]]) -> Score:
    misses = Counter((_shown(a), _shown(b)) for a, b in pairs if not _is_same(a, b))
    same = len(pairs) - misses.total()
    return Score(
        field=field,
        same=same,
        total=len(pairs),
        interval=_wilson(same, len(pairs)),
        confusions=tuple((*pair, count) for pair, count in misses.most_common(_CONFUSIONS)),
    )


def _wilson(hits: int, total: int) -> tuple[float, float]:
    """At 95%. Unlike the usual interval, it holds for a small sample that is all right."""
    if not total:
        return 0, 1
    middle = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0, middle - half), min(1, middle + half)


def _is_same(known: Any, answer: Any) -> bool:
    """A column that was typed or read from a file has its own case, spaces and types."""
    known = _plain(known)
    if isinstance(known, list) and isinstance(answer, list):
        return sorted(map(_text, known)) == sorted(map(_text, answer))
    one, other = _text(known), _text(answer)
    if bool in (type(known), type(answer)):
        return _TRUTHS.get(one, one) == _TRUTHS.get(other, other)
    if any(isinstance(each, int | float | Decimal) for each in (known, answer)):
        with contextlib.suppress(ArithmeticError):
            return Decimal(one) == Decimal(other)
    return one == other


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, tuple | set | frozenset):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _text(value: Any) -> str:
    if isinstance(value := _plain(value), dict):
        value = json.dumps(value, sort_keys=True, default=str)
    return str(value).strip().casefold().removesuffix("t00:00:00")


def _shown(value: Any) -> str:
    return one_line(str(_plain(value)), 80)
