"""The pages that have this kernel's notebook open. labextension/src/document/ is the other end.

The extension names its page in the metadata of every cell that it sends, so even a kernel's first
cell knows at once whether there is one to ask. A page that comes later says hello. Each request is
for one page, and the others ignore it.

A page is slow to answer just after it has started a cell. So an `%%agent` cell brings the cells
that have changed along with it, and `%load_ext` the first copy.
"""

import itertools
import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import comm

from ..._core.text import new_id
from ..._values.notebooks import Notebook, NotebookCell, read_cell
from ..kernel import Kernel

COMM = "jupyter-agent-document"
"""The comm's target and id, and the key in a cell's metadata."""
TICK_SECONDS = 0.002
_BROUGHT_SECONDS = 3.0
"""A turn that takes longer to begin has waited for something, during which cells may change."""


class PageLeft(Exception):
    """It said goodbye before the request reached it."""


class PageSilent(Exception):
    """It may still act on the request."""


@dataclass(eq=False)
class Page:
    id: str
    path: str = ""
    """Below `root`."""
    root: str = ""
    """The server's folder. Notebook 7 does not know it."""
    used: int = 0
    """Greater for the page that the person was in more lately."""
    left_at: float | None = None
    said_bye: bool = False
    notebook: Notebook | None = None
    version: int = 0
    cells: dict[str, NotebookCell] = field(default_factory=dict)
    """As of `version`, so that the page need only send what has changed."""
    current_for: tuple[str, float] = ("", 0.0)
    """The kernel's request for which `notebook` needs no new reading, and until when."""

    def take(self, changes: Mapping[str, Any], known: Mapping[str, NotebookCell]) -> None:
        """`known` are the cells that it has changed from."""
        cells = {**known, **{cell.id: cell for cell in map(read_cell, changes["cells"])}}
        self.cells = {each: cells[each] for each in changes["order"] if each in cells}
        self.version = changes["version"]
        if not changes["more"]:
            present = tuple(self.cells.values())
            self.notebook = Notebook(cells=present, metadata=changes["metadata"], is_live=True)

    def file(self, started_in: Path) -> Path | None:
        if self.root:
            return (Path(self.root).expanduser() / self.path).resolve()
        places = (folder / self.path for folder in (started_in, *started_in.parents))
        return next((place.resolve() for place in places if place.is_file()), None)


@dataclass
class _Asked:
    page: Page
    ended: threading.Event = field(default_factory=threading.Event)
    answer: Mapping[str, Any] | None = None


class Pages:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.comm: Any = None
        self._pages: dict[str, Page] = {}
        self._asked: dict[str, _Asked] = {}
        self._uses = itertools.count(1)
        self._lock = threading.Lock()
        self._noted = ""
        self._sender()

    def current(self) -> Page | None:
        """The page of the running cell, or else the one that the person was in last."""
        sender = self._sender()
        if sender and self.kernel.runs_a_cell:
            return self.in_place_of(sender)
        return self._latest(None)

    def in_place_of(self, page: Page) -> Page | None:
        """Once it has left, another that has the same notebook."""
        return page if page.left_at is None else self._latest(page.path)

    def _latest(self, path: str | None) -> Page | None:
        there = [p for p in list(self._pages.values()) if p.left_at is None]
        same = [page for page in there if path in (None, page.path)]
        return max(reversed(same), key=lambda page: page.used, default=None)

    def _sender(self) -> Page | None:
        request = self.kernel.request()
        named: Any = (request.get("metadata") or {}).get(COMM)
        if self.kernel.clicks == "never" or not _is_place(named):
            return None
        with self._lock:
            # A cell may have waited in the queue, so what the page has said since is newer.
            page = self._pages.setdefault(
                named["page"], Page(named["page"], named["path"], named["root"])
            )
            if self._noted != request["header"]["msg_id"] and self.kernel.runs_a_cell:
                self._noted, page.used = request["header"]["msg_id"], next(self._uses)
                self._take_brought(page, named)
            if self.comm is None:
                self._open()
        return page

    def _take_brought(self, page: Page, named: Mapping[str, Any]) -> None:
        if (changes := named.get("changes")) and changes["since"] in (0, page.version):
            page.take(changes, page.cells)
            if named["is_next"] and not changes["more"]:
                self.keep_current(page, _BROUGHT_SECONDS)

    def keep_current(self, page: Page, seconds: float) -> None:
        page.current_for = self._request_id(), time.monotonic() + seconds

    def is_current(self, page: Page) -> bool:
        request, until = page.current_for
        return request == self._request_id() and time.monotonic() < until

    def _request_id(self) -> str:
        return str(self.kernel.request().get("header", {}).get("msg_id"))

    def _open(self) -> None:
        self.comm = comm.create_comm(comm_id=COMM, target_name=COMM, primary=False)
        comm.get_comm_manager().register_comm(self.comm)
        self.comm.on_msg(self._handle_msg)
        self.kernel.route(self)
        self.comm.send({"type": "roll_call"})

    def tell(self, page: Page, request: Mapping[str, Any], request_id: str = "") -> None:
        page.current_for = ("", 0.0)
        self.comm.send({**request, "page": page.id, "id": request_id})

    def ask(
        self, page: Page, request: Mapping[str, Any], seconds: float, at_most: float = math.inf
    ) -> Mapping[str, Any]:
        """`seconds` count only while the kernel can hear. A page that takes longer has left."""
        request_id, asked, deadline = new_id(), _Asked(page), time.monotonic() + at_most
        self._asked[request_id] = asked
        try:
            self.tell(page, request, request_id)
            while page.left_at is None and not asked.ended.is_set():
                began = time.monotonic()
                hears = self.kernel.listen()
                asked.ended.wait(TICK_SECONDS)
                seconds -= hears * (time.monotonic() - began)
                if seconds <= 0 and not asked.ended.is_set():
                    page.left_at = time.monotonic()
                elif not hears and time.monotonic() > deadline:
                    break
        finally:
            del self._asked[request_id]
        if asked.answer is None:
            raise PageLeft if page.said_bye else PageSilent
        return asked.answer

    def _handle_msg(self, message: dict[str, Any]) -> None:
        """Any thread may call this, and must not be kept."""
        data = message["content"].get("data")
        if not _is_place(data):
            return
        page = self._pages.setdefault(data["page"], Page(data["page"]))
        page.path, page.root = data["path"], data["root"]
        page.said_bye = data.get("type") == "bye"
        page.left_at = time.monotonic() if page.said_bye else None
        if page.said_bye:
            page.notebook, page.version, page.cells = None, 0, {}
        if data.get("active") is True:
            page.used = next(self._uses)
        asked = self._asked.get(str(data.get("id")))
        if asked and asked.page is page and isinstance(data.get("answer"), dict):
            asked.answer = data["answer"]
            asked.ended.set()


def _is_place(data: Any) -> bool:
    names = ("page", "path", "root")
    return isinstance(data, dict) and all(isinstance(data.get(name), str) for name in names)
