"""The files that nodes use, each with a stamp by which a retry sees that it has changed."""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..._reach.hearing import Use
from ..._reach.on_disk import database_stamps, named_path, of_stamp
from ..._runtime.model.digests import digest
from ..._runtime.run.execution import Execution
from .named import MOST_FILES

Stamps = Mapping[str, str]
"""By absolute path. That of a missing file is empty."""

_TICK_SECONDS = 0.02
"""How far a file's time may lag behind the clock."""


class Files:
    """Of one attempt. Any thread."""

    def __init__(self, minded: Iterable[str]) -> None:
        """A watcher compares the files that it has `minded` itself, and by their content."""
        self._minded = {each for path in minded for each in (path, str(Path(path).parent))}
        self._read = defaultdict[str, dict[str, str]](dict)
        self._made = defaultdict[str, set[str]](set)
        self._written: set[str] = set()

    def hear(self, child: Execution | None, name: str, use: Use) -> None:
        if use.kind == "outside" or (use.kind == "file" and Path(use.target).is_dir()):
            return  # a file without a name is opened by its folder
        node = child.caller.call.name if child and child.caller else name
        if use.replaces or use.flags & os.O_RDWR or use.kind == "database":
            self._note_write(use.target)
        if use.replaces:
            self._made[node].add(use.target)
        else:
            self._note_read(node, use)

    def name(self, node: str, paths: Iterable[Path]) -> None:
        for path in map(os.path.abspath, paths):
            self._note_read(node, Use("file", path))

    def note_edits(self, node: str, began: float) -> None:
        """A node that only reads may have had a file as it was before somebody saved it."""
        for path in list(self._read[node]):
            with contextlib.suppress(OSError):
                if began < _changed_at(Path(path)) <= time.time():
                    self._read[node][path] = "earlier"

    def note_writes(self, paths: Iterable[Path], began: float) -> None:
        """A node that is not heard has written those of its files that changed while it ran."""
        for path in map(os.path.abspath, paths):
            with contextlib.suppress(OSError):
                if _changed_at(Path(path)) >= began - _TICK_SECONDS:
                    self._note_write(path)

    def of(self, node: str) -> Stamps:
        return self.with_own_writes(self._read.pop(node, {}).copy())

    def with_own_writes(self, stamps: Stamps) -> Stamps:
        """A file that has gone during the attempt is taken to have been moved by it."""
        now = ((path, old, _stamp(path)) for path, old in stamps.items())
        return {path: new if path in self._written or not new else old for path, old, new in now}

    def _note_read(self, node: str, use: Use) -> None:
        path, read = use.target, self._read[node]
        is_apart = path in read or path in self._made[node] or path in self._minded
        if not (is_apart or len(read) >= MOST_FILES):
            read[path] = ""  # since taking a folder's stamp is heard too
            read[path] = _stamp(path)

    def _note_write(self, path: str) -> None:
        """The folders above it may be new too."""
        self._written.update((path, *map(str, Path(path).parents)))


def restamped(stamps: Stamps) -> Stamps:
    return {path: _stamp(path) for path in stamps}


def changed(stamps: Stamps) -> list[str]:
    paths = (path for path, new in restamped(stamps).items() if new != stamps[path])
    return [Path(path).name + "/" * os.path.isdir(path) for path in paths]  # noqa: PTH112


def _stamp(text: str) -> str:
    if (path := named_path(text)) is None:
        return ""
    return of_stamp(path) if path.is_dir() else digest(database_stamps(path))


def _changed_at(path: Path) -> float:
    return max(database_stamps(path)[1::2], default=path.stat().st_mtime_ns) / 1e9
