"""What a row's tools and hooks are heard to use: files, servers and other programs."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from ..._runtime.run.execution import Execution
from ..._runtime.run.hooks import ACTING
from ...tools._files.folder import is_hidden
from ...tools._python.undo.effects import HOUSEKEEPERS, called_by
from .on_disk import LIBRARIES

_REPLACING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
PROGRAM, SERVER = "another program", "a server"
_SOURCES = {
    **dict.fromkeys(
        ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty"),
        PROGRAM,
    ),
    **dict.fromkeys(("socket.connect", "socket.sendto", "http.client.send"), SERVER),
}
_LISTS = ("os.listdir", "os.scandir")
_HEARD = {"open", "sqlite3.connect", *_LISTS, *_SOURCES}
_SYSTEM = ("/etc/", "/proc/", "/sys/", "/usr/share/")
_CODE = (".py", ".pyc", ".ipynb")

Kind = Literal["file", "hidden", "listing", "database"]

_listening: dict[Execution, "Reads"] = {}


class Reads:
    def __init__(self) -> None:
        self._by_row: dict[str, dict[str, Kind]] = {}
        self._written: dict[str, set[str]] = {}
        self._sources: dict[str, set[tuple[str, str]]] = {}
        self._apart: tuple[str, ...] = ()

    @contextlib.contextmanager
    def during(self, job: Execution, store: Path | None) -> Iterator[None]:
        _add_hook()
        ours = [store, store.with_name("processes")] if store else []  # and its kernels' locks
        self._apart = (*LIBRARIES, *_SYSTEM, *(str(each.absolute()) for each in ours))
        _listening[job] = self
        try:
            yield
        finally:
            del _listening[job]
            for each in (self._by_row, self._written, self._sources):
                each.clear()

    def of_row(self, row_id: str) -> dict[str, Kind]:
        """By path. What the row wrote before it read it is left out."""
        return self._by_row.get(row_id, {}).copy()

    def sources_of(self, row_id: str) -> set[tuple[str, str]]:
        """The tools and hooks that went outside this process, each with where to."""
        return self._sources.get(row_id, set()).copy()

    def hear(self, row_id: str, tool: str, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _SOURCES:
            if not called_by(HOUSEKEEPERS):
                self._sources.setdefault(row_id, set()).add((tool, _SOURCES[event]))
        elif event == "open":
            self._add(row_id, os.fsdecode(arguments[0]), arguments[2], "file")
        elif event in _LISTS:
            if not called_by(HOUSEKEEPERS):
                self._add(row_id, os.fsdecode(arguments[0] or ""), 0, "listing")
        else:
            name = os.fsdecode(arguments[0]).removeprefix("file:").partition("?")[0]
            if name not in ("", ":memory:"):
                self._add(row_id, name, 0, "database")

    def _add(self, row_id: str, name: str, flags: int, kind: Kind) -> None:
        path = os.path.abspath(name)  # noqa: PTH100
        if flags & _REPLACING or path in self._written.get(row_id, ()):
            self._written.setdefault(row_id, set()).add(path)
        elif not (f"{path}{os.sep}".startswith(self._apart) or path.endswith(_CODE)):
            is_private = kind != "listing" and _is_private(path)
            self._by_row.setdefault(row_id, {})[path] = "hidden" if is_private else kind


def _is_private(path: str) -> bool:
    """Such as a cache or a file of keys. The notebook may itself be below a hidden folder."""
    return any(is_hidden(n) for n in Path(os.path.relpath(path)).parts if n != os.pardir)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_listening and event in _HEARD and (acting := ACTING.get())):
        return
    with contextlib.suppress(Exception):  # an error here would fail the tool's own operation
        run, name = acting
        while run.parent:
            if reads := _listening.get(run.parent):
                reads.hear(run.id, name, event, arguments)
            run = run.parent


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hear)
