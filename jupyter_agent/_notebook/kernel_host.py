"""A run's surroundings in a kernel: cards, cells, and the interrupt button when it is idle."""

import contextvars
import functools
import signal
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .._core.ports import ChatHandle, DraftHandle, RunHandle, WatcherHandle
from .._core.states import State
from .._core.tool import Tool
from .._runs.handle import Handle
from .._runs.history import StoredRun
from .._runs.host import Cell, Chatting, Host, View
from .._runs.registry import RUNS
from .._runtime import document
from .._runtime.document import StandIn
from .._runtime.run.execution import Execution
from .._runtime.threads import event_loops
from .._runtime.threads.interrupts import watching
from .._runtime.threads.lanes import IdleLane, Lane
from .._values.notebooks import Notebook
from .document.live import LiveDocument
from .document.pages import Pages
from .identity.scopes import Scopes
from .identity.whereabouts import Whereabouts
from .kernel import Kernel
from .outline.executed import executed_in
from .overview.keeper import Overview

# A page that has not loaded a widget before needs a moment, and more on a busy machine.
_CONNECT_SECONDS = 10.0


class _CardView(View):
    def __init__(self, card: Any, clickable: bool) -> None:
        self._card = card
        self._clickable = clickable
        self.patience = _CONNECT_SECONDS if clickable else 0.0

    @property
    def connected(self) -> bool:
        return self._clickable and self._card.connected

    def finish(self) -> None:
        self._card.finish()


