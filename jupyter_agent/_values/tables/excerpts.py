"""As much of a table as fits a tool's result, with what was left out said.

A library's own text is kept where it is whole and exact, since a recorded reply is served only
while the results read the same.
"""

import contextlib
import csv
import io
import math
import threading
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from ..._core.text import counted, listed
from ..._core.tool import RESULT_CHARACTERS
from ..secrets import scrub
from .adapter import Table, failures
from .text import cell_text, exact_column, is_array

_ROOM = RESULT_CHARACTERS - 400
_MOST_CELLS = _ROOM // 2
_ROWS = (20, 10, 4)
_CELL_CHARACTERS = 200
_ON_ONE_LINE = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t"})

# pandas sets an option while it writes, and two threads would put back each other's value.
_writing = threading.RLock()


class _Cut(NamedTuple):
    rows: int
    columns: int
    characters: int | None = None


def excerpt(
    table: Table,
    own: Callable[[Any], str] | None = None,
    *,
    float_text: Callable[[Any], str] | None = None,
) -> tuple[str, bool]:
    """The text, and whether it tells all. A lazy table's query is run, for its first rows.

    Args:
        own: Writes the table as its library does.
        float_text: Writes a float, where its rounding was asked for.
    """
    given, width = table, len(table.names)
    most_rows = _MOST_CELLS // max(1, width)
    table = table.fetch(most_rows + 1) if table.lazy else table
    length = table.length or 0
    is_endless = given.lazy and length > most_rows
    is_pandas = given.library == "pandas"
    with _writing:
        if length <= most_rows and not given.lazy and given.library != "pyarrow":
            with contextlib.suppress(*failures()):  # polars cannot write every date that it holds
                text = (own or (_pandas_text if is_pandas else str))(given.native)
                is_uncut = len(text) <= _ROOM and ".." not in text and "…" not in text
                if is_uncut and (float_text or has_its_digits(text, table)):
                    return text, True
        for cut in _cuts(length, width):
            rows = list(range(cut.rows)) if is_endless else _ends(length, cut.rows)
            part = table.take(rows)
            part = part if cut.columns == width else part.select(_ends(width, cut.columns))
            columns, is_clipped = _as_texts(part, cut.characters, float_text)
            gaps = (cut.rows < length and not is_endless, cut.columns < width)
            if is_pandas:
                layouts = _pandas_layouts(columns, part, given, *gaps)
            else:
                layouts = _plain_layouts(columns, part.names, rows, given, *gaps)
            text = min(layouts, key=lambda each: len(each) > _ROOM)
            if len(text) <= _ROOM:
                break
    if own and is_pandas and given.is_series:
        text += f"\ndtype: {given.types[0]}"
    if cut.rows == length and cut.columns == width and not is_clipped:
        return text, True
    size = f"more than {most_rows:,}" if is_endless else f"{length:,}"
    note = f"{size} rows × {width:,} columns; only part is shown"
    if cut.columns < width:
        note += f": it leaves out {counted(width - cut.columns, 'column')} in the middle"
    return f"{text}\n[{note}]", False


def has_its_digits(text: str, table: Table) -> bool:
    index = table.index
    labels = [] if index is None else [*index, *table.names]
    columns = (exact_column(table, at) for at in range(len(table.names)))
    return all(each in text for cells in (labels, *columns) for each in _numbers(cells))


def _numbers(cell: Any) -> Iterator[str]:
    if isinstance(cell, float | Decimal):
        yield from [str(cell)] if math.isfinite(cell) else []
    elif isinstance(cell, complex):
        yield from _numbers([abs(cell.real), abs(cell.imag)])
    elif isinstance(cell, list | tuple | dict):
        for each in cell.values() if isinstance(cell, dict) else cell:
            yield from _numbers(each)
    elif is_array(cell):
        yield from _numbers(cell.tolist())


