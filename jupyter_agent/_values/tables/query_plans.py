"""Whether a polars query can give its columns without a download, a long read or the user's code.

polars has no public way to tell. It shows a plan without resolving it only by serialising it, which
copies each table in memory that the plan starts from.
"""

import sys
from collections.abc import Iterable
from typing import Any

from .adapter import as_table, failures

_MOST_BYTES = 16 * 2**20
_MOST_CELLS = 1_000_000
_COSTLY = (
    b"://",
    b"infer_schema_length\xc0",  # None, so all of the file is read
    b".gz",
    b".zst",
    b"PythonScan",
    b"PythonDataset",
    b"PipeWithSchema",
    b"Resolver",
    b"External",
)


def has_schema_at_hand(query: Any, variables: Iterable[Any]) -> bool:
    """False where that is not known. `variables` are those that it may have been made from."""
    try:
        node = query._ldf._node_name()
        if node in ("IR", "DataFrameScan"):  # it was resolved before, or is a table as it stands
            return True
        if node != "Scan" and _may_hold_much(variables):
            return False
        plan = query.serialize()
    except failures():  # a function that cannot be pickled, or a polars without those names
        return False
    return not any(mark in plan for mark in _COSTLY)


def _may_hold_much(variables: Iterable[Any]) -> bool:
    if sys.modules["polars"]._plr._estimate_memory_usage() > _MOST_BYTES:
        return True
    # That leaves out the memory which polars shares with numpy or Arrow.
    tables = (each for each in map(as_table, variables) if each and each.library == "polars")
    return any(each.length and each.length * len(each.names) > _MOST_CELLS for each in tables)
