"""Which prompt each row of an attempt's table had."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import ConfigError
from .._reach.digests import digest
from .._store import codec
from .._store.scopes import jobs
from .._store.store import SqliteStore
from .._values import data
from .._values.copies import scrub_data
from .._values.tables import Table, as_table

MOST_BYTES = 256 * 10**6
"""Of a query's rows, as they are stored."""


@dataclass(frozen=True)
class Layout:
    id: str
    index: Any
    """A pandas index, or for the other libraries the rows' numbers."""
    keys: Sequence[str]
    rows: str = ""
    """Those of a query, in their stored form. Run again, it may give them in another order."""
    fetched: Table | None = None
    """The same rows with no key hidden, in the process that ran the query."""

    @classmethod
    def of(cls, index: Any, keys: Sequence[str], query: Table | None) -> "Layout":
        named = [index.tolist() if hasattr(index, "tolist") else list(index), keys]
        try:
            rows = data.dumps(scrub_data(query.native)).decode() if query else ""
        except ValueError as error:
            raise ConfigError(
                f"A job keeps a query's rows with its answers, but {error}. Leave that column out."
            ) from None
        if len(rows) > MOST_BYTES:
            raise ConfigError(
                f"The query's rows take over {MOST_BYTES // 10**6} MB, and a job keeps them with "
                "its answers. Select only the columns that you need."
            )
        return cls(f"rows:{digest([*named, rows] if rows else named)}", index, keys, rows, query)

    def query(self) -> Table | None:
        return self.fetched or (as_table(data.loads(self.rows.encode())) if self.rows else None)

    def to_json(self) -> str:
        if hasattr(index := self.index, "nlevels"):
            described = [_described(index.get_level_values(at)) for at in range(index.nlevels)]
        else:
            described = [{"name": None, "dtype": "int64", "labels": list(index)}]
        levels = json.loads(json.dumps(described, default=str))
        fields = {"levels": levels, "keys": list(self.keys)}
        return codec.to_json(fields | ({"rows": self.rows} if self.rows else {}))  # it hides keys

    @classmethod
    def read(cls, store: SqliteStore, first_id: str, layout_id: str, library: str) -> "Layout":
        text = store.read(lambda db: jobs.read_one(db, first_id, layout_id))
        if text is None:
            return cls(layout_id, range(0), [])
        fields = json.loads(text)
        levels = fields["levels"]
        index = _index(levels) if library == "pandas" else levels[0]["labels"]
        return cls(layout_id, index, fields["keys"], fields.get("rows", ""))


def _described(level: Any) -> dict[str, Any]:
    labels = [None if null else v for v, null in zip(level.tolist(), level.isna(), strict=True)]
    return {"name": level.name, "dtype": str(level.dtype), "labels": labels}


def _index(described: list[dict[str, Any]]) -> Any:
    import pandas as pd

    levels = [
        pd.Index(each["labels"], name=each["name"], dtype=_restorable(each["dtype"]))
        for each in described
    ]
    return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]


def _restorable(dtype: str) -> str | None:
    """Labels of the other types are JSON values, or else come back as text."""
    return dtype if dtype.startswith(("datetime", "timedelta", "period", "Int", "UInt")) else None
