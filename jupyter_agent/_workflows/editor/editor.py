"""A workflow that is being edited: its draft, the way back, and saving."""

import contextlib
import copy
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..._agents.spec import AgentSpec
from ..._core.errors import ConfigError
from ..._core.graph import Fault, Field, Graph, Loss, Sketch
from ..._values.copies import scrub_data
from ..._values.formats.rewriting import is_same
from ..._values.secrets import HIDDEN, restore, scrub
from ..flow import Flow, graph_of
from ..format import files
from ..latest import Latest
from .draft import Draft, Entry
from .draft_fields import field_for, fields_of, is_shown, set_field
from .saving import content_for, keep_copy, loss_at
from .unsaved import Shelf, Unsaved

_UNDONE = 100

T = TypeVar("T")


class Editor:
    """Implements the `DraftHandle` port. It belongs to the workflow, and outlives its views."""

    def __init__(self, latest: Latest) -> None:
        self._latest, self._shelf = latest, Shelf(latest.flow)
        self.key = latest.draft_key = self._shelf.key
        self._past, self._future = deque[Unsaved](maxlen=_UNDONE), list[Unsaved]()
        self._lock = threading.RLock()
        self._show(self._shelf.take() or self._unedited())

    def open(self) -> None:
        """Another editor of the same workflow may have been used since, or its file edited."""
        with self._lock:
            with contextlib.suppress(ConfigError):  # Save tells of a file that no longer loads
                self._latest.reread()
            self._show(
                self._shelf.take() or (self._now if self._is_current() else self._unedited())
            )

    def _unedited(self) -> Unsaved:
        flow = self.flow
        stem = re.sub(r"[^\w-]+", "_", flow.definition.name)[:60]
        name = flow.path.name if flow.path else None
        draft = Draft.of(flow.definition)
        return Unsaved(draft, name or f"{stem}.yaml", flow.definition.document, name)

    def _is_current(self) -> bool:
        return not self._has_edits() and is_same(self._now.base, self.flow.definition.document)

    def _has_edits(self) -> bool:
        draft = self._draft
        has_unread = any(
            is_shown(e, name) for e in (draft.top, *draft.entries) for name in e.unread
        )
        return has_unread or not is_same(draft.document(), self._now.base)

    @property
    def _draft(self) -> Draft:
        return self._now.draft

    @property
    def flow(self) -> Flow:
        return self._latest.flow

    @property
    def saved(self) -> Graph:
        return self.flow.graph

    def look(self) -> Sketch:
        with self._lock:
            flow, draft, graph = self.flow, self._draft, graph_of(self._checked)
            keys = {entry.id: entry.key for entry in draft.entries}
            faults = tuple(Fault(entry.key, scrub(why)) for entry, _, why in self._faults())
            path = self._path(flow)
            has_file = path is not None and path == flow.path and path.exists()
            return Sketch(
                graph=graph,
                keys=tuple(keys[step.id] for step in graph.steps),
                agents=self._agents(),
                faults=faults,
                file_name=self._now.file_name,
                is_saved=has_file and self._is_current(),
                has_edits=self._has_edits(),
                can_undo=bool(self._past),
                can_redo=bool(self._future),
            )

    def fields(self, key: str) -> list[Field]:
        with self._lock:
            entry = self._draft.entry(key)
            problems = {name: message for each, name, message in self._faults() if each is entry}
            return [
                scrub_data(replace(each, problem=each.problem or problems.get(each.key, "")))
                for each in self._fields(entry).values()
            ]

    def _fields(self, entry: Entry) -> dict[str, Field]:
        fields = fields_of(self._draft, entry, self._agents(), self._takes_prompt(entry))
        return {each.key: each for each in fields}

    def add(self, agent: str, after: str) -> str:
        return self._change(lambda draft: draft.add(agent, after)).key

    def delete(self, key: str) -> None:
        self._change(lambda draft: draft.delete(draft.node(key)))

    def connect(self, first: str, second: str) -> None:
        self._change(lambda draft: draft.connect(draft.node(first), draft.node(second)))

    def disconnect(self, first: str, second: str) -> None:
        self._change(lambda draft: draft.disconnect(draft.node(first), draft.node(second)))

    def set(self, key: str, field: str, text: str) -> None:
        def change(draft: Draft) -> None:
            entry = draft.entry(key)
            if (shown := self._fields(entry).get(field)) is None:
                raise ConfigError("That setting is no longer there.")
            entry.unread.pop(field, None)
            taken = self._fields(entry)[field].text
            real = restore(restore(text, shown.text), taken)
            try:
                if real.count(HIDDEN) > taken.count(HIDDEN):
                    raise ConfigError(
                        f"`{HIDDEN}` hides a key, and only works on a line that is left as it was. "
                        "Put that line back, or type the value."
                    )
                set_field(draft, entry, field, real)
            except ConfigError as error:
                entry.unread[field] = (real, str(error))

        self._change(change)

    def undo(self) -> None:
        with self._lock:
            if self._past:
                self._future.append(self._now)
                self._take(self._past.pop())

    def redo(self) -> None:
        with self._lock:
            if self._future:
                self._past.append(self._now)
                self._take(self._future.pop())

    def discard(self) -> None:
        with self._lock:
            self._latest.reread()
            self._step(self._unedited())

    def name_file(self, name: str) -> None:
        with self._lock:
            self._take(replace(self._now, file_name=name.strip()))

    def save(self, agreed: str, *, keep: bool) -> Loss | str:
        with self._lock:
            flow, now, document = self.flow, self._now, self._draft.document()
            if count := len(self._faults()):
                problems = "the problem" if count == 1 else f"the {count:,} problems"
                raise ConfigError(f"Not saved, because it would not load. Fix {problems} first.")
            if (path := self._path(flow)) is None:
                raise ConfigError(
                    "Not saved. Give a file name that ends in .yaml or .json, with no folder."
                )
            named = {}
            if "name" not in document and path != flow.path and path.stem != self._checked.name:
                # Its history and its watchers know it by name, which was the old file's.
                named = {"name": self._checked.name}
            base = flow.folder / now.base_name if now.base_name else None
            former = {entry.id: entry.saved_id for entry in now.draft.entries}
            data, dropped = content_for(document := named | document, path, base, former)
            loss = loss_at(path, now.base if path == base else None, dropped)
            if loss and loss.token != agreed:
                return loss
            kept = f" The old file is `{keep_copy(path).name}`." if loss and keep else ""
            files.save(data, path)
            self._latest.take(replace(flow, path=path).with_document(document))
            self._shelf.add(path)
            now.draft.top.source = named | now.draft.top.source
            self._rebase(path.name)
            later = " Load that file the next time that you run the cell." * (path != flow.path)
            return f"Saved `{path.name}`.{kept}{later}"

    def _rebase(self, name: str) -> None:
        """Undo goes back past a Save too, to an edit of the file as it is now."""
        ids, document = {e.key: e.id for e in self._draft.entries}, self.flow.definition.document

        def rebased(state: Unsaved) -> Unsaved:
            for entry in state.draft.entries:
                entry.saved_id = ids.get(entry.key, "")
            return Unsaved(state.draft, name, document, name)

        self._past = deque(map(rebased, self._past), _UNDONE)
        self._future = list(map(rebased, self._future))
        self._take(rebased(self._now))

    def _path(self, flow: Flow) -> Path | None:
        """Always in the one folder, from which the paths of declared agents start."""
        name = self._now.file_name
        if flow.path and name == flow.path.name:
            return flow.path
        is_name = re.fullmatch(r"[^/\\:\x00-\x1f]{1,200}\.(json|ya?ml)", name, re.I)
        return flow.folder / name if is_name else None

    def _change(self, change: Callable[[Draft], T]) -> T:
        with self._lock:
            result = change(draft := copy.deepcopy(self._draft))
            if repr(draft) != repr(self._draft):  # for which 1 and true differ
                self._step(replace(self._now, draft=draft))
            return result

    def _step(self, state: Unsaved) -> None:
        before = self._now
        self._take(state)
        self._past.append(before)
        self._future.clear()

    def _take(self, state: Unsaved) -> None:
        self._show(state)
        self._shelf.put(state if self._has_edits() else None)

    def _show(self, state: Unsaved) -> None:
        self._checked = self.flow.with_document(state.draft.document()).definition
        self._now = state

    def _agents(self) -> tuple[str, ...]:
        return tuple({**self.flow.agents, **self._checked.agents})

    def _takes_prompt(self, entry: Entry) -> bool:
        given, name = self.flow.agents, entry.source.get("agent", "")
        if name in given:
            return isinstance(given[name], AgentSpec)
        return "command" not in self._checked.agents.get(name, ())

    def _faults(self) -> list[tuple[Entry, str, str]]:
        """Each with its node, and the field that it is in."""
        draft = self._draft
        by_id = {entry.id: entry for entry in draft.entries}
        found = [
            (entry, name, why)
            for entry in (draft.top, *draft.entries)
            for name, (_, why) in entry.unread.items()
            if is_shown(entry, name)
        ]
        for problem in self._checked.problems:
            entry = by_id.get(problem.node or "", draft.top)
            inside = problem.place[2:] if entry.key else problem.place
            name = field_for(entry, inside[0]) if inside else ""
            path = ".".join(map(str, inside))
            found.append((entry, name, f"`{path}`: " * (name == "more") + problem.message))
        return found
