"""Reads the objects that are neither plain data nor tables."""

import contextlib
import functools
import inspect
import itertools
import pickle
import sys
import types
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from typing import Any, Literal, get_args, get_origin

import xxhash

from .._values.literals import DICTS, is_a
from ..tools._python.fingerprints import of_variable
from .credentials import is_credential
from .on_disk import LIBRARIES

CONTAINERS = (*DICTS, list, tuple, set, frozenset)
_PLAIN = (*CONTAINERS, str, int, float)
_MOST_LEVELS, _MOST_ATTRIBUTES, _MOST_BYTES = 30, 100, 10**9
_ADDRESS = "_stop_words_id"
"""Where scikit-learn's vectorizers keep a place in memory."""


def is_users(space: dict[str, Any]) -> bool:
    """Whether these globals are a notebook's or a module's that is not installed."""
    if file := space.get("__file__"):
        return not str(file).startswith(LIBRARIES)
    return space.get("__spec__") is None


def is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or is_users(vars(module))


def is_users_function(value: Any) -> bool:
    return type(value) is types.FunctionType and is_users(value.__globals__)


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


def wrapped_by(value: Any) -> list[Any]:
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.BuiltinMethodType):  # as in `rates.get`
        return [value.__name__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if is_a(value, "sqlite3", "Cursor"):
        return [value.connection]
    if is_a(value, "sqlalchemy.orm", "Session"):
        return [value.bind]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, functools.singledispatchmethod):
        return [value.dispatcher]
    if isinstance(value, types.MappingProxyType):
        return [dict(value)]
    if isinstance(value, KeysView | ValuesView | ItemsView):
        return [list(value)]
    if get_origin(value) is Literal:  # which may have been made from a set
        return sorted(get_args(value), key=repr)
    if origin := get_origin(value):  # as in `list[Rate]`
        is_named = isinstance(origin, type) and origin is not types.UnionType
        return [origin, *get_args(value)] if is_named else [*get_args(value)]
    inner = inspect.getattr_static(value, "__wrapped__", None)
    if not callable(inner) or is_users_class(type(value)):
        return []
    overloads = inspect.getattr_static(value, "registry", None)  # of `singledispatch`
    return [overloads if isinstance(overloads, types.MappingProxyType) else inner]


def pickled(value: Any, left: list[Any]) -> str:
    """The user's code in it is added to `left`.

    Raises for what holds a socket or a lock, or is too large.
    """
    hashed, size = xxhash.xxh3_64(), 0

    def write(data: Any) -> None:
        nonlocal size
        hashed.update(data)
        if (size := size + memoryview(data).nbytes) > _MOST_BYTES:
            raise OverflowError

    class Steady(pickle.Pickler):
        def persistent_id(self, part: Any) -> Any:
            if type(part) is dict and len(part) <= _MOST_ATTRIBUTES:
                kept = {n: e for n, e in part.items() if n != _ADDRESS and not is_credential(n, e)}
                return kept if len(kept) < len(part) else None
            is_code = is_users_class(part) if isinstance(part, type) else is_users_function(part)
            is_apart = is_code or type(part) in (set, frozenset)
            return of_variable("", part, left) if is_apart else None

    pickler = Steady(types.SimpleNamespace(write=write), 4)
    pickler.fast = True  # or the bytes would depend on which equal values are one object
    pickler.dump(value)
    return hashed.hexdigest()


def subclassed_in(container: Any) -> Iterator[Any]:
    """What passes for plain data in it, as a named tuple or a `defaultdict` does."""
    level, seen = [container], set[int]()
    for _ in range(_MOST_LEVELS):
        kinds = {kind for kind in set(map(type, level)) if issubclass(kind, _PLAIN)}
        if subclasses := kinds.difference(_PLAIN):
            yield from (each for each in level if type(each) in subclasses)
        if not (kinds := {kind for kind in kinds if issubclass(kind, CONTAINERS)}):
            return
        holders = {id(each): each for each in level if type(each) in kinds and id(each) not in seen}
        seen.update(holders)
        values = (each.values() for each in holders.values() if isinstance(each, DICTS))
        level = list(itertools.chain(*holders.values(), *values))


def in_order(left: list[Any]) -> list[Any]:
    """What `of_variable` left, in the same order in each kernel."""
    found = []
    for each in left:
        if type(each) is list:
            members = [(digest, in_order(own)) for digest, own in each]
            members.sort(key=lambda member: (member[0], list(map(_place, member[1]))))
            found += [value for _, own in members for value in own]
        else:
            found.append(each)
    return found


def _place(value: Any) -> tuple[int, int, str]:
    with contextlib.suppress(Exception):  # it has no content to compare
        if type(value) is not types.FunctionType:
            return 0, 0, pickled(value, [])
        code, held = value.__code__, [each.cell_contents for each in value.__closure__ or ()]
        column = max(end or 0 for *_, end in code.co_positions())
        return code.co_firstlineno, column, of_variable("", [value.__defaults__, held], [])
    return 0, 0, ""
