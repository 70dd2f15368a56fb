"""A workflow that is being edited: its draft, the way back, and saving."""

import contextlib
import copy
import hashlib
import itertools
import json
import re
import shutil
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ..._agents.spec import AgentSpec
from ..._core.errors import ConfigError
from ..._core.graph import Fault, Field, Graph, Loss, Sketch
from ..._values.copies import scrub_data
from ..._values.formats import yaml_text
from ..._values.formats.limits import Unreadable
from ..._values.secrets import HIDDEN, restore, scrub
from ..flow import Flow, graph_of
from ..format import files
from ..latest import Latest
from .draft import Draft, Entry
from .draft_fields import field_for, fields_of, set_field

_UNDONE = 100

T = TypeVar("T")


class Editor:
    """Implements the `DraftHandle` port. It belongs to the workflow, and outlives its views."""

    def __init__(self, latest: Latest) -> None:
        self._latest, flow = latest, latest.flow
        self._draft, self._checked = Draft.of(flow.definition), flow.definition
        self._past, self._future = deque[Draft](maxlen=_UNDONE), list[Draft]()
        stem = re.sub(r"[^\w-]+", "_", flow.definition.name)[:60]
        self._file_name = flow.path.name if flow.path else f"{stem}.yaml"
        self._lock = threading.RLock()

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
            is_same = json.dumps(draft.document()) == json.dumps(flow.definition.document)
            return Sketch(
                graph=graph,
                keys=tuple(keys[step.id] for step in graph.steps),
                agents=self._agents(),
                faults=faults,
                file_name=self._file_name,
                is_saved=is_same and not faults and flow.path == self._path(flow),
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
                        f"`{HIDDEN}` stands for a key only on a line that is left as it was. "
                        "Put that line back, or type its value."
                    )
                set_field(draft, entry, field, real)
            except ConfigError as error:
                entry.unread[field] = (real, str(error))

        self._change(change)

    def undo(self) -> None:
        with self._lock:
            if self._past:
                self._future.append(self._draft)
                self._take(self._past.pop())

    def redo(self) -> None:
        with self._lock:
            if self._future:
                self._past.append(self._draft)
                self._take(self._future.pop())

    def name_file(self, name: str) -> None:
        self._file_name = name.strip()

    def save(self, agreed: str, *, keep: bool) -> Loss | str:
        with self._lock:
            flow, document = self.flow, self._draft.document()
            if count := len(self._faults()):
                problems = "the problem" if count == 1 else f"the {count:,} problems"
                raise ConfigError(f"Not saved, since it would not load. Fix {problems} first.")
            if (path := self._path(flow)) is None:
                raise ConfigError(
                    "Not saved. Give a file name that ends in .yaml or .json, with no folder."
                )
            named = {}
            if "name" not in document and path != flow.path and path.stem != self._checked.name:
                # Its history and its watchers know it by name, which was the old file's.
                named = {"name": self._checked.name}
            loss = loss_at(path, flow.definition.document if path == flow.path else None)
            if loss and loss.token != agreed:
                return loss
            kept = f" The old file is `{keep_copy(path).name}`." if loss and keep else ""
            files.save(document := named | document, path)
            self._draft.top.source = named | self._draft.top.source
            self._latest.take(replace(flow, path=path).with_document(document))
            self._take(self._draft)
            return f"Saved `{path.name}`.{kept}"

    def _path(self, flow: Flow) -> Path | None:
        """Always in the one folder, from which the paths of declared agents start."""
        if flow.path and self._file_name == flow.path.name:
            return flow.path
        is_name = re.fullmatch(r"[^/\\:\x00-\x1f]{1,200}\.(json|ya?ml)", self._file_name, re.I)
        return flow.folder / self._file_name if is_name else None

    def _change(self, change: Callable[[Draft], T]) -> T:
        with self._lock:
            before, draft = self._draft, copy.deepcopy(self._draft)
            result = change(draft)
            if repr(draft) != repr(before):  # for which 1 and true differ
                self._take(draft)
                self._past.append(before)
                self._future.clear()
            return result

    def _take(self, draft: Draft) -> None:
        self._checked = self.flow.with_document(draft.document()).definition
        self._draft = draft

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
        ]
        for problem in self._checked.problems:
            entry = by_id.get(problem.node or "", draft.top)
            inside = problem.place[2:] if entry.key else problem.place
            name = field_for(entry, inside[0]) if inside else ""
            path = ".".join(map(str, inside))
            found.append((entry, name, f"`{path}`: " * (name == "more") + problem.message))
        return found


def loss_at(path: Path, known: Any) -> Loss | None:
    """`known` is the document that the file is believed to hold, or None if it should not exist."""
    try:
        with path.open("rb") as file:
            token = hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    if known is None:
        return Loss(f"`{path.name}` exists already.", token)
    found = None
    with contextlib.suppress(ConfigError, Unreadable):
        found = files.plain_copy(files.read(path), [])
    if json.dumps(found, sort_keys=True) != json.dumps(known, sort_keys=True):
        return Loss(f"`{path.name}` has changed on disk since it was loaded.", token)
    if dropped := "" if files.is_json(path) else yaml_text.what_dump_drops(path.read_bytes()):
        return Loss(f"`{path.name}` has {dropped}, which the editor cannot keep.", token)
    return None


def keep_copy(path: Path) -> Path:
    suffixes = (f".{number}.bak" if number > 1 else ".bak" for number in itertools.count(1))
    names = (path.with_name(path.name + suffix) for suffix in suffixes)
    copy = next(name for name in names if not (name.exists() or name.is_symlink()))
    try:
        shutil.copy(path, copy)
    except OSError as error:
        raise ConfigError(f"{copy} cannot be written: {error.strerror}.") from None
    return copy
