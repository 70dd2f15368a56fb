"""The recordings that a notebook or script can use: the store's, and those of its folder."""

import asyncio
import sqlite3
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .._core.errors import ConfigError, StoreError
from .._runtime import forks
from .._runtime.model.recorder import only_replays
from .._runtime.run.recording import Found, Recording
from .._store import replies
from .._store.recorded_corrections import topics_in
from .._store.recorded_jobs import jobs_in
from .._store.recordings import Entry, Folder
from .authors import Author
from .host import Cell, current_host
from .registry import runs
from .work import Work, work_of

if TYPE_CHECKING:
    from .._store.store import SqliteStore

T = TypeVar("T")

_MOST_REMEMBERED = 1000

_latest: OrderedDict[str, Recording] = OrderedDict()
"""By run, for a folder that is named after its cells have run, or a store that is off."""
_writing = forks.lock()


def record_in(name: str) -> int:
    """From now on. Returns how many recordings the folder has."""
    host = current_host()
    path = ((host.notebook_folder() or Path()) / Path(name).expanduser()).resolve()
    if path.exists() and not path.is_dir():
        raise ConfigError(f"{path} is a file. Name a folder for the recordings.")
    folder = Folder(path)
    folder.entries()  # now, so that a damaged file is an error of this line
    for job in jobs_in(path):
        job.rows()
    topics_in(path)
    host.recordings = folder
    library = Library(None)
    for recording in list(_latest.values()):
        library.write(recording)
    latest: dict[str, Cell] = {}  # a cell's earlier executions were drafts
    for work in (work_of(run, Work) for run in reversed(runs())):
        if (cell := work.start.cell) is None or latest.setdefault(cell.id, cell) == cell:
            work.record()
    return len(folder.entries()) + len(jobs_in(path))


class Library:
    """Implements `Recordings`."""

    def __init__(self, store: "SqliteStore | None") -> None:
        host = current_host()
        self._folder = host.recordings
        self._is_read_only = only_replays()
        # A check of the folder must not pass on what only this machine has.
        self._store = None if self._folder and self._is_read_only else store
        self._scope = host.scope()
        self._author = Author(host) if self._folder else None
        self._dropped: set[str] = set()

    async def _read(self, function: Callable[[sqlite3.Connection], T], otherwise: T) -> T:
        if self._store is None:
            return otherwise
        try:
            return await asyncio.wrap_future(self._store.submit(function, "read"))
        except StoreError:
            return otherwise

    def _is_own(self, entry: Entry) -> bool:
        return self._author is not None and self._author.takes_over(entry.notebook)

    async def find(self, key: str, number: int, cell: str) -> list[Found]:
        stored: list[Found] = await self._read(
            lambda db: replies.find(db, self._scope, key, number, cell), []
        )
        own = [each for each in stored if each.place == "own"]
        twins = {each.recording.id: each for each in own}
        ours: list[Found] = []
        theirs: list[Found] = []
        for entry in await asyncio.to_thread(self._in_folder, key, number, cell):
            twin = twins.get(entry.recording.id)
            found = ours if self._is_own(entry) else theirs
            if twin and twin.recording == entry.recording:
                found.append(twin)  # which also has the provider's signatures
            found.append(Found(entry.recording, "folder", is_new=twin is None))
        return [*ours, *own, *theirs, *stored[len(own) :]]

    def _in_folder(self, key: str, number: int, cell: str) -> list[Entry]:
        entries = self._folder.entries() if self._folder else []
        entries.sort(key=lambda e: (e.recording.cell != cell, abs(e.recording.number - number)))
        return [e for e in entries if e.recording.key == key or (cell and e.recording.cell == cell)]

    async def of_run(self, run_id: str) -> Recording | None:
        return _latest.get(run_id) or await self._read(lambda db: replies.of_run(db, run_id), None)

    async def old_replies(self, slot: str) -> list[tuple[str, Mapping[str, Any]]]:
        return await self._read(lambda db: replies.old_replies(db, slot), [])

    async def old_context(self, prompt: str) -> Mapping[str, str] | None:
        return await self._read(lambda db: replies.old_context(db, prompt), None)

    def keep(self, recording: Recording, run_id: str, root_id: str) -> None:
        _latest[run_id] = recording
        if len(_latest) > _MOST_REMEMBERED:
            _latest.popitem(last=False)
        if self._store:
            self._store.write(lambda db: replies.keep(db, self._scope, recording, run_id, root_id))

    def drop(self, ids: Sequence[str]) -> None:
        if not ids or self._is_read_only:
            return
        self._dropped.update(ids)
        for run_id in [run_id for run_id, each in _latest.items() if each.id in ids]:
            del _latest[run_id]
        if self._store:
            self._store.write(lambda db: replies.drop(db, self._scope, ids))

    async def write_out(self, recording: Recording | None) -> None:
        if self._folder:
            await asyncio.to_thread(self.write, recording)

    def write(self, recording: Recording | None) -> None:
        if self._folder is None or self._author is None or self._is_read_only:
            return
        with _writing:
            entries = self._folder.entries()
            own = list(filter(self._is_own, entries))
            place = recording and (recording.key, recording.number)
            replaced = [e for e in own if (e.recording.key, e.recording.number) == place]
            is_theirs = recording and any(
                e.recording.id == recording.id and not self._is_own(e) for e in entries
            )
            if recording and not is_theirs:
                moved = (e for e in own if e.recording.id == recording.id and e not in replaced)
                self._folder.write(recording, self._author.name, [*replaced, *moved])
            self._folder.delete(
                [e for e in own if e.recording.id in self._dropped and e not in replaced]
            )
