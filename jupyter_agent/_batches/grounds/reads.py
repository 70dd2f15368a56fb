"""The files that a row's tools open, which shows also those whose names they put together."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._runtime.run.execution import Execution
from ..._runtime.run.scope import CURRENT
from ...tools._files.folder import is_hidden
from .on_disk import LIBRARIES
from .unheard import ANY

_REPLACING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_STARTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork"}
_HEARD = {"open", "sqlite3.connect", *_STARTS}
_SYSTEM = ("/etc/", "/proc/", "/sys/", "/usr/share/")
_CODE = (".py", ".pyc", ".ipynb")

_listening: dict[Execution, "Reads"] = {}


class Reads:
    def __init__(self) -> None:
        self._by_row: dict[str, dict[str, bool]] = {}
        self._written: dict[str, set[str]] = {}
        self._started: dict[str, set[tuple[str, str]]] = {}
        self._apart: tuple[str, ...] = ()

    @contextlib.contextmanager
    def during(self, job: Execution, store: Path | None) -> Iterator[None]:
        _add_hook()
        self._apart = (*LIBRARIES, *_SYSTEM, *([str(store.absolute())] if store else []))
        _listening[job] = self
        try:
            yield
        finally:
            del _listening[job]
            for each in (self._by_row, self._written, self._started):
                each.clear()

    def of_row(self, row_id: str) -> dict[str, bool]:
        """Whether each is a database. What the row wrote before it read it is left out."""
        return self._by_row.get(row_id, {}).copy()

    def started_by(self, row_id: str) -> set[tuple[str, str]]:
        """The tools that started a process, each with the pattern of that one's folder."""
        return self._started.get(row_id, set()).copy()

    def hear(self, row_id: str, tool: str, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS:
            folder = arguments[2] if event == "subprocess.Popen" else None
            pattern = str(Path(os.fsdecode(folder or ""), ANY))
            self._started.setdefault(row_id, set()).add((tool, pattern))
        elif event == "open":
            self._add(row_id, os.fsdecode(arguments[0]), arguments[2], is_database=False)
        else:
            name = os.fsdecode(arguments[0]).removeprefix("file:").partition("?")[0]
            if name not in ("", ":memory:"):
                self._add(row_id, name, 0, is_database=True)

    def _add(self, row_id: str, name: str, flags: int, *, is_database: bool) -> None:
        path = os.path.abspath(name)  # noqa: PTH100
        if flags & _REPLACING or path in self._written.get(row_id, ()):
            self._written.setdefault(row_id, set()).add(path)
        elif not (path.startswith(self._apart) or path.endswith(_CODE) or _is_private(path)):
            self._by_row.setdefault(row_id, {})[path] = is_database


def _is_private(path: str) -> bool:
    """Such as a cache or a file of keys. The notebook may itself be below a hidden folder."""
    return any(is_hidden(n) for n in Path(os.path.relpath(path)).parts if n != os.pardir)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_listening and event in _HEARD and (call := CURRENT.get())):
        return
    with contextlib.suppress(Exception):  # an error here would fail the tool's own operation
        run = call.run
        while run.parent:
            if reads := _listening.get(run.parent):
                reads.hear(run.id, call.call.name, event, arguments)
            run = run.parent


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hear)
