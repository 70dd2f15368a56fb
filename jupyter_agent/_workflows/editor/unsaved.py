"""Keeps unsaved edits when the cell is run again, and in the store when the kernel restarts."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..._runs.host import current_host
from ..._runtime.model.digests import digest
from ..._values.formats.rewriting import is_same
from .. import drafts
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


class Shelf:
    """The place of one workflow's unsaved edits."""

    def __init__(self, flow: Flow) -> None:
        self._flow, cell = flow, current_host().cell()
        self.key = drafts.key_of(flow, cell.id if cell else digest(flow.definition.document))
        self._keys = {self.key}

    def add(self, path: Path) -> None:
        """The workflow has a new file, and its cell may load either."""
        self._keys.add(drafts.key_of_file(path))

    def take(self) -> Unsaved | None:
        kept = drafts.read_all()
        if self.key in kept:
            return Unsaved.from_json(kept[self.key])
        for key in filter(drafts.has_lost_its_place, reversed(kept)):
            unsaved = Unsaved.from_json(kept[key])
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
        drafts.keep([key], None)
        return unsaved

    def put(self, unsaved: Unsaved | None) -> None:
        drafts.keep(list(self._keys), unsaved.to_json() if unsaved else None)
