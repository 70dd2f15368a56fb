"""Looks at a live DataFrame, on the user's thread. Of a long one it reads a fixed sample."""

import re
from typing import Any

from ..._values.credentials import is_secret_name
from ..._values.literals import label, scalar
from ..._values.tables.listing import MAX_NAMED
from .mentions import Mentions
from .notes import Column, Kind, Table, write_table

MAX_COLUMNS = 30
MAX_LISTED = 8
MAX_VALUE = 48
SAMPLE_ROWS = 50_000

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")


def survey(question: str, name: str, table: Any, values: bool) -> str | None:
    """None for a table whose columns code cannot name plainly."""
    import pandas as pd

    frame = pd.DataFrame(table, copy=False)  # so that no property of a subclass runs
    names = frame.columns[:MAX_NAMED].tolist()
    plain = all(type(each) in (str, int) and len(str(each)) <= 120 for each in names)
    if not (names and plain and frame.columns.is_unique and name.isidentifier()):
        return None
    rows = _sample_rows(len(frame))
    mentions = Mentions(question, name)
    columns = []
    for position, each in enumerate(names):
        mentions.look_for_column(each)
        if position < MAX_COLUMNS or mentions.names(each):
            cells = frame.iloc[:, position]
            sample = cells if rows is None else cells.iloc[rows]
            column, distinct = _column(each, sample, values and not is_secret_name(each))
            columns.append(column)
            mentions.look_for_values(column, distinct)
    index = frame.index
    labelled = index.name is not None or index.dtype.kind != "i"
    if labelled and index.nlevels == 1 and values and not is_secret_name(index.name):
        labels = pd.Series(index if rows is None else index[rows])
        mentions.look_for_values(*_column("", labels, True), in_index=True)
    return write_table(
        Table(
            name,
            len(frame),
            columns,
            more_columns=frame.shape[1] - len(columns),
            index=_index(index) if labelled else "",
            named=mentions.found(),
        )
    )


def _sample_rows(length: int) -> Any:
    """The positions to look at, or None for all. Every nth row would miss periodic values."""
    import numpy as np

    if length <= SAMPLE_ROWS:
        return None
    return np.sort(np.random.default_rng(0).choice(length, SAMPLE_ROWS, replace=False))


def _index(index: Any) -> str:
    named = [label(name) for name in index.names[:5] if name is not None]
    return ", ".join(named) or ("date" if index.dtype.kind == "M" else "label")


def _column(name: str | int, sample: Any, values: bool) -> tuple[Column, list[Any]]:
    """Also its distinct values that a question could name. For dates, the first and the last."""
    present = sample.dropna()
    if present.dtype.name == "category":
        present = present.astype(present.dtype.categories.dtype)
    kind = _kind(present)
    if kind == "bool":
        return Column(name, kind, [True, False]), []
    if not values or present.empty or kind == "other":
        return Column(name, kind), []
    if kind == "date":
        return Column(name, kind), [str(present.min())[:10], str(present.max())[:10]]
    distinct = present.unique()
    if kind == "number":
        whole = len(distinct) <= 300 and bool((distinct % 1 == 0).all())
        numbers = sorted(map(int, distinct)) if whole else []
        return Column(name, kind, numbers if numbers == [0, 1] else []), numbers
    texts = distinct.tolist()
    if all(_ISO_DATE.fullmatch(text) for text in texts[:50]):
        stamps = [text[:10] for text in texts if _ISO_DATE.fullmatch(text)]
        return Column(name, "date as text"), [min(stamps), max(stamps)]
    listed = len(texts) <= MAX_LISTED and all(
        len(text) <= MAX_VALUE and scalar(text) == repr(text) for text in texts
    )
    return Column(name, kind, sorted(texts, reverse=True) if listed else []), texts


def _kind(present: Any) -> Kind:
    from pandas.api.types import infer_dtype

    kinds: dict[str, Kind] = {"b": "bool", "M": "date", **dict.fromkeys("iuf", "number")}
    held: dict[str, Kind] = {"string": "text", "boolean": "bool"}
    return kinds.get(present.dtype.kind) or held.get(infer_dtype(present), "other")
