"""Compares a namespace before and after one call."""

import ast
import contextlib
import io
import sys
import types
from collections.abc import Iterator
from typing import Any

from ...._core.items import Change, Effect
from ...._core.tool import RichResult
from ...._runtime.run.scope import current_call
from ...._runtime.threads.invocations import unarmed
from ...._values.literals import is_a, is_container
from ...._values.tables import as_table
from .buffers import Allowance, standing_still
from .columnar import Columnar
from .databases import is_database, writes_sql
from .effects import Effects
from .frames import Frame
from .journal import ABSENT, Binding, Edit, Journal, Loss, equal, keep
from .looking import only_looks
from .members import Member
from .reach import Reach, reach_of
from .settings import Settings
from .states import Foreign, Unseen
from .survey import Survey, variables_of
from .walk import States, state_of, unchanged, walk

COPY_BYTES = 256 * 2**20
"""The most that one call copies."""
CHECK_BYTES = 4 * 2**30
"""The most that one call takes checksums of."""


class NamespaceWatch:
    def __init__(
        self, namespace: dict[str, Any], reach: Reach, *, background: bool, looks: bool
    ) -> None:
        self._namespace = namespace
        self._reach = reach
        self._background = background
        self._journal = Journal()
        survey = self._survey = Survey(namespace, reach)
        if not (looks and survey.is_all_data()):
            survey.save(COPY_BYTES, CHECK_BYTES)
        self._before, self._states = survey.variables, survey.states
        self._settings = Settings(namespace, reach)
        self._now: States = {}
        self._checksums = Allowance(2 * CHECK_BYTES)  # for the old values and the new

    def in_use(self) -> list[object]:
        named = (self._before[name] for name in self._reach.needed & self._before.keys())
        return [*named, *(each.value for each in self._states.values() if type(each) is Foreign)]

    def unfinished(self) -> Journal:
        """What is known of the call if its run goes on without it."""
        journal = Journal()
        names = self._survey.at_risk() | self._reach.named - self._reach.read - self._reach.imported
        journal.lost = dict.fromkeys(sorted(names), "may have changed: the code did not stop")
        return journal

    @standing_still()
    def finish(self) -> tuple[tuple[Change, ...], Journal]:
        journal = self._journal
        after = variables_of(self._namespace)
        edited = {}
        for key, state in self._states.items():
            if type(state) is not Unseen:
                now = self._now[key] = state_of(state.value, self._namespace)
                if not unchanged(state, now):
                    edited[key] = state
        lost = {key: state.obstacle for key, state in edited.items() if not state.recoverable()}
        before, after = self._before | self._survey.members, after | self._survey.members
        edits = {
            key: Edit(state, self._now[key], set(), self._namespace)
            for key, state in edited.items()
        }
        changes = []
        for name in before | after:
            # Meanwhile the user's cells change variables too.
            if not self._background or name in self._reach.named or name in self._survey.under:
                old, new = before.get(name, ABSENT), after.get(name, ABSENT)
                change = self._change(name, old, new, edits, lost)
                changes += [change] if change else []
        for key, edit in edits.items():
            edit.after.seal(self._checksums)
            if key in lost:
                written = [each for each in edit.before.buffers if not each.intact()]
                journal.left[key] = Loss(edit.after, written, lost[key], self._namespace)
            else:
                journal.edits[key] = edit
        journal.settings = self._settings.changes(only_named=self._background)
        listed = sorted({each.setting.name for each in journal.settings.values() if each.listed})
        changes += [Change(name, "changed", "a library's state") for name in listed]
        journal.unchecked |= self._settings.unchecked()
        if self._survey.left_a_thread():
            journal.unchecked |= self._survey.at_risk()
        for name in (journal.unchecked | journal.lost.keys()) & before.keys():
            journal.doubted[name] = {id(before[name])}
        journal.close()
        if self._background:
            journal.give_up("changed by a background run")
            changes = [Change(each.name, each.kind, each.detail, False) for each in changes]
        return tuple(changes), journal

    def _change(
        self, name: str, old: Any, new: Any, edits: dict[int, Edit], lost: dict[int, str]
    ) -> Change | None:
        journal = self._journal
        if old is ABSENT and (self._reach.imports(name) or type(new) is types.ModuleType):
            return None  # later cells may have come to rely on an import, and it does no harm
        inside = self._survey.under.get(name, {})
        touched = inside.keys() & edits.keys() or {id(old)} & edits.keys()
        obstacle = next((lost[key] for key in touched if key in lost), None)
        doubt = self._doubt(name, old, inside)
        rebound = not equal(old, new)
        if not (rebound or touched or doubt):
            return None
        for key in touched:
            edits[key].names.add(name)
        if obstacle or doubt:
            journal.lost[name] = obstacle or doubt
        if rebound or (name in self._before and inside and touched and not obstacle):
            binding = self._binding(name, old, new, edits)
            journal.bindings[id(self._namespace), name] = binding
        restorable = name not in journal.lost
        if old is ABSENT:
            return Change(name, "created", _outline(new), restorable)
        if new is ABSENT:
            return Change(name, "deleted", _outline(old), restorable)
        detail = self._difference(old, new, touched) if rebound or touched else doubt
        return Change(name, "changed", detail, restorable)

    def _doubt(self, name: str, value: Any, inside: States) -> str:
        """Why the variable has probably changed, though nothing was seen."""
        blind = [state for state in inside.values() if not state.complete]
        if blind and self._survey.is_used(name):
            self._journal.unchecked.add(name)
            if self._reach.writes and any(type(state) is Unseen for state in blind):
                return "may have changed: too large to check"
            if writes_sql(self._reach) and any(is_database(state.value) for state in blind):
                return "may have been written to"
            if name in self._reach.written and _is_over_a_file(value):
                return "may have been written to"
            is_iterator = type(blind[0]) is Foreign and hasattr(type(value), "__next__")
            if is_iterator and name in self._reach.needed:
                return "may have been read from"
        return ""

    def _binding(self, name: str, old: Any, new: Any, edits: dict[int, Edit]) -> Binding:
        binding = Binding(self._namespace, name, old, new)
        if self._background:
            return binding
        if old is not new and new is not ABSENT:
            # What was there before would outlive an undo, with any later edit to it.
            under = walk(new, self._now, self._namespace)
            binding.contents = {key: under[key] for key in under.keys() - self._states.keys()}
        if old is not ABSENT:
            under = self._survey.under.get(name) or walk(old, self._now, self._namespace)
            states = {key: self._now[key] for key in under.keys() & self._now.keys()}
            binding.rest = {k: s for k, s in states.items() if k not in edits and s.complete}
            if old is not new:
                binding.replaced = {id(old): sys.getsizeof(old) if type(old) in (str, bytes) else 0}
                for state in states.values():
                    binding.replaced |= state.memory()
        for state in (*binding.rest.values(), *binding.contents.values()):
            state.seal(self._checksums)
        return binding

    def _difference(self, old: Any, new: Any, touched: set[int]) -> str:
        if type(old) is Member:
            return "replaced" if id(old) in touched else "edited in place"
        if old is new and id(old) not in touched:
            inner = self._states[min(touched)]
            if len(touched) == 1 and isinstance(inner, Frame | Columnar):
                return f"a table inside it: {self._difference(inner.value, inner.value, touched)}"
            return "something inside it was edited"
        with contextlib.suppress(Exception):  # labels that cannot be compared
            if facts := self._table_difference(old, new):
                return facts
        if old is not new:
            was, outline = _outline(old), _outline(new)
            return f"replaced: {outline}" if was == outline else f"{was} → {outline}"
        if is_container(old) and (count := self._states[id(old)].length) != len(old):
            return f"{count:,} → {len(old):,} items"
        return "edited in place"

    def _table_difference(self, old: Any, new: Any) -> str:
        if not (as_table(old) and as_table(new)):
            return ""
        before = self._states.get(id(old)) or state_of(old, self._namespace)
        now = self._now.get(id(new)) or state_of(new, self._namespace)
        if isinstance(before, Frame) and isinstance(now, Frame) and old.ndim == new.ndim:
            return before.difference(now)
        if isinstance(before, Columnar) and isinstance(now, Columnar):
            for each in before, now:
                each.seal(self._checksums)
            return before.difference(now)
        return ""


