"""Questions for the person at the terminal, one at a time, whichever run they come from."""

import contextlib
import queue
import threading
from collections.abc import Callable

from .._core.commands import Deny, Question
from .._runs.input_prompts import ask
from .._runtime.run.execution import Execution
from .keyboard import Keyboard
from .screen import Screen

_TICK_SECONDS = 0.05


class _Withdrawn(Exception):
    """The question closed before it was answered."""


class Asker:
    """It has a thread of its own, so that neither a tool nor a question holds up the other."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._waiting: queue.Queue[tuple[Execution, Question, str]] = queue.Queue()
        self._keyboard: Keyboard | None = None
        if screen.err.is_terminal:
            with contextlib.suppress(OSError):  # not stdin, which may have brought the prompt
                self._keyboard = Keyboard()
        if self.can_ask:
            threading.Thread(target=self._serve, daemon=True).start()

    @property
    def can_ask(self) -> bool:
        return self._keyboard is not None

    def put(self, root: Execution, question: Question, title: str) -> None:
        self._waiting.put((root, question, title))

    def wait(self) -> None:
        """Once their runs have ended, until the last question has left the screen."""
        self._waiting.join()

    def confirm(self, prompt: str) -> bool:
        with self._screen.held() as write, contextlib.suppress(EOFError):
            self._forget_typing()
            return self._read(write, prompt, lambda: True).strip().lower() in ("y", "yes")
        return False

    def _serve(self) -> None:
        while True:
            root, question, title = self._waiting.get()
            try:
                self._ask(root, question, title)
            except _Withdrawn:
                pass
            except Exception:  # Ctrl-D, or the terminal has gone
                root.send(Deny(question_id=question.id, reason="Nobody answered."))
            finally:
                self._waiting.task_done()

    def _ask(self, root: Execution, question: Question, title: str) -> None:
        def is_open() -> bool:
            return question.id in root.questions and not root.ended.is_set()

        if not is_open():
            return
        with self._screen.held() as write:
            self._forget_typing()
            write(f"\n{title}\n" if title else "\n")
            answer = ask(
                question,
                lambda text: write(f"{text}\n"),
                lambda prompt: self._read(write, prompt, is_open),
            )
        root.send(answer)
        while is_open():  # "always" may close the next one too
            root.ended.wait(_TICK_SECONDS)

    def _forget_typing(self) -> None:
        """What was typed before a question appeared is no answer to it."""
        assert self._keyboard is not None
        self._keyboard.forget()

    def _read(self, write: Callable[[str], None], prompt: str, is_open: Callable[[], bool]) -> str:
        def check() -> None:
            if not is_open():
                raise _Withdrawn

        assert self._keyboard is not None
        write(prompt)
        try:
            return self._keyboard.read_line(check)
        except BaseException:
            write("\n")
            raise