class KernelHost(Host):
    shows_cards = shows_notes = True

    def __init__(self, kernel: Any) -> None:
        self.kernel, self._shell = Kernel(kernel), kernel.shell
        self._whereabouts = Whereabouts(kernel.shell, self.kernel.request, self._shown)
        executed_in(kernel.shell)  # which hears the cells' outputs from now on
        self._scopes = Scopes(self._whereabouts)
        self.overview = Overview(self.kernel)
        self._pages = Pages(self.kernel)
        document.finders.append(self.document)
        for name in ("run_cells", "read_cell"):
            document.in_replay[name] = functools.partial(self._check, name)
        self._background: set[Execution] = set()
        self._on_idle_interrupt = self._interrupt_background  # one object, to be recognised again

    def cell(self) -> Cell | None:
        return self._whereabouts.cell()

    def scope(self) -> str:
        return self._scopes.scope()

    def chat_scopes(self, opened_as: tuple[str, ...] | None = None) -> tuple[str, ...]:
        return self._scopes.for_chats(opened_as)

    def parameters(self) -> Sequence[str]:
        execution = self._whereabouts.execution()
        return execution.parameters if execution else ()

    def notebook_folder(self) -> Path:
        return self._whereabouts.folder()

    def notebook(self) -> Notebook | None:
        live = self.document()
        return (live and live.glance()) or self.saved_notebook()

    def document(self) -> LiveDocument | None:
        """If a page with the extension is attached. It never waits, and nor does its `path`."""
        if (page := self._pages.current()) is None:
            return None
        cell = self.cell() if self.kernel.runs_a_cell else None
        started_in = self._whereabouts.started_in
        return LiveDocument(self._pages, page, started_in, cell.id if cell else None)

    def _check(self, name: str, call: StandIn) -> Tool | None:
        from .document import checking

        notebook = self.notebook()
        if notebook is None and not call.codes:  # so nothing tells which cells it means
            return None
        notebook = notebook or executed_in(self._shell).as_notebook()
        cell = self.cell() if self.kernel.runs_a_cell else None
        check = checking.Check(
            self._shell, notebook, self.document(), cell.id if cell else "", call
        )
        return check.of_run() if name == "run_cells" else check.of_reading()

    def _shown(self) -> Path | None:
        return live.path if (live := self.document()) else None

    def notebook_path(self) -> Path | None:
        saved = self._whereabouts.saved()
        return saved.file.path if saved else self._shown()

    def saved_notebook(self) -> Notebook | None:
        saved = self._whereabouts.saved()
        return saved.notebook if saved else None

    def can_ask(self, foreground: bool) -> bool:
        # Batch runners such as nbclient say that they take no input. A widget's callback says
        # nothing, and has a person behind it.
        return bool(self.kernel.request().get("content", {}).get("allow_stdin", True))

    def show(self, run: RunHandle) -> View:
        from .._cards.views.run_card import LiveCard

        card = LiveCard(run, self.kernel, interactive=self.can_ask(foreground=True))
        return _CardView(card, clickable=self.kernel.clicks != "never")

    def show_chat(self, chat: ChatHandle) -> None:
        if not self.can_ask(foreground=True):
            super().show_chat(chat)
            return
        from .._cards.views.chat_view import ChatView

        self.overview.open()  # the extension says hello to any kernel that shows a card
        ChatView(chat, self.kernel)

    def show_watcher(self, watcher: WatcherHandle) -> View:
        from .._cards.views.watcher_view import WatcherCard

        if has_person := self.can_ask(foreground=True):
            self.overview.open()
        card = WatcherCard(watcher, self.kernel, interactive=has_person)
        return _CardView(card, clickable=has_person)

    def show_editor(self, draft: DraftHandle) -> None:
        from .._cards.views.editor_view import show_editor

        if has_person := self.can_ask(foreground=True):
            self.overview.open()
        show_editor(draft, self.kernel, interactive=has_person)

    def pump(self) -> None:
        self.kernel.pump()

    @property
    def clicks(self) -> str:
        return self.kernel.clicks

    def extension_answers(self, seconds: float) -> bool:
        return self.overview.page_answers(seconds)

    def displayer(self, run_id: str) -> Callable[[], None] | None:
        from IPython.display import display

        from .._cards.views.run_card import is_in_this_cell
        from .._cards.widget.static import run_bundle

        if (run := RUNS.get(run_id)) is None or is_in_this_cell(run._record):
            return None

        def show() -> None:
            handle = Handle(run, recalled=True)
            if isinstance(run, StoredRun):  # it has no objects to page, and nothing to undo
                display(run_bundle(handle), raw=True)
                return
            view = self.show(handle)
            if run.state.final:
                view.finish()

        return show

    def idle_lane(self, like: Lane | None) -> Lane:
        def attend(tool: Callable[[], object]) -> None:
            with watching(interrupt):  # which hears it also while the tool is inside C code
                tool()

        def interrupt(count: int) -> None:
            for run in list(self._background):
                if run.lane is lane:
                    run.interrupt(count)

        kernel = self.kernel
        lane = IdleLane(kernel.queue_up, lambda f: kernel.call_when_free(lambda: attend(f)), like)
        return lane

    def adopt(self, run: Execution, chat: Chatting | None, *, by_code: bool) -> None:
        self._scopes.settle()
        cell = self.cell() if by_code else None  # whichever cell is running did not start it
        self.overview.add(run, cell.id if cell else None, chat)
        self.let_pages_find_us()
        if by_code and run.lane.foreground:
            self.kernel.blocked[run] = self.kernel.request()
            event_loops.post(run.on_end, functools.partial(self.kernel.blocked.pop, run))
        else:
            event_loops.post(self._add_background, run)
        if isinstance(run.lane, IdleLane):
            in_cell, kernel = contextvars.copy_context().run, self.kernel
            event_loops.post(run.on_end, lambda: in_cell(kernel.call_when_free, kernel.end_as_cell))

    def note_chat(self, chat: Chatting) -> None:
        cell = self.cell()
        self.overview.add_chat(chat, cell.id if cell else None)
        self.let_pages_find_us()

    def let_pages_find_us(self) -> None:
        if self.can_ask(foreground=True):
            self.overview.open()

    def _add_background(self, run: Execution) -> None:
        self._background.add(run)
        self.kernel.set_idle_handler(signal.SIG_IGN, self._on_idle_interrupt)
        run.on_end(functools.partial(self._remove_background, run))

    def _remove_background(self, run: Execution) -> None:
        self._background.discard(run)
        if not self._background:
            self.kernel.set_idle_handler(self._on_idle_interrupt, signal.SIG_IGN)

    def _interrupt_background(self, number: int, frame: object) -> None:
        def interrupt() -> None:
            for run in list(self._background):
                run.interrupt(2 if run.record.state is State.CANCELLING else 1)

        event_loops.post(interrupt)


host_for = functools.cache(KernelHost)
