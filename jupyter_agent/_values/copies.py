"""Scrubs data and objects. What holds a secret is copied, and anything else is returned itself."""

import contextlib
import copy
import dataclasses
import datetime as dt
import numbers
import sys
import traceback
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TypeVar

from .._core.items import Attachment
from .._core.tool import Displayed
from .literals import is_a
from .secrets import HIDDEN, Needles, needles
from .tables import Table, as_table

T = TypeVar("T")

_SCALARS = frozenset({type(None), bool, int, float, complex})
_WITHOUT_TEXT = (type(None), numbers.Number, dt.date, dt.time, dt.timedelta)
_CONTAINERS = frozenset({list, tuple, set, frozenset, dict})
_MANY = 100
_TEXT_FORMS = {"text/html": "_repr_html_", "text/markdown": "_repr_markdown_"}
_CELLS_AT_ONCE = 20_000


def scrub_data(value: T) -> T:
    """An object that cannot be copied without its secret gives way to its scrubbed text."""
    if not (known := needles()):
        return value
    walk = _Walk(known)
    try:
        clean: T = walk.visit(value)
        if clean is value or not walk.has_cycle:
            return clean
    except Exception:  # too deep, changing under us, or an object's own code
        pass
    try:
        text = repr(value)
    except Exception:  # nor can a card draw it, then
        return value
    return known.hide(text) if known.spans(text) else value  # type: ignore[return-value]


def holds_secret(value: object) -> bool:
    return scrub_data(value) is not value


def holds_mark(data: object) -> bool:
    """Whether JSON data has the mark that stands for a secret."""
    if isinstance(data, Mapping):
        return any(map(holds_mark, data.values()))
    if isinstance(data, list | tuple):
        return any(map(holds_mark, data))
    return isinstance(data, str) and HIDDEN in data


