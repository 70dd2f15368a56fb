"""Compares a namespace before and after one call."""

import sys
import types
from typing import Any

from ...._core.items import Change
from ...._runtime.shell import current_shell
from ..literals import is_a, is_container
from .buffers import COPY_BYTES, Room
from .frames import Frame
from .journal import ABSENT, Binding, Edit, Journal, equal
from .reach import Reach, globals_of, is_variable
from .states import Foreign, State, Unseen
from .walk import States, state_of, unchanged, walk

_QUERY_BYTES = 16 * 2**20
"""The most that is copied of tables for code that evidently only reads."""


class Watch:
    def __init__(self, namespace: dict[str, Any], reach: Reach, *, background: bool) -> None:
        self._namespace = namespace
        self._reach = reach
        self._background = background
        self._journal = Journal()
        self._before = self._variables()
        self._states: States = {}
        self._under: dict[str, States] = {}
        self._now: States = {}
        self._save()

    def _variables(self) -> dict[str, Any]:
        return {name: each for name, each in self._namespace.copy().items() if is_variable(name)}

    def _save(self) -> None:
        reach = self._reach
        room = Room(COPY_BYTES, reach.writes, frozenset(reach.words))
        query_room = Room(_QUERY_BYTES, checksums=False)
        while names := sorted(self._within_reach() - self._under.keys()):
            for name in names:
                value = self._before[name]
                queried = not reach.writes and is_a(value, "pandas", "DataFrame", "Series")
                states = walk(value, query_room if queried else room, self._states, self._namespace)
                self._under[name] = states
                for state in states.values():
                    function = state.value
                    if (
                        type(function) is types.FunctionType
                        and function.__globals__ is self._namespace
                    ):
                        used = globals_of(function.__code__)
                        reach.read |= used
                        reach.named |= used
                        reach.writes = room.checksums = True

    def _within_reach(self) -> set[str]:
        hidden = getattr(current_shell(), "user_ns_hidden", {})
        names = self._before.keys() if self._reach.dynamic else self._reach.read
        return {
            name for name in names if self._before.get(name, ABSENT) is not hidden.get(name, ABSENT)
        } & self._before.keys()

    def finish(self) -> tuple[tuple[Change, ...], Journal]:
        after = self._variables()
        edited = {}
        for key, state in self._states.items():
            if type(state) is not Unseen:
                now = self._now[key] = state_of(state.value, None, self._namespace)
                if not unchanged(state, now):
                    edited[key] = state
        lost = {key: state.obstacle for key, state in edited.items() if not state.recoverable()}
        changes = []
        for name in self._before | after:
            # Meanwhile the user's cells change variables too.
            if not self._background or name in self._reach.named:
                change = self._change(name, after.get(name, ABSENT), edited, lost)
                changes += [change] if change else []
        for key in edited:
            self._now[key].seal()
            if key in lost:
                self._journal.left[key] = self._now[key]
                continue
            names = {name for name, states in self._under.items() if key in states}
            self._journal.edits[key] = Edit(edited[key], self._now[key], names, self._namespace)
        self._journal.close()
        if self._background:
            self._journal.give_up("changed by a background run")
            changes = [Change(each.name, each.kind, each.detail, False) for each in changes]
        return tuple(changes), self._journal

    def _change(self, name: str, new: Any, edited: States, lost: dict[int, str]) -> Change | None:
        old = self._before.get(name, ABSENT)
        journal = self._journal
        if old is ABSENT and (self._reach.imports(name) or type(new) is types.ModuleType):
            return None  # later cells may have come to rely on an import, and it does no harm
        inside = self._under.get(name) or ({id(old): edited[id(old)]} if id(old) in edited else {})
        touched = inside.keys() & edited.keys()
        obstacle = next((lost[key] for key in touched if key in lost), None)
        doubt = self._doubt(name, inside)
        rebound = not equal(old, new)
        if not (rebound or touched or doubt):
            return None
        if obstacle or doubt:
            journal.lost[name] = obstacle or doubt
        if rebound or (name in self._under and not obstacle and touched):
            journal.bindings[id(self._namespace), name] = self._binding(name, old, new)
        restorable = name not in journal.lost
        if old is ABSENT:
            return Change(name, "created", _outline(new), restorable)
        if new is ABSENT:
            return Change(name, "deleted", _outline(old), restorable)
        detail = self._difference(old, new, touched) if rebound or touched else doubt
        return Change(name, "changed", detail, restorable)

    def _doubt(self, name: str, inside: States) -> str:
        """Why the variable has probably changed, though nothing was seen."""
        blind = [state for state in inside.values() if not state.complete]
        if blind and (name in self._reach.read or name in self._reach.words):
            self._journal.unchecked.add(name)
            if self._reach.writes and any(type(state) is Unseen for state in blind):
                return "may have changed: too large to check"
            if type(blind[0]) is Foreign and hasattr(type(self._before[name]), "__next__"):
                return "may have been read from"
        return ""

    def _binding(self, name: str, old: Any, new: Any) -> Binding:
        binding = Binding(self._namespace, name, old, new)
        if old is not new and not self._background:
            if new is not ABSENT:
                # What was there before would outlive an undo, with any later edit to it.
                under = walk(new, None, self._now, self._namespace)
                binding.contents = {key: under[key] for key in under.keys() - self._states.keys()}
            for state in binding.contents.values():
                state.seal()
            binding.replaced = {id(old): sys.getsizeof(old) if type(old) in (str, bytes) else 0}
            for state in walk(old, None, self._now, self._namespace).values():
                binding.replaced |= state.memory()
        return binding

    def _difference(self, old: Any, new: Any, touched: set[int]) -> str:
        if old is new and id(old) not in touched:
            inner = self._states[min(touched)]
            if len(touched) == 1 and isinstance(inner, Frame):
                return f"a table inside it: {self._difference(inner.value, inner.value, touched)}"
            return "something inside it was edited"
        before: State | None = None
        if is_a(old, "pandas", "DataFrame", "Series") and is_a(
            new, "pandas", "DataFrame", "Series"
        ):
            before = self._states.get(id(old)) or state_of(old, None, self._namespace)
        now = before and (self._now.get(id(new)) or state_of(new, None, self._namespace))
        if isinstance(before, Frame) and isinstance(now, Frame) and old.ndim == new.ndim:
            try:
                facts = before.difference(now)
            except Exception:  # labels that cannot be compared
                facts = ""
            if facts:
                return facts
        if old is not new:
            was, outline = _outline(old), _outline(new)
            return f"replaced: {outline}" if was == outline else f"{was} → {outline}"
        if is_container(old) and (count := self._states[id(old)].length) != len(old):
            return f"{count:,} → {len(old):,} items"
        return "edited in place"


def _outline(value: Any) -> str:
    """No text is shown, since it could be a secret and this is stored."""
    kind = type(value).__name__
    if is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame"):
        return f"{kind}, {len(value):,} rows × {value.shape[1]:,} columns"
    if is_a(value, "pandas", "Series"):
        return f"{kind}, {len(value):,} rows"
    if is_a(value, "numpy", "ndarray"):
        return f"{kind}, shape {value.shape}"
    if is_container(value):
        return f"{kind} of {len(value):,}"
    return kind
