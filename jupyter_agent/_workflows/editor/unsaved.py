"""Keeps unsaved edits when the cell is run again, and in the store when the kernel restarts."""

import contextlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..._core.errors import StoreError
from ..._runs.host import current_host
from ..._runs.open_store import open_store
from ..._runtime.model.digests import digest
from ..._store.drafts import keep_draft, read_draft
from ..._values.copies import holds_secret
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
        if self.key in _in_memory or self._store is None:
            return _in_memory.get(self.key)
        with contextlib.suppress(StoreError):  # the editor works without it
            if text := self._store.read(lambda db: read_draft(db, self.key)):
                return Unsaved.from_json(text)
        return None

    def put(self, unsaved: Unsaved | None) -> None:
        for key in self._keys:
            _in_memory.pop(key, None)
        if unsaved:
            _in_memory.update(dict.fromkeys(self._keys, unsaved))
        text = unsaved.to_json() if unsaved else None
        # Hidden, a key would be saved as its mark. So such edits last only as long as the kernel.
        text, keys = None if holds_secret(text) else text, tuple(self._keys)

        def write(db: Any) -> None:
            for key in keys:
                keep_draft(db, key, text)

        if self._store:
            self._store.write(write, urgent=True)
