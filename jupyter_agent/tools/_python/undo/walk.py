"""Takes the state of an object and of everything inside it."""

import array
import collections
import copy
import functools
import gc
import random
import types
import weakref
from typing import Any

from ...._values.literals import FROZEN_DICTS, is_a
from ...._values.tables import as_table
from .columnar import Columnar
from .columns import Column, Labels
from .frames import Frame
from .kinds import are_users, descends, extends_constant, is_users, mutable, package_of
from .members import Member, member
from .states import (
    BULK_ITEMS,
    Array,
    Attributes,
    Bulk,
    Exported,
    Fields,
    Foreign,
    Holder,
    Items,
    Shared,
    Slots,
    State,
    Unseen,
    container,
)

MAX_OBJECTS = 20_000
MAX_ITEMS = 2_000_000
"""Both are for one variable."""

States = dict[int, State]
"""By the id of the object, which each state keeps alive."""

_CONTAINERS = (*Items.KINDS, tuple, frozenset)
_VIEWS: tuple[type, ...] = (
    types.MappingProxyType,
    *FROZEN_DICTS,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
)
_PLAIN_BASES = {
    *("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol", "types.SimpleNamespace"),
    *("argparse.Namespace", "argparse._AttributeHolder"),
    *("collections.UserDict", "collections.UserList", "collections.ChainMap"),
}
_TABLE_HELPERS = {
    *("NDFrameIndexerBase", "BaseGroupBy", "BaseWindow", "Flags"),
    *("NoNewAttributesMixin", "BaseAccessor", "PlotAccessor"),
}
_SPARSE_CACHES = frozenset({"_has_canonical_format", "_has_sorted_indices"})
_FUNCTION_SLOTS = [
    vars(types.FunctionType)[f"__{name}__"]
    for name in ("code", "defaults", "kwdefaults", "dict", "doc", "name")
]


def walk(root: Any, taken: States, namespace: dict[str, Any]) -> States:
    """The states under `root`. Those in `taken` are reused, and new ones are added to it."""
    found: States = {}
    waiting = mutable([root])
    items = MAX_ITEMS
    for value in waiting:  # it grows, so that what is nearest to the root comes first
        if id(value) in found:
            continue
        if len(found) >= MAX_OBJECTS or len(waiting) > 2 * MAX_ITEMS:
            found[id(value)] = Unseen(value)
            break
        state = taken.get(id(value)) or state_of(value, namespace, items)
        try:
            waiting += mutable(state.parts) + _added_by_subclass(state, namespace)
        except Exception:
            state = Unseen(value)
        found[id(value)] = taken[id(value)] = state
        items -= len(state.parts)
    return found


def _added_by_subclass(state: State, namespace: dict[str, Any]) -> list[Any]:
    """The state of a container or a table leaves out the methods and attributes of a subclass."""
    value, kind = state.value, type(state.value)
    if kind in (dict, list, tuple, set):
        return []
    added: list[Any] = [kind] if is_users(kind, namespace) else []
    if isinstance(state, Array | Exported) or issubclass(kind, _CONTAINERS):
        added += [member(value, slot) for slot in _slots(kind)]
        added += [object.__getattribute__(value, "__dict__")] if kind.__dictoffset__ else []
    return added


def state_of(value: Any, namespace: dict[str, Any], items: int = MAX_ITEMS) -> State:
    try:
        return (
            _data(value, namespace, items) or _code(value, namespace) or _instance(value, namespace)
        )
    except Exception:  # an odd subclass, or no memory for a copy, must not keep code from running
        return Unseen(value)


def _data(value: Any, namespace: dict[str, Any], items: int) -> State | None:
    kind = type(value)
    if value is namespace:
        return State(value)
    if kind is Member:
        state = Slots(value, [value.slot], owner=value.owner)
        state.parts = () if value.alone else state.parts
        return state
    if descends(kind, "scipy", ["_spbase"]):
        return Fields(value, _SPARSE_CACHES)
    if issubclass(kind, _CONTAINERS):
        if len(value) > items:
            return Unseen(value)
        return Bulk(value, items) if len(value) > BULK_ITEMS else container(value)
    if (table := as_table(value)) and not table.lazy:
        return Frame(value) if table.library == "pandas" else Columnar(table)
    if is_a(value, "pandas", "Index"):
        return Labels(value)
    if is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return Column(value)
    if is_a(value, "numpy", "ndarray") and not is_a(value, "numpy", "memmap"):
        return Array(value)
    if kind in (bytearray, array.array):
        if len(value) > items:
            return Unseen(value)
        return Exported(value, value[:], functools.partial(value.__setitem__, slice(None)))
    if kind is random.Random:
        return Exported(value, value.getstate(), value.setstate)
    if is_a(value, "numpy.random", "RandomState"):
        return Exported(value, value.get_state(legacy=False), value.set_state)
    if is_a(value, "numpy.random", "Generator"):
        bits = value.bit_generator
        return Exported(value, copy.deepcopy(bits.__getstate__()), bits.__setstate__)
    if (viewed := _viewed(value)) is not None:
        return Holder(value, viewed)
    return None


