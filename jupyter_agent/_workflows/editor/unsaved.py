"""Keeps unsaved edits when the cell is run again, and in the store when the kernel restarts."""

import contextlib
import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..._core.errors import StoreError
from ..._runs.host import current_host
from ..._runs.open_store import open_store
from ..._runtime.model.digests import digest
from ..._store.drafts import keep_draft, read_drafts
from ..._values.copies import holds_secret
from ..._values.formats.rewriting import is_same
from ..flow import Flow
from .draft import Draft, Entry


@dataclass(frozen=True)
class Unsaved:
    draft: Draft
    file_name: str
    base: dict[str, Any]
    """The document that the edits began from."""
    base_name: str | None
    """Of the file that holds that, in the workflow's folder."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Unsaved":
        fields = json.loads(text)
        top, entries, made = (fields["draft"][name] for name in ("top", "entries", "made"))
        return cls(**fields | {"draft": Draft(Entry(**top), [Entry(**e) for e in entries], made)})


_in_memory: dict[str, Unsaved] = {}


class Shelf:
    """The place of one workflow's unsaved edits."""

    def __init__(self, flow: Flow) -> None:
        self._store, self._keys = open_store(), set[str]()
        self._flow = flow
        if flow.path:
            self.add(flow.path)
        else:  # a dict with no name is told from others by its cell, or else by its content
            document, cell = flow.definition.document, current_host().cell()
            known_by = document.get("name") or [cell.id if cell else digest(document)]
            self._keys.add(json.dumps([str(flow.folder), known_by]))
        (self.key,) = self._keys

    def add(self, path: Path) -> None:
        """The workflow has a new file, and its cell may load either."""
        self._keys.add(json.dumps(os.path.realpath(path)))

    def take(self) -> Unsaved | None:
        if self.key in _in_memory:
            return _in_memory[self.key]
        stored: dict[str, str] = {}
        with contextlib.suppress(StoreError):  # the editor works without it
            stored = self._store.read(read_drafts) if self._store else {}
        if self.key in stored:
            return Unsaved.from_json(stored[self.key])
        for key in filter(_has_lost_its_place, reversed(stored | _in_memory)):
            unsaved = _in_memory.get(key) or Unsaved.from_json(stored[key])
            if unsaved.base["nodes"] and is_same(unsaved.base, self._flow.definition.document):
                return self._take_over(key, unsaved)
        return None

    def _take_over(self, key: str, unsaved: Unsaved) -> Unsaved:
        """The workflow's file or folder has been renamed since these edits."""
        if path := self._flow.path:
            is_typed = unsaved.file_name != unsaved.base_name
            name = unsaved.file_name if is_typed else path.name
            unsaved = replace(unsaved, file_name=name, base_name=path.name)
        self.put(unsaved)
        self._keep((key,), None)
        return unsaved

    def put(self, unsaved: Unsaved | None) -> None:
        self._keep(tuple(self._keys), unsaved)

    def _keep(self, keys: tuple[str, ...], unsaved: Unsaved | None) -> None:
        for key in keys:
            _in_memory.pop(key, None)
        if unsaved:
            _in_memory.update(dict.fromkeys(keys, unsaved))
        text = unsaved.to_json() if unsaved else None
        # Hidden, a key would be saved as its mark. So such edits last only as long as the kernel.
        text = None if holds_secret(text) else text

        def write(db: Any) -> None:
            for key in keys:
                keep_draft(db, key, text)

        if self._store:
            self._store.write(write, urgent=True)


def _has_lost_its_place(key: str) -> bool:
    place = json.loads(key)
    return not os.path.lexists(place if isinstance(place, str) else place[0])
