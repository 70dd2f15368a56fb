"""Notebook files on disk: telling one from another, reading them once, and looking for them."""

import ctypes
import os
import struct
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..._core.errors import ConfigError
from ..._values.notebooks import MAX_BYTES, Notebook, read_notebook
from ..._values.small_files import read_up_to

_MOST_ENTRIES = 5000
_SKIPPED = ("node_modules", "__pycache__", "site-packages")


@dataclass(frozen=True, slots=True)
class File:
    path: Path
    id: str
    """The same after a rename or a save in place, and another for a copy."""
    born: float
    """When it was made. Where the disk does not say, when it last changed."""
    changed: float
    """When it was last written or renamed."""
    size: int
    written: int

    @classmethod
    def at(cls, path: Path) -> "File | None":
        try:
            stat = path.stat()
        except OSError:
            return None
        born = getattr(stat, "st_birthtime", None) or _birth_on_linux(path)
        # An inode's number alone is given to the next new file as soon as it is free.
        identity = f"{stat.st_ino}:{born or ''}"
        changed = max(stat.st_ctime, stat.st_mtime) if os.name == "nt" else stat.st_ctime
        return cls(path, identity, born or changed, changed, stat.st_size, stat.st_mtime_ns)

    @property
    def is_dated(self) -> bool:
        """Whether `id` has its date of birth, and so can be no later file's."""
        return not self.id.endswith(":")

    @property
    def copied(self) -> float:
        """When it was made, if it is a copy. macOS gives a copy its original's date of birth."""
        return self.changed if sys.platform == "darwin" else self.born

    def text(self) -> str:
        """Of a notebook in one of jupytext's formats."""
        try:
            return read_up_to(self.path, MAX_BYTES, "").decode(errors="replace")
        except ConfigError:
            return ""

    def read(self) -> Notebook | None:
        try:
            return read_notebook(self.path) if self.path.suffix == ".ipynb" else None
        except ConfigError:  # being written, or no notebook
            return None


@dataclass(frozen=True, slots=True)
class Saved:
    file: File
    notebook: Notebook


_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None


def _birth_on_linux(path: Path) -> float | None:
    """`os.stat` does not give it."""
    from_cwd, wants_birth, result = -100, 0x800, ctypes.create_string_buffer(256)
    if _statx is None or _statx(from_cwd, os.fsencode(path), 0, wants_birth, result):
        return None
    (given,), (seconds, nanos) = (
        struct.unpack_from("I", result),
        struct.unpack_from("qI", result, 80),
    )
    return seconds + nanos / 1e9 if given & wants_birth else None


def files_under(folders: Iterable[Path]) -> Iterator[File]:
    """Nearest first, and only so far as is quick. Hidden folders hold checkpoints and the trash."""
    seen: set[Path] = set()
    left = _MOST_ENTRIES
    for top in folders:
        queue = deque([top])
        while queue and left > 0:
            if (folder := queue.popleft()) in seen:
                continue
            seen.add(folder)
            try:
                with os.scandir(folder) as entries:
                    for _, entry in zip(range(left), entries, strict=False):
                        left -= 1
                        if entry.name.startswith(".") or entry.name in _SKIPPED:
                            continue
                        if entry.is_dir(follow_symlinks=False):
                            queue.append(Path(entry.path))
                        elif entry.name.endswith(".ipynb") and entry.is_file(follow_symlinks=False):
                            yield from filter(None, [File.at(Path(entry.path))])
            except OSError:
                continue
