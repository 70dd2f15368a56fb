"""Reads the objects that are neither plain data nor tables."""

import contextlib
import functools
import inspect
import pickle
import types
from collections.abc import Container, Iterator
from typing import Any

import xxhash

from ...tools._python.fingerprints import of_variable

_MOST_BYTES = 10**9


def attributes(value: Any) -> dict[str, Any]:
    """Without those that a `cached_property` fills in."""
    slots, cached = _declared_by(type(value))  # type: ignore[arg-type]
    found = {name: getattr(value, name, None) for name in slots} | getattr(value, "__dict__", {})
    return {n: each for n, each in found.items() if n not in cached and not n.startswith("__")}


@functools.lru_cache(maxsize=32)
def _declared_by(kind: type) -> tuple[list[str], set[str]]:
    members = inspect.getmembers_static(kind)
    slots = [name for name, each in members if inspect.ismemberdescriptor(each)]
    return slots, {name for name, each in members if isinstance(each, functools.cached_property)}


def pickled(value: Any) -> str:
    """Raises for what holds a socket or a lock, or is too large."""
    hashed, size = xxhash.xxh3_64(), 0

    def write(data: Any) -> None:
        nonlocal size
        hashed.update(data)
        if (size := size + memoryview(data).nbytes) > _MOST_BYTES:
            raise OverflowError

    class Steady(pickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            return of_variable("", part) if type(part) in (set, frozenset) else None

    pickler = Steady(types.SimpleNamespace(write=write), 4)
    pickler.fast = True  # or the bytes would depend on which equal values are one object
    pickler.dump(value)
    return hashed.hexdigest()


def in_order(left: list[Any], without: Container[int]) -> Iterator[Any]:
    """What `of_variable` left, in the same order in each kernel. `without` has ids."""
    for each in left:
        if type(each) is list:
            yield from sorted(in_order(each, without), key=_place)
        elif id(each) not in without:
            yield each


def _place(value: Any) -> tuple[str, int]:
    if type(value) is types.FunctionType:
        return value.__qualname__, value.__code__.co_firstlineno
    with contextlib.suppress(Exception):
        return pickled(value), 0
    return type(value).__qualname__, 0
