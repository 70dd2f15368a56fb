"""Goes through a folder a page at a time, reading no more of it than the page needs."""

import contextlib
import itertools
import os
import sys
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..._core.tool import ToolError
from .folder import Folder, is_hidden, matches

MAX_ENTRIES_PER_PAGE = 10_000

_SORTED_TOGETHER = 1000  # sorting a whole folder would mean reading all of it


@dataclass(frozen=True)
class Found:
    path: Path
    name: str
    """Relative to the root."""
    size: int | None
    """None for a folder."""


class Walk:
    """Breadth first. The cursor counts entries, so it needs no state and survives a restart."""

    def __init__(self, folder: Folder, start: str, pattern: str, cursor: int) -> None:
        self._folder = folder
        self._start = folder.locate(start, folder=True)
        self._pattern = pattern or "*"
        self.cursor = cursor
        """Where the next page starts. A caller that breaks off gets the same entry again."""
        self.finished = False
        self.unreadable: list[str] = []
        if not os.path.isdir(self._start):  # noqa: PTH112 (Path.is_dir raises on a long name)
            raise ToolError(f"{start!r} is not a folder. Leave `folder` out to start at the top.")

    def __iter__(self) -> Iterator[Found]:
        first = min(self.cursor, sys.maxsize)
        with contextlib.closing(self._entries()) as entries:
            for entry in itertools.islice(entries, first, None):
                if self.cursor - first >= MAX_ENTRIES_PER_PAGE:
                    return
                if found := self._shared(entry):
                    yield found
                self.cursor += 1
        self.finished = True

    def _entries(self) -> Generator[os.DirEntry[str]]:
        queue = deque([self._start])
        while queue:
            directory = queue.popleft()
            try:
                with os.scandir(directory) as listing:
                    while batch := list(itertools.islice(listing, _SORTED_TOGETHER)):
                        for entry in sorted(batch, key=lambda e: (e.name.lower(), e.name)):
                            if self._is_open_folder(entry):
                                queue.append(Path(entry.path))
                            yield entry
            except OSError as error:
                name = self._folder.relative(directory)
                self.unreadable.append(f"{name}/ cannot be listed: {error.strerror}.")

    def _is_open_folder(self, entry: os.DirEntry[str]) -> bool:
        # A linked folder is outside, or is reached by its own name anyway.
        return (
            entry.is_dir(follow_symlinks=False)
            and not is_hidden(entry.name)
            and self._folder.may_enter(Path(entry.path).relative_to(self._folder.root))
            # Python does not count a junction, Windows' other link to a folder, as a link.
            and Path(os.path.realpath(entry.path)) == Path(entry.path)
        )

    def _shared(self, entry: os.DirEntry[str]) -> Found | None:
        path = Path(entry.path)
        relative = path.relative_to(self._folder.root)
        if is_hidden(entry.name) or not matches(relative, [self._pattern]):
            return None
        name = self._folder.relative(path)
        if self._is_open_folder(entry):
            return Found(path, name, None)
        try:
            if not matches(relative, self._folder.patterns) or not entry.is_file():
                return None
            real = self._folder.locate(entry.path) if entry.is_symlink() else path
            return Found(real, name, entry.stat().st_size)
        except (OSError, ToolError):  # gone since, or a link that leads out of bounds
            return None
