"""The comm between a kernel's tally and the pages that show it.

The comm is registered but never opened, so a front end without the extension hears nothing of
it. The extension finds it in the kernel's list of comms, or knows of it from a card, and says
hello. Only then are snapshots sent.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import comm

from ..._cards.widget.painter import Painter
from ..kernel import Kernel
from .snapshot import take_snapshot
from .tally import Tally
from .wire import CHAT, COMM, BrowserMessage, Card, Hello, RollCall, ShowRun, Snapshot, StopRuns

GAP_SECONDS = 0.25
_REPEAT_SECONDS = 3.0
"""For a page that loads while an ordinary cell keeps the kernel from answering its questions."""
_ID_CHARACTERS = 64
_STOPS_PER_SECOND = 50
_CARDS_AT_ONCE = 4


class Link:
    def __init__(self, kernel: Kernel, tally: Tally, show_run: Callable[[str], object]) -> None:
        self.greeted = threading.Event()
        self._show_run = show_run
        self._tally, self._commands = tally, kernel.commands
        self._painter = Painter(self._paint)
        self._watched = False
        self._sent: Snapshot | None = None
        self._sent_at = float("-inf")
        self._owed = False
        self._stops: deque[float] = deque(maxlen=_STOPS_PER_SECOND)
        self._chat: Card | None = None
        self._wanted: deque[str] = deque(maxlen=_CARDS_AT_ONCE)
        self._unsent: dict[str, Card] = {}
        self.comm = comm.create_comm(comm_id=COMM, target_name=COMM, primary=False)
        comm.get_comm_manager().register_comm(self.comm)
        self.comm.on_msg(self._handle_msg)
        kernel.route(self)  # which takes anything with a widget's `comm` and `_handle_msg`

    def wake(self) -> None:
        if self._watched:
            self._painter.wake()

    def show(self, card: Card) -> None:
        """Any thread. The chat is kept for pages that come later."""
        if card.place == CHAT:
            self._chat = card
        self._unsent[card.place] = card
        self.wake()

    def call_roll(self) -> None:
        """A page that has the extension will set `greeted`."""
        self.greeted.clear()
        self.comm.send(asdict(RollCall()))

    def _handle_msg(self, message: dict[str, Any]) -> None:
        """Any thread may call this, and must not be kept."""
        match _read(message["content"].get("data")):
            case Hello():
                self._watched = self._owed = True
                self.greeted.set()
                self.wake()
            case ShowRun(run_id=run_id):
                self._wanted.append(run_id)
                self.wake()
            case StopRuns() as command if self._admit(command.id):
                self._tally.stop(command.row)

    def _admit(self, command_id: str) -> bool:
        now, stops = time.monotonic(), self._stops
        is_flood = len(stops) == stops.maxlen and now - stops[0] < 1
        if is_flood or not self._commands.is_new(command_id):
            return False
        stops.append(now)
        return True

    def _paint(self) -> float | None:
        while self._wanted:
            self._show_run(self._wanted.popleft())
        since = time.monotonic() - self._sent_at
        if since < GAP_SECONDS:
            return GAP_SECONDS - since
        owed, self._owed = self._owed, False
        snapshot = take_snapshot(self._tally)
        if owed or snapshot != self._sent or (snapshot.active and since >= _REPEAT_SECONDS):
            self.comm.send(asdict(snapshot))
            self._sent, self._sent_at, since = snapshot, time.monotonic(), 0
        cards = {CHAT: self._chat} if owed and self._chat else {}
        cards |= {place: self._unsent.pop(place) for place in list(self._unsent)}
        for card in cards.values():
            self.comm.send(vars(card))
        return _REPEAT_SECONDS - since if snapshot.active else None


def _read(data: object) -> BrowserMessage | None:
    match data:
        case {"type": "hello"}:
            return Hello()
        case {"type": "show_run", "run_id": str(run_id)} if len(run_id) <= _ID_CHARACTERS:
            return ShowRun(run_id=run_id) if run_id != CHAT else None
        case {"type": "stop", "id": str(command_id), "row": str() | None as row}:
            if 0 < len(command_id) <= _ID_CHARACTERS and len(row or "") <= _ID_CHARACTERS:
                return StopRuns(id=command_id, row=row)
    return None
