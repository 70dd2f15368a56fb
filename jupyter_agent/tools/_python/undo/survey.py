"""Finds everything that a call's code can get at, and saves it."""

import contextlib
import gc
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

from ...._runtime.shell import current_shell
from ...._values.literals import is_a, is_lazy_import
from .buffers import Allowance, Room, owner, standing_still
from .columns import Column, Labels
from .frames import Frame, copy_on_write
from .kinds import are_users, is_users, mutable
from .members import Entry, forget_unused, member
from .reach import Reach, is_variable
from .states import Array, Foreign, Holder, Items, Shared, State
from .walk import States, walk

_SPARE_BYTES = 16 * 2**20
"""The most that is copied of tables whose memory the code is not expected to write to."""
_SEARCHED_OBJECTS = 200
_SEARCHED_REFERENCES = 100
"""How many of a library's objects are searched for the user's, and how far each."""


def variables_of(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in namespace.copy().items() if is_variable(name)}


class Survey:
    def __init__(self, namespace: dict[str, Any], reach: Reach) -> None:
        self.variables = variables_of(namespace)
        self.members: dict[str, Any] = {}
        """What is watched as a variable is, though it is none: `config.LIMIT`, or `Out`."""
        self.states: States = {}
        self.under: dict[str, States] = {}
        self._namespace, self._reach = namespace, reach
        self._names = {id(value): name for name, value in self.variables.items()}
        self._followed: set[int] = set()
        self._owners: dict[int, Any] = {}
        self._searches = _SEARCHED_OBJECTS
        self._threads = set(threading.enumerate())
        forget_unused()
        self._explore()
        self._add_bystanders()

    def is_used(self, name: str) -> bool:
        """False for a variable that is watched only in case."""
        return self._reach.roams or name in self._reach.needed or name in self.members

    def at_risk(self) -> set[str]:
        """The variables in use that can be edited in place."""
        return {
            name
            for name, states in self.under.items()
            if name in self.variables and self.is_used(name)
            if any(type(state) is not Shared for state in states.values())
        }

    def is_all_data(self) -> bool:
        """Whether no function, class or library's object is within reach."""
        plain = (Frame, Array, Items, Holder)
        return not (self.members or any(True for _ in self._added_to_pandas())) and all(
            type(state) in plain and state.complete and not callable(state.value)
            for state in self.states.values()
        )

    def left_a_thread(self) -> bool:
        """One that the code started itself, and that may go on editing."""
        starts = not self._reach.attributes.isdisjoint({"start", "submit"})
        return starts and not self._threads.issuperset(threading.enumerate())

    @standing_still()
    def save(self, copy_bytes: int, check_bytes: int) -> None:
        reach, states = self._reach, self.states.values()
        checksums, words = Allowance(check_bytes), frozenset(reach.words)
        ample = Room(Allowance(copy_bytes), checksums, True, words)
        spare = Room(Allowance(min(_SPARE_BYTES, copy_bytes)), checksums, False, words)
        raw = reach.raw or any(isinstance(state, Array | Column) for state in states)
        for state in states:
            guarded = type(state) is Frame and not raw and (copy_on_write() or not reach.writes)
            state.save(spare if guarded else ample)

    def _explore(self) -> None:
        """Each step can bring more within reach, as a function does the variables that it names."""
        while True:
            known = len(self.members), len(self._owners)
            self._add_members()
            roots = self.variables | self.members
            names = sorted((self._within_reach() | self.members.keys()) - self.under.keys())
            if not names and known == (len(self.members), len(self._owners)):
                return
            for name in names:
                is_lazy = is_lazy_import(roots[name])
                self._take(name, self._imported(name) if is_lazy else roots[name])

    def _imported(self, name: str) -> Any:
        """Or the code's first use of the name would rebind it, and reach what was not saved."""
        if name in self._reach.needed:
            with contextlib.suppress(Exception):  # the code gets the error, if it uses the name
                self.variables[name] = self._namespace[name] = self.variables[name].resolve()
        return self.variables[name]

    def _within_reach(self) -> set[str]:
        hidden = getattr(current_shell(), "user_ns_hidden", {})
        names = self.variables.keys() & (
            self.variables if self._reach.dynamic else self._reach.needed
        )
        return {n for n in names if n not in hidden or hidden[n] is not self.variables[n]}

    def _take(self, name: str, root: Any) -> None:
        found = self.under[name] = {}
        waiting = [root]
        for value in waiting:
            states = walk(value, self.states, self._namespace)
            fresh = [state for key, state in states.items() if key not in found]
            found |= states
            for state in fresh:
                waiting += self._follow(state)

    def _follow(self, state: State) -> list[Any]:
        """Note where an object leads. Returns what counts as inside it."""
        value = state.value
        if type(state) is Array and "base" in self._reach.attributes:
            return [value.base]
        if type(state) in (Shared, Holder):
            self._owners[id(value)] = value
        if id(value) in self._followed:
            return []
        self._followed.add(id(value))
        if type(state) is Frame:
            return [
                each
                for each in self._added_to_pandas()
                if self._is_users_function(each)
                or (isinstance(each, type) and is_users(each, self._namespace))
            ]
        if self._is_users_function(value):
            of_notebook = value.__globals__ is self._namespace
            used = self._reach.add_function(value.__code__, of_notebook=of_notebook)
            module = sys.modules.get(value.__globals__.get("__name__", ""))
            if not of_notebook and module:
                for name in used:
                    self._add_member(module, name, alone=False)
        elif type(state) is Foreign or (
            type(state) is Shared and type(value) is types.FunctionType
        ):
            self._searches -= 1
            return list(self._behind(value)) if self._searches >= 0 else []
        return []

    def _added_to_pandas(self) -> Iterator[Any]:
        """Added accessors, properties and methods that the code names, as in `df.clean`."""
        pandas = sys.modules.get("pandas")
        for kind in (pandas.DataFrame, pandas.Series, pandas.Index) if pandas else ():
            for name in self._reach.attributes:
                added = getattr(kind, name, None)
                added = added.fget if type(added) is property else added
                is_code = isinstance(added, type | types.FunctionType)
                if is_code and str(added.__module__).partition(".")[0] != "pandas":
                    yield added

    def _is_users_function(self, value: Any) -> bool:
        return type(value) is types.FunctionType and are_users(value.__globals__, self._namespace)

    def _is_users(self, value: Any) -> bool:
        is_table = any(is_a(value, each, "DataFrame", "Series") for each in ("pandas", "polars"))
        return is_table or self._is_users_function(value) or is_users(type(value), self._namespace)

    def _behind(self, value: Any) -> Iterator[Any]:
        """The user's things that a library's object refers to, as a generator or a wrapper does."""
        waiting = [value]
        for each in waiting:
            kind = type(each)
            if each is not value and id(each) in self._names and _is_data(each):
                self._reach.needed.add(self._names[id(each)])
            elif each is not value and self._is_users(each):
                yield each
            elif kind is types.FunctionType:
                waiting += [vars(each).get("__wrapped__"), *(each.__closure__ or ())]
            elif not issubclass(kind, type | types.ModuleType) and not _is_large(each):
                waiting += gc.get_referents(each)
            del waiting[_SEARCHED_REFERENCES:]

    def _add_members(self) -> None:
        reach = self._reach
        for name in reach.modules:
            for each in (name, name.partition(".")[0]):
                if module := sys.modules.get(each):
                    self._owners[id(module)] = module
        for name in reach.needed & self._namespace.keys():
            if not is_variable(name) and not name.endswith("__"):  # IPython's earlier results
                self.members[name] = self._namespace[name]
        for holder in list(self._owners.values()):
            members = getattr(holder, "__dict__", None)
            if members is None or members is self._namespace:
                continue
            is_module = issubclass(type(holder), types.ModuleType)
            own = is_module and are_users(members, self._namespace)
            for name in reach.assigned | (reach.attributes & members.keys()):
                value = members.get(name)
                if name.startswith("__") or not name.isidentifier() or value is sys.modules:
                    continue
                if issubclass(type(value), types.ModuleType | type):
                    self._owners[id(value)] = value
                is_data = type(value) in (list, dict, set) and not name.startswith("_")
                if own or is_data or name in reach.assigned:
                    self._add_member(holder, name, alone=not (own or is_data))

    def _add_member(self, holder: Any, name: str, *, alone: bool) -> None:
        label = vars(holder).get("__name__") or self._names.get(id(holder))
        label = label or getattr(holder, "__name__", type(holder).__name__)
        found = member(holder, Entry(name), alone=alone)
        self.members.setdefault(f"{label}.{name}", found)

    def _add_bystanders(self) -> None:
        """An edit shows in every variable that shares the object or its memory, named or not."""
        reach, states = self._reach, self.states.values()
        shared = set(self.states)
        guarded = (
            not reach.raw and "pandas" in sys.modules and (copy_on_write() or not reach.writes)
        )
        exposed = [each for each in states if not (guarded and type(each) is Frame)]
        memory = {id(owner(buffer.array)) for state in exposed for buffer in state.buffers}
        memory |= {id(state.value) for state in exposed if type(state) is Labels}
        for name in self.variables.keys() - self.under.keys():
            value = self.variables[name]
            if id(value) in shared or (memory and not memory.isdisjoint(_made_of(value))):
                self.under[name] = walk(value, self.states, self._namespace)


def _is_data(value: Any) -> bool:
    return bool(mutable([value])) and not issubclass(type(value), type | types.ModuleType)


def _is_large(value: Any) -> bool:
    return type(value) in (dict, list, tuple, set) and len(value) > _SEARCHED_REFERENCES


def _made_of(value: Any) -> set[int]:
    """The ids of the arrays that own its memory, and of its labels."""
    if is_a(value, "pandas", "DataFrame", "Series"):
        arrays, axes = [block.values for block in value._mgr.blocks], value.axes
    elif is_a(value, "numpy", "ndarray") or is_a(value, "pandas.api.extensions", "ExtensionArray"):
        arrays, axes = [value], []
    else:
        return set()
    buffers = (buffer for array in arrays for buffer in Column(array).buffers)
    return {*map(id, axes), *(id(owner(buffer.array)) for buffer in buffers)}
