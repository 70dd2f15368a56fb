"""One way to read a table of any library.

narwhals gives the types and the operations. It refuses repeated column names, Arrow's arrays and
record batches, and it runs a subclass's properties, so each library's class first makes a plain
table whose columns go by position.
"""

import array
import bisect
import itertools
import random
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from ..._core.errors import ConfigError
from ..literals import is_a
from .times import exact_duckdb_time, far_texts, is_duckdb_time

if TYPE_CHECKING:
    import narwhals as nw

MOST_FETCHED = 1_000_000


def as_table(value: Any) -> "Table | None":
    """None for what is no table. It reads no data, and imports nothing."""
    if is_a(value, "pandas", "DataFrame", "Series"):
        return _Pandas(value)
    if is_a(value, "polars", "DataFrame", "Series"):
        return _Polars(value)
    if is_a(value, "polars", "LazyFrame"):
        return _LazyPolars(value)
    if is_a(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray"):
        return _Arrow(value)
    if is_a(value, "duckdb", "DuckDBPyRelation"):
        return _Relation(value)
    return None


def failures() -> tuple[type[BaseException], ...]:
    """What reading a table may raise. A panic of polars is no `Exception`."""
    polars = sys.modules.get("polars.exceptions")
    return (Exception, polars.PanicException) if polars else (Exception,)


class Table:
    """A series or an array is a table of one column. Columns go by position: names can repeat.

    A lazy table has names and types, which for polars may mean reading a file's header. Its rows
    are those of `fetch()`, which alone runs the query.
    """

    library: ClassVar[Literal["pandas", "polars", "pyarrow", "duckdb"]]
    lazy: ClassVar[bool] = False

    def __init__(self, native: Any) -> None:
        self.native = native
        """The value as it was given."""

    @property
    def is_series(self) -> bool:
        return False

    @cached_property
    def plain(self) -> Any:
        """The library's own two-dimensional table, of no subclass. It shares the data."""
        return self.native

    @property
    def length(self) -> int | None:
        """None if lazy."""
        return None if self.lazy else len(self.plain)

    @cached_property
    def names(self) -> list[Any]:
        """In pandas any label. A series without a name has None."""
        raise NotImplementedError

    @cached_property
    def types(self) -> list[str]:
        """As the library spells them."""
        raise NotImplementedError

    @property
    def index(self) -> Any:
        """pandas' row labels. The other libraries have none."""
        return None

    @cached_property
    def frame(self) -> "nw.DataFrame[Any]":
        """For narwhals' operations on a table in memory. Its columns are "0", "1" and so on."""
        import narwhals as nw

        numbered = self._renamed([str(at) for at in range(len(self.names))])
        frame: nw.DataFrame[Any] = nw.from_native(numbered, eager_only=True)
        return frame

    def column(self, at: int) -> list[Any]:
        """Exact Python values, with None for a null. In pandas, NaN is a null.

        A date or a span that Python cannot hold is text.
        """
        try:
            return self._column(at)
        except failures() as error:  # such a date within a list, for one
            if self.lazy:
                raise
            raise ConfigError(
                f"The column {self.names[at]!r} cannot be read: {error}.",
                fix="Cast it to another type, or leave it out.",
            ) from error

    def rows(self) -> list[tuple[Any, ...]]:
        columns = [self.column(at) for at in range(len(self.names))]
        return list(zip(*columns, strict=True)) if columns else [()] * (self.length or 0)

    def page(self, start: int, stop: int) -> Self:
        return self._like(self._slice(start, max(start, stop)))

    def take(self, rows: Sequence[int]) -> Self:
        return self._like(self._take(rows))

    def select(self, columns: Sequence[int]) -> Self:
        return type(self)(self._select(list(columns)))

    def sample(self, most: int) -> Self:
        """The same rows each time, in order: one from each of `most` equal stretches."""
        if (length := self.length) is None:
            raise self._unfetched()
        if length <= most:
            return self
        # At random within its stretch, since every nth row would miss periodic values.
        chance = random.Random(0).random
        edges = itertools.pairwise(length * at // most for at in range(most + 1))
        return self.take([start + int(chance() * (stop - start)) for start, stop in edges])

    def fetch(self, most: int | None) -> "Table":
        """The first `most` rows, or all, in memory. This runs a lazy table's query."""
        return self if most is None else self.page(0, most)

    def whole(self) -> "Table":
        """In memory. A query that has more rows than anything here could use is refused."""
        if not self.lazy:
            return self
        if (fetched := self.fetch(MOST_FETCHED + 1)).length == MOST_FETCHED + 1:
            raise ConfigError(
                f"This {type(self.native).__name__} has over {MOST_FETCHED:,} rows. Filter it, or "
                "run the query yourself and give the table that it makes."
            )
        return fetched

    def series(self, at: int) -> Any:
        """The library's own object for one column."""
        return self._only_column(self._select([at]))

    def replaced(self, columns: Mapping[int, list[Any]], names: list[Any]) -> Any:
        """A table of polars or Arrow with other names, and other cells in some columns."""
        raise NotImplementedError

    def _like(self, plain: Any) -> Self:
        """A part of a series is a series."""
        part = type(self)(self._only_column(plain) if self.is_series else plain)
        part.names, part.types = self.names, self.types
        return part

    def _unfetched(self) -> Exception:
        return TypeError("A lazy table has no rows until they are fetched.")

    def _column(self, at: int) -> list[Any]:
        raise self._unfetched()

    def _slice(self, start: int, stop: int) -> Any:
        raise self._unfetched()

    def _take(self, rows: Sequence[int]) -> Any:
        raise self._unfetched()

    def _select(self, columns: list[int]) -> Any:
        raise self._unfetched()

    def _renamed(self, names: list[str]) -> Any:
        raise self._unfetched()

    def _only_column(self, plain: Any) -> Any:
        raise self._unfetched()


class _Pandas(Table):
    library = "pandas"

    @property
    def is_series(self) -> bool:
        return is_a(self.native, "pandas", "Series")

    @cached_property
    def plain(self) -> Any:
        pd = sys.modules["pandas"]
        if self.is_series:
            series = pd.Series(self.native, copy=False)
            return series.to_frame(series.name)
        return pd.DataFrame(self.native, copy=False)

    @cached_property
    def names(self) -> list[Any]:
        return list(self.plain.columns)

    @cached_property
    def types(self) -> list[str]:
        return [str(dtype.name) for dtype in self.plain.dtypes]

    @property
    def index(self) -> Any:
        return self.plain.index

    def _column(self, at: int) -> list[Any]:
        column = self.plain.iloc[:, at]
        if self.types[at].endswith("[pyarrow]") and column.dtype.kind in "mM":
            return _Arrow(column.array.__arrow_array__()).column(0)
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        return [None if is_null else cell for cell, is_null in cells]

    def _slice(self, start: int, stop: int) -> Any:
        return self.plain.iloc[start:stop]

    def _take(self, rows: Sequence[int]) -> Any:
        pd, places = sys.modules["pandas"], sys.modules["numpy"].array(rows, dtype="int64")
        arrays = [column.array for _, column in self.plain.items()]
        if not any(isinstance(each, pd.arrays.ArrowExtensionArray) for each in arrays):
            return self.plain.iloc[places]

        def taken(cells: Any) -> Any:
            if not isinstance(cells, pd.arrays.ArrowExtensionArray):
                return cells.take(places)
            # Its own `take` would first copy all its chunks into one, and text is kept in these.
            return pd.array(_Arrow(cells.__arrow_array__()).take(rows).native, cells.dtype)

        index = self.plain.index[places]
        columns = (pd.Series(taken(each), index, dtype=each.dtype) for each in arrays)
        part = pd.DataFrame(dict(enumerate(columns)), index)
        part.columns = self.plain.columns
        return part

    def _select(self, columns: list[int]) -> Any:
        return self.plain.iloc[:, columns]

    def _renamed(self, names: list[str]) -> Any:
        numbered = self.plain.copy(deep=False)
        numbered.columns = names
        return numbered

    def _only_column(self, plain: Any) -> Any:
        return plain.iloc[:, 0]


class _Polars(Table):
    library = "polars"

    @property
    def is_series(self) -> bool:
        return is_a(self.native, "polars", "Series")

    @cached_property
    def plain(self) -> Any:
        pl = sys.modules["polars"]
        if self.is_series:
            return pl.Series.to_frame(self.native)
        return pl.DataFrame._from_pydf(self.native._df.clone())

    @cached_property
    def names(self) -> list[Any]:
        return [self.plain.columns[0] or None] if self.is_series else self.plain.columns

    @cached_property
    def types(self) -> list[str]:
        return list(map(str, self.plain.dtypes))

    def _column(self, at: int) -> list[Any]:
        pl, column = sys.modules["polars"], self.plain.to_series(at)
        unit = "D" if column.dtype == pl.Date else getattr(column.dtype, "time_unit", None)
        if unit == "ns":
            counts = column.to_physical()
            if (counts % 1000 != 0).any():  # which Python's own types would drop
                import pandas as pd

                kind: Any = pd.Timestamp if hasattr(column.dtype, "time_zone") else pd.Timedelta
                zone = {"tz": column.dtype.time_zone} if kind is pd.Timestamp else {}
                return [None if each is None else kind(each, **zone) for each in counts]
        elif unit:
            is_span, zone = column.dtype == pl.Duration, getattr(column.dtype, "time_zone", {})
            if far := far_texts(column.to_physical().to_list(), unit, is_span=is_span, zone=zone):
                held = column.clone().scatter(list(far), None).to_list()
                return [far.get(row, cell) for row, cell in enumerate(held)]
        cells: list[Any] = column.to_list()
        return cells

    def replaced(self, columns: Mapping[int, list[Any]], names: list[Any]) -> Any:
        pl = sys.modules["polars"]
        made = [
            (pl.Series(columns[at], strict=False) if at in columns else old).alias(name or "")
            for at, (name, old) in enumerate(zip(names, self.plain.get_columns(), strict=True))
        ]
        return made[0] if self.is_series else pl.DataFrame(made)

    def _slice(self, start: int, stop: int) -> Any:
        return self.plain.slice(start, stop - start)

    def _take(self, rows: Sequence[int]) -> Any:
        pl = sys.modules["polars"]
        return self.plain[pl.Series(list(rows), dtype=pl.Int64)]

    def _select(self, columns: list[int]) -> Any:
        return sys.modules["polars"].DataFrame([self.plain.to_series(at) for at in columns])

    def _renamed(self, names: list[str]) -> Any:
        numbered = self.plain.clone()
        numbered.columns = names
        return numbered

    def _only_column(self, plain: Any) -> Any:
        return plain.to_series(0)


class _Arrow(Table):
    library = "pyarrow"

    @property
    def is_series(self) -> bool:
        return is_a(self.native, "pyarrow", "Array", "ChunkedArray")

    @cached_property
    def plain(self) -> Any:
        pa = sys.modules["pyarrow"]
        if self.is_series:
            return pa.table([self.native], names=[""])
        is_batch = is_a(self.native, "pyarrow", "RecordBatch")
        return pa.Table.from_batches([self.native]) if is_batch else self.native

    @cached_property
    def names(self) -> list[Any]:
        return [None] if self.is_series else self.plain.column_names

    @cached_property
    def types(self) -> list[str]:
        return list(map(str, self.plain.schema.types))

    def _column(self, at: int) -> list[Any]:
        column, kind = self.plain.column(at), str(self.plain.schema.types[at])
        if kind.startswith(("date", "timestamp", "duration")):
            unit = "D" if kind.startswith("date32") else getattr(column.type, "unit", "ms")
            counts = column.cast(f"int{column.type.bit_width}").to_pylist()
            is_span, zone = kind.startswith("duration"), getattr(column.type, "tz", None)
            if far := far_texts(counts, unit, is_span=is_span, zone=zone):
                return [far.get(row) or cell.as_py() for row, cell in enumerate(column)]
        cells: list[Any] = column.to_pylist()
        return cells

    def replaced(self, columns: Mapping[int, list[Any]], names: list[Any]) -> Any:
        pa, made = sys.modules["pyarrow"], self.plain.columns
        for at, cells in columns.items():
            try:
                made[at] = pa.array(cells, made[at].type)
            except (pa.ArrowException, TypeError):  # the type cannot hold them, as of a fixed size
                made[at] = pa.array([None if each is None else str(each) for each in cells])
        return made[0] if self.is_series else pa.table(made, names=names)

    def _slice(self, start: int, stop: int) -> Any:
        return self.plain.slice(min(start, len(self.plain)), stop - start)

    def _take(self, rows: Sequence[int]) -> Any:
        # Batch by batch: a table's own `take` first copies all its chunks into one.
        pa = sys.modules["pyarrow"]
        batches = self.plain.to_batches()
        ends = list(itertools.accumulate(map(len, batches)))
        parts = []
        for at, run in itertools.groupby(rows, partial(bisect.bisect_right, ends)):
            batch = batches[at]
            start = ends[at] - len(batch)
            within = array.array("q", [row - start for row in run])
            # From a list, Arrow would import pandas to look at it.
            places = pa.Array.from_buffers(pa.int64(), len(within), [None, pa.py_buffer(within)])
            try:
                parts.append(batch.take(places))
            except pa.ArrowNotImplementedError:  # string views, which polars exports
                parts.append(pa.concat_batches([batch.slice(row, 1) for row in within]))
        return pa.Table.from_batches(parts, self.plain.schema)

    def _select(self, columns: list[int]) -> Any:
        return self.plain.select(columns)

    def _renamed(self, names: list[str]) -> Any:
        return self.plain.rename_columns(names)

    def _only_column(self, plain: Any) -> Any:
        return plain.column(0)


class _LazyPolars(Table):
    library = "polars"
    lazy = True

    @cached_property
    def _schema(self) -> Any:
        return self.native.collect_schema()

    @cached_property
    def names(self) -> list[Any]:
        return list(self._schema)

    @cached_property
    def types(self) -> list[str]:
        return list(map(str, self._schema.values()))

    def fetch(self, most: int | None) -> Table:
        return _Polars((self.native if most is None else self.native.head(most)).collect())


class _Relation(Table):
    library = "duckdb"
    lazy = True

    @cached_property
    def names(self) -> list[Any]:
        return list(self.native.columns)

    @cached_property
    def types(self) -> list[str]:
        return list(map(str, self.native.types))

    def fetch(self, most: int | None) -> Table:
        """Python's values in a pandas table: `df()` rounds decimals, and Arrow may be absent."""
        import pandas as pd

        # Always of a new relation, since the user's own may be halfway through its rows.
        query = self.native if most is None else self.native.limit(most)
        times = [at for at, kind in enumerate(self.types) if is_duckdb_time(kind)]
        query = query.select(", ".join(["*", *(f"#{at + 1}::VARCHAR" for at in times)]))
        width = len(self.names)
        rows = pd.DataFrame(query.fetchall(), columns=range(width + len(times)), dtype=object)
        for of_text, at in enumerate(times, width):
            exact = partial(exact_duckdb_time, kind=self.types[at])
            rows[at] = pd.Series(list(map(exact, rows[at], rows[of_text])), dtype=object)
        fetched = _Pandas(rows.iloc[:, :width].set_axis(self.names, axis="columns"))
        fetched.types = self.types
        return fetched
