"""The watcher that started a run, which still binds it when it is resumed."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .._core.errors import ConfigError, RunCancelled
from .._runtime.run.execution import Execution
from .._store import arrivals
from .._store.store import SqliteStore
from .marks import has_changed, identity, mark_of


@dataclass(frozen=True)
class Origin:
    store: SqliteStore
    key: str
    folder: str
    """As the store has it."""
    quota: dict[str, Any]
    files: list[tuple[str, str, str]]
    """The path, the mark and the digest of each file of the run."""

    @classmethod
    def of(cls, store: SqliteStore, family: str) -> Self | None:
        found = store.call(lambda db: arrivals.watcher_of(db, family))
        return found and cls(store, *found, store.call(lambda db: arrivals.files_of(db, family)))

    def folder_in(self, trigger: Any) -> Path:
        """The watched folder, under the name that the run's trigger knows it by."""
        first = min(map(Path, paths_in(trigger)), default=Path()).parts
        name = min(Path(path) for path, *_ in self.files).parts
        return Path(*first[: -len(name)]) if first[-len(name) :] == name else Path(self.folder)


def paths_in(trigger: Any) -> list[str]:
    """Of a watcher's files."""
    match trigger:
        case {"filePaths": [*paths]}:
            return paths
        case {"filePath": path}:
            return [path]
    return []  # of a workflow that one of the watcher's nodes ran


class SameFiles:
    """For a run that is resumed by hand, whose files no watcher is minding."""

    def __init__(self, origin: Origin, folder: Path) -> None:
        self._files = {folder / path: (mark, digest) for path, mark, digest in origin.files}
        for path, (mark, digest) in self._files.items():
            if has_changed(path, mark, digest):
                raise ConfigError(
                    f"This run cannot be resumed, because {path.name!r} has changed since it read "
                    "that file. Watch the folder again to run the new version from the start."
                )
        self._marks = self._look()

    async def after_node(self, run: Execution, is_last: bool) -> None:
        now = await asyncio.to_thread(self._look)
        if any(mark != self._marks.get(path) for path, mark in now.items()):
            run.stop(file_changed())

    def _look(self) -> dict[Path, tuple[str, ...]]:
        return {path: identity(mark) for path in self._files if (mark := mark_of(path))}


def file_changed() -> RunCancelled:
    return RunCancelled("Stopped, because its file changed during the run.", code="file_changed")
