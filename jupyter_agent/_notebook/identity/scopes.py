"""What this kernel's chats, jobs and replies belong to."""

import hashlib
import math
import os
import sqlite3
import time
from pathlib import Path

from ..._core.errors import StoreError
from ..._runs.open_store import open_store
from ..._runtime import forks
from ..._store.scopes import copies, notebooks
from ..._store.scopes.notebooks import ID_LENGTH, Known
from ..._store.store import SqliteStore
from ..._values.notebooks import fingerprint, is_unique_id
from .adoption import Heir
from .executed import Execution
from .files import File, Saved
from .likeness import Mark, Present, find_original, find_own, updated
from .ran import Ran
from .whereabouts import Whereabouts


class Scopes:
    def __init__(self, where: Whereabouts) -> None:
        self._where = where
        self._lock = forks.lock()
        self._known: dict[SqliteStore | None, Known] = {}
        self._working: set[Mark] = set()
        self._seen: object = None
        """What the store was last told."""
        self._branches: dict[SqliteStore | None, tuple[str, str]] = {}
        """Under a runner, the notebook's scope and this execution's."""
        self._has_run = False
        self._given: set[tuple[str, ...]] = set()

    def scope(self) -> str:
        return self._scopes()[1]

    def for_chats(self, opened_as: tuple[str, ...] | None) -> tuple[str, ...]:
        """A runner reads a chat where a person left it, and keeps its own turns apart."""
        if opened_as and opened_as not in self._given:
            return opened_as  # another notebook's, opened to resume a turn
        notebook, own = self._scopes()
        scopes = (notebook, f"{own}/runner") if self._where.has_runner else (own,)
        self._given.add(scopes)
        return scopes

    def settle(self) -> None:
        """A run is starting. What a runner's later cells reveal must not split its work."""
        self._has_run = True

    def _scopes(self) -> tuple[str, str]:
        where, store = self._where, open_store()
        with self._lock:
            if cell := where.cell():
                self._working.add((cell.id, cell.text))
            try:
                if execution := where.execution():
                    return self._of_runner(store, execution)
                if named := where.named:
                    scope = self._identify(store, where.saved(), named)
                else:  # a console
                    scope = str(where.started_in)
            except StoreError:  # whatever needs the store says so, and the next call tries again
                scope = _new_id(where.named, where.started)
            return scope, scope

    def _of_runner(self, store: SqliteStore | None, execution: Execution) -> tuple[str, str]:
        """Runs with other parameters may go at once, so each set has a branch of the notebook."""
        if self._has_run and store in self._branches:
            if len(execution.twins) == 1 and store in self._known:
                self._identify(store, execution.twins[0], self._where.started_in)
            return self._branches[store]
        if not execution.twins:
            self._known.pop(store, None)
            self._branches[store] = (self._of_no_file(store),) * 2
            return self._branches[store]
        twins = sorted(execution.twins, key=lambda twin: twin.file.born)
        stored = {k.file for k in store.read(notebooks.read_all)} if store and twins[1:] else set()
        likely = [twin for twin in twins if twin.file.id in stored] or twins[:1]
        notebook = own = self._identify(store, likely[0], self._where.started_in)
        if execution.parameters or likely[1:]:
            own = f"{notebook}/{_new_id(*execution.parameters)}"
            if store:
                store.write(lambda db: copies.copy_recordings(db, notebook, own, {}))
        self._branches[store] = notebook, own
        return notebook, own

    def _of_no_file(self, store: SqliteStore | None) -> str:
        """Only what has run so far tells it from the folder's other notebooks."""
        folder = self._where.started_in
        known = Known(
            _new_id(folder, *(c.text for c in self._where.ran.cells)), str(folder), time.time()
        )
        if store:
            store.write(lambda db: notebooks.keep(db, known))
        return known.id

    def _identify(self, store: SqliteStore | None, saved: Saved | None, named: Path) -> str:
        known = self._known.get(store)
        if store is None:
            return _new_id(self._where.started)
        seen = (store, saved and saved.file, self._where.ran.cells[-1:], len(self._working))
        if known and seen == self._seen:
            return known.id
        present, working, now = self._present(saved, named), set(self._working), time.time()
        heir = Heir(present, saved.notebook if saved else None)
        if known is None or (present.file and present.file.id != known.file):
            # A runner's first guess at its file says nothing of the next.
            before = None if self._where.has_runner else known
            folder = self._where.started_in
            known = store.read(lambda db: _recognise(db, heir, before, folder, now))
        self._known[store] = kept = updated(known, present, working, now)
        if kept != known:
            store.write(lambda db: notebooks.keep(db, kept))
        self._seen = seen
        return kept.id

    def _present(self, saved: Saved | None, named: Path) -> Present:
        """The saved cells, and those that have run since they were saved."""
        cells = [cell for cell in saved.notebook.cells if cell.source.strip()] if saved else []
        marks = [(cell.id, fingerprint(cell.source)) for cell in cells]
        file = saved.file if saved else None if named.suffix == ".ipynb" else File.at(named)
        if not self._where.has_runner:
            since = saved.file.written / 1e9 if saved else 0
            marks = _with_unsaved(marks, [c for c in self._where.ran.cells if c.time > since])
        renews_ids = _is_from_jupytext(saved) if saved else file is not None
        return Present(file.path if file else named, file, marks, renews_ids)


def _is_from_jupytext(saved: Saved) -> bool:
    """A conversion leaves no metadata, but the text is beside the notebook."""
    texts = (saved.file.path.with_suffix(suffix) for suffix in (".py", ".md", ".qmd", ".Rmd"))
    return "jupytext" in saved.notebook.metadata or any(map(os.path.isfile, texts))


def _with_unsaved(saved: list[Mark], ran: list[Ran]) -> list[Mark]:
    by_id = {cell.id: cell.text for cell in ran if is_unique_id(cell.id)}
    if any(is_unique_id(id) for id, _ in saved) or (by_id and not saved):
        return [*(mark for mark in saved if mark[0] not in by_id), *by_id.items()]
    texts = {text for _, text in saved}  # the file's ids are not those that requests have
    latest = {cell.id or cell.text: cell.text for cell in ran if cell.id or not saved}
    return [*saved, *(("", text) for text in latest.values() if text not in texts)]


def _recognise(
    db: sqlite3.Connection, heir: Heir, before: Known | None, folder: Path, now: float
) -> Known:
    """`before` is what this kernel took it for, before its file was found or written anew."""
    present = heir.present
    if before and before.file is None and notebooks.forget_if_unused(db, before.id):
        before = None
    if before:
        return before
    knowns = notebooks.read_all(db)
    if own := find_own(knowns, present):
        return own
    new = Known(_new_id(present.path, now, len(knowns)), str(present.path), now)
    since = now
    if heir.adopt_own(db, new.id, min((each.made for each in knowns), default=math.inf)):
        since = 0  # so that a copy from before the upgrade is known for one
    elif original := find_original(knowns, present):
        copies.fork(db, original[0].id, new.id, original[1])
        since = original[1]
    else:
        heir.adopt_others(db, new.id, folder)
    new = updated(new, present, (), since)
    notebooks.keep(db, new)  # in this transaction, since other kernels may be starting too
    return new


def _new_id(*parts: object) -> str:
    text = repr(parts).encode(errors="backslashreplace")
    return hashlib.blake2b(text, digest_size=ID_LENGTH // 2).hexdigest()
