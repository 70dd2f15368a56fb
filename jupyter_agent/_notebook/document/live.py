"""Reads and changes the notebook that a page has open."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

from ..._core.tool import OutcomeUnknown, ToolError
from ..._runtime.document import CellChange, Changed, Obstacle
from ..._values.notebooks import Notebook, NotebookCell, read_cell
from .pages import TICK_SECONDS, Page, PageLeft, Pages, PageSilent

ANSWER_SECONDS = 10.0
RELOAD_SECONDS = 15.0
_GLANCE_SECONDS = 5.0
_DEAF_SECONDS = 0.25
"""ipykernel 6 hears nothing while it runs an ordinary cell, which could take hours."""
_SAME_TURN_SECONDS = 0.2
"""A typed message has the notebook looked at several times as it begins."""

_CLOSED = "The notebook is no longer open in a browser, so its cells cannot be reached."


class LiveDocument:
    """Implements the `Document` port. It keeps to one page, since two tabs can be two copies."""

    def __init__(self, pages: Pages, page: Page, started_in: Path, asking_cell: str | None) -> None:
        self.asking_cell = asking_cell
        self._pages, self._page, self._started_in = pages, page, started_in

    @property
    def path(self) -> Path | None:
        return self._page.file(self._started_in)

    @property
    def last_read(self) -> Notebook | None:
        return self._page.notebook

    def glance(self) -> Notebook | None:
        """For a caller that can do without: it waits for no reload and no busy kernel."""
        page = self._page
        if not self._pages.is_current(page):
            with contextlib.suppress(PageLeft, PageSilent, ToolError):
                self._read(page, _GLANCE_SECONDS, _DEAF_SECONDS)
                self._pages.keep_current(page, _SAME_TURN_SECONDS)
        notebook = page.notebook if page.left_at is None else None
        return notebook and replace(notebook, path=self.path)

    def read(self) -> Notebook:
        while True:
            with contextlib.suppress(PageLeft, PageSilent):
                if notebook := self._read(self._attached(), ANSWER_SECONDS):
                    return notebook

    def _read(self, page: Page, seconds: float, at_most: float = math.inf) -> Notebook | None:
        while True:
            request, known = {"type": "read", "since": page.version}, page.cells
            changes = _checked(self._pages.ask(page, request, seconds, at_most))
            page.take(changes, known)
            if not changes["more"]:
                return page.notebook

    def read_cell(self, cell_id: str) -> NotebookCell | None:
        cell = self._ask({"type": "read_cell", "cell": cell_id})["cell"]
        return None if cell is None else read_cell(cell)

    def change(
        self, changes: Sequence[CellChange], mode: Literal["check", "all", "those_possible"]
    ) -> Changed:
        request = {"type": "change", "changes": [asdict(each) for each in changes], "mode": mode}
        answer = self._ask(request, writes=mode != "check")
        return Changed(answer["obstacles"], [CellChange(**each) for each in answer["undo"]])

    def begin_run(self, cell: NotebookCell) -> Obstacle | None:
        request = {"type": "begin_run", "cell": cell.id, "source": cell.source}
        obstacle: Obstacle | None = self._ask(request)["obstacle"]
        return obstacle

    def end_run(self, cell: NotebookCell, *, wait: bool) -> bool:
        request = {
            "type": "end_run",
            "cell": cell.id,
            "source": cell.source,
            "outputs": cell.outputs,
            "count": cell.execution_count,
        }
        if not wait:
            self._pages.tell(self._pages.in_place_of(self._page) or self._page, request)
            return False
        try:
            return bool(self._ask(request)["shown"])
        except ToolError:
            return False

    def call_when_free(self, function: Callable[[], object]) -> None:
        self._pages.kernel.call_when_free(function)

    def _ask(self, request: Mapping[str, Any], *, writes: bool = False) -> Mapping[str, Any]:
        while True:
            try:
                return _checked(self._pages.ask(self._attached(), request, ANSWER_SECONDS))
            except PageLeft:
                continue
            except PageSilent:
                if writes:
                    raise OutcomeUnknown("The page did not confirm the change.") from None

    def _attached(self) -> Page:
        """A page that has just left may be reloading."""
        while (page := self._pages.in_place_of(self._page)) is None:
            if time.monotonic() > (self._page.left_at or math.inf) + RELOAD_SECONDS:
                raise ToolError(_CLOSED)
            self._pages.kernel.listen()
            time.sleep(10 * TICK_SECONDS)
        self._page = page
        return page


def _checked(answer: Mapping[str, Any]) -> Mapping[str, Any]:
    if "failure" in answer:
        raise ToolError(f"The page could not do that: {answer['failure']}")
    return answer
