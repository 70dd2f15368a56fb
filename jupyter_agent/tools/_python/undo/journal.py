"""What some calls changed: each thing as it was before the first of them, and after the last."""

import itertools
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...._runtime import forks
from ..namespaces import home_of
from .buffers import Buffer, standing_still
from .reach import is_variable
from .settings import SettingChange
from .states import State
from .walk import States, holds, state_of, unchanged, walk

KEPT_RUNS = 20
KEPT_BYTES = 2**30
"""Past either, the oldest runs can no longer be undone. The latest always can."""

ABSENT: Any = type("Absent", (int,), {})()
"""Stands for the value of a name that is not defined."""

LOCK = forks.lock()

_ANY_VALUE = 0

_ticks = itertools.count()
_kept: list["Journal"] = []


def equal(this: Any, that: Any) -> bool:
    kind = type(this)
    return this is that or (kind is type(that) and kind in (int, float, str) and this == that)


@dataclass
class Binding:
    """A name that was assigned or deleted, or through which its object was edited."""

    namespace: dict[str, Any]
    name: str
    before: Any
    after: Any
    contents: States = field(default_factory=dict)
    """Of a new value, so that a later edit to it is noticed."""
    replaced: dict[int, int] = field(default_factory=dict)
    """The memory of the old value."""
    rest: States = field(default_factory=dict)
    """What the call left alone of the old value, to check before calling it restored."""

    @property
    def now(self) -> Any:
        return home_of(self.namespace).get(self.name, ABSENT)


@dataclass
class Edit:
    """An object that was changed in place."""

    before: State
    after: State
    names: set[str]
    namespace: dict[str, Any]


@dataclass
class Loss:
    """An object that was changed in place and cannot be put back."""

    after: State
    written: list[Buffer]
    reason: str
    namespace: dict[str, Any]

    def shows_in(self, state: State) -> bool:
        return state.value is self.after.value or any(
            sys.modules["numpy"].may_share_memory(this.array, that.array)
            for this in self.written
            for that in state.buffers
        )


