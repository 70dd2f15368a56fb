"""What a call did outside the kernel. Undo cannot take that back, so it names it.

Python's audit events say which paths to watch, and which programs and hosts were used. A path
counts only if it ends up different, so a file that was read, or made and removed, is no noise.
"""

import contextlib
import functools
import itertools
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any
from weakref import WeakKeyDictionary

from ...._core.items import Effect
from ...._runtime.run.scope import CURRENT, CallScope
from ...._values.literals import is_a
from .reach import Reach
from .unheard import entries, folders_near, listings, may_write, unheard_writers

_WATCHED = 10_000
_MENTIONED = 200
_LISTED = 50

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CACHES = re.compile(r"[\\/](__pycache__|\.cache|Caches|\.matplotlib|joblib_memmap\w+)([\\/]|$)")
HOUSEKEEPERS = {"importlib", "matplotlib", "joblib", "platform", "ctypes"}
"""They run programs to find fonts, libraries and cores."""
_SQL = {"commit", "execute", "executemany", "to_sql", "write_database"}

_Look = tuple[object, ...] | None
_FOLDER: _Look = ("folder",)

_listening: dict[CallScope | None, "Effects"] = {}
_opened: WeakKeyDictionary[object, dict[str, bool]] = WeakKeyDictionary()
"""By run, the files that a later call may write through a connection, and which are SQLite's."""


class Effects:
    def __init__(self, reach: Reach, values: Iterable[object], scope: CallScope | None) -> None:
        """`values` are the objects that the code uses."""
        self._scope = scope
        self._folder = _absolute(".") or ""
        self._before: dict[str, _Look] = {}
        self._temporary: set[str] = set()
        self._used: dict[str, Effect] = {}
        self._opened = _opened.setdefault(scope.run.root, {}) if scope else {}
        for path in list(self._opened):
            self.watch(path)
        values = list(values)
        self._has_sqlite = any(is_a(each, "sqlite3", "Connection", "Cursor") for each in values)
        self._has_sql = not _SQL.isdisjoint(reach.attributes)
        texts = (each for each in (*values, *reach.strings) if _may_be_path(each))
        for text in itertools.islice(texts, _MENTIONED):
            self.watch(text)
        for path, look in self._before.items():
            if look:
                self._opened.setdefault(path, False)
        self._unheard = unheard_writers(reach, values)
        self._listings: dict[str, list[str]] = {}
        if self._unheard or may_write(reach, values):
            self._listings = listings([self._folder, *folders_near(self._before)])
            for path in itertools.chain(*self._listings.values()):
                self._before.setdefault(path, _look(path))

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        if self._scope:
            _add_hook()
            _listening[self._scope] = self
        try:
            yield
        finally:
            _listening.pop(self._scope, None)

    def watch(self, given: Any) -> None:
        if not (path := _absolute(given)) or path in self._before:
            return
        inside = path.startswith(self._folder + os.sep)
        is_cache = _CACHES.search(path, len(self._folder) if inside else 0)
        if not is_cache and (inside or not called_by({"importlib"})):
            if len(self._before) < _WATCHED:
                self._before[path] = _look(path)
            else:
                self.use("more files", "too many to check")

    def watch_database(self, given: Any) -> None:
        name = os.fsdecode(given).removeprefix("file:").partition("?")[0]
        if path := _absolute(name):
            self._opened[path] = True
            self.watch(path)

    def ignore(self, path: Any) -> None:
        self._temporary.add(_absolute(path) or "")

    def use(self, name: str, what: str) -> None:
        if len(self._used) < _LISTED and not called_by(HOUSEKEEPERS):
            self._used[name] = Effect(name, "used", what)

    def found(self) -> tuple[Effect, ...]:
        for folder in self._listings:
            for path in entries(folder) or ():
                self._before.setdefault(path, None)
        files: list[Effect] = []
        covered = set(self._temporary)  # a folder that came or went stands for its files
        for path, before in sorted(self._before.copy().items()):
            now = _look(path)
            if now == before or not covered.isdisjoint([path, *map(str, PurePath(path).parents)]):
                continue
            covered.add(path)
            name = (
                "." + path[len(self._folder) :] if path.startswith(self._folder + os.sep) else path
            )
            kind: Any = "created" if before is None else "deleted" if now is None else "changed"
            files.append(Effect(name, kind, "folder" if (now or before) is _FOLDER else "file"))
        if (more := len(files) - _LISTED) > 1:
            files[_LISTED:] = [Effect(f"{more:,} more files", "changed", "")]
        if self._has_sql and not (self._has_sqlite or any(self._opened.values())):
            self.use("SQL", "database")  # most drivers have sockets of their own
        self._used |= {name: Effect(name, "used", what) for name, what in self._unheard.items()}
        return (*files, *self._used.values())