class _Walk:
    def __init__(self, known: Needles) -> None:
        self.has_cycle = False
        self._known = known
        self._open: set[int] = set()
        self._seen: dict[int, tuple[Any, Any]] = {}

    def visit(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if isinstance(value, str):
            return self._known.hide(value)
        if id(value) in self._open:
            self.has_cycle = True
            return value
        if id(value) not in self._seen:
            self._open.add(id(value))
            self._seen[id(value)] = value, self._compound(value)
            self._open.remove(id(value))
        return self._seen[id(value)][1]

    def _compound(self, value: Any) -> Any:
        if type(value) in _CONTAINERS and len(value) > _MANY and self._is_plainly_clean(value):
            return value
        if isinstance(value, list | tuple | set | frozenset):
            if (parts := self._changed(value)) is None:
                return value
            return value._make(parts) if hasattr(value, "_make") else parts
        if isinstance(value, Mapping):
            keys, parts = self._changed(value), self._changed(value.values())
            if keys is None and parts is None:
                return value
            return dict(zip(keys or value, parts or value.values(), strict=True))
        if isinstance(value, bytes | bytearray):
            text = value.decode("latin-1")
            return value if (clean := self._known.hide(text)) is text else clean.encode("latin-1")
        if isinstance(value, Attachment):
            return value
        if isinstance(value, Displayed):
            return self._bundle(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return self._record(value, [field.name for field in dataclasses.fields(value)])
        if is_a(value, "pydantic", "BaseModel"):
            return self._record(value, list(vars(value)))
        if table := as_table(value):
            if table.lazy:  # it has no rows yet, and a relation's text would run its query
                return value
            return self._pandas(value) if table.library == "pandas" else self._columnar(table)
        return self._other(value)

    def _is_plainly_clean(self, value: Any) -> bool:
        """Searches plain data a level at a time, which is many times quicker than a visit."""
        level, seen = [value], set[int]()
        while level:
            kinds = set(map(type, level)) - _CONTAINERS - {str}
            if not all(issubclass(kind, _WITHOUT_TEXT) for kind in kinds):
                return False
            if self._known.spans("\0".join([each for each in level if type(each) is str])):
                return False
            inner = {id(e): e for e in level if type(e) in _CONTAINERS and id(e) not in seen}
            seen.update(inner)
            values = (each.values() for each in inner.values() if type(each) is dict)
            level = list(chain(*inner.values(), *values))
        return True

    def _changed(self, parts: Iterable[Any]) -> list[Any] | None:
        old = list(parts)
        new = list(map(self.visit, old))
        return None if all(a is b for a, b in zip(old, new, strict=True)) else new

    def _record(self, value: Any, names: list[str]) -> Any:
        if (parts := self._changed(getattr(value, name, None) for name in names)) is None:
            return value
        clean = copy.copy(value)
        for name, part in zip(names, parts, strict=True):
            object.__setattr__(clean, name, part)
        return clean

    def _bundle(self, shown: Displayed) -> Displayed:
        # A picture is Base64, in which a short password could turn up by chance.
        texts = {k: v for k, v in shown.data.items() if not k.startswith("image/") or "svg" in k}
        data, metadata = self.visit(texts), self.visit(shown.metadata)
        if data is texts and metadata is shown.metadata:
            return shown
        return Displayed({**shown.data, **data}, metadata, shown.source)

    def _pandas(self, table: Any) -> Any:
        frame = table.to_frame() if table.ndim == 1 else table
        columns = {
            place: cells
            for place, dtype in enumerate(frame.dtypes)
            if dtype.kind in "OSU" and (cells := self._cells(frame.iloc[:, place]))
        }
        labels = [axis.dtype.kind in "OSU" and self._cells(axis) for axis in frame.axes]
        if not columns and not any(labels):
            return table
        clean = frame.copy(deep=False)
        for place, cells in columns.items():
            clean.isetitem(place, sys.modules["pandas"].array(cells, dtype=object))
        for axis, names in enumerate(labels):
            if names:
                clean = clean.set_axis(names, axis=axis)
        return clean.iloc[:, 0] if table.ndim == 1 else clean

    def _cells(self, column: Any) -> list[Any] | None:
        cells = column.to_numpy(dtype=object)
        starts = range(0, len(cells), _CELLS_AT_ONCE)
        parts = (cells[start : start + _CELLS_AT_ONCE].tolist() for start in starts)
        return self._changed(cells) if any(map(self._may_hold_secret, parts)) else None

    def _may_hold_secret(self, cells: list[Any]) -> bool:
        """Searched many at a time, as one text. Few columns then need a look at each cell."""
        try:
            text = "\0".join(cells)
        except TypeError:
            text = "\0".join(map(str, cells))
        return bool(self._known.spans(text))

    def _columnar(self, table: Table) -> Any:
        columns = {}
        for at, dtype in enumerate(table.frame.schema.dtypes()):
            if dtype.is_numeric() or dtype.is_temporal() or dtype.is_boolean():
                continue
            column, starts = table.select([at]), range(0, table.length or 0, _CELLS_AT_ONCE)
            parts = (column.page(start, start + _CELLS_AT_ONCE).column(0) for start in starts)
            if any(map(self._may_hold_secret, parts)) and (new := self._changed(table.column(at))):
                columns[at] = new
        names = self._changed(table.names)
        return table.replaced(columns, names or table.names) if columns or names else table.native

    def _other(self, value: Any) -> Any:
        """By the text that a card could draw of it."""
        forms = {"text/plain": repr(value)}
        if isinstance(value, BaseException):
            forms["text/plain"] = "".join(traceback.format_exception(value))
        for mime, name in _TEXT_FORMS.items():
            if hasattr(type(value), name):
                with contextlib.suppress(Exception):  # the card will say so
                    forms[mime] = getattr(value, name)()
        forms = {mime: text for mime, text in forms.items() if text is not None}
        if (clean := self.visit(forms)) is forms:
            return value
        is_rich = len(forms) > 1
        return Displayed(clean) if is_rich else clean["text/plain"]
