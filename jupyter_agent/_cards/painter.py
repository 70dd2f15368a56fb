"""The thread on which a card is drawn. It exists only while there is something to draw."""

import contextvars
import logging
import threading
import time
from collections.abc import Callable

FRAME_SECONDS = 1 / 13


class Painter:
    """`paint` draws one frame, and returns how soon it wants another unasked, if at all."""

    def __init__(self, paint: Callable[[], float | None]) -> None:
        self._paint = paint
        # The cell's context, so that the kernel knows whose messages these are.
        self._context = contextvars.copy_context()
        self._changed = threading.Condition()
        self._dirty = self._hurried = self._alive = False

    def wake(self, *, hurry: bool = False) -> None:
        """Ask for a frame. `hurry` skips the pause that keeps frames apart."""
        if self._dirty and not hurry:
            return  # the usual case while text streams, at next to no cost to the runtime
        with self._changed:
            self._dirty = True
            self._hurried |= hurry
            self._changed.notify()
            if not self._alive:
                work = self._context.copy().run
                name = "jupyter-agent-card"
                threading.Thread(target=work, args=(self._work,), name=name, daemon=True).start()
                self._alive = True

    def _work(self) -> None:
        while True:
            with self._changed:
                self._dirty = self._hurried = False
            started = time.thread_time()
            try:
                again = self._paint()
            except Exception:
                logging.getLogger("jupyter_agent").exception("A card could not be drawn")
                again = None
            # Costly frames come less often, which leaves the interpreter to the run.
            pause = min(max(FRAME_SECONDS, 2 * (time.thread_time() - started)), 1)
            with self._changed:
                self._changed.wait_for(lambda: self._hurried, pause)
                if again is not None:
                    self._changed.wait_for(lambda: self._dirty, again - pause)
                elif not self._dirty:
                    self._alive = False
                    return
