"""Takes the state of an object and of everything inside it."""

import dataclasses
import enum
import functools
import random
import types
from collections.abc import Iterable
from typing import Any

from ..literals import is_a
from .buffers import Room
from .frames import Frame
from .states import (
    BULK_ITEMS,
    Array,
    Attributes,
    Bulk,
    Exported,
    Foreign,
    Holder,
    Items,
    Slots,
    State,
    Unseen,
)

MAX_OBJECTS = 20_000
MAX_ITEMS = 2_000_000
"""Both are for one variable."""

States = dict[int, State]
"""By the id of the object, which each state keeps alive."""

_CONSTANT = (
    *(str, bytes, int, float, complex, range, slice, frozenset, type(None), type(...)),
    *(types.ModuleType, types.GetSetDescriptorType, types.MemberDescriptorType, enum.Enum),
)
_CONSTANT_PACKAGES = {
    *("datetime", "decimal", "fractions", "pathlib", "re", "uuid", "zoneinfo", "typing"),
    *("_abc", "dataclasses", "jupyter_agent"),
}
_HEAP_TYPE = 1 << 9


def walk(root: Any, room: Room | None, taken: States, namespace: dict[str, Any]) -> States:
    """The states under `root`. Those in `taken` are reused, and new ones are added to it."""
    found: States = {}
    waiting = _mutable([root])
    items = MAX_ITEMS
    for value in waiting:  # it grows, so that what is nearest to the root comes first
        if id(value) in found:
            continue
        if len(found) >= MAX_OBJECTS:
            found[id(value)] = Unseen(value)
            break
        state = taken.get(id(value)) or state_of(value, room, namespace, items)
        found[id(value)] = taken[id(value)] = state
        items -= len(state.parts)
        if len(waiting) <= MAX_ITEMS:
            waiting += _mutable(state.parts) + _added_by_subclass(value, namespace)
    return found


def _mutable(values: Iterable[Any]) -> list[Any]:
    kinds = {kind for kind in set(map(type, values)) if not _is_constant(kind)}
    return [value for value in values if type(value) in kinds] if kinds else []


def _added_by_subclass(value: Any, namespace: dict[str, Any]) -> list[Any]:
    """The state of a container or a table leaves out the methods and attributes of the user's."""
    kind = type(value)
    if not _is_users(kind, namespace):
        return []
    if issubclass(kind, Items.KINDS):
        return [kind, object.__getattribute__(value, "__dict__")] if kind.__dictoffset__ else [kind]
    return [kind] if is_a(value, "pandas", "DataFrame", "Series") else []


@functools.lru_cache(maxsize=512)
def _is_constant(kind: type) -> bool:
    package = str(kind.__module__).partition(".")[0]
    bases = {base.__name__ for base in kind.__mro__}
    if package == "pandas":
        return bases.isdisjoint({"NDFrame", "ExtensionArray"})
    if package == "numpy" and not bases.isdisjoint(
        {"generic", "dtype", "ufunc", "_ArrayFunctionDispatcher"}
    ):
        return True
    return issubclass(kind, _CONSTANT) or package in _CONSTANT_PACKAGES


def state_of(
    value: Any, room: Room | None, namespace: dict[str, Any], items: int = MAX_ITEMS
) -> State:
    try:
        return _state_of(value, room, namespace, items)
    except Exception:  # an odd subclass, or no memory for a copy, must not keep code from running
        return Unseen(value)


def _state_of(value: Any, room: Room | None, namespace: dict[str, Any], items: int) -> State:
    kind = type(value)
    if value is namespace:
        return State(value)
    if issubclass(kind, (*Items.KINDS, tuple)):
        if len(value) > items:
            return Unseen(value)
        if len(value) > BULK_ITEMS:
            return Bulk(value, items)
        return Holder(value, value) if issubclass(kind, tuple) else Items(value)
    if is_a(value, "pandas", "DataFrame", "Series"):
        return Frame(value, room)
    if is_a(value, "numpy", "ndarray") and not is_a(value, "numpy", "memmap"):
        return Array(value, room)
    if kind is bytearray and len(value) <= items:
        return Exported(value, bytes(value), functools.partial(value.__setitem__, slice(None)))
    if kind is random.Random:
        return Exported(value, value.getstate(), value.setstate)
    if is_a(value, "numpy.random", "RandomState"):
        return Exported(value, value.get_state(legacy=False), value.set_state)
    if is_a(value, "numpy.random", "Generator"):
        bits = value.bit_generator
        return Exported(value, bits.state, functools.partial(setattr, bits, "state"))
    if kind is types.CellType:
        return Slots(value, [vars(kind)["cell_contents"]], [])
    if issubclass(kind, type):
        return Attributes(value, value.__bases__) if _is_users(value, namespace) else State(value)
    if (parts := _behind_callable(value, namespace)) is not None:
        return Holder(value, parts)
    attributes = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
    if is_a(value, "matplotlib.artist", "Artist"):
        return Foreign(value, {})  # drawing it changes its attributes
    if not _is_plain_data(value, namespace):
        return Foreign(value, attributes)
    members = (each for base in kind.__mro__ for each in vars(base).values())
    slots = [each for each in members if type(each) is types.MemberDescriptorType]
    if kind is types.SimpleNamespace:
        slots = []
    return Slots(value, slots, [kind, attributes] if kind.__dictoffset__ else [kind])


def _behind_callable(value: Any, namespace: dict[str, Any]) -> list[Any] | None:
    """What calling it could change, apart from the variables that it names."""
    kind = type(value)
    if kind is types.FunctionType:
        if value.__globals__ is not namespace:  # a library's, or its wrapper around the user's
            return [vars(value).get("__wrapped__")]
        return [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
    if kind is types.MethodType:
        return [value.__self__, value.__func__]
    if kind is types.BuiltinMethodType:
        return [value.__self__]
    if kind is functools.partial:
        return [value.func, value.args, value.keywords]
    if kind in (staticmethod, classmethod):
        return [value.__func__]
    if kind is property:
        return [value.fget, value.fset]
    return None


def _is_users(kind: type, namespace: dict[str, Any]) -> bool:
    here = ("__main__", namespace.get("__name__", "builtins"))
    return bool(kind.__flags__ & _HEAP_TYPE) and kind.__module__ in here


def _is_plain_data(value: Any, namespace: dict[str, Any]) -> bool:
    kind = type(value)
    return (
        all(_is_users(base, namespace) or base.__module__ == "abc" for base in kind.__mro__[:-1])
        and kind is not object
    ) or (
        kind is types.SimpleNamespace
        or dataclasses.is_dataclass(kind)
        or is_a(value, "pydantic", "BaseModel")
        or is_a(value, "sklearn.base", "BaseEstimator")
    )


def unchanged(before: State, now: State) -> bool:
    if type(before) is Unseen:
        return True
    try:
        return type(before) is type(now) and before.same(now)
    except Exception:  # labels or cells that cannot be compared
        return False