def _is_over_a_file(value: Any) -> bool:
    is_mapped = is_a(value, "numpy", "memmap") or is_a(value, "mmap", "mmap")
    return is_mapped or issubclass(type(value), io.IOBase)


def _outline(value: Any) -> str:
    """No text is shown, since it could be a secret and this is stored."""
    kind = type(value).__name__
    if (table := as_table(value)) and not table.lazy:
        rows = f"{kind}, {table.length:,} rows"
        return rows if table.is_series else f"{rows} × {len(table.names):,} columns"
    if is_a(value, "numpy", "ndarray"):
        return f"{kind}, shape {value.shape}"
    if is_container(value):
        return f"{kind} of {len(value):,}"
    return kind


class Tracker:
    """Watches one call's code, however it ends."""

    def __init__(self, namespace: dict[str, Any], *, for_undo: bool = True) -> None:
        """Without `for_undo`, the journal is the caller's alone, and no part of the run's."""
        self.changes: tuple[Change, ...] = ()
        self.effects: tuple[Effect, ...] = ()
        self.journal: Journal | None = None
        self._namespace, self._for_undo = namespace, for_undo

    @contextlib.contextmanager
    def watching(self, tree: ast.Module) -> Iterator[None]:
        scope = current_call()
        background = scope is not None and not scope.run.lane.foreground
        reach = reach_of(tree)
        looks = only_looks(tree, self._namespace)
        watch = NamespaceWatch(self._namespace, reach, background=background, looks=looks)
        effects = Effects(reach, watch.in_use(), scope)
        if scope and self._for_undo:
            scope.partial = RichResult(model="", undo=watch.unfinished())
        try:
            with effects.listening():
                yield
        finally:
            with unarmed():  # a stop waits for this, or what was changed would go unrecorded
                self.changes, self.journal = watch.finish()
                self.effects = effects.found()
                if scope and self._for_undo:
                    self.journal = keep(self.journal, scope.run.id, scope.run.root.id)
                    scope.partial = RichResult(
                        model="", changes=self.changes, effects=self.effects, undo=self.journal
                    )
