"""Notices files, and tells of each once it has stopped changing."""

import hashlib
import os
import stat
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .options import Options

POLL_SECONDS = 0.3
_RESCAN_SECONDS = 30
"""The system drops its notices under a flood, and sends none for a folder that is made anew."""


@dataclass(frozen=True, slots=True)
class Sighting:
    path: str
    mark: str | None
    """None if it has gone."""
    digest: str = ""
    changed: float = 0.0
    """When it was last written, by this machine's clock."""
    problem: str = ""
    """Why it cannot be read."""


def mark_of(path: Path) -> str | None:
    """None for all but a regular file: a link could lead anywhere, and a pipe never ends."""
    try:
        found = path.lstat()
    except OSError:
        return None
    return f"{found.st_size}:{found.st_mtime_ns}" if stat.S_ISREG(found.st_mode) else None


def digest_of(path: Path, stop: threading.Event | None = None) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while (block := file.read(1 << 20)) and not (stop and stop.is_set()):
            digest.update(block)
    return digest.hexdigest()


def list_files(options: Options, folder: str = "") -> Iterator[str]:
    try:
        with os.scandir(options.folder / folder) as listing:
            entries = sorted((each.name, each.is_dir(follow_symlinks=False)) for each in listing)
    except OSError:
        return
    for name, is_folder in entries:
        path = f"{folder}/{name}" if folder else name
        if is_folder and options.enters(path):
            yield from list_files(options, path)
        elif not is_folder and options.wants(path):
            yield path


class Scanner(threading.Thread):
    def __init__(
        self,
        options: Options,
        seen: dict[str, str],
        tell: Callable[[Sighting | Exception], object],
        has_room: Callable[[], bool],
    ) -> None:
        """`seen` holds the marks of the files that have been dealt with, and is now its own."""
        super().__init__(name="jupyter-agent-folder", daemon=True)
        self.settling: dict[str, tuple[str, float]] = {}
        """By path, the mark and since when."""
        self.last_change = time.monotonic()
        self._options, self._seen, self._tell, self._has_room = options, seen, tell, has_room
        self._stopping = threading.Event()
        self._last_look = False

    def stop(self, *, last_look: bool = False) -> None:
        """With `last_look`, what is in the folder by now gets its time to settle."""
        self._last_look = last_look
        self._stopping.set()

    def run(self) -> None:
        try:
            while not self._stopping.is_set():
                try:
                    self._watch()
                except (RuntimeError, FileNotFoundError):
                    # watchfiles gives up at a name that is not UTF-8, or a file that vanishes.
                    self._scan()
                    self._check_settled()
                    self._stopping.wait(POLL_SECONDS)
            if self._last_look:
                self._stopping.clear()
                self._scan()
                if not self.settling or not self._stopping.wait(self._options.settle):
                    self._check_settled()
        except Exception as error:
            self._tell(error)

    def _watch(self) -> None:
        """Returns if the folder is gone or replaced, as when a drive is mounted again."""
        import watchfiles

        options, scanned = self._options, None
        identity = self._identity()
        if identity is None:
            self._stopping.wait(POLL_SECONDS)
            return
        tick = int(min(250, max(20, options.settle * 250)))
        for changes in watchfiles.watch(
            options.folder,
            watch_filter=None,
            debounce=tick,
            step=tick // 2,
            rust_timeout=tick,
            yield_on_timeout=True,
            stop_event=self._stopping,
            force_polling=options.polling or None,
            poll_delay_ms=int(POLL_SECONDS * 1000),
            recursive=options.depth > 0,
            ignore_permission_denied=True,
        ):
            paths = {Path(path) for _, path in changes}
            was_deleted = (watchfiles.Change.deleted, str(options.folder)) in changes
            if was_deleted or self._identity() != identity:
                return
            # The first time is once notices are on, so that nothing falls between the two.
            if scanned is None or time.monotonic() - scanned > _RESCAN_SECONDS:
                self._scan()
                scanned = time.monotonic()
            for path in sorted(each for each in paths if options.folder in each.parents):
                self._notice(path)
            self._check_settled()

    def _identity(self) -> tuple[int, int] | None:
        try:
            found = self._options.folder.stat()
        except OSError:
            return None
        return found.st_dev, found.st_ino

    def _scan(self) -> None:
        for path in dict.fromkeys([*list_files(self._options), *self._seen]):
            if self._options.wants(path):
                self._look_at(path)

    def _notice(self, absolute: Path) -> None:
        path = absolute.relative_to(self._options.folder).as_posix()
        if os.path.realpath(absolute) != str(absolute):  # through a link
            return
        if os.path.isdir(absolute):  # noqa: PTH112  (which never raises)
            # A folder that is moved in is one notice. Polling tells of each file by itself.
            if self._options.enters(path):
                for inside in list_files(self._options, path):
                    self._look_at(inside)
        elif self._options.wants(path):
            self._look_at(path)

    def _look_at(self, path: str) -> str | None:
        mark = mark_of(self._options.folder / path)
        if mark is None and path in self._seen:
            del self._seen[path]
            self._tell(Sighting(path, None))
        if mark is None or mark == self._seen.get(path):
            self.settling.pop(path, None)
        elif mark != self.settling.get(path, (None,))[0]:
            self.last_change = time.monotonic()
            self.settling[path] = (mark, self.last_change)
        return mark

    def _check_settled(self) -> None:
        for path, (mark, since) in list(self.settling.items()):
            if self._stopping.is_set() or not self._has_room():
                return
            if time.monotonic() - since < self._options.settle or self._look_at(path) != mark:
                continue
            sighting = self._read(path, mark, since)
            if self._look_at(path) == mark and not self._stopping.is_set():
                self._seen[path] = mark
                self._tell(sighting)
                del self.settling[path]

    def _read(self, path: str, mark: str, since: float) -> Sighting:
        absolute, noticed = self._options.folder / path, time.time() - (time.monotonic() - since)
        try:
            found = absolute.stat()
            digest = digest_of(absolute, self._stopping)
        except OSError as error:
            return Sighting(path, mark, problem=f"It cannot be read: {error.strerror}.")
        changed = max(found.st_ctime, found.st_mtime) if os.name == "nt" else found.st_ctime
        # A file server has its own clock.
        return Sighting(path, mark, digest, noticed if self._options.polling else changed)
