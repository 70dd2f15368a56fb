"""Describes a table of any library: its shape, and each column's type, nulls and values."""

import contextlib
import functools
import re
from typing import Any

from ..credentials import HIDDEN, is_secret_name, without_secrets
from ..literals import MAX_STRING, label, scalar
from ..secrets import scrub
from .adapter import Table, failures
from .listing import MAX_DETAILED, MAX_NAMED, Listing, type_text

MOST_READ_WHOLE = 50_000
SAMPLE_ROWS = 10_000

_MAX_CATEGORIES = 12
_MAX_NUMBERS = 5
_MAX_VALUES_CHARACTERS = 300
_MAX_TYPE = 120
_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 40
_CANDIDATES = 300
_DIGITS, _LETTERS = re.compile(r"\d[\d,.]*"), re.compile(r"[^\W\d]+(?: [^\W\d]+)*")


def kind_of(table: Table) -> str:
    kind = type(table.native).__name__
    return kind if table.library == "pandas" else f"{table.library} {kind}"


def describe_table(name: str, table: Table, *, values: bool, most: int = MAX_NAMED) -> Listing:
    """Of its first `most` columns. A lazy table gives its schema, and is not run."""
    count, labels = len(table.names), [label(each) for each in table.names[:most]]
    if table.length is None:
        head = f"{name}: {kind_of(table)}, not run, {count:,} columns"
        return Listing(head, "columns", count, labels, functools.partial(_type, table))
    columns = _Columns(table, values)
    rows, index = f"{name}: {kind_of(table)}, {table.length:,} rows", _index(table.index)
    caveat = f" (nulls and values are from a sample of {SAMPLE_ROWS:,} rows)" * columns.is_sample
    if table.is_series:
        return Listing(f"{rows}{index}{caveat}, {columns.facts(0)}")
    head = f"{rows}, {count:,} columns{index}"
    return Listing(head, "columns", count, labels, functools.cache(columns.facts), caveat)


def _index(index: Any) -> str:
    if index is None:
        return ""
    if any(name is not None for name in index.names):
        return f", indexed by {', '.join(label(name) for name in index.names[:5])}"
    return "" if index.dtype.kind == "i" else f", index of {index.dtype.name[:60]}"


def _type(table: Table, at: int) -> str:
    return type_text(table.types[at], _MAX_TYPE)