def _cuts(length: int, width: int) -> Iterator[_Cut]:
    """From the least to the most. Rows go first, then the ends of long cells, then columns."""
    if length * max(1, width) <= _MOST_CELLS:
        yield _Cut(length, width)
    for rows in dict.fromkeys(min(each, length) for each in _ROWS):
        if (cells := max(1, rows * width)) <= _MOST_CELLS:
            yield _Cut(rows, width)
            yield _Cut(rows, width, max(_CELL_CHARACTERS, _ROOM // cells - 50))
    columns = min(width, _MOST_CELLS // 2)
    while True:
        yield _Cut(min(2, length), columns, _CELL_CHARACTERS)
        if columns <= 2:
            return
        columns = max(2, columns * 2 // 3)


def _ends(length: int, count: int) -> list[int]:
    return [*range(count - count // 2), *range(length - count // 2, length)]


def _as_texts(
    part: Table, most: int | None, float_text: Callable[[Any], str] | None
) -> tuple[list[list[str]], bool]:
    """The cells' texts by column, and whether any was cut."""

    def texts(at: int) -> list[str]:
        cells = exact_column(part, at)
        if part.types[at].startswith(("datetime64", "timedelta64")):  # without a time of 00:00
            cells = part.plain.iloc[:, at].astype(str).tolist()
            return [cell if type(cell) is str else "NaT" for cell in cells]
        if part.types[at] == "object":  # where None, NaN and NA are not the same to code
            cells = part.plain.iloc[:, at].tolist()
            cells = ["NaN" if type(cell) is float and math.isnan(cell) else cell for cell in cells]
        null = "NaN" if part.types[at].startswith(("float6", "float3", "str")) else "None"
        write = float_text or str
        return [
            null if cell is None else write(cell) if type(cell) is float else cell_text(cell)
            for cell in cells
        ]

    def clipped(text: str) -> str:
        if most is None or len(text) <= most:
            return text
        start = scrub(text)[:most]  # before the cut, which could split a key
        return f"{start}[… {len(text) - most:,} characters cut …]"

    columns = [texts(at) for at in range(len(part.names))]
    is_clipped = any(most and len(text) > most for column in columns for text in column)
    return [list(map(clipped, column)) for column in columns], is_clipped


def _plain_layouts(
    cells: list[list[str]],
    names: list[Any],
    numbers: list[int],
    given: Table,
    row_gap: bool,
    column_gap: bool,
) -> Iterator[str]:
    """In columns, and as CSV, in which one long cell does not widen every line."""
    types = f"{given.library} {type(given.native).__name__} of {listed(given.types, 30)}\n"
    head = ["", *(name or "" for name in names)]
    rows = [head, *(list(row) for row in zip(map(str, numbers), *cells, strict=True))]
    shown = [[cell.translate(_ON_ONE_LINE) for cell in row] for row in rows]
    if row_gap:
        shown.insert(1 + (len(numbers) + 1) // 2, ["..."] * len(head))
    for row in shown if column_gap else ():
        row.insert(1 + (len(names) + 1) // 2, "...")
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    yield types + "\n".join("  ".join(map(str.rjust, row, widths)) for row in shown)
    csv.writer(buffer := io.StringIO(), lineterminator="\n").writerows(rows)
    yield types + buffer.getvalue().removesuffix("\n")


def _pandas_layouts(
    cells: list[list[str]], part: Table, given: Table, row_gap: bool, column_gap: bool
) -> Iterator[str]:
    """The same two, with pandas' own way of showing an index and levels."""
    import pandas as pd

    def labels(index: Any) -> Any:
        if index.nlevels > 1:
            return index.set_levels([labels(level) for level in index.levels])
        return index.map(str) if index.dtype.kind in "fc" else index

    frame = pd.DataFrame(dict(enumerate(cells)), index=range(part.length or 0), dtype=object)
    frame.index, frame.columns = labels(part.index), labels(part.plain.columns)
    rows, columns = frame.shape
    # With one more in the middle than is shown, pandas draws its dots there.
    padded = frame.iloc[_with_middle(rows, row_gap), _with_middle(columns, column_gap)]
    if given.is_series:
        series = padded.iloc[:, 0].rename(given.native.name)
        with pd.option_context("display.max_colwidth", None):
            text = series.to_string(max_rows=rows or None, name=series.name is not None)
    else:
        text = padded.to_string(max_rows=rows or None, max_cols=columns or None)
    yield text
    yield frame.to_csv(lineterminator="\n").removesuffix("\n")


def _with_middle(count: int, has_gap: bool) -> list[int]:
    return sorted([*range(count), *[count // 2] * has_gap])


def _pandas_text(table: Any) -> str:
    if table.ndim == 2:
        return str(table.to_string())
    return str(table.to_string(name=table.name is not None))