class Journal:
    def __init__(self) -> None:
        self.bindings: dict[tuple[int, str], Binding] = {}
        self.edits: dict[int, Edit] = {}
        self.lost: dict[str, str] = {}
        """The variables that cannot be restored, and why."""
        self.left: dict[int, Loss] = {}
        self.settings: dict[tuple[str, str], SettingChange] = {}
        self.unchecked: set[str] = set()
        """Those that the code used, and in which a change would not have been seen."""
        self.doubted: dict[str, set[int]] = {}
        """The ids of the values that a name had when it was found lost or unchecked."""
        self.undone_at: float | None = None
        self.run_id = self.root_id = ""
        self._disturbed: set[str] = set()
        """Those that somebody else changed between two of the calls."""
        self._opened = self._closed = next(_ticks)
        self._memory: dict[int, int] = {}

    def __repr__(self) -> str:
        return f"<changes to {len(self.names)} variables>"

    def __deepcopy__(self, memo: object) -> "Journal":
        return self  # a copy of an item must not copy the namespace

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    @property
    def names(self) -> set[str]:
        bound = {binding.name for binding in self.bindings.values()}
        bound |= {each.setting.name for each in self.settings.values() if each.listed}
        return bound.union(*(edit.names for edit in self.edits.values()))

    def close(self) -> None:
        self._closed = next(_ticks)

    def give_up(self, reason: str) -> None:
        self.lost |= dict.fromkeys(self.names, reason)
        for name in self.lost:
            self.doubted.setdefault(name, set()).add(_ANY_VALUE)
        self.bindings, self.edits, self.left, self.settings, self._memory = {}, {}, {}, {}, {}

    def absorb(self, later: "Journal") -> None:
        """Add what `later` did, which began after this one did."""
        nested = later._closed < self._closed  # one call's code started the other's run
        self._closed = max(self._closed, later._closed)
        self.lost |= later.lost
        self.unchecked |= later.unchecked
        self._disturbed |= later._disturbed
        for name, values in later.doubted.items():
            self.doubted[name] = self.doubted.get(name, set()) | values
        for place, change in later.settings.items():
            self.settings[place] = change.merged(self.settings.get(place, change))
        for key, loss in later.left.items():
            written = self.left[key].written if key in self.left else []
            self.left[key] = replace(loss, written=written + loss.written)
        for key, loss in () if nested else later.left.items():
            state = loss.after
            if key in self.edits:
                self.edits[key].after = state
            for each in self.bindings.values():
                if key in each.contents:
                    each.contents[key] = state
        for key, edit in later.edits.items():
            earlier = self.edits.get(key)
            if earlier and not nested:
                earlier.before.learn_from(edit.before)
            if not (nested and earlier):
                self.edits[key] = replace(earlier or edit, after=edit.after, names=set(edit.names))
                self.edits[key].names |= earlier.names if earlier else set()
            holders = [each.contents for each in self.bindings.values() if key in each.contents]
            expected = earlier.after if earlier else holders[0][key] if holders else None
            if not nested and expected and not unchanged(expected, edit.before):
                self._disturbed |= edit.names
            for contents in [] if nested else holders:
                contents[key] = edit.after
        for variable, binding in later.bindings.items():
            first = self.bindings.get(variable)
            if first is None:
                self.bindings[variable] = replace(binding, contents=dict(binding.contents))
            elif not nested:
                if not equal(first.after, binding.before):
                    self._disturbed.add(binding.name)
                if first.after is not binding.after:
                    first.after, first.contents = binding.after, dict(binding.contents)
                    first.replaced = first.replaced or binding.replaced

    @standing_still()
    def conflicts(self) -> list[str]:
        """The variables in which `restore` would overwrite somebody else's change."""
        names = set(self._disturbed)
        for binding in self.bindings.values():
            now = binding.now
            if not equal(now, binding.before) and not (
                equal(now, binding.after)
                and all(holds(each, binding.namespace) for each in binding.contents.values())
            ):
                names.add(binding.name)
        for edit in self.edits.values():
            if not (holds(edit.after, edit.namespace) or holds(edit.before, edit.namespace)):
                names |= edit.names
        return sorted(names)

    def restore(self, *, force: bool = False) -> None:
        """Afterwards, whichever of `names` is not lost or unchecked was seen to be as before."""
        with standing_still():
            suspects = [
                (binding, state)
                for binding in self.bindings.values()
                for key, state in binding.rest.items()
                if key not in self.edits and not holds(state, binding.namespace)
            ]
        # Latest first, since two of the objects may be views of the same memory.
        failed = [(edit, why) for edit in reversed(self.edits.values()) if (why := _put_back(edit))]
        for binding in self.bindings.values():
            self._rebind(binding)
        for change in self.settings.values():
            if (why := change.restore(force=force)) and change.listed:
                self.lost[change.setting.name] = why
        losses = list(self.left.values())
        for edit, why in failed:
            if not holds(edit.before, edit.namespace):  # a view of it may have been put back since
                written = [each for each in edit.before.buffers if not each.intact()]
                losses.append(Loss(edit.after, written, why, edit.namespace))
                self.lost |= dict.fromkeys(edit.names - self._created(), why)
        self._name_holders(losses)
        for binding, state in suspects:
            if not holds(state, binding.namespace):
                self.lost.setdefault(binding.name, "something else has edited a part of it since")

    def _created(self) -> set[str]:
        return {each.name for each in self.bindings.values() if each.before is ABSENT}

    def _rebind(self, binding: Binding) -> None:
        name, old = binding.name, binding.before
        if old is ABSENT:
            home_of(binding.namespace).pop(name, None)
        else:
            home_of(binding.namespace)[name] = old
        # What became of a value that the run made no longer matters.
        if old is ABSENT or self.doubted.get(name, {_ANY_VALUE}).isdisjoint({id(old), _ANY_VALUE}):
            self.lost.pop(name, None)
            self.unchecked.discard(name)

    def _name_holders(self, losses: list[Loss]) -> None:
        """An edit that stays is also in each variable that holds the object or a view of it."""
        for namespace in {id(each.namespace): each.namespace for each in losses}.values():
            taken: States = {}
            for name, value in namespace.copy().items():
                if is_variable(name) and name not in self.lost:
                    states = walk(value, taken, namespace).values()
                    for loss in losses:
                        if any(map(loss.shows_in, states)):
                            self.lost[name] = f"it shares an edit that stays ({loss.reason})"

    def mark_undone(self) -> None:
        self.undone_at = time.time()
        self.give_up("already undone")

    def _follow_views(self, later: "Journal") -> None:
        """An edit to an array is also one to each view of it."""
        written = {key for edit in later.edits.values() for key in _owners(edit.after)}

        def current(state: State, namespace: dict[str, Any]) -> State:
            if id(state.value) not in later.edits and not written.isdisjoint(_owners(state)):
                state = state_of(state.value, namespace)
                state.seal()
            return state

        if written:
            for edit in self.edits.values():
                edit.after = current(edit.after, edit.namespace)
            for each in self.bindings.values():
                each.contents = {k: current(s, each.namespace) for k, s in each.contents.items()}

    def _weigh(self) -> None:
        self._memory = {}
        for edit in self.edits.values():
            self._memory |= edit.before.memory() | edit.after.memory()
        for loss in self.left.values():
            self._memory |= loss.after.memory()
        for binding in self.bindings.values():
            self._memory |= binding.replaced
            for state in binding.contents.values():
                self._memory |= state.memory()


