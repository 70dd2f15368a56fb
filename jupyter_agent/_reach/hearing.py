"""Hears a run's tools and hooks open files, reach servers and start programs."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._runtime.run.execution import Execution
from .._runtime.run.hooks import ACTING
from ..tools._files.folder import is_hidden
from ..tools._python.undo.effects import HOUSEKEEPERS, called_by
from .on_disk import LIBRARIES

PROGRAM, SERVER = "another program", "a server"
_SOURCES = {
    **dict.fromkeys(
        ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty"),
        PROGRAM,
    ),
    **dict.fromkeys(("socket.connect", "socket.sendto", "http.client.send"), SERVER),
}
_LISTS = ("os.listdir", "os.scandir")
_HEARD = {"open", "os.rename", "sqlite3.connect", *_LISTS, *_SOURCES}
_REPLACING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_SYSTEM = ("/etc/", "/proc/", "/sys/", "/usr/share/")
_CODE = (".py", ".pyc", ".ipynb")


class Use(NamedTuple):
    kind: Literal["file", "listing", "database", "outside"]
    target: str
    """An absolute path. For "outside", it is `PROGRAM` or `SERVER`."""
    flags: int = 0

    @property
    def replaces(self) -> bool:
        return bool(self.flags & _REPLACING)

    @property
    def is_private(self) -> bool:
        """Such as a cache or a file of keys. The notebook may itself be below a hidden folder."""
        parts = Path(os.path.relpath(self.target)).parts
        return any(is_hidden(name) for name in parts if name != os.pardir)


Listener = Callable[[Execution | None, str, Use], None]
"""Takes the child run in or below which it happens, if any, and the tool's or hook's name."""

_listening: dict[Execution, tuple[Listener, tuple[str, ...]]] = {}


@contextlib.contextmanager
def listening(run: Execution, store: Path | None, listener: Listener) -> Iterator[None]:
    """Code, libraries, the system's files and the store are not heard."""
    _add_hook()
    ours = [store, store.with_name("processes")] if store else []  # and its kernels' locks
    _listening[run] = listener, (*LIBRARIES, *_SYSTEM, *(str(each.absolute()) for each in ours))
    try:
        yield
    finally:
        del _listening[run]


def _use_of(event: str, arguments: tuple[Any, ...]) -> Use | None:
    if event == "open":
        return Use("file", _absolute(arguments[0]), arguments[2])
    if event == "os.rename":
        return Use("file", _absolute(arguments[1]), os.O_WRONLY | os.O_TRUNC)
    if event == "sqlite3.connect":
        name = os.fsdecode(arguments[0]).removeprefix("file:").partition("?")[0]
        return None if name in ("", ":memory:") else Use("database", _absolute(name))
    if called_by(HOUSEKEEPERS):
        return None
    if event in _LISTS:
        return Use("listing", _absolute(arguments[0] or ""))
    return Use("outside", _SOURCES[event])


def _absolute(name: Any) -> str:
    return os.path.abspath(os.fsdecode(name))  # noqa: PTH100


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_listening and event in _HEARD and (acting := ACTING.get())):
        return
    with contextlib.suppress(Exception):  # an error here would fail the tool's own operation
        if (use := _use_of(event, arguments)) is None or use.target.endswith(_CODE):
            return
        child, (run, name) = None, acting
        while run:
            if (found := _listening.get(run)) and not f"{use.target}{os.sep}".startswith(found[1]):
                found[0](child, name, use)
            child, run = run, run.parent


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hear)
