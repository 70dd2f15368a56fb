"""One object at one moment, one level deep.

A state is put back into the object itself, so that every alias of it and every container that
holds it is restored too.
"""

import collections
import contextlib
import operator
import pickle
import sys
from collections.abc import Callable, Sequence, Set
from functools import cached_property
from itertools import accumulate, chain, compress
from typing import Any

from ...._values.literals import is_a
from .buffers import Allowance, Buffer, Room
from .kinds import all_constant, mutable

BULK_ITEMS = 1000

_BULK_DEPTH = 6
_DESCRIPTIONS = ("__doc__", "__name__", "__hash__")
_HINT_MAKERS = ("__annotate__", "__annotate_func__")
"""Python's own functions for a class's annotations, which lead to all of the notes on it."""


class State:
    parts: Sequence[Any] = ()
    """The objects inside, which have states of their own."""
    buffers: Sequence[Buffer] = ()
    opaque = False
    """Whether there is more to it than can be seen."""
    too_large = False
    """Whether that is because of its size."""
    obstacle = "too large to copy"
    """Why it is not `recoverable`."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def complete(self) -> bool:
        """False if an edit could go unnoticed."""
        return not self.opaque and all(buffer.known for buffer in self.buffers)

    @property
    def length(self) -> int:
        return len(self.parts)

    def save(self, room: Room) -> None:
        """Make it outlast edits, and keep what it takes to reverse them."""
        for buffer in self.buffers:
            buffer.save(room)

    def same(self, other: Any) -> bool:
        """`other` is a state of the same object."""
        return True

    def learn_from(self, later: "State") -> None:
        copies = {buffer.place: buffer for buffer in later.buffers if buffer.copied}
        for buffer in self.buffers:
            if buffer.place in copies:
                buffer.learn_from(copies[buffer.place])

    def recoverable(self) -> bool:
        return all(buffer.recoverable() for buffer in self.buffers)

    def restore(self) -> None:
        for buffer in self.buffers:
            buffer.restore()

    def seal(self, checksums: Allowance | None = None) -> None:
        """Make it outlast edits, with no copy."""
        for buffer in self.buffers:
            buffer.seal(checksums)

    def memory(self) -> dict[int, int]:
        held = {id(self.value): 200 + 40 * len(vars(self).get("parts", ()))}
        for buffer in self.buffers:
            held |= buffer.memory()
        return held


def identical(these: Sequence[Any], those: Sequence[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))


class Holder(State):
    """Cannot change, though what it holds can."""

    def __init__(self, value: Any, parts: Sequence[Any]) -> None:
        self.value, self.parts = value, parts


class Items(State):
    """A list, a deque, a set or a dict."""

    KINDS: tuple[type, ...] = (collections.OrderedDict, dict, list, set, collections.deque)

    def __init__(self, value: Any) -> None:
        self.value = value
        # The base's methods, since a subclass may give its own another meaning.
        base: Any = next(kind for kind in self.KINDS if issubclass(type(value), kind))
        self._kind = base
        self._keys = list(self._kind.__iter__(value))
        self.items = list(base.values(value)) if isinstance(value, dict) else self._keys
        self.parts = self.items if self.items is self._keys else self.items + mutable(self._keys)

    @property
    def length(self) -> int:
        return len(self._keys)

    def same(self, other: "Items") -> bool:
        if self._kind is set:
            return set(map(id, self._keys)) == set(map(id, other._keys))
        return identical(self._keys, other._keys) and (
            self.items is self._keys or identical(self.items, other.items)
        )

    def restore(self) -> None:
        self._kind.clear(self.value)
        if self.items is not self._keys:
            for key, item in zip(self._keys, self.items, strict=True):
                self._kind.__setitem__(self.value, key, item)
        else:
            (set.update if self._kind is set else self._kind.extend)(self.value, self._keys)


def container(value: Any) -> State:
    for kind in (tuple, frozenset):
        if issubclass(type(value), kind):
            return Holder(value, list(kind.__iter__(value)))
    return Items(value)


class TooLarge(Exception):
    """More items than may be looked at."""


class Bulk(State):
    """A long container with all the plain ones in it, such as a list of records.

    Each level is read in a few passes of C, which is 20 times faster than a state for each record.
    """

    def __init__(self, value: Any, room: int) -> None:
        self.value = value
        self._top = container(value)
        self._levels: list[tuple[type, list[Any], list[int], list[Any], list[Any]]] = []
        self._count = len(self._top.parts)
        others: list[Any] = []
        level = self._top.parts
        for _ in range(_BULK_DEPTH):
            kinds = set(map(type, level))
            if rest := kinds - {dict, list, tuple, str, int, float, bool, type(None)}:
                others += _of_kinds(level, rest)
            inner: list[Any] = []
            for kind in filter(kinds.__contains__, (dict, list, tuple)):
                holders = _of_kinds(level, {kind})
                sizes = list(map(len, holders))
                self._count += sum(sizes)
                if self._count > room:
                    raise TooLarge
                keys = list(chain.from_iterable(holders))
                items = (
                    list(chain.from_iterable(map(dict.values, holders))) if kind is dict else keys
                )
                self._levels.append((kind, holders, sizes, keys, items))
                inner += items
                others += mutable(keys) if kind is dict else ()
            level = inner
        self.parts = [*others, *level]

    @property
    def length(self) -> int:
        return self._top.length

    def same(self, other: "Bulk") -> bool:
        return self._top.same(other._top) and all(
            this[2] == that[2] and identical(this[3], that[3]) and identical(this[4], that[4])
            for this, that in zip(self._levels, other._levels, strict=True)
        )

    def restore(self) -> None:
        self._top.restore()
        for kind, holders, sizes, keys, items in self._levels:
            for holder, size, end in zip(holders, sizes, accumulate(sizes), strict=True):
                if kind is list:
                    holder[:] = items[end - size : end]
                elif kind is dict:
                    holder.clear()
                    holder.update(zip(keys[end - size : end], items[end - size : end], strict=True))

    def memory(self) -> dict[int, int]:
        return {id(self.value): 60 * self._count}


def _of_kinds(values: Sequence[Any], kinds: set[type]) -> list[Any]:
    return list(compress(values, map(kinds.__contains__, map(type, values))))


class Array(State):
    def __init__(self, value: Any) -> None:
        import numpy as np

        self.value = value
        self.buffers = [Buffer(value if type(value) is np.ndarray else np.asarray(value))]
        self._writeable = value.flags.writeable

    @cached_property
    def parts(self) -> Sequence[Any]:  # type: ignore[override]
        return cells_of(self.buffers[0].array)

    def save(self, room: Room) -> None:
        super().save(room)
        if self.buffers[0].copied:
            self.obstacle = "its size or type was changed in place"

    def same(self, other: "Array") -> bool:
        return self._writeable == other._writeable and self.buffers[0].same(other.buffers[0])

    def restore(self) -> None:
        super().restore()
        self.value.flags.writeable = self._writeable


def cells_of(array: Any) -> Sequence[Any]:
    """The cells of an array that can be edited in their turn, such as lists."""
    if array.dtype.names:
        return [cell for name in array.dtype.names for cell in cells_of(array[name])]
    if array.dtype.kind != "O":
        return ()
    pandas = sys.modules.get("pandas")
    text_is_constant = array.size > BULK_ITEMS and all_constant(str)
    cells = []
    for row in array if array.ndim == 2 and len(array) < array.shape[1] else [array]:
        flat = row.ravel(order="K")
        # Three times faster than the general way, for the usual column of text.
        if not (pandas and text_is_constant and pandas.api.types.infer_dtype(flat) == "string"):
            cells += mutable(flat)
    return [cells] if len(cells) > BULK_ITEMS else cells


class Fields(State):
    """The attributes of a library's object, among which are caches that reading fills."""

    def __init__(self, value: Any, ignored: Set[str] = frozenset()) -> None:
        self.value = value
        self._all = dict(getattr(value, "__dict__", ()))
        self._own = {name: each for name, each in self._all.items() if name not in ignored}
        self.parts = list(self._own.values())

    def same(self, other: "Fields") -> bool:
        return self._own.keys() == other._own.keys() and all(
            each is other._own[name] for name, each in self._own.items()
        )

    def restore(self) -> None:
        attributes = getattr(self.value, "__dict__", {})
        for name in attributes.keys() - self._all.keys():
            del attributes[name]
        attributes.update(self._all)


