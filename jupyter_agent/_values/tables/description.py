"""Describes a pandas table: its shape, and each column's type, nulls and few values."""

from typing import Any

from ..credentials import is_secret_name
from ..literals import label, scalar

MAX_COLUMNS = 40
MAX_NAMED_COLUMNS = 200
MAX_CATEGORIES = 12
MAX_NUMBERS = 5
MAX_VALUES_CHARACTERS = 300
SAMPLE_ROWS = 50_000


def describe_table(name: str, table: Any, *, values: bool, room: int) -> str:
    """About `room` characters on a DataFrame or a Series."""
    import pandas as pd

    kind = type(table).__name__
    # Plain views, so that no property of a subclass runs.
    if issubclass(type(table), pd.Series):
        series = pd.Series(table, copy=False)
        rows = sample_rows(len(series))
        facts = _column(series, rows, values=values and not is_secret_name(series.name))
        return f"{name}: {kind}, {len(series):,} rows{_notes(series.index, rows)}, {facts}"
    frame = pd.DataFrame(table, copy=False)
    rows = sample_rows(len(frame))
    lines = [
        f"{name}: {kind}, {len(frame):,} rows, {frame.shape[1]:,} columns"
        f"{_notes(frame.index, rows)}"
    ]
    labels = [label(column) for column in frame.columns[:MAX_NAMED_COLUMNS]]
    # Names come first: a model can look the rest up, but not in a column that it never heard of.
    spare = room - len(lines[0]) - min(room // 2, sum(len(each) + 2 for each in labels))
    columns: list[Any] = list(frame.columns[:MAX_COLUMNS])
    for position, column in enumerate(columns):
        parts = column if type(column) is tuple else (column,)
        shown = values and not any(map(is_secret_name, parts))
        line = f"- {labels[position]}: {_column(frame.iloc[:, position], rows, values=shown)}"
        spare -= len(line) + 1 - len(labels[position])
        if spare < 0 or sum(map(len, lines)) + len(line) > room:
            break
        lines.append(line)
    described = len(lines) - 1
    if described < frame.shape[1]:
        left = room - sum(map(len, lines))
        lines.append(more("- ", frame.shape[1] - described, "columns", labels[described:], left))
    return "\n".join(lines)


def more(prefix: str, count: int, noun: str, names: list[str], room: int) -> str:
    """Says how many things were not described, and names as many as fit."""
    fitting = []
    for name in names:
        room -= len(name) + 2
        if room < 0:
            break
        fitting.append(name)
    listed = ", ".join([*fitting, "…"] if len(fitting) < count else fitting)
    return f"{prefix}and {count:,} more {noun}" + (f": {listed}" if fitting else "")


def sample_rows(length: int) -> Any:
    """The positions to look at, or None for all. Every nth row would miss periodic values."""
    import numpy as np

    if length <= SAMPLE_ROWS:
        return None
    return np.sort(np.random.default_rng(0).choice(length, SAMPLE_ROWS, replace=False))


def _notes(index: Any, rows: Any) -> str:
    notes = ""
    if any(name is not None for name in index.names):
        notes += f", indexed by {', '.join(label(name) for name in index.names[:5])}"
    elif index.dtype.kind != "i":
        notes += f", index of {_dtype(index.dtype)}"
    if rows is not None:
        notes += f" (nulls and values are from a sample of {SAMPLE_ROWS:,} rows)"
    return notes


def _dtype(dtype: Any) -> str:
    return str(dtype.name)[:60]


def _column(column: Any, rows: Any, *, values: bool) -> str:
    sample = column if rows is None else column.iloc[rows]
    missing = sample.isna().to_numpy(dtype=bool)
    facts = [_dtype(column.dtype)]
    if nulls := int(missing.sum()):
        estimate = int(float(f"{nulls * len(column) / len(sample):.2g}"))
        facts.append(
            f"{nulls:,} null" if rows is None else f"about {min(estimate, len(column)):,} null"
        )
    if values and (summary := _values(sample[~missing])):
        facts.append(summary)
    return ", ".join(facts)


def _values(present: Any) -> str:
    kind = present.dtype.kind
    if present.empty or kind in "bc":
        return ""
    if kind == "M":
        return f"from {scalar(present.min())} to {scalar(present.max())}"
    if kind in "iufm":
        distinct = present.unique()
        return _listed(sorted(distinct)) if len(distinct) <= MAX_NUMBERS else ""
    if present.dtype.name == "category":
        categories = present.dtype.categories
        if len(categories) > MAX_CATEGORIES:
            return f"{len(categories):,} categories"
        return _listed(list(categories))
    cells = present.tolist()
    # Counting distinct cells hashes and compares them, which would run an unknown type's code.
    examples = dict(zip(map(type, cells), cells, strict=True))
    if any(scalar(example) is None for example in examples.values()):
        return "holds " + ", ".join(sorted(each.__name__ for each in examples)[:3])
    distinct = list(dict.fromkeys(cells))
    few = _listed(distinct) if len(distinct) <= MAX_CATEGORIES else ""
    return few or f"{len(distinct):,} distinct"


def _listed(distinct: list[Any]) -> str:
    text = ", ".join(scalar(value) or f"<{type(value).__name__}>" for value in distinct)
    return f"values {text}" if len(text) <= MAX_VALUES_CHARACTERS else ""