def _viewed(value: Any) -> list[Any] | None:
    """What an object only gives access to, as `df.loc` does."""
    kind = type(value)
    if issubclass(kind, _VIEWS):
        return gc.get_referents(value)
    if kind is memoryview:
        return [value.obj]
    if kind is weakref.ref:
        return [value()]
    if is_a(value, "numpy", "flatiter", "void"):
        return [value.base]
    if is_a(value, "pandas", "CategoricalDtype"):
        return [value.categories]
    if descends(kind, "pandas", _TABLE_HELPERS):
        inner = [getattr(value, "obj", None), *getattr(value, "__dict__", {}).values()]
        inner = [each() if type(each) is weakref.ref else each for each in inner]
        arrays = (each for each in inner if is_a(each, "pandas.api.extensions", "ExtensionArray"))
        return [*arrays, *(each for each in inner if is_a(each, "pandas", "DataFrame", "Series"))]
    return None


def _code(value: Any, namespace: dict[str, Any]) -> State | None:
    """For what can be called, what that could change apart from the variables that it names."""
    kind = type(value)
    if issubclass(kind, types.ModuleType):
        return Shared(value)
    if issubclass(kind, type):
        return Attributes(value, value.__bases__) if is_users(value, namespace) else Shared(value)
    if kind is types.FunctionType and are_users(value.__globals__, namespace):
        return Slots(value, _FUNCTION_SLOTS, [value.__closure__])
    if kind is types.FunctionType or kind.__name__ == "cython_function_or_method":
        return Shared(value)
    if kind is types.CellType:
        return Slots(value, [vars(kind)["cell_contents"]])
    if kind is types.MethodType:
        return Holder(value, [value.__self__, value.__func__])
    if kind in (types.BuiltinMethodType, types.MethodWrapperType):
        return Holder(value, [value.__self__])
    if kind in (functools.partial, functools.partialmethod):
        return Holder(value, [value.func, value.args, value.keywords, vars(value)])
    if kind in (staticmethod, classmethod):
        return Holder(value, [value.__func__])
    if kind is property:
        return Holder(value, [value.fget, value.fset, value.fdel])
    if kind is functools.cached_property:
        return Holder(value, [value.func])
    return None


def _instance(value: Any, namespace: dict[str, Any]) -> State:
    kind = type(value)
    attributes = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
    if is_a(value, "jupyter_agent", "Agent") or is_a(value, "logging", "Logger"):
        return Shared(value)  # an agent's own calls are watched, and loggers are a `Setting`
    if is_a(value, "matplotlib.artist", "Artist") or package_of(kind) == "jupyter_agent":
        return Foreign(value, {})  # its attributes change by themselves, as when it is drawn
    if not _is_plain_data(value, namespace):
        return Foreign(value, attributes)
    slots = [_CLASS, *_slots(kind)]
    if not kind.__dictoffset__:
        return Slots(value, slots)
    holder = next(vars(base)["__dict__"] for base in kind.__mro__ if "__dict__" in vars(base))
    return Slots(value, [*slots, holder], [attributes])


_CLASS = vars(object)["__class__"]


def _slots(kind: type) -> list[Any]:
    bases = (b for b in kind.__mro__ if "__slots__" in vars(b) or b is collections.defaultdict)
    members = (each for base in bases for each in vars(base).values())
    return [each for each in members if type(each) is types.MemberDescriptorType]


def _is_plain_data(value: Any, namespace: dict[str, Any]) -> bool:
    kind = type(value)
    return (
        all(
            is_users(base, namespace)
            or "__dataclass_fields__" in vars(base)
            or base.__module__ == "collections.abc"
            or f"{base.__module__}.{base.__name__}" in _PLAIN_BASES
            for base in kind.__mro__
        )
        or extends_constant(kind)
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


def holds(state: State, namespace: dict[str, Any]) -> bool:
    """Whether the object is now as it was in `state`."""
    return type(state) is Unseen or unchanged(state, state_of(state.value, namespace))