def _may_be_path(value: object) -> bool:
    return (type(value) is str and 0 < len(value) < 500) or issubclass(type(value), PurePath)


def _absolute(path: Any) -> str | None:
    try:
        return os.path.normpath(Path(os.fsdecode(path)).expanduser().absolute())
    except (TypeError, ValueError, OSError, RuntimeError):  # a descriptor, or text that is no path
        return None


def _look(path: str) -> _Look:
    try:
        found = Path(path).stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(found.st_mode):
        return _FOLDER if stat.S_ISDIR(found.st_mode) else None
    log = None if path.endswith("wal") else _look(f"{path}-wal") or _look(f"{path}.wal")
    # A database's writes go to its log first, and a reader leaves an empty one.
    return found.st_size, found.st_mtime_ns, found.st_mode, log if log and log[0] else None


def called_by(packages: set[str]) -> bool:
    """Whether one of them is at work, for the model's code or the user's."""
    frame: Any = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith("<python-"):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in packages or package == "__main__":
            return package in packages
        frame = frame.f_back
    return False


def _program(effects: Effects, line: Any) -> None:
    words = os.fsdecode(line).split() if isinstance(line, str | bytes | PurePath) else [*line]
    if len(words) > 2 and words[1] == "-c" and os.fsdecode(words[0]).endswith("sh"):
        words = os.fsdecode(words[2]).split()
    # Only its name, since the rest may hold a key.
    first = next(word for word in map(os.fsdecode, words) if "=" not in word)
    effects.use(Path(first).name, "program")


def _host(effects: Effects, _: object, address: Any) -> None:
    if not called_by({"http", "urllib3"}):  # which have given its name
        effects.use(str(address[0] if isinstance(address, tuple) else address), "host")


_ON: dict[str, Callable[..., object]] = {
    "open": lambda effects, path, _, flags: flags & WRITING and effects.watch(path),
    **dict.fromkeys(
        ("os.remove", "os.mkdir", "os.rmdir", "os.truncate", "os.chmod", "shutil.rmtree"),
        lambda effects, path, *_: effects.watch(path),
    ),
    **dict.fromkeys(
        ("os.rename", "os.link", "os.symlink"),
        lambda effects, old, new, *_: (effects.watch(old), effects.watch(new)),
    ),
    **dict.fromkeys(("tempfile.mkstemp", "tempfile.mkdtemp"), Effects.ignore),
    "sqlite3.connect": Effects.watch_database,
    "subprocess.Popen": lambda effects, _, line, *rest: _program(effects, line),
    "os.posix_spawn": lambda effects, _, line, *rest: _program(effects, line),
    "os.system": _program,
    "os.forkpty": lambda effects: effects.use("shell", "program"),
    "os.fork": lambda effects: effects.use("python", "program"),
    **dict.fromkeys(("socket.connect", "socket.sendto"), _host),
    "http.client.connect": lambda effects, _, host, port: effects.use(host, "host"),
}


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _listening and event in _ON:
        with contextlib.suppress(Exception):  # an error here would fail the code's own operation
            if effects := _listening.get(CURRENT.get()):
                _ON[event](effects, *arguments)


@functools.cache
def _add_hook() -> None:
    """At the first call, and for good: Python has no way to remove one."""
    sys.addaudithook(_hear)
