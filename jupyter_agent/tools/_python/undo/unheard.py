"""Writers that send no audit event: libraries that open files by themselves, and worker processes.

They are known by the names in the code, and their files by a comparison of folders.
"""

import contextlib
import itertools
import os
import re
import tempfile
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from ...._values.literals import is_a
from .databases import writes_sql
from .reach import Reach

ENTRIES = 2_000

_FORMATS = "csv|parquet|ipc|ipc_stream|json|ndjson|avro|delta|table|dataset|to_dataset|feather"
_NATIVE = re.compile(
    rf"(write|sink)_({_FORMATS})|to_(parquet|orc|hdf|netcdf|zarr|file)"
    r"|(Parquet|CSV)Writer|imwrite|save_(model|file)"
)
_NATIVE_SQL = re.compile(r"(?is)(^|;)\s*(COPY\s*[(\w\"]|EXPORT\s+DATABASE|ATTACH\s|VACUUM\s+INTO)")
_RUNS_SQL = {"sql", "execute", "query", "executescript"}
_LIKELY = re.compile(r"(write_|save|export).*|File|Dataset")
_POOLS = {
    "multiprocessing.pool": "Pool",
    "concurrent.futures.process": "ProcessPoolExecutor",
    "joblib": "Parallel",
    "distributed": "Client",
}
# JupyterLab saves notebooks at any time, and a database's log counts as part of it.
_NOT_THE_CODES = re.compile(r"^\.|^__pycache__$|\.ipynb$|[-.](wal|shm|journal)$")
_STORE = "history.db"


def unheard_writers(reach: Reach, values: list[object]) -> dict[str, str]:
    """Those that could write anywhere, each with what it is."""
    names = reach.attributes | reach.read
    found = dict.fromkeys(sorted(filter(_NATIVE.fullmatch, names)), "writes files")
    if not _RUNS_SQL.isdisjoint(names) and any(map(_NATIVE_SQL.search, reach.strings)):
        found["SQL"] = "database"
    # DuckDB has a database of its own, which no variable stands for.
    if writes_sql(reach) and _uses_duckdb(reach, [v for v in values if type(v) is ModuleType]):
        found["SQL"] = "database"
    if "to_csv" in names and _uses_duckdb(reach, values):
        found["to_csv"] = "writes files"
    if "delayed" in names or any(is_a(v, *pool) for v in values for pool in _POOLS.items()):
        found["workers"] = "processes"
    return found


def may_write(reach: Reach, values: list[object]) -> bool:
    """A wider guess, which costs only a look at some folders."""
    connects = "connect" in reach.attributes and _uses_duckdb(reach, values)
    return connects or any(map(_LIKELY.fullmatch, reach.attributes))


def _uses_duckdb(reach: Reach, values: list[object]) -> bool:
    homes = (
        vars(v).get("__name__") if type(v) is ModuleType else type(v).__module__ for v in values
    )
    return any("duckdb" in str(each) for each in (*homes, *reach.modules))


def folders_near(mentioned: Iterable[str]) -> set[str]:
    """`f"/data/out/{name}"` mentions its folder, and `f"/data/out/part_{n}"` a place in it."""
    starts = (path for path in map(Path, mentioned) if not path.suffix)
    folders = {each if os.access(f"{each}/.", os.F_OK) else each.parent for each in starts}
    busy = Path(tempfile.gettempdir())
    return {str(each) for each in folders if each != busy and len(each.parts) > 1}


def entries(folder: str) -> list[str] | None:
    """None for the store's, and where there are too many to compare or it cannot be read."""
    with contextlib.suppress(OSError), os.scandir(folder) as found:
        names = {each.name: each.path for each in itertools.islice(found, ENTRIES)}
        if len(names) < ENTRIES and _STORE not in names:
            return [path for name, path in names.items() if not _NOT_THE_CODES.search(name)]
    return None


def listings(roots: Iterable[str]) -> dict[str, list[str]]:
    """What is in these folders and those under them, the shallow ones first."""
    found: dict[str, list[str]] = {}
    queue, room = deque(roots), ENTRIES
    while queue and room > 0:
        if (folder := queue.popleft()) not in found and (inside := entries(folder)) is not None:
            found[folder] = inside
            queue += inside
            room -= len(inside)
    return found
