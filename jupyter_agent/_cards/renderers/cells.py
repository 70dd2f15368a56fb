"""A column of a table card: its cells' texts, and their order."""

import contextlib
import datetime as dt
import numbers
from decimal import Decimal
from typing import Any

from ..._values.tables import Table
from ..._values.tables.text import cell_text, exact_column

_ALIGNED_PLACES = 4


def is_number(page: Table, at: int) -> bool:
    cells = [cell for cell in page.column(at) if cell is not None]
    return bool(cells) and all(map(_is_number, cells))


def _is_number(cell: object) -> bool:
    return isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool)


def texts_of(page: Table, at: int) -> list[tuple[str, bool]]:
    """Each with all its digits, and whether it is missing."""
    cells = exact_column(page, at)
    present = [cell for cell in cells if cell is not None]
    if all(type(cell) is float for cell in present):
        texts = _floats(present)
    elif all(isinstance(cell, dt.datetime) and str(cell).endswith(" 00:00:00") for cell in present):
        texts = [str(cell.date()) for cell in present]
    else:
        texts = list(map(cell_text, present))
    each = iter(texts)
    return [
        (_null(page, row, at), True) if cell is None else (next(each), False)
        for row, cell in enumerate(cells)
    ]


def _null(page: Table, row: int, at: int) -> str:
    if page.library != "pandas":
        return "null"
    return str(page.plain.iat[row, at]).replace("nan", "NaN")


def _floats(cells: list[float]) -> list[str]:
    """Zeros line up the points of short ones."""
    texts = list(map(repr, cells))
    places = [len(text.partition(".")[2]) for text in texts]
    if not all(text[-1].isdigit() and "e" not in text for text in texts):
        return texts
    most = max(places, default=0)
    pad = most <= _ALIGNED_PLACES
    return [text + "0" * (most - has) * pad for text, has in zip(texts, places, strict=True)]


def order_of(table: Table, at: int, descending: bool) -> Any:
    """The numbers of the rows. Ties keep their order, and missing values come last."""
    column = table.select([at])
    frame, kind = column.frame, column.frame.schema["0"]
    if table.types[at].lower() != "object" and not kind.is_nested():
        with contextlib.suppress(Exception):  # a type that its library cannot sort
            ranked = frame.with_row_index("row")
            by = ranked.sort("0", "row", descending=[descending, False], nulls_last=True)
            return by["row"].to_numpy()
    return _mixed_order(column.column(0), descending)


def _mixed_order(cells: list[Any], descending: bool) -> list[int]:
    """Numbers by value, also those that were read as text, and then each other type."""
    has_numbers = any(map(_is_number, cells))
    groups: dict[str, dict[int, Any]] = {}
    for row, cell in enumerate(cells):
        if has_numbers and isinstance(cell, str):
            with contextlib.suppress(ArithmeticError):
                cell = number if (number := Decimal(cell)).is_finite() else cell
        if cell is not None:
            groups.setdefault("" if _is_number(cell) else type(cell).__name__, {})[row] = cell
    order: list[int] = []
    for _, group in sorted(groups.items(), reverse=descending):
        try:
            order += sorted(group, key=group.__getitem__, reverse=descending)
        except (TypeError, ValueError):  # such as dicts, which have no order of their own
            order += sorted(group, key=lambda row: str(cells[row]), reverse=descending)
    return order + [row for row, cell in enumerate(cells) if cell is None]
