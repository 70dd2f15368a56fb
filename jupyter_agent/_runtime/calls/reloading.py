"""Notices that a function has been changed in place, as `%autoreload` does."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, get_args

from .functions import options_of
from .signatures import hints_of, written


class Reading:
    """All that a tool was made from, by identity: a default may have no usable `==`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._types = list(dict.fromkeys(_classes(tuple(hints_of(function).values()), set())))
        self._parts = list(self._read())

    @property
    def is_current(self) -> bool:
        return list(map(id, self._read())) == list(map(id, self._parts))

    def _read(self) -> Iterator[object]:
        function = written(self._function)
        yield from options_of(self._function).values()
        if inspect.isfunction(function := getattr(function, "__func__", function)):
            yield from (function.__code__, function.__doc__, function.__defaults__)
            yield from (function.__kwdefaults__, *function.__annotations__.values())
        for kind in self._types:
            yield from (vars(kind).get(name) for name in _FIELDS)


_FIELDS = ("__annotations__", "__dataclass_fields__", "__pydantic_fields__", "_member_map_")


def _classes(hints: tuple[Any, ...], seen: set[int]) -> Iterator[type]:
    for hint in hints:
        if id(hint) not in seen:
            seen.add(id(hint))
            if isinstance(hint, type):
                yield hint
            fields = getattr(hint, "__annotations__", {}) if isinstance(hint, type) else {}
            inner = tuple(fields.values()) if isinstance(fields, dict) else ()
            yield from _classes((*get_args(hint), *inner), seen)