class _Columns:
    def __init__(self, table: Table, values: bool) -> None:
        self._table, self._values, self._length = table, values, table.length or 0
        self.is_sample = self._length > MOST_READ_WHOLE
        # A range or a count is easily taken for the whole column's.
        self._where = " in the sample" * self.is_sample

    @functools.cached_property
    def _sample(self) -> Table:
        table = self._table
        if len(table.names) > MAX_DETAILED:
            table = table.select(range(MAX_DETAILED))
        return table.sample(SAMPLE_ROWS) if self.is_sample else table

    def facts(self, at: int) -> str:
        name = self._table.names[at]
        is_secret = any(map(is_secret_name, name if type(name) is tuple else (name,)))
        facts = [_type(self._table, at)]
        # An exotic type, or a change on another thread, must not cost the other columns.
        with contextlib.suppress(*failures()):
            column = self._sample.frame.get_column(str(at))
            facts.append(self._counted(column.null_count(), "null"))
            present = column.drop_nulls()
            if self._table.library != "pandas" and column.dtype.is_float():
                is_nan = present.is_nan()
                facts.append(self._counted(is_nan.sum(), "NaN"))
                present = present.filter(~is_nan)
            if self._values and not is_secret and len(present):
                facts.append(self._summary(at, present))
        return ", ".join(filter(None, facts))

    def _counted(self, count: float, what: str) -> str:
        if not (count and self.is_sample):
            return f"{count:,} {what}" if count else ""
        estimate = int(float(f"{count * self._length / SAMPLE_ROWS:.2g}"))
        return f"about {min(estimate, self._length):,} {what}"

    def _summary(self, at: int, present: Any) -> str:
        if self._table.types[at] == "category":
            return self._of_categories(present.to_native())
        # Whatever their first cells are, pandas' objects may be of any type.
        if self._table.types[at] != "object":
            with contextlib.suppress(NotImplementedError):  # as for Arrow's durations
                return self._of_one_type(present)
        return self._of_objects([each for each in self._sample.column(at) if each is not None])

    def _of_one_type(self, present: Any) -> str:
        import narwhals as nw

        dtype = present.dtype
        if dtype in (nw.Datetime, nw.Date):
            years = present.dt.year()  # as when seconds were taken for milliseconds
            if years.null_count() or years.min() < 1 or years.max() > 9999:
                return "has dates outside the years 1 to 9999"
            return self._range(present.min(), present.max())
        if dtype.is_numeric() or dtype == nw.Duration:
            # The first few settle it for most columns, and spare the hashing of them all.
            few = all(part.n_unique() <= _MAX_NUMBERS for part in (present.head(50), present))
            listed = _listed(sorted(present.unique().to_list())) if few else ""
            return listed or self._range(present.min(), present.max())
        if dtype in (nw.String, nw.Categorical, nw.Enum):
            distinct = present.unique(maintain_order=True)
            return self._of_distinct(distinct.head(_CANDIDATES).to_list(), len(distinct))
        if dtype.is_nested() or dtype in (nw.Boolean, nw.Binary):
            return ""
        raise NotImplementedError

    def _of_categories(self, column: Any) -> str:
        categories = column.dtype.categories
        listed = _listed(list(categories)) if len(categories) <= _MAX_CATEGORIES else ""
        used = list(column.unique()[:_CANDIDATES])
        return listed or f"{len(categories):,} categories{_such_as(used)}"

    def _of_objects(self, cells: list[Any]) -> str:
        # Counting distinct cells hashes and compares them, which would run an unknown type's code.
        kinds = dict(zip(map(type, cells), cells, strict=True))
        if any(scalar(example) is None for example in kinds.values()):
            return "holds " + ", ".join(sorted(each.__name__ for each in kinds)[:3])
        distinct = list(dict.fromkeys(cells))
        if len(distinct) > _MAX_CATEGORIES and len(kinds) == 1 and str not in kinds:
            with contextlib.suppress(TypeError):  # they have no order
                span = self._range(min(distinct), max(distinct))
                return f"{len(distinct):,} distinct{self._where}, {span}"
        return self._of_distinct(distinct[:_CANDIDATES], len(distinct))

    def _of_distinct(self, first: list[Any], count: int) -> str:
        listed = _listed(first) if count <= _MAX_CATEGORIES else ""
        if listed and not any(type(each) is str and len(each) > MAX_STRING for each in first):
            return listed
        return (listed or f"{count:,} distinct{self._where}") + _such_as(first)

    def _range(self, least: Any, most: Any) -> str:
        return f"from {_shown(least)} to {_shown(most)}{self._where}"


def _shown(value: Any) -> str:
    return scalar(value) or f"<{type(value).__name__}>"


def _listed(distinct: list[Any]) -> str:
    text = ", ".join(map(_shown, distinct))
    return f"values {text}" if len(text) <= _MAX_VALUES_CHARACTERS else ""


def _such_as(distinct: list[Any]) -> str:
    """Values of different forms come first, since an "n/a" among prices is what breaks code."""
    firsts: dict[object, int] = {}
    for at, each in enumerate(distinct):
        firsts.setdefault(_form(each), at)
    chosen = list(dict.fromkeys([*firsts.values(), *range(_EXAMPLES)]))
    examples = (_example(distinct[at]) for at in chosen[:_EXAMPLES] if at < len(distinct))
    return f", such as {', '.join(dict.fromkeys(examples))}"


def _form(value: Any) -> object:
    if type(value) is not str:
        return type(value)
    return _LETTERS.sub("a", _DIGITS.sub("9", value[:_EXAMPLE_CHARACTERS]))


def _example(value: Any) -> str:
    if type(value) is not str or len(value) <= _EXAMPLE_CHARACTERS:
        return _shown(value)
    # Before it is cut, since its start alone could hold half of a secret.
    safe = without_secrets(scrub(value)[: 20 * MAX_STRING])
    return HIDDEN if safe is None else repr(f"{safe[:_EXAMPLE_CHARACTERS]}…")
