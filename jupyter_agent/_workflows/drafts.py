"""The editor's unsaved edits, as text: in memory, and in the store if there is one."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Collection
from pathlib import Path

from .._core.errors import StoreError
from .._runs.open_store import open_store
from .._store.drafts import keep_draft, read_drafts
from .._values.copies import holds_secret
from .flow import Flow

_in_memory: dict[str, str] = {}


def key_of(flow: Flow, otherwise: str = "") -> str:
    """A dict with no name is told from others by `otherwise`."""
    if flow.path:
        return key_of_file(flow.path)
    return json.dumps([str(flow.folder), flow.definition.document.get("name") or [otherwise]])


def key_of_file(path: Path) -> str:
    return json.dumps(os.path.realpath(path))


def has_lost_its_place(key: str) -> bool:
    place = json.loads(key)
    return not os.path.lexists(place if isinstance(place, str) else place[0])


def read_all() -> dict[str, str]:
    """By key, oldest first."""
    with contextlib.suppress(StoreError):  # the editor works without it
        if store := open_store():
            return store.read(read_drafts) | _in_memory
    return dict(_in_memory)


def keep(keys: Collection[str], text: str | None) -> None:
    for key in keys:
        _in_memory.pop(key, None)
    if text:
        _in_memory.update(dict.fromkeys(keys, text))
    # Hidden, a key would be saved as its mark. So such edits last only as long as the kernel.
    stored = None if holds_secret(text) else text

    def write(db: sqlite3.Connection) -> None:
        for key in keys:
            keep_draft(db, key, stored)

    if store := open_store():
        store.write(write, urgent=True)
