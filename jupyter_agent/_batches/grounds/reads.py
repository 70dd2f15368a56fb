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

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_SYSTEM = ("/etc/", "/proc/", "/sys/", "/usr/share/")
_CODE = (".py", ".pyc", ".ipynb")

_listening: dict[Execution, "Reads"] = {}


class Reads:
    def __init__(self) -> None:
        self._by_row: dict[str, dict[str, bool]] = {}
        self._written: set[str] = set()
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
            self._by_row.clear()

    def of_row(self, row_id: str) -> dict[str, bool]:
        """Whether each is a database. What the tools wrote themselves is left out."""
        found = self._by_row.get(row_id, {}).copy()
        return {path: each for path, each in found.items() if path not in self._written}

    def add(self, row_id: str, name: str, flags: int, *, is_database: bool) -> None:
        path = os.path.abspath(name)  # noqa: PTH100
        if flags & _WRITING:
            self._written.add(path)
        elif not (path.startswith(self._apart) or path.endswith(_CODE) or _is_private(path)):
            self._by_row.setdefault(row_id, {})[path] = is_database


def _is_private(path: str) -> bool:
    """Such as a cache or a file of keys. The notebook may itself be below a hidden folder."""
    return any(is_hidden(n) for n in Path(os.path.relpath(path)).parts if n != os.pardir)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_listening and event in ("open", "sqlite3.connect") and (call := CURRENT.get())):
        return
    with contextlib.suppress(Exception):  # an error here would fail the tool's own operation
        name, run, is_database = os.fsdecode(arguments[0]), call.run, event != "open"
        if is_database:
            name = name.removeprefix("file:").partition("?")[0]
        while run.parent and name not in ("", ":memory:"):
            if reads := _listening.get(run.parent):
                reads.add(run.id, name, 0 if is_database else arguments[2], is_database=is_database)
            run = run.parent


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hear)