class Exported(State):
    """An object that can give its state as plain data and take it back, as a generator can."""

    def __init__(self, value: Any, data: Any, put: Callable[[Any], object]) -> None:
        self.value, self._data, self._put = value, data, put
        self._bytes = pickle.dumps(data)

    def same(self, other: "Exported") -> bool:
        return self._bytes == other._bytes

    def restore(self) -> None:
        self._put(self._data)

    def memory(self) -> dict[int, int]:
        return {id(self.value): 2 * len(self._bytes)}


class Slots(State):
    """What some descriptors give for `owner`, which is the object itself unless it is given."""

    def __init__(
        self, value: Any, slots: Sequence[Any], parts: Sequence[Any] = (), owner: Any = None
    ) -> None:
        self.value, self._slots = value, slots
        self._owner = value if owner is None else owner
        self._held = [_read(slot, self._owner) for slot in slots]
        self.parts = [*parts, *(each for each in self._held if each is not _EMPTY)]

    def same(self, other: "Slots") -> bool:
        return identical(self._held, other._held)

    def restore(self) -> None:
        for slot, held in zip(self._slots, self._held, strict=True):
            if _read(slot, self._owner) is held:
                continue
            if held is _EMPTY:
                slot.__delete__(self._owner)
            else:
                slot.__set__(self._owner, held)


