"""A call's result on its way out of the copy: JSON alone, which the kernel checks and rebuilds."""

import base64
import json
from dataclasses import dataclass, field
from typing import Any, Literal

from ...._core.items import Attachment, Change
from ...._core.text import clip
from ...._core.tool import RESULT_CHARACTERS, Displayed, Outputs, Printed, RichResult
from ...._values.attachments import MOST_IMAGES
from ...._values.describing import for_model
from ...._values.literals import is_a
from ...._values.tables import Table, as_table
from ...._values.tables.text import cell_text, exact_column
from ..capture import WIDGET
from ..snapshot import as_html

SENT_CELLS = 20_000
"""A larger table is shown by its first and last rows."""

THREADS = (
    "The sandbox does not have the kernel's threads. polars waits for those once the kernel has "
    "used it, and so does a thread pool that the kernel started."
)

_MOST_CHANGES = 1000
_ERROR_CHARACTERS = 1000


@dataclass(frozen=True, kw_only=True)
class Cells:
    names: list[Any]
    columns: list[list[Any]]
    labels: list[Any] | None
    label_names: list[Any]
    is_series: bool


@dataclass(frozen=True, kw_only=True)
class Part:
    kind: Literal["stdout", "stderr", "bundle", "table", "value"]
    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    cells: Cells | None = None
    value: Any = None


@dataclass(frozen=True, kw_only=True)
class Reply:
    told: str
    parts: list[Part]
    has_value: bool
    images: list[tuple[Literal["image/png", "image/jpeg"], str]]
    error: str | None
    details: str
    changes: list[Change]
    is_inert: bool
    """Later code cannot depend on it."""
    failed_at: tuple[int, int] | None
    """The line and column, at the code's top level."""
    refusal: str
    """What the sandbox refused, and so made it fail."""
    caught: str
    """What the sandbox refused, though the code went on."""


def part_of(shown: Any) -> dict[str, Any]:
    """In the copy."""
    if isinstance(shown, Printed):
        return {"kind": shown.stream, "text": shown.text}
    is_bundle = isinstance(shown, Displayed)
    table = as_table(shown.source if is_bundle else shown)
    if table and not table.lazy and not (is_bundle and "text/html" in shown.data):
        if (table.length or 0) * len(table.names) <= SENT_CELLS:
            return {"kind": "table", "cells": vars(_cells(table))}
        text = shown.data["text/plain"] if is_bundle else for_model(shown)
        html = {"text/html": as_html(table)} if table.library == "pandas" else {}
        return {"kind": "bundle", "data": {"text/plain": text, **html}}
    if is_bundle:
        return {"kind": "bundle", "data": dict(shown.data), "metadata": dict(shown.metadata)}
    # JSON would make a list of a tuple, and text of a key.
    try:
        if json.loads(json.dumps(shown)) == shown:
            return {"kind": "value", "value": shown}
    except (TypeError, ValueError):
        pass
    return {"kind": "bundle", "data": {"text/plain": for_model(shown)}}


def _cells(table: Table) -> Cells:
    index = table.index if table.library == "pandas" else None
    numbers = {} if index is None else _numbers(table)
    return Cells(
        names=list(map(_label, table.names)),
        columns=[
            numbers[at] if at in numbers else _column(exact_column(table, at))
            for at in range(len(table.names))
        ],
        labels=None if index is None else list(map(_label, index.tolist())),
        label_names=[] if index is None else list(map(_label, index.names)),
        is_series=table.is_series,
    )


def _numbers(table: Table) -> dict[int, list[Any]]:
    """The plain numeric columns of pandas, a type at a time, which is many times faster."""
    found: dict[int, list[Any]] = {}
    for kind in {"float64", "int64", "bool"}.intersection(table.types):
        places = [at for at, each in enumerate(table.types) if each == kind]
        part = table.plain if len(places) == len(table.types) else table.plain.take(places, axis=1)
        for at, cells in zip(places, part.to_numpy().T.tolist(), strict=True):
            found[at] = [each if each == each else None for each in cells]  # NaN is a null
    return found


def _column(cells: list[Any]) -> list[Any]:
    plain = list(map(_cell, cells))
    if all(is_a(each, "datetime", "datetime") for each in cells if each is not None):
        are_days = all(each.endswith(" 00:00:00") for each in plain if each)
        return [each and each.removesuffix(" 00:00:00") for each in plain] if are_days else plain
    return plain


def _cell(cell: Any) -> Any:
    return cell if cell is None or type(cell) in (bool, int, float, str) else cell_text(cell)


def _label(label: Any) -> Any:
    return list(map(_cell, label)) if type(label) is tuple else _cell(label)


def result_of(reply: Reply, told: str) -> RichResult:
    """In the kernel. Raises `ValueError` or `TypeError`. `told` is for the model."""
    parts = list(map(_shown, reply.parts))
    value = parts[-1] if reply.has_value and parts else None
    if isinstance(value, Displayed):
        value = str(value.data.get("text/plain", ""))
    for _, data in reply.images:
        base64.b64decode(data, validate=True)
    error = reply.refusal or reply.error
    return RichResult(
        model=told,
        output=value,
        display=Outputs(tuple(parts)),
        images=tuple(Attachment(*each) for each in reply.images[:MOST_IMAGES]),
        error=error and clip(error, _ERROR_CHARACTERS),
        details=clip(reply.details, RESULT_CHARACTERS),
        changes=() if reply.refusal else tuple(reply.changes[:_MOST_CHANGES]),
    )


def _shown(part: Part) -> Any:
    if part.cells:
        return _frame(part.cells)
    if part.kind == "value":
        return part.value
    if part.kind == "bundle":  # a widget of the copy's has no model in the page
        return Displayed({k: each for k, each in part.data.items() if k != WIDGET}, part.metadata)
    return Printed(part.kind, part.text)


def _frame(cells: Cells) -> Any:
    import numpy as np
    import pandas as pd

    def index(labels: list[Any], names: list[Any] | None = None) -> Any:
        made = pd.Index([tuple(each) if type(each) is list else each for each in labels])
        return made.set_names(list(map(str, names))) if names and all(names) else made

    def column(values: list[Any]) -> Any:
        kinds = set(map(type, values))  # a null must not turn whole numbers into floats
        if kinds in ({float}, {float, type(None)}):
            return np.array(values, float)
        return pd.Series(values, dtype=None if len(kinds) == 1 else object)

    frame = pd.DataFrame(dict(enumerate(map(column, cells.columns))))
    frame.columns = index(cells.names)
    if cells.labels is not None:
        frame.index = index(cells.labels, cells.label_names)
    return frame.iloc[:, 0] if cells.is_series and cells.columns else frame
