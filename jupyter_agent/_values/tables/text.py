"""A table's cells as text with all their digits, whatever the libraries' display options."""

import csv
import io
import sys
from collections.abc import Iterator
from typing import Any

from ..literals import is_a
from .adapter import Table

EXACT_ARRAYS: dict[str, Any] = {
    "precision": 40,  # at most: a number gets the digits that it needs
    "floatmode": "maxprec",
    "threshold": 1000,
    "edgeitems": 3,
    "formatter": {},
    "legacy": False,
}
"""NumPy's print options."""
PLAIN_FLOATS: dict[str, Any] = {"formatter": {"float_kind": str}}
"""1234567891.23, and not 1.23456789123e+09."""

_NARROW = {
    **dict.fromkeys(["float16", "halffloat"], "f2"),
    **dict.fromkeys(["float32", "float", "float[pyarrow]"], "f4"),
}
_PAGE_CELLS = 5000


def exact_column(table: Table, at: int) -> list[Any]:
    """A float32 goes through text, or 0.1 would be 0.10000000149."""
    cells = table.column(at)
    if (narrow := _NARROW.get(table.types[at].lower())) is None:
        return cells
    import numpy as np

    kind = np.dtype(narrow).type
    return [None if cell is None else float(str(kind(cell))) for cell in cells]


def cell_text(cell: Any) -> str:
    return str(_listed(cell) if is_array(cell) or type(cell) in (list, dict) else cell)


def is_array(value: Any) -> bool:
    return is_a(value, "numpy", "ndarray")


def _listed(cell: Any) -> Any:
    """An array's own text is rounded, and leaves the middle out."""
    if is_array(cell):
        return _listed((cell.astype(str) if cell.dtype.kind in "mM" else cell).tolist())
    if type(cell) is dict:
        return {key: _listed(each) for key, each in cell.items()}
    return [_listed(each) for each in cell] if type(cell) is list else cell


def array_text(array: Any) -> str:
    return str(sys.modules["numpy"].array2string(array, **EXACT_ARRAYS | PLAIN_FLOATS))


def csv_pages(table: Table) -> Iterator[str]:
    """In pieces, so that a reader can give up on one that is too long."""
    rows = max(1, _PAGE_CELLS // max(1, len(table.names)))
    index = table.index
    labelled = index is not None and not (
        is_a(index, "pandas", "RangeIndex")
        and (index.name, index.start, index.step) == (None, 0, 1)
    )
    for start in range(0, table.length or 1, rows):
        page = table.page(start, start + rows)
        yield _pandas_csv(page, labelled, not start) if index is not None else _csv(page, not start)


def _pandas_csv(page: Table, labelled: bool, header: bool) -> str:
    frame = page.native.to_frame() if page.is_series else page.plain.copy(deep=False)
    for at, kind in enumerate(dtype.name for dtype in frame.dtypes):
        if kind == "object" or kind.startswith(("list", "large_list", "fixed_size_list", "struct")):
            cells = (None if cell is None else cell_text(cell) for cell in exact_column(page, at))
            frame.isetitem(at, sys.modules["pandas"].array(list(cells), dtype=object))
    return str(frame.to_csv(index=labelled, header=header, lineterminator="\n"))


def _csv(page: Table, header: bool) -> str:
    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    if header:
        writer.writerow("value" if name is None else name for name in page.names)
    writer.writerows(zip(*(exact_column(page, at) for at in range(len(page.names))), strict=True))
    return buffer.getvalue()
