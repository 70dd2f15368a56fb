"""Whether a run's files are still the versions that it began with, but for its own edits.

They are looked at whenever a node's Python code opens, moves or removes one, after each node, and
on the manager's tick, which is for programs and native libraries.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from ..marks import digest_of, is_unchanged, mark_of, stamp
from .account import Group

_OPENING_SECONDS = 1.0
"""How long a write may take to begin, once it has been announced."""


class Version(NamedTuple):
    mark: str
    digest: str


class Versions:
    """Any thread."""

    def __init__(self, folder: Path, group: Group, *, by_content: bool) -> None:
        """With `by_content`, a file that is saved again as it was has not changed."""
        self.known = {each.path: Version(each.mark, each.digest) for each in group}
        self.changed: set[str] = set()
        """Those that somebody else has changed."""
        self._folder, self._by_content = folder, by_content
        self._editing: dict[str, float] = {}
        """Those that the run is writing, each with when it began."""
        self._lock, self._is_looking = threading.RLock(), False

    def check(self, *paths: str) -> bool:
        """Whether any has changed. Call it where no node's write can be half done."""
        with self._looking():
            for path in paths or self.known:
                self._look_at(path)
        return bool(self.changed)

    def glance(self) -> None:
        """As `check`, at any moment. It catches a version that is gone again by the next check."""
        with self._looking():
            for path in self._to_glance_at():
                if path not in self._editing or self._has_finished_writing(path):
                    self._look_at(path)

    def before_use(self, path: str, *, writes: bool) -> bool:
        """Just before a node uses the file. Returns whether it may."""
        with self._lock:
            if self._is_looking:  # it is our own reading that was heard
                return True
            self.check(path)
            if writes and path not in self.changed:
                self._editing[path] = time.monotonic()
            return path not in self.changed

    @contextlib.contextmanager
    def _looking(self) -> Iterator[None]:
        with self._lock:
            self._is_looking = True
            try:
                yield
            finally:
                self._is_looking = False

    def _to_glance_at(self) -> list[str]:
        if os.name == "nt":  # where a file cannot be replaced while anybody is looking at it
            return list(filter(self._is_due, self._editing))
        return list(self._editing if self._by_content else self.known)

    def _is_due(self, path: str) -> bool:
        return time.monotonic() - self._editing[path] > _OPENING_SECONDS

    def _has_finished_writing(self, path: str) -> bool:
        absolute = self._folder / path
        has_begun = mark_of(absolute) != self.known[path].mark
        return (has_begun or self._is_due(path)) and not _is_open(absolute)

    def _look_at(self, path: str) -> None:
        is_own = path in self._editing
        has_finished = is_own and self._has_finished_writing(path)
        self._compare(path, is_own=is_own)
        if has_finished:  # so a later change is somebody else's
            del self._editing[path]

    def _compare(self, path: str, *, is_own: bool) -> None:
        absolute, (known, digest) = self._folder / path, self.known[path]
        mark = mark_of(absolute)
        if mark is None or is_unchanged(mark, known) or path in self.changed:
            return
        # If it was saved during the run, a node may have read it half written.
        is_same = is_own or self._by_content or stamp(mark) == stamp(known)
        try:
            now = digest_of(absolute) if is_same else None
        except OSError:
            now = digest if is_own or stamp(mark) == stamp(known) else None
        if now and (is_own or now == digest):
            self.known[path] = Version(mark, now)
        else:
            self.changed.add(path)


def _is_open(path: Path) -> bool:
    """In this process. Nothing tells when a file is closed."""
    with contextlib.suppress(psutil.Error, OSError):
        names = (os.path.normcase(each.path) for each in psutil.Process().open_files())
        return os.path.normcase(path) in names
    return False
