"""One output of a cell, kept up to date: live through its widget, and in its saved form."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ..._core.commands import FollowUp, RunCommand
from ..._core.errors import AgentError
from ..._core.ports import Frontend, RunHandle
from ..._core.text import one_line
from ..html.nodes import Node, embeds
from ..incoming import BURST, Incoming, Rejected, id_of
from ..renderers.table import Table
from ..run.footer import Footer
from ..run.review import Review
from ..wire import (
    WIDGET_MIME,
    Correct,
    Hello,
    Receipt,
    Request,
    Reveal,
    Settle,
    ShowRequest,
    ShowRows,
    TurnPage,
    Undo,
)
from .channel import CardWidget, Channel
from .painter import Painter
from .scenes import Scene
from .static import bundle

_PATIENCE_SECONDS = 1.0
_OWN_PAGE_SECONDS = 2.0
"""No other page can load a saved card so soon after it was made."""
_SNAPSHOT_SECONDS = 2.0
_SNAPSHOT_CHARACTERS_PER_SECOND = 30_000


class Surface:
    """Subclasses say what a command means, and call `wake` when their scene has changed."""

    widget_class = CardWidget

    def __init__(self, scene: Scene, frontend: Frontend, *, interactive: bool) -> None:
        self._scene = scene
        self._painter = Painter(self._paint)
        self._commands = frontend.commands
        self._incoming = Incoming(self._commands.is_new)
        self._listening: dict[str, Callable[[], None]] = {}
        self._unlisten: Callable[[], None] = lambda: None
        self._painting = threading.Lock()
        self._published = threading.Event()
        self._hello: Hello | None = None
        self._pages: set[str] = set()
        self._made_at = time.monotonic()
        self._has_visitor = False
        """Whether a page may have the card from a file, and so hear of no update to its output."""
        self._greetings: deque[Hello] = deque(maxlen=BURST)
        self._requests: deque[Request] = deque()
        self._receipts: deque[Receipt] = deque(maxlen=2 * BURST)
        self._given: deque[Receipt] = deque(maxlen=2 * BURST)
        self._saved: dict[str, Any] = {}
        self._next_snapshot = 0.0
        self._closing = False
        self._output = frontend.new_output()
        self._channel = Channel(frontend, self._receive, self.widget_class) if interactive else None

    @property
    def connected(self) -> bool:
        """Whether a browser has said hello."""
        return self._hello is not None

    def wake(self, *_: object) -> None:
        self._painter.wake()

    def close(self) -> None:
        """Give up the widget, and leave the saved form."""
        self._unlisten()
        self._closing = True
        self.wake()

    def finish(self) -> None:
        """Return once the output holds the work that has ended."""
        self._painter.wake(hurry=True)
        self._wait_for_drawing()

    def _wait_for_drawing(self) -> None:
        """A stopped cell waits only a moment for a slow renderer."""
        self._published.wait(_PATIENCE_SECONDS)

    def _open(self) -> None:
        """Take a place in the cell, on the cell's thread."""
        with self._painting:
            ended = self._scene.ended
            self._publish(self._scene.draw(), ended)
            if self._channel:
                aside = self._scene.canvas.aside
                aside.start, aside.wake = self._painter.beside, self.wake
        self.wake()

    def _listen_to(self, runs: Iterable[RunHandle]) -> None:
        """Have these runs ask for frames, and no others."""
        wanted = {run.record.id: run for run in runs}
        for run_id in self._listening.keys() - wanted.keys():
            self._listening.pop(run_id)()
        for run_id in wanted.keys() - self._listening.keys():
            self._listening[run_id] = wanted[run_id].listen(self.wake)

    def _act(self, request: Request) -> None:
        """Carry out a command that starts or clears work. Raises `Rejected`."""
        raise NotImplementedError

    def _follow(self, request: Request) -> RunHandle:
        if not isinstance(request.command, FollowUp):
            raise Rejected("That no longer applies to this run.")
        return self._commands.follow(self._run(request).record.id, request.command)

    def _send(self, request: Request, command: RunCommand) -> None:
        """Runs on any thread, and must not keep it."""
        self._commands.send(self._run(request).record.id, command)

    def _before_frame(self) -> None:
        """Runs on the painter's thread."""

    def _after_last_frame(self) -> None:
        """Runs there too, whenever every run has ended and the saved form says so."""

    def _needs_widget(self, root: Node) -> bool:
        return any(embeds(root)) or _has_actions(root)

    def _run(self, request: Request) -> RunHandle:
        for run in self._scene.runs:
            if run.record.id == request.run_id:
                return run
        raise Rejected("That run is no longer on this card.")

    def _receive(self, content: object) -> None:
        """Any thread may call this, and must not be kept."""
        request_id = id_of(content)
        try:
            message = self._incoming.read(content)
            if isinstance(message, Hello):
                # Several pages may show one kernel, and any without the extension needs the widget.
                everywhere = message.extension and (self._hello is None or self._hello.extension)
                self._hello = replace(message, extension=everywhere)
                self._greetings.append(message)
            elif message is None:
                # A repeat means that the receipt may have been lost.
                self._receipts.extend(each for each in list(self._given) if each.id == request_id)
            elif isinstance(message.command, RunCommand):
                # Not through the painter: Stop must not wait for a slow renderer.
                self._send(message, message.command)
                self._receipts.append(Receipt(id=message.id, problem=""))
            elif len(self._requests) >= BURST:
                raise Rejected("The card is busy. Try again in a moment.")
            else:
                self._requests.append(message)
        except (Rejected, AgentError) as refusal:
            if request_id is None:
                return
            self._receipts.append(Receipt(id=request_id, problem=str(refusal)))
        self.wake()

    def _paint(self) -> float | None:
        with self._painting:
            try:
                return self._frame()
            except BaseException:
                self._published.set()  # a fault in drawing must not hold the cell
                raise

    def _frame(self) -> float | None:
        channel, canvas = self._channel, self._scene.canvas
        greetings = _drain(self._greetings)
        for hello in greetings:
            # The page that ran the cell may never have drawn the card, and so never said hello.
            is_late = time.monotonic() - self._made_at > _OWN_PAGE_SECONDS
            if hello.page not in self._pages and (self._pages or is_late):
                self._has_visitor = True
                self._next_snapshot = 0.0  # its file may be older than what the card has done since
            self._pages.add(hello.page)
            if frozenset(hello.renderers) != canvas.browser_renderers:
                canvas.browser_renderers = frozenset(hello.renderers)
                canvas.revision += 1
            if hello.stale and channel:
                channel.restart()
        # Read before drawing, so that no receipt arrives ahead of what its command changed.
        receipts = _drain(self._receipts) + [self._answer(each) for each in _drain(self._requests)]
        self._given.extend(each for each in receipts if each not in self._given)
        self._before_frame()
        canvas.revision += canvas.aside.collect()
        ended = self._scene.ended
        if not channel and not ended:
            return None
        root = self._scene.draw()
        if canvas.aside.late and self._closing:
            return None
        is_drawn = not canvas.aside.late
        more = bool(
            channel
            and channel.send(root, receipts, ended=ended and is_drawn, always=bool(greetings))
        )
        if self._closing and channel:
            self._channel = None
            self._publish(root, ended)
            channel.close()
            return None
        wait = self._next_snapshot - time.monotonic()
        # Without our extension, each update would build the widget's view afresh.
        takes_snapshots = self._hello is None or self._hello.extension
        if ended or (takes_snapshots and wait <= 0):
            self._publish(root, ended, to_new_page=bool(greetings))
        elif takes_snapshots and not more:
            return wait
        if ended and is_drawn:
            self._after_last_frame()
            self._published.set()
        return 0 if more else None

    def _answer(self, request: Request) -> Receipt:
        command, canvas = request.command, self._scene.canvas
        try:
            if isinstance(command, TurnPage):
                table = canvas.parts.get(command.table)
                if not isinstance(table, Table):
                    raise Rejected("That table is no longer on this card.")
                table.turn(command)
            elif isinstance(command, Reveal):
                part = canvas.parts.get(command.part)
                if isinstance(part, Table):
                    if part.begin_fetch():
                        canvas.aside.do(part.fetch)
                elif hasattr(part, "reveal"):
                    part.reveal()
                else:
                    raise Rejected("That is no longer on this card.")
            elif isinstance(command, Undo | Settle | ShowRequest):
                footer = canvas.parts.get(command.part)
                if not isinstance(footer, Footer):
                    raise Rejected("That run is no longer on this card.")
                if isinstance(command, Undo):
                    footer.undo(self._commands, force=command.force)
                elif isinstance(command, Settle):
                    footer.settle(self._commands, command.action)
                else:
                    footer.show_request(command.index)
            elif isinstance(command, ShowRows | Correct):
                if not isinstance(review := canvas.parts.get(command.part), Review):
                    raise Rejected("Those rows are no longer on this card.")
                review.act(command)
            else:
                self._act(request)
        except Exception as error:
            if not isinstance(error, Rejected | AgentError):
                logging.getLogger("jupyter_agent").debug("A command failed", exc_info=True)
            problem = one_line(str(error), 2000)  # long enough for the fix, which comes last
            return Receipt(id=request.id, problem=problem or type(error).__name__)
        canvas.revision += 1
        return Receipt(id=request.id, problem="")

    def _publish(self, root: Node, ended: bool, *, to_new_page: bool = False) -> None:
        channel, hello = self._channel, self._hello
        data = bundle(self._scene, root, channel.model_id if channel else None, ended=ended)
        # Our extension finds the widget by itself. Other front ends have to be told, at the price
        # of "model not found" after a restart, so an ended card tells them only if it must.
        if channel and not (hello and hello.extension):
            wanted = self._needs_widget(root) if ended else True
            if wanted and (hello or not ended or not self._saved):
                view = {"version_major": 2, "version_minor": 0, "model_id": channel.model_id}
                data[WIDGET_MIME] = view
        is_news = data != self._saved
        same_widget = WIDGET_MIME in data and WIDGET_MIME in self._saved
        if is_news and not (same_widget and hello and not ended):
            self._output.show(data)
        if channel and self._has_visitor and (is_news or to_new_page):
            channel.send_saved(data)
        self._saved = data
        pause = _SNAPSHOT_SECONDS + len(data["text/html"]) / _SNAPSHOT_CHARACTERS_PER_SECOND
        self._next_snapshot = time.monotonic() + pause


def _drain(queue: deque[Any]) -> list[Any]:
    return [queue.popleft() for _ in range(len(queue))]


def _has_actions(node: Node) -> bool:
    return node.key in ("actions", "pager", "editable") or any(map(_has_actions, node.children))


class Keeper:
    """Keeps the widgets of the latest few outputs, since a page loads every one that is open."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept: dict[Surface, None] = {}
        self._lock = threading.Lock()

    def keep(self, surface: Surface) -> None:
        with self._lock:
            self._kept.pop(surface, None)
            self._kept[surface] = None
            if len(self._kept) > self._limit:
                oldest = next(iter(self._kept))
                del self._kept[oldest]
                oldest.close()

    def release(self, surface: Surface) -> None:
        with self._lock:
            self._kept.pop(surface, None)