def _owners(state: State) -> Iterator[int]:
    return (key for buffer in state.buffers for key in buffer.memory())


def _put_back(edit: Edit) -> str | None:
    """Returns why the object is not as before, if it is not."""
    try:
        if not edit.before.recoverable():
            return edit.before.obstacle
        edit.before.restore()
    except Exception as error:  # the other variables can still be restored
        return f"{type(error).__name__}: {error}"
    return None if holds(edit.before, edit.namespace) else "it still differs after being put back"


def combined(journals: Iterable[Journal]) -> Journal:
    whole = Journal()
    whole._closed = -1
    for journal in sorted(journals, key=lambda each: each._opened):
        whole.absorb(journal)
    return whole


def keep(journal: Journal, run_id: str, root_id: str) -> Journal:
    """Returns the journal that now has these changes.

    A run's calls share one, so that the versions of a table between its first and last are freed.
    """
    journal.run_id, journal.root_id = run_id, root_id
    if not (journal.names or journal.left):
        return journal
    with LOCK:
        _kept[:] = [each for each in _kept if each.names or each.left]
        for earlier in _kept:
            if earlier.root_id == root_id:
                earlier._follow_views(journal)
        if _kept and _kept[-1].run_id == run_id:
            _kept[-1].absorb(journal)
        else:
            _kept.append(journal)
        _kept[-1]._weigh()
        _forget_oldest(root_id)
        return _kept[-1]


def _forget_oldest(latest: str) -> None:
    counted = _in_use()
    runs, size = {latest}, 0
    too_old = set()
    for journal in reversed(_kept):
        runs.add(journal.root_id)
        size += sum(each for key, each in journal._memory.items() if key not in counted)
        counted |= journal._memory.keys()
        if journal.root_id != latest and (len(runs) > KEPT_RUNS or size > KEPT_BYTES):
            too_old.add(journal.root_id)
    for journal in _kept:
        if journal.root_id in too_old:
            journal.give_up("its old value was dropped to save memory")


def _in_use() -> set[int]:
    """The memory that the variables would keep alive anyway."""
    states: States = {}
    for journal in _kept:
        bound = [each for each in journal.bindings.values() if each.now is each.after]
        names = {each.name for each in bound}
        for binding in bound:
            states |= binding.contents
        states |= {key: each.after for key, each in journal.edits.items() if each.names & names}
    return {key for state in states.values() for key in state.memory()}
