"""Notices files, and tells of each once it has stopped changing."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..marks import changed_at, digest_of, is_unchanged, mark_of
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
    """Why it cannot be read yet. It is told of again once it can."""


def list_files(options: Options, folder: str = "") -> Iterator[str]:
    try:
        with os.scandir(options.folder / folder) as listing:
            entries = sorted((each.name, each.is_dir(follow_symlinks=False)) for each in listing)
    except OSError:
        return
    for name, is_folder in entries:
        path = f"{folder}/{name}" if folder else name
        if is_folder and options.enters(path) and not _is_linked(options.folder / path):
            yield from list_files(options, path)
        elif not is_folder and options.wants(path):
            yield path


def _is_linked(path: Path) -> bool:
    """Whether it is reached through a link, or a junction, which Windows lists as a folder."""
    return Path(os.path.realpath(path)) != path


class Scanner(threading.Thread):
    def __init__(
        self,
        options: Options,
        seen: dict[str, str],
        tell: Callable[[Sighting | Exception], object],
        has_room: Callable[[], bool],
        *,
        watching: bool,
    ) -> None:
        """`seen` holds the marks of the files that have been dealt with, and is now its own.

        Without `watching`, it tells only of what `look_again` has named, and then ends.
        """
        super().__init__(name="jupyter-agent-folder", daemon=True)
        self.settling: dict[str, tuple[str, float]] = {}
        """By path, the mark and since when."""
        self.last_change = time.monotonic()
        self._options, self._seen, self._tell, self._has_room = options, seen, tell, has_room
        self._stopping = threading.Event()
        self._watching, self._last_look = watching, False
        self._asked: deque[str] = deque()
        self._unreadable: dict[str, str] = {}
        self._folders: set[str] = set()

    def look_again(self, paths: Iterable[str]) -> None:
        """Tell of these once more, whether they have changed or not."""
        self._asked.extend(paths)

    def stop(self, *, last_look: bool = False) -> None:
        """With `last_look`, what is in the folder by now gets its time to settle."""
        self._last_look = last_look
        self._stopping.set()

    def run(self) -> None:
        try:
            while self._watching and not self._stopping.is_set():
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
            if self._last_look or not self._watching:
                self._look_at_asked()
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
        if _is_linked(absolute):
            return
        if os.path.isdir(absolute):  # noqa: PTH112  (which never raises)
            # A folder that is moved in is one notice. Polling tells of each file by itself.
            if self._options.enters(path):
                for inside in list_files(self._options, path):
                    self._look_at(inside)
        elif path in self._folders:  # and so is one that is moved out
            self._folders.discard(path)
            for inside in [each for each in self._seen if each.startswith(f"{path}/")]:
                self._look_at(inside)
        if self._options.wants(path):
            self._look_at(path)

    def _look_at_asked(self) -> None:
        while self._asked:
            path = self._asked.popleft()
            self._seen[path] = ""
            self._look_at(path)

    def _look_at(self, path: str) -> str | None:
        mark = mark_of(self._options.folder / path)
        if mark and "/" in path:
            self._folders.update(each.as_posix() for each in Path(path).parents)
        if mark is None and path in self._seen and not self._options.missing_folder():
            del self._seen[path]
            self._unreadable.pop(path, None)
            self._tell(Sighting(path, None))
        if mark is None or is_unchanged(mark, self._seen.get(path)):
            self.settling.pop(path, None)
        elif mark != self.settling.get(path, (None,))[0]:
            self.last_change = time.monotonic()
            self.settling[path] = (mark, self.last_change)
        return mark

    def _check_settled(self) -> None:
        self._look_at_asked()
        for path, (mark, since) in list(self.settling.items()):
            if self._stopping.is_set():
                return
            if path not in self._seen and not self._has_room():
                continue
            if time.monotonic() - since < self._options.settle or self._look_at(path) != mark:
                continue
            sighting = self._read(path, mark, since)
            if self._look_at(path) != mark or self._stopping.is_set():
                continue
            if self._unreadable.pop(path, None) != mark or not sighting.problem:
                self._tell(sighting)
            if sighting.problem:  # nothing tells when a lock is let go, so it is tried again
                self._seen[path], self._unreadable[path] = "", mark
            else:
                self._seen[path] = mark
                del self.settling[path]

    def _read(self, path: str, mark: str, since: float) -> Sighting:
        # A file server has its own clock.
        noticed = time.time() - (time.monotonic() - since)
        changed = noticed if self._options.polling else changed_at(mark)
        try:
            digest = digest_of(self._options.folder / path, self._stopping)
        except BlockingIOError:
            why = "Another program has locked this file"
        except OSError as error:
            why = f"This file cannot be read ({error.strerror}), and may be open in another program"
        else:
            return Sighting(path, mark, digest, changed)
        return Sighting(path, mark, "", changed, f"{why}. It will run as soon as it can be read.")
