"""Where this kernel's notebook is saved, and which of its cells is running."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil

from ..._runs.host import Cell
from ..._runtime import forks
from ..._values.notebooks import fingerprint
from .edited import EditedFile
from .executed import ExecutedFile, Execution
from .files import Saved
from .ran import CellsRun


class Whereabouts:
    def __init__(
        self, shell: Any, request: Callable[[], Mapping[str, Any]], shown: Callable[[], Path | None]
    ) -> None:
        """`shown` gives the file of the page that is attached, if it has the extension."""
        self._shown = shown
        self._variables, self._request = shell.user_ns, request
        self.started_in = Path(self._variables.get("_dh", ["."])[0]).resolve()
        """A kernel starts in its notebook's folder, and IPython remembers that across `%cd`."""
        self.ran = CellsRun(shell, request)
        self.started = psutil.Process().create_time()
        self._edited = EditedFile(self.started)
        self._executed = ExecutedFile(self.named, self.started_in)
        self._lock = forks.lock()
        first = request()
        is_from_page = self.named and (first.get("metadata") or {}).get("cellId")
        self.has_runner = not (first.get("content", {}).get("allow_stdin", True) or is_from_page)

    @property
    def named(self) -> Path | None:
        """What the kernel was told as it started. A console has a name too, but no file."""
        name = self._variables.get("__vsc_ipynb_file__") or os.getenv("JPY_SESSION_NAME") or ""
        path = Path(name)
        path = (path if path.is_absolute() else self.started_in / path.name).resolve()
        return path if name.endswith(".ipynb") or os.path.isfile(path) else None  # noqa: PTH113

    def execution(self) -> Execution | None:
        """None unless a runner has this kernel."""
        with self._lock:
            return self._executed.find(self.ran.cells) if self.has_runner else None

    def saved(self) -> Saved | None:
        if execution := self.execution():
            return next(iter(execution.twins), None)
        named, shown = self.named, self._shown()
        with self._lock:
            return self._edited.find(named, self.ran.cells, shown) if named else None

    def folder(self) -> Path:
        if saved := self.saved():
            return saved.file.path.parent
        return self.named.parent if self.named and not self.has_runner else self.started_in

    def cell(self) -> Cell | None:
        request = self._request()
        cell_id = (request.get("metadata") or {}).get("cellId")
        message = request.get("header", {}).get("msg_id", "")
        text = fingerprint(request.get("content", {}).get("code", ""))
        if execution := self.execution():
            for place, (ran, found) in enumerate(
                zip(self.ran.cells, execution.cell_ids, strict=False)
            ):
                if ran.execution == message:
                    cell_id = found or cell_id or f"{place}:{text}"
        return Cell(str(cell_id), message, text) if cell_id else None