_EMPTY = object()


def _read(slot: Any, value: Any) -> Any:
    try:
        return slot.__get__(value)
    except (AttributeError, ValueError):
        return _EMPTY


class Attributes(State):
    """A class of the user's, which often serves as a holder of settings."""

    def __init__(self, value: type, inherited: Sequence[Any]) -> None:
        self.value = value
        self._own = {
            name: each
            for name, each in {**vars(value), "__name__": value.__name__}.items()
            # Python and libraries keep their notes on a class under such names.
            if not name.startswith("__") or name in _DESCRIPTIONS or callable(each)
            if name not in _HINT_MAKERS
        }
        self.parts = [*self._own.values(), *inherited]

    def same(self, other: "Attributes") -> bool:
        return self._own.keys() == other._own.keys() and all(
            each is other._own[name] for name, each in self._own.items()
        )

    def restore(self) -> None:
        now = Attributes(self.value, ())._own
        for name in now.keys() - self._own.keys():
            delattr(self.value, name)
        for name, each in self._own.items():
            if now.get(name, _EMPTY) is not each:
                setattr(self.value, name, each)


class Shared(State):
    """A module, or a library's class or function. Only the members that the code names count."""


class Foreign(State):
    """A library's object. Putting old attributes back into, say, a client could break it."""

    opaque = True

    def __init__(self, value: Any, attributes: dict[Any, Any]) -> None:
        self.value = value
        self.obstacle = f"a {type(value).__name__} cannot be saved"
        # Private attributes are often caches, which reading fills.
        self._public = [each for name, each in attributes.items() if str(name)[:1] != "_"]
        self._rows_written = None
        if is_a(value, "sqlite3", "Connection", "Cursor"):
            self.obstacle = "what was written to its database stays"
            with contextlib.suppress(Exception):  # it is closed
                self._rows_written = getattr(value, "connection", value).total_changes

    def same(self, other: "Foreign") -> bool:
        counts = {self._rows_written, other._rows_written} - {None}
        return identical(self._public, other._public) and len(counts) < 2

    def recoverable(self) -> bool:
        return False


class Unseen(State):
    """Too large to look into."""

    opaque = too_large = True
