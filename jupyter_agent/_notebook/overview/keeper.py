"""Joins the runtime, the tally and the link."""

import contextvars
import functools
import time
import weakref
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ..._core.commands import Stop
from ..._core.text import new_id
from ..._runs.handle import Handle
from ..._runs.host import Chatting
from ..._runs.registry import RUNS
from ..._runtime.run.execution import BUS, Execution
from ..._runtime.threads import event_loops
from ..kernel import Kernel
from .places import Place
from .tally import ChatEntry, Tally

if TYPE_CHECKING:
    from .link import Link


class Overview:
    """It counts from the kernel's first run, since a page may come at any time."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._link: Link | None = None
        self._tally = Tally(self._wake)
        self._chats: WeakKeyDictionary[Chatting, ChatEntry] = WeakKeyDictionary()
        self._contexts: WeakKeyDictionary[Execution, contextvars.Context] = WeakKeyDictionary()
        BUS.subscribe(self._tally.hear)

    def open(self) -> "Link":
        """Let pages find this kernel. Nothing is sent until one does."""
        from .link import Link

        self._link = self._link or Link(self._kernel, self._tally, self._show_run)
        return self._link

    def add(self, run: Execution, cell_id: str | None, chat: Chatting | None) -> None:
        """Any thread, once the run has been launched."""
        self._contexts[run] = contextvars.copy_context()
        entry = chat and self.add_chat(chat, cell_id)
        stop = functools.partial(self._kernel.commands.send, run.id, Stop())
        event_loops.post(self._tally.place, run.id, stop, cell_id, entry)

    def add_chat(self, chat: Chatting, cell_id: str | None) -> ChatEntry:
        """Any thread. It is listed while it has turns."""
        new = ChatEntry(new_id(), weakref.ref(chat))
        entry = self._chats.setdefault(chat, new)
        if entry is new:
            chat.watch(self._wake)
        entry.cell_id = cell_id or entry.cell_id
        self._tally.list_chat(entry)
        return entry

    def page_answers(self, seconds: float) -> bool:
        """Whether a page with the extension answers while this cell is blocked."""
        link = self.open()
        link.call_roll()
        deadline = time.monotonic() + seconds
        while not link.greeted.wait(0.02) and time.monotonic() < deadline:
            self._kernel.pump()
        return link.greeted.is_set()

    def _show_run(self, run_id: str) -> None:
        from ..._cards.views.run_card import LiveCard

        place = functools.partial(Place, run_id, self._kernel, self.open().show)
        if (run := RUNS.get(run_id)) is None:
            place().show({})
            return
        # As its own cell's, so that what a click starts prints in no other.
        context = self._contexts.get(run._execution) or contextvars.copy_context()
        handle = Handle(run._latest, recalled=True)
        context.copy().run(lambda: LiveCard(handle, place(), interactive=True))

    def _wake(self) -> None:
        if self._link:
            self._link.wake()
