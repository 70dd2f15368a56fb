"""The surroundings of a run: a plain script here, and a kernel in a subclass."""

import functools
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from .._core.errors import ConfigError
from .._core.events import Event, ProgressReported
from .._core.ports import ChatHandle, DraftHandle, RunHandle, WatcherHandle
from .._core.record import RunRecord
from .._core.usage import Usage
from .._runtime import forks
from .._runtime.run.execution import Execution
from .._runtime.shell import current_shell, stdin_is_terminal
from .._runtime.threads.lanes import Lane
from .._values.notebooks import Notebook

if TYPE_CHECKING:
    from .._store.recordings import Folder
    from .config import JupyterAgent


@dataclass(frozen=True, slots=True)
class Cell:
    id: str
    execution: str
    """Differs each time the cell is run."""
    text: str = field(default="", compare=False)
    """The fingerprint of its source, by which it is known once a tool has changed the ids."""


class Chatting(Protocol):
    name: str | None

    @property
    def records(self) -> Sequence[RunRecord]:
        """Of its turns."""

    @property
    def usage(self) -> Usage: ...

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Hear whenever `records` changes."""


class View:
    """Shows nothing."""

    patience = 0.0
    """How many seconds to give the view to connect, before a question is put as text."""

    @property
    def connected(self) -> bool:
        return False

    def finish(self) -> None:
        """The caller has stopped waiting, and the run has ended."""


class Host:
    shows_cards = False
    shows_notes = False
    recordings: "Folder | None" = None
    """Set by `%agent record`."""

    def settings(self) -> "JupyterAgent":
        from .config import load_settings

        shell = current_shell()
        return load_settings(shell.config if shell else None)

    def cell(self) -> Cell | None:
        return None

    def scope(self) -> str:
        """What the names of chats and batches belong to: the script, else the working folder."""
        main = sys.modules.get("__main__")
        script = getattr(main, "__file__", None) or ""
        # With a spec, or with no .py, it is a launcher such as pytest, and not the user's own.
        is_own = script.endswith(".py") and getattr(main, "__spec__", None) is None
        return _real_path(script) if is_own else str(Path.cwd())

    def chat_scopes(self, opened_as: tuple[str, ...] | None = None) -> tuple[str, ...]:
        """A named chat is read from the first that has it, and its new turns go to the last.

        `opened_as` is an earlier answer, which holds unless the notebook has proved to be another.
        """
        return opened_as or (self.scope(),)

    def parameters(self) -> Sequence[str]:
        """Fingerprints of the cells that a runner such as papermill has put into the notebook."""
        return ()

    def notebook_folder(self) -> Path | None:
        return None

    def notebook_path(self) -> Path | None:
        return notebook.path if (notebook := self.notebook()) else None

    def notebook(self) -> Notebook | None:
        """The notebook as it is now, as far as that can be known."""
        return None

    def saved_notebook(self) -> Notebook | None:
        """Its file, where that can be told from any other."""
        return None

    def can_ask(self, foreground: bool) -> bool:
        return foreground and stdin_is_terminal()

    def show(self, run: RunHandle) -> View:
        run.listen(_SetUpLines())
        return View()

    def show_chat(self, chat: ChatHandle) -> None:
        from IPython.display import display

        from .._cards.widget.static import chat_bundle

        display(chat_bundle(chat), raw=True)

    def show_watcher(self, watcher: WatcherHandle) -> View:
        return View()

    def show_editor(self, draft: DraftHandle) -> None:
        raise ConfigError("The editor needs a notebook. Elsewhere, edit the workflow's file.")

    def displayer(self, run_id: str) -> Callable[[], None] | None:
        """How IPython shows a run. None leaves it one line."""
        return None

    def adopt(self, run: Execution, chat: Chatting | None, *, by_code: bool) -> None:
        """A top-level run is starting."""

    def note_chat(self, chat: Chatting) -> None:
        """A named chat was opened, perhaps with turns from an earlier kernel."""

    def saved_with_run(self, settings: "JupyterAgent") -> dict[str, Any]:
        """JSON data to store with a top-level run's set-up."""
        return {}

    def idle_lane(self, like: Lane | None) -> Lane:
        """For work that a click starts, in place of a run on that lane."""
        return Lane()

    def pump(self) -> None:
        """Called often while a caller is blocked."""


_real_path = functools.cache(os.path.realpath)


class _SetUpLines:
    """A first download takes minutes, which must not look like a hang."""

    def __init__(self) -> None:
        self._last: tuple[float, int] | None = None

    def __call__(self, event: Event) -> None:
        progress = event.progress if isinstance(event, ProgressReported) else None
        if progress and progress.total and not getattr(event, "call_id", None):
            percent = int((progress.done or 0) / progress.total * 10) * 10
            if (progress.total, percent) != self._last:
                print(f"{progress.message} ({percent}%)", file=sys.stderr)
            self._last = progress.total, percent


SCRIPT = Host()

finders: list[Callable[[], Host | None]] = []
"""How the layers above offer theirs."""


class _Forked(Host):
    """A child process. It shares its parent's chats and jobs, but not its page or keyboard."""

    def __init__(self, parents: list[Callable[[], Host | None]]) -> None:
        self._parents = parents

    def scope(self) -> str:
        return _first(self._parents).scope()

    def chat_scopes(self, opened_as: tuple[str, ...] | None = None) -> tuple[str, ...]:
        return _first(self._parents).chat_scopes(opened_as)

    def notebook_folder(self) -> Path | None:
        return _first(self._parents).notebook_folder()

    def can_ask(self, foreground: bool) -> bool:
        return False


@forks.in_child
def _leave_parents_host() -> None:
    host = _Forked(finders.copy())
    finders[:] = [lambda: host]


def _first(offers: list[Callable[[], Host | None]]) -> Host:
    return next(filter(None, (find() for find in offers)), SCRIPT)


def current_host() -> Host:
    return _first(finders)
